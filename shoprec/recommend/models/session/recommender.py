"""The model behind session and basket lists."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from shoprec.errors import UsageError
from shoprec.recommend.dataset.interactions import InteractionDataset
from shoprec.recommend.models.base import QueryBatch, Recommender
from shoprec.recommend.models.ranker.mlp import MlpRanker
from shoprec.recommend.models.session.attributes import ItemAttributes
from shoprec.recommend.models.session.context import POSITION_WEIGHTS, ListKind
from shoprec.recommend.models.session.groups import group_events
from shoprec.recommend.models.session.selection import select_candidates
from shoprec.recommend.models.session.tables import NO_ITEMS, TABLE_NAMES, WEIGHTINGS, ItemTables
from shoprec.recommend.models.session.training import get_prior_weights, is_trainable, train_and_validate
from shoprec.recommend.numeric.arrays import FloatArray, IntArray
from shoprec.recommend.numeric.scratch import get_scratch_array
from shoprec.recommend.rules.candidates import Candidates, Reason
from shoprec.records.results import Quality
from shoprec.records.snapshot import EventType

__all__ = ["NO_ITEMS", "ListKind", "SessionRecommender"]

INDIRECT_REASONS = {"session": Reason.RELATED_TO_VIEWED.value, "basket": Reason.RELATED_TO_BASKET.value}
LINK_REASONS = {  # the table and channel whose entry makes a reason true, weakest reason first
    "session": (
        ("text", "cosine", Reason.SIMILAR_TO_VIEWED),
        ("basket", "all_time", Reason.ORDERED_WITH_VIEWED),
        ("session", "any", Reason.VIEWED_TOGETHER),
        ("session", "after", Reason.VIEWED_NEXT),
    ),
    "basket": (("basket", "all_time", Reason.ORDERED_WITH_BASKET),),
}


@dataclass(frozen=True)
class SessionState:
    """Item data only: nothing in it belongs to a user or a session."""

    tables: ItemTables
    rankers: dict[str, MlpRanker]
    candidate_counts: dict[str, int]
    qualities: dict[str, Quality]

    @cached_property
    def links(self) -> dict[str, IntArray]:
        """`LINK_REASONS` as indexes."""
        return {
            kind: np.array(
                [
                    (TABLE_NAMES.index(table), list(WEIGHTINGS.get(table, [channel])).index(channel), reason)
                    for table, channel, reason in links
                ]
            )
            for kind, links in LINK_REASONS.items()
        }


class SessionRecommender(Recommender):
    """Ranks items for a session's views or a basket's contents. It ignores `QueryBatch.users`."""

    name = "session"
    state: SessionState | None  # None if the dataset has no items

    @property
    def qualities(self) -> dict[str, Quality]:
        """The validation result per list kind. A kind without enough data to validate is absent."""
        self._require_fitted()
        return self.state.qualities if self.state else {}

    def recommend_items(
        self,
        items: IntArray,
        kind: ListKind,
        k: int,
        boost: FloatArray,
        *,
        revisits: bool = False,
        excluded_items: IntArray = NO_ITEMS,
    ) -> Candidates:
        """Return one row of at most `k` candidates for `items`, which are oldest first. Thread-safe.

        `boost` is as in `QueryBatch`. `items` are candidates only with `revisits`, and `excluded_items` never are.
        """
        self._require_fitted()
        indexes = [*items.tolist(), *excluded_items.tolist()]
        if boost.shape != self.shape[1:] or (indexes and not 0 <= min(indexes) <= max(indexes) < len(boost)):
            raise UsageError(f"boost and the item indexes must match the model's {self.shape[1]} items.")
        if (state := self.state) is None:
            return Candidates(NO_ITEMS[None], np.zeros((1, 0), np.float32), NO_ITEMS[None], NO_ITEMS[None])
        tables, boost = state.tables, np.ascontiguousarray(boost, np.float32)
        indptr, items = np.array([0, len(items)], np.int32), np.ascontiguousarray(items, np.int32)
        excluded_items = np.ascontiguousarray(excluded_items, np.int32)
        candidates, diffusion_scores, sources = tables.retrieve_candidates(
            indptr,
            items,
            kind,
            boost,
            revisits=revisits,
            excluded_items=excluded_items,
            count=max(state.candidate_counts[kind], k),
        )
        logits = state.rankers[kind].score(
            tables.extract_features(indptr, items, kind, candidates, diffusion_scores)[0]
        )
        explanation_data = POSITION_WEIGHTS[kind], tables.table_arrays, state.links[kind], INDIRECT_REASONS[kind]
        scratch = get_scratch_array(len(boost))
        return Candidates(*select_candidates(items, candidates, sources, logits, boost, k, *explanation_data, scratch))

    def _train_state(self, dataset: InteractionDataset) -> SessionState | None:
        if not len(dataset.items):
            return None
        with threadpool_limits(1):
            groups = group_events(dataset)
            # Only a trained ranker can tell whether this shop's nearby ids are related.
            attributes = ItemAttributes.from_dataset(dataset, use_id_neighbors=is_trainable("basket", groups))
            rng = np.random.default_rng(self.settings.seed)
            results = {kind: train_and_validate(kind, groups, attributes, rng) for kind in get_args(ListKind)}
            tables = ItemTables.from_groups(groups, attributes)
        rankers, learned_rankers = {}, [result.ranker for result in results.values() if result.ranker]
        for kind, result in results.items():
            prior = MlpRanker.from_linear_weights(tables.feature_names, get_prior_weights(kind, attributes))
            # Until a shop has sessions, their ranker is the mean of its prior and of the basket ranker.
            rankers[kind] = result.ranker or MlpRanker.from_ensemble(
                [prior, *learned_rankers] if kind == "session" else [prior]
            )
        qualities = {kind: result.quality for kind, result in results.items() if result.quality}
        candidate_counts = {kind: result.candidate_count for kind, result in results.items()}
        return SessionState(tables, rankers, candidate_counts, qualities)

    def _score_queries(self, queries: QueryBatch) -> Candidates:
        """Score each query's own items: as a session if one of them is a view, otherwise as a basket."""
        events, shape = queries.query_items, (len(queries.users), min(queries.k, len(queries.boost)))
        items, scores = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        reasons, because_of = np.full(shape, Reason.POPULAR, np.int8), np.full(shape, -1, np.int32)
        order = np.lexsort((-events.ages, events.rows))
        order = order[events.weights[order] > 0]
        bounds, excluded = np.searchsorted(events.rows[order], np.arange(shape[0] + 1)), queries.excluded_items
        for row in np.flatnonzero(np.diff(bounds)):
            entries = order[bounds[row] : bounds[row + 1]]
            kind: ListKind = "session" if EventType.VIEW in events.event_types[entries] else "basket"
            excluded_items = excluded.indices[excluded.indptr[row] : excluded.indptr[row + 1]]
            result = self.recommend_items(
                events.items[entries], kind, queries.k, queries.boost, excluded_items=excluded_items
            )
            columns = row, slice(result.items.shape[1])
            items[columns], scores[columns] = result.items, result.scores
            reasons[columns], because_of[columns] = result.reasons, np.asarray(result.because_of)
        return Candidates(items, scores, reasons, because_of)
