"""The records that a crawl or a file passes to the store.

Each record class also defines the columns of a `RecordBatch`. Ids are trimmed strings, times are UTC epoch seconds,
and `None` means that the source has no value. `written_time` is the source's local time parsed as UTC, and defaults to
`time`. Facts are keyed by it, so that changing the time zone setting does not duplicate them.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

BATCH_ROW_COUNT = 250_000

OrderStatus = Literal["placed", "cancelled", "refunded"]


@dataclass(frozen=True)
class Product:
    """A parent product's attributes. A field that is None keeps its stored value, and an empty string clears it."""

    item_id: str
    named_by: Literal["id", "handle", "sku", "url", "file"] = "id"  # the type of `item_id`; two "id"s never merge
    title: str | None = None
    category: str | None = None  # the primary leaf name
    brand: str | None = None
    description: str | None = None
    sku: str | None = None
    price: float | None = None  # applies outside the sale period. Stating it without `sale_price` ends a stored sale
    currency: str | None = None
    url: str | None = None
    image_url: str | None = None
    in_stock: bool | None = None
    mark: float | None = None  # 1 to 5, over all of the platform's reviews
    review_count: int | None = None
    stars_1: int | None = None  # the platform's totals per star
    stars_2: int | None = None
    stars_3: int | None = None
    stars_4: int | None = None
    stars_5: int | None = None
    launched_at: int | None = None
    listed: bool = True  # False for a draft or archived product
    categories: str | None = None  # every category path, one per line, with " > " between its levels
    sale_price: float | None = None
    sale_starts_at: int | None = None
    sale_ends_at: int | None = None
    has_untracked_variant: bool | None = None  # one can be bought whatever its inventory quantity


@dataclass(frozen=True)
class Alias:
    """An alternative product identifier. A SKU or title resolves only while it matches exactly one product."""

    item_id: str
    alias: str
    kind: Literal["manual", "variant", "handle", "url", "sku", "title"] = "manual"


@dataclass(frozen=True)
class Tag:
    """A platform's comment tag. The tags that one import has for a product replace its earlier ones."""

    item_id: str
    tag: str
    count: int = 1
    polarity: int | None = None  # 1 positive, -1 negative


@dataclass(frozen=True)
class Review:
    """A review of the product with `item_id`, else `sku` or `title`. `email` and `avatar` are stored hashed."""

    item_id: str | None = None
    sku: str | None = None
    title: str | None = None  # the product's title; a review's own headline is part of `text`
    platform: str | None = None  # scopes `review_id`; without one, ids are scoped by product
    review_id: str | None = None
    user_id: str | None = None
    email: str | None = None
    avatar: str | None = None  # the hex digest in an avatar's URL
    stars: float | None = None  # 1 to 5
    text: str | None = None
    time: int | None = None
    written_time: int | None = None
    approved: bool = True  # False for spam and unapproved reviews, which withdraws an earlier copy


@dataclass(frozen=True)
class Event:
    """An order line if it has an `order_id`, else a user action. Products are identified as in `Review`."""

    item_id: str | None = None
    sku: str | None = None
    title: str | None = None
    price: float | None = None  # per unit, after discounts
    currency: str | None = None
    user_id: str | None = None
    email: str | None = None
    session_id: str | None = None
    event: Literal["view", "favorite", "cart", "purchase", "refund"] = "purchase"
    time: int | None = None
    written_time: int | None = None
    order_id: str | None = None
    quantity: float | None = None  # never negative: a return is a refund event
    status: OrderStatus | None = None
    modified_at: int | None = None  # the order's modification time at the source


@dataclass(frozen=True)
class Order:
    """An order header whose lines are in another file. It supplies their user, time and status, in any import order."""

    order_id: str
    user_id: str | None = None
    email: str | None = None
    time: int | None = None
    status: OrderStatus | None = None
    modified_at: int | None = None


Record = Product | Alias | Tag | Review | Event | Order


@dataclass(frozen=True)
class RecordBatch:
    """Records of one type as a frame, in source order. A column may be absent, and a missing value is NA."""

    record_type: type[Record]
    rows: pd.DataFrame


@dataclass
class SourceData:
    """One file or one crawl, which is loaded atomically.

    `batches` may be lazy and may raise `InputError`. The store reads the other fields after exhausting it.
    """

    source: str  # the file's path, or the URL where the crawl began
    batches: Iterable[RecordBatch] = ()
    format_name: str = ""  # the detected format's display name
    mapping: dict[str, str] = field(default_factory=dict)  # a file's column name for each field that was read
    unread_columns: list[str] = field(default_factory=list)
    encoding: str = ""  # a text file's encoding, as a display name
    crawled: bool = False
    complete: bool = False  # the crawl covered the whole catalog, so items that it lacks are delisted
    # The next four delete what this source sent earlier and now omits. Set them only after a full, successful read.
    has_all_orders: bool = False
    has_all_reviews: bool = False
    items_with_all_reviews: set[str] = field(default_factory=set)  # `item_id`s, also of items that have no review left
    items_with_all_tags: set[str] = field(default_factory=set)
    skipped: Counter[str] = field(default_factory=Counter)  # skipped rows or pages, by reason
    problems: list[str] = field(default_factory=list)  # messages, such as for a blocked or truncated source
    failures: list[str] = field(default_factory=list)  # messages for the parts of the source that could not be read
    state: str | None = None  # passed to this source's next crawl: cursors and validators
    started_at: float = field(default_factory=time.time)  # a crawl's records are no older than this


def batch_records(records: Iterable[Record]) -> Iterator[RecordBatch]:
    """Group a stream of mixed `records` into batches of one record type each."""
    import pandas as pd

    stream = iter(records)
    while chunk := list(islice(stream, BATCH_ROW_COUNT // 10)):
        for record_type in dict.fromkeys(map(type, chunk)):
            rows = [vars(record) for record in chunk if type(record) is record_type]
            yield RecordBatch(record_type, pd.DataFrame(rows))
