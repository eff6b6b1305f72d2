"""A memory-bounded cache that threads share."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any


class ThreadSafeLRUCache:
    """Computes each value once, however many threads request it.

    The least recently used entries are evicted beyond `max_bytes`. The latest entry is always kept.
    """

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._total_bytes = 0
        self._entries: OrderedDict[Hashable, tuple[Future[Any], int]] = OrderedDict()
        self._lock = threading.Lock()

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T], size_bytes: int) -> T:
        """Return the value for `key`, calling `compute` if it is absent. An exception is cached too."""
        with self._lock:
            is_new = key not in self._entries
            if is_new:
                self._entries[key] = Future(), size_bytes
                self._total_bytes += size_bytes
            self._entries.move_to_end(key)
            future: Future[T] = self._entries[key][0]
            self._trim_entries()
        if is_new:
            try:
                future.set_result(compute())
            except BaseException as error:
                future.set_exception(error)
        return future.result()

    def _trim_entries(self) -> None:
        while self._total_bytes > self._max_bytes and len(self._entries) > 1:
            _, (_, evicted_bytes) = self._entries.popitem(last=False)
            self._total_bytes -= evicted_bytes
