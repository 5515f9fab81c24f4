"""Parser for Shopify's webhooks, whose payloads have the REST API's field names."""

from dataclasses import replace
from typing import Any

from shoprec.errors import InputError
from shoprec.messages.webhooks import PAYLOAD_MALFORMED
from shoprec.parsing.json_values import get_objects
from shoprec.parsing.strings import to_literal
from shoprec.platforms import shopify
from shoprec.platforms.woocommerce import parse_utc_time
from shoprec.records.deliveries import Delivery, Resource
from shoprec.records.source import Product, Record

Payload = dict[str, Any]

TOPICS = (
    *("products/create", "products/update", "products/delete"),
    *("orders/create", "orders/updated", "orders/delete", "refunds/create"),
)
REDUNDANT_TOPICS = ("orders/paid", "orders/cancelled", "orders/fulfilled")  # `orders/updated` accompanies each
SAMPLE_PRODUCT_ID = "788032119674292922"  # the product that "Send test" delivers, with no mark of a test
END_OF_TIME = 2**62  # the version of a deletion, which is permanent


def parse_delivery(topic: str, payload: Payload, observed_at: float) -> Delivery | None:
    """Return None if there is nothing to apply. Raise `InputError` if `payload` is not the resource of `topic`."""
    resource: Resource = "product" if topic.startswith("product") else "order"
    if not (resource_id := to_literal(payload.get("id"))):
        raise InputError(PAYLOAD_MALFORMED())
    if payload.get("test") is True or resource_id == SAMPLE_PRODUCT_ID:
        return None
    if topic.endswith("delete"):
        return Delivery("Shopify", resource, resource_id, [], END_OF_TIME, observed_at, is_deletion=True)
    if topic.startswith("refund") and (parent_id := to_literal(payload.get("order_id"))):
        refunds: list[Record] = list(shopify.parse_refund(payload))
        return Delivery("Shopify", "refund", resource_id, refunds, None, observed_at, parent_id=parent_id)
    if resource == "product" and shopify.is_product(payload):
        # A change of inventory updates the variant's time, and not always the product's.
        parts = [payload, *get_objects(payload["variants"]), *get_objects(payload.get("variant_gids"))]
        modified_at = max(filter(None, (parse_utc_time(part.get("updated_at")) for part in parts)), default=None)
        return Delivery("Shopify", resource, resource_id, _parse_product(payload), modified_at, observed_at)
    if topic.startswith("order") and "line_items" in payload:
        modified_at = parse_utc_time(payload.get("updated_at"))
        return Delivery("Shopify", resource, resource_id, shopify.parse_order(payload), modified_at, observed_at)
    raise InputError(PAYLOAD_MALFORMED())


def _parse_product(payload: Payload) -> list[Record]:
    variants = [variant | {"available": _get_availability(variant)} for variant in get_objects(payload["variants"])]
    product, *aliases = shopify.parse_product(payload | {"variants": variants})
    assert isinstance(product, Product)
    if any("inventory_management" in variant for variant in variants):
        is_untracked = any(not variant.get("inventory_management") for variant in variants)
        product = replace(product, has_untracked_variant=is_untracked)
    if len(get_objects(payload.get("variant_gids"))) > len(variants):  # only the first 100 variants are described
        product = replace(product, price=None, in_stock=product.in_stock or None)
    elif not product.in_stock and any(variant["available"] is None for variant in variants):
        product = replace(product, in_stock=None)
    return [product, *aliases]


def _get_availability(variant: Payload) -> bool | None:
    """Return whether `variant` can be bought, or None if that is unknown.

    Current API versions omit `inventory_management`, so an untracked variant at 0 looks sold out. A negative quantity
    suggests an untracked one, since the policy `deny` stops a tracked one at 0.
    """
    quantity = variant.get("inventory_quantity")
    if variant.get("inventory_policy") == "continue" or not variant.get("inventory_management", "shopify"):
        return True
    if not isinstance(quantity, int) or (quantity < 0 and "inventory_management" not in variant):
        return None
    return quantity > 0
