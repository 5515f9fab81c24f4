"""The push, on request or as the last stage of a run."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from shoprec.config import Settings, load_settings
from shoprec.config.push import PushSettings
from shoprec.errors import ShoprecError
from shoprec.messages import get_error_message
from shoprec.messages import push as messages
from shoprec.pipeline.lock import ProcessLock
from shoprec.push.journal import Journal
from shoprec.push.plan import PushPlan, build_parent_ids, match_items
from shoprec.push.products import StoreProduct
from shoprec.push.stores import open_store, select_source
from shoprec.push.sync import PushResult, Synchronizer
from shoprec.serving.lookup import NoListsError
from shoprec.store.connection import get_database_path, open_read_transaction
from shoprec.store.queries.exports import get_platform_ids, get_publish_time
from shoprec.store.queries.related import get_pinned_ids, get_platform_lists
from shoprec.store.runs import RunRecorder, describe_error

JOURNAL_PATH = Path("data", "push_journal.json")

logger = logging.getLogger(__name__)


def push_lists(
    shop_directory: Path, settings: Settings, *, dry_run: bool = False, undo: bool = False, reset: bool = False
) -> PushResult:
    """Write the published lists to the store, or with `undo` remove them. `reset` forgets the owner's removals.

    Pushes wait for each other, so that older lists never replace newer ones.
    """
    source = select_source(settings)
    result = PushResult(str(source.url), dry_run)
    if not (undo or _has_published_lists(shop_directory)):
        raise NoListsError
    with (
        nullcontext() if dry_run else ProcessLock(shop_directory, "push").acquire("push", wait=True),
        open_store(shop_directory, settings, source) as store,
    ):
        logger.info("Reading the lists at %s", source.url)
        catalog = list(store.fetch_catalog())
        result.titles = {product.product_id: product.title for product in catalog}
        if undo:
            plan = PushPlan(build_parent_ids(catalog), reset=reset)
        else:
            plan = _build_plan(shop_directory, settings.push, catalog, result.url, reset)
        synchronizer = Synchronizer(store, plan, Journal(shop_directory / JOURNAL_PATH, result.url), result)
        try:
            synchronizer.sync_catalog(catalog, source.max_minutes)
        except ShoprecError as error:
            if not result.changes:
                raise
            raise ShoprecError(
                messages.INCOMPLETE(error=get_error_message(error), count=result.product_count)
            ) from None
    if undo and settings.push.after_run:
        result.notes.append(messages.STILL_ENABLED())
    return result


def run_push_stage(run: RunRecorder, shop_directory: Path, settings: Settings) -> None:
    """Push the lists that `run` has published. Any failure is only a warning."""
    with run.record_stage("push") as counts:
        try:
            result = push_lists(shop_directory, settings)
            counts["pushed"] = result.product_count
            logger.info("%s", result.summary)
        except Exception as error:
            run.add_warnings([messages.FAILED(error=describe_error(error))])


def refresh_pushed_lists(shop_directory: Path) -> None:
    """Push after an item was hidden, if each run pushes."""
    try:
        if _has_published_lists(shop_directory) and (settings := load_settings(shop_directory)).push.after_run:
            push_lists(shop_directory, settings)
    except ShoprecError as error:
        raise ShoprecError(messages.HIDDEN_BUT_NOT_PUSHED(error=get_error_message(error))) from error


def _has_published_lists(shop_directory: Path) -> bool:
    with open_read_transaction(get_database_path(shop_directory)) as connection:
        return get_publish_time(connection) is not None


def _build_plan(
    shop_directory: Path, settings: PushSettings, catalog: Sequence[StoreProduct], url: str, reset: bool
) -> PushPlan:
    """Map the published lists to product ids, with only the products that the store has on sale now."""
    lengths = {"similar": settings.similar, "bought_together": settings.bought_together}
    with open_read_transaction(get_database_path(shop_directory)) as connection:
        if not (products := match_items(get_platform_ids(connection), catalog)):
            raise ShoprecError(messages.NO_MATCHING_PRODUCT(url=url))
        available_ids = {item_id: product.product_id for item_id, product in products.items() if product.is_available}
        candidates = {
            name: {
                products[item_id].product_id: entries
                for item_id, entries in get_platform_lists(connection, name, available_ids).items()
                if item_id in products
            }
            for name, length in lengths.items()
            if length
        }
        pinned_ids = frozenset(available_ids[item_id] for item_id in get_pinned_ids(connection) & available_ids.keys())
    return PushPlan(build_parent_ids(catalog), candidates, lengths, pinned_ids, reset)
