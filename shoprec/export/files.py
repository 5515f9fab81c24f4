"""Validate an export's output path and dispatch to the writer for its format."""

import glob
import os
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from pydantic import ValidationError

from shoprec.config import SETTINGS_FILE_NAME, Settings, format_validation_error
from shoprec.config.atomic import write_atomically
from shoprec.config.serving import ExportSettings
from shoprec.errors import ShoprecError, UsageError
from shoprec.export import mail, platforms, tables
from shoprec.export.atomic import open_output_transaction
from shoprec.messages import get_error_message
from shoprec.messages.runs import EXPORT_FAILED
from shoprec.serving.lookup import NoListsError
from shoprec.store.connection import get_database_path, get_tombstone_path, translate_sqlite_errors
from shoprec.store.event_log.connection import get_log_path
from shoprec.store.hash_key import get_key_path
from shoprec.store.queries import exports

WRITERS = {
    "csv": tables.write_csv_table,
    "json": tables.write_json,
    "sqlite": tables.write_sqlite,
    "woocommerce": platforms.write_woocommerce,
    "shopify": platforms.write_shopify,
    "mail-merge": mail.write_mail_merge,
}


@dataclass(frozen=True)
class ExportResult:
    """An exported file, its row count, and notes for the user."""

    path: Path
    rows: int
    notes: list[str]


def export_lists(
    directory: Path,
    settings: Settings,
    path: str | os.PathLike[str] | None,
    options: Mapping[str, Any],
) -> list[ExportResult]:
    """Export to `path` with `options`, or write all of `settings.exports` if `path` is None."""
    explicit_options = {name: value for name, value in options.items() if value is not None}
    if path is None:
        if explicit_options or not settings.exports:
            raise UsageError("Specify a path, as in `shoprec export lists.csv`, or add [[exports]] to shoprec.toml.")
        results, failures = write_configured_exports(directory, settings)
        if failures:
            raise ShoprecError("\n".join(failures))
        return results
    try:
        export = ExportSettings.model_validate({"path": path, **explicit_options})
    except ValidationError as error:
        raise UsageError(f"Invalid export options: {format_validation_error(error)}.") from None
    return [_write_export(directory, settings, _resolve_paths(export, Path.cwd()))]


def write_configured_exports(directory: Path, settings: Settings) -> tuple[list[ExportResult], list[str]]:
    """Write `settings.exports`. Return the results and a message for each failure."""
    results = []
    failures: list[str] = []
    for export in settings.exports:
        try:
            results.append(_write_export(directory, settings, _resolve_paths(export, directory)))
        except ShoprecError as error:
            failures.append(EXPORT_FAILED(path=str(export.path), error=get_error_message(error)))
    return results, failures


def list_database_files(database_path: Path) -> list[Path]:
    """Return the paths of the database and the event log, with those of their write-ahead logs."""
    paths = database_path, get_log_path(database_path)
    return [Path(f"{path}{suffix}") for path in paths for suffix in ("", "-wal", "-shm")]


def _resolve_paths(export: ExportSettings, base_directory: Path) -> ExportSettings:
    path, *orders = (base_directory / path.expanduser() for path in (export.path, *export.orders))
    return export.model_copy(update={"path": path, "orders": tuple(orders)})


def _write_export(directory: Path, settings: Settings, export: ExportSettings) -> ExportResult:
    target = export.path.resolve()
    with open_output_transaction(get_database_path(directory)) as connection:
        if exports.get_publish_time(connection) is None:
            raise NoListsError
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if conflict := _find_path_conflict(target, connection, directory, settings, export):
                raise UsageError(f"{export.path} {conflict}. Export to another file.")
            with (
                write_atomically(target, private=export.format == "mail-merge") as temporary_path,
                translate_sqlite_errors(target),
            ):
                row_count, notes = WRITERS[export.format](connection, export, temporary_path)
            if export.format == "shopify":
                with write_atomically(snippet_path := target.with_suffix(".liquid")) as temporary_path:
                    temporary_path.write_text(platforms.render_shopify_snippet(target.name), encoding="utf-8")
                notes.append(f"Its snippet is {snippet_path}.")
        except OSError as error:
            raise ShoprecError(f"Cannot write {export.path}: {error.strerror}. Fix the cause and retry.") from error
    return ExportResult(export.path, row_count, notes)


def _find_path_conflict(
    target: Path, connection: Connection, directory: Path, settings: Settings, export: ExportSettings
) -> str | None:
    """Return the reason why `target` must not be written, or None if it is safe."""
    if target.exists() and not target.is_file():
        return "is a directory or a device"
    database_path = get_database_path(directory)
    shop_files = (
        directory / SETTINGS_FILE_NAME,
        get_key_path(database_path),
        get_tombstone_path(database_path),
        *list_database_files(database_path),
    )
    if target in map(Path.resolve, shop_files):
        return "is one of the shop's own files"
    input_paths = [*export.orders, *map(Path, exports.get_imported_paths(connection))]
    if target.exists() and target in map(Path.resolve, input_paths):
        return "is an input file, whose data would be lost"
    for source in settings.sources:
        if source.files and _matches_glob(target, Path(source.files).expanduser(), directory):
            return f"matches the source {source.files!r}, so the next run would import the lists as orders"
    return None


def _matches_glob(target: Path, pattern: Path, directory: Path) -> bool:
    """Return whether `pattern`, relative to `directory`, will match `target` once that file exists."""
    directory_pattern = pattern if pattern.name == "**" else pattern.parent
    directories = map(Path, glob.glob(f"{glob.escape(str(directory)) / directory_pattern}/", recursive=True))  # noqa: PTH207
    return fnmatch(target.name, pattern.name) and target.parent in map(Path.resolve, directories)
