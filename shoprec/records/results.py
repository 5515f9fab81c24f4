"""The results of the pipeline's stages. Users and items have the same codes as in the snapshot."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    import pandas as pd

# The names of a run's artifacts.
PERSONAL_MODEL = "personal"  # the only one that holds per-user rows
SESSION_MODEL = "session"
RULE_TABLES = "rules"
STORED_NUMBERS = "numbers"  # the stored number of each item index and user index


@dataclass(frozen=True)
class SentimentResults:
    """The sentiment of a set of reviews. It is stored, so that each review is analyzed once."""

    scores: pd.DataFrame
    """One row per review: review, intensity (NaN for no evidence), foreign (in a language that the lexicon lacks)."""

    mentions: pd.DataFrame
    """review, aspect, tag, intensity, quote, certainty (higher for a clearer example)."""


@dataclass(frozen=True)
class Grades:
    """Star ratings and sentiment, combined per item and per review."""

    items: pd.DataFrame
    """Row n is item n: mark, intensity, grade, evidence (the number of opinions in the mark), stars_1 to stars_5
    (counts), and from_totals (they are the platform's totals, so the stored reviews are only a sample)."""

    reviews: pd.DataFrame
    """`DataSnapshot.reviews` with a grade from 1 to 5, NaN where there are neither stars nor evidence."""

    tags: pd.DataFrame
    """item, tag, count, intensity (NaN for no evidence), mined (extracted from reviews, if the platform has none)."""

    aspects: pd.DataFrame
    """item, aspect, praise, complaints, intensity."""


@dataclass(frozen=True)
class Quality:
    """NDCG@10 of the model and of the best sellers, on the most recent events, which were held out from training."""

    model: float
    best_sellers: float
    shoppers: int


@dataclass(frozen=True)
class RecommendationLists:
    """All lists of a run. Frames are sorted by their first two columns, ranks start at 1, `reason` is categorical."""

    recommendations: pd.DataFrame
    """user, rank, item, score, reason, because_of (an item, or -1)."""

    similar: pd.DataFrame
    """item, rank, other, score, reason."""

    bought_together: pd.DataFrame
    """item, rank, other, score, orders, several_buyers (whether those orders have different buyers)."""

    popular: pd.DataFrame
    """category (a name, a path, or "" for the whole shop), rank, item, score."""

    neighbors: pd.DataFrame
    """item, other, weight, reason. Summed over a basket, the weights stand in for a missing session model."""

    eligible_items: pd.DataFrame
    """In backfill order, and not sorted otherwise: item, score, boost, category (a code), variant_group, pinned,
    repeatable, reason."""

    category_items: pd.DataFrame
    """category (a name or a path), position (a row of `eligible_items` in that category or in a descendant)."""

    user_exclusions: pd.DataFrame
    """user, item: negative feedback on repeatable items. A look-up derives the other exclusions from the events."""

    by_model: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Per model in `recommend.also`: user, rank, item, score."""

    artifact_writers: dict[str, Callable[[Path], None]] = field(default_factory=dict)
    """Per artifact name, a function that saves it in a new directory."""

    quality: Quality | None = None

    list_qualities: dict[str, Quality] = field(default_factory=dict)
    """The quality of "session" and "basket" lists, where there is enough data. `shoppers` counts the queries."""

    warnings: list[str] = field(default_factory=list)
    """Messages for the shop's owner about missing data, with the remedy."""
