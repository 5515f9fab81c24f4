"""Items as bags of terms: words in scripts that use spaces, and character bigrams in those that do not."""

import re
import unicodedata

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from shoprec.recommend.dataset import stop_terms, titles
from shoprec.recommend.numeric.arrays import BoolArray, IntArray
from shoprec.recommend.numeric.jit import compile_kernel
from shoprec.recommend.numeric.similarity import multiply_and_prune
from shoprec.recommend.numeric.sparse import compute_row_dot_products, get_row_indexes

FIELD_WEIGHTS = {"title": 1.0, "category": 0.6, "brand": 0.6, "description": 0.25}
MAX_VALUE_LENGTH = 400  # characters read from one value
MAX_FIELD_CHARACTERS = 8_000_000  # read from one field over the whole catalog
MAX_COMPARISONS = 200_000_000  # of two items on one term, in the whole search
COLOR_WEIGHT = 0.4  # relative to another word of the same field
COLOR_WORDS = f"{titles.COLORS} {titles.CHINESE_COLORS}"
TITLE_COMPLEMENT = re.compile(r"(?:,| (?:with|for|in) ).*", re.IGNORECASE)
NOT_A_WORD = re.compile(r"[^\w\0]+")
DECIMAL_POINT = re.compile(r"\.(?<=\d\.)(?=\d)")
SPACE, ZERO, NINE, PLURAL, MAX_ASCII = ord(" "), ord("0"), ord("9"), ord("s"), 127
HASH_MULTIPLIER = 1_000_003


def build_term_vectors(items: pd.DataFrame) -> csr_array:
    """Build items × terms with TF-IDF weights, without stop terms and the terms that occur in only one item."""
    item_count = len(items)
    fields = [
        (*_extract_terms(texts), weight)
        for field, weight in FIELD_WEIGHTS.items()
        if any(texts := _read_field(items, field))
    ]
    if not fields:
        return csr_array((item_count, 0), dtype=np.float32)
    terms, vocabulary = pd.factorize(np.concatenate([hashes for _, hashes, _ in fields]))
    rows = np.concatenate([rows for rows, _, _ in fields])
    weights = np.concatenate([np.full(len(rows), weight**2, np.float32) for rows, _, weight in fields])
    vectors = csr_array((weights, (rows, terms.astype(np.int32))), (item_count, len(vocabulary)))
    document_counts = np.bincount(vectors.indices, minlength=len(vocabulary))
    idf = np.log((item_count + 1) / document_counts).astype(np.float32)
    idf[np.isin(vocabulary, _hash_words(COLOR_WORDS))] *= COLOR_WEIGHT
    vectors.data = np.sqrt(np.minimum(vectors.data, 2)) * idf[vectors.indices]
    vectors.data /= np.repeat(np.sqrt((vectors * vectors).sum(axis=1)), np.diff(vectors.indptr))
    return vectors[:, document_counts > 1]


def encode_head_terms(items: pd.DataFrame) -> IntArray:
    """Return a code per item for its title's last term, which usually names the product type, or -1 without one."""
    rows, hashes = _extract_terms([TITLE_COMPLEMENT.sub("", title) for title in _read_field(items, "title")])
    is_noun = ~np.isin(hashes, _hash_words(COLOR_WORDS))
    head_hashes = pd.Series(hashes[is_noun]).groupby(rows[is_noun]).last()
    codes = np.full(len(items), -1, np.int32)
    codes[head_hashes.index] = pd.factorize(head_hashes)[0]
    return codes


