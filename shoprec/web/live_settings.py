"""Applies a changed shoprec.toml to the running server. Only `serve.host` and `serve.port` need a restart."""

import logging
from contextlib import suppress

from starlette.datastructures import State
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from shoprec.config import SETTINGS_FILE_NAME, Settings
from shoprec.errors import ShoprecError
from shoprec.web.dashboard.rendering import PageRenderer

logger = logging.getLogger(__name__)


class SettingsReloader:
    """ASGI middleware that keeps `state.settings`, and what was built from it, at the file's last valid version."""

    def __init__(self, app: ASGIApp, state: State) -> None:
        self.app, self.state = app, state
        self._path = state.shop.folder / SETTINGS_FILE_NAME
        self._file_version: tuple[int, ...] | None = None
        self._proxied_app = self._wrap_for_proxies(state.settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        file_version: tuple[int, ...] = ()
        with suppress(OSError):
            file_stat = self._path.stat()
            file_version = (file_stat.st_ino, file_stat.st_mtime_ns, file_stat.st_size)
        if file_version != self._file_version:
            self._file_version = file_version
            try:
                self._apply_settings(self.state.shop.settings)
            except (ShoprecError, OSError) as error:
                logger.warning("%s The server keeps its previous settings.", error)
        await self._proxied_app(scope, receive, send)

    def _apply_settings(self, settings: Settings) -> None:
        state = self.state
        previous, state.settings = state.settings, settings
        if settings.serve.origins != previous.serve.origins:
            state.access.origins = settings.serve.origins
        if settings.timezone != previous.timezone:
            state.renderer = PageRenderer(state.shop.folder.name, settings.timezone)
        state.event_receiver.apply_settings(settings.serve, settings.timezone)
        self._proxied_app = self._wrap_for_proxies(settings)

    def _wrap_for_proxies(self, settings: Settings) -> ASGIApp:
        proxies = [str(network) for network in settings.serve.trusted_proxies]
        return ProxyHeadersMiddleware(self.app, proxies) if proxies else self.app  # type: ignore[arg-type,return-value]
