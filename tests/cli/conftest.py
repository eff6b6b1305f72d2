import shutil

import pytest

import bpexp
from tests.cli.helpers import SINE_SWEEP


@pytest.fixture(scope="session")
def reference_sweep_path(tmp_path_factory):
    """A finished sweep, with its report. Tests must not modify it."""
    return bpexp.sweep(*SINE_SWEEP, f"out={tmp_path_factory.mktemp('reference')}").folder


@pytest.fixture
def sweep_path(reference_sweep_path, tmp_path):
    """A copy of the reference sweep, which is `latest` for the `command` fixture."""
    return shutil.copytree(reference_sweep_path, tmp_path / "runs" / reference_sweep_path.name)
