"""The collect stage, which imports files and crawled sites into the store."""

import glob
import hashlib
import logging
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from sqlite3 import Connection
from tempfile import TemporaryDirectory
from typing import Any, Self
from zoneinfo import ZoneInfo

import pandas as pd
from pydantic import ValidationError

from shoprec.config import Settings, format_validation_error, load_settings
from shoprec.config.sources import Source
from shoprec.errors import InputError, UsageError
from shoprec.messages import get_error_message
from shoprec.messages import imports as messages
from shoprec.messages.runs import DELISTING_SKIPPED, NO_MATCHING_FILE, SOURCE_PROBLEM
from shoprec.messages.sources import INVALID_SOURCE
from shoprec.messages.tasks import CRAWLING, READING_FILE, ROWS_READ
from shoprec.records.source import RecordBatch, SourceData
from shoprec.store.connection import Row, get_connection_path
from shoprec.store.event_log.checkouts import link_checkouts
from shoprec.store.identity.catalog import get_unmatched_items, refresh_sale_prices
from shoprec.store.loader import ImportResult, Loader, open_loader
from shoprec.store.queries.health import get_source_state

EXCEL_LOCK_FILE_PREFIX = "~$"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportSummary:
    """The result of importing several files or sites."""

    loads: list[ImportResult]
    unmatched: list[Row]
    """The items that orders and reviews reference and the catalog lacks, as rows of an aliases file."""

    @classmethod
    def from_results(cls, connection: Connection, results: list[ImportResult]) -> Self:
        return cls(results, get_unmatched_items(connection))


def build_source(**options: Any) -> Source:
    """Validate `options` as a `Source`, raising `UsageError` if they are invalid."""
    try:
        return Source(**options)
    except ValidationError as error:
        raise UsageError(INVALID_SOURCE(error=format_validation_error(error))) from None


@contextmanager
def materialize_sources(sources: Sequence[str | PathLike[str] | pd.DataFrame]) -> Iterator[list[Path]]:
    """Yield a path for each source. A frame is written to a temporary CSV file, so that it is parsed like a file."""
    if not sources:
        raise UsageError(messages.NO_FILES())
    with TemporaryDirectory(prefix="shoprec-") as temporary_directory:
        paths = []
        for number, source in enumerate(sources, 1):
            if isinstance(source, pd.DataFrame):
                paths.append(Path(temporary_directory, f"frame-{number}.csv"))
                source.to_csv(paths[-1], index=False, encoding="utf-8-sig")
            else:
                paths.append(Path(source).expanduser())
        yield paths


def import_configured_sources(connection: Connection, shop_directory: Path, settings: Settings) -> list[ImportResult]:
    """Import each of `settings.sources`. A failure is reported in its result and does not stop the others."""
    results = []
    for source in settings.sources:
        if source.files is None:
            results.append(import_site(connection, source, settings.timezone, shop_directory))
        else:
            results += _import_changed_files(connection, shop_directory, source, settings.timezone)
    refresh_sale_prices(connection)
    return results


def import_site(connection: Connection, source: Source, timezone: ZoneInfo, shop_directory: Path) -> ImportResult:
    """Crawl or sync `source.url`, and load its records. The caller must hold the job lock."""
    from shoprec.crawler.process import crawl_source, get_source_secrets

    url, work_directory = str(source.url), get_connection_path(connection).with_name("crawling")
    logger.info(CRAWLING(url=url))
    # The buffered records contain e-mail addresses, so the directory is private and a killed crawl's is deleted too.
    shutil.rmtree(work_directory, ignore_errors=True)
    work_directory.mkdir(0o700)
    try:
        if source.is_shopify_admin:
            source_data = _sync_shopify_store(connection, source, shop_directory, work_directory)
        else:
            state, secrets = get_source_state(connection, url), get_source_secrets(shop_directory, source)
            source_data = crawl_source(
                source, timezone=timezone, state=state, work_directory=work_directory, secrets=secrets
            )
        with open_loader(connection) as loader:
            return loader.load_source(source_data)
    except InputError as error:
        return ImportResult(url, error=get_error_message(error))
    finally:
        shutil.rmtree(work_directory, ignore_errors=True)


