from concurrent.futures import ThreadPoolExecutor

import pytest

from shoprec.config.secrets import set_secret
from shoprec.errors import ShoprecError
from shoprec.pipeline import webhooks as webhook_pipeline
from shoprec.pipeline.lock import ProcessLock
from shoprec.services.webhooks import find_webhook_faults, get_webhook_secret
from shoprec.store.connection import begin_transaction, open_write_connection
from shoprec.web.webhooks import router, worker
from tests.helpers.platform_payloads import build_woocommerce_order
from tests.helpers.shops import LIST_TABLES, dump_tables, query_rows, wait_until, write_settings
from tests.helpers.storefront import AUTHORIZATION, TOKEN, serve_shop
from tests.helpers.webhooks import build_admin_product, build_rest_product, post_delivery, queue_delivery

SOLD_OUT = build_rest_product("tea-01", 1, stock_status="outofstock")
LIST_PATHS = (
    *("popular?", "similar?item=tea-02", "basket?item=tea-02", "session?item=tea-02"),
    "recommendations?user=u002",
)


@pytest.fixture
def server(mutable_shop):
    with serve_shop(mutable_shop, TOKEN) as client:
        secret = get_webhook_secret(mutable_shop.folder)
        client.deliver = lambda topic, payload: post_delivery(client, topic, payload, secret)
        yield client


def get_item_ids(client, path="popular?"):
    return [item["item_id"] for item in client.send_request(f"/api/{path}&n=50", AUTHORIZATION).json["items"]]


def get_webhook_faults(shop):
    return [fault for fault in shop.status().faults if "webhook" in fault]


def test_sold_out_product_leaves_lists_and_exports_during_a_run_and_returns_on_restock(server, mutable_shop):
    write_settings(mutable_shop, '[[exports]]\npath = "lists.csv"\nformat = "csv"')
    export_path, published = mutable_shop.folder / "lists.csv", dump_tables(mutable_shop, LIST_TABLES)
    assert all("tea-01" in get_item_ids(server, path) for path in LIST_PATHS)
    with ProcessLock(mutable_shop.folder).acquire("run"):
        assert server.deliver("product.updated", SOLD_OUT).json == {"queued": True}
        wait_until(export_path.exists)
    assert not any("tea-01" in get_item_ids(server, path) for path in LIST_PATHS)
    assert "products/tea-01" not in export_path.read_text(encoding="utf-8")

    server.deliver("product.updated", build_rest_product("tea-01", 2))
    wait_until(lambda: "tea-01" in get_item_ids(server))
    assert dump_tables(mutable_shop, LIST_TABLES) == published


def test_concurrent_deliveries_are_acknowledged_while_the_database_is_locked(server, mutable_shop):
    orders = [build_woocommerce_order(number) for number in range(900, 910)] * 2
    with open_write_connection(mutable_shop.database) as connection, begin_transaction(connection):
        assert server.deliver("product.deleted", {"id": "tea-01"}).status == 200
        with ThreadPoolExecutor(8) as executor:
            assert set(executor.map(lambda order: server.deliver("order.created", order).status, orders)) == {200}
    wait_until(lambda: "tea-01" not in get_item_ids(server))
    with open_write_connection(mutable_shop.database) as connection:
        assert webhook_pipeline.import_deliveries(connection) == 10


def test_personal_list_reflects_a_delivered_order_before_the_next_run(server):
    item_id = get_item_ids(server, "recommendations?user=u002")[1]
    order = build_woocommerce_order(900, customer_id="u002", line_items=[{"product_id": item_id, "quantity": 1}])
    for status, is_expected in ("pending", True), ("processing", False):
        server.deliver("order.updated", order | {"status": status})
        assert (item_id in get_item_ids(server, "recommendations?user=u002")) is is_expected


def test_rejected_delivery_shows_in_status_until_one_succeeds(server, mutable_shop, monkeypatch):
    assert server.send_request("/webhooks/woocommerce", {}, "POST", "webhook_id=3").status == 200
    assert server.send_request("/webhooks/woocommerce", AUTHORIZATION, "POST", "{}").status == 401
    assert server.deliver("coupon.created", {"id": 1}).json == {"queued": False}
    assert get_webhook_faults(mutable_shop) == []

    for secret in ("", "another"):
        assert post_delivery(server, "product.updated", SOLD_OUT, secret).status == 401
    assert server.deliver("order.created", {"code": "woocommerce_rest_cannot_view"}).status == 400
    order_fault, product_fault = get_webhook_faults(mutable_shop)
    assert "woocommerce_rest_cannot_view" in order_fault
    assert product_fault.startswith("2 WooCommerce webhook deliveries (product.updated) failed. The signature")

    assert server.deliver("product.updated", build_rest_product("tea-01")).json == {"queued": True}
    assert get_webhook_faults(mutable_shop) == [order_fault]
    monkeypatch.setattr(router, "MAX_BODY_BYTES", 10)
    assert server.deliver("product.updated", SOLD_OUT).status == 413


def test_shopify_accepts_either_secret_and_orders_retries_by_trigger_time(shop):
    source = 'url = "https://synthetic.myshopify.com"\nclient_id = "id"\nclient_secret_env = "SYNTHETIC_SECRET"'
    write_settings(shop, f"[[sources]]\n{source}")
    set_secret(shop.folder, "SYNTHETIC_SECRET", "of-the-app")
    set_secret(shop.folder, "SHOPREC_SHOPIFY_WEBHOOK_SECRET", "of-the-store")
    with serve_shop(shop, TOKEN) as client:
        assert post_delivery(client, "product.updated", SOLD_OUT, "of-the-app").status == 401
        receipts = []
        for quantity, fraction, secret in (1, 1, "of-the-app"), (0, 2, "of-the-store"), (1, 1, "of-the-app"):
            headers = {"X-Shopify-Triggered-At": f"2024-03-05T02:30:00.{fraction}00000123Z"}
            receipts += [post_delivery(client, "products/update", build_admin_product(1, quantity), secret, headers)]
        assert [receipt.json["queued"] for receipt in receipts] == [True, True, False]
        wait_until(lambda: query_rows(shop, "select in_stock from products") == [(0,)])


def test_queued_delivery_survives_a_restart_and_a_failure_to_apply_it(mutable_shop, monkeypatch):
    def raise_error(_):
        raise ShoprecError("The disk is full.")

    queue_delivery(mutable_shop, "product.updated", SOLD_OUT)
    monkeypatch.setattr(worker, "RETRY_INTERVAL_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(webhook_pipeline, "apply_product_deliveries", raise_error)
        with serve_shop(mutable_shop):
            assert "The disk is full." in wait_until(lambda: get_webhook_faults(mutable_shop))[0]
    with serve_shop(mutable_shop) as client:
        wait_until(lambda: not find_webhook_faults(mutable_shop.folder, mutable_shop.settings))
        assert "tea-01" not in get_item_ids(client)
