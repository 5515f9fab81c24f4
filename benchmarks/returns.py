"""Measure whether the products that are withheld for their returns go on to be returned more often than the others.

    python -m benchmarks.returns DATA_DIRECTORY

DATA_DIRECTORY contains shops/online-retail.csv.gz. The rule's constants were chosen on the lines before August 2011.
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.filter import print_table
from shoprec import Shop
from shoprec.recommend.filter.return_rates import ReturnRateEstimator
from shoprec.records.snapshot import DataSnapshot, EventType
from shoprec.store.connection import get_database_path, open_read_connection
from shoprec.store.snapshot import read_snapshot

SPLIT_DATES = ("2011-08-01", "2011-09-01", "2011-10-01")
SHUFFLE_COUNT = 20


def load_snapshot(path: Path) -> DataSnapshot:
    with TemporaryDirectory() as directory:
        Shop(directory).import_files(path)
        return read_snapshot(open_read_connection(get_database_path(Path(directory)))).data


def find_returned_items(snapshot: DataSnapshot, events: pd.DataFrame) -> np.ndarray:
    return np.flatnonzero(ReturnRateEstimator.from_snapshot(replace(snapshot, events=events)).significantly_negative)


def measure_lift(snapshot: DataSnapshot, split_date: str) -> dict[str, object]:
    """Count all later cancellation lines per purchase line of known customers, without the filter's exclusions."""
    events = snapshot.events
    is_past = events["time"] < pd.Timestamp(split_date).timestamp()
    past = events[is_past]
    future = events[~is_past & (events["user"] >= 0) & events["item"].isin(past["item"])]
    items = find_returned_items(snapshot, past)
    is_refund, is_withheld = future["kind"] == int(EventType.REFUND), future["item"].isin(items)
    withheld_rate, other_rate = (
        is_refund[mask].sum() / (~is_refund[mask]).sum() for mask in (is_withheld, ~is_withheld)
    )
    return {
        "split": split_date,
        "products": past["item"].nunique(),
        "withheld": len(items),
        "later cancellations": (is_refund & is_withheld).sum(),
        "their rate": f"{withheld_rate:.1%}",
        "others' rate": f"{other_rate:.1%}",
        "lift": withheld_rate / other_rate,
    }


def count_false_positives(snapshot: DataSnapshot, seed: int) -> int:
    """Count the withheld items after moving each refund to a random purchase of the same customer."""
    events = snapshot.events[snapshot.events["user"] >= 0]
    purchases = events[events["kind"] == int(EventType.PURCHASE)].sample(frac=1, random_state=seed)
    refund_counts = events.loc[events["kind"] == int(EventType.REFUND), "user"].value_counts()
    refunds = purchases[purchases.groupby("user").cumcount() < purchases["user"].map(refund_counts)]
    return len(find_returned_items(snapshot, pd.concat([purchases, refunds.assign(kind=int(EventType.REFUND))])))


def main() -> None:
    snapshot = load_snapshot(Path(sys.argv[1]) / "shops" / "online-retail.csv.gz")
    print_table([measure_lift(snapshot, split_date) for split_date in SPLIT_DATES])
    false_positive_count = sum(count_false_positives(snapshot, seed) for seed in range(SHUFFLE_COUNT))
    print(f"Withheld in {SHUFFLE_COUNT} shops with shuffled refunds: {false_positive_count}")


if __name__ == "__main__":
    main()
