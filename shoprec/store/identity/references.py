"""Assigns reference numbers to the orders, users and items in a batch, with one look-up per distinct value.

A missing value has code -1, so look-up arrays have an extra last element for it.
"""

import json
from sqlite3 import Connection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shoprec.store.bulk import IntArray, insert_columns
from shoprec.store.connection import fetch_column
from shoprec.store.identity.reused_skus import apply_retired_refs
from shoprec.store.identity.users import UserResolver, is_email_address

MISSING_REF = 0
FORGOTTEN_REF = -1
GUEST_USER_ID = "0"  # beside a column of addresses, the customer id of every guest
RECENT_PRICE_COUNT = 20
THREE_DECIMAL_CURRENCIES = ("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND")


def assign_refs(connection: Connection, table: str, rows: pd.DataFrame, column: str) -> IntArray:
    """Return the number in `table` of each row's value of `column`."""
    codes, values = _factorize_column(rows, column)
    return np.array([*_get_or_create_refs(connection, table, values), MISSING_REF])[codes]


def assign_user_refs(
    connection: Connection, rows: pd.DataFrame, has_hashed_emails: bool
) -> tuple[IntArray, set[tuple[int, int]]]:
    """Return the reference number of each row's customer id, else its e-mail address, else its avatar, and the links.

    A row that has both an id and an address links them. An erased user's row gets `FORGOTTEN_REF`, and none of its
    identifiers is stored, even one without a tombstone.
    """
    resolver = UserResolver(connection)
    encoders = {"user_id": resolver.encode_user_id, "email": resolver.hash_email, "avatar": resolver.hash_avatar}
    if has_hashed_emails:
        encoders["email"] = resolver.encode_user_id
    if "email" in rows and "user_id" in rows:
        rows = rows.assign(user_id=rows["user_id"].mask(rows["user_id"] == GUEST_USER_ID))
    factorized = {column: _factorize_column(rows, column) for column in encoders}
    encoded_columns, is_forgotten = [], np.zeros(len(rows), bool)
    for column, (codes, values) in factorized.items():
        refs = list(map(encoders[column], values))
        encoded_columns.append((codes, np.array(refs, object)))
        if forgotten_refs := resolver.find_forgotten(refs):
            is_forgotten |= np.array([ref in forgotten_refs for ref in refs] + [False])[codes]

    def assign_column_refs(codes: IntArray, refs: NDArray[np.object_]) -> IntArray:
        is_used = np.zeros(len(refs) + 1, bool)
        is_used[codes[~is_forgotten]] = True
        is_used[-1] = False
        ref_numbers = np.full(len(refs) + 1, MISSING_REF)
        ref_numbers[is_used] = _get_or_create_refs(connection, "shopper_refs", refs[is_used[:-1]].tolist())
        return ref_numbers[codes]

    id_refs, email_refs, avatar_refs = (assign_column_refs(*column) for column in encoded_columns)
    address_refs = np.where(email_refs != MISSING_REF, email_refs, avatar_refs)
    is_link = (id_refs != MISSING_REF) & (address_refs != MISSING_REF) & (id_refs != address_refs) & ~is_forgotten
    links = set(zip(address_refs[is_link].tolist(), id_refs[is_link].tolist(), strict=True))
    for column, row_refs in ("user_id", id_refs), ("email", email_refs):
        links |= _build_md5_avatar_links(resolver, *factorized[column], row_refs * ~is_forgotten)
    return np.select([is_forgotten, id_refs != MISSING_REF], [FORGOTTEN_REF, id_refs], address_refs), links


def assign_item_refs(connection: Connection, rows: pd.DataFrame) -> IntArray:
    """Return the reference number of each row's item id, else of its SKU and title.

    A reference keeps its most frequent title and its usual price, which describe the item if the catalog lacks it.
    """
    group_codes, groups = _group_item_references(rows)
    connection.execute(
        "create temp table if not exists item_groups (item_id text, sku text, title text, price real, sightings)"
    )
    connection.execute("delete from item_groups")
    insert_columns(connection, "item_groups", groups)
    ref_sql = "coalesce(g.item_id, g.sku, g.title)"
    name_sql = "case when g.item_id is null then coalesce(g.title, ' ') else '' end"
    connection.execute(
        f"""
        insert into product_refs (ref, name, explicit, sku, title, price, sightings)
        select {ref_sql}, {name_sql}, item_id is not null, sku, title, price, sightings from item_groups g where true
        on conflict (ref, name) do update set
            explicit = max(explicit, excluded.explicit), sku = coalesce(excluded.sku, sku),
            title = coalesce(excluded.title, title), sightings = excluded.sightings
        where excluded.sightings > sightings or excluded.sightings = 0 and title is null and excluded.sku is not null
        """
    )
    connection.execute(
        f"""
        update product_refs as r set price = g.price from item_groups g
        where ref = {ref_sql} and name = {name_sql} and g.price is not null
            and (r.price is null or g.sightings >= r.sightings)
        """
    )
    group_refs = fetch_column(
        connection,
        f"""
        select ref_no from item_groups g cross join product_refs on ref = {ref_sql} and name = {name_sql}
        order by g.rowid
        """,
    )
    return apply_retired_refs(connection, np.array(group_refs, np.int64)[group_codes], rows)