def import_files(
    connection: Connection, states_by_path: Mapping[Path, str | None], source: Source, timezone: ZoneInfo
) -> list[ImportResult]:
    """Import files with the options of `source`, storing each file's state for change detection in later runs."""
    with open_loader(connection) as loader:
        results = [_import_file(loader, path, source, timezone, state) for path, state in states_by_path.items()]
        if source.complete and any(result.error for result in results):
            results[-1].problems.append(DELISTING_SKIPPED())
        elif source.complete:
            loader.delist_missing_items(results[-1])
    return results


def _sync_shopify_store(
    connection: Connection, source: Source, shop_directory: Path, work_directory: Path
) -> SourceData:
    """Read the store, and link its orders to their visitors before the cursor passes them."""
    from shoprec.crawler.shopify_admin.sync import get_source_name, sync_store

    state, public_url = (
        get_source_state(connection, get_source_name(source)),
        load_settings(shop_directory).serve.public_url,
    )
    result = sync_store(source, shop_directory, state=state, public_url=public_url, work_directory=work_directory)
    link_checkouts(connection, result.purchases_by_checkout)
    return result.source_data


def _import_changed_files(
    connection: Connection, shop_directory: Path, source: Source, timezone: ZoneInfo
) -> list[ImportResult]:
    """Import the changed files that match `source.files`, oldest first so that the later catalog takes precedence.

    If `source.complete` is set, any change imports all of its files again.
    """
    pattern = str(Path(str(source.files)).expanduser())
    names = glob.glob(pattern, root_dir=shop_directory, recursive=True)  # noqa: PTH207
    matches = (shop_directory / name for name in names)
    paths = [path for path in matches if path.is_file() and not path.name.startswith(EXCEL_LOCK_FILE_PREFIX)]
    if not paths:
        return [ImportResult(pattern, error=NO_MATCHING_FILE(pattern=source.files))]
    paths.sort(key=lambda path: (path.stat().st_mtime, path))
    # The file count is part of a complete source's state, so that deleting a file counts as a change.
    options_state = source.model_dump_json(exclude_defaults=True) + (f" of {len(paths)}" if source.complete else "")
    states = {path: _compute_file_digest(path) + options_state for path in paths}
    changed_states = {
        path: state for path, state in states.items() if state != get_source_state(connection, str(path.resolve()))
    }
    if not changed_states:
        return []
    try:
        return import_files(connection, states if source.complete else changed_states, source, timezone)
    except InputError as error:
        return [ImportResult(pattern, error=SOURCE_PROBLEM(source=source.files, problem=get_error_message(error)))]


def _compute_file_digest(path: Path) -> str:
    """Return the file's SHA-256, or "" if it is unreadable. Importing the file then reports the error."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _import_file(loader: Loader, path: Path, source: Source, timezone: ZoneInfo, state: str | None) -> ImportResult:
    from shoprec.importer.files import read_file

    logger.info(READING_FILE(path=str(path)))
    source_data = read_file(
        path,
        timezone=timezone,
        kind=source.kind,
        columns=source.map,
        item=source.item,
        dates=source.dates,
        encoding=source.encoding,
        statuses=source.statuses,
    )
    source_data.source, source_data.state = str(path.resolve()), state
    source_data.batches = _log_progress(source_data.batches, path.name)
    try:
        return loader.load_source(source_data)
    except InputError as error:
        return ImportResult(source_data.source, error=get_error_message(error))


def _log_progress(batches: Iterable[RecordBatch], file_name: str) -> Iterator[RecordBatch]:
    """Yield `batches`, and log each further batch of the file's first record type. A small file has none."""
    row_counts = Counter[type]()
    for batch in batches:
        is_further_batch = batch.record_type is next(iter(row_counts), None)
        row_counts[batch.record_type] += len(batch.rows)
        if is_further_batch:
            logger.info(ROWS_READ(row_count=row_counts[batch.record_type], name=file_name))
        yield batch
