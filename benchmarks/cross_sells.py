"""How often a bought-together pair is ordered together again, by its evidence.

    python -m benchmarks.cross_sells DATA_DIRECTORY

The data and the split are those of `benchmarks.baskets`. The attach rate is the share of a product's later orders that
also hold the listed product. The baseline puts a best seller in the same slot.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from benchmarks.baskets import load_shops
from shoprec import Shop

LIST_LENGTH = 4
MAX_SMALL_ORDER_SIZE = 8
SLOTS_SQL = """
    select o.item_id, p.item_id as other_id,
        case when several_buyers then 'several buyers' when orders > 1 then 'one buyer' else 'one order' end as evidence
    from together_lists l
    join product_ids o on o.product_no = l.owner_no join product_ids p on p.product_no = l.product_no where rank <= ?
"""


def measure_attach_rates(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    with TemporaryDirectory() as directory:
        Path(directory, "shoprec.toml").write_text('timezone = "UTC"\n[recommend]\nmodel = "popular"\n')
        shop = Shop(directory)
        shop.import_files(train)
        shop.run()
        slots, best_sellers = shop.query(SLOTS_SQL, LIST_LENGTH), shop.recommend(popular=True, n=LIST_LENGTH).item_id
    ids = pd.Index(pd.concat([test.item_id, slots.item_id, slots.other_id, best_sellers]).unique())
    coordinates = ids.get_indexer(test.item_id), pd.factorize(test.order_id)[0]
    orders = csr_array((np.ones(len(test)), coordinates), (len(ids), test.order_id.nunique())).sign()
    shared_counts, items = csr_array(orders @ orders.T), ids.get_indexer(slots.item_id)
    baseline_counts = shared_counts[:, ids.get_indexer(best_sellers)].toarray()[items]
    is_other_item = items[:, None] != ids.get_indexer(best_sellers)
    totals = (
        slots.assign(
            slots=1,
            orders=shared_counts.diagonal()[items],
            hits=shared_counts[items, ids.get_indexer(slots.other_id)],
            baseline_hits=np.average(baseline_counts, axis=1, weights=is_other_item),
        )
        .groupby("evidence")
        .sum(numeric_only=True)
    )
    return totals.assign(attach_rate=totals.hits / totals.orders, baseline=totals.baseline_hits / totals.orders)


def select_small_orders(lines: pd.DataFrame) -> pd.DataFrame:
    return lines[lines.groupby("order_id").item_id.transform("size") <= MAX_SMALL_ORDER_SIZE]


def main(directory: Path) -> None:
    shops = list(load_shops(directory / "shops"))
    name, train, test = shops[0]
    shops.insert(1, (f"{name}, orders of up to {MAX_SMALL_ORDER_SIZE} lines", *map(select_small_orders, (train, test))))
    for name, train, test in shops:
        print(f"\n{name}: {train.order_id.nunique():,} training orders")
        print(measure_attach_rates(train, test).drop(columns="baseline_hits").round(3).to_string(), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
