"""The dashboard's pages in a real browser. Each test covers both languages at phone width."""

import json
import re
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from shoprec.errors import ShoprecError
from tests.helpers.dashboard import (
    DASHBOARD_PATHS,
    FAN,
    FREQUENT_USER,
    FREQUENT_USER_EMAIL,
    KETTLE,
    LAMP,
    PICTURE_URL,
)
from tests.helpers.shops import query_rows, write_file, write_settings
from tests.helpers.storefront import AUTHORIZATION, SPECIAL_CHARACTER_ID, WITHHELD, host_app, serve_shop

LANGUAGES = ("en", "zh")
PHONE, TABLET, DESKTOP = ({"width": width, "height": 700} for width in (320, 900, 1280))
SYNTHETIC_PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
FIND_DAMAGED_NUMBERS = r"""() => {
    const damaged = [], walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
        if (node.parentElement.closest("textarea, svg")) continue;
        for (const match of node.data.matchAll(/\d([\d,.]*\d)?/g)) {
            const range = new Range();
            range.setStart(node, match.index);
            range.setEnd(node, match.index + match[0].length);
            const boxes = [...range.getClientRects()];
            const container = node.parentElement.closest(".card, .stats > *, main").getBoundingClientRect();
            const isBroken = new Set(boxes.map((box) => box.top)).size > 1;
            if (isBroken || boxes.some((box) => box.right > container.right)) damaged.push(node.data.trim());
        }
    }
    return damaged;
}"""
# The chart's points are left out of the tab order, since the product table has the same links.
RECORD_FOCUS = """() => {
    const selector = "a[href]:not(.plot a), button, summary, input:not([type=hidden]), select, textarea";
    window.unvisited = new Set([...document.querySelectorAll(selector)].filter((node) => node.checkVisibility()));
    document.addEventListener("focusin", ({ target }) => {
        const name = target.getAttribute("aria-label") || target.labels?.[0]?.textContent || target.textContent;
        if (name.trim() && getComputedStyle(target).outlineStyle !== "none") unvisited.delete(target);
    });
    return unvisited.size + document.querySelectorAll("[tabindex='0']").length;
}"""


@pytest.fixture
def phone(page):
    page.set_viewport_size(PHONE)
    page.set_extra_http_headers(AUTHORIZATION)
    return page


def open_page(page, client, path, language):
    page.goto(f"{client.url}{path}{'&' if '?' in path else '?'}lang={language}")


def press_enter(page, css):
    with page.expect_navigation():
        page.locator(css).first.press("Enter")


def get_numbers(page, css):
    return [int(re.sub(r"\D", "", text)) for text in page.locator(css).all_inner_texts()]


@pytest.mark.parametrize("language", LANGUAGES)
def test_pages_fit_the_viewport_with_whole_numbers_and_no_external_code(phone, dashboard_client, language):
    request_urls, console_messages = set(), []
    phone.route(PICTURE_URL, lambda route: route.fulfill(content_type="image/svg+xml", body=SYNTHETIC_PICTURE))
    phone.on("request", lambda request: request_urls.add(request.url))
    phone.on("console", lambda message: console_messages.append(message.text))
    for path in DASHBOARD_PATHS:
        open_page(phone, dashboard_client, path, language)
        for viewport in (TABLET, PHONE):
            phone.set_viewport_size(viewport)
            assert phone.evaluate("document.documentElement.scrollWidth") <= viewport["width"], path
            assert phone.evaluate(FIND_DAMAGED_NUMBERS) == [], (path, viewport)
    assert console_messages == []
    assert {url for url in request_urls if not url.startswith(dashboard_client.url)} == {PICTURE_URL}


def test_every_control_is_named_and_reached_by_tab(phone, dashboard_client):
    for index, path in enumerate(DASHBOARD_PATHS):
        phone.set_viewport_size(DESKTOP if index % 3 == 0 else PHONE)
        open_page(phone, dashboard_client, path.replace("sort=", "q=l&page=3&sort="), LANGUAGES[index % 2])
        for _ in range(phone.evaluate(RECORD_FOCUS)):
            phone.keyboard.press("Tab")
        assert phone.evaluate("[...unvisited].map((node) => node.outerHTML)") == [], path


