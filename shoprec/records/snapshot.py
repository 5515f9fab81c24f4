"""The stored data, in the form that the pipeline stages read.

Users and items are zero-based indexes, and user -1 is anonymous. Times are epoch seconds as floats. A missing number
is NaN and a missing string is "".
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


STAR_COUNT_COLUMNS = [f"stars_{star}" for star in range(1, 6)]


class EventType(IntEnum):
    """The type of a user's interaction with an item. The values are stored, so they must never change."""

    VIEW = 0
    FAVORITE = 1
    CART = 2
    PURCHASE = 3
    REFUND = 4
    REVIEW = 5


@dataclass(frozen=True)
class DataSnapshot:
    """A consistent copy of the shop's data, read at the start of a run."""

    user_count: int

    items: pd.DataFrame
    """One row per item index: item_id, title, category, categories (as in `Product`), brand, description, sku, price,
    mark, review_count, stars_1 to stars_5, launched_at, and the flags in_stock (true if unknown), provisional, delisted
    and hidden."""

    events: pd.DataFrame
    """In import order: user, item, kind (an `EventType`), time, order (a number, or -1), quantity (1 if unknown),
    session (a number, or -1). An anonymous session has user -1."""

    reviews: pd.DataFrame
    """In import order: review (its permanent number), user, item, stars, time, intensity (-9 to 9, NaN for no
    evidence)."""

    tags: pd.DataFrame
    """The platform's comment tags: item, tag, count, polarity (1, -1, or 0 if unknown)."""

    mentions: pd.DataFrame
    """The aspects that reviews mention: review, aspect and tag (both categorical), intensity."""

    has_complete_catalog: bool = False
    """Whether a complete crawl or `import --complete` has listed every item that the shop sells."""

    @property
    def has_refunds(self) -> bool:
        return not self.events.empty and bool((self.events["kind"] == int(EventType.REFUND)).any())
