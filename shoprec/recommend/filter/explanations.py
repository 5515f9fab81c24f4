"""The reason for each verdict: sentences that give the evidence and the conclusion.

Many items have the same counts, so each distinct sentence and reason is created once and shared.
"""

from collections import defaultdict
from collections.abc import Callable
from enum import IntEnum
from functools import cache

import numpy as np
import pandas as pd

from shoprec.messages import Message, MessageTemplate
from shoprec.messages import verdicts as messages
from shoprec.recommend.filter.complaint_rates import ComplaintRateEstimator
from shoprec.recommend.filter.feedback import MAX_REVIEWS_PER_ITEM, ItemFeedback
from shoprec.recommend.filter.return_rates import PeerGroup, ReturnRateEstimator
from shoprec.recommend.numeric.arrays import BoolArray, IntArray
from shoprec.records.results import Grades
from shoprec.records.snapshot import STAR_COUNT_COLUMNS

MAX_COMPLAINT_TAGS = 3

SentenceColumn = list[Message | None]
"""One optional sentence per item."""


class Outcome(IntEnum):
    """The basis of a verdict. The values up to PREDICTED_NEGATIVE are negative, and up to INCONCLUSIVE adverse."""

    SIGNIFICANTLY_NEGATIVE = 0
    OFTEN_RETURNED = 1
    PREDICTED_NEGATIVE = 2
    OVERRATED = 3
    LOW_RATED = 4
    INCONCLUSIVE = 5
    INSUFFICIENT_EVIDENCE = 6
    MIXED = 7
    IMPROVED = 8
    POSITIVE = 9


CONCLUSIONS: dict[int, Message] = {
    Outcome.SIGNIFICANTLY_NEGATIVE: messages.SIGNIFICANTLY_NEGATIVE(),
    Outcome.OFTEN_RETURNED: messages.OFTEN_RETURNED(),
    Outcome.PREDICTED_NEGATIVE: messages.PREDICTED_NEGATIVE(),
    Outcome.OVERRATED: messages.OVERRATED(),
    Outcome.INCONCLUSIVE: messages.INCONCLUSIVE(),
    Outcome.INSUFFICIENT_EVIDENCE: messages.INSUFFICIENT_EVIDENCE(),
    Outcome.LOW_RATED: messages.LOW_RATED(),
    Outcome.MIXED: messages.MIXED(),
    Outcome.IMPROVED: messages.IMPROVED(),
}
RETURN_TEMPLATES: dict[int, MessageTemplate] = {
    PeerGroup.SHOP: messages.RETURNS_IN_SHOP,
    PeerGroup.CATEGORY: messages.RETURNS_IN_CATEGORY,
    PeerGroup.SIMILAR_ITEMS: messages.RETURNS_AMONG_SIMILAR,
}
RATE_TEMPLATES = {"stars": messages.STAR_COMPLAINTS, "text": messages.TEXT_COMPLAINTS, "tags": messages.TAG_COMPLAINTS}


def build_reasons(
    feedback: ItemFeedback, returns: ReturnRateEstimator, grades: Grades, outcomes: IntArray, is_overrated: BoolArray
) -> list[Message]:
    """Build each item's reason. It cites every channel, or only the elevated ones if the evidence is adverse."""
    items, is_adverse = grades.items, outcomes <= Outcome.INCONCLUSIVE
    has_mark_only = ((items[STAR_COUNT_COLUMNS].sum(axis=1) == 0) & items["mark"].notna()).to_numpy()
    is_truncated = (
        ~items["from_totals"].to_numpy()
        & (items["evidence"].to_numpy() > MAX_REVIEWS_PER_ITEM)
        & (feedback.items["evidence"].to_numpy() <= MAX_REVIEWS_PER_ITEM)
    )
    evidence_columns = [
        _describe_marks(items, has_mark_only),
        _build_sentence_column(lambda _: messages.LATEST_REVIEWS_ONLY(), is_truncated, is_truncated),
    ]
    for channel, estimator in feedback.estimators.items():
        is_cited = np.where(is_adverse, estimator.elevated, estimator.opinion_counts != 0)
        is_cited &= outcomes != Outcome.OFTEN_RETURNED  # its conclusion refers to the returns alone
        if channel == "stars":
            is_cited &= ~has_mark_only  # these counts are inferred from the mark, not observed
        elif channel == "tags" and not estimator.complaint_counts.any():
            is_cited &= items["mark"].isna().to_numpy()  # the platform publishes only praise, so 0% is no evidence
        evidence_columns.append(_describe_rates(RATE_TEMPLATES[channel], estimator, is_cited))
    is_contradicted = is_overrated & feedback.contradiction_estimator.significantly_negative
    evidence_columns += [
        _describe_rates(messages.CONTRADICTIONS, feedback.contradiction_estimator, is_contradicted),
        _describe_returns(returns),
    ]
    top_complaints = _describe_top_complaints(grades.tags, np.flatnonzero(is_adverse))

    @cache
    def build_reason(evidence: tuple[Message | None, ...], outcome: int, complaints: Message | None) -> Message:
        sentences = (*evidence, CONCLUSIONS.get(outcome), complaints) if any(evidence) else (messages.NO_FEEDBACK(),)
        return messages.VERDICT(sentences=list(filter(None, sentences)))

    evidence_rows = zip(*evidence_columns, strict=True)
    return list(map(build_reason, evidence_rows, outcomes.tolist(), map(top_complaints.get, range(len(items)))))


