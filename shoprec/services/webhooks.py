"""Webhooks: their secrets, the queueing and application of deliveries, and their faults."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from sqlite3 import Connection

from shoprec.config import Settings
from shoprec.config.secrets import get_or_create_secret, get_secret
from shoprec.errors import InputError, ShoprecError
from shoprec.messages import Message, get_error_message
from shoprec.messages.webhooks import DELIVERIES_MISSING, DELIVERY_FAILED, PAYLOAD_MALFORMED, STATUS_UNKNOWN
from shoprec.records.deliveries import Delivery, Platform
from shoprec.records.source import OrderStatus
from shoprec.store.blocklist import get_lists_version
from shoprec.store.connection import (
    begin_transaction,
    connect_read_only,
    fetch_value,
    get_database_path,
    get_metadata,
    open_read_transaction,
    open_write_connection,
    translate_sqlite_errors,
)
from shoprec.store.event_log import deliveries
from shoprec.store.event_log.connection import get_log_path, open_event_log
from shoprec.store.event_log.queries import PRODUCT_CURSOR_KEY
from shoprec.store.identity.users import UserResolver

SECRET_NAME = "SHOPREC_WEBHOOK_SECRET"
SHOPIFY_SECRET_NAME = "SHOPREC_SHOPIFY_WEBHOOK_SECRET"
STATUS_TOPIC_PREFIX = "order: "  # failures due to a custom status are counted per status, until a source maps it
MAX_DELIVERY_LAG = timedelta(days=1)
MAX_SILENCE = timedelta(days=30)  # after which the webhooks count as removed on purpose


def get_webhook_secret(shop_directory: Path) -> str:
    """Return the secret to enter in WooCommerce. A generated one is alphanumeric, since WooCommerce decodes HTML."""
    return get_or_create_secret(shop_directory, SECRET_NAME)


def list_signing_secrets(shop_directory: Path, settings: Settings, platform: Platform) -> list[str]:
    """Return the secrets that may have signed a delivery of `platform`."""
    names = [SECRET_NAME]
    if platform == "Shopify":
        names += [SHOPIFY_SECRET_NAME, *filter(None, (source.client_secret_env for source in settings.sources))]
    return [secret for name in names if (secret := get_secret(shop_directory, name))]


def queue_delivery(
    shop_directory: Path, settings: Settings, platform: Platform, topic: str, body: bytes, observed_at: float
) -> bool:
    """Commit a verified delivery to the queue. Return False if it is ignored, and raise if it is malformed."""
    from shoprec.platforms.woocommerce_webhooks import UnknownStatusError

    if not (database_path := get_database_path(shop_directory)).exists():
        with open_write_connection(database_path):  # creates the hash key
            pass
    try:
        delivery = _parse_delivery(settings, platform, topic, body, observed_at)
        with _lock_log(shop_directory) as log, open_read_transaction(database_path) as connection:
            deliveries.clear_failure(log, platform, topic)
            return bool(delivery and deliveries.enqueue_delivery(log, UserResolver(connection), delivery))
    except UnknownStatusError as error:  # an error response would make WooCommerce disable the webhook
        record_failure(shop_directory, platform, f"{STATUS_TOPIC_PREFIX}{error}", STATUS_UNKNOWN(status=str(error)))
        return False
    except (InputError, deliveries.QueueFullError) as error:
        record_failure(shop_directory, platform, topic, get_error_message(error))
        raise


def record_failure(shop_directory: Path, platform: str, topic: str, reason: str, count: int = 1) -> None:
    """Record failed deliveries for `status`. An empty `platform` denotes the failure to apply queued ones."""
    if get_database_path(shop_directory).exists():
        with _lock_log(shop_directory) as log:
            deliveries.record_failure(log, platform, topic, reason, count)


def apply_product_deliveries(shop_directory: Path) -> None:
    """Apply the queued product changes, if any, to the catalog, the lists and the configured exports."""
    database_path = get_database_path(shop_directory)
    if not (database_path.exists() and get_log_path(database_path).exists()):
        return
    with open_read_transaction(database_path) as connection, _read_log(shop_directory) as log:
        if log is None:
            return
        cursor = get_metadata(connection, PRODUCT_CURSOR_KEY) or 0
        has_deliveries = any(deliveries.select_deliveries(log, ("product",), cursor))
        has_failed = any(not failure["platform"] for failure in deliveries.get_failures(log))
    if not (has_deliveries or has_failed):
        return
    from shoprec.pipeline import webhooks
    from shoprec.services.admin import refresh_exports

    with open_write_connection(database_path) as connection:
        lists_version = get_lists_version(connection)
        webhooks.apply_product_deliveries(connection)
        has_changed_lists = get_lists_version(connection) != lists_version
    if has_changed_lists or has_failed:
        refresh_exports(shop_directory)
    if has_failed:
        with _lock_log(shop_directory) as log:
            deliveries.clear_failure(log, "", "")


def find_webhook_faults(shop_directory: Path, settings: Settings) -> list[str]:
    """Describe the topics whose latest deliveries failed, or why the queue is unreadable."""
    resolved_topics = {f"{STATUS_TOPIC_PREFIX}{name}" for name in _merge_statuses(settings)}
    try:
        with _read_log(shop_directory) as log:
            failures = deliveries.get_failures(log) if log else []
    except ShoprecError as error:
        return [get_error_message(error)]
    failures = [failure for failure in failures if failure["topic"] not in resolved_topics]
    return [DELIVERY_FAILED(**failure) if failure["platform"] else failure["reason"] for failure in failures]


def find_webhook_warnings(shop_directory: Path, newest_order_time: datetime | None) -> list[Message]:
    """Describe the platforms that have stopped delivering orders, as each does after repeated failures."""
    if newest_order_time is None:
        return []
    times = {}
    with suppress(ShoprecError), _read_log(shop_directory) as log:  # `find_webhook_faults` reports the error
        times = deliveries.get_last_order_times(log) if log else {}
    return [
        DELIVERIES_MISSING(platform=platform, day=f"{datetime.fromtimestamp(last, newest_order_time.tzinfo):%Y-%m-%d}")
        for platform, last in times.items()
        if time.time() - MAX_SILENCE.total_seconds() < last < (newest_order_time - MAX_DELIVERY_LAG).timestamp()
    ]


def _parse_delivery(
    settings: Settings, platform: Platform, topic: str, body: bytes, observed_at: float
) -> Delivery | None:
    from shoprec.platforms import shopify_webhooks, woocommerce_webhooks

    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise InputError(PAYLOAD_MALFORMED())
    if platform == "Shopify":
        return shopify_webhooks.parse_delivery(topic, payload, observed_at)
    return woocommerce_webhooks.parse_delivery(topic, payload, observed_at, _merge_statuses(settings))


def _merge_statuses(settings: Settings) -> dict[str, OrderStatus]:
    return {name: status for source in settings.sources for name, status in source.statuses.items()}


@contextmanager
def _lock_log(shop_directory: Path) -> Iterator[Connection]:
    with (
        open_event_log(get_database_path(shop_directory)) as log,
        log.lock_writes(),
        begin_transaction(log.connection),
    ):
        yield log.connection


@contextmanager
def _read_log(shop_directory: Path) -> Iterator[Connection | None]:
    """Yield a read-only connection, which takes no lock, or None until the log and its tables exist."""
    if not (path := get_log_path(get_database_path(shop_directory))).exists():
        yield None
        return
    with translate_sqlite_errors(path), closing(connect_read_only(path)) as log:
        yield log if fetch_value(log, "pragma user_version") else None