@pytest.mark.parametrize("language", LANGUAGES)
def test_owner_sorts_and_reads_complaints_with_the_keyboard(phone, dashboard_client, language):
    open_page(phone, dashboard_client, "/products", language)
    press_enter(phone, "th a[href*=complaints]")
    assert get_numbers(phone, "td .count-link") == [12_345, 26, 6, 1]
    press_enter(phone, f"td .count-link[href*={KETTLE}]")
    press_enter(phone, "#aspect-filter a[href*=quality]")
    press_enter(phone, "#star-filter a[href*='stars=1']")
    press_enter(phone, "[rel=next]")
    assert phone.locator(".review-text").all_inner_texts() == ["Terrible quality. The box was blue."] * 2
    assert 0 <= phone.locator("#reviews").bounding_box()["y"] < PHONE["height"]
    phone.press("[popovertarget]", "Enter")
    phone.keyboard.press("Tab")
    with phone.expect_navigation(url="**/shoppers"):
        phone.keyboard.press("Enter")


@pytest.mark.parametrize("language", LANGUAGES)
def test_back_returns_to_the_results_of_an_email_search(phone, dashboard_client, language):
    open_page(phone, dashboard_client, "/shoppers", language)
    phone.fill("[name=q]", FREQUENT_USER_EMAIL)
    press_enter(phone, "[name=q]")
    press_enter(phone, "#shoppers .item-link")
    assert phone.go_back().request.method == "GET"
    assert phone.inner_text("#shoppers .item-link") == FREQUENT_USER
    assert "example.com" not in phone.url


@pytest.mark.parametrize("language", LANGUAGES)
def test_page_past_the_end_is_the_last_page(phone, dashboard_client, language):
    last_pages = {"/products?": 3, f"/product?id={KETTLE}&": 3, "/complaints?aspect=quality&": 2}
    for path, last_page in (last_pages | {f"/shopper?id={FREQUENT_USER}&": 6}).items():
        open_page(phone, dashboard_client, f"{path}page=99", language)
        assert get_numbers(phone, ".pagination [aria-current]") == [last_page]
        assert phone.locator("[rel=next], .empty-state:not(#together *, #list *)").count() == 0


def test_samples_are_labelled_and_verdicts_are_in_the_page_language(phone, dashboard_client):
    for language, total_label, sample_label in (("en", "platform's total", "A sample"), ("zh", "平台上的全部", "样本")):
        for item_id, expected_label in ((FAN, total_label), (LAMP, sample_label)):
            open_page(phone, dashboard_client, f"/product?id={item_id}", language)
            assert expected_label in phone.inner_text("#ratings header")
            assert sample_label in phone.inner_text("#reviews header")
            foreign_words = "[A-Za-z]{2}" if language == "zh" else r"SVM|classifier|intensity"
            assert not re.search(foreign_words, phone.inner_text("#verdict"))


def test_unreachable_picture_is_replaced_by_the_initial(phone, dashboard_client):
    phone.route(PICTURE_URL, lambda route: route.abort())
    with phone.expect_event("requestfailed") as failure:
        open_page(phone, dashboard_client, f"/product?id={KETTLE}", "en")
    assert not failure.value.headers.get("referer")
    phone.locator(".page-header img").evaluate("(image) => image.decode().catch(() => {})")
    assert phone.locator(".page-header img").evaluate("(image) => getComputedStyle(image, '::after').content") == '"C"'


@pytest.mark.parametrize("language", LANGUAGES)
def test_unknown_path_is_a_page(phone, dashboard_client, language):
    for path in ("/missing", "/logout", "/product?id=missing"):
        open_page(phone, dashboard_client, path, language)
        assert phone.inner_text("h1").startswith({"en": "No such", "zh": "没有"}[language])


def test_empty_shop_says_so_and_links_to_the_next_step(phone, shop):
    shop.run()
    with serve_shop(shop) as client:
        for language, expected_heading in (("en", "This shop is empty"), ("zh", "店铺还是空的")):
            open_page(phone, client, "/", language)
            assert phone.inner_text("h1") == expected_heading
            assert phone.get_attribute("#next-step a", "href") == "data"
            assert phone.locator(".status-dot.succeeded").count() == 0


