"""Detect texts that are neither Chinese nor English, in which lexicon matches would be false positives."""

import re

import numpy as np
from ahocorasick_rs import AhoCorasick, Implementation
from numpy.typing import NDArray

from shoprec.lexicon.normalization import HAN_RANGE, IntArray, to_code_points

_WORD = re.compile(r"[a-z\u00df-\u024f\u1e00-\u1eff]+")
_HAN = re.compile(f"[{HAN_RANGE}]")
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa]")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\uac00-\ud7af]")
_ENGLISH_STOPWORDS = frozenset(
    "the and it this is was i my for of to with that not but very they you have are be at on so as would".split()  # noqa: SIM905
)
# Frequent words of other Latin-script languages, excluding those that can occur in an English review.
_FOREIGN_STOPWORDS = frozenset(
    """und nicht sehr ist das der ich ein eine mit aber auch für gut schlecht leider alles kein keine zu nach wie
    muy que el los las una por para pero es está bueno buena buen producto calidad excelente malo mala con del bien lo
    très est les je pas une et le pour mais avec produit qualité bon trop ne du il ce
    molto che di è ottimo prodotto della sono buono não muito bom boa ótimo produto uma com qualidade
    het een niet goed zeer erg ik voor och att är inte mycket bra ikke og det jeg ei ja
    nie jest bardzo się polecam velmi çok bir ve güzel ürün değil sangat tidak bagus barang yang dan
    không rất hàng và tốt foarte și nagyon nem""".split()  # noqa: SIM905
)
_FOREIGN_STOPWORD_AUTOMATON = AhoCorasick(
    [f" {word} " for word in _FOREIGN_STOPWORDS], implementation=Implementation.DFA
)
_FOREIGN_LETTER_RANGES = (0x0370, 0x1DFF), (0x3041, 0x30FA), (0xAC00, 0xD7AF)


def detect_foreign_texts(normalized_text: str, text_ends: IntArray) -> NDArray[np.bool_]:
    """Return a mask over the texts that end at `text_ends`. Only texts with a foreign word or letter are checked."""
    offsets = [start for _, start, _ in _FOREIGN_STOPWORD_AUTOMATON.find_matches_as_indexes(normalized_text)]
    if not normalized_text.isascii():
        codes = to_code_points(normalized_text)
        for first, last in _FOREIGN_LETTER_RANGES:
            offsets += np.flatnonzero((codes >= first) & (codes <= last)).tolist()
    is_foreign = np.zeros(len(text_ends), dtype=bool)
    for index in np.unique(np.searchsorted(text_ends, offsets)):
        start = text_ends[index - 1] if index else 0
        is_foreign[index] = _is_foreign(normalized_text[start : text_ends[index]])
    return is_foreign


def _is_foreign(text: str) -> bool:
    words, han_count = _WORD.findall(text), len(_HAN.findall(text))
    # The thresholds allow for the isolated letters in emoticons such as (ノД`).
    if (
        len(_KANA.findall(text)) > han_count / 4 + 1
        or len(_OTHER_SCRIPT.findall(text)) > 2 * han_count + 3 * len(words) + 1
    ):
        return True
    # A single short word is insufficient evidence: Los Angeles, et al.
    foreign_score = sum(1 if len(word) > 3 else 0.5 for word in _FOREIGN_STOPWORDS.intersection(words))
    return foreign_score > len(_ENGLISH_STOPWORDS.intersection(words)) + han_count + 0.5
