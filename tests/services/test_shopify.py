import pytest
from typer.testing import CliRunner

from shoprec.cli import shopify
from shoprec.config import load_settings
from shoprec.errors import ShoprecError, UsageError
from shoprec.services.shopify import PLACEHOLDER_URL, connect_shopify, parse_store_url, render_storefront_file
from tests.helpers.shopify import CLIENT_ID, CLIENT_SECRET, PERMANENT_TOKEN, ShopifyServer
from tests.helpers.shops import query_rows, write_settings


@pytest.fixture
def server():
    with ShopifyServer() as server:
        server.add_product(1)
        server.add_order(1, {1: 1})
        yield server


def invoke_command(shop, *arguments, typed_text=None):
    return CliRunner().invoke(shopify.app, arguments, typed_text, obj=shop, catch_exceptions=False)


@pytest.mark.parametrize(
    "store",
    [
        "tea-1",
        " Tea-1.myshopify.com/ ",
        "http://tea-1.myshopify.com/admin",
        "https://admin.shopify.com/store/tea-1/orders",
    ],
)
def test_store_address_is_normalized(store):
    assert parse_store_url(store) == "https://tea-1.myshopify.com"


@pytest.mark.parametrize(
    "store", ["", "shop.example", "tea.myshopify.com.shop.example", "茶", "https://admin.shopify.com"]
)
def test_other_address_is_rejected(store):
    with pytest.raises(UsageError, match=r"NAME\.myshopify\.com"):
        parse_store_url(store)


def test_connect_command_sets_up_the_sync_and_the_storefront(shop, server):
    arguments = ("connect", server.url, "--public-url", "https://shop.example/recs/")
    result = invoke_command(shop, *arguments, typed_text=f"{CLIENT_ID}\n{CLIENT_SECRET}\n")
    assert "Connected Synthetic Store" in result.stdout and "60 days" in result.stderr
    assert CLIENT_SECRET not in result.output + (shop.folder / "shoprec.toml").read_text()
    assert load_settings(shop.folder).serve.origins == ("https://shop.example", server.url)
    shop.crawl()
    assert query_rows(shop, "select order_id from events") == [("#1",)]
    assert {entry["uri"] for entry in server.subscriptions} == {"https://shop.example/recs/webhooks/shopify"}
    for name, path in (("section", "static/strip.js"), ("pixel", "api/events")):
        text = invoke_command(shop, name).stdout
        assert f'"https://shop.example/recs/{path}"' in text and PLACEHOLDER_URL not in text


def test_reconnecting_replaces_the_credential_type(shop, server):
    write_settings(shop, f'[[sources]]\nurl = "{server.url}/"\nmax_minutes = 5')
    connect_shopify(shop.folder, server.url, client_id=CLIENT_ID, client_secret=CLIENT_SECRET)
    invoke_command(shop, "connect", server.url, "--access-token", typed_text=f"{PERMANENT_TOKEN}\n\n")
    settings = load_settings(shop.folder)
    assert [(source.client_id, source.max_minutes) for source in settings.sources] == [(None, 5)]
    assert settings.serve.origins == ()
    assert shop.crawl().loads[0].added["product"] == 1


@pytest.mark.parametrize(
    ("credentials", "message"),
    [
        ({"client_id": CLIENT_ID, "client_secret": "mistyped"}, "rejected the client ID or secret"),
        ({"access_token": "mistyped"}, "rejected the access token"),
        ({"client_id": CLIENT_ID}, "either a client ID with its secret"),
        ({"access_token": PERMANENT_TOKEN, "public_url": "not a url"}, "public_url"),
    ],
)
def test_failed_connection_saves_nothing(shop, server, credentials, message):
    with pytest.raises(ShoprecError, match=message):
        connect_shopify(shop.folder, server.url, **credentials)
    assert not load_settings(shop.folder).sources
    assert not (shop.folder / "data" / "secrets.json").exists()


def test_connection_names_the_denied_access(shop, server):
    server.protected_data_level = 0
    assert (
        "protected customer data" in connect_shopify(shop.folder, server.url, access_token=PERMANENT_TOKEN).warnings[0]
    )


def test_storefront_files_need_the_public_url():
    with pytest.raises(UsageError, match=r"serve\.public_url"):
        render_storefront_file("pixel", None)
