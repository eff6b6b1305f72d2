import importlib
import importlib.util
import sys

import pytest

from bpexp.common.imports import block_imports, call_after_import, defer_submodule, stub_package


@pytest.fixture(autouse=True)
def sample_package(tmp_path, monkeypatch):
    (tmp_path / "sample_package").mkdir()
    (tmp_path / "sample_package/__init__.py").write_text("VERSION = 1")
    (tmp_path / "sample_package/tools.py").write_text("VALUE = 2")
    (tmp_path / "sample_package/tools_extra.py").write_text("VALUE = 3")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    yield
    for name in [name for name in sys.modules if name.startswith("sample_package")]:
        del sys.modules[name]


def test_import_is_blocked_only_within_the_block_and_only_if_new():
    with block_imports(["sample_package", "pytest"]):
        assert importlib.import_module("pytest") is pytest
        with pytest.raises(ImportError):
            importlib.import_module("sample_package")
    assert importlib.import_module("sample_package").VERSION == 1


def test_deferred_submodule_is_imported_on_first_use():
    package = importlib.import_module("sample_package")
    defer_submodule(package, "tools")
    proxy = package.tools
    assert "sample_package.tools" not in sys.modules
    assert proxy.VALUE == 2
    assert package.tools is sys.modules["sample_package.tools"]


def test_callback_runs_once_after_the_import_and_not_after_a_search():
    versions = []
    call_after_import("sample_package", lambda module: versions.append(module.VERSION))
    assert importlib.util.find_spec("sample_package")
    assert versions == []
    importlib.import_module("sample_package")
    assert importlib.import_module("sample_package.tools").VALUE == 2
    assert versions == [1]


def test_stub_raises_when_called_and_leaves_other_modules_alone():
    stub_package("sample_package.tools")
    with pytest.raises(ImportError, match=r"sample_package\.tools\.nested\.function is a stub"):
        importlib.import_module("sample_package.tools.nested").function(1)
    assert importlib.import_module("sample_package.tools_extra").VALUE == 3
