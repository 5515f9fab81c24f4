"""Parsers for numbers, prices, counts and currencies."""

import math
import re
from collections.abc import Callable

from shoprec.messages import parsing as messages
from shoprec.parsing.strings import ParseError, normalize_scalar, to_literal

MAX_MAGNITUDE = 1e15
MAX_SEARCH_LENGTH = 200
MULTIPLIERS = {"k": 1e3, "千": 1e3, "w": 1e4, "万": 1e4, "萬": 1e4, "m": 1e6, "亿": 1e8}
CURRENCY_SYMBOLS = {
    "€": "EUR", "£": "GBP", "元": "CNY", "￥": "CNY", "US$": "USD", "R$": "BRL", "₹": "INR", "₽": "RUB"
}  # fmt: skip

_DIGITS_BY_DECIMAL_MARK = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}
_GROUPING_SPACE = re.compile(r"[' ](?=\d{3})")
_MULTIPLIER = r"[万萬亿]|千(?!克)|[kK](?![^\W\u4e00-\u9fff])"
_CURRENCY = r"(?:(?:[A-Za-z]{1,3} ?)?[$€£¥₹₩₽]|[A-Z]{3})"
_UNFORMATTED_NUMBER = re.compile(r"-?\d+|-?\d+([.,]\d+)?[eE][-+]?\d+")
_FORMATTED_NUMBER = re.compile(
    rf"'?(?P<prefix>[-+(]?) ?(?:{_CURRENCY} ?)?(?P<sign>-?)(?P<digits>[\d.,][\d.,' ]*?)"
    rf" ?(?P<multiplier>{_MULTIPLIER})?\+? ?(?:{_CURRENCY}|[^\W\d]+\.?)? ?(?P<suffix>[-)]?)"
)
_EMBEDDED_DIGITS = r"(?P<digits>(?:(?<![\w.])\.)?\d++(?:[.,]\d++|[' ]\d{3}(?!\d))*+)"
_EMBEDDED_PRICE = re.compile(rf"(?<!\d)(?<!\d[.,]){_EMBEDDED_DIGITS}(?! ?%) ?(?P<multiplier>{_MULTIPLIER})?")
# `w` and `m` are multipliers only in counts. Elsewhere they are units.
_EMBEDDED_COUNT = re.compile(rf"{_EMBEDDED_DIGITS} ?(?P<multiplier>{_MULTIPLIER}|[wWmM](?![a-zA-Z]))?")
_SPLIT_FRACTION = re.compile(r"(?<=\d)(?: ?[.,] | [.,]|€| € )(?=\d\d(?![\d%]|[.,]\d| ?€))")  # `12. 99`, `12€99`

DecimalMarkGetter = Callable[[], str]


def parse_number_strict(text: str, get_decimal_mark: DecimalMarkGetter = lambda: ".") -> float | None:
    """Parse a number with an optional sign, currency, multiplier and unit. Return None for a null token.

    `get_decimal_mark` is called only for an ambiguous value such as `1,200`, and returns "" if the mark is unknown.
    """
    text = normalize_scalar(text)
    if not text:
        return None
    number = math.nan
    if _UNFORMATTED_NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
    elif match := _FORMATTED_NUMBER.fullmatch(text):
        is_negative = not {"-", "("}.isdisjoint(match.group("prefix", "sign", "suffix"))
        number = _convert_match(match, get_decimal_mark) * (-1 if is_negative else 1)
    if not abs(number) < MAX_MAGNITUDE:
        raise ParseError(messages.INVALID_NUMBER())
    return number


def parse_non_negative_strict(text: str, get_decimal_mark: DecimalMarkGetter) -> float | None:
    number = parse_number_strict(text, get_decimal_mark)
    if number is not None and number < 0:
        raise ParseError(messages.NEGATIVE_NUMBER())
    return number


def parse_count_strict(text: str, get_decimal_mark: DecimalMarkGetter) -> int | None:
    number = parse_non_negative_strict(text, get_decimal_mark)
    return None if number is None else round(number)


def infer_decimal_mark(text: str) -> str | None:
    """Return the only decimal mark with which `text` is a number. `12` and `1,200` are valid with either."""
    match = _FORMATTED_NUMBER.fullmatch(normalize_scalar(text))
    decimal_marks = _find_decimal_marks(match["digits"]) if match else []
    return decimal_marks[0] if len(decimal_marks) == 1 else None


def parse_price(text: str) -> float | None:
    """Return the first price in display text such as `1.299,00 €` or `¥1.2万`. `12.500` is 12500."""
    text = " ".join(normalize_scalar(text[:MAX_SEARCH_LENGTH]).split())
    text = _SPLIT_FRACTION.sub(lambda match: "," if "," in match[0] or "€" in match[0] else ".", text)
    return _search_number(_EMBEDDED_PRICE, text)


def parse_decimal(value: object) -> float | None:
    """Parse a machine-readable field, in which `12.500` is 12.5. Sites also put display prices in such fields."""
    text = to_literal(value) or ""
    return float(text) if re.fullmatch(r"\d{1,15}(\.\d+)?", text) else parse_price(text)


def parse_count(value: object) -> int | None:
    """Return the first count in a value such as `721`, `1,234 reviews`, `1.2万+` or `3k`."""
    number = _search_number(_EMBEDDED_COUNT, normalize_scalar((to_literal(value) or "")[:MAX_SEARCH_LENGTH]))
    return None if number is None else round(number)


def find_currency(text: str | None) -> str | None:
    """Return the ISO code of the currency in `text`, or None if it is ambiguous, as `$` and `¥` are."""
    if match := re.search(r"(?<![A-Za-z])(?!RRP|VAT|NOW)[A-Z]{3}(?=\s?\d|$)", text or ""):
        return match[0]
    return next((code for symbol, code in CURRENCY_SYMBOLS.items() if symbol in (text or "")), None)


def _search_number(pattern: re.Pattern[str], text: str) -> float | None:
    """Convert the first match of `pattern`. An ambiguous mark groups thousands, unless a multiplier follows."""
    match = pattern.search(text)
    if not match:
        return None
    decimal_mark = "." if match["multiplier"] or "," in match["digits"] else ","
    number = _convert_match(match, lambda: decimal_mark)
    return round(number, 6) if number < MAX_MAGNITUDE else None


def _convert_match(match: re.Match[str], get_decimal_mark: DecimalMarkGetter) -> float:
    """Convert the groups `digits` and `multiplier` to a number. Return NaN if the digit grouping is invalid."""
    decimal_marks = _find_decimal_marks(match["digits"])
    if not decimal_marks:
        return math.nan
    digits = _GROUPING_SPACE.sub("", match["digits"])
    decimal_mark = decimal_marks[0] if len(decimal_marks) == 1 or digits.isdigit() else get_decimal_mark()
    if not decimal_mark:
        raise ParseError(messages.AMBIGUOUS_SEPARATOR())
    number = float(digits.replace("," if decimal_mark == "." else ".", "").replace(",", "."))
    return number * MULTIPLIERS.get((match["multiplier"] or "").lower(), 1)


def _find_decimal_marks(digits: str) -> list[str]:
    digits = _GROUPING_SPACE.sub("", digits)
    return [
        mark for mark, pattern in _DIGITS_BY_DECIMAL_MARK.items() if pattern.fullmatch(digits) and digits.strip(".,")
    ]
