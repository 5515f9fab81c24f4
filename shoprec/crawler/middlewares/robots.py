"""robots.txt, as RFC 9309 specifies it."""

from scrapy import Request
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.robotstxt import RobotParser

from shoprec.crawler.exceptions import PageSkipped, translate_exception
from shoprec.crawler.utils import get_origin
from shoprec.messages import crawls as messages


class RobotsRulesMiddleware(RobotsTxtMiddleware):
    """Raise `PageSkipped` for a disallowed URL, so that errbacks can tell it from a failed download."""

    def process_request_2(self, rp: RobotParser | None, request: Request) -> None:
        try:
            super().process_request_2(rp, request)
        except IgnoreRequest:
            raise PageSkipped(messages.DISALLOWED(), request.url) from None


class UnreachableRobotsMiddleware:
    """Refuse every request once robots.txt has failed with a server or network error. Scrapy would allow them all."""

    error_message: str | None = None

    def process_request(self, request: Request) -> None:
        if self.error_message:
            raise CloseSpider(self.error_message)

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status == 200 or not request.meta.get("is_robotstxt_request"):
            return response
        if response.status == 429 or not 400 <= response.status < 500:
            self.record_error(request, messages.HTTP_STATUS(status=response.status))
        return response.replace(body=b"")  # Scrapy would parse the error page as rules

    def process_exception(self, request: Request, exception: Exception) -> None:
        if request.meta.get("is_robotstxt_request") and not isinstance(exception, PageSkipped):
            self.record_error(request, translate_exception(exception, request).reason)

    def record_error(self, request: Request, reason: str) -> None:
        self.error_message = messages.ROBOTS_UNREADABLE(origin=get_origin(request.url), reason=reason)
