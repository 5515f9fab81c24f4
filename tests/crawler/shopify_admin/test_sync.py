import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from random import Random

import pytest

from shoprec.crawler.shopify_admin import reader
from shoprec.errors import RefusedError
from tests.helpers.messages import assert_translated
from tests.helpers.mock_server import TRUNCATE, Response, respond_in_sequence
from tests.helpers.shopify import PERMANENT_TOKEN
from tests.helpers.shopify_store import format_time
from tests.helpers.shops import import_csv, query_rows, write_settings

PUBLIC_URL = "https://recs.shop.example"
LINES_SQL = "select order_id, item_id, event, quantity, price from events order by 1, 2, 3"


@pytest.fixture(autouse=True)
def connected_store(shop, server):
    write_settings(shop, server.source_toml)
    for number in (1, 2, 3):
        server.add_product(number)


@pytest.fixture(params=["pages", "bulk"])
def read_mode(request, monkeypatch, server):
    if request.param == "bulk":
        monkeypatch.setattr(reader, "MAX_PAGED_NODES", 0)
    yield
    assert bool(server.bulk_operations) == (request.param == "bulk")


def sync_store(shop):
    try:
        [result] = shop.crawl().loads
    except RefusedError as error:
        [result] = error.collected.loads
    return result


def age_cursors(shop, **duration):
    """Move the times of the last sync into the past."""
    with closing(sqlite3.connect(shop.database)) as connection, connection:
        state = json.loads(connection.execute("select memory from sources").fetchone()[0])
        for cursor in (state["products"], state["orders"]):
            for name in ("read_at", "fully_read_at"):
                cursor[name] = (datetime.fromisoformat(cursor[name]) - timedelta(**duration)).isoformat()
        connection.execute("update sources set memory = ?", (json.dumps(state),))


def get_listed_ids(shop):
    return [row[0] for row in query_rows(shop, "select item_id from products where not delisted order by 1")]


def get_order_ids(shop):
    return [row[0] for row in query_rows(shop, "select distinct order_id from events order by 1")]


@pytest.mark.usefixtures("read_mode")
def test_products_are_read_whole(shop, server):
    server.add_product(4, "绿茶\u2028& <tin>", price=5, variant_count=130, available=False)
    server.products[4]["variants"][-1]["availableForSale"] = True
    server.add_product(5, available=False, featuredMedia=None)
    for number, fields in enumerate([{"status": "UNLISTED"}, {"status": "DRAFT"}, {"onlineStoreUrl": None}], 6):
        server.add_product(number, **fields)
    result = sync_store(shop)
    assert not (result.failures or result.problems)
    assert get_listed_ids(shop) == list("12345")
    sql = "select price, currency, in_stock, url, image_url from products where item_id in ('4', '5') order by item_id"
    assert query_rows(shop, sql) == [
        (134, "USD", 1, "https://shop.example/products/product-4", "https://shop.example/4.png"),
        (10, "USD", 0, "https://shop.example/products/product-5", None),
    ]
    assert query_rows(shop, "select item_id from aliases where alias in ('40129', 'SKU-4-129')") == [("4",)] * 2


def test_password_protected_store_keeps_its_published_products(shop, server):
    server.has_password = True
    for product, published_at in zip(server.products.values(), [format_time(1), None, format_time(-1)], strict=True):
        product.update(onlineStoreUrl=None, publishedAt=published_at)
    sync_store(shop)
    assert get_listed_ids(shop) == ["1"]


@pytest.mark.usefixtures("read_mode")
def test_orders_have_net_prices_and_refunds(shop, server):
    server.add_order(1, {1: 4, 2: 1}, discount=2)
    server.add_refund(1, {1: 1})
    server.add_order(2, {1: 2}, customer=None)
    server.add_refund(2, {1: 2})
    server.add_order(3, {1: 1}, cancelledAt=format_time())
    server.add_order(4, {1: 1}, displayFinancialStatus="VOIDED")
    server.add_order(5, {1: 1}, test=True)
    server.add_order(6, {3: 1}, displayFinancialStatus=None)["lineItems"][0]["product"] = None  # matched by its SKU
    assert sync_store(shop).skipped == {"test orders": 1}
    assert query_rows(shop, LINES_SQL) == [
        ("#1", "1", "purchase", 4, 9.5),
        ("#1", "1", "refund", 1, 9.5),
        ("#1", "2", "purchase", 1, 8),
        ("#2", "1", "purchase", 2, 10),
        ("#2", "1", "refund", 2, 10),
        ("#6", "3", "purchase", 1, 10),
    ]
    assert query_rows(shop, "select distinct user_id from events where order_id = '#1'") == [("1",)]
    assert b"@example.com" not in b"".join(path.read_bytes() for path in shop.database.parent.glob("*.db*"))


