"""Training and validation of one list kind's ranker: tables come from before a cutoff, and queries from after it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shoprec.recommend.models.ranker.mlp import MlpRanker, OptimizerSettings, TrainingSample, train_ranker
from shoprec.recommend.models.session.attributes import ItemAttributes
from shoprec.recommend.models.session.context import ListKind
from shoprec.recommend.models.session.groups import EventGroups, LabeledQueries
from shoprec.recommend.models.session.tables import CANDIDATE_COUNT, ItemTables
from shoprec.recommend.numeric.arrays import FloatArray, IntArray
from shoprec.recommend.numeric.parallel import map_chunks
from shoprec.records.results import Quality

MIN_GROUPS = 30  # with two or more items; a kind with fewer is not trained
MAX_SPLITS = 6
SPLIT_SHARE = 0.12  # of the groups before the previous cutoff
EVENT_BUDGET = 900_000  # events + 10 × items, summed over all splits after the first
MAX_TRAINING_QUERIES = 30_000
VALIDATION_STRIDE = 10  # every tenth group is held out
MIN_VALIDATION_QUERIES, MAX_VALIDATION_QUERIES = 20, 1500
TOP_NEGATIVES, SAMPLED_NEGATIVES = 10, 16
OPTIMIZER = OptimizerSettings(minibatch_size=128, learning_rate=0.004)
REDUCED_CANDIDATE_COUNT, MAX_NDCG_LOSS = (
    64,
    0.01,
)  # requests get fewer candidates if validation loses at most this share
CHUNK_SIZE = 256  # queries

SHARED_PRIOR_WEIGHTS = {"diffusion/score": 0.6, "transition_svd/sum": 1.0, "item/trend": 0.3, "item/reputation": 0.2}
PRIOR_WEIGHTS = {
    "session": SHARED_PRIOR_WEIGHTS
    | {"session/near/sum": 0.3, "session/after/max": 0.2, "basket/any/sum": 0.2, "user/near/sum": 0.1}
    | {"text/sum": 0.1, "terms/sum": 1.5, "category/sum": 0.5, "price/sum": 0.5, "session/category_lift/sum": 0.3}
    | {"repeat/in_context": 3.0, "repeat/recency": 1.0},
    "basket": SHARED_PRIOR_WEIGHTS
    | {"basket/any/sum": 0.5, "user/near/sum": 0.1, "basket/category_lift/sum": 0.7, "brand/max": 0.5},
}
# Until orders show otherwise, another product of the same type is a substitute, and does not belong in a basket list.
SUBSTITUTE_WEIGHTS = {"category/max": -3.0, "variant/max": -2.0}
UNCATEGORIZED_SUBSTITUTE_WEIGHTS = {"text/max": -0.3, "variant/max": -2.0}
SUBSTITUTE_PRIOR_STRENGTH = 300  # with this many training queries, those weights are halved


@dataclass(frozen=True)
class TrainingResult:
    """`ranker` and `quality` are None if there are too few queries for them."""

    ranker: MlpRanker | None = None
    quality: Quality | None = None
    candidate_count: int = CANDIDATE_COUNT


def get_prior_weights(kind: ListKind, attributes: ItemAttributes, query_count: int = 0) -> dict[str, float]:
    """Return the linear weights that rank without training, and that training on `query_count` queries starts from."""
    if kind == "session":
        return PRIOR_WEIGHTS[kind]
    weights = SUBSTITUTE_WEIGHTS if attributes.categories.any() else UNCATEGORIZED_SUBSTITUTE_WEIGHTS
    share = SUBSTITUTE_PRIOR_STRENGTH / (SUBSTITUTE_PRIOR_STRENGTH + query_count)
    return PRIOR_WEIGHTS[kind] | {name: share * weight for name, weight in weights.items()}


def is_trainable(kind: ListKind, groups: dict[str, EventGroups]) -> bool:
    return kind in groups and len(groups[kind].get_multi_item_starts()) >= MIN_GROUPS


def train_and_validate(
    kind: ListKind, groups: dict[str, EventGroups], attributes: ItemAttributes, rng: np.random.Generator
) -> TrainingResult:
    """Train the ranker, and measure it on held-out groups."""
    splits: list[list[TrainingSample]] = []
    validation_sets: list[tuple[ItemTables, LabeledQueries, FloatArray]] = []
    training_budget, validation_budget = MAX_TRAINING_QUERIES, MAX_VALIDATION_QUERIES
    for past_groups, window in _generate_splits(kind, groups, len(attributes.categories)):
        tables = ItemTables.from_groups(past_groups, attributes)
        is_available = attributes.launch_ages > window.ages.min()
        for events in past_groups.values():
            is_available[events.items] = True
        boost, is_held_out = is_available.astype(np.float32), window.groups % VALIDATION_STRIDE == 0
        queries = window[~is_held_out].sample_queries(rng).sample_rows(training_budget, rng)
        splits.append(_build_samples(tables, queries, kind, boost, rng))
        held_out_queries = window[is_held_out].sample_queries(rng).drop_revisits().sample_rows(validation_budget, rng)
        if len(held_out_queries):
            validation_sets.append((tables, held_out_queries, boost))
        training_budget, validation_budget = training_budget - len(queries), validation_budget - len(held_out_queries)
        if not training_budget:
            break
    if not splits:
        return TrainingResult()
    prior_weights = get_prior_weights(kind, attributes, MAX_TRAINING_QUERIES - training_budget)
    ranker = train_ranker(splits, tables.feature_names, rng, prior_weights, OPTIMIZER)
    if MAX_VALIDATION_QUERIES - validation_budget < MIN_VALIDATION_QUERIES:
        return TrainingResult(ranker)

    def measure_quality(candidate_count: int) -> Quality:
        ndcg = np.hstack([_compute_ndcg(ranker, kind, candidate_count, *inputs) for inputs in validation_sets])
        return Quality(float(ndcg[0].mean()), float(ndcg[1].mean()), ndcg.shape[1])

    full, reduced = measure_quality(CANDIDATE_COUNT), measure_quality(REDUCED_CANDIDATE_COUNT)
    # Fewer than the maximum number of queries cannot show so small a loss.
    if validation_budget or reduced.model < (1 - MAX_NDCG_LOSS) * full.model:
        return TrainingResult(ranker, full)
    return TrainingResult(ranker, reduced, REDUCED_CANDIDATE_COUNT)


def _generate_splits(
    kind: ListKind, groups: dict[str, EventGroups], item_count: int
) -> Iterator[tuple[dict[str, EventGroups], EventGroups]]:
    """Yield, latest first, all events before a cutoff, and the groups of `kind` that start in the window after it."""
    if not is_trainable(kind, groups):
        return
    events, previous_cutoff = groups[kind], np.inf
    starts = events.get_multi_item_starts()
    for index in range(min(1 + EVENT_BUDGET // (sum(map(len, groups.values())) + 10 * item_count), MAX_SPLITS)):
        cutoff = starts[int(len(starts) * (1 - SPLIT_SHARE) ** (index + 1))]
        past_groups = {name: group[group.indexes < cutoff] for name, group in groups.items()}
        yield past_groups, events[(events.start_indexes >= cutoff) & (events.start_indexes < previous_cutoff)]
        previous_cutoff = cutoff


def _build_samples(
    tables: ItemTables, queries: LabeledQueries, kind: ListKind, boost: FloatArray, rng: np.random.Generator
) -> list[TrainingSample]:
    """Extract the features of each retrieved target, and of negatives that are stratified by their retrieval rank."""
    offsets = rng.random((len(queries), TOP_NEGATIVES + SAMPLED_NEGATIVES))

    def build_chunk(start: int, stop: int) -> TrainingSample:
        chunk = queries[start:stop]
        candidates, scores, sources = tables.retrieve_candidates(
            chunk.indptr, chunk.items, kind, boost, revisits=kind == "session"
        )
        priorities = np.where((sources == candidates) & (sources >= 0), np.inf, scores * tables.trend[candidates])
        rows, target_columns = np.nonzero(candidates == chunk.targets[:, None])
        chunk, candidates, scores, width = chunk[rows], candidates[rows], scores[rows], candidates.shape[1]
        edges = np.append(np.arange(TOP_NEGATIVES), np.geomspace(TOP_NEGATIVES, width, SAMPLED_NEGATIVES + 1).round())
        edges = np.unique(np.minimum(edges, width).astype(int))
        stratum_sizes = np.diff(edges)
        ranks = edges[:-1] + (offsets[start + rows, : len(stratum_sizes)] * stratum_sizes).astype(int)
        ranked_columns = np.argsort(-priorities[rows], axis=1)
        columns = np.column_stack([target_columns, np.take_along_axis(ranked_columns, ranks, axis=1)])
        candidates, scores = np.take_along_axis(candidates, columns, 1), np.take_along_axis(scores, columns, 1)
        candidates[:, 1:][columns[:, 1:] == columns[:, :1]] = -1
        features, mask = tables.extract_features(chunk.indptr, chunk.items, kind, candidates, scores), candidates >= 0
        strata = np.nonzero(mask)[1]
        log_weights = np.log(np.append(1, stratum_sizes), dtype=np.float32)[strata]
        return TrainingSample(
            features.transpose(0, 2, 1)[mask], (strata == 0).astype(np.float32), log_weights, mask.sum(axis=1)
        )

    return map_chunks(build_chunk, len(queries), CHUNK_SIZE)


def _compute_ndcg(
    ranker: MlpRanker,
    kind: ListKind,
    candidate_count: int,
    tables: ItemTables,
    queries: LabeledQueries,
    boost: FloatArray,
) -> FloatArray:
    """Return 2 × queries: the NDCG@10 of `ranker`, and of the most popular items that are not in the query."""
    popularity_ranks = np.argsort(tables.popular_items)

    def rank_chunk(start: int, stop: int) -> IntArray:
        chunk = queries[start:stop]
        candidates, scores, _ = tables.retrieve_candidates(
            chunk.indptr, chunk.items, kind, boost, count=candidate_count
        )
        logits = ranker.score(
            tables.extract_features(chunk.indptr, chunk.items, kind, candidates, scores).swapaxes(0, 1)
        )
        target_logits = np.where(candidates == chunk.targets[:, None], logits, -np.inf).max(axis=1, keepdims=True)
        return np.where(target_logits[:, 0] > -np.inf, ((logits >= target_logits) & (candidates >= 0)).sum(axis=1), 11)

    baseline_ranks = [
        1 + popularity_ranks[target] - np.count_nonzero(popularity_ranks[np.unique(context)] < popularity_ranks[target])
        for context, target in zip(np.split(queries.items, queries.indptr[1:-1]), queries.targets, strict=True)
    ]
    ranks = np.array([np.concatenate(map_chunks(rank_chunk, len(queries), CHUNK_SIZE)), baseline_ranks])
    return np.asarray((ranks <= 10) / np.log2(ranks + 1))
