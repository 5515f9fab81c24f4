"""The context of the revenue page."""

from collections import defaultdict
from datetime import date, timedelta

from shoprec.services.revenue import DEFAULT_DAY_COUNT, RevenueReport, build_revenue_report
from shoprec.web.dashboard import charts
from shoprec.web.dashboard.context import Context, PageRequest

DAY_COUNTS = (7, DEFAULT_DAY_COUNT, 90, 365)
MAX_SERIES = 5  # the .series-N classes in charts.css
MAX_DAILY_POINTS = 90  # a longer period is plotted by week


def build_revenue_context(request: PageRequest) -> Context:
    """Build the report and its charts. An invalid `days` parameter takes its default."""
    day_count = int(request.get_choice("days", *map(str, (DEFAULT_DAY_COUNT, *DAY_COUNTS))))
    report = build_revenue_report(request.connection, request.settings.timezone, day_count)
    revenue_charts = {currency: _build_chart(report, "revenue", currency) for currency in report.revenue}
    return {
        "report": report,
        "day_count": day_count,
        "day_counts": DAY_COUNTS,
        "revenue_charts": revenue_charts,
        "click_chart": _build_chart(report, "clicks"),
    }


def _build_chart(report: RevenueReport, column: str, currency: str | None = None) -> charts.Chart | None:
    """Plot each placement's revenue in `currency`, or its clicks as a percentage of its impressions."""
    if not report.daily:
        return None
    first_day, last_day = (date.fromisoformat(report.daily[index]["day"]) for index in (0, -1))
    step = 1 if (last_day - first_day).days < MAX_DAILY_POINTS else 7
    days = [first_day + timedelta(offset) for offset in range(0, (last_day - first_day).days + 1, step)]
    totals: defaultdict[tuple[str, int], float] = defaultdict(float)
    impressions: defaultdict[tuple[str, int], float] = defaultdict(float)
    for row in report.daily:
        if currency in (None, row["currency"] or ""):
            key = row["placement"], (date.fromisoformat(row["day"]) - first_day).days // step
            totals[key] += row[column]
            impressions[key] += row["impressions"]

    def compute_value(key: tuple[str, int]) -> float | None:
        if column == "revenue":
            return totals[key]
        return 100 * totals[key] / impressions[key] if impressions[key] else None

    placements = list(dict.fromkeys(row["placement"] for row in report.placements))[:MAX_SERIES]
    series = {placement: [compute_value((placement, index)) for index in range(len(days))] for placement in placements}
    return charts.build_time_series_chart(days, series) | {"is_weekly": step > 1}