@pytest.mark.usefixtures("read_mode")
def test_generated_store_keeps_its_net_quantities(shop, server):
    """It exceeds the page size of products, orders, lines, refunds and refund lines, and is throttled."""
    random = Random(1)
    for number in range(4, 26):
        server.add_product(number)
    for number in range(45):
        quantities = {item: random.randint(2, 4) for item in random.sample(range(1, 26), random.choice([1, 2, 12]))}
        server.add_order(number, quantities, customer=random.randint(1, 9))
        server.add_refund(number, {item: random.randint(1, 2) for item in quantities})
    sync_store(shop)
    sql = "select order_id, item_id, sum(iif(event = 'refund', -quantity, quantity)) from events group by 1, 2"
    assert set(query_rows(shop, sql)) == {
        (order["name"], line["product"]["legacyResourceId"], line["currentQuantity"])
        for order in server.orders.values()
        for line in order["lineItems"]
    }
    assert server.throttled_count


@pytest.mark.usefixtures("read_mode")
def test_later_sync_reads_only_changes(shop, server):
    for number in (1, 2, 3):
        server.add_order(number, {number: 2})
    sync_store(shop)
    server.add_product(2, price=7, days_ago=0)
    server.add_product(4, days_ago=0)
    server.add_refund(1, {1: 1})
    server.orders[2].update(cancelledAt=format_time(), updatedAt=format_time())
    for _ in range(2):
        result = sync_store(shop)
        counts = result.added + result.updated + result.unchanged
        assert (counts["product"], counts["order line"]) == (2, 3)
        assert query_rows(shop, "select price from products order by item_id") == [(10,), (7,), (10,), (10,)]
        assert [row[:4] for row in query_rows(shop, LINES_SQL)] == [
            ("#1", "1", "purchase", 2),
            ("#1", "1", "refund", 1),
            ("#3", "3", "purchase", 2),
        ]


def test_order_that_changes_between_pages_counts_once(shop, server):
    for number in range(25):
        server.add_order(number, {1: 2}, days_ago=30 - number)

    def refund_first_order(request):
        if json.loads(request.headers.body)["variables"].get("after") and not server.orders[0]["refunds"]:
            server.add_refund(0, {1: 1})

    server.intercept = refund_first_order
    sync_store(shop)
    assert query_rows(shop, "select event, sum(quantity) from events group by 1") == [("purchase", 50), ("refund", 1)]


def test_deleted_product_is_delisted_by_the_next_sync(shop, server):
    sync_store(shop)
    del server.products[2]
    server.add_product(4, days_ago=0)
    assert sync_store(shop).delisted == 1
    assert get_listed_ids(shop) == list("134")

    server.products.clear()
    assert "no products" in sync_store(shop).problems[0]
    assert get_listed_ids(shop) == list("134")


def test_daily_full_read_finds_a_change_without_a_modification_time(shop, server):
    sync_store(shop)
    server.products[1]["variants"][0]["availableForSale"] = False
    age_cursors(shop, days=1)
    sync_store(shop)
    assert query_rows(shop, "select item_id from products where not in_stock") == [("1",)]


@pytest.mark.parametrize("had_all_orders", [False, True])
def test_orders_that_leave_the_window_are_kept(shop, server, had_all_orders):
    server.scopes |= {"read_all_orders"} if had_all_orders else set()
    old_order, _ = server.add_order(1, {1: 1}, days_ago=59), server.add_order(2, {2: 1})
    sync_store(shop)
    server.scopes.discard("read_all_orders")
    old_order["createdAt"] = format_time(130)
    age_cursors(shop, days=71)
    [problem] = sync_store(shop).problems
    assert f"last read on {format_time(71)[:10]}" in problem
    assert get_order_ids(shop) == ["#1", "#2"]


def test_all_orders_scope_backfills_history_and_finds_deletions(shop, server):
    import_csv(shop, "order_id,user_id,item_id,time\nelsewhere,7,1,2020-01-01")
    server.add_order(1, {1: 1}, days_ago=400)
    server.add_order(2, {2: 1})
    sync_store(shop)
    assert get_order_ids(shop) == ["#2", "elsewhere"]
    server.scopes.add("read_all_orders")
    sync_store(shop)
    sync_store(shop)
    assert get_order_ids(shop) == ["#1", "#2", "elsewhere"]
    del server.orders[2]
    age_cursors(shop, days=7)
    sync_store(shop)
    assert get_order_ids(shop) == ["#1", "elsewhere"]


@pytest.mark.parametrize(
    ("scopes", "level", "message"),
    [({"read_products"}, 2, "lacks the scope read_orders"), ({"read_products", "read_orders"}, 0, "Access requests")],
)
def test_products_arrive_while_orders_are_denied(shop, server, scopes, level, message):
    server.add_order(1, {1: 1}, days_ago=30)
    server.scopes, server.protected_data_level = scopes, level
    [failure] = sync_store(shop).failures
    assert message in failure
    assert_translated(failure)
    assert (get_listed_ids(shop), get_order_ids(shop)) == (list("123"), [])
    server.scopes, server.protected_data_level = {"read_products", "read_orders"}, 2
    sync_store(shop)
    assert get_order_ids(shop) == ["#1"]


