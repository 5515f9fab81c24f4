"""Detection of a table's format and column mapping from its header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, lru_cache

from shoprec.config.sources import FileKind
from shoprec.errors import InputError, UsageError
from shoprec.importer.evidence import check_kind, check_line_index
from shoprec.importer.formats import PLATFORM_FORMATS
from shoprec.importer.formats.declaration import FileFormat, FormatMatch
from shoprec.importer.formats.plain import (
    COMMENT_COLUMNS,
    EVENTS,
    ORDER_HEADERS,
    PLAIN_FORMATS,
    PRODUCTS,
    RATING_COLUMNS,
    REVIEWS,
    TAGS,
)
from shoprec.messages import imports as messages
from shoprec.messages.formats import describe_format
from shoprec.messages.redaction import quote_input
from shoprec.parsing.csv_reader import CsvDialect
from shoprec.parsing.strings import normalize_name
from shoprec.parsing.table import Table

SINGLE_ITEM_KINDS = ("tags", "reviews", "events")  # kinds in which --item can replace the item_id column

_BRACKETED_TEXT = re.compile(r"[(（\[【](?!.*(?:total|总|合计)).*[)）\]】]", re.IGNORECASE)
_PURCHASE_FIELDS = {"quantity", "price", "line_total", "event"}


@dataclass(frozen=True)
class FormatDetector:
    """Matches headers to formats, subject to the user's --kind, --map and --item options."""

    kind: FileKind | None = None
    column_mapping: Mapping[str, str] = field(default_factory=dict)
    item_id: str | None = None

    def __post_init__(self) -> None:
        formats = self._filter_by_kind(PLAIN_FORMATS)
        valid_fields = sorted({name for file_format in formats for name in file_format.columns})
        for name in self.column_mapping.keys() - valid_fields:
            suggestions = get_close_matches(name, valid_fields, n=2)
            advice = (
                messages.SUGGESTED_FIELDS(names=suggestions)
                if suggestions
                else messages.VALID_FIELDS(names=valid_fields)
            )
            if self.kind:
                raise UsageError(
                    messages.UNKNOWN_FIELD_OF_KIND(field=name, kind=describe_format(self.kind), advice=advice)
                )
            raise UsageError(messages.UNKNOWN_FIELD(field=name, advice=advice))

    def score_header(self, header: Sequence[str]) -> int:
        """Count the values in `header` that are recognized or mapped column names."""
        mapped_names = {normalize_name(column) for column in self.column_mapping.values() if column}
        return len((_collect_column_names() | mapped_names) & _index_header(tuple(header)).keys())

    def get_dialect(self, header: Sequence[str]) -> CsvDialect:
        return next((match.file_format.dialect for match in self._find_matches(header)), CsvDialect())

    def detect_format(self, table: Table) -> FormatMatch | None:
        """Return the highest-priority format that `table` satisfies. Raise `InputError` if its meaning is ambiguous."""
        if not (matches := self._find_matches(table.header)):
            return None
        match = self._select_match(matches, table.header)
        if not self.kind:
            check_kind(match, table.header)
        if "item_id" not in self.column_mapping:
            check_line_index(match, table)
        return match

    def get_user_format(self, header: Sequence[str]) -> FileFormat:
        """Return a format whose `user_id` and `email` columns apply to `header`."""
        formats = (match.file_format for match in self._find_matches(header))
        return next((candidate for candidate in formats if candidate.kind in ("events", "reviews")), REVIEWS)

    def match_columns(self, file_format: FileFormat, header: Sequence[str]) -> FormatMatch:
        """Assign the columns of `header` to the fields of `file_format`. `column_mapping` takes precedence."""
        header_indexes = _index_header(tuple(header))
        column_indexes = {
            name: header_indexes[normalize_name(column)]
            for name, column in self.column_mapping.items()
            if column and normalize_name(column) in header_indexes
        }
        order_lines: dict[int, dict[str, int]] = {}
        for name, alternatives in file_format.columns.items():
            if name in self.column_mapping:
                continue
            if "{n}" in alternatives:
                for alternative in alternatives.split("|"):
                    pattern = re.compile(r"(\d+)".join(map(normalize_name, alternative.split("{n}"))))
                    for line_match in filter(None, map(pattern.fullmatch, header_indexes)):
                        order_lines.setdefault(int(line_match[1]), {}).setdefault(name, header_indexes[line_match[0]])
                continue
            for column in _split_alternatives(alternatives):
                if column in header_indexes and header_indexes[column] not in column_indexes.values():
                    column_indexes[name] = header_indexes[column]
                    break
        return FormatMatch(file_format, column_indexes, [order_lines[number] for number in sorted(order_lines)])

    def build_error(self, header: Sequence[str]) -> InputError:
        """Explain why `detect_format` found no format for `header`, which may be a row of personal data."""
        names = [name.strip() for name in header if name.strip()]
        if not names:
            return InputError(messages.EMPTY_FILE())
        quoted_names = [
            name if normalize_name(name) in _collect_column_names() else quote_input(name) for name in names
        ]
        column_list = ", ".join(quoted_names[:30]) + ", …" * (len(names) > 30)
        if absent_columns := self._find_absent_columns(header):
            return InputError(messages.ABSENT_COLUMN(column=absent_columns[0], columns=column_list))
        if not self.score_header(header):
            return InputError(messages.NO_HEADER(columns=column_list))
        formats = [
            file_format
            for file_format in self._filter_by_kind(PLAIN_FORMATS)
            if self._accepts_mapping(file_format) and not file_format.is_order_headers
        ]
        matches = [self.match_columns(file_format, header) for file_format in formats]
        if not matches:
            return InputError(messages.MIXED_KINDS(names=list(self.column_mapping)))
        closest_match = max(reversed(matches), key=lambda match: len(match.fields))
        kind = closest_match.file_format.kind
        missing_fields = [_list_alternatives(fields) for fields in self._find_missing_fields(closest_match)]
        requirements = [messages.ALTERNATIVES(names=fields) for fields in missing_fields]
        accepts_item = ["item_id"] in missing_fields and kind in SINGLE_ITEM_KINDS
        return InputError(
            messages.MISSING_COLUMNS(
                kind=describe_format(kind),
                names=requirements,
                columns=column_list,
                field=missing_fields[0][0],
                advice=messages.ITEM_OPTION_ADVICE() if accepts_item else "",
            )
        )

    def _filter_by_kind(self, formats: Sequence[FileFormat]) -> list[FileFormat]:
        return [file_format for file_format in formats if self.kind in (None, file_format.kind)]

    def _find_absent_columns(self, header: Sequence[str]) -> list[str]:
        """Return the columns of `column_mapping` that are not in `header`."""
        indexes = _index_header(tuple(header))
        return [column for column in self.column_mapping.values() if column and normalize_name(column) not in indexes]

    def _accepts_mapping(self, file_format: FileFormat) -> bool:
        plain_format = next(candidate for candidate in PLAIN_FORMATS if candidate.kind == file_format.kind)
        valid_fields = (file_format if file_format is ORDER_HEADERS else plain_format).columns
        return all(name in valid_fields for name, column in self.column_mapping.items() if column)

    def _find_missing_fields(self, match: FormatMatch) -> list[str]:
        fields = match.fields
        if self.item_id and match.file_format.kind in SINGLE_ITEM_KINDS:
            fields.add("item_id")
        return [required for required in match.file_format.required_fields if fields.isdisjoint(required.split("|"))]

    def _is_valid_match(self, match: FormatMatch, header: Sequence[str]) -> bool:
        file_format, column_names = match.file_format, _index_header(tuple(header)).keys()
        return (
            not self._find_missing_fields(match)
            and self._accepts_mapping(file_format)
            and match.fields.isdisjoint(file_format.excluded_fields.split("|"))
            and all(column_names & _split_alternatives(signature) for signature in file_format.signature_columns)
        )

    def _find_matches(self, header: Sequence[str]) -> list[FormatMatch]:
        if self._find_absent_columns(header):
            return []
        formats = self._filter_by_kind((*PLATFORM_FORMATS, *PLAIN_FORMATS))
        candidates = (self.match_columns(file_format, header) for file_format in formats)
        return [match for match in candidates if self._is_valid_match(match, header)]

    def _select_match(self, matches: list[FormatMatch], header: Sequence[str]) -> FormatMatch:
        """Return the first of `matches`, unless it depends only on columns such as `rating`, which others also have."""
        match = matches[0]
        alternative = next((other for other in matches if other.file_format in (EVENTS, PRODUCTS)), None)
        if not alternative or match.file_format not in (REVIEWS, TAGS):
            return match
        mapping = match.get_mapping(header)
        evidence = {name: mapping[name] for name in ("stars", "text", "tag") if name in mapping}
        shared_names = _split_alternatives(f"{RATING_COLUMNS}|{COMMENT_COLUMNS}|标签")
        if any(name in self.column_mapping or normalize_name(evidence[name]) not in shared_names for name in evidence):
            return match
        if alternative.file_format is PRODUCTS or match.file_format is TAGS:
            return alternative if len(alternative.fields) > len(match.fields) else match
        has_purchase_fields = not alternative.fields.isdisjoint(_PURCHASE_FIELDS)
        if has_purchase_fields and "stars" not in evidence and len(alternative.fields) > len(match.fields):
            return alternative
        if has_purchase_fields or ("order_id" in alternative.fields and "stars" not in evidence):
            raise InputError(messages.ORDERS_AND_REVIEWS(names=list(evidence.values())))
        return match


def _list_alternatives(alternatives: str) -> list[str]:
    """List the alternative fields for an error message, omitting those that only substitute for an id."""
    substitutes = ("handle", "sku", "title", "email", "session_id")
    return [name for name in alternatives.split("|") if name not in substitutes]


@cache
def _split_alternatives(alternatives: str) -> tuple[str, ...]:
    return tuple(map(normalize_name, alternatives.split("|")))


@cache
def _collect_column_names() -> frozenset[str]:
    return frozenset(
        name
        for file_format in (*PLATFORM_FORMATS, *PLAIN_FORMATS)
        for alternatives in file_format.columns.values()
        for name in _split_alternatives(alternatives)
    )


@lru_cache(maxsize=4)
def _index_header(header: tuple[str, ...]) -> Mapping[str, int]:
    """Map each normalized name to its first index. `Price (USD)` also matches `price`, at lower priority."""
    reversed_columns = [(index, name[:200]) for index, name in enumerate(header)][::-1]
    indexes = {normalize_name(_BRACKETED_TEXT.sub("", name)): index for index, name in reversed_columns}
    indexes |= {normalize_name(name): index for index, name in reversed_columns}
    indexes.pop("", None)
    return indexes
