"""The dashboard's queries on users."""

import unicodedata
from collections.abc import Collection
from sqlite3 import Connection

from shoprec.records.snapshot import EventType
from shoprec.store.connection import Row, fetch_column, fetch_rows, fetch_value
from shoprec.store.identity.users import UserResolver

USERS_SQL = "select ref_no, ref as user_id from shopper_refs where ref_no = shopper_no"


def find_user_id(connection: Connection, name: str) -> str | None:
    """Return the canonical id of the user whose id or e-mail address is `name`."""
    sql = "select user_id from shopper_names where shopper_ref = ?"
    user_refs = UserResolver(connection).get_user_refs(name)
    return fetch_value(connection, sql, user_refs[0]) if user_refs else None


def get_newest_users(connection: Connection, limit: int) -> list[Row]:
    return _add_top_titles(connection, fetch_rows(connection, f"{USERS_SQL} order by ref_no desc limit ?", limit))


def search_users(connection: Connection, id_prefix: str, limit: int) -> list[Row]:
    """Return the users whose id starts with `id_prefix` as typed, or in half width and in any usual case."""
    sql = f"{USERS_SQL} and ref >= ?1 and ref < ?1 || char(1114111) order by ref limit ?2"  # the highest code point
    half_width = unicodedata.normalize("NFKC", id_prefix)
    prefixes = dict.fromkeys((id_prefix, half_width, half_width.lower(), half_width.upper(), half_width.title()))
    users = {user["ref_no"]: user for prefix in prefixes for user in fetch_rows(connection, sql, prefix, limit)}
    return _add_top_titles(connection, list(users.values())[:limit])


def get_user_history(connection: Connection, user_refs: Collection[int]) -> list[Row]:
    """Return a user's event counts per product, latest first, with one column per lowercase `EventType` name."""
    user_condition = f"shopper_ref in ({', '.join(map(str, user_refs))})"
    count_columns = ", ".join(f"sum(kind = {event_type:d}) as {event_type.name.lower()}" for event_type in EventType)
    sql = f"""
        select item_id, datetime(max(time), 'unixepoch') as time, avg(stars) as stars, {count_columns}
        from (
            select product_ref, kind, time, null as stars from event_rows where {user_condition}
            union all
            select product_ref, {EventType.REVIEW:d}, time, stars from review_rows where {user_condition} and approved
        ) cross join (select ref_no, product_no from product_refs) on ref_no = product_ref
        cross join products using (product_no)
        group by product_no order by max(time) desc, product_no
    """
    return fetch_rows(connection, sql) if user_refs else []


def _add_top_titles(connection: Connection, users: list[Row]) -> list[Row]:
    sql = """
        select coalesce(title, item_id) from shopper_lists join products using (product_no)
        where shopper_no = ? and rank <= 3 order by rank
    """
    return [user | {"top_titles": fetch_column(connection, sql, user["ref_no"])} for user in users]
