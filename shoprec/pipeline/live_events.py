"""Copies new events from the live event log into the facts, and applies the retention period to both."""

from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection, Cursor
from time import time

import pandas as pd

from shoprec.config import Settings
from shoprec.pipeline.webhooks import import_deliveries
from shoprec.records.source import Event, RecordBatch
from shoprec.store.connection import begin_transaction, get_connection_path, get_metadata, set_metadata
from shoprec.store.event_log.appending import SECONDS_PER_DAY
from shoprec.store.event_log.connection import get_log_path, open_event_log
from shoprec.store.event_log.maintenance import delete_expired_events
from shoprec.store.event_log.queries import IMPORTED_CURSOR_KEY, get_last_event_number, select_new_facts
from shoprec.store.facts.live import delete_expired_live_events, load_live_events
from shoprec.store.queries.lookups import find_item_id

BATCH_ROW_COUNT = 50_000
NUMERIC_COLUMN_TYPES = {"time": "int64", "quantity": "float64", "price": "float64"}


def import_live_events(connection: Connection, settings: Settings) -> int:
    """Apply the webhook deliveries and the new events. Return the number of events that were added to the facts."""
    database_path = get_connection_path(connection)
    has_log = get_log_path(database_path).exists()
    added_count = import_deliveries(connection) if has_log else 0
    with begin_transaction(connection):
        added_count += _load_new_events(connection, database_path) if has_log else 0
        delete_expired_live_events(connection, _compute_expiry_time(settings))
    return added_count


def expire_logged_events(connection: Connection, settings: Settings) -> None:
    """Apply the retention period to the log. Call it after the revenue stage has counted the impressions."""
    delete_expired_events(get_connection_path(connection), _compute_expiry_time(settings))


def _compute_expiry_time(settings: Settings) -> int:
    return int(time()) - settings.serve.event_retention_days * SECONDS_PER_DAY


def _load_new_events(connection: Connection, database_path: Path) -> int:
    """Load the events after the cursor and advance it, in the caller's transaction, so that each is loaded once."""
    after = get_metadata(connection, IMPORTED_CURSOR_KEY) or 0
    with open_event_log(database_path) as log:
        through = max(get_last_event_number(log.connection), after)
        rows = select_new_facts(log.connection, after, through)
        added_count = load_live_events(connection, _read_batches(connection, rows))
    set_metadata(connection, IMPORTED_CURSOR_KEY, through)
    return added_count


def _read_batches(connection: Connection, rows: Cursor) -> Iterator[RecordBatch]:
    """Yield `rows`, except public events whose item has left the catalog, since they must not create it again."""
    column_names = [column[0] for column in rows.description]
    while chunk := rows.fetchmany(BATCH_ROW_COUNT):
        events = pd.DataFrame(chunk, columns=column_names).astype(NUMERIC_COLUMN_TYPES)
        is_public = events.pop("is_trusted") == 0
        unknown_ids = [name for name in events["item_id"][is_public].unique() if not find_item_id(connection, name)]
        yield RecordBatch(Event, events[~(is_public & events["item_id"].isin(unknown_ids))])
