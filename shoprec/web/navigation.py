"""Where a form returns to, and the notice that is shown there. Every URL is relative to the dashboard's top level."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from threading import Lock
from urllib.parse import quote

from cachetools import TTLCache
from fastapi import Request, Response
from fastapi.responses import RedirectResponse

HOME_URL = "./"
PAGE_URL_PATTERN = re.compile(r"(\./|[a-z][a-z_-]*)(\?[!-~]*)?")  # no scheme, host or other directory
NOTICE_COOKIE = "shoprec_notice"
NOTICE_LIFETIME_SECONDS = 60
MAX_PENDING_NOTICES = 100


@dataclass(frozen=True)
class Notice:
    """The outcome of a form. A rejected form is shown again with its `values`."""

    messages: Sequence[str]
    is_error: bool = False
    needs_run: bool = False  # the change takes effect at the next run, so the notice offers one
    values: Mapping[str, str] = field(default_factory=dict)


class NoticeStore:
    """Holds each notice from a redirect until its page is shown. The cookie has only a key, and no personal data."""

    def __init__(self) -> None:
        self._notices: TTLCache[tuple[str, str], Notice] = TTLCache(MAX_PENDING_NOTICES, NOTICE_LIFETIME_SECONDS)
        self._mutex = Lock()

    def build_redirect(self, url: str, notice: Notice) -> Response:
        key = secrets.token_hex(16)
        with self._mutex:
            self._notices[key, url.partition("?")[0]] = notice
        response = RedirectResponse(url, 303)
        response.set_cookie(NOTICE_COOKIE, key, NOTICE_LIFETIME_SECONDS, path=None, httponly=True)
        return response

    def pop_notice(self, request: Request) -> Notice | None:
        with self._mutex:
            return self._notices.pop((request.cookies.get(NOTICE_COOKIE, ""), _get_page_path(request)), None)


def get_current_url(request: Request) -> str:
    """Return the URL that shows this page again. For a form's submission, that is the form's page."""
    if request.method != "GET":
        return get_next_url(request)
    query = quote(request.scope["query_string"], safe="%&=+")
    return sanitize_page_url(_get_page_path(request) + (f"?{query}" if query else ""))


def get_next_url(request: Request) -> str:
    return sanitize_page_url(request.query_params.get("next", ""))


def sanitize_page_url(url: str) -> str:
    return url if PAGE_URL_PATTERN.fullmatch(url) else HOME_URL


def _get_page_path(request: Request) -> str:
    return str(request.scope["path"]).rpartition("/")[2] or HOME_URL
