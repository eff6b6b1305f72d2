import sys

import pytest

from bpexp.plugins.registration import load_plugin_files
from tests.plugins.conftest import clear_plugin_registries
from tests.storage.stored_sweeps import PLUGIN_PATH, copy_fixture


@pytest.fixture
def restore_sweep(tmp_path, monkeypatch):
    """A function that copies a stored sweep into runs/, registers its plug-ins, and returns its path."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def restore_by_name(name):
        if name == "plugin":
            load_plugin_files([PLUGIN_PATH])
        return copy_fixture(name, tmp_path / "runs")

    yield restore_by_name
    clear_plugin_registries()
