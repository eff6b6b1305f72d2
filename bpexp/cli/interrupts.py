"""Prompt handling of Ctrl-C during long calls into compiled code."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from bpexp.common.deadline import raise_in_thread

# The JIT compiler recurses deeply, and some systems give a thread a small stack.
_STACK_SIZE_BYTES = 16 << 20
_POLL_INTERVAL_SECONDS = 0.2
_CLEANUP_TIMEOUT_SECONDS = 1


def run_interruptibly[T](function: Callable[[], T]) -> T:
    """Return `function()`, called on another thread.

    Python handles Ctrl-C only on the main thread and between calls, so that thread does nothing but wait.
    """
    result: Future[T] = Future()
    finished = threading.Event()

    def call_function() -> None:
        try:
            result.set_result(function())
        except BaseException as error:
            result.set_exception(error)
        finished.set()

    threading.stack_size(_STACK_SIZE_BYTES)
    thread = threading.Thread(target=call_function, daemon=True)
    thread.start()
    try:
        while not finished.wait(_POLL_INTERVAL_SECONDS):
            pass
    except KeyboardInterrupt:
        # Let the thread remove its temporary files, but do not wait for it to leave compiled code.
        raise_in_thread(thread, KeyboardInterrupt)
        finished.wait(_CLEANUP_TIMEOUT_SECONDS)
        raise
    return result.result()
