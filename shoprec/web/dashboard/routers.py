"""The dashboard's routes: pages and search.

Every page is at the top level and every link is relative, so that a proxy can mount the app under any path.
"""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from shoprec.errors import NotFoundError, ShoprecError
from shoprec.messages import get_error_message
from shoprec.services.status import load_settings_or_defaults
from shoprec.store.connection import open_read_transaction
from shoprec.web.auth import require_owner
from shoprec.web.dashboard import overview, preview, products, revenue, reviews, search, users
from shoprec.web.dashboard.context import PageRequest, View
from shoprec.web.dashboard.login import MAX_FORM_BYTES, LoginRequiredRoute
from shoprec.web.dashboard.rendering import PageRenderer, build_url

# Page name (also the template's): URL path, and the view that builds the template context.
PAGES: dict[str, tuple[str, View]] = {
    "overview": ("/", overview.build_overview_context),
    "revenue": ("/revenue", revenue.build_revenue_context),
    "products": ("/products", products.build_product_list_context),
    "product": ("/product", products.build_product_context),
    "reviews": ("/reviews", reviews.build_reviews_context),
    "complaints": ("/complaints", reviews.build_complaints_context),
    "shoppers": ("/shoppers", users.build_user_list_context),
    "shopper": ("/shopper", users.build_user_context),
    "preview": ("/preview", preview.build_preview_context),
    "runs": ("/runs", overview.build_runs_context),
    "search": ("/search", search.build_search_context),
}

FormField = Annotated[str, Form()]


owner_router = APIRouter(
    route_class=LoginRequiredRoute, dependencies=[Depends(require_owner)], max_body_size=MAX_FORM_BYTES
)


def show_page(request: Request) -> Response:
    """Render the matched route's page from one read transaction, or else the page that says why it is unavailable."""
    renderer: PageRenderer = request.app.state.renderer
    shop, page, query = request.app.state.shop, request.scope["route"].name, request.query_params
    _, build_context = PAGES[page]
    settings, _ = load_settings_or_defaults(shop.folder)
    server_url = settings.serve.public_url or str(request.base_url).rstrip("/")
    try:
        with open_read_transaction(shop.database) as connection:
            try:
                context = build_context(PageRequest(shop.folder, settings, connection, query, server_url))
            except NotFoundError:
                return renderer.render_page(request, "not_found", {"query": query}, 404)
    except NotFoundError:  # the database does not exist yet
        return renderer.render_page(request, "welcome", {})
    except ShoprecError as error:
        return renderer.render_page(request, "error", {"error": get_error_message(error)}, 503)
    return renderer.render_page(request, page, {"query": query, "settings": settings} | context)


for page_name, (page_path, _) in PAGES.items():
    owner_router.add_api_route(page_path, show_page, name=page_name)


@owner_router.post("/search", name="search")
def submit_search(request: Request, q: FormField = "") -> Response:
    """Redirect to the results, so that the browser's history holds no POST request."""
    params = {}
    with suppress(ShoprecError), open_read_transaction(request.app.state.shop.database) as connection:
        params = search.build_search_params(connection, q.strip())
    return RedirectResponse(build_url("search", **params), 303)  # that page reports an unreadable database
