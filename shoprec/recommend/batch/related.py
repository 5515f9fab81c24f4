"""Item-to-item lists: substitutes, complements, and the neighbor weights that are summed for a basket."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from shoprec.recommend.batch.buyers import check_several_buyers, get_order_buyers
from shoprec.recommend.batch.item_pairs import ItemPairGenerator, ItemPairs
from shoprec.recommend.numeric.arrays import BoolArray, FloatArray, IntArray
from shoprec.recommend.numeric.parallel import map_chunks
from shoprec.recommend.numeric.sparse import compute_row_dot_products, pad_rows
from shoprec.recommend.numeric.top_k import select_top_k_dense
from shoprec.recommend.rules.candidates import Candidates, Reason
from shoprec.recommend.rules.reranker import ListColumns, Reranker

CHUNK_SIZE = 2048
ORDER_WEIGHT = 0.3  # in a substitute's score, where shared users have weight 1
TERM_WEIGHT, TERM_DECAY_EXPONENT = 0.7, 0.2  # the weight of shared terms decays with an item's sales
CATEGORY_BONUS = 0.03  # added for a shared category
CROSS_CATEGORY_FACTOR = 0.2  # across categories, shared users usually indicate a complement
PRICE_EXPONENT = 0.25  # applied to the ratio of the lower price to the higher
DEMAND_EXPONENT, DEMAND_FLOOR = 0.2, 0.1  # an unsold item gets this share of the mean popularity
MIN_Z_SCORE = 2.0  # standard deviations by which a pair's order count must exceed its expectation
MAX_BASKET_NEIGHBORS = 15
NORMALIZATION_EXPONENT = 0.5  # weights are divided by this power of their sum, so no item dominates a basket
SIMILARITY_EXPONENT = 1.7  # makes one strong similarity to a basket outweigh several weak ones


class RelatedListBuilder:
    """Scores the candidate pairs of every item for each of the item-to-item lists."""

    def __init__(self, reranker: Reranker) -> None:
        dataset = reranker.dataset
        self.reranker, self.catalog, self.pair_generator = reranker, dataset.catalog, ItemPairGenerator(reranker)
        self.item_count = len(dataset.items)
        self.item_orders = csr_array(dataset.baskets.T)
        self.item_orders.sort_indices()
        self.order_buyers = get_order_buyers(dataset)
        self.order_counts = np.diff(self.item_orders.indptr)
        relative_popularity = dataset.popularity * (self.item_count / max(dataset.popularity.sum(), 1))
        self.demand = (relative_popularity + DEMAND_FLOOR) ** DEMAND_EXPONENT
        support = np.maximum(self.order_counts, np.bincount(dataset.audience_matrix.indices, minlength=self.item_count))
        self.term_weights = TERM_WEIGHT * (1 + support.astype(np.float32)) ** -TERM_DECAY_EXPONENT
        prices = dataset.items["price"].to_numpy(np.float32)
        self.log_prices = np.log(np.where(prices > 0, prices, np.nan))

    def build_frames(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """Build `similar`, `bought_together` and `neighbors` of `RecommendationLists`."""
        tables = zip(*map_chunks(self._build_chunk, self.item_count, CHUNK_SIZE), strict=True)
        similar, bought_together, neighbors = (
            self.reranker.build_frame(list(chunks)).rename(columns={"row": "item", "item": "other"})
            for chunks in tables
        )
        return (
            similar[["item", "rank", "other", "score", "reason"]],
            bought_together[["item", "rank", "other", "score", "orders", "several_buyers"]],
            neighbors,
        )

    def _build_chunk(self, start: int, stop: int) -> tuple[ListColumns, ...]:
        pairs = self.pair_generator.generate_pairs(start, stop)
        diagonal = eye_array(stop - start, self.item_count, k=start, format="csr")
        lists = (
            self._build_similar(pairs, diagonal),
            self._build_bought_together(pairs, diagonal),
            self._build_neighbors(pairs),
        )
        return tuple(rows | {"row": rows["row"] + start} for rows in lists)

    def _build_similar(self, pairs: ItemPairs, diagonal: csr_array) -> ListColumns:
        source_items, target_items = pairs.source_items, pairs.target_items
        behavior_scores = (ORDER_WEIGHT * pairs.order_cosines + pairs.user_cosines) * self.demand[target_items]
        term_scores = self.term_weights[source_items] * pairs.term_cosines * self.demand[target_items] ** 0.25
        scores = behavior_scores * (1 + pairs.term_cosines) + term_scores
        reasons = np.where(behavior_scores > 0, Reason.SHARED_USERS, Reason.POPULAR).astype(np.int8)
        is_similar = self.reranker.formatter.similarity.get_similar_mask(source_items, target_items, pairs.term_cosines)
        reasons[is_similar & (term_scores > behavior_scores)] = Reason.SHARED_TERMS
        categories, variant_groups = self.catalog.category_codes, self.catalog.variant_groups
        if categories.max(initial=-1) >= 0:
            is_same_category = _compare_groups(categories, pairs)
            has_categories = (categories[source_items] >= 0) & (categories[target_items] >= 0)
            scores[has_categories & ~is_same_category] *= CROSS_CATEGORY_FACTOR
            scores += CATEGORY_BONUS * is_same_category * self.demand[target_items] ** 0.25
            is_weak = np.maximum(term_scores * is_similar, behavior_scores) < CATEGORY_BONUS
            reasons[is_same_category & is_weak] = Reason.SAME_CATEGORY
        if variant_groups.max(initial=-1) >= 0:
            reasons[_compare_groups(variant_groups, pairs)] = Reason.VARIANT
        if not np.isnan(self.log_prices).all():
            price_distances = np.abs(self.log_prices[source_items] - self.log_prices[target_items])
            scores *= np.exp(-PRICE_EXPONENT * np.nan_to_num(price_distances))
        candidates = Candidates(*(pad_rows(pairs.pattern, values, -1) for values in (target_items, scores, reasons)))
        return self.reranker.apply_rules(candidates, diagonal)

    def _build_bought_together(self, pairs: ItemPairs, diagonal: csr_array) -> ListColumns:
        """Rank the pairs that share significantly more orders than independent items would."""
        pair_indexes = np.flatnonzero(pairs.order_cosines)
        source_items, target_items = pairs.source_items[pair_indexes], pairs.target_items[pair_indexes]
        shared_counts = self._count_shared_orders(source_items, target_items)
        order_count = max(self.item_orders.shape[1], 1)
        source_rate = self.order_counts[source_items] / order_count
        target_rate = self.order_counts[target_items] / order_count
        expected_counts = order_count * source_rate * target_rate
        deviations = np.sqrt(expected_counts * (1 - source_rate) * (1 - target_rate))
        is_significant = shared_counts - expected_counts > MIN_Z_SCORE * deviations + 1e-6
        pair_indexes, target_items = pair_indexes[is_significant], target_items[is_significant]
        shared_counts, expected_counts = shared_counts[is_significant], expected_counts[is_significant]
        similarities = pairs.order_cosines[pair_indexes] + pairs.user_cosines[pair_indexes]
        scores = similarities * (1 - expected_counts / shared_counts) * self.demand[target_items]
        indptr = np.searchsorted(pair_indexes, pairs.pattern.indptr)
        shared_orders = csr_array((shared_counts, target_items, indptr), pairs.pattern.shape)
        candidates = Candidates(
            pad_rows(shared_orders, target_items, -1), pad_rows(shared_orders, scores, 0), Reason.SHARED_USERS
        )
        rows = self.reranker.apply_rules(candidates, diagonal, backfill=False)
        orders = shared_orders[rows["row"], rows["item"]] if shared_orders.nnz else shared_counts
        row_items = diagonal.indices[rows["row"]]
        several_buyers = check_several_buyers(self.item_orders, self.order_buyers, row_items, rows["item"])
        return rows | {"orders": orders.astype(np.int32), "several_buyers": several_buyers}

    def _count_shared_orders(self, source_items: IntArray, target_items: IntArray) -> FloatArray:
        """Count each pair's orders by scanning those of the rarer item, as the other may be in half of all orders."""
        is_more_common = self.order_counts[source_items] > self.order_counts[target_items]
        common_items, rare_items = np.where(is_more_common, [source_items, target_items], [target_items, source_items])
        sort_order, shared_counts = np.argsort(common_items), np.empty(len(source_items), np.float32)
        shared_counts[sort_order] = compute_row_dot_products(
            self.item_orders, common_items[sort_order], rare_items[sort_order]
        )
        return shared_counts

    def _build_neighbors(self, pairs: ItemPairs) -> ListColumns:
        """Keep each item's largest neighbor weights, normalized for summing over a basket."""
        source_items, target_items = pairs.source_items, pairs.target_items
        similarities = (pairs.order_cosines + pairs.user_cosines) * (1 + pairs.term_cosines)
        similarities = similarities + self.term_weights[source_items] * pairs.term_cosines
        is_eligible = (self.reranker.boost[target_items] > 0) & (source_items != target_items)
        weights = similarities**SIMILARITY_EXPONENT * self.demand[target_items] * is_eligible
        columns, top_weights = select_top_k_dense(pad_rows(pairs.pattern, weights, 0), MAX_BASKET_NEIGHBORS)
        rows = np.nonzero(top_weights > 0)[0].astype(np.int32)
        pair_indexes = pairs.pattern.indptr[rows] + columns[top_weights > 0]
        weights = weights[pair_indexes] / np.bincount(rows, weights[pair_indexes])[rows] ** NORMALIZATION_EXPONENT
        reasons = np.where(pairs.order_cosines[pair_indexes] > 0, Reason.ORDERED_WITH_BASKET, Reason.RELATED_TO_BASKET)
        return {"row": rows, "item": target_items[pair_indexes], "weight": weights, "reason": reasons.astype(np.int8)}


def _compare_groups(groups: IntArray, pairs: ItemPairs) -> BoolArray:
    return np.asarray((groups[pairs.source_items] >= 0) & (groups[pairs.source_items] == groups[pairs.target_items]))
