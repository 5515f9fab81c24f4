"""The child process of a task. Each step calls the service of its command."""

import logging
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path

from shoprec.config import load_settings
from shoprec.errors import ShoprecError
from shoprec.messages import Message
from shoprec.messages.redaction import redact_input
from shoprec.messages.runs import is_failure
from shoprec.messages.tasks import IMPORT_UNDONE
from shoprec.pipeline.push import push_lists
from shoprec.services.imports import refresh_unmatched_file, undo_import
from shoprec.services.jobs import run_pipeline
from shoprec.services.tasks.records import FileOutcome, Step, Task, TaskStore
from shoprec.services.uploads import UploadStore
from shoprec.store.loader import ImportResult
from shoprec.store.runs import describe_error

logger = logging.getLogger(__name__)


def execute_task(shop_directory: Path, task: Task) -> None:
    """Run the steps of `task` until one fails, and save its progress and its outcome."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the server too, which then ends this process
    worker = TaskWorker(shop_directory, task)
    logging.getLogger("shoprec").addHandler(worker)
    logging.getLogger("shoprec").setLevel(logging.INFO)
    worker.run_steps()


class TaskWorker(logging.Handler):
    """Runs a task. Each `Message` that is logged meanwhile becomes its progress."""

    def __init__(self, shop_directory: Path, task: Task) -> None:
        super().__init__()
        self.shop_directory, self.task, self.store = shop_directory, task, TaskStore(shop_directory)

    def emit(self, record: logging.LogRecord) -> None:
        if isinstance(record.msg, Message):
            self.task.progress = redact_input(record.msg)
            self.store.save_task(self.task)

    def run_steps(self) -> None:
        task = self.task
        handlers: dict[Step, Callable[[], None]] = {
            "import": self._import_upload,
            "undo": self._undo_import,
            "run": self._run_pipeline,
            "push": partial(self._push_lists, undo=False),
            "undo_push": partial(self._push_lists, undo=True),
        }
        try:
            for index, step in enumerate(task.steps):
                task.step_index, task.progress = index, ""
                self.store.save_task(task)
                handlers[step]()
                if not task.is_active:
                    return
                if step in ("undo", "run"):
                    refresh_unmatched_file(self.shop_directory)
            task.status = "partial" if task.errors or any(file.error for file in task.files) else "succeeded"
        except Exception as error:
            task.mark_failed(describe_error(error))
            if not isinstance(error, ShoprecError):
                raise  # for the traceback in the server's log
        finally:
            self.store.save_task(task)

    def _import_upload(self) -> None:
        summary = UploadStore(self.shop_directory).import_upload(self.task.upload_id)
        self.task.files = list(map(_summarize_result, summary.loads))
        self.task.unmatched_count = len(summary.unmatched)
        if all(result.error for result in summary.loads):
            self.task.status = "failed"

    def _undo_import(self) -> None:
        row_count = undo_import(self.shop_directory, self.task.import_id, wait=True)
        self.task.notes.append(IMPORT_UNDONE(import_id=self.task.import_id, row_count=row_count))

    def _run_pipeline(self) -> None:
        report = run_pipeline(self.shop_directory, accept=self.task.accept, wait=True)
        self.task.run_counts = report.counts
        for warning in report.warnings:
            (self.task.errors if is_failure(warning) else self.task.notes).append(warning)

    def _push_lists(self, undo: bool) -> None:
        result = push_lists(self.shop_directory, load_settings(self.shop_directory), undo=undo)
        self.task.notes += [result.summary, *result.notes]


def _summarize_result(result: ImportResult) -> FileOutcome:
    return FileOutcome(
        name=Path(result.source).name,
        import_id=result.import_id,
        added=result.added,
        updated=result.updated,
        unchanged=result.unchanged,
        delisted=result.delisted,
        skipped=list((+result.skipped).items()),
        problems=list(map(redact_input, result.problems)),
        error=result.error and redact_input(result.error),
    )