def _build_sentence_column(
    build_sentence: Callable[..., Message], mask: BoolArray, *columns: np.ndarray
) -> SentenceColumn:
    """Call `build_sentence` once per distinct row of `columns`, for the items in `mask`."""
    sentences: SentenceColumn = [None] * len(mask)
    masked_sentences = map(cache(build_sentence), *(column[mask].tolist() for column in columns))
    for item, sentence in zip(np.flatnonzero(mask).tolist(), masked_sentences, strict=True):
        sentences[item] = sentence
    return sentences


def _describe_marks(items: pd.DataFrame, has_mark_only: BoolArray) -> SentenceColumn:
    """Describe each item's mark, with the shop's median for an item that has no star counts."""
    median_mark = float(items["mark"].dropna().median()) if has_mark_only.any() else np.nan

    def describe_mark(mark: float, review_count: float, with_median: bool) -> Message:
        params = {"mark": mark, "median_mark": median_mark} if with_median else {"mark": mark}
        if not review_count:
            return (messages.MARK_WITH_MEDIAN if with_median else messages.MARK)(**params)
        template = messages.MARK_WITH_COUNT_AND_MEDIAN if with_median else messages.MARK_WITH_COUNT
        return template(**params, count=round(review_count))

    marks = items["mark"].to_numpy()
    return _build_sentence_column(describe_mark, ~np.isnan(marks), marks, items["evidence"].to_numpy(), has_mark_only)


def _describe_rates(template: MessageTemplate, estimator: ComplaintRateEstimator, mask: BoolArray) -> SentenceColumn:
    baseline_rate = _format_rate(estimator.baseline_rate)

    def describe_rate(complaint_count: float, opinion_count: float, rate: float) -> Message:
        return template(
            complaint_count=round(complaint_count),
            count=round(opinion_count),
            rate=_format_rate(rate),
            baseline_rate=baseline_rate,
        )

    columns = estimator.complaint_counts, estimator.opinion_counts, estimator.observed_rates
    return _build_sentence_column(describe_rate, mask, *columns)


def _describe_returns(returns: ReturnRateEstimator) -> SentenceColumn:
    def describe_returns(group: int, return_count: float, buyer_count: float, baseline_rate: float) -> Message:
        return RETURN_TEMPLATES[group](
            return_count=round(return_count),
            count=round(buyer_count),
            rate=_format_rate(return_count / buyer_count),
            baseline_rate=_format_rate(baseline_rate),
        )

    columns = returns.peer_groups, returns.return_counts, returns.buyer_counts, returns.baseline_rates
    return _build_sentence_column(describe_returns, returns.elevated, *columns)


def _format_rate(rate: float) -> str:
    return messages.UNDER_ONE_PERCENT() if 0 < rate < 0.01 else f"{rate:.0%}"


def _describe_top_complaints(tags: pd.DataFrame, items: IntArray) -> dict[int, Message]:
    """Name the most frequent negative tags of each of `items`, ignoring tags that occur once."""
    tags = tags[tags["item"].isin(items) & (tags["intensity"] < 0) & (tags["count"] >= 2)]
    tags = tags.sort_values("count", ascending=False, kind="stable").groupby("item").head(MAX_COMPLAINT_TAGS)
    tags_by_item = defaultdict(list)
    for item, tag, count in zip(tags["item"], tags["tag"], tags["count"], strict=True):
        tags_by_item[item].append(messages.TAG_WITH_COUNT(tag=tag, count=count))
    return {item: messages.TOP_COMPLAINTS(tags=item_tags) for item, item_tags in tags_by_item.items()}
