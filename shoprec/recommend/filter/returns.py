"""Links refunds to purchases, and counts each item's buyers and those who returned it."""

import numpy as np
import pandas as pd

from shoprec.recommend.dataset.interactions import SECONDS_PER_DAY
from shoprec.recommend.numeric.arrays import BoolArray, FloatArray, IntArray
from shoprec.records.snapshot import EventType

WINDOW_SECONDS = 365 * SECONDS_PER_DAY  # before the latest purchase, so that an improved item recovers
MIN_RETURN_DELAY_SECONDS = SECONDS_PER_DAY / 2  # an earlier refund corrects an order that has not been delivered
WHOLE_ORDER_SHARE = 0.8  # of an order's items. A refund of this share does not identify a faulty item.


def count_returns(events: pd.DataFrame, merchandise_mask: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Return, per item, the number of buyers who returned it and the number of buyers.

    A buyer is a user or a guest's order, and counts once per item, whatever the quantities. Cancellations count as
    neither purchases nor returns.
    """
    item_count, is_merchandise = len(merchandise_mask), merchandise_mask[events["item"].to_numpy()]
    purchases, refunds = (
        events.loc[is_merchandise & (events["kind"] == int(kind)), ["user", "item", "order", "time"]]
        for kind in (EventType.PURCHASE, EventType.REFUND)
    )
    purchases = purchases.reset_index(drop=True)
    links = _link_refunds(purchases, refunds)
    is_return = ~(_get_whole_order_mask(purchases, links) | _get_correction_mask(links))

    users, items, orders, times = (purchases[name].to_numpy() for name in ("user", "item", "order", "time"))
    is_returned, is_counted = np.zeros(len(purchases), bool), np.ones(len(purchases), bool)
    is_counted[links["purchase"]] = False
    is_returned[links["purchase"][is_return]] = True
    is_counted |= is_returned
    # Where no refund names a guest's order, guests' returns cannot be observed.
    is_counted &= (users >= 0) | ((orders >= 0) & (links["user"] < 0).any())
    is_counted &= ~(times < purchases["time"].max() - WINDOW_SECONDS)
    keys = np.where(users >= 0, users, -1 - orders).astype(np.int64) * item_count + items
    buyer_counts = _count_distinct_keys(keys[is_counted], item_count)
    return _count_distinct_keys(keys[is_counted & is_returned], item_count), buyer_counts


def _link_refunds(purchases: pd.DataFrame, refunds: pd.DataFrame) -> pd.DataFrame:
    """Match each refund to its order's line, or else to the user's latest purchase of the item. Drop the others.

    The result has the columns of `purchases`, `purchase` (its row there) and `refund_time`.
    """
    is_candidate = _get_member_mask(purchases, refunds, "order") | _get_member_mask(purchases, refunds, "user")
    candidates = purchases[is_candidate].reset_index(names="purchase")
    refunds = refunds.rename(columns={"time": "refund_time"})
    has_order_line = _get_member_mask(refunds, candidates, "order")
    order_links = candidates.merge(refunds[has_order_line].drop(columns="user"), on=["order", "item"])
    other_refunds = refunds[~has_order_line & (refunds["user"] >= 0)].drop(columns="order")
    user_links = pd.merge_asof(
        other_refunds.assign(position=other_refunds["refund_time"].fillna(np.inf)).sort_values("position"),
        candidates.assign(position=candidates["time"].fillna(0)).sort_values("position"),
        on="position",
        by=["user", "item"],
    )
    user_links = user_links.dropna(subset="purchase")[order_links.columns].astype(order_links.dtypes)
    return pd.concat([order_links, user_links], ignore_index=True)


def _get_member_mask(rows: pd.DataFrame, other_rows: pd.DataFrame, column: str) -> BoolArray:
    """Mark the `rows` whose item and non-negative `column` also occur together in `other_rows`."""
    keys, other_keys = (
        frame[column].to_numpy(np.int64) << 32 | frame["item"].to_numpy() for frame in (rows, other_rows)
    )
    return np.asarray(pd.Index(keys).isin(other_keys[other_keys >= 0]))


def _get_whole_order_mask(purchases: pd.DataFrame, links: pd.DataFrame) -> BoolArray:
    """Mark the `links` to an order of several items, of which at least `WHOLE_ORDER_SHARE` were refunded."""
    is_whole_order = np.zeros(len(links), bool)
    # Without an order id, a user's simultaneous purchases are one order.
    for keys, mask in (
        (["order"], links["order"] >= 0),
        (["user", "time"], (links["order"] < 0) & links["time"].notna()),
    ):
        order_links = links[mask]
        lines = purchases[purchases[keys[0]].isin(order_links[keys[0]])]
        item_counts = lines.groupby(keys)["item"].nunique().rename("item_count")
        sizes = order_links.join(item_counts, on=keys)["item_count"]
        refunded_counts = order_links.groupby(keys)["item"].transform("nunique")
        is_whole_order[mask] = (sizes > 1) & (refunded_counts >= WHOLE_ORDER_SHARE * sizes)
    return is_whole_order


def _get_correction_mask(links: pd.DataFrame) -> BoolArray:
    """Mark the `links` that closely follow their purchase. A refund without a time of its own has a delay of 0."""
    delays = (links["refund_time"] - links["time"]).to_numpy()
    return np.asarray((delays > 0) & (delays < MIN_RETURN_DELAY_SECONDS))


def _count_distinct_keys(keys: IntArray, item_count: int) -> FloatArray:
    """Count the distinct `keys` per item, where a key is buyer × `item_count` + item."""
    return np.bincount(pd.unique(keys) % item_count, minlength=item_count).astype(float)
