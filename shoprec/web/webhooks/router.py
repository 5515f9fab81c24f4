"""The endpoints, which verify a delivery and respond once it is durable."""

import hmac
import logging
import re
import time
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from shoprec.errors import InputError, ShoprecError
from shoprec.messages.webhooks import SHOPIFY_SIGNATURE_WRONG, WOOCOMMERCE_SIGNATURE_WRONG
from shoprec.platforms import shopify_webhooks, woocommerce_webhooks
from shoprec.records.deliveries import Platform
from shoprec.services import webhooks
from shoprec.web.events.limits import RateLimiter
from shoprec.web.events.router import read_body
from shoprec.web.webhooks.worker import DeliveryWorker

MAX_BODY_BYTES = 8 * 2**20
PING_PATTERN = re.compile(rb"webhook_id=\d+")
RECORDED_REJECTIONS_PER_MINUTE = 20  # each is a write to the disk, and anyone can cause one

logger = logging.getLogger(__name__)


class Protocol(NamedTuple):
    """The differences between the platforms' requests."""

    platform: Platform
    signature_header: str
    topic_header: str
    topics: tuple[str, ...]
    signature_error: str


WOOCOMMERCE = Protocol(
    "WooCommerce",
    "x-wc-webhook-signature",
    "x-wc-webhook-topic",
    woocommerce_webhooks.TOPICS,
    WOOCOMMERCE_SIGNATURE_WRONG(),
)
SHOPIFY = Protocol(
    "Shopify",
    "x-shopify-hmac-sha256",
    "x-shopify-topic",
    shopify_webhooks.TOPICS + shopify_webhooks.REDUNDANT_TOPICS,
    SHOPIFY_SIGNATURE_WRONG(),
)


@asynccontextmanager
async def _manage_lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.rejection_limiter = RateLimiter(RECORDED_REJECTIONS_PER_MINUTE)
    app.state.delivery_worker = worker = DeliveryWorker(app.state.shop.folder)
    worker.start()
    yield
    worker.stop_thread()


router = APIRouter(prefix="/webhooks", include_in_schema=False, lifespan=_manage_lifespan)


@router.post("/woocommerce")
async def post_woocommerce_delivery(request: Request) -> Response:
    return await _receive_delivery(request, WOOCOMMERCE)


@router.post("/shopify")
async def post_shopify_delivery(request: Request) -> Response:
    return await _receive_delivery(request, SHOPIFY)


async def _receive_delivery(request: Request, protocol: Protocol) -> Response:
    observed_at = time.time()
    with suppress(ValueError):  # the same in every retry
        observed_at = datetime.fromisoformat(request.headers.get("x-shopify-triggered-at", "")).timestamp()
    try:
        body = await read_body(request, MAX_BODY_BYTES)
        if protocol is WOOCOMMERCE and PING_PATTERN.fullmatch(body):  # unsigned, and it requires status 200
            return JSONResponse({"queued": False})
        return await run_in_threadpool(_queue_delivery, request, protocol, body, observed_at)
    except InputError as error:
        return JSONResponse({"error": str(error)}, 400)
    except (ShoprecError, OSError) as error:
        logger.error("Cannot store a %s webhook delivery: %s", protocol.platform, error)
        return JSONResponse({"error": "The delivery was not stored. The server's log has the cause."}, 503)
    except ClientDisconnect:
        return Response(status_code=400)


def _queue_delivery(request: Request, protocol: Protocol, body: bytes, observed_at: float) -> Response:
    shop_directory, worker = request.app.state.shop.folder, request.app.state.delivery_worker
    settings, limiter = request.app.state.settings, request.app.state.rejection_limiter
    topic, signature = (request.headers.get(name, "") for name in (protocol.topic_header, protocol.signature_header))
    secrets = webhooks.list_signing_secrets(shop_directory, settings, protocol.platform)
    expected_signatures = (b64encode(hmac.digest(secret.encode(), body, "sha256")) for secret in secrets)
    if not any(hmac.compare_digest(signature.encode(), expected) for expected in expected_signatures):
        if signature and topic in protocol.topics and not limiter.get_retry_seconds(protocol.platform):
            limiter.consume_tokens(protocol.platform, 1)
            webhooks.record_failure(shop_directory, protocol.platform, topic, protocol.signature_error)
        return JSONResponse({"error": protocol.signature_error}, 401)
    is_queued = topic in protocol.topics and webhooks.queue_delivery(
        shop_directory, settings, protocol.platform, topic, body, observed_at
    )
    worker.wakeup.set()
    return JSONResponse({"queued": is_queued})
