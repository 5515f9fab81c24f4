"""Delays that the shop asks for. Both middlewares adjust the downloader slot that enforces DOWNLOAD_DELAY."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.robotstxt import RobotParser

from shoprec.crawler.exceptions import NETWORK_ERRORS
from shoprec.crawler.settings import BOT_NAME, RETRY_HTTP_CODES
from shoprec.crawler.utils import Component, get_header
from shoprec.messages import crawls as messages

DOWNLOAD_SLOT = "shop"  # one slot for the host with and without `www.`
MAX_WAIT_SECONDS = 15 * 60


class CrawlDelayMiddleware(Component):
    """Raise the download delay to the `Crawl-delay` of robots.txt."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.delay = self.settings.getfloat("DOWNLOAD_DELAY")
        crawler.signals.connect(self.robots_parsed, signals.robots_parsed)

    def robots_parsed(self, robotparser: RobotParser) -> None:
        self.delay = max(self.delay, robotparser.crawl_delay(BOT_NAME) or 0)
        downloader = self.crawler.engine.downloader
        downloader.per_slot_settings[DOWNLOAD_SLOT] = {"delay": self.delay}  # Scrapy recreates a slot that was idle
        downloader.slots[DOWNLOAD_SLOT].delay = self.delay

    def process_request(self, request: Request) -> None:
        if self.delay > MAX_WAIT_SECONDS:
            raise CloseSpider(messages.DELAY_TOO_LONG(seconds=self.delay))
        request.meta["download_slot"] = DOWNLOAD_SLOT


class RetryAfterMiddleware(Component):
    """Pause the whole crawl after a retryable error: for `Retry-After`, and at least for an exponential backoff."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.deadline = time.monotonic() + self.settings["MAX_CRAWL_SECONDS"]

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status in RETRY_HTTP_CODES:
            seconds = parse_retry_after(response)
            if seconds is None:
                seconds = 2 ** request.meta.get("retry_times", 0) if response.status == 429 else 0
            self.pause_downloads(request, seconds)
            if seconds > min(MAX_WAIT_SECONDS, self.deadline - time.monotonic()):
                self.abort_crawl(messages.WAIT_TOO_LONG(seconds=seconds))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if isinstance(exception, NETWORK_ERRORS):
            self.pause_downloads(request, 0)

    def pause_downloads(self, request: Request, min_seconds: float) -> None:
        """Postdate the slot's last request. Unlike `engine.pause`, this also delays requests already in the slot."""
        slot = self.crawler.engine.downloader.slots[DOWNLOAD_SLOT]
        slot.delay = slot.delay or 1e-6  # a slot without a delay ignores `lastseen`
        seconds = max(min_seconds, slot.delay * 2 ** (request.meta.get("retry_times", 0) + 1))
        slot.lastseen = max(slot.lastseen, time.monotonic() + seconds - slot.delay)


def parse_retry_after(response: Response) -> float | None:
    """Return `Retry-After` in seconds. A date is taken relative to the server's `Date` header."""
    value, server_date = get_header(response, "Retry-After"), get_header(response, "Date")
    with suppress(ValueError, OverflowError):
        if value[:1].isdigit():
            return float(value)
        now = parsedate_to_datetime(server_date).timestamp() if server_date else time.time()
        return parsedate_to_datetime(value).timestamp() - now
    return None
