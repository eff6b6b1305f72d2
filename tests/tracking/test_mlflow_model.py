"""A sweep's model, loaded by MLflow."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.storage.model_store import repair_mlflow_package
from bpexp.tracking.store import TrackingStore
from tests.tracking.helpers import FORMAT_1_DIRECTORY, fetch_recommended_run, log_in_process


def test_model_loads_from_directory_and_from_run(sweep_path, training_frame, monkeypatch):
    log_in_process(sweep_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", TrackingStore(sweep_path.parent).uri)
    inputs = training_frame[["b", "a"]].head().assign(a=[1, 0, -1, 0, 2], b=[0.5, None, 0, 0, 0])
    run_id = fetch_recommended_run(sweep_path).info.run_id
    for model_uri in (str(sweep_path / "model"), f"runs:/{run_id}/model"):
        model = mlflow.pyfunc.load_model(model_uri)
        np.testing.assert_array_equal(model.predict(inputs), bpexp.load(sweep_path).predict(inputs))
    assert model.metadata.get_input_schema().input_names() == ["a", "b"]
    with pytest.raises(ValueError, match="a takes numbers"):
        model.predict({"a": "abc", "b": 1})
    with pytest.raises(mlflow.MlflowException, match="missing inputs"):
        model.predict({"a": 1})


@pytest.mark.parametrize("name", ["grades", "sales", "pixels"])
def test_format_1_model_loads_before_and_after_repair(name, tmp_path):
    (fixture_path,) = FORMAT_1_DIRECTORY.glob(f"*-{name}")
    model_directory = shutil.copytree(fixture_path, tmp_path / name) / "model"
    inputs = pd.read_csv(FORMAT_1_DIRECTORY / f"predicted/{name}.csv")
    expected = mlflow.pyfunc.load_model(model_directory).predict(inputs)
    np.testing.assert_array_equal(bpexp.load(model_directory.parent).predict(inputs), expected)
    repair_mlflow_package(model_directory)  # as `resume` does
    np.testing.assert_array_equal(mlflow.pyfunc.load_model(model_directory).predict(inputs), expected)
    requirements = (model_directory / "requirements.txt").read_text()
    assert "bpexp" not in requirements
    assert f"numpy=={np.__version__}" in requirements
    for file_name in ("model.json", "networks.npz"):
        assert (model_directory / file_name).read_bytes() == (fixture_path / "model" / file_name).read_bytes()


@pytest.mark.slow
def test_model_predicts_without_bpexp_installed(sweep_path):
    """With -S, Python finds the libraries on PYTHONPATH, but not an editable install."""
    script = (
        "import importlib.util, sys, mlflow.pyfunc\n"
        "assert not getattr(importlib.util.find_spec('bpexp'), 'origin', None)\n"
        "print(mlflow.pyfunc.load_model(sys.argv[1]).predict({'a': 0.5, 'b': 1}).tolist())"
    )
    environment = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")}
    command = [sys.executable, "-S", "-c", script, sweep_path / "model"]
    stdout = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(stdout) == bpexp.load(sweep_path).predict({"a": 0.5, "b": 1}).tolist()
