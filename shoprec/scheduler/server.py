"""The scheduler inside `serve`. It gives way to `daemon`, to another server and to a crontab."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Thread

from shoprec.config.cron import CronSchedule
from shoprec.errors import BusyError, ShoprecError
from shoprec.pipeline.lock import DAEMON_LOCK_NAME, SERVER_LOCK_NAME, ProcessLock
from shoprec.scheduler.daemon import Daemon
from shoprec.store.connection import Row, open_read_transaction
from shoprec.store.queries.health import get_latest_imports

# A run that a crontab starts at the due time, or a daemon that starts with the server, gets this much of a lead.
GRACE_PERIOD = timedelta(seconds=30)


class ServerScheduler(Daemon):
    """Runs the schedule on a thread, while `serve.schedule` is on and no other process runs it."""

    def __init__(self, shop_directory: Path) -> None:
        super().__init__(shop_directory)
        self.started_at = datetime.now(UTC)

    @contextmanager
    def run_in_background(self) -> Iterator[None]:
        """Run the schedule until the block ends, which also stops a run in progress."""
        thread = Thread(target=self._run_while_serving, name="scheduler", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.request_stop()
            thread.join()

    def _run_while_serving(self) -> None:
        while not self.stopping.is_set():
            self._reload_settings()
            try:
                if self._is_active():
                    with suppress(BusyError), ProcessLock(self.shop_directory, SERVER_LOCK_NAME).acquire("serve"):
                        self._run_scheduler()
            except OSError as error:  # such as a user with read-only access to the shop
                self._log_once("lock", f"This server cannot run the schedule: {error}", logging.WARNING)
            if not self.stopping.is_set():
                self._wait_for_wakeup()

    def _is_active(self) -> bool:
        is_enabled = super()._is_active() and self.settings.serve.schedule
        return is_enabled and not ProcessLock(self.shop_directory, DAEMON_LOCK_NAME).is_held()

    def _get_due_time(self, now: datetime) -> datetime:
        if not self._has_input():
            return CronSchedule(self.settings.schedule.cron, self.settings.timezone).get_next_time(now)
        # For a shop that has never run, the due time is the time that is passed.
        return max(super()._get_due_time(now - GRACE_PERIOD), self.started_at) + GRACE_PERIOD

    def _has_input(self) -> bool:
        with suppress(ShoprecError), open_read_transaction(self.database_path) as connection:
            if get_latest_imports(connection, 1):
                return True
        return bool(self.settings.sources)

    def _load_runs(self) -> list[Row]:
        return super()._load_runs() if self.database_path.exists() else []
