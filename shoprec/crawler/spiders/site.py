"""HTML product pages and their review pages."""

import re
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from zoneinfo import ZoneInfo

from scrapy import Request
from scrapy.http import Response, TextResponse
from twisted.python.failure import Failure
from tzlocal import get_localzone

from shoprec.crawler.exceptions import ChallengeError, PageError, PageSkipped, translate_failure
from shoprec.crawler.extraction.page import Page, extract_alternates
from shoprec.crawler.frontier import Frontier, Link
from shoprec.crawler.identity import ProductIdResolver
from shoprec.crawler.items import PageItem
from shoprec.crawler.middlewares.cache import get_validators
from shoprec.crawler.middlewares.errors import raise_for_status
from shoprec.crawler.reviews import ReviewTracker
from shoprec.crawler.spiders.base import BaseSpider, Output, Stages
from shoprec.crawler.spiders.sitemaps import SitemapUrlSpider
from shoprec.crawler.state import WEB_PAGES_FORMAT, CrawlJob, PageCacheEntry
from shoprec.crawler.translations import TranslationIndex
from shoprec.crawler.utils import get_site, get_url_key, send_message
from shoprec.messages import MessageTemplate
from shoprec.messages import crawls as messages
from shoprec.records.source import Alias, Product, Review

CHALLENGE_TITLE = re.compile(
    r"captcha|just a moment|access denied|attention required|are you (a )?(human|robot)|robot check|security check"
    r"|verify you|验证码|安全验证|人机验证|访问受限",
    re.IGNORECASE,
)
LOGIN_PATH = re.compile(r"/(log-?in|sign-?in|password|captcha|challenge)\b", re.IGNORECASE)
MAX_FORBIDDEN_SHARE = 0.1  # of the product count; more 403 responses are a block, and fewer are private pages


def is_login_redirect(response: Response) -> bool:
    assert response.request
    requested_urls = response.request.meta.get("redirect_urls")
    return bool(
        requested_urls
        and LOGIN_PATH.search(get_url_key(response.url))
        and not LOGIN_PATH.search(get_url_key(requested_urls[0]))
    )


@dataclass
class ReviewQueue:
    """The unread review pages of one product, and the contents of those already read."""

    item_id: str
    urls: deque[str]
    seen_contents: set[tuple[Review, ...]] = field(default_factory=set)


