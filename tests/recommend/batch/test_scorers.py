"""Scoring on a real Dask cluster of two worker processes, on loopback."""

import os
import signal
import socket
from itertools import count

import pytest
from distributed import Client, LocalCluster

from shoprec.errors import ShoprecError
from shoprec.recommend.batch import personal, scorers
from tests.helpers.shops import dump_tables, write_settings

LIST_TABLES = ("recommendations", "similar_items")


@pytest.fixture
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster


def run_on_cluster(shop, address, model="item-cf"):
    write_settings(shop, model=model)
    path = shop.folder / "shoprec.toml"
    path.write_text(path.read_text().replace("[recommend]", f'[recommend]\ndask_scheduler = "{address}"'))
    shop.run()


def test_lists_equal_the_local_ones_although_a_worker_is_killed(published_shop, cluster, monkeypatch):
    monkeypatch.setattr(personal, "CHUNK_SIZE", 4)
    write_settings(published_shop, model="auto")
    published_shop.run()
    expected = dump_tables(published_shop, LIST_TABLES)
    wait_for_result, call_numbers, killed_pids = scorers._wait_for_result, count(), []

    def kill_worker_and_wait(client, future):
        result = wait_for_result(client, future)
        if next(call_numbers) == 0:
            (address,) = client.who_has([future])[future.key]
            killed_pids.append(client.run(os.getpid, workers=[address])[address])
            os.kill(killed_pids[0], signal.SIGKILL)
        return result

    monkeypatch.setattr(scorers, "_wait_for_result", kill_worker_and_wait)
    run_on_cluster(published_shop, cluster.scheduler_address, "auto")

    assert killed_pids and next(call_numbers) > 4
    assert dump_tables(published_shop, LIST_TABLES) == expected
    with Client(cluster) as client:
        assert killed_pids[0] not in client.run(os.getpid).values()


def test_unreachable_scheduler_leaves_the_published_lists(published_shop, monkeypatch):
    monkeypatch.setattr(scorers, "CONNECT_TIMEOUT_SECONDS", 0.3)
    expected = dump_tables(published_shop, LIST_TABLES)
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}"
        with pytest.raises(ShoprecError, match=f"The Dask cluster at {address} cannot score"):
            run_on_cluster(published_shop, address)
    assert dump_tables(published_shop, LIST_TABLES) == expected


def test_cluster_without_workers_is_an_error(published_shop, monkeypatch):
    monkeypatch.setattr(scorers, "WORKER_TIMEOUT_SECONDS", 0.3)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        pytest.raises(ShoprecError, match=r"cannot score.*workers"),
    ):
        run_on_cluster(published_shop, cluster.scheduler_address)
