"""Per-item return rates, and significance tests against the rate of comparable items."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from shoprec.recommend.dataset.catalog import Catalog
from shoprec.recommend.dataset.similar_items import SimilarityCriterion
from shoprec.recommend.filter.complaint_rates import (
    HALF_WEIGHT_OPINION_COUNT,
    compute_p_values,
    compute_threshold_rate,
    is_significantly_above,
)
from shoprec.recommend.filter.returns import count_returns
from shoprec.recommend.numeric.arrays import BoolArray, FloatArray, IntArray
from shoprec.records.snapshot import DataSnapshot

TOLERATED_RETURN_RATE = 0.08
SIGNIFICANCE_LEVEL = 0.01  # family-wise
MIN_PEER_BUYER_COUNT = 30  # a group of peers with fewer buyers has no reliable rate
MIN_RETURN_COUNT = 3


class PeerGroup(IntEnum):
    """The other items with which an item is compared."""

    SHOP = 0
    CATEGORY = 1
    SIMILAR_ITEMS = 2


@dataclass(frozen=True)
class ReturnRateEstimator:
    """Return statistics of all items. Arrays are indexed by item."""

    return_counts: FloatArray
    buyer_counts: FloatArray
    peer_groups: IntArray
    peer_totals: FloatArray  # items × 3: the peers' weighted returns, weighted buyers, and buyers

    @classmethod
    def from_snapshot(cls, snapshot: DataSnapshot) -> Self:
        """Compare each item with its category, or else with the shop and with the items that have similar text."""
        if not snapshot.has_refunds:
            counts = np.zeros(len(snapshot.items))
            return cls(counts, counts, np.full(len(counts), PeerGroup.SHOP), np.zeros((len(counts), 3)))
        catalog = Catalog(snapshot.items)
        return_counts, buyer_counts = count_returns(snapshot.events, ~catalog.non_merchandise)
        weights = 1 / (buyer_counts + HALF_WEIGHT_OPINION_COUNT)  # a best seller must not set the usual rate alone
        totals = np.column_stack([return_counts * weights, buyer_counts * weights, buyer_counts])
        shop_groups = np.full(len(totals), PeerGroup.SHOP)
        estimator = cls(return_counts, buyer_counts, shop_groups, totals.sum(axis=0) - totals)

        codes = catalog.category_codes + 1
        category_totals = np.column_stack([np.bincount(codes, column)[codes] for column in totals.T]).astype(float)
        estimator = estimator._replace_peers(PeerGroup.CATEGORY, category_totals - totals, codes > 0)
        # Without categories, a type of product that is returned often everywhere would stand out against the shop.
        is_unconfirmed = estimator.elevated & (estimator.peer_groups == PeerGroup.SHOP)
        if is_unconfirmed.any():
            similar_totals = _build_similarity_matrix(catalog) @ totals
            is_higher = _compute_rates(similar_totals) > estimator.baseline_rates
            estimator = estimator._replace_peers(PeerGroup.SIMILAR_ITEMS, similar_totals, is_unconfirmed & is_higher)
        return estimator

    @cached_property
    def baseline_rates(self) -> FloatArray:
        return _compute_rates(self.peer_totals)

    @cached_property
    def elevated(self) -> BoolArray:
        """Items that have enough peers, reach their threshold rate, and exceed the baseline with 95% confidence."""
        return np.asarray(
            (self.return_counts >= MIN_RETURN_COUNT)
            & (self.peer_totals[:, 2] >= MIN_PEER_BUYER_COUNT)
            & (self.return_counts >= self._threshold_rates * self.buyer_counts)
            & (compute_p_values(self.return_counts, self.buyer_counts, self._null_rates) < 0.05)
        )

    @cached_property
    def significantly_negative(self) -> BoolArray:
        """Items that are significantly above their baseline rate, and above their threshold with 90% confidence."""
        counts = self.return_counts, self.buyer_counts
        above_threshold = compute_p_values(*counts, self._threshold_rates) < 0.1
        return self.elevated & above_threshold & is_significantly_above(*counts, self._null_rates, SIGNIFICANCE_LEVEL)

    @cached_property
    def _null_rates(self) -> FloatArray:
        """`baseline_rates` with Laplace smoothing, as a few peers without a return do not show a rate of 0."""
        peer_buyer_counts = self.peer_totals[:, 2]
        return np.asarray((self.baseline_rates * peer_buyer_counts + 1) / (peer_buyer_counts + 2))

    @cached_property
    def _threshold_rates(self) -> FloatArray:
        return compute_threshold_rate(self._null_rates, TOLERATED_RETURN_RATE)

    def _replace_peers(self, group: PeerGroup, peer_totals: FloatArray, mask: BoolArray) -> Self:
        """Return a copy that compares the items in `mask` with `group`, where that has enough buyers."""
        mask = mask & (peer_totals[:, 2] >= MIN_PEER_BUYER_COUNT)
        return replace(
            self,
            peer_groups=np.where(mask, group, self.peer_groups),
            peer_totals=np.where(mask[:, None], peer_totals, self.peer_totals),
        )


def _compute_rates(totals: FloatArray) -> FloatArray:
    return np.asarray(totals[:, 0] / np.maximum(totals[:, 1], 1e-9)).clip(0, 1)


def _build_similarity_matrix(catalog: Catalog) -> csr_array:
    """Build items × items with 1 for each similar pair, except for variants, which share their faults."""
    sources, targets = SimilarityCriterion(catalog).find_similar_pairs()
    groups = catalog.variant_groups
    is_peer = (groups[sources] < 0) | (groups[sources] != groups[targets])
    return csr_array((is_peer.astype(float), (sources, targets)), (len(groups), len(groups)))
