"""Checks that reject a table whose header fits a format, but which appears to hold something else."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence

from shoprec.errors import InputError
from shoprec.importer.formats.declaration import FormatMatch
from shoprec.importer.formats.plain import EVENTS, LINE_INDEX_COLUMNS, ORDER_HEADERS, PLAIN_FORMATS, PRODUCTS
from shoprec.messages import imports as messages
from shoprec.messages.formats import describe_format
from shoprec.parsing.strings import normalize_name
from shoprec.parsing.table import Table

# These are searched in column names that are split into lowercase words.
_RATING_NAME = r"\b(ratings?|stars?|(review|feedback) score)\b|评分|星级|打分"
_REVIEW_TEXT_NAME = r"\b(review|feedback)( (text|body|content|comment|message))*$|^(评价|评论|初评|追评)(内容)?$"
_REVIEW_NAME = r"\b(reviews?|reviewer|feedback)\b|评价|评论"
_ORDER_LINE_NAME = r"\b(products?|item|line items|sku|article|goods|quantity|qty)\b|商品|宝贝|产品"
_ORDER_NAME = (
    r"^(customer|client|buyer|shopper|reviewer)( name)?$|^(order|sale|purchase|invoice|transaction) (date|time)$"
    r"|^(买家|客户|顾客|用户)(名|名称|姓名|昵称)?$|^(下单|订单|购买)(时间|日期)$"
)
_USER_NAME = r"^(user|customer|client|buyer) id$|\be ?mail\b|^用户id$|邮箱"
_CATALOG_NAME = r"^(name|category|categories|brand|stock|in stock|image|url)$"


def check_kind(match: FormatMatch, header: Sequence[str]) -> None:
    """Reject a table that lacks evidence for its kind, or whose unread columns suggest another kind."""
    file_format, unread_columns = match.file_format, match.get_unread_columns(header)
    has_only_ids = file_format is PRODUCTS and match.fields <= {"item_id", "sku"}

    def find_column(pattern: str) -> str | None:
        return next((name for name in unread_columns if re.search(pattern, _split_words(name))), None)

    def reject_column(column: str | None, content: str, options: str) -> None:
        if column:
            raise InputError(
                messages.OTHER_KIND_SUSPECTED(
                    column=column,
                    content=content,
                    format_name=describe_format(file_format.name),
                    options=options,
                    kind=file_format.kind,
                )
            )

    if file_format.kind == "events" or has_only_ids:
        review_columns = {"stars": find_column(_RATING_NAME), "text": find_column(_REVIEW_TEXT_NAME)}
        options = [f"--map {shlex.quote(f'{name}={column}')}" for name, column in review_columns.items() if column]
        reject_column(review_columns["stars"] or review_columns["text"], describe_format("reviews"), " ".join(options))
        if file_format in PLAIN_FORMATS:
            reject_column(find_column(_REVIEW_NAME), describe_format("reviews"), "--map text=COLUMN")
    if file_format is ORDER_HEADERS:
        reject_column(find_column(_ORDER_LINE_NAME), describe_format("order lines"), "--map item_id=COLUMN")
    if file_format is EVENTS and _has_only_sort_order(match, header):
        reject_column(find_column(_CATALOG_NAME), describe_format("products"), "--kind products")
    if file_format is PRODUCTS:
        column = find_column(_ORDER_NAME) or (None if "price" in match.fields else find_column(_USER_NAME))
        reject_column(
            column, messages.USER_DATA(), messages.ALTERNATIVES(names=["--map user_id=COLUMN", "--map order_id=COLUMN"])
        )
    if has_only_ids and unread_columns:
        raise InputError(messages.UNDETERMINED_KIND())


def check_line_index(match: FormatMatch, table: Table) -> None:
    """Reject an `item_id` column whose values count the lines of each order from 1."""
    if match.file_format is not EVENTS or not match.fields >= {"item_id", "order_id"}:
        return
    column = match.get_mapping(table.header)["item_id"]
    if normalize_name(column) not in map(normalize_name, LINE_INDEX_COLUMNS.split("|")):
        return
    if (chunk := next(table.iterate_chunks(Counter()), None)) is None:
        return
    order_ids, values = (chunk.iloc[:, match.column_indexes[name]] for name in ("order_id", "item_id"))
    line_numbers = (order_ids.groupby(order_ids).cumcount() + 1).astype(str)
    if order_ids.nunique() > 1 and (values.str.strip() == line_numbers).all():
        raise InputError(messages.LINE_INDEX_COLUMN(column=column))


def _has_only_sort_order(match: FormatMatch, header: Sequence[str]) -> bool:
    """Return whether the only evidence of events is a column `order`, which in a catalog is the sort order."""
    has_bare_name = normalize_name(match.get_mapping(header).get("order_id", "")) == "order"
    return has_bare_name and match.fields.isdisjoint({"user_id", "email", "session_id", "event", "quantity"})


def _split_words(name: str) -> str:
    """Convert `feedback.starRating` to `feedback star rating`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])", " ", name).lower().strip()
