"""Importing files, crawling sites, and undoing either."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from sqlite3 import Connection
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import pandas as pd

from shoprec.config import Settings, load_settings
from shoprec.config.sources import Source
from shoprec.errors import InputError, RefusedError, UsageError
from shoprec.export.spreadsheet import escape_formula, save_csv
from shoprec.messages import imports as messages
from shoprec.pipeline import ingest
from shoprec.pipeline.ingest import ImportSummary
from shoprec.records.source import Record
from shoprec.services.admin import refresh_exports
from shoprec.services.jobs import open_job_connection
from shoprec.store import undo
from shoprec.store.blocklist import get_lists_version
from shoprec.store.connection import dry_run_transaction, get_database_path, open_read_connection, open_read_transaction


def import_files(
    shop_directory: Path,
    sources: Sequence[str | PathLike[str] | pd.DataFrame],
    dry_run: bool = False,
    wait: bool = False,
    **options: Any,
) -> ImportSummary:
    """Import each file or frame atomically. `wait` queues behind a job, and `options` are those of a `Source`.

    If any is rejected, `RefusedError` is raised after the others have been imported.
    """
    source = ingest.build_source(files="*", **options)
    timezone = load_settings(shop_directory).timezone
    database_path = get_database_path(shop_directory)
    with (
        ingest.materialize_sources(sources) as paths,
        dry_run_transaction(database_path) if dry_run else _open_import(shop_directory, "import", wait) as connection,
    ):
        results = ingest.import_files(connection, dict.fromkeys(paths), source, timezone)
        return _raise_for_errors(ImportSummary.from_results(connection, results))


def crawl_sites(shop_directory: Path, url: str | None = None) -> ImportSummary:
    """Crawl `url`, or every configured site if it is None."""
    settings = load_settings(shop_directory)
    sources = [_find_source(settings, url)] if url else [source for source in settings.sources if source.url]
    if not sources:
        raise UsageError(messages.NO_URL())
    with _open_import(shop_directory, "crawl") as connection:
        results = [ingest.import_site(connection, source, settings.timezone, shop_directory) for source in sources]
        return _raise_for_errors(ImportSummary.from_results(connection, results))


def preview_url(shop_directory: Path, url: str) -> list[Record]:
    """Return the records that a crawl would extract from one page, without storing them."""
    from shoprec.crawler.process import get_source_secrets, preview_page

    settings = load_settings(shop_directory)
    source = _find_source(settings, url)
    secrets = get_source_secrets(shop_directory, source)
    return preview_page(source, str(source.url), timezone=settings.timezone, secrets=secrets)


def undo_import(shop_directory: Path, import_id: int, wait: bool = False) -> int:
    """Undo an import, and return the number of rows that were removed or restored."""
    open_read_connection(get_database_path(shop_directory)).close()  # raises instead of creating a database
    with _open_import(shop_directory, "import --undo", wait) as connection:
        return undo.undo_import(connection, import_id)


def get_unmatched_path(shop_directory: Path) -> Path:
    return get_database_path(shop_directory).with_name("unmatched.csv")


def refresh_unmatched_file(shop_directory: Path) -> None:
    with open_read_transaction(get_database_path(shop_directory)) as connection:
        update_unmatched_file(shop_directory, ImportSummary.from_results(connection, []))


def update_unmatched_file(shop_directory: Path, summary: ImportSummary) -> Path | None:
    """Write the unmatched items as an aliases template and return its path, or delete it if there are none.

    The ids that were typed into the file stay until their items are matched.
    """
    from shoprec.importer.files import read_file

    path = get_unmatched_path(shop_directory)
    typed_ids: dict[str, str] = {}
    if path.exists():
        try:
            for batch in read_file(path, timezone=ZoneInfo("UTC"), kind="aliases").batches:
                typed_ids.update(zip(batch.rows["alias"], batch.rows["item_id"], strict=True))
        except InputError:  # overwriting it would lose the edits
            return None
    if summary.unmatched:
        rows = (row | {"item_id": typed_ids.get(escape_formula(row["alias"]))} for row in summary.unmatched)
        save_csv(path, list(summary.unmatched[0]), (row.values() for row in rows))
        return path
    if not typed_ids:
        path.unlink(missing_ok=True)
    return None


@contextmanager
def _open_import(shop_directory: Path, command: str, wait: bool = False) -> Iterator[Connection]:
    """Yield a job's connection. Afterwards, rewrite the configured exports if availability changed the lists."""
    has_changed_lists = False
    try:
        with open_job_connection(shop_directory, command, wait) as connection:
            lists_version = get_lists_version(connection)
            try:
                yield connection
            finally:
                has_changed_lists = get_lists_version(connection) != lists_version
    finally:
        if has_changed_lists:
            refresh_exports(shop_directory)


def _find_source(settings: Settings, url: str) -> Source:
    """Return a source for `url`, with the selectors and limits of a configured source on the same origin."""
    requested = ingest.build_source(url=url)
    for source in settings.sources:
        if source.url and urlsplit(source.url)[:2] == urlsplit(str(requested.url))[:2]:
            is_same_url = source.url.rstrip("/") == str(requested.url).rstrip("/")
            return source if is_same_url else source.model_copy(update={"url": requested.url, "key_env": None})
    return requested


def _raise_for_errors(summary: ImportSummary) -> ImportSummary:
    if errors := [error for result in summary.loads for error in (result.error, *result.failures) if error]:
        raise RefusedError(messages.ERROR_LIST(errors=errors), summary)
    return summary
