import pytest

from shoprec.errors import ShoprecError
from shoprec.push import woocommerce
from tests.helpers.mock_server import MockServer, Response, build_redirect, respond_in_sequence
from tests.helpers.push import KEY_NAME, PRODUCT_IDS, WooCommerceServer, get_all_lists
from tests.helpers.shops import write_settings
from tests.helpers.woocommerce import KEY

pytestmark = pytest.mark.parametrize("server", [WooCommerceServer], ids=["woocommerce"], indirect=True)


@pytest.mark.parametrize("has_plain_permalinks", [False, True])
@pytest.mark.parametrize("detects_tls", [False, True])
def test_permalinks_and_authentication_methods(connected_shop, server, has_plain_permalinks, detects_tls):
    server.wordpress.has_plain_permalinks, server.wordpress.detects_tls = has_plain_permalinks, detects_tls
    server.wordpress.sends_api_link = detects_tls
    assert connected_shop.push().product_count == len(PRODUCT_IDS)


def test_read_only_key_allows_a_dry_run_and_explains_a_push(connected_shop, server):
    server.is_read_only = True
    assert connected_shop.push(dry_run=True).changes
    with pytest.raises(ShoprecError, match=f"{KEY_NAME} is read-only"):
        connected_shop.push()
    server.is_read_only = False
    assert connected_shop.push().notes == []


def test_separate_key(connected_shop, server, monkeypatch):
    write_settings(connected_shop, f'{server.source_toml}[push]\nkey_env = "WRITE_KEY"')
    for key, expected in (("", "Set WRITE_KEY"), ("ck_a:cs_wrong", "did not accept the key in WRITE_KEY")):
        monkeypatch.setenv("WRITE_KEY", key)
        with pytest.raises(ShoprecError, match=expected):
            connected_shop.push()
    monkeypatch.setenv("WRITE_KEY", KEY)
    assert connected_shop.push().changes


def test_key_is_not_sent_after_a_redirect(connected_shop, server):
    with MockServer() as other_server:
        server.intercept = lambda _: build_redirect(other_server.url)
        with pytest.raises(ShoprecError, match="was not found"):
            connected_shop.push()
        assert other_server.requests == []


def test_crash_between_metadata_and_lists_is_repaired(connected_shop, server):
    for undo in (False, True):
        server.crash_id = 3
        with pytest.raises(ShoprecError, match="HTTP status 500"):
            connected_shop.push(undo=undo)
        server.crash_id = None
        assert connected_shop.push(undo=undo).notes == []
        assert len(server.get_list(3)) == (0 if undo else 4)


def test_chosen_variation_stands_for_its_product(connected_shop, server):
    server.products[2]["variations"] = [201]
    server.set_list(1, [201], "bought_together")
    connected_shop.push()
    assert server.get_list(1, "bought_together") == [201]


@pytest.mark.parametrize(
    "fields", [{"stock_status": "outofstock"}, {"catalog_visibility": "hidden"}, {"post_password": "x"}], ids=str
)
def test_product_that_became_unavailable_since_the_run_is_omitted(connected_shop, server, fields):
    server.products[2].update(fields)
    connected_shop.push()
    assert not any(2 in entries for entries in get_all_lists(server).values())


def test_undo_covers_duplicated_and_trashed_products_on_every_page(connected_shop, server, monkeypatch):
    monkeypatch.setattr(woocommerce, "PAGE_SIZE", 20)
    monkeypatch.setitem(woocommerce.PRODUCT_QUERY, "per_page", 20)
    assert connected_shop.push().product_count == len(PRODUCT_IDS)
    server.products[99] = server.products[1] | {"id": 99}
    server.products[3]["status"] = "trash"
    connected_shop.push(undo=True)
    assert not any(get_all_lists(server).values())


def test_invalid_provenance_leaves_the_entries_to_the_owner(connected_shop, server):
    server.products[1].update(upsell_ids={"1": 9}, meta_data=[{"key": woocommerce.PROVENANCE_KEY, "value": {"a": 1}}])
    connected_shop.push()
    connected_shop.push(undo=True)
    assert server.get_list(1) == [9]


def test_overloaded_store_is_retried(connected_shop, server):
    server.intercept = respond_in_sequence(None, Response("", 503), Response("", 429), None)
    assert connected_shop.push().changes


@pytest.mark.parametrize("response", ["<html>", [{"id": 1}], {"update": []}, Response("", 302)], ids=str)
@pytest.mark.parametrize("is_write", [False, True])
def test_unexpected_response_is_an_error(connected_shop, server, response, is_write):
    def intercept(request):
        return response if (server.is_write(request) if is_write else "status" in request.query) else None

    server.intercept = intercept
    with pytest.raises(ShoprecError, match=r"did not answer with|HTTP status 302"):
        connected_shop.push()


def test_time_limit_stops_between_batches(connected_shop, server):
    write_settings(connected_shop, f"{server.source_toml}max_minutes = 1e-9")
    with pytest.raises(ShoprecError, match=r"max_minutes.* 20 products were updated"):
        connected_shop.push()
    assert connected_shop.push().product_count == 4
