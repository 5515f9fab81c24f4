"""Queries for look-ups. Each uses an index, and this module imports nothing that is slow to load."""

import json
from collections.abc import Collection, Iterator
from sqlite3 import Connection
from typing import NamedTuple

from shoprec.records.results import Quality
from shoprec.records.snapshot import EventType
from shoprec.store.blocklist import HIDDEN_ITEMS_SQL
from shoprec.store.connection import Row, fetch_column, fetch_rows, fetch_value, get_metadata


class ListEntry(NamedTuple):
    """An eligible item as a candidate for a list, or as one of its rows. Items and reasons are stored numbers."""

    item: int
    category_code: int
    variant_group: int
    score: float
    reason: int | None = None
    because_of: int | None = None
    order_count: int | None = None
    fallback: bool = False  # True if it was backfilled from the popular items
    boost: float = 1.0  # the factor that has yet to be applied to `score`


class UserEvent(NamedTuple):
    """An event or a review that the published run has not seen."""

    item: int
    event_type: int
    time: float | None  # epoch seconds
    stars: float | None = None

    @property
    def is_negative(self) -> bool:
        """Whether it may be negative feedback. Only a run can classify a partial refund or a review without stars."""
        is_bad_review = self.event_type == EventType.REVIEW and (self.stars or 0) < 2.5
        return is_bad_review or self.event_type == EventType.REFUND


PUBLISHED_RUN_SQL = "select run_id from runs where status in ('succeeded', 'partial') order by run_id desc limit 1"
ENTRY_COLUMNS_SQL = "product_no, e.category_no, e.variant_group"
CARD_COLUMNS = ("item_id", "title", "category", "price", "currency", "url", "image_url")
# A catalog can hold any text as a URL, and a `javascript:` URL would run in the page that shows it.
URL_COLUMNS_SQL = ", ".join(
    f"case when p.{name} like 'http://%' or p.{name} like 'https://%' then p.{name} end as {name}"
    for name in ("url", "image_url")
)
CARD_COLUMNS_SQL = f"p.title, p.category, p.price, p.currency, {URL_COLUMNS_SQL}"


def find_item_id(connection: Connection, name: str) -> str | None:
    item_id: str | None = fetch_value(connection, "select item_id from aliases where alias = ?", name.strip())
    return item_id


def get_item_numbers(connection: Connection, name: str) -> list[int]:
    """Return the item's current number, followed by any number that it had before an import merged it."""
    return [
        number
        for item_id in dict.fromkeys((find_item_id(connection, name), name.strip()))
        for number in fetch_column(connection, "select product_no from product_ids where item_id = ?", item_id)
    ]


def get_user_list(connection: Connection, user_ref: int, model: str | None) -> list[ListEntry]:
    """Return the user's list from `model`, or from the main model if it is None."""
    if model:
        return _read_list(connection, "model_lists", "null", "model = ? and shopper_no = ?", model, user_ref)
    return _read_list(connection, "shopper_lists", "l.reason_no, because_no", "shopper_no = ?", user_ref)


def get_similar_list(connection: Connection, item: int) -> list[ListEntry]:
    return _read_list(connection, "similar_lists", "l.reason_no", "owner_no = ?", item)


def get_bought_together_list(connection: Connection, item: int) -> list[ListEntry]:
    return _read_list(connection, "together_lists", "null, null, orders", "owner_no = ?", item)


def get_popular_list(connection: Connection, category: str) -> list[ListEntry]:
    return _read_list(connection, "popular_lists", "e.reason_no", "l.category = ?", category)


def _read_list(connection: Connection, table: str, columns: str, condition: str, *key: object) -> list[ListEntry]:
    """Read a stored list from `table`. `columns` supplies the fields of `ListEntry` that follow `score`."""
    sql = f"""
        select {ENTRY_COLUMNS_SQL}, l.score, {columns} from {table} l join eligible_items e using (product_no)
        where {condition} order by rank
    """
    return [ListEntry(*row) for row in connection.execute(sql, key)]


