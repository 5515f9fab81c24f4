"""WooCommerce's public Store API."""

import json
import re
import time
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from shoprec.crawler.exceptions import PageSkipped, translate_failure
from shoprec.crawler.items import PageItem
from shoprec.crawler.spiders.base import ApiSpider, Output, Stages
from shoprec.crawler.spiders.wordpress import (
    ASCENDING_IDS,
    DESCENDING_IDS,
    Paginator,
    Rows,
    add_query,
    compute_reconcile_time,
    get_total,
    read_rows,
)
from shoprec.crawler.state import CrawlJob
from shoprec.crawler.utils import get_origin, get_site, parse_json, send_message
from shoprec.messages import crawls as messages
from shoprec.platforms import woocommerce
from shoprec.records.source import Product, Record

PRODUCTS_ROUTE = "wc/store/v1/products"
POSTS_ROUTE = "wp/v2/product"  # has the publication dates, which the Store API lacks
API_LINK = re.compile(rb"""<([^<>]+)>; *rel=["']https://api\.w\.org/""")
WORDPRESS_MARKUP = re.compile(rb"/wp-content/|api\.w\.org")


class WooCommerceSpider(ApiSpider):
    """Read categories and publication dates, then products, then variations and reviews."""

    name = "woocommerce"
    format_name = "WooCommerce Store API"
    has_variations = False
    product_total: int | None = None  # of every visibility
    category_paths: woocommerce.CategoryPaths | None = None
    has_category_error = False

    def __init__(self, job: CrawlJob, shop_url: str, home: Response | None) -> None:
        super().__init__(job)
        self.candidate_roots = find_api_roots(shop_url, home)
        self.api_root = self.candidate_roots[0]
        self.posts: dict[str, dict[str, Any]] = {}
        self.review_cursor: dict[str, int] = json.loads(job.state.cursors.get("reviews", "{}"))

    @property
    def products_url(self) -> str:
        return self.api_root + PRODUCTS_ROUTE

    def generate_stages(self) -> Stages:
        for root in self.candidate_roots:
            self.api_root = root
            probe_url = add_query(self.products_url, {"per_page": 1, "page": 1})
            yield [Request(probe_url, self.parse_probe, errback=self.handle_error)]
            if self.is_detected:
                yield from self.generate_product_stages()
                yield from self.generate_review_stages()
            if self.is_detected or self.probe_error:
                return
        self.api_root = self.candidate_roots[0]

    def parse_probe(self, response: Response) -> None:
        if isinstance(rows := parse_json(response), list) and all(map(woocommerce.is_product, rows[:1])):
            self.mark_detected()
            self.product_total = get_total(response)

    def generate_product_stages(self) -> Stages:
        categories_url = add_query(f"{self.products_url}/categories", {"hide_empty": "false"})
        post_query = ASCENDING_IDS | {"_fields": "id,date_gmt,excerpt.protected"}
        yield [
            Request(categories_url, self.parse_categories, errback=self.handle_categories_error),
            Paginator(self.api_root + POSTS_ROUTE, post_query, self.parse_posts, ignore_error).request_next_page(),
        ]
        # A product does not state its visibility. The `catalog` filter selects those that the shop's pages list.
        for visibility in ("catalog", "hidden", "search"):
            query = ASCENDING_IDS | {"catalog_visibility": visibility}
            parse_rows = partial(self.parse_products, is_in_catalog=visibility == "catalog")
            products = Paginator(self.products_url, query, parse_rows, self.handle_error)
            yield [products.request_next_page()]
            if len(set(products.totals)) > 1:
                self.report.add_problem(messages.CATALOG_CHANGED())
            if not products.is_finished or len(set(products.totals)) > 1 or len(self.item_ids) == self.product_total:
                break
        if self.has_variations:  # errors are ignored: variations add only SKUs, and older shops do not list them
            query = {"type": "variation"} | ASCENDING_IDS
            yield [Paginator(self.products_url, query, self.parse_variations, ignore_error).request_next_page()]

    def parse_categories(self, response: Response) -> None:
        self.category_paths = woocommerce.build_category_paths(read_rows(response))

    def handle_categories_error(self, failure: Failure) -> None:
        if not isinstance(error := translate_failure(failure), PageSkipped):
            self.has_category_error = True
            send_message("problem", messages.CATEGORIES_UNREADABLE(url=error.url, reason=error.reason))

    def parse_posts(self, rows: Rows) -> None:
        self.posts |= {str(row["id"]): row for row in rows}

    def parse_products(self, rows: Rows, *, is_in_catalog: bool) -> Output:
        rows = [row for row in rows if str(row["id"]) not in self.item_ids]
        self.item_ids.update(str(row["id"]) for row in rows)
        self.has_variations |= any(row.get("variations") for row in rows)
        records = woocommerce.parse_products(rows, self.category_paths)
        yield PageItem([self.complete_record(record, is_in_catalog=is_in_catalog) for record in records])

    def complete_record(self, record: Record, *, is_in_catalog: bool) -> Record:
        """Add to a product what its own payload does not state."""
        if not isinstance(record, Product):
            return record
        product = woocommerce.apply_post(record, self.posts.get(record.item_id, {}))
        if self.has_category_error:
            product = replace(product, category=None, categories=None)
        return product if is_in_catalog else replace(product, listed=False)

    def parse_variations(self, rows: Rows) -> Output:
        yield PageItem([*woocommerce.parse_products([row for row in rows if row.get("type") == "variation"])])

    def generate_review_stages(self) -> Stages:
        """Read the reviews newest first. Stop at the known ones, unless the total disagrees or a full read is due."""
        cursor = self.review_cursor
        newest_id, known_count = cursor.get("newest_id", 0), cursor.get("count", 0)
        is_reconcile_due = time.time() >= cursor.get("reconcile_at", 0)

        def parse_reviews(rows: Rows) -> Output:
            yield PageItem([*woocommerce.parse_reviews(rows)])
            if not is_reconcile_due and any(int(row["id"]) <= newest_id for row in rows):
                new_count = sum(int(review_id) > newest_id for review_id in reviews.seen_ids)
                reviews.is_stopped = reviews.totals == [known_count + new_count] * reviews.page

        def handle_error(failure: Failure) -> None:
            if reviews.page > 1 or not translate_failure(failure).is_gone:  # a shop without reviews may answer 404
                self.handle_error(failure)

        reviews = Paginator(f"{self.products_url}/reviews", DESCENDING_IDS, parse_reviews, handle_error)
        yield [reviews.request_next_page()]
        if reviews.is_complete or reviews.is_stopped:
            count = next(iter(reviews.totals), len(reviews.seen_ids))
            next_cursor = {
                "newest_id": max(map(int, reviews.seen_ids), default=0),
                "count": count,
                "reconcile_at": compute_reconcile_time(count) if reviews.is_complete else cursor["reconcile_at"],
            }
            self.send_item(PageItem(cursors={"reviews": json.dumps(next_cursor)}, has_all_reviews=reviews.is_complete))


def find_api_roots(shop_url: str, home: Response | None) -> list[str]:
    """Return the URLs at which the REST API may be, the most likely first."""
    # WordPress declares the root in a Link header, which a page cache or a security plugin may remove.
    link = API_LINK.search(b",".join(home.headers.getlist("Link"))) if home else None
    roots = [link[1].decode(errors="replace").rstrip("/") + "/"] if link else []
    base_urls = [get_origin(shop_url) + path for path in (urlsplit(shop_url).path.rstrip("/"), "")]
    roots += [f"{base_url}/wp-json/" for base_url in base_urls]
    if home and WORDPRESS_MARKUP.search(home.body):  # plain permalinks
        roots += [f"{base_url}/?rest_route=/" for base_url in base_urls]
    return [root for root in dict.fromkeys(roots) if get_site(root) == get_site(shop_url)]


def ignore_error(_failure: Failure) -> None:
    """The errback of an optional collection."""
