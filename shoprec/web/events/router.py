"""The endpoint, which authorizes and limits a request and then waits for its commit."""

import logging
from datetime import tzinfo
from ipaddress import ip_address
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from shoprec.config.serving import ServeSettings
from shoprec.web.api.dispatch import DirectRoute
from shoprec.web.api.errors import HANDLED_ERRORS, build_error_response
from shoprec.web.api.schemas import Error
from shoprec.web.auth import TOKEN_HINT, AccessPolicy, UnauthorizedError
from shoprec.web.events import schemas
from shoprec.web.events.commit import GroupCommitter, LogUnavailableError
from shoprec.web.events.limits import RateLimiter, get_client_key, is_crawler
from shoprec.web.events.writer import Batch, LogWriter

OPAQUE_ORIGIN = "null"  # the origin of a sandboxed frame, such as Shopify's custom pixel
RELAY_HEADER = "x-shoprec-client"  # the address of a visitor whose events the shop's server forwards
MIN_REQUEST_COST = 5  # in events
UNAVAILABLE_RETRY_SECONDS = 10
PREFLIGHT_HEADERS = {"access-control-allow-headers": "content-type", "access-control-max-age": "86400"}
ERROR_DESCRIPTIONS = {
    400: "An event is malformed. None was stored.",
    401: "The request or one of its events needs the token. None was stored.",
    413: "The body is too large.",
    429: "The client has exceeded serve.events_per_minute. Retry-After has the delay.",
    503: "The events were not stored. Retry-After has the delay.",
}

logger = logging.getLogger(__name__)


class EventReceiver:
    """The endpoint's state."""

    def __init__(self, database_path: Path, access: AccessPolicy, settings: ServeSettings, timezone: tzinfo) -> None:
        self.access = access
        self.timezone = timezone
        self.limiter = RateLimiter(settings.events_per_minute)
        self._settings = settings
        self._writer = LogWriter(database_path, settings.max_event_log_mb * 2**20)
        self.committer = GroupCommitter(self._writer)
        self._has_logged_proxy_warning = False

    def apply_settings(self, settings: ServeSettings, timezone: tzinfo) -> None:
        if settings.events_per_minute != self._settings.events_per_minute:
            self.limiter = RateLimiter(settings.events_per_minute)
        if settings.max_event_log_mb != self._settings.max_event_log_mb:
            self._writer.max_log_bytes = settings.max_event_log_mb * 2**20
        self._settings, self.timezone = settings, timezone

    async def receive_events(self, request: Request) -> Response:
        # A session cookie does not count: a browser would attach it to requests that a storefront page makes.
        has_token = self.access.has_token(request)
        relayed_host = request.headers.get(RELAY_HEADER) if has_token else None
        if has_token and relayed_host is None:
            events = schemas.parse_events(await read_body(request), self.timezone, is_trusted=True)
            return _build_receipt(await self.committer.commit_batch(Batch(events, None)), len(events))

        is_public = "authorization" not in request.headers and self.is_allowed_origin(request.headers.get("origin"))
        if not (has_token or is_public):
            raise UnauthorizedError(
                f"This request needs the token. {TOKEN_HINT}, or add this page's origin to serve.origins."
            )
        client = self._identify_client(request) if relayed_host is None else get_client_key(relayed_host)
        if retry_seconds := self.limiter.get_retry_seconds(client):
            return _build_retry_response(429, "This client has sent too many events. Try again later.", retry_seconds)
        self.limiter.consume_tokens(client, MIN_REQUEST_COST)
        events = schemas.parse_events(await read_body(request), self.timezone, is_trusted=False)
        self.limiter.consume_tokens(client, max(len(events) - MIN_REQUEST_COST, 0))
        for index, event in enumerate(events):
            if name := event.find_trusted_field():
                raise UnauthorizedError(f"{schemas.describe_field(index, name)} needs the token. {TOKEN_HINT}.")
        if is_crawler(request.headers.get("user-agent", "")):
            return _build_receipt(0, len(events))
        return _build_receipt(await self.committer.commit_batch(Batch(events, client)), len(events))

    def is_allowed_origin(self, origin: str | None) -> bool:
        return bool(self.access.origins) and origin in (None, OPAQUE_ORIGIN, *self.access.origins)

    def _identify_client(self, request: Request) -> str:
        """Return the key of the peer, which is the address in X-Forwarded-For only behind `serve.trusted_proxies`."""
        host = request.client.host if request.client else ""
        client = get_client_key(host)
        if client and not self._has_logged_proxy_warning and ip_address(host).is_private:
            self._has_logged_proxy_warning = True
            logger.warning(
                "Events are arriving from a private address. If that is a reverse proxy, have it set X-Forwarded-For"
                " and name it in serve.trusted_proxies. Until then, all of its visitors count as one client."
            )
        return client


router = APIRouter(route_class=DirectRoute)


@router.options("/api/events", include_in_schema=False)
@router.post(
    "/api/events",
    operation_id="events",
    status_code=202,
    response_model=schemas.Receipt,
    responses={code: {"model": Error, "description": text} for code, text in ERROR_DESCRIPTIONS.items()},
    openapi_extra={
        "security": [{"token": []}, {}],
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {
                    "schema": {
                        "type": "array",
                        "minItems": 1,
                        "maxItems": schemas.MAX_BATCH_LENGTH,
                        "items": schemas.Event.model_json_schema(),
                    }
                }
            },
        },
    },
)
async def post_events(request: Request) -> Response:
    """Store a batch of events. Without the token, only anonymous views, carts, impressions and clicks are allowed."""
    receiver: EventReceiver = request.app.state.event_receiver
    try:
        if request.method == "OPTIONS":
            response = Response(status_code=204, headers=PREFLIGHT_HEADERS)
        else:
            response = await receiver.receive_events(request)
    except LogUnavailableError as error:
        response = _build_retry_response(503, str(error), UNAVAILABLE_RETRY_SECONDS)
    except HANDLED_ERRORS as error:
        response = await build_error_response(request, error)
    except ClientDisconnect:
        response = Response(status_code=400)
    if (origin := request.headers.get("origin")) and receiver.is_allowed_origin(origin):
        response.headers.update({"access-control-allow-origin": origin, "access-control-expose-headers": "retry-after"})
    return response


async def read_body(request: Request, max_bytes: int = schemas.MAX_BODY_BYTES) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise HTTPException(413, f"The body exceeds {max_bytes} bytes. Send less at once")
    return bytes(body)


def _build_receipt(accepted_count: int, event_count: int) -> Response:
    return JSONResponse({"accepted": accepted_count, "ignored": event_count - accepted_count}, 202)


def _build_retry_response(status_code: int, message: str, retry_seconds: int) -> Response:
    return JSONResponse({"error": message}, status_code, {"retry-after": str(retry_seconds)})
