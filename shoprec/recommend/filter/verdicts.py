"""Classification of each item's feedback as positive, negative or unknown."""

import numpy as np
import pandas as pd

from shoprec.config import Settings
from shoprec.messages import verdicts as messages
from shoprec.recommend.numeric.arrays import BoolArray
from shoprec.records.results import Grades
from shoprec.records.snapshot import DataSnapshot


def classify_items(snapshot: DataSnapshot, grades: Grades, *, disabled: bool = False) -> pd.DataFrame:
    """Return a row per item: feedback (positive, negative or unknown), reason (a `VERDICT` message), overrated."""
    if disabled or (grades.items[["mark", "intensity"]].isna().all(axis=None) and not snapshot.has_refunds):
        labels, is_overrated = np.full(len(snapshot.items), "unknown"), np.zeros(len(snapshot.items), bool)
        sentence = messages.FILTER_OFF() if disabled else messages.NO_FEEDBACK()
        reasons = [messages.VERDICT(sentences=[sentence])] * len(labels)
    else:
        from shoprec.recommend.filter.outcomes import classify_feedback  # deferred: it imports scipy.special

        labels, reasons, is_overrated = classify_feedback(snapshot, grades)
    # The string dtype may convert a Message to a plain str.
    return pd.DataFrame({"feedback": labels, "reason": pd.Series(reasons, dtype=object), "overrated": is_overrated})


def get_withheld_mask(snapshot: DataSnapshot, verdicts: pd.DataFrame, settings: Settings) -> BoolArray:
    """Mark the negative items that are not in `rules.keep`. Mark none unless `filter.mode` is "on"."""
    is_negative = (verdicts["feedback"] == "negative").to_numpy() & (settings.filter.mode == "on")
    return np.asarray(is_negative & ~snapshot.items["item_id"].isin(settings.rules.keep).to_numpy())
