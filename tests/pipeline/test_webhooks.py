import shutil
import time
from itertools import permutations

import pytest

from shoprec import Shop
from shoprec.pipeline.live_events import import_live_events
from shoprec.platforms.woocommerce_orders import OrderParser
from shoprec.records.source import Alias, Product
from shoprec.services import webhooks
from shoprec.store.connection import open_write_connection
from shoprec.store.event_log import deliveries
from shoprec.store.event_log.appending import LiveEvent, append_events
from shoprec.store.event_log.connection import open_event_log
from tests.helpers.platform_payloads import build_woocommerce_order
from tests.helpers.shops import import_csv, load_records, query_rows, write_settings
from tests.helpers.webhooks import (
    build_admin_product,
    build_rest_product,
    build_shopify_order,
    build_shopify_refund,
    format_time,
    queue_delivery,
)

STORE_CRAWL = {"source": "https://shop.example", "format_name": "WooCommerce Store API", "crawled": True}
SOLD_OUT = build_rest_product(1, 1, stock_status="outofstock")


def apply_queue(shop, *topics_and_payloads):
    for topic, payload in topics_and_payloads:
        queue_delivery(shop, topic, payload)
    with open_write_connection(shop.database) as connection:
        import_live_events(connection, shop.settings)


def get_available_ids(shop):
    sql = "select item_id from products where coalesce(in_stock, true) and not delisted order by 1"
    return [item_id for (item_id,) in query_rows(shop, sql)]


def get_order_lines(shop):
    return query_rows(shop, "select order_id, event, quantity, price from events order by 1, 2")


def read_shop_bytes(shop):
    return b"".join(path.read_bytes() for path in shop.database.parent.iterdir() if path.is_file())


def test_newest_product_version_applies_in_any_order_and_leaves_no_import(shop):
    for number, seconds in enumerate(permutations((1, 2, 3)), 1):
        for second in seconds * 2:
            queue_delivery(shop, "product.updated", build_rest_product(number, second, price=str(second)))
        apply_queue(shop)
    assert query_rows(shop, "select price, count(*) from products group by 1") == [(3, 6)]
    apply_queue(shop, ("product.updated", build_rest_product(1, 2)), ("product.updated", build_rest_product(2, 3)))
    assert query_rows(shop, "select item_id from products where price = 10") == [("2",)]
    assert query_rows(shop, "select 1 from imports union all select 1 from replaced_listings") == []


def test_deletion_outlasts_a_late_update_until_a_restoration(shop):
    load_records(shop, Product("1"), Product("2"), Alias("2", "3", "variant"), Alias("2", "4", "sku"))
    apply_queue(shop, *(("product.deleted", {"id": number}) for number in (1, 3, 4, 5)))
    apply_queue(shop, ("product.updated", build_rest_product(1)))
    assert query_rows(shop, "select item_id, delisted from products order by 1") == [("1", 1), ("2", 0)]
    apply_queue(shop, ("product.restored", build_rest_product(1)))
    assert get_available_ids(shop) == ["1", "2"]


def test_crawl_repairs_missed_deliveries_but_not_those_that_arrived_during_it(shop):
    started_at = time.time()
    apply_queue(shop, ("product.updated", SOLD_OUT), ("product.created", build_rest_product(2)))
    load_records(shop, Product("1", in_stock=True), complete=True, started_at=started_at, **STORE_CRAWL)
    apply_queue(shop)
    assert get_available_ids(shop) == ["2"]

    load_records(shop, Product("1", in_stock=True), complete=True, **STORE_CRAWL)
    apply_queue(shop)
    assert get_available_ids(shop) == ["1"]

    queue_delivery(shop, "products/update", build_admin_product(1, 0), observed_at=started_at - 60)  # a late retry
    apply_queue(shop)
    assert get_available_ids(shop) == ["1"]


def test_catalog_that_names_products_by_handle_follows_webhooks_and_repairs_them(shop):
    product = Product("mug-1", "handle", title="Mug 1", in_stock=True)
    load_records(shop, product)
    for second in (1, 2):
        apply_queue(shop, ("products/update", build_admin_product(1, 0, second)))
        assert get_available_ids(shop) == []
        load_records(shop, product)
        assert len(get_available_ids(shop)) == 1


