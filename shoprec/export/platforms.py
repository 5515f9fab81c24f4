"""Export related-product lists in the formats of WooCommerce and Shopify."""

import re
from collections import Counter
from importlib.resources import files
from pathlib import Path
from sqlite3 import Connection
from urllib.parse import unquote

from shoprec.config.serving import ExportSettings
from shoprec.errors import ShoprecError, UsageError
from shoprec.export.spreadsheet import save_csv
from shoprec.export.tables import encode_json
from shoprec.store.queries import exports
from shoprec.store.queries.related import get_platform_lists

WOOCOMMERCE_LIST_LENGTH = 4  # a theme shows all of a product's upsells, four to a row
SHOPIFY_LIST_LENGTH = 8  # the snippet shows four, and skips products that have since sold out
MAX_SHOPIFY_ASSET_BYTES = 20_000_000
SHOPIFY_URL_PATTERN = re.compile(r"/products/([^/?#]+)/?(?:[?#]|$)")


def write_woocommerce(connection: Connection, export: ExportSettings, path: Path) -> tuple[int, list[str]]:
    """Write a product import CSV keyed by ID or by SKU. Given both, WooCommerce would overwrite the SKU."""
    products = exports.get_platform_ids(connection)
    platform_ids = {product["item_id"]: product["platform_id"] for product in products if product["platform_id"]}
    if platform_ids and all(re.fullmatch("[1-9][0-9]{0,9}", platform_id) for platform_id in platform_ids.values()):
        key_column, identifiers = "ID", platform_ids
        references = {item_id: f"id:{platform_id}" for item_id, platform_id in platform_ids.items()}
    else:
        skus = {product["item_id"]: product["sku"] or product["platform_id"] for product in products}
        sku_counts = Counter(skus.values())
        key_column, identifiers = "SKU", {item_id: sku for item_id, sku in skus.items() if sku and sku_counts[sku] == 1}
        references = {item_id: sku.replace(",", "\\,") for item_id, sku in identifiers.items()}
    notes = _check_identifier_coverage(len(products), len(identifiers), f"WooCommerce {key_column}")
    length = export.n or WOOCOMMERCE_LIST_LENGTH
    upsells = get_platform_lists(connection, "similar", references, length)
    cross_sells = get_platform_lists(connection, "bought_together", references, length)
    rows = (
        (identifier, ", ".join(upsells[item_id]), ", ".join(cross_sells[item_id]))
        for item_id, identifier in identifiers.items()
    )
    return save_csv(path, (key_column, "Upsells", "Cross-sells"), rows), notes


def write_shopify(connection: Connection, export: ExportSettings, path: Path) -> tuple[int, list[str]]:
    """Write a theme asset of product handles. The snippet fetches the current title, price and stock from the shop."""
    if not re.fullmatch(r"[\w.-]+\.json", export.path.name):
        raise UsageError(
            f"Invalid asset name {export.path.name!r}. Use a plain name ending in .json, like shoprec.json."
        )
    products, handles = exports.get_platform_ids(connection), {}
    for product in products:
        url_match = SHOPIFY_URL_PATTERN.search(product["url"] or "")
        if handle := unquote(url_match[1]) if url_match else product["handle"]:
            handles[product["item_id"]] = handle
    notes = _check_identifier_coverage(len(products), len(handles), "Shopify handle")
    length = export.n or SHOPIFY_LIST_LENGTH
    similar = get_platform_lists(connection, "similar", handles, length)
    bought_together = get_platform_lists(connection, "bought_together", handles, length)
    lists = {
        handle: {"similar": similar[item_id], "bought_together": bought_together[item_id]}
        for item_id, handle in handles.items()
    }
    content = encode_json(lists).encode()
    if len(content) > MAX_SHOPIFY_ASSET_BYTES:
        raise ShoprecError(f"The file would be {len(content) / 1e6:.0f} MB, and a theme takes 20 MB. Use a smaller n.")
    path.write_bytes(content)
    return len(lists), notes


def render_shopify_snippet(asset_name: str) -> str:
    return (
        files("shoprec.export")
        .joinpath("shopify.liquid")
        .read_text(encoding="utf-8")
        .replace("shoprec.json", asset_name)
    )


def _check_identifier_coverage(product_count: int, identified_count: int, label: str) -> list[str]:
    """Return a note if some products lack the platform identifier `label`. Raise if all do."""
    if not identified_count:
        raise ShoprecError(f"No product has a {label}. Crawl the shop or import its product export, and run again.")
    skipped_count = product_count - identified_count
    return [f"Skipped {skipped_count:,} of {product_count:,} products: no {label}."] if skipped_count else []
