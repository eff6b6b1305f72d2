import numpy as np
import pandas as pd
import pytest

from bpexp.storage.sweep_directory import SweepDirectory


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (80, 2))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.sin(2 * x[:, 0]) + rng.normal(0, 0.1, 80)})


@pytest.fixture
def run_search(quick_sweep, write_table, frame):
    """A function that runs a tiny sweep of `frame`, or of `table`, and returns its `SweepDirectory`."""

    def run_sweep(*overrides, table=frame):
        defaults = ("algo=gd", "net.hidden=2", "train.epochs=18", "repeats=5", "baselines=none", "jobs=1")
        return SweepDirectory(quick_sweep(write_table(table), *defaults, *overrides).folder)

    return run_sweep
