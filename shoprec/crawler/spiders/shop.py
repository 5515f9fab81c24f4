"""The entry point of a crawl."""

from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import Any, Self
from urllib.parse import urlsplit

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.http import Response
from scrapy.robotstxt import RobotParser
from twisted.python.failure import Failure

from shoprec.crawler.exceptions import FetchError, PageError, translate_failure
from shoprec.crawler.frontier import Link
from shoprec.crawler.spiders.base import ApiSpider, BaseSpider, Stages
from shoprec.crawler.spiders.shopify import ShopifySpider, is_password_page
from shoprec.crawler.spiders.site import SiteSpider
from shoprec.crawler.spiders.woocommerce import WooCommerceSpider
from shoprec.crawler.spiders.woocommerce_orders import WooCommerceOrderSpider
from shoprec.crawler.state import CrawlJob
from shoprec.messages import crawls as messages
from shoprec.messages.formats import describe_format

MAX_SCHEDULED_REQUESTS = 1000  # bounds memory for a large sitemap


class ShopSpider(BaseSpider):
    """Fetch the home page, then delegate to the first API spider that detects its platform, or else to `SiteSpider`."""

    name = "shop"
    home_response: Response | None = None
    start_error: PageError | None = None

    def __init__(self, job: CrawlJob) -> None:
        super().__init__(job)
        self.sitemap_urls: dict[str, list[str]] = {}  # from robots.txt, by host and port
        self.batches = self.generate_batches()

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider.spider_idle, signals.spider_idle)
        crawler.signals.connect(spider.robots_parsed, signals.robots_parsed)
        return spider

    async def start(self) -> AsyncIterator[Request]:
        for request in next(self.batches):
            yield request

    def spider_idle(self) -> None:
        """Schedule the next batch of requests, or let the spider close if there is none."""
        try:
            requests = next(self.batches, [])
        except Exception:  # Scrapy would only log it, and close the spider as finished
            self.report.handle_internal_error(Failure())  # type: ignore[no-untyped-call]
        for request in requests:
            self.crawler.engine.crawl(request)
        if requests:
            raise DontCloseSpider

    def robots_parsed(self, robotparser: RobotParser, request: Request) -> None:
        self.sitemap_urls[urlsplit(request.url).netloc] = list(robotparser.sitemaps())

    def generate_batches(self) -> Iterator[list[Request]]:
        for stage in map(iter, self.generate_stages()):
            while requests := list(islice(stage, MAX_SCHEDULED_REQUESTS)):
                yield requests

    def generate_stages(self) -> Stages:
        url, source = self.job.url, self.job.source
        if self.job.is_preview:
            site = self.create_spider(SiteSpider, url, None, [])
            yield [Request(url, site.parse, errback=self.handle_start_error, cb_kwargs={"link": Link(url)})]
            self.report_unread_page(self.start_error)
            return
        yield [home_request := Request(url, self.parse, errback=self.handle_start_error)]
        url = (self.home_response or home_request).url
        if is_password_page(url):
            self.report.add_failure(messages.PASSWORD_PROTECTED(url=self.job.url))
            return
        shopify = self.create_spider(ShopifySpider, url, self.home_response)
        woocommerce = self.create_spider(WooCommerceSpider, url, self.home_response)
        for spider in () if source.selectors else (woocommerce, shopify):
            yield from spider.generate_stages()
            if self.confirm_platform(spider):
                break
        else:
            sitemap_urls = self.sitemap_urls.get(urlsplit(url).netloc, [])
            site = self.create_spider(SiteSpider, url, self.home_response, sitemap_urls)
            yield from site.generate_stages()
            if isinstance(self.start_error, FetchError) or not site.item_ids:
                self.report_unread_page(self.start_error)
        if source.key_env:
            yield from self.create_spider(WooCommerceOrderSpider, woocommerce.api_root).generate_stages()

    def parse(self, response: Response) -> None:
        self.home_response = response

    def handle_start_error(self, failure: Failure) -> None:
        self.start_error = translate_failure(failure)  # an API or a sitemap may still answer

    def confirm_platform(self, spider: ApiSpider) -> bool:
        """Return whether the shop is on the platform of `spider`, and report the loss of the previous crawl's API."""
        if spider.is_detected or self.job.state.format_name != spider.format_name:
            return spider.is_detected
        if spider.probe_error:  # pages yield other product ids than an API, so a transient error must not switch format
            self.report_unread_page(spider.probe_error)
            return True
        self.report.add_problem(messages.API_GONE(format_name=describe_format(spider.format_name)))
        return False

    def report_unread_page(self, error: PageError | None) -> None:
        if isinstance(error, FetchError):
            self.report.add_error(error)
        elif error:
            self.report.add_failure(messages.START_PAGE_SKIPPED(url=error.url, reason=error.reason))
