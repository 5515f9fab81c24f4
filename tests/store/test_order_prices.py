import pytest

from shoprec.records.source import Event
from tests.helpers.shops import load_records, query_rows


def load_lines(shop, prices, currencies=None):
    """Load one order line per price, given oldest first and passed newest first."""
    lines = [
        Event("1", title="Urn", price=price, currency=currency, order_id=str(index), time=1_700_000_000 + index)
        for index, (price, currency) in enumerate(zip(prices, currencies or [None] * len(prices), strict=True))
    ]
    load_records(shop, *reversed(lines))
    return query_rows(shop, "select price from products")[0][0]


@pytest.mark.parametrize(
    ("prices", "currencies", "expected"),
    [
        ([10, 20.01], None, 20.01),
        ([10, 10, 7], None, 10),
        ([8] * 40 + [9] * 11, None, 9),
        ([10, 0, 0, None], None, 10),
        ([10 / 3, 4.125], None, None),
        ([4.125], ["KWD"], 4.125),
        ([10, 11, 1500], ["EUR", "EUR", "JPY"], 11),
    ],
)
def test_uncataloged_item_has_a_price_that_was_paid(shop, prices, currencies, expected):
    assert load_lines(shop, prices, currencies) == expected


def test_small_import_supplies_a_missing_price_but_replaces_none(shop):
    assert [load_lines(shop, prices) for prices in ([0, 0], [5], [4], [6, 6])] == [None, 5, 5, 6]
