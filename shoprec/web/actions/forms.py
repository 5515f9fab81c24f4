"""What every action shares: the login, the check against cross-site requests, the size limit and error handling."""

from collections.abc import AsyncIterator, Callable, Mapping
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from shoprec.errors import NotFoundError, ShoprecError, UsageError
from shoprec.messages import actions as messages
from shoprec.messages import get_error_message
from shoprec.web.api.cors import RouteHandler
from shoprec.web.auth import require_owner
from shoprec.web.dashboard.login import LoginRequiredRoute
from shoprec.web.navigation import Notice, get_next_url

MB = 2**20
MAX_FIELD_BYTES = MB  # the allowance for everything in a form but its files
MAX_FIELD_COUNT = 20_000
MAX_FILE_COUNT = 500
CSRF_FIELD = "csrf_token"

Endpoint = TypeVar("Endpoint", bound=Callable[..., Response])


class CrossSiteError(ShoprecError):
    """A form was not submitted from one of this session's pages."""


class ActionRoute(LoginRequiredRoute):
    """Shows an expected error as a page, or as a notice beside the form that caused it."""

    def get_route_handler(self) -> RouteHandler:
        handler = super().get_route_handler()

        async def handle_request(request: Request) -> Response:
            try:
                return await handler(request)
            except ClientDisconnect:
                return Response(status_code=400)
            except CrossSiteError:
                return render_page(request, "rejected", {}, 403)
            except OSError as error:
                message: str = messages.FILE_ERROR(path=error.filename or "…", cause=error.strerror or str(error))
                is_missing = False
            except ShoprecError as error:
                message, is_missing = get_error_message(error), isinstance(error, NotFoundError)
            if request.method == "POST":
                values = getattr(request.state, "form_values", {})
                return redirect_with_notice(request, Notice([message], is_error=True, values=values))
            if is_missing:
                return render_page(request, "not_found", {}, 404)
            return render_page(request, "error", {"error": message}, 503)

        return handle_request


class ActionForm:
    """A submitted form that has passed the checks."""

    def __init__(self, form_data: FormData) -> None:
        self._form_data = form_data
        self.values = {name: value for name, value in form_data.items() if isinstance(value, str)}

    def get_text(self, name: str) -> str:
        return self.values.get(name, "").strip()

    def get_files(self, name: str) -> list[UploadFile]:
        return [file for file in self._form_data.getlist(name) if isinstance(file, UploadFile) and file.filename]


async def read_form(request: Request) -> AsyncIterator[ActionForm]:
    """Parse the body, which FastAPI's own form parameters would do before the login is checked."""
    max_upload_mb = request.app.state.settings.serve.max_upload_mb
    if "content-length" not in request.headers:
        raise HTTPException(411, "A form needs a Content-Length header")
    if int(request.headers["content-length"]) > max_upload_mb * MB + MAX_FIELD_BYTES:
        async for _ in request.stream():  # a browser shows no response until it has sent the whole body
            pass
        raise UsageError(messages.UPLOAD_TOO_LARGE(limit=max_upload_mb))
    try:
        form_data = await request.form(max_files=MAX_FILE_COUNT, max_fields=MAX_FIELD_COUNT)
    except HTTPException:
        raise UsageError(messages.FORM_UNREADABLE(limit=MAX_FILE_COUNT)) from None
    try:
        form = ActionForm(form_data)
        if not request.app.state.access.is_valid_submission(request, form.get_text(CSRF_FIELD)):
            raise CrossSiteError
        if sum(file.size or 0 for file in form.get_files("files")) > max_upload_mb * MB:
            raise UsageError(messages.UPLOAD_TOO_LARGE(limit=max_upload_mb))
        request.state.form_values = form.values
        yield form
    finally:
        await form_data.close()


Form = Annotated[ActionForm, Depends(read_form)]


class ActionRouter(APIRouter):
    """Routes that need the login. `add_action` also requires the session's form token."""

    def __init__(self) -> None:
        super().__init__(route_class=ActionRoute, dependencies=[Depends(require_owner)], include_in_schema=False)

    def add_action(self, path: str) -> Callable[[Endpoint], Endpoint]:
        return self.post(path, dependencies=[Depends(read_form)])


def render_page(request: Request, page: str, context: Mapping[str, Any], status_code: int = 200) -> Response:
    response: Response = request.app.state.renderer.render_page(request, page, context, status_code)
    return response


def redirect_with_notice(request: Request, notice: Notice, url: str | None = None) -> Response:
    """Show `notice` on the page at `url`, or by default on the page of the form."""
    response: Response = request.app.state.notices.build_redirect(url or get_next_url(request), notice)
    return response
