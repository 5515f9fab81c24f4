"""Where requests and credentials may go."""

from scrapy import Request
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from shoprec.config.sources import is_loopback
from shoprec.crawler.exceptions import FetchError, PageSkipped
from shoprec.crawler.extraction.page import resolve_url
from shoprec.crawler.utils import Component, get_header, get_origin, get_site
from shoprec.messages import crawls as messages


class SameSiteMiddleware(Component):
    """Allow only the host and port of `SOURCE_URL`, on every redirect hop.

    Scrapy's OffsiteMiddleware exempts `dont_filter` requests, and drops offsite redirects without an errback call.
    """

    def process_request(self, request: Request) -> None:
        source_url = self.settings["SOURCE_URL"]
        if get_site(request.url) == get_site(source_url):
            return
        # RFC 9309 follows a redirect of robots.txt to another host. A remote site must not name this machine.
        if not request.meta.get("is_robotstxt_request") or (is_loopback(request.url) and not is_loopback(source_url)):
            raise PageSkipped(messages.OFF_SITE(), request.url)


class CredentialScopeMiddleware(Component):
    """Send an Authorization header only to the exact origin of `SOURCE_URL`, and follow no redirect with it."""

    def process_request(self, request: Request) -> None:
        if "Authorization" in request.headers:
            source_url, origin = self.settings["SOURCE_URL"], get_origin(request.url)
            if origin.lower() != get_origin(source_url).lower():
                raise FetchError(messages.KEY_ORIGIN_MISMATCH(url=source_url, origin=origin), request.url)
            request.meta.update(dont_redirect=True, dont_obey_robotstxt=True)  # the key is the owner's permission


class HttpRedirectMiddleware(RedirectMiddleware):
    """Follow redirects to HTTP(S) URLs, without their fragments, and give each hop its own retries."""

    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        location = response.status in self.redirect_http_codes and get_header(response, "Location")
        if not location or request.meta.get("dont_redirect"):
            return response
        if not get_site(url := resolve_url(request.url, location) or ""):
            raise PageSkipped(messages.OFF_SITE(), request.url)
        try:
            redirected = super().process_response(request, response.replace(headers={"Location": url}))
        except IgnoreRequest:
            raise FetchError(messages.REDIRECT_LOOP(), request.url) from None
        redirected.meta.pop("retry_times", None)
        return redirected
