"""Inspection of sweeps in format 1, which stored no validation predictions."""

import shutil
from pathlib import Path

import pytest

import bpexp
from bpexp.errors import InputError

pytestmark = pytest.mark.slow

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures"
PATH_BY_TASK = {
    "regression": FIXTURE_DIRECTORY / "format-1",
    "classification": FIXTURE_DIRECTORY / "format-1-runs/20270105-210330-grades",
    "series": FIXTURE_DIRECTORY / "format-1-runs/20270105-210351-sales",
    "images": FIXTURE_DIRECTORY / "format-1-runs/20270105-210417-pixels",
}


@pytest.fixture
def load_model(tmp_path):
    """Return a function that loads the model of a copy of the fixture for a task."""
    return lambda task: bpexp.load(shutil.copytree(PATH_BY_TASK[task], tmp_path / PATH_BY_TASK[task].name))


@pytest.mark.parametrize("task", ["regression", "classification", "series"])
def test_model_can_be_explained_and_exported(load_model, task, tmp_path):
    model = load_model(task)
    assert len(model.explain(report=False).effects)
    assert model.export(tmp_path / "model.html").stat().st_size


def test_regression_solutions_have_prediction_intervals(load_model):
    solutions = load_model("regression").optimise(max="yield").table
    assert (solutions.lower_yield < solutions.predicted_yield).all()


def test_class_probability_can_be_maximised(load_model):
    assert load_model("classification").optimise(max="高").table.predicted_grade[0] == "高"


def test_series_model_has_intervals_but_rejects_optimise(load_model):
    model = load_model("series")
    assert model.predict_table({"sales": model.directory.dataset.y[:, 0]}).lower_sales.notna().any()
    with pytest.raises(InputError, match="series"):
        model.optimise(max="sales")


def test_image_model_rejects_explain_and_optimise(load_model):
    model = load_model("images")
    with pytest.raises(InputError, match="image"):
        model.explain()
    with pytest.raises(InputError, match="image"):
        model.optimise(max="label")
