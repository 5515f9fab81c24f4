from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec import Shop
from shoprec.messages.translation import translate_message
from shoprec.recommend.filter import classify_items
from shoprec.recommend.filter.returns import count_returns
from shoprec.records.snapshot import EventType
from tests.helpers.datasets import EVENT_DEFAULTS, ITEM_DEFAULTS, build_frame
from tests.helpers.reviews import build_graded_snapshot

DAY = 86_400.0
PURCHASE, REFUND = int(EventType.PURCHASE), int(EventType.REFUND)


def build_events(rows):
    return build_frame(pd.DataFrame(rows, columns=["kind", "user", "item", "order", "time"]), EVENT_DEFAULTS)


def generate_orders(return_counts, buyer_count=60):
    """Generate single-line orders by distinct users, of which `return_counts[item]` are refunded a week later."""
    rows = []
    for item, return_count in enumerate(return_counts):
        users = range(item * buyer_count, (item + 1) * buyer_count)
        rows += [(PURCHASE, user, item, user, 0.0) for user in users]
        rows += [(REFUND, user, item, user, 7 * DAY) for user in users[:return_count]]
    return rows


def classify_orders(rows, item_count, reviews=None, **item_columns):
    snapshot, grades = build_graded_snapshot(item_count, reviews)
    items = build_frame(snapshot.items.assign(**item_columns), ITEM_DEFAULTS)
    return classify_items(replace(snapshot, items=items, events=build_events(rows)), grades)


def get_negative_items(verdicts):
    return list(verdicts.index[verdicts.feedback == "negative"])


@pytest.mark.parametrize(
    ("rows", "expected_returns", "expected_buyers"),
    [
        pytest.param([(PURCHASE, 1, 0, 1, 0), (REFUND, 1, 0, 2, DAY)], [1, 0], [1, 0], id="credit note"),
        pytest.param([(PURCHASE, -1, 0, 1, 0), (REFUND, -1, 0, 1, 0)], [1, 0], [1, 0], id="guest's refunded order"),
        pytest.param([(PURCHASE, 1, 0, -1, None), (REFUND, 1, 0, -1, None)], [1, 0], [1, 0], id="no order or time"),
        pytest.param([(REFUND, 1, 0, 1, 0), (PURCHASE, 1, 0, 2, DAY)], [0, 0], [1, 0], id="no earlier purchase"),
        pytest.param([(PURCHASE, -1, 0, 1, 0), (REFUND, -1, 0, 2, DAY)], [0, 0], [0, 0], id="unlinked guests"),
        pytest.param([(PURCHASE, 1, 0, 1, 0), (REFUND, 1, 0, 2, 600)], [0, 0], [0, 0], id="correction"),
        pytest.param(
            [(kind, 1, 0, order, (2 * order + kind) * DAY) for order in range(30) for kind in (PURCHASE, REFUND)],
            [1, 0],
            [1, 0],
            id="wholesale customer",
        ),
        *(
            pytest.param(
                [(kind, 1, item, order, kind * DAY) for item in (0, 1) for kind in (PURCHASE, REFUND)],
                [0, 0],
                [0, 0],
                id=f"whole order {order}",
            )
            for order in (1, -1)
        ),
        pytest.param(
            [(PURCHASE, 1, 0, 1, 0), (PURCHASE, 1, 1, 1, 0), (REFUND, 1, 0, 1, DAY)], [1, 0], [1, 1], id="one line"
        ),
        pytest.param(
            [(PURCHASE, 1, 0, 1, 0), (PURCHASE, 1, 2, 1, 0), (REFUND, 1, 0, 1, DAY), (REFUND, 1, 2, 1, DAY)],
            [1, 0],
            [1, 0],
            id="with postage",
        ),
        pytest.param(
            [(PURCHASE, 1, 0, 1, 0), (REFUND, 1, 0, 1, DAY), (PURCHASE, 2, 0, 2, 400 * DAY)], [0, 0], [1, 0], id="old"
        ),
    ],
)
def test_returns_are_counted_per_buyer(rows, expected_returns, expected_buyers):
    return_counts, buyer_counts = count_returns(build_events(rows), np.array([True, True, False]))
    assert (list(return_counts), list(buyer_counts)) == ([*expected_returns, 0], [*expected_buyers, 0])


