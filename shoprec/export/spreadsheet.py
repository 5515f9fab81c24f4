"""Write CSV that spreadsheet applications open safely."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

FORMULA_PATTERN = re.compile(r"\s*[=@]|\s*[+-](?![\d.]*$)|[\t\r]")
PLAIN_TEXT_PATTERN = re.compile(r"\w[\w .@-]*")  # needs neither quotes nor escaping


def write_csv(
    stream: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]], line_terminator: str = "\r\n"
) -> int:
    """Write `rows`, with formulas escaped, and return their count."""
    writer = csv.writer(stream, lineterminator=line_terminator)
    writer.writerow(header)
    row_count = 0
    for row in rows:
        writer.writerow(_escape_row(row))
        row_count += 1
    return row_count


def save_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> int:
    """Write a CSV file with a UTF-8 byte order mark, which Excel needs to decode Chinese text."""
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        return write_csv(stream, header, rows)


def encode_csv_files(
    header: Sequence[str], rows: Iterable[Iterable[object]], max_bytes: int
) -> Iterator[tuple[bytes, int]]:
    """Split the output of `save_csv` into files of at most `max_bytes`. Yield each one's content and row count."""
    header_line = codecs.BOM_UTF8 + encode_row(header).encode()
    content, row_count = bytearray(header_line), 0
    for line in (encode_row(row).encode() for row in rows):
        if row_count and len(content) + len(line) > max_bytes:
            yield bytes(content), row_count
            content, row_count = bytearray(header_line), 0
        content += line
        row_count += 1
    yield bytes(content), row_count


def encode_row(row: Iterable[object]) -> str:
    """Return one line of CSV, with formulas escaped."""
    csv.writer(stream := io.StringIO()).writerow(_escape_row(row))
    return stream.getvalue()


def encode_cell(value: object) -> str:
    """Return one cell as `encode_row` writes it."""
    if isinstance(value, str) and PLAIN_TEXT_PATTERN.fullmatch(value):
        return value
    return encode_row([value, None]).removesuffix(",\r\n")


def has_csv_header(path: Path, prefix: str) -> bool:
    """Return whether `path` is a file that `save_csv` could have written with a header that starts with `prefix`."""
    if not path.is_file():
        return False
    expected = codecs.BOM_UTF8 + prefix.encode()
    with path.open("rb") as file:
        return file.read(len(expected)) == expected


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it."""
    return f"'{text}" if FORMULA_PATTERN.match(text) else text


def _escape_row(row: Iterable[object]) -> list[object]:
    return [escape_formula(value) if isinstance(value, str) else value for value in row]
