import math
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.sentiment.analyzer import SentimentAnalyzer, compute_fingerprint

ANALYZER = SentimentAnalyzer()

POSITIVE_TEXTS = """
性价比高|价格不高|物流快|噪音很小|没有色差|色差不大|掉色不严重|不掉色不起球|没有异味和瑕疵|不用担心掉色|不是不好
不是一般的好
很好吃|产品质量好|有点贵，但是很好用|質量很好|ｇｏｏｄ|质量very good|👍|:)
很差\\n追评:换了新的，很满意|很好\\n追评:收到了
no issues|not bad|not itchy or stiff|didn’t disappoint|I couldn't be happier|fast shipping|long battery life|pretty
Was worried it would be itchy, so soft|A bit pricey but excellent|<p>Good<br>value</p>
Never had a better one|I can't imagine a better gift|not too sweet|no reception issues|It never jams
I was looking for a lamp and now I am delighted|If you want a lamp this is perfect|My old one broke - this is fine
"""
NEGATIVE_TEXTS = """
价格高|性价比不高|掉电很快|噪音大|色差明显|一般|质量不是很好|不好吃|好慢|太大|没什么效果|要是再便宜点就好了|这也叫正品吗
好看是好看，但是不耐用|質量很差|👎|:(|很好，很满意\\n追评:三天就坏了
runs small|the price is high|battery drains fast|doesnt work|DON'T BUY|I don't think it is worth it|too long|no signal
I wish it were softer|Would have been great|Cute but flimsy|<b>not</b>&nbsp;good|pretty flimsy|It does not last long
It doesn't fit perfectly|No I would not recommend it|way too soft|Lovely until it broke|the least flattering
If you want a lamp look elsewhere|It is too dark|The clip breaks really easily|I cannot get the app to work
"""
UNSCORED_TEXTS = """
 |...|收到了|还没用|出差用的|爱好|本来担心会掉色|如果不好用就退货
If it breaks I'll return it|It arrived on Tuesday|outfit|I feared it would zorp, but it didn't
此用户没有填写评论!|此用户未填写评价内容|评价方未及时做出评价,系统默认好评!|https://shop.example/best/great
"""


def parse_cases(block):
    return [case.replace("\\n", "\n") for line in block.strip("\n").split("\n") for case in line.split("|")]


def score_text(text, analyzer=ANALYZER):
    return analyzer.explain_texts([text])["intensity"][0]


def analyze_texts(*texts):
    return ANALYZER.analyze_reviews(
        pd.DataFrame({"review": range(10, 10 + len(texts)), "text": pd.Series(texts, dtype=object)})
    )


@pytest.mark.parametrize("text", parse_cases(POSITIVE_TEXTS))
def test_positive_text_scores_above_zero(text):
    assert score_text(text) > 0


@pytest.mark.parametrize("text", parse_cases(NEGATIVE_TEXTS))
def test_negative_text_scores_below_zero(text):
    assert score_text(text) < 0


@pytest.mark.parametrize("text", parse_cases(UNSCORED_TEXTS))
def test_text_without_opinions_scores_nan(text):
    assert math.isnan(score_text(text))


@pytest.mark.parametrize(
    "texts",
    [("很不舒服", "不太舒服", "比较舒服", "舒服", "非常舒服"), ("awful", "not good", "not bad", "good", "very good")],
)
def test_degree_modifiers_are_monotonic(texts):
    assert ANALYZER.explain_texts(texts)["intensity"].diff().min() > 0


def test_match_across_word_boundary_is_dropped():
    assert list(ANALYZER.explain_texts(["尺码不准", "不准备"])["words"]) == ["尺码: 不准 -6.0", "不 -1.5"]


def test_foreign_texts_are_flagged_and_unscored():
    results = analyze_texts(
        "Das Bad ist nicht super", "Es un producto terrible", "最高の商品です", "Хорошо 👍", "Good et al", "好(ノД)"
    )
    assert list(results.scores["foreign"]) == [True] * 4 + [False] * 2
    assert list(results.scores["intensity"].isna()) == [True] * 4 + [False] * 2


