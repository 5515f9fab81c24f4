"""Loopback stores to push to. Both platforms have the same methods for what an owner does and sees."""

import json

from shoprec.push.shopify import METAFIELDS
from shoprec.push.woocommerce import LIST_FIELDS
from tests.helpers import shopify, woocommerce
from tests.helpers.mock_server import DROP, MockServer, Response

PRODUCT_IDS = range(1, 25)
KEY_NAME = "SYNTHETIC_WOOCOMMERCE_KEY"
ROUTE = "/wc/v3/products"


class WooCommerceServer(MockServer):
    """The products endpoints, as observed on WooCommerce 11. `intercept` may replace the response to a request."""

    secrets = ((KEY_NAME, woocommerce.KEY),)

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = shopify.PostHandler
        self.wordpress = woocommerce.MockWooCommerce(self)
        self.wordpress.detects_tls = True
        self.routes["*"] = self.respond
        self.source_toml = f'[[sources]]\nurl = "{self.url}"\nkey_env = "{KEY_NAME}"\ndelay_seconds = 0\n'
        self.products, self.written_ids, self.intercept = {}, [], lambda _: None
        self.is_read_only, self.rejected_ids = False, set()
        self.crash_id = None  # PHP fails after saving this product's metadata
        for product_id in PRODUCT_IDS:
            self.add_product(product_id)

    def add_product(self, product_id):
        self.products[product_id] = {
            "id": product_id,
            "name": f"Product {product_id}",
            "slug": f"product-{product_id}",
            "sku": "",
            "status": "publish",
            "catalog_visibility": "visible",
            "stock_status": "instock",
            "variations": [],
            "meta_data": [],
            "upsell_ids": [],
            "cross_sell_ids": [],
        }

    def respond(self, request):
        if response := self.intercept(request):
            return response
        if not (route := self.wordpress.get_route(request) or "").startswith(ROUTE):
            return Response("", 404) if route else self.wordpress.respond(request)
        is_write = self.is_write(request)
        if self.wordpress.authenticate(request, "POST" if is_write else "GET") or (is_write and self.is_read_only):
            return Response({"code": "woocommerce_rest_authentication_error"}, 401)
        return self.apply_write(request) if is_write else self.list_products(request.query)

    def list_products(self, query):
        rows = [
            row
            for product_id, row in sorted(self.products.items())
            if (row["status"] == "trash") == (query.get("status") == "trash")
            and ("include" not in query or str(product_id) in query["include"].split(","))
        ]
        size, page = int(query["per_page"]), int(query.get("page", 1))
        return Response(rows[(page - 1) * size : page * size])

    def apply_write(self, request):
        rows = []
        for update in json.loads(request.headers.body)["update"]:
            product_id = update["id"]
            if product_id in self.rejected_ids or product_id not in self.products:
                rows.append({"id": product_id, "error": {"message": "Synthetic refusal."}})
                continue
            product = self.products[product_id]
            product["meta_data"] = [meta for meta in update.pop("meta_data") if meta["value"] is not None]
            if product_id == self.crash_id:
                return Response("Fatal error", 500)
            product.update(update)
            self.written_ids.append(product_id)
            rows.append(product)
        return {"update": rows}

    def is_write(self, request):
        return hasattr(request.headers, "body")

    def get_list(self, product_id, name="similar"):
        return list(self.products[product_id][LIST_FIELDS[name]])

    def set_list(self, product_id, entries, name="similar"):
        self.products[product_id][LIST_FIELDS[name]] = entries

    def unpublish_product(self, product_id):
        self.products[product_id]["status"] = "draft"

    def dump_state(self):
        return json.dumps(self.products, sort_keys=True)


class ShopifyServer(shopify.ShopifyServer):
    secrets = ((shopify.SECRET_NAME, shopify.CLIENT_SECRET),)

    def __init__(self):
        super().__init__()
        self.rejected_ids = set()
        for product_id in PRODUCT_IDS:
            self.add_product(product_id)

    @property
    def written_ids(self):
        inputs = [entry for arguments in self.get_operations("metafieldsSet") for entry in arguments["metafields"]]
        return [int(entry["ownerId"].rpartition("/")[2]) for entry in inputs if entry["namespace"] == "shoprec"]

    def _find_metafield_error(self, metafield):
        is_rejected = int(metafield["ownerId"].rpartition("/")[2]) in self.rejected_ids
        return "INVALID_VALUE" if is_rejected else super()._find_metafield_error(metafield)

    def apply_write(self, request):
        payload = json.loads(request.headers.body)
        return self.execute_query(payload["query"], payload["variables"])

    def is_write(self, request):
        return json.loads(request.headers.body)["query"].startswith("mutation")

    def get_key(self, product_id, name):
        return f"gid://shopify/Product/{product_id}", *METAFIELDS[name][:2]

    def get_list(self, product_id, name="similar"):
        value = self.metafields.get(self.get_key(product_id, name), {"value": "[]"})["value"]
        return [int(gid.rpartition("/")[2]) for gid in json.loads(value)]

    def set_list(self, product_id, entries, name="similar"):
        value = json.dumps([f"gid://shopify/Product/{entry}" for entry in entries])
        self.metafields[self.get_key(product_id, name)] = {"value": value, "type": "list.product_reference"}

    def unpublish_product(self, product_id):
        self.products[product_id]["status"] = "DRAFT"

    def dump_state(self):
        return sorted(self.metafields.items())


def get_all_lists(server):
    return {
        (product_id, name): server.get_list(product_id, name) for product_id in server.products for name in LIST_FIELDS
    }


def fail_from_write(server, write_index, is_applied):
    """Drop every request from write number `write_index` on. `is_applied` lets that write take effect."""
    writes = []

    def intercept(request):
        if len(writes) <= write_index and server.is_write(request):
            writes.append(request)
            if len(writes) > write_index and is_applied:
                server.apply_write(request)
        return DROP if len(writes) > write_index else None

    server.intercept = intercept
