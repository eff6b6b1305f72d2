"""Deadlines on a monotonic clock, and a way to abandon a library call that outlasts one."""

import contextvars
import ctypes
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

_POLL_INTERVAL_SECONDS = 0.05


class DeadlineExceededError(Exception):
    pass


def read_clock() -> float:
    """Return the time in seconds from an arbitrary origin. Every deadline is compared with it."""
    return time.monotonic()


@dataclass(frozen=True)
class Deadline:
    end_time: float = math.inf  # by `read_clock`

    @classmethod
    def from_timeout(cls, seconds: float) -> Deadline:
        return cls(read_clock() + seconds)

    @property
    def remaining_seconds(self) -> float:
        return self.end_time - read_clock()

    def raise_if_exceeded(self) -> None:
        if self.remaining_seconds <= 0:
            raise DeadlineExceededError

    def call_function[T](self, function: Callable[[], T]) -> T:
        """Return `function()`, or raise `DeadlineExceededError` at the deadline.

        It runs on another thread, which is then abandoned, and stops when it next executes Python code. So
        `function` must not change any shared state.
        """
        if math.isinf(self.end_time):
            return function()
        self.raise_if_exceeded()
        result: Future[T] = Future()

        def set_result() -> None:
            try:
                result.set_result(function())
            except BaseException as error:
                result.set_exception(error)

        thread = threading.Thread(target=contextvars.copy_context().run, args=(set_result,), daemon=True)
        thread.start()
        try:
            while not result.done():
                self.raise_if_exceeded()
                thread.join(_POLL_INTERVAL_SECONDS)
        finally:
            if not result.done():
                raise_in_thread(thread, SystemExit)
        return result.result()


NO_DEADLINE = Deadline()


def raise_in_thread(thread: threading.Thread, exception_type: type[BaseException]) -> None:
    """Make `thread` raise `exception_type` when it next executes Python code."""
    thread_id = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread_id, ctypes.py_object(exception_type))
