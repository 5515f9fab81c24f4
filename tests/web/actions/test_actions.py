"""Each action in a real browser, in English at desktop width and in Chinese at phone width."""

import sqlite3
import zipfile
from contextlib import closing

from shoprec.config.editing import edit_settings
from shoprec.pipeline.lock import ProcessLock
from tests.helpers.shops import import_csv, query_rows, write_settings
from tests.helpers.storefront import TOP_N, WITHHELD


def list_popular_items(shop):
    return shop.recommend(popular=True, n=100)["item_id"].tolist()


def test_hide_is_immediate_and_the_other_product_actions_follow_a_run(open_dashboard, mutable_shop):
    shop, dashboard = mutable_shop, open_dashboard(mutable_shop)
    dashboard.open_page("product?id=tea-01")
    dashboard.run_action("hide")
    dashboard.assert_text(".notice", "tea-01 is hidden", "已从所有推荐列表中隐藏 tea-01")
    assert "tea-01" not in list_popular_items(shop)
    dashboard.run_action("unhide")
    dashboard.open_page(f"product?id={WITHHELD}")
    dashboard.run_action("keep")
    dashboard.open_page("product?id=cat-05")
    dashboard.run_action("pin")
    dashboard.assert_text(".notice", "From the next run on", "从下次运行起")

    dashboard.submit_form(".notice button")
    assert dashboard.wait_for_task() == "succeeded"
    assert list_popular_items(shop)[0] == "cat-05" and "tea-01" in list_popular_items(shop)
    assert query_rows(shop, "select withheld from item_grades where item_id = ?", WITHHELD) == [(0,)]

    dashboard.open_page("settings")
    dashboard.run_action("unpin")
    dashboard.run_action("unkeep")
    assert shop.settings.rules.pin == shop.settings.rules.keep == ()


def test_run_can_be_stopped_and_a_refused_one_published(open_dashboard, mutable_shop):
    shop, dashboard = mutable_shop, open_dashboard(mutable_shop)
    import_csv(shop, "item_id,title\ntea-01,A\ntea-02,B\n", complete=True)
    with ProcessLock(shop.folder).acquire("test"):
        dashboard.run_action("run")
        dashboard.run_action("stop")
        assert dashboard.wait_for_task() == "failed"
    dashboard.assert_text("#task", "stopped from the dashboard", "手动停止")

    dashboard.open_page("runs")
    dashboard.run_action("run")
    assert dashboard.wait_for_task() == "failed"
    dashboard.open_page("")
    dashboard.submit_form("form:has([name=accept]) button")
    assert dashboard.wait_for_task() == "succeeded"
    assert query_rows(shop, "select status from runs where run_id > 1") == [("failed",), ("succeeded",)]


def test_forget_needs_confirmation(open_dashboard, mutable_shop):
    shop, dashboard = mutable_shop, open_dashboard(mutable_shop)
    dashboard.open_page("shopper?id=u002")
    dashboard.submit_form("a[href^=forget]")
    dashboard.page.eval_on_selector("[name=confirmed]", "box => box.required = false")
    dashboard.run_action("forget")
    dashboard.assert_text(".notice", "Nothing was erased", "没有删除任何数据")
    assert query_rows(shop, "select 1 from events where user_id = 'u002'")

    dashboard.page.press("[name=confirmed]", "Space")
    dashboard.run_action("forget")
    dashboard.assert_text(".notice", "The shopper is erased.", "已删除该顾客的数据。")
    assert query_rows(shop, "select 1 from events where user_id = 'u002'") == []
    assert "u002" not in dashboard.page.url


def test_guest_is_erased_by_the_id_of_their_page(open_session, mutable_shop):
    guest_sql = "select distinct user_id from events where user_id like 'email:%'"
    [(user_id,)] = query_rows(mutable_shop, guest_sql)
    open_session(mutable_shop).submit_form("/forget", {"user": user_id, "confirmed": "true"})
    assert query_rows(mutable_shop, guest_sql) == []


