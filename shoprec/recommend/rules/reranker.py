"""Batch application of the list rules to the candidates of many lists."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numba.extending import register_jitable
from numpy.typing import NDArray
from scipy.sparse import csr_array

from shoprec.config import Settings
from shoprec.recommend.dataset.interactions import InteractionDataset
from shoprec.recommend.numeric.arrays import BoolArray, FloatArray, IntArray
from shoprec.recommend.numeric.jit import JIT_OPTIONS, compile_kernel
from shoprec.recommend.numeric.scratch import get_scratch_array
from shoprec.recommend.rules.candidates import Candidates, Reason
from shoprec.recommend.rules.eligibility import get_eligible_mask
from shoprec.recommend.rules.explanations import ExplanationFormatter, replace_false_similarities
from shoprec.recommend.rules.selection import (
    PIN,
    POOL_FACTOR,
    ItemAttributes,
    ListLimits,
    Pool,
    apply_limits,
    make_scores_monotone,
    select_items,
)
from shoprec.records.categories import normalize_category

ListColumns = dict[str, NDArray[Any]]
"""Concatenated lists as columns: row, rank, item, score, reason (a `Reason`) and because_of."""

for _function in (select_items, apply_limits, make_scores_monotone):
    register_jitable(**JIT_OPTIONS)(_function)


@dataclass(frozen=True)
class RuleTables:
    """The attributes of a `Reranker` that lists on request need. It is published with the models."""

    boost: FloatArray
    backfill_scores: FloatArray
    category_codes: IntArray
    variant_groups: IntArray
    pins: IntArray
    eligible_items: IntArray
    non_merchandise: BoolArray
    valid_reasons: IntArray  # `ExplanationFormatter.valid_reasons`
    similar_pairs: IntArray  # `ExplanationFormatter.similar_pairs`
    max_per_category: int
    max_variants: int
    has_limits: bool  # whether a limit can skip an item
    latest_timestamp: float  # of the training events, or NaN
    event_types: list[int]  # of the training events, which determine the verb of a reason


class Reranker:
    """The shop's rules as arrays, ready to be applied to any model's candidates."""

    def __init__(self, dataset: InteractionDataset, settings: Settings) -> None:
        rules, catalog = settings.rules, dataset.catalog
        self.dataset, self.settings = dataset, settings
        self.formatter = ExplanationFormatter(dataset, rules.language)
        self.length = settings.recommend.top_n

        self.boost = get_eligible_mask(dataset, rules).astype(np.float32)
        """Per item, the configured score factor, or 0 if the item is ineligible."""
        if rules.boost:
            self.boost *= dataset.items["item_id"].map(rules.boost).fillna(1).to_numpy(np.float32)
        for category, factor in rules.boost_categories.items():
            self.boost[catalog.category_members.get(normalize_category(category), [])] *= factor
        self.non_merchandise = np.append(catalog.non_merchandise & (self.boost == 0), False)  # The last is for item -1.
        pins = catalog.get_item_indexes(rules.pin)
        self.pins = pins[self.boost[pins] > 0].astype(np.int32)

        self.backfill_scores = dataset.popularity * self.boost
        ranked = np.argsort(-self.backfill_scores, kind="stable")
        ranked = np.concatenate([self.pins, ranked[(self.boost[ranked] > 0) & ~np.isin(ranked, self.pins)]])
        rounds = np.maximum(
            _assign_rounds(catalog.category_codes[ranked], rules.max_per_category),
            _assign_rounds(catalog.variant_groups[ranked], rules.max_variants),
        )
        rounds[: len(self.pins)] = 0
        self.eligible_items = ranked[np.argsort(rounds, kind="stable")].astype(np.int32)
        """The backfill order: pins, then by popularity, in rounds that are each within the limits."""
        self.candidate_count = self.length * (POOL_FACTOR if rounds.any() else 1)

    def apply_rules(self, candidates: Candidates, excluded_items: csr_array, *, backfill: bool = True) -> ListColumns:
        """Build one list per row of `candidates`, without the items in the same row of `excluded_items`."""
        catalog, rules = self.dataset.catalog, self.settings.rules
        column_count = candidates.items.shape[1]
        rows, ranks, items, scores, sources = select_lists(
            candidates,
            excluded_items.indptr.astype(np.int32, copy=False),
            excluded_items.indices.astype(np.int32, copy=False),
            self.pins,
            self.eligible_items if backfill else self.eligible_items[:0],
            ItemAttributes(self.boost, self.backfill_scores, catalog.category_codes, catalog.variant_groups),
            ListLimits(self.length, self.candidate_count, rules.max_per_category, rules.max_variants),
        )
        size = len(rows)
        non_candidates = np.flatnonzero(sources < 0)
        flat_indexes = rows * column_count + np.maximum(sources, 0)

        def gather_values(values: IntArray | int, dtype: type[np.integer[Any]]) -> IntArray:
            if isinstance(values, int) or not values.size:
                return np.full(size, values if isinstance(values, int) else 0, dtype)
            return np.asarray(values.ravel().take(flat_indexes), dtype)

        reasons = gather_values(candidates.reasons, np.int8)
        reasons[non_candidates] = np.where(sources[non_candidates] == PIN, Reason.PINNED, Reason.POPULAR)
        because_of = gather_values(-1 if candidates.because_of is None else candidates.because_of, np.int32)
        because_of[non_candidates] = -1
        because_of[self.non_merchandise[because_of]] = -1  # Avoid "because you bought postage".
        replace_false_similarities(reasons, because_of, items, self.formatter.similar_pairs)
        return {"row": rows, "rank": ranks, "item": items, "score": scores, "reason": reasons, "because_of": because_of}

    def build_rule_tables(self) -> RuleTables:
        dataset, rules = self.dataset, self.settings.rules
        return RuleTables(
            boost=self.boost,
            backfill_scores=self.backfill_scores,
            category_codes=dataset.catalog.category_codes,
            variant_groups=dataset.catalog.variant_groups,
            pins=self.pins,
            eligible_items=self.eligible_items,
            non_merchandise=self.non_merchandise,
            valid_reasons=self.formatter.valid_reasons,
            similar_pairs=self.formatter.similar_pairs,
            max_per_category=rules.max_per_category,
            max_variants=rules.max_variants,
            has_limits=self.candidate_count > self.length,
            latest_timestamp=dataset.latest_timestamp,
            event_types=dataset.events["kind"].unique().tolist(),
        )

    def build_frame(self, chunks: list[ListColumns]) -> pd.DataFrame:
        """Concatenate `chunks` and format the reasons. The chunks are emptied column by column, to limit memory."""
        columns = {name: np.concatenate([chunk.pop(name) for chunk in chunks]) for name in list(chunks[0])}
        reasons = self.formatter.format_reasons(columns["reason"], columns["item"])
        return pd.DataFrame(columns | {"reason": reasons}, copy=False)


def select_lists(
    candidates: Candidates,
    excluded_indptr: IntArray,
    excluded_indices: IntArray,
    pins: IntArray,
    backfill_items: IntArray,
    attributes: ItemAttributes,
    limits: ListLimits,
) -> tuple[IntArray, IntArray, IntArray, FloatArray, IntArray]:
    """Apply the rules to each row of `candidates`. Return the lists as columns: row, rank, item, score and source."""
    items = np.ascontiguousarray(candidates.items, np.int32)
    scores = np.ascontiguousarray(candidates.scores, np.float32)
    scratch = get_scratch_array(len(attributes.boosts))
    return _select_lists(
        items, scores, excluded_indptr, excluded_indices, pins, backfill_items, attributes, limits, scratch
    )


def _assign_rounds(groups: IntArray, limit: int) -> IntArray:
    """Count, for each item in order, how many times the earlier items of its group have reached `limit`."""
    if not limit or groups.max(initial=-1) < 0:
        return np.zeros(len(groups), np.int64)
    return np.where(groups < 0, 0, pd.Series(groups).groupby(groups).cumcount() // limit)


@compile_kernel
def _select_lists(
    candidate_items: Any,
    candidate_scores: Any,
    excluded_indptr: IntArray,
    excluded_indices: Any,
    pins: Any,
    backfill_items: Any,
    attributes: ItemAttributes,
    limits: ListLimits,
    blocked_for: IntArray,
) -> tuple[IntArray, IntArray, IntArray, FloatArray, IntArray]:
    max_size = len(candidate_items) * min(limits.length, len(attributes.boosts))
    rows, ranks = np.empty(max_size, np.int32), np.empty(max_size, np.int32)
    items, sources = np.empty(max_size, np.int32), np.empty(max_size, np.int32)
    scores = np.empty(max_size, np.float32)
    capacity = len(pins) + 2 * limits.candidate_count
    pool = Pool(np.empty(capacity, np.int32), np.empty(capacity, np.float32), np.empty(capacity, np.int32), blocked_for)
    size = 0
    for row in range(len(candidate_items)):
        excluded_items = excluded_indices[excluded_indptr[row] : excluded_indptr[row + 1]]
        selected = select_items(
            row + 1,
            candidate_items[row],
            candidate_scores[row],
            0,
            excluded_items,
            pins,
            backfill_items,
            attributes,
            limits,
            pool,
        )
        for rank, index in enumerate(selected):
            rows[size], ranks[size], items[size] = row, rank + 1, pool.items[index]
            scores[size], sources[size] = pool.scores[index], pool.sources[index]
            size += 1
    blocked_for[candidate_items.ravel()] = blocked_for[excluded_indices] = blocked_for[pins] = 0
    return rows[:size], ranks[:size], items[:size], scores[:size], sources[:size]
