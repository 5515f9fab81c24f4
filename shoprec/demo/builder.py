"""Build the demo shop: write its orders and visits, crawl its site and run the job."""

import csv
import logging
from collections.abc import Sequence
from dataclasses import astuple, fields
from datetime import UTC, datetime
from pathlib import Path

from shoprec.config import SETTINGS_FILE_NAME
from shoprec.config.sources import Source
from shoprec.demo.site import SELECTORS, render_pages, serve_pages
from shoprec.demo.synthetic import OrderLine, SessionEvent, SyntheticShop, read_resource
from shoprec.demo.traffic import TRAFFIC_PERIOD, generate_traffic
from shoprec.errors import ShoprecError
from shoprec.pipeline.ingest import import_site
from shoprec.pipeline.lock import ProcessLock
from shoprec.pipeline.report import RunReport
from shoprec.services.jobs import open_job_connection
from shoprec.shop import Shop
from shoprec.store.event_log.appending import append_events
from shoprec.store.event_log.connection import get_log_path, open_event_log
from shoprec.store.revenue.experiments import set_active_holdout

NOTICE_FILE_NAME = "MADE-UP.txt"  # also identifies a directory created by an earlier demo, so the name must not change
NOTICE = """\
`shoprec demo` created this directory. Every product, shopper, visit, click, order and review in it is synthetic.
Running the demo again replaces its data. Keep a real shop in a separate directory.
"""

logger = logging.getLogger(__name__)


def build_demo_shop(directory: Path) -> RunReport:
    """Create or rebuild the demo shop in `directory`. An existing settings file is preserved."""
    shop, synthetic_shop = Shop(directory), SyntheticShop(datetime.now(UTC))
    _prepare_directory(shop, synthetic_shop)
    _write_rows(shop.folder / "exports" / "orders.csv", synthetic_shop.order_lines)
    _write_rows(shop.folder / "exports" / "synthetic-visits.csv", synthetic_shop.session_events)

    logger.info("Serving a synthetic shop with %d products on loopback", len(synthetic_shop.products))
    with serve_pages(render_pages(synthetic_shop)) as url, open_job_connection(shop.folder, "demo") as connection:
        result = import_site(connection, Source(url=url, selectors=SELECTORS), shop.settings.timezone, shop.folder)
    if error := result.error or " ".join(result.problems):
        raise ShoprecError(f"The demo could not crawl its own site. {error}")
    _log_traffic(shop, synthetic_shop)
    return shop.run(notify=False)


def _log_traffic(shop: Shop, synthetic_shop: SyntheticShop) -> None:
    """Start the configured experiment at the beginning of the synthetic traffic, and append that to the event log."""
    with open_job_connection(shop.folder, "demo") as connection, open_event_log(shop.database) as log:
        start_time = (synthetic_shop.now - TRAFFIC_PERIOD).timestamp()
        set_active_holdout(connection, shop.settings.experiment.holdout, start_time)
        append_events(log.connection, list(generate_traffic(synthetic_shop)))


def _prepare_directory(shop: Shop, synthetic_shop: SyntheticShop) -> None:
    """Initialize the shop directory, which must be missing, empty, or an earlier demo without real products."""
    directory, hint = shop.folder, "Specify a new directory: `shoprec demo DIR`."
    is_in_use = directory.exists() and (directory.is_file() or any(directory.iterdir()))
    if is_in_use and not (directory / NOTICE_FILE_NAME).is_file():
        raise ShoprecError(f"{directory} is already in use, and the demo overwrites nothing. {hint}")
    if shop.database.exists():
        if set(shop.query("select item_id from products")["item_id"]) - set(synthetic_shop.products):
            raise ShoprecError(f"{directory} contains products that are not the demo's, so it is unchanged. {hint}")
        with ProcessLock(directory).acquire("demo", wait=False):
            for path in shop.database, get_log_path(shop.database):
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{path}{suffix}").unlink(missing_ok=True)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / NOTICE_FILE_NAME).write_text(NOTICE, encoding="utf-8")
    if not (directory / SETTINGS_FILE_NAME).exists():
        (directory / SETTINGS_FILE_NAME).write_text(read_resource(SETTINGS_FILE_NAME), encoding="utf-8")


def _write_rows(path: Path, rows: Sequence[OrderLine] | Sequence[SessionEvent]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(column.name for column in fields(rows[0]))
        writer.writerows(map(astuple, rows))
