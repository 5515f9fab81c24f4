"""Generation of each user's list."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from shoprec.config import Settings
from shoprec.recommend.batch.scorers import open_scorer
from shoprec.recommend.dataset.interactions import InteractionDataset
from shoprec.recommend.models.base import QueryBatch, Recommender
from shoprec.recommend.numeric.arrays import IntArray
from shoprec.recommend.numeric.parallel import map_chunks
from shoprec.recommend.rules import eligibility
from shoprec.recommend.rules.candidates import Candidates, Reason
from shoprec.recommend.rules.reranker import ListColumns, Reranker

CHUNK_SIZE = 2048
NO_CANDIDATES = Candidates(np.empty((0, 0), np.int32), np.empty((0, 0), np.float32), Reason.POPULAR)


def recommend_for_users(
    model: Recommender, dataset: InteractionDataset, settings: Settings, users: IntArray | None = None
) -> pd.DataFrame:
    """Return `RecommendationLists.recommendations` as a run would publish it, for `users` or for all users."""
    excluded_items = eligibility.get_excluded_items(dataset, settings.recommend.repeats)
    return build_user_lists(model, Reranker(dataset, settings), excluded_items, users)


def build_user_lists(
    model: Recommender, reranker: Reranker, excluded_items: csr_array, users: IntArray | None = None
) -> pd.DataFrame:
    """Score `users` with `model` in parallel chunks, and apply the list rules."""
    user_indexes = np.arange(excluded_items.shape[0], dtype=np.int32) if users is None else np.asarray(users, np.int32)

    def build_chunk(start: int, stop: int) -> ListColumns:
        chunk_users = user_indexes[start:stop]
        queries = QueryBatch(chunk_users, reranker.candidate_count, excluded_items[chunk_users], reranker.boost)
        candidates = scorer.score_queries(queries) if len(chunk_users) else NO_CANDIDATES
        columns = reranker.apply_rules(candidates, queries.excluded_items)
        return columns | {"row": chunk_users[columns["row"]]}

    with open_scorer(model, reranker.settings.recommend.dask_scheduler) as scorer:
        chunks = map_chunks(build_chunk, len(user_indexes), CHUNK_SIZE, scorer.concurrency)
    return reranker.build_frame(chunks).rename(columns={"row": "user"})
