"""The endpoints that the WordPress plugin calls to connect, to test the connection and to erase a shopper."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from pydantic import AfterValidator, BaseModel, Field

from shoprec.config.secrets import get_secret
from shoprec.config.sources import Source
from shoprec.errors import ShoprecError, UsageError
from shoprec.messages import get_error_message
from shoprec.messages.status import NO_LISTS
from shoprec.messages.translation import translate_message
from shoprec.messages.wordpress import FILE_RETAINED, SHARED_DATA_RETAINED
from shoprec.pipeline.lock import is_scheduler_running
from shoprec.services import erasure, wordpress
from shoprec.services.status import get_status
from shoprec.services.webhooks import get_webhook_secret
from shoprec.web.auth import TOKEN_HINT, UnauthorizedError
from shoprec.web.i18n import negotiate_language

KEY_SUFFIX_LENGTH = 7  # of a consumer key, the part that WooCommerce stores in the clear


class StoreRequest(BaseModel):
    url: Annotated[str, AfterValidator(Source.normalize_url)]


class ConnectRequest(StoreRequest):
    key: str = Field(pattern=r"^\w+:\w+$", max_length=200)


class ForgetRequest(BaseModel):
    """`users` are one person's customer id and e-mail addresses."""

    users: list[str] = Field(min_length=1, max_length=10)


async def authorize_plugin(request: Request) -> AsyncIterator[None]:
    """Require the token, not the login cookie. Its holder is the owner, so an error's cause is sent, translated."""
    if not request.app.state.access.has_token(request):
        raise UnauthorizedError(f"This request needs the token. {TOKEN_HINT}.")
    try:
        yield
    except ShoprecError as error:
        raise UsageError(_translate_text(request, get_error_message(error))) from None
    except OSError as error:
        raise UsageError(f"shoprec: {error}") from None


router = APIRouter(prefix="/api/wordpress", dependencies=[Depends(authorize_plugin)], include_in_schema=False)


@router.post("/connect")
def connect_store(request: Request, body: ConnectRequest) -> dict[str, Any]:
    """Save the store as a source, and start a run."""
    shop_directory = request.app.state.shop.folder
    uses_key = wordpress.connect_store(shop_directory, body.url, body.key)
    request.app.state.tasks.submit_run()
    return {"uses_key": uses_key, "webhook_secret": get_webhook_secret(shop_directory)}


@router.post("/disconnect")
def disconnect_store(request: Request, body: StoreRequest) -> dict[str, Any]:
    wordpress.disconnect_store(request.app.state.shop.folder, body.url)
    return {}


@router.post("/sync")
def start_sync(request: Request) -> dict[str, Any]:
    request.app.state.tasks.submit_run()
    return {}


@router.post("/status")
def get_store_status(request: Request, body: StoreRequest) -> dict[str, Any]:
    """Return what the plugin's connection test checks."""
    shop_directory = request.app.state.shop.folder
    if (source := wordpress.find_source(shop_directory, body.url)) is None:
        return {"is_connected": False}
    is_busy = request.app.state.tasks.is_busy  # read first, since a run may end in between
    status = get_status(shop_directory)
    key = source.key_env and get_secret(shop_directory, source.key_env).partition(":")[0]
    return {
        "is_connected": True,
        "is_syncing": is_busy or (status.last_run or {}).get("status") == "running",
        "is_scheduled": is_scheduler_running(shop_directory),
        "published_at": status.published and int(status.published.timestamp()),
        "product_count": status.counts["products"],
        "faults": [_translate_text(request, fault) for fault in status.faults if fault != NO_LISTS()],
        "key_suffix": key and key[-KEY_SUFFIX_LENGTH:],
        "webhook_secret": get_webhook_secret(shop_directory),
    }


@router.post("/forget")
def forget_user(request: Request, body: ForgetRequest) -> dict[str, Any]:
    """Erase a shopper as `shoprec forget` does. `retained` describes what may still hold them."""
    reports = [erasure.forget_user(request.app.state.shop.folder, user) for user in body.users]
    paths = sorted({path for report in reports for path in report.remaining_paths})
    retained = [FILE_RETAINED(path=str(path)) for path in paths]
    if any(report.shared_ids or report.has_shared_address for report in reports):
        retained.append(SHARED_DATA_RETAINED())
    return {
        "was_known": any(report.was_known for report in reports),
        "retained": [_translate_text(request, message) for message in retained],
    }


def _translate_text(request: Request, text: str) -> str:
    locale = request.headers.get("accept-language", "").replace("_", "-")
    return translate_message(text, negotiate_language(locale))
