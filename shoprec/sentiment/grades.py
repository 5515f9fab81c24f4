"""Compute comprehensive grades from ratings and text sentiment (Chang et al., 2019, formulas 3 and 4).

intensity = Σ over an item's platform tags of share × signed strength, or else the mean over its reviews
grade     = α × (intensity mapped to the rating scale) + (1 − α) × mark
"""

import numpy as np
import pandas as pd

from shoprec.records.results import Grades
from shoprec.records.snapshot import STAR_COUNT_COLUMNS, DataSnapshot

MIN_REVIEW_COVERAGE = 0.9  # of the platform's review count; a few reviews are always hidden or newer than the crawl
MARK_TOLERANCE = 0.1  # platforms display the mark rounded


def compute_grades(snapshot: DataSnapshot, tags: pd.DataFrame, aspects: pd.DataFrame, alpha: float) -> Grades:
    """Grade each review and item. `alpha` is the weight of text sentiment relative to the rating."""
    reviews = snapshot.reviews
    reviews = reviews.assign(grade=blend_grade(reviews["stars"], reviews["intensity"], alpha))
    items = _compute_marks(snapshot)

    # A subset of an item's reviews is usually biased, so items graded from platform totals use only platform tags.
    is_sampled = items["from_totals"]
    # Mined tags are not used: they omit most of each text, and one review with many of them outweighs the others.
    review_intensity = reviews.groupby("item")["intensity"].mean()
    platform_intensity = _compute_item_intensity(tags[~tags["mined"].astype(bool)]).reindex(items.index)
    items["intensity"] = platform_intensity.fillna(review_intensity.reindex(items.index).mask(is_sampled))
    items["grade"] = blend_grade(items["mark"], items["intensity"], alpha)
    return Grades(items, reviews, tags, aspects)


def _compute_item_intensity(tags: pd.DataFrame) -> pd.Series:
    """Return the count-weighted mean intensity per item, ignoring tags without a score."""
    scored_tags = tags[tags["intensity"].notna() & (tags["count"] > 0)]
    weighted_sum = (scored_tags["count"] * scored_tags["intensity"]).groupby(scored_tags["item"]).sum()
    return (weighted_sum / scored_tags.groupby("item")["count"].sum()).astype(float)


def blend_grade(mark: pd.Series, intensity: pd.Series, alpha: float) -> pd.Series:
    """Move `mark` toward 5 for positive `intensity` and toward 1 for negative. A missing mark starts from 3."""
    polarity = pd.Series(np.tanh(intensity.to_numpy(float) / 3), intensity.index)
    headroom = (5 - mark).where(polarity > 0, mark - 1)
    return (mark + alpha * polarity.fillna(0) * headroom).fillna(3 + 2 * polarity)


def _compute_marks(snapshot: DataSnapshot) -> pd.DataFrame:
    """Return each item's mean rating and star counts, from platform totals unless more ratings are stored."""
    items, reviews = snapshot.items, snapshot.reviews
    rated_reviews = reviews[reviews["stars"].notna()]
    star_indices = np.floor(rated_reviews["stars"].to_numpy(float) - 0.5).astype(int)
    histogram = np.bincount(rated_reviews["item"].to_numpy(np.int64) * 5 + star_indices, minlength=5 * len(items))
    review_star_counts = pd.DataFrame(histogram.reshape(-1, 5), columns=STAR_COUNT_COLUMNS, dtype=float)
    review_mark = rated_reviews.groupby("item")["stars"].mean().reindex(review_star_counts.index).astype(float)
    stored_count = reviews.groupby("item").size().reindex(review_star_counts.index, fill_value=0)

    platform_star_counts = items[STAR_COUNT_COLUMNS].astype(float).fillna(0)
    platform_rating_count = platform_star_counts.sum(axis=1).where(lambda total: total > 0)
    mark = (platform_star_counts @ np.arange(1.0, 6.0) / platform_rating_count).fillna(items["mark"].astype(float))
    platform_count = platform_rating_count.fillna(items["review_count"].astype(float).where(lambda total: total > 0))
    mark = mark.mask(review_star_counts.sum(axis=1) > platform_count)

    # Without a platform review count, the stored reviews are taken as complete if their mean matches the mark.
    matches_mark = platform_count.isna() & ((review_mark - mark).abs() <= MARK_TOLERANCE)
    is_complete = (stored_count >= MIN_REVIEW_COVERAGE * platform_count) | matches_mark
    from_totals = mark.notna() & ~is_complete
    use_platform_counts = from_totals | (mark.notna() & platform_rating_count.notna())
    star_counts = platform_star_counts.where(use_platform_counts, review_star_counts, axis=0)
    evidence = platform_count.where(mark.notna()).fillna(review_star_counts.sum(axis=1).mask(from_totals, 0))
    return star_counts.assign(mark=mark.fillna(review_mark), evidence=evidence, from_totals=from_totals)
