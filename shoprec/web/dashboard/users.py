"""The contexts of the list of users and of one user."""

from shoprec.store.identity.users import UserResolver
from shoprec.store.queries import products, users
from shoprec.web.dashboard.context import Context, PageRequest
from shoprec.web.dashboard.pagination import Pagination
from shoprec.web.dashboard.products import get_list_or_empty

MAX_USER_ROWS = 25
HISTORY_PAGE_SIZE = 20


def build_user_list_context(request: PageRequest) -> Context:
    return {"users": users.get_newest_users(request.connection, MAX_USER_ROWS)}


def build_user_context(request: PageRequest) -> Context:
    connection, name = request.connection, request.query.get("id", "")
    history = users.get_user_history(connection, UserResolver(connection).get_user_refs(name))
    pagination = Pagination(request.query, len(history), HISTORY_PAGE_SIZE)
    rows, recommendations = pagination.select_rows(history), get_list_or_empty(connection, user=name)
    item_ids = {row["item_id"] for row in rows} | {item["because_of"] for item in recommendations}
    return {
        "user_id": users.find_user_id(connection, name),
        "history": rows,
        "pagination": pagination,
        "recommendations": recommendations,
        "summaries": products.get_summaries(connection, item_ids),
    }
