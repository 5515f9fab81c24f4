"""The ASGI application, and the uvicorn server that runs it."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from shoprec.errors import ShoprecError
from shoprec.scheduler.server import ServerScheduler
from shoprec.services.revenue import apply_holdout
from shoprec.services.tasks.runner import TaskRunner
from shoprec.services.uploads import UploadStore
from shoprec.shop import Shop
from shoprec.web import actions, wordpress
from shoprec.web.api import routers as api
from shoprec.web.api.database import DatabaseReader
from shoprec.web.api.dispatch import DirectDispatcher
from shoprec.web.api.errors import HANDLED_ERRORS, build_error_response
from shoprec.web.auth import AccessPolicy
from shoprec.web.credentials import LOGIN_CODE_LIFETIME_SECONDS, Credentials
from shoprec.web.dashboard import login
from shoprec.web.dashboard import routers as dashboard
from shoprec.web.dashboard.rendering import PageRenderer
from shoprec.web.events import router as events
from shoprec.web.live_settings import SettingsReloader
from shoprec.web.navigation import NoticeStore
from shoprec.web.webhooks import router as webhooks

DEFAULT_HEADERS = [("x-content-type-options", "nosniff"), ("cache-control", "no-store")]
SHUTDOWN_TIMEOUT_SECONDS = 5
UPLOAD_EXPIRY_INTERVAL_SECONDS = 3600

logger = logging.getLogger(__name__)


def run_server(shop: Shop, host: str | None = None, port: int | None = None, run_schedule: bool = True) -> None:
    """Serve the API and the dashboard until SIGTERM or SIGINT. The arguments override the `[serve]` settings."""
    settings = shop.settings.serve
    host = host or settings.host
    port = settings.port if port is None else port
    credentials = Credentials.from_environment(shop.database.parent)
    if shop.database.exists():
        apply_holdout(shop.folder, shop.settings.experiment.holdout)
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        access = AccessPolicy(credentials, settings.origins, ip_address(address[0]).is_loopback)
        app = create_app(shop, access, run_schedule)
        app.state.reader.warm_up()
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise ShoprecError(f"Cannot listen on {host}, port {port}: {error}. Give another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # avoids a 40 ms delayed ACK before each body
    config = uvicorn.Config(
        app,
        headers=DEFAULT_HEADERS,
        access_log=False,  # a query string can contain a user's e-mail address
        log_level="error",
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
    )
    url_host = f"[{host}]" if ":" in host else host
    base_url = f"http://{url_host}:{listener.getsockname()[1]}"
    logger.info("The dashboard is at %s/ and the API at %s/api/popular. Ctrl-C stops them.", base_url, base_url)
    logger.info(
        "Log in at %s/login?code=%s (valid once, for %d minutes), or with the token that `shoprec token` prints.",
        base_url,
        credentials.create_login_code(),
        LOGIN_CODE_LIFETIME_SECONDS // 60,
    )
    if not shop.database.exists():
        logger.info(
            "There is no shop in %s yet. Set one up in the dashboard, or name another with --shop.", shop.folder
        )
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def create_app(shop: Shop, access: AccessPolicy, run_schedule: bool = False) -> FastAPI:
    """Build the application. Endpoints and dependencies read their collaborators from `app.state`."""
    app = FastAPI(
        title="shoprec",
        version="1",
        servers=[{"url": "."}],  # relative, so that a proxy can mount the app under any path
        root_path_in_servers=False,
        docs_url=None,  # Swagger UI and ReDoc load scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,  # behind a proxy, the redirect would name the wrong host
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},  # records query strings
        exception_handlers=dict.fromkeys(HANDLED_ERRORS, _handle_error),
        lifespan=_manage_lifespan,
    )
    settings = shop.settings
    app.add_middleware(DirectDispatcher, routers=(events.router, api.owner_router, api.storefront_router))
    # The last middleware runs first.
    app.add_middleware(SettingsReloader, state=app.state)
    app.state.shop = shop
    app.state.settings = settings
    app.state.scheduler = ServerScheduler(shop.folder) if run_schedule else None
    app.state.tasks = TaskRunner(shop.folder)
    app.state.notices = NoticeStore()
    app.state.access = access
    app.state.reader = DatabaseReader(shop.database)
    app.state.renderer = PageRenderer(shop.folder.name, settings.timezone)
    app.state.event_receiver = events.EventReceiver(shop.database, access, settings.serve, settings.timezone)
    for router in (events.router, api.owner_router, api.storefront_router, api.health_router):
        app.include_router(router)
    for router in (dashboard.owner_router, login.router, *actions.ROUTERS):
        app.include_router(router, include_in_schema=False)
    app.include_router(webhooks.router)
    app.include_router(wordpress.router)
    app.mount("/static", StaticFiles(packages=[("shoprec.web", "static")]))
    return app


async def _handle_error(request: Request, error: Exception) -> Response:
    """Answer a browser's request for a page that does not exist with a page, and anything else with JSON."""
    is_page_request = "text/html" in request.headers.get("accept", "") and "/api/" not in request.url.path
    if is_page_request and isinstance(error, HTTPException) and error.status_code in (404, 405):
        renderer: PageRenderer = request.app.state.renderer
        return renderer.render_page(request, "not_found", {}, error.status_code)
    return await build_error_response(request, error)


@asynccontextmanager
async def _manage_lifespan(app: FastAPI) -> AsyncIterator[None]:
    expiry = asyncio.create_task(_expire_uploads(UploadStore(app.state.shop.folder)))
    with app.state.scheduler.run_in_background() if app.state.scheduler else nullcontext():
        yield
        app.state.tasks.shut_down()
    expiry.cancel()
    await app.state.event_receiver.committer.close_writer()
    app.state.reader.close_connection()


async def _expire_uploads(uploads: UploadStore) -> None:
    while True:
        await run_in_threadpool(uploads.delete_expired_uploads)
        await asyncio.sleep(UPLOAD_EXPIRY_INTERVAL_SECONDS)
