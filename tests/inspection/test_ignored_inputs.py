"""Inputs that the sweep read, but that its selected configuration does not use."""

import numpy as np
import pandas as pd
import pytest

from bpexp.inspection.optimisation import thresholds
from tests.studies.using import build_frame, train_model


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (120, 3))
    frame = build_frame(x, 3 * x[:, 0] + x[:, 1] + rng.normal(0, 0.05, 120))
    frame.insert(0, "kind", rng.choice(["a", "b", "c"], 120))
    with train_model(frame, "data.inputs=[x2,kind],[x0,x1]", "algo=lm", "net.hidden=2", "repeats=3") as model:
        yield model


@pytest.fixture(autouse=True)
def single_solution(monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_SOLUTION_COUNT", 1)


def test_predict_gives_notes_on_used_inputs_only(model):
    rows = pd.DataFrame({"x0": [0, 0, 1.01], "x1": 0.0, "x2": [500, np.nan, 0], "kind": ["new", None, "a"]})
    table = model.predict_table(rows)
    assert table.prediction_note.fillna("").tolist() == ["", "", "outside the training range: x0"]
    assert table.lower_y[0] == table.lower_y[1]


def test_explanation_omits_them(model):
    explanation = model.explain(report=False)
    assert explanation.importance.index.tolist() == ["x0", "x1"]
    assert set(explanation.effects.input) == {"x0", "x1"}


def test_solution_leaves_them_blank_unless_the_problem_names_them(model):
    result = model.optimise(max="y")
    assert result.table[["x2", "kind"]].isna().all(axis=None)
    assert result.table.x0[0] > 0.9
    assert "x2, kind" in str(result.notes[-1])
    constrained = model.optimise(max="y", where="x0 + x2 = 0.5").table
    assert constrained.x0[0] + constrained.x2[0] == pytest.approx(0.5)
    assert constrained.kind.isna().all()


def test_page_opens_on_a_value_for_each_input(model, tmp_path):
    assert '"initialValue":null' not in model.export(tmp_path / "model.html").read_text("utf-8").replace(
        " ", ""
    )
