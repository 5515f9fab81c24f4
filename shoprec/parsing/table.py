"""The common representation of all tabular formats: named string columns, read in chunks."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pandas as pd

from shoprec.errors import InputError
from shoprec.messages import MessageTemplate
from shoprec.messages import parsing as messages
from shoprec.messages.redaction import quote_input
from shoprec.parsing.sheet import Row, Sheet

CHUNK_VALUE_COUNT = 1_000_000
CHUNK_CHARACTER_COUNT = 24_000_000
BLOCK_ROW_COUNT = 200  # small enough that a block is freed before the garbage collector scans it

_TOTALS_LABEL = re.compile(r"((grand |sub)?totals?|sum|合计|总计|小计|汇总)\s*[:：]?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """A re-readable table. `iterate_chunks(skipped)` starts at the first row and counts skipped rows by reason.

    A chunk holds strings, empty for missing values, and is indexed by the row numbers that the user sees. A JSON
    chunk may have columns that are not in `header`.
    """

    header: Sequence[str]
    iterate_chunks: Callable[[Counter[str]], Iterator[pd.DataFrame]]
    name: str = ""
    describe_row: MessageTemplate = messages.ROW
    decimal_mark: str = "."  # empty if the format implies none

    @classmethod
    def from_sheet(cls, sheet: Sheet, *, keep_all_rows: bool = False) -> "Table":
        """Wrap `sheet`, dropping blank rows, repeated headers and a totals row unless `keep_all_rows` is true."""
        chunker = _SheetChunker(sheet, keep_all_rows)
        return cls(sheet.header, chunker.iterate_chunks, sheet.name, decimal_mark=sheet.decimal_mark)

    def format_location(self, row_number: object) -> str:
        location = self.describe_row(number=row_number)
        return messages.SHEET_LOCATION(sheet=self.name, location=location) if self.name else location


@dataclass(frozen=True)
class _SheetChunker:
    """Validates the rows of a sheet and groups them into data frames."""

    sheet: Sheet
    keep_all_rows: bool

    def iterate_chunks(self, skipped: Counter[str]) -> Iterator[pd.DataFrame]:
        header = self.sheet.header
        values: list[str] = []
        row_numbers: list[int] = []
        character_estimate = 0
        for start, block, is_last in self._iterate_blocks():
            is_regular = set(map(len, block)) == {len(header)} and all(map(any, block)) and header not in block
            if is_regular and not is_last:
                row_numbers += range(start, start + len(block))
            else:
                rows_by_number = dict(self._clean_rows(start, block, skipped))
                if is_last and rows_by_number and not self.keep_all_rows:
                    last_number = max(rows_by_number)
                    if _is_totals_row(rows_by_number[last_number]):
                        skipped[messages.TOTALS_ROW()] += 1
                        del rows_by_number[last_number]
                    elif self.sheet.may_be_truncated:
                        self._check_truncation(last_number, block[: last_number - start + 1])
                row_numbers += rows_by_number
                block = list(rows_by_number.values())
            values += chain.from_iterable(block)
            character_estimate += len(block) * sum(map(len, values[-len(header) :]))
            is_full = len(values) >= CHUNK_VALUE_COUNT or character_estimate >= CHUNK_CHARACTER_COUNT
            if row_numbers and (is_last or is_full):
                matrix = np.fromiter(values, object, len(values)).reshape(len(row_numbers), -1)
                yield pd.DataFrame(matrix, index=np.array(row_numbers), columns=header, dtype=object, copy=False)
                values, row_numbers, character_estimate = [], [], 0

    def _iterate_blocks(self) -> Iterator[tuple[int, list[Row], bool]]:
        """Yield (first row number, rows, is_last). The last block contains the last non-blank row."""
        rows, start = self.sheet.iterate_rows(), self.sheet.first_row_number
        pending_rows: list[Row] = []
        while block := list(islice(rows, BLOCK_ROW_COUNT)):
            if not any(map(any, block)):
                pending_rows += [[]] * len(block)
                continue
            if pending_rows:
                yield start, pending_rows, False
            start, pending_rows = start + len(pending_rows), block
        yield start, pending_rows, True

    def _clean_rows(self, start: int, block: list[Row], skipped: Counter[str]) -> Iterator[tuple[int, Row]]:
        """Yield the numbered data rows of `block`, padded to the width of the header."""
        width = len(self.sheet.header)
        for row_number, row in enumerate(block, start):
            if "".join(row).strip() in ("", "```", "\x1a"):
                if self.keep_all_rows:
                    yield row_number, [""] * width
            elif row == self.sheet.header and not self.keep_all_rows:
                skipped[messages.REPEATED_HEADER()] += 1
            elif overflow := "".join(row[width:]).strip():
                raise InputError(
                    messages.ROW_TOO_LONG(
                        row_number=row_number, value_count=len(row), column_count=width, value=quote_input(overflow)
                    )
                )
            elif len(row) == 1 < width and not (self.keep_all_rows or _is_totals_row(row)):
                raise InputError(
                    messages.ROW_TOO_SHORT(row_number=row_number, value=quote_input(row[0]), column_count=width)
                )
            else:
                yield row_number, row[:width] + [""] * (width - len(row))

    def _check_truncation(self, row_number: int, rows: list[Row]) -> None:
        """Reject a short last row if no other row is short. Manually typed files omit trailing values in any row."""
        width, last_row = len(self.sheet.header), rows[-1]
        if len(last_row) < width and all(len(row) >= width for row in rows[:-1] if row):
            raise InputError(
                messages.TRUNCATED_ROW(row_number=row_number, value_count=len(last_row), column_count=width)
            )


def _is_totals_row(row: Row) -> bool:
    return bool(_TOTALS_LABEL.fullmatch(next((value.strip() for value in row if value.strip()), "")))
