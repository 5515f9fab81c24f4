"""Applies the queued webhook deliveries to the facts. Each cursor commits together with what it describes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from sqlite3 import Connection

from shoprec.records.deliveries import Delivery, get_source_name
from shoprec.records.source import Event, Product, Record, SourceData, batch_records
from shoprec.store.connection import get_connection_path, get_metadata, set_metadata
from shoprec.store.event_log import deliveries
from shoprec.store.event_log.connection import open_event_log
from shoprec.store.event_log.queries import ORDER_CURSOR_KEY, PRODUCT_CURSOR_KEY
from shoprec.store.listings import ListingReader
from shoprec.store.loader import open_loader


def import_deliveries(connection: Connection) -> int:
    """Apply every queued delivery, and discard the old payloads. Return the number of added order lines."""
    apply_product_deliveries(connection)
    added_count = _import_order_deliveries(connection)
    cursors = (get_metadata(connection, key) or 0 for key in (ORDER_CURSOR_KEY, PRODUCT_CURSOR_KEY))
    with open_event_log(get_connection_path(connection)) as log, log.lock_writes():
        deliveries.discard_applied_payloads(log.connection, *cursors)
    return added_count


def apply_product_deliveries(connection: Connection) -> None:
    """Update the catalog, and with it the published lists. This needs no job lock."""
    with open_loader(connection) as loader:
        for platform, queue in _dequeue_deliveries(connection, PRODUCT_CURSOR_KEY, "product").items():
            listings = ListingReader(connection)
            records = [record for delivery in queue for record in _select_product_records(listings, delivery)]
            loader.update_catalog(SourceData(get_source_name(platform), batch_records(records)))


def _import_order_deliveries(connection: Connection) -> int:
    """Load each platform's orders as one import, so that they rank against the other versions of those orders."""
    results = []
    with open_loader(connection) as loader:
        for platform, queue in _dequeue_deliveries(connection, ORDER_CURSOR_KEY, "order", "refund").items():
            if records := list(_merge_order_records(queue)):
                source_data = SourceData(get_source_name(platform), batch_records(records), f"{platform} orders")
                results.append(loader.load_source(source_data, has_hashed_emails=True))
    return sum(result.added["order line"] for result in results)


def _dequeue_deliveries(connection: Connection, cursor_key: str, *resources: str) -> dict[str, list[Delivery]]:
    """Return the deliveries after a cursor, by platform, and advance it in the caller's transaction."""
    queues, cursor = defaultdict[str, list[Delivery]](list), get_metadata(connection, cursor_key) or 0
    with open_event_log(get_connection_path(connection)) as log:
        for cursor, delivery in deliveries.select_deliveries(log.connection, resources, cursor):  # noqa: B007, B020
            queues[delivery.platform].append(delivery)
    set_metadata(connection, cursor_key, cursor)
    return queues


def _merge_order_records(queue: list[Delivery]) -> Iterator[Record]:
    """Yield the records of `queue`, except a separately delivered refund that its order also lists."""

    def get_key(record: Record) -> tuple[object, ...]:
        return (record.order_id, record.event, record.time) if isinstance(record, Event) else ()

    order_keys = {get_key(record) for delivery in queue if delivery.resource == "order" for record in delivery.records}
    for delivery in queue:
        yield from (row for row in delivery.records if delivery.resource == "order" or get_key(row) not in order_keys)


def _select_product_records(listings: ListingReader, delivery: Delivery) -> Iterator[Record]:
    """Yield the records of `delivery`, without the values that another source states better or more recently."""
    item_id = delivery.resource_id
    if listings.was_crawled_after(item_id, delivery.observed_at):
        return
    # WooCommerce also reports the deletion of a variation, a page or a post as that of a product.
    if delivery.is_deletion and listings.is_item_id(item_id):
        yield Product(item_id, listed=False)
    stored = listings.get_listing(item_id)
    for record in delivery.records:
        if isinstance(record, Product):
            if record.has_untracked_variant is None and stored.get("has_untracked_variant"):
                record = replace(record, in_stock=True)
            # WooCommerce's payload has no ancestors of a category, which a stored path does.
            stored_names = set((stored.get("categories") or "").replace(" > ", "\n").split("\n"))
            if record.categories and stored_names.issuperset(record.categories.split("\n")):
                record = replace(record, category=None, categories=None)
        yield record
