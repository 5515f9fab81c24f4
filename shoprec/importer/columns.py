"""Conversion of a table's string columns to typed fields. Each distinct value in a chunk is parsed once."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shoprec.config.sources import DateOrder
from shoprec.errors import InputError
from shoprec.importer import keywords
from shoprec.importer.detection import FormatDetector
from shoprec.importer.formats.declaration import FileFormat
from shoprec.messages import get_error_message
from shoprec.messages import imports as messages
from shoprec.messages.redaction import quote_input
from shoprec.parsing import identifiers, numbers
from shoprec.parsing.categories import parse_category_paths
from shoprec.parsing.date_arrays import EpochSeconds, convert_to_utc, parse_iso_timestamps
from shoprec.parsing.dates import infer_date_order, parse_timestamp_strict
from shoprec.parsing.html import html_to_text
from shoprec.parsing.order_statuses import find_order_status
from shoprec.parsing.ratings import parse_rating_strict
from shoprec.parsing.strings import ParseError, clean_text, normalize_name, normalize_scalar
from shoprec.parsing.table import Table
from shoprec.records.source import OrderStatus

ValueParser = Callable[[str], Any]

# The parser and dtype of each field. Unlisted fields are free text.
FIELD_TYPES: dict[str, tuple[ValueParser, str]] = {
    **dict.fromkeys(
        ("item_id", "handle", "alias", "order_id", "review_id", "parent", "variant_id"),
        (identifiers.parse_identifier, "category"),
    ),
    **dict.fromkeys(("sku", "session_id"), (identifiers.parse_sku, "category")),
    **dict.fromkeys(("category", "subcategory"), (parse_category_paths, "category")),
    "categories": (partial(parse_category_paths, path_separator=r"[,;|\n]"), "category"),
    "user_id": (identifiers.parse_user_id, "category"),
    "email": (identifiers.parse_email, "category"),
    "currency": (lambda text: normalize_scalar(text).rstrip(".").upper() or None, "category"),
    "price_currency": (numbers.find_currency, "category"),
    "event": (keywords.parse_event_type, "category"),
    "cancelled_at": (lambda text: normalize_scalar(text).strip("0-: ") or None, "category"),
    "state": (keywords.is_published_state, "bool"),
    **dict.fromkeys(("stars", "mark"), (parse_rating_strict, "float64")),
    "polarity": (keywords.parse_polarity, "Int64"),
    **dict.fromkeys(("in_stock", "oversells", "on_sale"), (keywords.parse_boolean, "boolean")),
    **dict.fromkeys(("approved", "listed", "purchasable"), (keywords.is_published, "bool")),
    "visible": (keywords.is_visible, "bool"),
}
# These parsers also take the file's decimal mark.
NUMERIC_FIELD_TYPES: dict[str, tuple[Callable[..., Any], str]] = {
    **dict.fromkeys(("quantity", "price", "line_total", "surcharge"), (numbers.parse_number_strict, "float64")),
    **dict.fromkeys(
        ("discount", "discount_percent", "order_discount", "order_subtotal"), (numbers.parse_number_strict, "float64")
    ),
    "sale_price": (numbers.parse_non_negative_strict, "float64"),
    **dict.fromkeys(("count", "review_count"), (numbers.parse_count_strict, "Int64")),
}
TIME_FIELDS = ("time", "utc_time", "modified_at", "launched_at", "sale_starts_at", "sale_ends_at")
SECONDS_PER_DAY = 86_400


@dataclass
class ColumnParser:
    """Parses the columns of `table` that `file_format` maps to fields."""

    table: Table
    file_format: FileFormat
    detector: FormatDetector
    timezone: ZoneInfo
    date_order: DateOrder | None
    statuses: Mapping[str, OrderStatus] = field(default_factory=dict)  # the meanings of the shop's own order statuses

    def iterate_chunks(self, skipped: Counter[str]) -> Iterator[pd.DataFrame]:
        """Yield data frames with one typed column per field, indexed by row number."""
        for raw_columns in self._iterate_raw_columns(skipped):
            typed_columns: dict[str, Any] = {}
            for name, column in raw_columns.items():
                if name in TIME_FIELDS:
                    typed_columns |= self._parse_time_column(name, column)
                else:
                    typed_columns[name] = self._parse_column(name, column)
            yield pd.DataFrame(typed_columns, index=next(iter(raw_columns.values())).index, copy=False)

    def _iterate_raw_columns(self, skipped: Counter[str]) -> Iterator[dict[str, pd.Series]]:
        """Yield the unparsed columns of each chunk by field, with one row per order line."""
        for chunk in self.table.iterate_chunks(skipped):
            match = self.detector.match_columns(self.file_format, list(chunk.columns))
            columns = {name: chunk.iloc[:, index] for name, index in match.column_indexes.items()}
            _check_duplicate_columns(chunk, columns.values())
            if match.order_line_indexes:
                order_lines = _stack_order_lines(chunk, match.order_line_indexes)
                columns = {name: column.loc[order_lines.index] for name, column in columns.items()}
                columns |= {name: order_lines[name] for name in order_lines.columns}
            if (packed := columns.pop("packed", None)) is not None:
                for name, pattern in self.file_format.packed_fields.items():
                    columns[name] = packed.str.extract(pattern, expand=False).fillna("").astype(object)
            if self.file_format.kind == "products" and "price" in columns and "currency" not in columns:
                columns["price_currency"] = columns["price"]
            if "day" in columns and "time" in columns:
                columns["time"] = _combine_date_and_time(columns.pop("day"), columns["time"])
            yield columns

    def _parse_column(self, name: str, column: pd.Series) -> Any:
        parse_value: ValueParser
        if name in NUMERIC_FIELD_TYPES:
            parse_number, dtype = NUMERIC_FIELD_TYPES[name]
            parse_value = partial(parse_number, get_decimal_mark=lambda: self._decimal_mark)
        elif name in ("status", "refund_status"):
            parse_value, dtype = self._parse_status, "category"
        else:
            parse_text = _strip_html if name in self.file_format.html_fields else clean_text
            parse_value, dtype = FIELD_TYPES.get(name, (parse_text, "category"))
        parse_value = self.file_format.parsers.get(name, parse_value)
        codes, raw_values, values = self._parse_distinct_values(name, column, parse_value)
        if dtype != "category":
            return pd.Series(values, dtype=dtype).array.take(codes)
        if values != raw_values:  # parsing may have produced nulls or duplicates
            merged_codes, categories = pd.factorize(np.array(values, dtype=object))
            codes, values = merged_codes[codes], categories.tolist()
        return pd.Categorical.from_codes(codes, pd.Index(values, dtype="str"), validate=False)

    def _parse_status(self, text: str) -> str | None:
        """Return an `OrderStatus`, or the text itself if it is unknown."""
        status = normalize_scalar(text)
        return find_order_status(status, {**self.file_format.statuses, **self.statuses}) or status or None

    def _parse_time_column(self, name: str, column: pd.Series) -> dict[str, Any]:
        """Return the column in UTC. The field `time` also produces `written_time`."""
        written_times = parse_iso_timestamps(column.to_numpy())
        is_local, is_unparsed = np.ones(len(written_times), dtype=bool), np.isnan(written_times)
        if is_unparsed.any():
            parse_value = partial(parse_timestamp_strict, zone=self.timezone, get_date_order=lambda: self._date_order)
            codes, _, timestamps = self._parse_distinct_values(name, column[is_unparsed], parse_value)
            pairs = np.array([timestamp or (np.nan, False) for timestamp in timestamps], dtype=np.float64)[codes]
            written_times[is_unparsed], is_local[is_unparsed] = pairs[:, 0], pairs[:, 1]
        if name == "sale_ends_at":  # a date without a time includes that day
            written_times[is_local & (written_times % SECONDS_PER_DAY == 0)] += SECONDS_PER_DAY - 1
        if name == "utc_time":
            return {name: _to_integer_array(written_times)}
        utc_times = _to_integer_array(np.where(is_local, convert_to_utc(written_times, self.timezone), written_times))
        if name == "time":
            return {name: utc_times, "written_time": _to_integer_array(written_times)}
        return {name: utc_times}

    def _parse_distinct_values(
        self, name: str, column: pd.Series, parse_value: ValueParser
    ) -> tuple[NDArray[np.intp], list[str], list[Any]]:
        """Factorize `column`. Return each row's code, the distinct raw values and their parsed values."""
        codes, distinct_values = pd.factorize(column.to_numpy())
        raw_values: list[str] = distinct_values.tolist()
        values: list[Any] = []
        try:
            values += map(parse_value, raw_values)
        except ParseError as error:
            invalid_code = len(values)  # `+=` retains the values that were parsed before the error
            location = self.table.format_location(column.index[int(np.argmax(codes == invalid_code))])
            invalid_value = raw_values[invalid_code].strip()
            raise InputError(
                messages.INVALID_VALUE(
                    location=location,
                    column=column.name or name,
                    value=quote_input(invalid_value),
                    error=get_error_message(error),
                )
            ) from None
        return codes, raw_values, values

    def _scan_values(self, field_names: Iterable[str]) -> Iterator[str]:
        """Yield the raw values of `field_names` in an additional pass, which only an ambiguous value requires."""
        for columns in self._iterate_raw_columns(Counter()):
            for name in columns.keys() & field_names:
                yield from columns[name].unique()

    @cached_property
    def _date_order(self) -> DateOrder | None:
        inferred_orders = filter(None, map(infer_date_order, self._scan_values(TIME_FIELDS)))
        return self.date_order or next(inferred_orders, self.file_format.date_order)

    @cached_property
    def _decimal_mark(self) -> str:
        values = self._scan_values({*NUMERIC_FIELD_TYPES, "stars", "mark"})
        return next(filter(None, map(numbers.infer_decimal_mark, values)), self.table.decimal_mark)


