import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from benchmarks.reasons import ReasonAuditor, audit_reasons
from shoprec import Shop
from shoprec.config import Settings
from shoprec.recommend.dataset.interactions import SECONDS_PER_DAY
from shoprec.recommend.rules.candidates import Candidates, Reason
from shoprec.recommend.rules.reranker import Reranker
from tests.helpers.datasets import build_dataset

NOUNS = ["teapot", "ladder", "scarf", "candle", "basket", "mirror", "pillow", "lantern", "brush", "stool"]
MODIFIERS = ["Harbor", "Meadow", "Alpine", "Nordic", "Rustic", "Urban"]


def generate_events(item_ids):
    """Generate synthetic visits, each with a few views of neighboring items and an order of some of them."""
    rng, rows = np.random.default_rng(0), []
    for visit in range(150):
        user, start_time = f"u{rng.integers(70)}", pd.Timestamp("2025-01-01") + pd.Timedelta(days=visit)
        items = item_ids[(rng.integers(45) + 4 * rng.integers(3, size=3)) % 45]
        actions = [("view", item, None) for item in items] + [("purchase", item, f"o{visit}") for item in items[1:]]
        rows += [
            (user, *action, start_time + pd.Timedelta(minutes=min(step, 3))) for step, action in enumerate(actions)
        ]
    return pd.DataFrame(rows, columns=["user_id", "event", "item_id", "order_id", "time"])


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("reasons"))
    titles = [f"{MODIFIERS[index % 6]} {NOUNS[index // 6]}, set of two, {index % 7}00 ml" for index in range(60)]
    products = pd.DataFrame({"item_id": [f"p{index}" for index in range(60)], "title": titles, "price": 5})
    products["category"] = [f"c{index % 4}" for index in range(60)]
    shop.import_files(products, generate_events(products["item_id"].to_numpy()))
    shop.run()
    return shop


def test_every_reason_is_supported_by_stored_data(shop):
    audit = audit_reasons(shop, query_count=25)
    assert audit[~audit["is_true"]].to_dict("records") == []
    assert audit["reason"].nunique() >= 10


def test_auditor_rejects_unsupported_claims(shop):
    auditor = ReasonAuditor(shop)
    for reason in ("Similar name or description", "Has been ordered with a product in your basket", "A best seller"):
        assert not auditor.is_true(reason, "p59", "p0", "", ["p0"])


def format_reason(dataset, reason, item, because_of=-1):
    reranker = Reranker(dataset, Settings.model_validate({"rules": {"language": "en"}}))
    candidates = Candidates(np.array([[item]]), np.ones((1, 1)), reason, np.array([[because_of]]))
    rows = reranker.apply_rules(candidates, csr_array((1, len(dataset.items))), backfill=False)
    return reranker.build_frame([rows])["reason"][0]


@pytest.mark.parametrize("reason", [Reason.SIMILAR_DESCRIPTION, Reason.SIMILAR_TO_VIEWED])
@pytest.mark.parametrize(
    ("titles", "expected_prefix"),
    [
        (["Wool scarf", "Silk scarf with tassels"], "Similar"),
        (["手工陶瓷茶壶", "陶瓷茶壶 带滤网"], "Similar"),
        (["Steel dough scraper", "Steel garden gate"], "Related"),
        (["Red teapot", "Red ladder"], "Related"),
        (["陶瓷煲汤砂锅", "陶瓷高脚猫碗"], "Related"),
    ],
)
def test_similarity_claim_needs_more_than_a_modifier(reason, titles, expected_prefix):
    dataset = build_dataset(items={"title": [*titles, *NOUNS[3:]]})
    assert format_reason(dataset, reason, 1, because_of=0).startswith(expected_prefix)


def test_item_without_users_suits_no_taste():
    dataset = build_dataset([{"user": 0, "item": 0}], [{}, {}])
    assert format_reason(dataset, Reason.SIMILAR_USERS, 0) == "Suits the taste of shoppers like you"
    assert format_reason(dataset, Reason.SIMILAR_USERS, 1) == "More from this shop"


def test_tie_across_catalog_makes_no_best_seller():
    dataset = build_dataset({"item": [*range(8), *range(8), 0]})
    reasons = [format_reason(dataset, Reason.POPULAR, item) for item in (0, 1)]
    assert reasons == ["A best seller", "More from this shop"]


def test_old_sale_is_not_recent_in_slow_shop():
    dataset = build_dataset({"item": [0, 1], "time": [0, 200 * SECONDS_PER_DAY]})
    reasons = [format_reason(dataset, Reason.POPULAR, item) for item in (0, 1)]
    assert reasons == ["More from this shop", "Recently bought in this shop"]
