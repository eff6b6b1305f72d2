import time
from concurrent.futures import ThreadPoolExecutor

from bpexp.common.cache import ThreadSafeLRUCache


def test_concurrent_requests_share_one_value():
    cache = ThreadSafeLRUCache(max_bytes=10)

    def create_value():
        time.sleep(0.02)
        return object()

    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda _: cache.get_or_compute("key", create_value, size_bytes=1), range(4)))
    assert len(set(values)) == 1


def test_least_recently_used_entry_is_evicted():
    cache = ThreadSafeLRUCache(max_bytes=2)
    values = {key: cache.get_or_compute(key, object, size_bytes=1) for key in "abac"}
    assert cache.get_or_compute("a", object, size_bytes=1) is values["a"]
    assert cache.get_or_compute("b", object, size_bytes=1) is not values["b"]
