"""Sends the differences between a plan and the store, in batches."""

import logging
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from shoprec.errors import ShoprecError
from shoprec.messages import Message
from shoprec.messages import push as messages
from shoprec.push.journal import Journal
from shoprec.push.plan import PushPlan
from shoprec.push.products import Lists, Store, StoreProduct

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListChange:
    """The product ids that a push adds to and removes from one list, and the owner's, which it keeps."""

    product_id: int
    title: str
    field: str
    added: tuple[int, ...]
    removed: tuple[int, ...]
    kept: tuple[int, ...]


@dataclass
class PushResult:
    """What a push changed at `url`, or would change if it is a dry run. `titles` is by product id."""

    url: str
    dry_run: bool = False
    changes: list[ListChange] = field(default_factory=list)
    titles: dict[int, str] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list)

    @property
    def product_count(self) -> int:
        return len({change.product_id for change in self.changes})

    @property
    def summary(self) -> Message:
        if not self.changes:
            return messages.UP_TO_DATE(url=self.url)
        return (messages.WOULD_UPDATE if self.dry_run else messages.UPDATED)(
            count=self.product_count,
            url=self.url,
            added_count=sum(len(change.added) for change in self.changes),
            removed_count=sum(len(change.removed) for change in self.changes),
        )


@dataclass
class Synchronizer:
    """Applies `plan` to `store`, and records each confirmed change in `result`."""

    store: Store
    plan: PushPlan
    journal: Journal
    result: PushResult

    def sync_catalog(self, catalog: Sequence[StoreProduct], max_minutes: float) -> None:
        """Update every product that differs from the plan. Raise at the end if the store rejected any."""
        updates = self._plan_updates(catalog)
        planned_lists = {product.product_id: product.lists for product in catalog}
        planned_lists |= {product.product_id: lists for product, lists in updates}
        provenances = (state.provenance for lists in planned_lists.values() for state in lists.values())
        if count := sum(bool(provenance.removed) for provenance in provenances):
            self.result.notes.append(messages.REMOVALS_KEPT(count=count))
        if self.result.dry_run:
            self._record_changes(updates)
            return
        product_ids = [product.product_id for product, _ in updates]
        self.journal.remove_products({product.product_id for product in catalog}.difference(product_ids))
        deadline = time.monotonic() + 60 * max_minutes
        errors: dict[int, str] = {}
        for start in range(0, len(product_ids), self.store.batch_size):
            if start and time.monotonic() > deadline:
                raise ShoprecError(messages.DEADLINE_EXCEEDED(minutes=max_minutes))
            logger.info("Updating products: %d of %d done", start, len(product_ids))
            if rejected_ids := self._sync_batch(product_ids[start : start + self.store.batch_size]):
                errors |= self._sync_batch(rejected_ids)  # a concurrent edit causes a rejection only once
        if errors:
            product_id, error = next(iter(errors.items()))
            raise ShoprecError(messages.PRODUCTS_REJECTED(count=len(errors), product_id=str(product_id), error=error))

    def _sync_batch(self, product_ids: Collection[int]) -> dict[int, str]:
        """Read the products again, since the owner may have edited them, and write them. Return errors by id."""
        products = self.store.fetch_products(product_ids)
        updates = self._plan_updates(products)
        self.journal.add_products(product for product, _ in updates)
        errors = self.store.write_lists(updates) if updates else {}
        self.journal.remove_products(product.product_id for product in products if product.product_id not in errors)
        self._record_changes((product, lists) for product, lists in updates if product.product_id not in errors)
        return errors

    def _plan_updates(self, products: Iterable[StoreProduct]) -> list[tuple[StoreProduct, Lists]]:
        return [
            (product, lists)
            for product in products
            if (lists := self.plan.build_lists(product.product_id, self.journal.recover_lists(product)))
            != product.lists
        ]

    def _record_changes(self, updates: Iterable[tuple[StoreProduct, Lists]]) -> None:
        for product, lists in updates:
            for name, state in lists.items():
                old_entries = product.lists[name].entries
                if state.entries != old_entries:
                    change = ListChange(
                        product.product_id,
                        product.title,
                        self.store.field_names[name],
                        added=tuple(entry for entry in state.entries if entry not in old_entries),
                        removed=tuple(entry for entry in old_entries if entry not in state.entries),
                        kept=tuple(entry for entry in state.entries if entry not in state.provenance.pushed),
                    )
                    self.result.changes.append(change)
