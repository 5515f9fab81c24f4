"""Scrapy extensions."""

from collections import defaultdict

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers
from scrapy.utils.asyncio import create_looping_call
from twisted.python.failure import Failure

from shoprec.crawler.exceptions import FetchError, PageError
from shoprec.crawler.utils import Component, send_message
from shoprec.messages import crawls as messages

PROGRESS_INTERVAL_SECONDS = 5
MEDIA_TYPES = (b"image/", b"video/", b"audio/", b"font/", b"application/pdf", b"application/zip")


class CrawlReport(Component):
    """Report stats, problems and completeness to the parent. Scrapy's `finished` reason ignores errors."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.errors: dict[str, list[FetchError]] = defaultdict(list)  # by reason
        self.is_complete = True
        self.progress_task = create_looping_call(lambda: send_message("progress", self.stats.get_stats()))
        crawler.signals.connect(self.spider_opened, signals.spider_opened)
        crawler.signals.connect(self.spider_closed, signals.spider_closed)
        crawler.signals.connect(self.handle_internal_error, signals.spider_error)
        crawler.signals.connect(self.handle_internal_error, signals.item_error)

    def count_skipped(self, reason: str, page_count: int = 1) -> None:
        send_message("skipped", reason, page_count)

    def add_problem(self, message: str) -> None:
        """Show `message` to the user and mark the crawl incomplete, so that it delists nothing."""
        self.is_complete = False
        send_message("problem", message)

    def add_failure(self, message: str) -> None:
        """Like `add_problem`, for a source that was blocked or unreadable. The command then exits with status 1."""
        self.is_complete = False
        send_message("failure", message)

    def add_error(self, error: PageError) -> None:
        """Record that a required page was not read, even if it was only skipped."""
        reason = error.reason if isinstance(error, FetchError) else messages.PAGE_STATE(reason=error.reason)
        error_type = type(error) if isinstance(error, FetchError) else FetchError
        self.errors[reason].append(error_type(reason, error.url, error.status))  # a copy holds no traceback
        self.count_skipped(messages.UNREADABLE_PAGES())

    def handle_internal_error(self, failure: Failure) -> None:
        self.is_complete = False
        self.abort_crawl(messages.INTERNAL_ERROR(detail=repr(failure.value)))

    def spider_opened(self) -> None:
        self.progress_task.start(PROGRESS_INTERVAL_SECONDS, now=False)

    def spider_closed(self, reason: str) -> None:
        if self.stats.get_value("pages/over_limit"):  # the configured `max_pages` is not a fault of the source
            self.add_problem(reason)
        elif reason != "finished":
            self.add_failure(reason)
        for errors in self.errors.values():
            self.add_failure(errors[0].format_message(len(errors)))
        send_message("finished", self.stats.get_stats(), self.is_complete)


class MediaFilter(Component):
    """Stop the download of an image, video or other media file after its headers."""

    def __init__(self, crawler: Crawler) -> None:
        crawler.signals.connect(self.headers_received, signals.headers_received)

    def headers_received(self, headers: Headers) -> None:
        if (headers.get("Content-Type") or b"").lower().startswith(MEDIA_TYPES):
            raise StopDownload(fail=False)
