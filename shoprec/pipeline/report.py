"""The summary of a run that published its lists, and its warnings about sources and orders."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from time import time
from typing import TYPE_CHECKING

from shoprec.messages import Message
from shoprec.messages.runs import ORDERS_STALE, ORDERS_WITHOUT_LINES, SOURCE_FAILED, SOURCE_PROBLEM, is_failure
from shoprec.records.results import Quality
from shoprec.records.snapshot import DataSnapshot, EventType

if TYPE_CHECKING:
    from shoprec.store.loader import ImportResult

SECONDS_PER_DAY = 86_400
RECENT_ORDER_COUNT = 200
MAX_LINES_PER_ORDER = 50  # assumed on average, to bound the search for the latest order times
MIN_STALE_DAYS = 3
MIN_RELIABLE_USER_COUNT = 50
QUALITY_LABELS = {
    "personal": ("the latest purchases of", "shopper", "lists"),
    "session": ("the latest", "session", "session lists"),
    "basket": ("the latest", "order", "basket lists"),
}


@dataclass(frozen=True)
class RunReport:
    """The result of a run that published its lists. `str()` formats it for the shop owner."""

    run_id: int
    seconds: float
    model: str
    counts: dict[str, int]
    quality: Quality | None
    warnings: list[str]
    list_qualities: dict[str, Quality] = field(default_factory=dict)
    """The self-check of the "session" and "basket" lists."""

    @property
    def failures(self) -> list[str]:
        """The warnings that report a failed source or export."""
        return list(filter(is_failure, self.warnings))

    def __str__(self) -> str:
        counts = self.counts
        totals = [format_count(counts[f"{noun}s"], noun) for noun in ("product", "shopper", "event", "review")]
        users, items = format_count(counts["lists"], "shopper"), format_count(counts["offered"], "product")
        outcome = "partly failed" if self.failures else "succeeded"
        lines = [
            f"Run {self.run_id} {outcome} in {self.seconds:.1f} s: {', '.join(totals)}.",
            f"Published lists for {users}, drawn from {items}.",
        ]
        if counts["negative"]:
            shown_count = counts["negative"] - counts["withheld"]
            lines.append(
                f"Found {format_count(counts['negative'], 'product')} with unusually many complaints or returns,"
                f" and withheld {counts['withheld']:,}."
                + (f" Still shown, because of filter.mode or rules.keep: {shown_count:,}." if shown_count else "")
                + " `shoprec product ID` says why."
            )
        lines += format_qualities(self.quality, self.list_qualities)
        lines += (f"{'Problem' if is_failure(warning) else 'Note'}: {warning}" for warning in self.warnings)
        return "\n".join(lines)


def format_count(count: int, noun: str) -> str:
    """Format `count` with the singular or plural of the regular English `noun`."""
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def format_qualities(personal_quality: Quality | None, list_qualities: dict[str, Quality]) -> list[str]:
    """Describe the NDCG of each kind of list relative to the best-seller baseline."""
    qualities = {"personal": personal_quality} | list_qualities
    return [_format_quality(quality, *QUALITY_LABELS[kind]) for kind, quality in qualities.items() if quality]


def _format_quality(quality: Quality, sample_prefix: str, sample_noun: str, list_label: str) -> str:
    model_ndcg, baseline_ndcg = quality.model, quality.best_sellers
    if baseline_ndcg:
        comparison = f"{model_ndcg / baseline_ndcg:.1f} times as well as"
    else:
        comparison = "better than" if model_ndcg else "no better than"
    caveat = f" With so few {sample_noun}s, that may be chance." if quality.shoppers < MIN_RELIABLE_USER_COUNT else ""
    return (
        f"Tried on {sample_prefix} {format_count(quality.shoppers, sample_noun)}, the {list_label} did {comparison}"
        f" best sellers (NDCG@10 {model_ndcg:.3f} against {baseline_ndcg:.3f}).{caveat}"
    )


def collect_source_warnings(import_results: list[ImportResult]) -> Iterator[Message]:
    for result in import_results:
        for error in filter(None, (result.error, *result.failures)):
            is_named = result.source in error
            yield SOURCE_FAILED(error=error if is_named else SOURCE_PROBLEM(source=result.source, problem=error))
        yield from (SOURCE_PROBLEM(source=result.source, problem=problem) for problem in result.problems)


def collect_order_warnings(snapshot: DataSnapshot, empty_order_count: int) -> Iterator[Message]:
    """Warn of orders without lines, and of a newest order older than twice the longest gap between recent orders."""
    if empty_order_count:
        yield ORDERS_WITHOUT_LINES(count=empty_order_count)
    events, now = snapshot.events, time()
    purchase_times = events["time"][(events["kind"] == EventType.PURCHASE) & (events["time"] <= now)]
    latest_times = purchase_times.nlargest(MAX_LINES_PER_ORDER * RECENT_ORDER_COUNT)
    order_times = latest_times.drop_duplicates().head(RECENT_ORDER_COUNT)
    if len(order_times) > 1:
        age_days = (now - order_times.max()) / SECONDS_PER_DAY
        if age_days > max(MIN_STALE_DAYS, 2 * order_times.diff().abs().max() / SECONDS_PER_DAY):
            yield ORDERS_STALE(count=round(age_days))
