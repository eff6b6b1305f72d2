"""Explanations and solutions of a model whose inputs occur in only a few combinations."""

import numpy as np
import pandas as pd
import pytest

from bpexp.errors import InputError
from bpexp.inspection.optimisation import thresholds
from bpexp.models.ensemble import Ensemble
from bpexp.report import write_report
from tests.inspection.tables import SHAPE_COLUMNS, SHAPE_LOADS, SHAPES, generate_buildings
from tests.studies.using import build_frame, train_model


@pytest.fixture(scope="module")
def building_model():
    overrides = ["data.target=[heating,cooling]", "algo=lm", "net.hidden=8", "repeats=3", "split=random"]
    with train_model(generate_buildings(), *overrides, "split.test=10", "data.group=none") as model:
        yield model


@pytest.fixture(autouse=True)
def single_solution(monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_SOLUTION_COUNT", 1)


def is_measured_shape(rows):
    return np.isclose(np.asarray(rows, float)[:, None, :3], SHAPES).all(axis=2).any(axis=1)


def test_curves_and_surface_match_the_measured_loads(building_model):
    explanation = building_model.explain(report=False)
    curve = explanation.effects.query("input == 'width' and target == 'heating'")
    assert curve.value.tolist() == SHAPES[:, 0].tolist()
    assert curve.answer.to_numpy() == pytest.approx(SHAPE_LOADS + 5, abs=0.5)
    # The shapes' training rows differ in `angle`, which must not pass for an effect of the shape.
    assert np.ptp(explanation.effects.query("input == 'width' and target == 'cooling'").answer) < 4
    is_moved = {curve.column_index: curve.moves_correlated_features for curve in explanation.effect_curves}
    assert is_moved == {0: True, 1: True, 2: True, 3: False, 4: False}

    surface = explanation.interaction_surface
    assert not set(surface.column_indices) <= {0, 1, 2}
    frame = generate_buildings()
    assert frame.heating.min() - 1 < np.nanmin(surface.predictions[..., 0])
    assert np.nanmax(surface.predictions[..., 0]) < frame.heating.max() + 1


def test_explanation_predicts_only_measured_shapes(building_model, monkeypatch):
    predict_per_network = Ensemble.predict_per_network
    predicted_rows = []

    def record_rows(model, table):
        predicted_rows.append(table)
        return predict_per_network(model, table)

    monkeypatch.setattr(Ensemble, "predict_per_network", record_rows)
    building_model.explain(report=False)
    assert is_measured_shape(np.vstack(predicted_rows)).all()


def test_importance_is_given_for_each_target_in_its_units(building_model):
    importance = building_model.explain(report=False).importance
    assert set(importance.index) == {*SHAPE_COLUMNS, "glazing", "angle"}
    frame = generate_buildings()
    assert importance.importance_cooling["angle"] == pytest.approx(2**0.5 * frame.cooling.std(), rel=0.1)
    assert importance.importance_cooling.drop("angle").max() < 10
    assert importance.importance_heating["glazing"] == pytest.approx(
        2**0.5 * 20 * frame.glazing.std(), rel=0.1
    )
    assert importance.importance_heating["angle"] < 0.5


@pytest.mark.slow
def test_report_has_importance_figure_for_each_target(building_model):
    write_report(building_model.directory)
    path = building_model.directory.path
    assert pd.read_csv(path / "figures/importance_1.csv").Input[0] in SHAPE_COLUMNS
    assert pd.read_csv(path / "figures/importance_2.csv").Input[0] == "angle"
    sheet = pd.read_excel(path / "tables.xlsx", "importance", engine="openpyxl")
    assert sheet.Target.tolist() == ["heating"] * 5 + ["cooling"] * 5


def test_solution_is_a_measured_shape_within_the_constraints(building_model):
    solutions = building_model.optimise(min="heating", where="depth <= 6").table
    assert solutions[SHAPE_COLUMNS].to_numpy().tolist() == [[7, 5, 35]]


def test_unmeasured_shape_is_refused_unless_the_tie_is_released(building_model):
    with pytest.raises(InputError, match=r"6 combinations.*--fractional"):
        building_model.optimise(min="heating", where="width = 6")
    result = building_model.optimise(min="heating", where="width = 6.9", fractional="width")
    assert result.table.width.tolist() == [6.9]


@pytest.mark.slow
def test_independent_inputs_of_wide_or_skewed_table_are_not_called_correlated():
    rng = np.random.default_rng(0)
    x = np.hstack([rng.lognormal(0, 1.5, (30, 5)), rng.normal(size=(30, 35))])
    with train_model(build_frame(x, np.log(x[:, 0]) + x[:, 5]), "net.hidden=2", "repeats=3") as model:
        explanation = model.explain(report=False)
    assert len(explanation.importance) == 40
    assert "correlated" not in str(explanation)


def test_effects_of_many_categories_are_exact_for_additive_model():
    rng = np.random.default_rng(0)
    level_effects = rng.normal(size=60)
    codes = np.tile(np.arange(60), 5)
    frame = pd.DataFrame({"kind": [f"k{code}" for code in codes], "x": rng.normal(size=300)})
    frame["y"] = level_effects[codes] + frame.x
    overrides = ["data.categorical=kind", "data.group=none", "algo=lm", "net.hidden=1", "repeats=1"]
    with train_model(frame, *overrides, "split=random", "net.activation=purelin") as model:
        effects = model.explain(report=False).effects.query("input == 'kind'")
        expected = model.predict(pd.DataFrame({"kind": effects.value, "x": 0.0}))
    assert len(effects) == 60
    assert np.ptp(effects.answer - expected) < 1e-6
