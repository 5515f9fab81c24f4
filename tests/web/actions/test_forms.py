"""The checks that every form passes, and bad input."""

import os

import pytest

from shoprec.config.editing import edit_settings
from shoprec.config.secrets import set_secret
from shoprec.services.tasks.records import TaskStore
from shoprec.services.uploads import UploadStore
from shoprec.web.actions import ROUTERS
from tests.helpers.shopify import CLIENT_SECRET, SECRET_NAME, ShopifyServer
from tests.helpers.shops import import_csv, query_rows, wait_until, write_file, write_settings

ROUTES = [(method, route.path) for router in ROUTERS for route in router.routes for method in route.methods]
ACTION_PATHS = [path for method, path in ROUTES if method == "POST"]


def import_upload(session, shop, location, fields=None):
    fields = {"upload": location.partition("=")[2], "command": "import"} | (fields or {})
    task_id = session.post_form("/import", fields).headers["location"].partition("=")[2]
    store = TaskStore(shop.folder)
    wait_until(lambda: not store.load_task(task_id).is_active)
    return store.load_task(task_id)


def test_every_route_needs_the_login(open_session, shop):
    client = open_session(shop).client
    assert {client.send_request(path, method=method).status for method, path in ROUTES} == {401}


def test_every_action_needs_its_own_sessions_token(open_session, mutable_shop):
    session, other_session = open_session(mutable_shop), open_session(mutable_shop)
    for path in ACTION_PATHS:
        fields = {"item": "tea-01"}
        assert session.post_form(path, fields | {"csrf_token": ""}).status == 403
        assert session.post_form(path, fields | {"csrf_token": other_session.csrf_token}).status == 403
        assert session.post_form(path, fields, {"Sec-Fetch-Site": "same-site"}).status == 403
    assert query_rows(mutable_shop, "select * from hidden") == []
    session.post_form("/logout", headers={"Sec-Fetch-Site": "cross-site"})
    assert session.get_page("/data").status == 200


def test_empty_forms_on_an_empty_shop_get_a_page(open_session, shop):
    session = open_session(shop)
    for path in set(ACTION_PATHS) - {"/run"}:
        assert session.submit_form(path).status in (200, 404), path
    for path in ("/task?id=..", "/upload?id=..", "/data?before=99999999999999999999999"):
        assert session.get_page(path).headers.get_content_type() == "text/html"


@pytest.mark.parametrize(
    "fields",
    [
        {"experiment.holdout": "100"},
        {"experiment.holdout": "NaN"},
        {"experiment.holdout": "ten"},
        {"timezone": "../UTC"},
        {"timezone": "Asia"},
        {"serve.origins": "https://shop.example/tea"},
        {"serve.public_url": "https://name:password@shop.example"},
        {"frequency": "daily", "time": "25:00"},
    ],
    ids=str,
)
def test_invalid_setting_changes_nothing(open_session, shop, fields):
    expected_text = (shop.folder / "shoprec.toml").read_text()
    assert 'role="alert"' in open_session(shop).submit_form("/settings", {"rules.language": "zh"} | fields).text
    assert (shop.folder / "shoprec.toml").read_text() == expected_text


def test_only_listed_settings_can_be_changed(open_session, shop):
    open_session(shop).submit_form("/settings", {"schedule.notify_command": "true", "rules.language": "zh"})
    assert (shop.settings.schedule.notify_command, shop.settings.rules.language) == ((), "zh")


def test_public_address_admits_a_connected_shopify_store(open_session, shop):
    session = open_session(shop)
    with ShopifyServer() as store:
        write_settings(shop, store.source_toml)
        set_secret(shop.folder, SECRET_NAME, "revoked")
        assert "Saved, but Shopify" in session.submit_form("/settings", {"serve.public_url": "https://a.example"}).text
        assert shop.settings.serve.origins == ()
        set_secret(shop.folder, SECRET_NAME, CLIENT_SECRET)
        session.submit_form("/settings", {"serve.public_url": "https://b.example"})
    assert store.url in shop.settings.serve.origins


