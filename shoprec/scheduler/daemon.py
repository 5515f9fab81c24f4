"""The daemon. Each run is a child process, so its crash, hang or memory leak cannot affect the scheduler."""

import logging
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, current_thread, main_thread
from time import monotonic

from apscheduler.events import EVENT_JOB_EXECUTED
from apscheduler.schedulers.background import BackgroundScheduler

from shoprec.config import load_settings
from shoprec.errors import BusyError, ShoprecError
from shoprec.messages.runs import DAEMON_STOPPED, DEADLINE_EXCEEDED, PROCESS_FAILED
from shoprec.pipeline.lock import DAEMON_LOCK_NAME, DISPATCH_LOCK_NAME, ProcessLock
from shoprec.scheduler.notifications import send_notifications
from shoprec.scheduler.schedule import RunAttempt, compute_next_run
from shoprec.scheduler.trigger import RunTrigger
from shoprec.store.connection import (
    Row,
    get_database_path,
    open_read_connection,
    open_read_transaction,
    open_write_connection,
)
from shoprec.store.runs import fail_unfinished_runs, get_latest_runs

# The trigger is rebuilt this often, to follow edited settings and manual runs. It also corrects the scheduler's timer,
# which stops while the machine is suspended.
RELOAD_INTERVAL_SECONDS = 15
RUN_HISTORY_LENGTH = 25

logger = logging.getLogger(__name__)


