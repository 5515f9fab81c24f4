"""A synthetic shop with what the dashboard must cope with, and helpers that read its pages."""

import sqlite3
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

from parsel import Selector

from shoprec import Shop
from shoprec.records.source import Alias, Event, Product, Review, Tag
from tests.helpers.shops import load_records, write_settings

KETTLE, FAN, LAMP = "kettle", "fan", "lamp"  # with all reviews, with the platform's totals, and with only its count
FILLER_COUNT = 110
OVERRATED_FILLER = "filler-020"
FREQUENT_USER, FREQUENT_USER_EMAIL = "Frequent-1", "frequent@example.com"
PICTURE_URL = "https://pictures.example/kettle.png"
LONG_REVIEW = "Great quality. " + "I boil water with it in the morning. " * 20 + "\n<b>The end</b>"
KETTLE_REVIEWS = [
    *[(5, "Great quality, and fast delivery.")] * 25,
    *[(1, "Terrible quality. The box was blue.")] * 22,
    *[(2, "Delivery was very slow.")] * 3,
    (4, None),
    (None, "物流太慢了"),
    (5, LONG_REVIEW),
]
DASHBOARD_PATHS = [
    "/",
    "/revenue",
    "/products?sort=complaints",
    "/products?show=unhappy",
    f"/product?id={KETTLE}&aspect=quality&opinion=complaints",
    f"/product?id={FAN}",
    "/reviews",
    "/complaints",
    "/shoppers",
    f"/shopper?id={FREQUENT_USER}&page=3",
    f"/preview?list=basket&item={KETTLE}&item={FAN}&add=filler",
    "/runs",
    "/search?q=f",
]


def build_dashboard_shop(directory):
    shop = Shop(directory)
    write_settings(shop)
    filler_ids = [f"filler-{index:03}" for index in range(FILLER_COUNT)]
    platform_totals = {"mark": 4.9, "review_count": 1_246_912, "stars_5": 1_234_567, "stars_1": 12_345}
    products = [
        Product(
            KETTLE, title="Crème Brûlée Kettle", sku="AB-1", price=1234567.5, currency="EUR", image_url=PICTURE_URL
        ),
        Product(FAN, title="美的静音落地電風扇 ＦＳ４０", **platform_totals),
        Product(LAMP, title="Lamp", mark=4.2, review_count=900),
        Product("lid", title="Lid for AB-1 and XL-7", sku="AB-10"),
        Alias(KETTLE, "XL-7", "sku"),
        *(Product(item_id, title=item_id.title()) for item_id in filler_ids),
    ]
    reviews = [
        *(Review(KETTLE, stars=stars, text=text, time=time) for time, (stars, text) in enumerate(KETTLE_REVIEWS, 1)),
        *(Review(FAN, stars=stars, text=text) for stars, text in [(5, "质量很好"), (1, "噪音太大了")]),
        Review(LAMP, stars=2, text="Terrible quality."),
        *(Review(item_id, stars=5, text="Great quality.") for item_id in filler_ids[:10] * 10),
        *[Review(OVERRATED_FILLER, stars=5, text="质量太差了")] * 6,
        Tag(FAN, "质量很好", count=987_654, polarity=1),
        Tag(FAN, "噪音太大", count=12_345, polarity=-1),
    ]
    user = {"user_id": FREQUENT_USER, "email": FREQUENT_USER_EMAIL}
    events = [
        *(Event(item_id, order_id=item_id, time=time, **user) for time, item_id in enumerate(filler_ids, 1)),
        Event("lid", user_id="u2", order_id="o1", time=1, quantity=1_200_000),
        Event(KETTLE, user_id="u2", order_id="o1", time=1, quantity=50),
        Event(KETTLE, event="refund", user_id="u2", order_id="o1", time=2, quantity=20),
        Event(LAMP, user_id="u2", order_id="o1", time=1, quantity=40),
    ]
    load_records(shop, *products, *reviews, *events)
    shop.run()
    with closing(sqlite3.connect(shop.database)) as connection, connection:
        connection.execute(
            "insert into placement_stats (day, placement, currency, impressions, clicks, orders, revenue)"
            " values (date(), 'product', 'CNY', 12345678, 1234567, 123456, 123456789.5)"
        )
    return shop


def fetch_page(client, path, expected_status=200):
    """Fetch `path`, which may be a page's relative link."""
    response = client.send_request("/" + path.partition("#")[0].lstrip("/"))
    assert response.status == expected_status
    return Selector(response.text)


def iterate_pages(client, path):
    """Yield the page at `path`, and each one that its "next" link leads to."""
    while path:
        yield (page := fetch_page(client, path))
        path = page.css("[rel=next]::attr(href)").get()


def get_texts(selector, css):
    return selector.css(css).xpath("normalize-space()").getall()


def get_linked_ids(selector, css):
    links = selector.css(f"{css} a.item-link::attr(href)").getall()
    return [parse_qs(urlsplit(link).query)["id"][0] for link in links]
