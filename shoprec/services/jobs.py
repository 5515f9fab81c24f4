"""Running the job, and the lock that runs, imports and crawls share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection

from shoprec.config import load_settings
from shoprec.errors import ShoprecError
from shoprec.pipeline.lock import ProcessLock, is_server_job_running
from shoprec.pipeline.report import RunReport
from shoprec.scheduler.notifications import send_notifications
from shoprec.store.connection import get_database_path, open_write_connection
from shoprec.store.erasure.derived import delete_classifier
from shoprec.store.runs import RUN_KILLED_MESSAGE, StaleRunError, describe_error, fail_unfinished_runs

logger = logging.getLogger(__name__)


@contextmanager
def open_job_connection(shop_directory: Path, command: str, wait: bool = False) -> Iterator[Connection]:
    """Take the job lock on behalf of `command`, and yield a write connection. `wait` queues instead of failing.

    A command always queues behind a job of `serve`, since a script that runs beside a server does not expect one.
    """
    wait = wait or is_server_job_running(shop_directory)
    with (
        ProcessLock(shop_directory).acquire(command, wait),
        open_write_connection(get_database_path(shop_directory)) as connection,
    ):
        fail_unfinished_runs(connection, RUN_KILLED_MESSAGE)
        yield connection


def run_pipeline(shop_directory: Path, *, accept: bool = False, wait: bool = False, notify: bool = True) -> RunReport:
    """Run the whole job once under the job lock. `notify` sends the outcome to the configured targets."""

    def report_outcome(succeeded: bool, text: str) -> None:
        if notify:
            with suppress(ShoprecError):  # invalid settings name no target
                send_notifications(shop_directory, load_settings(shop_directory).schedule, succeeded, text)

    try:
        with open_job_connection(shop_directory, "run", wait) as connection:
            report = _run_until_current(connection, shop_directory, accept)
    except Exception as error:
        report_outcome(False, f"The run failed. {describe_error(error)}")
        raise
    report_outcome(not report.failures, str(report))
    return report


def _run_until_current(connection: Connection, shop_directory: Path, accept: bool) -> RunReport:
    """Run the job, and start it again whenever `forget` erases rows that it has read."""
    from shoprec.pipeline.runner import run_job

    while True:
        try:
            return run_job(connection, shop_directory, accept)
        except StaleRunError:
            logger.info("Starting again, because a shopper was erased during the run")
            delete_classifier(connection)  # the run may have stored one that it trained before the erasure