def test_failed_source_is_named_with_its_cause_and_age(phone, shop):
    write_settings(shop, '[[sources]]\nfiles = "exports/**/*.csv"\n')
    write_file(shop, "item_id,title\ntea,Tea\n", "exports/catalog.csv")
    shop.run()
    with closing(sqlite3.connect(shop.database)) as connection, connection:
        connection.execute("update imports set loaded_at = datetime('now', '-3 days')")
    write_file(shop, "unknown,columns\n1,2\n", "exports/catalog.csv")
    shop.run()
    expected_texts = {"en": ("need attention", "3 days ago", "Partly failed"), "zh": ("需要处理", "3天前", "部分失败")}
    with serve_shop(shop) as client:
        for language, (heading, age, run_status) in expected_texts.items():
            open_page(phone, client, "/", language)
            assert heading in phone.inner_text("h1") and age in phone.inner_text("#data-age")
            assert "catalog.csv" in (failure := phone.locator(".alert").first.inner_text())
            assert ("column" in failure) == (language == "en")
            open_page(phone, client, "/runs", language)
            assert phone.locator("summary .badge").first.inner_text() == run_status
            assert phone.inner_text(".run .alert") == failure


def test_counts_describe_the_published_lists_after_a_refused_run(phone, mutable_shop):
    kept_ids = ["tea-01", "tea-02", WITHHELD]
    mutable_shop.import_files(pd.DataFrame({"item_id": [*kept_ids, "new"], "title": "Synthetic"}), complete=True)
    mutable_shop.import_files(pd.DataFrame({"item_id": ["tea-01"], "user_id": "new", "stars": 1, "text": "Bad"}))
    with pytest.raises(ShoprecError, match="old lists stay"):
        mutable_shop.run()
    [(listed_count, graded_review_count)] = query_rows(
        mutable_shop,
        "select count(*), (select count(grade) from reviews) from (select item_id from popular_items"
        " union select item_id from recommendations union select other_id from similar_items)",
    )
    with serve_shop(mutable_shop) as client:
        for language in LANGUAGES:
            open_page(phone, client, "/", language)
            segment_counts = get_numbers(phone, "#coverage li b")
            assert get_numbers(phone, ".stats [href=products] :is(b, small)") == [sum(segment_counts), listed_count]
            assert sum(get_numbers(phone, "#coverage li:has(.personal, .related) b")) == listed_count == 2
            assert get_numbers(phone, ".stats [href=reviews] :is(b, small)") == [graded_review_count, 1]
            assert get_numbers(phone, "#coverage li:has(.withheld) b") == [phone.locator("#withheld li").count()]
            assert phone.is_visible("#published-note")


def test_report_mode_says_that_the_product_is_still_shown(phone, mutable_shop):
    write_settings(mutable_shop, '[filter]\nmode = "report"\n')
    wordings = {
        "en": ("still shown", "(?<!0 products )withheld|kept out"),
        "zh": ("仍在推荐", "(?<!0 件商品被)拦下|不会出现"),
    }
    with serve_shop(mutable_shop) as client:
        open_page(phone, client, f"/product?id={WITHHELD}", "en")
        assert "until the next run" in phone.inner_text("#verdict")
        mutable_shop.run()
        for language, (expected_text, forbidden_pattern) in wordings.items():
            for path in ("/", "/reviews", f"/product?id={WITHHELD}"):
                open_page(phone, client, path, language)
                text = phone.inner_text("main").lower()
                assert expected_text in text and not re.search(forbidden_pattern, text), path


def test_copied_snippet_renders_the_previewed_strip(phone, sample_shop):
    snippets = []
    with (
        host_app(Starlette(routes=[Route("/", lambda _: HTMLResponse(snippets[-1]))])) as storefront,
        serve_shop(sample_shop, origins=[storefront.url]) as client,
    ):
        phone.context.grant_permissions(["clipboard-read"])
        for language in LANGUAGES:
            phone.set_extra_http_headers(AUTHORIZATION)
            open_page(phone, client, "/preview?list=basket", language)
            for search_text in ("SKU-tea-02", "oddity"):
                phone.fill("[name=add]", search_text)
                press_enter(phone, "[name=add]")
            expected_titles = phone.locator(".strip .item-link").all_text_contents()
            phone.press("#snippet button", "Enter")
            snippets.append(phone.evaluate("navigator.clipboard.readText()"))
            phone.set_extra_http_headers({})
            phone.goto(storefront.url)
            phone.wait_for_selector(".shoprec-card")
            assert phone.locator(".shoprec-title").all_text_contents() == expected_titles
            assert json.loads(phone.get_attribute("section", "data-items")) == ["tea-02", SPECIAL_CHARACTER_ID]
