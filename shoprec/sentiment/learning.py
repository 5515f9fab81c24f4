"""Decide when to train the shop's classifier and profile, and select their training data.

The stored `classifier_data` is a header line (review counts and lexicon fingerprint) followed by the serialized models.
It is stored even if no classifier can be fitted, so that training is not retried on every run.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from shoprec.sentiment.analyzer import SentimentAnalyzer, add_item_context, compute_fingerprint
from shoprec.sentiment.scoring import OpinionBatch
from shoprec.sentiment.serialization import serialize_models
from shoprec.sentiment.text import split_review

MIN_REVIEWS = 100  # with text to learn the topics, and also with stars to learn the rest
MIN_TEXTS_PER_CLASS = 15  # distinct texts
MAX_TEXTS_PER_CLASS = 5_000
MAX_UNLABELED_TEXTS = 3_000  # unrated or of about three stars, which only the profile learns from
MAX_TEXT_LENGTH = 1_000  # characters
RETRAIN_RATIO = 1.25  # retraining rescores every review, so the review count must first change by this ratio
MIN_POSITIVE_STARS, MAX_NEGATIVE_STARS = 4.0, 2.5
MISLABELED_INTENSITY = -6.0


def is_training_due(
    lexicon_paths: Sequence[Path], classifier_data: bytes | None, text_count: int, rated_count: int
) -> bool:
    """Return whether to train or retrain, given the numbers of reviews with text, and with both text and stars."""
    if not classifier_data:
        return text_count >= MIN_REVIEWS
    *trained_counts, lexicon_fingerprint = classifier_data[: classifier_data.index(b"\n")].decode().split()
    if lexicon_fingerprint != compute_fingerprint(lexicon_paths, None):
        return True
    return any(
        max(count, trained_count) >= max(MIN_REVIEWS, RETRAIN_RATIO * min(count, trained_count))
        for count, trained_count in zip((text_count, rated_count), map(int, trained_counts), strict=True)
    )


def train_classifier(lexicon_paths: Sequence[Path], reviews: pd.DataFrame) -> bytes | None:
    """Return the classifier data for `reviews`, or None if there are too few.

    `reviews` has the columns review, stars (NaN if unrated) and text, and optionally title and category.
    """
    if len(reviews) < MIN_REVIEWS:
        return None
    from shoprec.sentiment.profiling import fit_profile

    newest_first = add_item_context(reviews).sort_values("review", ascending=False)
    rated_count = newest_first["stars"].count()
    if rated_count < MIN_REVIEWS:
        newest_first["stars"] = np.nan
    analyzer, stars = SentimentAnalyzer(lexicon_paths), newest_first["stars"]
    is_positive, is_negative = stars >= MIN_POSITIVE_STARS, stars <= MAX_NEGATIVE_STARS
    positive = _sample_reviews(newest_first[is_positive], MAX_TEXTS_PER_CLASS)
    negative = _sample_reviews(newest_first[is_negative], MAX_TEXTS_PER_CLASS)
    unlabeled = _sample_reviews(newest_first[~is_positive & ~is_negative], MAX_UNLABELED_TEXTS)

    classifier = None
    if len(negative) >= MIN_TEXTS_PER_CLASS:
        # Drop label noise: strongly negative texts that were rated five stars "so that everyone sees this".
        positive = positive[~(_parse_sample(analyzer, positive).compute_intensities() <= MISLABELED_INTENSITY)]
        if len(positive) >= MIN_TEXTS_PER_CLASS:
            from shoprec.sentiment.training import fit_classifier

            labeled = pd.concat([positive, negative])
            classifier = fit_classifier(_parse_sample(analyzer, labeled), np.arange(len(labeled)) < len(positive))
    sample = pd.concat([positive, negative, unlabeled])
    profile = fit_profile(_parse_sample(analyzer, sample), sample["stars"].to_numpy(float), sample["group"].tolist())
    header = f"{len(reviews)} {rated_count} {compute_fingerprint(lexicon_paths, None)}\n".encode()
    return header + serialize_models(classifier, profile)


def _sample_reviews(reviews: pd.DataFrame, limit: int) -> pd.DataFrame:
    """Return the first `limit` rows with distinct initial texts. A follow-up was written after the rating."""
    rows_by_text: dict[str, int] = {}
    for row, text in enumerate(reviews["text"]):
        if initial_text := split_review(text)[0]:
            rows_by_text.setdefault(initial_text[:MAX_TEXT_LENGTH], row)
            if len(rows_by_text) == limit:
                break
    return reviews.iloc[list(rows_by_text.values())].assign(text=list(rows_by_text))


def _parse_sample(analyzer: SentimentAnalyzer, sample: pd.DataFrame) -> OpinionBatch:
    return analyzer.extract_opinions(sample["text"].tolist(), sample["name"].tolist())
