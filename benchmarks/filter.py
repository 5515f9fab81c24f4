"""Measure the filter's lift in later complaints, its false positives, and its run time.

    python -m benchmarks.filter [DATA_DIRECTORY]

DATA_DIRECTORY contains shops/amazon-instruments.jsonl.gz, shops/amazon-toys.csv.gz and shops/clothing-reviews.csv.gz.
Without it, only synthetic shops are measured.
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

from shoprec.messages.verdicts import PREDICTED_NEGATIVE
from shoprec.recommend.filter import classify_items
from shoprec.records.snapshot import STAR_COUNT_COLUMNS, DataSnapshot
from shoprec.sentiment.analyzer import SentimentAnalyzer
from shoprec.sentiment.aspects import summarize_opinions
from shoprec.sentiment.grades import compute_grades

SPLIT_QUANTILES = [0.5, 0.6, 0.7, 0.8]
NULL_RATE_RANGES = ((0.03, 0.03), (0.1, 0.1), (0.005, 0.05), (0.005, 0.08))  # shops without a negative item
REVIEW_COLUMNS = ["user", "item", "stars", "time", "text"]
NO_MENTIONS = pd.DataFrame({"review": 0, "aspect": [], "tag": [], "intensity": 0.0}).astype(
    {"aspect": "category", "tag": "category"}
)


def load_review_datasets(directory: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    toys = pd.read_csv(directory / "amazon-toys.csv.gz", dtype={"item_id": str})
    yield "toys", toys.set_axis(REVIEW_COLUMNS[:4], axis=1).assign(text="")
    instruments = pd.read_json(directory / "amazon-instruments.jsonl.gz", lines=True, dtype=False)
    instruments = instruments[["reviewerID", "asin", "overall", "unixReviewTime", "reviewText"]]
    yield "instruments", instruments.set_axis(REVIEW_COLUMNS, axis=1)
    clothing = pd.read_csv(directory / "clothing-reviews.csv.gz")
    random_times = np.random.default_rng(0).random(len(clothing))  # the file has no timestamps
    columns = (None, clothing["Clothing ID"], clothing["Rating"], random_times, clothing["Review Text"].fillna(""))
    yield "clothing", pd.DataFrame(dict(zip(REVIEW_COLUMNS, columns, strict=True)))


def build_snapshot(reviews: pd.DataFrame, mentions: pd.DataFrame = NO_MENTIONS) -> DataSnapshot:
    items = pd.DataFrame(np.nan, range(reviews["item"].max() + 1), ["mark", "review_count", *STAR_COUNT_COLUMNS])
    tags = pd.DataFrame({"item": 0, "tag": pd.Series([], dtype=str), "count": 0, "polarity": 0})
    return DataSnapshot(0, items, pd.DataFrame(), reviews, tags, mentions)


def find_negative_items(snapshot: DataSnapshot, analyzer: SentimentAnalyzer) -> pd.Series:
    """Return the reason for each negative item, indexed by item."""
    verdicts = classify_items(snapshot, compute_grades(snapshot, *summarize_opinions(snapshot, analyzer), alpha=0.5))
    return verdicts.loc[verdicts["feedback"] == "negative", "reason"]


def count_complaints(reviews: pd.DataFrame, items: pd.Index) -> tuple[float, float]:
    """Count the 1-2 star `reviews` of `items`: observed, and expected at the other items' rate."""
    is_complaint, is_withheld = reviews["stars"] <= 2, reviews["item"].isin(items)
    return is_complaint[is_withheld].sum(), is_complaint[~is_withheld].mean() * is_withheld.sum()


