"""How a file would be read: its format, columns, mapping and first records. Nothing is stored."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from shoprec.config.sources import FileKind, Source
from shoprec.errors import InputError, UsageError
from shoprec.importer.detection import FormatDetector
from shoprec.importer.files import read_file, read_tables
from shoprec.importer.formats.plain import EVENTS, ORDER_HEADERS, PLAIN_FORMATS
from shoprec.messages import get_error_message
from shoprec.messages.formats import describe_format
from shoprec.parsing.encodings import resolve_codec
from shoprec.parsing.streams import InputFile
from shoprec.records.fields import StoredMessage
from shoprec.records.source import RecordBatch, SourceData

SAMPLE_ROW_COUNT = 5
MAX_READ_ROWS = 200_000
MAX_VALUE_LENGTH = 80
MAX_STATUS_COUNT = 20
TIME_FIELDS = ("time", "modified_at", "launched_at", "sale_starts_at", "sale_ends_at")
STAR_COUNT_FIELDS = tuple(f"stars_{stars}" for stars in range(1, 6))
INTERNAL_FIELDS = ("written_time", "named_by", "platform", "avatar", "categories", "has_untracked_variant")
FORMATS_BY_KIND = {file_format.kind: file_format for file_format in PLAIN_FORMATS if file_format is not ORDER_HEADERS}


@dataclass
class FilePreview:
    """The result of `preview_file`. `columns` is empty unless the file is one table whose mapping can be changed."""

    error: StoredMessage | None = None
    kind: FileKind | None = None
    format_name: StoredMessage = ""
    encoding: str = ""
    mapping: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)  # an example value by column name
    statuses: list[str] = field(default_factory=list)  # the values of the order status column
    row_counts: Counter[str] = field(default_factory=Counter)  # by the name of the record type
    samples: dict[str, list[dict[str, str]]] = field(default_factory=dict)  # likewise
    is_truncated: bool = False  # reading stopped after `MAX_READ_ROWS`
    skipped: list[tuple[StoredMessage, int]] = field(default_factory=list)
    problems: list[StoredMessage] = field(default_factory=list)


def preview_file(path: Path, source: Source, timezone: ZoneInfo) -> FilePreview:
    """Read the start of `path` with the options of `source`. A file that cannot be imported sets `error`."""
    preview, source_data = FilePreview(kind=source.kind), SourceData(str(path))
    options = source.model_dump(include={"kind", "item", "dates", "encoding", "statuses"})
    try:
        source_data = read_file(path, timezone=timezone, columns=source.map, **options)
        for batch in source_data.batches:
            if preview.row_counts.total() >= MAX_READ_ROWS:
                preview.is_truncated = True
                break
            record_name = batch.record_type.__name__.lower()
            preview.row_counts[record_name] += len(batch.rows)
            if not preview.samples.get(record_name):
                preview.samples[record_name] = _format_samples(batch, timezone)
    except (InputError, UsageError) as error:
        preview.error = get_error_message(error)
    preview.format_name, preview.encoding = describe_format(source_data.format_name), source_data.encoding
    preview.mapping, preview.problems = source_data.mapping, source_data.problems
    preview.skipped = list((+source_data.skipped).items())
    if preview.mapping or preview.error:
        with suppress(InputError, UsageError):
            _describe_table(preview, path, source)
    return preview


def _describe_table(preview: FilePreview, path: Path, source: Source) -> None:
    """Add the columns of the file's only table, and the closest kind and mapping if it matches no format."""
    detector = FormatDetector(source.kind, source.map, source.item)
    file = InputFile(path, resolve_codec(source.encoding) if source.encoding else None)
    tables = read_tables(file, detector.score_header)
    if len(tables) != 1:
        return
    table, chunk, match = tables[0], pd.DataFrame(), None
    with suppress(InputError):
        chunk = next(table.iterate_chunks(Counter()), chunk)
    with suppress(InputError):
        match = detector.detect_format(table)
    if match is None and preview.mapping:  # such as an XML feed
        return
    formats = (
        [FORMATS_BY_KIND[source.kind]] if source.kind else [EVENTS, *reversed(FORMATS_BY_KIND.values())]
    )  # by priority
    candidates = (detector.match_columns(file_format, table.header) for file_format in formats)
    match = match or max(candidates, key=lambda candidate: len(candidate.fields))
    preview.kind, preview.mapping = match.file_format.kind, match.get_mapping(table.header)

    values_by_column = {" ".join(str(name).split()): values for name, values in list(chunk.items())[::-1]}
    for name in filter(None, (" ".join(name.split()) for name in table.header)):
        preview.columns[name] = _shorten_text(next(filter(None, values_by_column.get(name, ())), ""))
    if preview.kind == "events" and (values := values_by_column.get(preview.mapping.get("status", ""))) is not None:
        preview.statuses = [status for status in values.value_counts().index[:MAX_STATUS_COUNT] if status.strip()]


def _format_samples(batch: RecordBatch, timezone: ZoneInfo) -> list[dict[str, str]]:
    rows = batch.rows.head(SAMPLE_ROW_COUNT).drop(columns=[*INTERNAL_FIELDS, *STAR_COUNT_FIELDS], errors="ignore")
    return [
        {str(name): _format_value(str(name), value, timezone) for name, value in row.items()}
        for row in rows.dropna(axis="columns", how="all").to_dict("records")
    ]


def _format_value(name: str, value: Any, timezone: ZoneInfo) -> str:
    if pd.isna(value):
        return ""
    if name in TIME_FIELDS:
        return f"{pd.Timestamp(int(value), unit='s', tz=timezone):%Y-%m-%d %H:%M}"
    if isinstance(value, bool):
        return "✓" if value else "✗"
    return f"{value:.10g}" if isinstance(value, float) else _shorten_text(str(value))


def _shorten_text(text: str) -> str:
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[: MAX_VALUE_LENGTH - 1]}…"
