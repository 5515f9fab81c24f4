import re
import sqlite3
from contextlib import closing
from importlib.resources import files
from urllib.parse import urlencode

import pandas as pd
import pytest
from jinja2 import Environment, PackageLoader
from parsel import Selector

from shoprec.errors import ShoprecError
from shoprec.records.source import Event, Product
from shoprec.store.connection import connect_read_only
from shoprec.web.dashboard.routers import PAGES
from shoprec.web.i18n import install_locale
from tests.helpers.dashboard import DASHBOARD_PATHS, fetch_page, get_linked_ids, get_texts
from tests.helpers.shops import load_records, query_rows
from tests.helpers.storefront import (
    DISLIKED,
    GUEST,
    MARKUP,
    RETURNED,
    TOP_N,
    WITHHELD,
    build_catalog,
    serve_shop,
)

PAGE_PATHS = ["/", *(f"/{page}?id=tea-01&q=tea" for page in PAGES if page != "overview")]
FORM_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}


def test_overview_counts_every_listed_product(client, sample_shop):
    overview = fetch_page(client, "/")
    coverage_counts = dict(text.rpartition(" ")[::2] for text in get_texts(overview, "#coverage li"))
    assert sum(map(int, coverage_counts.values())) == len(build_catalog()) - 1
    assert (coverage_counts["Withheld"], coverage_counts["Sold out"]) == ("1", "1")
    assert [(int(coverage_counts["In shoppers' lists"]),)] == query_rows(
        sample_shop, "select count(distinct item_id) from recommendations"
    )
    assert get_linked_ids(overview, "#withheld") == [WITHHELD]
    assert get_texts(overview, "#withheld .verdict") == [
        sample_shop.product(WITHHELD)["reason"].partition(" Most common")[0]
    ]
    assert get_texts(overview, "#aspects a")[0].startswith("Quality 22 ")


def test_quality_chart_scales_ndcg_across_runs(mutable_shop):
    ndcg_pairs = [(0.1, 0.1), (0.4, 0.2), (0.3, 0.0)]
    with closing(sqlite3.connect(mutable_shop.database)) as connection, serve_shop(mutable_shop) as client:
        for index, scores in enumerate(ndcg_pairs):
            with connection:
                connection.execute(
                    "insert into runs (finished_at, status, ndcg, best_sellers_ndcg, checked_shoppers)"
                    " values (datetime('now'), 'succeeded', ?, ?, 9)",
                    scores,
                )
            overview = fetch_page(client, "/")
            assert get_texts(overview, ".stat-primary b") == [["1.0×", "2.0×", "–"][index]]
    assert overview.css("polyline.primary::attr(points)").get().split() == ["0.0,75.0", "50.0,0.0", "100.0,25.0"]


def test_no_page_scans_events_or_reviews(dashboard_client, dashboard_shop, monkeypatch):
    statements = set()

    def connect_with_trace(path):
        connection = connect_read_only(path)
        connection.set_trace_callback(statements.add)
        return connection

    def find_scanned_tables(sql):
        """Read the bytecode, since a query plan names aliases instead of tables."""
        program = connection.execute(f"explain {sql}").fetchall()
        tables = {p1: table_by_root.get(p2) for _, opcode, p1, p2, *_ in program if opcode in ("OpenRead", "ReopenIdx")}
        return {tables.get(p1) for _, opcode, p1, *_ in program if opcode in ("Rewind", "Last", "Count")}

    monkeypatch.setattr("shoprec.store.connection.connect_read_only", connect_with_trace)
    for path in DASHBOARD_PATHS:
        fetch_page(dashboard_client, path)
    queries = [sql for sql in statements if sql.lstrip().startswith(("select", "with"))]
    large_tables = {"event_records", "review_rows", "mentions", "review_grades", "review_sentiments"}
    with closing(connect_read_only(dashboard_shop.database)) as connection:
        table_by_root = dict(connection.execute("select rootpage, tbl_name from sqlite_master"))
        assert "event_records" in find_scanned_tables("select max(time) from event_rows")
        assert len(queries) > len(DASHBOARD_PATHS)
        assert [sql for sql in queries if find_scanned_tables(sql) & large_tables] == []


