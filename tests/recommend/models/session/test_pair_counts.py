"""Event groups, sampled queries and co-occurrence counts."""

import numpy as np
import pytest

from shoprec.recommend.models.session.groups import group_events
from shoprec.recommend.models.session.pair_counts import (
    SHRINKAGE,
    STRONG_NEIGHBOR_COUNT,
    Weighting,
    count_pairs,
    find_kth_largest,
)
from shoprec.records.snapshot import EventType
from tests.helpers.datasets import build_dataset


def build_session_dataset(sessions):
    rows = [{"session": index, "item": item} for index, items in enumerate(sessions) for item in items]
    return build_dataset([row | {"kind": int(EventType.VIEW), "time": float(time)} for time, row in enumerate(rows)])


@pytest.mark.parametrize("seed", range(5))
def test_pair_counts_once_per_session(seed):
    rng = np.random.default_rng(seed)
    sessions = [rng.integers(12, size=rng.integers(1, 20)).tolist() for _ in range(15)]
    counts = np.array(
        [[sum(a != b and {a, b} <= set(items) for items in sessions) for b in range(12)] for a in range(12)]
    )
    expected = counts / (counts.sum(axis=1, keepdims=True) + SHRINKAGE)
    events = group_events(build_session_dataset(sessions))["session"]
    full, pruned = (count_pairs(events, [Weighting("any", np.inf, 0)], 12, k).to_matrix().toarray() for k in (12, 3))

    assert full == pytest.approx(expected)
    assert np.sort(pruned)[:, 3:] == pytest.approx(np.sort(expected)[:, 3:] * (np.arange(3, 12) >= 9))


def test_strongest_neighbors_come_first():
    sessions = np.random.default_rng(0).integers(90, size=(400, 8)).tolist()
    table = count_pairs(group_events(build_session_dataset(sessions))["session"], [Weighting("near", 8, 0)], 90, 60)

    assert set(np.diff(table.indptr)) == {60}
    for row in table.values.reshape(90, 60):
        assert row[:STRONG_NEIGHBOR_COUNT].min() >= row[STRONG_NEIGHBOR_COUNT:].max()


def test_kth_largest_matches_a_sort():
    values = np.random.default_rng(0).exponential(size=50).round(1).astype(np.float32)

    assert [find_kth_largest(values, k) for k in range(53)] == [np.inf, *np.sort(values)[::-1], 0, 0]


def test_browsing_without_a_session_id_is_split_by_user_and_timeout():
    events = {"user": [0, 1, 0, 0, -1], "item": range(5), "time": [0, 10, 20, 9000, 9001], "kind": int(EventType.VIEW)}
    sessions = group_events(build_dataset(events))["session"]

    assert (sessions.items.tolist(), sessions.groups.tolist()) == ([0, 2, 1, 3], [0, 0, 1, 2])


def test_session_queries_are_prefixes():
    sessions = group_events(build_session_dataset([[4, 2, 4], [1], [0, 3]]))["session"]
    queries = sessions.sample_queries(np.random.default_rng(0))

    assert [items.tolist() for items in np.split(queries.items, queries.indptr[1:-1])] == [[4], [4, 2], [0]]
    assert queries.targets.tolist() == [2, 4, 3]
    assert queries.drop_revisits().targets.tolist() == [2, 3]


def test_basket_queries_stay_within_an_order_and_exclude_their_target():
    orders = np.arange(12).repeat(np.arange(1, 13))
    baskets = group_events(build_dataset({"order": orders, "item": range(len(orders))}))["basket"]
    queries = baskets.sample_queries(np.random.default_rng(0))

    assert set(orders[queries.targets]) == set(range(1, 12))
    for items, target in zip(np.split(queries.items, queries.indptr[1:-1]), queries.targets, strict=True):
        assert len({*items, target}) == len(items) + 1
        assert set(orders[items]) == {orders[target]}


def test_repeated_views_count_once_for_popularity():
    popularity = build_session_dataset([[0] * 50, [1], [1]]).popularity

    assert popularity[0] == pytest.approx(popularity[1] / 2, rel=0.01)


def test_anonymous_sessions_relate_item_neighbors():
    assert build_session_dataset([[0, 2], [1, 3]]).get_item_neighbors(5).indices.tolist() == [2, 3, 0, 1]