def test_downloads_match_the_commands_and_leave_no_file(open_dashboard, mutable_shop, tmp_path):
    shop, dashboard = mutable_shop, open_dashboard(mutable_shop)
    dashboard.open_page("data")
    download = dashboard.download_file("form[action^=export] button")
    shop.export(tmp_path / "expected.csv")
    assert download.suggested_filename == "recommendations.csv"
    assert download.path().read_bytes() == (tmp_path / "expected.csv").read_bytes()

    dashboard.page.select_option("[name=export]", "shopify")
    archive = zipfile.ZipFile(dashboard.download_file("form[action^=export] button").path())
    assert sorted(archive.namelist()) == ["shoprec.json", "shoprec.liquid"]

    dashboard.page.press("#mail-merge summary", "Enter")
    dashboard.page.set_input_files("#mail-merge [type=file]", shop.folder / "orders.csv")
    assert b"u002@example.com" in dashboard.download_file("#mail-merge button").path().read_bytes()

    with closing(sqlite3.connect(dashboard.download_file("form[action^=backup] button").path())) as backup:
        assert backup.execute("select count(*) from products").fetchall() == query_rows(
            shop, "select count(*) from products"
        )
    assert list((shop.folder / "data" / "downloading").iterdir()) == []


def test_settings_are_saved_with_their_comments_and_apply_at_once(open_dashboard, mutable_shop):
    write_settings(
        shop := mutable_shop, '# The owner\'s note\n[schedule]\ncron = "5 4 * * *"  # before opening\n', TOP_N
    )
    dashboard = open_dashboard(shop)
    page = dashboard.page
    dashboard.open_page("settings")
    assert page.input_value("[name=time]") == "04:05"

    page.select_option("[name=frequency]", "custom")
    page.fill("[name='schedule.cron']", "often")
    dashboard.submit_form("#schedule button")
    dashboard.assert_text("[role=alert]", "Enter a time of day", "请输入时间")
    assert page.input_value("[name='schedule.cron']") == "often"

    page.select_option("[name=frequency]", "daily")
    page.fill("[name=time]", "02:30")
    page.select_option("[name=timezone]", "Asia/Shanghai")
    dashboard.submit_form("#schedule button")
    assert "Asia/Shanghai" in page.inner_text("footer")
    page.select_option("[name='rules.language']", "zh")
    dashboard.submit_form("#lists button")
    dashboard.assert_text(".notice", "at the next run", "下次运行时生效")
    page.fill("[name='experiment.holdout']", "7")
    dashboard.submit_form("#experiment button")
    page.fill("[name='serve.origins']", "https://Shop.example/\nhttps://www.shop.example")
    dashboard.submit_form("#storefront button")

    settings, text = shop.settings, (shop.folder / "shoprec.toml").read_text()
    assert (settings.schedule.cron, settings.rules.language, settings.experiment.holdout) == ("30 2 * * *", "zh", 0.07)
    assert "# The owner's note" in text and "# before opening" in text and "max_upload_mb" not in text
    response = page.request.get(f"{dashboard.url}/api/popular?visitor=v1", headers={"Origin": "https://shop.example"})
    assert response.headers["access-control-allow-origin"] == "https://shop.example"
    assert response.json()["group"] in ("treatment", "holdout")


def test_unhide_removes_a_rule_that_names_an_alias(open_session, mutable_shop):
    with edit_settings(mutable_shop.folder) as editor:
        editor.set_value("rules.hide", ["SKU-tea-01", "gone", "tea-02"])
    session = open_session(mutable_shop)
    assert 'action="unhide?' in session.get_page("/product?id=tea-01").text
    for item in ("tea-01", "gone"):
        session.submit_form("/unhide", {"item": item})
    assert mutable_shop.settings.rules.hide == ("tea-02",)
