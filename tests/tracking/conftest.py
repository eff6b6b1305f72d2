import json
import shutil
import uuid

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.storage.checksums import update_checksums
from bpexp.tracking.environment import configure_mlflow

configure_mlflow()  # before any test imports MLflow


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """Ensure that no test reaches the developer's tracking server, or writes in the working directory."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    working_directory = tmp_path / "current"
    working_directory.mkdir()
    monkeypatch.chdir(working_directory)
    yield
    assert not list(working_directory.iterdir())


@pytest.fixture(scope="session")
def training_frame():
    """Two inputs, and two targets whose names differ only in characters that MLflow rejects in keys."""
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 80))
    return pd.DataFrame({"a": a, "b": b, "温度(℃)": np.sin(3 * a) + b, "温度[℃]": a * b})


@pytest.fixture(scope="session")
def template_sweep_path(tmp_path_factory, training_frame):
    """A finished sweep that is not logged. Tests must not modify it."""
    output_directory = tmp_path_factory.mktemp("template")
    data_path = output_directory / "table.csv"
    training_frame.to_csv(data_path, index=False)
    data_overrides = (f"data.path={data_path}", "data.target=[3,4]")
    grid_overrides = ("net.hidden=2,3,[3,2]", "algo=scg", "train.epochs=120", "repeats=3")
    return bpexp.sweep(*data_overrides, *grid_overrides, "track=false", f"out={output_directory}").folder


@pytest.fixture
def add_sweep(template_sweep_path, tmp_path):
    """A function that copies the template sweep into `tmp_path / "runs"` with a new ID."""

    def copy_template_sweep(name="sweep", delay_seconds=0, **plan_entries):
        path = shutil.copytree(template_sweep_path, tmp_path / "runs" / name)
        plan = json.loads((path / "sweep.json").read_bytes()) | plan_entries
        plan["id"] = uuid.uuid4().hex
        plan["created"] += delay_seconds
        (path / "sweep.json").write_text(json.dumps(plan))
        update_checksums(path, ["sweep.json"])
        return path

    return copy_template_sweep


@pytest.fixture
def sweep_path(add_sweep):
    return add_sweep()
