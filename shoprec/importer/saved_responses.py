"""Parsing of saved pages and API responses, with the parsers that the crawler uses."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import PurePath
from typing import Any
from zoneinfo import ZoneInfo

from w3lib.encoding import html_body_declared_encoding

from shoprec.crawler.extraction.page import Page
from shoprec.errors import InputError
from shoprec.messages import imports as messages
from shoprec.parsing.json_values import get_nested, get_objects
from shoprec.parsing.streams import InputFile
from shoprec.parsing.strings import to_literal
from shoprec.platforms import jd, shopify, taobao, woocommerce, woocommerce_orders
from shoprec.records.source import OrderStatus, Record

# Format name, the two nested keys that identify the response, and its parser.
TAOBAO_RESPONSES = (
    ("Tmall reviews", "rateDetail", "rateList", taobao.parse_tmall_reviews),
    ("Tmall comment tags", "tags", "tagClouds", taobao.parse_tmall_tags),
    ("Taobao reviews", "data", "rateList", taobao.parse_taobao_reviews),
    ("Taobao comment tags", "data", "impress", taobao.parse_taobao_tags),
)
# Format name, the predicate that identifies an array element, and the parser of the array.
ARRAY_RESPONSES: tuple[tuple[str, Callable[[Any], bool], Callable[[list[dict[str, Any]]], Iterable[Record]]], ...] = (
    ("Shopify products", shopify.is_product, lambda rows: chain.from_iterable(map(shopify.parse_product, rows))),
    ("WooCommerce products", woocommerce.is_product, woocommerce.parse_products),
    ("WooCommerce products", woocommerce.is_rest_product, woocommerce.parse_products),
    ("WooCommerce reviews", woocommerce.is_review, woocommerce.parse_reviews),
)

_SOURCE_URL_COMMENT = re.compile(r"<!-- saved from url=\(\d+\)(https?://[\w.-]+[^\s#]*)")  # written by browsers
_ITEM_ID_IN_FILE_NAME = re.compile(r"(?<!\d)(\d{11,12}|1[0-2]\d{11})(?!\d)")  # excludes dates and epoch times
_CHALLENGE_MARKUP = re.compile(
    r"_____tmd_____|/privatedomain/risk_handler|<title>[^<]*(?:验证|频控|访问受限|登录|captcha|just a moment)",
    re.IGNORECASE,
)


class ChallengeResponseError(InputError):
    """The saved page or response is a site's refusal, and contains no data."""

    def __init__(self, platform: str) -> None:
        super().__init__(messages.REQUEST_BLOCKED(platform=platform))


def apply_declared_encoding(file: InputFile) -> InputFile:
    """Make the legacy encoding that an HTML file declares its only candidate.

    Valid UTF-8 still takes precedence, because a page that is saved again retains its original declaration.
    """
    encoding = html_body_declared_encoding(file.read_byte_prefix(4096))
    return replace(file, candidate_encodings=[encoding]) if encoding and not encoding.startswith("utf") else file


def parse_page(html: str, file_name: str, *, timezone: ZoneInfo, item_id: str | None) -> list[Record]:
    """Return the records of the page's main product, or an empty list if it has none."""
    url_match = _SOURCE_URL_COMMENT.search(html[:2000])
    page = Page(html, url_match[1] if url_match else None, timezone)
    records = page.extract_saved_records(PurePath(file_name).name, item_id)
    if not records and _CHALLENGE_MARKUP.search(html):
        raise ChallengeResponseError(messages.THE_SITE())
    return records


def parse_response(
    response: object, file_name: str = "", *, item_id: str | None = None, statuses: Mapping[str, OrderStatus] = {}
) -> tuple[str, list[Record]] | None:
    """Return the format name and the records, or None if `response` matches no platform."""

    def get_item_id() -> str:
        if item_id:
            return item_id
        if match := _ITEM_ID_IN_FILE_NAME.search(PurePath(file_name).name):
            return match[0]
        raise InputError(messages.PRODUCT_NOT_IDENTIFIED(file_name=file_name))

    if (is_taobao := taobao.is_refusal(response)) or jd.is_refusal(response):
        raise ChallengeResponseError(messages.TAOBAO() if is_taobao else messages.JD())
    if jd.find_comment_list(response) is not None:
        return "JD comments", list(jd.parse_comment_list(response, get_item_id))
    if isinstance(summary := get_nested(response, "productCommentSummary"), dict):
        product_id = item_id or to_literal(summary.get("productId")) or get_item_id()
        return "JD comments", list(jd.parse_comments(response, product_id))
    for format_name, outer_key, inner_key, parse_records in TAOBAO_RESPONSES:
        if isinstance(body := get_nested(response, outer_key), dict) and inner_key in body:
            return format_name, list(parse_records(response, get_item_id))
    payloads = get_objects(get_nested(response, "products") or get_nested(response, "product") or response)
    first_payload = next(iter(payloads), None)
    for format_name, matches_format, parse_payloads in ARRAY_RESPONSES:
        if payloads and matches_format(first_payload):
            return format_name, list(parse_payloads(payloads))
    if woocommerce_orders.is_refund(first_payload):
        raise InputError(messages.REFUNDS_WITHOUT_ORDERS())
    if woocommerce_orders.is_order(first_payload):
        return "WooCommerce orders", _parse_woocommerce_orders(payloads, statuses)
    return None


def _parse_woocommerce_orders(orders: list[dict[str, Any]], statuses: Mapping[str, OrderStatus]) -> list[Record]:
    parser = woocommerce_orders.OrderParser(statuses)
    records = [record for order in orders for record in parser.parse_order(order)]
    if parser.unknown_statuses:
        raise InputError(parser.describe_unknown_statuses())
    return records
