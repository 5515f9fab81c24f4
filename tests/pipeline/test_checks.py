from dataclasses import replace

import pytest

from shoprec.errors import ShoprecError
from shoprec.messages.translation import translate_message
from shoprec.pipeline import runner
from tests.helpers.shops import (
    LIST_TABLES,
    dump_tables,
    import_csv,
    write_file,
    write_settings,
)


def test_drop_in_eligible_items_blocks_publishing_until_accepted(published_shop):
    import_csv(published_shop, "item_id,title\nproduct-1,A\nproduct-2,B\n", complete=True)
    previous_lists = dump_tables(published_shop, LIST_TABLES)
    with pytest.raises(ShoprecError, match=r"Only 2 products.*delisted.*--accept"):
        published_shop.run()
    assert dump_tables(published_shop, LIST_TABLES) == previous_lists
    assert "Only 2 products" in published_shop.status().faults[0]
    assert "可展示的商品只有 2 件" in translate_message(published_shop.status().faults[0], "zh")
    assert published_shop.run(accept=True).counts["offered"] == 2
    assert not published_shop.status().faults


def test_refused_run_also_reports_its_failed_source(published_shop):
    import_csv(published_shop, "item_id,title\nproduct-1,A\n", complete=True)
    write_file(published_shop, "neither,a\nknown,table\n", "broken.csv")
    write_settings(published_shop, '[[sources]]\nfiles = "broken.csv"')
    with pytest.raises(ShoprecError, match="Only 1 product"):
        published_shop.run()
    status = published_shop.status()
    assert status.last_run["status"] == "failed"
    assert ["broken.csv" in fault for fault in status.faults] == [False, True]


def test_rule_violation_blocks_publishing(published_shop, monkeypatch):
    def build_invalid_lists(*args, build=runner.build_lists):
        lists = build(*args)
        return replace(lists, recommendations=lists.recommendations.assign(item=0))

    previous_lists = dump_tables(published_shop, LIST_TABLES)
    monkeypatch.setattr(runner, "build_lists", build_invalid_lists)
    with pytest.raises(ShoprecError, match="break a rule"):
        published_shop.run()
    assert dump_tables(published_shop, LIST_TABLES) == previous_lists