class SiteSpider(BaseSpider):
    """Read the pages in the sitemaps. If those are incomplete or have no product, follow links from the home page."""

    name = "site"
    follows_links = False
    has_unseen_links = False  # an unchanged or inaccessible page does not reveal its links

    def __init__(self, job: CrawlJob, shop_url: str, home: Response | None, sitemap_urls: list[str]) -> None:
        super().__init__(job)
        self.shop_url, self.home, self.sitemap_urls = shop_url, home, sitemap_urls
        self.site, self.selectors = get_site(shop_url), job.source.selectors
        # In a container, the local time zone often has no name.
        self.timezone = get_localzone() if job.timezone == "local" else ZoneInfo(job.timezone)
        self.previous_pages = [entry for entry in self.page_cache.values() if entry.title is not None]
        self.id_resolver, self.frontier = ProductIdResolver(self.previous_pages), Frontier()
        self.extracted_urls: set[str] = set()
        self.extracted_item_ids: set[str] = set()
        self.review_page_keys: set[str] = set()
        self.review_tracker = ReviewTracker(job.state)
        self.translations = TranslationIndex(shop_url, home, self.id_resolver.pages_by_key)
        self.emptied_urls: list[str] = []  # had a product in the previous crawl, and show none now
        self.forbidden_errors: list[PageError] = []

    def generate_stages(self) -> Stages:
        send_message("format", WEB_PAGES_FORMAT)
        sitemaps = self.create_spider(SitemapUrlSpider, self.shop_url, self.sitemap_urls)
        if not (self.selectors and self.selectors.follow):
            yield from sitemaps.generate_stages()
            self.translations.sitemap_alternates = sitemaps.alternates
            # New pages first, then the least recently read, so that successive partial crawls cover the shop.
            ranks = {url_key: rank for rank, url_key in enumerate(self.page_cache)}
            yield self.request_unseen_pages(sorted(sitemaps.page_urls, key=lambda url: ranks.get(get_url_key(url), -1)))
            self.has_unseen_links = "sitemap" in self.job.state.cursors  # some products may have no inbound link
        if not (sitemaps.is_complete and self.item_ids):
            yield from self.generate_link_stages()
        yield from self.generate_review_stages()
        if len(self.forbidden_errors) > MAX_FORBIDDEN_SHARE * len(self.item_ids):
            for error in self.forbidden_errors:
                self.report.add_error(error)
        elif self.forbidden_errors:
            self.report.count_skipped(
                messages.SKIPPED_PAGES(reason=messages.CLOSED_WITH_STATUS(status=403)), len(self.forbidden_errors)
            )
        if len(self.emptied_urls) > len(self.previous_pages) / 2 >= 1:
            self.report.add_failure(messages.EMPTIED_PAGES(count=len(self.emptied_urls), url=self.emptied_urls[0]))

    def generate_link_stages(self) -> Stages:
        self.follows_links, self.frontier = True, Frontier()
        self.frontier.mark_seen(self.shop_url)
        if self.home:
            yield [self.request_page(Link(self.shop_url), replay=self.home)]
        yield from self.drain_frontier()
        if discarded_links := self.frontier.discard_links():
            self.report.count_skipped(messages.DISCARDED_LINKS(), len(discarded_links))
        if discarded_links or self.has_unseen_links:  # no product is delisted because a link to it was not seen
            yield self.request_unseen_pages(entry.url for entry in self.previous_pages)
            yield from self.drain_frontier()

    def generate_review_stages(self) -> Stages:
        """Download the unchanged pages of each changed product, then report the products that were read in full."""
        tracker = self.review_tracker
        yield (
            self.request_page(Link(url), cache_entry=None)
            if cache_key == get_url_key(url)
            else self.request_reviews(url, ReviewQueue(item_id, deque()), cache_key, None)
            for item_id, cache_key, url in tracker.find_pages_to_download()
        )
        item_ids = tracker.get_complete_item_ids()
        has_tag_selector = self.selectors and (self.selectors.tag or self.selectors.complaint_tag)
        review_item_ids = list(filter(tracker.has_all_reviews, item_ids))
        send_message("complete_items", review_item_ids, item_ids if has_tag_selector else [])
        send_message("state", {}, tracker.build_cleared_cursors(item_ids))

    def drain_frontier(self) -> Stages:
        while links := self.frontier.pop_links():
            yield map(self.request_page, links)

    def request_unseen_pages(self, urls: Iterable[str]) -> Iterator[Request]:
        return map(self.request_page, [Link(url) for url in urls if self.frontier.mark_seen(url)])

    def request_page(self, link: Link, **meta: object) -> Request:
        entry = self.page_cache.get(get_url_key(link.url))
        if entry and (entry.products or not self.follows_links):  # a listing is read for its links, which a 304 lacks
            meta.setdefault("cache_entry", entry)
        errback = partial(self.handle_page_error, link=link)
        return Request(link.url, self.parse, errback=errback, meta=meta, cb_kwargs={"link": link})

    async def parse(
        self, response: Response, link: Link, is_primary: bool = False
    ) -> AsyncIterator[PageItem | Request]:
        """Read one page. With `is_primary`, the page is not treated as a translation of another."""
        url_key = get_url_key(link.url)
        if is_login_redirect(response):
            raise PageSkipped(messages.LOGIN_REQUIRED(), link.url)
        if response.status == 304:
            entry, self.has_unseen_links = self.page_cache[url_key], True
            self.report.count_skipped(messages.UNCHANGED_PAGES())
            previous_count = len(self.item_ids)
            item, urls = self.build_cached_item(url_key, entry), []
            for item_id, _ in entry.products:
                self.review_tracker.add_unchanged_page(item_id, url_key, link.url)
        else:
            page, product, is_translation = self.parse_html(response), None, False
            if page.has_product():
                alternates = self.translations.get_alternates(
                    response.url, extract_alternates(page.root, page.base_url)
                )
                primary_url = self.translations.select_primary_url(alternates, response.url, page.url)
                if primary_url and not (is_primary or self.job.is_preview):
                    async for output in self.read_primary_page(link._replace(url=primary_url)):
                        yield output
                    product = self.translations.get_product(primary_url, response.url, page.url)
                    is_translation = product is not None
                if not product:
                    product = await self.identify_product(page.extract_product(), response.url)
                    self.translations.add_primary_page(response.url, product, alternates)
            previous_count = len(self.item_ids)
            item, entry = self.extract_page(page, product, response, url_key, is_translation)
            urls = page.extract_links() if self.follows_links else []
        for url in entry.review_links:
            self.frontier.mark_seen(url)
        for url in urls:
            if url not in self.extracted_urls and get_site(url) == self.site:
                self.frontier.add_link(url, link)
        self.extracted_urls.update(urls)
        if len(self.item_ids) > previous_count:
            self.frontier.reset_budgets(link)
        yield item
        if entry.review_links:
            for request in self.request_next_reviews(ReviewQueue(entry.products[0][0], deque(entry.review_links))):
                yield request

    async def read_primary_page(self, link: Link) -> AsyncIterator[PageItem | Request]:
        """Read the primary language version of a product before its translation, unless it was read or is gone."""
        if not self.translations.has_primary_page(link.url):
            with suppress(PageSkipped):
                raise_for_status(response := await Request(link.url))
                self.frontier.mark_seen(link.url)
                async for output in self.parse(response, link, is_primary=True):
                    yield output

    def handle_page_error(self, failure: Failure, link: Link) -> Output:
        """Record the error. A known product whose page is inaccessible, but not gone, stays listed."""
        error, url_key = translate_failure(failure), get_url_key(link.url)
        self.record_error(error, messages.SKIPPED_PAGES)
        if not error.is_gone:
            self.review_tracker.add_failed_page(url_key)
        if error.status == 403 or (isinstance(error, PageSkipped) and not error.is_gone):
            self.has_unseen_links = True
            if (entry := self.page_cache.get(url_key)) and entry.products:
                self.emptied_urls.append(link.url)
                yield self.build_cached_item(url_key, entry)

    def record_error(self, error: PageError, describe_pages: MessageTemplate) -> None:
        if isinstance(error, PageSkipped):
            self.report.count_skipped(describe_pages(reason=error.reason))
        elif error.status == 403 and not self.job.is_preview:
            self.forbidden_errors.append(error)
        else:
            self.report.add_error(error)

    def parse_html(self, response: Response) -> Page:
        if not isinstance(response, TextResponse):
            raise PageSkipped("not HTML", response.url)
        page = Page(response.text, response.url, self.timezone, self.selectors)
        if CHALLENGE_TITLE.search(page.root.findtext(".//title") or "") and not page.has_product():
            raise ChallengeError(messages.CHALLENGE(), response.url)
        return page

    async def identify_product(self, product: Product, url: str) -> Product:
        """Assign the product's id. It inherits the id of a previous page that is gone or redirects to `url`."""
        if previous_page := self.id_resolver.find_previous_page(product, url):
            try:
                raise_for_status(response := await Request(previous_page.url))
                has_moved = get_url_key(response.url) == get_url_key(url)
            except PageSkipped as error:
                has_moved = error.is_gone
            if has_moved:
                self.id_resolver.register_page(previous_page._replace(url=url, title=product.title or ""))
        return self.id_resolver.assign_id(product, url)

    def extract_page(
        self, page: Page, product: Product | None, response: Response, url_key: str, is_translation: bool
    ) -> tuple[PageItem, PageCacheEntry]:
        url, validators = response.url, get_validators(response)
        if not product:
            if (previous := self.page_cache.get(url_key)) and previous.products and previous.url == url:
                self.emptied_urls.append(url)
                self.review_tracker.add_failed_page(url_key)
            entry = PageCacheEntry(url, validators, [], None, [])
            return PageItem([], {url_key: entry} if validators else {}), entry
        records = page.extract_records(product)
        if product.item_id in self.extracted_item_ids:  # the same product at another URL
            records = [record for record in records if isinstance(record, Alias | Review)]
        self.extracted_item_ids.add(product.item_id)
        self.item_ids.add(product.item_id)
        products, review_links = [(product.item_id, product.named_by)], page.extract_review_links()
        title = None if is_translation else product.title or ""  # a translation does not determine the product's id
        entry = PageCacheEntry(url, validators, products, title, review_links, product.sku)
        self.review_tracker.add_stated_total(product.item_id, page.extract_review_total())
        return self.review_tracker.build_item(product.item_id, records, url_key, entry), entry

    def request_next_reviews(self, queue: ReviewQueue) -> Iterator[Request]:
        """Yield a request for the first unread page in `queue`, if any. It precedes other products' pages."""
        while queue.urls:
            url = queue.urls.popleft()
            cache_key = f"reviews of {queue.item_id} at {get_url_key(url)}"
            if get_site(url) != self.site:
                self.report.count_skipped(messages.SKIPPED_REVIEW_PAGES(reason=messages.OFF_SITE()))
            elif cache_key not in self.review_page_keys:
                self.review_page_keys.add(cache_key)
                self.frontier.mark_seen(url)
                yield self.request_reviews(url, queue, cache_key, self.page_cache.get(cache_key))
                return

    def request_reviews(self, url: str, queue: ReviewQueue, cache_key: str, entry: PageCacheEntry | None) -> Request:
        errback = partial(self.handle_reviews_error, queue=queue, cache_key=cache_key)
        meta, kwargs = {"cache_entry": entry}, {"queue": queue, "cache_key": cache_key}
        return Request(url, self.parse_reviews, errback=errback, meta=meta, cb_kwargs=kwargs, priority=1)

    def parse_reviews(self, response: Response, queue: ReviewQueue, cache_key: str) -> Output:
        if is_login_redirect(response):
            raise PageSkipped(messages.LOGIN_REQUIRED(), response.url)
        if response.status == 304:
            self.report.count_skipped(messages.UNCHANGED_PAGES())
            yield self.build_cached_item(cache_key, entry := self.page_cache[cache_key])
            self.review_tracker.add_unchanged_page(queue.item_id, cache_key, response.url)
        else:
            page = self.parse_html(response)
            reviews = tuple(page.extract_reviews(queue.item_id))
            # Past the last page, sites keep linking to a next page that is empty or repeated.
            links = page.extract_review_links() if reviews and reviews not in queue.seen_contents else []
            queue.seen_contents.add(reviews)
            entry = PageCacheEntry(response.url, get_validators(response), [], None, links)
            yield self.review_tracker.build_item(queue.item_id, reviews, cache_key, entry)
        queue.urls += entry.review_links
        yield from self.request_next_reviews(queue)

    def handle_reviews_error(self, failure: Failure, queue: ReviewQueue, cache_key: str) -> Output:
        self.record_error(error := translate_failure(failure), messages.SKIPPED_REVIEW_PAGES)
        if cache_key in self.page_cache or not error.is_gone:  # many sites link to a missing page after the last one
            self.review_tracker.failed_item_ids.add(queue.item_id)
        if isinstance(error, PageSkipped):
            yield from self.request_next_reviews(queue)
