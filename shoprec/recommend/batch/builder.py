"""Generation of every list that a run publishes."""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
from threadpoolctl import threadpool_limits

from shoprec.config import Settings
from shoprec.messages import get_error_message
from shoprec.messages.runs import MODEL_SKIPPED
from shoprec.recommend.batch import personal, popular
from shoprec.recommend.batch.related import RelatedListBuilder
from shoprec.recommend.dataset.interactions import InteractionDataset
from shoprec.recommend.models import registry
from shoprec.recommend.models.artifacts import write_artifact
from shoprec.recommend.models.session.recommender import SessionRecommender
from shoprec.recommend.rules import eligibility
from shoprec.recommend.rules.reranker import Reranker
from shoprec.records.results import PERSONAL_MODEL, RULE_TABLES, SESSION_MODEL, RecommendationLists

logger = logging.getLogger(__name__)


def build_lists(dataset: InteractionDataset, settings: Settings) -> RecommendationLists:
    """Train the configured models, and build the personal, item-to-item and popular lists."""
    reranker, options = Reranker(dataset, settings), settings.recommend
    repeatable_mask = eligibility.get_repeatable_mask(dataset, options.repeats)
    excluded_items = eligibility.build_exclusion_matrix(dataset, repeatable_mask)
    logger.info("Finding similar and bought-together products, and training the session and basket model")
    with threadpool_limits(1), ThreadPoolExecutor(1) as pool:  # Each has long single-threaded steps.
        session_future = pool.submit(SessionRecommender(options).fit, dataset)
        similar, bought_together, neighbors = RelatedListBuilder(reranker).build_frames()
        session_model = session_future.result()

    by_model = {}
    warnings: list[str] = []
    # The main model stays in memory until it is published, so it is trained last.
    for name in [*(name for name in dict.fromkeys(options.also) if name != options.model), options.model]:
        logger.info("Training the %s model", name)
        try:
            model = registry.train_model(name, dataset, options)
        except registry.NoRatingsError as error:
            if name == options.model:
                raise
            warnings.append(MODEL_SKIPPED(error=get_error_message(error)))
            continue
        by_model[name] = personal.build_user_lists(model, reranker, excluded_items)
        if name != options.model:
            del model  # Free it before the next model is trained.

    tables = reranker.build_rule_tables()
    users, items = dataset.negative_feedback.nonzero()
    return RecommendationLists(
        recommendations=by_model[options.model],
        similar=similar,
        bought_together=bought_together,
        popular=popular.build_popular_lists(reranker),
        neighbors=neighbors,
        eligible_items=popular.build_eligible_items(reranker, repeatable_mask),
        category_items=popular.build_category_items(reranker),
        user_exclusions=pd.DataFrame({"user": users, "item": items})[repeatable_mask[items]],
        by_model={name: by_model[name][["user", "rank", "item", "score"]] for name in by_model if name in options.also},
        artifact_writers={
            PERSONAL_MODEL: model.save,
            SESSION_MODEL: session_model.save,
            RULE_TABLES: partial(write_artifact, model=RULE_TABLES, settings={}, shape=dataset.shape, state=tables),
        },
        quality=model.quality,
        list_qualities=session_model.qualities,
        warnings=warnings,
    )
