import os

import pytest

from shoprec.errors import ShoprecError
from shoprec.messages.tasks import SERVER_STOPPED, STOPPED
from shoprec.pipeline.lock import DISPATCH_LOCK_NAME, ProcessLock
from shoprec.services.tasks.processes import call_in_process
from shoprec.services.tasks.records import MAX_STORED_TASKS, Task, TaskStore
from shoprec.services.tasks.runner import TaskRunner
from tests.helpers.mock_server import STALL, MockServer
from tests.helpers.shops import query_rows, write_settings


def test_tasks_wait_for_a_scheduled_run_and_equal_ones_merge(shop):
    runner = TaskRunner(shop.folder)
    with ProcessLock(shop.folder, DISPATCH_LOCK_NAME).acquire("daemon"):
        first, second = runner.submit_run(), runner.submit_task(Task(steps=["run"], accept=True))
        assert runner.submit_run() is first and runner.is_busy
        runner.stop_task(second.task_id, STOPPED())
        assert [task.status for task in runner.store.list_tasks()] == ["failed", "queued"]
        runner.shut_down()
    assert [task.errors for task in runner.store.list_tasks()] == [[STOPPED()], [SERVER_STOPPED()]]
    assert not (runner.is_busy or shop.database.exists())


def test_shutdown_kills_a_run_and_records_the_cause(shop):
    with MockServer() as site:
        site.routes["*"] = STALL
        write_settings(shop, f'[[sources]]\nurl = "{site.url}"\ntimeout_seconds = 600\n')
        runner = TaskRunner(shop.folder)
        task_id = runner.submit_run().task_id
        assert site.stall_started.wait(180)
        assert runner.store.load_task(task_id).progress == f"Crawling {site.url}"
        runner.shut_down()
        assert site.client_disconnected.wait(180)
    assert query_rows(shop, "select status, error from runs") == [("failed", SERVER_STOPPED())]


def test_task_of_a_dead_server_is_failed_and_old_tasks_are_deleted(shop):
    store = TaskStore(shop.folder)
    active_lock = store.add_task(active_task := Task(steps=["run"]))
    for _ in range(MAX_STORED_TASKS + 2):
        store.add_task(Task(steps=["run"])).release()
    *ended_tasks, oldest_task = store.list_tasks()
    assert oldest_task == active_task
    assert [task.errors[0].code for task in ended_tasks] == [SERVER_STOPPED.code] * MAX_STORED_TASKS
    active_lock.release()


def test_crashed_child_process_is_an_expected_error():
    with pytest.raises(ShoprecError, match="ended unexpectedly"):
        call_in_process(os._exit, 1)
