"""The list rules: pins, exclusions, boost, backfill, category and variant limits, and monotone scores.

A run compiles these functions with Numba and passes arrays. A look-up calls them as plain Python with lists and
dictionaries. They therefore use only indexing and built-in functions, and this module must not import NumPy.
"""

from collections.abc import Sequence
from math import isfinite
from typing import Any, NamedTuple

BACKFILL, PIN = -1, -2  # The source of a pool entry that is not a candidate.
POOL_FACTOR = 3  # Candidates per list position that are needed when a limit can skip items.


class ItemAttributes(NamedTuple):
    """Arrays or mappings that are indexed by item."""

    boosts: Any  # 0 for an ineligible item
    backfill_scores: Any  # boosted popularity
    categories: Any  # -1 for none
    variant_groups: Any  # -1 for none


class ListLimits(NamedTuple):
    """The size limits of a list. 0 disables `max_per_category` or `max_variants`."""

    length: int
    candidate_count: int  # at least `length`
    max_per_category: int
    max_variants: int


class Pool(NamedTuple):
    """Reusable buffers. The first three need space for the prefix, the pins and twice `candidate_count` entries."""

    items: Any
    scores: Any
    sources: Any  # an index into the candidates, BACKFILL or PIN
    blocked_for: Any  # per item, the last `list_id` that excluded or pooled it; initially no `list_id`


def select_items(
    list_id: int,
    candidate_items: Sequence[int],
    candidate_scores: Sequence[float],
    prefix_length: int,
    excluded_items: Sequence[int],
    pinned_items: Sequence[int],
    backfill_items: Sequence[int],
    attributes: ItemAttributes,
    limits: ListLimits,
    pool: Pool,
) -> list[int]:
    """Build one list, and return the indexes of its entries in `pool`, best first.

    Candidates may be unsorted, repeated, ineligible or -1, and their scores are not yet boosted. The exception is the
    first `prefix_length`: they are the start of an earlier result, and keep their positions and scores. If
    `backfill_items` is empty, a pin applies only if it is a candidate. Each use of a pool needs a new `list_id`.
    """
    items, scores, sources, blocked_for = pool
    for item in excluded_items:
        blocked_for[item] = list_id
    for index in range(prefix_length):
        items[index], scores[index], sources[index] = candidate_items[index], candidate_scores[index], index
        blocked_for[candidate_items[index]] = list_id

    size = prefix_length
    for item in pinned_items:
        if blocked_for[item] != list_id and (len(backfill_items) > 0 or item in candidate_items):
            items[size], scores[size], sources[size], blocked_for[item] = item, 0, PIN, list_id
            size += 1
    fixed_count = size

    # Insertion sort, which keeps the best `candidate_count` candidates by boosted score.
    for source in range(prefix_length, len(candidate_items)):
        item, score = candidate_items[source], candidate_scores[source]
        if item < 0 or blocked_for[item] == list_id or attributes.boosts[item] == 0:
            continue
        score = score * attributes.boosts[item] if score > 0 else score / attributes.boosts[item]
        is_full = size == fixed_count + limits.candidate_count
        if not isfinite(score) or (is_full and score <= scores[size - 1]):
            continue
        if is_full:
            size -= 1
            blocked_for[items[size]] = -1
        index = size
        while index > fixed_count and scores[index - 1] < score:
            items[index], scores[index], sources[index] = items[index - 1], scores[index - 1], sources[index - 1]
            index -= 1
        items[index], scores[index], sources[index], blocked_for[item] = item, score, source, list_id
        size += 1

    # Backfill is scaled to score below the candidates. If a limit can skip items, it must be able to fill a list alone.
    scale = min(scores[size - 1], 1) / 2 if size > 0 and scores[size - 1] > 0 else 1
    target_size = size + limits.candidate_count if limits.candidate_count > limits.length else limits.length
    for item in backfill_items:
        if size >= target_size:
            break
        if blocked_for[item] != list_id:
            items[size], scores[size], sources[size] = item, attributes.backfill_scores[item] * scale, BACKFILL
            size += 1

    selected = apply_limits(items, size, fixed_count, attributes, limits)
    make_scores_monotone(selected, scores, sources)
    return selected


def apply_limits(
    items: Sequence[int], size: int, fixed_count: int, attributes: ItemAttributes, limits: ListLimits
) -> list[int]:
    """Select indexes below `size`: the first `fixed_count`, then in order those whose items are within the limits.

    A limit never shortens a list. If too few items fit, the category limit is lifted, and then the variant limit.
    """
    categories, variant_groups = attributes.categories, attributes.variant_groups
    length = min(limits.length, size)
    selected = list(range(min(fixed_count, length)))
    passes = (limits.max_per_category, limits.max_variants), (0, limits.max_variants), (0, 0)
    for category_limit, variant_limit in passes:
        previous_count = len(selected)
        for index in range(fixed_count, size):
            if len(selected) == length:
                break
            category, variant_group = categories[items[index]], variant_groups[items[index]]
            is_limited = (category_limit > 0 and category >= 0) or (variant_limit > 0 and variant_group >= 0)
            category_count = variant_count = duplicate_count = 0
            for rank in range(len(selected) if is_limited else previous_count):
                other_item = items[selected[rank]]
                duplicate_count += selected[rank] == index
                category_count += categories[other_item] == category >= 0
                variant_count += variant_groups[other_item] == variant_group >= 0
            if not (duplicate_count or 0 < category_limit <= category_count or 0 < variant_limit <= variant_count):
                selected.append(index)
    return selected


def make_scores_monotone(selected: list[int], scores: list[float], sources: Sequence[int]) -> None:
    """Lower `scores` in place so that they never increase along `selected`. A pin gets the highest score allowed."""
    max_score = scores[selected[0]] if selected else 0.0
    for index in selected:
        max_score = max(max_score, scores[index])
    for index in selected:
        if sources[index] != PIN:
            max_score = min(max_score, scores[index])
        scores[index] = max_score
