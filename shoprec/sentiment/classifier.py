"""A sentiment classifier trained on the shop's own rated reviews.

It holds one model per fold. A text is assigned to a fold by its prefix, and each model is trained on the other folds.
A review's rating therefore never leaks into its own text score, so rating and text can disagree.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shoprec.lexicon.normalization import IntArray
from shoprec.sentiment.features import HASH_BITS, HashedNgrams, extract_ngrams, recover_ngram_texts
from shoprec.sentiment.scoring import MAX_INTENSITY, FloatArray, OpinionBatch

FOLD_COUNT = 6
FOLD_PREFIX_LENGTH = 32  # characters; a review keeps its fold after a follow-up or an edit beyond the prefix
LEXICON_FEATURE_COUNT = 6
# A text without lexicon opinions gets a score only if it meets both thresholds.
MIN_NGRAM_COVERAGE = 0.25
MIN_ABS_LOG_ODDS = 0.2
MAX_EXPLAINED_NGRAMS = 4
MIN_EXPLAINED_CONTRIBUTION = 0.05


def assign_fold(text: str) -> int:
    return zlib.crc32(text[:FOLD_PREFIX_LENGTH].encode(errors="replace")) % FOLD_COUNT


def compute_lexicon_features(batch: OpinionBatch) -> FloatArray:
    """Return a row per text: bias, intensity, positive sum, negative sum, first opinion and last opinion."""
    values = batch.values * batch.weights
    return np.column_stack(
        [
            np.ones(len(batch.texts)),
            np.nan_to_num(batch.compute_intensities()) / 5,
            np.log1p(batch.sum_by_text(values.clip(min=0)) / 4),
            np.log1p(batch.sum_by_text(-values.clip(max=0)) / 4),
            batch.sum_by_text(values * (np.diff(batch.text_indices, prepend=-1) != 0)) / 10,
            batch.sum_by_text(values * (np.diff(batch.text_indices, append=-1) != 0)) / 10,
        ]
    )


def compute_length_norms(ngrams: HashedNgrams, text_count: int) -> FloatArray:
    """Return the factor that scales each text's n-gram features, which decreases with its length."""
    return 2 / np.sqrt(np.bincount(ngrams.text_indices, minlength=text_count) + 10)


@dataclass(frozen=True)
class SentimentClassifier:
    """Per-fold linear models over hashed n-grams and lexicon features. The field names are serialized."""

    hashes: IntArray  # the n-gram strings are not stored
    weights: NDArray[np.float16]  # fold × hash
    blend: FloatArray  # fold × lexicon feature

    def predict_intensities(self, batch: OpinionBatch, folds: IntArray) -> FloatArray:
        """Return each text's class-balanced log-odds of being positive, or NaN if the evidence is insufficient."""
        ngrams, text_count = extract_ngrams(batch.texts), len(folds)
        contributions, features = self._compute_contributions(ngrams, folds), compute_lexicon_features(batch)
        log_odds = np.bincount(ngrams.text_indices, contributions, text_count)
        log_odds = log_odds + (features * self.blend[folds]).sum(axis=1)

        # Negative texts rated five stars shrink the log-odds, so an agreeing lexicon score may raise the magnitude.
        lexicon_strength = 5 * features[:, 1] * np.sign(log_odds)
        strength = np.maximum(np.abs(log_odds), np.minimum(lexicon_strength, 3 * np.abs(log_odds)))

        ngram_counts = np.bincount(ngrams.text_indices, minlength=text_count)
        coverage = np.bincount(ngrams.text_indices, contributions != 0, text_count) / ngram_counts.clip(min=1)
        has_evidence = (batch.sum_by_text() > 0) | ((coverage >= MIN_NGRAM_COVERAGE) & (strength >= MIN_ABS_LOG_ODDS))
        return np.where(has_evidence, np.sign(log_odds) * strength.clip(max=MAX_INTENSITY), np.nan)

    def explain_predictions(self, texts: Sequence[str], folds: IntArray) -> list[list[str]]:
        """Return the n-grams with the largest contributions to each text's log-odds, formatted with their values."""
        ngrams = extract_ngrams(texts)
        contributions = self._compute_contributions(ngrams, folds)
        order = np.lexsort((-np.abs(contributions), ngrams.text_indices))
        ranks = np.arange(len(order)) - np.searchsorted(ngrams.text_indices[order], ngrams.text_indices[order])
        top = order[(ranks < MAX_EXPLAINED_NGRAMS) & (np.abs(contributions[order]) >= MIN_EXPLAINED_CONTRIBUTION)]
        phrases = recover_ngram_texts(texts, HashedNgrams(ngrams.text_indices[top], ngrams.hashes[top]))
        totals_by_text: list[dict[str, float]] = [{} for _ in texts]
        for index, phrase, value in zip(ngrams.text_indices[top], phrases, contributions[top].tolist(), strict=True):
            totals_by_text[index][phrase] = totals_by_text[index].get(phrase, 0.0) + value
        return [[f"{phrase} {total:+.1f}" for phrase, total in totals.items()] for totals in totals_by_text]

    @cached_property
    def _column_by_hash(self) -> NDArray[np.int32]:
        columns = np.zeros(1 << HASH_BITS, dtype=np.int32)
        columns[self.hashes] = np.arange(1, len(self.hashes) + 1)
        return columns

    @cached_property
    def _padded_weights(self) -> NDArray[np.float32]:
        """The weights with a leading column of zeros for out-of-vocabulary hashes."""
        return np.pad(self.weights.astype(np.float32), ((0, 0), (1, 0)))

    def _compute_contributions(self, ngrams: HashedNgrams, folds: IntArray) -> FloatArray:
        """Return the contribution of each n-gram to the log-odds of its text."""
        row_offsets = (folds * self._padded_weights.shape[1])[ngrams.text_indices]
        weights = self._padded_weights.take(row_offsets + self._column_by_hash.take(ngrams.hashes))
        return np.asarray(weights * compute_length_norms(ngrams, len(folds))[ngrams.text_indices])
