"""The context of the strip preview."""

from typing import Any

from shoprec.config.sources import is_loopback
from shoprec.store.queries import lookups, products
from shoprec.store.queries.products import ProductQuery
from shoprec.web.dashboard.context import Context, PageRequest
from shoprec.web.dashboard.products import get_list_or_empty

# By the strip's `data-shoprec` attribute: the argument of `Lookup.get_list`, and the most items that it takes.
LIST_SELECTORS = {
    "similar": ("similar_to", 1),
    "bought-together": ("bought_with", 1),
    "basket": ("basket", 50),
    "session": ("session", 50),
    "popular": ("popular", 0),
}
LIST_LENGTHS = ("4", "6", "8", "12")  # the first is the default of strip.js
MAX_CANDIDATES = 8


def build_preview_context(request: PageRequest) -> Context:
    """Look up the `list` for the `item` parameters. `add` names one more item, or else is a search for it."""
    connection = request.connection
    list_name, length = request.get_choice("list", *LIST_SELECTORS), request.get_choice("n", *LIST_LENGTHS)
    argument, max_item_count = LIST_SELECTORS[list_name]
    names, search_text = request.query.getlist("item"), request.query.get("add", "").strip()
    candidates = []
    if search_text:
        candidates = products.search_products(connection, ProductQuery(search_text=search_text), MAX_CANDIDATES)
        if len(candidates) == 1 or lookups.find_item_id(connection, search_text):
            names, candidates, search_text = [*names, candidates[0]["item_id"]], [], ""
    elif not names and max_item_count == 1:
        names = [item["item_id"] for item in get_list_or_empty(connection, popular=True, n=1)]
    names = names[-max_item_count:] if max_item_count else []
    resolved_ids = [lookups.find_item_id(connection, name) for name in names]
    item_ids = [item_id for item_id in resolved_ids if item_id]
    summaries = products.get_summaries(connection, item_ids)

    # As in strip.js, a session without views gets the popular items, and any other list needs an item.
    selector: dict[str, Any] = {"popular": True} if list_name in ("popular", "session") else {}
    if item_ids:
        selector = {argument: item_ids[0] if max_item_count == 1 else item_ids}
    return {
        "list_name": list_name,
        "length": length,
        "lengths": LIST_LENGTHS,
        "max_item_count": max_item_count,
        "selected_items": [summaries[item_id] for item_id in item_ids],
        "unknown_names": [name for name, item_id in zip(names, resolved_ids, strict=True) if not item_id],
        "search_text": search_text,
        "candidates": candidates,
        "items": get_list_or_empty(connection, n=int(length), **selector) if selector else [],
        "script_url": f"{request.server_url}/static/strip.js",
        "is_loopback": is_loopback(request.server_url),
    }