def _group_item_references(rows: pd.DataFrame) -> tuple[IntArray, dict[str, NDArray[Any]]]:
    """Group `rows` by item id, SKU and title. Return each row's group code, and the columns of `item_groups`."""
    factorized = {column: _factorize_column(rows, column) for column in ("item_id", "sku", "title")}
    (id_codes, item_ids), (sku_codes, _), (title_codes, titles) = factorized.values()
    sku_title_codes, _ = pd.factorize((sku_codes + 1) * (len(titles) + 1) + title_codes + 1)
    group_codes, group_keys = pd.factorize(sku_title_codes * (len(item_ids) + 1) + id_codes + 1)
    sample_rows = np.zeros(len(group_keys), np.int64)
    sample_rows[group_codes] = np.arange(len(group_codes))

    groups = {
        column: np.array([*values, None], object)[codes[sample_rows]] for column, (codes, values) in factorized.items()
    }
    groups["sightings"] = np.where(title_codes[sample_rows] >= 0, np.bincount(group_codes), 0)
    if "price" in rows:
        groups["price"] = _select_usual_prices(rows, group_codes).reindex(range(len(group_keys))).to_numpy()
    return group_codes, groups


def _select_usual_prices(rows: pd.DataFrame, group_codes: IntArray) -> pd.Series:
    """Return, by group code, the most frequent price of the group's latest rows. Of equally frequent ones, the latest.

    Only amounts that were charged in the main currency count: no gift, and no fraction of its smallest unit, which
    results from dividing a line's total or sharing a discount.
    """
    prices = rows["price"].to_numpy(float, na_value=np.nan)
    currency_codes, currencies = _factorize_column(rows, "currency")
    main_code = int(np.bincount(currency_codes[currency_codes >= 0], minlength=1).argmax())
    amounts = prices.round(3 if currencies and currencies[main_code] in THREE_DECIMAL_CURRENCIES else 2)
    indexes = np.flatnonzero((amounts > 0) & (abs(prices - amounts) < 1e-6) & np.isin(currency_codes, (-1, main_code)))
    if "time" in rows:
        indexes = indexes[np.argsort(rows["time"].to_numpy(float, na_value=0)[indexes], kind="stable")]
    latest = pd.DataFrame({"group": group_codes[indexes], "price": amounts[indexes]})[::-1]
    counts = latest.groupby("group").head(RECENT_PRICE_COUNT).groupby(["group", "price"], sort=False).size()
    usual = counts.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("group")
    return usual.set_index("group")["price"]


def _factorize_column(rows: pd.DataFrame, column: str) -> tuple[IntArray, list[str]]:
    """Return each row's code and the distinct values of `column`, which may be absent."""
    if column not in rows:
        return np.full(len(rows), -1), []
    codes, values = pd.factorize(rows[column])
    return codes, values.tolist()


def _get_or_create_refs(connection: Connection, table: str, refs: list[str]) -> list[int]:
    """Return the number of each of `refs` in `table`. New ones are inserted in order of appearance."""
    # Looking them up in sorted order reads each index page once.
    select_sql = f"select ref, ref_no from json_each(?) cross join {table} on ref = value"
    ref_numbers = dict(connection.execute(select_sql, (json.dumps(sorted(refs)),)))
    new_refs = [ref for ref in dict.fromkeys(refs) if ref not in ref_numbers]
    cursor = connection.execute(f"insert into {table} (ref) select value from json_each(?)", (json.dumps(new_refs),))
    end = (cursor.lastrowid or 0) + 1
    ref_numbers.update(zip(new_refs, range(end - len(new_refs), end), strict=True))
    return [ref_numbers[ref] for ref in refs]


def _build_md5_avatar_links(
    resolver: UserResolver, codes: IntArray, values: list[str], row_refs: IntArray
) -> set[tuple[int, int]]:
    """Link each address in `values` to its MD5 avatar, which cannot be computed later from the stored hash."""
    value_refs = np.zeros(len(values) + 1, np.int64)
    np.maximum.at(value_refs, codes, row_refs)
    indexes = [index for index, value in enumerate(values) if is_email_address(value) and value_refs[index]]
    avatar_hashes = [resolver.hash_email_md5(values[index]) for index in indexes]
    avatar_refs = _get_or_create_refs(resolver.connection, "shopper_refs", avatar_hashes)
    return set(zip(avatar_refs, value_refs[indexes].tolist(), strict=True))
