"""Chart geometry. Coordinates are percentages of the chart's size, so that text keeps its size on any screen."""

from collections.abc import Mapping, Sequence
from datetime import date
from math import ceil, floor, log10
from typing import Any

from shoprec.store.connection import Row

Chart = dict[str, Any]

TICK_INTERVAL_COUNT = 4
TICK_MULTIPLIERS = (1, 1.5, 2, 2.5, 4, 5, 8, 10)
MAX_MARK = 5
MIN_MARK_RANGE = 2
MIN_INTENSITY_LIMIT = 2


def build_quality_chart(runs: Sequence[Row]) -> Chart | None:
    """Lay out model and baseline NDCG over evenly spaced `runs`, on a y axis that starts at zero."""
    if not runs:
        return None
    y_max, y_ticks = _build_y_axis(max(max(run["ndcg"], run["best_sellers_ndcg"]) for run in runs))
    points = [
        run
        | {
            "x": _scale_to_percent(index, 0, len(runs) - 1),
            "model_y": _scale_to_percent(run["ndcg"], y_max, 0),
            "baseline_y": _scale_to_percent(run["best_sellers_ndcg"], y_max, 0),
        }
        for index, run in enumerate(runs)
    ]
    return {"points": points, "y_ticks": y_ticks}


def build_scatter_chart(products: Sequence[Row]) -> Chart | None:
    """Lay out mark (x) against intensity (y)."""
    if not products:
        return None
    x_min = floor(min(MAX_MARK - MIN_MARK_RANGE, *(product["mark"] for product in products)))
    y_limit = ceil(max(MIN_INTENSITY_LIMIT, *(abs(product["intensity"]) for product in products)))

    def scale_x(mark: float) -> float:
        return _scale_to_percent(mark, x_min, MAX_MARK)

    def scale_y(intensity: float) -> float:
        return _scale_to_percent(intensity, y_limit, -y_limit)

    return {
        "points": [row | {"x": scale_x(row["mark"]), "y": scale_y(row["intensity"])} for row in products],
        "x_ticks": [(mark, scale_x(mark)) for mark in range(x_min, MAX_MARK + 1)],
        "y_ticks": [(intensity, scale_y(intensity)) for intensity in (y_limit, 0, -y_limit)],
    }


def build_time_series_chart(days: Sequence[date], series: Mapping[str, Sequence[float | None]]) -> Chart:
    """Lay out one line per name in `series`, whose values correspond to `days`. None is a missing point."""
    y_max, y_ticks = _build_y_axis(max(value or 0 for values in series.values() for value in values))
    lines = {
        name: [
            {
                "day": day,
                "value": value,
                "x": _scale_to_percent(index, 0, len(days) - 1),
                "y": _scale_to_percent(value, y_max, 0),
            }
            for index, (day, value) in enumerate(zip(days, values, strict=True))
            if value is not None
        ]
        for name, values in series.items()
    }
    return {"lines": lines, "y_ticks": y_ticks, "first_day": days[0], "last_day": days[-1]}


def _build_y_axis(max_value: float) -> tuple[float, list[tuple[float, float]]]:
    """Return the top of an axis from zero that covers `max_value`, and its (value, y) ticks."""
    tick_interval = _round_up_interval(max_value / TICK_INTERVAL_COUNT)
    ticks = [
        (round(tick_interval * index, 6), _scale_to_percent(index, TICK_INTERVAL_COUNT, 0))
        for index in range(TICK_INTERVAL_COUNT + 1)
    ]
    return tick_interval * TICK_INTERVAL_COUNT, ticks


def _scale_to_percent(value: float, start: float, end: float) -> float:
    """Map `start` to 0 and `end` to 100. An empty range maps to the center."""
    return round(100 * abs((value - start) / (end - start)), 2) if end != start else 50


def _round_up_interval(interval: float) -> float:
    """Round `interval` up to one of `TICK_MULTIPLIERS` times a power of ten."""
    magnitude = 10.0 ** floor(log10(interval or 0.01))
    return next(multiplier * magnitude for multiplier in TICK_MULTIPLIERS if multiplier * magnitude >= interval)
