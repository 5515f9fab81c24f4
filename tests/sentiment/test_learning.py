import io
import random

import numpy as np
import pandas as pd
import pytest

from shoprec.sentiment.analyzer import SentimentAnalyzer
from shoprec.sentiment.learning import is_training_due, train_classifier

# Positive words, negative words and the word separator.
LANGUAGES = {
    "English": (["love it", "great quality", "so comfortable", "zorbly"], ["awful", "it broke", "junk", "grunky"], " "),
    "Russian": (["отлично", "рекомендую", "супер"], ["ужасно", "сломался", "брак"], " "),
    "Thai": (["ดีมาก", "ชอบ", "สวย"], ["แย่", "พัง", "ผิดหวัง"], ""),
}


def generate_reviews(language, count=400):
    """Generate synthetic reviews, of which 90% have five stars."""
    positive_words, negative_words, separator = LANGUAGES[language]
    rng = random.Random(0)
    stars = [1 if number % 10 == 0 else 5 for number in range(count)]
    texts = [
        f"{rng.randrange(999)} {separator.join(rng.sample(positive_words if number == 5 else negative_words, 2))}"
        for number in stars
    ]
    return pd.DataFrame({"review": range(count), "stars": stars, "text": texts})


@pytest.fixture(scope="module")
def classifier_data():
    return train_classifier((), generate_reviews("English"))


@pytest.mark.parametrize("language", LANGUAGES)
def test_classifier_learns_words_outside_lexicon(language):
    positive_words, negative_words, _ = LANGUAGES[language]
    explanations = SentimentAnalyzer((), train_classifier((), generate_reviews(language))).explain_texts(
        [positive_words[-1], negative_words[-1]]
    )
    assert explanations["intensity"][0] > 0 > explanations["intensity"][1]
    assert "learned from this shop" in explanations["words"][1]


def test_explanation_lists_contributing_ngrams(classifier_data):
    assert "grunky -" in SentimentAnalyzer((), classifier_data).explain_texts(["GRUNKY thing"])["words"][0]


def test_out_of_vocabulary_text_scores_nan(classifier_data):
    explanations = SentimentAnalyzer((), classifier_data).explain_texts(
        ["", "此用户没有填写评论!", "Совсем другое дело"]
    )
    assert explanations["intensity"].isna().all()


def test_negative_text_with_five_stars_scores_negative():
    reviews = generate_reviews("English")
    is_mislabeled = reviews.index % 20 == 1
    reviews.loc[is_mislabeled, "text"] = [
        f"{number} Terrible, useless. Five stars so you see this" for number in range(is_mislabeled.sum())
    ]
    intensity = SentimentAnalyzer((), train_classifier((), reviews)).analyze_reviews(reviews).scores["intensity"]
    grade = 5 + 2 * np.tanh(intensity.clip(upper=0) / 3)
    assert (grade[is_mislabeled] < 3.5).all()
    assert (grade[~is_mislabeled & (reviews["stars"] == 5)] == 5).all()


def test_rating_does_not_leak_into_own_score():
    reviews = generate_reviews("English")
    reviews.loc[7, "text"] = "zorbly grunky, good"
    flipped = reviews.assign(stars=reviews["stars"].mask(reviews.index == 7, 1))
    texts = [
        "zorbly grunky, good",
        "zorbly grunky, good\n追评:grunky",
        *(f"{number} zorbly grunky, good" for number in range(6)),
    ]
    before, after = (
        SentimentAnalyzer((), train_classifier((), training_reviews)).explain_texts(texts)["intensity"]
        for training_reviews in (reviews, flipped)
    )
    assert list(before[:2]) == pytest.approx(list(after[:2]), abs=0.002)
    assert (before - after).abs().max() > 0.05


def test_serialized_classifier_is_numeric_and_deterministic(classifier_data):
    with np.load(io.BytesIO(classifier_data.partition(b"\n")[2]), allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays.keys() - {"phrases", "rare_tags"}} == {"i", "f"}
    assert train_classifier((), generate_reviews("English")) == classifier_data


def test_retraining_requires_count_or_lexicon_change(classifier_data, tmp_path):
    assert [is_training_due((), None, count, 0) for count in (99, 100)] == [False, True]
    due_counts = [count for count in (300, 399, 400, 499, 500) if is_training_due((), classifier_data, count, count)]
    assert due_counts == [300, 500]
    assert is_training_due((), classifier_data, 400, 300)
    assert is_training_due((), b"400 fingerprint-of-the-released-version\n", 400, 400)
    path = tmp_path / "words.csv"
    path.write_text("word,strength,polarity\nzorbly,5,1\n", encoding="utf-8")
    assert is_training_due([path], classifier_data, 400, 400)


def test_single_class_data_yields_no_classifier():
    classifier_data = train_classifier((), generate_reviews("English").assign(stars=5))
    assert not is_training_due((), classifier_data, 410, 410)
    assert not SentimentAnalyzer((), classifier_data).has_classifier
    assert SentimentAnalyzer((), classifier_data).explain_texts(["good"])["intensity"][0] == 4


def test_too_few_reviews_yield_no_classifier():
    assert train_classifier((), generate_reviews("English", 50)) is None
