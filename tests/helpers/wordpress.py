"""A disposable WooCommerce store on loopback, and a shoprec server beside it.

The store is a copy of an installation's code with its own MariaDB server, so the installation is only read.
"""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.helpers.shops import build_argv, wait_until

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "wordpress"
THEMES = {"classic": "storefront", "block": "twentytwentyfive"}
TOKEN = "synthetic-token-of-the-plugin"
CONFIG = """<?php
define('DB_NAME', 'test');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{socket_path}');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '{url}');
define('WP_SITEURL', WP_HOME);
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('FS_METHOD', 'direct');
define('WP_DEBUG', true);
define('WP_DEBUG_DISPLAY', false);
define('WP_DEBUG_LOG', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""


class WordPressSite:
    def __init__(self, directory, url):
        self.directory, self.url = directory, url
        self.product_ids = {}

    def run_php(self, code, is_installing=False):
        """Run `code` as the administrator, and return the value that it returns."""
        script = f"""
            {"define('WP_INSTALLING', true);" if is_installing else ""}
            $_SERVER['HTTP_HOST'] = '{self.url.removeprefix("http://")}';
            require 'wp-load.php';
            {"" if is_installing else "wp_set_current_user(1);"}
            echo "\\n", json_encode((function () {{ global $wpdb; {code} }})());
        """
        cache_directory = self.directory.parent / "opcache"
        options = ["-dmemory_limit=512M", "-dopcache.enable_cli=1", f"-dopcache.file_cache={cache_directory}"]
        result = subprocess.run(["php", *options, "-r", script], cwd=self.directory, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr + self.read_debug_log()[-3000:]
        return json.loads(result.stdout.rpartition("\n")[2])

    def read_debug_log(self):
        path = self.directory / "wp-content" / "debug.log"
        return path.read_text("utf-8") if path.exists() else ""

    def select_theme(self, kind):
        """Use the classic theme with shortcode pages and plain permalinks, or else blocks and pretty permalinks."""
        self.run_php(f"""
            switch_theme('{THEMES[kind]}');
            update_option('permalink_structure', '{"/%postname%/" if kind == "block" else ""}');
            delete_option('rewrite_rules');
            foreach (['cart', 'checkout'] as $name) {{
                add_option("test_block_$name", get_post(wc_get_page_id($name))->post_content);
                $content = '{kind}' === 'block' ? get_option("test_block_$name") : "[woocommerce_$name]";
                wp_update_post(wp_slash(['ID' => wc_get_page_id($name), 'post_content' => $content]));
            }}
        """)

    def run_queue(self):
        """Run the webhook deliveries and the plugin's actions that are pending, including those not yet due."""
        self.run_php("""
            foreach (['woocommerce-webhooks', 'shoprec'] as $group) {
                $query = ['group' => $group, 'status' => 'pending', 'per_page' => 100];
                array_map([ActionScheduler::runner(), 'process_action'], as_get_scheduled_actions($query, 'ids'));
            }
        """)


class ShoprecServer:
    """`shoprec serve` in a child process. It keeps its port when it is restarted."""

    def __init__(self, shop):
        self.shop, self.port = shop, find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process, self._stack = None, ExitStack()

    def start(self):
        argv = build_argv(self.shop, "serve", "--port", self.port)
        self.process = self._stack.enter_context(start_process(argv, SHOPREC_TOKEN=TOKEN))
        wait_until(lambda: is_listening(socket.AF_INET, ("127.0.0.1", self.port)))

    def stop(self):
        self._stack.close()

    @contextmanager
    def suspend(self):
        """Make the server accept connections and never answer."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(family, address):
    with socket.socket(family) as client:
        return client.connect_ex(address) == 0


@contextmanager
def start_process(argv, **variables):
    """Run `argv` in its own process group, which includes PHP's workers, and terminate the group on exit."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(argv, env=os.environ | variables, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def copy_code(installation, target):
    """Copy WordPress, WooCommerce and `THEMES`. `installation` holds wp-load.php, or has a subdirectory that does."""
    root = next((path.parent for pattern in ("", "*/") for path in installation.glob(f"{pattern}wp-load.php")), None)
    assert root, f"{installation} has no wp-load.php"
    for name in ("wp-admin", "wp-includes", "wp-content/plugins/woocommerce"):
        shutil.copytree(root / name, target / name)
    for name in THEMES.values():
        shutil.copytree(root / "wp-content/themes" / name, target / "wp-content/themes" / name)
    for path in [root / "index.php", *root.glob("wp-*.php")]:
        shutil.copy(path, target)
    (target / "wp-content/mu-plugins").mkdir()
    shutil.copy(FIXTURE_DIRECTORY / "must-use-plugin.php", target / "wp-content/mu-plugins")


@contextmanager
def serve_wordpress(installation):
    """Yield a `WordPressSite` with the synthetic store."""
    with TemporaryDirectory(prefix="wordpress-") as temporary_directory, ExitStack() as stack:
        directory, port = Path(temporary_directory), find_free_port()
        site, socket_path = WordPressSite(directory / "html", f"http://127.0.0.1:{port}"), directory / "mysql.sock"
        (directory / "opcache").mkdir()
        copy_code(Path(installation), site.directory)
        (site.directory / "wp-config.php").write_text(CONFIG.format(socket_path=socket_path, url=site.url))

        options = ["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={directory / 'database'}"]
        # At start-up, MariaDB deletes the temporary tables that it finds in `tmpdir`, also another server's.
        options += [f"--tmpdir={directory}", "--innodb-flush-log-at-trx-commit=0"]
        install_argv = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal"]
        subprocess.run(install_argv, check=True, capture_output=True)
        stack.enter_context(start_process(["mariadbd", *options, f"--socket={socket_path}", "--skip-networking"]))
        wait_until(lambda: is_listening(socket.AF_UNIX, str(socket_path)))
        site.run_php(f"require '{FIXTURE_DIRECTORY / 'install.php'}';", is_installing=True)
        site.product_ids = site.run_php(f"return require '{FIXTURE_DIRECTORY / 'seed.php'}';")
        (site.directory / "wp-content/debug.log").write_text("")  # WooCommerce's installation logs missing tables

        options = ["-dmemory_limit=512M", "-dopcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", site.directory]
        stack.enter_context(
            start_process(["php", *options, FIXTURE_DIRECTORY / "router.php"], PHP_CLI_SERVER_WORKERS="4")
        )
        wait_until(lambda: is_listening(socket.AF_INET, ("127.0.0.1", port)))
        yield site
