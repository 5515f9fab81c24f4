"""Benchmark serving on a synthetic shop of 100,000 users: lookups against Datasette, baskets, startup and publishing.

    python -m benchmarks.serving [--datasette COMMAND] [--keep DIRECTORY]

It needs `wrk` on the PATH. All servers listen on 127.0.0.1.
"""

import argparse
import json
import os
import random
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from itertools import chain
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

import pandas as pd

from benchmarks.generated import generate_purchases
from benchmarks.process import build_command, measure_command
from shoprec import Shop

USER_COUNT = 100_000
HOST = "127.0.0.1"
LOAD_CONNECTION_COUNT = 16
LOAD_ROUND_COUNT = 3
LOAD_DURATION_SECONDS = 2
BASKET_REQUEST_COUNT = 500
STARTUP_ROUND_COUNT = 7
REQUEST_TIMEOUT_SECONDS = 30
SERVER_START_TIMEOUT_SECONDS = 60
RUN_TIMEOUT_SECONDS = 600
TOKEN = secrets.token_urlsafe()
WRK_OPTIONS = ("-t1", f"-c{LOAD_CONNECTION_COUNT}", "-H", f"Authorization: Bearer {TOKEN}")

SHOPREC_PATH = "/api/recommendations?user="
DATASETTE_PATH = "/shoprec/list.json?_shape=array&user="
DATASETTE_SQL = """
    select rank, item_id, title, category, price, currency, url, image_url, reason, because_of, score
    from recommendations join products using (item_id) where user_id = :user order by rank
"""


def populate_shop(shop: Shop) -> None:
    """Import synthetic orders and publish lists with a fast model. Serving time does not depend on the model."""
    orders = generate_purchases(12 * USER_COUNT, seed=1)
    user_codes = pd.factorize(orders["user_id"])[0]
    orders = orders.assign(user_id=[f"shopper-{code}" for code in user_codes])[user_codes < USER_COUNT]
    assert orders["user_id"].nunique() == USER_COUNT
    item_ids = orders["item_id"].drop_duplicates()
    products = pd.DataFrame({"item_id": item_ids, "price": 9.5, "currency": "EUR"}).assign(
        title="Synthetic " + item_ids,
        url="https://shop.example/products/" + item_ids,
        image_url="https://shop.example/images/" + item_ids + ".jpg",
    )
    shop.folder.mkdir(parents=True, exist_ok=True)
    (shop.folder / "shoprec.toml").write_text('[recommend]\nmodel = "item-cf"\n', encoding="utf-8")
    shop.import_files(products, orders)
    shop.run()


@contextmanager
def start_server(*command: object) -> Iterator[tuple[int, subprocess.Popen[bytes]]]:
    """Run `command` on a free port, and yield the port and the process once it accepts connections."""
    with socket.create_server((HOST, 0)) as listener:
        port = listener.getsockname()[1]
    argv = [*map(str, command), "--host", HOST, "--port", str(port)]
    environment = os.environ | {"SHOPREC_TOKEN": TOKEN}
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment) as server:
        try:
            deadline = time.monotonic() + SERVER_START_TIMEOUT_SECONDS
            while time.monotonic() < deadline:
                with suppress(OSError), socket.create_connection((HOST, port)):
                    break
                time.sleep(0.1)
            yield port, server
        finally:
            server.terminate()


def open_connection(port: int) -> closing[HTTPConnection]:
    return closing(HTTPConnection(HOST, port, timeout=REQUEST_TIMEOUT_SECONDS))


def fetch_json(connection: HTTPConnection, path: str) -> Any:
    connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise HTTPException(f"GET {path} returned status {response.status}")
    return json.loads(body)


def fetch_json_once(port: int, path: str) -> Any:
    with open_connection(port) as connection:
        return fetch_json(connection, path)


def measure_throughput(port: int, path: str, temp_directory: Path) -> float:
    """Return requests per second, with a random user id appended to `path` in each request."""
    script_path = temp_directory / "random_user.lua"
    script_path.write_text(
        f'request = function() return wrk.format(nil, "{path}shopper-" .. math.random(0, {USER_COUNT - 1})) end'
    )
    options = [*WRK_OPTIONS, f"-d{LOAD_DURATION_SECONDS}s", "-s", str(script_path)]
    report = subprocess.check_output(["wrk", *options, f"http://{HOST}:{port}"], text=True)
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])