def test_values_that_a_payload_lacks_are_kept(shop):
    stored = Product("1", category="Green", categories="Tea > Green", review_count=6, has_untracked_variant=True)
    load_records(shop, stored)
    categories = [{"id": 7, "name": "Green"}, {"id": 1, "name": "Uncategorized", "slug": "uncategorized"}]
    apply_queue(shop, ("product.updated", build_rest_product(1, categories=categories, rating_count=5)))
    assert query_rows(shop, "select categories, review_count from products") == [("Tea > Green", 6)]
    apply_queue(shop, ("products/update", build_admin_product(1, 0)))
    assert get_available_ids(shop) == ["1"]


@pytest.mark.parametrize("routes", list(permutations(("webhook", "crawl", "event"))), ids="-".join)
def test_order_counts_once_and_keeps_its_session(shop, routes):
    order = build_woocommerce_order(7)
    load_records(shop, Product("1"))
    for route in routes:
        if route == "webhook":
            queue_delivery(shop, "order.updated", order)
        elif route == "crawl":
            load_records(shop, *OrderParser({}).parse_order(order), **STORE_CRAWL)
        else:
            with open_event_log(shop.database) as log:
                append_events(log.connection, [LiveEvent("purchase", "1", None, "s1", order_id="7", time=1709602200)])
        apply_queue(shop)
    assert query_rows(shop, "select quantity, price, session_id, user_id is null from events") == [(2, 10, "s1", 0)]


def test_woocommerce_order_follows_its_refund_deletion_and_restoration(shop):
    purchase, refund = ("7", "purchase", 2, 10), ("7", "refund", 2, 10)
    steps = [
        ("order.created", build_woocommerce_order(7, "pending"), []),
        ("order.updated", build_woocommerce_order(7, "processing"), [purchase]),  # in the same second
        ("order.deleted", {"id": 7}, []),
        ("order.updated", build_woocommerce_order(7), []),
        ("order.restored", build_woocommerce_order(7), [purchase]),
        ("order.updated", build_woocommerce_order(7, "refunded", date_modified_gmt=format_time(9)), [purchase, refund]),
        ("order.updated", build_woocommerce_order(7), [purchase, refund]),
        ("order.deleted", {"id": 7}, []),
    ]
    for index, (topic, payload, expected) in enumerate(steps):
        apply_queue(shop, (topic, payload))
        assert get_order_lines(shop) == expected, index


def test_update_keeps_the_partial_refund_that_a_crawl_read(shop):
    order = build_woocommerce_order(7)
    load_records(shop, *OrderParser({}).parse_order(order, [build_woocommerce_order(8, quantity=-1)]), **STORE_CRAWL)
    apply_queue(shop, ("order.updated", order | {"date_modified_gmt": "2099-01-01T00:00:00", "refunds": [{"id": 8}]}))
    assert get_order_lines(shop) == [("7", "purchase", 2, 10), ("7", "refund", 1, 10)]


@pytest.mark.parametrize("is_one_batch", [True, False])
def test_shopify_order_and_refund_count_once_with_the_csv_export(shop, is_one_batch):
    header = "Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku"
    import_csv(shop, f"{header}\n#1001,guest@shop.example,paid,2024-03-04 20:30:00 -0500,3,Mug 1,9.00,R1\n")
    refund = build_shopify_refund()
    steps = [
        ("orders/create", build_shopify_order()),
        ("refunds/create", refund),
        ("orders/updated", build_shopify_order(5, refunds=[refund], financial_status="partially_refunded")),
    ]
    for batch in [steps] if is_one_batch else [steps[:2], steps[2:]]:
        apply_queue(shop, *batch)
        assert get_order_lines(shop) == [("#1001", "purchase", 3, 9), ("#1001", "refund", 1, 9)]
    apply_queue(shop, ("orders/delete", {"id": 5550001}), ("orders/updated", build_shopify_order(9)))
    assert get_order_lines(shop) == []


