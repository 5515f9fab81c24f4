"""Converts batches of records to rows of the fact tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from sqlite3 import Connection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shoprec.messages import imports as messages
from shoprec.records.snapshot import EventType
from shoprec.records.source import Alias, Event, Order, Product, RecordBatch, Review, SourceData, Tag
from shoprec.store import tables
from shoprec.store.facts.records import EVENT_RECORDS, REVIEW_RECORDS, RecordTable, compute_text_digests
from shoprec.store.identity.references import (
    FORGOTTEN_REF,
    MISSING_REF,
    assign_item_refs,
    assign_refs,
    assign_user_refs,
)
from shoprec.store.tables import CLEARED, CatalogTable, OrderStatusCode
from shoprec.store.tombstones import add_order_tombstones, find_forgotten_rows

EVENT_TYPE_CODES = {event_type.name.lower(): event_type.value for event_type in EventType}
ORDER_STATUS_CODES = {status.name.lower(): status.value for status in OrderStatusCode}
SALE_COLUMNS = ("sale_price", "sale_starts_at", "sale_ends_at")


@dataclass
class BatchConverter:
    """Converts the batches of one import, and stores the references and user links that they contain."""

    connection: Connection
    source_data: SourceData
    import_id: int
    has_hashed_emails: bool = False
    link_refs: list[NDArray[np.int64]] = field(default_factory=list)  # the references at either end of those links

    def iterate_rows(self) -> Iterator[tuple[CatalogTable | RecordTable, pd.DataFrame]]:
        """Yield a table and its rows for each batch. The frames omit the columns that the source lacks."""
        for batch in self.source_data.batches:
            table, rows = self._convert_batch(batch)
            if len(rows):
                yield table, rows

    def _convert_batch(self, batch: RecordBatch) -> tuple[CatalogTable | RecordTable, pd.DataFrame]:
        rows = _fill_defaults(batch)
        if batch.record_type in (Review, Event, Order):
            rows = self._assign_users(rows)
            rows = rows.assign(utc_offset=_compute_utc_offsets(rows))
        if batch.record_type is not Order:
            has_no_item = rows.filter(["item_id", "sku", "title"]).isna().all(axis="columns").to_numpy()
            rows = self._skip_rows(rows, has_no_item, messages.NO_PRODUCT())
            item_rows = rows[["item_id"]] if batch.record_type is Product else rows
            rows = rows.assign(product_ref=assign_item_refs(self.connection, item_rows))

        if batch.record_type is Product:
            site = self.source_data.source if self.source_data.crawled else None
            return tables.LISTINGS, _clear_dependent_values(rows).assign(source=self.source_data.source, site=site)
        if batch.record_type is Alias:
            return tables.ALIASES, rows.assign(sharer=rows["product_ref"].where(rows["kind"].isin(["sku", "title"]), 0))
        if batch.record_type is Tag:
            return tables.TAGS, rows.assign(polarity=_get_float_column(rows, "polarity").fillna(0))
        if batch.record_type is Review:
            return REVIEW_RECORDS, _convert_reviews(rows)
        return EVENT_RECORDS, self._convert_events(rows)

    def _assign_users(self, rows: pd.DataFrame) -> pd.DataFrame:
        user_refs, links = assign_user_refs(self.connection, rows, self.has_hashed_emails)
        self.connection.executemany(f"insert or ignore into shopper_links values (?, ?, {self.import_id})", links)
        self.link_refs.append(np.array(list(links), np.int64).ravel())
        rows = rows.assign(shopper_ref=_mask_missing_refs(user_refs))
        add_order_tombstones(self.connection, rows[user_refs == FORGOTTEN_REF])
        is_forgotten = (user_refs == FORGOTTEN_REF) | find_forgotten_rows(self.connection, rows)
        return self._skip_rows(rows, is_forgotten, messages.FORGOTTEN_USER())

    def _convert_events(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Convert events or order headers. An action or a plain purchase is current until shown otherwise."""
        order_refs = assign_refs(self.connection, "order_refs", rows, "order_id")
        is_action = order_refs == MISSING_REF
        rows = rows.assign(
            order_ref=_mask_missing_refs(order_refs),
            session_ref=_mask_missing_refs(assign_refs(self.connection, "session_refs", rows, "session_id")),
            kind=rows["event"].map(EVENT_TYPE_CODES).astype(np.int64) if "event" in rows else np.nan,
            status=rows["status"].map(ORDER_STATUS_CODES).astype(float).mask(is_action) if "status" in rows else np.nan,
            quantity=_get_float_column(rows, "quantity").pipe(lambda values: values.mask(is_action & values.isna(), 1)),
        )
        is_plain = (rows["kind"] < EventType.REFUND) & ~(rows["status"] > OrderStatusCode.PLACED)
        return rows.assign(is_current=(is_action | is_plain).astype(np.int8))

    def _skip_rows(self, rows: pd.DataFrame, mask: NDArray[np.bool_], reason: str) -> pd.DataFrame:
        """Drop the rows selected by `mask`, and count them under `reason` in `source_data.skipped`."""
        if not mask.any():
            return rows
        self.source_data.skipped[reason] += int(mask.sum())
        return rows.loc[~mask]


