"""The plugin's settings page, eraser and removal, on a real WooCommerce in a real browser."""

import socket

import pytest

from shoprec.config import load_settings
from shoprec.config.secrets import delete_secret
from tests.helpers.shops import query_rows
from tests.helpers.wordpress import TOKEN

COUNT_CREDENTIALS = """
    $countRows = fn ($table) => (int) $wpdb->get_var("SELECT COUNT(*) FROM $wpdb->prefix$table");
    return [$countRows('woocommerce_api_keys'), $countRows('wc_webhooks')];
"""
GET_WEBHOOK_STATUSES = "return $wpdb->get_col('SELECT DISTINCT status FROM wp_wc_webhooks');"


@pytest.fixture(scope="module")
def store(start_store):
    with start_store("classic") as store:
        store.connect()
        yield store


def test_failed_connection_names_its_cause_and_changes_nothing(store):
    with socket.socket() as closed_socket:  # bound and not listening, so that it refuses connections
        closed_socket.bind(("127.0.0.1", 0))
        closed_address = f"127.0.0.1:{closed_socket.getsockname()[1]}"
        cases = [
            (store.server.url, "another-token-of-enough-length", "rejected the token"),
            (closed_address, TOKEN, f"WordPress cannot reach http://{closed_address}"),
            (closed_address, "", "Enter the token"),  # the stored token goes to no other address
            (f"{store.server.url}/products", TOKEN, "Check the address's path"),
            (f"{store.site.url}/wp-includes/version.php", TOKEN, "but not as shoprec"),
            ("ftp://<b>", TOKEN, "Enter an address"),
        ]
        for address, token, expected in cases:
            assert expected in store.submit_form("connect", address=address, token=token)
    messages = store.site.run_php("""
        add_filter('pre_http_request', fn () => new WP_Error('http_request_not_executed'));
        $getMessage = fn ($url) => Shoprec\\Connection::connectStore($url, 'token', false)->get_error_message();
        return array_map($getMessage, ['http://recs.shop.example', 'recs.shop.example']);
    """)
    assert "Use an https address" in messages[0] and "WP_ACCESSIBLE_HOSTS" in messages[1]
    assert store.site.run_php(COUNT_CREDENTIALS) == [1, 8]
    assert "Webhooks reach shoprec" in store.run_connection_test()
    assert TOKEN not in store.admin_page.content()


def test_connection_test_names_each_fault_and_connecting_again_repairs_it(store):
    store.site.run_php("$wpdb->query('DELETE FROM wp_woocommerce_api_keys');")
    delete_secret(store.shop.folder, "SHOPREC_WEBHOOK_SECRET")
    store.submit_form("sync")
    text = store.wait_for_sync()
    assert "key is no longer valid" in text and "secret has changed" in text and "Orders could not be read" in text
    store.site.run_php("Shoprec\\Webhooks::loadWebhooks()[0]->delete(true);")
    assert "A webhook was deleted" in store.run_connection_test()

    assert "Connected." in store.submit_form("connect")
    store.wait_for_sync()
    assert store.admin_page.locator("#shoprec-test .notice-error").all_inner_texts() == []
    assert store.site.run_php(COUNT_CREDENTIALS) == [1, 8]
    assert len(load_settings(store.shop.folder).sources) == 1


def test_forms_need_the_nonce_and_the_capability(store):
    form, customer = {"action": "shoprec_update", "operation": "disconnect"}, store.open_page("customer")
    assert store.admin_page.request.post("/wp-admin/admin-post.php", form=form).status == 403
    assert "not allowed to change" in customer.request.post("/wp-admin/admin-post.php", form=form).text()
    assert store.site.run_php("return Shoprec\\Settings::isConnected();")


def test_each_switch_removes_its_placement(store):
    def get_placement_count(is_enabled):
        store.run_connection_test()
        for name in ("related", "bought-together"):
            store.admin_page.set_checked(f"[name='placements[{name}]']", is_enabled)
        store.admin_page.click("button[value=save]")
        store.admin_page.wait_for_selector("#shoprec-notice .notice-success")
        store.admin_page.goto(f"/?post_type=product&p={store.ids['Tea 1']}")
        assert store.admin_page.locator(".related li.product").count() == 3
        return store.admin_page.locator(".shoprec-list").count()

    assert [get_placement_count(False), get_placement_count(True)] == [0, 2]


