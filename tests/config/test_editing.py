import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from shoprec.config import load_settings
from shoprec.config.editing import edit_settings, read_template
from shoprec.errors import ShoprecError, UsageError

LAYOUTS = {
    "template": read_template(),
    "empty": "",
    "tables": '# 店铺\n[[sources]]  # first\nfiles = "a/*.csv"\n\n# about rules\n[rules]\n'
    'pin = [\n  7,  # seasonal\n]\n[schedule]\ncron = "0 1 * * *"  # nightly',
    "inline": 'sources = [{ files = "a/*.csv" }]  # one\nrules = { pin = ["7"] }  # two\nschedule.retries = 1\n',
    "interleaved": '[[sources]]\nfiles="a" # one\n[rules]\npin = []\n[[sources]]\nfiles = "b"\n[rules.boost]\nA = 2\n',
    "windows": '\ufeff# one\r\n[schedule]\r\ncron = "0 1 * * *"  # two\r\n',
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_edits_keep_comments_and_other_settings_in_any_layout(tmp_path, text):
    path = tmp_path / "shoprec.toml"
    path.write_bytes(text.encode())
    before = load_settings(tmp_path)
    with edit_settings(tmp_path) as editor:
        editor.set_value("timezone", "Asia/Shanghai")
        editor.set_value("schedule.cron", "30 4 * * *")
        editor.set_value("experiment.holdout", 0.1)
        editor.add_to_list("rules.pin", "7")
        editor.add_to_list("rules.pin", "茶")
        editor.save_source({"url": "https://shop.example", "key_env": "KEY", "statuses": {"sent": "placed"}})
    after = load_settings(tmp_path)
    assert (after.timezone.key, after.schedule.cron, after.experiment.holdout) == ("Asia/Shanghai", "30 4 * * *", 0.1)
    assert (after.rules.pin, after.rules.boost) == (("7", "茶"), before.rules.boost)
    assert after.sources[:-1] == before.sources
    assert (after.sources[-1].key_env, after.sources[-1].statuses) == ("KEY", {"sent": "placed"})
    assert all(comment in path.read_text() for comment in re.findall("#[^\r\n]*", text))

    with edit_settings(tmp_path) as editor:
        editor.remove_from_list("rules.pin", "7")
        editor.remove_source("https://shop.example/")
        editor.set_value("experiment.holdout", None)
    after = load_settings(tmp_path)
    assert (after.rules.pin, after.sources, after.experiment.holdout) == (("茶",), before.sources, 0)


def test_saving_a_source_again_updates_it(tmp_path):
    for values in (
        {"url": "shop.example", "key_env": "KEY", "max_pages": 5},
        {"url": "https://shop.example/", "key_env": None},
    ):
        with edit_settings(tmp_path) as editor:
            editor.save_source(values)
    (source,) = load_settings(tmp_path).sources
    assert (source.key_env, source.max_pages) == (None, 5)


def test_invalid_change_saves_nothing(tmp_path):
    with pytest.raises(UsageError, match=r"schedule\.cron"), edit_settings(tmp_path) as editor:
        editor.set_value("rules.language", "zh")
        editor.set_value("schedule.cron", "often")
    assert not (tmp_path / "shoprec.toml").exists()


def test_broken_file_is_reported_and_kept(tmp_path):
    (tmp_path / "shoprec.toml").write_text("[rules")
    with pytest.raises(ShoprecError, match="not valid TOML"), edit_settings(tmp_path):
        pass
    assert (tmp_path / "shoprec.toml").read_text() == "[rules"


def test_concurrent_edits_are_all_kept(tmp_path):
    def pin_item(item_id):
        with edit_settings(tmp_path) as editor:
            editor.add_to_list("rules.pin", item_id)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pin_item, "abcdefgh"))
    assert sorted(load_settings(tmp_path).rules.pin) == list("abcdefgh")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(item_id=st.text(min_size=1))
@example(item_id='"]\n[serve]\x1b\r\\')
def test_any_text_is_stored_as_text(tmp_path_factory, item_id):
    shop_directory = tmp_path_factory.mktemp("shop")
    with edit_settings(shop_directory) as editor:
        editor.add_to_list("rules.keep", item_id)
    assert load_settings(shop_directory).rules.keep == (item_id,)


def test_removals_keep_the_comments_of_what_remains(tmp_path):
    path = tmp_path / "shoprec.toml"
    path.write_text(
        '[[sources]]\nfiles = "a"\n\n# Our sites\n[serve]\norigins = [\n'
        '  "https://a.example",\n  "https://b.example",  # the outlet\n]\n'
    )
    with edit_settings(tmp_path) as editor:
        editor.remove_source("a")
        editor.set_value("serve.origins", origins := ["https://b.example", "https://c.example"])
    assert (load_settings(tmp_path).sources, load_settings(tmp_path).serve.origins) == ((), tuple(origins))
    assert "# Our sites\n[serve]" in path.read_text() and "# the outlet" in path.read_text()
