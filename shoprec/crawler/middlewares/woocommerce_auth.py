"""Authentication with a WooCommerce REST API key."""

import os
from typing import Literal
from urllib.parse import urlsplit

from oauthlib import oauth1
from scrapy import Request
from scrapy.http import Response
from w3lib.http import basic_auth_header

from shoprec.crawler.exceptions import FetchError
from shoprec.crawler.utils import parse_json
from shoprec.messages import crawls as messages
from shoprec.messages.redaction import quote_input
from shoprec.parsing.json_values import get_nested

# WooCommerce accepts Basic only if WordPress detects TLS, and verifies an OAuth 1.0a signature against the scheme
# that WordPress detects. Behind a proxy, that is not the scheme of the request.
AUTH_METHODS = ("basic", "oauth_http", "oauth_https")
# WooCommerce looks for a key only if the request target contains this text, which a plain permalink lacks.
REST_PATH_MARKER = "wp-json/wc/"


def build_authorization(
    auth_method: str, key: str, secret: str, url: str, http_method: Literal["GET", "POST"] = "GET"
) -> str:
    """Return the Authorization header for one of `AUTH_METHODS`. A signature has a nonce, so call it for each retry."""
    if auth_method == "basic":
        return basic_auth_header(key, secret, encoding="utf-8").decode()
    signed_url = urlsplit(url)._replace(scheme=auth_method.removeprefix("oauth_")).geturl()
    client = oauth1.Client(key, secret, signature_method=oauth1.SIGNATURE_HMAC_SHA256)
    return str(client.sign(signed_url, http_method)[1]["Authorization"])


class KeyRejectedError(FetchError):
    """The shop refused an authenticated request. `advice` gives the cause and the next step."""

    advice = ""


class WooCommerceAuthMiddleware:
    """Authenticate a request with the key that `meta["key_env"]` names, by the first method that the shop accepts."""

    method_index = 0  # of the last accepted method

    def process_request(self, request: Request) -> Request | None:
        if "key_env" not in request.meta:
            return None
        if REST_PATH_MARKER not in request.url:
            return request.replace(url=f"{request.url}&_route={REST_PATH_MARKER}")
        key, secret = read_key(request.meta["key_env"])
        method = AUTH_METHODS[request.meta.setdefault("auth_method_index", self.method_index)]
        request.headers["Authorization"] = build_authorization(method, key, secret, request.url)
        return None

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if (index := request.meta.get("auth_method_index")) is None:
            return response
        if response.status not in (401, 403):
            self.method_index = index
            return response
        # The first error that WooCommerce's authentication raises is the most specific.
        body = request.meta.get("auth_error") or parse_json(response)
        is_auth_error = get_nested(body, "code") == "woocommerce_rest_authentication_error"
        if response.status == 401 and index + 1 < len(AUTH_METHODS):
            meta = request.meta | {"auth_method_index": index + 1, "auth_error": body if is_auth_error else None}
            return request.replace(meta=meta)
        error = KeyRejectedError(messages.HTTP_STATUS(status=response.status), response.url, response.status)
        error.advice = explain_rejection(request, response.status, body)
        raise error


def read_key(key_env: str) -> tuple[str, str]:
    """Return the consumer key and secret in the environment variable `key_env`. A missing part is empty."""
    key, _, secret = os.environ.get(key_env, "").strip().partition(":")
    return key, secret


def explain_rejection(request: Request, status: int, body: object) -> str:
    key_env, code = request.meta["key_env"], get_nested(body, "code")
    check_key = messages.CHECK_KEY(key_name=key_env)
    if code == "woocommerce_rest_authentication_error":
        reason = str(get_nested(body, "message")).partition(" - ")[0].rstrip(".")
        return messages.KEY_REJECTED(reason=quote_input(reason), advice=check_key)
    if code != "woocommerce_rest_cannot_view":
        return messages.API_BLOCKED(advice=check_key)
    if status == 403:
        return messages.KEY_NOT_PERMITTED(key_name=key_env)
    # An invalid key in an OAuth signature is an authentication error, so WooCommerce never read this one.
    remedies = [messages.PASS_HEADER()]
    if "rest_route=" in request.url:
        remedies.append(messages.CHANGE_PERMALINKS())
    if request.url.startswith("http:"):
        remedies.append(messages.USE_HTTPS())
    return messages.KEY_NOT_RECEIVED(key_name=key_env, names=remedies)
