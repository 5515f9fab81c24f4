"""Upserts listings, aliases and tags."""

import json
from collections.abc import Collection
from sqlite3 import Connection

import pandas as pd

from shoprec.store.bulk import insert_columns
from shoprec.store.connection import fetch_column, fetch_value
from shoprec.store.tables import CatalogTable, build_upsert_assignments


class CatalogWriter:
    """Stages the batches of one import for one table, so that a row that they repeat is written once."""

    def __init__(self, connection: Connection, table: CatalogTable, import_id: int) -> None:
        self.connection, self.table, self.import_id = connection, table, import_id
        self.stated_columns: set[str] = set()
        self.row_numbers: list[int] = []  # set by `merge_rows`
        self._staging_table = f"staged_{table.name}"
        connection.execute(
            f"create temp table {self._staging_table} ({', '.join(table.columns)}, primary key ({table.key_sql}))"
        )

    def write_rows(self, rows: pd.DataFrame) -> None:
        columns = {name: rows[name] for name in self.table.columns if name in rows and rows[name].notna().any()}
        self.stated_columns.update(columns)
        assignments = build_upsert_assignments(self.table.value_columns)
        on_conflict = f"on conflict ({self.table.key_sql}) do update set {assignments}"
        insert_columns(self.connection, self._staging_table, columns, on_conflict)

    def merge_rows(self) -> tuple[int, int]:
        """Upsert the staged rows that differ from the stored ones. Return the numbers of added and updated rows."""
        table, columns = self.table, ", ".join(self.table.columns)
        numbers_sql = f"select t.rowid from {self._staging_table} cross join {table.name} t using ({table.key_sql})"
        known_count = fetch_value(self.connection, f"select count(*) from ({numbers_sql})")
        has_changed = " or ".join(f"coalesce(excluded.{name}, {name}) is not {name}" for name in table.value_columns)
        written_count = self.connection.execute(
            f"""
            insert into {table.name} ({columns}, import_id)
            select {columns}, {self.import_id} from {self._staging_table} where true
            on conflict ({table.key_sql}) do update set
                {build_upsert_assignments(table.value_columns + table.metadata_columns)}, import_id = {self.import_id}
            where {has_changed}
            """
        ).rowcount
        self.row_numbers = fetch_column(self.connection, numbers_sql)
        self.connection.execute(f"drop table {self._staging_table}")
        added_count = len(self.row_numbers) - known_count
        return added_count, written_count - added_count


def copy_availability(connection: Connection, item_refs: list[int]) -> int:
    """Copy the availability of the listings `item_refs` to their items' other listings. Return how many changed.

    A source that names an item differently then has a value to correct, and its next import takes precedence.
    """
    return connection.execute(
        """
        update listings as l set in_stock = coalesce(new.in_stock, l.in_stock), listed = new.listed
        from (
            select other.ref_no, in_stock, listed from json_each(?1) cross join listings on product_ref = value
            cross join product_refs r on r.ref_no = product_ref cross join product_refs other using (product_no)
            where other.ref_no not in (select value from json_each(?1))
        ) new
        where l.product_ref = new.ref_no
            and (l.listed != new.listed or l.in_stock is not coalesce(new.in_stock, l.in_stock))
        """,
        (json.dumps(item_refs),),
    ).rowcount


def zero_omitted_tags(
    connection: Connection, import_id: int, tag_numbers: list[int], complete_item_ids: Collection[str]
) -> int:
    """Set `count` to 0 on the tags other than `tag_numbers` of the items that have one of those or are complete."""
    return connection.execute(
        """
        update tag_rows set count = 0, import_id = :import_id
        where count > 0 and tag_no not in (select value from json_each(:tags)) and (
            product_ref in (select product_ref from json_each(:tags) cross join tag_rows on tag_no = value)
            or product_ref in (select ref_no from json_each(:items) cross join product_refs on ref = value)
            and import_id in (
                select i.import_id from imports i join imports o using (source) where o.import_id = :import_id
            )
        )
        """,
        {"import_id": import_id, "tags": json.dumps(tag_numbers), "items": json.dumps([*complete_item_ids])},
    ).rowcount


def zero_superseded_tags(connection: Connection) -> None:
    """Keep only the newest tags of an item that imports have referred to in several ways."""
    connection.execute(
        """
        update tag_rows set count = 0, import_id = newest.import_id
        from product_refs r join (
            select product_no, product_ref, max(import_id) as import_id
            from tag_rows join product_refs on ref_no = product_ref where count > 0 group by product_no
        ) newest using (product_no)
        where r.ref_no = tag_rows.product_ref and count > 0 and r.ref_no != newest.product_ref
            and tag_rows.import_id < newest.import_id
        """
    )
