"""Conversion of typed rows to record batches."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import get_args

import numpy as np
import pandas as pd

from shoprec.importer.detection import SINGLE_ITEM_KINDS
from shoprec.importer.formats.declaration import FileFormat
from shoprec.importer.frames import get_column
from shoprec.importer.variants import assign_item_ids, build_aliases, merge_variants
from shoprec.messages import imports as messages
from shoprec.messages.redaction import quote_input
from shoprec.parsing.strings import append_follow_up
from shoprec.records.source import (
    BATCH_ROW_COUNT,
    Alias,
    Event,
    Order,
    OrderStatus,
    Product,
    Record,
    RecordBatch,
    Review,
    Tag,
)

ORDER_LEVEL_FIELDS = ("user_id", "email", "time", "written_time", "modified_at", "status", "cancelled_at", "currency")
MAX_REPORTED_STATUSES = 20

RecordFrames = Iterator[tuple[type[Record], pd.DataFrame]]


@dataclass(frozen=True)
class RecordNormalizer:
    """Converts the rows of one table to records, and counts dropped rows by reason in `skipped`."""

    file_format: FileFormat
    default_item_id: str | None
    skipped: Counter[str]
    unknown_statuses: Counter[str] = field(default_factory=Counter)

    def iterate_batches(self, chunks: Iterable[pd.DataFrame]) -> Iterator[RecordBatch]:
        kind, transform = self.file_format.kind, self.file_format.transform
        if kind == "events":
            chunks = _align_chunks_to_orders(chunks)
        elif transform:  # a variant may be in a different chunk than its parent
            chunks = [pd.concat(map(_convert_categoricals, frames))] if (frames := list(chunks)) else []
        normalize_rows = {
            "aliases": self._normalize_aliases,
            "tags": self._normalize_tags,
            "reviews": self._normalize_reviews,
            "events": self._normalize_order_headers if self.file_format.is_order_headers else self._normalize_events,
            "products": self._normalize_products,
        }[kind]
        for chunk in chunks:
            rows = chunk.reset_index(drop=True)
            rows = transform(rows) if transform else rows
            if "state" in rows:
                published_field = "approved" if kind == "reviews" else "listed"
                rows[published_field] = rows["state"] & rows.get(published_field, True)
            if self.default_item_id and kind in SINGLE_ITEM_KINDS:
                rows["item_id"] = get_column(rows, "item_id").fillna(self.default_item_id)
            for record_type, records in normalize_rows(rows):
                if len(records):
                    field_names = [field.name for field in fields(record_type) if field.name in records]
                    yield RecordBatch(record_type, records[field_names].reset_index(drop=True))

    def describe_unknown_statuses(self) -> str:
        """Name the unknown order statuses, and the option and the setting that map them."""
        statuses = [status for status, _ in self.unknown_statuses.most_common(MAX_REPORTED_STATUSES)]
        return messages.UNKNOWN_STATUSES(names=list(map(quote_input, statuses)))

    def _skip_unknown_statuses(self, rows: pd.DataFrame) -> pd.DataFrame:
        if "status" not in rows:
            return rows
        is_unknown = rows["status"].notna() & ~rows["status"].isin(get_args(OrderStatus))
        if not is_unknown.any():
            return rows
        is_skipped = is_unknown & get_column(rows, "event").fillna("purchase").isin(["purchase", "refund"])
        self.unknown_statuses.update(rows["status"][is_skipped])
        rows = rows.assign(status=get_column(rows, "status").mask(is_unknown))
        return self._skip_rows(rows, is_skipped, messages.UNKNOWN_STATUS())

    def _skip_rows(self, rows: pd.DataFrame, skip_mask: pd.Series, reason: str) -> pd.DataFrame:
        if not skip_mask.any():
            return rows
        self.skipped[reason] += int(skip_mask.sum())
        return rows[~skip_mask]

    def _require_any(self, rows: pd.DataFrame, field_names: str, reason: str) -> pd.DataFrame:
        """Skip the rows in which all of the `|`-separated `field_names` are missing."""
        return self._skip_rows(rows, rows.filter(field_names.split("|")).isna().all(axis=1), reason)

    def _normalize_aliases(self, rows: pd.DataFrame) -> RecordFrames:
        rows = self._require_any(rows, "item_id", messages.BLANK_ITEM_ID())
        yield Alias, self._require_any(rows, "alias", messages.NO_ALIAS())

    def _normalize_tags(self, rows: pd.DataFrame) -> RecordFrames:
        rows = self._require_any(self._require_any(rows, "item_id", messages.NO_PRODUCT()), "tag", messages.NO_TAG())
        tags = get_column(rows, "tag")
        groups = tags.str.extract(r"^(.+?)\s*[(（](\d{1,9})[)）]$")  # 质量很好(721)
        inline_counts = groups[1].astype("Int64")
        counts = rows.get("count", inline_counts).fillna(inline_counts).fillna(1)
        yield Tag, rows.assign(tag=groups[0].fillna(tags), count=counts)

    def _normalize_reviews(self, rows: pd.DataFrame) -> RecordFrames:
        if "reply_to" in rows:
            rows = self._skip_rows(rows, rows["reply_to"].notna(), messages.REVIEW_REPLY())
        rows = self._require_any(rows, "item_id|handle|sku|title", messages.NO_PRODUCT())
        rows = self._require_any(rows, "stars|text|headline|follow_up", messages.EMPTY_REVIEW())
        if "handle" in rows:
            item_ids, handles = get_column(rows, "item_id"), get_column(rows, "handle")
            yield Alias, build_aliases(item_ids, handles, "handle")
            rows = rows.assign(item_id=item_ids.fillna(handles))
        if "utc_time" in rows:
            rows = rows.assign(time=rows["utc_time"].fillna(rows.get("time", rows["utc_time"])))
        if "headline" in rows or "follow_up" in rows:
            columns = (get_column(rows, name).fillna("").tolist() for name in ("headline", "text", "follow_up"))
            texts = [
                append_follow_up(f"{headline}\n{body}".strip(), follow_up) or None
                for headline, body, follow_up in zip(*columns, strict=True)
            ]
            rows = rows.assign(text=pd.array(texts, dtype="str"))
        yield Review, rows.assign(platform=self.file_format.platform) if self.file_format.platform else rows

    def _normalize_events(self, rows: pd.DataFrame) -> RecordFrames:
        if "event" in rows:
            rows = self._skip_rows(rows, rows["event"] == "ignored", messages.IGNORED_EVENT())
        elif "session_id" in rows and rows.columns.intersection(["user_id", "email", "order_id", "quantity"]).empty:
            rows = rows.assign(event="view")  # a clickstream
        rows = self._skip_unknown_statuses(_merge_status_fields(_fill_order_level_fields(rows)))
        rows = _clear_negative_prices(
            self._require_any(_compute_unit_prices(rows), "item_id|sku|title", messages.NO_PRODUCT())
        )
        if "event" in rows and rows["event"].hasnans:
            rows = rows.assign(event=get_column(rows, "event").fillna("purchase"))
        if "quantity" in rows:
            event_types = get_column(rows, "event").fillna("purchase")
            is_transaction = event_types.isin(["purchase", "refund"])
            rows = rows.assign(event=event_types.mask(is_transaction & (rows["quantity"] < 0), "refund"))
            is_empty = is_transaction & (rows["quantity"] == 0)
            if "status" in rows:  # a withdrawn line may have the quantity 0, and must still replace its earlier state
                is_withdrawn = is_empty & rows["status"].isin(["cancelled", "refunded"])
                rows, is_empty = rows.assign(quantity=rows["quantity"].mask(is_withdrawn)), is_empty & ~is_withdrawn
            rows = self._skip_rows(rows.assign(quantity=rows["quantity"].abs()), is_empty, messages.ZERO_QUANTITY())
        yield Event, rows

    def _normalize_order_headers(self, rows: pd.DataFrame) -> RecordFrames:
        rows = self._require_any(rows, "order_id", messages.NO_ORDER_ID())
        yield Order, self._skip_unknown_statuses(_merge_status_fields(rows))

    def _normalize_products(self, rows: pd.DataFrame) -> RecordFrames:
        rows = assign_item_ids(rows)
        is_variant = get_column(rows, "is_variant", "boolean").fillna(False).astype(bool)
        rows = self._skip_rows(rows, rows["item_id"].isna() & ~is_variant, messages.NO_ITEM_ID())
        rows = _merge_categories(_merge_prices(rows))
        if "summary" in rows:
            rows["description"] = get_column(rows, "description").fillna(get_column(rows, "summary"))
        for name in rows.columns.intersection(["visible", "purchasable"]):
            rows["listed"] = (rows[name] | is_variant[rows.index]) & rows.get("listed", True)
        if self.file_format.transform:
            products, aliases = merge_variants(rows, self.skipped)
            # A platform exports whole products, so a blank value has been cleared there.
            products = products.fillna(dict.fromkeys(("description", "category", "categories"), ""))
        else:
            # Rows with the same id and different SKUs are variants, and orders may reference any of those SKUs.
            products, variants = rows, rows[rows["item_id"].duplicated(keep=False)]
            aliases = build_aliases(variants["item_id"], get_column(variants, "sku"), "sku")
        yield Product, products
        yield Alias, aliases


def _convert_categoricals(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.astype(dict.fromkeys(rows.select_dtypes("category").columns, "str"))


def _clear_negative_prices(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(price=rows["price"].where(rows["price"] >= 0)) if "price" in rows else rows


def _merge_prices(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep a sale price that is below the regular price. Exports write 0 for a product that is not on sale."""
    rows = _clear_negative_prices(rows).rename(columns={"price_currency": "currency"})
    if "sale_price" not in rows:
        return rows
    sale_prices = rows["sale_price"].where(rows["sale_price"] > 0)
    prices = get_column(rows, "price", "float64").fillna(sale_prices)
    return rows.assign(price=prices, sale_price=sale_prices.where(sale_prices < prices))


