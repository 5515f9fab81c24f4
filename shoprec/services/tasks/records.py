"""The state of each task, in `data/tasks/`."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, Field

from shoprec.errors import NotFoundError
from shoprec.messages.tasks import SERVER_STOPPED
from shoprec.pipeline.lock import ProcessLock
from shoprec.records.fields import StoredMessage
from shoprec.services.stored import RECORD_ID_PATTERN, StoredRecord, create_record_id

MAX_STORED_TASKS = 30

Step = Literal["import", "undo", "run", "push", "undo_push"]


class FileOutcome(BaseModel):
    """The part of an `ImportResult` that holds no value from the file."""

    name: str
    import_id: int
    added: dict[str, int]
    updated: dict[str, int]
    unchanged: dict[str, int]
    delisted: int
    skipped: list[tuple[StoredMessage, int]]
    problems: list[StoredMessage]
    error: StoredMessage | None


class Task(StoredRecord):
    """A sequence of `steps` with their arguments, progress and outcome."""

    task_id: str = Field(default_factory=create_record_id)
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    steps: list[Step]
    upload_id: str = ""
    import_id: int = 0
    accept: bool = False

    status: Literal["queued", "running", "succeeded", "partial", "failed"] = "queued"
    step_index: int = 0
    progress: StoredMessage = ""

    files: list[FileOutcome] = Field(default_factory=list)
    unmatched_count: int = 0
    run_counts: dict[str, int] = Field(default_factory=dict)
    notes: list[StoredMessage] = Field(default_factory=list)
    errors: list[StoredMessage] = Field(default_factory=list)

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running")

    def mark_failed(self, error: str) -> None:
        self.status = "failed"
        self.errors.append(error)


class TaskStore:
    """Reads and writes a shop's tasks. The server holds a task's lock from its submission to its end."""

    def __init__(self, shop_directory: Path) -> None:
        self.shop_directory, self.directory = shop_directory, shop_directory / "data" / "tasks"

    def add_task(self, task: Task) -> FileLock:
        """Save a new task, delete the oldest finished ones, and return its lock, which any thread may release."""
        self.directory.mkdir(0o700, parents=True, exist_ok=True)
        for old_task in self.list_tasks()[MAX_STORED_TASKS - 1 :]:
            for path in () if old_task.is_active else self.directory.glob(f"{old_task.task_id}.*"):
                path.unlink(missing_ok=True)
        lock = FileLock(self._get_lock(task.task_id).path, thread_local=False)
        lock.acquire()
        self.save_task(task)
        return lock

    def save_task(self, task: Task) -> None:
        task.write_file(self.directory / f"{task.task_id}.json")

    def load_task(self, task_id: str) -> Task:
        """Return a task. An unfinished one whose server has died is reported as failed."""
        if not re.fullmatch(RECORD_ID_PATTERN, task_id):
            raise NotFoundError(f"There is no task {task_id!r}.")
        path = self.directory / f"{task_id}.json"
        task = Task.read_file(path)
        # The file is read again, because the task may have ended before the lock was checked.
        if task.is_active and not self._get_lock(task_id).is_held() and (task := Task.read_file(path)).is_active:
            task.mark_failed(SERVER_STOPPED())
        return task

    def list_tasks(self) -> list[Task]:
        """Return the tasks, newest first."""
        tasks = []
        for path in sorted(self.directory.glob("*.json"), reverse=True):
            with suppress(NotFoundError):
                tasks.append(self.load_task(path.stem))
        return tasks

    def _get_lock(self, task_id: str) -> ProcessLock:
        return ProcessLock(self.shop_directory, f"{self.directory.name}/{task_id}")
