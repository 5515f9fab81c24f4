"""What a push does on every platform."""

import json
import shutil
import subprocess

import pytest
from typer.testing import CliRunner

from shoprec import Shop
from shoprec.cli import app
from shoprec.errors import ShoprecError
from shoprec.pipeline.push import JOURNAL_PATH
from shoprec.records.source import Product
from tests.helpers.mock_server import DROP, STALL
from tests.helpers.push import PRODUCT_IDS, WooCommerceServer, fail_from_write, get_all_lists
from tests.helpers.shops import build_argv, load_records, query_rows, write_settings

# For slow tests of logic that does not depend on the platform.
use_one_platform = pytest.mark.parametrize("server", [WooCommerceServer], ids=["woocommerce"], indirect=True)


@pytest.fixture
def shop(connected_shop):
    return connected_shop


def get_similar_ids(shop, product_id):
    with shop.lookup() as lookup:
        return [int(row["item_id"]) for row in lookup.recommend(similar_to=str(product_id), n=10)]


def find_entries(server):
    return {entry for entries in get_all_lists(server).values() for entry in entries}


def test_push_writes_the_lists_and_then_only_changes(shop, server):
    assert shop.push().product_count == len(PRODUCT_IDS)
    for product_id in PRODUCT_IDS:
        assert server.get_list(product_id) == get_similar_ids(shop, product_id)[:4]
        assert server.get_list(product_id, "bought_together") == {1: [2], 2: [1]}.get(product_id, [])
    assert "need no change" in shop.push().summary
    assert server.written_ids == list(PRODUCT_IDS)
    server.set_list(5, server.get_list(5)[1:])
    shop.push()
    assert server.written_ids == [*PRODUCT_IDS, 5]


def test_choices_and_removals_survive_later_pushes_and_undo(shop, server):
    first, second, third, fourth, _, sixth, *_ = similar_ids = get_similar_ids(shop, 1)
    other = max(set(PRODUCT_IDS) - {1, *similar_ids})
    server.set_list(1, [other, second])
    shop.push()
    assert server.get_list(1) == [other, second, first, third]
    server.set_list(1, [third, other, sixth])  # removes one entry of each kind, and adds one
    assert "1 list leaves out" in shop.push().notes[0]
    assert server.get_list(1) == [third, other, sixth, fourth]
    shop.push(undo=True)
    assert {key: entries for key, entries in get_all_lists(server).items() if entries} == {
        (1, "similar"): [other, sixth]
    }
    shop.push()
    assert server.get_list(1) == [other, sixth, third, fourth]
    shop.push(reset=True)
    assert server.get_list(1) == [other, sixth, first, second]


def test_removal_from_a_list_that_was_full_is_remembered(shop, server):
    similar_ids = get_similar_ids(shop, 7)
    server.set_list(7, similar_ids[:4])
    shop.push()
    server.set_list(7, similar_ids[1:4])
    shop.push()
    assert server.get_list(7) == similar_ids[1:5]


def test_emptied_list_stays_empty(shop, server):
    shop.push()
    server.set_list(1, [])
    for _ in range(2):
        shop.push()
        assert (server.get_list(1), server.get_list(1, "bought_together")) == ([], [2])


def test_undo_restores_the_store_without_local_data(shop, server, tmp_path):
    server.set_list(1, [9, 8])
    server.set_list(2, [7], "bought_together")
    original_state = server.dump_state()
    shop.push()
    assert server.dump_state() != original_state
    new_shop = Shop(tmp_path / "new")
    write_settings(new_shop, f"{server.source_toml}[push]\nafter_run = true")
    assert "next run pushes again" in new_shop.push(undo=True).notes[0]
    assert server.dump_state() == original_state


def test_dry_run_reports_the_changes_and_sends_none(shop, server):
    server.set_list(1, [9])
    original_state = server.dump_state()
    output = CliRunner().invoke(app, ["--shop", str(shop.folder), "push", "--dry-run"]).stdout
    assert "Product 9" in output and "Would update 24 products" in output
    result = CliRunner().invoke(app, ["--shop", str(shop.folder), "push", "--dry-run", "--format", "json"])
    assert json.loads(result.stdout)[0]["kept"] == [9]
    planned_changes = shop.push(dry_run=True).changes
    assert (server.dump_state(), server.written_ids) == (original_state, [])
    assert shop.push().changes == planned_changes


def test_unavailable_products_leave_and_return(shop, server):
    shop.push()
    sold_out, hidden, unpublished, deleted = server.get_list(5)
    load_records(shop, Product(str(sold_out), in_stock=False))
    shop.push()
    assert sold_out not in find_entries(server)
    load_records(shop, Product(str(sold_out), in_stock=True))
    shop.push()
    assert server.get_list(5)[0] == sold_out
    shop.hide(str(hidden))
    server.unpublish_product(unpublished)
    del server.products[deleted]
    shop.push()
    assert find_entries(server).isdisjoint({hidden, unpublished, deleted})
    assert len(server.get_list(5)) == 4


