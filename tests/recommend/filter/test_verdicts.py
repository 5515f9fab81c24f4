import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.config import Settings
from shoprec.messages import verdicts as messages
from shoprec.recommend.filter import classify_items, get_withheld_mask
from tests.helpers.reviews import build_graded_snapshot, generate_reviews


def get_negative_items(verdicts):
    return list(verdicts.index[verdicts.feedback == "negative"])


@pytest.mark.parametrize("missing_columns", [[], ["stars"], ["intensity"], ["time"]])
def test_negative_item_is_detected_from_stars_or_text_alone(missing_columns):
    reviews = generate_reviews([0.7] + [0.04] * 29, 30).drop(columns=missing_columns)
    verdicts = classify_items(*build_graded_snapshot(30, reviews))
    assert get_negative_items(verdicts) == [0]
    assert (verdicts.feedback[1:] == "positive").all()


def test_negative_text_is_detected_despite_five_stars():
    reviews = generate_reviews([0.8] + [0.04] * 39, 25)
    reviews.loc[reviews["item"] == 0, "stars"] = 5.0
    verdicts = classify_items(*build_graded_snapshot(40, reviews))
    assert get_negative_items(verdicts) == [0]
    assert verdicts.reason[0].startswith("Mark 5 from 25 reviews. ")
    assert "review texts complain" in verdicts.reason[0]
    assert "1 or 2 stars" not in verdicts.reason[0]


@pytest.mark.parametrize(
    ("item_count", "mean_review_count"), [(2, 5), (5, 3), (10, 200), (30, 8), (200, 20), (2000, 6)]
)
@pytest.mark.parametrize("rate_range", [(0.03, 0.03), (0.1, 0.1), (0.3, 0.3), (0.005, 0.05)])
def test_uniform_or_low_complaint_rates_give_no_false_positives(item_count, mean_review_count, rate_range):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rates = rng.uniform(*rate_range, item_count)
        reviews = generate_reviews(rates, rng.geometric(1 / mean_review_count, item_count), seed)
        assert get_negative_items(classify_items(*build_graded_snapshot(item_count, reviews))) == []


def test_svm_selects_items_with_high_true_complaint_rates():
    rates = np.random.default_rng(0).beta(0.6, 7, 1500)
    verdicts = classify_items(
        *build_graded_snapshot(1500, generate_reviews(rates, np.random.default_rng(1).geometric(1 / 12, 1500)))
    )
    is_svm_verdict = verdicts.reason.str.contains(messages.PREDICTED_NEGATIVE())
    assert is_svm_verdict.sum() > 40
    assert (verdicts.feedback[is_svm_verdict] == "negative").all()
    assert rates[is_svm_verdict].mean() > 3 * rates[verdicts.feedback != "negative"].mean()


@pytest.mark.parametrize("is_persistent", [True, False])
def test_svm_learns_which_tags_predict_persistent_complaints(is_persistent):
    """Two groups have the same early ratings and differ only in their tag. Complaints persist in one group."""
    early_stars = [1.0, 5.0, 1.0, 5.0, 5.0, 1.0]
    stars_by_tag = {"breaks": early_stars * 2, "late": early_stars + [5.0] * 6}
    histories = [(tag, stars) for tag, stars in stars_by_tag.items() for _ in range(40)] + [("fine", [5.0] * 12)] * 500
    histories.append(("breaks" if is_persistent else "late", early_stars))
    reviews = pd.DataFrame(
        [(item, star, time, tag) for item, (tag, stars) in enumerate(histories) for time, star in enumerate(stars)],
        columns=["item", "stars", "time", "tag"],
    )
    mentions = reviews.query("stars == 1").assign(review=lambda rows: rows.index, intensity=-4.0)
    verdicts = classify_items(*build_graded_snapshot(len(histories), reviews.drop(columns="tag"), mentions=mentions))
    assert (verdicts.feedback.iloc[-1] == "negative") == is_persistent


def test_negative_items_are_detected_from_tags_and_marks():
    """The SVM trains on five significantly negative items, and detects a sixth that has few votes."""
    votes = [(200, 150)] * 5 + [(3, 3)] + [(300, 6)] * 40
    tags = [
        (item, tag, count, intensity, False)
        for item, counts in enumerate(votes)
        for tag, count, intensity in zip(("质量好", "质量差"), counts, (5, -5), strict=True)
    ]
    verdicts = classify_items(*build_graded_snapshot(46, totals={"mark": [4.6] * 6 + [4.8, 4.9] * 20}, tags=tags))
    assert get_negative_items(verdicts) == [0, 1, 2, 3, 4, 5]
    assert "3 of 6 votes for its tags are complaints" in verdicts.reason[5]
    assert messages.PREDICTED_NEGATIVE() in verdicts.reason[5]