class Daemon:
    """Runs a shop's job whenever its `RunTrigger` fires."""

    def __init__(self, shop_directory: Path) -> None:
        self.shop_directory, self.database_path = shop_directory, get_database_path(shop_directory)
        self.job_lock = ProcessLock(shop_directory)
        self.dispatch_lock = ProcessLock(shop_directory, DISPATCH_LOCK_NAME)
        self.settings = load_settings(shop_directory)
        self.stopping, self.run_in_progress = Event(), Event()
        self.wakeups: SimpleQueue[None] = SimpleQueue()  # unlike an Event, it is safe to use in a signal handler
        self.unrecorded_attempts: list[RunAttempt] = []  # runs that died before they could write a row
        self.last_messages: dict[str, str] = {}

    def run_forever(self) -> None:
        """Run the scheduler until SIGTERM or SIGINT. SIGHUP reloads the settings immediately."""
        with ProcessLock(self.shop_directory, DAEMON_LOCK_NAME).acquire("daemon"), ExitStack() as stack:
            handlers = {"SIGINT": self.request_stop, "SIGTERM": self.request_stop, "SIGHUP": self.request_reload}
            for name, handler in handlers.items() if current_thread() is main_thread() else ():
                if number := getattr(signal, name, None):
                    stack.callback(signal.signal, number, signal.signal(number, handler))
            with open_write_connection(self.database_path):
                # While a connection is open, no other program's exit removes the WAL files that read-only users need.
                stack.callback(open_read_connection(self.database_path).close)

            logger.info("Scheduling runs for %s", self.shop_directory.absolute())
            self._run_scheduler()
        logger.info("Stopped")

    def request_reload(self, *_: object) -> None:
        self.wakeups.put(None)

    def request_stop(self, *_: object) -> None:
        self.stopping.set()
        self.wakeups.put(None)

    def _run_scheduler(self) -> None:
        """Keep the job scheduled while `_is_active` holds, and then wait for a run in progress."""
        scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        scheduler.add_listener(lambda event: self.request_reload() if event.retval else None, EVENT_JOB_EXECUTED)
        scheduler.start()
        try:
            while self.run_in_progress.is_set() or self._schedule_job(scheduler):
                self._wait_for_wakeup()
        finally:
            scheduler.shutdown()

    def _wait_for_wakeup(self) -> None:
        with suppress(Empty):
            self.wakeups.get(timeout=RELOAD_INTERVAL_SECONDS)

    def _is_active(self) -> bool:
        return not self.stopping.is_set()

    def _get_due_time(self, now: datetime) -> datetime:
        return compute_next_run(self.settings, self._load_attempts(), now)

    def _reload_settings(self) -> None:
        try:
            self.settings = load_settings(self.shop_directory)
            self.last_messages.pop("settings", None)
        except (ShoprecError, OSError) as error:
            self._log_once("settings", f"{error} The previous schedule stays in effect.", logging.WARNING)

    def _schedule_job(self, scheduler: BackgroundScheduler) -> bool:
        """Reload the settings and the run history, and reschedule the job. Return False if `_is_active` fails."""
        self._reload_settings()
        if not self._is_active():
            return False
        now = datetime.now(UTC)
        if (due_at := self._get_due_time(now)) > now and not self.job_lock.is_held():
            self._log_once("schedule", f"Next run: {due_at.astimezone(self.settings.timezone):%Y-%m-%d %H:%M %Z}")
        trigger = RunTrigger(self.settings, self._load_attempts())
        scheduler.add_job(self._run_if_due, trigger, id="run", replace_existing=True, next_run_time=max(now, due_at))
        return True

    def _run_if_due(self) -> bool:
        """Run the job, unless another run has replaced it or holds the lock. Return whether it ran.

        The dispatch lock spans the check and the run, so that a second scheduler sees this run before it decides.
        """
        with suppress(BusyError), self.dispatch_lock.acquire("daemon"):
            now = datetime.now(UTC)
            if not self._is_active() or self._get_due_time(now) > now:
                return False
            if self.job_lock.is_held():
                self._log_once("schedule", f"A run is due. Waiting for {self.job_lock.get_holder()}")
                return False
            self.last_messages.pop("schedule", None)
            self.run_in_progress.set()
            try:
                self._run_and_report()
            finally:
                self.run_in_progress.clear()
            return True
        return False

    def _run_and_report(self) -> None:
        """Run the job, record a failure that the child could not record, and send the notifications."""
        logger.info("Starting a run")
        started_at, earlier_run_ids = datetime.now(UTC), {run["run_id"] for run in self._load_runs()}
        summary, error = self._run_child_process()
        if error:
            record_killed_run(self.shop_directory, error)
        run = next((run for run in self._load_runs() if run["run_id"] not in earlier_run_ids), None)
        if run is None:
            attempt = RunAttempt(started_at, datetime.now(UTC), succeeded=False)
            self.unrecorded_attempts = [attempt, *self.unrecorded_attempts][:RUN_HISTORY_LENGTH]
        is_partial = run is not None and run["status"] == "partial" and bool(summary)
        text = f"The run failed. {(run and run['error']) or error}" if error and not is_partial else summary
        for line in text.splitlines():
            logger.log(logging.ERROR if error else logging.INFO, "%s", line)
        if not self.stopping.is_set():
            send_notifications(self.shop_directory, self.settings.schedule, not error, text)

    def _run_child_process(self) -> tuple[str, str | None]:
        """Run the job until it ends or its deadline passes. Return its summary, and an error message or None."""
        deadline_minutes = self.settings.schedule.deadline_minutes
        deadline = monotonic() + 60 * deadline_minutes
        command = [sys.executable, "-P", "-Xutf8", "-m", "shoprec", "--shop", str(self.shop_directory)]
        with subprocess.Popen(
            [*command, "run", "--scheduled"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, encoding="utf-8"
        ) as child:
            while not self.stopping.is_set() and monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    summary, exit_code = child.communicate(timeout=0.2)[0], child.returncode
                    return summary, PROCESS_FAILED(exit_code=exit_code) if exit_code else None
            child.kill()  # always safe, and immediate even inside a compiled loop
        if self.stopping.is_set():
            return "", DAEMON_STOPPED()
        return "", DEADLINE_EXCEEDED(minutes=deadline_minutes)

    def _load_attempts(self) -> list[RunAttempt]:
        return sorted([*map(RunAttempt.from_row, self._load_runs()), *self.unrecorded_attempts], reverse=True)

    def _load_runs(self) -> list[Row]:
        try:
            with open_read_transaction(self.database_path) as connection:
                return get_latest_runs(connection, RUN_HISTORY_LENGTH)
        except ShoprecError as error:
            self._log_once("database", str(error), logging.WARNING)
            return []

    def _log_once(self, topic: str, message: str, level: int = logging.INFO) -> None:
        """Log `message` unless it repeats the last one on `topic`."""
        if self.last_messages.get(topic) != message:
            self.last_messages[topic] = message
            logger.log(level, "%s", message)


def record_killed_run(shop_directory: Path, error: str) -> None:
    """Store `error` with the run that a child process left unfinished, unless another job has started since."""
    job_lock = ProcessLock(shop_directory)
    if job_lock.path.exists() and not job_lock.is_held():
        with (
            suppress(ShoprecError, OSError),
            job_lock.acquire("daemon"),
            open_write_connection(get_database_path(shop_directory)) as connection,
        ):
            fail_unfinished_runs(connection, error)
