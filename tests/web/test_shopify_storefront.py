import base64
import hmac
import json
import shutil
from types import SimpleNamespace

import pytest

from shoprec import Shop
from tests.helpers.shopify import CLIENT_SECRET, SECRET_NAME, ShopifyServer
from tests.helpers.shopify_storefront import Storefront, build_variant
from tests.helpers.shops import import_csv, query_rows, run_command, wait_until, write_settings
from tests.helpers.storefront import MARKUP, TOKEN, read_event_log, serve_shop

CARD = ".shoprec-card:visible"


@pytest.fixture(scope="module")
def synced_store(tmp_path_factory):
    """A store whose products 1 to 4 are bought together, and a shop that has been run on it."""
    with pytest.MonkeyPatch.context() as monkeypatch, ShopifyServer() as server, Storefront(server) as storefront:
        monkeypatch.setenv(SECRET_NAME, CLIENT_SECRET)
        for number in range(1, 9):
            server.add_product(number, MARKUP if number == 2 else None, variant_count=1 + (number == 3))
        for number in range(1, 25):
            server.add_order(number, dict.fromkeys([1, 2, 3, 4] if number % 4 == 0 else [5 + number % 4], 1), number)
        shop = Shop(tmp_path_factory.mktemp("shopify"))
        write_settings(shop, server.source_toml)
        shop.run()
        yield SimpleNamespace(shop=shop, server=server, storefront=storefront)


@pytest.fixture
def store(synced_store, page, tmp_path):
    shop, storefront = Shop(shutil.copytree(synced_store.shop.folder, tmp_path / "shop")), synced_store.storefront
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request))
    with serve_shop(shop, TOKEN, [storefront.url]) as client:
        storefront.public_url, storefront.sections, storefront.cart_items = client.url, [{}], []
        yield SimpleNamespace(**vars(synced_store) | {"shop": shop, "client": client, "requests": requests})
    assert errors == []


def grant_consent(page, store):
    page.context.add_cookies([{"name": "consent", "value": "true", "url": store.storefront.url}])


def wait_for_event(store, *expected_row):
    wait_until(lambda: expected_row in read_event_log(store.shop), 60)


def get_card_ids(page, count):
    page.locator(CARD).nth(count - 1).wait_for()
    return sorted(card.get_attribute("data-item-id") for card in page.locator(CARD).all())


def publish_checkout(page, name, token, items):
    checkout = {"token": token, "lineItems": [{"variant": item and build_variant(item)} for item in items]}
    page.evaluate("([name, checkout]) => publishEvent(name, {checkout})", [name, checkout])


def post_order_webhook(store, order):
    lines = [
        {
            "id": index,
            "product_id": int(line["product"]["legacyResourceId"]),
            "quantity": line["quantity"],
            "price": "10",
        }
        for index, line in enumerate(order["lineItems"])
    ]
    times = {"processed_at": order["processedAt"], "updated_at": order["processedAt"]}
    body = json.dumps({"id": 1, "name": order["name"], "customer": {"id": 77}, "line_items": lines, **times})
    signature = base64.b64encode(hmac.digest(CLIENT_SECRET.encode(), body.encode(), "sha256")).decode()
    headers = {"X-Shopify-Topic": "orders/create", "X-Shopify-Hmac-SHA256": signature}
    assert store.client.send_request("/webhooks/shopify", headers, "POST", body).status in (200, 202)


def test_clicked_order_is_attributed_once_from_every_channel(store, page, monkeypatch):
    shop, server, url = store.shop, store.server, store.storefront.url
    store.storefront.sections = [{"list": "bought-together"}]
    grant_consent(page, store)
    page.goto(f"{url}/products/product-1")
    page.click(f"{CARD}[data-item-id='2']")
    page.wait_for_url("**/products/product-2")
    wait_for_event(store, "click", "2")
    page.evaluate("(merchandise) => publishEvent('product_added_to_cart', {cartLine: {merchandise}})", build_variant(2))
    wait_for_event(store, "cart", "2")
    page.goto(f"{url}/checkouts/1")
    for name in ("checkout_started", "checkout_completed"):
        publish_checkout(page, name, "token1001", [None, 99, 5, 2])  # a custom line, and a product not yet synced
    wait_for_event(store, "checkout", "5")
    assert "null" in {request.all_headers().get("origin") for request in store.requests if request.method == "POST"}

    monkeypatch.setattr(server, "orders", dict(server.orders))
    order = server.add_order(1001, {5: 1, 2: 3}, customer=77, days_ago=0)
    server.add_order(1002, {2: 1}, customer=78, days_ago=0)  # by another visitor
    post_order_webhook(store, order)
    import_csv(
        shop,
        f"""
        Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku
        #1001,customer77@example.com,paid,{order["processedAt"]},1,Product 5,10,
        #1001,,,{order["processedAt"]},3,Renamed,10,SKU-2-0
        """,
    )
    server.add_refund(1001, {2: 1})
    shop.crawl()
    shop.run()
    sql = "select user_id, item_id, event, quantity from events where order_id = '#1001' order by 2, 3"
    assert query_rows(shop, sql) == [("77", "2", "purchase", 3), ("77", "2", "refund", 1), ("77", "5", "purchase", 1)]
    sql = "select placement, currency, sum(clicks), sum(orders), sum(revenue) from placement_stats group by 1, 2"
    assert query_rows(shop, sql) == [("product:bought-together", "USD", 1, 1, 20)]
    assert "20.00" in run_command(shop, "report").stdout
    assert query_rows(shop, "select item_id from events where event = 'view' order by 1") == [("1",), ("2",)]

    shop.forget("customer77@example.com")
    assert read_event_log(shop) == []
    shop.crawl()
    assert (read_event_log(shop), query_rows(shop, "select * from events where order_id = '#1001'")) == ([], [])


