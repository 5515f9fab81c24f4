"""Synthetic webhook payloads in the platforms' formats, and their delivery."""

import hmac
import json
import time
from base64 import b64encode

from shoprec.services import webhooks
from tests.helpers.platform_payloads import build_shopify_product


def format_time(second):
    return f"2024-03-05T02:30:{second:02}"


def build_rest_product(number, second=0, **overrides):
    return {
        "id": number,
        "name": f"Cup {number}",
        "type": "simple",
        "status": "publish",
        "catalog_visibility": "visible",
        "price": "10",
        "stock_status": "instock",
        "date_modified_gmt": format_time(second),
    } | overrides


def build_admin_product(number, quantity, second=0, **variant_fields):
    variant = {"id": 9000 + number, "price": "10.00", "inventory_policy": "deny", "inventory_quantity": quantity}
    variants = [variant | {"updated_at": f"{format_time(second)}Z"} | variant_fields]
    return build_shopify_product(number) | {"updated_at": f"{format_time(0)}Z", "variants": variants}


def build_shopify_order(second=0, **overrides):
    line = {"id": 71, "product_id": 1, "sku": "R1", "title": "Mug 1", "quantity": 3, "price": "10.00"}
    return {
        "id": 5550001,
        "name": "#1001",
        "email": "guest@shop.example",
        "customer": {"id": 424242, "first_name": "Made Up"},
        "currency": "EUR",
        "financial_status": "paid",
        "processed_at": "2024-03-04T20:30:00-05:00",
        "updated_at": f"{format_time(second)}Z",
        "line_items": [line | {"discount_allocations": [{"amount": "3.00"}]}],
        "refunds": [],
    } | overrides


def build_shopify_refund():
    line = {"line_item_id": 71, "quantity": 1, "line_item": build_shopify_order()["line_items"][0]}
    return {"id": 81, "order_id": 5550001, "created_at": f"{format_time(5)}Z", "refund_line_items": [line]}


def queue_delivery(shop, topic, payload, observed_at=None):
    platform, body = "Shopify" if "/" in topic else "WooCommerce", json.dumps(payload).encode()
    return webhooks.queue_delivery(shop.folder, shop.settings, platform, topic, body, observed_at or time.time())


def post_delivery(client, topic, payload, secret, headers=None):
    body = json.dumps(payload).encode()
    signature = b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()
    if "/" in topic:
        path, signed_headers = "shopify", {"X-Shopify-Topic": topic, "X-Shopify-Hmac-SHA256": signature}
    else:
        path, signed_headers = "woocommerce", {"X-WC-Webhook-Topic": topic, "X-WC-Webhook-Signature": signature}
    return client.send_request(f"/webhooks/{path}", signed_headers | (headers or {}), "POST", body)
