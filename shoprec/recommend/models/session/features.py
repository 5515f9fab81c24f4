"""The kernels that extract the features of (query, candidate) pairs, for training and for one request alike."""

import numpy as np

from shoprec.recommend.models.session.context import get_context
from shoprec.recommend.models.session.pair_counts import TableArrays
from shoprec.recommend.numeric.arrays import FloatArray, IntArray
from shoprec.recommend.numeric.jit import compile_kernel
from shoprec.recommend.numeric.prefetch import CACHE_LINE_FLOATS, prefetch

QUERY_FEATURES = (
    "diffusion/score",
    "query/length",
    "query/size",
    "query/last_item_count",
    "query/last_item_popularity",
    "query/coherence",
    "repeat/in_context",
    "repeat/is_last",
    "repeat/is_second_last",
    "repeat/recency",
    "repeat/count",
)
PROBABILITY_SCALE = np.float32(500)  # a probability p becomes log(1 + PROBABILITY_SCALE * p)


@compile_kernel
def extract_features(
    indptr: IntArray,
    items: IntArray,
    position_weights: FloatArray,
    candidates: IntArray,
    candidate_scores: FloatArray,
    tables: tuple[TableArrays, ...],
    embeddings: FloatArray,
    coordinates: FloatArray,
    categories: IntArray,
    category_lifts: FloatArray,
    item_features: FloatArray,
    columns: IntArray,
    features: FloatArray,
) -> None:
    """Fill the zeroed `features` (queries × features × candidates).

    Their order is: three aggregates per pair channel, `item_features`, then `QUERY_FEATURES`. `columns` is the
    scratch array, and maps a candidate to its column plus 1.
    """
    width, table_channel_count = candidates.shape[1], np.int64(0)
    for table in tables:
        table_channel_count += table[2].shape[1]
    channel_count = table_channel_count + embeddings.shape[1] + coordinates.shape[1] + len(category_lifts)
    for row in range(len(candidates)):
        context, counts = get_context(items[indptr[row] : indptr[row + 1]])
        output = features[row]
        for column in range(width):
            columns[candidates[row, column]] = column + 1
            _prefetch_row(embeddings, candidates[row, column])
            _prefetch_row(item_features, candidates[row, column])
            _prefetch_row(coordinates, candidates[row, column])
        for position, item in enumerate(context):
            pairs = np.zeros((channel_count, width), np.float32)
            _read_tables(item, columns, tables, pairs)
            _compare_attributes(
                item, candidates[row], embeddings, coordinates, categories, category_lifts, pairs[table_channel_count:]
            )
            _aggregate_pairs(pairs, table_channel_count, position_weights, position, len(context), output)
        for channel in range(table_channel_count):
            for feature in range(3 * channel, 3 * channel + 2):
                for column in range(width):
                    output[feature, column] = _approximate_log1p(output[feature, column])

        start = 3 * channel_count + item_features.shape[1]
        for column in range(width):
            candidate = candidates[row, column]
            for feature in range(item_features.shape[1]):
                output[3 * channel_count + feature, column] = item_features[candidate, feature]
            output[start, column] = _approximate_log1p(PROBABILITY_SCALE * candidate_scores[row, column])
        if len(context):
            coherence = (
                _multiply_embeddings(embeddings, 0, context[0], np.uint32(context[1])) if len(context) > 1 else 0
            )
            values = np.log(indptr[row + 1] - indptr[row]), np.log(len(context)), np.log(np.int64(counts[0]))
            for offset, value in enumerate((*values, np.float64(item_features[context[0], 0]), np.float64(coherence))):
                for column in range(width):
                    output[start + 1 + offset, column] = value
        for position in range(len(context)):
            if columns[context[position]]:
                repeat = output[start + 6 :, columns[context[position]] - 1]
                repeat[0], repeat[1], repeat[2] = 1, position == 0, position == 1
                repeat[3], repeat[4] = 1 / (1 + position), np.log(counts[position])
        for column in range(width):
            columns[candidates[row, column]] = 0


@compile_kernel
def _prefetch_row(array: FloatArray, row: int) -> None:
    row_size = array.size // len(array)
    for offset in range(0, row_size, CACHE_LINE_FLOATS):
        prefetch(array, row * row_size + offset)


@compile_kernel
def _read_tables(item: int, columns: IntArray, tables: tuple[TableArrays, ...], pairs: FloatArray) -> None:
    """Copy the candidates' entries in the rows of `item` to `pairs` (channels × candidates)."""
    channel = 0
    for indptr, indices, values in tables:
        for entry in range(indptr[item], indptr[item + 1]):
            column = columns[np.uint32(indices[np.uint32(entry)])]
            if column:
                for offset in range(values.shape[1]):
                    pairs[channel + offset, column - 1] = PROBABILITY_SCALE * values[entry, offset]
        channel += values.shape[1]


@compile_kernel
def _compare_attributes(
    item: int,
    candidates: IntArray,
    embeddings: FloatArray,
    coordinates: FloatArray,
    categories: IntArray,
    category_lifts: FloatArray,
    pairs: FloatArray,
) -> None:
    """Fill `pairs` (channels × candidates) with embedding cosines, attribute proximities and category lifts."""
    embedding_count, attribute_count = embeddings.shape[1], coordinates.shape[1]
    for column in range(len(candidates)):
        candidate = np.uint32(max(candidates[column], 0))
        for embedding in range(embedding_count):
            pairs[embedding, column] = _multiply_embeddings(embeddings, embedding, item, candidate)
        for attribute in range(attribute_count):
            distance = abs(coordinates[item, attribute] - coordinates[candidate, attribute])
            pairs[embedding_count + attribute, column] = (
                np.float32(1) / (np.float32(1) + distance) if distance >= 0 else 0
            )
        for source in range(len(category_lifts)):
            lift = category_lifts[source, categories[item], categories[candidate]]
            pairs[embedding_count + attribute_count + source, column] = lift


@compile_kernel
def _aggregate_pairs(
    pairs: FloatArray, table_channel_count: np.int64, weights: FloatArray, position: int, size: int, output: FloatArray
) -> None:
    """Add one context item's `pairs` to the aggregates. "mean" averages logarithms for a table, otherwise squares."""
    max_weight = weights[0, position]
    sum_weight = weights[1, position] / weights[1, :size].sum()
    mean_weight = weights[2, position] / weights[2, :size].sum()
    for channel in range(len(pairs)):
        values, maxima, sums, means = (
            pairs[channel],
            output[3 * channel],
            output[3 * channel + 1],
            output[3 * channel + 2],
        )
        for column in range(len(values)):
            value = values[column]
            maxima[column] = max(maxima[column], max_weight * value)
            sums[column] += sum_weight * value
            means[column] += mean_weight * (
                _approximate_log1p(value) if channel < table_channel_count else value * abs(value)
            )


@compile_kernel
def _multiply_embeddings(embeddings: FloatArray, embedding: int, first_item: int, second_item: np.uint32) -> np.float32:
    total = np.float32(0)
    for dimension in range(embeddings.shape[2]):
        total += embeddings[first_item, embedding, dimension] * embeddings[second_item, embedding, dimension]
    return total


@compile_kernel
def _approximate_log1p(value: np.float32) -> np.float32:
    """Approximate log(1 + `value`) within 0.06 from the float's bit pattern. Unlike `np.log1p`, this is vectorized."""
    return np.float32(np.float32(value + np.float32(1)).view(np.int32) - 0x3F800000) * np.float32(0.693147 / 2**23)
