"""The page of the shop's sources, imports and downloads."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import Request, Response

from shoprec.config.editing import edit_settings
from shoprec.errors import NotFoundError, UsageError
from shoprec.messages import actions as messages
from shoprec.services import admin
from shoprec.services.imports import get_unmatched_path
from shoprec.services.tasks.records import Task
from shoprec.services.uploads import UploadStore
from shoprec.store.connection import open_read_transaction
from shoprec.store.queries.exports import get_publish_time
from shoprec.store.undo import list_imports
from shoprec.web.actions.forms import ActionRouter, Form, redirect_with_notice, render_page
from shoprec.web.actions.tasks import get_running_stages, start_task
from shoprec.web.navigation import Notice

IMPORTS_PER_PAGE = 10
MAX_LISTED_TASKS = 5

router = ActionRouter()


@router.get("/data")
def show_data(request: Request) -> Response:
    """Show the page. The `before` parameter is an import id, and selects the imports that precede it."""
    shop = request.app.state.shop
    tasks = request.app.state.tasks.store.list_tasks()
    importing_ids = {task.upload_id for task in tasks if task.is_active}
    context: dict[str, Any] = {
        "tasks": tasks[:MAX_LISTED_TASKS],
        "uploads": [
            upload for upload in UploadStore(shop.folder).list_uploads() if upload.upload_id not in importing_ids
        ],
        "stages": get_running_stages(shop.folder),
        "has_unmatched_items": get_unmatched_path(shop.folder).exists(),
        "imports": [],
        "has_older_imports": False,
        "is_published": False,
    }
    with suppress(NotFoundError), open_read_transaction(shop.database) as connection:
        imports = list_imports(connection, IMPORTS_PER_PAGE + 1, _parse_id(request.query_params.get("before", "")))
        for row in imports:
            row["name"] = row["source"] if "://" in row["source"] else Path(row["source"]).name
        context["imports"], context["has_older_imports"] = imports[:IMPORTS_PER_PAGE], len(imports) > IMPORTS_PER_PAGE
        context["is_published"] = get_publish_time(connection) is not None
    return render_page(request, "data", context)


@router.add_action("/crawl")
def add_site(request: Request, form: Form) -> Response:
    """Save the address as a source, so that every run reads it, and start the first one."""
    try:
        with edit_settings(request.app.state.shop.folder) as editor:
            editor.save_source({"url": form.get_text("url")})
    except UsageError:
        raise UsageError(messages.INVALID_SITE()) from None
    return start_task(request, Task(steps=["run"]))


@router.add_action("/remove-source")
def remove_source(request: Request, form: Form) -> Response:
    admin.remove_source(request.app.state.shop.folder, location := form.get_text("source"))
    return redirect_with_notice(request, Notice([messages.SOURCE_REMOVED(source=location)]))


@router.add_action("/undo")
def undo_import(request: Request, form: Form) -> Response:
    return start_task(request, Task(steps=["undo"], import_id=_parse_id(form.get_text("import")) or 0))


def _parse_id(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,15}", text) else None
