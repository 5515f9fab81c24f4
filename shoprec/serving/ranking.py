"""Lists that the published models score at request time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from sqlite3 import Connection
from time import time

import numpy as np
from cachetools import LRUCache
from scipy.sparse import csr_array

from shoprec.recommend.dataset.interactions import SECONDS_PER_DAY
from shoprec.recommend.models.base import Recommender
from shoprec.recommend.models.queries import MAX_AGE_DAYS, UNKNOWN_USER, QueryBatch, QueryItems
from shoprec.recommend.models.session.recommender import ListKind, SessionRecommender
from shoprec.recommend.numeric.arrays import FloatArray, IntArray
from shoprec.recommend.numeric.jit import compile_kernel
from shoprec.recommend.rules.candidates import Candidates, Reason
from shoprec.recommend.rules.explanations import replace_false_similarities
from shoprec.recommend.rules.reranker import RuleTables, select_lists
from shoprec.recommend.rules.selection import BACKFILL, PIN, ItemAttributes, ListLimits
from shoprec.records.snapshot import EventType
from shoprec.serving.models import ArtifactHandle, PublishedArtifacts, StoredNumbers
from shoprec.serving.reranking import RecommendationQuery
from shoprec.store.queries import lookups
from shoprec.store.queries.lookups import ListEntry, UserEvent

MAX_CACHED_CATEGORIES = 64
MAX_CACHED_ENTRIES = 150_000  # about 25 MB
MAX_CONTEXT_LENGTH = 200
BROWSING_EVENT_TYPES = (EventType.VIEW, EventType.FAVORITE, EventType.CART)
BROWSING_WINDOW_SECONDS = SECONDS_PER_DAY  # a user's browsing within it counts as their current session
REASONS_WITH_VERB = (Reason.BOUGHT_BY_SAME_USERS, Reason.BOUGHT_NEXT, Reason.SIMILAR_DESCRIPTION)

ItemScope = tuple[ItemAttributes, IntArray, IntArray]  # with the pins and the backfill order


class RankerLoader:
    """Provides the `LiveRanker` of one version of the database."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.artifacts = connection, PublishedArtifacts(connection)
        self.ranker: LiveRanker | None = None

    def get_ranker(self) -> "LiveRanker | None":
        """Return None unless every artifact but the personal model is usable."""
        artifacts, ranker = self.artifacts, self.ranker
        model = artifacts.session_model.get_artifact()
        tables, numbers = artifacts.tables.get_artifact(), artifacts.numbers.get_artifact()
        if model is None or tables is None or numbers is None:
            return None
        if ranker is None or ranker.session_model is not model or ranker.tables is not tables:
            eligible_items = lookups.get_eligible_items(self.connection)
            self.ranker = LiveRanker(model, artifacts.personal_model, tables, numbers, eligible_items)
        return self.ranker


