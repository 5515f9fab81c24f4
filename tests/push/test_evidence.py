import csv
import json
from collections import defaultdict
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from shoprec.recommend.batch.buyers import check_several_buyers, get_order_buyers
from shoprec.records.source import Alias, Product
from shoprec.store.connection import open_write_connection
from tests.helpers.datasets import build_dataset
from tests.helpers.shops import load_records, query_rows

ORDERS = [  # the buyer, or None for an anonymous order, and the items
    *[("a", "12"), ("b", "12")],
    *[("c", "34")],
    *[("d", "56"), ("d", "56"), ("d", "56"), ("e", "5"), ("e", "6")],
    *[(None, "78"), (None, "78")],
    *[(f"user{number}", "9") for number in range(40)],
]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(-1, 2), st.sets(st.integers(0, 4), min_size=1)), min_size=1, max_size=8))
def test_several_buyers_matches_a_direct_count(orders):
    events, buyers_by_pair = [], defaultdict(set)
    for order, (user, items) in enumerate(orders):
        events += [{"user": user, "item": item, "order": order, "time": order} for item in items]
        for pair in permutations(items, 2):
            buyers_by_pair[pair].add(user if user >= 0 else f"guest {order}")
    dataset = build_dataset(events, {"title": list("abcde")})
    pairs = list(permutations(range(5), 2))
    result = check_several_buyers(csr_array(dataset.baskets.T), get_order_buyers(dataset), *np.array(pairs).T)
    assert result.tolist() == [len(buyers_by_pair[pair]) > 1 for pair in pairs]


@pytest.fixture
def shop(shop):
    products = [Product(str(number), title=f"Synthetic {number}") for number in range(1, 10)]
    load_records(shop, *products, *(Alias(str(number), f"h{number}", "handle") for number in range(1, 10)))
    lines = [(user, f"o{order}", item) for order, (user, items) in enumerate(ORDERS) for item in items]
    shop.import_files(pd.DataFrame(lines, columns=["user_id", "order_id", "item_id"]))
    shop.run()
    return shop


def export_cross_sells(shop, path):
    shop.export(path, format="woocommerce")
    with path.open(encoding="utf-8-sig") as file:
        return {row["ID"]: row["Cross-sells"] for row in csv.DictReader(file) if row["Cross-sells"]}


def test_platform_exports_need_two_buyers(shop, tmp_path):
    assert query_rows(shop, "select count(*) from bought_together") == [(8,)]
    assert export_cross_sells(shop, tmp_path / "a.csv") == {"1": "id:2", "2": "id:1", "7": "id:8", "8": "id:7"}
    shop.export(tmp_path / "a.json", format="shopify")
    lists = json.loads((tmp_path / "a.json").read_text())
    assert [handle for handle in lists if lists[handle]["bought_together"]] == ["h1", "h2", "h7", "h8"]


def test_lists_of_an_earlier_version_need_two_orders(shop, tmp_path):
    with open_write_connection(shop.database) as connection:
        connection.execute("update together_lists set several_buyers = null")
    assert list(export_cross_sells(shop, tmp_path / "a.csv")) == ["1", "2", "5", "6", "7", "8"]
