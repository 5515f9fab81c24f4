"""Selection of a query's best candidates, and of the link that explains each."""

import numpy as np

from shoprec.recommend.models.session.context import get_context
from shoprec.recommend.models.session.pair_counts import TableArrays
from shoprec.recommend.numeric.arrays import FloatArray, IntArray
from shoprec.recommend.numeric.jit import compile_kernel
from shoprec.recommend.rules.candidates import Reason

POPULAR, PREVIOUSLY_VIEWED = int(Reason.POPULAR), int(Reason.PREVIOUSLY_VIEWED)


@compile_kernel
def select_candidates(
    items: IntArray,
    candidates: IntArray,
    candidate_sources: IntArray,
    logits: FloatArray,
    boost: FloatArray,
    k: int,
    position_weights: FloatArray,
    tables: tuple[TableArrays, ...],
    links: IntArray,
    indirect_reason: int,
    columns: IntArray,
) -> tuple[IntArray, FloatArray, IntArray, IntArray]:
    """Return the fields of `Candidates` for the top `k` of one query's row. `columns` is the scratch array.

    Each row of `links` is a table, a channel, and the reason that an entry in it makes true. Later rows take
    precedence. The source is the context item with the strongest link.
    """
    size = np.count_nonzero(candidates[0] >= 0)
    odds = np.exp(np.maximum(logits[:size] - (logits[:size].max() if size else np.float32(0)), np.float32(-50)))
    order = np.argsort(-odds * boost[candidates[0, :size]], kind="mergesort")[:k]
    top_items, sources = candidates[0][order], candidate_sources[0][order]
    reasons = np.empty(len(order), np.int32)
    for column, item in enumerate(top_items):
        is_revisit = item == sources[column]
        reasons[column] = PREVIOUSLY_VIEWED if is_revisit else indirect_reason if sources[column] >= 0 else POPULAR
        columns[item] = 0 if is_revisit else column + 1

    context, _ = get_context(items)
    for link in range(len(links)):
        indptr, indices, values = tables[links[link, 0]]
        strengths = np.zeros(len(order), np.float32)
        for position, item in enumerate(context):
            for entry in range(indptr[item], indptr[item + 1]):
                column = columns[np.uint32(indices[np.uint32(entry)])] - 1
                if column >= 0:
                    strength = position_weights[1, position] * values[entry, links[link, 1]]
                    if strength > strengths[column]:
                        reasons[column], sources[column], strengths[column] = links[link, 2], item, strength
    columns[top_items] = 0
    scores = odds[order] / odds.sum()
    return top_items.reshape(1, -1), scores.reshape(1, -1), reasons.reshape(1, -1), sources.reshape(1, -1)
