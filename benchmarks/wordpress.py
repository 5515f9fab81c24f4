"""Measure the time that the WordPress plugin adds to a product page, on a synthetic store on loopback.

    python -m benchmarks.wordpress WORDPRESS_DIRECTORY [REQUEST_COUNT]

It needs php, MariaDB, and an installation with WooCommerce, Storefront and Twenty Twenty-Five, which it only reads.
The scenarios are interleaved. Each figure is the median difference from the same page without the plugin.
"""

import re
import sys
from contextlib import ExitStack
from io import BytesIO
from statistics import median
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import httpx

from shoprec import Shop
from shoprec.export.integrations import build_plugin_zip
from tests.helpers.shops import wait_until
from tests.helpers.wordpress import THEMES, TOKEN, ShoprecServer, WordPressSite, serve_wordpress

WARM_UP_COUNT = 3
# Applies the flags in a request's X-Scenario header, and appends the elapsed and the CPU milliseconds to the page.
TIMER_PLUGIN = """<?php
if (isset($_SERVER['HTTP_X_SCENARIO'])) {
    $flags = explode(' ', $_SERVER['HTTP_X_SCENARIO']);
    if (in_array('inactive', $flags)) {
        add_filter('option_active_plugins', fn ($plugins) => array_diff($plugins, ['shoprec/shoprec.php']));
    }
    if (in_array('uncached', $flags)) {
        $wpdb->query("DELETE FROM $wpdb->options WHERE option_name LIKE '%transient%shoprec%'");
    }
    if (in_array('related-only', $flags)) {
        add_filter('pre_option_shoprec_settings', fn () => ['placements' => ['related']]);
    }
    $readClocks = function () {
        $usage = getrusage();
        $seconds = $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'];
        return [hrtime(true) / 1e6, $seconds * 1e3 + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e3];
    };
    $start = $readClocks();
    $getDurations = fn () => array_map(fn ($before, $after) => $after - $before, $start, $readClocks());
    add_action('shutdown', fn () => vprintf('<!-- %f %f -->', $getDurations()), 0);
}
"""
RUNNING_SCENARIOS = {
    "related and bought together, requested": "uncached",
    "related and bought together, cached": "default",
    "related only, requested": "uncached related-only",
    "related only, cached": "related-only",
}
OUTAGE_SCENARIOS = {"first request": "uncached", "next 30 s": "default"}


def time_request(url: str, flags: str) -> tuple[float, float]:
    text = httpx.get(url, headers={"X-Scenario": flags}, timeout=120, trust_env=False).raise_for_status().text
    assert ("data-shoprec-list" in text) == (flags != "inactive")
    elapsed_ms, cpu_ms = re.search(r"<!-- ([\d.]+) ([\d.]+) -->$", text).groups()
    return float(elapsed_ms), float(cpu_ms)


def measure_scenarios(url: str, label: str, scenarios: dict[str, str], request_count: int) -> None:
    rounds = [
        [time_request(url, flags) for flags in ("inactive", *scenarios.values())]
        for _ in range(WARM_UP_COUNT + request_count)
    ][WARM_UP_COUNT:]
    page_ms, page_cpu_ms = (median(times[0][clock] for times in rounds) for clock in (0, 1))
    print(f"{label}. Without the plugin: {page_ms:.0f} ms, {page_cpu_ms:.0f} ms of PHP's CPU time")
    for index, name in enumerate(scenarios, 1):
        added_ms, added_cpu_ms = (median(times[index][clock] - times[0][clock] for times in rounds) for clock in (0, 1))
        print(f"  {name:<42}{added_ms:+7.1f} ms{added_cpu_ms:+7.1f} ms CPU", flush=True)


def connect_plugin(site: WordPressSite, server: ShoprecServer) -> None:
    with ZipFile(BytesIO(build_plugin_zip())) as archive:
        archive.extractall(site.directory / "wp-content/plugins")
    (site.directory / "wp-content/mu-plugins/timer.php").write_text(TIMER_PLUGIN)
    site.run_php("update_option('active_plugins', ['shoprec/shoprec.php', 'woocommerce/woocommerce.php']);")
    assert site.run_php(f"return Shoprec\\Connection::connectStore('{server.url}', '{TOKEN}', false);") is None
    wait_until(lambda: httpx.get(f"{server.url}/health", trust_env=False).is_success, 600)


def main(installation: str, request_count: str = "40") -> None:
    with TemporaryDirectory() as shop_directory, serve_wordpress(installation) as site, ExitStack() as stack:
        server = ShoprecServer(Shop(shop_directory))
        stack.callback(server.stop)
        server.start()
        connect_plugin(site, server)
        for kind, theme in THEMES.items():
            site.select_theme(kind)
            url = site.run_php(f"return get_permalink({site.product_ids['Tea 1']});")
            site.run_php("update_option('test_page_timeout', 30);")  # a timeout would measure the fallback instead
            measure_scenarios(url, f"{theme}, shoprec running", RUNNING_SCENARIOS, int(request_count))
            assert not site.run_php("delete_option('test_page_timeout'); return get_transient('shoprec_circuit_open');")
            with server.suspend():
                measure_scenarios(url, f"{theme}, shoprec hanging", OUTAGE_SCENARIOS, int(request_count) // 2)
            server.stop()
            measure_scenarios(url, f"{theme}, shoprec stopped", OUTAGE_SCENARIOS, int(request_count) // 2)
            server.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
