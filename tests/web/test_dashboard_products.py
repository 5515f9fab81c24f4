from urllib.parse import urlencode

import pytest
from parsel import Selector

from shoprec.records.source import Product
from tests.helpers.dashboard import (
    FAN,
    FILLER_COUNT,
    FREQUENT_USER,
    KETTLE,
    LAMP,
    PICTURE_URL,
    fetch_page,
    get_linked_ids,
    get_texts,
    iterate_pages,
)
from tests.helpers.shops import load_records
from tests.helpers.storefront import SPECIAL_CHARACTER_ID, serve_shop


@pytest.mark.parametrize(
    ("text", "expected_ids"),
    [
        ("creme BRULEE", [KETTLE]),
        ("ｋｅｔｔｌｅ　crème", [KETTLE]),
        ("风扇", [FAN]),
        ("落地fs40", [FAN]),
        ("AB-1", [KETTLE, "lid"]),
        ("ａｂ－１", [KETTLE, "lid"]),
        ("xl-7", [KETTLE, "lid"]),
        ("ab-", ["lid", KETTLE]),
        ("ＦＲＥＱ", [FREQUENT_USER]),
        ("%", []),
        ("\u0301", []),
        ("' \" \0 ?1", []),
        (" ".join(map(str, range(2000))), []),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_search_folds_text_and_puts_an_exact_sku_first(dashboard_client, text, expected_ids):
    assert get_linked_ids(fetch_page(dashboard_client, f"/search?{urlencode({'q': text})}"), "main") == expected_ids


def test_search_follows_an_import_without_a_run(shop):
    with serve_shop(shop) as client:
        for title, expected_ids in (("Théière", ["pot"]), ("Mug", [])):
            load_records(shop, Product("pot", title=title))
            assert get_linked_ids(fetch_page(client, "/search?q=theiere"), "main") == expected_ids


@pytest.mark.parametrize(
    ("text", "expected_location"),
    [
        ("ｆｒｅｑｕｅｎｔ＠example.com", f"search?by=email&shopper={FREQUENT_USER}"),
        ("nobody@example.com", "search?by=email"),
        ("frequent@exa", "search?by=email"),
    ],
)
def test_address_never_reaches_the_url(dashboard_client, text, expected_location):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = dashboard_client.send_request("/search", headers, "POST", urlencode({"q": text}))
    assert response.headers["location"] == expected_location


@pytest.mark.parametrize(
    ("sort_name", "label"), [("sales", "Sold"), ("stars", "Stars"), ("grade", "Grade"), ("complaints", "Complaints")]
)
def test_sorting_holds_across_pages_with_missing_values_last(dashboard_client, sort_name, label):
    path = f"/products?sort={sort_name}"
    for is_descending in (True, False):
        pages = list(iterate_pages(dashboard_client, path))
        assert len({item_id for page in pages for item_id in get_linked_ids(page, "table")}) == FILLER_COUNT + 4
        texts = [text for page in pages for text in get_texts(page, f"[data-label={label}]")]
        values = [float(text.replace(",", "")) for text in texts if text != "–"]
        assert values == sorted(values, reverse=is_descending) and len(set(values)) > 2
        assert "–" not in texts[: len(values)]
        path = pages[0].css("[aria-sort] a::attr(href)").get()


def test_sales_are_units_less_refunds(dashboard_client):
    page = fetch_page(dashboard_client, "/products")
    assert get_linked_ids(page, "table")[:3] == ["lid", LAMP, KETTLE]
    assert get_texts(page, "[data-label=Sold]")[:3] == ["1,200,000", "40", "30"]


def test_history_is_paginated(dashboard_client):
    pages = iterate_pages(dashboard_client, f"/shopper?id={FREQUENT_USER}")
    item_ids = [item_id for page in pages for item_id in get_linked_ids(page, "#history")]
    assert item_ids == [f"filler-{index:03}" for index in reversed(range(FILLER_COUNT))]


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/products",
        f"/product?id={KETTLE}",
        "/complaints?aspect=quality",
        "/shopper?id=u2",
        f"/preview?item={KETTLE}",
    ],
)
def test_pictures_are_shown(dashboard_client, path):
    assert PICTURE_URL in fetch_page(dashboard_client, path).css("main img::attr(src)").getall()


@pytest.mark.parametrize(
    ("list_name", "item_ids"),
    [
        ("similar", [SPECIAL_CHARACTER_ID]),
        ("bought-together", ["tea-01"]),
        ("basket", ["tea-02", SPECIAL_CHARACTER_ID]),
        ("session", ["cat-02", "tea-02", "cat-02"]),
        ("popular", []),
    ],
)
def test_preview_equals_the_api_list(client, list_name, item_ids):
    query = urlencode({"item": item_ids, "n": 6}, doseq=True)
    preview = fetch_page(client, f"/preview?list={list_name}&{query}")
    expected_titles = [item["title"] for item in client.send_request(f"/api/{list_name}?{query}").json["items"]]
    assert get_texts(preview, ".strip .item-link") == expected_titles != []
    strip = Selector(preview.css("#snippet textarea::text").get()).css("section").attrib
    assert (strip["data-shoprec"], strip["data-n"]) == (list_name, "6")
    assert strip.get("data-item") == (item_ids[0] if len(item_ids) == 1 else None)
    switched = fetch_page(client, f"/preview{preview.css('.language-switch::attr(href)').get()}")
    assert get_linked_ids(switched, "#selection") == item_ids


def test_preview_reports_unknown_items_and_offers_search_results(client):
    preview = fetch_page(client, "/preview?list=basket&item=nothing&item=SKU-tea-02&add=cat+toy")
    assert "nothing" in get_texts(preview, ".alert")[0]
    candidate_link = preview.css("#candidates a::attr(href)").get()
    assert get_linked_ids(fetch_page(client, candidate_link), "#selection") == ["tea-02", candidate_link[-6:]]
    assert get_linked_ids(fetch_page(client, "/preview?item=tea-02&add=oddity"), "#selection") == [SPECIAL_CHARACTER_ID]
