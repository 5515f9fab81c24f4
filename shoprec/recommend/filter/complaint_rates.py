"""Per-item complaint rates, and significance tests against the shop's baseline rate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc, betaln, logit

from shoprec.recommend.numeric.arrays import BoolArray, FloatArray

NEGATIVE_ODDS_RATIO = 3.0  # an item is negative when its odds of a complaint are this multiple of the baseline odds
SIGNIFICANCE_LEVEL = 0.001  # family-wise: the probability of any false positive among the shop's items
MIN_LOG_LIKELIHOOD_GAIN = 5.0  # items with equal rates exceed this gain with probability below SIGNIFICANCE_LEVEL
PRIOR_STRENGTH_GRID = 2.0 ** np.arange(1.5, 10, 0.5)
HALF_WEIGHT_OPINION_COUNT = 20  # an item with this many opinions has half the maximum weight in the baseline rate


@dataclass(frozen=True)
class ComplaintRateEstimator:
    """Complaint statistics of all items for one feedback channel. Arrays are indexed by item."""

    complaint_counts: FloatArray
    opinion_counts: FloatArray
    tolerated_rate: float  # the lower bound of `threshold_rate`, however low the baseline rate is
    significance_level: float = SIGNIFICANCE_LEVEL

    @cached_property
    def baseline_rate(self) -> float:
        """The complaint rate of a typical item, with best sellers down-weighted and outliers excluded."""
        item_weights = 1 / (self.opinion_counts + HALF_WEIGHT_OPINION_COUNT)

        def compute_weighted_rate(weights: FloatArray) -> float:
            rate = self.complaint_counts @ weights / (self.opinion_counts @ weights + 1e-9)
            return float(np.clip(rate, 0.005, 0.995))

        outlier_rate = max(compute_weighted_rate(item_weights), self.tolerated_rate)
        outliers = is_significantly_above(self.complaint_counts, self.opinion_counts, outlier_rate)
        return compute_weighted_rate(item_weights * ~outliers)

    @cached_property
    def threshold_rate(self) -> float:
        """The true complaint rate at which an item counts as negative."""
        return float(compute_threshold_rate(self.baseline_rate, self.tolerated_rate))

    @cached_property
    def prior_strength(self) -> float:
        """The pseudo-count of a beta-binomial fit, or infinity if the items' rates do not differ significantly."""
        # Each distinct (complaints, opinions) pair is evaluated once. A complex number encodes the pair.
        pairs, item_counts = np.unique(self.complaint_counts + 1j * self.opinion_counts, return_counts=True)
        complaints, non_complaints = pairs.real, pairs.imag - pairs.real
        strengths = PRIOR_STRENGTH_GRID[:, None]
        alpha, beta = self.baseline_rate * strengths, (1 - self.baseline_rate) * strengths
        log_likelihoods = (betaln(alpha + complaints, beta + non_complaints) - betaln(alpha, beta)) @ item_counts
        pooled_rate = np.clip(self.complaint_counts.sum() / max(self.opinion_counts.sum(), 1), 1e-9, 1 - 1e-9)
        null_log_likelihood = (complaints * np.log(pooled_rate) + non_complaints * np.log1p(-pooled_rate)) @ item_counts
        if log_likelihoods.max() - null_log_likelihood > MIN_LOG_LIKELIHOOD_GAIN:
            return float(PRIOR_STRENGTH_GRID[log_likelihoods.argmax()])
        return np.inf

    @cached_property
    def midpoint_rate(self) -> float:
        """The mean of `baseline_rate` and `threshold_rate`."""
        return (self.baseline_rate + self.threshold_rate) / 2

    @cached_property
    def label_rate(self) -> float:
        """The rate that separates the SVM's classes.

        It is below `threshold_rate` where items vary little, because too few would exceed that to train on.
        """
        prior_std = np.sqrt(self.baseline_rate * (1 - self.baseline_rate) / (self.prior_strength + 1))
        return float(np.clip(self.baseline_rate + 1.25 * prior_std, self.midpoint_rate, self.threshold_rate))

    @cached_property
    def observed_rates(self) -> FloatArray:
        return self.complaint_counts / np.maximum(self.opinion_counts, 1)

    @cached_property
    def significantly_negative(self) -> BoolArray:
        """Items that are significantly above `baseline_rate`, and above `threshold_rate` with 90% confidence."""
        complaints, opinions = self.complaint_counts, self.opinion_counts
        above_threshold = compute_p_values(complaints, opinions, self.threshold_rate) < 0.1
        return above_threshold & is_significantly_above(
            complaints, opinions, self.baseline_rate, self.significance_level
        )

    @cached_property
    def significantly_positive(self) -> BoolArray:
        """Items that are below `threshold_rate` with 95% confidence."""
        complaints, opinions = self.complaint_counts, self.opinion_counts
        return np.asarray(betainc(complaints + 1, opinions - complaints + 1e-9, self.threshold_rate) > 0.95)

    @cached_property
    def elevated(self) -> BoolArray:
        """Items with at least two complaints, whose observed rate reaches `threshold_rate` or 50%."""
        return (self.complaint_counts >= 2) & (self.observed_rates >= min(self.threshold_rate, 0.5))

    @cached_property
    def svm_candidates(self) -> BoolArray:
        """Items with enough negative evidence to be classified by the SVM."""
        above_midpoint = self.compute_posterior_rates(self.prior_strength) >= self.midpoint_rate
        return self.elevated & (self.observed_rates >= self.threshold_rate) & above_midpoint

    def compute_posterior_rates(self, prior_strength: float) -> FloatArray:
        """Estimate future complaint rates, shrunk toward `baseline_rate` by `prior_strength` pseudo-opinions."""
        excess_complaints = self.complaint_counts - self.baseline_rate * self.opinion_counts
        return np.asarray(self.baseline_rate + excess_complaints / (self.opinion_counts + prior_strength))

    def compute_log_odds_ratios(self, prior_strength: float) -> FloatArray:
        """Compute the log odds ratio of each posterior rate to `baseline_rate`."""
        return np.asarray(logit(self.compute_posterior_rates(prior_strength)) - logit(self.baseline_rate))


def compute_threshold_rate(baseline_rate: FloatArray | float, tolerated_rate: float) -> FloatArray:
    """Compute the rate at `NEGATIVE_ODDS_RATIO` times the odds of `baseline_rate`, and at least `tolerated_rate`."""
    odds = NEGATIVE_ODDS_RATIO * baseline_rate / (1 - baseline_rate)
    return np.asarray(np.maximum(odds / (1 + odds), tolerated_rate))


def compute_p_values(counts: FloatArray, trial_counts: FloatArray, rate: FloatArray | float) -> FloatArray:
    """Compute the binomial probability of at least `counts` in `trial_counts` at `rate`."""
    return np.asarray(betainc(np.maximum(counts, 1e-9), trial_counts - counts + 1, rate))


def is_significantly_above(
    counts: FloatArray, trial_counts: FloatArray, rate: FloatArray | float, level: float = SIGNIFICANCE_LEVEL
) -> BoolArray:
    """Apply a one-sided binomial test against `rate`, Bonferroni-corrected for the items that have trials."""
    return compute_p_values(counts, trial_counts, rate) < level / max(int(np.count_nonzero(trial_counts)), 1)
