"""Stored models as MLflow loads them."""

import sys
import zipfile

import mlflow.pyfunc
import numpy as np
import pytest

import bpexp
from bpexp.storage import pyfunc
from bpexp.storage.model_store import load_model
from tests.storage.stored_sweeps import FIXTURE_PATHS, NAMES_WITH_PREDICTIONS, read_recorded_inputs


@pytest.mark.parametrize("name", NAMES_WITH_PREDICTIONS)
def test_stored_model_loads_through_mlflow(name, restore_sweep, monkeypatch):
    path = restore_sweep(name)
    if name in ("yields", "faults"):  # these fixtures omit code/, whose loader is the same in all of format 2
        (FIXTURE_PATHS["blend"] / "model/code").copy(path / "model/code")
    monkeypatch.delitem(sys.modules, "bpexp_model", raising=False)
    rows = read_recorded_inputs(name)
    predictions = mlflow.pyfunc.load_model(path / "model").predict(rows)
    np.testing.assert_array_equal(predictions, bpexp.load(path).predict(rows))


@pytest.mark.usefixtures("without_report")
@pytest.mark.parametrize("name", ["made", "blend"])
def test_resume_repairs_the_mlflow_package(name, restore_sweep, command):
    path = restore_sweep(name)
    assert not pyfunc.has_mlflow_package(path / "model")
    assert command("resume", path, "track=false")[0] == 0
    assert pyfunc.has_mlflow_package(path / "model")
    assert "bpexp" not in (path / "model/requirements.txt").read_text()
    for file_name in ("summary.json", "model/model.json", "model/networks.npz"):
        assert (path / file_name).read_bytes() == (FIXTURE_PATHS[name] / file_name).read_bytes()


def test_source_archive_includes_modules_and_compiled_catalogues(tmp_path, monkeypatch):
    bundled_names = ["bpexp/locale/zh/LC_MESSAGES/bpexp.mo", "bpexp/model/storage.py"]
    for name in (*bundled_names, "bpexp/locale/zh/LC_MESSAGES/bpexp.po"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "pyproject.toml").write_text('project.dependencies = ["numpy"]')
    monkeypatch.setattr(pyfunc, "_PACKAGE_DIRECTORY", tmp_path / "bpexp")
    pyfunc.write_mlflow_package(load_model(FIXTURE_PATHS["blend"] / "model"), tmp_path)
    with zipfile.ZipFile(tmp_path / "code/bpexp.zip") as archive:
        assert archive.namelist() == bundled_names
