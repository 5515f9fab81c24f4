"""Access control. The owner can read everything; storefront visitors can read product lists if origins are set."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from hmac import compare_digest

from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer

from shoprec.errors import ShoprecError
from shoprec.web.credentials import Credentials

SESSION_COOKIE = "shoprec_login"
TOKEN_HINT = "Send `Authorization: Bearer TOKEN` with the value that `shoprec token` prints on the server"

LOOPBACK_HOST_PATTERN = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
PROXY_HEADER_PREFIXES = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"via", b"cf-connecting-ip", b"x-original-")


class UnauthorizedError(ShoprecError):
    """The request lacks a valid bearer token or session cookie."""


@dataclass
class AccessPolicy:
    """Authorizes requests from the `credentials`, the allowed `origins` and whether the server is `on_loopback`."""

    credentials: Credentials
    origins: Collection[str]
    on_loopback: bool

    def has_token(self, request: HTTPConnection) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self.credentials.is_valid_token(token)

    def is_owner(self, request: HTTPConnection) -> bool:
        """Check for the token or a session cookie, even in a local request: a proxy can look like a local client."""
        return self.has_token(request) or self.credentials.is_valid_session(request.cookies.get(SESSION_COOKIE, ""))

    def get_csrf_token(self, request: HTTPConnection) -> str:
        return self.credentials.compute_csrf_token(request.cookies.get(SESSION_COOKIE, ""))

    def is_valid_submission(self, request: HTTPConnection, csrf_token: str) -> bool:
        """Check that a form came from a page of this session. SameSite would admit the shop's other subdomains."""
        return not is_cross_site(request) and compare_digest(csrf_token.encode(), self.get_csrf_token(request).encode())

    def is_allowed_origin(self, request: HTTPConnection) -> bool:
        """Check the Origin header against `origins`. Same-origin and non-browser requests omit the header."""
        origin = request.headers.get("origin")
        return bool(self.origins) and (origin is None or origin in self.origins)

    def can_read_item_lists(self, request: HTTPConnection) -> bool:
        """Admit an allowed origin, the owner, or a local request unless the owner has configured a token."""
        return (
            self.is_allowed_origin(request)
            or self.is_owner(request)
            or (self.on_loopback and self.credentials.is_token_generated and _is_local_request(request))
        )


class AccessGuard(HTTPBearer):
    """A dependency that enforces the app's `AccessPolicy` and declares the bearer scheme in the OpenAPI document."""

    def __init__(self, *, allow_origins: bool) -> None:
        super().__init__(scheme_name="token")
        self.allow_origins = allow_origins

    async def __call__(self, request: HTTPConnection) -> None:
        access: AccessPolicy = request.app.state.access
        if access.can_read_item_lists(request) if self.allow_origins else access.is_owner(request):
            return
        alternative = ", or add this page's origin to serve.origins" if self.allow_origins else ""
        raise UnauthorizedError(f"This request needs the token. {TOKEN_HINT}{alternative}.")


require_owner = AccessGuard(allow_origins=False)
require_owner_or_origin = AccessGuard(allow_origins=True)


def is_cross_site(request: HTTPConnection) -> bool:
    """Check the browser's own report, which it sends only over HTTPS and to loopback addresses."""
    return request.headers.get("sec-fetch-site") in ("cross-site", "same-site")


def _is_local_request(request: HTTPConnection) -> bool:
    """Check that nothing indicates DNS rebinding (Host) or a proxy (its headers, or nginx's default HTTP/1.0)."""
    return (
        bool(LOOPBACK_HOST_PATTERN.fullmatch(request.headers.get("host", "")))
        and request.scope["http_version"] != "1.0"
        and not any(name.startswith(PROXY_HEADER_PREFIXES) for name, _ in request.headers.raw)
    )
