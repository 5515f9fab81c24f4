"""The statistics of items and item pairs, and the candidates and features that a query gets from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from shoprec.recommend.models.ranker.statistics import compute_log_ratio_to_mean, compute_shrunk_deviation
from shoprec.recommend.models.ranker.user_history import apply_time_decay
from shoprec.recommend.models.session import features, retrieval
from shoprec.recommend.models.session.attributes import ItemAttributes, embed_items
from shoprec.recommend.models.session.context import AGGREGATES, POSITION_WEIGHTS, ListKind
from shoprec.recommend.models.session.groups import EventGroups
from shoprec.recommend.models.session.pair_counts import NeighborTable, TableArrays, Weighting, count_pairs
from shoprec.recommend.numeric.arrays import FloatArray, IntArray
from shoprec.recommend.numeric.scratch import get_scratch_array

CANDIDATE_COUNT = 176
NO_ITEMS = np.zeros(0, np.int32)
TABLE_NAMES = (
    "session",
    "basket",
    "user",
    "text",
    "id",
)  # the last only supplies candidates: no features and no reasons
WEIGHTINGS = {  # the channels of each table. The first selects the neighbors.
    "session": {
        "near": Weighting("near", 8, 0.25),
        "any": Weighting("any", np.inf, 0.5),
        "next": Weighting("next", 4, 0),
        "after": Weighting("after", 4, 0),
        "before": Weighting("before", 8, 0),
        "recent": Weighting("near", 0.7, 0.25),
    },
    "basket": {
        "any": Weighting("any", 8, 1),
        "all_time": Weighting("any", np.inf, 0.5),
        "small": Weighting("any", 8, 1.7),
        "recent": Weighting("any", 1.5, 1),
    },
    "user": {"near": Weighting("near", 8, 0.5)},
}
NEIGHBOR_COUNTS = {"session": 100, "basket": 200, "user": 50}
RETRIEVAL_WEIGHTS = {  # hops × TABLE_NAMES
    "session": np.array([[1, 0.5, 0.2, 0.01, 0], [1, 0.5, 0.2, 0, 0]], np.float32),
    "basket": np.array([[0.1, 1, 0.2, 0.02, 0.02], [0.1, 1, 0.2, 0, 0]], np.float32),
}
POPULARITY_HALF_LIVES = (0.04, 0.15, 0.5, 2, 8)  # in the unit of `EventGroups.ages`
TREND_HALF_LIFE = 1


@dataclass(frozen=True)
class ItemTables:
    """Item data as of one time. Nothing in it belongs to a user or a session."""

    feature_names: list[str]
    neighbors: dict[str, NeighborTable]
    embeddings: FloatArray  # items × embeddings × dimensions
    coordinates: FloatArray  # items × attributes
    categories: IntArray
    category_lifts: FloatArray  # tables × categories × categories
    item_features: FloatArray  # items × features
    trend: FloatArray  # the factor of an item's diffusion score in retrieval
    popular_items: IntArray  # all items, by descending trend

    @classmethod
    def from_groups(cls, groups: dict[str, EventGroups], attributes: ItemAttributes) -> Self:
        """Build the tables. `feature_names` depends on the keys of `groups`, and not on their events."""
        item_count = len(attributes.categories)
        neighbors = {
            name: count_pairs(events, list(WEIGHTINGS[name].values()), item_count, NEIGHBOR_COUNTS[name])
            for name, events in groups.items()
        }
        channels = [f"{name}/{weighting}" for name in groups for weighting in WEIGHTINGS[name]]
        transitions = csr_array((item_count, item_count), dtype=np.float32)
        for name, table in neighbors.items():
            transitions += RETRIEVAL_WEIGHTS["session"][0, TABLE_NAMES.index(name)] * table.to_matrix()
        in_degrees = transitions.sum(axis=0)
        transitions = (transitions + 0.2 * eye_array(item_count, dtype=np.float32)) @ diags_array(
            (in_degrees + 0.5) ** -0.5
        )
        vectors = {"transition_svd": embed_items(transitions) * (in_degrees[:, None] > 0)}
        if attributes.text_vectors is not None:
            neighbors["text"], vectors["terms"] = (
                NeighborTable.from_matrix(attributes.text_neighbors),
                attributes.text_vectors,
            )
            channels.append("text")
        neighbors["id"] = NeighborTable.from_matrix(attributes.id_neighbors)
        embeddings = np.stack(list(vectors.values()), axis=1)
        lifts = {
            f"{name}/category_lift": attributes.compute_category_lifts(events)
            for name, events in groups.items()
            if attributes.categories.any()
        }
        channels += [*vectors, *attributes.coordinates, *lifts]

        demand = attributes.reputation + sum(
            _count_recent_groups(events, TREND_HALF_LIFE, item_count) for events in groups.values()
        )
        item_features = {
            "item/trend": compute_log_ratio_to_mean(demand),
            "item/reputation": np.log(attributes.reputation / attributes.reputation.mean()),
            "item/in_degree": np.log(in_degrees + 0.1),
        }
        for name, events in groups.items():
            item_features |= {f"{name}/{key}": values for key, values in _generate_item_features(events, item_count)}
        pair_features = [f"{channel}/{aggregate}" for channel in channels for aggregate in AGGREGATES]
        return cls(
            [*pair_features, *item_features, *features.QUERY_FEATURES],
            neighbors,
            embeddings,
            np.stack(list(attributes.coordinates.values()), axis=1, dtype=np.float32),
            attributes.categories,
            np.stack(list(lifts.values())) if lifts else np.zeros((0, 1, 1), np.float32),
            np.stack(list(item_features.values()), axis=1, dtype=np.float32),
            np.exp(0.3 * item_features["item/trend"], dtype=np.float32),
            np.argsort(-demand, kind="stable").astype(np.int32),
        )

    @cached_property
    def table_arrays(self) -> tuple[TableArrays, ...]:
        """One entry for each of `TABLE_NAMES`, so that every shop runs the same compiled kernels."""
        empty_table = NeighborTable(np.zeros(len(self.trend) + 1, np.int32), NO_ITEMS, np.zeros((0, 0), np.float32))
        tables = (self.neighbors.get(name, empty_table) for name in TABLE_NAMES)
        return tuple((table.indptr, table.indices, table.values) for table in tables)

    def retrieve_candidates(
        self,
        indptr: IntArray,
        items: IntArray,
        kind: ListKind,
        boost: FloatArray,
        *,
        revisits: bool = False,
        excluded_items: IntArray = NO_ITEMS,
        count: int = CANDIDATE_COUNT,
    ) -> tuple[IntArray, FloatArray, IntArray]:
        """Return queries × candidates: the items padded with -1, their diffusion scores, and their sources or -1."""
        return retrieval.retrieve_candidates(
            indptr,
            items,
            POSITION_WEIGHTS[kind],
            self.table_arrays,
            RETRIEVAL_WEIGHTS[kind],
            self.trend,
            self.popular_items,
            boost,
            excluded_items,
            revisits,
            min(count, len(boost)),
            get_scratch_array(len(boost)),
        )

    def extract_features(
        self, indptr: IntArray, items: IntArray, kind: ListKind, candidates: IntArray, scores: FloatArray
    ) -> FloatArray:
        """Return queries × features × candidates. `scores` are the candidates' diffusion scores."""
        values = np.zeros((len(candidates), len(self.feature_names), candidates.shape[1]), np.float32)
        item_data = self.embeddings, self.coordinates, self.categories, self.category_lifts, self.item_features
        tables, scratch = self.table_arrays[:-1], get_scratch_array(len(self.trend))
        features.extract_features(
            indptr, items, POSITION_WEIGHTS[kind], candidates, scores, tables, *item_data, scratch, values
        )
        return values


