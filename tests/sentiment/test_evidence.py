import pandas as pd
import pytest

from shoprec.sentiment.analyzer import SentimentAnalyzer

ANALYZER = SentimentAnalyzer()


def extract_text_mentions(text):
    return ANALYZER.analyze_reviews(pd.DataFrame({"review": [1], "text": [text]})).mentions


@pytest.mark.parametrize(
    ("text", "expected_aspects"),
    [
        ("Wonderful, excellent cream for sore hands", set()),
        ("Wonderful, excellent boots. The sole broke", {"durability"}),
        ("Wonderful, excellent boots, a bit expensive", {"price"}),
        ("非常满意，质量很好，物流慢", {"delivery"}),
        ("I keep it somewhere dry", set()),
        ("The cake was dry", {"taste"}),
        ("It might be too small", set()),
        ("以前过敏", set()),
        ("The meal is overpriced", {"price"}),
        ("The flavor is too strong", {"taste"}),
        ("The vase arrived cracked", {"packaging"}),
        ("The vase cracked in May", {"durability"}),
        ("洗完头味道很差", {"smell"}),
        ("洗了再吃，味道很差", {"taste"}),
        ("The carton was dented", {"packaging"}),
        ("I am disappointed with the zipper", {"quality"}),
        ("The waistband is itchy", {"comfort"}),
        ("The sleeves are very narrow", {"fit"}),
        ("It sits on a very narrow shelf", set()),
        ("It is not quite wide enough", {"fit"}),
        ("It is darker than I expected", {"description"}),
        ("It is softer than I expected", set()),
        ("The fan is too quiet", {"other"}),
        ("颜色还行，有点黄", {"other"}),
        ("When I was a little boy I had one", set()),
        ("I too noticed the logo", set()),
        ("I do not work on Sundays", set()),
        ("Other chargers I have owned would often overheat", set()),
        ("My old kettle leaked", set()),
        ("It ran small, so I returned it", {"fit"}),
        ("Just dreadful", {"overall"}),
        ("Just dreadful. It runs small", {"fit"}),
    ],
)
def test_complaint_aspects(text, expected_aspects):
    mentions = extract_text_mentions(text)
    assert set(mentions["aspect"][mentions["intensity"] < 0]) == expected_aspects


@pytest.mark.parametrize(
    ("text", "expected_tags"),
    [("Superb", ["happy with it"]), ("垃圾", ["不满意"]), ("I hoped it would be absolutely superb", [])],
)
def test_strong_opinion_without_topic_is_overall_verdict(text, expected_tags):
    assert list(extract_text_mentions(text)["tag"]) == expected_tags


@pytest.mark.parametrize(
    ("text", "stars", "expected_count"),
    [
        ("I found the whole setup of the stand a wobbly affair on our floor", 2, 1),
        ("I found the whole setup of the stand a wobbly affair on our floor, great", 5, 0),
        ("Great lamp, love it. The switch broke", 5, 1),
        ("非常满意，质量很好，尺码偏小", 5, 1),
    ],
)
def test_high_stars_suppress_only_unclear_complaints(text, stars, expected_count):
    mentions = ANALYZER.analyze_reviews(pd.DataFrame({"review": [1], "text": [text], "stars": [stars]})).mentions
    assert (mentions["intensity"] < 0).sum() == expected_count