def test_marks_alone_flag_only_low_marks_with_enough_reviews():
    marks = [2.4, 1.0, 4.2, 4.4] + [4.7, 4.8, 4.9, 5.0] * 5
    verdicts = classify_items(*build_graded_snapshot(24, totals={"mark": marks, "review_count": [80, 1] + [5000] * 22}))
    assert get_negative_items(verdicts) == [0]
    assert verdicts.feedback[1] == "unknown"
    assert verdicts.reason[0].startswith("Mark 2.4 from 80 reviews, where 4.8 is usual in this shop.")


def test_star_totals_override_biased_review_sample():
    totals = {"stars_1": 30, "stars_2": 10, "stars_3": 10, "stars_4": 50, "stars_5": 8000}
    verdicts = classify_items(*build_graded_snapshot(10, generate_reviews([1.0] + [0.0] * 9, 40), totals))
    assert set(verdicts.feedback) == {"positive"}
    assert "40 of 8,100" in verdicts.reason[0]


def test_tag_totals_override_biased_text_sample():
    reviews = generate_reviews([1.0] + [0.0] * 9, 40).drop(columns="stars")
    tags = [(0, "质量好", 2000, 5, False), (0, "质量差", 45, -5, False)]
    assert classify_items(*build_graded_snapshot(10, reviews, tags=tags)).feedback[0] == "positive"


def test_unscored_tags_count_as_opinions():
    tags = [(item, "质量好", 500, 5 if item else np.nan, False) for item in range(10)] + [(0, "质量差", 30, -5, False)]
    verdicts = classify_items(*build_graded_snapshot(10, tags=tags))
    assert get_negative_items(verdicts) == []
    assert verdicts.reason[0].startswith("30 of 530")


def test_repeated_reviews_by_one_user_count_once():
    reviews = generate_reviews([1.0] + [0.03] * 19, 30)
    reviews["user"] = np.where(reviews["item"] == 0, 7, -1)
    assert classify_items(*build_graded_snapshot(20, reviews)).feedback[0] == "unknown"


def test_verdict_uses_only_latest_reviews():
    reviews = generate_reviews([0.03] * 10, 1000)
    reviews.loc[(reviews["item"] == 0) & (reviews.time < 0.8), "stars"] = 1.0
    reviews.loc[(reviews["item"] == 1) & (reviews.time > 0.95), "stars"] = 1.0
    verdicts = classify_items(*build_graded_snapshot(10, reviews))
    assert get_negative_items(verdicts) == [1]
    assert "latest" in verdicts.reason[1]


def test_items_are_unknown_when_every_review_is_a_complaint():
    assert set(classify_items(*build_graded_snapshot(5, generate_reviews([1.0] * 5, 20))).feedback) == {"unknown"}


@pytest.mark.parametrize("item_count", [0, 1, 50])
def test_items_without_feedback_are_unknown(item_count):
    verdicts = classify_items(*build_graded_snapshot(item_count))
    assert list(verdicts.feedback) == ["unknown"] * item_count
    assert list(verdicts.reason) == ["No stars, mark or readable opinion yet."] * item_count


def test_statistics_libraries_are_not_imported_without_feedback():
    script = (
        "import sys; from shoprec.recommend.filter import classify_items;"
        "from tests.helpers.reviews import build_graded_snapshot;"
        "classify_items(*build_graded_snapshot(5));"
        "sys.exit('sklearn' in sys.modules or 'scipy.special' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [True, True, False]),
        ({"rules": {"keep": ["p1"]}}, [True, False, False]),
        ({"filter": {"mode": "report"}}, [False] * 3),
        ({"filter": {"mode": "off"}}, [False] * 3),
    ],
)
def test_withheld_mask_respects_keep_rule_and_filter_mode(options, expected):
    verdicts = pd.DataFrame({"feedback": ["negative", "negative", "unknown"]})
    assert list(get_withheld_mask(build_graded_snapshot(3)[0], verdicts, Settings.model_validate(options))) == expected


def allow_nan(values):
    return st.just(np.nan) | values