def test_mentions_have_tag_and_verbatim_quote():
    texts = "物流很快 包裝漂亮，尺码偏小", None, "It RUNS small. I wish it were soft, 4.5 inches & poor quality"
    assert set(
        analyze_texts(*texts).mentions.drop(columns=["intensity", "certainty"]).itertuples(index=False, name=None)
    ) == {
        (10, "delivery", "物流快", "物流很快"),
        (10, "packaging", "包装好", "包裝漂亮"),
        (10, "fit", "尺码偏小", "尺码偏小"),
        (12, "fit", "runs small", "It RUNS small"),
        (12, "quality", "poor quality", "4.5 inches & poor quality"),
    }


def test_follow_up_overrides_mention_of_same_topic():
    assert list(analyze_texts("质量非常好，质量完美\n追评:质量一般").mentions["tag"]) == ["质量差"]


def test_long_quote_is_truncated_around_opinion():
    (quote,) = analyze_texts(f"{'word ' * 100}it is far too small{' word' * 100}").mentions["quote"]
    assert len(quote) <= 200
    assert quote.startswith("…word") and "too small" in quote and quote.endswith("word…")


def test_empty_input_returns_empty_frames():
    results = analyze_texts()
    assert list(results.scores) == ["review", "intensity", "foreign"]
    assert list(results.mentions) == ["review", "aspect", "tag", "intensity", "quote", "certainty"]
    assert ANALYZER.explain_texts([]).empty


@pytest.mark.parametrize(
    "text", ["好" + "极了" * 20_000, "very " * 20_000 + "good", "bad but " * 10_000 + "great"], ids=len
)
def test_repetitive_text_stays_within_intensity_range(text):
    assert 0 < abs(score_text(text)) <= 9


FRAGMENTS = "不|很|好|差|快|价格|但是|吗|和|准备|"
FRAGMENTS += "not |good |but |or |too |fit |don't |1.5|,|.|\n| |'|:)|\n追评:|<b>|&amp;|İ|\0|😀|…| und "


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(FRAGMENTS.split("|")) | st.text(max_size=2), max_size=9).map("".join), max_size=4)
)
def test_results_are_independent_of_batching(texts):
    batch_results = analyze_texts(*texts)
    np.testing.assert_allclose(batch_results.scores["intensity"], [score_text(text) for text in texts])
    assert not (batch_results.scores["intensity"].abs() > 9).any()
    assert list(batch_results.mentions["quote"]) == [
        quote for text in texts for quote in analyze_texts(text).mentions["quote"]
    ]


def test_user_lexicon_overrides_terms_and_changes_fingerprint(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("word,strength,polarity\nZesty,7,1\ncheap,0,0\nNo. 1,8,1\n", encoding="utf-8")
    analyzer, original_fingerprint = SentimentAnalyzer([path]), compute_fingerprint([path], None)
    assert [score_text(text, analyzer) for text in ("zesty", "not zesty", "no. 1")] == [7, -6, 8]
    assert math.isnan(score_text("cheap", analyzer))
    path.write_text("word,strength,polarity\nzesty,6,1\n", encoding="utf-8")
    assert len({original_fingerprint, compute_fingerprint([path], None), compute_fingerprint([], None)}) == 3


def test_segmentation_leaves_no_cache_file_or_warning(tmp_path):
    code = "from shoprec.sentiment.analyzer import SentimentAnalyzer as A; A().explain_texts(['差旅'])"
    process = subprocess.run(
        [sys.executable, "-W", "error", "-c", f"{code}; import sys; assert 'jieba' in sys.modules"],
        env=os.environ | dict.fromkeys(("TMPDIR", "TEMP"), str(tmp_path)),
        capture_output=True,
    )
    assert (process.returncode, process.stderr, list(tmp_path.iterdir())) == (0, b"", [])
