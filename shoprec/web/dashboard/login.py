"""Login and logout."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute

from shoprec.web.api.cors import RouteHandler
from shoprec.web.auth import SESSION_COOKIE, UnauthorizedError, is_cross_site
from shoprec.web.credentials import SESSION_LIFETIME_SECONDS
from shoprec.web.dashboard.rendering import PageRenderer, build_url
from shoprec.web.navigation import HOME_URL, get_current_url, get_next_url

MAX_FORM_BYTES = 4096

router = APIRouter(max_body_size=MAX_FORM_BYTES)


class LoginRequiredRoute(APIRoute):
    """Responds to an unauthorized request with the login form, which then returns to the page and its query."""

    def get_route_handler(self) -> RouteHandler:
        handler = super().get_route_handler()

        async def handle_request(request: Request) -> Response:
            try:
                return await handler(request)
            except UnauthorizedError:
                return _render_login_form(request, get_current_url(request), 401)

        return handle_request


@router.post("/login")
def log_in(request: Request, token: Annotated[str, Form()] = "") -> Response:
    """Set the session cookie if `token` is valid, and redirect to the page that the `next` parameter names."""
    if not request.app.state.access.credentials.is_valid_token(token):
        return _render_login_form(request, get_next_url(request), 401, rejected_credential="token")
    return _start_session(request)


@router.get("/login")
def show_login(request: Request, code: str = "") -> Response:
    """Show the form, or exchange the `code` that `serve` printed for a session cookie."""
    access = request.app.state.access
    if access.credentials.redeem_login_code(code):
        return _start_session(request)
    if access.is_owner(request):
        return RedirectResponse(get_next_url(request), 303)
    return _render_login_form(request, get_next_url(request), 401 if code else 200, "code" if code else None)


@router.post("/logout")
def log_out(request: Request) -> Response:
    response = RedirectResponse(HOME_URL, 303)
    if not is_cross_site(request):
        request.app.state.access.credentials.revoke_session(request.cookies.get(SESSION_COOKIE, ""))
        response.set_cookie(SESSION_COOKIE, "", max_age=0, path=None)
    return response


def _start_session(request: Request) -> Response:
    response = RedirectResponse(get_next_url(request), 303)
    cookie = request.app.state.access.credentials.create_session()
    is_https = request.headers.get("x-forwarded-proto") == "https"
    response.set_cookie(SESSION_COOKIE, cookie, SESSION_LIFETIME_SECONDS, path=None, secure=is_https, httponly=True)
    return response


def _render_login_form(
    request: Request, next_url: str, status_code: int, rejected_credential: str | None = None
) -> Response:
    renderer: PageRenderer = request.app.state.renderer
    context = {"login_url": build_url("login", next=next_url), "rejected_credential": rejected_credential}
    response = renderer.render_page(request, "login", context, status_code)
    if status_code == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response
