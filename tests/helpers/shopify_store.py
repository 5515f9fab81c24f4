"""The data and the resolvers of a synthetic Shopify store. Objects are dictionaries with the schema's field names."""

import json
import operator
import re
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import count

import graphql

ORDER_WINDOW = timedelta(days=60)
MAX_METAFIELDS_PER_MUTATION = 25
MAX_RECOMMENDED_PRODUCTS = 10
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "": operator.eq}


def format_time(days_ago=0):
    return f"{datetime.now(UTC) - timedelta(days=days_ago):%Y-%m-%dT%H:%M:%SZ}"


def build_node(type_name, number, **fields):
    ids = {"__typename": type_name, "id": f"gid://shopify/{type_name}/{number}", "legacyResourceId": str(number)}
    return ids | fields


def build_money(amount):
    return {"shopMoney": {"amount": f"{amount:.2f}", "currencyCode": "USD"}}


def filter_nodes(nodes, query):
    """Apply the terms of a search `query`. An unknown term raises, whereas Shopify would ignore it."""
    for term in (query or "").split():
        name, comparison, value = re.fullmatch(r"(id|updated_at|status):([<>]?=?)'?([^']+)'?", term).groups()
        if name == "status":
            nodes = [node for node in nodes if node["status"].lower() in value.split(",")]
        elif name == "id":
            nodes = [node for node in nodes if COMPARISONS[comparison](int(node["legacyResourceId"]), int(value))]
        else:
            nodes = [node for node in nodes if COMPARISONS[comparison](node["updatedAt"], value)]
    return nodes


