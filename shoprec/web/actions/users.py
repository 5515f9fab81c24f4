"""Erasing a shopper."""

from fastapi import Request, Response

from shoprec.errors import UsageError
from shoprec.messages import actions as messages
from shoprec.services.erasure import forget_user
from shoprec.services.tasks.processes import call_in_process
from shoprec.web.actions.forms import ActionRouter, Form, redirect_with_notice, render_page
from shoprec.web.navigation import Notice

router = ActionRouter()


@router.get("/forget")
def show_confirmation(request: Request) -> Response:
    return render_page(request, "forget", {"user_id": request.query_params.get("id", "")})


@router.add_action("/forget")
def erase_user(request: Request, form: Form) -> Response:
    """Erase the user within the request, since a task would store their id."""
    if not (form.get_text("confirmed") and form.get_text("user")):
        raise UsageError(messages.NOT_CONFIRMED())
    report = call_in_process(forget_user, request.app.state.shop.folder, form.get_text("user"))
    return redirect_with_notice(request, Notice(report.list_messages()), "forget")
