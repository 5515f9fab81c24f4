"""Reads the input of a run, and converts stored user and item numbers to consecutive indexes."""

from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shoprec.records.snapshot import STAR_COUNT_COLUMNS, DataSnapshot, EventType
from shoprec.store.blocklist import HIDDEN_ITEMS_SQL
from shoprec.store.bulk import NULL_SENTINEL, fetch_frame, fetch_integer_columns, read_ref_mapping
from shoprec.store.connection import begin_transaction, fetch_value
from shoprec.store.identity.references import MISSING_REF

ITEM_TEXT_COLUMNS = ("item_id", "title", "category", "categories", "brand", "description", "sku")
ITEM_NUMERIC_COLUMNS = ("price", "mark", "review_count", *STAR_COUNT_COLUMNS)

# `fetch_integer_columns` reads only non-null integers, and each column adds to its time. So nulls become a sentinel,
# fractions become fixed-point numbers, and the event type is packed into the low bits of the item reference.
FIXED_POINT_SCALE = 1000
EVENT_TYPE_BITS = max(EventType).bit_length()
EVENT_TYPE_MASK = (1 << EVENT_TYPE_BITS) - 1
EVENT_EXPRESSIONS = {
    "user": f"coalesce(shopper_ref, {MISSING_REF})",
    "item_and_type": f"(product_ref << {EVENT_TYPE_BITS}) | kind",
    "time": f"coalesce(time, {NULL_SENTINEL})",
    "order": "coalesce(order_ref + (coalesce(order_index, 0) << 32), -1)",
    "session": "coalesce(session_ref, -1)",
    "quantity": f"coalesce(cast(quantity * {FIXED_POINT_SCALE} as integer), {FIXED_POINT_SCALE})",
    "import_order": "position",
}


@dataclass(frozen=True)
class StoredSnapshot:
    """A `DataSnapshot` with the stored number of each user index and item index."""

    data: DataSnapshot
    user_numbers: NDArray[np.int64]
    item_numbers: NDArray[np.int64]


def read_snapshot(connection: Connection) -> StoredSnapshot:
    """Read the items, events, reviews, tags and mentions in one transaction."""
    with begin_transaction(connection, "deferred"):
        items = _read_items(connection)
        item_numbers = items.pop("product_no").to_numpy()
        user_number_by_ref = read_ref_mapping(connection, "shopper")
        item_index_by_ref = np.searchsorted(item_numbers, read_ref_mapping(connection, "product")).astype(np.int32)
        events, reviews = _read_events(connection), _read_reviews(connection)
        tags_sql = "select product_ref, tag, count, polarity from tag_rows where count > 0"
        tags = fetch_frame(connection, tags_sql, item=int, tag=str, count=int, polarity=int)

        # Only users with an event or a review get an index.
        is_active = np.zeros(len(user_number_by_ref), bool)
        for frame in (events, reviews):
            is_active[user_number_by_ref[frame["user"]]] = True
        is_active[MISSING_REF] = False
        user_index_by_ref = np.where(is_active, is_active.cumsum() - 1, -1).astype(np.int32)[user_number_by_ref]
        for frame in (events, reviews):
            frame["user"] = user_index_by_ref[frame["user"]]
        for frame in (events, reviews, tags):
            frame["item"] = item_index_by_ref[frame["item"]]

        is_complete = fetch_value(connection, "select 1 from imports where complete and undone_at is null limit 1")
        user_numbers, mentions = np.flatnonzero(is_active), _read_mentions(connection)
        data = DataSnapshot(len(user_numbers), items, events, reviews, tags, mentions, bool(is_complete))
        return StoredSnapshot(data, user_numbers, item_numbers)


def _read_items(connection: Connection) -> pd.DataFrame:
    text_expressions = ", ".join(f"coalesce({column}, '')" for column in ITEM_TEXT_COLUMNS)
    return fetch_frame(
        connection,
        f"""
        select product_no, {text_expressions}, {", ".join(ITEM_NUMERIC_COLUMNS)},
            cast(strftime('%s', launched_at) as real), coalesce(in_stock, 1), provisional, delisted,
            item_id in ({HIDDEN_ITEMS_SQL})
        from products order by product_no
        """,
        product_no=np.int64,
        **dict.fromkeys(ITEM_TEXT_COLUMNS, str),
        **dict.fromkeys((*ITEM_NUMERIC_COLUMNS, "launched_at"), float),
        **dict.fromkeys(("in_stock", "provisional", "delisted", "hidden"), bool),
    )


def _read_events(connection: Connection) -> pd.DataFrame:
    """Read the events in import order. `user` and `item` hold reference numbers."""
    encoded = fetch_integer_columns(connection, "event_rows", "true", "event_no", **EVENT_EXPRESSIONS)
    sort_order = np.argsort(encoded.pop("import_order"), kind="stable")
    encoded = {name: encoded.pop(name)[sort_order] for name in list(encoded)}  # `pop` limits peak memory
    # An order that reuses an order id gets a number after all the others.
    orders, is_reused = encoded["order"], encoded["order"] >= 1 << 32
    orders[is_reused] = pd.factorize(orders[is_reused])[0] + orders[~is_reused].max(initial=0) + 1
    columns = {
        "user": encoded["user"],
        "item": encoded["item_and_type"] >> EVENT_TYPE_BITS,
        "kind": (encoded["item_and_type"] & EVENT_TYPE_MASK).astype(np.int8),
        "time": np.where(encoded["time"] == NULL_SENTINEL, np.nan, encoded["time"]),
        "order": encoded["order"].astype(np.int32),
        "quantity": (encoded["quantity"] / FIXED_POINT_SCALE).astype(np.float32),
        "session": encoded["session"].astype(np.int32),
    }
    return pd.DataFrame(columns, copy=False)


def _read_reviews(connection: Connection) -> pd.DataFrame:
    return fetch_frame(
        connection,
        f"""
        select review_no, coalesce(shopper_ref, {MISSING_REF}), product_ref, stars, time, intensity
        from review_rows left join review_sentiments using (review_no) where approved order by review_no
        """,
        **dict.fromkeys(("review", "user", "item"), np.int64),
        **dict.fromkeys(("stars", "time", "intensity"), float),
    )


def _read_mentions(connection: Connection) -> pd.DataFrame:
    opinions = fetch_frame(connection, "select * from opinions", opinion_no=int, aspect="category", tag="category")
    encoded = fetch_integer_columns(
        connection,
        "mentions",
        "review_no not in (select review_no from review_rows where not approved)",
        review="review_no",
        opinion="opinion_no",
        intensity=f"coalesce(cast(round(intensity * {FIXED_POINT_SCALE}) as integer), {NULL_SENTINEL})",
    )
    mentions = opinions.set_index("opinion_no").loc[encoded["opinion"]].reset_index(drop=True)
    intensity = np.where(encoded["intensity"] == NULL_SENTINEL, np.nan, encoded["intensity"] / FIXED_POINT_SCALE)
    return mentions.assign(review=encoded["review"], intensity=intensity)