def measure_lift(name: str, reviews: pd.DataFrame, analyzer: SentimentAnalyzer) -> dict[str, object]:
    """Classify items at each split time and pool their later complaints. The baseline is the lowest smoothed marks."""
    reviews = reviews.assign(
        review=reviews.index, user=pd.factorize(reviews["user"])[0], item=pd.factorize(reviews["item"])[0]
    )
    sentiment = analyzer.analyze_reviews(reviews[["review", "text"]])
    reviews = reviews.drop(columns="text").merge(sentiment.scores[["review", "intensity"]], how="left")
    withheld_counts, svm_count, filter_complaints, baseline_complaints = [], 0, np.zeros(2), np.zeros(2)
    for split_time in reviews["time"].quantile(SPLIT_QUANTILES):
        train = reviews[reviews["time"] < split_time]
        test = reviews[(reviews["time"] >= split_time) & reviews["item"].isin(train["item"])]
        reasons = find_negative_items(build_snapshot(train, sentiment.mentions), analyzer)
        stars_by_item = train.groupby("item")["stars"]
        smoothed_marks = (stars_by_item.sum() + 5 * train["stars"].mean()) / (stars_by_item.size() + 5)
        withheld_counts.append(len(reasons))
        svm_count += reasons.str.contains(PREDICTED_NEGATIVE()).sum()
        filter_complaints += count_complaints(test, reasons.index)
        baseline_complaints += count_complaints(test, smoothed_marks.nsmallest(len(reasons)).index)
    shuffled = reviews.assign(item=np.random.default_rng(0).permutation(reviews["item"]), user=-1)
    return {
        "shop": name,
        "products": reviews["item"].nunique(),
        "withheld": ", ".join(map(str, withheld_counts)),
        "by the SVM": f"{svm_count} of {sum(withheld_counts)}",
        "later complaints": int(filter_complaints[0]),
        "lift": filter_complaints[0] / filter_complaints[1],
        "lift of lowest marks": baseline_complaints[0] / baseline_complaints[1],
        "withheld after shuffling": len(find_negative_items(build_snapshot(shuffled, sentiment.mentions), analyzer)),
    }


def generate_reviews(complaint_rates: np.ndarray, mean_review_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Generate reviews with per-item complaint rates. The text intensity agrees with the stars, plus noise."""
    items = np.repeat(np.arange(len(complaint_rates)), rng.geometric(1 / mean_review_count, len(complaint_rates)))
    review_count = len(items)
    is_complaint = rng.random(review_count) < complaint_rates[items]
    low_stars = rng.integers(1, 3, review_count)
    stars = np.where(is_complaint, low_stars, rng.choice([3, 4, 5], review_count, p=[0.08, 0.22, 0.7]))
    intensity = np.where(is_complaint, -4, 4) + rng.normal(0, 2.5, review_count)
    columns = {"item": items, "stars": stars * 1.0, "intensity": intensity, "time": rng.random(review_count)}
    return pd.DataFrame(columns).assign(review=np.arange(review_count), user=-1)


def measure_false_positives(min_rate: float, max_rate: float, analyzer: SentimentAnalyzer) -> dict[str, object]:
    rng, withheld_counts, item_counts = np.random.default_rng(0), [], []
    for item_count, mean_review_count, _ in product((3, 10, 50, 300, 2_000), (3, 10, 50), range(8)):
        reviews = generate_reviews(rng.uniform(min_rate, max_rate, item_count), mean_review_count, rng)
        withheld_counts.append(len(find_negative_items(build_snapshot(reviews), analyzer)))
        item_counts.append(item_count)
    return {
        "true complaint rates": f"{min_rate:.1%} to {max_rate:.1%}",
        "shops": len(withheld_counts),
        "shops with a false positive": np.count_nonzero(withheld_counts),
        "products": sum(item_counts),
        "withheld": sum(withheld_counts),
    }


def measure_run_time(item_count: int, analyzer: SentimentAnalyzer) -> dict[str, object]:
    rng = np.random.default_rng(0)
    reviews = generate_reviews(rng.beta(0.6, 7, item_count), 10, rng)
    tags = pd.Categorical(rng.zipf(1.3, len(reviews)) % 5_000).rename_categories(str)
    mentions = reviews[["review", "intensity"]].assign(tag=tags, aspect=pd.Categorical(tags.codes % 8))
    snapshot = build_snapshot(reviews, mentions)
    opinions = summarize_opinions(snapshot, analyzer)
    start_time = perf_counter()
    verdicts = classify_items(snapshot, compute_grades(snapshot, *opinions, alpha=0.5))
    seconds = perf_counter() - start_time
    return {
        "products": item_count,
        "reviews": len(reviews),
        "withheld": (verdicts["feedback"] == "negative").sum(),
        "seconds to grade and classify": seconds,
    }


def print_table(rows: list[dict[str, object]]) -> None:
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format), end="\n\n", flush=True)


def main() -> None:
    analyzer = SentimentAnalyzer()
    if len(sys.argv) > 1:
        datasets = load_review_datasets(Path(sys.argv[1]) / "shops")
        print_table([measure_lift(name, reviews, analyzer) for name, reviews in datasets])
    print_table([measure_false_positives(*rate_range, analyzer) for rate_range in NULL_RATE_RANGES])
    measure_run_time(1_000, analyzer)  # warm-up, which excludes import time from the measurement
    print_table([measure_run_time(item_count, analyzer) for item_count in (10_000, 100_000)])


if __name__ == "__main__":
    main()