def test_user_page_shows_recommendations_and_history(client, sample_shop):
    user_page = fetch_page(client, "/shopper?id=u001")
    assert get_texts(user_page, "#list li > div > a") == sample_shop.recommend("u001")["title"].tolist()
    history = dict(zip(get_linked_ids(user_page, "#history"), get_texts(user_page, "#history li p"), strict=True))
    assert history == {RETURNED: "Bought · Returned", DISLIKED: "Bought · Reviewed ★★★★★", "tea-01": "Bought"}
    unknown_user_page = fetch_page(client, "/shopper?id=nobody")
    assert "popular products" in get_texts(unknown_user_page, ".alert")[0]
    assert len(get_texts(unknown_user_page, "#list li")) == TOP_N


@pytest.mark.parametrize(
    ("text", "expected_ids"),
    [
        ("TOY 11", ["cat-11"]),
        ("sku-tea-03", ["tea-03"]),
        ("茶杯", ["tea-07"]),
        ("u001", ["u001"]),
        ("_", []),
        ("", None),
    ],
)
def test_search_matches_products_and_users(client, text, expected_ids):
    results = get_linked_ids(fetch_page(client, f"/search?{urlencode({'q': text})}"), "main")
    assert results == expected_ids if expected_ids is not None else results


def test_email_search_finds_user_without_leaking_address_into_links(client):
    for address, id_prefix in (("U002@example.com", "u002"), (GUEST, "email:")):
        response = client.send_request("/search", FORM_HEADERS, "POST", urlencode({"q": address}))
        assert response.status == 303 and "example.com" not in response.headers["location"]
        results = fetch_page(client, f"/{response.headers['location']}")
        assert get_linked_ids(results, "#shoppers")[0].startswith(id_prefix)
        assert "example.com" not in results.get()


def test_posted_search_redirects_unless_it_is_an_email_address(client):
    response = client.send_request("/search", FORM_HEADERS, "POST", urlencode({"q": " 绿茶 1 "}))
    assert (response.status, response.headers["location"]) == (303, f"search?{urlencode({'q': '绿茶 1'})}")


def test_product_list_is_paginated_and_filtered(client, monkeypatch):
    monkeypatch.setattr("shoprec.web.dashboard.products.PAGE_SIZE", 10)
    item_ids = [
        item for number in (1, 2, 3) for item in get_linked_ids(fetch_page(client, f"/products?page={number}"), "table")
    ]
    assert len(item_ids) == len(set(item_ids)) == len(build_catalog())
    assert sorted(get_texts(fetch_page(client, "/products?show=unlisted"), "td .badge")) == [
        "Delisted",
        "Sold out",
        "Withheld",
    ]
    for invalid_query in ("page=0", "page=-1", "page=x", "page=%C2%B2", "show=drop", "sort=drop&order=x"):
        assert get_linked_ids(fetch_page(client, f"/products?{invalid_query}"), "table") == item_ids[:10]
    assert get_linked_ids(fetch_page(client, f"/products?page={'9' * 5000}"), "table") == item_ids[20:]


def test_shop_data_is_html_escaped(client):
    assert get_texts(fetch_page(client, "/product?id=tea-07"), "h1") == [MARKUP]
    for path in (*PAGE_PATHS, "/product?id=tea-07", f"/product?id={WITHHELD}", f"/search?{urlencode({'q': MARKUP})}"):
        response = client.send_request(path)
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert not Selector(response.text).css(
            "script:not([src^=static]), [onerror], [style], [href^=javascript], img:not([src^=static])"
        )
    fetch_page(client, "/product?id=%3Cscript%3E", 404)


def test_pages_give_instructions_in_every_shop_state(shop):
    def fetch_overview_text():
        for path in PAGE_PATHS:
            assert (
                client.send_request(path).status == client.send_request(path, {"Accept-Language": "zh-CN"}).status < 500
            )
        return get_texts(fetch_page(client, "/"), "main")[0]

    with serve_shop(shop) as client:
        fetch_overview_text()
        shop.run()
        assert "This shop is empty" in fetch_overview_text()
        shop.import_files(pd.DataFrame({"item_id": ["tea-01"], "title": ["Tea"]}))
        shop.run()
        assert "only one product" in fetch_overview_text()
        (shop.folder / "shoprec.toml").write_text("top_m = 3")
        with pytest.raises(ShoprecError):
            shop.run()
        assert "Run 3 failed" in fetch_overview_text()
        assert get_texts(fetch_page(client, "/runs"), "summary .badge") == ["Failed", "Succeeded", "Succeeded"]
        shop.database.write_bytes(b"not a database" * 1000)
        assert "backup" in get_texts(fetch_page(client, "/", 503), ".alert")[0]


