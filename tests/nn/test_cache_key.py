"""The cache key must cover every function and constant that is compiled into a cached kernel."""

import sys

import pytest

from bpexp.nn.kernel_cache import HASHED_SOURCES, VERSIONED_LIBRARIES
from bpexp.optimizers.catalogue import ALGORITHMS
from bpexp.optimizers.step_kernel import load_step_kernel
from tests.nn.kernel_dependencies import GlobalName, find_kernels, find_reachable_globals, get_source_path

VERSIONED_PACKAGES = sys.stdlib_module_names | {library.__name__ for library in VERSIONED_LIBRARIES}


@pytest.fixture(scope="module")
def kernel_functions():
    return {kernel.function for kernel in find_kernels()}


def get_global_name(function):
    return GlobalName(function.__module__, function.__name__)


def find_unhashed_globals(start, hashed_sources):
    """Return the globals that `start` reaches and whose definitions the cache key does not cover."""
    unhashed = set()
    for reached in find_reachable_globals(start):
        if reached.module_name.partition(".")[0] in VERSIONED_PACKAGES:
            continue
        # The attributes of a module object are not traced, so kernels must import names, not modules.
        if not reached.name or get_source_path(reached.module_name) not in hashed_sources:
            unhashed.add(reached)
    return unhashed


def test_kernels_reach_only_hashed_sources(kernel_functions):
    kernel_names = map(get_global_name, kernel_functions)
    unhashed_by_kernel = {name: find_unhashed_globals(name, HASHED_SOURCES) for name in kernel_names}
    assert {name: unhashed for name, unhashed in unhashed_by_kernel.items() if unhashed} == {}


def test_kernels_are_module_level_functions(kernel_functions):
    """The key does not cover a closure's variables, and a cache file is named after its function."""
    assert all(function.__qualname__ == function.__name__ for function in kernel_functions)
    assert len(set(map(get_global_name, kernel_functions))) == len(kernel_functions)


def test_search_finds_known_kernels_and_constants(kernel_functions):
    for name in filter(ALGORITHMS.is_builtin, ALGORITHMS):
        assert load_step_kernel(ALGORITHMS[name]).function in kernel_functions
    reached = set().union(
        *(find_reachable_globals(get_global_name(function)) for function in kernel_functions)
    )
    assert reached >= {
        GlobalName("bpexp.nn.thresholds", "SOFT_CLIP_LIMIT"),  # through the prediction kernel
        GlobalName("bpexp.nn.activations", "LECUN_SLOPE"),  # through two helpers
        GlobalName("bpexp.nn.microkernels", "STRIP_ROWS"),  # through an intrinsic
    }


@pytest.mark.parametrize(
    ("source", "expected_name"),
    [
        ("from {package}.outside import LIMIT\ndef kernel(): return LIMIT", "LIMIT"),
        ("from {package}.outside import LIMIT as BOUND\ndef kernel(): return BOUND", "LIMIT"),
        ("from {package}.outside import LIMIT\nA, B = 2 * LIMIT, 1\ndef kernel(): return A", "LIMIT"),
        ("from {package}.outside import LIMIT\ndef kernel(x=LIMIT): return x", "LIMIT"),
        ("from {package}.outside import LIMIT\ndef f(): return LIMIT\ndef kernel(): return f()", "LIMIT"),
        ("from {package}.outside import LIMIT\ndef f(_): return id\n@f(LIMIT)\ndef kernel(): pass", "LIMIT"),
        ("def f():\n from {package}.outside import LIMIT\n return LIMIT\ndef kernel(): return f()", "LIMIT"),
        ("from {package}.outside import helper\ndef kernel(): return helper()", "helper"),
        ("from {package} import outside\ndef kernel(): return outside.LIMIT", ""),
        ("import {package}.outside\ndef kernel(): return {package}.outside.LIMIT", ""),
    ],
    ids=[
        "constant",
        "alias",
        "derived constant",
        "default argument",
        "through a helper",
        "decorator argument",
        "local import",
        "helper",
        "module attribute",
        "dotted import",
    ],
)
def test_search_reports_unhashed_global(tmp_path, monkeypatch, source, expected_name):
    package = tmp_path.name  # unique, because imported modules are cached by name
    (tmp_path / "__init__.py").touch()
    (tmp_path / "outside.py").write_text("LIMIT = 3.0\ndef helper(): return 1.0")
    (tmp_path / "inside.py").write_text(source.format(package=package))
    monkeypatch.syspath_prepend(tmp_path.parent)
    kernel_name = GlobalName(f"{package}.inside", "kernel")
    unhashed = find_unhashed_globals(kernel_name, {(tmp_path / "inside.py").resolve()})
    assert unhashed == {GlobalName(f"{package}.outside", expected_name)}
