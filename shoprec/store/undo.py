"""Reverting an import."""

import json
from sqlite3 import Connection

import numpy as np

from shoprec.errors import NotFoundError, ShoprecError
from shoprec.messages import imports as messages
from shoprec.store.bulk import IntArray, fetch_integer_columns
from shoprec.store.connection import Row, begin_transaction, fetch_column, fetch_rows
from shoprec.store.facts.changes import Changes
from shoprec.store.facts.contents import ImportContents, RowSet, find_held_rows, read_contents
from shoprec.store.facts.records import EVENT_RECORDS, REVIEW_RECORDS, RecordTable
from shoprec.store.identity.resolution import rebuild_derived_tables
from shoprec.store.tables import CATALOG_TABLES, LISTINGS, CatalogTable, delete_unused_refs

UNDO_RETENTION_DAYS = 30  # how long the values that an import replaced are kept
IS_EXPIRED_SQL = f"julianday() - julianday(loaded_at) > {UNDO_RETENTION_DAYS}"
HAS_EXPIRED_ROWS_SQL = f"{IS_EXPIRED_SQL} and updated + delisted > 0"
IN_ARRAY_SQL = "in (select value from json_each(:numbers))"

# The expression by which the rows of a record table are derived together.
GROUP_EXPRESSIONS = {EVENT_RECORDS: "coalesce(order_ref, 0)", REVIEW_RECORDS: "coalesce(group_no, review_no)"}


def undo_import(connection: Connection, import_id: int) -> int:
    """Revert the rows that `import_id` added or updated and no other import holds. Return their number."""
    with begin_transaction(connection):
        _check_undoable(connection, import_id)
        changes = Changes(time_range=None)
        row_count = sum(_revert_catalog_rows(connection, table, import_id) for table in CATALOG_TABLES)
        row_count += sum(_delete_records(connection, table, import_id, changes) for table in GROUP_EXPRESSIONS)
        _delete_links(connection, import_id)
        connection.execute("delete from import_contents where import_id = ?", (import_id,))
        connection.execute("update imports set undone_at = datetime('now') where import_id = ?", (import_id,))
        # Clear a crawl's state so that the next crawl fetches its pages again. A file keeps its state, so that the
        # next run does not import it again.
        crawl_url_sql = "select source from imports where import_id = ? and source glob 'http*://*'"
        connection.execute(f"delete from sources where source in ({crawl_url_sql})", (import_id,))
        # The derived rows still use references of the deleted records, and unused references would create items.
        rebuild_derived_tables(connection, changes)
        delete_unused_refs(connection)
        rebuild_derived_tables(connection)
    return row_count


def list_imports(connection: Connection, count: int, before_id: int | None) -> list[Row]:
    """Return the latest imports that precede `before_id`, each with whether it `is_undoable`."""
    sql = f"""
        select *, undone_at is null and not ({HAS_EXPIRED_ROWS_SQL}) as is_undoable from imports
        where ?1 is null or import_id < ?1 order by import_id desc limit ?2
    """
    return fetch_rows(connection, sql, before_id, count)


def delete_expired_undo_rows(connection: Connection) -> None:
    expired_imports_sql = f"select import_id from imports where {IS_EXPIRED_SQL}"
    for table in CATALOG_TABLES:
        connection.execute(f"delete from replaced_{table.name} where replaced_by in ({expired_imports_sql})")


def _check_undoable(connection: Connection, import_id: int) -> None:
    row = connection.execute(
        f"select undone_at, {HAS_EXPIRED_ROWS_SQL} from imports where import_id = ?", (import_id,)
    ).fetchone()
    if row is None:
        raise NotFoundError(messages.UNKNOWN_IMPORT(import_id=import_id))
    undone_at, has_expired_rows = row
    if undone_at:
        raise ShoprecError(messages.ALREADY_UNDONE(import_id=import_id, time=undone_at))
    if has_expired_rows:
        raise ShoprecError(messages.UNDO_EXPIRED(import_id=import_id, days=UNDO_RETENTION_DAYS))


def _read_later_contents(connection: Connection, table_name: str, import_id: int) -> list[ImportContents]:
    return [contents for contents in read_contents(connection, table_name) if contents.import_id > import_id]


def _find_rows(connection: Connection, table_name: str, condition: str) -> IntArray:
    return fetch_integer_columns(connection, table_name, condition, number="rowid")["number"]


def _reassign_rows(connection: Connection, table_name: str, numbers: IntArray, import_id: int) -> None:
    connection.execute(
        f"update {table_name} set import_id = :import_id where rowid {IN_ARRAY_SQL}",
        {"import_id": import_id, "numbers": json.dumps(numbers.tolist())},
    )


