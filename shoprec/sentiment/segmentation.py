"""Check Chinese lexicon matches against jieba's word segmentation."""

import logging
import os
import warnings
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoprec.lexicon.normalization import CodePoints, IntArray, to_code_points


def is_word_prefix(first: CodePoints, second: CodePoints) -> NDArray[np.bool_]:
    """Return whether each pair of characters begins a word in jieba's dictionary."""
    prefixes, pairs = _load_word_prefixes(), _pack_pairs(first, second)
    return np.asarray(prefixes.take(np.searchsorted(prefixes, pairs), mode="clip") == pairs)


def segment_words(text: str) -> list[str]:
    return list(_load_tokenizer().cut(text, HMM=False))


def is_valid_match(window: str, start: int, end: int) -> bool:
    """Return whether `window[start:end]` is aligned with token boundaries, or is two characters of one token."""
    boundaries = [0, *accumulate(map(len, segment_words(window)))]
    return (start in boundaries and end in boundaries) or (end - start == 2 and start + 1 not in boundaries)


def _pack_pairs(first: CodePoints, second: CodePoints) -> IntArray:
    return first.astype(np.int64) << 32 | second


@cache
def _load_word_prefixes() -> IntArray:
    """Return the sorted first two characters of the dictionary's lines, each of which begins with its word."""
    with _import_jieba().get_dict_file() as file:
        codes = to_code_points("\n" + file.read().decode().rstrip())
    line_starts = np.flatnonzero(codes == ord("\n")) + 1
    line_starts = line_starts[codes[line_starts + 1] != ord(" ")]
    return np.sort(_pack_pairs(codes[line_starts], codes[line_starts + 1]))


@cache
def _load_tokenizer() -> Any:
    tokenizer = _import_jieba().Tokenizer()
    # jieba caches its dictionary in the shared temporary directory, under one name for all users. It has no option to
    # disable that, but skips the cache if `tmp_dir` is not a directory.
    tokenizer.tmp_dir = os.devnull
    return tokenizer


def _import_jieba() -> Any:
    with warnings.catch_warnings(action="ignore"):  # it has invalid escape sequences and uses pkg_resources
        import jieba

    jieba.setLogLevel(logging.CRITICAL)  # it logs the skipped cache as an error
    return jieba
