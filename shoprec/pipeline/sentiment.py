"""The sentiment stage: update the stored review scores incrementally."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection
from typing import Self

import pandas as pd

from shoprec.config import Settings
from shoprec.messages.runs import FOREIGN_REVIEWS, FOREIGN_REVIEWS_WITH_CLASSIFIER
from shoprec.pipeline.sentiment_workers import analyze_in_parallel
from shoprec.recommend.numeric.parallel import get_thread_count
from shoprec.records.results import SentimentResults
from shoprec.records.snapshot import DataSnapshot
from shoprec.sentiment.analyzer import SentimentAnalyzer, compute_fingerprint
from shoprec.sentiment.aspects import summarize_opinions
from shoprec.sentiment.learning import is_training_due, train_classifier
from shoprec.store.connection import get_metadata
from shoprec.store.sentiment import (
    count_foreign_reviews,
    count_review_texts,
    delete_renamed_results,
    get_review_texts,
    iter_pending_reviews,
    save_results,
    set_analyzer_fingerprint,
)

MIN_REVIEWS_PER_WORKER = 20_000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SentimentStage:
    """The lexicons and classifier that one run uses to score reviews."""

    lexicon_paths: list[Path]
    classifier_data: bytes | None

    @classmethod
    def from_database(cls, connection: Connection, directory: Path, settings: Settings) -> Self:
        """Load the stored classifier, and retrain it if the reviews or the lexicons have changed enough."""
        lexicon_paths, classifier_data = settings.get_lexicon_paths(directory), get_metadata(connection, "learned")
        if is_training_due(lexicon_paths, classifier_data, *count_review_texts(connection)):
            logger.info("Learning from the shop's reviews")
            classifier_data = train_classifier(lexicon_paths, get_review_texts(connection))
        return cls(lexicon_paths, classifier_data)

    @classmethod
    def from_texts(cls, reviews: pd.DataFrame, directory: Path, settings: Settings) -> Self:
        """Train only on `reviews`, ignoring the stored classifier, so that held-out reviews cannot leak."""
        lexicon_paths = settings.get_lexicon_paths(directory)
        return cls(lexicon_paths, train_classifier(lexicon_paths, reviews))

    @cached_property
    def analyzer(self) -> SentimentAnalyzer:
        return SentimentAnalyzer(self.lexicon_paths, self.classifier_data)

    def analyze_reviews(self, reviews: pd.DataFrame) -> SentimentResults:
        worker_count = min(get_thread_count(), len(reviews) // MIN_REVIEWS_PER_WORKER)
        if worker_count > 1:
            return analyze_in_parallel(self.lexicon_paths, self.classifier_data, reviews, worker_count)
        return self.analyzer.analyze_reviews(reviews)

    def summarize_opinions(self, snapshot: DataSnapshot) -> tuple[pd.DataFrame, pd.DataFrame]:
        return summarize_opinions(snapshot, self.analyzer)

    def analyze_pending_reviews(self, connection: Connection) -> int:
        """Score new reviews and those of renamed items, or all if the fingerprint has changed. Return their count."""
        set_analyzer_fingerprint(
            connection, compute_fingerprint(self.lexicon_paths, self.classifier_data), self.classifier_data
        )
        delete_renamed_results(connection)
        review_count = 0
        for chunk in iter_pending_reviews(connection):
            save_results(connection, self.analyze_reviews(chunk))
            review_count += len(chunk)
            logger.info("Reviews analyzed: %s", f"{review_count:,}")
        return review_count

    def collect_warnings(self, connection: Connection) -> Iterator[str]:
        """Yield a warning if any reviews are in a language that the lexicon does not support."""
        if foreign_count := count_foreign_reviews(connection):
            template = FOREIGN_REVIEWS_WITH_CLASSIFIER if self.analyzer.has_classifier else FOREIGN_REVIEWS
            yield template(count=foreign_count)