def test_queue_holds_no_name_or_address_and_no_user_after_the_retention_period(shop, monkeypatch):
    monkeypatch.setattr(deliveries, "RETENTION_SECONDS", 0)
    queue_delivery(shop, "orders/create", build_shopify_order())
    assert b"424242" in (content := read_shop_bytes(shop))
    assert b"Made Up" not in content and b"shop.example" not in content
    apply_queue(shop)
    with open_event_log(shop.database) as log:
        assert log.connection.execute("select user_id, email, records from deliveries").fetchall() == [(None,) * 3]


@pytest.mark.parametrize("user", ["guest@shop.example", "424242"])
def test_forget_erases_queued_deliveries_also_from_a_backup_and_blocks_later_ones(shop, tmp_path, user):
    queue_delivery(shop, "orders/create", build_shopify_order())
    queue_delivery(shop, "refunds/create", build_shopify_refund())
    queue_delivery(shop, "order.created", build_woocommerce_order(7, billing={"email": "other@shop.example"}))
    shop.backup(tmp_path / "backup.db")
    shop.forget(user)
    assert not queue_delivery(shop, "orders/updated", build_shopify_order(9))
    assert not any(text in read_shop_bytes(shop) for text in (b"424242", b"#1001"))

    restored = Shop(tmp_path / "restored")
    restored.database.parent.mkdir(parents=True)
    shutil.copy(tmp_path / "backup.db", restored.database)
    shutil.copy(shop.folder / "forgotten.txt", restored.folder)
    apply_queue(restored)
    assert get_order_lines(restored) == [("7", "purchase", 2, 10)]


def test_restored_database_regains_the_deliveries_since_its_backup(shop, tmp_path):
    load_records(shop, Product("1"))
    shop.backup(tmp_path / "backup.db")
    apply_queue(shop, ("product.updated", SOLD_OUT), ("order.created", build_woocommerce_order(7)))
    for path in shop.database.parent.glob("shoprec.db*"):
        path.unlink()
    shutil.copy(tmp_path / "backup.db", shop.database)
    apply_queue(shop)
    assert (get_available_ids(shop), get_order_lines(shop)) == ([], [("7", "purchase", 2, 10)])


def test_full_queue_rejects_only_new_orders_until_it_is_imported(shop, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_QUEUED_ORDERS", 1)
    assert queue_delivery(shop, "order.created", build_woocommerce_order(7))
    with pytest.raises(deliveries.QueueFullError):
        queue_delivery(shop, "order.created", build_woocommerce_order(8))
    assert "shoprec run" in webhooks.find_webhook_faults(shop.folder, shop.settings)[0]
    assert queue_delivery(shop, "order.updated", build_woocommerce_order(7))
    assert queue_delivery(shop, "product.updated", SOLD_OUT)
    apply_queue(shop)
    assert queue_delivery(shop, "order.created", build_woocommerce_order(8))
    assert webhooks.find_webhook_faults(shop.folder, shop.settings) == []


def test_custom_status_is_a_fault_until_a_source_maps_it(shop):
    order = build_woocommerce_order(7, "engraving")
    assert not queue_delivery(shop, "order.updated", order)
    assert "status engraving is unknown" in shop.status().faults[-1]
    write_settings(shop, '[[sources]]\nfiles = "*.csv"\nstatuses = { engraving = "placed" }')
    assert webhooks.find_webhook_faults(shop.folder, shop.settings) == []
    assert queue_delivery(shop, "order.updated", order)


def test_orders_that_only_the_sync_finds_reveal_a_disabled_webhook(shop):
    apply_queue(shop, ("order.created", build_woocommerce_order(7)))
    with open_event_log(shop.database) as log:
        log.connection.execute("update deliveries set delivery_no = delivery_no - 3 * 86400000000")
    assert shop.status().warnings == []
    import_csv(shop, f"order_id,item_id,time\n8,1,{int(time.time()) - 60}\n")
    assert "WooCommerce has delivered no order webhook" in shop.status().warnings[0]
