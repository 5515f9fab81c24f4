"""Queries for exports, which may contain published tables and item cards, but never facts or the secret key."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import Connection, Cursor
from typing import NamedTuple

from shoprec.store.connection import Row, connect_read_only, fetch_column, fetch_rows, fetch_value
from shoprec.store.queries.lookups import CARD_COLUMNS_SQL
from shoprec.store.runs import get_published_run


class ExportTable(NamedTuple):
    """A published table's primary key, and the column that holds the item that a row describes."""

    key: str
    item_column: str = "item_id"


EXPORT_TABLES = {
    "recommendations": ExportTable("user_id, rank"),
    "model_recommendations": ExportTable("model, user_id, rank"),
    "similar_items": ExportTable("item_id, rank", "other_id"),
    "bought_together": ExportTable("item_id, rank", "other_id"),
    "popular_items": ExportTable("category, rank"),
    "item_grades": ExportTable("item_id"),
    "item_aspects": ExportTable("item_id, aspect"),
}


def get_publish_time(connection: Connection) -> str | None:
    run = get_published_run(connection)
    return str(run["finished_at"]) if run else None


def query_table(connection: Connection, table: str, n: int | None) -> Cursor:
    """Select `table` in key order, up to rank `n`."""
    key = EXPORT_TABLES[table].key
    # Every text is in this range, but with it SQLite reads the key's index instead of sorting the rows.
    condition = f"{key.partition(',')[0]} >= ''" + (f" and rank <= {n:d}" if n and key.endswith("rank") else "")
    return connection.execute(f"select * from {table} where {condition} order by {key}")


def query_all_item_cards(connection: Connection) -> Cursor:
    """Select the display columns of every item, with names that no published table uses."""
    columns = CARD_COLUMNS_SQL.replace("p.category", "p.category as item_category")
    return connection.execute(f"select item_id, {columns} from products p")


def query_item_cards(connection: Connection) -> Cursor:
    """Select the display columns of each item that is listed or can still be recommended."""
    is_visible = "not delisted or product_no in (select product_no from eligible_items)"
    return connection.execute(f"select item_id, {CARD_COLUMNS_SQL} from products p where {is_visible} order by item_id")


def get_column_names(cursor: Cursor) -> list[str]:
    return [column[0] for column in cursor.description]


def write_database(connection: Connection, path: Path, tables: Iterable[str], n: int | None) -> int:
    """Copy `tables` and the item cards to a new SQLite file. Return the row count of `tables`."""
    column_types = dict.fromkeys(("rank", "orders", "praise", "complaints", "withheld", "overrated"), "integer")
    column_types |= dict.fromkeys(("score", "price", "mark", "intensity", "grade"), "real")

    def copy_table(table: str, key: str, source: Cursor) -> int:
        names = get_column_names(source)
        columns = ", ".join(f"{name} {column_types.get(name, 'text')}" for name in names)
        target.execute(f"create table {table} ({columns}, primary key ({key})) without rowid")
        return target.executemany(f"insert into {table} values ({', '.join('?' * len(names))})", source).rowcount

    with closing(sqlite3.connect(path)) as target, target:
        target.execute("pragma journal_mode = off")  # the caller discards an incomplete file
        copy_table("products", "item_id", query_item_cards(connection))
        return sum(copy_table(table, EXPORT_TABLES[table].key, query_table(connection, table, n)) for table in tables)


def read_exported_ids(path: Path) -> dict[tuple[str, str], set[str]]:
    """Return the user and item ids by table and column, or nothing unless `write_database` wrote `path`."""
    with suppress(sqlite3.DatabaseError), closing(connect_read_only(path)) as exported:
        tables = set(fetch_column(exported, "select name from sqlite_master"))
        if {"products"} < tables <= {"products", *EXPORT_TABLES}:
            return {
                (table, column): set(fetch_column(exported, f"select distinct {column} from {table}")) - {None}
                for table in tables
                for column in get_column_names(exported.execute(f"select * from {table} limit 0"))
                if column in ("user_id", "item_id", "other_id")
            }
    return {}


def delete_exported_rows(path: Path, ids_by_column: Mapping[tuple[str, str], set[str]]) -> None:
    """Delete rows from an exported database by table and column, and from its free pages."""
    with closing(sqlite3.connect(path, isolation_level=None)) as exported:
        for (table, column), ids in ids_by_column.items():
            sql = f"delete from {table} where {column} in (select value from json_each(?))"
            exported.execute(sql, (json.dumps(list(ids)),))
        exported.execute("vacuum")


def get_platform_ids(connection: Connection) -> list[Row]:
    """Return each listed item's identifiers on the shop's platform: `platform_id`, `sku`, `handle` and `url`."""
    return fetch_rows(
        connection,
        """
        with handles as (
            select product_no, alias as handle, max(import_id + (coalesce(catalogue, 0) << 32))  -- prefer a catalog's
            from alias_rows join product_refs on ref_no = product_ref left join imports using (import_id)
            where kind = 'handle' group by product_no
        ), id_types as (
            select product_no, coalesce(max(named_by), case when max(explicit) then 'id' end) as named_by
            from products join product_refs r using (product_no) left join listings on product_ref = ref_no
            where ref = item_id group by product_no
        )
        select
            item_id, url,
            case named_by when 'id' then item_id end as platform_id,
            case named_by when 'sku' then item_id else sku end as sku,
            coalesce(handle, case named_by when 'handle' then item_id end) as handle
        from products left join id_types using (product_no) left join handles using (product_no)
        where not delisted and (not provisional or product_no in (select product_no from eligible_items)
            or not exists (select 1 from listings))
        order by item_id
        """,
    )


def get_imported_paths(connection: Connection) -> list[str]:
    return fetch_column(connection, "select distinct source from imports where undone_at is null")


def has_links(connection: Connection) -> bool:
    """Return whether any item has a URL."""
    return bool(fetch_value(connection, "select 1 from products where url is not null limit 1"))
