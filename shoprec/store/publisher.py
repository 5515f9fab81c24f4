"""Replacement of all tables that a run derives. User and item codes are converted back to stored numbers."""

from dataclasses import astuple
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shoprec.config import Settings
from shoprec.records.results import STORED_NUMBERS, Grades, RecommendationLists
from shoprec.records.snapshot import EventType
from shoprec.store import bulk
from shoprec.store.artifacts import publish_artifacts
from shoprec.store.blocklist import reset_suspensions
from shoprec.store.connection import fetch_value, set_metadata
from shoprec.store.snapshot import StoredSnapshot

DECIMAL_DIGITS = 6
USER_ITEM_COLUMNS = {"shopper_no": "user", "product_no": "item"}
ITEM_PAIR_COLUMNS = {"owner_no": "item", "product_no": "other"}


def publish_grades(connection: Connection, snapshot: StoredSnapshot, grades: Grades, verdicts: pd.DataFrame) -> None:
    """Write the grades and verdicts of items and reviews, in the caller's transaction."""
    writer = TableWriter(connection, snapshot)
    items = grades.items.assign(item=np.arange(len(verdicts)), **{name: verdicts[name] for name in verdicts.columns})
    writer.replace_item_rows(
        "item_grades", items, "mark", "intensity", "grade", "feedback", "reason", "withheld", "overrated"
    )
    writer.replace_item_rows("item_aspects", grades.aspects, "aspect", "praise", "complaints", "intensity")
    writer.replace_item_rows("item_tags", grades.tags, "tag", "count", "intensity", "mined")
    writer.replace_rows("review_grades", grades.reviews, "intensity", "grade", review_no="review")


def publish_lists(
    connection: Connection, run_id: int, snapshot: StoredSnapshot, lists: RecommendationLists, settings: Settings
) -> None:
    """Write a run's lists and models, in the caller's transaction. A `hide` since `snapshot` applies."""
    writer = TableWriter(connection, snapshot)
    ranking = ("rank", "score")
    explanation = {"reason_no": "reason", "because_no": "because_of"}
    writer.replace_rows("shopper_lists", lists.recommendations, *ranking, **USER_ITEM_COLUMNS, **explanation)
    writer.replace_rows("similar_lists", lists.similar, *ranking, **ITEM_PAIR_COLUMNS, reason_no="reason")
    evidence = ("orders", "several_buyers")
    writer.replace_rows("together_lists", lists.bought_together, *ranking, *evidence, **ITEM_PAIR_COLUMNS)
    writer.replace_rows("popular_lists", lists.popular, *ranking, "category", product_no="item")
    writer.replace_rows("item_neighbors", lists.neighbors, "weight", **ITEM_PAIR_COLUMNS, reason_no="reason")
    writer.replace_rows("user_exclusions", lists.user_exclusions, **USER_ITEM_COLUMNS)
    writer.replace_rows("item_sales", _sum_units_sold(snapshot.data.events), "units_sold", product_no="item")
    connection.execute("delete from model_lists")
    for model, rows in lists.by_model.items():
        writer.insert_rows("model_lists", rows.assign(model=model), "model", *ranking, **USER_ITEM_COLUMNS)

    eligible_items = lists.eligible_items.assign(
        position=np.arange(len(lists.eligible_items)),
        reach=_classify_reach(lists, len(snapshot.item_numbers)),
    )
    writer.replace_rows(
        "eligible_items",
        eligible_items,
        *("position", "score", "boost", "variant_group", "pinned", "repeatable", "reach"),
        product_no="item",
        category_no="category",
        reason_no="reason",
    )
    writer.replace_rows("category_items", lists.category_items, "category", "position")
    set_metadata(connection, "top_n", settings.recommend.top_n)
    set_metadata(connection, "max_per_category", settings.rules.max_per_category)
    set_metadata(connection, "max_variants", settings.rules.max_variants)
    # The job lock prevents imports during a run, so `snapshot` contains every import up to this one.
    set_metadata(connection, "published_import_id", fetch_value(connection, "select max(import_id) from imports"))
    connection.execute("delete from reasons")
    # A reason's number is its `Reason` code, which is what the published models return.
    connection.executemany("insert into reasons values (?, ?)", enumerate(eligible_items["reason"].cat.categories))
    connection.executemany(
        "insert into list_qualities values (?, ?, ?, ?, ?)",
        ((run_id, kind, *map(float, astuple(quality))) for kind, quality in lists.list_qualities.items()),
    )
    publish_artifacts(connection, lists.artifact_writers | {STORED_NUMBERS: partial(_save_numbers, snapshot)})

    reset_suspensions(connection)


