"""Parser for WooCommerce orders and refunds (REST API)."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC
from typing import Any

from shoprec.messages import imports as messages
from shoprec.parsing.dates import parse_time_fields
from shoprec.parsing.html import to_single_line
from shoprec.parsing.json_values import get_nested, get_objects
from shoprec.parsing.numbers import parse_decimal
from shoprec.parsing.order_statuses import find_order_status
from shoprec.parsing.strings import to_literal
from shoprec.platforms.woocommerce import parse_nonzero_id, parse_utc_time
from shoprec.records.source import Event, Order, OrderStatus, Record

DEFAULT_STATUSES: dict[str, OrderStatus] = {"pending": "cancelled"}  # in WooCommerce, an unpaid checkout
ERASED_EMAIL = "deleted@site.invalid"  # what WordPress's personal data eraser writes in place of every address


def is_order(payload: Any) -> bool:
    return isinstance(payload, dict) and {"id", "line_items", "date_created_gmt", "status"} <= payload.keys()


def is_refund(payload: Any) -> bool:
    return isinstance(payload, dict) and {"id", "line_items", "refunded_by"} <= payload.keys()


class OrderParser:
    """Converts orders to records. `statuses` maps a shop's custom statuses, and an unknown one is no purchase."""

    def __init__(self, statuses: Mapping[str, OrderStatus]) -> None:
        self.statuses = statuses
        self.unknown_statuses: set[str] = set()

    def get_status(self, order: dict[str, Any]) -> OrderStatus:
        name = str(order.get("status"))
        if not (status := find_order_status(name, {**DEFAULT_STATUSES, **self.statuses})):
            self.unknown_statuses.add(re.sub(r"[^\w-]", "", name)[:40])
        return status or "cancelled"

    def describe_unknown_statuses(self) -> str:
        names = sorted(self.unknown_statuses)
        return messages.UNKNOWN_API_STATUSES(names=names, status=names[0])

    def needs_refunds(self, order: dict[str, Any]) -> bool:
        """Return whether `order` is partly refunded. The status `refunded` returns all lines, whatever its refunds."""
        return bool(order.get("refunds")) and self.get_status(order) == "placed"

    def parse_order(self, order: dict[str, Any], refunds: Iterable[dict[str, Any]] = ()) -> Iterator[Record]:
        """Yield the whole of `order`: its purchases and the returned lines of `refunds`."""
        order_id, modified_at = to_literal(order.get("id")), parse_utc_time(order.get("date_modified_gmt"))
        email = to_literal(get_nested(order, "billing", "email"))
        template = Event(
            user_id=parse_nonzero_id(order.get("customer_id")),
            email=None if email == ERASED_EMAIL else email,
            currency=to_literal(order.get("currency")),
            order_id=order_id,
            status=self.get_status(order),
            modified_at=modified_at,
        )
        yield from (purchases := list(_parse_line_items(order, template)))
        if order_id and not purchases:  # every line was removed
            yield Order(order_id, status="cancelled", modified_at=modified_at)
        for refund in refunds:
            yield from _parse_line_items(refund, replace(template, event="refund"))


def _parse_line_items(payload: dict[str, Any], template: Event) -> Iterator[Event]:
    time_fields = parse_time_fields(payload.get("date_created_gmt"), UTC)
    for line_item in get_objects(payload.get("line_items")):
        # A refund's amounts are negative. `total` is after discounts and before tax.
        quantity, total = (parse_decimal(str(line_item.get(key)).removeprefix("-")) for key in ("quantity", "total"))
        if quantity != 0:  # a monetary refund returns no items
            yield replace(
                template,
                item_id=parse_nonzero_id(line_item.get("product_id")),
                sku=to_literal(line_item.get("sku")),
                title=to_single_line(line_item.get("parent_name") or line_item.get("name")),
                quantity=quantity,
                price=None if total is None else total / (quantity or 1),
                **time_fields,
            )
