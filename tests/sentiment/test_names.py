import pandas as pd
import pytest

from shoprec.sentiment.analyzer import SentimentAnalyzer

ANALYZER = SentimentAnalyzer()


def analyze_text(text, **names):
    return ANALYZER.analyze_reviews(pd.DataFrame([{"review": 1, "text": text, **names}]))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("This is my third ugly sweater", {"title": "Ugly Sweater, Reindeer"}),
        ("The stains came out", {"title": "Stain remover"}),
        ("It is junk", {"title": "Notebook", "category": "Junk Journals"}),
        ("这个很臭", {"title": "臭 鳜鱼 500g"}),
        ("I bought the perfect pancake pan", {"title": "Perfect Pancake Pan"}),
    ],
)
def test_word_of_item_name_is_no_opinion(text, names):
    assert analyze_text(text, title="Model 7").scores["intensity"].notna().all()
    results = analyze_text(text, **names)
    assert results.scores["intensity"].isna().all() and results.mentions.empty


@pytest.mark.parametrize(
    ("text", "title", "expected_tag"),
    [
        ("It is not comfortable", "Comfortable slippers", "uncomfortable"),
        ("Comfortable!", "Comfortable slippers", "comfortable"),
        ("There is rust already", "Anti-rust wok", "does not last"),
        ("It has stains", "Stain-free tablecloth", "poorly made"),
        ("It leaks", "No leaks bottle", "does not last"),
        ("起球严重", "抗起球毛衣", "起球掉毛"),
        ("The speaker broke", "Garden speaker", "does not last"),
        ("The speaker broke", "Tablet", "poor sound"),
    ],
)
def test_title_does_not_hide_opinion(text, title, expected_tag):
    assert list(analyze_text(text, title=title).mentions["tag"]) == [expected_tag]


def test_each_review_uses_its_own_item_name():
    reviews = pd.DataFrame({"review": range(3), "text": "ugly\n追评:ugly", "title": ["Ugly doll", None, "\n|"]})
    assert list(ANALYZER.analyze_reviews(reviews).scores["intensity"].isna()) == [True, False, False]