def test_nothing_is_stored_or_sent_without_consent(store, page):
    page.goto(f"{store.storefront.url}/products/product-1")
    assert get_card_ids(page, 4)
    publish_checkout(page, "checkout_started", "before-consent", [1])
    assert page.evaluate("localStorage.length") == 0
    page.evaluate("setConsent(true)")
    publish_checkout(page, "checkout_started", "with-consent", [2])
    wait_for_event(store, "checkout", "2")

    page.goto(f"{store.storefront.url}/checkouts/1")
    page.evaluate("setConsent(false)")
    publish_checkout(page, "checkout_started", "after-withdrawal", [3])
    page.wait_for_function("localStorage.length === 0")
    page.evaluate("setConsent(true)")
    publish_checkout(page, "checkout_started", "with-new-consent", [4])
    wait_for_event(store, "checkout", "4")
    rows = [row[1:] for row in read_event_log(store.shop, "event, item_id, visitor_id") if row[0] == "checkout"]
    assert [item for item, _ in rows] == ["2", "4"] and rows[0][1] != rows[1][1]


def test_pixel_alone_records_the_views_of_the_session_list(store, page):
    store.storefront.sections = []
    grant_consent(page, store)
    for item in "12":
        page.goto(f"{store.storefront.url}/products/product-{item}")
        wait_for_event(store, "view", item)
    store.storefront.sections = [{"list": "session"}]
    page.goto(store.storefront.url)
    assert get_card_ids(page, 4)[:2] == ["3", "4"]
    wait_for_event(store, "impression", "3")
    assert len(set(read_event_log(store.shop, "visitor_id, session_id"))) == 1
    assert ("home:session",) in read_event_log(store.shop, "placement")


def test_cards_show_the_visitors_market_as_text(store, page, monkeypatch):
    market = SimpleNamespace(root="/de", currency="EUR", locale="de", rate=2)
    monkeypatch.setattr(store.storefront, "market", market)
    monkeypatch.setitem(store.server.products[2], "compare_at_price", 2500)
    monkeypatch.setitem(store.server.products[4]["variants"][0], "availableForSale", False)
    store.storefront.sections = [{"list": "bought-together", "heading": "<b>Dazu</b>"}]
    page.goto(f"{store.storefront.url}/de/products/product-1")
    page.locator("[data-item-id='4']").wait_for(state="detached")
    assert get_card_ids(page, 2) == ["2", "3"]
    assert page.inner_text("h2") == "<b>Dazu</b>"
    assert sorted(text.replace("\xa0", " ") for text in page.locator(CARD).all_inner_texts()) == [
        f"{MARKUP}\n20,00 €25,00 €",
        "Product 3\n20,00 € – 22,00 €",
    ]
    card = page.locator("[data-item-id='3']")
    assert card.get_attribute("href") == "/de/products/product-3"
    assert card.locator("img").get_attribute("src").endswith("/3.png?v=1&width=600")


def test_sections_without_input_stay_hidden(store, page):
    store.storefront.sections = [{"list": "similar"}, {"list": "basket"}, {"list": "popular", "product_count": 2}]
    page.goto(f"{store.storefront.url}/cart")
    assert len(get_card_ids(page, 2)) == 2
    assert page.locator("shoprec-section:visible").count() == 1

    store.storefront.sections, store.storefront.cart_items = [{"list": "basket", "product_count": 2}], [1, 2, 1]
    page.reload()
    assert get_card_ids(page, 2) == ["3", "4"]
