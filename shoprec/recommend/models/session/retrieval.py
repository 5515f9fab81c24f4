"""Candidate retrieval by a two-hop diffusion from the context."""

import numpy as np

from shoprec.recommend.models.session.context import get_context
from shoprec.recommend.models.session.pair_counts import STRONG_NEIGHBOR_COUNT, TableArrays, find_kth_largest
from shoprec.recommend.numeric.arrays import FloatArray, IntArray
from shoprec.recommend.numeric.jit import compile_kernel

SECOND_HOP_SIZE = 16  # the strongest neighbors, whose own neighbors are added
POPULAR_SHARE = 0.1  # of the candidates, reserved for popular items


@compile_kernel
def retrieve_candidates(
    indptr: IntArray,
    items: IntArray,
    position_weights: FloatArray,
    tables: tuple[TableArrays, ...],
    table_weights: FloatArray,
    trend: FloatArray,
    popular_items: IntArray,
    boost: FloatArray,
    excluded_items: IntArray,
    revisits: bool,
    width: int,
    scratch: IntArray,
) -> tuple[IntArray, FloatArray, IntArray]:
    """Return `width` candidates per query: its own items if `revisits`, its neighbors, then popular items.

    `table_weights` is hops × tables. A candidate's source is a context item from which the diffusion reached it.
    """
    item_count, shape = len(boost), (len(indptr) - 1, width)
    candidates, candidate_sources = np.full(shape, -1, np.int32), np.full(shape, -1, np.int32)
    candidate_scores = np.zeros(shape, np.float32)
    scores = scratch.view(np.float32)  # negative infinity for an item that is excluded or already selected
    reached, sources = np.empty(item_count + 1, np.int32), np.empty(item_count + 1, np.int32)
    priorities = np.empty(item_count, np.float32)
    for item in excluded_items:
        scores[item] = -np.inf
    for row in range(len(candidates)):
        size = count = np.int64(0)
        for index in range(indptr[row + 1] - 1, indptr[row] - 1, -1):
            item = items[index]
            if scores[item] == 0:
                scores[item], reached[count] = -np.inf, item
                count += 1
                if revisits and boost[item] > 0 and size < width:
                    candidates[row, size] = candidate_sources[row, size] = item
                    size += 1
        context, _ = get_context(items[indptr[row] : indptr[row + 1]])
        for position, item in enumerate(context):
            weight = position_weights[1, position] / position_weights[1, : len(context)].sum()
            count = _add_neighbors(
                item, item, weight, tables, table_weights[0], item_count, scores, reached, sources, count
            )

        for index in range(count):
            priorities[index] = max(scores[reached[index]], 0)
        threshold, seed_count = find_kth_largest(priorities[:count], SECOND_HOP_SIZE), 0
        for index in range(count):
            if priorities[index] > 0 and priorities[index] >= threshold and seed_count < 2 * SECOND_HOP_SIZE:
                item, weight = reached[index], np.float32(priorities[index])
                count = _add_neighbors(
                    item,
                    sources[index],
                    weight,
                    tables,
                    table_weights[1],
                    STRONG_NEIGHBOR_COUNT,
                    scores,
                    reached,
                    sources,
                    count,
                )
                seed_count += 1

        for index in range(count):
            item = reached[index]
            priorities[index] = max(scores[item], 0) * trend[item] * boost[item]
        limit = max(width - int(POPULAR_SHARE * width) - int(size), 0)
        threshold = find_kth_largest(priorities[:count], limit)
        tie_count = limit - (priorities[:count] > threshold).sum() if threshold > 0 else 0
        for index in range(count):
            tie_count -= priorities[index] == threshold
            if priorities[index] > threshold or (priorities[index] == threshold and tie_count >= 0):
                item = reached[index]
                candidates[row, size], candidate_sources[row, size] = item, sources[index]
                candidate_scores[row, size], scores[item] = scores[item], -np.inf
                size += 1
        for item in popular_items:
            if size == width:
                break
            if scores[item] >= 0 and boost[item] > 0:
                candidates[row, size], candidate_scores[row, size] = item, scores[item]
                size += 1
        for item in reached[:count]:
            scores[item] = 0
    for item in excluded_items:
        scores[item] = 0
    return candidates, candidate_scores, candidate_sources


@compile_kernel
def _add_neighbors(
    item: int,
    source: int,
    weight: np.float32,
    tables: tuple[TableArrays, ...],
    table_weights: FloatArray,
    max_count: int,
    scores: FloatArray,
    reached: IntArray,
    sources: IntArray,
    count: np.int64,
) -> np.int64:
    """Add the first `max_count` entries of `item`'s rows to `scores`. Extend `reached`, and return its new length."""
    for table, (indptr, indices, values) in enumerate(tables):
        table_weight = weight * table_weights[table]
        table_source = source if table < len(tables) - 1 else -1  # A nearby id is no evidence for a reason.
        for entry in range(indptr[item], min(indptr[item + 1], indptr[item] + max_count) if table_weight else 0):
            neighbor = np.uint32(indices[np.uint32(entry)])
            reached[np.uint64(count)], sources[np.uint64(count)] = neighbor, table_source
            count += scores[neighbor] == 0
            scores[neighbor] += max(table_weight * values[np.uint32(entry), 0], np.float32(1e-20))
    return count