@pytest.mark.filterwarnings("error")
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([PURCHASE, REFUND]),
            st.integers(-1, 2),
            st.integers(0, 2),
            st.integers(-1, 2),
            st.sampled_from([None, -DAY, 0, DAY]),
        ),
        min_size=1,
    )
)
def test_returns_never_exceed_buyers(rows):
    return_counts, buyer_counts = count_returns(build_events(rows), np.ones(3, bool))
    assert (return_counts <= buyer_counts).all()


def test_reason_names_returns_as_cause_despite_good_reviews():
    reviews = {"item": [0] * 5, "stars": 5.0}
    verdicts = classify_orders(generate_orders([24, 3, 3, 3]), 4, reviews, category="Mugs")
    assert get_negative_items(verdicts) == [0]
    assert verdicts.reason[0] == (
        "Mark 5 from 5 reviews. 24 of 60 buyers returned it (40%; 5% is usual in its category)."
        " That is too many returns to be bad luck."
    )
    assert translate_message(verdicts.reason[0], "zh").endswith(
        "60 位买家中有 24 位退货（占比：40%；同类目商品通常：5%）。退货之多，不像是偶然。"
    )


@pytest.mark.parametrize(
    "item_columns",
    [
        {"category": ["Shoes"] * 3 + ["Mugs"] * 21},
        {"title": [f"{name} running shoes" for name in ("Trail", "Road", "Track")] + ["Mug"] * 21},
    ],
)
def test_item_is_compared_with_its_own_kind(item_columns):
    verdicts = classify_orders(generate_orders([24] * 3 + [24] + [1] * 20), 24, **item_columns)
    assert get_negative_items(verdicts) == [3]


def test_variants_do_not_mask_each_other():
    titles = [f"{color} umbrella" for color in ("Red", "Blue", "Green")] + ["Mug"] * 21
    assert get_negative_items(classify_orders(generate_orders([24] * 3 + [1] * 21), 24, title=titles)) == [0, 1, 2]


def test_only_item_of_category_is_compared_with_shop():
    verdicts = classify_orders(generate_orders([24, 1, 1]), 3, category=["Lamps", "Mugs", "Mugs"])
    assert "usual in this shop" in verdicts.reason[0] and get_negative_items(verdicts) == [0]


@pytest.mark.parametrize(("return_counts", "buyer_count"), [([40], 60), ([2] + [0] * 40, 2), ([50, 0, 0], 1000)])
def test_item_stays_without_peers_or_evidence_or_high_rate(return_counts, buyer_count):
    assert get_negative_items(classify_orders(generate_orders(return_counts, buyer_count), len(return_counts))) == []


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5])
def test_equal_return_rates_give_no_false_positives(rate):
    rows = generate_orders(np.random.default_rng(0).binomial(20, rate, 300), 20)
    assert get_negative_items(classify_orders(rows, 300, category=[f"c{item // 3}" for item in range(300)])) == []


def test_run_withholds_returned_item(tmp_path):
    events = build_events(generate_orders([24, 2, 2, 2]))
    (tmp_path / "shoprec.toml").write_text('[recommend]\nmodel = "item-cf"\n')
    shop = Shop(tmp_path)
    columns = {"user_id": events["user"], "item_id": events["item"], "order_id": events["order"]}
    times, quantities = pd.to_datetime(events.time + 1.7e9, unit="s"), np.where(events.kind == REFUND, -1, 1)
    shop.import_files(pd.DataFrame(columns | {"time": times, "quantity": quantities}))
    shop.run()
    assert "24 of 60 buyers returned it" in shop.product("0")["reason"]
    assert set(shop.recommend(popular=True)["item_id"]) == {"1", "2", "3"}
