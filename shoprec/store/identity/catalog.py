"""Rebuilds `products` and `aliases` from the fact tables."""

from sqlite3 import Connection

from shoprec.store.connection import Row, begin_transaction, fetch_column, fetch_rows, fetch_value
from shoprec.store.identity.matcher import ItemMatcher, ItemReference, Listing
from shoprec.store.identity.reused_skus import retire_reused_skus
from shoprec.store.tables import LISTING_COLUMNS, build_upsert_assignments

INTERNAL_COLUMNS = ("named_by", "listed", "sale_price", "sale_starts_at", "sale_ends_at", "has_untracked_variant")
ATTRIBUTE_COLUMNS = (*(name for name in LISTING_COLUMNS if name not in INTERNAL_COLUMNS), "source")


IS_ON_SALE_SQL = """
    l.sale_price != '' and cast(strftime('%s') as integer)
    between coalesce(nullif(l.sale_starts_at, ''), 0) and coalesce(nullif(l.sale_ends_at, ''), 1e18)
"""
ATTRIBUTE_EXPRESSIONS = {name: f"l.{name}" for name in ATTRIBUTE_COLUMNS} | {
    "launched_at": "datetime(l.launched_at, 'unixepoch')",
    "price": f"iif({IS_ON_SALE_SQL}, l.sale_price, l.price)",
}


def resolve_items(connection: Connection, new_import_ids: list[int]) -> None:
    """Assign each row of `product_refs` to an item, then rebuild `products` and `aliases`."""
    join_refs = "join product_refs r on r.ref_no = product_ref"
    listings = connection.execute(
        f"select ref, named_by, l.sku, l.title, url, listed from listings l {join_refs} order by ref"
    )
    aliases = connection.execute(f"select kind, alias, ref from alias_rows {join_refs}")
    references = _read_references(connection)
    matcher = ItemMatcher(map(Listing._make, listings), aliases, references.values())
    if retire_reused_skus(connection, matcher, references, new_import_ids):
        references = _read_references(connection)
    item_ids = {ref_no: matcher.resolve_reference(reference) for ref_no, reference in references.items()}

    connection.executemany(
        "insert or ignore into product_ids (item_id) values (?)", zip(dict.fromkeys(item_ids.values()))
    )
    item_numbers = dict(connection.execute("select item_id, product_no from product_ids"))
    stored_numbers = dict(connection.execute("select ref_no, product_no from product_refs"))
    numbers = dict.fromkeys(stored_numbers) | {ref_no: item_numbers[item_id] for ref_no, item_id in item_ids.items()}
    connection.executemany(
        "update product_refs set product_no = ?2 where ref_no = ?1", numbers.items() - stored_numbers.items()
    )
    _rebuild_products(connection)
    alias_map = matcher.build_alias_map() | {item_id: item_id for item_id in item_ids.values()}
    connection.execute("delete from aliases")
    connection.executemany("insert into aliases values (?, ?)", sorted(alias_map.items()))


def refresh_sale_prices(connection: Connection) -> None:
    """Apply the sales that have started or ended since the last import."""
    if fetch_value(connection, "select 1 from listings where sale_starts_at != '' or sale_ends_at != '' limit 1"):
        with begin_transaction(connection):
            _rebuild_products(connection)


def get_unknown_alias_targets(connection: Connection, import_id: int) -> list[str]:
    """Return the ids to which the aliases of `import_id` point, and that name no item."""
    sql = """
        select distinct ref from alias_rows join product_refs on ref_no = product_ref
        where import_id = ? and kind = 'manual' and alias not in (select alias from aliases where alias != item_id)
            and product_no is null and ref not in (select alias from aliases)
    """
    return fetch_column(connection, sql, import_id)


def get_unmatched_items(connection: Connection) -> list[Row]:
    """Return the referenced items that the catalog lacks, as rows of an aliases file. Empty without a catalog."""
    return fetch_rows(
        connection,
        """
        select null as item_id, item_id as alias, title as sold_as from products
        where provisional and exists (select 1 from listings) order by alias
        """,
    )


def _read_references(connection: Connection) -> dict[int, ItemReference]:
    """Read `product_refs`, except the ids that only an aliases file names."""
    targets_sql = "select product_ref from alias_rows where kind = 'manual'"
    unused_refs = set(fetch_column(connection, targets_sql))
    for table in ("listings", "tag_rows", "review_rows", "event_records"):
        if unused_refs:
            used_refs_sql = f"select distinct product_ref from {table} where product_ref in ({targets_sql})"
            unused_refs.difference_update(fetch_column(connection, used_refs_sql))
    cursor = connection.execute("select ref_no, ref, explicit, sku, title, retired_item_id from product_refs")
    return {ref_no: ItemReference(*values) for ref_no, *values in cursor if ref_no not in unused_refs}


def _rebuild_products(connection: Connection) -> None:
    """Fill `products` from each item's most frequent reference, then apply its listings in import order."""
    connection.execute("delete from products")
    connection.execute(
        """
        insert into products (product_no, item_id, title, sku, price, provisional, delisted)
        select product_no, item_id, title, sku, price, 1, 0 from (
            select product_no, title, sku, price, max(sightings) from product_refs group by product_no
        ) join product_ids using (product_no)
        """
    )
    connection.execute(
        f"""
        insert into products (product_no, item_id, {", ".join(ATTRIBUTE_COLUMNS)}, provisional, delisted)
        select product_no, item_id, {", ".join(ATTRIBUTE_EXPRESSIONS.values())}, 0, not listed
        from listings l join product_refs r on r.ref_no = product_ref join product_ids using (product_no)
        where true order by import_id, ref = item_id
        on conflict (product_no) do update set
            {build_upsert_assignments(ATTRIBUTE_COLUMNS)}, provisional = 0, delisted = excluded.delisted
        """
    )
    assignments = ", ".join(f"{name} = nullif({name}, '')" for name in ATTRIBUTE_COLUMNS)
    connection.execute(f"update products set {assignments} where '' in ({', '.join(ATTRIBUTE_COLUMNS)})")
