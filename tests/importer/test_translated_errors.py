import re
from zoneinfo import ZoneInfo

import pytest

from shoprec.errors import ShoprecError
from shoprec.importer.files import read_file
from shoprec.importer.formats import PLATFORM_FORMATS
from shoprec.importer.formats.plain import PLAIN_FORMATS
from shoprec.messages import get_error_message
from shoprec.messages.formats import describe_format
from shoprec.messages.redaction import redact_input
from shoprec.messages.serialization import deserialize_messages, serialize_messages
from shoprec.messages.translation import translate_message
from tests.helpers.messages import assert_translated


def read_content(directory, content, **options):
    path = directory / "upload"
    path.write_bytes(content)
    source_data = read_file(path, timezone=ZoneInfo("UTC"), **options)
    list(source_data.batches)
    return source_data


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (b"", {}),
        (b"foo,bar\n1,2\n", {}),
        (b"item_id,stars\nA,9\n", {}),
        (b"item_id,price\nA,cheap\n", {}),
        (b'item_id,title\nA,"open\n', {}),
        (b"item_id,title\nA,B,C\n", {}),
        (b"item_id,user_id,event\nA,1,teleport\n", {}),
        (b"item_id,user_id,time\nA,1,01/02/2025\n", {}),
        (b"item_id,user_id,time\nA,1,13/02/2025\nA,1,02/13/2025\n", {}),
        (b"item_id,order_id,status\nA,1,limbo\n", {}),
        (b"item_id,user_id,star_count\nA,1,5\n", {}),
        (b"item_id,title,buyer name\nA,B,C\n", {}),
        (b"stars,text\n5,fine\n", {}),
        (b"item_id,title\nA,B\n", {"columns": {"titel": "title"}, "kind": "products"}),
        (b"item_id,title\nA,B\n", {"columns": {"price": "cost"}}),
        (b"item_id,title\nA,\xff\n", {"encoding": "utf-8"}),
        (b'[{"item_id": "A", "stars": 9}]', {}),
        (b'{"item_id": "A", "stars": 5}\n{"item_id": "A", "stars": 9}\n', {}),
        (b"<html><title>captcha</title></html>", {}),
        (b"<html><title>Home</title></html>", {}),
        (b"\x1f\x8b\x08\x00", {}),
    ],
)
def test_file_error_is_translated(tmp_path, content, options):
    with pytest.raises(ShoprecError) as caught:
        read_content(tmp_path, content, **options)
    assert_translated(deserialize_messages(serialize_messages(get_error_message(caught.value))))


def test_notes_and_skip_reasons_are_translated(tmp_path):
    content = b"item_id,order_id,status,quantity\nA,1,paid,1\nA,2,limbo,1\nA,3,paid,0\n,4,paid,1\n"
    source_data = read_content(tmp_path, content)
    assert (len(source_data.skipped), len(source_data.problems)) == (3, 1)
    for message in (*source_data.skipped, *source_data.problems):
        assert_translated(message)


def test_redaction_applies_to_translation(tmp_path):
    with pytest.raises(ShoprecError) as caught:
        read_content(tmp_path, b"item_id,stars\nA,ann@example.com\n")
    message = get_error_message(caught.value)
    assert "第 2 行的 'stars' 列：“ann@example.com”" in translate_message(message, "zh")
    assert "example.com" not in translate_message(redact_input(message), "zh")


def test_every_format_name_is_translated():
    for file_format in (*PLATFORM_FORMATS, *PLAIN_FORMATS):
        for name in (file_format.name, file_format.kind):
            assert describe_format(name) == name
            assert re.search("[\u4e00-\u9fff]$", translate_message(describe_format(name), "zh")), name
    assert (
        translate_message(describe_format("Etsy listings, reviews, Acme API"), "zh") == "Etsy 在售商品、评价、Acme API"
    )