def get_categories(connection: Connection) -> list[str]:
    """Return the names and paths of the categories that have an eligible item."""
    return fetch_column(connection, "select distinct category from category_items order by category")


def get_category_items(connection: Connection, category: str) -> frozenset[int]:
    """Return the eligible items of `category` and of its descendants."""
    sql = "select product_no from category_items cross join eligible_items using (position) where category = ?"
    return frozenset(fetch_column(connection, sql, category))


def get_eligible_items(connection: Connection) -> list[int]:
    items: list[int] = json.loads(fetch_value(connection, "select json_group_array(product_no) from eligible_items"))
    return items


def get_pinned_entries(connection: Connection) -> list[ListEntry]:
    """Return the pins. They come first in `eligible_items`, so the scan stops at the first other item."""
    sql = f"""
        select {ENTRY_COLUMNS_SQL}, score, reason_no from eligible_items e
        where position < coalesce(
            (select position from eligible_items where not pinned order by position limit 1), 1e18
        )
        order by position
    """
    return [ListEntry(*row) for row in connection.execute(sql)]


def get_basket_candidates(connection: Connection, basket_items: Collection[int]) -> list[ListEntry]:
    """Sum the neighbor weights of `basket_items`, best first, with the reason and source item of the largest term."""
    # With a single max(), SQLite takes the other columns from the row that has the maximum.
    sql = f"""
        select {ENTRY_COLUMNS_SQL}, sum(weight), n.reason_no, owner_no, null, false, boost, max(weight)
        from json_each(?) cross join item_neighbors n on owner_no = value cross join eligible_items e using (product_no)
        group by product_no order by sum(weight) * boost desc, position
    """
    return [ListEntry(*row[:-1]) for row in connection.execute(sql, (json.dumps(list(basket_items)),))]


def iterate_eligible_entries(connection: Connection, category: str | None) -> Iterator[ListEntry]:
    """Yield the eligible items of `category`, or of the whole shop, in backfill order."""
    sql = f"select {ENTRY_COLUMNS_SQL}, score, reason_no, null, null, true from"
    if category:
        sql += " category_items c cross join eligible_items e using (position) where category = ? order by c.position"
    else:
        sql += " eligible_items e order by position"
    return (ListEntry(*row) for row in connection.execute(sql, (category,) if category else ()))


def get_excluded_items(connection: Connection, user_refs: Collection[int]) -> set[int]:
    """Return the items that must not be added to the list of the user with `user_refs`.

    A purchase, refund or review excludes an item unless it is repeatable. Published negative feedback always does.
    """
    refs = f"({', '.join(map(str, user_refs))})"
    sql = f"""
        select product_no from (
            select product_ref from event_rows
            where shopper_ref in {refs} and kind in ({EventType.PURCHASE:d}, {EventType.REFUND:d})
            union all select product_ref from review_rows where shopper_ref in {refs} and approved
        )
        cross join product_refs on ref_no = product_ref cross join eligible_items using (product_no)
        where not repeatable
        union all select product_no from user_exclusions where shopper_no in {refs}
    """
    return set(fetch_column(connection, sql)) if user_refs else set()


def is_repeatable(connection: Connection, item: int) -> bool:
    return bool(fetch_value(connection, "select repeatable from eligible_items where product_no = ?", item))


def has_unpublished_imports(connection: Connection) -> bool:
    """Return whether anything was imported after the published run. A run of format 1 did not record this."""
    sql = "select max(import_id) > ? from imports"
    return bool(fetch_value(connection, sql, get_metadata(connection, "published_import_id")))


def get_imported_events(connection: Connection, user_refs: Collection[int]) -> list[UserEvent]:
    """Return the events and reviews of the user with `user_refs` that were imported after the published run."""
    is_user = f"shopper_ref in ({', '.join(map(str, user_refs))})"
    sql = f"""
        select product_no, kind, time, stars from (
            select product_ref, kind, time, null as stars from event_rows where {is_user} and import_id > ?1
            union all select product_ref, {EventType.REVIEW:d}, time, stars from review_rows
            where {is_user} and approved and import_id > ?1
        ) cross join product_refs on ref_no = product_ref
    """
    return list(map(UserEvent._make, connection.execute(sql, (get_metadata(connection, "published_import_id"),))))


