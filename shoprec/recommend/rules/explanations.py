"""Reason texts for list entries, checked against the data of the shop and the item."""

from time import time

import numpy as np
import pandas as pd

from shoprec.recommend.dataset.interactions import SECONDS_PER_DAY, InteractionDataset
from shoprec.recommend.dataset.similar_items import SimilarityCriterion
from shoprec.recommend.numeric.arrays import BoolArray, IntArray
from shoprec.recommend.numeric.jit import compile_kernel
from shoprec.recommend.rules.candidates import Reason
from shoprec.recommend.rules.eligibility import count_recent_sales
from shoprec.records.snapshot import EventType

REASON_TEMPLATES = {
    Reason.POPULAR: ("Popular in this shop", "本店人气商品"),
    Reason.TRENDING: ("Growing in popularity", "近期人气上升"),
    Reason.BOUGHT_BY_SAME_USERS: ("Also {did} by people who {did} what you did", "与你{did}相同商品的人也{did}"),
    Reason.BOUGHT_NEXT: (
        "Others {did} this along with or after what you {did}",
        "与你{did}相同商品的人同时或随后也{did}",
    ),
    Reason.SIMILAR_DESCRIPTION: ("Similar to a product that you {did}", "与你{did}的商品相似"),
    Reason.SIMILAR_USERS: ("Suits the taste of shoppers like you", "符合与你相似的顾客的喜好"),
    Reason.BUY_AGAIN: ("You have had this before", "你曾买过"),
    Reason.PREVIOUSLY_VIEWED: ("You showed interest in this", "你曾关注过"),
    Reason.WELL_REVIEWED: ("Well reviewed", "好评商品"),
    Reason.NEW: ("New in the shop", "新品上架"),
    Reason.PINNED: ("Featured by the shop", "店铺精选"),
    Reason.BEST_SELLER: ("A best seller", "本店热销"),
    Reason.RECENTLY_SOLD: ("Recently {did} in this shop", "最近有人{did}"),
    Reason.IN_CATALOG: ("More from this shop", "店内更多商品"),
    Reason.SHARED_USERS: ("Also {did} by people who {did} this product", "{did}本商品的人也{did}"),
    Reason.SHARED_TERMS: ("Similar name or description", "名称或描述相似"),
    Reason.SAME_CATEGORY: ("From the same category", "同类商品"),
    Reason.VARIANT: ("Another version of this product", "同款其他规格"),
    Reason.ORDERED_WITH_BASKET: ("Has been ordered with a product in your basket", "曾与购物车中的商品一起购买"),
    Reason.RELATED_TO_BASKET: ("Related to a product in your basket", "与购物车中的商品相关"),
    Reason.VIEWED_NEXT: ("Others looked at this after a product that you viewed", "别人看过你浏览的商品后也看了"),
    Reason.VIEWED_TOGETHER: (
        "Others looked at this along with a product that you viewed",
        "看过你浏览的商品的人也看了",
    ),
    Reason.ORDERED_WITH_VIEWED: ("Has been ordered with a product that you viewed", "曾与你浏览的商品一起购买"),
    Reason.SIMILAR_TO_VIEWED: ("Similar to a product that you looked at", "与你浏览的商品相似"),
    Reason.RELATED_TO_VIEWED: ("Related to a product that you viewed", "与你浏览的商品相关"),
    Reason.RELATED_TO_HISTORY: ("Related to a product that you showed interest in", "与你关注过的商品相关"),
}
# The first verb whose event types cover all of the users' events is used.
VERBS = (
    ({EventType.PURCHASE}, ("bought", "买过")),
    ({EventType.REVIEW}, ("reviewed", "评价过")),
    ({EventType.VIEW}, ("viewed", "看过")),
    ({EventType.PURCHASE, EventType.REVIEW}, ("picked", "选过")),
    (set(EventType), ("considered", "关注过")),
)
MIN_GOOD_GRADE, MIN_GOOD_MARK, MIN_OPINION_COUNT = 4.2, 3.95, 3  # for "well reviewed"
MAX_POPULAR_ITEMS = 200  # also limited to a quarter of the catalog
MAX_RECENT_DAYS = 60  # for "new" and "recently bought"


