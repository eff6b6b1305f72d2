import shutil

import numpy as np
import pandas as pd
import pytest

from bpexp.storage.sweep_directory import SweepDirectory
from tests.report.helpers import SPECIAL_COLUMN_NAMES, run_sweep


@pytest.fixture(scope="session")
def regression_sweep(tmp_path_factory):
    """Two targets and two swept keys. Only the first input matters, and every name needs escaping."""
    directory = tmp_path_factory.mktemp("regression")
    x = np.random.default_rng(0).random((120, 3))
    values = np.column_stack([x, 10 + 5 * x[:, 0] ** 2, 2 - np.sin(2 * x[:, 0])])
    data_path = directory / "a & b.csv"
    pd.DataFrame(values, columns=SPECIAL_COLUMN_NAMES).to_csv(data_path, index=False)
    overrides = ("net.hidden=2,4", "algo=lm,scg", "data.target=[4,5]", "train.epochs=30")
    return run_sweep(directory, f"data.path={data_path}", *overrides)


@pytest.fixture(scope="session")
def digits_sweep(tmp_path_factory):
    return run_sweep(tmp_path_factory.mktemp("digits"), "net.hidden=4,6,8", "train.epochs=20")


@pytest.fixture(scope="session")
def xor_sweep(tmp_path_factory):
    """The sweep whose report is the fastest to write."""
    return run_sweep(tmp_path_factory.mktemp("xor"), "data=xor", "repeats=1")


@pytest.fixture
def sweep_copy(xor_sweep, tmp_path):
    """A copy of `xor_sweep` that a test may modify."""
    return SweepDirectory(shutil.copytree(xor_sweep.path, tmp_path / "moved 100%"))
