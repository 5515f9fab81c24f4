"""The nightly job: collect, sentiment, grade, filter, recommend, check, publish, export, push."""

import logging
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

import pandas as pd

from shoprec.config import Settings, load_settings
from shoprec.export.files import write_configured_exports
from shoprec.pipeline.checks import check_eligible_count, check_list_rules
from shoprec.pipeline.diagnostics import collect_diagnostics
from shoprec.pipeline.ingest import import_configured_sources
from shoprec.pipeline.live_events import expire_logged_events, import_live_events
from shoprec.pipeline.push import run_push_stage
from shoprec.pipeline.report import RunReport, collect_order_warnings, collect_source_warnings
from shoprec.pipeline.revenue import refresh_revenue
from shoprec.pipeline.sentiment import SentimentStage
from shoprec.recommend.batch.builder import build_lists
from shoprec.recommend.dataset.interactions import InteractionDataset
from shoprec.recommend.filter import classify_items, get_withheld_mask
from shoprec.records.results import Grades
from shoprec.records.snapshot import DataSnapshot
from shoprec.sentiment.grades import compute_grades
from shoprec.serving.lookup import Lookup
from shoprec.store.artifacts import delete_unpublished_artifacts
from shoprec.store.blocklist import count_published_items, get_lists_version
from shoprec.store.connection import begin_transaction
from shoprec.store.event_log.queries import mark_events_published
from shoprec.store.messages import save_verdict_messages
from shoprec.store.publisher import publish_grades, publish_lists
from shoprec.store.queries import health, lookups
from shoprec.store.runs import record_run
from shoprec.store.snapshot import read_snapshot

logger = logging.getLogger(__name__)


def run_job(connection: Connection, shop_directory: Path, accept: bool = False) -> RunReport:
    """Run every stage. A failure up to and including the publish stage leaves the previous results unchanged.

    The caller must hold the job lock. `accept` publishes even if the eligible item count has dropped sharply.
    """
    with record_run(connection) as run:
        settings = load_settings(shop_directory)

        with run.record_stage("collect") as counts:
            lists_version = get_lists_version(connection)
            import_results = import_configured_sources(connection, shop_directory, settings)
            run.add_warnings(collect_source_warnings(import_results))  # They may explain a later stage's failure.
            counts["added"] = sum(result.added.total() for result in import_results)
            counts["added"] += import_live_events(connection, settings)
            counts["updated"] = sum(result.updated.total() for result in import_results)
            settings = resolve_rule_aliases(connection, settings)
            if get_lists_version(connection) != lists_version:  # Update the exports even if a later stage fails.
                write_configured_exports(shop_directory, settings)

        with run.record_stage("revenue"):
            refresh_revenue(connection, settings)
            expire_logged_events(connection, settings)

        with run.record_stage("sentiment") as counts:
            sentiment = SentimentStage.from_database(connection, shop_directory, settings)
            counts["reviews_read"] = sentiment.analyze_pending_reviews(connection)

        with run.record_stage("grade") as counts:
            stored_snapshot = read_snapshot(connection)
            snapshot = stored_snapshot.data
            grades = _grade_items(snapshot, sentiment, settings)
            counts.update(products=len(snapshot.items), shoppers=snapshot.user_count)
            counts.update(events=len(snapshot.events), reviews=len(snapshot.reviews))

        with run.record_stage("filter") as counts:
            verdicts, dataset = _filter_items(snapshot, grades, settings)
            counts["negative"] = int((verdicts["feedback"] == "negative").sum())
            counts["withheld"] = int(verdicts["withheld"].sum())

        with run.record_stage("recommend") as counts:
            lists = build_lists(dataset, settings)
            counts["offered"] = len(lists.eligible_items)
            counts["lists"] = int((lists.recommendations["rank"] == 1).sum())

        with run.record_stage("check"):
            check_list_rules(lists, dataset, settings)
            if not accept:
                check_eligible_count(len(lists.eligible_items), count_published_items(connection), dataset)
            warnings = [
                *collect_order_warnings(snapshot, health.count_orders_without_lines(connection)),
                *sentiment.collect_warnings(connection),
                *collect_diagnostics(dataset, settings.rules),
                *lists.warnings,
            ]

        logger.info("Publishing")
        delete_unpublished_artifacts(connection)  # Failed runs must not fill the disk.
        with begin_transaction(connection):
            with run.record_stage("publish") as counts:
                publish_grades(connection, stored_snapshot, grades, verdicts)
                publish_lists(connection, run.run_id, stored_snapshot, lists, settings)
                save_verdict_messages(connection, snapshot.items["item_id"].tolist(), verdicts["reason"].tolist())
                mark_events_published(connection)
                counts["recommendations"] = len(lists.recommendations)
            run.mark_succeeded(settings.recommend.model, lists.quality)
            run.add_warnings(warnings)
        delete_unpublished_artifacts(connection)

        if settings.exports:
            with run.record_stage("export") as counts:
                export_results, export_errors = write_configured_exports(shop_directory, settings)
                counts["files"] = len(export_results)
                run.add_warnings(export_errors)

        if settings.push.after_run:
            run_push_stage(run, shop_directory, settings)

    with begin_transaction(connection, "deferred"):
        Lookup(connection).warm_up()  # Fill Numba's disk cache, so that a running server never has to compile.
    model = settings.recommend.model
    return RunReport(
        run.run_id,
        run.elapsed_seconds,
        model,
        run.counts,
        lists.quality,
        run.warnings,
        list_qualities=lists.list_qualities,
    )


