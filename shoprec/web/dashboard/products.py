"""The contexts of the product table and of one product."""

from sqlite3 import Connection
from typing import Any

from shoprec.messages import Message
from shoprec.messages.verdicts import TOP_COMPLAINTS, VERDICT, get_verdict_heading
from shoprec.serving.lookup import Lookup, NoListsError
from shoprec.store.connection import Row
from shoprec.store.messages import get_verdict_messages
from shoprec.store.queries import lookups, products, reports, reviews
from shoprec.store.queries.products import ProductQuery
from shoprec.web.dashboard.context import Context, PageRequest
from shoprec.web.dashboard.pagination import Pagination
from shoprec.web.dashboard.review_list import build_review_list, count_stars

PAGE_SIZE = 50
MAX_COMPLAINT_TAGS = 3
FLAGGED_FILTERS = ("unhappy", "words")


def build_product_list_context(request: PageRequest) -> Context:
    """Build one page of the product table. An invalid parameter takes its default."""
    connection = request.connection
    filter_name = request.get_choice("show", *products.FILTER_CONDITIONS)
    sort_names = products.get_available_sorts(connection)
    default_sort, default_order = "grade", "asc"
    if filter_name not in FLAGGED_FILTERS:
        default_sort, default_order = next(iter(sort_names), "sales"), "desc"
    query = ProductQuery(
        filter_name,
        request.get_choice("sort", default_sort, *products.SORT_KEYS),
        request.get_choice("order", "desc" if "sort" in request.query else default_order, "asc", "desc") == "asc",
        request.query.get("q", "").strip(),
    )
    pagination = Pagination(request.query, products.count_products(connection, query), PAGE_SIZE)
    rows = products.search_products(connection, query, PAGE_SIZE, pagination.offset)
    return {
        "products": _add_verdicts(connection, rows) if filter_name == "unhappy" else rows,
        "product_query": query,
        "sort_names": sort_names,
        "pagination": pagination,
    }


def build_product_context(request: PageRequest) -> Context:
    connection = request.connection
    item_id = Lookup(connection).resolve_item_id(request.query.get("id", ""))
    product = lookups.get_item(connection, item_id) | {
        "tags": lookups.get_tags(connection, item_id),
        "aspects": lookups.get_aspects(connection, item_id),
        "quotes": lookups.get_quotes(connection, item_id, count_per_polarity=1),
        "similar": get_list_or_empty(connection, similar_to=item_id),
        "bought_together": get_list_or_empty(connection, bought_with=item_id),
    }
    [summary] = _add_verdicts(connection, list(products.get_summaries(connection, [item_id]).values()))
    saved_reviews = reviews.find_reviews(connection, reviews.ReviewQuery(item_id))
    saved_star_counts = count_stars(saved_reviews)
    platform_star_counts = reviews.get_platform_star_counts(connection, item_id)
    platform_count = sum(platform_star_counts.values())
    has_platform_totals = platform_count >= max(saved_star_counts.total(), 1)
    return {
        "product": product | summary,
        "verdict_heading": get_verdict_heading(summary["feedback"], summary["verdict"] or ""),
        "saved_count": len(saved_reviews),
        "platform_count": max(platform_count, product["review_count"] or 0),
        "has_platform_totals": has_platform_totals,
        "star_counts": platform_star_counts if has_platform_totals else saved_star_counts,
        "review_list": build_review_list(request, item_id, saved_reviews),
    }


def get_flagged_products(connection: Connection, filter_name: str, limit: int) -> Context:
    """Return the `limit` worst graded products of one of `FLAGGED_FILTERS`, with their verdicts and complaints."""
    query = ProductQuery(filter_name, "grade", is_ascending=True)
    rows = _add_verdicts(connection, products.search_products(connection, query, limit))
    for row in rows:
        if isinstance(row["verdict"], Message):  # The tags replace the sentence that lists them.
            sentences = row["verdict"].params["sentences"]
            row["verdict"] = VERDICT(sentences=[text for text in sentences if text.code != TOP_COMPLAINTS.code])
        row["complaint_tags"] = reports.get_complaint_tags(connection, row["item_id"], MAX_COMPLAINT_TAGS)
    total_count = len(rows) if len(rows) < limit else products.count_products(connection, query)
    withheld_count = products.count_withheld_products(connection) if rows and filter_name == "unhappy" else 0
    return {"products": rows, "total_count": total_count, "withheld_count": withheld_count}


def get_list_or_empty(connection: Connection, **params: Any) -> list[Row]:
    """Look up the list that `params` select, or return no items if no run has been published."""
    lookup = Lookup(connection)
    try:
        return lookup.formatter.build_rows(lookup.get_list(**params).entries)
    except NoListsError:
        return []


def _add_verdicts(connection: Connection, rows: list[Row]) -> list[Row]:
    """Add each product's verdict as a translatable message, or None if the product is ungraded."""
    verdicts = get_verdict_messages(connection, [row["item_id"] for row in rows])
    return [row | {"verdict": verdicts.get(row["item_id"])} for row in rows]
