"""Entry points that read a user's file. Its type is detected from its content."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd

from shoprec.config.sources import DateOrder, FileKind
from shoprec.errors import InputError
from shoprec.importer.addresses import build_address_format, extract_addresses
from shoprec.importer.columns import ColumnParser
from shoprec.importer.detection import FormatDetector
from shoprec.importer.formats.declaration import FormatMatch
from shoprec.importer.formats.plain import ORDER_HEADERS, REVIEWS
from shoprec.importer.normalization import RecordNormalizer
from shoprec.messages import get_error_message
from shoprec.messages import imports as messages
from shoprec.parsing import json_reader, xml_reader
from shoprec.parsing.csv_reader import read_csv
from shoprec.parsing.encodings import DecodingError, get_display_name, resolve_codec
from shoprec.parsing.excel_reader import is_workbook, read_workbook
from shoprec.parsing.sheet import HeaderScorer
from shoprec.parsing.streams import MB, InputFile
from shoprec.parsing.strings import clean_text
from shoprec.parsing.table import Table
from shoprec.records.source import OrderStatus, Record, RecordBatch, SourceData, batch_records

MAX_PAGE_BYTES = 32 * MB
HTML_SUFFIXES = {".html", ".htm", ".xhtml"}

_HTML_PREFIX = re.compile(r"\s*<[!?a-zA-Z]")


def read_file(
    path: Path,
    *,
    timezone: ZoneInfo,
    kind: FileKind | None = None,
    columns: Mapping[str, str] = {},
    item: str | None = None,
    dates: DateOrder | None = None,
    encoding: str | None = None,
    statuses: Mapping[str, OrderStatus] = {},
) -> SourceData:
    """Return the records in `path` as lazy batches. The file is opened when they are first read.

    `columns` maps a field to its column name, or to "" to ignore the field. `encoding` overrides encoding detection.
    `statuses` maps the shop's own order statuses to placed, cancelled or refunded.
    """
    source_data = SourceData(str(path))
    file = InputFile(path, resolve_codec(encoding) if encoding else None)
    detector = FormatDetector(kind, columns, item.strip() if item else None)
    source_data.batches = _FileReader(file, source_data, detector, timezone, dates, statuses).iterate_batches()
    return source_data


def read_texts(path: Path) -> list[str]:
    """Return the `text` column of a table, with one string per row, including blank rows."""
    detector = FormatDetector()

    def find_text_column(header: Iterable[str]) -> int | None:
        return detector.match_columns(REVIEWS, list(header)).column_indexes.get("text")

    def score_header(header: Sequence[str]) -> int:
        return 0 if find_text_column(header) is None else detector.score_header(header)

    with _add_path_to_errors(path):
        for table in read_tables(InputFile(path), score_header, keep_all_rows=True):
            if find_text_column(table.header) is not None:
                chunks = table.iterate_chunks(Counter())
                columns = (chunk.iloc[:, find_text_column(chunk.columns) or 0] for chunk in chunks)
                return [clean_text(text) or "" for column in columns for text in column]
        raise InputError(messages.NO_TEXT_COLUMN())


def read_addresses(path: Path) -> pd.DataFrame:
    """Return `user_id` (or NA), `email` and `declined` (marketing mail) from a table of orders, reviews or users."""
    detector = FormatDetector()
    frames: list[pd.DataFrame] = []
    with _add_path_to_errors(path):
        for table in read_tables(InputFile(path), detector.score_header):
            file_format = build_address_format(detector.get_user_format(table.header))
            if detector.match_columns(file_format, table.header).fields:
                parser = ColumnParser(table, file_format, detector, ZoneInfo("UTC"), None)
                frames += map(extract_addresses, parser.iterate_chunks(Counter()))
        if not any(map(len, frames)):
            raise InputError(messages.NO_ADDRESSES())
    return pd.concat(frames).drop_duplicates(ignore_index=True)


@contextmanager
def _add_path_to_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        message = get_error_message(error)
        raise InputError(
            message if message.startswith(f"{path.name} ") else messages.FILE_ERROR(path=path, error=message)
        ) from None


def read_tables(file: InputFile, score_header: HeaderScorer, *, keep_all_rows: bool = False) -> list[Table]:
    """Return the tables of a workbook, a CSV file or a JSON file."""
    if is_workbook(file):
        sheets = read_workbook(file, score_header)
    elif not json_reader.is_json(file):
        sheets = [read_csv(file, score_header)]
    elif json_reader.is_json_lines(file):
        return [json_reader.read_json_lines_table(file)]
    else:
        return json_reader.find_tables(json_reader.read_json(file), score_header)
    return [Table.from_sheet(sheet, keep_all_rows=keep_all_rows) for sheet in sheets]


@dataclass
class _FileReader:
    """Reads one file, and records its format, skipped rows and problems in `source_data`.

    `saved_responses` is imported lazily, because tables do not need the page extractor.
    """

    file: InputFile
    source_data: SourceData
    detector: FormatDetector
    timezone: ZoneInfo
    date_order: DateOrder | None
    statuses: Mapping[str, OrderStatus]

    def iterate_batches(self) -> Iterator[RecordBatch]:
        with _add_path_to_errors(self.file.path):
            if is_workbook(self.file):
                yield from self._convert_tables(read_tables(self.file, self.detector.score_header))
                return
            try:
                yield from self._read_text_file()
            except DecodingError as error:
                raise InputError(messages.ENCODING_ERROR(error=get_error_message(error))) from None
            self.source_data.encoding = get_display_name(self.file.codec)

    def _read_text_file(self) -> Iterator[RecordBatch]:
        file, score_header = self.file, self.detector.score_header
        if xml_reader.is_xml(file):
            return self._convert_tables([self._read_feed()])
        if HTML_SUFFIXES & set(map(str.lower, file.path.suffixes[-2:])) or _HTML_PREFIX.match(
            file.read_text_prefix(1000)
        ):
            return batch_records(self._read_page())
        if not json_reader.is_json(file):
            sheet = read_csv(file, score_header, get_dialect=self.detector.get_dialect)
            return self._convert_tables([Table.from_sheet(sheet)])
        if json_reader.is_json_lines(file):
            _, first_value = next(json_reader.iterate_json_lines(file))
            if not self._is_response(first_value):
                return self._convert_tables([json_reader.read_json_lines_table(file)])
            return batch_records(self._read_response_lines())
        document = json_reader.read_json(file)
        if (records := self._parse_response(document)) is None:
            return self._convert_tables(json_reader.find_tables(document, score_header))
        return batch_records(records)

    def _read_feed(self) -> Table:
        from shoprec.importer.saved_responses import apply_declared_encoding

        self.file = apply_declared_encoding(self.file)
        return xml_reader.read_feed(self.file)

    def _read_page(self) -> list[Record]:
        from shoprec.importer.saved_responses import apply_declared_encoding, parse_page

        self.file = apply_declared_encoding(self.file)
        html = self.file.read_text(MAX_PAGE_BYTES)
        records = parse_page(html, self.file.path.name, timezone=self.timezone, item_id=self.detector.item_id)
        if not records:
            raise InputError(messages.NO_PRODUCT_ON_PAGE())
        self.source_data.format_name = "saved page"
        return records

    def _read_response_lines(self) -> Iterator[Record]:
        from shoprec.importer.saved_responses import ChallengeResponseError

        challenge_error = None
        for _, value in json_reader.iterate_json_lines(self.file):
            try:
                records = self._parse_response(value)
            except ChallengeResponseError as error:
                self.source_data.skipped[messages.CHALLENGE_RESPONSE()] += 1
                challenge_error, records = error, []
            if records is None:
                self.source_data.skipped[messages.NOT_A_RESPONSE()] += 1
            yield from records or ()
        if challenge_error and not self.source_data.format_name:
            raise challenge_error

    def _is_response(self, value: object) -> bool:
        from shoprec.importer.saved_responses import ChallengeResponseError

        try:
            return self._parse_response(value) is not None
        except ChallengeResponseError:
            return True

    def _parse_response(self, value: object) -> list[Record] | None:
        """Return the records in a platform's API response, or None if `value` must be read as a table."""
        from shoprec.importer.saved_responses import parse_response

        if self.detector.column_mapping:
            return None
        result = parse_response(value, self.file.path.name, item_id=self.detector.item_id, statuses=self.statuses)
        if result is None:
            return None
        self.source_data.format_name, records = result
        return records

    def _convert_tables(self, tables: list[Table]) -> Iterator[RecordBatch]:
        detector, source_data = self.detector, self.source_data
        matches = [detector.detect_format(table) for table in tables]
        if not any(matches):
            raise detector.build_error(max((table.header for table in tables), key=detector.score_header, default=[]))
        source_data.format_name = ", ".join(dict.fromkeys(match.file_format.name for match in matches if match))
        for table, match in zip(tables, matches, strict=True):
            if match is None:
                source_data.problems.append(messages.SHEET_SKIPPED(sheet=table.name))
                continue
            self._report_columns(table, match, f"{table.name}: " if len(tables) > 1 else "")
            parser = ColumnParser(table, match.file_format, detector, self.timezone, self.date_order, self.statuses)
            normalizer = RecordNormalizer(match.file_format, detector.item_id, source_data.skipped)
            is_empty = True
            for batch in normalizer.iterate_batches(parser.iterate_chunks(source_data.skipped)):
                is_empty = False
                yield batch
            if normalizer.unknown_statuses and is_empty:
                raise InputError(normalizer.describe_unknown_statuses())
            if normalizer.unknown_statuses:
                source_data.problems.append(normalizer.describe_unknown_statuses())

    def _report_columns(self, table: Table, match: FormatMatch, prefix: str) -> None:
        self.source_data.mapping |= {prefix + name: column for name, column in match.get_mapping(table.header).items()}
        self.source_data.unread_columns += [prefix + column for column in match.get_unread_columns(table.header)]
        if match.file_format is ORDER_HEADERS:
            self.source_data.problems.append(messages.ORDER_HEADERS_ONLY())
