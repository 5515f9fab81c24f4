"""Starting, watching and stopping a task."""

from contextlib import suppress
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from shoprec.errors import NotFoundError
from shoprec.messages.tasks import STOPPED
from shoprec.services.status import get_recent_runs
from shoprec.services.tasks.records import Task
from shoprec.services.tasks.runner import TaskRunner
from shoprec.services.uploads import UploadStore
from shoprec.store.connection import Row, get_database_path, open_read_transaction
from shoprec.store.queries.reports import get_run_stages
from shoprec.web.actions.forms import ActionRouter, Form, render_page
from shoprec.web.dashboard.rendering import build_url

router = ActionRouter()


@router.get("/task")
def show_task(request: Request) -> Response:
    runner: TaskRunner = request.app.state.tasks
    task = runner.store.load_task(request.query_params.get("id", ""))
    uploads = UploadStore(runner.shop_directory)
    context = {
        "task": task,
        "stages": get_running_stages(runner.shop_directory) if task.is_active else [],
        "has_upload": uploads.has_upload(task.upload_id),
        "shorten_paths": uploads.shorten_paths,
    }
    return render_page(request, "task", context)


@router.add_action("/run")
def start_run(request: Request, form: Form) -> Response:
    return start_task(request, Task(steps=["run"], accept=bool(form.get_text("accept"))))


@router.add_action("/stop")
def stop_task(request: Request, form: Form) -> Response:
    request.app.state.tasks.stop_task(task_id := form.get_text("task"), STOPPED())
    return RedirectResponse(build_url("task", id=task_id), 303)


def start_task(request: Request, task: Task) -> Response:
    """Queue `task`, and redirect to its progress."""
    return RedirectResponse(build_url("task", id=request.app.state.tasks.submit_task(task).task_id), 303)


def get_running_stages(shop_directory: Path) -> list[Row]:
    """Return the stages of the run in progress, whichever process started it."""
    with suppress(NotFoundError), open_read_transaction(get_database_path(shop_directory)) as connection:
        for run in get_recent_runs(shop_directory, 1):
            if run["status"] == "running":
                return get_run_stages(connection, run["run_id"])
    return []
