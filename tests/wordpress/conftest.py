import os
import time
from contextlib import contextmanager

import pytest

from shoprec import Shop
from tests.helpers.shops import run_command, wait_until, write_settings
from tests.helpers.wordpress import TOKEN, ShoprecServer, serve_wordpress
from tests.web.conftest import browser  # noqa: F401

POLL_INTERVAL_SECONDS = 3
USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0 Safari/537.36"


class Store:
    """A WordPress site, its shoprec, and a browser in which the administrator is logged in."""

    def __init__(self, site, server, chromium):
        self.site, self.server, self.shop, self.chromium = site, server, server.shop, chromium
        self.ids, self.script_errors = site.product_ids, []
        self.admin_page = self.open_page(user="admin")

    def open_page(self, user=None, has_consent=False):
        """Return a page in a new browser profile, which can reach only the site."""
        context = self.chromium.new_context(user_agent=USER_AGENT, base_url=self.site.url)
        context.set_default_timeout(120_000)
        context.route(lambda url: not url.startswith((self.site.url, "blob:")), lambda route: route.abort())
        if has_consent:
            context.add_cookies([{"name": "consent", "value": "allow", "url": self.site.url}])
        if user:
            context.request.post("/wp-login.php", form={"log": user, "pwd": "synthetic"}, max_redirects=0)
        page = context.new_page()
        page.on("pageerror", lambda error: self.script_errors.append(error.stack))
        return page

    def upload_plugin(self):
        assert run_command(self.shop, "wordpress-plugin", self.shop.folder).returncode == 0
        self.admin_page.goto("/wp-admin/plugin-install.php?tab=upload")
        self.admin_page.set_input_files("#pluginzip", self.shop.folder / "shoprec.zip")
        self.admin_page.click("#install-plugin-submit")
        self.admin_page.get_by_role("link", name="Activate Plugin").click()
        self.admin_page.wait_for_selector("#deactivate-shoprec")

    def submit_form(self, operation, **fields):
        """Fill the settings page's `fields`, press the button of `operation`, and return the notice."""
        self.admin_page.goto("/wp-admin/admin.php?page=shoprec")
        for name, value in fields.items():
            self.admin_page.fill(f"#shoprec-{name}", value)
        self.admin_page.click(f"button[value={operation}]")
        return self.admin_page.inner_text("#shoprec-notice .notice")

    def run_connection_test(self):
        self.admin_page.goto("/wp-admin/admin.php?page=shoprec")
        return self.admin_page.inner_text("#shoprec-test")

    def wait_for_sync(self):
        """Return the connection test's text once shoprec answers and is idle."""

        def get_final_text():
            time.sleep(POLL_INTERVAL_SECONDS)
            text = self.run_connection_test()
            return "accepts the token" in text and "A sync is running" not in text and text

        return wait_until(get_final_text, 600)

    def connect(self):
        assert "Connected." in self.submit_form("connect", address=self.server.url, token=TOKEN)
        assert "from 24 products" in self.wait_for_sync()


@pytest.fixture(scope="module")
def start_store(request, tmp_path_factory):
    """Return a context manager that yields a `Store` with the plugin uploaded, in a `classic` or a `block` theme."""
    if not (installation := os.environ.get("WORDPRESS_DIRECTORY")):
        pytest.skip("WORDPRESS_DIRECTORY does not name a WordPress installation with WooCommerce")
    chromium = request.getfixturevalue("browser")

    @contextmanager
    def start(theme):
        server = ShoprecServer(Shop(tmp_path_factory.mktemp("shop")))
        write_settings(server.shop, top_n=10)
        with serve_wordpress(installation) as site:
            try:
                server.start()
                site.select_theme(theme)
                site.run_php("update_option('test_page_timeout', 30);")
                store = Store(site, server, chromium)
                store.theme = theme
                store.upload_plugin()
                yield store
                assert [line for line in site.read_debug_log().splitlines() if "shoprec" in line.lower()] == []
                assert [stack for stack in store.script_errors if "shoprec" in stack] == []
            finally:
                server.stop()
                for context in chromium.contexts:
                    context.close()

    return start
