"""Paginated collections of the WordPress REST API."""

import time
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

from scrapy import Request
from scrapy.http import Response

from shoprec.crawler.exceptions import FetchError
from shoprec.crawler.items import PageItem
from shoprec.crawler.settings import MAX_LISTING_BYTES
from shoprec.crawler.spiders.base import Output
from shoprec.crawler.utils import get_header, parse_json
from shoprec.messages import crawls as messages
from shoprec.parsing.json_values import get_objects
from shoprec.parsing.numbers import parse_count

PAGE_SIZE = 100
ASCENDING_IDS = {"orderby": "id", "order": "asc"}
DESCENDING_IDS = {"orderby": "id", "order": "desc"}
SMALL_COLLECTION_ROW_COUNT = 10 * PAGE_SIZE
RECONCILE_INTERVAL_SECONDS = 7 * 24 * 3600

Rows = list[dict[str, Any]]
RowParser = Callable[[Rows], Iterable[PageItem | Request] | None]


class Paginator:
    """Requests the pages of one collection in sequence, and passes each page's new rows to `parse_rows`."""

    def __init__(
        self, url: str, query: dict[str, Any], parse_rows: RowParser, errback: Callable[[Any], Any], **meta: Any
    ) -> None:
        self.url, self.query, self.parse_rows, self.errback, self.meta = url, query, parse_rows, errback, meta
        self.page = 0
        self.is_finished = False  # the last page was read
        self.is_stopped = False  # `parse_rows` sets it to request no further page
        self.seen_ids: set[str] = set()
        self.totals: list[int] = []  # each page's X-WP-Total
        self.server_date = ""  # the first page's Date header

    @property
    def has_stable_offsets(self) -> bool:
        """Whether the last page was read and the total never fell. A deletion shifts a row to a page already read."""
        return self.is_finished and self.totals == sorted(self.totals)

    @property
    def is_complete(self) -> bool:
        """Whether every row that the first page counted was read. Only `DESCENDING_IDS` keeps new rows out of that."""
        return self.has_stable_offsets and len(self.seen_ids) >= next(iter(self.totals), 0)

    def request_next_page(self) -> Request:
        self.page += 1
        url = add_query(self.url, self.query | {"per_page": PAGE_SIZE, "page": self.page})
        return Request(url, self.parse, errback=self.errback, meta={"download_maxsize": MAX_LISTING_BYTES} | self.meta)

    def parse(self, response: Response) -> Output:
        rows = read_rows(response)
        # An insertion during the crawl shifts rows to the next page.
        new_rows = [row for row in rows if str(row["id"]) not in self.seen_ids]
        self.seen_ids.update(str(row["id"]) for row in new_rows)
        self.server_date = self.server_date or get_header(response, "Date")
        if (total := get_total(response)) is not None:
            self.totals.append(total)
        page_count = parse_count(get_header(response, "X-WP-TotalPages"))
        is_last_page = len(rows) < PAGE_SIZE if page_count is None else self.page >= page_count
        if not (new_rows or is_last_page):
            raise FetchError(messages.EMPTY_OR_REPEATED_PAGE(), response.url)
        self.is_finished = is_last_page
        try:
            output = list(self.parse_rows(new_rows) or ())
        except Exception:
            self.is_finished = False  # this page's rows are lost
            raise
        yield from output
        if not (self.is_finished or self.is_stopped):
            yield self.request_next_page()


def add_query(url: str, query: dict[str, Any]) -> str:
    """Append `query` to `url`, which has a query of its own under plain permalinks."""
    return f"{url}{'&' if '?' in url else '?'}{urlencode(query, safe='/')}"


def read_rows(response: Response) -> Rows:
    rows = parse_json(response)
    if not isinstance(rows, list) or sum("id" in row for row in get_objects(rows)) != len(rows):
        raise FetchError(messages.NOT_A_RECORD_LIST(), response.url)
    return rows


def get_total(response: Response) -> int | None:
    return parse_count(get_header(response, "X-WP-Total"))


def compute_reconcile_time(row_count: int) -> int:
    """Return the epoch time from which a collection that was just read in full is due to be read in full again."""
    return 0 if row_count <= SMALL_COLLECTION_ROW_COUNT else int(time.time()) + RECONCILE_INTERVAL_SECONDS