@use_one_platform
def test_hidden_product_leaves_at_once_if_each_run_pushes(shop, server):
    shop.push()
    shop.hide("2")
    assert 2 in find_entries(server)
    write_settings(shop, f"{server.source_toml}[push]\nafter_run = true")
    shop.hide("3")
    assert find_entries(server).isdisjoint({2, 3})
    server.intercept = lambda _: DROP
    with pytest.raises(ShoprecError, match="hidden, but stays in the store's lists"):
        shop.hide("4")


@use_one_platform
def test_pinned_products_displace_pushed_entries(shop, server, monkeypatch):
    monkeypatch.setattr("shoprec.pipeline.runner.import_configured_sources", lambda *_: [])
    shop.push()
    pinned_ids = get_similar_ids(shop, 7)[-2:]
    write_settings(shop, f"{server.source_toml}[rules]\npin = {pinned_ids}", top_n=10)
    shop.run()
    shop.push()
    assert server.get_list(7)[:2] == pinned_ids


@use_one_platform
def test_length_zero_removes_only_that_list(shop, server):
    shop.push()
    write_settings(shop, f"{server.source_toml}[push]\nsimilar = 0")
    shop.push()
    assert find_entries(server) == {1, 2}


def test_edit_during_a_push_is_kept(shop, server):
    def edit_last_product(request):
        if server.is_write(request) and not server.written_ids:
            server.set_list(24, [23])

    server.intercept = edit_last_product
    shop.push()
    shop.push(undo=True)
    assert find_entries(server) == {23}


@pytest.mark.parametrize("is_applied", [False, True])
@pytest.mark.parametrize("write_index", [0, 1])
def test_push_and_undo_resume_after_a_failure(shop, server, write_index, is_applied):
    server.set_list(1, [9])
    original_state = server.dump_state()
    for undo in (False, True):
        fail_from_write(server, write_index, is_applied)
        with pytest.raises(ShoprecError):
            shop.push(undo=undo)
        server.intercept = lambda _: None
        assert shop.push(undo=undo).notes == []
        assert not (shop.folder / JOURNAL_PATH).exists()
        assert {len(server.get_list(product_id)) for product_id in PRODUCT_IDS} == ({0, 1} if undo else {4})
    assert server.dump_state() == original_state


@use_one_platform
def test_push_resumes_after_a_kill_and_an_edit(shop, server):
    def apply_and_stall(request):
        return server.apply_write(request) and STALL if server.is_write(request) else None

    server.intercept = apply_and_stall
    with subprocess.Popen(build_argv(shop, "push"), stderr=subprocess.DEVNULL) as process:
        has_stalled = server.stall_started.wait(120)
        process.kill()
    assert has_stalled
    server.intercept = lambda _: None
    removed, *entries = server.get_list(1)
    server.set_list(1, entries)
    shop.push()
    assert server.written_ids.count(2) == 1
    assert len(server.get_list(1)) == 4 and removed not in server.get_list(1)
    shop.push(undo=True)
    assert find_entries(server) == set()


def test_rejected_product_does_not_block_the_others(shop, server):
    server.rejected_ids = {3}
    with pytest.raises(ShoprecError, match=r"1 product, id 3: .* 23 products were updated"):
        shop.push()
    server.rejected_ids = set()
    assert [change.product_id for change in shop.push().changes] == [3]


def test_unrelated_products_with_the_same_ids_are_not_written(shop, server):
    for product in server.products.values():
        product.update(slug="other", handle="other")
    with pytest.raises(ShoprecError, match=r"No product at .* matches"):
        shop.push()
    assert server.written_ids == []


@use_one_platform
def test_run_pushes_and_a_failure_is_a_warning(shop, server, monkeypatch):
    monkeypatch.setattr("shoprec.pipeline.runner.import_configured_sources", lambda *_: [])
    write_settings(shop, f"{server.source_toml}[push]\nafter_run = true")
    server.intercept = lambda _: DROP
    report = shop.run()
    assert any(warning.startswith("The push to the store failed.") for warning in report.warnings)
    assert query_rows(shop, "select status from runs where run_id = ?", report.run_id) == [("succeeded",)]
    server.intercept = lambda _: None
    assert shop.run().counts["pushed"] == len(PRODUCT_IDS)


@use_one_platform
def test_push_needs_one_store_and_published_lists(shop, server):
    other_source = '[[sources]]\nurl = "http://127.0.0.1:1"\nkey_env = "OTHER"\n'
    for settings, expected in (("", "No store is connected"), (other_source + server.source_toml, "Set `url`")):
        write_settings(shop, settings)
        with pytest.raises(ShoprecError, match=expected):
            shop.push()
    write_settings(shop, f'{other_source}{server.source_toml}[push]\nurl = "{server.url}/"')
    assert shop.push(dry_run=True).changes
    shutil.rmtree(shop.database.parent)
    load_records(shop, Product("1", title="Product 1"))
    with pytest.raises(ShoprecError, match="shoprec run"):
        shop.push()
