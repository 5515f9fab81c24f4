"""WooCommerce's orders API, which needs a key."""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from twisted.python.failure import Failure

from shoprec.crawler.exceptions import translate_failure
from shoprec.crawler.items import PageItem
from shoprec.crawler.middlewares.woocommerce_auth import KeyRejectedError, read_key
from shoprec.crawler.spiders.base import BaseSpider, Output, Stages
from shoprec.crawler.spiders.wordpress import DESCENDING_IDS, Paginator, RowParser, Rows, compute_reconcile_time
from shoprec.crawler.state import CrawlJob
from shoprec.crawler.utils import send_message
from shoprec.messages import crawls as messages
from shoprec.platforms.woocommerce_orders import OrderParser

ORDERS_ROUTE = "wc/v3/orders"
# Of the buyer, only the customer id and the e-mail address are requested.
ORDER_FIELDS = "id,status,currency,customer_id,billing.email,date_created_gmt,date_modified_gmt,line_items,refunds"
REFUND_FIELDS = "id,date_created_gmt,line_items"
CURSOR_OVERLAP = timedelta(hours=1)  # covers clock skew and orders that were being written


class WooCommerceOrderSpider(BaseSpider):
    """Read the orders changed since the cursor and, when due, all others. An error leaves the catalog complete."""

    name = "woocommerce_orders"
    has_failed = False

    def __init__(self, job: CrawlJob, api_root: str) -> None:
        super().__init__(job)
        self.url, self.key_env = api_root + ORDERS_ROUTE, job.source.key_env or ""
        self.parser = OrderParser(job.source.statuses)
        self.order_ids: set[str] = set()
        self.pending_order_count = 0  # orders whose refunds have not been read

    def generate_stages(self) -> Stages:
        if not all(read_key(self.key_env)):
            self.report_failure(messages.KEY_MISSING(key_name=self.key_env))
            return
        cursor, statuses = self.job.state.cursors.get("orders"), self.job.source.statuses
        reconciliation = json.loads(self.job.state.cursors.get("order_reconciliation", "{}"))
        if cursor:  # changes come first, so that they arrive even if a full read exceeds max_minutes
            yield from self.generate_order_stages({"modified_after": cursor, "dates_are_gmt": "true"})
        if not cursor or reconciliation.get("statuses") != statuses or time.time() >= reconciliation["due_at"]:
            yield from self.generate_order_stages({})
        if self.parser.unknown_statuses:
            send_message("problem", self.parser.describe_unknown_statuses())

    def generate_order_stages(self, filters: dict[str, str]) -> Stages:
        """Read the orders that match `filters` and the trashed ones, which a listing omits. Then advance the cursor."""
        query = DESCENDING_IDS | {"_fields": ORDER_FIELDS} | filters
        orders = self.create_paginator("", query, self.parse_orders)
        trashed_orders = self.create_paginator("", query | {"status": "trash"}, self.parse_orders)
        for paginator in (orders, trashed_orders):
            if not self.has_failed:
                yield [paginator.request_next_page()]
        if (
            self.has_failed
            or self.pending_order_count
            or not (orders.has_stable_offsets and trashed_orders.has_stable_offsets)
        ):
            return
        item = PageItem(
            cursors={"orders": f"{parse_server_time(orders.server_date) - CURSOR_OVERLAP:%Y-%m-%dT%H:%M:%S}"}
        )
        if not filters:
            reconciliation = {"due_at": compute_reconcile_time(len(self.order_ids)), "statuses": self.parser.statuses}
            item.cursors["order_reconciliation"] = json.dumps(reconciliation)
            item.has_all_orders = orders.is_complete
        self.send_item(item)

    def create_paginator(self, path: str, query: dict[str, Any], parse_rows: RowParser) -> Paginator:
        return Paginator(self.url + path, query, parse_rows, self.handle_error, key_env=self.key_env)

    def parse_orders(self, orders: Rows) -> Output:
        """Yield each order once. An order replaces its stored version, so one with refunds waits for them."""
        item = PageItem()
        for order in orders:
            if str(order["id"]) in self.order_ids:
                continue
            self.order_ids.add(str(order["id"]))
            if self.parser.needs_refunds(order):
                yield self.create_refund_paginator(order).request_next_page()
            else:
                item.records += self.parser.parse_order(order)
        yield item

    def create_refund_paginator(self, order: dict[str, Any]) -> Paginator:
        refunds: Rows = []
        self.pending_order_count += 1

        def parse_refunds(rows: Rows) -> Output:
            refunds.extend(rows)
            if paginator.is_finished:
                self.pending_order_count -= 1
                yield PageItem([*self.parser.parse_order(order, refunds)])

        paginator = self.create_paginator(f"/{int(order['id'])}/refunds", {"_fields": REFUND_FIELDS}, parse_refunds)
        return paginator

    def handle_error(self, failure: Failure) -> None:
        error = translate_failure(failure)
        advice = error.advice if isinstance(error, KeyRejectedError) else messages.RETRY_ADVICE()
        self.report_failure(messages.REQUEST_FAILED(url=self.url, reason=error.reason, advice=advice))

    def report_failure(self, message: str) -> None:
        if not self.has_failed:
            send_message("failure", messages.ORDERS_UNREADABLE(error=message))
        self.has_failed = True


def parse_server_time(date_header: str) -> datetime:
    with suppress(ValueError):
        return parsedate_to_datetime(date_header).astimezone(UTC)
    return datetime.now(UTC)
