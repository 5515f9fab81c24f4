"""Find the complaints that a shop's dissatisfied reviewers repeat and that the lexicon does not know.

Most phrases that go with low stars only narrate ("ordered on Monday"). A candidate must therefore have the form of a
complaint: it is negated ("not stay in tune", 没给筷子), or it is all that its clause says ("the lid pops open").
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from ahocorasick_rs import AhoCorasick

from shoprec.lexicon.loader import load_function_words
from shoprec.lexicon.normalization import IntArray, is_han
from shoprec.sentiment.grammar.opinion import MODIFIER_ROLES, Opinion
from shoprec.sentiment.scoring import BoolArray, FloatArray, OpinionBatch
from shoprec.sentiment.segmentation import segment_words

MAX_DISSATISFIED_STARS = 3.0
MIN_PHRASE_REVIEWS = 5
MIN_PHRASE_LENGTH = 3  # characters; 不接 says too little, unlike 不接电话
MAX_PHRASE_WORDS = 4
MAX_PHRASES = 50
MAX_VAGUE_STRENGTH = 2.0
MIN_RATE_RATIO = 5.0  # of a phrase's rate among dissatisfied reviews to its rate among the others
MIN_CANDIDATE_SHARE = 0.4  # of a phrase's dissatisfied reviews in which it has the form of a complaint
MIN_EXTENSION_SHARE = 0.7  # a longer phrase replaces its part if it occurs this often

_TOKEN = re.compile(r"[a-z']+|[\u3400-\u9fff]+|\S")
_NEGATION = re.compile(r"(?:not|no|never)$|[不没]|无法")


def mine_phrases(batch: OpinionBatch, stars: FloatArray) -> list[str]:
    """Return the search keys of the complaint phrases in `batch`, most frequent first. `stars` is per text, or NaN."""
    is_dissatisfied, is_satisfied = stars <= MAX_DISSATISFIED_STARS, stars > MAX_DISSATISFIED_STARS
    clauses, text = batch.clauses, batch.normalized.text
    starts, ends = np.r_[0, clauses.normalized_ends + 1].tolist(), clauses.normalized_ends.tolist()
    is_candidate = is_dissatisfied[clauses.text_indices] & _find_unexplained_clauses(batch)
    occurrences = {
        (phrase, clauses.text_indices[index])
        for index in np.flatnonzero(is_candidate).tolist()
        for phrase in _iter_candidates(text[starts[index] : ends[index]])
    }
    counts = Counter(phrase for phrase, _ in occurrences)
    candidates = sorted(phrase for phrase, count in counts.items() if count >= MIN_PHRASE_REVIEWS)

    phrase_indices, clause_indices = _match_phrases(batch, candidates)
    pairs = pd.DataFrame({"phrase": phrase_indices, "text": clauses.text_indices[clause_indices]}).drop_duplicates()
    dissatisfied_counts, satisfied_counts = (
        np.bincount(pairs["phrase"], mask[pairs["text"]], len(candidates)) for mask in (is_dissatisfied, is_satisfied)
    )
    # One more satisfied review is assumed, so that a few coincidences are not enough.
    expected_counts = (satisfied_counts + 1) * is_dissatisfied.sum() / max(is_satisfied.sum(), 1)
    phrases = [
        phrase
        for phrase, count, expected_count in zip(candidates, dissatisfied_counts, expected_counts, strict=True)
        if MIN_RATE_RATIO * expected_count <= count <= counts[phrase] / MIN_CANDIDATE_SHARE
    ]
    return _drop_nested_phrases(phrases, counts)[:MAX_PHRASES]


def find_phrases(batch: OpinionBatch, phrases: Sequence[str]) -> list[tuple[int, str]]:
    """Return the clause index and the wording of each occurrence of `phrases` in a clause that is not yet explained."""
    if not phrases:
        return []
    phrase_indices, clause_indices = _match_phrases(batch, phrases)
    is_unexplained = _find_unexplained_clauses(batch)[clause_indices]
    matches = zip(clause_indices[is_unexplained].tolist(), phrase_indices[is_unexplained].tolist(), strict=True)
    return [(clause_index, " ".join(phrases[phrase_index].split())) for clause_index, phrase_index in sorted(matches)]


def _match_phrases(batch: OpinionBatch, phrases: Sequence[str]) -> tuple[IntArray, IntArray]:
    """Return the phrase index and the clause index of each occurrence."""
    matches = AhoCorasick(phrases).find_matches_as_indexes(batch.normalized.text, overlapping=True)
    phrase_indices, starts, _ = np.array(matches, dtype=np.int64).reshape(-1, 3).T
    return phrase_indices, np.searchsorted(batch.clauses.normalized_ends, starts)


def _find_unexplained_clauses(batch: OpinionBatch) -> BoolArray:
    """Return a mask of the clauses in which the lexicon finds nothing, or only a vague complaint."""
    is_unexplained = np.ones(len(batch.clauses.text_indices), dtype=bool)
    is_explanation = [bool(opinion.topic) or opinion.value > 0 or not _is_vague(opinion) for opinion in batch.opinions]
    is_unexplained[batch.clause_indices[np.array(is_explanation, dtype=bool)]] = False
    return is_unexplained


def _is_vague(opinion: Opinion) -> bool:
    """Return whether the complaint `opinion` does not say what is wrong: "it does not", "somehow", 不给."""
    term = opinion.terms[-1]
    return (
        term.role in MODIFIER_ROLES
        or -MAX_VAGUE_STRENGTH <= term.value < 0
        or (not term.word.isascii() and bool(_NEGATION.match(term.word)))
    )


def _iter_candidates(clause: str) -> Iterator[str]:
    """Yield the search key of each run of words in the normalized `clause` that has the form of a complaint."""
    function_words = load_function_words()
    words = [
        word for token in _TOKEN.findall(clause) for word in (segment_words(token) if is_han(token[0]) else [token])
    ]
    content_ends = [end for end, word in enumerate(words, 1) if word not in function_words]
    for end in content_ends:
        content_count = 0
        for start in range(end - 1, max(end - MAX_PHRASE_WORDS, 0) - 1, -1):
            word = words[start]
            if not word.isalpha():
                break
            is_negation = bool(_NEGATION.match(word))
            content_count += word not in function_words
            is_whole_clause = content_count == len(content_ends) > 1 and word not in function_words
            key = "".join(word if is_han(word[0]) else f" {word} " for word in words[start:end])
            if ((is_negation and start < end - 1) or is_whole_clause) and len(key) >= MIN_PHRASE_LENGTH:
                yield key
            if is_negation:
                break


def _drop_nested_phrases(phrases: list[str], counts: Counter[str]) -> list[str]:
    """Keep one of each two nested phrases, most frequent first: the longer if it is nearly as frequent."""
    complete = [
        phrase
        for phrase in phrases
        if not any(
            phrase in other and phrase != other and counts[other] >= MIN_EXTENSION_SHARE * counts[phrase]
            for other in phrases
        )
    ]
    distinct = [phrase for phrase in complete if not any(other in phrase and other != phrase for other in complete)]
    return sorted(distinct, key=lambda phrase: -counts[phrase])
