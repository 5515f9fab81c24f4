from collections import Counter
from random import Random

import pytest

from shoprec.web.dashboard.review_list import split_at_quotes
from tests.helpers.dashboard import (
    FAN,
    KETTLE,
    KETTLE_REVIEWS,
    LAMP,
    OVERRATED_FILLER,
    fetch_page,
    get_linked_ids,
    get_texts,
    iterate_pages,
)


def read_review_texts(client, path):
    reviews = (review for page in iterate_pages(client, path) for review in page.css(".review"))
    return [review.css(".review-text").xpath("string()").get() for review in reviews]


def test_all_reviews_are_whole_and_latest_first(dashboard_client):
    assert read_review_texts(dashboard_client, f"/product?id={KETTLE}") == [text for _, text in KETTLE_REVIEWS[::-1]]


@pytest.mark.parametrize(
    ("query", "expected_counts"),
    [
        ("stars=1", {"Terrible": 22}),
        ("stars=3", {}),
        ("aspect=delivery", {"Great": 25, "Delivery": 3, "物流太慢了": 1}),
        ("aspect=delivery&opinion=praise", {"Great": 25}),
        ("aspect=delivery&opinion=complaints&stars=2", {"Delivery": 3}),
        ("opinion=complaints", {"Terrible": 22, "Delivery": 3, "物流太慢了": 1}),
        ("aspect=unknown", {}),
    ],
)
def test_filters_combine_and_hold_across_pages(dashboard_client, query, expected_counts):
    texts = read_review_texts(dashboard_client, f"/product?id={KETTLE}&{query}")
    assert Counter(text.split()[0] for text in texts) == expected_counts


def test_each_count_links_to_that_many_reviews(dashboard_client):
    selectors = {
        f"/product?id={KETTLE}": "#aspects .count-link, #ratings a, #star-filter a",
        "/": "#aspects a[href$=quality], #aspects a[href$=delivery], #withheld .tags a",
        "/products?q=kettle": "td .count-link",
        "/complaints?aspect=quality": "#complained-of .count-link",
    }
    for path, css in selectors.items():
        links = fetch_page(dashboard_client, path).css(css)
        assert links, path
        for link in links:
            count = (link.css("b") or link).xpath("string()").re_first(r"\d+")
            assert len(read_review_texts(dashboard_client, link.attrib["href"])) == int(count), link.get()


def test_count_with_platform_votes_explains_the_difference(dashboard_client):
    for path in (f"/product?id={FAN}&aspect=noise&opinion=complaints", "/complaints?aspect=noise"):
        page = fetch_page(dashboard_client, path)
        assert get_texts(page, ".review-text") == ["噪音太大了"]
        [note] = get_texts(page, "#count-note")
        assert "12,345" in note and "platform's tags" in note
    [tag_link] = fetch_page(dashboard_client, f"/product?id={FAN}").css("#ratings a::attr(href)").getall()
    assert read_review_texts(dashboard_client, tag_link) == ["噪音太大了"]


def test_overrated_product_is_listed(dashboard_client):
    for path, css in (("/", "#words"), ("/reviews", "#words"), ("/products?show=words", "table")):
        assert get_linked_ids(fetch_page(dashboard_client, path), css) == [OVERRATED_FILLER]


def test_matching_clause_is_highlighted(dashboard_client):
    page = fetch_page(dashboard_client, f"/product?id={KETTLE}&aspect=quality&opinion=complaints")
    assert {text.rstrip(".") for text in get_texts(page, "mark")} == {"Terrible quality"}


def test_splitting_at_quotes_preserves_the_text():
    random = Random(1)
    for _ in range(300):
        text = "".join(random.choices("ab (.*\\|\n茶", k=20))
        quote = " ".join(text[random.randrange(10) :][:8].split())
        segments = split_at_quotes(text, [f"…{quote}", "", "missing"])
        assert "".join(segments) == text
        assert {" ".join(segment.split()) for segment in segments[1::2]} == {quote} - {""}


@pytest.mark.parametrize(
    ("item_id", "expected_label", "expected_counts"),
    [
        (FAN, "The platform's total of 1,246,912 ratings.", ["1,234,567", "0", "0", "0", "12,345"]),
        (LAMP, "A sample: 1 of the platform's 900 reviews.", ["0", "0", "0", "1", "0"]),
        (KETTLE, "From 52 saved reviews.", ["26", "1", "0", "3", "22"]),
    ],
)
def test_star_bars_say_what_they_count(dashboard_client, item_id, expected_label, expected_counts):
    page = fetch_page(dashboard_client, f"/product?id={item_id}")
    assert get_texts(page, "#ratings header p") == [expected_label]
    assert get_texts(page, "#ratings .bar-chart b") == expected_counts
