"""Score reviews with the lexicon and, if the shop has one, its trained classifier."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from shoprec.lexicon.files import read_lexicon_bytes
from shoprec.lexicon.loader import list_bundled_files, load_terms
from shoprec.lexicon.normalization import IntArray
from shoprec.records.results import SentimentResults
from shoprec.sentiment.classifier import assign_fold
from shoprec.sentiment.matcher import TermMatcher
from shoprec.sentiment.mentions import TextContext, build_mention_frame, extract_mentions
from shoprec.sentiment.names import ItemName, parse_item_names
from shoprec.sentiment.scoring import FloatArray, OpinionBatch
from shoprec.sentiment.serialization import deserialize_models
from shoprec.sentiment.text import split_review

SCORING_VERSION = b"5"  # increment when a code change alters scores, so that stored reviews are rescored
FOLLOW_UP_WEIGHT = 0.8
CHUNK_CHARACTERS = 150_000  # large enough to amortize the overhead of each array operation


def compute_fingerprint(lexicon_paths: Sequence[Path], classifier_data: bytes | None) -> str:
    """Return a digest of everything that determines a text's score: code version, classifier and lexicons."""
    lexicon_contents = map(read_lexicon_bytes, (*list_bundled_files(), *lexicon_paths))
    inputs = (SCORING_VERSION, _strip_header(classifier_data), *lexicon_contents)
    return hashlib.sha256(b"".join(hashlib.sha256(data).digest() for data in inputs)).hexdigest()


def add_item_context(reviews: pd.DataFrame) -> pd.DataFrame:
    """Add the columns name (title and category), group (the category, or else the title) and, if absent, stars."""
    title, category = (
        pd.Series(reviews.get(name, ""), reviews.index, str).fillna("") for name in ("title", "category")
    )
    name = (title + "\n" + category).str.strip()
    return reviews.assign(name=name, group=category.where(category != "", title), stars=reviews.get("stars", np.nan))


@dataclass(frozen=True)
class _ScoredChunk:
    """Consecutive reviews as scored segments: each review's initial text, then its follow-up if any."""

    rows: slice  # the range of these reviews in the input
    batch: OpinionBatch
    review_indices: IntArray  # per segment, relative to the chunk
    folds: IntArray
    intensities: FloatArray

    @cached_property
    def first_segments(self) -> IntArray:
        return np.flatnonzero(np.diff(self.review_indices, prepend=-1))

    def compute_review_intensities(self) -> FloatArray:
        """Return the weighted mean of each review's segments, ignoring a segment without a score."""
        initial = self.intensities[self.first_segments]
        follow_up = self.intensities[np.diff(self.review_indices, append=-1) != 0]
        weighted_mean = initial + FOLLOW_UP_WEIGHT * (follow_up - initial)
        return np.asarray(np.where(np.isnan(weighted_mean), np.fmax(initial, follow_up), weighted_mean))


