"""Reads the log from a cursor. The cursors are in the shop's database, and commit together with what they describe."""

import json
import sqlite3
import threading
from collections.abc import Collection
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from sqlite3 import Connection, Cursor

from shoprec.store.connection import Row, fetch_rows, fetch_value, get_connection_path, get_metadata, set_metadata
from shoprec.store.event_log.connection import get_log_path

IMPORTED_CURSOR_KEY = "event_log_cursor"  # the last event_no that is in the facts
PUBLISHED_CURSOR_KEY = "published_event_log_cursor"  # the last one that the published lists reflect
PRODUCT_CURSOR_KEY = "webhook_product_cursor"  # the last delivery_no of a product that has been applied
ORDER_CURSOR_KEY = "webhook_order_cursor"  # likewise for orders and refunds
MAX_PENDING_EVENTS = 200

IS_FACT_SQL = "event not in ('impression', 'click', 'checkout')"
IS_ORDER_LINE_SQL = "event in ('purchase', 'refund')"
# Parameter 1 is a JSON array of user aliases. A row with a customer id belongs to that id, whatever its address.
IS_USER_SQL = """(
    user_id in (select value from json_each(?1))
    or email in (select value from json_each(?1)) and user_id is null
)"""
# The unary plus selects the user indexes over a scan of every pending event.
PENDING_EVENTS_SQL = f"""
    select event, item_id, time, quantity, order_id from events
    where {IS_USER_SQL} and +event_no > ?2 and {IS_FACT_SQL}
    order by time desc, event_no desc limit {MAX_PENDING_EVENTS}
"""
RECORD_FIELDS_SQL = ", ".join(
    f"json_extract(value, '$.{name}') as {name}" for name in ("event", "item_id", "time", "quantity", "order_id")
)
PENDING_ORDER_LINES_SQL = f"""
    select {RECORD_FIELDS_SQL} from deliveries, json_each(records)
    where {IS_USER_SQL} and +delivery_no > ?2 and json_extract(value, '$.item_id') is not null
        and json_extract(value, '$.status') != 'cancelled'
    order by delivery_no desc limit {MAX_PENDING_EVENTS}
"""

_get_line_key = itemgetter("order_id", "item_id", "event")


class PendingEventReader:
    """Reads the events that are newer than the lists published in `connection`, the shop's database."""

    def __init__(self, connection: Connection) -> None:
        self._path = get_log_path(get_connection_path(connection))
        self._cursor = get_metadata(connection, PUBLISHED_CURSOR_KEY) or 0
        self._order_cursor = get_metadata(connection, ORDER_CURSOR_KEY) or 0

    def get_events(self, user_aliases: Collection[str]) -> list[Row]:
        """Return the user's latest events, oldest first. An unreadable log counts as empty, so that lists go on."""
        try:
            log = _get_cached_connection(self._path, self._path.stat().st_ino, threading.get_ident())
            events = fetch_rows(log, PENDING_EVENTS_SQL, aliases := json.dumps(list(user_aliases)), self._cursor)
            lines = fetch_rows(log, PENDING_ORDER_LINES_SQL, aliases, self._order_cursor)
        except (FileNotFoundError, sqlite3.DatabaseError):
            return []
        if lines:  # an order that a webhook delivered may also have arrived as events
            line_keys = set(map(_get_line_key, lines))
            events = [event for event in events if _get_line_key(event) not in line_keys] + lines
            events.sort(key=lambda event: -(event["time"] or 0))
        return events[::-1]


def mark_events_published(connection: Connection) -> None:
    set_metadata(connection, PUBLISHED_CURSOR_KEY, get_metadata(connection, IMPORTED_CURSOR_KEY))


def get_last_event_number(log: Connection) -> int:
    return fetch_value(log, "select max(event_no) from events") or 0


def select_new_facts(log: Connection, after: int, through: int) -> Cursor:
    """Select the facts numbered in (`after`, `through`] and their orders' earlier lines, as columns of `Event`."""
    is_new = f"event_no > :after and event_no <= :through and {IS_FACT_SQL}"
    return log.execute(
        f"""
        select
            item_id, event, time, user_id, email, coalesce(session_id, visitor_id) as session_id,
            iif({IS_ORDER_LINE_SQL}, order_id, null) as order_id, quantity, price, currency, is_trusted
        from (
            select * from events where +event_no <= :after and {IS_ORDER_LINE_SQL}
                and order_id in (select order_id from events where {is_new} and {IS_ORDER_LINE_SQL})
            union all select * from events where {is_new}
        )
        """,
        {"after": after, "through": through},
    )


@lru_cache(maxsize=8)
def _get_cached_connection(path: Path, inode: int, thread_id: int) -> Connection:
    """Return one read-only connection per file and thread, since connecting costs more than a look-up."""
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", isolation_level=None, uri=True, check_same_thread=False)