def test_endpoints_reject_bad_input_and_relay_no_purchase(store):
    request = store.open_page().request
    assert request.get("/?wc-ajax=shoprec_lists").status == 405
    assert request.post("/?wc-ajax=shoprec_lists", data="[]").status == 400
    assert request.post("/?wc-ajax=shoprec_events", data="x" * 70_000).status == 413
    purchase = {"event": "purchase", "item_id": "10", "order_id": "1"}
    assert request.post("/?wc-ajax=shoprec_events", data=[purchase]).status == 401
    lists = [{"name": ["x"], "length": 10**6, "items": "x"}, None, {"name": "similar", "items": [10**9, [1]]}]
    results = request.post("/?wc-ajax=shoprec_lists", data={"visit": "x", "lists": lists}).json()
    assert [result and len(result["ids"]) for result in results] == [24, 4, None]


def test_webhooks_survive_an_outage_and_carry_no_postal_address(store):
    payload = store.site.run_php("""
        add_filter('pre_http_request', fn () => new WP_Error('outage'));
        $orderId = wc_get_orders(['limit' => 1, 'return' => 'ids'])[0];
        foreach (range(1, 9) as $attempt) {
            Shoprec\\Webhooks::loadWebhooks()[1]->deliver($orderId);
        }
        return Shoprec\\Webhooks::loadWebhooks()[1]->build_payload($orderId);
    """)
    assert store.site.run_php(GET_WEBHOOK_STATUSES) == ["active"]
    assert list(payload["billing"]) == ["email"] and "shipping" not in payload and len(payload["line_items"]) == 3


def test_copy_of_the_site_is_not_connected(store):
    assert store.site.run_php("""
        add_filter('option_home', fn () => 'https://staging.shop.example', 99);
        $webhook = Shoprec\\Webhooks::loadWebhooks()[0];
        $shouldDeliver = apply_filters('woocommerce_webhook_should_deliver', true, $webhook, 1);
        return [Shoprec\\Settings::isConnected(), $shouldDeliver];
    """) == [False, False]


def test_settings_page_is_in_chinese_for_a_chinese_user(store):
    (store.site.directory / "wp-content/languages").mkdir(exist_ok=True)
    store.site.run_php("update_user_meta(1, 'locale', 'zh_CN');")
    text = store.run_connection_test()
    store.site.run_php("delete_user_meta(1, 'locale');")
    assert "令牌有效" in text


def test_block_can_be_inserted_in_the_editor(store):
    page = store.admin_page
    page.goto("/wp-admin/post-new.php?post_type=page")
    page.wait_for_function(
        "wp.blocks.getBlockType('shoprec/list')?.edit && wp.data.select('core/editor').getCurrentPostId()"
    )
    page.evaluate("wp.data.dispatch('core/block-editor').insertBlock(wp.blocks.createBlock('shoprec/list'))")
    page.frame_locator("[name=editor-canvas]").get_by_text("The products appear on the published page").wait_for()
    page.evaluate("wp.data.dispatch('core/editor').savePost()")


def test_personal_data_eraser_forgets_the_shopper(store):
    sql = "select count(*) from events where event = 'purchase'"
    [(purchase_count,)] = query_rows(store.shop, sql)
    store.site.run_php("""
        $requestId = wp_create_user_request('customer@example.com', 'remove_personal_data', [], 'confirmed');
    """)
    store.admin_page.goto("/wp-admin/erase-personal-data.php")
    store.admin_page.locator(".next_steps .remove-personal-data-handle").first.click()
    assert "Personal data was found" in store.admin_page.inner_text(".request-results")  # WooCommerce retains orders
    assert query_rows(store.shop, sql) == [(purchase_count - 3,)]


def test_disconnecting_and_uninstalling_leave_nothing_behind(store):
    assert "Disconnected. shoprec keeps" in store.submit_form("disconnect")
    assert store.site.run_php(COUNT_CREDENTIALS) == [0, 0] and load_settings(store.shop.folder).sources == ()
    store.connect()

    page = store.admin_page
    page.goto(f"/?post_type=product&p={store.ids['Tea 1']}")
    page.goto("/wp-admin/plugins.php")
    page.click("#deactivate-shoprec")
    page.wait_for_selector("#delete-shoprec")
    page.wait_for_function("window.wp?.updates && document.readyState === 'complete'")
    assert store.site.run_php(GET_WEBHOOK_STATUSES) == ["paused"]
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#delete-shoprec")
    page.wait_for_selector("#shoprec-deleted")
    assert store.site.run_php(COUNT_CREDENTIALS) == [0, 0] and load_settings(store.shop.folder).sources == ()
    sql = "SELECT option_name FROM wp_options WHERE option_name LIKE '%shoprec%'"
    assert store.site.run_php(f'return $wpdb->get_col("{sql}");') == []
    store.upload_plugin()
    store.connect()
