"""Match lexicon terms in normalized text.

Leftmost-longest matching is nearly always correct and much faster than segmentation. In Chinese, however, a short match
can be part of another word (差 in 出差) or span two words (不准 in 不准备). Only those matches are segmented.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from ahocorasick_rs import AhoCorasick, Implementation, MatchKind
from numpy.typing import NDArray

from shoprec.lexicon.normalization import CLAUSE_END, SENTENCE_END, TEXT_END, CodePoints, IntArray, to_code_points
from shoprec.lexicon.terms import Term
from shoprec.sentiment.segmentation import is_valid_match, is_word_prefix

BOUNDARY_TERMS = {
    CLAUSE_END: Term(CLAUSE_END, "comma"),
    SENTENCE_END: Term(SENTENCE_END, "stop"),
    TEXT_END: Term(TEXT_END, "stop"),
}
PARTICLES = " 的了得地啊呀哦吧呢啦也都还就是又才点些"  # jieba attaches these to a word without changing its meaning
NEGATIONS = "不没无未"  # jieba treats many negated verbs as one word, but the negation still applies
SEPARATOR = "|"
BIGRAM_BUCKET_COUNT = 1 << 18


@dataclass(frozen=True)
class TermMatches:
    """Matched terms with their offsets in `text`, in which `SEPARATOR` has been inserted to break false matches."""

    text: str
    terms: list[Term]
    starts: list[int]
    ends: list[int]


class TermMatcher:
    """An Aho-Corasick matcher over terms indexed by search key."""

    def __init__(self, terms: dict[str, Term]) -> None:
        self._terms_by_key = terms | BOUNDARY_TERMS
        self._terms = np.array(list(self._terms_by_key.values()), dtype=object)
        bigrams = to_code_points("".join(key for key in terms if len(key) == 2))
        self._bigram_filter = np.zeros(BIGRAM_BUCKET_COUNT, dtype=bool)
        self._bigram_filter[_hash_bigrams(bigrams[::2], bigrams[1::2])] = True
        self._automaton = AhoCorasick(
            list(self._terms_by_key), matchkind=MatchKind.LeftmostLongest, implementation=Implementation.ContiguousNFA
        )

    def find_terms(self, text: str) -> TermMatches:
        term_indices, starts, ends = self._run_automaton(text)
        if not text.isascii() and (spans := sorted(self._find_separator_spans(text, starts, ends))):
            offsets = [0, *chain.from_iterable(spans), len(text)]
            text = SEPARATOR.join([text[start:end] for start, end in zip(offsets[::2], offsets[1::2], strict=True)])
            term_indices, starts, ends = self._run_automaton(text)
        return TermMatches(text, self._terms[term_indices].tolist(), starts.tolist(), ends.tolist())

    def _run_automaton(self, text: str) -> IntArray:
        matches = self._automaton.find_matches_as_indexes(text)
        return np.fromiter(chain.from_iterable(matches), np.int64, 3 * len(matches)).reshape(-1, 3).T

    def _find_separator_spans(self, text: str, starts: IntArray, ends: IntArray) -> Iterator[tuple[int, int]]:
        """Yield the spans to replace with `SEPARATOR`: a word boundary (empty), or a falsely matched character."""
        codes = to_code_points(text)
        han_matches = np.flatnonzero((codes[starts] >= 0x3400) & (codes[starts] <= 0x9FFF))
        if not len(han_matches):
            return
        start, end = starts[han_matches], ends[han_matches]
        length = end - start
        may_overlap = (length > 1) & self._bigram_filter[_hash_bigrams(codes[end - 1], codes[end])]

        # The window adds up to two unmatched characters on each side. TEXT_END guarantees a following match.
        gap_start, gap_end = np.r_[0, ends][han_matches], starts[han_matches + 1]
        window_start = np.where(_is_one_of(codes[start - 1], PARTICLES), start, gap_start.clip(min=start - 2))
        window_end = np.where(_is_one_of(codes[end], PARTICLES), end, gap_end.clip(max=end + 2))
        is_short = (length == 2) | ((length == 1) & ~_is_one_of(codes[start], NEGATIONS))

        # A short match is ambiguous only if a dictionary word could cross one of its edges.
        is_ambiguous = np.zeros(len(start), dtype=bool)
        for edge, has_context in (start, is_short & (window_start < start)), (end, is_short & (window_end > end)):
            if len(offsets := edge[has_context]):
                is_ambiguous[has_context] |= is_word_prefix(codes[offsets - 1], codes[offsets])

        candidates = np.c_[window_start, start, end, window_end, gap_end > end, is_ambiguous]
        for left, begin, stop, right, has_gap, needs_segmentation in candidates[may_overlap | is_ambiguous].tolist():
            if text[stop - 1 : stop + 1] in self._terms_by_key and self._should_shorten(text[begin:stop], has_gap):
                yield stop - 1, stop - 1
            elif needs_segmentation and not is_valid_match(text[left:right], begin - left, stop - left):
                yield (begin, stop) if stop - begin == 1 else (begin + 1, begin + 1)

    def _should_shorten(self, word: str, is_next_unmatched: bool) -> bool:
        """Return whether the last character of `word` belongs to the next term: 不好吃 is 不 + 好吃, not 不好 + 吃."""
        prefix_term = self._terms_by_key.get(word[:-1])
        return prefix_term is not None and (is_next_unmatched or prefix_term.role == "negation")


def _hash_bigrams(first: CodePoints, second: CodePoints) -> CodePoints:
    return (first * np.uint32(7919) + second) % np.uint32(BIGRAM_BUCKET_COUNT)


def _is_one_of(codes: CodePoints, characters: str) -> NDArray[np.bool_]:
    return np.isin(codes, to_code_points(characters), kind="table")
