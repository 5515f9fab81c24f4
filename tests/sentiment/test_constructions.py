import pytest

from shoprec.lexicon.normalization import normalize_batch
from shoprec.sentiment.analyzer import SentimentAnalyzer

ANALYZER = SentimentAnalyzer()


@pytest.mark.parametrize(
    ("positive_text", "negative_text"),
    [
        ("一点异味都没有", "一点效果都没有"),
        ("半点瑕疵也没有啊", "赠品也没有"),
        ("没有起球掉色", "起球掉色"),
        ("晚上基本就没声音", "音箱两周就没声音"),
        ("风扇没有声音", "看着看着突然没有声音"),
        ("这颜色不好看吗", "就不能快点吗"),
        ("这个价格怎能不满意", "这个价格不满意"),
        ("I was worried the lid would leak but it does not", "I hoped it would be soft, but it isn't"),
        ("They said it was flimsy, but it really is not.", "It looks sturdy but it is not"),
        ("The zipper has yet to break", "It has yet to work"),
        ("My hair has never felt or smelled nicer", "My skin has never looked worse"),
        ("I have never been so comfortable", "I have never had so many problems"),
        ("I couldn't be more pleased", "It has never gotten better"),
        ("Nice, and would be great if you are tall", "It would be perfect if the lid closed"),
    ],
)
def test_construction_determines_polarity(positive_text, negative_text):
    positive_intensity, negative_intensity = ANALYZER.explain_texts([positive_text, negative_text])["intensity"]
    assert positive_intensity > 0 > negative_intensity


def test_construction_does_not_cross_texts():
    texts = ["异味", "都没有", "flimsy", "but it is not", "用了两周就", "没声音"]
    expected = [ANALYZER.explain_texts([text])["words"][0] for text in texts]
    assert list(ANALYZER.explain_texts(texts)["words"]) == expected


@pytest.mark.parametrize(
    ("text", "praise"),
    [
        ("The clasp is easy to break", "easy"),
        ("The lens is easily scratched", "easily"),
        ("Too stiff to be comfortable", "comfortable"),
        ("Much too long to look elegant", "elegant"),
    ],
)
def test_praise_within_complaint_is_not_scored(text, praise):
    result = ANALYZER.explain_texts([text, f"It is {praise}"])
    assert result["intensity"][0] < 0 < result["intensity"][1]
    assert praise not in result["words"][0]


@pytest.mark.parametrize(
    ("positive_text", "negative_text"),
    [
        pytest.param("It runs pretty well", "The jacket runs pretty big", id="size after a verb"),
        pytest.param("It is not going back", "With the lack of padding this is going back", id="finite verb"),
        pytest.param("Easy to clean and not too stiff to fold", "Easy to lose", id="ease"),
        pytest.param("Looooooove it", "Baaaaaad", id="elongation"),
        pytest.param("Beutiful", "Terrable", id="misspelling"),
        pytest.param("It ticks all the boxes", "The kettle is on its last legs", id="idiom"),
        pytest.param("There is nothing I don't like", "The only good thing is the box", id="reversing idiom"),
        pytest.param("I wouldn't change a thing", "I've had enough", id="idiom with a grammar term"),
        pytest.param("It lets me set a timer", "It worked for a few days", id="function"),
        pytest.param("Nicer in person than online", "I can't describe how awful it is", id="neutral phrase"),
    ],
)
def test_english_wording_determines_polarity(positive_text, negative_text):
    positive_intensity, negative_intensity = ANALYZER.explain_texts([positive_text, negative_text])["intensity"]
    assert positive_intensity > 0 > negative_intensity


@pytest.mark.parametrize("repeat_count", [4, 5, 40])
def test_elongation_is_limited_to_three_letters(repeat_count):
    normalized = normalize_batch([f"S{'o' * repeat_count} good, 10000 哈哈哈哈"])
    assert normalized.text.split() == ["sooo", "good", ",", "10000", "哈哈哈哈"]
    assert normalized.boundaries[0] == len("S good") + repeat_count
