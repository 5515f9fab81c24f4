"""Parser for WooCommerce's webhooks. A payload is the REST resource as it is at the time of delivery."""

import re
from collections.abc import Mapping
from dataclasses import replace
from math import log10
from typing import Any

from shoprec.errors import InputError
from shoprec.messages.webhooks import PAYLOAD_IS_ERROR, PAYLOAD_MALFORMED
from shoprec.parsing.html import to_single_line
from shoprec.parsing.json_values import get_nested, get_objects
from shoprec.parsing.numbers import parse_decimal
from shoprec.parsing.strings import to_literal
from shoprec.platforms import woocommerce
from shoprec.platforms.woocommerce_orders import OrderParser, is_order
from shoprec.records.deliveries import Delivery, Resource
from shoprec.records.source import OrderStatus, Product, Record

TOPICS = tuple(
    f"{resource}.{event}"
    for resource in ("product", "order")
    for event in ("created", "updated", "deleted", "restored")
)
DRAFT_STATUSES = ("checkout-draft", "auto-draft")  # a checkout that has not been submitted
CURRENT_AMOUNT_PATTERN = re.compile(r"(?:.*?<ins\b)?.*?<bdi>(.*?)</bdi>", re.DOTALL)


class UnknownStatusError(InputError):
    """An order has a custom status that no source maps. Its argument is the status."""


def parse_delivery(
    topic: str, payload: dict[str, Any], observed_at: float, statuses: Mapping[str, OrderStatus]
) -> Delivery | None:
    """Return None if there is nothing to apply. Raise `InputError` if `payload` is not the resource of `topic`."""
    resource: Resource = "product" if topic.startswith("product") else "order"
    if get_nested(payload, "data", "status") == 404:  # it was deleted permanently before the delivery
        return None
    if not (resource_id := to_literal(payload.get("id"))):
        code = to_literal(payload.get("code"))
        raise InputError(PAYLOAD_IS_ERROR(code=code[:100]) if code else PAYLOAD_MALFORMED())
    if topic.endswith("deleted"):
        return Delivery("WooCommerce", resource, resource_id, [], int(observed_at), observed_at, is_deletion=True)
    if not (is_order(payload) if resource == "order" else woocommerce.is_rest_product(payload)):
        raise InputError(PAYLOAD_MALFORMED())
    if payload.get("status") in DRAFT_STATUSES:
        return None
    records = _parse_order(payload, statuses) if resource == "order" else _parse_product(payload)
    modified_at = woocommerce.parse_utc_time(payload.get("date_modified_gmt"))
    is_restoration = topic.endswith("restored")
    return Delivery("WooCommerce", resource, resource_id, records, modified_at, observed_at, False, is_restoration)


def _parse_order(payload: dict[str, Any], statuses: Mapping[str, OrderStatus]) -> list[Record]:
    """Parse the purchases. The payload has the total of a partial refund, but not its lines."""
    parser = OrderParser(statuses)
    records = list(parser.parse_order(payload))
    if parser.unknown_statuses:
        raise UnknownStatusError(*parser.unknown_statuses)
    return records


def _parse_product(payload: dict[str, Any]) -> list[Record]:
    """Parse a product as the Store API shows it: with the displayed price, and without the default category.

    The rating is left out, since its count omits the reviews without stars, and a new review causes no delivery.
    """
    payload = payload | {"average_rating": None, "rating_count": None}
    if "categories" in payload:
        payload["categories"] = [
            row for row in get_objects(payload["categories"]) if row.get("slug") != "uncategorized"
        ]
    records = list(woocommerce.parse_products([payload]))
    price, match = parse_decimal(payload.get("price")), CURRENT_AMOUNT_PATTERN.match(str(payload.get("price_html")))
    digits = re.sub(r"\D", "", to_single_line(match[1]) or "")[:15] if match else ""
    if price and int(digits or 0) and records and isinstance(records[0], Product):
        # The shop's separators are unknown, so the decimal point goes where the amount is closest to `price`.
        displayed_price = int(digits) / 10 ** max(round(log10(int(digits) / price)), 0)
        if displayed_price != price:
            records[0] = replace(records[0], price=displayed_price, sale_price=None)
    return records
