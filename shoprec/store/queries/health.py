"""Row counts and data freshness, for status reports."""

import json
from sqlite3 import Connection

from shoprec.records.snapshot import EventType
from shoprec.store.connection import Row, fetch_rows, fetch_value, get_metadata, set_metadata
from shoprec.store.tables import OrderStatusCode

# The FROM clause behind each count.
CACHED_COUNTS = {
    "products": "products",
    "shoppers": "shopper_refs where ref_no = shopper_no",
    "reviews": "review_rows where approved",
    "comment_tags": "tag_rows where count > 0",
}
LIVE_COUNTS = {"withheld": "item_grades where withheld", "hidden": "hidden"}


def update_cached_counts(connection: Connection) -> None:
    """Store the fact counts and the newest order time, which take a scan of every event to compute."""
    is_past_purchase = f"kind = {EventType.PURCHASE:d} and time <= cast(strftime('%s') as integer)"
    select_list = f"count(*), datetime(max(time) filter (where {is_past_purchase}), 'unixepoch')"
    event_count, newest_order_time = connection.execute(f"select {select_list} from event_rows").fetchone()
    counts = _count_rows(connection, CACHED_COUNTS) | {"events": event_count}
    set_metadata(connection, "counts", json.dumps(counts))
    set_metadata(connection, "newest_order", newest_order_time)


def get_row_counts(connection: Connection) -> dict[str, int]:
    cached_counts: dict[str, int] = json.loads(get_metadata(connection, "counts") or "{}")
    return dict.fromkeys(["events", *CACHED_COUNTS], 0) | cached_counts | _count_rows(connection, LIVE_COUNTS)


def count_recommendations(connection: Connection) -> int:
    return int(fetch_value(connection, "select count(*) from shopper_lists"))


def get_newest_order_time(connection: Connection) -> str | None:
    order_time: str | None = get_metadata(connection, "newest_order")
    return order_time


def count_orders_without_lines(connection: Connection) -> int:
    """Count the orders, except cancelled ones, whose lines have not been imported."""
    sql = """
        select count(*) from (
            select status, max(event_no) from event_records where order_ref is not null
            group by order_ref having count(kind) = 0
        ) where status is not ?
    """
    return int(fetch_value(connection, sql, OrderStatusCode.CANCELLED))


def get_catalog_load_time(connection: Connection) -> str | None:
    sql = "select max(loaded_at) from imports where catalogue and undone_at is null"
    load_time: str | None = fetch_value(connection, sql)
    return load_time


def get_latest_imports(connection: Connection, count: int) -> list[Row]:
    sql = "select * from imports where undone_at is null order by import_id desc limit ?"
    return fetch_rows(connection, sql, count)


def get_load_times(connection: Connection) -> dict[str, str]:
    """Map each file and site to the time of its latest import."""
    return dict(connection.execute("select source, max(loaded_at) from imports where undone_at is null group by 1"))


def has_unpublished_changes(connection: Connection, publish_time: str) -> bool:
    """Return whether an import or an undo has changed any fact since the run that published at `publish_time`."""
    # A run of format 1 did not record its last import.
    sql = """
        select 1 from imports where added + updated + delisted
            and iif(coalesce(import_id > ?1, loaded_at > ?2), undone_at is null, undone_at > ?2)
    """
    return bool(
        fetch_value(connection, f"{sql} limit 1", get_metadata(connection, "published_import_id"), publish_time)
    )


def get_source_state(connection: Connection, source: str) -> str | None:
    """Return the `SourceData.state` of the last import of `source`."""
    state: str | None = fetch_value(connection, "select memory from sources where source = ?", source)
    return state


def _count_rows(connection: Connection, from_clauses: dict[str, str]) -> dict[str, int]:
    return {name: fetch_value(connection, f"select count(*) from {clause}") for name, clause in from_clauses.items()}
