"""Session and basket lists, on synthetic shops."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from shoprec.config.models import RecommendSettings
from shoprec.errors import UsageError
from shoprec.recommend.models.queries import UNKNOWN_USER, QueryBatch, QueryItems
from shoprec.recommend.models.session.recommender import SessionRecommender
from shoprec.recommend.numeric.scratch import get_scratch_array
from shoprec.recommend.rules.candidates import Reason
from shoprec.records.snapshot import EventType
from tests.helpers.datasets import build_dataset
from tests.recommend.models.test_contract import TINY_DATASETS

CATEGORIES = ("shirt", "jeans", "mug", "tea")  # item // 10; the first two are ordered together, as are the last two
UNSOLD_SHIRT = 9
ITEMS = pd.DataFrame(
    [
        {"title": f"{category} model{index}{category}", "category": category}
        for category in CATEGORIES
        for index in range(10)
    ]
)
BOOST = np.ones(len(ITEMS), np.float32)


def generate_views():
    """A session views three consecutive items of one category."""
    rng = np.random.default_rng(0)
    return [
        {"session": session, "item": start + step, "kind": int(EventType.VIEW), "time": 1e9 + 4000 * session + step}
        for session, start in enumerate(10 * rng.integers(4, size=500) + rng.integers(7, size=500))
        for step in range(3)
    ]


def generate_orders():
    rng = np.random.default_rng(1)
    return [
        {"order": order, "item": 20 * (order % 2) + offset + rng.integers(9), "time": 1e9 + 4000 * order}
        for order in range(500)
        for offset in (0, 10)
    ]


def fit_model(events=(), items=ITEMS, **tables):
    return SessionRecommender(RecommendSettings()).fit(build_dataset(events, items, **tables))


@cache
def get_trained_model():
    return fit_model(generate_views() + generate_orders())


def get_items(model, items, kind, k=5, boost=BOOST, **options):
    return model.recommend_items(np.array(items, int), kind, k, boost, **options).items[0].tolist()


def test_session_list_follows_the_latest_view():
    assert get_items(get_trained_model(), [1, 2], "session")[0] == 3
    assert 25 in get_items(get_trained_model(), [1, 23, 24], "session", 2)


@pytest.mark.parametrize("shirt", [2, UNSOLD_SHIRT])
def test_basket_gets_complements_although_substitutes_are_viewed_together(shirt):
    assert {item // 10 for item in get_items(get_trained_model(), [shirt], "basket")} == {1}


def test_session_list_works_from_orders_alone():
    model = fit_model(generate_orders(), ITEMS.assign(title="", category=""))

    assert {item // 10 for item in get_items(model, [1, 21, 22], "session", 3)} == {3}
    assert list(model.qualities) == ["basket"]


@pytest.mark.parametrize("has_categories", [True, False])
def test_new_shop_shows_substitutes_to_a_session_and_not_to_a_basket(has_categories):
    model = fit_model(items=ITEMS if has_categories else ITEMS.assign(category=""))

    assert {item // 10 for item in get_items(model, [4], "session")} == {0}
    assert 0 not in {item // 10 for item in get_items(model, [4], "basket", 10)}


def test_new_shop_ranks_unrelated_items_by_review_count():
    model = fit_model(items=ITEMS.assign(review_count=np.where(ITEMS.index == 33, 500, 1), mark=4.5))

    assert get_items(model, [4], "basket")[0] == get_items(model, [], "session")[0] == 33


def test_single_line_orders_relate_items_through_their_users():
    events = [
        {"user": user, "order": 2 * user + step, "item": user % 20 + 20 * step, "time": 1e9 + 1e5 * (user + step)}
        for user in range(100)
        for step in range(2)
    ]
    result = fit_model(events, ITEMS.assign(title="", category="")).recommend_items(np.array([3]), "basket", 1, BOOST)

    assert (result.items.item(), result.reasons.item(), result.because_of.item()) == (23, Reason.RELATED_TO_BASKET, 3)


def test_nearby_ids_complete_a_basket_without_a_claimed_link():
    """Orders hold two consecutive ids, and items 900 to 999 were never ordered."""
    starts = np.random.default_rng(0).integers(899, size=300)
    events = [
        {"order": order, "item": start + step, "time": 1e5 * order}
        for order, start in enumerate(starts)
        for step in (0, 1)
    ]
    result = fit_model(events, [{"title": ""}] * 1000).recommend_items(np.array([950]), "basket", 2, np.ones(1000))

    assert set(result.items[0]) == {949, 951}
    assert result.reasons.tolist() == [[Reason.POPULAR] * 2]


def test_both_kinds_are_validated_against_best_sellers():
    qualities = get_trained_model().qualities

    assert set(qualities) == {"session", "basket"}
    assert all(1 >= quality.model > 2 * quality.best_sellers > 0 for quality in qualities.values())


def test_validation_gives_no_credit_for_random_sessions():
    items = np.random.default_rng(0).integers(300, size=6000)
    events = {
        "item": items,
        "session": np.arange(6000) // 3,
        "kind": int(EventType.VIEW),
        "time": 1e3 * np.arange(6000),
    }

    assert fit_model(events, ()).qualities["session"].model < 0.04  # a random order has 0.015


@pytest.mark.parametrize("kind", ["session", "basket"])
def test_random_queries_get_complete_eligible_lists_with_true_reasons(kind):
    rng, events = np.random.default_rng(0), pd.DataFrame(generate_views() + generate_orders())
    views, orders = (events.merge(events.dropna(subset=key), on=key) for key in ("session", "order"))
    pairs = {
        reason: set(zip(frame["item_x"], frame["item_y"], strict=True))
        for reason, frame in {
            Reason.VIEWED_NEXT: views[views["time_x"] < views["time_y"]],
            Reason.VIEWED_TOGETHER: views,
            Reason.ORDERED_WITH_VIEWED: orders,
            Reason.ORDERED_WITH_BASKET: orders,
        }.items()
    }
    for _ in range(200):
        items, excluded_items = rng.integers(40, size=rng.choice([0, 1, 3, 60])), rng.integers(40, size=3)
        boost, k, revisits = rng.choice([0, 1, 3], 40).astype(np.float32), rng.integers(1, 50), bool(rng.integers(2))
        result = get_trained_model().recommend_items(
            items, kind, k, boost, revisits=revisits, excluded_items=excluded_items
        )
        eligible_items = set(np.flatnonzero(boost)) - set(excluded_items) - set([] if revisits else items)

        assert len(set(result.items[0]) & eligible_items) == result.items.size == min(k, len(eligible_items))
        assert (result.scores > 0).all()
        assert not get_scratch_array(40).any()
        assert (np.diff(result.scores * boost[result.items]) <= 1e-6).all()
        for item, reason, source in zip(result.items[0], result.reasons[0], result.because_of[0], strict=True):
            assert source == -1 if reason == Reason.POPULAR else source in items
            assert (reason == Reason.PREVIOUSLY_VIEWED) == (item in items)
            assert reason not in pairs or (source, item) in pairs[reason]


def test_loaded_model_gives_the_same_lists(tmp_path):
    get_trained_model().save(tmp_path / "model")
    model = SessionRecommender.load(tmp_path / "model")

    assert model.qualities == get_trained_model().qualities
    for kind in "session", "basket":
        assert get_items(model, [1, 12], kind, 30) == get_items(get_trained_model(), [1, 12], kind, 30)


def test_batch_scores_views_as_a_session_and_carts_as_a_basket():
    event_types = np.array([EventType.VIEW, EventType.VIEW, EventType.CART])
    events = QueryItems(np.array([0, 0, 2]), np.array([2, 1, 2]), event_types, np.array([0.0, 0.1, 0.0]))
    model = get_trained_model()
    result = model.score(QueryBatch(np.full(3, UNKNOWN_USER), 5, csr_array((3, 40)), BOOST, events))

    assert result.items.tolist() == [get_items(model, [1, 2], "session"), [-1] * 5, get_items(model, [2], "basket")]


@pytest.mark.parametrize("item", [-1, 40])
def test_item_index_out_of_range_is_rejected(item):
    with pytest.raises(UsageError, match="40 items"):
        get_items(get_trained_model(), [item], "session")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TINY_DATASETS)
def test_tiny_dataset_lists_every_item(name, tmp_path):
    dataset = build_dataset(**TINY_DATASETS[name])
    SessionRecommender(RecommendSettings()).fit(dataset).save(tmp_path / "model")
    model, item_count = SessionRecommender.load(tmp_path / "model"), dataset.shape[1]

    assert sorted(get_items(model, [], "basket", 20, BOOST[:item_count])) == list(range(item_count))
