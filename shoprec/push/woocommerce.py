"""WooCommerce's upsells and cross-sells."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from html import unescape
from itertools import count
from typing import Any
from urllib.parse import unquote

from shoprec.messages.push import NOT_SAVED
from shoprec.messages.redaction import quote_input
from shoprec.parsing.json_values import get_nested, get_objects
from shoprec.push.products import Lists, StoreProduct, decode_lists, encode_provenance
from shoprec.push.woocommerce_client import PRODUCTS_ROUTE, WooCommerceClient

PROVENANCE_KEY = "_shoprec_pushed"  # the underscore hides it from the product editor
LIST_FIELDS = {"similar": "upsell_ids", "bought_together": "cross_sell_ids"}
PAGE_SIZE = 100
PRODUCT_QUERY = {
    "context": "edit",  # the stored lists, before any plugin's filter
    "_fields": "id,name,slug,sku,status,post_password,catalog_visibility,stock_status,variations,meta_data,"
    + ",".join(LIST_FIELDS.values()),
    "include_meta": PROVENANCE_KEY,
    "orderby": "id",
    "order": "asc",
    "per_page": PAGE_SIZE,
}


class WooCommerceStore:
    """Implements `Store`."""

    batch_size = 20  # of the permitted 100, to stay within PHP's time limit on a shared host
    field_names: Mapping[str, str] = {"similar": "upsells", "bought_together": "cross-sells"}

    def __init__(self, client: WooCommerceClient) -> None:
        self.client = client

    def fetch_catalog(self) -> Iterator[StoreProduct]:
        for status in ("any", "trash"):
            seen_ids: set[int] = set()
            for page in count(1):
                products = self._fetch_page({"status": status, "page": page})
                if products and all(product.product_id in seen_ids for product in products):
                    raise self.client.build_response_error()
                yield from (product for product in products if product.product_id not in seen_ids)
                seen_ids.update(product.product_id for product in products)
                if len(products) < PAGE_SIZE:
                    break

    def fetch_products(self, product_ids: Collection[int]) -> list[StoreProduct]:
        products: list[StoreProduct] = []
        for status in ("any", "trash"):
            if missing_ids := set(product_ids).difference(product.product_id for product in products):
                products += self._fetch_page({"status": status, "include": ",".join(map(str, sorted(missing_ids)))})
        return products

    def write_lists(self, updates: Sequence[tuple[StoreProduct, Lists]]) -> dict[int, str]:
        """WooCommerce saves a product's metadata before its lists, without a transaction."""
        payloads = [
            {"id": product.product_id, "meta_data": [{"key": PROVENANCE_KEY, "value": encode_provenance(lists)}]}
            | {
                LIST_FIELDS[name]: state.entries
                for name, state in lists.items()
                if state.entries != product.lists[name].entries
            }
            for product, lists in updates
        ]
        body = self.client.send_request("POST", f"{PRODUCTS_ROUTE}/batch", {}, {"update": payloads})
        rows = {row.get("id"): row for row in get_objects(get_nested(body, "update"))}
        errors: dict[int, str] = {}
        for product, lists in updates:
            if not (row := rows.get(product.product_id)):
                raise self.client.build_response_error()
            if "error" in row:
                errors[product.product_id] = quote_input(get_nested(row, "error", "message"))
            elif self._parse_product(row).lists != lists:
                errors[product.product_id] = NOT_SAVED()
        return errors

    def _fetch_page(self, filters: dict[str, Any]) -> list[StoreProduct]:
        rows = self.client.send_request("GET", PRODUCTS_ROUTE, PRODUCT_QUERY | filters)
        if not isinstance(rows, list):
            raise self.client.build_response_error()
        return list(map(self._parse_product, rows))

    def _parse_product(self, row: Any) -> StoreProduct:
        try:
            provenance_json = next((meta["value"] for meta in row["meta_data"] if meta["key"] == PROVENANCE_KEY), None)
            entries = {name: _parse_ids(row[field]) for name, field in LIST_FIELDS.items()}
            return StoreProduct(
                int(row["id"]),
                unescape(row["name"]),
                handle=unquote(row["slug"]),
                is_available=row["status"] == "publish"
                and not row.get("post_password")
                and row["catalog_visibility"] in ("visible", "catalog")
                and row["stock_status"] != "outofstock",
                lists=decode_lists(entries, provenance_json),
                sku=row["sku"],
                variation_ids=_parse_ids(row.get("variations", ())),
            )
        except (KeyError, TypeError, ValueError):
            raise self.client.build_response_error() from None


def _parse_ids(values: Any) -> tuple[int, ...]:
    """Parse a PHP array of ids, which is a JSON object if its indexes have gaps."""
    return tuple(filter(None, map(int, values.values() if isinstance(values, dict) else values)))