def find_text_neighbors(
    vectors: csr_array, items: pd.DataFrame, k: int, eligible_mask: BoolArray | None = None
) -> csr_array:
    """Return the cosines of each item's `k` nearest neighbors in `eligible_mask`.

    The search is exact in a small catalog. In a large one, a frequent term links an item only to those that are close
    to it when sorted by category, brand and title.
    """
    item_count = len(items)
    if not vectors.nnz:
        return csr_array((item_count, item_count), dtype=np.float32)
    sort_order = np.lexsort([pd.factorize(items[field], sort=True)[0] for field in ("title", "brand", "category")])
    vectors = vectors[sort_order]
    postings = _split_rows(csr_array(vectors.T), max(MAX_COMPARISONS // vectors.nnz, 16))
    neighbors = multiply_and_prune(
        csr_array(postings.T), postings, k, eligible_mask=None if eligible_mask is None else eligible_mask[sort_order]
    )
    cosines = compute_row_dot_products(vectors, get_row_indexes(neighbors), neighbors.indices)
    neighbor_items = sort_order.astype(np.int32)[neighbors.indices]
    return csr_array((cosines, neighbor_items, neighbors.indptr), neighbors.shape)[np.argsort(sort_order)]


def _split_rows(postings: csr_array, max_length: int) -> csr_array:
    """Split each row into equal rows of at most `max_length` entries."""
    sizes = np.diff(postings.indptr).astype(np.int64)
    segment_counts = -(-sizes // max_length)
    row = np.repeat(np.arange(len(sizes)), segment_counts)
    segment = np.arange(len(row)) - (np.cumsum(segment_counts) - segment_counts)[row]
    segment_starts = postings.indptr[row] + segment * sizes[row] // segment_counts[row]
    indptr = np.append(segment_starts, postings.nnz).astype(np.int32)
    return csr_array((postings.data, postings.indices, indptr), (len(row), postings.shape[1]))


def _read_field(items: pd.DataFrame, field: str) -> list[str]:
    """Return the start of each value of `field`, without boilerplate."""
    max_length = min(MAX_VALUE_LENGTH, max(MAX_FIELD_CHARACTERS // max(len(items), 1), 40))
    texts = [text[:max_length].replace("\0", " ") for text in items[field].tolist()]
    if field == "title":
        return stop_terms.remove_title_boilerplate(texts, items["category"].tolist())
    return stop_terms.remove_description_boilerplate(texts) if field == "description" and any(texts) else texts


def _extract_terms(texts: list[str]) -> tuple[IntArray, IntArray]:
    """Return the row and the hash of every term in `texts`, except for stop terms.

    A number or a single letter is a term only in combination with the preceding term: "iphone 13", "vitamin c".
    """
    corpus = stop_terms.remove_stop_phrases(unicodedata.normalize("NFKC", "\0".join(texts)).casefold())
    rows, hashes, is_suffix = _tokenize_corpus(corpus)
    is_term = ~is_suffix & ~np.isin(hashes, _hash_words(stop_terms.STOP_WORDS))
    suffixes = 1 + np.flatnonzero(is_suffix[1:] & is_term[:-1] & (rows[1:] == rows[:-1]))
    hashes[suffixes] += hashes[suffixes - 1] * HASH_MULTIPLIER**2
    is_term[suffixes] = True
    return rows[is_term], hashes[is_term]


def _hash_words(words: str) -> IntArray:
    return _tokenize_corpus(words)[1]


def _tokenize_corpus(corpus: str) -> tuple[IntArray, IntArray, BoolArray]:
    """Return the row, the hash and the suffix flag of each token in `corpus`, whose rows are separated by NUL."""
    corpus = NOT_A_WORD.sub(" ", DECIMAL_POINT.sub("_", corpus)) + "\0"
    code_points = np.frombuffer(corpus.encode("utf-32-le"), np.int32)
    rows, hashes = np.empty(len(code_points), np.int32), np.empty(len(code_points), np.int64)
    is_suffix = np.zeros(len(code_points), bool)
    token_count = _hash_tokens(code_points, rows, hashes, is_suffix)
    return rows[:token_count], hashes[:token_count], is_suffix[:token_count]


@compile_kernel
def _hash_tokens(code_points: IntArray, rows: IntArray, hashes: IntArray, is_suffix: BoolArray) -> int:
    """Tokenize NUL-terminated texts into the output arrays, dropping a plural s. Return the token count.

    `is_suffix` marks the words that start with a digit, and the single ASCII letters.
    """
    token_count = row = word_length = word_hash = singular_hash = first = previous = run_length = 0
    for code_point in code_points:
        is_unspaced = 0x3040 <= code_point <= 0x9FFF or 0x0E00 <= code_point <= 0x0E7F  # Chinese, Japanese, Thai
        if word_length and (is_unspaced or code_point <= SPACE):
            rows[token_count] = row
            hashes[token_count] = singular_hash if previous == PLURAL and word_length > 3 else word_hash
            is_suffix[token_count] = ZERO <= first <= NINE or (word_length == 1 and first <= MAX_ASCII)
            token_count += 1
            word_length = word_hash = 0
        if (run_length and is_unspaced) or run_length == 1:  # a bigram, or an isolated character
            rows[token_count], hashes[token_count] = row, -(previous << 21) - (code_point if is_unspaced else 0)
            token_count += 1
        if not is_unspaced and code_point > SPACE:
            first = first if word_length else code_point
            singular_hash, word_hash = word_hash, word_hash * HASH_MULTIPLIER + code_point
            word_length += 1
        run_length = run_length + 1 if is_unspaced else 0
        row += code_point == 0
        previous = code_point
    return token_count