def test_missing_product_scope_is_an_error(shop, server):
    server.scopes = {"read_orders"}
    assert "lacks the scope read_products" in sync_store(shop).error


@pytest.mark.usefixtures("read_mode")
def test_denied_user_fields_are_omitted_until_they_are_granted(shop, server):
    server.add_order(1, {1: 1}, days_ago=30)
    server.scopes, server.protected_data_level = {"read_products", "read_orders"}, 1
    customer_warning, email_warning = sync_store(shop).problems
    assert "read_customers" in customer_warning and "email field" in email_warning
    assert not sync_store(shop).problems
    assert query_rows(shop, "select user_id from events") == [(None,)]
    server.scopes.add("read_customers")
    sync_store(shop)
    assert query_rows(shop, "select user_id from events") == [("1",)]


def test_retired_version_warns_and_continues(shop, server):
    server.served_version = "2028-01"
    assert "Upgrade shoprec" in sync_store(shop).problems[0]
    assert get_listed_ids(shop) == list("123")


@pytest.mark.parametrize("fault", ["FAILED", "CANCELED", "RUNNING", TRUNCATE, Response("", 403), "", '{"id": "gi'])
def test_failed_bulk_operation_changes_nothing_and_is_repeated(shop, server, monkeypatch, fault):
    sync_store(shop)
    monkeypatch.setattr(reader, "MAX_PAGED_NODES", 0)
    write_settings(shop, f"{server.source_toml}max_minutes = 2")
    del server.products[3]
    if fault in ("FAILED", "CANCELED", "RUNNING"):
        server.bulk_statuses = [fault]
    else:
        server.routes["/bulk/1.jsonl"] = fault
    [failure] = sync_store(shop).failures
    assert failure.startswith("Products could not be read") and ".jsonl" not in failure
    assert get_listed_ids(shop) == list("123")
    server.bulk_statuses = ["COMPLETED"]
    assert sync_store(shop).delisted == 1


def test_bulk_download_is_retried_without_the_token(shop, server, monkeypatch):
    monkeypatch.setattr(reader, "MAX_PAGED_NODES", 0)

    def interrupt_first_download(_):
        if isinstance(body := server.routes.get("/bulk/1.jsonl"), str):
            server.routes["/bulk/1.jsonl"] = respond_in_sequence(body[:-40], body)

    server.intercept = interrupt_first_download
    sync_store(shop)
    assert get_listed_ids(shop) == list("123")
    assert [request.headers["X-Shopify-Access-Token"] for request in server.get_requests("/bulk/1.jsonl")] == [None] * 2


def test_undone_sync_is_read_again(shop, server):
    server.add_order(1, {1: 1})
    shop.undo(sync_store(shop).import_id)
    assert get_order_ids(shop) == []
    sync_store(shop)
    assert (get_listed_ids(shop), get_order_ids(shop)) == (list("123"), ["#1"])


def test_subscriptions_follow_the_public_url(shop, server):
    def sync_and_get_uris(public_url):
        write_settings(shop, server.source_toml + (f'[serve]\npublic_url = "{public_url}"' if public_url else ""))
        assert not sync_store(shop).problems
        return [subscription["uri"] for subscription in server.subscriptions]

    other_uri = "https://other.example/webhooks/shopify"
    server.resolve_webhook_subscription_create("ORDERS_CREATE", {"uri": other_uri})
    assert sync_and_get_uris(None) == [other_uri]
    for _ in range(2):
        assert sync_and_get_uris(PUBLIC_URL) == [other_uri, *[f"{PUBLIC_URL}/webhooks/shopify"] * 7]
        server.subscriptions.pop()  # as Shopify does after failed deliveries
    assert sync_and_get_uris(f"{PUBLIC_URL}/new") == [other_uri, *[f"{PUBLIC_URL}/new/webhooks/shopify"] * 7]
    assert sync_and_get_uris(None) == [other_uri]


@pytest.mark.parametrize(("public_url", "message"), [("http://recs.shop.example", "https"), (PUBLIC_URL, "secret key")])
def test_unusable_webhooks_are_not_registered(shop, server, monkeypatch, public_url, message):
    monkeypatch.setenv("ADMIN_TOKEN", PERMANENT_TOKEN)
    source_toml = f'[[sources]]\nurl = "{server.url}"\naccess_token_env = "ADMIN_TOKEN"\n'
    write_settings(shop, f'{source_toml}[serve]\npublic_url = "{public_url}"')
    assert message in sync_store(shop).problems[0]
    assert (server.subscriptions, get_listed_ids(shop)) == ([], list("123"))
