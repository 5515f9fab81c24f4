from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.sentiment.analyzer import SentimentAnalyzer
from shoprec.sentiment.aspects import summarize_opinions
from shoprec.sentiment.grades import STAR_COUNT_COLUMNS, blend_grade, compute_grades
from tests.helpers.reviews import build_graded_snapshot

# Tables 2 and 3 of Chang et al. (2019): count, strength, polarity.
PAPER_TAGS = [
    (480, 3, 1),
    (207, 7, 1),
    (129, 7, 1),
    (117, 5, 1),
    (86, 4, 1),
    (84, 6, 1),
    (72, 5, 1),
    (70, 3, 1),
    (34, 9, 2),
]


@pytest.mark.parametrize(("auxiliary", "expected"), [(",,", 4.2916), ("PH,3,1", 4.0496)])
def test_grade_matches_worked_example_in_paper(tmp_path, auxiliary, expected):
    words = [f"zork{letter}" for letter in "abcfghijk"]
    rows = [
        f"{word},{'PH' if polarity == 1 else 'NN'},{strength},{polarity},{auxiliary if count == 129 else ',,'}"
        for word, (count, strength, polarity) in zip(words, PAPER_TAGS, strict=True)
    ]
    lexicon = tmp_path / "lexicon.csv"
    lexicon.write_text("\n".join(["word,category,strength,polarity,aux_category,aux_strength,aux_polarity", *rows]))
    tags = pd.DataFrame({"item": 0, "tag": words, "count": [row[0] for row in PAPER_TAGS], "polarity": 0})
    snapshot = replace(build_graded_snapshot(1, totals={"mark": 4.0})[0], tags=tags)

    product = compute_grades(
        snapshot, *summarize_opinions(snapshot, SentimentAnalyzer([lexicon])), alpha=0.5
    ).items.iloc[0]

    assert product.intensity == pytest.approx(expected, abs=5e-5)
    assert product.grade == pytest.approx(0.5 * (4 + np.tanh(expected / 3)) + 0.5 * 4, abs=1e-4)


@pytest.mark.parametrize(
    ("stars", "intensity", "alpha", "expected"),
    [
        (4, np.nan, 0.5, 4),
        (4, 3, 0.5, 4.3808),
        (5, -6, 0.5, 3.0719),  # a strongly negative text offsets five stars
        (5, -6, 0, 5),
        (5, -6, 1, 1.1439),
        (np.nan, 3, 0.5, 4.5232),
        (np.nan, -3, 0.5, 1.4768),
        (np.nan, np.nan, 0.5, np.nan),
    ],
)
def test_review_grade_blends_stars_and_intensity(stars, intensity, alpha, expected):
    _, grades = build_graded_snapshot(1, {"item": [0], "stars": stars, "intensity": intensity}, alpha=alpha)
    assert grades.reviews.grade[0] == pytest.approx(expected, abs=1e-4, nan_ok=True)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.floats(1, 5), st.floats(-9, 9), st.floats(0, 1))
def test_grade_follows_intensity_sign_within_rating_scale(mark, intensity, alpha):
    grade = blend_grade(pd.Series([mark]), pd.Series([intensity]), alpha)[0]
    assert 1 <= grade <= 5
    assert (grade - mark) * intensity >= 0


def test_item_intensity_ignores_unscored_tags_and_includes_neutral_tags():
    tags = [(0, "a", 10, 6, False), (0, "b", 90, np.nan, False), (1, "a", 10, 6, False), (1, "c", 20, 0, False)]
    assert list(build_graded_snapshot(2, tags=tags)[1].items.intensity) == [6, 2]


def test_item_intensity_falls_back_to_reviews_without_tags():
    product = build_graded_snapshot(1, {"item": 0, "stars": [5, 4.5, 2], "intensity": [6, np.nan, -2]})[1].items.iloc[0]
    assert (product.intensity, product.evidence, product.from_totals) == (2, 3, False)
    assert product.mark == pytest.approx(11.5 / 3)
    assert list(product[STAR_COUNT_COLUMNS]) == [0, 1, 0, 0, 2]


@pytest.mark.parametrize(
    ("totals", "mark", "evidence", "from_totals"),
    [
        ({"stars_1": 10, "stars_5": 990}, 4.96, 1000, True),
        ({"mark": 4.8, "review_count": 500}, 4.8, 500, True),
        ({"mark": 4.8}, 4.8, 0, True),
        ({"mark": 2.1, "review_count": 11}, 2.1, 11, False),  # nearly all of its reviews are stored
        ({"mark": 2.0}, 2.0, 10, False),
        ({"mark": 5.0, "review_count": 2}, 2.0, 10, False),  # stale platform totals
        ({"review_count": 500}, 2.0, 10, False),
    ],
)
def test_platform_totals_are_used_when_reviews_are_a_sample(totals, mark, evidence, from_totals):
    reviews = {"item": [0] * 10, "stars": 2.0, "intensity": -5.0}
    product = build_graded_snapshot(1, reviews, totals, tags=[(0, "broken", 10, -5, True)])[1].items.iloc[0]
    assert (product.mark, product.evidence, product.from_totals) == (pytest.approx(mark), evidence, from_totals)
    assert product.grade == pytest.approx(mark) if from_totals else product.grade < mark


def test_item_intensity_counts_each_review_once():
    tags = [(0, "noisy", 1, -5, True), (0, "heavy", 1, -5, True)]
    _, grades = build_graded_snapshot(1, {"item": 0, "stars": [5, 5, 3], "intensity": [6, 6, -3]}, tags=tags)
    assert grades.items.intensity[0] == 3
