"""The server's side of the tasks: a queue, and the supervision of each child process."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Lock
from time import monotonic

from filelock import FileLock

from shoprec.errors import BusyError
from shoprec.messages import tasks as messages
from shoprec.messages.runs import DEADLINE_EXCEEDED, PROCESS_FAILED
from shoprec.pipeline.lock import DISPATCH_LOCK_NAME, ProcessLock
from shoprec.scheduler.daemon import record_killed_run
from shoprec.services.status import load_settings_or_defaults
from shoprec.services.tasks import processes
from shoprec.services.tasks.records import Task, TaskStore
from shoprec.services.tasks.worker import execute_task

POLL_INTERVAL_SECONDS = 0.2


logger = logging.getLogger(__name__)


class TaskRunner:
    """Runs a shop's tasks one at a time, in the order of their submission."""

    def __init__(self, shop_directory: Path) -> None:
        self.shop_directory, self.store = shop_directory, TaskStore(shop_directory)
        self._executor = ThreadPoolExecutor(1, "task")
        self._mutex = Lock()
        self._queued_tasks: dict[str, Task] = {}
        self._stop_reasons: dict[str, str | None] = {}  # has a key for each active task

    @property
    def is_busy(self) -> bool:
        return bool(self._stop_reasons)

    def submit_run(self) -> Task:
        return self.submit_task(Task(steps=["run"]))

    def submit_task(self, task: Task) -> Task:
        """Queue `task` and return it, or return an equal task that has not started yet."""
        identity = {"task_id", "created_at"}
        with self._mutex:
            for queued_task in self._queued_tasks.values():
                if queued_task.model_dump(exclude=identity) == task.model_dump(exclude=identity):
                    return queued_task
            lock = self.store.add_task(task)
            self._queued_tasks[task.task_id], self._stop_reasons[task.task_id] = task, None
            self._executor.submit(self._supervise_task, task, lock)
        return task

    def stop_task(self, task_id: str, reason: str) -> None:
        """Remove a task from the queue, or kill its process. A task that has ended is left as it is."""
        with self._mutex:
            if task_id in self._stop_reasons:
                self._stop_reasons[task_id] = reason
            if self._queued_tasks.pop(task_id, None):
                self._record_failure(task_id, reason)

    def shut_down(self) -> None:
        for task_id in reversed(list(self._stop_reasons)):
            self.stop_task(task_id, messages.SERVER_STOPPED())
        self._executor.shutdown()

    def _supervise_task(self, task: Task, lock: FileLock) -> None:
        """Wait for the dispatch lock, which keeps the schedulers from starting a run beside the task, and run it."""
        try:
            while task.task_id in self._queued_tasks:
                with suppress(BusyError), ProcessLock(self.shop_directory, DISPATCH_LOCK_NAME).acquire("serve"):
                    with self._mutex:
                        is_queued = self._queued_tasks.pop(task.task_id, None)
                    if is_queued and (error := self._run_process(task)):
                        record_killed_run(self.shop_directory, error)
                        self._record_failure(task.task_id, error)
        except Exception:
            logger.exception("Task %s failed", task.task_id)
        finally:
            with self._mutex:
                self._queued_tasks.pop(task.task_id, None)
                del self._stop_reasons[task.task_id]
            lock.release()

    def _run_process(self, task: Task) -> str | None:
        """Run `task` until it ends, is stopped or passes the deadline. Return why its process failed, if it did."""
        minutes = load_settings_or_defaults(self.shop_directory)[0].schedule.deadline_minutes
        deadline = monotonic() + 60 * minutes
        task.status = "running"
        self.store.save_task(task)
        process = processes.PROCESS_CONTEXT.Process(target=execute_task, args=(self.shop_directory, task))
        process.start()
        while process.is_alive() and not self._stop_reasons[task.task_id] and monotonic() < deadline:
            process.join(POLL_INTERVAL_SECONDS)
        if not process.is_alive():
            return PROCESS_FAILED(exit_code=process.exitcode) if process.exitcode else None
        process.kill()
        process.join()
        return self._stop_reasons[task.task_id] or DEADLINE_EXCEEDED(minutes=minutes)

    def _record_failure(self, task_id: str, error: str) -> None:
        if (task := self.store.load_task(task_id)).is_active:
            task.mark_failed(error)
            self.store.save_task(task)
