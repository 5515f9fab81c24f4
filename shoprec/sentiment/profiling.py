"""Fit a `ShopProfile` to a sample of reviews."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from shoprec.lexicon.loader import load_topics
from shoprec.lexicon.normalization import IntArray
from shoprec.sentiment.evidence import MIN_MENTION_STRENGTH
from shoprec.sentiment.grammar.opinion import Opinion
from shoprec.sentiment.grammar.polarity import PHYSICAL_ASPECTS
from shoprec.sentiment.phrases import MAX_DISSATISFIED_STARS, mine_phrases
from shoprec.sentiment.profile import REVERSED_POINTS, ShopProfile, compute_term_keys, hash_strings
from shoprec.sentiment.scoring import FloatArray, OpinionBatch

PRIOR_REVIEWS = 6  # the lexicon's sign counts as this many reviews
MIN_TERM_REVIEWS = 5
MIN_TYPICAL_SHORTFALL = 0.1  # stars; below this, the stars do not tell complaints from praise
POINTS_PER_RATIO, MIN_POINTS, MAX_POINTS = 1.25, -2.0, 0.75
MIN_REVERSED_SHARE = 0.75  # of the reviews with a praise term that are dissatisfied
MIN_REVERSED_SHORTFALL = 0.5  # stars below the group's mean
MIN_PRAISE_COUNT = 300  # in one language; below this, the absence of a topic is no evidence
MIN_TOPIC_SHARE = 0.003  # of that praise
TASTE_OR_SMELL_NOUNS = {"味道", "味儿"}  # evidence for neither topic
# Aspects that every item has, however seldom they are praised.
UNIVERSAL_ASPECTS = {
    *("overall", "quality", "durability", "performance", "usability", "appearance", "description"),
    *("authenticity", "price", "delivery", "packaging", "service"),
}


def fit_profile(batch: OpinionBatch, stars: FloatArray, groups: Sequence[str]) -> ShopProfile:
    """Fit a profile to the texts of `batch`.

    `stars` is NaN for an unrated text. `groups` holds each text's category, or its title if it has none.
    """
    # A group's own mean is the baseline, so that the words of a poor category do not all become complaints.
    shortfalls = pd.Series(stars).groupby(hash_strings(groups)).transform("mean").to_numpy() - stars
    shop_keys, group_keys = compute_term_keys(batch, groups)
    is_asserted = [opinion.is_asserted and abs(opinion.value) >= MIN_MENTION_STRENGTH for opinion in batch.opinions]
    usages = pd.DataFrame(
        {
            "shop_key": shop_keys,
            "group_key": group_keys,
            "text": batch.text_indices,
            "is_complaint": batch.values < 0,
            "is_reversible": np.array([_is_reversible(opinion) for opinion in batch.opinions], dtype=bool),
            "shortfall": shortfalls[batch.text_indices],
            "is_dissatisfied": stars[batch.text_indices] <= MAX_DISSATISFIED_STARS,
        }
    )[np.array(is_asserted, dtype=bool)].drop_duplicates(["shop_key", "text"])
    keys, points = _fit_term_points(usages.dropna())
    return ShopProfile(
        keys,
        points.astype(np.float16),
        np.array(_find_rare_tags(batch), dtype=str),
        np.array(mine_phrases(batch, stars), dtype=str),
    )


def _is_reversible(opinion: Opinion) -> bool:
    """Return whether the praise in `opinion` could be a fault in other items: a property, or an absence."""
    return opinion.topic is not None and (opinion.topic.aspect in PHYSICAL_ASPECTS or opinion.is_negated)


def _fit_term_points(usages: pd.DataFrame) -> tuple[IntArray, FloatArray]:
    """Compare the stars of each term's reviews with those of a typical complaint, in the shop and in each group."""
    typical_shortfall = usages["shortfall"][usages["is_complaint"]].mean()
    if not typical_shortfall >= MIN_TYPICAL_SHORTFALL:
        return np.empty(0, np.int64), np.empty(0)
    usages = usages.assign(ratio=usages["shortfall"] / typical_shortfall, prior=1.0)
    tables = []
    for key in "shop_key", "group_key":
        table = usages.groupby(key).agg(
            count=("ratio", "size"),
            **{name: (name, "mean") for name in usages.columns.drop(["shop_key", "group_key", "text"])},
        )
        ratios = (table["count"] * table["ratio"] + PRIOR_REVIEWS * table["prior"]) / (table["count"] + PRIOR_REVIEWS)
        usages = usages.assign(prior=usages[key].map(ratios))
        is_reversed = (
            (table["is_complaint"] == 0)
            & (table["is_reversible"] > 0.5)
            & (table["is_dissatisfied"] * table["count"] >= MIN_REVERSED_SHARE * (table["count"] + 1))
            & (table["shortfall"] >= MIN_REVERSED_SHORTFALL)
        )
        points = (POINTS_PER_RATIO * (ratios - 1)).clip(MIN_POINTS, MAX_POINTS) * table["is_complaint"]
        tables.append(points.mask(is_reversed, REVERSED_POINTS)[table["count"] >= MIN_TERM_REVIEWS])
    points = pd.concat(tables)
    return points.index.to_numpy(np.int64), points.to_numpy(float)


def _find_rare_tags(batch: OpinionBatch) -> list[str]:
    """Return the praise tags of the topics that are hardly ever praised in their language.

    Praise shows that the items have a topic, because a false match is nearly always a complaint.
    """
    counts = Counter(
        opinion.topic.praise
        for opinion in batch.opinions
        if opinion.topic and opinion.value > 0 and not (opinion.noun and opinion.noun.word in TASTE_OR_SMELL_NOUNS)
    )
    totals = Counter(tag.isascii() for tag in counts.elements())
    optional_tags = {topic.praise for topic in load_topics().values() if topic.aspect not in UNIVERSAL_ASPECTS}
    return sorted(
        tag
        for tag in optional_tags
        if totals[tag.isascii()] >= MIN_PRAISE_COUNT and counts[tag] < MIN_TOPIC_SHARE * totals[tag.isascii()]
    )
