"""The contexts of the shop-wide review analysis and of one aspect's complaints."""

from shoprec.store.queries import products, reports, reviews
from shoprec.web.dashboard import charts
from shoprec.web.dashboard.context import Context, PageRequest
from shoprec.web.dashboard.products import get_flagged_products
from shoprec.web.dashboard.review_list import build_review_list

MAX_ASPECTS = 40
MAX_CARD_ROWS = 8
MAX_OVERRATED_ROWS = 4
MAX_CHART_PRODUCTS = 500
MAX_PHRASES = 16
OTHER_ASPECT = "other"  # its tags are frequent complaint phrases that no built-in aspect covers


def build_reviews_context(request: PageRequest) -> Context:
    connection = request.connection
    return {
        "scatter_chart": charts.build_scatter_chart(reports.get_marks_and_intensities(connection, MAX_CHART_PRODUCTS)),
        "negative": get_flagged_products(connection, "unhappy", MAX_CARD_ROWS),
        "overrated": get_flagged_products(connection, "words", MAX_OVERRATED_ROWS),
        "aspects": reports.get_aspect_totals(connection, MAX_ASPECTS),
        "phrases": reviews.get_frequent_complaints(connection, OTHER_ASPECT, MAX_PHRASES),
    }


def build_complaints_context(request: PageRequest) -> Context:
    """List the complaints about the `aspect` parameter, which defaults to the aspect that has the most."""
    connection = request.connection
    aspects = reports.get_aspect_totals(connection, MAX_ASPECTS)
    aspect = request.query.get("aspect") or next((row["aspect"] for row in aspects), "")
    rows = reports.get_products_by_complaints(connection, aspect, MAX_CARD_ROWS)
    summaries = products.get_summaries(connection, [row["item_id"] for row in rows])
    return {
        "review_list": build_review_list(request, aspect=aspect),
        "aspects": aspects,
        "products": [summaries[row["item_id"]] | row for row in rows],
    }