def test_server_follows_the_file_and_keeps_the_last_valid_settings(open_session, mutable_shop):
    client = open_session(mutable_shop).client

    def get_status():
        return client.send_request("/api/popular", {"Origin": "https://shop.example"}).status

    assert get_status() == 401
    write_file(mutable_shop, '[serve]\norigins = ["https://shop.example"]', "shoprec.toml")
    assert get_status() == 200
    write_file(mutable_shop, "[serve", "shoprec.toml")
    assert get_status() == 200
    (mutable_shop.folder / "shoprec.toml").unlink()
    assert get_status() == 401


@pytest.mark.parametrize("byte_count", [2**20 + 1, 3 * 2**20])
def test_oversized_upload_is_refused_with_its_limit(open_session, shop, byte_count):
    with edit_settings(shop.folder) as editor:
        editor.set_value("serve.max_upload_mb", 1)
    session = open_session(shop)
    assert "at most 1 MB" in session.get_page("/" + session.upload_files({"a.csv": "a" * byte_count})).text
    assert UploadStore(shop.folder).list_uploads() == []


def test_rejected_file_stays_for_correction_and_only_there_shows_its_values(open_session, shop):
    session = open_session(shop)
    files = {"../../a.csv": "item_id,title\nA,Tea\n", "b.csv": "user_id,item_id,quantity\nu1,A,ann@example.com\n"}
    location = session.upload_files(files)
    task = import_upload(session, shop, location)
    assert (task.status, [file.name for file in task.files]) == ("partial", ["a.csv", "b.csv"])
    assert "ann@" not in task.model_dump_json() and "ann@" in session.get_page(f"/{location}").text
    assert [path.name for path in shop.folder.rglob("*.csv")] == ["b.csv"]

    session.post_form("/import", {"upload": task.upload_id, "command": "preview", "1.map.quantity": ""})
    assert import_upload(session, shop, location).status == "succeeded"
    assert query_rows(shop, "select user_id, item_id from events") == [("u1", "A")]
    assert session.get_page(f"/{location}").headers["location"].startswith("task?")


def test_only_a_single_catalog_can_be_complete(open_session, shop):
    import_csv(shop, "item_id,title\nA,Tea\nB,Cup\nC,Pot\n")
    session = open_session(shop)
    for files, expected_ids in (
        ({"a.csv": "item_id,title\nA,Tea\n", "b.csv": "item_id,title\nB,Cup\n"}, []),
        ({"a.csv": "item_id,title\nA,Tea\n", "orders.csv": "user_id,item_id\nu1,A\n"}, [("B",), ("C",)]),
    ):
        import_upload(session, shop, session.upload_files(files), {"complete": "true"})
        assert query_rows(shop, "select item_id from products where delisted order by 1") == expected_ids


def test_unmatched_items_are_downloaded_until_their_import_is_undone(open_session, shop):
    session = open_session(shop)
    files = {"a.csv": "item_id,title\nA,Tea\n", "b.csv": "user_id,item_id\nu1,A\nu1,old-cup\n"}
    task = import_upload(session, shop, session.upload_files(files))
    assert task.unmatched_count == 1 and "old-cup" in session.post_form("/unmatched").text
    session.post_form("/undo", {"import": task.files[1].import_id})
    wait_until(lambda: 'action="unmatched' not in session.get_page("/data").text)


def test_pending_uploads_expire_and_are_erased_by_forget(open_session, shop):
    import_csv(shop, "user_id,item_id\nu1,A\n")
    session, store = open_session(shop), UploadStore(shop.folder)
    for _ in range(2):
        session.upload_files({"a.csv": "email,item_id\nann@example.com,A\n"})
    recent, old = store.list_uploads()
    os.utime(store.directory / old.upload_id, (0, 0))
    store.delete_expired_uploads()
    assert store.list_uploads() == [recent]
    shop.forget("ann@example.com")
    assert [path for path in store.directory.rglob("*") if path.is_file()] == []
