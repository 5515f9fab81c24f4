"""Authenticated requests to WooCommerce's REST API."""

import json
import time
from contextlib import suppress
from typing import Any, Literal

import httpx
from scrapy.http import Response

from shoprec.config.sources import Source, is_confidential
from shoprec.crawler.middlewares.woocommerce_auth import AUTH_METHODS, REST_PATH_MARKER, build_authorization
from shoprec.crawler.settings import BOT_NAME
from shoprec.crawler.spiders.woocommerce import find_api_roots
from shoprec.crawler.spiders.wordpress import add_query
from shoprec.crawler.utils import get_site
from shoprec.errors import ShoprecError
from shoprec.messages import push as messages
from shoprec.parsing.json_values import get_nested
from shoprec.parsing.numbers import parse_count

PRODUCTS_ROUTE = "wc/v3/products"
MIN_WRITE_TIMEOUT_SECONDS = 120
MAX_REDIRECT_COUNT = 5
RETRY_DELAYS_SECONDS = (2, 10)
MAX_RETRY_DELAY_SECONDS = 60
# A write that ended in another status may have been applied, so the next push reads the product before repeating it.
RETRY_STATUSES = {"GET": (429, 500, 502, 503, 504), "POST": (429,)}

Method = Literal["GET", "POST"]


class WooCommerceClient:
    """A connection to the store of `source`. `key` is the secret that `key_env` names. Call `probe_api` first."""

    def __init__(self, source: Source, key_env: str, key: str) -> None:
        self.source, self.url, self.key_env = source, str(source.url), key_env
        self.consumer_key, _, self.consumer_secret = key.partition(":")
        if not (self.consumer_key and self.consumer_secret):
            raise ShoprecError(messages.KEY_MISSING(key_env=key_env))
        if not is_confidential(self.url):
            raise ShoprecError(messages.HTTPS_REQUIRED(url=self.url))
        self.http = httpx.Client(headers={"User-Agent": BOT_NAME})

    def close(self) -> None:
        self.http.close()

    def send_request(self, method: Method, route: str, query: dict[str, Any], body: object = None) -> Any:
        """Return the parsed JSON of a successful response, or None if it is not JSON."""
        response = self._send_with_retries(method, route, query, body)
        if method == "POST" and response.status_code == 401:  # the same key has just been accepted for reading
            raise ShoprecError(messages.KEY_READ_ONLY(key_env=self.key_env))
        self._check_status(response)
        return _parse_json(response)

    def build_response_error(self) -> ShoprecError:
        return ShoprecError(messages.RESPONSE_INVALID(url=self.url))

    def probe_api(self) -> None:
        """Find the API root, and an authentication method that the store accepts."""
        for api_root in self._find_api_roots():
            for auth_method in AUTH_METHODS:
                self.api_root, self.auth_method = api_root, auth_method
                response = self._send_with_retries("GET", PRODUCTS_ROUTE, {"per_page": 1, "_fields": "id"})
                if response.status_code != 401:
                    break
            if response.is_success and isinstance(_parse_json(response), list):
                return
            if response.is_error and response.status_code != 404:
                self._check_status(response)
        raise ShoprecError(messages.API_NOT_FOUND(url=self.url))

    def _find_api_roots(self) -> list[str]:
        """Return the possible API roots to which the key may be sent. Redirects are followed only within the site."""
        home = self._send_once("GET", self.url)
        for _ in range(MAX_REDIRECT_COUNT):
            if home.next_request and get_site(str(home.next_request.url)) == get_site(self.url):
                home = self._send_once("GET", str(home.next_request.url))
        page = Response(str(home.url), headers={"Link": home.headers.get_list("Link")}, body=home.content)
        return list(filter(is_confidential, find_api_roots(page.url, page)))

    def _check_status(self, response: httpx.Response) -> None:
        if response.status_code == 401:
            raise ShoprecError(messages.KEY_REJECTED(key_env=self.key_env))
        error_code = str(get_nested(_parse_json(response), "code"))
        if response.status_code == 403 and error_code.startswith("woocommerce_rest_"):
            raise ShoprecError(messages.USER_FORBIDDEN(key_env=self.key_env))
        if not response.is_success:
            raise ShoprecError(messages.HTTP_ERROR(url=self.url, status=str(response.status_code)))

    def _send_with_retries(
        self, method: Method, route: str, query: dict[str, Any], body: object = None
    ) -> httpx.Response:
        url = add_query(self.api_root + route, query) if query else self.api_root + route
        if REST_PATH_MARKER not in url:
            url = add_query(url, {"_route": REST_PATH_MARKER})
        retry_delays = iter(RETRY_DELAYS_SECONDS)
        while True:
            authorization = build_authorization(self.auth_method, self.consumer_key, self.consumer_secret, url, method)
            response = self._send_once(method, url, authorization, body)
            if response.status_code not in RETRY_STATUSES[method] or (delay := next(retry_delays, None)) is None:
                return response
            time.sleep(min(parse_count(response.headers.get("Retry-After")) or delay, MAX_RETRY_DELAY_SECONDS))

    def _send_once(self, method: Method, url: str, authorization: str = "", body: object = None) -> httpx.Response:
        time.sleep(self.source.delay_seconds or 0)
        timeout = max(self.source.timeout_seconds, MIN_WRITE_TIMEOUT_SECONDS if body else 0)
        headers = {"Authorization": authorization} if authorization else {}
        try:
            return self.http.request(method, url, headers=headers, json=body, timeout=timeout)
        except httpx.HTTPError as error:
            raise ShoprecError(messages.NO_RESPONSE(url=self.url, error=str(error) or type(error).__name__)) from None


def _parse_json(response: httpx.Response) -> Any:
    with suppress(ValueError):
        return json.loads(response.content)
    return None
