"""The search for products and users."""

import unicodedata
from sqlite3 import Connection

from shoprec.store.queries import products, users
from shoprec.store.queries.products import ProductQuery
from shoprec.web.dashboard.context import Context, PageRequest

MAX_PRODUCTS = 16
MAX_USERS = 8


def build_search_params(connection: Connection, search_text: str) -> dict[str, str]:
    """Return the query parameters of the results. An e-mail address must stay out of browser and proxy logs."""
    address = unicodedata.normalize("NFKC", search_text)
    if "@" not in address:
        return {"q": search_text}
    if user_id := users.find_user_id(connection, search_text) or users.find_user_id(connection, address):
        return {"by": "email", "shopper": user_id}
    is_product_text = products.count_products(connection, ProductQuery(search_text=search_text)) > 0
    return {"q": search_text} if is_product_text else {"by": "email"}


def build_search_context(request: PageRequest) -> Context:
    """Search for the `q` parameter, or show the `shopper` that a search by e-mail address found."""
    connection, search_text = request.connection, request.query.get("q", "").strip()
    if request.query.get("by") == "email":
        user_id = users.find_user_id(connection, request.query.get("shopper", ""))
        return {"products": [], "users": users.search_users(connection, user_id, 1) if user_id else []}
    query = ProductQuery(search_text=search_text)
    rows = products.search_products(connection, query, MAX_PRODUCTS)
    return {
        "products": rows,
        "total_count": len(rows) if len(rows) < MAX_PRODUCTS else products.count_products(connection, query),
        "sort_names": products.get_available_sorts(connection),
        "users": users.search_users(connection, users.find_user_id(connection, search_text) or search_text, MAX_USERS),
    }
