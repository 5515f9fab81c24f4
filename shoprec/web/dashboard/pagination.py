"""Page numbers and offsets."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import TypeVar

MAX_PAGE_NUMBER_DIGITS = 9
NEIGHBOR_PAGE_COUNT = 1  # linked on each side of the current page

T = TypeVar("T")


class Pagination:
    """The page that the `page` parameter names. An invalid number is the first page, and one past the end the last."""

    def __init__(self, query: Mapping[str, str], total_count: int, page_size: int) -> None:
        text = query.get("page", "")
        self.total_count, self.page_size = total_count, page_size
        self.page_count = max(ceil(total_count / page_size), 1)
        self.number = min(max(int(text[:MAX_PAGE_NUMBER_DIGITS]), 1), self.page_count) if text.isdecimal() else 1
        self.offset = (self.number - 1) * page_size

    @property
    def linked_numbers(self) -> list[int]:
        """The first, the last, and the current page with its neighbors."""
        neighbors = range(self.number - NEIGHBOR_PAGE_COUNT, self.number + NEIGHBOR_PAGE_COUNT + 1)
        return sorted(number for number in {1, *neighbors, self.page_count} if 1 <= number <= self.page_count)

    def select_rows(self, rows: Sequence[T]) -> Sequence[T]:
        return rows[self.offset : self.offset + self.page_size]
