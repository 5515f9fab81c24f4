"""Parsers for dates and times."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache, partial
from typing import TypedDict

from shoprec.config.sources import DateOrder
from shoprec.messages import parsing as messages
from shoprec.parsing.strings import ParseError, normalize_scalar, to_literal

MAX_SEARCH_LENGTH = 100
VALID_YEARS = range(1900, 2200)

_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d) ?[日号]?(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)(?:\2|,) ?(\d{4}|\d\d)(?![\d:])(.*)")
_TRAILING_TIME = re.compile(r"([^:]*\d{4}),? ((?:at )?\d\d?:.*)")
_TIME_OF_DAY = re.compile(
    r"[T, ]*(?:at )?(上午|下午)? ?(?:(\d\d?)[:.时点](\d\d)(?:[:.分](\d\d)(?:[.,]\d+)?)?[分秒]?)? ?([AP]M)?"
    r" ?([A-Z]{1,4})? ?(?:([-+])(\d\d?):?(\d\d)?)?",
    re.IGNORECASE,
)
# CST, IST and BST are ambiguous, so they are accepted only as abbreviations of the shop's time zone.
_UTC_OFFSET_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "CET": 1, "CEST": 2, "JST": 9, "HKT": 8, "SGT": 8, "AEST": 10, "AEDT": 11,
}  # fmt: skip

DateOrderGetter = Callable[[], DateOrder | None]


class TimeFields(TypedDict, total=False):
    """The timestamp fields of a record, in epoch seconds."""

    time: int
    written_time: int


def parse_timestamp_strict(text: str, zone: tzinfo, get_date_order: DateOrderGetter) -> tuple[int, bool] | None:
    """Return epoch seconds, and whether they are a local time that the caller must convert from `zone`.

    `get_date_order` is called only for a date that ends with the year, such as `01/02/2025`.
    """
    if not (text.isascii() and text[:1].isdigit() and text[-1].isalnum()):
        text = normalize_scalar(text).strip('="')
    if not text.strip("0-:./ "):
        return None
    try:
        parsed = _parse_datetime(text, zone, get_date_order)
    except ParseError:
        raise
    except (ValueError, OverflowError):
        parsed = None
    if parsed is None or parsed.year not in VALID_YEARS:
        raise ParseError(messages.INVALID_DATE())
    if parsed.tzinfo:
        return int(parsed.timestamp()), False
    return int((parsed - _EPOCH).total_seconds()), True


def parse_time_fields(value: object, zone: tzinfo) -> TimeFields:
    """Return the fields for the date in `value`, or no fields if the date is missing, incomplete or ambiguous."""
    parsed = _search_datetime(normalize_scalar((to_literal(value) or "")[:MAX_SEARCH_LENGTH]), zone)
    if parsed is None or parsed.year not in VALID_YEARS:
        return TimeFields()
    return TimeFields(
        time=int(parsed.replace(tzinfo=parsed.tzinfo or zone).timestamp()),
        written_time=int(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()),
    )


def infer_date_order(text: str) -> DateOrder | None:
    """Return the order that a date such as `31/01/2025` implies, or None if it implies neither."""
    if match := _YEAR_LAST.fullmatch(normalize_scalar(text)):
        if int(match[3]) > 12:
            return "month-first"
        if int(match[1]) > 12 or match[2] == ".":
            return "day-first"
    return None


def _search_datetime(text: str, zone: tzinfo) -> datetime | None:
    """Parse `text`, or else the date that it contains among other words."""
    candidates = [text]
    if match := _YEAR_FIRST.search(text) or _YEAR_LAST.search(text):
        date_text, remainder = match[0].removesuffix(match.groups()[-1]), match.groups()[-1]
        time_match = _TIME_OF_DAY.match(remainder)
        time_end = max(map(time_match.end, (3, 4, 5))) if time_match else 0
        candidates += [match[0], date_text + remainder[: max(time_end, 0)]]
    for candidate in candidates:
        with suppress(ValueError, ArithmeticError):
            if parsed := _parse_datetime(candidate, zone, partial(infer_date_order, candidate)):
                return parsed
    with suppress(ValueError, ArithmeticError):
        return None if match else _parse_with_month_name(text, zone, fuzzy=True)
    return None


def _parse_datetime(text: str, zone: tzinfo, get_date_order: DateOrderGetter) -> datetime | None:
    if re.fullmatch(r"\d+([.,]\d+)?(e\+?\d+)?", text):
        return _convert_number(float(text.replace(",", ".")))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if match := _YEAR_FIRST.fullmatch(text):
        return _combine_with_time(datetime(int(match[1]), int(match[2]), int(match[3])), match[4], zone)
    if match := _YEAR_LAST.fullmatch(text):
        day, month = int(match[1]), int(match[3])
        if day != month and _validate_date_order(text, get_date_order()) == "month-first":
            day, month = month, day
        return _combine_with_time(datetime(_expand_year(match[4]), month, day), match[5], zone)
    if not re.search("[A-Za-z]{3}", text):
        return None
    # dateutil is slow. Parsing a trailing time separately lets the cache serve all values with the same date.
    if (match := _TRAILING_TIME.fullmatch(text)) and (date := _parse_with_month_name(match[1], zone)):
        return _combine_with_time(date, match[2], zone) or _parse_with_month_name(text, zone)
    return _parse_with_month_name(text, zone)


def _validate_date_order(text: str, date_order: DateOrder | None) -> DateOrder:
    if date_order is None:
        raise ParseError(messages.AMBIGUOUS_DATE_ORDER())
    if infer_date_order(text.replace(".", "/")) not in (None, date_order):
        raise ParseError((messages.NOT_DAY_FIRST if date_order == "day-first" else messages.NOT_MONTH_FIRST)())
    return date_order


def _expand_year(digits: str) -> int:
    if len(digits) == 4:
        return int(digits)
    year = int(digits) + (1900 if int(digits) >= 70 else 2000)
    if year > datetime.now().year + 1:
        raise ParseError(messages.AMBIGUOUS_YEAR())
    return year


def _convert_number(number: float) -> datetime | None:
    """Convert YYYYMMDD[HHMM[SS]], a spreadsheet serial date, or an epoch time in seconds to nanoseconds."""
    digits = f"{number:.0f}"
    if len(digits) in (8, 12, 14) and digits[:2] in ("19", "20"):
        return datetime.strptime(digits.ljust(14, "0"), "%Y%m%d%H%M%S")
    if 20_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for units_per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 <= number / units_per_second < 7e9:
            return datetime.fromtimestamp(number // units_per_second, UTC)
    return None


def _combine_with_time(date: datetime, time_text: str, zone: tzinfo) -> datetime | None:
    match = _TIME_OF_DAY.fullmatch(time_text)
    if not match:
        return None
    chinese_period, hour, minute, second, period, zone_name, sign, offset_hours, offset_minutes = match.groups("")
    parsed = date.replace(hour=int(hour or 0), minute=int(minute or 0), second=int(second or 0))
    if period or chinese_period:
        parsed = parsed.replace(hour=parsed.hour % 12 + 12 * (period.upper() == "PM" or chinese_period == "下午"))
    offset_seconds = int(f"{sign}1") * (3600 * int(offset_hours) + 60 * int(offset_minutes or 0)) if sign else None
    return parsed.replace(tzinfo=_resolve_zone(zone_name.upper(), offset_seconds, zone))


def _resolve_zone(name: str | None, offset_seconds: int | None, shop_zone: tzinfo) -> tzinfo | None:
    """Return the fixed offset of a timestamp, or None if it is a local time in `shop_zone`."""
    if offset_seconds is not None:
        return timezone(timedelta(seconds=offset_seconds))
    if not name:
        return None
    if name in _UTC_OFFSET_HOURS:
        return timezone(timedelta(hours=_UTC_OFFSET_HOURS[name]))
    if name in (datetime(2025, month, 1, tzinfo=shop_zone).tzname() for month in (1, 7)):
        return None
    raise ParseError(messages.AMBIGUOUS_TIMEZONE(name=name))


@lru_cache(maxsize=4096)
def _parse_with_month_name(text: str, zone: tzinfo, *, fuzzy: bool = False) -> datetime | None:
    """Parse with dateutil. If `fuzzy` is true, ignore unknown words and unknown time zone names."""
    from dateutil.parser import parse

    def resolve_zone(name: str | None, offset_seconds: int | None) -> tzinfo | None:
        return _resolve_zone(None if fuzzy and name not in _UTC_OFFSET_HOURS else name, offset_seconds, zone)

    # dateutil follows POSIX, where GMT+8 is west of Greenwich. Browsers and users mean east.
    text = re.sub(r"(GMT|UTC)(?=[-+]\d)| \(.*\)$", " ", text)
    # It also fills missing components from `default`. Two different defaults reveal an incomplete date.
    first = parse(text, default=datetime(2000, 1, 1), tzinfos=resolve_zone, fuzzy=fuzzy)
    second = parse(text, default=datetime(2004, 3, 2), tzinfos=resolve_zone, fuzzy=fuzzy, dayfirst=fuzzy)
    return first if first == second else None
