import errno
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from bpexp.nn import kernel_cache
from bpexp.nn.jit import Kernel

COMPILE_ALL_KERNELS = """
from numba.core import event
from tests.nn.kernel_dependencies import find_kernels

with event.install_recorder("numba:compile") as compilations:
    for kernel in find_kernels():
        assert kernel.load()
print(len(compilations.buffer))
"""


@pytest.mark.slow
def test_second_process_compiles_nothing():
    command = [sys.executable, "-c", COMPILE_ALL_KERNELS]
    project_directory = Path(__file__).parents[2]
    subprocess.run(command, cwd=project_directory, capture_output=True, check=True)
    second_run = subprocess.run(command, cwd=project_directory, capture_output=True, check=True)
    assert second_run.stdout.strip() == b"0"
    assert b"Compiling" not in second_run.stderr


def multiply_by_two(x):
    return 2.0 * x


def create_kernel():
    return Kernel(multiply_by_two, numba.float64(numba.float64))


def is_cache_miss():
    """Call a new kernel, as a new process would, and return whether it had to be compiled."""
    with numba.core.event.install_recorder("numba:compile") as compilations:
        assert create_kernel()(4.0) == 8.0
    return bool(compilations.buffer)


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    """An empty cache with a non-ASCII path, which accepts the kernels of this file."""
    directory = tmp_path / "缓存"
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(directory))
    monkeypatch.setattr(kernel_cache, "HASHED_SOURCES", {Path(__file__).resolve()})
    return directory


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda _: b"",
        lambda content: content[:-100],
        lambda content: content[:400] + bytes(400) + content[800:],
    ],
    ids=["empty", "truncated", "partly zeroed"],
)
def test_corrupt_file_is_replaced(cache_directory, corrupt):
    assert is_cache_miss()
    (path,) = cache_directory.glob("*/*")
    path.write_bytes(corrupt(path.read_bytes()))
    assert is_cache_miss()
    assert not is_cache_miss()


def test_unwritable_directory_is_a_cache_miss(cache_directory):
    cache_directory.write_bytes(b"a file at the directory's path")
    assert is_cache_miss()
    assert is_cache_miss()


@pytest.mark.usefixtures("cache_directory")
def test_full_disk_is_a_cache_miss(monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    assert is_cache_miss()


@pytest.mark.usefixtures("cache_directory")
@pytest.mark.parametrize("private_method", ["_rebuild", "_reduce"])
def test_change_in_numba_internals_is_a_cache_miss(monkeypatch, private_method):
    monkeypatch.delattr(numba.core.compiler.CompileResult, private_method)
    assert is_cache_miss()
    assert is_cache_miss()


@pytest.mark.parametrize("module_name", ["numpy", "bpexp.models.inference", "bpexp.nn.propagation"])
def test_kernel_with_unhashed_source_is_not_saved(tmp_path, monkeypatch, module_name):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(multiply_by_two, "__module__", module_name)
    assert is_cache_miss()
    assert is_cache_miss()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("cache_directory")
def test_kernel_with_unhashed_source_is_not_loaded(monkeypatch):
    assert is_cache_miss()
    assert create_kernel().is_compiled()
    monkeypatch.setattr(kernel_cache, "HASHED_SOURCES", set())
    assert not create_kernel().is_compiled()
    assert is_cache_miss()


@pytest.mark.usefixtures("cache_directory")
@pytest.mark.parametrize("library", kernel_cache.VERSIONED_LIBRARIES, ids=lambda library: library.__name__)
def test_library_upgrade_changes_the_key(monkeypatch, library):
    assert is_cache_miss()
    assert create_kernel().is_compiled()
    monkeypatch.setattr(library, "__version__", "999.0")
    assert not create_kernel().is_compiled()


def test_source_digest_depends_on_contents_and_file_boundaries(tmp_path):
    paths = [tmp_path / "first.py", tmp_path / "second.py"]

    def hash_contents(*contents):
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        return kernel_cache.hash_sources(paths)

    assert hash_contents("ab", "c") == hash_contents("ab", "c")
    assert len({hash_contents("ab", "c"), hash_contents("ab", "d"), hash_contents("a", "bc")}) == 3


def test_source_edit_recompiles_and_removes_unused_directories(cache_directory, monkeypatch):
    assert is_cache_miss()
    (unused_directory,) = cache_directory.iterdir()
    unrelated_directory = cache_directory / "kernels-of-another-program"
    unrelated_directory.mkdir()
    for directory in (unused_directory, unrelated_directory):
        os.utime(directory, (1e9, 1e9))
    for digest in (b"first edit", b"second edit"):
        monkeypatch.setattr(kernel_cache, "_SOURCE_DIGEST", digest)
        assert is_cache_miss()
    assert not unused_directory.exists()
    assert len(list(cache_directory.iterdir())) == 3
