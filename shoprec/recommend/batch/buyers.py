"""Distinguishes a pair of items that several buyers ordered together from one order, or one buyer's reorders."""

import numpy as np
from scipy.sparse import csr_array

from shoprec.recommend.dataset.interactions import InteractionDataset
from shoprec.recommend.numeric.arrays import BoolArray, IntArray
from shoprec.recommend.numeric.jit import compile_kernel


def get_order_buyers(dataset: InteractionDataset) -> IntArray:
    """Return the user of each row of `dataset.baskets`. An anonymous order gets a negative code of its own."""
    users = dataset.events["user"].to_numpy()
    has_buyer = (dataset.order_indexes >= 0) & (users >= 0)
    buyers = -1 - np.arange(dataset.baskets.shape[0], dtype=np.int32)
    buyers[dataset.order_indexes[has_buyer]] = users[has_buyer]
    return buyers


def check_several_buyers(
    item_orders: csr_array, order_buyers: IntArray, first_items: IntArray, second_items: IntArray
) -> BoolArray:
    """Return whether the orders that each pair shares have different buyers. `item_orders` needs sorted indices."""
    arrays = item_orders.indptr, item_orders.indices, order_buyers, first_items, second_items
    return _compare_buyers(*(array.astype(np.int32, copy=False) for array in arrays))


@compile_kernel
def _compare_buyers(
    indptr: IntArray, orders: IntArray, order_buyers: IntArray, first_items: IntArray, second_items: IntArray
) -> BoolArray:
    result = np.zeros(len(first_items), np.bool_)
    for pair in range(len(first_items)):
        shorter = orders[indptr[first_items[pair]] : indptr[first_items[pair] + 1]]
        longer = orders[indptr[second_items[pair]] : indptr[second_items[pair] + 1]]
        if len(shorter) > len(longer):
            shorter, longer = longer, shorter
        first_order = -1
        for order in shorter:
            if longer[min(np.searchsorted(longer, order), len(longer) - 1)] != order:
                continue
            if first_order < 0:
                first_order = order
            elif order_buyers[order] != order_buyers[first_order]:
                result[pair] = True
                break
    return result
