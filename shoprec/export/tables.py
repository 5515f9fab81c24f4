"""Export the published tables as CSV, JSON or SQLite. Each writer returns its row count and notes for the user."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby, repeat
from operator import itemgetter
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TextIO

from shoprec.config.serving import ExportSettings
from shoprec.export.spreadsheet import encode_cell, encode_row
from shoprec.store.queries import exports

MAX_EXCEL_ROWS = 1_048_576
ROWS_PER_CHUNK = 500
MAX_CACHED_CELLS = 500_000
JSON_PREFIX = '{"published_at":'

encode_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))


def write_csv_table(connection: Connection, export: ExportSettings, path: Path) -> tuple[int, list[str]]:
    table = export.table or "recommendations"
    cursor, card_cursor = exports.query_table(connection, table, export.n), exports.query_all_item_cards(connection)
    names, card_names = exports.get_column_names(cursor), exports.get_column_names(card_cursor)[1:]
    # Ids, reasons and cards repeat, so each is encoded once. A row's card includes the line's end.
    cards = {item_id: encode_row(card) for item_id, *card in card_cursor}
    missing_card, item_column = (
        encode_row([None] * len(card_names)),
        names.index(exports.EXPORT_TABLES[table].item_column),
    )
    encode_cached = lru_cache(MAX_CACHED_CELLS, typed=True)(encode_cell)
    row_count = 0
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        stream.write(encode_row(names + card_names))
        while rows := cursor.fetchmany(ROWS_PER_CHUNK):
            columns = list(zip(*rows, strict=True))
            cells = [
                map(repr if name == "score" else encode_cached, column)
                for name, column in zip(names, columns, strict=True)
            ]
            row_cards = map(cards.get, columns[item_column], repeat(missing_card))
            stream.write("".join(map(",".join, zip(*cells, row_cards, strict=True))))
            row_count += len(rows)
    if row_count >= MAX_EXCEL_ROWS:
        return row_count, [
            f"Excel opens only the first {MAX_EXCEL_ROWS:,} rows. Use a smaller n if it must open this file."
        ]
    return row_count, [] if row_count else [f"The table {table} is empty. Others are similar_items and popular_items."]


def write_sqlite(connection: Connection, export: ExportSettings, path: Path) -> tuple[int, list[str]]:
    return exports.write_database(connection, path, _get_table_names(export), export.n), []


def write_json(connection: Connection, export: ExportSettings, path: Path) -> tuple[int, list[str]]:
    """Stream the tables as JSON, because a large shop's lists would not fit in memory as objects."""
    row_count = 0
    with path.open("w", encoding="utf-8") as stream:
        stream.write(f'{JSON_PREFIX}{encode_json(exports.get_publish_time(connection))},\n"products":')
        item_cursor = exports.query_item_cards(connection)
        _write_nested_json(stream, exports.get_column_names(item_cursor), item_cursor, ["item_id"])
        for table in _get_table_names(export):
            stream.write(f',\n"{table}":')
            cursor = exports.query_table(connection, table, export.n)
            key_columns = exports.EXPORT_TABLES[table].key.split(", ")
            row_count += _write_nested_json(stream, exports.get_column_names(cursor), cursor, key_columns)
        stream.write("}\n")
    return row_count, []


def _write_nested_json(
    stream: TextIO, columns: list[str], rows: Iterable[tuple[Any, ...]], key_columns: list[str]
) -> int:
    """Write sorted `rows` with one level of objects per key column, and return their count. Ranks become an array."""
    row_count = 0
    stream.write("{")
    for index, (key_value, group) in enumerate(groupby(rows, itemgetter(0))):
        stream.write(f"{',' * bool(index)}\n{encode_json(key_value)}:")
        remaining_values: Iterator[tuple[Any, ...]] = (row[1:] for row in group)
        if key_columns[1:] in ([], ["rank"]):
            objects = [dict(zip(columns[1:], row, strict=True)) for row in remaining_values]
            stream.write(encode_json(objects if key_columns[1:] else objects[0]))
            row_count += len(objects)
        else:
            row_count += _write_nested_json(stream, columns[1:], remaining_values, key_columns[1:])
    stream.write("}")
    return row_count


def _get_table_names(export: ExportSettings) -> list[str]:
    return [export.table] if export.table else list(exports.EXPORT_TABLES)
