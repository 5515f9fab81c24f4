"""What a shop's stars say about its vocabulary: which terms are complaints here, and which phrases the lexicon lacks.

The profile decides only which opinions become mentions. It never changes an intensity, so a review's stars cannot leak
into its own text score.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shoprec.lexicon.normalization import IntArray
from shoprec.sentiment.grammar.opinion import GRADABLE_SIGNS, Opinion
from shoprec.sentiment.scoring import FloatArray, OpinionBatch

REVERSED_POINTS = -9.0  # marks praise that is a complaint here


def hash_strings(strings: Sequence[str]) -> IntArray:
    hashes = {string: zlib.crc32(string.encode(errors="replace")) for string in set(strings)}
    return np.fromiter(map(hashes.__getitem__, strings), np.int64, len(strings))


def compute_term_keys(batch: OpinionBatch, groups: Sequence[str]) -> tuple[IntArray, IntArray]:
    """Return each opinion's key in the whole shop, and its key in the group of its text."""
    shop_keys = hash_strings([_describe_usage(opinion) for opinion in batch.opinions])
    return shop_keys, shop_keys | ((hash_strings(groups) >> 1 | 1) << 32)[batch.text_indices]


@dataclass(frozen=True)
class ShopProfile:
    """The field names are serialized."""

    term_keys: IntArray = field(default_factory=lambda: np.empty(0, np.int64))
    term_points: NDArray[np.float16] = field(default_factory=lambda: np.empty(0, np.float16))
    rare_tags: NDArray[np.str_] = field(default_factory=lambda: np.empty(0, str))  # of topics that the items lack
    phrases: NDArray[np.str_] = field(default_factory=lambda: np.empty(0, str))  # as search keys

    def get_points(self, batch: OpinionBatch, groups: Sequence[str]) -> FloatArray:
        """Return the certainty points of each opinion: those of its group if it has any, or else the shop's."""
        points = self._points_by_key
        if not points:
            return np.zeros(len(batch.opinions))
        keys = zip(*(keys.tolist() for keys in compute_term_keys(batch, groups)), strict=True)
        return np.array([points.get(group_key, points.get(shop_key, 0.0)) for shop_key, group_key in keys])

    @cached_property
    def _points_by_key(self) -> dict[int, float]:
        return dict(zip(self.term_keys.tolist(), self.term_points.tolist(), strict=True))


def _describe_usage(opinion: Opinion) -> str:
    """Return the term with what determines its sense: its sign, and the noun of a gradable term."""
    term = opinion.terms[-1]
    noun = opinion.noun.word if opinion.noun and term.role in GRADABLE_SIGNS and not term.word.isascii() else ""
    return f"{'+' if opinion.value > 0 else '-'}{noun}{term.word}"
