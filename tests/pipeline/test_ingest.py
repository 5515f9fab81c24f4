import os
import socket

import pytest

from shoprec.config.secrets import set_secret
from tests.helpers.mock_server import MockServer, build_product_page
from tests.helpers.shops import (
    query_rows,
    write_file,
    write_settings,
)


def test_changed_files_load_oldest_first_despite_failing_sources(shop):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        unreachable_url = f"http://127.0.0.1:{closed_socket.getsockname()[1]}/"
        write_settings(
            shop,
            f'[[sources]]\nurl = "{unreachable_url}"\n[[sources]]\nfiles = "gone/*"\n[[sources]]\nfiles = "in/*.csv"',
        )
        os.utime(write_file(shop, "item_id,price\na,1\n", "in/z.csv"), (1, 1))
        write_file(shop, "item_id,price\na,2\n", "in/a.csv")
        write_file(shop, "item_id,price\na,lots\n", "in/broken.csv")
        warnings = " ".join(shop.run().warnings)
    assert all(source in warnings for source in (unreachable_url, "gone/*", "broken.csv"))
    assert query_rows(shop, "select price from products") == [(2,)]

    write_settings(shop, '[[sources]]\nfiles = "in/*.csv"')
    write_file(shop, "item_id,price\nb,3\n", "in/broken.csv")
    counts = shop.run().counts
    assert (counts["added"], counts["updated"]) == (1, 0)


def test_complete_source_delists_items_missing_from_its_files(shop):
    def run_and_get_listed_ids():
        shop.run()
        return "".join(row[0] for row in query_rows(shop, "select item_id from products where not delisted order by 1"))

    write_settings(shop, '[[sources]]\nfiles = "in/*.csv"\ncomplete = true')
    write_file(shop, "item_id\na\nb\n", "in/1.csv")
    second_file = write_file(shop, "item_id\nc\n", "in/2.csv")
    assert run_and_get_listed_ids() == "abc"
    write_file(shop, "item_id\na\n", "in/1.csv")
    assert run_and_get_listed_ids() == run_and_get_listed_ids() == "ac"
    assert query_rows(shop, "select count(*) from imports") == [(4,)]
    second_file.write_text("item_id,price\nc,lots\n")
    assert run_and_get_listed_ids() == "ac"
    second_file.unlink()
    assert run_and_get_listed_ids() == "a"
    write_file(shop, "user_id,item_id\nu,a\n", "in/1.csv")
    assert "needs a file of products" in " ".join(shop.run().warnings)


@pytest.mark.parametrize("encoding", ["gb18030", "big5", "cp1252"])
def test_source_encoding_overrides_detection(shop, encoding):
    title_bytes = b"\xb2\xe8\xb1\xad"  # valid in each of the encodings
    write_settings(shop, f'[[sources]]\nfiles = "items.csv"\nencoding = "{encoding}"')
    (shop.folder / "items.csv").write_bytes(b"item_id,title\na," + title_bytes + b"\n")
    shop.run()
    assert query_rows(shop, "select title from products") == [(title_bytes.decode(encoding),)]


def test_crawl_receives_the_stored_secrets_of_its_source(shop):
    set_secret(shop.folder, "STORED_SIGNATURE", "sig1=:c3ludGhldGlj:")
    set_secret(shop.folder, "STORED_INPUT", "sig1=()")
    with MockServer() as site:
        site.routes["/"] = build_product_page("A-1")
        names = 'signature_env = "STORED_SIGNATURE"\nsignature_input_env = "STORED_INPUT"'
        write_settings(shop, f'[[sources]]\nurl = "{site.url}"\n{names}')
        shop.crawl()
    assert {request.headers["Signature"] for request in site.get_requests("/")} == {"sig1=:c3ludGhldGlj:"}
