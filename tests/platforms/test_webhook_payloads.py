import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.errors import InputError
from shoprec.platforms import shopify_webhooks, woocommerce_webhooks
from tests.helpers.platform_payloads import build_woocommerce_order
from tests.helpers.webhooks import build_admin_product, build_rest_product, build_shopify_order, build_shopify_refund

PAYLOADS = {
    "product.updated": build_rest_product(1, price_html="<bdi>12</bdi>", categories=[], rating_count=1),
    "order.updated": build_woocommerce_order(7),
    "products/update": build_admin_product(1, 0),
    "orders/updated": build_shopify_order(refunds=[build_shopify_refund()]),
    "refunds/create": build_shopify_refund(),
}
JSON_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("\ud800")


def parse_delivery(topic, payload):
    if "/" in topic:
        return shopify_webhooks.parse_delivery(topic, payload, 0)
    return woocommerce_webhooks.parse_delivery(topic, payload, 0, {})


@pytest.mark.parametrize(
    ("quantity", "fields", "expected"),
    [
        (1, {}, True),
        (0, {}, False),
        (-2, {}, None),
        (-2, {"inventory_management": "shopify"}, False),
        (0, {"inventory_management": None}, True),
        (0, {"inventory_policy": "continue"}, True),
        (None, {}, None),
    ],
)
def test_shopify_stock(quantity, fields, expected):
    product = parse_delivery("products/update", build_admin_product(1, quantity, **fields)).records[0]
    assert product.in_stock is expected


def test_truncated_variants_decide_neither_stock_nor_price():
    product = parse_delivery("products/update", build_admin_product(1, 0) | {"variant_gids": [{}, {}]}).records[0]
    assert (product.in_stock, product.price) == (None, None)


@pytest.mark.parametrize(
    ("price", "price_html", "expected"),
    [
        ("10", "<bdi><span>&#36;</span>12.00</bdi> &ndash; <bdi>30.00</bdi>", 12),
        ("1000", "<del><bdi>2.380,00&nbsp;&euro;</bdi></del><ins><bdi>1.190,00&nbsp;&euro;</bdi></ins>", 1190),
        ("1000", "<bdi>&yen;1,100</bdi>", 1100),
        ("10", "Ask us", 10),
    ],
)
def test_woocommerce_price_is_the_displayed_one(price, price_html, expected):
    payload = build_rest_product(1, price=price, price_html=price_html)
    assert parse_delivery("product.updated", payload).records[0].price == expected


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("orders/create", build_shopify_order(test=True)),
        ("products/create", build_admin_product(int(shopify_webhooks.SAMPLE_PRODUCT_ID), 1)),
        ("order.created", build_woocommerce_order(7, "checkout-draft")),
        ("product.updated", {"code": "woocommerce_rest_product_invalid_id", "data": {"status": 404}}),
    ],
)
def test_tests_drafts_and_vanished_resources_are_ignored(topic, payload):
    assert parse_delivery(topic, payload) is None


def test_erased_address_identifies_nobody():
    order = build_woocommerce_order(7, billing={"email": "deleted@site.invalid"})
    assert parse_delivery("order.updated", order).records[0].email is None


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(list(PAYLOADS)), st.data())
def test_any_value_of_a_field_is_rejected_or_gives_storable_records(topic, data):
    def replace_value(value):
        if not (isinstance(value, dict | list) and value) or data.draw(st.integers(0, 9)) == 9:
            return data.draw(JSON_SCALARS | st.just([]) | st.just([{}]))
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value = value.copy()
        value[key] = replace_value(value[key])
        return value

    payload = replace_value(PAYLOADS[topic])
    with suppress(InputError):
        if isinstance(payload, dict) and (delivery := parse_delivery(topic, payload)):
            assert json.dumps(list(map(vars, delivery.records)), ensure_ascii=False, allow_nan=False).encode()
