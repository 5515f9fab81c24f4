"""Set-up in a real browser, in English at desktop width and in Chinese at phone width."""

import zipfile

from shoprec.config.editing import edit_settings
from shoprec.config.secrets import SECRETS_PATH
from shoprec.pipeline.lock import ProcessLock
from shoprec.services.wordpress import connect_store
from tests.helpers.mock_server import MockServer
from tests.helpers.platform_payloads import build_shopify_product
from tests.helpers.shopify import CLIENT_ID, CLIENT_SECRET, ShopifyServer
from tests.helpers.shops import query_rows
from tests.helpers.storefront import TOKEN

ORDERS = "Wer,Was,Order date,Status\nu1,<b>茶</b>,01/02/2025,Packed up\nu2,cup,03/02/2025,completed\n"


def test_upload_is_corrected_imported_without_its_tab_and_undone(open_dashboard, shop):
    dashboard = open_dashboard(shop)
    page = dashboard.page
    dashboard.assert_text("#upload", "Up to 200 MB", "每次最多 200 MB")
    page.set_input_files("#upload [type=file]", {"name": "订单.csv", "mimeType": "text/csv", "buffer": ORDERS.encode()})
    dashboard.run_action("upload")
    dashboard.assert_text("[role=alert]", "订单.csv: to be read as events it needs a column", "还需要这些列")
    assert str(shop.folder) not in page.inner_text("main")

    page.select_option("[name='0.map.user_id']", "Wer")
    page.select_option("[name='0.map.item_id']", "Was")
    page.select_option("[name='0.dates']", "day-first")
    page.select_option("[name='0.status.0']", "placed")
    dashboard.submit_form("[value=import]")  # changed options are shown before they are used
    sample_text = page.inner_text(".samples")
    assert "<b>茶</b>" in sample_text and "2025-02-01" in sample_text
    assert not shop.database.exists()

    page.uncheck("[name=run]")
    with ProcessLock(shop.folder).acquire("test"):
        dashboard.submit_form("[value=import]")
        assert page.is_visible("progress")
        page.close()
    dashboard.page = dashboard.context.new_page()
    dashboard.open_page("data")
    dashboard.submit_form("#activity .item-link")
    assert dashboard.wait_for_task() == "succeeded"
    assert query_rows(shop, "select user_id, item_id from events order by 1") == [("u1", "<b>茶</b>"), ("u2", "cup")]
    assert list((shop.folder / "data" / "uploads").iterdir()) == []

    dashboard.open_page("data")
    dashboard.confirm_action("undo")
    assert dashboard.wait_for_task() == "succeeded"
    dashboard.assert_text("#task", "Undid import 1", "已撤销第 1 次导入")
    assert query_rows(shop, "select * from events") == []


def test_oversized_upload_is_stopped_before_it_is_sent(open_dashboard, shop):
    with edit_settings(shop.folder) as editor:
        editor.set_value("serve.max_upload_mb", 1)
    page = open_dashboard(shop).page
    page.set_input_files("[type=file]", {"name": "a.csv", "mimeType": "text/csv", "buffer": b"a" * (2**20 + 1)})
    assert "1 MB" in page.eval_on_selector("[type=file]", "input => input.validationMessage")


def test_crawled_address_becomes_a_source_until_it_is_removed(open_dashboard, shop):
    dashboard = open_dashboard(shop)
    dashboard.page.fill("[name=url]", "ftp://shop.example")
    dashboard.run_action("crawl")
    dashboard.assert_text("[role=alert]", "Enter a web address", "请输入网址")
    assert dashboard.page.input_value("[name=url]") == "ftp://shop.example"

    with MockServer() as site:
        site.routes["/products.json"] = {"products": [build_shopify_product(number) for number in (1, 2, 3)]}
        dashboard.page.fill("[name=url]", site.url)
        dashboard.run_action("crawl")
        assert dashboard.wait_for_task() == "succeeded"
    assert len(shop.recommend(popular=True)) == 3
    assert [source.url for source in shop.settings.sources] == [site.url]
    dashboard.open_page("data")
    dashboard.confirm_action("remove-source")
    assert shop.settings.sources == ()


def test_woocommerce_page_has_the_plugin_and_reports_its_connection(open_dashboard, shop):
    dashboard = open_dashboard(shop)
    dashboard.submit_form("a[href=woocommerce]")
    assert "shoprec/shoprec.php" in zipfile.ZipFile(dashboard.download_file("a[download]").path()).namelist()
    assert [field.input_value() for field in dashboard.page.locator("[readonly]").all()] == [dashboard.url, TOKEN]
    dashboard.context.grant_permissions(["clipboard-read"])
    dashboard.page.press(".copy-field:has(.secret) button", "Enter")
    assert dashboard.page.evaluate("navigator.clipboard.readText()") == TOKEN

    connect_store(shop.folder, "https://shop.example", "ck_1:cs_2")
    assert "https://shop.example" in dashboard.page.inner_text("[data-progress=idle]")
    dashboard.open_page("data")
    dashboard.confirm_action("remove-source")
    assert "cs_2" not in (shop.folder / SECRETS_PATH).read_text()


def test_shopify_is_connected_synced_and_pushed_to(open_dashboard, shop):
    dashboard = open_dashboard(shop)
    page = dashboard.page
    with ShopifyServer() as store:
        for number in (1, 2, 3):
            store.add_product(number)
        dashboard.submit_form("a[href=shopify]")
        for name, value in {"store": store.url, "client_id": CLIENT_ID, "client_secret": "wrong-secret"}.items():
            page.fill(f"[name={name}]", value)
        dashboard.run_action("shopify")
        assert page.is_visible("[role=alert]") and "wrong-secret" not in page.content()
        assert shop.settings.sources == ()

        page.fill("[name=client_secret]", CLIENT_SECRET)
        page.fill("[name=public_url]", "https://recs.tea.example/")
        dashboard.run_action("shopify")
        dashboard.assert_text(".notice", "is connected", "已连接")
        assert all("https://recs.tea.example" in area.input_value() for area in page.locator("textarea").all())
        assert page.locator("textarea").count() == 2
        assert CLIENT_SECRET not in (shop.folder / "shoprec.toml").read_text()

        dashboard.open_page("settings")
        page.select_option("[name='push.after_run']", "true")
        dashboard.submit_form("#push form[action^=settings] button")
        assert shop.settings.push.after_run
        dashboard.run_action("push")  # it waits for the first run
        assert dashboard.wait_for_task() == "succeeded"
        assert store.metafields
        dashboard.open_page("settings")
        dashboard.run_action("undo-push")
        assert dashboard.wait_for_task() == "succeeded"
        assert not (store.metafields or shop.settings.push.after_run)
