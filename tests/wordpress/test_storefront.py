"""The storefront, on a real WooCommerce in a real browser."""

import csv
import html
import json
import re

import pytest

from shoprec.config.editing import edit_settings
from tests.helpers.shops import query_rows, run_command, wait_until
from tests.helpers.storefront import read_event_log
from tests.helpers.wordpress import TOKEN

ADDRESS = {"first_name": "Synthetic", "last_name": "Shopper", "address_1": "1 Test Street", "city": "Fresno"}
CLEAR_TRANSIENTS = "$wpdb->query(\"DELETE FROM $wpdb->options WHERE option_name LIKE '%transient%shoprec%'\");"


@pytest.fixture(scope="module", params=["classic", "block"])
def store(request, start_store):
    with start_store(request.param) as store:
        store.connect()
        yield store


def get_section(page, placement):
    return page.locator(f"""[data-shoprec-list*='"placement":"{placement}"']""")


def get_card_ids(section):
    classes = section.locator("li.product").evaluate_all("cards => cards.map(card => card.className)")
    return [int(re.search(r"\bpost-(\d+)", names)[1]) for names in classes]


def wait_for_tracked_ids(page, placement):
    """Wait until the list is the visitor's own, and return its product ids."""
    get_section(page, placement).locator(".shoprec-card").first.wait_for()
    return get_card_ids(get_section(page, placement))


def fetch_api_ids(store, path):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    body = store.admin_page.request.get(f"{store.server.url}/api/{path}", headers=headers).json()
    return [int(item["item_id"]) for item in body["items"]]


def open_product(store, page, name):
    page.goto(f"/?post_type=product&p={store.ids[name]}")


def add_from_card(page, card):
    with page.expect_response(re.compile("wc-ajax=add_to_cart|wc/store/v1/(batch|cart/add-item)")):
        card.locator(".add_to_cart_button").click()


def add_from_product_page(page):
    with page.expect_navigation():
        page.click(".single_add_to_cart_button:not(.disabled)")


def check_out(store, page, email):
    """Pay on delivery, and return the order's id."""
    page.goto(store.site.run_php("return wc_get_checkout_url();"))
    prefix, email_field = ("#billing_", "#billing_email") if store.theme == "classic" else ("#billing-", "#email")
    page.fill(email_field, email)
    for name, value in (ADDRESS | {"postcode": "93650", "phone": "5550100"}).items():
        page.fill(prefix + name, value)
    page.locator("#place_order, .wc-block-components-checkout-place-order-button").click()
    page.wait_for_url(re.compile("order-received"))
    return re.search(r"order-received[/=](\d+)", page.url)[1]


def get_report_rows(store):
    result = run_command(store.shop, "report", "--format", "csv")
    return {row["placement"]: row for row in csv.DictReader(result.stdout.splitlines())}


def test_order_is_reported_under_the_placement_of_its_click(store):
    page = store.open_page(has_consent=True)
    open_product(store, page, "Tea 1")
    bought_together = wait_for_tracked_ids(page, "bought-together")
    assert bought_together == fetch_api_ids(store, f"bought-together?item={store.ids['Tea 1']}")[: len(bought_together)]
    exclusions = "".join(f"&exclude={item}" for item in bought_together)
    related = wait_for_tracked_ids(page, "related")
    assert related == fetch_api_ids(store, f"similar?item={store.ids['Tea 1']}&n=10{exclusions}")[: len(related)]

    variable_card, sale_card = (page.locator(f".shoprec-card.post-{store.ids[name]}") for name in ("Tea 2", "Tea 3"))
    assert re.search(r"\$20.00\s+–\s+\$30.00", variable_card.inner_text())
    assert "sale" in sale_card.inner_text().lower() and sale_card.locator("img").count() == 1
    assert sale_card.locator(".star-rating").count() == (store.theme == "classic")  # the block theme's card has none

    related_card = get_section(page, "related").locator("li.product-type-simple").first
    related_price = float(re.findall(r"\$([\d.]+\d)", related_card.inner_text())[-1])
    add_from_card(page, related_card)
    variable_card.locator("a").first.click()
    page.select_option("select[name=attribute_size]", "L")
    add_from_product_page(page)
    page.goto(store.site.run_php("return wc_get_cart_url();"))
    assert store.ids["Tea 2"] not in wait_for_tracked_ids(page, "cart")
    order_id = check_out(store, page, "buyer@example.com")
    assert store.ids["Tea 2"] not in wait_for_tracked_ids(page, "thank-you")
    assert TOKEN not in page.content() and store.server.url not in page.content()

    store.site.run_queue()
    store.submit_form("sync")
    store.wait_for_sync()
    rows = get_report_rows(store)
    assert (rows["bought-together"]["orders"], float(rows["bought-together"]["revenue"])) == ("1", 30)
    assert (rows["related"]["orders"], float(rows["related"]["revenue"])) == ("1", related_price)
    assert query_rows(store.shop, "select count(*) from events where order_id = ?", order_id) == [(2,)]
    assert {"view", "cart", "impression", "click"} < {event for event, _ in read_event_log(store.shop)}
    assert store.site.run_php(f"return wc_get_order({order_id})->get_meta('_shoprec_visit');") == ""


