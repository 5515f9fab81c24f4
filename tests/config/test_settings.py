import re

import pytest

from shoprec import Shop
from shoprec.config import Settings
from shoprec.errors import ShoprecError
from tests.helpers.shops import write_file


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[recommend]\ntopn = 3", "recommend: there is no setting named 'topn'; the nearest is 'top_n'"),
        ("[recommend]\ntop_n = 0", "recommend.top_n: Input should be greater"),
        ("timezone = 'Mars/Base'", "timezone: invalid timezone: Mars/Base"),
        ("[schedule]\ncron = '0 3 * *'", "five fields"),
        ("[schedule]\ncron = '0 25 * * *'", "bad hour"),
        ("[schedule]\ncron = '0 3 * * 8'", "bad day-of-week"),
        ("[schedule]\ncron = '0 3 30 2 *'", "bad day-of-month"),
        ("[filter\nmode = 'on'", "line 1"),
    ],
)
def test_invalid_setting_is_named_in_the_error(shop, text, message):
    write_file(shop, text, "shoprec.toml")
    with pytest.raises(ShoprecError, match=re.escape(message)):
        shop.run()


def test_settings_with_bom_and_crlf_are_parsed(shop):
    (shop.folder / "shoprec.toml").write_bytes("[rules]\r\nhide = ['茶', 7]\r\n".encode("utf-8-sig"))
    assert shop.settings.rules.hide == ("茶", "7")


def test_template_matches_the_defaults(tmp_path):
    shop = Shop(tmp_path)
    path = shop.init()
    with pytest.raises(ShoprecError, match="already exists"):
        shop.init()
    sections = path.read_text(encoding="utf-8").partition("\n[schedule]")
    uncommented = re.sub(r"(?m)^# (?!notify_url|public_url|dask_scheduler)(\w+ = )", r"\1", "".join(sections[1:]))
    path.write_text(uncommented, encoding="utf-8")
    assert "\ntop_n = " in uncommented
    assert shop.settings.model_dump() == Settings().model_dump()
