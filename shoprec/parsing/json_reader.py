"""Readers for JSON, JSONP and JSON Lines, and conversion of their records to tables."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from shoprec.errors import InputError
from shoprec.messages import MessageTemplate
from shoprec.messages import parsing as messages
from shoprec.messages.redaction import quote_input
from shoprec.parsing.sheet import HeaderScorer
from shoprec.parsing.streams import MB, InputFile, iterate_lines
from shoprec.parsing.strings import to_csv_value
from shoprec.parsing.table import Table

MAX_DOCUMENT_BYTES = 256 * MB  # a document is decoded in memory
MAX_NESTING_DEPTH = 64
MAX_KEY_COUNT = 1_000
CHUNK_RECORD_COUNT = 10_000

_JSONP_PREFIX = re.compile(r"\s*(?:/\*\*/)?\s*[\w$.]*\s*\(\s*(?=[{\[])")
_JSON_PREFIX = re.compile(rf'{_JSONP_PREFIX.pattern}|\s*(?:(?:```|//|#).*\n\s*)?(\{{\s*["}}\'/\w]|\[\s*[\[{{\]/])')
_DECODER = json.JSONDecoder(strict=False)  # accepts raw tabs and newlines in strings


def is_json(file: InputFile) -> bool:
    return bool(_JSON_PREFIX.match(file.read_text_prefix(1000)))


def is_json_lines(file: InputFile) -> bool:
    """Return whether the first line is a complete object that is followed by more content."""
    first_line, _, remainder = file.read_text_prefix(4 * MB).lstrip().partition("\n")
    return first_line.startswith("{") and first_line.rstrip().endswith("}") and bool(remainder.strip())


def read_json(file: InputFile) -> Any:
    """Decode a JSON or JSONP document."""
    text = file.read_text(MAX_DOCUMENT_BYTES).rstrip()
    if prefix := _JSONP_PREFIX.match(text):
        text = "\n" * prefix[0].count("\n") + text[prefix.end() :].rstrip(";").removesuffix(")")
    return _decode_json(text, first_line_number=1)


def iterate_json_lines(file: InputFile) -> Iterator[tuple[int, Any]]:
    """Yield the line number and decoded value of each non-blank line."""
    with file.open_text() as stream:
        for line_number, line in enumerate(iterate_lines(stream), 1):
            if not line.isspace():
                yield line_number, _decode_json(line.rstrip(), line_number)


def read_json_lines_table(file: InputFile) -> Table:
    return build_table(lambda: iterate_json_lines(file), messages.LINE)


def find_tables(document: Any, score_header: HeaderScorer) -> list[Table]:
    """Return the tables in an array of records, an object that contains such arrays, or a single record."""
    if isinstance(document, list):
        return [build_table(lambda: enumerate(document, 1), messages.RECORD)]
    nested_tables = list(_find_nested_tables(document, ""))
    [single_record] = find_tables([document], score_header)
    best_score = max((score_header(table.header) for table in nested_tables), default=0)
    if not nested_tables or (best_score == 0 and score_header(single_record.header) > 0):
        return [single_record]
    return nested_tables


def _find_nested_tables(value: Any, name: str) -> Iterator[Table]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _find_nested_tables(child, key)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield build_table(lambda: enumerate(value, 1), messages.RECORD, name)


def _decode_json(text: str, first_line_number: int) -> Any:
    try:
        value = _DECODER.decode(text)
        is_too_deep = (
            text.count("[") + text.count("{") > MAX_NESTING_DEPTH and _compute_depth(value) > MAX_NESTING_DEPTH
        )
    except RecursionError:
        is_too_deep = True
    except json.JSONDecodeError as error:
        context = quote_input(text[max(error.pos - 20, 0) : error.pos + 20])
        raise InputError(
            messages.INVALID_JSON(
                line_number=first_line_number + error.lineno - 1,
                column_number=error.colno,
                detail=error.msg.removesuffix(" at"),
                context=context,
            )
        ) from None
    except ValueError:
        raise InputError(messages.NUMBER_TOO_LONG(line_number=first_line_number)) from None
    if is_too_deep:
        raise InputError(messages.NESTING_TOO_DEEP(line_number=first_line_number, depth=MAX_NESTING_DEPTH))
    return value


def _compute_depth(value: Any) -> int:
    depth, nodes = 0, [value]
    while containers := [node for node in nodes if isinstance(node, dict | list)]:
        depth += 1
        nodes = [child for parent in containers for child in (parent.values() if isinstance(parent, dict) else parent)]
    return depth


def build_table(
    iterate_records: Callable[[], Iterable[tuple[int, Any]]], describe_row: MessageTemplate, name: str = ""
) -> Table:
    """Return a table of the numbered records that each call of `iterate_records` yields."""

    def iterate_chunks(_: Counter[str]) -> Iterator[pd.DataFrame]:
        records = iter(iterate_records())
        keys: dict[str, None] = {}
        while records_by_number := dict(islice(records, CHUNK_RECORD_COUNT)):
            rows = [
                _flatten_record(record, describe_row(number=number)) for number, record in records_by_number.items()
            ]
            keys |= dict.fromkeys(chain.from_iterable(rows))
            if len(keys) > MAX_KEY_COUNT:
                raise InputError(messages.TOO_MANY_KEYS(count=MAX_KEY_COUNT))
            columns = {key: [row.get(key, "") for row in rows] for key in keys}
            yield pd.DataFrame(columns, index=list(records_by_number), dtype=object)

    first_chunk = next(iterate_chunks(Counter()), pd.DataFrame())
    return Table(list(first_chunk.columns), iterate_chunks, name, describe_row)


def _flatten_record(record: Any, location: str) -> dict[str, str]:
    """Convert `record` to a row of strings. `{"user": {"id": 7}}` becomes the column `user.id`."""
    if not isinstance(record, dict):
        raise InputError(messages.NOT_A_RECORD(location=location, value=quote_input(record)))
    row: dict[str, str] = {}
    for key, value in record.items():
        if type(value) is str:
            row[key] = value
        elif isinstance(value, dict):
            row |= {f"{key}.{child_key}": child for child_key, child in _flatten_record(value, location).items()}
        else:
            row[key] = to_csv_value(value)
    return row
