import re
from datetime import datetime, timedelta
from importlib.resources import files
from zoneinfo import ZoneInfo

import pytest
from babel.messages.extract import extract_from_dir
from jinja2 import Environment

from shoprec.messages.translation import read_catalog
from shoprec.web.i18n import GETTEXT_DOMAIN, LANGUAGES, install_locale, negotiate_language

TIMEZONE = ZoneInfo("Asia/Shanghai")


def find_placeholders(text):
    return set(re.findall(r"%\(\w+\)s|%|`.*?`", text))


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_catalog_translates_exactly_the_extracted_messages(language):
    extracted = extract_from_dir(
        str(files("shoprec.web")), [("**.py", "python"), ("**.html", "jinja2")], {"**.html": {"silent": "false"}}
    )
    source_keys = {(context, msgid) for _, _, msgid, _, context in extracted}
    messages = [message for message in read_catalog(GETTEXT_DOMAIN, language) if message.id]

    assert {(message.context, message.id) for message in messages} == source_keys != set()
    for message in messages:
        source_texts, translations = (
            (message.id, message.string) if message.pluralizable else ([message.id], [message.string])
        )
        assert all(translations) and not message.fuzzy, message.id
        for text in (*source_texts, *translations):
            assert find_placeholders(text) == find_placeholders(source_texts[0]), text
            assert not re.search('[<>&"]', text), f"Jinja inserts translations without escaping: {text}"


@pytest.mark.parametrize(
    ("preferences", "expected"),
    [
        (["zh-CN,zh;q=0.9,en;q=0.8"], "zh"),
        (["en-GB,zh;q=0.5"], "en"),
        (["de, zh-TW;q=0.7"], "zh"),
        (["de"], "en"),
        ([""], "en"),
        (["", "ZH", "en-US"], "zh"),
        (["../zh", "", "*"], "en"),
    ],
)
def test_negotiation_selects_first_supported_language(preferences, expected):
    assert negotiate_language(*preferences) == expected


@pytest.mark.parametrize(
    ("expression", "english", "chinese"),
    [
        ("1234567 | number", "1,234,567", "1,234,567"),
        ("0.0025 | number", "0.0025", "0.0025"),
        ("4.35 | number(1)", f"{4.35:.1f}", f"{4.35:.1f}"),
        ("4 | number(1)", "4.0", "4.0"),
        ("none | number(1)", "–", "–"),
        ("-2.5 | signed(1)", "−2.5", "−2.5"),
        ("3 | signed", "+3", "+3"),
        ("0.29 | percent", "29%", "29%"),
        ("1234.5 | price('CNY')", "CN¥1,234.50", "¥1,234.50"),
        ("1200 | price('JPY')", "¥1,200", "JP¥1,200"),
        ("9.5 | price('元')", "元9.50", "元9.50"),
        ("9.5 | price(none)", "9.50", "9.50"),
        ("none | price('EUR')", "", ""),
        ("'2024-12-31 17:05:00' | date", "Jan 1, 2025", "2025年1月1日"),
        ("'2024-12-31 17:05:00' | datetime", "Jan 1, 2025 01:05", "2025年1月1日 01:05"),
        ("three_days_ago | age", "3 days ago", "3天前"),
        ("'2999-01-01 00:00:00' | age", "1 minute ago", "1分钟前"),
        ("this_year | datetime", "Mar 4 15:00", "3月4日 15:00"),
        ("ngettext('%(count)s star', '%(count)s stars', 1, count=1)", "1 star", "1 星"),
        ("ngettext('%(count)s star', '%(count)s stars', 2, count=2)", "2 stars", "2 星"),
        ("_('Shopper %(name)s', name='<b>')", "Shopper &lt;b&gt;", "顾客 &lt;b&gt;"),
    ],
)
def test_template_expressions_follow_the_locale(expression, english, chinese):
    this_year = datetime(datetime.now(TIMEZONE).year, 3, 4, 15, tzinfo=TIMEZONE)
    times = {"this_year": this_year, "three_days_ago": datetime.now(TIMEZONE) - timedelta(days=3)}
    for language, expected in (("en", english), ("zh", chinese)):
        environment = Environment(autoescape=True)
        install_locale(environment, language, TIMEZONE)
        assert environment.from_string("{{ " + expression + " }}").render(times) == expected
