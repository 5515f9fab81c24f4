"""Aggregation of catalog exports with one row per variant into parent products and aliases.

All rows of a product have its `item_id`. A row with `is_variant` contributes only its price, stock and identifiers,
and they replace the price and stock of the product's other rows. `variant_id` is a row's own id.
"""

import time
from collections import Counter

import numpy as np
import pandas as pd

from shoprec.importer.frames import get_column
from shoprec.messages import imports as messages

SALE_FIELDS = ["sale_price", "sale_starts_at", "sale_ends_at"]


def assign_item_ids(rows: pd.DataFrame) -> pd.DataFrame:
    """Use the SKU as the `item_id` of a row that has none, unless `named_by` is already assigned."""
    if "named_by" in rows:
        return rows
    item_ids, skus = get_column(rows, "item_id"), get_column(rows, "sku")
    return rows.assign(item_id=item_ids.fillna(skus), named_by=np.where(item_ids.isna(), "sku", "id"))


def merge_variants(rows: pd.DataFrame, skipped: Counter[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return products and aliases. A product has its lowest price, and is in stock if any variant is."""
    rows = rows.assign(is_variant=rows.get("is_variant", False), listed=rows.get("listed", True))
    groups = rows[~rows["is_variant"]].groupby("item_id", sort=False)
    products = groups.first().assign(listed=groups["listed"].all())
    if orphan_count := int((~rows["item_id"].isin(products.index)).sum()):
        skipped[messages.ORPHAN_VARIANT()] += orphan_count

    own_offers, variant_offers = rows[~rows["is_variant"]], rows[rows["is_variant"] & rows["listed"]]

    def select_offers(name: str) -> pd.DataFrame:
        """Return the variants that state `name`, or the product's own rows if none does."""
        stated = variant_offers[variant_offers[name].notna()]
        return pd.concat([stated, own_offers[~own_offers["item_id"].isin(stated["item_id"])]])

    if "in_stock" in rows:
        products["in_stock"] = select_offers("in_stock").groupby("item_id")["in_stock"].max()
    if "price" in rows:
        prices = _select_prices(select_offers("price"))
        products = products.drop(columns=prices.columns).join(prices)
    aliases = [
        build_aliases(rows["item_id"], rows.get(name), kind)
        for name, kind in (("variant_id", "variant"), ("sku", "sku"))
    ]
    return products.reset_index(), pd.concat(aliases)


def build_aliases(item_ids: pd.Series, aliases: pd.Series | None, kind: str) -> pd.DataFrame:
    """Pair `item_ids` with `aliases` by index, dropping incomplete and duplicate pairs."""
    return pd.DataFrame({"item_id": item_ids, "alias": aliases, "kind": kind}).dropna().drop_duplicates()


def _select_prices(offers: pd.DataFrame) -> pd.DataFrame:
    """Return by `item_id` the lowest regular price, and the lowest sale below it. A current sale takes precedence."""
    prices = offers.groupby("item_id")[["price"]].min()
    if "sale_price" not in offers:
        return prices
    periods = offers.reindex(columns=SALE_FIELDS[1:]).astype("float64")
    sales = offers.assign(
        has_ended=periods["sale_ends_at"] < time.time(), is_scheduled=periods["sale_starts_at"] > time.time()
    )[offers["sale_price"] < offers["item_id"].map(prices["price"])]
    best_sales = sales.sort_values(["has_ended", "is_scheduled", "sale_price"]).drop_duplicates("item_id")
    return prices.join(best_sales.set_index("item_id").filter(SALE_FIELDS))
