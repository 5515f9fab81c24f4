"""Hiding, keeping and pinning a product."""

from contextlib import suppress

from fastapi import Request, Response

from shoprec.errors import NotFoundError
from shoprec.messages import actions as messages
from shoprec.services import admin
from shoprec.services.item_rules import add_item_rule, remove_item_rule
from shoprec.services.tasks.records import Task
from shoprec.web.actions.forms import ActionRouter, Form, redirect_with_notice
from shoprec.web.navigation import Notice

router = ActionRouter()


@router.add_action("/hide")
def hide_item(request: Request, form: Form) -> Response:
    item_id = admin.hide_item(request.app.state.shop.folder, form.get_text("item"), push=False)
    notice_messages = [messages.HIDDEN(item_id=item_id)]
    if request.app.state.settings.push.after_run:  # a push reads the store's whole catalog
        request.app.state.tasks.submit_task(Task(steps=["push"]))
        notice_messages.append(messages.PUSH_STARTED())
    return redirect_with_notice(request, Notice(notice_messages))


@router.add_action("/unhide")
def unhide_item(request: Request, form: Form) -> Response:
    shop_directory, alias = request.app.state.shop.folder, form.get_text("item")
    remove_item_rule(shop_directory, "hide", alias)
    with suppress(NotFoundError):  # the settings can name an item that the catalog lacks
        admin.unhide_item(shop_directory, alias)
    return redirect_with_notice(request, Notice([messages.UNHIDDEN(item_id=alias)], needs_run=True))


@router.add_action("/keep")
def keep_item(request: Request, form: Form) -> Response:
    item_id = add_item_rule(request.app.state.shop.folder, "keep", form.get_text("item"))
    return redirect_with_notice(request, Notice([messages.KEPT(item_id=item_id)], needs_run=True))


@router.add_action("/unkeep")
def unkeep_item(request: Request, form: Form) -> Response:
    remove_item_rule(request.app.state.shop.folder, "keep", alias := form.get_text("item"))
    return redirect_with_notice(request, Notice([messages.UNKEPT(item_id=alias)], needs_run=True))


@router.add_action("/pin")
def pin_item(request: Request, form: Form) -> Response:
    item_id = add_item_rule(request.app.state.shop.folder, "pin", form.get_text("item"))
    return redirect_with_notice(request, Notice([messages.PINNED(item_id=item_id)], needs_run=True))


@router.add_action("/unpin")
def unpin_item(request: Request, form: Form) -> Response:
    remove_item_rule(request.app.state.shop.folder, "pin", alias := form.get_text("item"))
    return redirect_with_notice(request, Notice([messages.UNPINNED(item_id=alias)], needs_run=True))