def _merge_categories(rows: pd.DataFrame) -> pd.DataFrame:
    """Collect all paths in `categories`, and set `category` to the last level of the first."""
    if not (field_names := [name for name in ("category", "subcategory", "categories") if name in rows]):
        return rows
    codes = rows.groupby(field_names, observed=True, sort=False, dropna=False).ngroup().to_numpy()
    distinct_rows = rows[field_names].iloc[np.unique(codes, return_index=True)[1]]
    columns = (get_column(distinct_rows, name).fillna("") for name in ("category", "subcategory", "categories"))
    values = pd.DataFrame(map(_combine_paths, *columns), columns=["category", "categories"], dtype="str")
    return rows.assign(**{name: values[name].array.take(codes) for name in values.columns})


def _combine_paths(category: str, subcategory: str, categories: str) -> tuple[str | None, str | None]:
    """Return the last level of the first path that is not an ancestor of another, and all paths."""
    primary_path = " > ".join(filter(None, (category, subcategory)))
    paths = dict.fromkeys(filter(None, f"{primary_path}\n{categories}".split("\n")))
    leaf_paths = (path for path in paths if not any(other.startswith(f"{path} > ") for other in paths))
    return next(leaf_paths, "").rpartition(" > ")[2] or None, "\n".join(paths) or None


