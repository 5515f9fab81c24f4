"""Benchmark durable events with 32 clients against a FastAPI script that commits each request, and during a run.

    python -m benchmarks.events [ORDER_LINES] [--seconds N] [--directory PATH]

The shop is synthetic, and both servers listen on 127.0.0.1. The ratio depends on the disk's fsync latency.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.generated import generate_purchases
from benchmarks.process import build_command
from benchmarks.serving import HOST, TOKEN, fetch_json_once, start_server
from shoprec import Shop

CLIENT_COUNT = 32
ROUND_COUNT = 3
BATCH_LENGTHS = (1, 10)
VIEWS_PER_SESSION = 8
REQUEST_INTERVAL_DURING_RUN_SECONDS = 0.03  # per client, which leaves the run most of the CPU


class LoadGenerator:
    """Posts distinct views over persistent connections, and counts the events that each port acknowledges."""

    def __init__(self, item_ids: list[str]) -> None:
        self.item_ids = item_ids
        self.acknowledged_counts: Counter[int] = Counter()
        self.error_count = 0

    def send_load(self, port: int, batch_length: int, is_done: Callable[[], bool], interval: float = 0) -> list[float]:
        """Run every client until `is_done()`, and return the latency of each acknowledged request."""
        latencies: list[float] = []

        async def run_client() -> None:
            reader, writer = await asyncio.open_connection(HOST, port)
            requests = self._generate_requests(batch_length)
            while not is_done():
                start_time = time.perf_counter()
                writer.write(next(requests))
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
                if head.startswith(b"HTTP/1.1 202"):
                    latencies.append(time.perf_counter() - start_time)
                else:
                    self.error_count += 1
                if interval:
                    await asyncio.sleep(interval)
            writer.close()

        async def run_clients() -> None:
            await asyncio.gather(*(run_client() for _ in range(CLIENT_COUNT)))

        asyncio.run(run_clients())
        self.acknowledged_counts[port] += batch_length * len(latencies)
        return latencies

    def measure_rate(self, port: int, batch_length: int, seconds: float) -> float:
        start_time = time.perf_counter()
        latencies = self.send_load(port, batch_length, lambda: time.perf_counter() > start_time + seconds)
        return batch_length * len(latencies) / (time.perf_counter() - start_time)

    def _generate_requests(self, batch_length: int) -> Iterator[bytes]:
        head = f"POST /api/events HTTP/1.1\r\nHost: {HOST}\r\nAuthorization: Bearer {TOKEN}\r\n"
        views = self._generate_views()
        while True:
            body = json.dumps([next(views) for _ in range(batch_length)])
            yield f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()

    def _generate_views(self) -> Iterator[dict[str, str]]:
        while True:
            session_id = random.randbytes(8).hex()
            for item_id in random.choices(self.item_ids, k=VIEWS_PER_SESSION):
                yield {
                    "event_id": random.randbytes(8).hex(),
                    "event": "view",
                    "item_id": item_id,
                    "session_id": session_id,
                }


def measure_fsync_ms(directory: Path) -> float:
    durations = []
    with (directory / "fsync").open("wb", buffering=0) as file:
        for _ in range(100):
            file.write(bytes(4096))
            start_time = time.perf_counter()
            os.fsync(file.fileno())
            durations.append(time.perf_counter() - start_time)
    return 1000 * median(durations)


def benchmark_rates(load: LoadGenerator, ports: tuple[int, int], seconds: float) -> Iterator[str]:
    for batch_length in BATCH_LENGTHS:
        rounds = [[load.measure_rate(port, batch_length, seconds) for port in ports] for _ in range(ROUND_COUNT)]
        rate, baseline = map(median, zip(*rounds, strict=True))
        yield f"Events/s, {batch_length} per request | {rate:,.0f} | {baseline:,.0f} | {rate / baseline:.1f} times"


def benchmark_run(load: LoadGenerator, shop: Shop, port: int) -> str:
    """Send events for the duration of a run, and then count them in the facts after another run."""
    previous_run_id = fetch_json_once(port, "/health")["run_id"]
    with subprocess.Popen(build_command(shop.folder, "run"), stdout=subprocess.DEVNULL) as run:
        latencies = load.send_load(port, 1, lambda: run.poll() is not None, REQUEST_INTERVAL_DURING_RUN_SECONDS)
    assert fetch_json_once(port, "/health")["run_id"] > previous_run_id, "the run did not publish"
    shop.run()
    stored_count = shop.query("select count(*) from events where event = 'view'").iat[0, 0]
    return (
        f"During a run | {len(latencies):,} events, slowest {1000 * max(latencies):.0f} ms | | In all:"
        f" {load.error_count} errors, {load.acknowledged_counts[port]:,} acknowledged, {stored_count:,} in the facts"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("order_lines", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--seconds", type=float, default=2, help="the duration of each round")
    parser.add_argument("--directory", help="a directory on the disk to measure; default: the temporary directory")
    options = parser.parse_args()
    random.seed(1)
    with TemporaryDirectory(dir=options.directory) as directory:
        shop, orders = Shop(directory), generate_purchases(options.order_lines, seed=1)
        shop.import_files(orders)
        shop.run()
        load = LoadGenerator(orders["item_id"].tolist())
        baseline_command = (sys.executable, "-m", "benchmarks.events_baseline", shop.folder / "baseline.db")
        with (
            start_server(*build_command(shop.folder, "serve", "--no-schedule")) as (port, _),
            start_server(*baseline_command) as (baseline_port, _),
        ):
            print(f"An fsync takes {measure_fsync_ms(shop.folder):.2f} ms.\n")
            print("| Measure | shoprec | Baseline | |\n|---|---|---|---|")
            for table_row in benchmark_rates(load, (port, baseline_port), options.seconds):
                print(f"| {table_row} |", flush=True)
            print(f"| {benchmark_run(load, shop, port)} |")


if __name__ == "__main__":
    main()
