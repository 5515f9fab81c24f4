"""The dashboard's queries that search, filter and sort products."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from sqlite3 import Connection

from shoprec.store.blocklist import HIDDEN_ITEMS_SQL
from shoprec.store.connection import Row, fetch_column, fetch_rows, fetch_value
from shoprec.store.queries.lookups import CARD_COLUMNS_SQL
from shoprec.store.search_index import fold_text, split_terms

MAX_SEARCH_TERMS = 32

GRADED_PRODUCTS_SQL = "products p left join item_grades g using (item_id)"
PRODUCT_STATE_SQL = f"""
    case
        when p.product_no in (select product_no from eligible_items) then 'offered'
        when item_id in ({HIDDEN_ITEMS_SQL}) then 'hidden'
        when delisted then 'delisted'
        when withheld then 'withheld'
        when in_stock = 0 then 'sold_out'
        else 'not_offered'
    end
"""
# The expressions below are subqueries on the product `p`, so that a query pays only for those that it uses.
SORT_KEYS = {
    "sales": "coalesce((select units_sold from item_sales s where s.product_no = p.product_no), 0)",
    "stars": "coalesce((select mark from item_grades where item_id = p.item_id), p.mark)",
    "grade": "(select grade from item_grades where item_id = p.item_id)",
    "complaints": "(select total(complaints) from item_aspects a where a.item_id = p.item_id)",
}
FILTER_CONDITIONS = {
    "all": "true",
    "unhappy": "item_id in (select item_id from item_grades where feedback = 'negative') and not delisted",
    "words": "item_id in (select item_id from item_grades where overrated) and not delisted",
    "unlisted": "p.product_no not in (select product_no from eligible_items)",
    "hidden": f"item_id in ({HIDDEN_ITEMS_SQL})",
}


@dataclass(frozen=True)
class ProductQuery:
    """Selects the products that pass a filter and contain every term of `search_text`, or have it as an alias."""

    filter_name: str = "all"
    sort_name: str = "sales"
    is_ascending: bool = False
    search_text: str = ""

    def build_from_clause(self) -> tuple[str, list[str]]:
        """Return the FROM and WHERE clauses, and their parameters. ?1 is `search_text`."""
        terms, condition = split_terms(self.search_text)[:MAX_SEARCH_TERMS], FILTER_CONDITIONS[self.filter_name]
        if not self.search_text:
            return f"from products p where ?1 = '' and {condition}", [""]
        term_conditions = (f"(instr(text, ?{n}) or instr(codes, ?{n}))" for n in range(2, len(terms) + 2))
        from_clause = f"""
            from (
                select product_no from search_index where {" and ".join(term_conditions) or "false"}
                union select product_no from aliases cross join products using (item_id) where alias = ?1
            ) cross join products p using (product_no) where {condition}
        """
        return from_clause, [self.search_text, *terms]


def count_products(connection: Connection, query: ProductQuery) -> int:
    from_clause, parameters = query.build_from_clause()
    return int(fetch_value(connection, f"select count(*) {from_clause}", *parameters))


def count_withheld_products(connection: Connection) -> int:
    sql = f"""
        select count(*) from item_grades g cross join products p using (item_id)
        where withheld and {PRODUCT_STATE_SQL} = 'withheld'
    """
    return int(fetch_value(connection, sql))


def search_products(connection: Connection, query: ProductQuery, limit: int, offset: int = 0) -> list[Row]:
    """Return one page of summaries. A product whose id or SKU equals `query.search_text` comes first."""
    from_clause, parameters = query.build_from_clause()
    sort_keys = [f"{SORT_KEYS[query.sort_name]} {'asc' if query.is_ascending else 'desc'} nulls last", "p.item_id"]
    if query.search_text:
        parameters.append(f"\n{fold_text(query.search_text)}\n")
        sort_keys[:0] = (
            "p.item_id is (select item_id from aliases where alias = ?1) desc",
            f"(select instr(codes, ?{len(parameters)}) > 0 from search_index where product_no = p.product_no) desc",
        )
    sql = f"select p.item_id {from_clause} order by {', '.join(sort_keys)} limit {limit:d} offset {offset:d}"
    return list(get_summaries(connection, fetch_column(connection, sql, *parameters)).values())


def get_summaries(connection: Connection, item_ids: Collection[str]) -> dict[str, Row]:
    """Map each known member of `item_ids`, in order, to its card, figures and state."""
    sql = f"""
        select
            item_id, {CARD_COLUMNS_SQL}, sku, categories, coalesce(g.mark, p.mark) as mark, intensity, grade,
            coalesce(feedback, 'unknown') as feedback, {PRODUCT_STATE_SQL} as state,
            {SORT_KEYS["sales"]} as units_sold, cast({SORT_KEYS["complaints"]} as integer) as complaint_count
        from json_each(?) j cross join {GRADED_PRODUCTS_SQL} where p.item_id = j.value order by j.key
    """
    return {row["item_id"]: row for row in fetch_rows(connection, sql, json.dumps(list(item_ids)))}


def get_available_sorts(connection: Connection) -> list[str]:
    """Return the names in `SORT_KEYS` for which the shop has data."""
    sources = {
        "sales": "item_sales",
        "stars": "item_grades where mark is not null",
        "grade": "item_grades where grade is not null",
        "complaints": "item_aspects",
    }
    return [name for name, source in sources.items() if fetch_value(connection, f"select 1 from {source} limit 1")]
