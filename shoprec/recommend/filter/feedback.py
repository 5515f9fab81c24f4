"""Per-item feedback aggregated over three channels: stars, review text and the platform's tags."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from shoprec.recommend.filter.complaint_rates import ComplaintRateEstimator
from shoprec.recommend.numeric.arrays import BoolArray
from shoprec.records.results import Grades
from shoprec.records.snapshot import STAR_COUNT_COLUMNS, DataSnapshot

MAX_REVIEWS_PER_ITEM = 100  # only the latest count, so that a verdict follows a change in the item's quality
HALF_LIFE_REVIEWS = 10
COMPLAINT_STARS_THRESHOLD = 2.5  # a lower rating is a complaint
MAX_COMPLAINT_INTENSITY = -1.0  # a text at or below this intensity is a complaint

# Text is misclassified more often than stars are, and one review can vote for several tags.
TOLERATED_RATES = {"stars": 0.12, "text": 0.35, "tags": 0.25}

MIN_HIGH_STARS = 4
MAX_CONTRADICTING_INTENSITY = -3.0  # a milder text in a review with high stars is usually praise with a reservation
TOLERATED_CONTRADICTION_RATE = 0.2
CONTRADICTION_SIGNIFICANCE_LEVEL = 0.05  # family-wise. It withholds nothing, so it is above that of the channels.


@dataclass(frozen=True)
class ItemFeedback:
    """The aggregated feedback of every item."""

    items: pd.DataFrame
    """One row per item: mark, recent_mark (recency-weighted), intensity, evidence, stars_1 to stars_5, and per channel
    the counts `<channel>_complaints` and `<channel>_opinions`. `high_star_texts` counts the texts of
    reviews with 4 or 5 stars, and `contradictions` those of them that are clear complaints."""

    tags: pd.DataFrame
    """item, tag, count, intensity."""

    @classmethod
    def from_reviews(cls, reviews: pd.DataFrame, mentions: pd.DataFrame, item_count: int) -> Self:
        """Aggregate `reviews`, which are sorted oldest first, and the rows of `mentions` that belong to them."""
        review_items = reviews["item"].to_numpy(np.int64)
        stars, intensity = reviews["stars"].to_numpy(float), reviews["intensity"].to_numpy(float)

        def sum_by_item(values: np.ndarray) -> pd.Series:
            return pd.Series(np.bincount(review_items, np.nan_to_num(values), item_count), dtype=float)

        recency_weights = 0.5 ** (reviews.groupby("item").cumcount(ascending=False).to_numpy() / HALF_LIFE_REVIEWS)
        rating_counts, text_counts = sum_by_item(~np.isnan(stars)), sum_by_item(~np.isnan(intensity))
        items = pd.DataFrame(
            {
                **{name: sum_by_item(np.floor(stars + 0.5) == star) for star, name in enumerate(STAR_COUNT_COLUMNS, 1)},
                "mark": sum_by_item(stars) / rating_counts,
                "recent_mark": sum_by_item(recency_weights * stars) / sum_by_item(recency_weights * ~np.isnan(stars)),
                "intensity": sum_by_item(intensity) / text_counts,
                "evidence": np.maximum(rating_counts, text_counts),
                "stars_complaints": sum_by_item(stars < COMPLAINT_STARS_THRESHOLD),
                "stars_opinions": rating_counts,
                "text_complaints": sum_by_item(intensity <= MAX_COMPLAINT_INTENSITY),
                "text_opinions": text_counts,
                "contradictions": sum_by_item((stars >= MIN_HIGH_STARS) & (intensity <= MAX_CONTRADICTING_INTENSITY)),
                "high_star_texts": sum_by_item((stars >= MIN_HIGH_STARS) & ~np.isnan(intensity)),
                "tags_complaints": 0.0,
                "tags_opinions": 0.0,
            }
        )
        item_mentions = mentions[["review", "tag", "intensity"]].merge(reviews[["review", "item"]])
        tags = item_mentions.groupby(["item", "tag"], observed=True)["intensity"].agg(count="size", intensity="mean")
        return cls(items, tags.reset_index())

    def merge_platform_totals(self, grades: Grades) -> Self:
        """Return a copy that includes the platform's marks, star totals and tags."""
        items, graded_items = self.items.copy(), grades.items
        from_totals = graded_items["from_totals"].to_numpy(bool)
        columns = ["mark", "evidence", *STAR_COUNT_COLUMNS]
        items.loc[from_totals, columns] = graded_items.loc[from_totals, columns]
        items.loc[from_totals, "recent_mark"] = graded_items.loc[from_totals, "mark"]
        items.loc[from_totals, "stars_complaints"] = _estimate_low_star_counts(graded_items)[from_totals]
        items.loc[from_totals, "stars_opinions"] = graded_items.loc[from_totals, "evidence"]

        platform_tags = grades.tags.loc[~grades.tags["mined"].astype(bool), ["item", "tag", "count", "intensity"]]
        tag_items, votes = platform_tags["item"].to_numpy(np.int64), platform_tags["count"].to_numpy(float)
        complaint_votes = votes * (platform_tags["intensity"] < 0).to_numpy()
        items["tags_complaints"] = np.bincount(tag_items, complaint_votes, len(items))
        # Votes for unscored tags count as opinions. Otherwise one scored complaint would give a rate of 100%.
        has_scored_tag = np.bincount(tag_items, platform_tags["intensity"].notna(), len(items)) > 0
        items["tags_opinions"] = np.bincount(tag_items, votes, len(items)) * has_scored_tag
        items["intensity"] = items["intensity"].fillna(graded_items["intensity"])
        items["evidence"] = items["evidence"].where(items["evidence"] > 0, items["tags_opinions"])
        tags = pd.concat([self.tags, platform_tags], ignore_index=True) if len(platform_tags) else self.tags
        return type(self)(items, tags)

    @cached_property
    def estimators(self) -> dict[str, ComplaintRateEstimator]:
        """The complaint rate estimator of each channel."""
        return {
            channel: ComplaintRateEstimator(
                self.items[f"{channel}_complaints"].to_numpy(float),
                self.items[f"{channel}_opinions"].to_numpy(float),
                tolerated_rate,
            )
            for channel, tolerated_rate in TOLERATED_RATES.items()
        }

    @cached_property
    def contradiction_estimator(self) -> ComplaintRateEstimator:
        """The estimator for complaints in the texts of reviews with high stars."""
        complaints, opinions = (self.items[name].to_numpy(float) for name in ("contradictions", "high_star_texts"))
        return ComplaintRateEstimator(
            complaints, opinions, TOLERATED_CONTRADICTION_RATE, CONTRADICTION_SIGNIFICANCE_LEVEL
        )