@pytest.mark.filterwarnings("error")
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    reviews=st.lists(st.tuples(st.integers(0, 3), allow_nan(st.floats(1, 5)), allow_nan(st.floats(-9, 9))), min_size=1),
    marks=st.lists(allow_nan(st.floats(1, 5)), min_size=4, max_size=4),
    counts=st.lists(allow_nan(st.integers(0, 10**7)), min_size=4, max_size=4),
    tags=st.lists(
        st.tuples(
            st.integers(0, 3), st.sampled_from("abc"), st.integers(0, 999), allow_nan(st.floats(-9, 9)), st.booleans()
        )
    ),
)
def test_arbitrary_feedback_gives_valid_verdicts_and_grades(reviews, marks, counts, tags):
    reviews = pd.DataFrame(reviews, columns=["item", "stars", "intensity"])
    snapshot, grades = build_graded_snapshot(4, reviews, {"mark": marks, "review_count": counts}, tags)
    verdicts = classify_items(snapshot, grades)
    assert set(verdicts.feedback) <= {"positive", "negative", "unknown"}
    assert not verdicts.reason.str.contains("nan|inf").any()
    assert grades.items.grade.dropna().between(1, 5).all()
    assert (grades.items.grade[verdicts.feedback == "positive"] >= 3.95).all()


def classify_first_item(stars, intensities, other_complaint_rate=0.05):
    """Return the verdict and heading of an item with the given reviews, oldest first, among 30 other items."""
    reviews = generate_reviews([0] + [other_complaint_rate] * 30, [0] + [30] * 30)
    item_reviews = pd.DataFrame({"item": 0, "stars": stars, "intensity": intensities, "time": range(len(stars))})
    verdict = classify_items(*build_graded_snapshot(31, pd.concat([reviews, item_reviews], ignore_index=True))).iloc[0]
    return verdict, messages.get_verdict_heading(verdict.feedback, verdict.reason)


@pytest.mark.parametrize(
    ("stars", "intensities", "expected_feedback", "expected_heading"),
    [
        ([5, 4, 4], [6, 4, 3], "positive", "Customers are happy."),
        ([5, 5], [6, 6], "unknown", "Too little evidence for a verdict."),
        ([1, 3, 5], [-8, np.nan, 1], "unknown", "Opinions are mixed."),
        ([2, 5, 5], [-4, 6, 6], "unknown", "Opinions are mixed."),
        ([3] * 40, [1] * 40, "unknown", "Opinions are mixed."),
        ([4, 4, 4], [-9, 1, 1], "unknown", "Opinions are mixed."),
        ([1] * 300 + [5] * 100, [-5] * 300 + [5] * 100, "unknown", "Reviews have improved."),
        ([1] * 20, [-5] * 20, "negative", "Far more complaints than usual."),
    ],
)
def test_heading_agrees_with_figures(stars, intensities, expected_feedback, expected_heading):
    verdict, heading = classify_first_item(stars, intensities)
    assert (verdict.feedback, heading) == (expected_feedback, expected_heading)


def test_low_mark_is_named_in_shop_where_it_is_usual():
    verdict, heading = classify_first_item([1] * 20, [-5] * 20, other_complaint_rate=1)
    assert (verdict.feedback, heading) == ("unknown", "Ratings are low.")


@pytest.mark.parametrize(
    ("stars", "intensities", "expected"),
    [
        ([5] * 20, [-6] * 8 + [5] * 12, True),
        ([5] * 20, [-6] * 20, True),
        ([4], [-6], False),
        ([5] * 6, [-9] * 2 + [1] * 4, False),
        ([4] * 20, [-1.5] * 8 + [5] * 12, False),  # mild reservations
        ([5] * 14 + [1] * 6, [2] * 14 + [-9] * 6, False),  # each text agrees with its stars
    ],
)
def test_item_is_overrated_only_if_many_high_star_reviews_complain(stars, intensities, expected):
    verdict, _ = classify_first_item(stars, intensities)
    assert verdict.overrated == expected == ("with 4 or 5 stars complain" in verdict.reason)
    assert not (expected and verdict.feedback == "positive")


def test_tags_are_not_cited_where_platform_publishes_only_praise():
    tags = [(item, "质量好", 500, 5, False) for item in range(3)]
    verdicts = classify_items(*build_graded_snapshot(3, totals={"stars_1": 40, "stars_5": 960}, tags=tags))
    assert verdicts.feedback[0] == "positive" and "tags" not in verdicts.reason[0]