def _count_recent_groups(events: EventGroups, half_life: float, item_count: int) -> FloatArray:
    """Count each item's groups with time decay. A group has less weight if it is very large, or has one item."""
    weights = events.demand_weights * apply_time_decay(events.relative_ages, half_life)
    return np.bincount(events.items, weights, item_count).astype(np.float32)


def _generate_item_features(events: EventGroups, item_count: int) -> Iterator[tuple[str, FloatArray]]:
    """Yield popularity at several time scales, and how each item is used within its groups."""
    for half_life in POPULARITY_HALF_LIVES:
        yield f"popularity_{half_life}", compute_log_ratio_to_mean(_count_recent_groups(events, half_life, item_count))
    items, ages = events.items[events.is_first], events.relative_ages[events.is_first]
    first_ages, last_ages = np.zeros(item_count, np.float32), np.full(item_count, ages.max(initial=0))
    np.maximum.at(first_ages, items, ages)
    np.minimum.at(last_ages, items, ages)
    yield "count", np.log1p(np.bincount(items, minlength=item_count))
    yield "age", np.log(first_ages + 0.1)
    yield "idle_time", np.log(last_ages + 0.1)
    yield "group_size", compute_shrunk_deviation(items, np.log(events.group_sizes[events.is_first]), item_count)
    if events.has_sequence:
        is_entry = np.diff(events.groups, prepend=-1) != 0
        yield "entry_rate", compute_shrunk_deviation(items, is_entry[events.is_first], item_count)
        yield "repeat_rate", compute_shrunk_deviation(items, events.is_repeated[events.is_first], item_count)