def test_visits_and_category_paths_are_shown(shop):
    product = Product("shirt", title="Shirt", category="Tops", categories="Clothing > Tops\nSale")
    load_records(shop, product, *(Event("shirt", event="view", session_id=name, time=1) for name in ("s1", "s2")))
    with serve_shop(shop) as client:
        assert "2 visits" in get_texts(fetch_page(client, "/"), ".stats")[0]
        assert {"Clothing > Tops", "Sale"} <= set(get_texts(fetch_page(client, "/product?id=shirt"), ".metadata span"))
        assert "Shirt" in get_texts(fetch_page(client, "/search?q=clothing"), "main")[0]


def test_overview_separates_new_data_from_the_published_lists(mutable_shop):
    def read_overview():
        overview = fetch_page(client, "/")
        return get_texts(overview, "h1")[0], get_texts(overview, ".stats a")

    with serve_shop(mutable_shop) as client:
        heading, stats = read_overview()
        assert heading == "Your lists are up to date"
        mutable_shop.import_files(mutable_shop.folder / "orders.csv")
        assert read_overview() == (heading, stats)
        mutable_shop.import_files(pd.DataFrame({"user_id": ["new"], "item_id": ["new"], "order_id": ["new"]}))
        assert read_overview() == ("New data is waiting for a run", stats)
        assert "1 product has been added since" in get_texts(fetch_page(client, "/"), "#published-note")[0]
        mutable_shop.run()
        assert read_overview()[0] == heading and read_overview()[1] != stats


def test_overview_says_when_no_product_can_be_shown(shop):
    load_records(shop, Product("tea", in_stock=False))
    shop.run()
    with serve_shop(shop) as client:
        assert get_texts(fetch_page(client, "/"), "h1") == ["Your lists are empty"]


def test_pages_render_before_the_first_run(shop):
    shop.import_files(build_catalog())
    with serve_shop(shop) as client:
        assert {client.send_request(path).status for path in PAGE_PATHS} == {200}
        assert get_texts(fetch_page(client, "/"), "h1") == ["No lists yet"]


def test_stored_messages_are_rendered_in_chinese(client, sample_shop):
    item_ids = [
        item_id for (item_id,) in query_rows(sample_shop, "select min(item_id) from item_grades group by reason")
    ]
    selectors = {f"/product?{urlencode({'id': item_id})}&lang=zh": "#verdict" for item_id in item_ids} | {
        "/?lang=zh": ".verdict, .alert, .warning-list li",
        "/runs?lang=zh": ".warning-list li",
        "/products?show=unhappy&lang=zh": "td p",
    }
    for path, css in selectors.items():
        messages = fetch_page(client, path).css(css).xpath(".//text()[not(parent::code)]").getall()
        assert messages, path
        for message in messages:
            without_shop_data = re.sub("：.*?。", "", message)
            assert not re.search("[a-z]{3}", without_shop_data), message


def test_stages_and_aspects_have_translated_labels(sample_shop):
    stage_names = query_rows(
        sample_shop, "select stage from run_stages union select key from run_stages, json_each(counts)"
    )
    aspect_names = {
        line.split("\t")[1]
        for language in ("en", "zh")
        for line in files("shoprec.lexicon").joinpath(language, "topics.tsv").read_text("utf-8").splitlines()[2:]
    }
    environment = Environment(loader=PackageLoader("shoprec.web"))
    install_locale(environment, "zh", sample_shop.settings.timezone)
    get_label = environment.get_template("labels.html").module.get_label
    assert [name for name in aspect_names.union(*stage_names) if get_label(name).isascii()] == []
    assert get_label("custom_aspect") == "Custom aspect"


def test_language_parameter_is_saved_in_a_cookie(client):
    cookie = client.send_request("/?lang=zh").headers["set-cookie"].partition(";")[0]
    assert cookie == "shoprec_language=zh"
    headers = {"Cookie": cookie, "Accept-Language": "en-US"}
    assert '<html lang="zh-Hans">' in client.send_request("/", headers).text
    assert '<html lang="en">' in client.send_request("/?lang=en", headers).text
