import sqlite3
from contextlib import closing

import pytest

from shoprec.store import bulk


@pytest.mark.parametrize("row_count", [0, 1, 50, 51, 3000])
def test_integer_columns_are_not_limited_by_the_length_of_a_value(monkeypatch, row_count):
    monkeypatch.setattr(bulk, "KEYS_PER_READ", 50)
    rows = [(7 + 3 * index, index * -(10**9)) for index in range(row_count)]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table numbers (number integer primary key, value integer)")
        connection.executemany("insert into numbers values (?, ?)", rows)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1000)
        columns = bulk.fetch_integer_columns(
            connection, "numbers", "number % 5 or number = 10", key="rowid", value="value"
        )
    assert list(zip(columns["key"], columns["value"], strict=True)) == [
        row for row in rows if row[0] % 5 or row[0] == 10
    ]