class SentimentAnalyzer:
    """Scores Chinese and English reviews. `classifier_data` is the output of `train_classifier`."""

    def __init__(self, lexicon_paths: Sequence[Path] = (), classifier_data: bytes | None = None) -> None:
        self._lexicon_paths = lexicon_paths
        self._classifier, self._profile = deserialize_models(_strip_header(classifier_data))
        self._item_names: dict[str, ItemName] = {}

    @property
    def has_classifier(self) -> bool:
        return self._classifier is not None

    @cached_property
    def _matcher(self) -> TermMatcher:
        return TermMatcher(load_terms(self._lexicon_paths))

    def extract_opinions(self, texts: Sequence[str], names: Sequence[str] = ()) -> OpinionBatch:
        """Extract opinions from already cleaned `texts`, using only the lexicon and the `names` of their items."""
        if new_names := list(set(names) - self._item_names.keys()):
            self._item_names.update(zip(new_names, parse_item_names(new_names, self._matcher), strict=True))
        item_names = [self._item_names[name] for name in names] if any(names) else []
        return OpinionBatch.from_texts(texts, self._matcher, item_names)

    def analyze_reviews(self, reviews: pd.DataFrame) -> SentimentResults:
        """Return the scores and topic mentions of `reviews`, which has the columns review and text.

        The optional columns title and category name each review's item. The optional stars affect only the mentions.
        """
        reviews = add_item_context(reviews)
        stars, groups = reviews["stars"].to_numpy(float), reviews["group"].to_numpy(object)
        review_refs = reviews["review"].to_numpy(dtype=np.int64)
        intensities, is_foreign = np.empty(len(reviews)), np.empty(len(reviews), dtype=bool)
        mentions = []
        for chunk in self._score_chunks(reviews["text"].fillna("").tolist(), reviews["name"].tolist()):
            intensities[chunk.rows] = chunk.compute_review_intensities()
            is_foreign[chunk.rows] = chunk.batch.is_foreign[chunk.first_segments]
            rows = chunk.rows.start + chunk.review_indices
            # The stars were given with the initial text, and say nothing about a follow-up.
            segment_stars = np.where(np.diff(rows, prepend=-1) != 0, stars[rows], np.nan)
            context = TextContext(review_refs[rows], chunk.intensities, segment_stars, groups[rows].tolist())
            mentions += extract_mentions(chunk.batch, context, self._profile)
        scores = pd.DataFrame({"review": review_refs, "intensity": intensities, "foreign": is_foreign})
        return SentimentResults(scores, build_mention_frame(mentions))

    def explain_texts(self, texts: Sequence[str]) -> pd.DataFrame:
        """Return the columns text, intensity and words (the terms and n-grams that produced the score)."""
        intensities, explanations = np.empty(len(texts)), []
        for chunk in self._score_chunks(texts, [""] * len(texts)):
            intensities[chunk.rows] = chunk.compute_review_intensities()
            segments = self._explain_segments(chunk)
            for start, end in pairwise([*chunk.first_segments, len(segments)]):
                explanation = "; follow-up: ".join(segments[start:end])
                explanations.append(explanation.removeprefix("; ").removesuffix("; follow-up: "))
        frame = pd.DataFrame({"text": texts, "intensity": intensities, "words": explanations})
        return frame.astype({"text": str, "words": str})

    def _score_chunks(self, texts: Sequence[str], names: Sequence[str]) -> Iterator[_ScoredChunk]:
        chunk_ids = np.cumsum([len(text) + 1 for text in texts]) // CHUNK_CHARACTERS
        for start, end in pairwise([*np.flatnonzero(np.diff(chunk_ids, prepend=-1)).tolist(), len(texts)]):
            reviews = [split_review(text) for text in texts[start:end]]
            review_indices = np.repeat(np.arange(len(reviews)), [len(segments) for segments in reviews])
            segment_names = [names[start + index] for index in review_indices.tolist()]
            batch = self.extract_opinions([segment for segments in reviews for segment in segments], segment_names)
            if self._classifier:
                folds = np.array([assign_fold(segments[0]) for segments in reviews])[review_indices]
                intensities = self._classifier.predict_intensities(batch, folds)
            else:
                folds, intensities = np.zeros_like(review_indices), batch.compute_intensities()
            yield _ScoredChunk(slice(start, end), batch, review_indices, folds, intensities)

    def _explain_segments(self, chunk: _ScoredChunk) -> list[str]:
        batch = chunk.batch
        reasons = [["not Chinese or English"] if is_foreign else [] for is_foreign in batch.is_foreign]
        for index, opinion in zip(batch.text_indices, batch.opinions, strict=True):
            reasons[index].append(str(opinion))
        if self._classifier:
            for index, ngrams in enumerate(self._classifier.explain_predictions(batch.texts, chunk.folds)):
                if ngrams and not np.isnan(chunk.intensities[index]):
                    reasons[index].append(f"learned from this shop ({', '.join(ngrams)})")
        return [", ".join(segment_reasons) for segment_reasons in reasons]


def _strip_header(classifier_data: bytes | None) -> bytes:
    return (classifier_data or b"").partition(b"\n")[2]
