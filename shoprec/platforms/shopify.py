"""Parsers for Shopify's products, orders and refunds, with the field names of `products.json` and the REST API."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC
from typing import Any

from shoprec.parsing.dates import parse_time_fields
from shoprec.parsing.html import to_plain_text, to_single_line
from shoprec.parsing.json_values import get_nested, get_objects
from shoprec.parsing.numbers import parse_decimal
from shoprec.parsing.order_statuses import find_order_status
from shoprec.parsing.strings import to_literal
from shoprec.records.source import Alias, Event, Order, Product, Record

Payload = dict[str, Any]

HIDDEN_STATUSES = ("draft", "archived", "unlisted")


def is_product(payload: Any) -> bool:
    return isinstance(payload, dict) and {"id", "handle", "variants"} <= payload.keys()


def parse_product(
    payload: dict[str, Any], market_url: str | None = None, currency: str | None = None
) -> Iterator[Product | Alias]:
    """Yield a product and its aliases. `price` is the minimum over available variants, or over all if none is."""
    if not (item_id := to_literal(payload.get("id"))):
        return
    title, handle, variants = (
        to_literal(payload.get("title")),
        to_literal(payload.get("handle")),
        get_objects(payload.get("variants")),
    )
    available_variants = [variant for variant in variants if variant.get("available")]
    prices = [
        price
        for variant in available_variants or variants
        if (price := parse_decimal(variant.get("price"))) is not None
    ]
    skus = list(dict.fromkeys(filter(None, (to_literal(variant.get("sku")) for variant in variants))))
    url = f"{market_url.rstrip('/')}/products/{handle}" if market_url and handle else None
    category = to_single_line(payload.get("product_type"))
    is_published = payload.get("published_at", "") is not None  # null if it is not in the Online Store channel
    yield Product(
        item_id,
        title=title,
        category=category,
        categories=category,
        brand=to_single_line(payload.get("vendor")),
        description=to_plain_text(payload.get("body_html")),
        sku=skus[0] if skus else "" if any("sku" in variant for variant in variants) else None,
        price=min(prices, default=None),
        currency=currency,
        url=url,
        image_url=to_literal(get_nested(next(iter(get_objects(payload.get("images"))), None), "src")),
        in_stock=bool(available_variants) if any("available" in variant for variant in variants) else None,
        launched_at=parse_time_fields(payload.get("published_at") or payload.get("created_at"), UTC).get("time"),
        listed=is_published and str(payload.get("status")).lower() not in HIDDEN_STATUSES,
    )
    if handle:
        yield Alias(item_id, handle, "handle")
    if url:
        yield Alias(item_id, url, "url")
    yield from (Alias(item_id, sku, "sku") for sku in skus)
    for variant in variants:
        if variant_id := to_literal(variant.get("id")):
            yield Alias(item_id, variant_id, "variant")
        if title and (option := to_literal(variant.get("title"))) not in (None, "Default Title"):
            yield Alias(item_id, f"{title} - {option}", "title")  # the title in order exports


def parse_order(payload: Payload) -> list[Record]:
    """Parse the purchases and refunds. The order id is the order's name, as in Shopify's CSV export."""
    order_id = to_literal(payload.get("name")) or str(to_literal(payload["id"]))
    modified_at = parse_time_fields(payload.get("updated_at"), UTC).get("time")
    payment_status = find_order_status(str(payload.get("financial_status"))) or "placed"
    template = Event(
        user_id=to_literal(get_nested(payload, "customer", "id")),
        email=to_literal(payload.get("email")) or to_literal(get_nested(payload, "customer", "email")),
        currency=to_literal(payload.get("currency")),
        order_id=order_id,
        status="cancelled" if payload.get("cancelled_at") else payment_status,
        modified_at=modified_at,
        **parse_time_fields(payload.get("processed_at") or payload.get("created_at"), UTC),
    )
    lines = get_objects(payload.get("line_items"))
    if not lines or payload.get("test") is True:
        return [] if lines else [Order(order_id, status="cancelled", modified_at=modified_at)]
    refunds = (
        event for refund in get_objects(payload.get("refunds")) for event in parse_refund(refund, template, lines)
    )
    return [*(_parse_line(line, template) for line in lines), *refunds]


def parse_refund(refund: Payload, template: Event | None = None, lines: Sequence[Payload] = ()) -> Iterator[Event]:
    """Yield the returned lines. `template` and `lines` are the fields and the line items of the refund's order."""
    template = replace(template or Event(), event="refund", **parse_time_fields(refund.get("created_at"), UTC))
    lines_by_id = {to_literal(line.get("id")): line for line in lines}
    for refund_line in get_objects(refund.get("refund_line_items")):
        line = lines_by_id.get(to_literal(refund_line.get("line_item_id"))) or refund_line.get("line_item")
        if isinstance(line, dict) and (quantity := parse_decimal(refund_line.get("quantity"))):
            yield replace(_parse_line(line, template), quantity=quantity)


def _parse_line(line: Payload, template: Event) -> Event:
    """Parse a line item. Its `quantity` includes refunded units, and its `price` excludes discounts."""
    quantity, price = parse_decimal(line.get("quantity")), parse_decimal(line.get("price"))
    discount = sum(parse_decimal(part.get("amount")) or 0 for part in get_objects(line.get("discount_allocations")))
    return replace(
        template,
        item_id=to_literal(line.get("product_id")),
        sku=to_literal(line.get("sku")),
        title=to_single_line(line.get("title" if line.get("product_id") else "name") or line.get("title")),
        quantity=quantity,
        price=price and max(price - discount / (quantity or 1), 0),
    )
