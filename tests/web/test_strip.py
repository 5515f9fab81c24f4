import json
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from tests.helpers.shops import query_rows, wait_until
from tests.helpers.storefront import MARKUP, TOKEN, extract_code_blocks, host_app, read_event_log, serve_shop

SCRIPT = '<script src="https://recs.shop.example/static/strip.js" async></script>'
STRIP = '<section data-shoprec="similar" data-item="tea-01" hidden><h2>Similar</h2></section>'
CONSENT = "<script>window.shoprecConsent = true</script>"
# Each consent API as its documentation describes it: the page's set-up, and a statement that applies `isAllowed`.
CONSENT_APIS = {
    "variable": ("", "window.shoprecConsent = isAllowed"),
    "shopify": (
        """window.Shopify = {loadFeatures(features, callback) {
            setTimeout(() => { Shopify.customerPrivacy = {analyticsProcessingAllowed: () => isAllowed}; callback() });
        }}""",
        "document.dispatchEvent(new CustomEvent('visitorConsentCollected'))",
    ),
    "wordpress": (
        "window.wp_has_consent = (category) => !window.wp_consent_type || category === 'statistics' && isAllowed",
        "window.wp_consent_type = 'optin'; document.dispatchEvent(new CustomEvent('wp_listen_for_consent_change'))",
    ),
}


@contextmanager
def open_storefront(page, shop):
    """Serve `shop`, and a storefront on another origin whose `show_page(html)` loads `html`."""
    storefront = SimpleNamespace(html="", requests=[])

    def show_page(html):
        storefront.html = html.replace("https://recs.shop.example", client.url)
        page.goto(site.url)

    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: storefront.requests.append(request))
    with (
        host_app(Starlette(routes=[Route("/", lambda _: HTMLResponse(storefront.html))])) as site,
        serve_shop(shop, TOKEN, [site.url]) as client,
    ):
        storefront.show_page = show_page
        yield storefront
    assert errors == []


def get_card_titles(page):
    page.wait_for_selector(".shoprec-title")
    return page.locator(".shoprec-title").all_inner_texts()


def wait_for_events(shop, event, count):
    """Return the item ids of the logged events of one type, once there are `count` of them."""

    def get_item_ids():
        return [item_id for name, item_id in read_event_log(shop) if name == event]

    wait_until(lambda: len(get_item_ids()) >= count, 60)
    return get_item_ids()


def test_documented_strip_renders_cards_as_text(page, sample_shop):
    with open_storefront(page, sample_shop) as storefront:
        storefront.show_page(extract_code_blocks("api", "html")[0])
        titles = get_card_titles(page)
    assert titles == sample_shop.recommend(similar_to="tea-01", n=4)["title"].tolist()
    assert MARKUP in titles
    assert (page.locator("img, [href^=javascript]").count(), page.locator(".shoprec-price").count()) == (0, 4)


@pytest.mark.parametrize("language", ["zh_CN", "not a language"])
def test_strip_tolerates_double_inclusion_style_resets_and_any_language(page, sample_shop, language):
    empty_strip = STRIP.replace("tea-01", "unknown")
    reset = "<style>section { display: block !important }</style>"
    with open_storefront(page, sample_shop) as storefront:
        storefront.show_page(f'<html lang="{language}">{reset}{SCRIPT}{STRIP}{empty_strip}{SCRIPT}')
        page.wait_for_function("document.querySelectorAll('.shoprec-row').length >= 2")
    assert page.locator(".shoprec-price").count() == 4
    assert [heading.is_visible() for heading in page.locator("h2").all()] == [True, False]


def test_strip_hides_after_a_failed_request_and_retries_and_an_empty_basket_sends_none(page, sample_shop):
    with open_storefront(page, sample_shop) as storefront:
        storefront.show_page(f'{STRIP}<section data-shoprec="basket" data-items="[]"></section>{SCRIPT}')
        titles = get_card_titles(page)
        page.route("**/api/similar*", lambda route: route.abort())
        page.evaluate("document.querySelector('section').dataset.item = 'cat-01'; shoprec.refresh()")
        page.wait_for_selector("h2", state="hidden")
        page.unroute("**/api/similar*")
        page.evaluate("shoprec.refresh()")
        assert get_card_titles(page) != titles
    assert not [request for request in storefront.requests if "basket" in request.url]


