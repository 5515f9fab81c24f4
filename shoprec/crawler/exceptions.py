"""The reasons why a page is not read. A crawl is aborted with Scrapy's `CloseSpider`, whose reason the user sees."""

from typing import Any

from scrapy import Request, exceptions

from shoprec.crawler.settings import MAX_PAGE_BYTES
from shoprec.messages import crawls as messages

BLOCK_STATUSES = {401, 403, 406, 418, 429, 451}
NETWORK_ERROR_REASONS = {
    exceptions.CannotResolveHostError: messages.UNKNOWN_HOST(),
    exceptions.DownloadConnectionRefusedError: messages.CONNECTION_REFUSED(),
    exceptions.DownloadTimeoutError: messages.TIMEOUT(),
    exceptions.DownloadFailedError: messages.CONNECTION_DROPPED(),
    exceptions.ResponseDataLossError: messages.CONNECTION_DROPPED(),
    exceptions.DecompressionError: messages.DECOMPRESSION_FAILED(),
    OSError: messages.CONNECTION_FAILED(),
}
NETWORK_ERRORS = tuple(NETWORK_ERROR_REASONS)


class PageError(exceptions.IgnoreRequest):
    """A page that was not read. `status` is 0 unless an HTTP status is the cause."""

    def __init__(self, reason: str, url: str, status: int = 0) -> None:
        super().__init__(f"{url}: {reason}")
        self.reason, self.url, self.status = reason, url, status

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410)


class PageSkipped(PageError):
    """The page is missing or out of scope. The crawl can be complete without it."""


class FetchError(PageError):
    """The page may contain products that were not seen, so the crawl is incomplete."""

    @property
    def is_block(self) -> bool:
        return self.status in BLOCK_STATUSES

    def format_message(self, page_count: int = 1) -> str:
        """Describe this error, which occurred on `page_count` pages, to the user."""
        pages = (
            messages.UNREAD_PAGES(url=self.url, count=page_count - 1)
            if page_count > 1
            else messages.UNREAD_PAGE(url=self.url)
        )
        if self.is_block:
            return messages.BLOCKED(pages=pages, reason=self.reason)
        return messages.INCOMPLETE(pages=pages, reason=self.reason)


class ChallengeError(FetchError):
    """The response is a CAPTCHA or another bot challenge."""

    is_block = True


def translate_exception(error: BaseException, request: Request) -> PageError:
    """Convert an exception from the download or callback of `request` to a `PageError`."""
    if isinstance(error, PageError):
        return error
    if isinstance(error, exceptions.DownloadCancelledError | exceptions.IgnoreRequest):  # before or after decompression
        reason = messages.PAGE_TOO_LARGE(megabytes=request.meta.get("download_maxsize", MAX_PAGE_BYTES) // 2**20)
    elif not isinstance(error, NETWORK_ERRORS):
        reason = messages.PARSER_FAILED(error_type=type(error).__name__)
    elif "certificate" in str(error).lower() or "VerificationError" in str(error):
        reason = messages.INVALID_CERTIFICATE()
    else:
        reason = next(text for error_type, text in NETWORK_ERROR_REASONS.items() if isinstance(error, error_type))
    return FetchError(reason, request.url)


def translate_failure(failure: Any) -> PageError:
    """Convert the argument of an errback, a Twisted `Failure` with a `request` attribute, to a `PageError`."""
    return translate_exception(failure.value, failure.request)
