import json
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.config.sources import Source
from shoprec.importer import preview as preview_module
from shoprec.importer.preview import preview_file
from tests.helpers.platform_payloads import build_shopify_product


def preview_content(directory, content, name="file.csv", **options):
    (path := directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return preview_file(path, Source(files="*", **options), ZoneInfo("Asia/Shanghai"))


def test_table_shows_its_mapping_statuses_and_typed_rows(tmp_path):
    content = "订单号,商品ID,下单时间,订单状态,备注\n1,茶,2025-03-01 08:00,交易成功,无\n".encode("gb18030")
    preview = preview_content(tmp_path, content, encoding="gb18030")
    assert (preview.error, preview.kind, preview.statuses) == (None, "events", ["交易成功"])
    assert preview.mapping["item_id"] == "商品ID" and preview.columns["备注"] == "无"
    assert preview.samples["event"][0].items() >= {"item_id": "茶", "time": "2025-03-01 08:00"}.items()


@pytest.mark.parametrize(
    ("content", "expected_kind"), [("a,b\n1,2\n", "events"), ("a,stars,text\n1,5,ok\n", "reviews")]
)
def test_unmatched_table_offers_its_columns_under_the_closest_kind(tmp_path, content, expected_kind):
    preview = preview_content(tmp_path, content)
    assert preview.error and (preview.kind, preview.columns["a"]) == (expected_kind, "1")


def test_platform_response_has_samples_and_no_mapping(tmp_path):
    preview = preview_content(tmp_path, json.dumps({"products": [build_shopify_product(1)]}), "products.json")
    assert (preview.columns, preview.row_counts["product"], preview.samples["product"][0]["item_id"]) == ({}, 1, "1")


def test_long_file_is_read_only_in_part(tmp_path, monkeypatch):
    monkeypatch.setattr("shoprec.parsing.table.CHUNK_VALUE_COUNT", 400)
    monkeypatch.setattr(preview_module, "MAX_READ_ROWS", 200)
    preview = preview_content(tmp_path, "user_id,item_id\n" + "u1,A\n" * 2000)
    assert preview.is_truncated and preview.row_counts["event"] < 2000


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["item_id", "user_id", "status", "time", ",", "\n", '"', "{", "<", " ", "1", "\0"])))
def test_any_content_gets_an_error_or_a_format(tmp_path_factory, tokens):
    preview = preview_content(tmp_path_factory.mktemp("preview"), "".join(tokens))
    assert preview.error or preview.format_name