def resolve_rule_aliases(connection: Connection, settings: Settings) -> Settings:
    """Return `settings` with each item alias under [rules] replaced by its item id. Unknown names are kept."""

    def resolve_alias(name: str) -> str:
        return lookups.find_item_id(connection, name) or name

    rules = settings.rules
    item_ids = {
        rule: tuple(dict.fromkeys(map(resolve_alias, getattr(rules, rule)))) for rule in ("hide", "keep", "pin")
    }
    boost = {resolve_alias(name): factor for name, factor in rules.boost.items()}
    return settings.model_copy(update={"rules": rules.model_copy(update={**item_ids, "boost": boost})})


def build_evaluation_dataset(
    snapshot: DataSnapshot, texts: pd.DataFrame, shop_directory: Path, settings: Settings
) -> InteractionDataset:
    """Apply the sentiment, grade and filter stages to a training split, ignoring the `texts` outside `snapshot`."""
    texts = texts[texts["review"].isin(snapshot.reviews["review"])].reset_index(drop=True)
    sentiment = SentimentStage.from_texts(texts, shop_directory, settings)
    results = sentiment.analyze_reviews(texts)
    intensity = snapshot.reviews["review"].map(results.scores.set_index("review")["intensity"])
    snapshot = replace(snapshot, reviews=snapshot.reviews.assign(intensity=intensity), mentions=results.mentions)
    _, dataset = _filter_items(snapshot, _grade_items(snapshot, sentiment, settings), settings)
    return dataset


def _grade_items(snapshot: DataSnapshot, sentiment: SentimentStage, settings: Settings) -> Grades:
    return compute_grades(snapshot, *sentiment.summarize_opinions(snapshot), settings.sentiment.alpha)


def _filter_items(
    snapshot: DataSnapshot, grades: Grades, settings: Settings
) -> tuple[pd.DataFrame, InteractionDataset]:
    """Return the verdicts with a `withheld` column, and the dataset in which those items are withheld."""
    verdicts = classify_items(snapshot, grades, disabled=settings.filter.mode == "off")
    withheld_mask = get_withheld_mask(snapshot, verdicts, settings)
    return verdicts.assign(withheld=withheld_mask), InteractionDataset.from_snapshot(snapshot, grades, withheld_mask)
