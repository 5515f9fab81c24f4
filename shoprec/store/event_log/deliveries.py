"""The queue of webhook deliveries, which holds the newest version of each resource, and their failures."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from sqlite3 import Connection
from typing import get_args

from shoprec.errors import ShoprecError
from shoprec.messages.serialization import deserialize_messages, serialize_messages
from shoprec.messages.webhooks import QUEUE_FULL
from shoprec.records.deliveries import Delivery
from shoprec.records.source import Event, Order, Record
from shoprec.store.connection import Row, fetch_rows, fetch_value, get_metadata
from shoprec.store.event_log.appending import SECONDS_PER_DAY
from shoprec.store.event_log.queries import ORDER_CURSOR_KEY
from shoprec.store.identity.users import UserResolver
from shoprec.store.tombstones import build_order_key

MAX_QUEUED_ORDERS = 100_000
RETENTION_SECONDS = 7 * SECONDS_PER_DAY  # of failures, and of applied payloads, which a crawl or a restore replays
RECORD_TYPES = {record_type.__name__: record_type for record_type in get_args(Record)}
IS_RESOURCE_SQL = "(platform, resource, resource_id) = (?, ?, ?)"


class QueueFullError(ShoprecError):
    """The queue holds `MAX_QUEUED_ORDERS` orders that no run has imported."""


def enqueue_delivery(log: Connection, resolver: UserResolver, delivery: Delivery) -> bool:
    """Store `delivery` with hashed addresses, unless it is outdated or a forgotten user's. Return whether it was.

    The caller must hold the log's lock, so that a concurrent `forget` either blocks the delivery or erases it.
    """
    key = delivery.platform, delivery.resource, delivery.resource_id
    stored = next(iter(fetch_rows(log, f"select * from deliveries where {IS_RESOURCE_SQL}", *key)), {})
    if stored and _is_outdated(delivery, stored):
        return False
    # The order's versions must rank in this sequence also if their times are equal, or come from different clocks.
    version_time = None if delivery.is_deletion else delivery.modified_at
    version_time = max(version_time or int(delivery.observed_at), stored.get("version_time", 0) + 1)
    records, header = delivery.records, Event()
    if delivery.resource != "product":
        records = _complete_order_records(log, resolver, delivery, version_time)
        header = next((record for record in records if isinstance(record, Event)), header)
    order_id = next((record.order_id for record in records if isinstance(record, Event | Order)), None)
    tombstone_keys = [alias for alias in (header.user_id, header.email) if alias]
    if resolver.find_forgotten(tombstone_keys or [build_order_key(order_id or "", header.time)]):
        return False
    cursor = get_metadata(resolver.connection, ORDER_CURSOR_KEY) or 0
    count_sql = "select count(*) from deliveries where records is not null and resource = 'order' and delivery_no > ?"
    if order_id and not stored and fetch_value(log, count_sql, cursor) >= MAX_QUEUED_ORDERS:
        raise QueueFullError(QUEUE_FULL())
    number = max(time.time_ns() // 1000, (fetch_value(log, "select max(delivery_no) from deliveries") or 0) + 1)
    log.execute(
        "insert or replace into deliveries values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(number, *key, delivery.modified_at, delivery.observed_at, version_time, delivery.is_deletion),
            *(order_id, header.user_id, header.email, header.time, _encode_records(records)),
        ),
    )
    return True


def select_deliveries(log: Connection, resources: tuple[str, ...], after: int) -> Iterator[tuple[int, Delivery]]:
    """Yield the queued deliveries of `resources` that are numbered above `after`, in order, with their numbers."""
    sql = """
        select delivery_no, platform, resource, resource_id, records, modified_at, observed_at, is_deletion
        from deliveries where records is not null and delivery_no > ? and resource in (select value from json_each(?))
        order by delivery_no
    """
    for number, platform, resource, resource_id, text, *version in log.execute(sql, (after, json.dumps(resources))):
        records = [RECORD_TYPES[values.pop("type")](**values) for values in json.loads(text)]
        yield number, Delivery(platform, resource, resource_id, records, *version)


def discard_applied_payloads(log: Connection, order_cursor: int, product_cursor: int) -> None:
    """Reduce each old, applied delivery to its ids and version, which are needed to recognize an outdated one."""
    expired_number = (time.time() - RETENTION_SECONDS) * 1e6
    log.execute(
        """
        update deliveries set records = null, user_id = null, email = null, time = null
        where records is not null and delivery_no <= min(iif(resource = 'product', ?, ?), ?)
        """,
        (product_cursor, order_cursor, expired_number),
    )


def record_failure(log: Connection, platform: str, topic: str, reason: str, count: int = 1) -> None:
    """Count `count` failures of `topic`, and keep the latest `reason`."""
    log.execute("delete from delivery_failures where failed_at < ?", (time.time() - RETENTION_SECONDS,))
    log.execute(
        """
        insert into delivery_failures values (?, ?, ?, ?, ?) on conflict do update
        set count = count + excluded.count, failed_at = excluded.failed_at, reason = excluded.reason
        """,
        (platform, topic, count, time.time(), serialize_messages(reason)),
    )


def clear_failure(log: Connection, platform: str, topic: str) -> None:
    log.execute("delete from delivery_failures where (platform, topic) = (?, ?)", (platform, topic))


def get_failures(log: Connection) -> list[Row]:
    sql = "select platform, topic, count, reason from delivery_failures where failed_at >= ? order by platform, topic"
    rows = fetch_rows(log, sql, time.time() - RETENTION_SECONDS)
    return [row | {"reason": deserialize_messages(row["reason"])} for row in rows]


def get_last_order_times(log: Connection) -> dict[str, float]:
    """Return the epoch time of each platform's latest order delivery."""
    sql = "select platform, max(delivery_no) / 1e6 from deliveries where resource = 'order' group by platform"
    return dict(log.execute(sql))


def _is_outdated(delivery: Delivery, stored: Row) -> bool:
    if delivery.is_restoration and stored["is_deletion"]:
        return False
    if None not in (delivery.modified_at, stored["modified_at"]) and delivery.modified_at != stored["modified_at"]:
        return bool(delivery.modified_at < stored["modified_at"])
    return bool(delivery.observed_at <= stored["observed_at"])


def _complete_order_records(
    log: Connection, resolver: UserResolver, delivery: Delivery, version_time: int
) -> list[Record]:
    """Hash the addresses. Shopify's refunds and deletions lack the order id, so it comes from an earlier delivery."""
    sql = f"select order_id from deliveries where {IS_RESOURCE_SQL}"
    order_id = fetch_value(log, sql, delivery.platform, "order", delivery.parent_id or delivery.resource_id)
    if delivery.is_deletion:
        order_id = delivery.resource_id if delivery.platform == "WooCommerce" else order_id
        return [Order(order_id, status="cancelled", modified_at=version_time)] if order_id else []
    return [
        replace(
            record,
            order_id=record.order_id or order_id,
            modified_at=version_time,
            user_id=record.user_id and resolver.encode_user_id(record.user_id),
            email=record.email and resolver.hash_email(record.email),
        )
        for record in delivery.records
        if isinstance(record, Event | Order) and (record.order_id or order_id)
    ]


def _encode_records(records: list[Record]) -> str:
    rows = [
        {"type": type(record).__name__} | {name: value for name, value in vars(record).items() if value is not None}
        for record in records
    ]
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":"))
