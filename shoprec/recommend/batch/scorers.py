"""Where a run's queries are scored: in this process, or on a Dask cluster."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple
from warnings import catch_warnings

from shoprec.errors import ShoprecError
from shoprec.messages import cluster as messages
from shoprec.recommend.models.base import QueryBatch, Recommender
from shoprec.recommend.rules.candidates import Candidates

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_TIMEOUT_SECONDS = 10
WORKER_TIMEOUT_SECONDS = 60  # for a cluster without workers to get one
POLL_INTERVAL_SECONDS = 1
TASKS_PER_THREAD = 2  # so that a worker has its next task while a result is in transit


class Scorer(NamedTuple):
    """A blocking, thread-safe `Recommender.score`, and how many calls it can serve at once."""

    score_queries: Callable[[QueryBatch], Candidates]
    concurrency: int = 0  # 0 is the number of local cores


@contextmanager
def open_scorer(model: Recommender, scheduler_address: str | None) -> Iterator[Scorer]:
    """Yield a scorer that runs `model` on the cluster of `scheduler_address`, or in this process if that is None."""
    if scheduler_address is None:
        yield Scorer(model.score)
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ShoprecError(messages.DASK_MISSING()) from None
    try:
        with Client(scheduler_address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, WORKER_TIMEOUT_SECONDS)
            # The scheduler can repeat a task after a worker dies. It could not restore scattered data.
            with catch_warnings(action="ignore", category=UserWarning):  # Dask warns of a large task.
                remote_model = client.submit(_load_model, pickle.dumps(model), version("shoprec"), pure=False)

            def score_queries(queries: QueryBatch) -> Candidates:
                return _wait_for_result(client, client.submit(type(model).score, remote_model, queries, pure=False))

            yield Scorer(score_queries, TASKS_PER_THREAD * sum(client.nthreads().values()))
    except (OSError, ValueError, ImportError, CancelledError, KilledWorker) as error:
        raise ShoprecError(messages.CLUSTER_FAILED(address=scheduler_address, error=str(error))) from error


def _load_model(content: bytes, expected_version: str) -> Recommender:
    if (worker_version := version("shoprec")) != expected_version:
        raise ValueError(f"a worker has shoprec {worker_version}, expected {expected_version}")
    model: Recommender = pickle.loads(content)
    return model


def _wait_for_result(client: "Client", future: "Future[Candidates]") -> Candidates:
    """Return the result, or raise `TimeoutError` if no worker remains. Dask itself would wait forever."""
    while True:
        try:
            return future.result(POLL_INTERVAL_SECONDS)
        except TimeoutError:
            client.wait_for_workers(1, WORKER_TIMEOUT_SECONDS)
