"""Reader for workbooks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from shoprec.errors import InputError
from shoprec.messages import parsing as messages
from shoprec.parsing.sheet import MAX_HEADER_SEARCH_ROWS, HeaderScorer, Row, Sheet, find_header_index
from shoprec.parsing.streams import InputFile
from shoprec.parsing.strings import to_csv_value

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_workbook(file: InputFile) -> bool:
    return file.read_byte_prefix(4) in WORKBOOK_SIGNATURES


def read_workbook(file: InputFile, score_header: HeaderScorer, *, fill_merged_cells: bool = True) -> list[Sheet]:
    """Return the visible, non-empty worksheets. A lone worksheet has no name.

    `fill_merged_cells` repeats a vertically merged value, such as an order number, in each row that it spans.
    """
    try:
        workbook = CalamineWorkbook.from_filelike(file.buffer_workbook())
        names = [metadata.name for metadata in workbook.sheets_metadata if metadata.visible == SheetVisibleEnum.Visible]
        worksheets = [workbook.get_sheet_by_name(name, load_merged_cells=fill_merged_cells) for name in names]
    except MergedCellsNotSupported:
        raise InputError(messages.OPEN_DOCUMENT()) from None
    except CalamineError as error:
        raise InputError(messages.INVALID_WORKBOOK(detail=str(error))) from None
    worksheets = [worksheet for worksheet in worksheets if worksheet.start]
    sheets = []
    for worksheet in worksheets:
        iterate_rows = partial(_iterate_rows, worksheet, fill_merged_cells)
        first_rows = list(islice(iterate_rows(0), MAX_HEADER_SEARCH_ROWS))
        header_index = find_header_index(first_rows, score_header)
        name = worksheet.name if len(worksheets) > 1 else ""
        sheets.append(Sheet(first_rows[header_index], header_index + 2, partial(iterate_rows, header_index + 1), name))
    return sheets


def _iterate_rows(worksheet: CalamineSheet, fill_merged_cells: bool, start_index: int) -> Iterator[Row]:
    column_offset = worksheet.start[1] if worksheet.start else 0
    merges_by_first_row = defaultdict(list)
    for (first_row, column), (last_row, _) in worksheet.merged_cell_ranges if fill_merged_cells else ():
        if 0 <= column - column_offset < worksheet.width:
            merges_by_first_row[first_row].append((column - column_offset, last_row))
    active_merges: dict[int, tuple[str, int]] = {}
    rows: Iterator[Sequence[object]] = worksheet.iter_rows(preserve_errors=True)
    for row_index, values in islice(enumerate(rows), start_index, None):
        row = [value.value if isinstance(value, CellError) else to_csv_value(value) for value in values]
        for column, (merged_value, last_row) in active_merges.items():
            if row_index <= last_row:
                row[column] = merged_value
        for column, last_row in merges_by_first_row.get(row_index, ()):
            active_merges[column] = (row[column], last_row)
        yield row