def _compute_unit_prices(rows: pd.DataFrame) -> pd.DataFrame:
    """Set `price` to the price per unit after discounts. An order's discount is shared in proportion to line totals."""
    if rows.columns.intersection(["line_total", "discount", "order_discount", "order_subtotal"]).empty:
        return rows
    quantities = get_column(rows, "quantity", "float64").fillna(1).abs()
    totals = (get_column(rows, "price", "float64") * quantities).fillna(get_column(rows, "line_total", "float64").abs())
    totals -= get_column(rows, "discount", "float64").abs().fillna(0)
    if "order_discount" in rows or "order_subtotal" in rows:
        amounts = rows.reindex(columns=["order_id", "order_discount", "order_subtotal"]).assign(total=totals)
        orders = amounts.groupby("order_id", observed=True, sort=False)
        order_totals = orders["total"].transform("sum")
        subtotals = order_totals - orders["order_discount"].transform("first").abs()
        totals *= (orders["order_subtotal"].transform("first").fillna(subtotals) / order_totals).clip(0, 1).fillna(1)
    return rows.assign(price=(totals / quantities.where(quantities > 0)).round(4))


def _align_chunks_to_orders(chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Move the last order of each chunk to the next chunk, which may contain more of its lines."""
    pending_rows = pd.DataFrame()
    for chunk in chunks:
        rows = pd.concat([pending_rows, chunk]) if len(pending_rows) else chunk
        split_index = len(rows)
        if "order_id" in rows:
            earlier_indexes = np.flatnonzero(rows["order_id"] != rows["order_id"].iloc[-1])
            last_order_start = int(earlier_indexes[-1]) + 1 if len(earlier_indexes) else 0
            split_index = max(last_order_start, len(rows) - BATCH_ROW_COUNT)
        pending_rows = rows.iloc[split_index:]
        if split_index:
            yield rows.iloc[:split_index]
    if len(pending_rows):
        yield pending_rows


def _fill_order_level_fields(rows: pd.DataFrame) -> pd.DataFrame:
    """Copy `ORDER_LEVEL_FIELDS` to all lines of an order. Many exports write them on the first line only."""
    incomplete_fields = [name for name in ORDER_LEVEL_FIELDS if name in rows and rows[name].hasnans]
    if "order_id" not in rows or not incomplete_fields or rows["order_id"].isna().all():
        return rows
    first_values = rows.groupby("order_id", observed=True, sort=False)[incomplete_fields].transform("first")
    return rows.assign(**{name: rows[name].fillna(first_values[name]) for name in incomplete_fields})


def _merge_status_fields(rows: pd.DataFrame) -> pd.DataFrame:
    """Override `status` with `refund_status` and `cancelled_at`."""
    if "refund_status" not in rows and "cancelled_at" not in rows:
        return rows
    statuses = get_column(rows, "status").mask(get_column(rows, "refund_status") == "refunded", "refunded")
    return rows.assign(status=statuses.mask(get_column(rows, "cancelled_at").notna(), "cancelled"))
