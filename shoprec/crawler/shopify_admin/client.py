"""The GraphQL client: authentication, throttling, retries and pagination."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from time import monotonic, sleep
from typing import Any, Self

import httpx

from shoprec.config.secrets import get_secret
from shoprec.config.sources import Source, is_loopback
from shoprec.errors import InputError
from shoprec.messages import shopify as messages
from shoprec.parsing.json_values import get_nested, get_objects

API_VERSION = "2026-10"
MAX_ATTEMPTS = 5
MIN_THROTTLE_SECONDS = 0.1
MAX_REASON_LENGTH = 300
STORE_UNAVAILABLE_STATUSES = (402, 403, 404, 423)
PROTECTED_DATA_PATTERN = re.compile("not approved to|protected.customer.data", re.IGNORECASE)
OAUTH_ERROR_PATTERN = re.compile(r"shop_not_permitted|app_not_installed|application_cannot_be_found|invalid_\w+")
SCOPES_QUERY = "query Scopes { currentAppInstallation { accessScopes { handle } } }"

Node = dict[str, Any]


class ShopifyError(InputError):
    """A request failed. `code` is the GraphQL error's, such as `ACCESS_DENIED`, if there is one."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class AdminClient:
    """A connection to the store of `source`, which is usable for `source.max_minutes`. Use it as a context manager.

    `secret` is an access token or client secret to use in place of the one that `source` names.
    """

    def __init__(self, source: Source, shop_directory: Path, secret: str | None = None) -> None:
        self.source, self.url = source, source.origin
        self.served_version = API_VERSION  # differs once Shopify has retired API_VERSION
        secret_name = source.access_token_env or str(source.client_secret_env)
        self._secret = _validate_secret(secret_name, secret or get_secret(shop_directory, secret_name))
        self._access_token = self._secret if source.access_token_env else None
        self._deadline = monotonic() + source.max_minutes * 60
        # Redirects are not followed, so credentials reach only `url`.
        self.http = httpx.Client(timeout=source.timeout_seconds, trust_env=not is_loopback(self.url))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def execute_query(self, query: str, **variables: Any) -> Node:
        """Return the `data` of a query or mutation, or raise `ShopifyError`. The caller checks `userErrors`.

        A request is repeated after a network or server error, so a mutation must be safe to repeat.
        """
        attempts = count(1)
        while True:
            body = self._post_query(query, variables)
            errors = get_objects(body.get("errors"))
            codes = {get_nested(error, "extensions", "code") for error in errors}
            if "THROTTLED" in codes:
                self.wait_seconds(_compute_throttle_seconds(get_nested(body, "extensions", "cost")))
            elif "INTERNAL_SERVER_ERROR" in codes and (attempt := next(attempts)) < MAX_ATTEMPTS:
                self.wait_seconds(2**attempt)
            elif body.get("errors") or not isinstance(body.get("data"), dict):
                raise self._build_query_error(errors[0] if errors else {"message": body.get("errors", "no data")})
            else:
                return dict(body["data"])

    def iterate_nodes(self, query: str, path: Sequence[str], **variables: Any) -> Iterator[Node]:
        """Yield the `nodes` of every page of the connection at `path`, or none if its parent does not exist.

        `query` takes the cursor as `$after`, and selects `pageInfo { hasNextPage endCursor }`.
        """
        while connection := get_nested(self.execute_query(query, **variables), *path):
            yield from connection["nodes"]
            if not connection["pageInfo"]["hasNextPage"]:
                return
            variables["after"] = connection["pageInfo"]["endCursor"]

    def get_scopes(self) -> set[str]:
        """Return the app's access scopes. A `write_` scope implies its `read_` scope."""
        scopes = self.execute_query(SCOPES_QUERY)["currentAppInstallation"]["accessScopes"]
        return {name for scope in scopes for name in (scope["handle"], scope["handle"].replace("write_", "read_", 1))}

    def wait_seconds(self, seconds: float) -> None:
        """Sleep, or raise `ShopifyError` if that would pass the deadline."""
        if monotonic() + seconds > self._deadline:
            raise ShopifyError(messages.DEADLINE_EXCEEDED(minutes=self.source.max_minutes))
        if seconds:
            sleep(seconds)

    def _post_query(self, query: str, variables: Node) -> Node:
        """Return the response body. A token from client credentials expires, so it is renewed after HTTP 401."""
        for _ in range(1 if self.source.access_token_env else 2):
            self._access_token = self._access_token or self._request_access_token()
            response = self._post_with_retries(
                f"/admin/api/{API_VERSION}/graphql.json",
                json={"query": query, "variables": variables},
                headers={"X-Shopify-Access-Token": self._access_token},
            )
            if response.status_code != 401:
                break
            if self.source.client_id:
                self._access_token = None
        else:
            raise ShopifyError(messages.TOKEN_REJECTED(url=self.url))
        if response.is_redirect or response.status_code in STORE_UNAVAILABLE_STATUSES:
            raise ShopifyError(messages.STORE_UNAVAILABLE(url=self.url, status=response.status_code))
        self.served_version = response.headers.get("X-Shopify-API-Version", API_VERSION)
        if not (body := _parse_object(response)):
            raise ShopifyError(messages.REQUEST_FAILED(url=self.url, reason=f"HTTP {response.status_code}, not JSON"))
        return body

    def _request_access_token(self) -> str:
        form = {"grant_type": "client_credentials", "client_id": self.source.client_id, "client_secret": self._secret}
        response = self._post_with_retries("/admin/oauth/access_token", data=form)
        if access_token := _parse_object(response).get("access_token"):
            return str(access_token)
        match = OAUTH_ERROR_PATTERN.search(response.text)  # the body is JSON or HTML
        if match and match[0] == "shop_not_permitted":
            raise ShopifyError(messages.OTHER_ORGANIZATION(url=self.url))
        if match or response.status_code in (400, 401):
            reason = match[0] if match else f"HTTP {response.status_code}"
            raise ShopifyError(messages.CLIENT_REJECTED(url=self.url, reason=reason))
        raise ShopifyError(messages.STORE_UNAVAILABLE(url=self.url, status=response.status_code))

    def _post_with_retries(self, path: str, **options: Any) -> httpx.Response:
        delay_seconds = 0.0
        for attempt in range(MAX_ATTEMPTS):
            self.wait_seconds(delay_seconds)
            delay_seconds = 2**attempt
            try:
                response = self.http.post(self.url + path, **options)
            except httpx.RequestError as error:
                reason = str(error) or type(error).__name__
                continue
            if response.status_code != 429 and not response.is_server_error:
                return response
            reason = f"HTTP {response.status_code}"
            with suppress(KeyError, ValueError):
                delay_seconds = max(delay_seconds, float(response.headers["Retry-After"]))
        raise ShopifyError(messages.REQUEST_FAILED(url=self.url, reason=reason))

    def _build_query_error(self, error: Node) -> ShopifyError:
        reason, code = str(error.get("message"))[:MAX_REASON_LENGTH], get_nested(error, "extensions", "code")
        if PROTECTED_DATA_PATTERN.search(reason):
            return ShopifyError(messages.PROTECTED_DATA_DENIED(), "ACCESS_DENIED")
        if code == "ACCESS_DENIED":
            return ShopifyError(messages.ACCESS_DENIED(reason=reason.rstrip(".")), code)
        if self.served_version != API_VERSION:
            versions = {"version": API_VERSION, "served_version": self.served_version}
            return ShopifyError(messages.RETIRED_QUERY_FAILED(reason=reason, **versions), code)
        return ShopifyError(messages.QUERY_FAILED(reason=reason), code)


def check_user_errors(payload: Node) -> Node:
    """Return a mutation's `payload`, or raise `ShopifyError` with its first `userErrors { message }`."""
    if payload["userErrors"]:
        raise ShopifyError(messages.QUERY_FAILED(reason=payload["userErrors"][0]["message"]))
    return payload


def _validate_secret(name: str, secret: str) -> str:
    if not secret:
        raise ShopifyError(messages.MISSING_SECRET(name=name))
    if not re.fullmatch("[!-~]+", secret):
        raise ShopifyError(messages.MALFORMED_SECRET(name=name))
    return secret


def _parse_object(response: httpx.Response) -> Node:
    """Return the body if it is a JSON object, else an empty one."""
    with suppress(ValueError):
        if isinstance(body := response.json(), dict):
            return body
    return {}


def _compute_throttle_seconds(cost: Any) -> float:
    """Return the time until the leaky bucket holds the query's cost, or one second if `cost` does not tell."""
    try:
        status = cost["throttleStatus"]
        missing_points = cost["requestedQueryCost"] - status["currentlyAvailable"]
        return max(float(missing_points / status["restoreRate"]), MIN_THROTTLE_SECONDS)
    except (KeyError, TypeError, ZeroDivisionError):
        return 1
