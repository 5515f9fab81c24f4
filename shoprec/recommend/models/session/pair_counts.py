"""Co-occurrence counts under several weightings at once, pruned to each item's strongest neighbors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from shoprec.recommend.models.ranker.user_history import apply_time_decay
from shoprec.recommend.models.session.groups import EventGroups
from shoprec.recommend.numeric.arrays import BoolArray, FloatArray, IntArray
from shoprec.recommend.numeric.jit import compile_kernel

TableArrays = tuple[IntArray, IntArray, FloatArray]

MAX_GAP = 40  # positions on each side of an event
MAX_EVENTS_PER_ITEM = 2000  # the most recent
STRONG_NEIGHBOR_COUNT = 32  # these come first in a row, so that a second hop reads only them
SHRINKAGE = 2  # added to an item's count, so that a single co-occurrence gives a low probability
GAPS = np.arange(-MAX_GAP, MAX_GAP + 1)
GAP_WEIGHTS = {
    "any": np.ones(len(GAPS)),
    "near": np.where(GAPS > 0, 1, 0.6) / np.maximum(np.abs(GAPS), 1),
    "next": 1.0 * (GAPS == 1),
    "after": (GAPS > 0) / np.maximum(GAPS, 1) ** 0.7,
    "before": (GAPS < 0) / np.maximum(-GAPS, 1),
}


@dataclass(frozen=True)
class Weighting:
    """How much one co-occurrence counts."""

    gaps: str  # a key of `GAP_WEIGHTS`
    half_life: float  # in the unit of `EventGroups.ages`
    size_exponent: float  # a group of n items has weight n ** -size_exponent


@dataclass(frozen=True)
class NeighborTable:
    """A sparse items × items matrix in CSR layout, with several values per entry."""

    indptr: IntArray
    indices: IntArray
    values: FloatArray  # entries × channels

    @classmethod
    def from_matrix(cls, matrix: csr_array) -> Self:
        values = matrix.data.astype(np.float32, copy=False).reshape(-1, 1)
        return cls(matrix.indptr.astype(np.int32, copy=False), matrix.indices.astype(np.int32, copy=False), values)

    def to_matrix(self) -> csr_array:
        """Return the first channel."""
        return csr_array(
            (self.values[:, 0].copy(), self.indices.copy(), self.indptr.copy()), (len(self.indptr) - 1,) * 2
        )


def count_pairs(events: EventGroups, weightings: list[Weighting], item_count: int, k: int) -> NeighborTable:
    """Estimate P(neighbor | item) per weighting, for each item's top `k` neighbors under the first weighting.

    A pair counts once per group, however often its items repeat.
    """
    ages, sizes = events.relative_ages, events.group_sizes.astype(np.float32)
    weights = np.empty((len(events), len(weightings)), np.float32)
    for channel, weighting in enumerate(weightings):
        weights[:, channel] = apply_time_decay(ages, weighting.half_life) * sizes**-weighting.size_exponent
    gap_weights = np.column_stack([GAP_WEIGHTS[weighting.gaps] for weighting in weightings]).astype(np.float32)
    item_events = csr_array(
        (events.is_first, events.items, np.arange(len(events) + 1)), (len(events), item_count)
    ).tocsc()
    capacity = min(k * item_count, int(np.minimum(sizes - 1, 2 * MAX_GAP).sum(dtype=np.int64)))
    table = (
        np.zeros(item_count + 1, np.int32),
        np.empty(capacity, np.int32),
        np.empty((capacity, len(weightings)), np.float32),
    )
    size = _count_pairs(
        item_events.indptr.astype(np.int32),
        item_events.indices.astype(np.int32),
        events.groups,
        events.items,
        events.is_first,
        weights,
        gap_weights,
        k,
        *table,
    )
    return NeighborTable(table[0], table[1][:size], table[2][:size])


@compile_kernel
def _count_pairs(
    item_indptr: IntArray,
    item_events: IntArray,
    groups: IntArray,
    items: IntArray,
    is_first: BoolArray,
    weights: FloatArray,
    gap_weights: FloatArray,
    k: int,
    indptr: IntArray,
    indices: IntArray,
    values: FloatArray,
) -> int:
    """Fill the table's arrays, and return its entry count."""
    item_count, channel_count, size = len(indptr) - 1, weights.shape[1], 0
    slots, neighbors = np.full(item_count, -1, np.int32), np.empty(item_count, np.int32)
    sums, totals = np.zeros((item_count, channel_count), np.float32), np.zeros(channel_count, np.float32)
    for item in range(item_count):
        count = 0
        for event in item_events[
            max(item_indptr[item], item_indptr[item + 1] - MAX_EVENTS_PER_ITEM) : item_indptr[item + 1]
        ]:
            for step in range(-1 if is_first[event] else 1, 2, 2):
                for other in range(event + step, event + step * (MAX_GAP + 1), step):
                    if other < 0 or other >= len(items) or groups[other] != groups[event] or items[other] == item:
                        break
                    if is_first[other]:
                        neighbor = np.uint32(items[other])
                        if slots[neighbor] < 0:
                            slots[neighbor], neighbors[count] = count, neighbor
                            count += 1
                        row, gap = np.uint32(slots[neighbor]), np.uint32(other - event + MAX_GAP)
                        for channel in range(channel_count):
                            sums[row, channel] += weights[np.uint32(event), channel] * gap_weights[gap, channel]
        totals[:] = SHRINKAGE
        for slot in range(count):
            for channel in range(channel_count):
                totals[channel] += sums[slot, channel]
        for row_length in (min(STRONG_NEIGHBOR_COUNT, k, count), min(k, count)):
            strengths, missing_count = sums[:count, 0].copy(), row_length - (size - indptr[item])
            threshold = find_kth_largest(strengths, missing_count) if row_length < count else np.float32(0)
            tie_count = missing_count - (strengths > threshold).sum()
            for slot in range(count):
                tie_count -= strengths[slot] == threshold
                if strengths[slot] > threshold or (strengths[slot] == threshold and tie_count >= 0):
                    indices[size] = neighbors[slot]
                    for channel in range(channel_count):
                        values[size, channel] = sums[slot, channel] / totals[channel]
                    size, sums[slot, 0] = size + 1, -1  # so that it is not selected again
        slots[neighbors[:count]] = -1
        sums[:count] = 0
        indptr[item + 1] = size
    return size


@compile_kernel
def find_kth_largest(values: FloatArray, k: int) -> np.float32:
    """Return the `k`-th largest of the non-negative float32 `values`, or 0 if there are fewer, by a bitwise search."""
    bits, result = values.view(np.int32), np.int32(0)
    for shift in range(30, -1, -1):
        trial, count = np.int32(result | 1 << shift), np.int32(0)
        for index in range(len(bits)):
            count = np.int32(count + (bits[index] >= trial))
        if count >= k and trial <= 0x7F800000:  # larger bit patterns are NaN
            result = trial
    return np.int32(result).view(np.float32)