def test_visitor_without_consent_sees_lists_and_is_not_tracked(store):
    page, urls = store.open_page(), []
    page.on("request", lambda request: urls.append(request.url))
    open_product(store, page, "Tea 1")
    assert get_card_ids(get_section(page, "bought-together"))
    get_section(page, "related").locator("li.product-type-simple a").first.click()
    add_from_product_page(page)
    order_id = check_out(store, page, "private@example.com")
    assert [url for url in urls if "wc-ajax=shoprec" in url] == []
    assert "shoprec" not in page.evaluate("document.cookie + Object.keys(localStorage)")
    store.site.run_queue()
    assert (order_id,) not in read_event_log(store.shop, "order_id")


def test_sold_out_product_leaves_the_page_and_the_api(store):
    page, item = store.open_page(), store.ids["Tea 3"]
    path = f"bought-together?item={store.ids['Tea 1']}"
    open_product(store, page, "Tea 1")
    assert item in get_card_ids(page) and item in fetch_api_ids(store, path)
    store.site.run_php(f"wc_update_product_stock_status({item}, 'outofstock');")
    page.reload()
    assert get_card_ids(page) and item not in get_card_ids(page)
    wait_until(lambda: item not in fetch_api_ids(store, path))  # without running WooCommerce's queue

    store.site.run_php(f"wc_update_product_stock_status({item}, 'instock'); {CLEAR_TRANSIENTS}")
    store.submit_form("sync")
    store.wait_for_sync()


def test_cached_page_gives_each_visitor_their_own_list(store):
    content = """<!-- wp:shoprec/list {"list":"personal"} /--> [shoprec list="session" title="A <b>" limit="3"]"""
    url = store.site.run_php(f"""
        $fields = ['post_type' => 'page', 'post_status' => 'publish', 'post_content' => '{content}'];
        return get_permalink(wp_insert_post($fields));
    """)
    customer, visitor, stranger = store.open_page("customer"), store.open_page(has_consent=True), store.open_page()
    customer_id = store.site.run_php("return get_user_by('login', 'customer')->ID;")
    personal, popular = (
        fetch_api_ids(store, f"{path}n=10") for path in (f"recommendations?user={customer_id}&", "popular?")
    )
    assert personal[:4] != popular[:4]
    customer.goto(url)
    assert wait_for_tracked_ids(customer, "personal") == personal[:4]

    open_product(store, visitor, "Cup 8")
    wait_for_tracked_ids(visitor, "related")
    cached_html = visitor.goto(url).text()
    session = fetch_api_ids(store, f"session?item={store.ids['Cup 8']}&n=9")[:3]
    assert wait_for_tracked_ids(visitor, "session") == session != popular[:3]
    assert get_section(visitor, "session").locator("> h2").inner_text() == "A <b>"
    add_from_card(visitor, get_section(visitor, "session").locator("li.product-type-simple").first)
    assert visitor.request.get("/?rest_route=/wc/store/v1/cart").json()["items_count"] == 1

    for body in (cached_html, customer.request.get(url).text()):
        lists = re.findall(r'data-shoprec-list="(.*?)" data-shoprec-ids="(.*?)"', body)
        assert [ids for _, ids in lists] == [",".join(map(str, popular[:count])) for count in (4, 3)]
        assert [json.loads(html.unescape(fields))["items"] for fields, _ in lists] == [[], []]
    stranger.route(url, lambda route: route.fulfill(body=cached_html, content_type="text/html"))
    stranger.goto(url)
    assert get_card_ids(get_section(stranger, "session")) == popular[:3]


def test_holdout_gets_best_sellers_in_every_placement(store):
    def set_holdout(share):
        with edit_settings(store.shop.folder) as editor:
            editor.set_value("experiment.holdout", share)
        store.submit_form("sync")
        store.wait_for_sync()

    set_holdout(0.999999)
    page = store.open_page(has_consent=True)
    open_product(store, page, "Cup 12")
    shown_ids = wait_for_tracked_ids(page, "bought-together") + wait_for_tracked_ids(page, "related")
    assert shown_ids == fetch_api_ids(store, f"popular?exclude={store.ids['Cup 12']}&n=10")[: len(shown_ids)]
    set_holdout(0)


def test_shop_carries_on_while_shoprec_hangs_or_is_stopped(store):
    def assert_native_related_products():
        open_product(store, page, "Cup 5")
        related = get_section(page, "related")
        assert related.get_attribute("data-shoprec-ids") == "" and related.is_visible()
        assert {store.ids[f"Cup {number}"] for number in range(1, 13)} > set(get_card_ids(related)) != set()
        assert not get_section(page, "bought-together").is_visible()

    page = store.open_page(has_consent=True)
    store.site.run_php(f"delete_option('test_page_timeout'); {CLEAR_TRANSIENTS}")
    with store.server.suspend():
        assert_native_related_products()
        assert store.site.run_php("return get_option('_transient_shoprec_circuit_open');")
    store.server.stop()
    store.site.run_php(CLEAR_TRANSIENTS)
    assert_native_related_products()
    assert "WordPress cannot reach" in store.run_connection_test()
    add_from_product_page(page)
    order_id = check_out(store, page, "outage@example.com")
    store.site.run_queue()

    store.server.start()
    store.site.run_php("update_option('test_page_timeout', 30);")
    store.site.run_queue()
    assert (order_id,) in read_event_log(store.shop, "order_id")
    assert "Webhooks reach shoprec" in store.wait_for_sync()
    page.reload()
    assert wait_for_tracked_ids(page, "thank-you")
