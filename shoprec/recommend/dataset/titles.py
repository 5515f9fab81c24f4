"""Classification of English and Chinese titles: non-merchandise, and variants of one product."""

import re
import unicodedata

HAN = re.compile("[\u3400-\u9fff]")
KANA = re.compile("[\u3040-\u30ff]")
WORD = re.compile(r"[^\W_]+(?:['’.][^\W_]+)*")

COLORS = (
    "aqua beige black blue bronze brown burgundy charcoal coral cream cyan gold golden gray green grey ivory khaki "
    "lilac magenta maroon multicolor multicolour navy orange pink purple red silver tan taupe teal turquoise violet "
    "white yellow dark light pale color colour"
)
CHINESE_COLOR_STEMS = "红橙黄绿青蓝紫黑白灰粉棕金银杏驼"
CHINESE_COLORS = " ".join(f"{stem}色" for stem in CHINESE_COLOR_STEMS)
SIZES = "xxs xs s m l xl xxl xxxl 2xl 3xl 4xl 5xl small medium large extra mini big petite size"
VARIANT_WORDS = frozenset(f"{COLORS} {SIZES}".split())
VARIANT_PHRASE = re.compile(
    r"\d[\d.x×*]*\s?(?:(?:[mck]?[glm]|oz|lbs?|inch|ft|[gt]b|pcs|pack|pk)(?![a-z])|毫升|千克|公斤|厘米|英寸|[克斤升米寸码匹])"
    r"|\b(?:size|uk|us|eu|(?:pack|set|box) of) ?\d[\d.]*"
    rf"|[深浅淡米粉天藏墨酒玫]?[{CHINESE_COLOR_STEMS}]色|卡其色?|咖啡色|(?<![a-z])(?:x*[sl]|m)码|[大中小][号码]|均码"
)

# Before these nouns, a color names a product type, not a variant: green tea, black pepper.
COLOR_AS_TYPE = re.compile(
    rf"\b({COLORS.replace(' ', '|')}) (?=(?:tea|wine|chocolate|pepper|sugar|rice|bean|lentil|onion|olive|grape|juice"
    r"|ale|rum|vinegar|mustard|curry|miso|bread|truffle|roast|gold|oak|clay)s?\b)"
)
# A fast prefilter: every non-merchandise title matches it, and few others do.
CHARGE_PREFILTER = re.compile(
    "post|ship|deliver|carriage|freight|fee|charge|commission|gift|voucher|coupon|credit|discount|tip|gratuity|donation"
    "|adjust|debt|manual|custom|sample|tax|vat|deposit|insurance|protection|handling|payment|rounding|[费費差拍券卡金赠贈卖賣]"
)
SERVICE_WORDS = (
    "additional|and|charges?|costs?|custom|days?|domestic|express|extra|fees?|first|class|flat|free|ground|handling|home"
    "|international|local|next|overnight|packaging|packing|priority|rate|return|same|saturday|standard|tracked|uk|upgrade"
    "|us|worldwide"
)
CHARGE = re.compile(
    # The whole title names a service, or a point-of-sale entry.
    rf"^(?:(?:{SERVICE_WORDS}) )*(?:post|postage|shipping|delivery|carriage|freight|handling)(?: (?:{SERVICE_WORDS}))*$"
    r"|^(?:manual|tips?|gratuity|samples?|(?:sales )?tax|vat|deposit|rounding|donation|(?:balance |extra )?payment"
    r"|(?:discount|coupon)(?: code)?|custom (?:amount|item|sale|payment)|(?:manual |price |stock )?adjustments?)$"
    # A few words that end in the name of a charge.
    r"|^(?!.*\b(?:free|with|no|plus|inc|incl|includes|including)\b)(?:\S+ ){0,3}(?:postage|fees?|surcharge|commission)$"
    r"|\b(?:bank|card|service|packing|packaging|handling|delivery|shipping|postage|admin|extra|additional) charges?$"
    r"|\b(?:shipping|package|order|delivery) (?:protection|insurance)\b|\bbad debts?$|\bstore credit\b"
    # A gift card, but not its packaging.
    r"|\be?gift ?(?:card|voucher|certificate)s?\b(?!.*\b(?:holder|box|envelope|sleeve|tin|wallet|case)(?:e?s)?\b)"
)
CHINESE_CHARGE = re.compile(
    "[补補](?:差[价價]|拍|[运運邮郵][费費])|差[价價](?:[链鏈]接|[专專]用)|[专專]拍|^差[价價]$"
    "|勿拍|[单單]拍不|非[卖賣]品|^[赠贈]品"  # a free gift, which is listed only so that it can be sent
    "|^[^免包含送赠贈]{0,6}(?:[运運邮郵]|快[递遞]|配送|服[务務]|安[装裝]|手[续續]|包[装裝])[费費]"
    "(?:[专專]用|[链鏈]接|[险險]|$| )"
    "|(?:[礼禮]品卡|[购購]物卡|充值卡|[储儲]值卡)(?![套盒包袋夹片纸])"
    "|^.{0,8}(?:[优優]惠券|代金券|[购購]物金|[定订訂]金)(?:[链鏈]接)?$"
)


def is_non_merchandise(title: str) -> bool:
    """Return whether `title` names a charge or a payment, such as postage or a gift card."""
    if not CHARGE_PREFILTER.search(title.lower()):
        return False
    words = WORD.findall(_normalize_text(title))
    if is_chinese(title):
        return bool(CHINESE_CHARGE.search(" ".join(words)))
    return bool(CHARGE.search(" ".join(word for word in words if not word[0].isdigit())))


def get_variant_key(title: str, brand: str) -> str:
    """Return `title` without colors, sizes and amounts, followed by `brand`; or "" if no word remains."""
    name = VARIANT_PHRASE.sub(" ", COLOR_AS_TYPE.sub(r"\1", _normalize_text(title)))
    words = [word for word in WORD.findall(name) if word not in VARIANT_WORDS]
    return " ".join([*words, brand]) if words else ""


def is_chinese(title: str) -> bool:
    return bool(HAN.search(title)) and not KANA.search(title)


def _normalize_text(title: str) -> str:
    return unicodedata.normalize("NFKC", title).casefold()
