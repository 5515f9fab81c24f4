"""Limits that end a crawl."""

from scrapy import Request
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from shoprec.crawler.exceptions import NETWORK_ERRORS, FetchError, translate_exception
from shoprec.crawler.settings import RETRY_HTTP_CODES
from shoprec.crawler.utils import Component
from shoprec.messages import crawls as messages

MAX_CONSECUTIVE_FAILURES = 20


class PageLimitMiddleware(Component):
    """Send at most `MAX_PAGES` requests, retries aside. CLOSESPIDER_PAGECOUNT counts responses, so it overshoots."""

    def process_request(self, request: Request) -> None:
        if "retry_times" not in request.meta:
            if (page_count := self.stats.get_value("pages/requested", 0)) >= self.settings["MAX_PAGES"]:
                self.stats.inc_value("pages/over_limit")
                raise CloseSpider(messages.PAGE_LIMIT(count=page_count))
            self.stats.inc_value("pages/requested")


class FailureLimitMiddleware(Component):
    """Abort after `MAX_CONSECUTIVE_FAILURES` pages that answered 403 or exhausted their retries."""

    failure_count = 0

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status == 403 or response.status in RETRY_HTTP_CODES:
            self.count_failure(FetchError(messages.HTTP_STATUS(status=response.status), response.url, response.status))
        else:
            self.failure_count = 0
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if isinstance(exception, NETWORK_ERRORS):
            self.count_failure(FetchError(translate_exception(exception, request).reason, request.url))

    def count_failure(self, error: FetchError) -> None:
        self.failure_count += 1
        if self.failure_count >= MAX_CONSECUTIVE_FAILURES:
            self.abort_crawl(error.format_message(self.failure_count))
