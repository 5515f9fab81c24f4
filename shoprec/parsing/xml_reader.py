"""Reader for product feeds in RSS or Atom."""

import re
from collections.abc import Iterator

from lxml import etree

from shoprec.errors import InputError
from shoprec.messages import parsing as messages
from shoprec.parsing.html import Element
from shoprec.parsing.json_reader import build_table
from shoprec.parsing.streams import MB, InputFile
from shoprec.parsing.table import Table

_XML_PREFIX = re.compile(r"\s*<(\?xml|rss\b|feed\b)")
_REPEATABLE_ELEMENTS = ("product_type",)


def is_xml(file: InputFile) -> bool:
    prefix = file.read_text_prefix(2000)
    return bool(_XML_PREFIX.match(prefix)) and not re.search("<(!doctype )?html", prefix, re.IGNORECASE)


def read_feed(file: InputFile) -> Table:
    """Return a row for each item, with a column for each child element."""
    table = build_table(lambda: enumerate(map(_convert_item, _iterate_items(file)), 1), messages.FEED_ITEM)
    if "price" not in table.header:
        raise InputError(messages.NOT_A_FEED())
    return table


def _iterate_items(file: InputFile) -> Iterator[Element]:
    parser = etree.XMLPullParser(tag=("{*}item", "{*}entry"), resolve_entities=False, remove_comments=True)
    try:
        with file.open_text() as stream:
            block = stream.read(MB // 4).lstrip()
            while block:
                parser.feed(block)
                for _, item in parser.read_events():
                    yield item
                    item.clear()
                block = stream.read(MB // 4)
        parser.close()
    except etree.XMLSyntaxError as error:
        raise InputError(messages.INVALID_XML(line_number=error.lineno)) from None


def _convert_item(item: Element) -> dict[str, str]:
    record: dict[str, str] = {}
    for child in item.iterchildren("{*}*"):
        name, value = etree.QName(child).localname, (child.text or child.get("href") or "").strip()
        if not record.get(name):
            record[name] = value
        elif name in _REPEATABLE_ELEMENTS:
            record[name] += f"\n{value}"
    return record