def _delete_records(connection: Connection, table: RecordTable, import_id: int, changes: Changes) -> int:
    """Delete the records that only `import_id` holds, and add the rows whose facts depend on it to `changes`."""
    rows = fetch_integer_columns(connection, table.name, number="rowid", group=GROUP_EXPRESSIONS[table])
    for contents in read_contents(connection, table.name):
        if contents.import_id == import_id:
            is_affected = contents.rows.contains(rows["number"]) | contents.removed_rows.contains(rows["number"])
            is_affected = np.isin(rows["group"], rows["group"][is_affected])
            changes.rows[table.name] = RowSet.from_numbers(rows["number"][is_affected])

    is_own_record = f"import_id = {import_id} and digest is not null"
    numbers = _find_rows(connection, table.name, is_own_record)
    for contents in _read_later_contents(connection, table.name, import_id):
        is_held = contents.rows.contains(numbers)
        _reassign_rows(connection, table.name, numbers[is_held], contents.import_id)
        numbers = numbers[~is_held]
    return connection.execute(f"delete from {table.name} where {is_own_record}").rowcount


def _revert_catalog_rows(connection: Connection, table: CatalogTable, import_id: int) -> int:
    """Revert the values that `import_id` wrote, except those that a later import updated or repeated."""
    later_imports = _read_later_contents(connection, table.name, import_id)
    numbers = _find_rows(connection, table.name, f"import_id = {import_id}")
    is_held = find_held_rows(later_imports, numbers)
    if table is LISTINGS:
        _revert_unstated_values(connection, numbers[is_held], later_imports, import_id)
    number_column = fetch_column(connection, "select name from pragma_table_info(?) where pk", table.name)[0]
    replaced = fetch_integer_columns(
        connection,
        f"replaced_{table.name}",
        f"import_id = {import_id}",
        id="rowid",
        row=number_column,
        by="replaced_by",
    )
    for contents in reversed(later_imports):  # the earliest is applied last
        is_delisted = contents.removed_rows.contains(numbers) & (table is LISTINGS)
        _reassign_rows(
            connection, table.name, numbers[contents.rows.contains(numbers) | is_delisted], contents.import_id
        )
        is_repeated = contents.rows.contains(replaced["row"]) & (contents.import_id < replaced["by"])
        _reassign_rows(connection, f"replaced_{table.name}", replaced["id"][is_repeated], contents.import_id)
        # Those updates fired the trigger that keeps replaced rows.
        connection.execute(f"delete from replaced_{table.name} where replaced_by < import_id")

    columns = ", ".join(fetch_column(connection, "select name from pragma_table_info(?)", table.name))
    row_count = connection.execute(f"delete from {table.name} where import_id = ?", (import_id,)).rowcount
    connection.execute(f"delete from replaced_{table.name} where import_id = ?", (import_id,))
    connection.execute(
        f"insert or ignore into {table.name} ({columns}) select {columns} from replaced_{table.name}"
        " order by import_id desc"
    )
    return row_count


def _revert_unstated_values(
    connection: Connection, numbers: IntArray, later_imports: list[ImportContents], import_id: int
) -> None:
    """Revert the columns of the listings `numbers` that none of `later_imports` has a value for."""
    for column in LISTINGS.value_columns:
        is_stated = find_held_rows((c for c in later_imports if column in c.stated_columns), numbers)
        connection.execute(
            f"""
            update listings set {column} = previous.{column} from (
                select value as product_ref, {column}, max(import_id) from json_each(:numbers)
                left join replaced_listings on product_ref = value and import_id < :import_id group by value
            ) previous where listings.product_ref = previous.product_ref
            """,
            {"import_id": import_id, "numbers": json.dumps(numbers[~is_stated].tolist())},
        )
        if column in ("sku", "title"):  # the change stays, and so does the former name
            connection.execute(
                f"""
                update alias_rows set import_id = 0
                where import_id = :import_id and kind = 'former {column}' and product_ref {IN_ARRAY_SQL}
                """,
                {"import_id": import_id, "numbers": json.dumps(numbers[is_stated].tolist())},
            )


def _delete_links(connection: Connection, import_id: int) -> None:
    """Delete the user links of `import_id`, except those of which a later import linked both ends."""
    links = fetch_integer_columns(
        connection, "shopper_links", f"import_id = {import_id}", "email_ref", email="email_ref", user="shopper_ref"
    )
    for contents in _read_later_contents(connection, "shopper_links", import_id):
        is_held = contents.rows.contains(links["email"]) & contents.rows.contains(links["user"])
        connection.executemany(
            f"update shopper_links set import_id = {contents.import_id} where email_ref = ? and shopper_ref = ?",
            zip(links["email"][is_held].tolist(), links["user"][is_held].tolist(), strict=True),
        )
        links = {name: refs[~is_held] for name, refs in links.items()}
    connection.execute("delete from shopper_links where import_id = ?", (import_id,))
