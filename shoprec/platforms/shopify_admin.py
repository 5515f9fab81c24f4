"""Parser for the nodes of Shopify's Admin GraphQL API.

Nodes are converted to the REST API's format, so that a sync, a crawl and a webhook yield the same records.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from shoprec.parsing.json_values import get_nested
from shoprec.platforms import shopify
from shoprec.records.source import Product, Record

Node = dict[str, Any]


@dataclass(frozen=True)
class Storefront:
    url: str
    currency: str
    has_password: bool


def parse_product(node: Node, storefront: Storefront) -> list[Record]:
    """Parse a product whose `variants` is a list."""
    is_published = bool(node["onlineStoreUrl"])
    if storefront.has_password and node["publishedAt"]:  # no product of such a store has a URL
        is_published = datetime.fromisoformat(node["publishedAt"]) <= datetime.now(UTC)
    payload = {name: node[name] for name in ("title", "handle", "status", "vendor")} | {
        "id": node["legacyResourceId"],
        "product_type": node["productType"],
        "body_html": node["descriptionHtml"],
        "created_at": node["createdAt"],
        "published_at": (node["publishedAt"] or node["createdAt"]) if is_published else None,
        "images": [{"src": get_nested(node, "featuredMedia", "preview", "image", "url")}],
        "variants": [
            variant | {"id": variant["legacyResourceId"], "available": variant["availableForSale"]}
            for variant in node["variants"]
        ],
    }
    product, *aliases = shopify.parse_product(payload, storefront.url, storefront.currency)
    assert isinstance(product, Product)
    is_untracked = any(not variant["inventoryItem"]["tracked"] for variant in node["variants"])
    return [replace(product, has_untracked_variant=is_untracked), *aliases]


def parse_order(node: Node) -> list[Record]:
    """Parse an order whose `lineItems`, and whose refunds' `refundLineItems`, are lists."""
    payload = {
        "id": node["legacyResourceId"],
        "name": node["name"],
        "customer": {"id": get_nested(node, "customer", "legacyResourceId")},
        "email": node.get("email"),
        "currency": node["currencyCode"],
        "financial_status": node["displayFinancialStatus"],
        "processed_at": node["processedAt"],
        "updated_at": node["updatedAt"],
        "cancelled_at": node["cancelledAt"],
        "line_items": [_convert_line(line) for line in node["lineItems"]],
        "refunds": [
            {
                "created_at": refund["createdAt"],
                "refund_line_items": [
                    {"quantity": line["quantity"], "line_item_id": line["lineItem"]["id"]}
                    for line in refund.get("refundLineItems", ())
                ],
            }
            for refund in node["refunds"]
        ],
    }
    return shopify.parse_order(payload)


def _convert_line(line: Node) -> Node:
    return {name: line[name] for name in ("id", "name", "title", "sku", "quantity")} | {
        "product_id": get_nested(line, "product", "legacyResourceId"),
        "price": line["originalUnitPriceSet"]["shopMoney"]["amount"],
        "discount_allocations": [part["allocatedAmountSet"]["shopMoney"] for part in line["discountAllocations"]],
    }
