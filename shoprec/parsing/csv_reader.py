"""Reader for delimited text, with delimiter and header detection."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import filterfalse, islice

from shoprec.errors import InputError
from shoprec.messages import parsing as messages
from shoprec.parsing.sheet import MAX_HEADER_SEARCH_ROWS, HeaderScorer, Row, Sheet, count_values, find_header_index
from shoprec.parsing.streams import MB, InputFile, iterate_lines

DELIMITERS = ",\t;|"
MAX_VALUE_LENGTH = 4 * MB
MAX_COLUMN_COUNT = 16_384


@dataclass(frozen=True)
class CsvDialect:
    """An export's deviations from RFC 4180."""

    quotes_tab_separated_values: bool = True
    footer_pattern: str | None = None  # matches the start of each row that follows the data


def read_csv(
    file: InputFile,
    score_header: HeaderScorer,
    delimiters: str = DELIMITERS,
    get_dialect: Callable[[Row], CsvDialect] = lambda _: CsvDialect(),
) -> Sheet:
    """Read `file` with the one of `delimiters` that yields the best header, in the dialect of that header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_VALUE_LENGTH))
    lines = list(io.StringIO(file.read_text_prefix(MB // 4)))
    samples = {
        delimiter: list(islice(_split_rows(lines, delimiter), MAX_HEADER_SEARCH_ROWS)) for delimiter in delimiters
    }

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        return max(((score_header(row), count_values(row)) for row in samples[delimiter]), default=(0, 0))

    delimiter = max(samples, key=score_delimiter)
    header_index = find_header_index(samples[delimiter], score_header)
    header = samples[delimiter][header_index] if lines else []
    if len(header) > MAX_COLUMN_COUNT:
        raise InputError(messages.TOO_MANY_COLUMNS(count=MAX_COLUMN_COUNT))
    first_row_number = header_index + 2
    dialect = get_dialect(header)
    is_quoted = dialect.quotes_tab_separated_values or delimiter != "\t"

    @contextmanager
    def open_rows() -> Iterator[Iterator[Row]]:
        with file.open_text() as stream:
            remaining_lines = iterate_lines(stream)
            deque(islice(_split_rows(remaining_lines, delimiter), header_index + 1), maxlen=0)
            rows = _split_rows(remaining_lines, delimiter, strict=True, is_quoted=is_quoted)
            footer = dialect.footer_pattern
            yield filterfalse(lambda row: re.match(footer, "".join(row)), rows) if footer else rows

    def iterate_rows() -> Iterator[Row]:
        try:
            with open_rows() as rows:
                yield from rows
        except csv.Error as error:
            row_number = first_row_number  # counted in a second pass, so that valid files do not pay for it
            with suppress(csv.Error), open_rows() as rows:
                for _ in rows:
                    row_number += 1
            raise InputError(messages.ROW_ERROR(row_number=row_number, error=_describe_error(error))) from None

    return Sheet(
        header,
        first_row_number,
        iterate_rows,
        decimal_mark="" if delimiter == ";" else ".",
        may_be_truncated=not file.ends_with_newline,
    )


def _split_rows(lines: Iterable[str], delimiter: str, *, strict: bool = False, is_quoted: bool = True) -> Iterator[Row]:
    return csv.reader(
        lines, delimiter=delimiter, skipinitialspace=True, strict=strict, quotechar='"' if is_quoted else None
    )


def _describe_error(error: csv.Error) -> str:
    if "field limit" in str(error):
        return messages.VALUE_TOO_LONG(megabytes=MAX_VALUE_LENGTH // MB)
    if "end of data" in str(error):
        return messages.UNCLOSED_QUOTE()
    return messages.MISPLACED_QUOTE()