class ExplanationFormatter:
    """Converts `Reason` codes to text in the shop's language."""

    def __init__(self, dataset: InteractionDataset, language: str) -> None:
        language_index = int(language == "zh" or (language == "auto" and dataset.catalog.is_chinese))
        is_user_event = ~dataset.get_event_mask(EventType.REVIEW) | (dataset.events["user"].to_numpy() >= 0)
        event_types = {kind for kind in EventType if (dataset.get_event_mask(kind) & is_user_event).any()}
        event_types = event_types - {EventType.REFUND} or {EventType.REVIEW}
        verb = next(verbs[language_index] for covered_types, verbs in VERBS if event_types <= covered_types)
        self.dtype = pd.CategoricalDtype(
            [REASON_TEMPLATES[reason][language_index].format(did=verb) for reason in Reason]
        )

        claims = _evaluate_item_claims(dataset)
        default_reasons = np.select(list(claims.values()), list(claims), Reason.IN_CATALOG)
        self.valid_reasons = np.repeat(np.arange(len(Reason), dtype=np.int8)[:, None], len(default_reasons), axis=1)
        for reason, is_true in claims.items():
            self.valid_reasons[reason] = np.where(is_true, reason, default_reasons)
        has_no_user = np.bincount(dataset.interaction_matrix.indices, minlength=len(default_reasons)) == 0
        self.valid_reasons[Reason.SIMILAR_USERS, has_no_user] = default_reasons[has_no_user]
        self.valid_reasons[Reason.POPULAR] = default_reasons

        self.similarity = SimilarityCriterion(dataset.catalog)
        sources, targets = self.similarity.find_similar_pairs()
        self.similar_pairs = np.sort(sources.astype(np.int64) << 32 | targets)
        """The argument of `replace_false_similarities`."""

    def format_reasons(self, reasons: IntArray | Reason, items: IntArray) -> pd.Categorical:
        """Return the text of `reasons`. A claim that is false for its item is replaced by the strongest true one."""
        return pd.Categorical.from_codes(self.valid_reasons[reasons, items], dtype=self.dtype, validate=False)


@compile_kernel
def replace_false_similarities(
    reasons: IntArray, because_of: IntArray, items: IntArray, similar_pairs: IntArray
) -> None:
    """Change "similar to" in `reasons` to "related to", unless the sorted keys `similar_pairs` contain the pair."""
    for index, reason in enumerate(reasons):
        if reason in (Reason.SIMILAR_DESCRIPTION.value, Reason.SIMILAR_TO_VIEWED.value):
            key = np.int64(because_of[index]) << 32 | items[index]
            position = np.searchsorted(similar_pairs, key)
            if position == len(similar_pairs) or similar_pairs[position] != key:
                is_viewed = reason == Reason.SIMILAR_TO_VIEWED.value
                reasons[index] = Reason.RELATED_TO_VIEWED.value if is_viewed else Reason.RELATED_TO_HISTORY.value


def _evaluate_item_claims(dataset: InteractionDataset) -> dict[Reason, BoolArray]:
    """Return, for each user-independent reason, strongest first, a mask of the items for which it is true."""
    items, sales = dataset.items, count_recent_sales(dataset)
    is_review = dataset.get_event_mask(EventType.REVIEW)
    has_only_reviews = is_review.all()
    demand = np.fmax(items["review_count"].to_numpy(float), sales) if has_only_reviews else sales
    popular_count = min(MAX_POPULAR_ITEMS, -(-len(items) // 4))
    is_popular = demand >= np.sort(demand)[-popular_count:].min(initial=np.inf).clip(2)
    is_popular &= 2 * np.count_nonzero(is_popular) <= len(items) + 1 or demand > demand[is_popular].min()  # a wide tie
    has_timeline = not np.isnan(dataset.latest_timestamp) and not (has_only_reviews and dataset.has_sampled_reviews)

    event_items, is_recent = dataset.events["item"].to_numpy(), dataset.event_ages <= dataset.recent_window_days
    weights = dataset.event_weights * ~is_review if dataset.has_sampled_reviews else dataset.event_weights
    recent_weights = np.bincount(event_items[is_recent], weights[is_recent], len(items))
    total_weights = np.bincount(event_items, weights, len(items))
    is_rising = (recent_weights >= 2) & (recent_weights * total_weights.sum() > total_weights * recent_weights.sum())
    now = dataset.latest_timestamp if has_timeline and not has_only_reviews else time()
    is_well_reviewed = (items["grade"] >= MIN_GOOD_GRADE) & (items["evidence"] >= MIN_OPINION_COUNT)
    is_well_reviewed &= ~(items["mark"] < MIN_GOOD_MARK)
    is_sold_recently = np.zeros(len(items), bool)
    is_sold_recently[event_items[(dataset.event_ages <= MAX_RECENT_DAYS) & (weights > 0)]] = True
    return {
        Reason.BEST_SELLER: is_popular & dataset.get_event_mask(EventType.PURCHASE).any(),
        Reason.POPULAR: is_popular,
        Reason.TRENDING: is_rising & has_timeline,
        Reason.WELL_REVIEWED: is_well_reviewed.to_numpy(),
        Reason.NEW: now - items["launched_at"].to_numpy(float) < MAX_RECENT_DAYS * SECONDS_PER_DAY,
        Reason.RECENTLY_SOLD: (sales > 0) & is_sold_recently & has_timeline,
    }
