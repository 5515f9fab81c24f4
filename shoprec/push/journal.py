"""The journal of writes that the store has not confirmed."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from shoprec.config.atomic import write_atomically
from shoprec.errors import ShoprecError
from shoprec.messages.push import JOURNAL_INVALID
from shoprec.push.merge import recover_list
from shoprec.push.products import Lists, StoreProduct

JOURNAL_ADAPTER = TypeAdapter(dict[str, dict[int, Lists]])


class Journal:
    """Each product's lists before an unconfirmed write to `store_url`. The file exists only while there are any."""

    def __init__(self, path: Path, store_url: str) -> None:
        self.path = path
        try:
            self.lists_by_store = JOURNAL_ADAPTER.validate_json(path.read_bytes()) if path.exists() else {}
        except ValidationError:
            raise ShoprecError(JOURNAL_INVALID(path=str(path))) from None
        self.lists_by_product = self.lists_by_store.setdefault(store_url, {})

    def recover_lists(self, product: StoreProduct) -> Lists:
        """Return `product.lists`, corrected for a write that the store applied in part."""
        before_write = self.lists_by_product.get(product.product_id, {})
        return product.lists | {name: recover_list(product.lists[name], state) for name, state in before_write.items()}

    def add_products(self, products: Iterable[StoreProduct]) -> None:
        for product in products:
            self.lists_by_product[product.product_id] = self.recover_lists(product)
        self._save_file()

    def remove_products(self, product_ids: Iterable[int]) -> None:
        for product_id in product_ids:
            self.lists_by_product.pop(product_id, None)
        self._save_file()

    def _save_file(self) -> None:
        if not any(self.lists_by_store.values()):
            self.path.unlink(missing_ok=True)
            return
        with write_atomically(self.path) as temporary_path:
            temporary_path.write_bytes(JOURNAL_ADAPTER.dump_json(self.lists_by_store))
