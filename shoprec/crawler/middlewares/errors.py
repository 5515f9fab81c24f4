"""Routing of error statuses and callback exceptions to errbacks."""

from typing import Any

from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from twisted.python.failure import Failure

from shoprec.crawler.exceptions import FetchError, PageSkipped
from shoprec.crawler.middlewares.cache import CONDITIONAL_HEADERS
from shoprec.messages import crawls as messages


class ErrbackMiddleware:
    """Call the errback for an unusable status, and for an exception in the callback, which then fails only one page."""

    def process_spider_input(self, response: Response) -> None:
        raise_for_status(response)

    def process_spider_exception(self, response: Response | None, exception: Exception) -> Any:
        if isinstance(exception, CloseSpider) or not (response and response.request and response.request.errback):
            return None
        failure: Any = Failure(exception)  # type: ignore[no-untyped-call]
        failure.request = response.request
        return response.request.errback(failure) or ()


def raise_for_status(response: Response) -> None:
    """Accept only 200, and 304 for a conditional request. Scrapy's HttpErrorMiddleware also accepts 202 and 206."""
    assert response.request
    status, request_headers = response.status, response.request.headers
    if status == 200 or (status == 304 and any(name in request_headers for name in CONDITIONAL_HEADERS)):
        return
    if status in (400, 401, 404, 405, 410) and "Authorization" not in request_headers:  # dead links, forms, accounts
        raise PageSkipped(
            messages.GONE() if status in (404, 410) else messages.CLOSED_WITH_STATUS(status=status),
            response.url,
            status,
        )
    raise FetchError(messages.HTTP_STATUS(status=status), response.url, status)