def _save_numbers(snapshot: StoredSnapshot, directory: Path) -> None:
    directory.mkdir()
    np.savez(directory / "numbers.npz", items=snapshot.item_numbers, users=snapshot.user_numbers)


def _sum_units_sold(events: pd.DataFrame) -> pd.DataFrame:
    """Return the units bought less those refunded, for each item that was bought."""
    items, kinds, quantities = (events[column].to_numpy() for column in ("item", "kind", "quantity"))
    bought, refunded = (
        np.bincount(items, quantities * (kinds == kind)) for kind in (EventType.PURCHASE, EventType.REFUND)
    )
    sold_items = np.flatnonzero(bought)
    return pd.DataFrame({"item": sold_items, "units_sold": (bought - refunded)[sold_items].clip(0).round(3)})


def _classify_reach(lists: RecommendationLists, item_count: int) -> NDArray[Any]:
    """Label each eligible item "personal" if a user's list has it, "related" if another list does, or else "spare"."""
    levels = np.zeros(item_count, np.int8)
    for items in lists.similar["other"], lists.bought_together["other"], lists.popular["item"]:
        levels[items.to_numpy()] = 1
    levels[lists.recommendations["item"].to_numpy()] = 2
    return np.array(["spare", "related", "personal"], object)[levels[lists.eligible_items["item"].to_numpy()]]


class TableWriter:
    """Writes frames to tables. `columns` are copied; `table_column="frame_column"` also converts codes to numbers."""

    def __init__(self, connection: Connection, snapshot: StoredSnapshot) -> None:
        self.connection = connection
        self.item_ids = snapshot.data.items["item_id"].to_numpy()
        item_numbers = np.append(snapshot.item_numbers, 0)  # Code -1 (no item) is stored as 0.
        self.numbers = {"user": snapshot.user_numbers} | dict.fromkeys(("item", "other", "because_of"), item_numbers)

    def replace_item_rows(self, table: str, rows: pd.DataFrame, *columns: str) -> None:
        """Replace the rows of a table that is keyed by `item_id`."""
        self.replace_rows(table, rows.assign(item_id=self.item_ids[rows["item"].to_numpy(int)]), "item_id", *columns)

    def replace_rows(self, table: str, rows: pd.DataFrame, *columns: str, **coded_columns: str) -> None:
        self.connection.execute(f"delete from {table}")
        self.insert_rows(table, rows, *columns, **coded_columns)

    def insert_rows(self, table: str, rows: pd.DataFrame, *columns: str, **coded_columns: str) -> None:
        copied = {
            name: rows[name].astype(float).round(DECIMAL_DIGITS) if rows[name].dtype.kind == "f" else rows[name]
            for name in columns
        }
        converted = {name: self._convert_codes(rows[source]) for name, source in coded_columns.items()}
        bulk.insert_columns(self.connection, table, copied | converted)

    def _convert_codes(self, codes: pd.Series) -> pd.Series | NDArray[Any]:
        if codes.name == "reason":
            return codes.cat.codes
        return self.numbers[str(codes.name)][codes.to_numpy(int)] if codes.name in self.numbers else codes
