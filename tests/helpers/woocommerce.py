"""A mock of WooCommerce 11's routing, filters and authentication, with synthetic data."""

import hmac
import re
from base64 import b64encode
from urllib.parse import quote, unquote

from tests.helpers.mock_server import Response

KEY = "ck_synthetic:cs_synthetic"
BASIC_AUTHORIZATION = f"Basic {b64encode(KEY.encode()).decode()}"
PRODUCTS_ROUTE, REVIEWS_ROUTE, ORDERS_ROUTE = "/wc/store/v1/products", "/wc/store/v1/products/reviews", "/wc/v3/orders"
CATEGORIES_ROUTE, POSTS_ROUTE = f"{PRODUCTS_ROUTE}/categories", "/wp/v2/product"
VISIBILITY_FILTERS = {"catalog": {"visible", "catalog"}, "search": {"visible", "search"}, "hidden": {"hidden"}}


class MockWooCommerce:
    """Serves its attributes on `site`. `overrides` maps a route to a function from request to response, or to None."""

    def __init__(self, site):
        self.site, self.overrides = site, {}
        self.products, self.variations, self.categories, self.posts, self.reviews, self.orders = ([] for _ in range(6))
        self.visibilities, self.refunds = {}, {}  # by product id; by order id
        self.has_plain_permalinks = self.detects_tls = self.drops_authorization = False
        self.sends_api_link = True
        self.used_nonces = set()
        site.routes["*"] = self.respond

    def get_route(self, request):
        if self.has_plain_permalinks:
            return request.query.get("rest_route")
        return request.path.removeprefix("/wp-json") if request.path.startswith("/wp-json/") else None

    def get_requests(self, route):
        return [request for request in self.site.requests if self.get_route(request) == route]

    def respond(self, request):
        route = self.get_route(request)
        if route is None:
            root = "/index.php?rest_route=/" if self.has_plain_permalinks else "/wp-json/"
            headers = {"Link": f'<{self.site.url}{root}>; rel="https://api.w.org/"'} if self.sends_api_link else {}
            return Response('<img src="/wp-content/logo.png">', 200 if request.path == "/" else 404, headers)
        if route.startswith(ORDERS_ROUTE) and (error_code := self.authenticate(request)):
            return Response({"code": f"woocommerce_rest_{error_code}", "message": "Synthetic refusal."}, 401)
        if route in self.overrides and (response := self.overrides[route](request)) is not None:
            return response
        if route == CATEGORIES_ROUTE:
            return self.categories
        rows = sorted(self.select_rows(route, request.query), key=lambda row: row["id"])
        rows = rows[::-1] if request.query.get("order") == "desc" else rows
        size, page = int(request.query["per_page"]), int(request.query["page"])
        totals = {"X-WP-Total": len(rows), "X-WP-TotalPages": -(-len(rows) // size)}
        return Response(rows[(page - 1) * size : page * size], headers=totals)

    def select_rows(self, route, query):
        if route == PRODUCTS_ROUTE and query.get("type") == "variation":
            return self.variations
        if route == PRODUCTS_ROUTE:
            allowed = VISIBILITY_FILTERS.get(query.get("catalog_visibility"))
            return [p for p in self.products if not allowed or self.visibilities.get(p["id"], "visible") in allowed]
        if route == ORDERS_ROUTE:
            return [
                order | {"refunds": [{"id": refund["id"]} for refund in self.refunds.get(order["id"], [])]}
                for order in self.orders
                if (order["status"] == "trash") == (query.get("status") == "trash")
                and order["date_modified_gmt"] > query.get("modified_after", "")
            ]
        if route.endswith("/refunds"):
            return self.refunds[int(route.split("/")[-2])]
        return {REVIEWS_ROUTE: self.reviews, POSTS_ROUTE: self.posts}[route]

    def authenticate(self, request, method="GET"):
        """Return the error code, or None if the key is accepted."""
        header = request.headers["Authorization"] or ""
        if self.drops_authorization or "wp-json/wc/" not in request.target:
            return "cannot_view"
        if not header.startswith("OAuth "):
            return None if self.detects_tls and header == BASIC_AUTHORIZATION else "cannot_view"
        parameters = request.query | {name: unquote(value) for name, value in re.findall(r'(\w+)="([^"]*)"', header)}
        signature = parameters.pop("oauth_signature")
        query = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(parameters.items()))
        url = self.site.url.replace("http:", "https:" if self.detects_tls else "http:") + request.path
        message = f"{method}&{quote(url, safe='')}&{quote(query, safe='')}"
        expected = b64encode(hmac.digest(f"{KEY.partition(':')[2]}&".encode(), message.encode(), "sha256")).decode()
        is_valid = signature == expected and parameters["oauth_nonce"] not in self.used_nonces
        self.used_nonces.add(parameters["oauth_nonce"])
        return None if is_valid else "authentication_error"
