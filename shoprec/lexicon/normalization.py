"""Normalize lexicon terms and review texts: lower case, half width, simplified script, expanded contractions.

A batch of texts is processed as one array of code points, because a Python loop would cost more than the analysis.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from ahocorasick_rs import AhoCorasick, Implementation
from numpy.typing import NDArray

CodePoints = NDArray[np.uint32]
IntArray = NDArray[np.int64]

HAN_RANGE = "\u3400-\u9fff"
CLAUSE_END, SENTENCE_END, TEXT_END = ",", ".", "\n"  # the only punctuation in normalized text

_SEPARATOR, _LATIN, _HAN, _SYMBOL, _CLAUSE_END, _SENTENCE_END, _TEXT_END = range(7)
_PUNCTUATION_CLASSES = {
    **dict.fromkeys("-_/\"'*()“”「」《》\ufe0e\ufe0f\u200b\u200c\u200d\ufeff", _SEPARATOR),
    **dict.fromkeys(",;、…~—–", _CLAUSE_END),
    **dict.fromkeys(".!?。\n", _SENTENCE_END),
}
_BOUNDARY_CODES = np.array([0, 0, 0, 0, ord(CLAUSE_END), ord(SENTENCE_END), ord(TEXT_END)], dtype=np.uint32)
_AUXILIARY_VERBS = "do does did is are was were has have had could would should must need"
_CONTRACTIONS = {
    **{f"{verb}{suffix}": f"{verb}  not" for verb in _AUXILIARY_VERBS.split() for suffix in ("n't", "nt")},
    **dict.fromkeys(("can't", "cant", "cannot"), "can  not"),
    **dict.fromkeys(("won't", "wont"), "will  not"),
    **dict.fromkeys(("ain't", "aint"), "is  not"),
    **{f"{verb}'ve": f"{verb}  have" for verb in ("would", "could", "should", "i")},
    "i'd": "i  would",
    "i'll": "i  will",
    "i'm": "i  am",
    "it's": "it  is",
    "that's": "that  is",
    "there's": "there  is",
    **{f"{pronoun}'re": f"{pronoun}  are" for pronoun in ("they", "you", "we")},
    **{f"{pronoun}'ll": f"{pronoun}  will" for pronoun in ("it", "they", "you")},
}
_CONTRACTION_AUTOMATON = AhoCorasick([f" {word} " for word in _CONTRACTIONS], implementation=Implementation.DFA)
_EXPANSIONS = [f" {expansion} " for expansion in _CONTRACTIONS.values()]
_EMOTICON = re.compile(r":-?[()](?!\w)")

# Lookup tables by code point, populated lazily.
_normalized_codes = np.zeros(0x110000, dtype=np.uint32)
_character_classes = np.zeros(0x110000, dtype=np.uint8)


@dataclass(frozen=True)
class NormalizedBatch:
    """A batch of texts, normalized and concatenated."""

    text: str
    """Each Latin word has its own space on both sides, so that " fit " matches neither "outfit" nor "fitness"."""

    boundaries: IntArray
    """Offsets of the clause, sentence and text boundaries in the original texts, joined by one character."""


def to_code_points(text: str) -> CodePoints:
    return np.frombuffer(text.encode("utf-32-le", "replace"), dtype=np.uint32)


def from_code_points(codes: CodePoints) -> str:
    return codes.tobytes().decode("utf-32-le")


def normalize_code_points(codes: CodePoints) -> CodePoints:
    """Map code points one to one, so that offsets in the result are valid in the input."""
    normalized = _normalized_codes.take(codes)
    if normalized.all():
        return normalized
    for code in np.unique(codes[normalized == 0]).tolist():
        character = _normalize_character(chr(code))
        _character_classes[ord(character)] = _classify_character(character)
        _normalized_codes[code] = ord(character)
    return _normalized_codes.take(codes)


def normalize_text(text: str) -> str:
    """Convert `text` to lower case, half width and simplified script."""
    return text.lower() if text.isascii() else from_code_points(normalize_code_points(to_code_points(text)))


def normalize_batch(texts: Sequence[str]) -> NormalizedBatch:
    """Normalize `texts`, separate their tokens with spaces, and reduce punctuation to boundary markers."""
    joined_text = _EMOTICON.sub(
        lambda emoticon: ("🙂" if emoticon[0][-1] == ")" else "🙁").ljust(len(emoticon[0])), TEXT_END.join([*texts, ""])
    )
    codes = normalize_code_points(to_code_points(joined_text))
    classes = _character_classes.take(codes)
    classes[np.cumsum([len(text) + 1 for text in texts], dtype=int) - 1] = _TEXT_END
    _reclassify_by_context(codes, classes)

    boundaries = np.flatnonzero(classes >= _CLAUSE_END)
    codes[boundaries] = _BOUNDARY_CODES[classes[boundaries]]
    is_token_start = np.ones(len(codes), dtype=bool)
    is_token_start[1:] = (classes[1:] != classes[:-1]) | (classes[1:] > _HAN)
    classes[_find_excess_repeats(codes)] = _SEPARATOR  # after is_token_start, so that the word stays one token
    retained_indices = np.flatnonzero(classes)
    output_ends = np.cumsum(is_token_start[retained_indices] * 2 + 1)
    normalized = np.full(output_ends[-1] + 2 if texts else 0, ord(" "), dtype=np.uint32)
    normalized[output_ends - 1] = codes[retained_indices]
    return NormalizedBatch(_expand_contractions(from_code_points(normalized)), boundaries)


def build_search_keys(words: Sequence[str]) -> list[str]:
    """Return the pattern that matches each word in normalized text, padded with a space at each non-Chinese end."""
    normalized = [key.strip(" ,.") for key in normalize_batch(words).text.split(TEXT_END)[:-1]]
    return [key and f"{'' if is_han(key[0]) else ' '}{key}{'' if is_han(key[-1]) else ' '}" for key in normalized]


def is_han(character: str) -> bool:
    return "\u3400" <= character <= "\u9fff"


def _reclassify_by_context(codes: CodePoints, classes: NDArray[np.uint8]) -> None:
    """Reclassify, in place, apostrophes (don't), number separators (4.5), dashes and spaces used as commas."""
    current, previous, following = classes[1:-1], classes[:-2], classes[2:]
    current[(codes[1:-1] == ord("'")) & (previous == _LATIN) & (following == _LATIN)] = _LATIN
    is_digit = codes - ord("0") < 10
    decimal_points = np.flatnonzero((codes[1:-1] == ord(".")) & is_digit[:-2] & is_digit[2:]) + 1
    classes[decimal_points], codes[decimal_points] = _LATIN, ord("_")  # must differ from SENTENCE_END
    current[(codes[1:-1] == ord("-")) & (following == _SEPARATOR) & ~is_digit[:-2] & (previous != _HAN)] = _CLAUSE_END
    current[
        (codes[1:-1] == ord(" "))
        & (current == _SEPARATOR)
        & (previous == _HAN)
        & ((following == _HAN) | (following == _SEPARATOR))
    ] = _CLAUSE_END


def _find_excess_repeats(codes: CodePoints) -> IntArray:
    """Return the indices of a to z after the third in a run, so that "sooooo" matches the lexicon's "sooo"."""
    is_repeat = codes[1:] == codes[:-1]
    indices = np.flatnonzero(is_repeat[2:] & is_repeat[1:-1] & is_repeat[:-2]) + 3
    return indices[(codes[indices] >= ord("a")) & (codes[indices] <= ord("z"))]


def _expand_contractions(normalized: str) -> str:
    pieces: list[str] = []
    copied_until = 0
    for index, start, end in _CONTRACTION_AUTOMATON.find_matches_as_indexes(normalized):
        pieces += normalized[copied_until:start], _EXPANSIONS[index]
        copied_until = end
    return "".join([*pieces, normalized[copied_until:]])


def _normalize_character(character: str) -> str:
    if character in "’‘`´":
        return "'"
    normalized = unicodedata.normalize("NFKC", character).lower()
    if len(normalized) != 1:
        return character
    if is_han(normalized):
        return _load_script_converter()(normalized)[0]
    return " " if normalized == "\0" else normalized


def _classify_character(character: str) -> int:
    if character in _PUNCTUATION_CLASSES:
        return _PUNCTUATION_CLASSES[character]
    if character.isalnum() and (character < "\u0250" or "\u1e00" <= character < "\u1f00"):
        return _LATIN
    return _HAN if is_han(character) else _SEPARATOR if character.isspace() else _SYMBOL


@cache
def _load_script_converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert
