import pytest

from shoprec.errors import ShoprecError
from tests.helpers.push import ShopifyServer
from tests.helpers.shops import write_settings

pytestmark = pytest.mark.parametrize("server", [ShopifyServer], ids=["shopify"], indirect=True)


def test_edit_between_read_and_write_is_detected(connected_shop, server):
    def edit_first_product(request):
        if server.is_write(request) and not server.written_ids:
            server.set_list(1, [23])

    server.intercept = edit_first_product
    assert connected_shop.push().product_count == 24
    assert server.get_list(1)[0] == 23 and len(server.get_list(1)) == 4


def test_reference_to_a_deleted_product_does_not_block_its_list(connected_shop, server):
    server.set_list(1, [999, 23])
    connected_shop.push()
    assert server.get_list(1)[0] == 23 and len(server.get_list(1)) > 1


def test_owners_display_setting_is_kept(connected_shop, server):
    setting = {"value": "only manual", "type": "single_line_text_field"}
    server.metafields[server.get_key(1, "display")] = setting
    connected_shop.push()
    assert server.metafields[server.get_key(2, "display")]["value"] == "ahead"
    connected_shop.push(undo=True)
    assert server.metafields == {server.get_key(1, "display"): setting}


def test_catalog_is_read_in_pages(connected_shop, server):
    for product_id in range(25, 130):
        server.add_product(product_id)
    assert len(connected_shop.push(dry_run=True).titles) == 129


def test_missing_scope_is_named(connected_shop, server):
    server.scopes = {"read_products"}
    with pytest.raises(ShoprecError, match="write_products"):
        connected_shop.push()


def test_run_syncs_the_store_and_pushes_to_it(shop, server):
    for number, items in enumerate([(1, 2), (1, 2), *((item,) for item in range(3, 15))], 1):
        server.add_order(number, dict.fromkeys(items, 1), customer=number)
    write_settings(shop, f"{server.source_toml}[push]\nafter_run = true")
    assert shop.run().counts["pushed"] == 24
    assert server.get_list(1, "bought_together") == [2]
