import os
import shutil
import stat
import threading

import pytest

from shoprec.config.atomic import write_atomically
from shoprec.errors import NotFoundError, ShoprecError, UsageError
from shoprec.export import files
from tests.helpers.lists import find_item_in_every_list
from tests.helpers.shops import query_rows, run_command, wait_until, write_settings
from tests.helpers.storefront import build_catalog


def test_atomic_write_replaces_target_only_on_success(tmp_path):
    target = tmp_path / "lists.csv"
    target.write_text("old")
    with pytest.raises(OSError, match="full"), write_atomically(target) as temporary_path:
        temporary_path.write_text("half")
        raise OSError("the disk is full")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "old")]
    with write_atomically(target) as temporary_path:
        temporary_path.write_text("new")
        assert target.read_text() == "old"
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "new")]


@pytest.mark.skipif(os.name != "posix", reason="permission bits are POSIX")
def test_mail_merge_is_private_and_overwrite_preserves_permissions(sample_shop, tmp_path):
    def export_and_get_mode():
        return stat.S_IMODE(
            sample_shop.export(tmp_path / "mail.csv", orders=sample_shop.folder / "orders.csv")[0].path.stat().st_mode
        )

    assert export_and_get_mode() == 0o600
    (tmp_path / "mail.csv").chmod(0o640)
    assert export_and_get_mode() == 0o640


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("data/shoprec.db", "own files"),
        ("data/../data/shoprec.db-wal", "own files"),
        ("shoprec.toml", "own files"),
        ("data/hash.key", "own files"),
        ("forgotten.txt", "own files"),
        ("data", "a directory"),
        ("kept.csv", "would be lost"),
        ("inbox/lists.csv", "matches the source"),
        ("deep/er/still/lists.txt", "matches the source"),
    ],
)
def test_export_rejects_shop_files_and_source_paths(mutable_shop, name, expected_message):
    mutable_shop.import_files(shutil.copy(mutable_shop.folder / "orders.csv", mutable_shop.folder / "kept.csv"))
    write_settings(mutable_shop, '[[sources]]\nfiles = "inbox/*.csv"\n[[sources]]\nfiles = "deep/**"')
    with pytest.raises(UsageError, match=expected_message):
        mutable_shop.export(mutable_shop.folder / name, format="csv")
    assert mutable_shop.export(mutable_shop.folder / "inbox/lists.json")[0].rows


@pytest.mark.parametrize(
    ("name", "options", "expected_message"),
    [
        (None, {}, "Specify a path"),
        ("lists.xlsx", {}, "or give its format"),
        ("lists.csv", {"format": "mail-merge"}, "takes orders"),
        ("lists.csv", {"table": "events"}, "similar_items"),
        ("lists.csv", {"tabel": "events"}, "nearest is 'table'"),
        ("lists.csv", {"format": "woocommerce", "table": "similar_items"}, "table goes with"),
        ("lists.csv", {"n": 0}, "n: "),
        ("it's.json", {"format": "shopify"}, "plain name"),
    ],
)
def test_invalid_export_options_raise_usage_error(sample_shop, tmp_path, name, options, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        sample_shop.export(name and tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_export_before_first_run_raises_not_found(shop, tmp_path):
    shop.import_files(build_catalog())
    with pytest.raises(NotFoundError, match="shoprec run"):
        shop.export(tmp_path / "lists.csv")


def test_failed_export_warns_and_other_exports_are_written(mutable_shop):
    paths = ('path = "orders.csv/lists.csv"', 'path = "mail.csv"\norders = "gone.csv"', 'path = "out/lists.json"')
    write_settings(mutable_shop, "".join(f"[[exports]]\n{path}\n" for path in paths))
    assert sum("export" in warning and "failed" in warning for warning in mutable_shop.run().warnings) == 2
    assert query_rows(mutable_shop, "select status from runs where run_id = 2") == [("partial",)]
    assert len(mutable_shop.status().faults) == 2
    (mutable_shop.folder / "out/lists.json").unlink()
    with pytest.raises(ShoprecError, match=r"gone\.csv"):
        mutable_shop.export()
    assert (mutable_shop.folder / "out/lists.json").exists()


def test_hide_during_export_is_not_overwritten(published_shop, monkeypatch):
    write_settings(published_shop, '[[exports]]\npath = "lists.json"')
    item_id, write_json = find_item_in_every_list(published_shop), files.WRITERS["json"]
    hide_thread = threading.Thread(target=published_shop.hide, args=[item_id])

    def write_json_during_hide(*arguments):
        monkeypatch.undo()
        hide_thread.start()
        wait_until(lambda: query_rows(published_shop, "select 1 from hidden"))
        hide_thread.join(timeout=1)
        return write_json(*arguments)

    monkeypatch.setitem(files.WRITERS, "json", write_json_during_hide)
    published_shop.export()
    hide_thread.join()
    assert f'"other_id":"{item_id}"' not in (published_shop.folder / "lists.json").read_text()


def test_export_deletes_temporary_file_of_killed_export(sample_shop, tmp_path):
    (tmp_path / ".lists.csv.0123abcd.partial").write_text("half")
    sample_shop.export(tmp_path / "lists.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["lists.csv"]


def test_write_limit_is_reported_for_each_format(published_shop):
    resource = pytest.importorskip("resource")
    names = ("lists.csv", "lists.json", "lists.db")
    write_settings(published_shop, "".join(f'[[exports]]\npath = "out/{name}"\n' for name in names))
    result = run_command(
        published_shop, "export", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (33_000, 33_000))
    )
    assert result.returncode == 1
    assert [line.split()[3] for line in result.stderr.splitlines()] == [f"out/{name}" for name in names]
    assert not list((published_shop.folder / "out").iterdir())
