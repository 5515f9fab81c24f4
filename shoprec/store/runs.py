"""The `runs` and `run_stages` tables."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from sqlite3 import Connection
from time import perf_counter

from shoprec.errors import ShoprecError
from shoprec.messages import get_error_message
from shoprec.messages.redaction import redact_input, redact_literals
from shoprec.messages.runs import INTERRUPTED, KILLED, UNEXPECTED_ERROR, is_failure
from shoprec.records.results import Quality
from shoprec.store.connection import Row, begin_transaction, fetch_column, fetch_rows, fetch_value, get_metadata
from shoprec.store.messages import restore_run_messages, save_run_messages

RUN_KILLED_MESSAGE = KILLED()


class StaleRunError(Exception):
    """`forget` deleted rows that the run may have read. The run leaves no record, and must be started again."""


class RunRecorder:
    """Writes the progress of one run. Create it with `record_run`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        connection.execute("insert into runs default values")
        self.run_id: int = fetch_value(connection, "select last_insert_rowid()")
        self.counts: dict[str, int] = {}
        self.warnings: list[str] = []
        self.start_time = perf_counter()
        self._erasure_count: int | None = None

    @property
    def elapsed_seconds(self) -> float:
        return perf_counter() - self.start_time

    @contextmanager
    def record_stage(self, name: str) -> Iterator[dict[str, int]]:
        """Record the duration of stage `name`, and the counts that the caller adds to the yielded dictionary.

        Raise `StaleRunError` if a user was erased after the collect stage and the lists are not yet published.
        """
        erasure_count = get_metadata(self.connection, "erasure_count") or 0
        if name not in ("export", "push") and self._erasure_count not in (None, erasure_count):
            raise StaleRunError
        self._erasure_count = None if name == "collect" else erasure_count
        self.connection.execute("insert into run_stages (run_id, stage) values (?, ?)", (self.run_id, name))
        counts: dict[str, int] = {}
        start_time = perf_counter()
        yield counts
        self.counts |= counts
        self.connection.execute(
            "update run_stages set status = 'succeeded', seconds = ?, counts = ? where run_id = ? and stage = ?",
            (round(perf_counter() - start_time, 3), json.dumps(counts), self.run_id, name),
        )

    def mark_succeeded(self, model: str, quality: Quality | None) -> None:
        metrics = (quality.model, quality.best_sellers, int(quality.shoppers)) if quality else (None, None, None)
        self.connection.execute(
            """
            update runs set status = 'succeeded', finished_at = datetime('now'), model = ?,
                ndcg = ?, best_sellers_ndcg = ?, checked_shoppers = ?
            where run_id = ?
            """,
            (model, *metrics, self.run_id),
        )

    def add_warnings(self, warnings: Iterable[str]) -> None:
        """Store `warnings` without the input values that they quote. A failure makes a published run partial."""
        self.warnings.extend(map(redact_input, warnings))
        warnings_json = json.dumps(self.warnings, ensure_ascii=False)
        with begin_transaction(self.connection):
            self.connection.execute("update runs set warnings = ? where run_id = ?", (warnings_json, self.run_id))
            save_run_messages(self.connection, self.run_id, "warnings", self.warnings)
            if any(map(is_failure, self.warnings)):
                sql = "update runs set status = 'partial' where run_id = ? and status = 'succeeded'"
                self.connection.execute(sql, (self.run_id,))


@contextmanager
def record_run(connection: Connection) -> Iterator[RunRecorder]:
    """Start a run, and mark it failed if the block raises. The caller must hold the job lock."""
    run = RunRecorder(connection)
    try:
        yield run
    except StaleRunError:
        with begin_transaction(connection):
            for table in ("runs", "run_stages"):
                connection.execute(f"delete from {table} where run_id = ?", (run.run_id,))
        raise
    except BaseException as error:
        with suppress(sqlite3.Error):  # the disk may be full, in which case the next lock holder fails the run
            fail_unfinished_runs(connection, describe_error(error))
        raise


def fail_unfinished_runs(connection: Connection, error: str) -> None:
    """Mark every running run and stage as failed with `error`. The caller must hold the job lock."""
    with begin_transaction(connection):
        for run_id in fetch_column(connection, "select run_id from runs where status = 'running'"):
            save_run_messages(connection, run_id, "error", error)
        connection.execute(
            "update runs set status = 'failed', finished_at = datetime('now'), error = ? where status = 'running'",
            (error,),
        )
        connection.execute("update run_stages set status = 'failed' where status = 'running'")


def get_latest_runs(connection: Connection, count: int, status: str | None = None) -> list[Row]:
    """Return up to `count` runs, newest first. `error` and `warnings` hold a `Message` wherever a code is stored."""
    sql = "select * from runs where status = coalesce(?, status) order by run_id desc limit ?"
    return [_decode_run(connection, run) for run in fetch_rows(connection, sql, status, count)]


def get_published_run(connection: Connection) -> Row | None:
    """Return the run that published the current lists."""
    sql = "select * from runs where status in ('succeeded', 'partial') order by run_id desc limit 1"
    return next((_decode_run(connection, run) for run in fetch_rows(connection, sql)), None)


def _decode_run(connection: Connection, run: Row) -> Row:
    return restore_run_messages(connection, run | {"warnings": json.loads(run["warnings"])})


def describe_error(error: BaseException) -> str:
    """Return the message to store or send for `error`, without the input values that it quotes."""
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED()
    if isinstance(error, ShoprecError):
        return redact_input(get_error_message(error))
    return UNEXPECTED_ERROR(error_type=type(error).__name__, error=redact_literals(str(error)))
