import json
from types import SimpleNamespace

import pytest

from shoprec.config import load_settings
from shoprec.config.secrets import get_secret, set_secret
from shoprec.services.wordpress import KEY_NAME
from tests.helpers.shops import query_rows, write_settings
from tests.helpers.storefront import AUTHORIZATION, build_app, host_app

URL, KEY = "https://shop.example", "ck_synthetic1234567:cs_synthetic"


@pytest.fixture
def plugin(mutable_shop, monkeypatch):
    """Calls the endpoints as the plugin does. Runs are counted and not started, since they would crawl `URL`."""

    def post_json(name, headers=AUTHORIZATION, **body):
        headers = headers | {"Content-Type": "application/json"}
        return client.send_request(f"/api/wordpress/{name}", headers, "POST", json.dumps(body))

    def get_sources():
        return [source.model_dump(exclude_unset=True) for source in load_settings(mutable_shop.folder).sources]

    app, runs = build_app(mutable_shop), []
    monkeypatch.setattr(app.state.tasks, "submit_run", lambda: runs.append(None))
    with host_app(app) as client:
        yield SimpleNamespace(post_json=post_json, get_sources=get_sources, runs=runs, app=app)


def test_endpoints_need_the_token_and_refuse_the_login_cookie(plugin):
    cookie = {"Cookie": f"shoprec_login={plugin.app.state.access.credentials.create_session()}"}
    for name in ("connect", "disconnect", "sync", "status", "forget"):
        assert plugin.post_json(name, cookie, url=URL, key=KEY, users=["u001"]).status == 401
    assert plugin.get_sources() == plugin.runs == []


def test_connecting_stores_the_key_outside_the_settings_and_disconnecting_removes_it(plugin, mutable_shop):
    assert plugin.post_json("status", url=URL).json == {"is_connected": False}
    result = plugin.post_json("connect", url=URL, key=KEY).json
    assert result["uses_key"] and len(plugin.runs) == 1
    assert plugin.get_sources() == [{"url": URL, "key_env": KEY_NAME}]
    assert get_secret(mutable_shop.folder, KEY_NAME) == KEY
    status = plugin.post_json("status", url=URL).json
    assert (status["key_suffix"], status["webhook_secret"]) == ("1234567", result["webhook_secret"])
    assert status["published_at"] and status["product_count"] and not status["is_syncing"]

    plugin.post_json("disconnect", url="https://staging.shop.example")
    assert plugin.get_sources()
    plugin.post_json("disconnect", url=URL)
    assert plugin.get_sources() == [] and get_secret(mutable_shop.folder, KEY_NAME) == ""


def test_existing_source_keeps_its_settings(plugin, mutable_shop):
    write_settings(mutable_shop, '[[sources]]\nurl = "http://www.shop.example/"\nstatuses = { sent = "placed" }')
    plugin.post_json("connect", url=URL, key=KEY)
    assert plugin.get_sources() == [{"url": URL, "key_env": KEY_NAME, "statuses": {"sent": "placed"}}]
    plugin.post_json("disconnect", url=URL)
    assert plugin.get_sources() == [{"url": URL, "statuses": {"sent": "placed"}}]


def test_key_of_the_owner_is_kept(plugin, mutable_shop):
    write_settings(mutable_shop, f'[[sources]]\nurl = "{URL}/"\nkey_env = "OWN_KEY"')
    set_secret(mutable_shop.folder, "OWN_KEY", "ck_own:cs_own")
    assert not plugin.post_json("connect", url=URL, key=KEY).json["uses_key"]
    plugin.post_json("disconnect", url=URL)
    assert plugin.get_sources() == [{"url": f"{URL}/", "key_env": "OWN_KEY"}]


def test_store_on_plain_http_connects_without_a_key(plugin, mutable_shop):
    assert not plugin.post_json("connect", url="http://shop.example", key=KEY).json["uses_key"]
    assert plugin.post_json("status", url="http://shop.example").json["key_suffix"] is None
    assert get_secret(mutable_shop.folder, KEY_NAME) == ""


def test_second_store_is_refused_in_the_language_of_the_request(plugin, mutable_shop):
    plugin.post_json("connect", url=URL, key=KEY)
    headers = AUTHORIZATION | {"Accept-Language": "zh_CN"}
    response = plugin.post_json("connect", headers, url=f"{URL}/staging", key="ck_other:cs_other")
    assert response.status == 400 and f"已连接到 {URL}" in response.json["error"]
    assert get_secret(mutable_shop.folder, KEY_NAME) == KEY


def test_invalid_input_and_settings_are_named(plugin, mutable_shop):
    assert "`url` is invalid" in plugin.post_json("connect", url="ftp://shop.example", key=KEY).json["error"]
    assert "`key` is invalid" in plugin.post_json("connect", url=URL, key="ck_alone").json["error"]
    write_settings(mutable_shop, "[serve")
    assert "not valid TOML" in plugin.post_json("connect", url=URL, key=KEY).json["error"]
    assert plugin.runs == []


def test_forget_erases_the_shopper_and_names_the_files_that_it_left(plugin, mutable_shop):
    (mutable_shop.folder / "notes.txt").write_text("u001@example.com")
    result = plugin.post_json("forget", users=["u001", "u001@example.com"]).json
    assert result["was_known"] and any("notes.txt was not changed" in text for text in result["retained"])
    assert query_rows(mutable_shop, "select count(*) from events where user_id = 'u001'") == [(0,)]
    assert plugin.post_json("forget", users=["nobody@example.com"]).json == {"was_known": False, "retained": []}
