"""What a shop's own reviews teach. All reviews here are synthetic."""

import numpy as np
import pandas as pd
import pytest

from shoprec.sentiment.analyzer import SentimentAnalyzer
from shoprec.sentiment.learning import train_classifier


def build_reviews(*groups):
    """Repeat each (count, stars, text, category), with a number that makes the texts distinct."""
    rows = [row for count, *row in groups for _ in range(count)]
    reviews = pd.DataFrame(rows, columns=["stars", "text", "category"]).reset_index(names="review")
    return reviews.assign(text=reviews["review"].astype(str) + ". " + reviews["text"])


def train_analyzer(*groups):
    return SentimentAnalyzer((), train_classifier((), build_reviews(*groups)))


def extract_tags(analyzer, text, stars=np.nan, category=""):
    mentions = analyzer.analyze_reviews(build_reviews((1, stars, text, category))).mentions
    return list(zip(mentions["aspect"], mentions["tag"], np.sign(mentions["intensity"]), strict=True))


@pytest.fixture(scope="module")
def english_analyzer():
    return train_analyzer(
        (80, 5, "Works well. I ordered on Monday", ""),
        (60, 5, "Great for a muddy trail", ""),
        (12, 1, "Awful. The lid pops open. I ordered on Monday", ""),
        (12, 2, "It broke. It does not whistle at all", ""),
        (3, 1, "Terrible. It is not magnetic", ""),
    )


def test_word_of_satisfied_reviews_is_no_complaint(english_analyzer):
    assert extract_tags(SentimentAnalyzer(), "Muddy trail", 4) == [("sound", "poor sound", -1)]
    assert extract_tags(english_analyzer, "Muddy trail", 4) == []
    assert extract_tags(english_analyzer, "It broke", 4) == [("durability", "does not last", -1)]


@pytest.mark.parametrize(
    ("text", "stars", "expected_tags"),
    [
        ("Mine doesn't whistle", 2, ["not whistle"]),
        ("Then the lid pops open", 3, ["lid pops open"]),
        ("The lid pops open", 5, []),
        ("It is not magnetic", 1, []),
        ("I ordered on Monday", 1, []),
    ],
)
def test_frequent_complaint_phrase_is_other_aspect(english_analyzer, text, stars, expected_tags):
    assert extract_tags(english_analyzer, text, stars) == [("other", tag, -1) for tag in expected_tags]


def test_polarity_is_learned_per_category():
    analyzer = train_analyzer(
        (30, 5, "没声音，很好", "风扇"),
        (10, 1, "太差了", "风扇"),
        (50, 5, "音质很好", "耳机"),
        (12, 1, "左边没声音", "耳机"),
        (8, 1, "也不给开发票", "耳机"),
    )
    assert extract_tags(analyzer, "没声音", 5, "风扇") == [("noise", "噪音小", 1)]
    assert extract_tags(analyzer, "没声音", 2, "耳机") == [("other", "没声音", -1)]
    assert ("other", "不给开发票", -1) in extract_tags(analyzer, "居然不给开发票", 1, "风扇")


def test_poor_category_does_not_reverse_its_praise():
    analyzer = train_analyzer((70, 5, "Lovely", "hats"), (20, 1, "Soft. Awful", "socks"), (20, 1, "Awful", "socks"))
    assert ("material", "nice material", 1) in extract_tags(analyzer, "Soft", 2, "socks")


@pytest.mark.parametrize(("praise", "expected_aspect"), [("很好吃", "taste"), ("很保湿", "smell")])
def test_topics_are_learned_without_stars(praise, expected_aspect):
    analyzer = train_analyzer((160, np.nan, f"{praise}，物流快，味道不错", ""))
    assert [aspect for aspect, _, _ in extract_tags(analyzer, "味道很差")] == [expected_aspect]


def test_empty_texts_yield_empty_profile():
    reviews = pd.DataFrame({"review": range(100), "stars": 5.0, "text": "..."})
    assert extract_tags(SentimentAnalyzer((), train_classifier((), reviews)), "It broke")[0][0] == "durability"