def _check_duplicate_columns(chunk: pd.DataFrame, columns: Iterable[pd.Series]) -> None:
    names = [normalize_name(name) for name in chunk.columns]
    for column in columns:
        indexes = [index for index, name in enumerate(names) if name == normalize_name(str(column.name))]
        if any(not chunk.iloc[:, index].equals(column) for index in indexes[1:]):
            raise InputError(messages.DUPLICATE_COLUMN(column=column.name))


def _strip_html(text: str) -> str | None:
    return html_to_text(clean_text(text) or "") or None


def _combine_date_and_time(dates: pd.Series, times: pd.Series) -> pd.Series:
    """Prepend `dates` to the values of `times` that are empty or contain only a time of day."""
    lacks_date = (times == "") | times.str.match(r"\s*\d\d?:")
    return times.mask(lacks_date, (dates + " " + times).str.strip()) if lacks_date.any() else times


def _to_integer_array(seconds: EpochSeconds) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(np.nan_to_num(seconds).astype(np.int64), np.isnan(seconds))


def _stack_order_lines(chunk: pd.DataFrame, line_indexes: list[dict[str, int]]) -> pd.DataFrame:
    """Return one row per non-empty order line. An empty order retains one row, so that it is counted as skipped."""
    frames = [chunk.iloc[:, list(indexes.values())].set_axis(list(indexes), axis=1) for indexes in line_indexes]
    order_lines = [frame[(frame != "").any(axis=1)] for frame in frames]
    empty_orders = frames[0][~chunk.index.isin(np.concatenate([frame.index for frame in order_lines]))]
    return pd.concat([*order_lines, empty_orders]).sort_index(kind="stable").astype(object).fillna("")
