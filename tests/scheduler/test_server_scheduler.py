import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from shoprec.errors import BusyError
from shoprec.pipeline import lock
from shoprec.pipeline.lock import ProcessLock, is_scheduler_running
from shoprec.scheduler import server
from shoprec.scheduler.daemon import Daemon
from shoprec.scheduler.server import ServerScheduler
from shoprec.store.connection import open_write_connection
from tests.helpers.shops import import_csv, query_rows, wait_until, write_settings

LEAP_DAY_SCHEDULE = '[schedule]\ncron = "0 0 29 2 *"\n'


@pytest.fixture
def overdue_shop(published_shop):
    with open_write_connection(published_shop.database) as db:
        db.execute("update runs set started_at = datetime('now', '-9 years')")
    write_settings(published_shop, LEAP_DAY_SCHEDULE)
    return published_shop


def test_simultaneous_schedulers_run_a_due_job_once(overdue_shop, monkeypatch):
    monkeypatch.setattr(server, "GRACE_PERIOD", timedelta(0))
    schedulers = [
        ServerScheduler(overdue_shop.folder),
        ServerScheduler(overdue_shop.folder),
        Daemon(overdue_shop.folder),
    ]
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(Daemon._run_if_due, schedulers)) == [False, False, True]
    assert not any(map(Daemon._run_if_due, schedulers))
    assert query_rows(overdue_shop, "select status from runs where run_id > 1") == [("succeeded",)]


def test_server_gives_way_to_a_daemon_and_to_its_setting(shop):
    scheduler, server_lock = ServerScheduler(shop.folder), ProcessLock(shop.folder, lock.SERVER_LOCK_NAME)

    def wait_for_lock(is_held):
        scheduler.request_reload()
        wait_until(lambda: server_lock.is_held() == is_held)

    with scheduler.run_in_background():
        wait_for_lock(True)
        with ProcessLock(shop.folder, lock.DAEMON_LOCK_NAME).acquire("daemon"):
            wait_for_lock(False)
            assert is_scheduler_running(shop.folder)
        wait_for_lock(True)
        write_settings(shop, "[serve]\nschedule = false\n")
        wait_for_lock(False)
        assert not is_scheduler_running(shop.folder)
    assert not shop.database.exists()


def test_due_time_leaves_a_crontab_the_lead_and_skips_an_empty_shop(shop):
    write_settings(shop, LEAP_DAY_SCHEDULE)
    scheduler = ServerScheduler(shop.folder)
    now = scheduler.started_at
    assert scheduler._get_due_time(now).timetuple()[1:3] == (2, 29)
    import_csv(shop, "user_id,item_id\nu1,A\n")
    assert scheduler._get_due_time(now) == now + server.GRACE_PERIOD
    assert scheduler._get_due_time(later := now + timedelta(minutes=1)) == later

    with open_write_connection(shop.database) as db:
        db.execute("insert into runs (started_at, status) values ('2096-01-01 00:00:00', 'succeeded')")
    expected_time = datetime(2096, 2, 29, tzinfo=UTC) + server.GRACE_PERIOD
    assert scheduler._get_due_time(datetime(2096, 2, 29, tzinfo=UTC)) == expected_time


def test_command_queues_only_behind_a_servers_job(shop, monkeypatch, caplog):
    monkeypatch.setattr(lock, "ACQUIRE_TIMEOUT_SECONDS", 0.05)
    caplog.set_level(logging.INFO, "shoprec")
    with ThreadPoolExecutor(1) as pool, ProcessLock(shop.folder, lock.DISPATCH_LOCK_NAME).acquire("serve"):
        with ProcessLock(shop.folder).acquire("run"):
            assert isinstance(pool.submit(import_csv, shop, "item_id\nA\n").exception(), BusyError)
            with ProcessLock(shop.folder, lock.SERVER_LOCK_NAME).acquire("serve"):
                result = pool.submit(import_csv, shop, "item_id\nA\n")
                wait_until(lambda: "Waiting for" in caplog.text)
        assert result.result().added == {"product": 1}
