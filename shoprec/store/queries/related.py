"""The product lists that are handed to a shop's platform, by a push or in a file."""

from collections import defaultdict
from collections.abc import Mapping
from sqlite3 import Connection
from typing import TypeVar

from shoprec.store.connection import fetch_column

Identifier = TypeVar("Identifier")

# A pair from one order, or from one buyer's reorders, predicts later orders poorly.
SOURCES_BY_LIST = {
    "similar": "similar_lists",
    "bought_together": "(select * from together_lists where coalesce(several_buyers, orders > 1))",
}


def get_platform_lists(
    connection: Connection, list_name: str, identifiers: Mapping[str, Identifier], length: int | None = None
) -> defaultdict[str, list[Identifier]]:
    """Return up to `length` entries by item id, in rank order. Entries without an identifier are skipped."""
    lists = defaultdict[str, list[Identifier]](list)
    sql = f"""
        select o.item_id, p.item_id from {SOURCES_BY_LIST[list_name]} l
        join product_ids o on o.product_no = l.owner_no join product_ids p on p.product_no = l.product_no
        order by l.owner_no, l.rank
    """
    for item_id, other_id in connection.execute(sql):
        if other_id in identifiers and len(lists[item_id]) != length:
            lists[item_id].append(identifiers[other_id])
    return lists


def get_pinned_ids(connection: Connection) -> set[str]:
    return set(
        fetch_column(connection, "select item_id from eligible_items join product_ids using (product_no) where pinned")
    )
