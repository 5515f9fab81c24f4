"""Maps the published lists to the store's products, and decides each product's new lists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from shoprec.push.merge import Provenance, apply_owner_edits, merge_list, select_entries
from shoprec.push.products import Lists, StoreProduct
from shoprec.store.connection import Row

RANK_TOLERANCE = 4  # close scores swap ranks in every run, and each write fires the store's webhooks


@dataclass(frozen=True)
class PushPlan:
    """What a push should achieve. Without `candidates`, it removes every pushed entry."""

    parent_ids: Mapping[int, int]  # by product or variation id
    candidates: Mapping[str, Mapping[int, Sequence[int]]] = field(default_factory=dict)  # by list name and product id
    lengths: Mapping[str, int] = field(default_factory=dict)
    pinned_ids: frozenset[int] = frozenset()
    reset: bool = False  # forget the owner's removals, and apply no rank tolerance

    def build_lists(self, product_id: int, lists: Lists) -> Lists:
        """Return the lists that the product should have, given its current `lists`."""
        new_lists = {}
        rank_tolerance = 0 if self.reset else RANK_TOLERANCE
        for name, stored_state in lists.items():
            candidates, length = self.candidates.get(name, {}).get(product_id, ()), self.lengths.get(name, 0)
            state = apply_owner_edits(stored_state, self.parent_ids)
            if self.reset:
                state = replace(state, provenance=replace(state.provenance, removed=frozenset(), cleared=False))
            pushed = select_entries(
                state.provenance, candidates, length, self.parent_ids, self.pinned_ids, rank_tolerance
            )
            state = merge_list(state, pushed)
            # The owner's entries are recorded only to detect their removal, which matters if they could be pushed.
            if not self.candidates or (not candidates and stored_state.provenance == Provenance()):
                state = replace(state, provenance=replace(state.provenance, chosen=frozenset()))
            new_lists[name] = state
        return new_lists


def build_parent_ids(catalog: Sequence[StoreProduct]) -> dict[int, int]:
    return {entry: product.product_id for product in catalog for entry in (product.product_id, *product.variation_ids)}


def match_items(items: Sequence[Row], catalog: Sequence[StoreProduct]) -> dict[str, StoreProduct]:
    """Return the store's product for each item id.

    An id from a file or another store can equal that of an unrelated product, so the handle or SKU must agree too.
    """
    products_by_id = {str(product.product_id): product for product in catalog}
    return {
        item["item_id"]: product
        for item in items
        if (product := products_by_id.get(item["platform_id"]))
        and (item["handle"] == product.handle or (product.sku and item["sku"] == product.sku))
    }
