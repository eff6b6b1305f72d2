import sys
import textwrap

import pytest

from bpexp.common.settings import PLUGIN_CONFIGS
from bpexp.plugins.registration import REGISTRIES


def clear_plugin_registries():
    for registry in REGISTRIES.values():
        for name in registry.plugins:
            del registry[name]
        registry.plugins.clear()
    PLUGIN_CONFIGS.clear()


@pytest.fixture(autouse=True)
def unregister_plugins(monkeypatch):
    """A function that unregisters every plug-in, to simulate a new process. It also runs at teardown."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield clear_plugin_registries
    clear_plugin_registries()


@pytest.fixture
def write_plugin_file(tmp_path):
    """A function that writes two import lines and `source`, and returns the arguments that load the file."""

    def write_file(source, name="custom.py"):
        content = "import math\nimport bpexp\n" + textwrap.dedent(source)
        (tmp_path / name).write_text(content, encoding="utf-8")
        return "--plugin", name

    return write_file
