"""Benchmark session lists on a synthetic shop, against a FastAPI script around implicit's ALS with `recalculate_user`.

    python -m benchmarks.live [--events COUNT] [--keep DIRECTORY]

It also counts the errors while a run publishes, and reads the server's peak memory. It needs Linux, and `wrk` on the
PATH. All servers listen on 127.0.0.1.
"""

import argparse
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from benchmarks import live_peer
from benchmarks.generated import generate_purchases
from benchmarks.process import build_command
from benchmarks.serving import HOST, WRK_OPTIONS, fetch_json_once, start_server
from shoprec import Shop

ROUND_COUNT = 3
ROUND_SECONDS = 5
RUN_TIMEOUT_SECONDS = 1800
MAX_REQUEST_COUNT = 100_000
PURCHASE_SHARE = 0.2  # of the visits; the others are anonymous sessions of views
REQUEST_SCRIPT = """
local paths = {}
for path in io.lines("%s") do paths[#paths + 1] = path end
math.randomseed(os.time())
request = function() return wrk.format(nil, paths[math.random(#paths)]) end
done = function(summary, latency)
    local e = summary.errors
    local error_count = e.connect + e.read + e.write + e.status + e.timeout
    print("result", summary.requests, summary.duration, error_count, latency:percentile(99), latency.max)
end
"""


class LoadResult(NamedTuple):
    request_count: int
    requests_per_second: float
    error_count: int
    p99_ms: float
    max_ms: float


def generate_events(event_count: int) -> pd.DataFrame:
    """Generate visits of about five events, over one product per 50 events."""
    events = generate_purchases(event_count, seed=1, item_count=event_count // 50)
    visits = events.groupby("user_id").cumcount() // 8
    visit_codes = events.groupby(["user_id", visits]).ngroup()
    is_purchase = np.random.default_rng(1).random(visit_codes.max() + 1)[visit_codes] < PURCHASE_SHARE
    start_times = events["time"].groupby(visit_codes).transform("min")
    visit_ids = "visit-" + visit_codes.astype(str)
    return events.assign(
        time=start_times + pd.to_timedelta(events.groupby(visit_codes).cumcount(), "min"),
        event=np.where(is_purchase, "purchase", "view"),
        session_id=visit_ids,
        order_id=visit_ids.where(is_purchase),
        user_id=events["user_id"].where(is_purchase),
    )


def build_products(events: pd.DataFrame) -> pd.DataFrame:
    item_ids = events["item_id"].drop_duplicates()
    return pd.DataFrame({"item_id": item_ids, "price": 9.5, "currency": "EUR"}).assign(
        title="Synthetic " + item_ids,
        category="Category " + (item_ids.str.removeprefix("product-").astype(int) // 250).astype(str),
        url="https://shop.example/products/" + item_ids,
        image_url="https://shop.example/images/" + item_ids + ".jpg",
    )


def sample_request_paths(events: pd.DataFrame) -> list[str]:
    """Return, for each of a sample of the events, a request with its session up to that event."""
    last_events = events.assign(length=events.groupby("session_id").cumcount() + 1).sample(
        min(len(events), MAX_REQUEST_COUNT), random_state=1
    )
    sessions = events[events["session_id"].isin(last_events["session_id"])].groupby("session_id")["item_id"].agg(list)
    return [
        "/api/session?" + urlencode({"item": sessions[session_id][:length]}, doseq=True)
        for session_id, length in zip(last_events["session_id"], last_events["length"], strict=True)
    ]


def start_load(port: int, script_path: Path, seconds: int) -> subprocess.Popen[str]:
    options = [*WRK_OPTIONS, f"-d{seconds}s", "-s", str(script_path)]
    return subprocess.Popen(["wrk", *options, f"http://{HOST}:{port}"], stdout=subprocess.PIPE, text=True)


def read_load_result(process: subprocess.Popen[str]) -> LoadResult:
    request_count, duration, error_count, p99, maximum = map(float, process.communicate()[0].split()[-5:])
    return LoadResult(int(request_count), 1e6 * request_count / duration, int(error_count), p99 / 1e3, maximum / 1e3)


def compare_throughput(ports: tuple[int, int], script_path: Path) -> str:
    """Load shoprec and the peer in alternating rounds, and format the medians. The first round is a warm-up."""
    rounds = [
        [read_load_result(start_load(port, script_path, ROUND_SECONDS)) for port in ports]
        for _ in range(1 + ROUND_COUNT)
    ]
    assert not any(result.error_count for results in rounds for result in results), rounds
    own, peer = (LoadResult(*map(median, zip(*results, strict=True))) for results in zip(*rounds[1:], strict=True))
    cells = [f"{result.requests_per_second:,.0f} a second, 99% under {result.p99_ms:.1f} ms" for result in (own, peer)]
    return (
        f"Session lists | {' | '.join(cells)} | {own.requests_per_second / peer.requests_per_second:.1f} times as many"
    )


def measure_publishing(shop: Shop, port: int, script_path: Path) -> str:
    """Load the server from before a run starts until it has served the new models for a round."""
    previous_run_id = fetch_json_once(port, "/health")["run_id"]
    with start_load(port, script_path, RUN_TIMEOUT_SECONDS) as load:
        try:
            subprocess.run(build_command(shop.folder, "run"), stdout=subprocess.DEVNULL, check=True)
            time.sleep(ROUND_SECONDS)
        finally:
            load.send_signal(signal.SIGINT)
        result = read_load_result(load)
    assert fetch_json_once(port, "/health")["run_id"] > previous_run_id, "the run did not publish"
    return f"During a run | {result.error_count} errors in {result.request_count:,} | | slowest {result.max_ms:.0f} ms"


def read_peak_megabytes(process: subprocess.Popen[bytes]) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=1_000_000, help="the shop has one product per 50 events")
    parser.add_argument("--keep", type=Path, help="create the shop in this directory, or reuse the one that is there")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        parser.error("install wrk first")
    events = generate_events(options.events)
    products, paths = build_products(events), sample_request_paths(events)
    with TemporaryDirectory() as temp_directory:
        shop = Shop(options.keep or Path(temp_directory, "shop"))
        if not shop.database.exists():
            shop.import_files(products, events)
            shop.run()
        peer_path, script_path = Path(temp_directory, "peer.pickle"), Path(temp_directory, "sessions.lua")
        live_peer.train_model(events, products, peer_path)
        script_path.with_suffix(".txt").write_text("\n".join(paths))
        script_path.write_text(REQUEST_SCRIPT % script_path.with_suffix(".txt"))
        with (
            start_server(*build_command(shop.folder, "serve", "--no-schedule")) as (port, server),
            start_server(sys.executable, "-m", live_peer.__name__, peer_path) as (peer_port, peer_server),
        ):
            for body in (fetch_json_once(port, paths[0]), fetch_json_once(peer_port, paths[0])):
                assert len(body["items"]) == live_peer.LIST_LENGTH and not body.get("fallback"), body
            print(f"{len(events):,} events, {len(products):,} products\n")
            print("| Measure | shoprec | implicit and FastAPI | |\n|---|---|---|---|")
            print(f"| {compare_throughput((port, peer_port), script_path)} |", flush=True)
            print(f"| {measure_publishing(shop, port, script_path)} |")
            print(f"| Peak memory | {read_peak_megabytes(server)} MB | {read_peak_megabytes(peer_server)} MB | |")


if __name__ == "__main__":
    main()