class LiveRanker:
    """Scores a query with the models and applies the list rules. Its arguments and results are stored numbers."""

    def __init__(
        self,
        session_model: SessionRecommender,
        personal_model: ArtifactHandle[Recommender],
        tables: RuleTables,
        numbers: StoredNumbers,
        eligible_items: list[int],
    ) -> None:
        self.session_model, self.personal_model = session_model, personal_model
        self.tables, self.numbers = tables, numbers
        self.item_numbers: list[int] = numbers.items.tolist()
        self.item_indexes = {number: index for index, number in enumerate(self.item_numbers)}
        # Per item index, and for -1: its number, and its number as a `because_of`, which is 0 for postage and fees.
        padded_numbers = np.append(numbers.items, 0)
        self._stored_numbers = np.column_stack([padded_numbers, padded_numbers * ~tables.non_merchandise])
        self.boost = tables.boost * np.isin(numbers.items, eligible_items)
        self._item_scopes: LRUCache[frozenset[int], ItemScope] = LRUCache(MAX_CACHED_CATEGORIES)
        self._single_item_lists: LRUCache[tuple[object, ...], list[ListEntry]] = LRUCache(MAX_CACHED_ENTRIES, len)
        self._default_scope = self._build_item_scope(None)

    def warm_up(self) -> None:
        """Run each kind of query once, which compiles its kernels or loads them from Numba's cache."""
        query, items = RecommendationQuery(1), self.item_numbers[:1]
        self.rank_related_items(query, items, "basket")
        self.rank_user_items(query, [], [UserEvent(item, EventType.PURCHASE, None) for item in items], items, [])

    def rank_related_items(
        self, query: RecommendationQuery, items: Sequence[int], kind: ListKind, revisits: bool = False
    ) -> list[ListEntry]:
        """Build the list for a session's views or a basket's contents. It is empty if the run saw none of `items`."""
        if len(items) > 1 or query.category or len(query.excluded_items) > 1:
            return self._rank_related_items(query, items, kind, revisits)
        key = query, *items, kind, revisits  # Lists for one item are the most frequent, and the only ones that recur.
        entries: list[ListEntry] | None = self._single_item_lists.get(key)
        if entries is None:
            entries = self._single_item_lists[key] = self._rank_related_items(query, items, kind, revisits)
        return entries

    def _rank_related_items(
        self, query: RecommendationQuery, items: Sequence[int], kind: ListKind, revisits: bool
    ) -> list[ListEntry]:
        if not len(context := self._get_indexes(items)):
            return []
        excluded_items = self._get_indexes(query.excluded_items)
        candidates = self._score_context(query, context, kind, excluded_items, revisits)
        return self._apply_rules(query, candidates, excluded_items)

    def rank_user_items(
        self,
        query: RecommendationQuery,
        user_refs: Sequence[int],
        events: Sequence[UserEvent],
        session: Sequence[int],
        stored: Sequence[ListEntry],
    ) -> list[ListEntry]:
        """Build a user's list from their history and new `events`, alternating with the list of their session.

        It is empty if the run saw none of the items in `events` and `session`. Without new events, or without the
        personal model, `stored` represents the history.
        """
        events = [event for event in events if event.item in self.item_indexes]
        if not (events or len(self._get_indexes(session))):
            return []
        excluded_items = np.sort(self._get_indexes(query.excluded_items))
        history = self._score_history(query, user_refs, events, excluded_items)
        if history is None:
            history = self._convert_entries(stored)
            context = [event.item for event in events if not event.is_negative]
        else:
            start_time = time() - BROWSING_WINDOW_SECONDS
            recent_events = (event for event in events if (event.time or 0) >= start_time)
            context = [event.item for event in recent_events if event.event_type in BROWSING_EVENT_TYPES]
        if not len(context_items := self._get_indexes([*context, *session][-MAX_CONTEXT_LENGTH:])):
            return self._apply_rules(query, history, excluded_items)
        related = self._score_context(query, context_items, "session", excluded_items)
        if context:  # The session model's reasons say "viewed", which is not true of every event.
            is_related = np.asarray(related.because_of) >= 0
            related = replace(related, reasons=np.where(is_related, Reason.RELATED_TO_HISTORY, related.reasons))
        return self._apply_rules(query, _interleave_candidates([related, history], self.boost), excluded_items)

    def _get_indexes(self, items: Iterable[int]) -> IntArray:
        """Convert stored numbers to item indexes, skipping the items that are newer than the run."""
        indexes = self.item_indexes
        return np.array([indexes[item] for item in items if item in indexes], np.int32)

    def _build_item_scope(self, category_items: frozenset[int] | None) -> ItemScope:
        """Return the attributes, pins and backfill order, limited to the items in `category_items` if it is given."""
        tables, boost = self.tables, self.boost
        if category_items is not None:
            boost = boost * np.isin(self.numbers.items, list(category_items))
        attributes = ItemAttributes(boost, tables.backfill_scores, tables.category_codes, tables.variant_groups)
        return attributes, tables.pins[boost[tables.pins] > 0], tables.eligible_items[boost[tables.eligible_items] > 0]

    def _get_query_scope(self, query: RecommendationQuery) -> ItemScope:
        if not query.category:
            return self._default_scope
        if query.category_items not in self._item_scopes:
            self._item_scopes[query.category_items] = self._build_item_scope(query.category_items)
        scope: ItemScope = self._item_scopes[query.category_items]
        return scope

    def _count_candidates(self, query: RecommendationQuery) -> int:
        return query.candidate_count if self.tables.has_limits else query.length

    def _score_context(
        self,
        query: RecommendationQuery,
        context: IntArray,
        kind: ListKind,
        excluded_items: IntArray,
        revisits: bool = False,
    ) -> Candidates:
        boost, k = self._get_query_scope(query)[0].boosts, self._count_candidates(query)
        return self.session_model.recommend_items(
            context, kind, k, boost, revisits=revisits, excluded_items=excluded_items
        )

    def _score_history(
        self, query: RecommendationQuery, user_refs: Sequence[int], events: list[UserEvent], excluded_items: IntArray
    ) -> Candidates | None:
        """Score the stored history plus `events` with the personal model. Return None if that gives no candidates."""
        if not events or (model := self.personal_model.get_artifact()) is None:
            return None
        now, boost = time(), self._get_query_scope(query)[0].boosts
        _, event_types, times, ratings = np.array(events, float).T
        query_items = QueryItems(
            rows=np.zeros(len(events), np.int32),
            items=self._get_indexes(event.item for event in events),
            event_types=event_types.astype(np.int32),
            ages=_compute_ages(now - times),
            ratings=ratings.clip(1, 5),
            elapsed_days=float(_compute_ages(now - np.array(self.tables.latest_timestamp))),
        )
        users = np.append(np.flatnonzero(np.isin(self.numbers.users, user_refs)), UNKNOWN_USER)[:1]
        indptr = np.array([0, len(excluded_items)], np.int32)
        exclusions = csr_array((np.ones(len(excluded_items), np.float32), excluded_items, indptr), (1, len(boost)))
        candidates = model.score(
            QueryBatch(users.astype(np.int32), self._count_candidates(query), exclusions, boost, query_items)
        )
        if not (candidates.items >= 0).any():
            return None
        reasons = np.broadcast_to(candidates.reasons, candidates.items.shape)
        if not np.isin(event_types, self.tables.event_types).all():  # The run's verb does not cover these events.
            reasons = np.where(np.isin(reasons, REASONS_WITH_VERB), Reason.RELATED_TO_HISTORY, reasons)
        because_of = np.full(reasons.shape, -1) if candidates.because_of is None else candidates.because_of
        return Candidates(candidates.items, candidates.scores, reasons, because_of)

    def _convert_entries(self, stored: Sequence[ListEntry]) -> Candidates:
        """Convert a stored list to candidates, whose scores are not boosted."""
        items, indexes = self._get_indexes(entry.item for entry in stored), self.item_indexes
        scores = np.array([entry.score for entry in stored])
        scores = scores / self.boost[items] ** np.sign(scores)
        reasons = np.array([entry.reason or Reason.POPULAR for entry in stored], np.int32)
        because_of = np.array([indexes.get(entry.because_of or 0, -1) for entry in stored], np.int32)
        return Candidates(items[None], scores[None], reasons[None], because_of[None])

    def _apply_rules(
        self, query: RecommendationQuery, candidates: Candidates, excluded_items: IntArray
    ) -> list[ListEntry]:
        """Build a list from one row of `candidates`, whose `reasons` and `because_of` are arrays."""
        tables = self.tables
        attributes, pins, backfill_items = self._get_query_scope(query)
        limits = ListLimits(query.length, self._count_candidates(query), tables.max_per_category, tables.max_variants)
        indptr = np.array([0, len(excluded_items)], np.int32)
        _, _, items, scores, sources = select_lists(
            candidates, indptr, excluded_items, pins, backfill_items, attributes, limits
        )
        reasons, because_of = (np.array(values, np.int32)[0] for values in (candidates.reasons, candidates.because_of))
        replace_false_similarities(reasons, because_of, np.array(candidates.items[0], np.int32), tables.similar_pairs)
        numbers, reasons, causes, fallbacks = _describe_rows(
            items, sources, reasons, because_of, tables.valid_reasons, self._stored_numbers
        ).tolist()
        scores = (np.rint(scores * np.float64(1e6)) / 1e6).tolist()
        rows = zip(numbers, repeat(-1), repeat(-1), scores, reasons, causes, repeat(None), fallbacks, repeat(1.0))
        return list(map(_create_entry, rows))


