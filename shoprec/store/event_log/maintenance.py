"""Retention, erasure and backup of the log. Each function accepts a shop that has no log."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from shoprec.errors import ShoprecError
from shoprec.messages.erasure import READER_ACTIVE
from shoprec.store.connection import copy_database, fetch_column, truncate_wal
from shoprec.store.event_log.connection import LOCK_POLL_SECONDS, get_log_path, open_event_log
from shoprec.store.event_log.queries import IS_FACT_SQL, IS_ORDER_LINE_SQL, IS_USER_SQL

EXPIRY_BATCH_SIZE = 2000
CHECKPOINT_TIMEOUT_SECONDS = 60

IS_ANONYMOUS_SQL = "user_id is null and email is null"
# Parameter 2 is a JSON array of order ids, and parameter 3 one of session and visitor ids.
IS_OWNED_SQL = f"({IS_USER_SQL} or {IS_ANONYMOUS_SQL} and order_id in (select value from json_each(?2)))"
IS_IN_SESSION_SQL = (
    "(session_id in (select value from json_each(?3)) or visitor_id in (select value from json_each(?3)))"
)


@dataclass(frozen=True)
class LinkedIds:
    """One user's orders and sessions. `session_ids` includes visitor ids."""

    order_ids: frozenset[str]
    session_ids: frozenset[str]


@dataclass(frozen=True)
class ErasedEvents:
    """The outcome of `erase_user_events`."""

    row_count: int
    session_ids: frozenset[str]


def delete_expired_events(database_path: Path, received_before: int) -> None:
    """Delete the impressions, clicks and anonymous actions received before the epoch second `received_before`."""
    if not get_log_path(database_path).exists():
        return
    select_sql = f"""
        select event_no from events where event_no > ? and event_no < ?
            and (not {IS_FACT_SQL} or {IS_ANONYMOUS_SQL} and not {IS_ORDER_LINE_SQL})
        order by event_no limit {EXPIRY_BATCH_SIZE}
    """
    delete_sql = "delete from events where event_no in (select value from json_each(?))"
    with open_event_log(database_path) as log:
        numbers = [0]
        while numbers := fetch_column(log.connection, select_sql, numbers[-1], received_before * 1_000_000):
            with log.lock_writes():
                log.connection.execute(delete_sql, (json.dumps(numbers),))
            time.sleep(2 * LOCK_POLL_SECONDS)  # lets the server acquire the lock


def find_linked_ids(
    database_path: Path, user_aliases: Collection[str], order_ids: Collection[str], session_ids: Collection[str] = ()
) -> LinkedIds:
    """Extend a user's orders and sessions with those that the log links to them and to nobody else."""
    ids = LinkedIds(frozenset(order_ids), frozenset(session_ids))
    if not get_log_path(database_path).exists():
        return ids
    with open_event_log(database_path) as log:
        return _extend_ids(log.connection, user_aliases, ids)


def erase_user_events(
    database_path: Path, user_aliases: Collection[str], order_ids: Collection[str], session_ids: Collection[str] = ()
) -> ErasedEvents:
    """Erase the events of everything that `find_linked_ids` returns, also from free space and the write-ahead log."""
    if not get_log_path(database_path).exists():
        return ErasedEvents(0, frozenset(session_ids))
    with open_event_log(database_path) as log, log.lock_writes():
        ids = _extend_ids(log.connection, user_aliases, LinkedIds(frozenset(order_ids), frozenset(session_ids)))
        row_count = log.connection.execute(
            f"""delete from events
            where {IS_OWNED_SQL} or {IS_ANONYMOUS_SQL} and order_id is null and {IS_IN_SESSION_SQL}""",
            _encode_parameters(user_aliases, ids.order_ids, ids.session_ids),
        ).rowcount
        row_count += log.connection.execute(
            f"delete from deliveries where {IS_OWNED_SQL}", _encode_parameters(user_aliases, ids.order_ids)
        ).rowcount
        if row_count:
            log.connection.execute("vacuum")
        if not truncate_wal(log.connection, CHECKPOINT_TIMEOUT_SECONDS):
            raise ShoprecError(READER_ACTIVE(path=str(log.path)))
    return ErasedEvents(row_count, ids.session_ids)


def copy_event_log(database_path: Path, target_path: Path) -> bool:
    """Write a consistent copy of the log to `target_path`, without blocking writers. Return False if there is none."""
    if not get_log_path(database_path).exists():
        return False
    with open_event_log(database_path) as log:
        copy_database(log.connection, target_path)
    return True


def _extend_ids(log: Connection, aliases: Collection[str], ids: LinkedIds) -> LinkedIds:
    sql = f"select order_id from identified_rows where {IS_USER_SQL} and order_id is not null"
    order_ids = ids.order_ids.union(fetch_column(log, sql, *_encode_parameters(aliases)))

    parameters = _encode_parameters(aliases, order_ids)
    sql = f"select distinct session_id, visitor_id from events where {IS_OWNED_SQL}"
    session_ids = ids.session_ids.union(*log.execute(sql, parameters)) - {None}
    # On a shared browser, only the sessions in which the user was identified are known to be theirs.
    sql = f"""
        select distinct session_id, visitor_id from events
        where {IS_IN_SESSION_SQL} and not ({IS_ANONYMOUS_SQL} and order_id is null) and {IS_OWNED_SQL} is not true
    """
    session_ids = session_ids.difference(*log.execute(sql, [*parameters, *_encode_parameters(session_ids)]))
    sql = f"select distinct session_id from events where {IS_IN_SESSION_SQL} and session_id is not null"
    session_ids = session_ids.union(fetch_column(log, sql, *parameters, *_encode_parameters(session_ids)))
    return LinkedIds(order_ids, session_ids)


def _encode_parameters(*collections: Collection[str]) -> list[str]:
    return [json.dumps(list(values)) for values in collections]