def benchmark_lookups(shop: Shop, port: int, datasette_command: str, temp_directory: Path) -> Iterator[str]:
    """Compare with a Datasette canned query on the same file, at the faster of one SQL thread and its default three."""
    metadata_path = temp_directory / "metadata.json"
    metadata_path.write_text(json.dumps({"databases": {"shoprec": {"queries": {"list": DATASETTE_SQL}}}}))
    datasette_argv = (datasette_command, "serve", shop.database, "--metadata", metadata_path)
    with (
        start_server(*datasette_argv) as (default_port, _),
        start_server(*datasette_argv, "--setting", "num_sql_threads", 1) as (single_thread_port, _),
    ):
        for user_id in ("shopper-0", f"shopper-{USER_COUNT - 1}"):
            items = fetch_json_once(port, SHOPREC_PATH + user_id)["items"]
            rows = fetch_json_once(default_port, DATASETTE_PATH + user_id)
            assert rows and all(item.items() >= row.items() for item, row in zip(items, rows, strict=True))
        targets = ((port, SHOPREC_PATH), (default_port, DATASETTE_PATH), (single_thread_port, DATASETTE_PATH))
        rounds = [[measure_throughput(*target, temp_directory) for target in targets] for _ in range(LOAD_ROUND_COUNT)]
    rate, *datasette_rates = map(median, zip(*rounds, strict=True))
    baseline = max(datasette_rates)
    yield f"List look-ups | {rate:,.0f} a second | Datasette {baseline:,.0f} | {rate / baseline:.1f} times as many"


def benchmark_baskets(shop: Shop, port: int) -> Iterator[str]:
    """Measure basket latency. Items are sampled in proportion to sales, which favors those with most neighbors."""
    sold_item_ids = shop.query("select item_id from events limit 100000")["item_id"].tolist()
    with open_connection(port) as connection:
        for basket_size in (3, 20):
            latencies_ms = []
            for _ in range(BASKET_REQUEST_COUNT):
                query_string = urlencode({"item": random.sample(sold_item_ids, basket_size)}, doseq=True)
                start_time = time.perf_counter()
                assert fetch_json(connection, f"/api/basket?{query_string}")["items"]
                latencies_ms.append(1000 * (time.perf_counter() - start_time))
            p99_ms = sorted(latencies_ms)[-BASKET_REQUEST_COUNT // 100]
            yield f"Basket of {basket_size} | median {median(latencies_ms):.1f} ms | | 99% under {p99_ms:.1f} ms"


def benchmark_publishing(shop: Shop, port: int) -> Iterator[str]:
    """Send sequential lookups for the duration of a run. A fallback or a short list counts as an error."""
    previous_run_id = fetch_json_once(port, "/health")["run_id"]
    expected_length = len(fetch_json_once(port, f"{SHOPREC_PATH}shopper-0")["items"])
    request_count = error_count = 0
    max_latency_ms = 0.0
    deadline = time.monotonic() + RUN_TIMEOUT_SECONDS
    with (
        open_connection(port) as connection,
        subprocess.Popen(build_command(shop.folder, "run"), stdout=subprocess.DEVNULL) as run_process,
    ):
        while run_process.poll() is None and (start_time := time.monotonic()) < deadline:
            try:
                body = fetch_json(connection, f"{SHOPREC_PATH}shopper-{random.randrange(USER_COUNT)}")
                error_count += body["fallback"] or len(body["items"]) != expected_length
            except (OSError, HTTPException):
                error_count += 1
                connection.close()
            request_count += 1
            max_latency_ms = max(max_latency_ms, 1000 * (time.monotonic() - start_time))
        run_process.terminate()
    assert fetch_json_once(port, "/health")["run_id"] > previous_run_id, "the run did not publish"
    yield f"During a run | {error_count} errors in {request_count:,} look-ups | | slowest {max_latency_ms:.0f} ms"


def benchmark_startup(shop: Shop) -> Iterator[str]:
    """Compare the wall time of short commands with that of importing pandas and scikit-learn."""
    commands = {
        "baseline": [sys.executable, "-c", "import pandas, sklearn"],
        "--help": build_command(shop.folder, "--help"),
        "recommend --user": build_command(shop.folder, "recommend", "--user", "shopper-1"),
    }
    rounds = [[measure_command(command)[0] for command in commands.values()] for _ in range(STARTUP_ROUND_COUNT)]
    median_seconds = dict(zip(commands, map(median, zip(*rounds, strict=True)), strict=True))
    baseline = median_seconds.pop("baseline")
    for name, seconds in median_seconds.items():
        yield f"{name} | {seconds:.2f} s | import pandas, sklearn {baseline:.2f} s | {seconds / baseline:.0%} of it"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--datasette", default=shutil.which("datasette", path=Path(sys.executable).parent) or "datasette"
    )
    parser.add_argument("--keep", type=Path, help="create the shop in this directory, or reuse the one that is there")
    options = parser.parse_args()
    if missing_tools := [tool for tool in ("wrk", options.datasette) if not shutil.which(tool)]:
        parser.error(f"install {' and '.join(missing_tools)} first")
    random.seed(1)
    with TemporaryDirectory() as temp_directory:
        shop = Shop(options.keep or Path(temp_directory) / "shop")
        if not shop.database.exists():
            populate_shop(shop)
        with start_server(*build_command(shop.folder, "serve", "--no-schedule")) as (port, _):
            print("| Measure | shoprec | Baseline | |\n|---|---|---|---|")
            for table_row in chain(
                benchmark_lookups(shop, port, options.datasette, Path(temp_directory)),
                benchmark_baskets(shop, port),
                benchmark_startup(shop),
                benchmark_publishing(shop, port),
            ):
                print(f"| {table_row} |", flush=True)


if __name__ == "__main__":
    main()
