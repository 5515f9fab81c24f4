"""A store's products as a push sees them, and the interface that each platform implements."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import TypeAdapter, ValidationError

from shoprec.push.merge import ListState, Provenance

PROVENANCE_ADAPTER = TypeAdapter(dict[str, Provenance])

Lists = dict[str, ListState]  # by list name: "similar" and "bought_together"


@dataclass(frozen=True)
class StoreProduct:
    """A product's current state in the store."""

    product_id: int
    title: str
    handle: str
    is_available: bool
    lists: Lists
    sku: str = ""
    variation_ids: tuple[int, ...] = ()


class Store(Protocol):
    """A platform's API. A failure that concerns the whole store raises `ShoprecError`."""

    batch_size: int
    field_names: Mapping[str, str]  # the platform's name for each list

    def fetch_catalog(self) -> Iterable[StoreProduct]:
        """Read every product, whatever its status."""

    def fetch_products(self, product_ids: Collection[int]) -> Sequence[StoreProduct]:
        """Read those of `product_ids` that exist, immediately before they are written."""

    def write_lists(self, updates: Sequence[tuple[StoreProduct, Lists]]) -> dict[int, str]:
        """Store each product's new lists, the provenance no later than the entries. Return errors by product id."""


def decode_lists(entries_by_name: Mapping[str, Iterable[int]], provenance_json: object) -> Lists:
    """Combine a product's entries with its stored provenance. If that is invalid, all entries are the owner's."""
    try:
        provenances = PROVENANCE_ADAPTER.validate_json(str(provenance_json))
    except ValidationError:
        provenances = {}
    return {
        name: ListState(tuple(entries), provenances.get(name, Provenance()))
        for name, entries in entries_by_name.items()
    }


def encode_provenance(lists: Lists) -> str | None:
    """Return the JSON to store with the product, or None if there is nothing to store."""
    provenances = {name: state.provenance for name, state in lists.items() if state.provenance != Provenance()}
    return PROVENANCE_ADAPTER.dump_json(provenances, exclude_defaults=True).decode() if provenances else None
