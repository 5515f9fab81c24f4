"""One sync: reads what changed since the last one, and everything when a full read is due."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO

from pydantic import BaseModel

from shoprec.config.sources import Source
from shoprec.crawler.shopify_admin.access import StoreAccess, check_access
from shoprec.crawler.shopify_admin.client import API_VERSION, AdminClient, ShopifyError
from shoprec.crawler.shopify_admin.queries import PRODUCTS, build_order_resource
from shoprec.crawler.shopify_admin.reader import add_refund_lines, count_nodes, read_nodes
from shoprec.crawler.shopify_admin.subscriptions import update_subscriptions
from shoprec.crawler.spool import create_spool, read_records, write_rows
from shoprec.messages import get_error_message
from shoprec.messages import shopify as messages
from shoprec.platforms import shopify_admin
from shoprec.records.source import Event, Record, SourceData, batch_records

FORMAT_NAME = "Shopify Admin API"
ALL_STATUSES = "status:active,archived,draft,unlisted"
CURSOR_OVERLAP = timedelta(hours=1)  # covers clock skew and the delay of Shopify's search index
ORDER_WINDOW = timedelta(days=60)
# A filter on the modification time misses deletions and some changes of inventory.
FULL_CATALOG_INTERVAL = timedelta(hours=20)
FULL_ORDERS_INTERVAL = timedelta(days=7)

logger = logging.getLogger(__name__)


class Cursor(BaseModel):
    """When the last successful read, and the last full one, began. Other `options` require a full read."""

    read_at: datetime
    fully_read_at: datetime
    options: str

    def build_search(self) -> str:
        return f"updated_at:>='{self.read_at - CURSOR_OVERLAP:%Y-%m-%dT%H:%M:%SZ}'"


class SyncState(BaseModel):
    products: Cursor | None = None
    orders: Cursor | None = None
    max_product_id: int = 0
    product_count: int = 0  # of the products with an id up to `max_product_id`
    public_url: str | None = None  # where the webhooks are delivered


@dataclass
class SyncResult:
    source_data: SourceData
    purchases_by_checkout: dict[str, Event] = field(default_factory=dict)  # one line of each order, by checkout token


def get_source_name(source: Source) -> str:
    """Return the key of the sync's state and imports, which differs from that of a crawl of the same store."""
    return f"{source.origin}/admin/api"


def sync_store(
    source: Source, shop_directory: Path, *, state: str | None, public_url: str | None, work_directory: Path
) -> SyncResult:
    """Read the store. If only a part fails, it is reported in `failures` and keeps its cursor."""
    result = SyncResult(SourceData(get_source_name(source), format_name=FORMAT_NAME, crawled=True))
    source_data, sync_state = result.source_data, SyncState()
    with suppress(ValueError):  # an unreadable state results in a full read
        sync_state = SyncState.model_validate_json(state or "{}")
    with AdminClient(source, shop_directory) as client, create_spool(client.url, work_directory) as spool:
        sync = _Sync(client, check_access(client), sync_state, result, spool, work_directory)
        for step, template, errors in (
            (sync.read_products, messages.PRODUCTS_FAILED, source_data.failures),
            (sync.read_orders, messages.ORDERS_FAILED, source_data.failures),
            (lambda: sync.register_webhooks(public_url), messages.WEBHOOKS_FAILED, source_data.problems),
        ):
            try:
                step()
            except ShopifyError as error:
                errors.append(template(error=get_error_message(error)))
    if client.served_version != API_VERSION:
        source_data.problems.append(messages.VERSION_RETIRED(version=API_VERSION, served_version=client.served_version))
    source_data.batches, source_data.state = batch_records(read_records(spool)), sync_state.model_dump_json()
    return result


@dataclass
class _Sync:
    """The steps of a sync. Each updates `state` only when it has succeeded."""

    client: AdminClient
    access: StoreAccess
    state: SyncState
    result: SyncResult
    spool: IO[bytes]
    work_directory: Path

    def read_products(self) -> None:
        state, source_data, storefront = self.state, self.result.source_data, self.access.storefront
        # A deletion lowers the number of products among the ids that were already known.
        has_deletion = state.products and self._count_products(state.max_product_id) != state.product_count
        cursor, search = self._plan_read(
            None if has_deletion else state.products, repr(storefront), FULL_CATALOG_INTERVAL
        )
        item_ids = set()
        for node in read_nodes(self.client, PRODUCTS, f"{ALL_STATUSES} {search}".strip(), self.work_directory):
            item_ids.add(int(node["legacyResourceId"]))
            self._write_records(shopify_admin.parse_product(node, storefront))
        if search:
            state.product_count += sum(item_id > state.max_product_id for item_id in item_ids)
        else:
            state.product_count, source_data.complete = len(item_ids), bool(item_ids)
            if not item_ids:
                source_data.problems.append(messages.NO_PRODUCTS())
        state.products, state.max_product_id = cursor, max([state.max_product_id, *item_ids])

    def read_orders(self) -> None:
        access, previous, source_data = self.access, self.state.orders, self.result.source_data
        if access.order_error:
            raise ShopifyError(access.order_error)
        cursor, search = self._plan_read(
            previous, repr((access.user_fields, access.has_all_orders)), FULL_ORDERS_INTERVAL
        )
        nodes = read_nodes(self.client, build_order_resource(access.user_fields), search, self.work_directory)
        for node in add_refund_lines(self.client, nodes):
            if node["test"]:
                source_data.skipped[messages.TEST_ORDERS()] += 1
                continue
            self._write_records(records := shopify_admin.parse_order(node))
            line = next((record for record in records if isinstance(record, Event) and record.item_id), None)
            if node["checkoutToken"] and line and line.status == "placed":
                self.result.purchases_by_checkout[node["checkoutToken"]] = line
        # Without read_all_orders, an order that is absent may only have left the 60-day window.
        source_data.has_all_orders = access.has_all_orders and not search
        self.state.orders = cursor
        if not previous or previous.options != cursor.options:
            source_data.problems += access.list_user_warnings()
        if not access.has_all_orders and not previous:
            logger.info(messages.ORDER_WINDOW())
        elif not access.has_all_orders and previous and cursor.read_at - previous.read_at > ORDER_WINDOW:
            source_data.problems.append(messages.ORDER_GAP(day=f"{previous.read_at:%Y-%m-%d}"))

    def register_webhooks(self, public_url: str | None) -> None:
        if public_url or self.state.public_url:
            update_subscriptions(self.client, public_url, self.state.public_url, not self.access.order_error)
            self.state.public_url = public_url

    def _count_products(self, max_id: int) -> int:
        return count_nodes(self.client, PRODUCTS, f"{ALL_STATUSES} id:<={max_id}")

    @staticmethod
    def _plan_read(previous: Cursor | None, options: str, interval: timedelta) -> tuple[Cursor, str]:
        """Return the cursor to store after the read, and its search query, which is empty for a full read."""
        now = datetime.now(UTC)
        if previous and previous.options == options and previous.read_at <= now < previous.fully_read_at + interval:
            return previous.model_copy(update={"read_at": now}), previous.build_search()
        return Cursor(read_at=now, fully_read_at=now, options=options), ""

    def _write_records(self, records: Iterable[Record]) -> None:
        write_rows(self.spool, [(type(record).__name__, vars(record)) for record in records])
