"""A reusable array per thread, so that the cost of one query does not grow with the catalog."""

from threading import local

import numpy as np

from shoprec.recommend.numeric.arrays import IntArray

_thread_state = local()


def get_scratch_array(item_count: int) -> IntArray:
    """Return this thread's zeroed int32 array. Its last element belongs to no item, and receives the padding item -1.

    A kernel that writes to it must zero it again before returning.
    """
    array: IntArray | None = getattr(_thread_state, "array", None)
    if array is None or len(array) <= item_count:
        array = _thread_state.array = np.zeros(item_count + 1, np.int32)
    return array