def compute_text_keys(texts: pd.Series) -> pd.Series:
    """Hash each of `texts`, ignoring differences in whitespace. An empty or missing text has no key."""
    normalized_texts = [" ".join(text.split()) for text in texts.astype(object).fillna("").tolist()]
    keys = pd.Series(compute_text_digests(normalized_texts), texts.index, "Int64")
    return keys.where(np.array(list(map(bool, normalized_texts)), bool))


def _fill_defaults(batch: RecordBatch) -> pd.DataFrame:
    """Fill absent columns and missing values with the record class's defaults."""
    rows = batch.rows.reset_index(drop=True)
    for name, default in ((entry.name, entry.default) for entry in fields(batch.record_type)):
        if isinstance(default, str | int):
            if name not in rows:
                rows[name] = pd.Series(default, rows.index, "category" if name == "event" else None)
            elif rows[name].hasnans:
                rows[name] = rows[name].astype(object).fillna(default)
    return rows


def _get_float_column(rows: pd.DataFrame, column: str) -> pd.Series:
    return pd.Series(rows[column].to_numpy(float, na_value=np.nan) if column in rows else np.nan, rows.index)


def _mask_missing_refs(refs: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.where(refs == MISSING_REF, np.nan, refs)


def _compute_utc_offsets(rows: pd.DataFrame) -> pd.Series:
    offsets = _get_float_column(rows, "written_time") - _get_float_column(rows, "time")
    return offsets.where(offsets != 0)


def _clear_dependent_values(rows: pd.DataFrame) -> pd.DataFrame:
    """Clear the sale of a product whose price is stated without one, and the mark of one without reviews."""
    has_price = _get_float_column(rows, "price").notna() | _get_float_column(rows, "sale_price").notna()
    conditions = dict.fromkeys(SALE_COLUMNS, has_price) | {"mark": _get_float_column(rows, "review_count") == 0}
    for column, condition in conditions.items():
        values = _get_float_column(rows, column)
        rows = rows.assign(**{column: values.astype(object).mask(condition & values.isna(), CLEARED)})
    return rows


def _convert_reviews(rows: pd.DataFrame) -> pd.DataFrame:
    strings = rows.reindex(columns=["platform", "review_id", "text"]).astype(object).fillna("")
    is_scoped = (strings["platform"] != "") & (strings["review_id"] != "")
    scoped_ids = (strings["platform"][is_scoped] + "\0" + strings["review_id"][is_scoped]).tolist()
    return rows.assign(
        platform_key=pd.Series(compute_text_digests(scoped_ids), rows.index[is_scoped], "Int64"),
        review_id=strings["review_id"].where(strings["review_id"] != ""),
        text_key=compute_text_keys(strings["text"]),
        stated_approved=rows["approved"].astype(np.int8),
    )
