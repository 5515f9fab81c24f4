"""Catalog text that does not identify a product: quantities, function words, sales phrases and boilerplate."""

import re
from collections import defaultdict
from collections.abc import Sequence

FUNCTION_WORDS = (
    "about all also an and any are as at be been but by each every for from has have if in into is it its more most no "
    "not of on only or our per so than that the their them these they this to up us very was we when which while will "
    "with without you your"
)
COUNT_WORDS = (
    "one two three four five six seven eight nine ten eleven twelve twenty fifty hundred dozen half single double "
    "triple twin pair pairs pack packs set sets piece pieces pc pcs pk ct count qty lot bundle multipack assorted"
)
SIZE_WORDS = (
    "xxs xs xl xxl xxxl small medium large extra mini big petite jumbo giant regular size sizes sized approx "
    "mm cm inch inches ml kg oz lb lbs"
)
SALES_WORDS = "new sale clearance bestseller premium quality genuine official authentic exclusive design style"
STOP_WORDS = f"{FUNCTION_WORDS} {COUNT_WORDS} {SIZE_WORDS} {SALES_WORDS}"

# These are units only after a number: "3 cups", but "espresso cups".
UNITS = (
    r"[mck]?[glm]|fl\.? ?oz|oz|lb|in|inch(?:es)?|ft|feet|foot|yd|yard|(?:milli|centi|kilo)?(?:gram(?:me)?|lit(?:er|re)"
    r"|met(?:er|re))|ounce|pound|pint|quart|qt|gal(?:lon)?|cup|[kmgt]b|k?w|watt|v|volt|amp|m?ah|[kmg]?hz|lumen|lm|ohm"
    r"|pc|pk|ct|pack|piece|pair|count|sheet|serving|ply|tier|person|seater|hour|hr|day|week|month|year|yr"
)
CHINESE_UNITS = "毫升|毫克|毫米|毫安时?|千克|公斤|厘米|公分|英寸|千瓦|个月|[克斤升米寸尺码匹瓦]"
CHINESE_CLASSIFIERS = "[个個只隻支枝件片张張条條包袋盒瓶罐箱桶卷粒颗顆枚块塊双雙对對副套组組层層挂格抽册本台把根]"
CHINESE_SUFFIX = "(?:[装裝入]|套[装裝]?)?"
QUANTITY = re.compile(
    rf"\d(?<![a-z\d]\d)[\d.,/]*(?: ?[x×*] ?\d[\d.]*)*(?:[ -]?(?:{UNITS})s?(?![a-z\d])| ?[%\"°]"
    rf"| ?(?:{CHINESE_UNITS}|{CHINESE_CLASSIFIERS}|[目年岁人号款色度]){CHINESE_SUFFIX})"
    r"|x(?<![a-z\d]x)\d+(?![a-z\d])"
)
SALES_PHRASE = re.compile(
    r"(?:free|fast|next[ -]day|same[ -]day) (?:\w+ )?(?:shipping|delivery|postage|returns?|dispatch)\b"
    r"|best[ -]?sell(?:er|ing)|money[ -]back(?: guarantee)?|limited (?:edition|time|offer)|special offer|new arrivals?"
    r"|hot sale|in stock"
)
CHINESE_STOP_PHRASE = re.compile(
    rf"[一二两兩三四五六七八九十半单單双雙]+(?:{CHINESE_UNITS}|{CHINESE_CLASSIFIERS}|[开人]){CHINESE_SUFFIX}"
    r"|[加特超]?[大中小][号號码碼]|均[码碼]|迷你|大容量|套[装裝]|[组組]合[装裝]|家庭[装裝]|整箱|买.送."
    r"|(?:全国|顺丰)?包[邮郵]|免[运運][费費]|官方|旗[舰艦]店?|正品|[专專][柜櫃]|自[营營]|新[款品]|[爆同]款|[热熱][卖賣销銷]"
    r"|特[价價惠]|促[销銷]|清[仓倉]|[现現][货貨]|速[发發]|秒[杀殺]|限[时時量]|[厂廠]家|直[销銷]|批[发發]|[网網][红紅]"
)

SENTENCE_BOUNDARY = re.compile(r"[.!?;] +|[\n。！？；|•]+")
TITLE_BOUNDARY = re.compile(r" [-–—] |[|｜【】\[\]()（）]")
MIN_BOILERPLATE_GROUPS = 3
MIN_SENTENCE_BYTES = 24  # in UTF-8. A shorter text that several items share is usually an attribute.


def remove_stop_phrases(corpus: str) -> str:
    """Replace the quantities and the sales phrases in `corpus`, which is normalized and case-folded, with spaces."""
    corpus = SALES_PHRASE.sub(" ", QUANTITY.sub(" ", corpus))
    return corpus if corpus.isascii() else CHINESE_STOP_PHRASE.sub(" ", corpus)


def remove_description_boilerplate(descriptions: list[str]) -> list[str]:
    """Remove the sentences that several items share, such as a returns policy."""
    return _remove_shared_segments(descriptions, range(len(descriptions)), SENTENCE_BOUNDARY, MIN_SENTENCE_BYTES)


def remove_title_boilerplate(titles: list[str], categories: list[str]) -> list[str]:
    """Remove the delimited parts of `titles` that several categories share, such as the shop's name or a slogan."""
    return _remove_shared_segments(titles, categories, TITLE_BOUNDARY, 0)


def _remove_shared_segments(
    texts: list[str], groups: Sequence[object], boundary: re.Pattern[str], min_bytes: int
) -> list[str]:
    """Split `texts` at `boundary`, and remove the segments that occur in `MIN_BOILERPLATE_GROUPS` of `groups`."""
    segmented_texts = [[segment.strip(" .!?") for segment in boundary.split(text)] for text in texts]
    groups_by_segment = defaultdict(list)
    for segments, group in zip(segmented_texts, groups, strict=True):
        for segment in segments:
            groups_by_segment[segment].append(group)
    boilerplate = {
        segment
        for segment, segment_groups in groups_by_segment.items()
        if len(segment_groups) >= MIN_BOILERPLATE_GROUPS
        and len(set(segment_groups)) >= MIN_BOILERPLATE_GROUPS
        and len(segment.encode()) >= min_bytes
    }
    return [" ".join(segment for segment in segments if segment not in boilerplate) for segments in segmented_texts]
