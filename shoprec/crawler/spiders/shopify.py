"""Shopify's `products.json`."""

import re
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response

from shoprec.crawler.exceptions import FetchError
from shoprec.crawler.items import PageItem
from shoprec.crawler.middlewares.cache import get_validators
from shoprec.crawler.settings import MAX_LISTING_BYTES
from shoprec.crawler.spiders.base import ApiSpider, Output, Stages
from shoprec.crawler.state import CrawlJob, PageCacheEntry
from shoprec.crawler.utils import get_origin, parse_json
from shoprec.messages import crawls as messages
from shoprec.parsing.json_values import get_nested, get_objects
from shoprec.platforms import shopify
from shoprec.records.source import Product

PAGE_SIZE = 250
MAX_PAGES = 100  # Shopify serves no more
MARKET_SUBFOLDER = r"(?:/[a-z]{2}(?:-[a-zA-Z0-9]+)*(?=/|$))?"  # /fr, /en-ca, or empty
ACTIVE_CURRENCY = re.compile(rb'Shopify\.currency\s*=\s*\{\s*"active"\s*:\s*"([A-Z]{3})"')


def is_password_page(url: str) -> bool:
    """Return whether `url` is the page to which a password-protected store redirects every request."""
    return bool(re.fullmatch(f"{MARKET_SUBFOLDER}/password/?", urlsplit(url).path))


class ShopifySpider(ApiSpider):
    """Read the catalog up to the first page that adds no product, because Shopify states no total."""

    name = "shopify"
    format_name = "Shopify catalogue"

    def __init__(self, job: CrawlJob, shop_url: str, home: Response | None = None) -> None:
        super().__init__(job)
        self.origin = get_origin(shop_url)
        self.subfolder = re.findall(f"^{MARKET_SUBFOLDER}", urlsplit(shop_url).path)[0]
        currency_match = home and ACTIVE_CURRENCY.search(home.body)  # products.json states no currency
        self.currency = currency_match[1].decode() if currency_match else None

    def generate_stages(self) -> Stages:
        yield [self.request_page(1)]

    def request_page(self, page: int) -> Request:
        path = f"{self.subfolder}/products.json?limit={PAGE_SIZE}&page={page}"
        meta = {"cache_entry": self.page_cache.get(path), "download_maxsize": MAX_LISTING_BYTES}
        cb_kwargs = {"page": page, "cache_key": path}
        return Request(self.origin + path, self.parse, errback=self.handle_error, meta=meta, cb_kwargs=cb_kwargs)

    def parse(self, response: Response, page: int, cache_key: str) -> Output:
        previous_count = len(self.item_ids)
        if response.status == 304:
            self.mark_detected()
            self.report.count_skipped(messages.UNCHANGED_PAGES())
            yield self.build_cached_item(cache_key, self.page_cache[cache_key])
            row_count = len(self.page_cache[cache_key].products)
        else:
            rows = get_nested(parse_json(response), "products")
            if page == 1 and not (isinstance(rows, list) and all(map(shopify.is_product, rows[:1]))):
                return
            if not isinstance(rows, list):
                raise FetchError(messages.NOT_A_PRODUCT_LIST(), response.url)
            self.mark_detected()
            market_url = self.origin + self.subfolder
            records = [
                record for row in get_objects(rows) for record in shopify.parse_product(row, market_url, self.currency)
            ]
            products = [(record.item_id, record.named_by) for record in records if isinstance(record, Product)]
            # A 304 response lists every cached product, so a page with a hidden product is never revalidated.
            has_hidden_product = any(isinstance(record, Product) and not record.listed for record in records)
            validators = {} if has_hidden_product else get_validators(response)
            entry = PageCacheEntry(response.url, validators, products, None, [])
            yield PageItem([record for record in records if record.item_id not in self.item_ids], {cache_key: entry})
            self.item_ids.update(item_id for item_id, _ in products)
            row_count = len(rows)
        if len(self.item_ids) == previous_count:
            if row_count >= PAGE_SIZE:
                raise FetchError(messages.REPEATED_PAGE(), response.url)
        elif page < MAX_PAGES:
            yield self.request_page(page + 1)
        elif row_count >= PAGE_SIZE:
            self.report.add_problem(messages.SHOPIFY_LIMIT(count=PAGE_SIZE * MAX_PAGES))