def get_user_aliases(connection: Connection, user_refs: Collection[int]) -> list[str]:
    sql = f"select ref from shopper_refs where ref_no in ({', '.join('?' * len(user_refs))})"
    return fetch_column(connection, sql, *user_refs)


def get_list_qualities(connection: Connection) -> dict[str, Quality]:
    """Return the published run's self-check of "session" and "basket" lists, where it had enough data."""
    sql = f"select kind, ndcg, best_sellers_ndcg, query_count from list_qualities where run_id = ({PUBLISHED_RUN_SQL})"
    return {kind: Quality(*values) for kind, *values in connection.execute(sql)}


def get_published_models(connection: Connection) -> tuple[str | None, list[str]]:
    """Return the model of `recommendations`, and the models in `model_recommendations`."""
    extra_models: list[str] = []
    next_model_sql = "select min(model) from model_lists where model > ?"
    while model := fetch_value(connection, next_model_sql, extra_models[-1] if extra_models else ""):
        extra_models.append(model)
    main_model_sql = f"select model from runs where run_id = ({PUBLISHED_RUN_SQL})"
    return fetch_value(connection, main_model_sql), extra_models


def get_card(connection: Connection, item: int) -> Row:
    """Return the `CARD_COLUMNS` of `item`."""
    sql = f"select i.item_id, {CARD_COLUMNS_SQL} from product_ids i left join products p using (product_no)"
    rows = fetch_rows(connection, f"{sql} where product_no = ?", item)
    return rows[0] if rows else dict.fromkeys(CARD_COLUMNS)


def get_reason(connection: Connection, reason: int | None) -> str | None:
    text: str | None = fetch_value(connection, "select reason from reasons where reason_no = ?", reason)
    return text


def get_item(connection: Connection, item_id: str) -> Row:
    """Return the item's catalog row, with the grade and verdict of the last run."""
    sql = f"""
        select
            item_id, {CARD_COLUMNS_SQL}, brand, sku, in_stock, review_count,
            coalesce(g.mark, p.mark) as mark, intensity, grade, coalesce(feedback, 'unknown') as feedback, reason,
            coalesce(withheld, 0) as withheld, provisional, delisted,
            item_id in ({HIDDEN_ITEMS_SQL}) as hidden,
            product_no in (select product_no from eligible_items) as offered
        from products p left join item_grades g using (item_id) where item_id = ?
    """
    return fetch_rows(connection, sql, item_id)[0]


def get_tags(connection: Connection, item_id: str) -> list[Row]:
    return fetch_rows(
        connection, "select tag, count, intensity, mined from item_tags where item_id = ? order by count desc", item_id
    )


def get_aspects(connection: Connection, item_id: str) -> list[Row]:
    sql = "select aspect, praise, complaints, intensity from item_aspects where item_id = ?"
    return fetch_rows(connection, f"{sql} order by praise + complaints desc", item_id)


def get_quotes(connection: Connection, item_id: str, count_per_polarity: int) -> list[Row]:
    """Return the most certain praise and then the most certain complaints for each aspect."""
    return fetch_rows(
        connection,
        """
        select aspect, quote, intensity from (
            select aspect, quote, m.intensity, row_number() over (
                partition by aspect, m.intensity > 0
                order by max(certainty) desc, abs(m.intensity) desc, length(quote) desc
            ) as position
            from products p
            cross join product_refs using (product_no)
            cross join review_rows r on r.product_ref = ref_no
            cross join mentions m using (review_no)
            cross join opinions using (opinion_no)
            where p.item_id = ? and approved and m.intensity != 0
                and aspect in (select a.aspect from item_aspects a where a.item_id = p.item_id)
            group by aspect, quote
        ) where position <= ? order by aspect, intensity < 0, position
        """,
        item_id,
        count_per_polarity,
    )
