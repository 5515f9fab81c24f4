"""Column-wise reads and writes, which are several times faster than row-wise ones."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shoprec.store.connection import fetch_value

ROWS_PER_STATEMENT = 200
ROWS_PER_CHUNK = 100 * ROWS_PER_STATEMENT
KEYS_PER_READ = 2_000_000  # keeps a concatenated column far below the 1 GB limit of an SQLite value
NULL_SENTINEL = -(2**62)  # stands for null in `fetch_integer_columns`

Column = pd.Series | NDArray[Any]
IntArray = NDArray[np.int64]


def insert_columns(connection: Connection, table: str, columns: Mapping[str, Column], on_conflict: str = "") -> None:
    """Insert `columns`, which have equal lengths, using multi-row statements. NaN and NA become NULL."""
    arrays = [_to_bindable_array(column) for column in columns.values()]
    column_count = len(arrays)
    row_placeholder = f"({', '.join('?' * column_count)})"

    def insert_values(values: list[object], offsets: range) -> None:
        placeholders = ", ".join([row_placeholder] * (offsets.step // column_count))
        sql = f"insert into {table} ({', '.join(columns)}) values {placeholders} {on_conflict}"
        connection.executemany(sql, (values[offset : offset + offsets.step] for offset in offsets))

    values_per_statement = ROWS_PER_STATEMENT * column_count
    for start in range(0, len(arrays[0]), ROWS_PER_CHUNK):
        chunk = [array[start : start + ROWS_PER_CHUNK].tolist() for array in arrays]
        values: list[object] = [None] * (column_count * len(chunk[0]))  # in row-major order
        for column_index, column_values in enumerate(chunk):
            values[column_index::column_count] = column_values
        remainder_start = len(values) - len(values) % values_per_statement
        insert_values(values, range(0, remainder_start, values_per_statement))
        insert_values(values, range(remainder_start, len(values), column_count))


@contextmanager
def defer_indexes(connection: Connection, table: str) -> Iterator[None]:
    """Drop the indexes of `table` and rebuild them on exit, which speeds up a large insert. Use in a transaction."""
    indexes = connection.execute(
        "select name, sql from sqlite_master where type = 'index' and tbl_name = ? and sql not null", (table,)
    ).fetchall()
    for name, _ in indexes:
        connection.execute(f"drop index {name}")
    yield
    for _, create_sql in indexes:
        connection.execute(create_sql)


def fetch_integer_columns(
    connection: Connection, table: str, condition: str = "true", key: str = "rowid", /, **expressions: str
) -> dict[str, IntArray]:
    """Read non-null integer `expressions` into arrays, without creating a Python object per value.

    Rows are read in ranges of the indexed integer column `key`.
    """
    select_list = ", ".join(f"group_concat({expression})" for expression in expressions.values())
    sql = f"select {select_list} from {table} where ({condition}) and {key} >= ? and {key} < ?"
    first_key, last_key = (
        fetch_value(connection, f"select {bound}({key}) from {table}") or 0 for bound in ("min", "max")
    )
    chunks: dict[str, list[IntArray]] = {name: [] for name in expressions}
    for start in range(first_key, last_key + 1, KEYS_PER_READ):
        for name, text in zip(
            expressions, connection.execute(sql, (start, start + KEYS_PER_READ)).fetchone(), strict=True
        ):
            chunks[name].append(np.fromstring(text or "", np.int64, sep=","))
    return {name: np.concatenate(chunks.pop(name)) for name in expressions}  # `pop` limits peak memory


def read_ref_mapping(connection: Connection, entity: str) -> IntArray:
    """Map each reference number to the number of its `entity`, "shopper" or "product", or to 0 if it has none."""
    columns = fetch_integer_columns(connection, f"{entity}_refs", ref="ref_no", number=f"coalesce({entity}_no, 0)")
    mapping = np.zeros(columns["ref"].max(initial=0) + 1, np.int64)
    mapping[columns["ref"]] = columns["number"]
    return mapping


def fetch_frame(connection: Connection, sql: str, **dtypes: Any) -> pd.DataFrame:
    """Return the result of `sql` with the column names and types in `dtypes`, even if it is empty."""
    return pd.DataFrame(connection.execute(sql).fetchall(), columns=list(dtypes), dtype=object).astype(dtypes)


def _to_bindable_array(column: Column) -> NDArray[Any]:
    """Convert `column` to an array whose `tolist()` values sqlite3 accepts as parameters."""
    if isinstance(column, np.ndarray):
        return column
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.to_numpy()
    if (
        pd.api.types.is_numeric_dtype(column) and not (column.astype(float).abs() > 2**53).any()
    ):  # else a float would round it
        return column.to_numpy(float, na_value=np.nan)
    return np.where(column.isna(), np.array(None), column.to_numpy(object))
