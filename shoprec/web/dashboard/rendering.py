"""Template rendering in the request's language."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlencode
from zlib import crc32
from zoneinfo import ZoneInfo

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from shoprec.services.item_rules import list_ruled_items
from shoprec.web.i18n import LANGUAGES, install_locale, negotiate_language
from shoprec.web.navigation import get_current_url

SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; form-action 'self';"
        " img-src 'self' https: http:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "referrer-policy": "no-referrer",
}
LANGUAGE_COOKIE = "shoprec_language"
LANGUAGE_COOKIE_LIFETIME_SECONDS = 365 * 86_400
HUE_COUNT = 8  # the .hue-N classes in lists.css


class PageRenderer:
    """Renders the dashboard's templates, with one Jinja environment per language."""

    def __init__(self, shop_name: str, timezone: ZoneInfo) -> None:
        self._environments = {}
        for language in LANGUAGES:
            environment = Environment(
                loader=PackageLoader("shoprec.web"),
                autoescape=True,
                undefined=StrictUndefined,
                trim_blocks=True,
                lstrip_blocks=True,
            )
            environment.globals.update(build_url=build_url, compute_hue=_compute_hue, shop_name=shop_name)
            install_locale(environment, language, timezone)
            self._environments[language] = environment

    def render_page(self, request: Request, page: str, context: Mapping[str, Any], status_code: int = 200) -> Response:
        """Render the template named `page`.

        The language comes from the `lang` parameter, which is saved in a cookie, or from that cookie, or from
        Accept-Language.
        """
        requested_language = request.query_params.get("lang", "")
        language = negotiate_language(
            requested_language, request.cookies.get(LANGUAGE_COOKIE, ""), request.headers.get("accept-language", "")
        )
        params = [(name, value) for name, value in request.query_params.multi_items() if name != "lang"]
        switch_query = urlencode([*params, ("lang", "en" if language == "zh" else "zh")])
        switch_path = "" if request.method == "GET" else "./"  # a link cannot repeat a POST
        base_context = {"page": page, "query": {}, "language_switch_url": f"{switch_path}?{switch_query}"}
        base_context |= _build_form_context(request)
        html = self._environments[language].get_template(f"{page}.html").render({**base_context, **context})
        response = HTMLResponse(html, status_code, SECURITY_HEADERS)
        if requested_language == language:
            response.set_cookie(LANGUAGE_COOKIE, language, LANGUAGE_COOKIE_LIFETIME_SECONDS, path=None)
        return response


def build_url(page: str, /, **params: object) -> str:
    """Return the relative URL of `page`, omitting empty `params`. A list repeats its parameter."""
    path = "./" if page == "overview" else page
    query_string = urlencode({name: value for name, value in params.items() if value}, doseq=True)
    return f"{path}?{query_string}" if query_string else path


def _build_form_context(request: Request) -> dict[str, Any]:
    """Return what the macros of forms.html and actions.html need."""
    state = request.app.state
    notice = state.notices.pop_notice(request)
    return {
        "settings": state.settings,
        "csrf_token": state.access.get_csrf_token(request),
        "current_url": get_current_url(request),
        "notice": notice,
        "submitted": notice.values if notice else {},
        "list_ruled_items": partial(list_ruled_items, state.shop.folder, state.settings),
    }


def _compute_hue(text: str) -> int:
    return crc32(text.encode()) % HUE_COUNT