def select_reviews(snapshot: DataSnapshot, grades: Grades) -> pd.DataFrame:
    """Select each item's latest reviews, at most one per user, sorted oldest first.

    Items whose stored reviews are only a sample of the platform's are excluded, because the sample may be biased.
    """
    reviews = snapshot.reviews[snapshot.reviews["stars"].notna() | snapshot.reviews["intensity"].notna()]
    reviews = reviews[~_get_sampled_mask(snapshot, grades)[reviews["item"].to_numpy(np.int64)]]
    reviews = reviews.sort_values("time", kind="stable", na_position="first")
    reviews = reviews[(reviews["user"] < 0) | ~reviews.duplicated(["user", "item"], keep="last")]
    is_recent = reviews.groupby("item").cumcount(ascending=False) < MAX_REVIEWS_PER_ITEM
    reviews = reviews[reviews["time"].isna() | is_recent]
    # Ties are shuffled, because a file without times may be sorted by stars.
    return reviews.sample(frac=1, random_state=0).sort_values("time", kind="stable", na_position="first")


def _get_sampled_mask(snapshot: DataSnapshot, grades: Grades) -> BoolArray:
    """Mark the items whose platform totals, or votes for a single tag, exceed their stored review count."""
    stored_counts = np.bincount(snapshot.reviews["item"].to_numpy(np.int64), minlength=len(snapshot.items))
    platform_tags = grades.tags[~grades.tags["mined"].astype(bool) & grades.tags["intensity"].notna()]
    max_votes = platform_tags.groupby("item")["count"].max().reindex(grades.items.index, fill_value=0)
    return np.asarray(grades.items["from_totals"] | (max_votes > stored_counts), bool)


def _estimate_low_star_counts(items: pd.DataFrame) -> pd.Series:
    """Count 1-2 star reviews. Without star counts, infer their share from the mark.

    The inferred share is 2% at a mark of 4.8, 15% at 4, 39% at 3 and 100% at 1.
    """
    inferred_counts = items["evidence"] * ((5 - items["mark"]).clip(lower=0) / 4) ** 1.35
    return (items["stars_1"] + items["stars_2"]).where(items[STAR_COUNT_COLUMNS].sum(axis=1) > 0, inferred_counts)