def test_page_is_usable_while_the_script_request_hangs(page):
    page.route("**/strip.js", lambda route: None)
    html = "<style>section { display: block }</style>" + extract_code_blocks("api", "html")[0]
    page.set_content(html.replace("https://recs.shop.example", "http://127.0.0.1"), wait_until="domcontentloaded")
    assert not page.is_visible("h2")


@pytest.mark.parametrize(("setup", "notification"), CONSENT_APIS.values(), ids=CONSENT_APIS)
def test_identifiers_exist_only_during_consent(page, mutable_shop, setup, notification):
    with open_storefront(page, mutable_shop) as storefront:
        storefront.show_page(f"<script>var isAllowed = false; {setup}</script>{STRIP}{SCRIPT}")
        assert len(get_card_titles(page)) == 4
        assert not page.evaluate("shoprec.trackEvent('cart', 'tea-01')")
        assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0
        assert not [request for request in storefront.requests if request.post_data or "visitor" in request.url]

        page.evaluate(f"isAllowed = true; {notification}")
        assert wait_for_events(mutable_shop, "view", 1) == ["tea-01"]
        assert read_event_log(mutable_shop, "visitor_id")[0] == (page.evaluate("shoprec.getVisitorId()"),)

        page.evaluate(f"isAllowed = false; {notification}")
        assert page.evaluate("[localStorage.length, shoprec.trackEvent('cart', 'tea-01')]") == [0, False]


def test_only_visible_cards_are_impressions_and_clicks_and_carts_are_reported(page, mutable_shop):
    distant_strip = (
        '<div style="height: 5000px"></div><section data-shoprec="popular" data-placement="footer"></section>'
    )
    forms = """
        <form action="/cart/add"><input type="hidden" name="id" value="SKU-cat-01"><button>Shopify</button></form>
        <form><button name="add-to-cart" value="cat-02">WooCommerce</button></form>
        <button data-shoprec-cart="cat-03">Other</button>
        <script>for (const name of ["submit", "click"]) addEventListener(name, (event) => {
            if (event.target.closest("a") || name === "submit") event.preventDefault();
        })</script>
    """
    with open_storefront(page, mutable_shop) as storefront:
        storefront.show_page(CONSENT + forms + STRIP + distant_strip + SCRIPT)
        shown_items = wait_for_events(mutable_shop, "impression", 4)
        page.click(".shoprec-card")
        for button in page.locator("button").all():
            button.click()
        assert wait_for_events(mutable_shop, "click", 1) == shown_items[:1]
        assert sorted(wait_for_events(mutable_shop, "cart", 3)) == ["cat-01", "cat-02", "cat-03"]
        assert set(read_event_log(mutable_shop, "placement")) == {(None,), ("product",)}

        page.locator("[data-shoprec=popular]").scroll_into_view_if_needed()
        assert len(wait_for_events(mutable_shop, "impression", 8)) == 8


def test_session_strip_follows_the_visit_and_its_views_reach_the_database(page, mutable_shop):
    strip = '<section data-shoprec="session" hidden></section>'
    with open_storefront(page, mutable_shop) as storefront:
        titles = []
        for item_id in ("tea-02", "cat-03"):
            storefront.show_page(f'{CONSENT}<h1 data-shoprec-view="{item_id}"></h1>{strip}{SCRIPT}')
            titles.append(get_card_titles(page))
        wait_for_events(mutable_shop, "view", 2)
        storefront.show_page(CONSENT + strip + SCRIPT)
        assert get_card_titles(page) == titles[1] != titles[0]
        session_id = json.loads(page.evaluate("localStorage.shoprec"))["sessionId"]
    assert titles[1] == mutable_shop.recommend(session=["tea-02", "cat-03"], n=4)["title"].tolist()

    mutable_shop.run()
    views = query_rows(mutable_shop, "select item_id, session_id from events where event = 'view'")
    assert sorted(views) == [("cat-03", session_id), ("tea-02", session_id)]
