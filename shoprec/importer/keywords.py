"""Parsers for enumerated values: event types, booleans and polarities."""

from collections.abc import Mapping
from typing import TypeVar

from shoprec.messages import parsing as messages
from shoprec.parsing.numbers import parse_number_strict
from shoprec.parsing.strings import ParseError, normalize_name, normalize_scalar

Value = TypeVar("Value")


def _index_keywords(keywords_by_value: Mapping[Value, str]) -> dict[str, Value]:
    return {normalize_name(word): value for value, words in keywords_by_value.items() for word in words.split("|")}


_EVENT_TYPES = _index_keywords({
    "view": "view|views|viewed|view item|page view|pv|click|clicked|detail|浏览|点击|查看",
    "favorite": "favorite|favourite|favorited|fav|like|wishlist|add to wishlist|收藏",
    "cart": "cart|add to cart|added to cart|add cart|basket|加购|加购物车|加入购物车|购物车",
    "purchase": "purchase|purchased|buy|bought|order|ordered|sale|payment|transaction|购买|下单|支付|成交",
    "refund": "refund|refunded|return|returned|退款|退货",
    "ignored": "remove from cart|impression",
})  # fmt: skip
_BOOLEANS = _index_keywords({
    True: "true|t|yes|y|in stock|available|backorder|on backorder|preorder|available for order"
    "|limited availability|unlimited|continue|是|有|有货|现货|在售",
    False: "false|f|no|n|out of stock|sold out|unavailable|discontinued|deny|否|无|无货|缺货|售罄",
})  # fmt: skip
_POLARITIES = _index_keywords({
    1: "positive|pos|praise|good|true|好评|正面|正向",
    -1: "negative|neg|complaint|bad|false|差评|负面|负向",
    0: "neutral|中评|中性",
})  # fmt: skip
_CONSENT_KEYWORDS = ("1", "subscribe", "subscribed", "optedin")
_UNPUBLISHED_STATES = _index_keywords({
    False: "false|no|n|spam|trash|post-trashed|hold|pending|unapproved|not published|rejected|hidden"
    "|unpublished|unlisted|private|draft|archived|inactive|disabled|deleted"
    "|否|下架|已下架|仓库中|未通过|待审核"
})  # fmt: skip


def parse_event_type(text: str) -> str | None:
    expected = messages.EXPECTED_EVENT_TYPES()
    return _parse_keyword(text, _EVENT_TYPES, expected)


def parse_boolean(text: str) -> bool | None:
    """Parse a yes or no keyword, a schema.org availability or a stock quantity."""
    if (quantity := _try_parse_number(text)) is not None:
        return quantity > 0
    return _parse_keyword(text.rpartition("schema.org/")[2], _BOOLEANS, messages.EXPECTED_BOOLEANS())


def lacks_consent(text: str) -> bool:
    """Return whether `text` is anything other than explicit consent."""
    keyword = normalize_name(text)
    return not (_BOOLEANS.get(keyword) or keyword in _CONSENT_KEYWORDS)


def is_published(text: str) -> bool:
    """Parse the publication flag of a review or product. The default is true."""
    number = _try_parse_number(text)
    return is_published_state(text) if number is None else number > 0


def is_enabled(text: str) -> bool:
    """Parse a publication flag for which 1 is the only numeric code of a published product."""
    number = _try_parse_number(text)
    return is_published_state(text) if number is None else number == 1


def is_visible(text: str) -> bool:
    """Parse a catalog visibility. A product that only a search finds is not visible."""
    return is_published(text) and normalize_name(text) not in ("search", "none", "notvisibleindividually")


def is_published_state(text: str) -> bool:
    """Parse a status column. Numeric codes are ignored, because their meaning depends on the platform."""
    return normalize_name(text) not in _UNPUBLISHED_STATES


def parse_polarity(text: str) -> int | None:
    if (number := _try_parse_number(text)) in (-1, 0, 1):
        return int(number) or None
    return _parse_keyword(text, _POLARITIES, messages.EXPECTED_POLARITIES()) or None


def _parse_keyword(text: str, values_by_keyword: Mapping[str, Value], expected: str) -> Value | None:
    value = values_by_keyword.get(normalize_name(text))
    if value is None and normalize_scalar(text):
        raise ParseError(messages.INVALID_KEYWORD(expected=expected))
    return value


def _try_parse_number(text: str) -> float | None:
    try:
        return parse_number_strict(text)
    except ParseError:
        return None
