"""Extract opinions from a batch of texts and aggregate them into one intensity per text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shoprec.lexicon.normalization import (
    CLAUSE_END,
    SENTENCE_END,
    TEXT_END,
    IntArray,
    NormalizedBatch,
    normalize_batch,
    to_code_points,
)
from shoprec.sentiment.grammar.opinion import Opinion
from shoprec.sentiment.grammar.parser import parse_opinions
from shoprec.sentiment.language import detect_foreign_texts
from shoprec.sentiment.matcher import TermMatcher
from shoprec.sentiment.names import ItemName

FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]

MAX_INTENSITY = 9.0
DAMPING_EXPONENT = 0.7  # n equal opinions score n ** 0.3 times as much as one


@dataclass(frozen=True)
class ClauseTable:
    """Every clause of a batch, with or without opinions. Spans are offsets in the original texts, once joined."""

    normalized_ends: IntArray
    text_indices: IntArray
    spans: IntArray
    sentence_spans: IntArray

    @classmethod
    def from_normalized(cls, normalized: NormalizedBatch) -> Self:
        codes, ends = to_code_points(normalized.text), normalized.boundaries
        normalized_ends = np.flatnonzero(
            (codes == ord(CLAUSE_END)) | (codes == ord(SENTENCE_END)) | (codes == ord(TEXT_END))
        )
        is_text_end, is_sentence_end = (
            codes[normalized_ends] == ord(TEXT_END),
            codes[normalized_ends] != ord(CLAUSE_END),
        )
        sentences, sentence_ends = is_sentence_end.cumsum() - is_sentence_end, ends[is_sentence_end]
        return cls(
            normalized_ends,
            is_text_end.cumsum() - is_text_end,
            np.c_[np.r_[0, ends + 1][:-1], ends],
            np.c_[np.r_[0, sentence_ends + 1][sentences], sentence_ends[sentences]],
        )


@dataclass(frozen=True)
class OpinionBatch:
    """The lexicon's opinions in `texts`. The arrays after `opinions` are parallel to it, in text order."""

    texts: Sequence[str]
    joined_text: str  # `texts` joined by one character
    normalized: NormalizedBatch
    parsed_text: str  # the normalized text with the matcher's separators, which the offsets of `opinions` refer to
    is_foreign: BoolArray  # per text
    opinions: list[Opinion]
    text_indices: IntArray
    sentence_indices: IntArray
    values: FloatArray
    weights: FloatArray
    clause_indices: IntArray  # into `normalized.boundaries`
    parsed_spans: IntArray  # start and end offsets of the clause in `parsed_text`

    @classmethod
    def from_texts(cls, texts: Sequence[str], matcher: TermMatcher, names: Sequence[ItemName] = ()) -> Self:
        """Parse `texts`. `names` holds the name of each text's item, if they are known."""
        normalized = normalize_batch(texts)
        matches = matcher.find_terms(normalized.text)
        opinions = parse_opinions(matches)

        codes = to_code_points(matches.text)
        text_ends = np.flatnonzero(codes == ord(TEXT_END))
        offsets = np.array([opinion.offset for opinion in opinions], dtype=int)
        text_indices = np.searchsorted(text_ends, offsets)
        is_foreign = detect_foreign_texts(matches.text, text_ends)
        is_opinion = ~is_foreign[text_indices]
        for index, text_index in enumerate(text_indices.tolist() if names else ()):
            if not names[text_index].resolve_opinion(opinions[index], matches.text):
                is_opinion[index] = False
        opinions = list(compress(opinions, is_opinion.tolist()))
        offsets, text_indices = offsets[is_opinion], text_indices[is_opinion]

        is_sentence_end = (codes == ord(SENTENCE_END)) | (codes == ord(TEXT_END))
        sentence_indices = np.searchsorted(np.flatnonzero(is_sentence_end), offsets)
        clause_ends = np.flatnonzero(is_sentence_end | (codes == ord(CLAUSE_END)))
        clause_indices = np.searchsorted(clause_ends, offsets)
        return cls(
            texts,
            " ".join(texts),
            normalized,
            matches.text,
            is_foreign,
            opinions,
            text_indices,
            sentence_indices,
            np.array([opinion.value for opinion in opinions]),
            np.array([opinion.weight for opinion in opinions]),
            clause_indices,
            np.c_[np.r_[0, clause_ends + 1][clause_indices], clause_ends[clause_indices]],
        )

    @cached_property
    def clauses(self) -> ClauseTable:
        return ClauseTable.from_normalized(self.normalized)

    def sum_by_text(self, values: FloatArray | None = None) -> FloatArray:
        """Sum the per-opinion `values` for each text, or count the opinions if `values` is None."""
        return np.bincount(self.text_indices, values, len(self.texts)).astype(float)

    def compute_intensities(self) -> FloatArray:
        """Return each text's damped sum of weighted opinion values, or NaN if it has no opinion."""
        damping = self.sum_by_text(self.weights).clip(min=1) ** DAMPING_EXPONENT
        intensities = self.sum_by_text(self.values * self.weights) / damping
        return np.where(self.sum_by_text() > 0, intensities.clip(-MAX_INTENSITY, MAX_INTENSITY), np.nan)
