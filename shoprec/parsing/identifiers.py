"""Parsers for item ids, SKUs, user ids and email addresses."""

import re

from shoprec.messages import parsing as messages
from shoprec.parsing.strings import NULL_TOKENS, ParseError, clean_text

ANONYMOUS_USERS = NULL_TOKENS | {"guest", "anonymous", "undefined", "unknown", "匿名", "匿名用户", "匿名买家", "游客"}

_SPREADSHEET_ESCAPE = re.compile(r"=\"(.*)\"|'(\d+|[-+=@].*)|(0|[1-9]\d*)[.,]0")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d\d|\d\.\d+e\+\d\d")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")


def parse_identifier(text: str) -> str | None:
    """Return an id literally, except for spreadsheet escapes and a trailing `.0`. Reject an id that lost digits."""
    if text.isascii() and (text.isalnum() or text.replace("-", "").isalnum()):
        return text
    identifier = clean_text(text)
    if identifier is None:
        return None
    if match := _SPREADSHEET_ESCAPE.fullmatch(identifier):
        return clean_text(match[match.lastindex or 0])
    if _ROUNDED_ID.fullmatch(identifier):
        raise ParseError(messages.ROUNDED_ID())
    if _SPREADSHEET_ERROR.fullmatch(identifier):
        raise ParseError(messages.SPREADSHEET_ERROR())
    return identifier


def parse_sku(text: str) -> str | None:
    """Parse an optional SKU. Taobao writes `null` for a missing one."""
    return None if text.strip() in ("null", "NULL", "N/A", "n/a", "-", "--") else parse_identifier(text)


def is_anonymous(user_name: str) -> bool:
    """Return whether `user_name` denotes a guest, or is a masked name such as `t***2`, which many users share."""
    return "*" in user_name or user_name.strip().lower() in ANONYMOUS_USERS


def parse_nonzero_id(text: str) -> str | None:
    """Parse an id in a column that has 0 for a missing reference."""
    identifier = parse_sku(text)
    return None if identifier == "0" else identifier


def parse_user_id(text: str) -> str | None:
    """Parse a user id. Shops write 0 for every guest."""
    identifier = None if is_anonymous(text) else parse_identifier(text)
    return None if identifier == "0" else identifier


def parse_email(text: str) -> str | None:
    address = parse_user_id(text)
    return address if address and "@" in address else None