class ShopifyStore:
    """`products` and `orders` are keyed by numeric id. A `resolve_` method serves the root field of that name."""

    def __init__(self):
        self.scopes = {"write_products", "read_orders", "read_customers"}
        self.products, self.orders, self.subscriptions = {}, {}, []
        self.metafields = {}  # the value and type of each (owner GID, namespace, key)
        self.storefront_url = "https://shop.example"
        self.has_password = False
        self._numbers = count(900_001)

    def add_product(self, number, title=None, price=10, variant_count=1, available=True, days_ago=100, **fields):
        handle, time = f"product-{number}", format_time(days_ago)
        product = build_node(
            "Product",
            number,
            title=title or f"Product {number}",
            handle=handle,
            status="ACTIVE",
            vendor="Synthetic Goods",
            productType="Tea",
            descriptionHtml="<p>A synthetic product.</p>",
            isGiftCard=False,
            onlineStoreUrl=f"{self.storefront_url}/products/{handle}",
            featuredMedia={
                "__typename": "MediaImage",
                "preview": {"image": {"url": f"{self.storefront_url}/{number}.png"}},
            },
            **dict.fromkeys(("createdAt", "publishedAt", "updatedAt"), time),
        )
        product["variants"] = [
            build_node(
                "ProductVariant",
                number * 10_000 + index,
                title="Default Title" if variant_count == 1 else f"Size {index}",
                sku=f"SKU-{number}-{index}",
                price=f"{price + index:.2f}",
                availableForSale=available,
                inventoryItem={"tracked": True},
            )
            for index in range(variant_count)
        ]
        product["metafield"] = lambda key, namespace=None: self.get_metafield(product["id"], namespace, key)
        self.products[number] = product
        product.update(fields)
        return product

    def add_order(self, number, quantities, customer=1, days_ago=1, discount=0, **fields):
        """Add the order `#number`. `quantities` is keyed by product number, and `discount` applies to each line."""
        order = build_node(
            "Order",
            5_000_000 + number,
            name=f"#{number}",
            test=False,
            cancelledAt=None,
            displayFinancialStatus="PAID",
            currencyCode="USD",
            checkoutToken=f"token{number}",
            customer=customer and build_node("Customer", customer),
            email=customer and f"customer{customer}@example.com",
            refunds=[],
            **dict.fromkeys(("createdAt", "processedAt", "updatedAt"), format_time(days_ago)),
        )
        order["lineItems"] = [
            build_node(
                "LineItem",
                next(self._numbers),
                name=self.products[item]["title"],
                title=self.products[item]["title"],
                sku=self.products[item]["variants"][0]["sku"],
                product=self.products[item],
                quantity=quantity,
                currentQuantity=quantity,
                originalUnitPriceSet=build_money(float(self.products[item]["variants"][0]["price"])),
                discountAllocations=[{"allocatedAmountSet": build_money(discount)}] if discount else [],
            )
            for item, quantity in quantities.items()
        ]
        self.orders[number] = order
        order.update(fields)
        return order

    def add_refund(self, order_number, quantities):
        order, refund_lines = self.orders[order_number], []
        for line in order["lineItems"]:
            if quantity := quantities.get(int(line["product"]["legacyResourceId"])):
                line["currentQuantity"] -= quantity
                refund_lines.append({"quantity": quantity, "lineItem": line})
        times = dict.fromkeys(("createdAt", "processedAt"), format_time())
        order["refunds"].append(build_node("Refund", next(self._numbers), refundLineItems=refund_lines, **times))
        is_partial = any(line["currentQuantity"] for line in order["lineItems"])
        order.update(updatedAt=format_time(), displayFinancialStatus="PARTIALLY_REFUNDED" if is_partial else "REFUNDED")

    def get_metafield(self, owner_id, namespace, key):
        if metafield := self.metafields.get((owner_id, namespace, key)):
            value = metafield["value"]
            json_value = json.loads(value) if metafield["type"].startswith("list.") else value
            digest = sha256(value.encode()).hexdigest()
            return metafield | {"namespace": namespace, "key": key, "jsonValue": json_value, "compareDigest": digest}
        return None

    def resolve_shop(self):
        return {"name": "Synthetic Store", "currencyCode": "USD", "primaryDomain": {"url": self.storefront_url}}

    def resolve_online_store(self):
        return {"passwordProtection": {"enabled": self.has_password}}

    def resolve_current_app_installation(self):
        return {"accessScopes": [{"handle": scope} for scope in sorted(self.scopes)]}

    def resolve_products(self, query=None, **_):
        return filter_nodes(list(self.products.values()), query)

    def resolve_orders(self, query=None, **_):
        start = "" if "read_all_orders" in self.scopes else format_time(ORDER_WINDOW.days)
        return filter_nodes([order for order in self.orders.values() if order["createdAt"] >= start], query)

    def resolve_products_count(self, query=None, limit=None, **_):
        return {"count": len(self.resolve_products(query)[:limit])}

    def resolve_orders_count(self, query=None, limit=None, **_):
        return {"count": len(self.resolve_orders(query)[:limit])}

    def resolve_nodes(self, ids):
        if len(ids) > 250:
            raise graphql.GraphQLError("ids has more than 250 items")
        orders = self.resolve_orders()
        nodes = [*self.products.values(), *orders, *(refund for order in orders for refund in order["refunds"])]
        return list(map({node["id"]: node for node in nodes}.get, ids))

    def resolve_node(self, id):
        return self.resolve_nodes([id])[0]

    resolve_product = resolve_order = resolve_refund = resolve_node

    def resolve_metafields_set(self, metafields):
        """Set all of `metafields`, or none if one is invalid."""
        if len(metafields) > MAX_METAFIELDS_PER_MUTATION:
            error = {"field": ["metafields"], "code": "LESS_THAN_OR_EQUAL_TO", "message": "Too many metafields."}
            return {"metafields": None, "userErrors": [error]}
        errors = [
            {"field": ["metafields", str(index)], "elementIndex": index, "code": code, "message": f"Rejected: {code}."}
            for index, metafield in enumerate(metafields)
            if (code := self._find_metafield_error(metafield))
        ]
        if errors:
            return {"metafields": [], "userErrors": errors}
        keys = [(metafield["ownerId"], metafield["namespace"], metafield["key"]) for metafield in metafields]
        for key, metafield in zip(keys, metafields, strict=True):
            self.metafields[key] = {"value": metafield["value"], "type": metafield["type"]}
        return {"metafields": [self.get_metafield(*key) for key in keys], "userErrors": []}

    def _find_metafield_error(self, metafield):
        stored = self.get_metafield(metafield["ownerId"], metafield["namespace"], metafield["key"])
        if not self.resolve_node(metafield["ownerId"]):
            return "INVALID_VALUE"
        if "compareDigest" in metafield and metafield["compareDigest"] != (stored and stored["compareDigest"]):
            return "STALE_OBJECT"
        if metafield["type"] == "list.product_reference":
            ids = json.loads(metafield["value"])
            if len(ids) > MAX_RECOMMENDED_PRODUCTS or len(set(ids)) < len(ids) or not all(self.resolve_nodes(ids)):
                return "INVALID_VALUE"
        return None

    def resolve_metafields_delete(self, metafields):
        deleted = [
            entry if self.metafields.pop((entry["ownerId"], entry["namespace"], entry["key"]), None) else None
            for entry in metafields
        ]
        return {"deletedMetafields": deleted, "userErrors": []}

    def resolve_webhook_subscriptions(self, **_):
        return self.subscriptions

    def resolve_webhook_subscription_create(self, topic, webhookSubscription):
        if any((entry["topic"], entry["uri"]) == (topic, webhookSubscription["uri"]) for entry in self.subscriptions):
            return {"userErrors": [{"message": "Address for this topic has already been taken"}]}
        self.subscriptions.append(
            build_node("WebhookSubscription", next(self._numbers), topic=topic, **webhookSubscription)
        )
        return {"webhookSubscription": self.subscriptions[-1], "userErrors": []}

    def resolve_webhook_subscription_delete(self, id):
        self.subscriptions = [entry for entry in self.subscriptions if entry["id"] != id]
        return {"deletedWebhookSubscriptionId": id, "userErrors": []}
