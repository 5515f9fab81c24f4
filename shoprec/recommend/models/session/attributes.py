"""Item data from the catalog, for comparing a candidate with the items of a query."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from shoprec.recommend.dataset.interactions import InteractionDataset
from shoprec.recommend.models.ranker.embeddings import MAX_DIMENSIONS, embed_columns
from shoprec.recommend.models.ranker.timeline import compute_launch_days
from shoprec.recommend.models.session.groups import EventGroups, get_time_unit_days
from shoprec.recommend.numeric.arrays import FloatArray, IntArray

LARGE_CATALOG_SIZE = 8000  # items, from which embeddings have half the dimensions to save time
CODE_SPACING = 1000  # between the coordinates of two codes, so that their proximity is about 0
MAX_CATEGORIES = 500  # the largest; the others share code 0 with the items that have no category
LIFT_PRIOR_COUNT = 2
ID_NEIGHBOR_DISTANCE = 16


def embed_items(matrix: csr_array) -> FloatArray:
    """Compute a unit vector for each item, which is a column of `matrix`."""
    return embed_columns(matrix, MAX_DIMENSIONS if matrix.shape[1] < LARGE_CATALOG_SIZE else MAX_DIMENSIONS // 2)


def _find_id_neighbors(id_ranks: IntArray, max_distance: int) -> csr_array:
    """Link each item to those within `max_distance` in id order, with a weight that falls with the distance."""
    offsets = np.setdiff1d(np.arange(-max_distance, max_distance + 1), 0)
    ranks = id_ranks[:, None] + offsets
    rows, columns = np.nonzero((ranks >= 0) & (ranks < len(id_ranks)))
    neighbors = np.argsort(id_ranks)[ranks[rows, columns]]
    return csr_array((np.abs(offsets)[columns] ** -0.7, (rows, neighbors)), (len(id_ranks),) * 2, np.float32)


@dataclass(frozen=True)
class ItemAttributes:
    """What does not depend on the training split."""

    coordinates: dict[str, FloatArray]
    """Two items' proximity is 1 / (1 + the distance of their coordinates), or 0 if either is NaN."""

    categories: IntArray
    text_vectors: FloatArray | None
    text_neighbors: csr_array
    id_neighbors: csr_array
    reputation: FloatArray  # popularity from ratings and review counts alone, at most 1
    launch_ages: FloatArray  # as `EventGroups.ages`; infinite if unknown, and NaN for an item known only from events

    @classmethod
    def from_dataset(cls, dataset: InteractionDataset, *, use_id_neighbors: bool) -> Self:
        catalog, items = dataset.catalog, dataset.items
        prices = items["price"].to_numpy(float)
        codes = {
            "category": catalog.category_codes,
            "brand": pd.factorize(items["brand"].where(items["brand"] != ""))[0],
            "variant": catalog.variant_groups,
        }
        coordinates = {name: np.where(code < 0, np.nan, CODE_SPACING * code) for name, code in codes.items()}
        coordinates["price"] = 3 * np.log(np.where(prices > 0, prices, np.nan))
        coordinates |= {"id_near": catalog.id_ranks / 2, "id_far": catalog.id_ranks / 50}
        category_ranks = np.argsort(np.argsort(-np.bincount(catalog.category_codes + 1)[1:], kind="stable")) + 1
        categories = np.append(category_ranks * (category_ranks <= MAX_CATEGORIES), 0)[catalog.category_codes]
        launch_ages = -compute_launch_days(dataset) / get_time_unit_days(dataset)
        return cls(
            {name: values for name, values in coordinates.items() if not np.isnan(values).all()},
            categories.astype(np.int32),
            embed_items(catalog.term_vectors.T) if catalog.term_vectors.nnz else None,
            catalog.text_neighbors,
            _find_id_neighbors(catalog.id_ranks, ID_NEIGHBOR_DISTANCE if use_id_neighbors else 0),
            dataset.filter_events(np.zeros(len(dataset.events), bool)).popularity,
            np.where(items["provisional"] | catalog.non_merchandise, np.nan, np.nan_to_num(launch_ages, nan=np.inf)),
        )

    def compute_category_lifts(self, events: EventGroups) -> FloatArray:
        """Compute the log of observed over expected co-occurrences, per pair of categories. It is 0 for code 0."""
        events = events[events.is_first & (events.group_sizes > 1)]
        shape = len(events.indptr) - 1, self.categories.max() + 1
        categories, weights = self.categories[events.items], 1 / (events.group_sizes - 1)
        counts = csr_array((np.sqrt(weights), (events.groups, categories)), shape)
        observed = np.maximum((counts.T @ counts).toarray() - np.diag(np.bincount(categories, weights, shape[1])), 0)
        expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / max(observed.sum(), 1)
        lifts = np.log((observed + LIFT_PRIOR_COUNT) / (expected + LIFT_PRIOR_COUNT))
        lifts[0] = lifts[:, 0] = 0
        return np.asarray(lifts, np.float32)
