"""The disk cache of compiled kernels. A stale, damaged or unwritable cache only costs a compilation.

numba's own cache misses a change to a helper's file, and fails on a damaged file or a full disk. This one
uses numba's internals, so any exception in it counts as a cache miss.

Compilation freezes every helper and constant that a kernel reads. The cache key hashes the sources of
`HASHED_PACKAGES`, so all of those must be defined there. tests/nn/test_cache_key.py checks that they are.
"""

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

HASHED_PACKAGES = ("nn", "optimizers")
VERSIONED_LIBRARIES = (llvmlite, numba, np)  # the key holds their versions instead of their sources

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
_MAX_UNUSED_SECONDS = 30 * 24 * 3600  # after which the directory of another key is removed
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_KEY_LENGTH = 16  # hexadecimal digits


def hash_sources(paths: Iterable[Path]) -> bytes:
    """Return a digest of the names and contents of the files at `paths`, in any order."""
    digest = hashlib.sha256()
    for path in sorted(paths):
        digest.update(os.fsencode(path.name))
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.digest()


HASHED_SOURCES = frozenset(
    path.resolve() for package in HASHED_PACKAGES for path in (_PACKAGE_DIRECTORY / package).rglob("*.py")
)
# Computed on import, so that code which is already loaded is not saved under the key of a later edit.
_SOURCE_DIGEST = hash_sources(HASHED_SOURCES)


class KernelCache:
    """The cache file of one kernel in one precision: a checksum, then the code as numba serialises it.

    It implements the interface of a numba dispatcher's cache. A function whose source file is not in
    `HASHED_SOURCES` is never saved or loaded, because an edit to it would not change the key.
    """

    cache_path = None  # required by numba's interface

    def __init__(self, function: Callable[..., Any], dtype: np.dtype) -> None:
        self._filename = f"{function.__module__}.{function.__name__}.{dtype.name}"
        self._is_cacheable = Path(function.__code__.co_filename).resolve() in HASHED_SOURCES

    def is_saved(self) -> bool:
        """Return whether the kernel has a file under the current key."""
        with suppress(Exception):
            codegen = numba.core.registry.cpu_target.target_context.codegen()
            return self._is_cacheable and self._get_path(codegen).is_file()
        return False

    def load_overload(self, _signature: Any, target_context: Any) -> Any:
        """Return numba's compile result from the file, or None on a cache miss."""
        if not self._is_cacheable:
            return None
        with suppress(Exception):
            path = self._get_path(target_context.codegen())
            content = path.read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                with suppress(OSError):
                    os.utime(path.parent)  # marks the directory as in use
                state = numba.core.serialize.loads(payload)
                return numba.core.compiler.CompileResult._rebuild(target_context, *state)
        return None

    def save_overload(self, _signature: Any, compile_result: Any) -> None:
        """Write `compile_result` to the file, and remove the directories of long unused keys."""
        if not self._is_cacheable:
            return
        with suppress(Exception):
            payload = numba.core.serialize.dumps(compile_result._reduce())
            path = self._get_path(compile_result.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(payload).digest() + payload)
            _remove_unused_directories(path.parent.parent)

    def _get_path(self, codegen: Any) -> Path:
        """Return the file's path. The key covers the sources, Python, the libraries and the processor."""
        versions = [library.__version__ for library in VERSIONED_LIBRARIES]
        environment = repr((sys.version, versions, codegen.magic_tuple()))
        key = hashlib.sha256(_SOURCE_DIGEST + environment.encode()).hexdigest()[:_KEY_LENGTH]
        cache_root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("bpexp"))
        return cache_root / f"kernels-{key}" / self._filename


def _remove_unused_directories(cache_root: Path) -> None:
    for directory in cache_root.glob("kernels-" + "[0-9a-f]" * _KEY_LENGTH):
        if directory.stat().st_mtime < time.time() - _MAX_UNUSED_SECONDS:
            shutil.rmtree(directory, ignore_errors=True)
