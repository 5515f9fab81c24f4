"""Inter-process locks. The operating system holds them, so a killed process leaves no stale lock."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from shoprec.errors import BusyError

ACQUIRE_TIMEOUT_SECONDS = 2  # longer than another process holds the lock in `is_held`
DAEMON_LOCK_NAME = "daemon"
SERVER_LOCK_NAME = "server-schedule"  # held by the server that runs the schedule
DISPATCH_LOCK_NAME = "dispatch"  # held by a scheduler or a server while it supervises a job

logger = logging.getLogger(__name__)


class ProcessLock:
    """A named, exclusive lock on a shop, with a file that describes its holder."""

    def __init__(self, shop_directory: Path, name: str = "job") -> None:
        self.path = shop_directory / "data" / f"{name}.lock"
        self.holder_path = self.path.with_suffix(".holder")

    @contextmanager
    def acquire(self, command: str, wait: bool = False) -> Iterator[None]:
        """Hold the lock for `command`. If another process holds it, block if `wait` is set, or raise `BusyError`."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path)
        try:
            lock.acquire(ACQUIRE_TIMEOUT_SECONDS)
        except Timeout:
            if not wait:
                raise BusyError(f"{self.get_holder()} is running on this shop. Try again when it has ended.") from None
            logger.info("Waiting for %s", self.get_holder())
            lock.acquire()
        try:
            holder = f"`shoprec {command}` (process {os.getpid()}, since {datetime.now():%Y-%m-%d %H:%M:%S})"
            with suppress(OSError):  # on a full disk, the job's own error is more informative
                self.holder_path.write_text(holder, encoding="utf-8")
            yield
        finally:
            lock.release()

    def get_holder(self) -> str:
        """Describe the process that last acquired the lock."""
        holder = self.holder_path.read_text(encoding="utf-8") if self.holder_path.exists() else ""
        return holder or "Another shoprec process"

    def is_held(self) -> bool:
        """Check whether a process holds the lock. Assume that one does if permission to open it is denied."""
        if not self.path.exists():
            return False
        try:
            with FileLock(self.path, timeout=0):
                return False
        except OSError:  # includes Timeout
            return True


def is_scheduler_running(shop_directory: Path) -> bool:
    """Check whether `daemon` or `serve` runs the shop's schedule."""
    return any(ProcessLock(shop_directory, name).is_held() for name in (DAEMON_LOCK_NAME, SERVER_LOCK_NAME))


def is_server_job_running(shop_directory: Path) -> bool:
    """Check whether the server that runs the schedule has started a job."""
    return all(ProcessLock(shop_directory, name).is_held() for name in (SERVER_LOCK_NAME, DISPATCH_LOCK_NAME))
