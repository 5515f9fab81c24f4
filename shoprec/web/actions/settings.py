"""The settings that the owner changes in the browser."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from fastapi import Request, Response

from shoprec.config import Settings
from shoprec.config.cron import CronSchedule
from shoprec.config.editing import validate_setting
from shoprec.errors import NotFoundError, ShoprecError, UsageError
from shoprec.messages import MessageTemplate, get_error_message
from shoprec.messages import actions as messages
from shoprec.pipeline.lock import DAEMON_LOCK_NAME, ProcessLock
from shoprec.push.stores import list_push_sources
from shoprec.scheduler.schedule import RunAttempt, compute_next_run
from shoprec.services import admin
from shoprec.services.shopify import add_store_origins
from shoprec.services.status import get_recent_runs
from shoprec.services.tasks.records import Task
from shoprec.web.actions.forms import ActionForm, ActionRouter, Form, redirect_with_notice, render_page
from shoprec.web.actions.tasks import start_task
from shoprec.web.navigation import Notice

DAILY_CRON_PATTERN = re.compile(r"(?P<minute>\d\d?) (?P<hour>\d\d?) \* \* \*")
TIME_PATTERN = re.compile(r"(?P<hour>\d\d):(?P<minute>\d\d)")
CRON_BY_FREQUENCY = {"hourly": "0 * * * *", "six_hourly": "0 */6 * * *"}


def _parse_list(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\s,，]+", text)))


# The parser of each field, whose name is its setting's, and the error for an invalid value.
FIELDS: dict[str, tuple[Callable[[str], Any], MessageTemplate]] = {
    "timezone": (str, messages.INVALID_CHOICE),
    "schedule.cron": (str, messages.INVALID_SCHEDULE),
    "schedule.notify_url": (lambda text: text or None, messages.INVALID_NOTIFY_URL),
    "serve.schedule": (lambda text: text == "true", messages.INVALID_CHOICE),
    "rules.language": (str, messages.INVALID_CHOICE),
    "filter.mode": (str, messages.INVALID_CHOICE),
    "experiment.holdout": (lambda text: float(Decimal(text) / 100), messages.INVALID_HOLDOUT),
    "serve.public_url": (lambda text: text or None, messages.INVALID_PUBLIC_URL),
    "serve.origins": (_parse_list, messages.INVALID_ORIGINS),
    "serve.trusted_proxies": (_parse_list, messages.INVALID_PROXIES),
    "serve.max_upload_mb": (int, messages.INVALID_UPLOAD_LIMIT),
    "push.after_run": (lambda text: text == "true", messages.INVALID_CHOICE),
    "push.url": (str, messages.INVALID_CHOICE),
}
NEXT_RUN_KEYS = {"rules.language", "filter.mode", "push.after_run", "push.url"}

router = ActionRouter()


@router.get("/settings")
def show_settings(request: Request) -> Response:
    shop = request.app.state.shop
    settings = shop.settings  # raises while the file is invalid, since no form could be saved
    cron = settings.schedule.cron
    daily_match = DAILY_CRON_PATTERN.fullmatch(cron)
    frequency = next((name for name, expression in CRON_BY_FREQUENCY.items() if expression == cron), "custom")
    timezones = available_timezones() - {"localtime", "Factory"} | {str(settings.timezone)}
    context = {
        "frequency": "daily" if daily_match else frequency,
        "daily_time": "{hour:0>2}:{minute:0>2}".format_map(daily_match.groupdict()) if daily_match else "03:00",
        "next_run": _get_next_run_time(shop.folder, settings),
        "has_daemon": ProcessLock(shop.folder, DAEMON_LOCK_NAME).is_held(),
        "can_schedule": request.app.state.scheduler is not None,
        "timezones": [(name, name) for name in sorted(timezones)],
        "holdout_percent": f"{(Decimal(str(settings.experiment.holdout)) * 100).normalize():f}",
        "push_urls": {source.url: source.url for source in list_push_sources(settings)},
        "token": request.app.state.access.credentials.token,
    }
    return render_page(request, "settings", context)


@router.add_action("/settings")
def save_settings(request: Request, form: Form) -> Response:
    """Save those of `FIELDS` that the form has, all or none."""
    texts = {key: form.get_text(key) for key in FIELDS if key in form.values}
    if "frequency" in form.values:
        texts["schedule.cron"] = _build_cron(form)
    values = {key: parse_field(key, text) for key, text in texts.items()}
    changed_keys = admin.change_settings(request.app.state.shop.folder, values)
    if scheduler := request.app.state.scheduler:
        scheduler.request_reload()
    if "serve.public_url" in changed_keys and values["serve.public_url"]:
        try:
            add_store_origins(request.app.state.shop.folder)
        except ShoprecError as error:
            message = messages.ORIGINS_NOT_ADDED(error=get_error_message(error))
            return redirect_with_notice(request, Notice([message], is_error=True))
    if not NEXT_RUN_KEYS.isdisjoint(changed_keys):
        return redirect_with_notice(request, Notice([messages.SAVED_FOR_NEXT_RUN()], needs_run=True))
    return redirect_with_notice(request, Notice([messages.SAVED() if changed_keys else messages.UNCHANGED()]))


@router.add_action("/push")
def start_push(request: Request) -> Response:
    return start_task(request, Task(steps=["push"]))


@router.add_action("/undo-push")
def undo_push(request: Request) -> Response:
    """Turn `push.after_run` off as well, since the next run would write the lists again."""
    admin.change_settings(request.app.state.shop.folder, {"push.after_run": False})
    return start_task(request, Task(steps=["undo_push"]))


def parse_field(key: str, text: str) -> Any:
    """Return the value of the setting `key`, or raise `UsageError` with a translatable message."""
    parse_text, invalid_message = FIELDS[key]
    try:
        validate_setting(key, value := parse_text(text))
    except (ValueError, ArithmeticError):
        raise UsageError(invalid_message()) from None
    return value


def _get_next_run_time(shop_directory: Path, settings: Settings) -> datetime:
    """Return the present time if a run is overdue, as it can be right after the schedule was changed."""
    now = datetime.now(UTC)
    with suppress(NotFoundError):
        attempts = list(map(RunAttempt.from_row, get_recent_runs(shop_directory)))
        return max(now, compute_next_run(settings, attempts, now))
    return CronSchedule(settings.schedule.cron, settings.timezone).get_next_time(now)


def _build_cron(form: ActionForm) -> str:
    if (frequency := form.get_text("frequency")) != "daily":
        return CRON_BY_FREQUENCY.get(frequency) or form.get_text("schedule.cron")
    match = TIME_PATTERN.match(form.get_text("time"))
    return f"{int(match['minute'])} {int(match['hour'])} * * *" if match else ""
