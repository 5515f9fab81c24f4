"""The decision rule that combines the significance tests with the SVM."""

import numpy as np
import pandas as pd

from shoprec.messages import Message
from shoprec.recommend.dataset.interactions import POSITIVE_RATING_THRESHOLD
from shoprec.recommend.filter.explanations import Outcome, build_reasons
from shoprec.recommend.filter.feedback import ItemFeedback, select_reviews
from shoprec.recommend.filter.return_rates import ReturnRateEstimator
from shoprec.recommend.filter.svm import predict_negative_items
from shoprec.recommend.numeric.arrays import BoolArray, IntArray
from shoprec.records.results import Grades
from shoprec.records.snapshot import DataSnapshot

MIN_OPINION_COUNT = 3  # an item with fewer is unknown, unless it is negative
MIN_POSITIVE_MARK = 3.95  # displayed as 4.0
MAX_POSITIVE_LOW_STAR_RATE = 0.2
MAX_LOW_MARK = 2.5
MIN_MARK_IMPROVEMENT = 0.5  # of the latest reviews over all reviews


def classify_feedback(snapshot: DataSnapshot, grades: Grades) -> tuple[np.ndarray, list[Message], BoolArray]:
    """Return each item's label (positive, negative or unknown), its reason, and whether it is overrated."""
    reviews = select_reviews(snapshot, grades)
    feedback = ItemFeedback.from_reviews(reviews, snapshot.mentions, len(snapshot.items)).merge_platform_totals(grades)
    returns = ReturnRateEstimator.from_snapshot(snapshot)
    is_overrated = (grades.items["mark"].to_numpy() >= POSITIVE_RATING_THRESHOLD) & (
        feedback.contradiction_estimator.significantly_negative | feedback.estimators["tags"].significantly_negative
    )
    is_significant, is_predicted = _find_negative_items(feedback, reviews, snapshot.mentions)
    is_elevated = np.any([estimator.elevated for estimator in feedback.estimators.values()], axis=0)
    conditions = {  # the first that holds applies
        Outcome.SIGNIFICANTLY_NEGATIVE: is_significant,
        Outcome.OFTEN_RETURNED: returns.significantly_negative,
        Outcome.PREDICTED_NEGATIVE: is_predicted,
        Outcome.OVERRATED: is_overrated,
        Outcome.INSUFFICIENT_EVIDENCE: (feedback.items["evidence"].to_numpy() < MIN_OPINION_COUNT) & ~returns.elevated,
        Outcome.LOW_RATED: feedback.items["mark"].to_numpy() <= MAX_LOW_MARK,
        Outcome.INCONCLUSIVE: is_elevated | returns.elevated,
    }
    outcomes = np.select(list(conditions.values()), list(conditions), _classify_ratings(feedback, grades))
    is_negative = outcomes <= Outcome.PREDICTED_NEGATIVE
    labels = np.select([is_negative, outcomes == Outcome.POSITIVE], ["negative", "positive"], "unknown")
    return labels, build_reasons(feedback, returns, grades, outcomes, is_overrated), is_overrated


def _find_negative_items(
    feedback: ItemFeedback, reviews: pd.DataFrame, mentions: pd.DataFrame
) -> tuple[BoolArray, BoolArray]:
    """Return masks of the items that are negative by a significance test, and by the SVM."""
    estimators = feedback.estimators.values()
    negative = np.any([estimator.significantly_negative for estimator in estimators], axis=0)
    candidates = np.any([estimator.svm_candidates for estimator in estimators], axis=0) & ~negative
    if not candidates.any():
        return negative, candidates
    positive = np.any([estimator.significantly_positive for estimator in estimators], axis=0) & ~negative & ~candidates
    return negative, predict_negative_items(feedback, reviews, mentions, negative, positive, candidates)


def _classify_ratings(feedback: ItemFeedback, grades: Grades) -> IntArray:
    """Compute the `Outcome` that agrees with each item's published figures, whatever `sentiment.alpha` is."""
    marks, intensities = grades.items["mark"], grades.items["intensity"]
    ratings = marks.fillna(grades.items["grade"])  # without a mark, the grade does not depend on alpha
    has_few_low_stars = feedback.estimators["stars"].observed_rates <= MAX_POSITIVE_LOW_STAR_RATE
    conditions = {
        Outcome.POSITIVE: (ratings >= MIN_POSITIVE_MARK) & ~(intensities < 0) & has_few_low_stars,
        Outcome.IMPROVED: feedback.items["mark"] >= np.maximum(marks + MIN_MARK_IMPROVEMENT, MIN_POSITIVE_MARK),
    }
    return np.select(list(conditions.values()), list(conditions), Outcome.MIXED)