_create_entry = partial(tuple.__new__, ListEntry)  # several times faster than the constructor


@compile_kernel
def _describe_rows(
    items: IntArray,
    sources: IntArray,
    reasons: IntArray,
    because_of: IntArray,
    valid_reasons: IntArray,
    stored_numbers: IntArray,
) -> IntArray:
    """Return the rows' item numbers, true reasons, `because_of` numbers and fallback flags."""
    columns = np.empty((4, len(items)), np.int64)
    for row, source in enumerate(sources):
        reason = reasons[source] if source >= 0 else Reason.PINNED.value if source == PIN else Reason.POPULAR.value
        columns[0, row], columns[1, row] = stored_numbers[items[row], 0], valid_reasons[reason, items[row]]
        columns[2, row] = stored_numbers[because_of[source], 1] if source >= 0 else 0
        columns[3, row] = source == BACKFILL
    return columns


def _compute_ages(seconds: FloatArray) -> FloatArray:
    """Convert to days. A missing or a future time counts as the present."""
    return np.asarray(np.nan_to_num(seconds / SECONDS_PER_DAY).clip(0, MAX_AGE_DAYS), np.float32)


def _interleave_candidates(rows: list[Candidates], boost: FloatArray) -> Candidates:
    """Merge single rows by taking the best remaining item of each in turn. The boosted score is 1 / rank."""
    columns = []
    for offset, row in enumerate(rows):
        indexes = np.flatnonzero(np.append(boost, 0)[row.items[0]] > 0)
        items, scores = row.items[0, indexes], row.scores[0, indexes]
        indexes = indexes[np.argsort(-scores * boost[items] ** np.sign(scores), kind="stable")]
        ranks = 1 + offset + len(rows) * np.arange(len(indexes))
        columns.append(
            (ranks, *(np.asarray(values)[0, indexes] for values in (row.items, row.reasons, row.because_of)))
        )
    ranks, items, reasons, because_of = map(np.concatenate, zip(*columns, strict=True))
    order = np.argsort(ranks)[None]  # The rules keep the first occurrence of an item.
    return Candidates(items[order], 1 / (ranks * boost[items])[order], reasons[order], because_of[order])
