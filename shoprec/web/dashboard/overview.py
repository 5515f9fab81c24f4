"""The contexts of the overview and of the list of runs."""

from shoprec.messages.runs import SOURCE_FAILED, is_failure
from shoprec.messages.status import NO_LISTS
from shoprec.services.revenue import build_revenue_report
from shoprec.services.status import get_recent_runs, get_source_load_times, get_status
from shoprec.store.queries import health, reports
from shoprec.store.runs import get_published_run
from shoprec.web.dashboard import charts
from shoprec.web.dashboard.context import Context, PageRequest
from shoprec.web.dashboard.products import get_flagged_products, get_list_or_empty

MAX_PREVIEW_ROWS = 4
MAX_ASPECTS = 12
MAX_CHART_RUNS = 60
PUBLISHED_COUNT_NAMES = ("shoppers", "events", "reviews")


def build_overview_context(request: PageRequest) -> Context:
    """Build the overview. If the facts have changed since the published run, its counts are that run's."""
    connection, status = request.connection, get_status(request.shop_directory, count_recommendations=False)
    run = get_published_run(connection)
    has_new_data = run is not None and health.has_unpublished_changes(connection, run["finished_at"])
    counts = status.counts | {"sessions": reports.count_sessions(connection)}
    if run and (has_new_data or (status.last_run and status.last_run["run_id"] != run["run_id"])):
        counts["sessions"] = 0  # A run does not record it.
        for stage in reports.get_run_stages(connection, run["run_id"]):
            counts |= {name: count for name, count in stage["counts"].items() if name in PUBLISHED_COUNT_NAMES}
    has_failed_source = any(getattr(fault, "code", None) == SOURCE_FAILED.code for fault in status.faults)
    return {
        "status": status,
        "faults": [fault for fault in status.faults if fault != NO_LISTS()],  # the heading says that
        "counts": counts,
        "has_new_data": has_new_data,
        "load_time": max(health.get_load_times(connection).values(), default=None),
        "source_load_times": (
            get_source_load_times(connection, request.shop_directory, request.settings) if has_failed_source else {}
        ),
        "report": build_revenue_report(connection, request.settings.timezone),
        "quality_chart": charts.build_quality_chart(reports.get_quality_history(connection, MAX_CHART_RUNS)),
        "coverage": reports.get_coverage_counts(connection),
        "negative": get_flagged_products(connection, "unhappy", MAX_PREVIEW_ROWS),
        "overrated": get_flagged_products(connection, "words", MAX_PREVIEW_ROWS),
        "aspects": reports.get_aspect_totals(connection, MAX_ASPECTS),
        "popular_items": get_list_or_empty(connection, popular=True, n=MAX_PREVIEW_ROWS),
    }


def build_runs_context(request: PageRequest) -> Context:
    runs = get_recent_runs(request.shop_directory)
    for run in runs:
        run["stages"] = reports.get_run_stages(request.connection, run["run_id"])
        run["failures"] = list(filter(is_failure, run["warnings"]))
    return {"runs": runs}
