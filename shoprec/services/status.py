"""The shop's health: its latest run, the freshness of its lists, and any faults."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from sqlite3 import Connection

from shoprec.config import Settings, load_settings
from shoprec.config.cron import CronSchedule
from shoprec.errors import ShoprecError
from shoprec.messages import Message, get_error_message
from shoprec.messages.runs import is_failure
from shoprec.messages.status import ARTIFACT_DAMAGED, LISTS_STALE, NO_LISTS, RUN_FAILED
from shoprec.pipeline.lock import ProcessLock, is_scheduler_running
from shoprec.records.results import Quality
from shoprec.scheduler.schedule import RunAttempt, compute_next_run, parse_stored_timestamp
from shoprec.services.webhooks import find_webhook_faults, find_webhook_warnings
from shoprec.store.artifacts import find_damaged_artifact
from shoprec.store.connection import Row, get_database_path, open_read_transaction
from shoprec.store.queries import health
from shoprec.store.queries.lookups import get_list_qualities
from shoprec.store.runs import RUN_KILLED_MESSAGE, get_latest_runs, get_published_run

MAX_LISTED_IMPORTS = 5


@dataclass(frozen=True)
class Status:
    """The result of `shoprec status`. Times are in the shop's time zone."""

    last_run: Row | None
    published: datetime | None
    next_run: datetime
    daemon: bool
    quality: Quality | None
    newest_order: datetime | None
    catalogue_loaded: datetime | None
    counts: dict[str, int]
    imports: list[Row]
    warnings: list[str]
    faults: list[str]
    """Why the shop needs attention: invalid settings, a failed run, source or export, or missing or stale lists."""
    list_qualities: dict[str, Quality]


def load_settings_or_defaults(shop_directory: Path) -> tuple[Settings, list[str]]:
    """Return the settings and no faults, or the defaults and the error message if the settings are invalid."""
    try:
        return load_settings(shop_directory), []
    except ShoprecError as error:
        return Settings(), [get_error_message(error)]


def get_status(shop_directory: Path, *, count_recommendations: bool = True) -> Status:
    """Read the shop's status. Invalid settings are reported as a fault, and the defaults are used instead.

    `count_recommendations` adds that count, which takes a scan of every user's list.
    """
    settings, settings_faults = load_settings_or_defaults(shop_directory)

    def to_local_time(timestamp: str | None) -> datetime | None:
        return parse_stored_timestamp(timestamp).astimezone(settings.timezone) if timestamp else None

    runs, now = get_recent_runs(shop_directory), datetime.now(UTC)
    last_run = (
        runs[0] | {name: to_local_time(runs[0][name]) for name in ("started_at", "finished_at")} if runs else None
    )
    next_run = max(now, compute_next_run(settings, list(map(RunAttempt.from_row, runs)), now))
    with open_read_transaction(get_database_path(shop_directory)) as connection:
        published_run = get_published_run(connection)
        warnings = published_run["warnings"] if published_run else []
        damaged_path = find_damaged_artifact(connection)
        artifact_faults = [ARTIFACT_DAMAGED(path=str(damaged_path))] if damaged_path else []
        newest_order = to_local_time(health.get_newest_order_time(connection))
        warnings = [*warnings, *find_webhook_warnings(shop_directory, newest_order)]
        counts = health.get_row_counts(connection)
        if count_recommendations:
            counts["recommendations"] = health.count_recommendations(connection)
        return Status(
            last_run=last_run,
            published=to_local_time(published_run["finished_at"]) if published_run else None,
            next_run=next_run.astimezone(settings.timezone),
            daemon=is_scheduler_running(shop_directory),
            quality=_get_quality(published_run),
            newest_order=newest_order,
            catalogue_loaded=to_local_time(health.get_catalog_load_time(connection)),
            counts=counts,
            imports=health.get_latest_imports(connection, MAX_LISTED_IMPORTS),
            warnings=[warning for warning in warnings if not is_failure(warning)],
            faults=[
                *settings_faults,
                *_find_run_faults(runs, published_run, settings, now),
                *artifact_faults,
                *find_webhook_faults(shop_directory, settings),
            ],
            list_qualities=get_list_qualities(connection),
        )


def get_recent_runs(shop_directory: Path, count: int = 25) -> list[Row]:
    """Return the latest runs, reporting a running one as killed if no process holds the job lock."""
    database_path = get_database_path(shop_directory)
    with open_read_transaction(database_path) as connection:
        running_ids = [run["run_id"] for run in get_latest_runs(connection, 1) if run["status"] == "running"]
    killed_ids = running_ids if running_ids and not ProcessLock(shop_directory).is_held() else []
    # A second transaction is required, because the run may have finished before the lock was checked.
    with open_read_transaction(database_path) as connection:
        runs = get_latest_runs(connection, count)
    for run in runs:
        if run["run_id"] in killed_ids and run["status"] == "running":
            run.update(status="failed", error=RUN_KILLED_MESSAGE)
    return runs


def get_source_load_times(connection: Connection, shop_directory: Path, settings: Settings) -> dict[str, str | None]:
    """Map the `url` or `files` of each configured source to the time of its latest import, or to None."""
    load_times, base_pattern = health.get_load_times(connection), Path(glob.escape(str(shop_directory.resolve())))
    times_by_source = {}
    for source in settings.sources:
        if source.files is None:
            times_by_source[str(source.url)] = load_times.get(str(source.url))
            continue
        # Imports record resolved paths. In `fnmatch`, * also matches the directories that ** does.
        pattern = str((base_pattern / Path(source.files).expanduser()).resolve()).replace("**/", "*")
        times = [time for path, time in load_times.items() if fnmatchcase(path, pattern)]
        times_by_source[source.files] = max(times, default=None)
    return times_by_source


def _find_run_faults(
    runs: list[Row], published_run: Row | None, settings: Settings, now: datetime
) -> Iterator[Message]:
    finished_run = next((run for run in runs if run["status"] != "running"), None)
    if finished_run and finished_run["status"] == "failed":
        yield RUN_FAILED(run_id=finished_run["run_id"], error=finished_run["error"])
    warnings = (warning for run in (finished_run, published_run) if run for warning in run["warnings"])
    yield from dict.fromkeys(filter(is_failure, warnings))
    if published_run is None:
        yield NO_LISTS()
        return
    schedule = CronSchedule(settings.schedule.cron, settings.timezone)
    due_time = schedule.get_next_time(parse_stored_timestamp(published_run["started_at"]))
    if now > due_time + timedelta(minutes=settings.schedule.deadline_minutes):
        yield LISTS_STALE(due_time=f"{due_time.astimezone(settings.timezone):%Y-%m-%d %H:%M}")


def _get_quality(run: Row | None) -> Quality | None:
    if run is None or run["ndcg"] is None:
        return None
    return Quality(run["ndcg"], run["best_sellers_ndcg"], run["checked_shoppers"])
