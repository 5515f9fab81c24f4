import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.sentiment.analyzer import SentimentAnalyzer
from shoprec.sentiment.quotes import MAX_QUOTE_LENGTH, cut_quote

ANALYZER = SentimentAnalyzer()
PREAMBLE = "I took this tote along on a weekend trip to the coast with my two sisters"


@pytest.mark.parametrize(
    ("text", "expected_quote"),
    [
        ("It came today, but the zipper broke", "the zipper broke"),
        ("It came today - the zipper broke", "the zipper broke"),
        (f"{PREAMBLE} and the zipper broke so I carried it in my arms", "the zipper broke"),
        ("As for the seams, crooked", "As for the seams, crooked"),
        ("The zipper broke (on day 2)", "The zipper broke (on day 2)"),
    ],
)
def test_quote_is_whole_clause(text, expected_quote):
    mentions = ANALYZER.analyze_reviews(pd.DataFrame({"review": [1], "text": [text]})).mentions
    assert list(mentions["quote"]) == [expected_quote]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["it broke ", "and it ", "but ", "(", ") ", "质量差", "İ", "x" * 70, "- "]), max_size=20)
)
def test_quote_is_bounded_substring(fragments):
    clause = "".join(fragments)
    quote = cut_quote(clause, clause, "broke")
    assert len(quote) <= MAX_QUOTE_LENGTH and quote.strip("…") in clause
