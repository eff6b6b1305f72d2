"""Kernel calls that Ctrl-C can interrupt. Python handles a signal only between calls of compiled code."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

TIME_SLICE_SECONDS = 0.1  # the target interval between returns to Python

_CALL_OVERHEAD_SECONDS = 2e-6
_OPERATIONS_PER_SECOND = 2e10
_OPERATIONS_PER_ROW_AND_WEIGHT = 20

# Thread time excludes waits for the GIL, but on Windows its resolution is only 16 ms.
_read_clock = time.perf_counter if sys.platform == "win32" else time.thread_time


def estimate_max_pass_seconds(row_count: int, weight_count: int, gauss_newton_size: int = 0) -> float:
    """Return a pessimistic time for one pass over the rows, with a Gauss-Newton matrix of the given order."""
    pass_operations = row_count * weight_count * (_OPERATIONS_PER_ROW_AND_WEIGHT + gauss_newton_size)
    factorisation_operations = gauss_newton_size**3
    return _CALL_OVERHEAD_SECONDS + (pass_operations + factorisation_operations) / _OPERATIONS_PER_SECOND


def call_interruptibly(
    kernel: Callable[..., Any], arguments: tuple[Any, ...], expected_seconds: float
) -> tuple[Any, float]:
    """Return the result of `kernel(*arguments)` and its duration in seconds.

    If `expected_seconds` exceeds a time slice, the call runs on another thread while this one waits.
    """

    def call_and_measure() -> tuple[Any, float]:
        start_time = _read_clock()
        result = kernel(*arguments)
        return result, _read_clock() - start_time

    if expected_seconds <= TIME_SLICE_SECONDS:
        return call_and_measure()
    executor = ThreadPoolExecutor(max_workers=1)
    future = executor.submit(call_and_measure)
    executor.shutdown(wait=False)
    # On Windows, a wait without a timeout ignores Ctrl-C.
    while wait([future], timeout=TIME_SLICE_SECONDS).not_done:
        pass
    return future.result()
