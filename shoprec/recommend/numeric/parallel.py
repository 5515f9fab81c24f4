"""Thread-parallel execution over chunks."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TypeVar

import numba
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


def get_thread_count() -> int:
    """Return the number of usable cores, respecting a container's CPU limit and NUMBA_NUM_THREADS."""
    return int(min(cpu_count(), numba.config.NUMBA_NUM_THREADS))


def map_chunks(
    function: Callable[[int, int], Result], count: int, chunk_size: int, thread_count: int = 0
) -> list[Result]:
    """Call `function(start, stop)` for the chunks of `range(count)`, and return the results in order.

    `thread_count` defaults to the number of cores.
    """
    starts = range(0, count, chunk_size)
    if len(starts) <= 1:
        return [function(0, count)]
    with (
        _get_pool_controller(len(sys.modules)).limit(limits=1),
        ThreadPoolExecutor(thread_count or get_thread_count()) as pool,
    ):
        return list(pool.map(lambda start: function(start, min(start + chunk_size, count)), starts))


def run_parallel(*calls: Callable[[], Result]) -> list[Result]:
    """Run `calls` on all cores, and return their results in order."""
    return map_chunks(lambda index, _: calls[index](), len(calls), 1)


@lru_cache(maxsize=1)
def _get_pool_controller(module_count: int) -> ThreadpoolController:
    """Find the native libraries' thread pools. The search is slow, so it is repeated only if `module_count` changes."""
    return ThreadpoolController()
