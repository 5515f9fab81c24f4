import unicodedata
from random import Random

import pytest

from shoprec.store.search_index import fold_text, split_terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CRÈME Brûlée", "creme brulee"),
        ("Cre\u0300me", "creme"),
        ("ＦＳ４０－Ａ\u3000１", "fs40-a 1"),
        ("Straße Smørrebrød ŁÓDŹ İzmir", "strasse smorrebrod lodz izmir"),
        ("ΟΔΌΣ οδός ЧАЙНИК", "οδοσ οδοσ чаиник"),
        ("電風扇", "电风扇"),
        ("Men’s ﬁt 2–3 ㎏", "men's fit 2-3 kg"),
    ],
)
def test_folding_removes_case_accents_width_and_script(text, expected):
    assert fold_text(text) == expected


def test_terms_are_split_at_spaces_and_script_boundaries():
    assert split_terms(" 绿茶100G\u3000Tea tea ") == ["绿茶", "100g", "tea"]


def test_any_form_of_a_substring_matches_the_folded_text():
    random, alphabet = Random(1), "aZ9 -éÉñÅøßΣςЁёＡｚ１茶電电ｶ😀"
    for _ in range(500):
        text = "".join(random.choices(alphabet, k=12))
        start = random.randrange(len(text))
        substring = random.choice((str.upper, str.lower))(text[start : start + 4])
        substring = unicodedata.normalize(random.choice(("NFC", "NFD", "NFKC")), substring)
        assert all(term in fold_text(text) for term in split_terms(substring)), (text, substring)
