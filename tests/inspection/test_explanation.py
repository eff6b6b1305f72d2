import numpy as np
import pandas as pd
import pytest

from bpexp.report import write_report
from tests.inspection.tables import GRADES, LAYERS, PARTS, STRENGTH, generate_mixtures
from tests.studies.using import build_frame, train_model


@pytest.mark.slow
def test_effect_curves_match_true_effects_in_original_units(mixture_model):
    explanation = mixture_model.explain(report=False)
    effects = explanation.effects
    curves = effects[effects.target == STRENGTH].set_index(["input", "value"]).answer
    layer_curve = curves[LAYERS].loc[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]].to_numpy()
    assert layer_curve - layer_curve[3] == pytest.approx([-9, -4, -1, 0, -1, -4], abs=0.6)
    assert curves["grade"][GRADES[1]] - curves["grade"]["C"] == pytest.approx(5, abs=0.3)
    assert curves[PARTS[0]].idxmax() == pytest.approx(45, abs=5)
    assert curves["idle"].to_numpy() == pytest.approx(generate_mixtures()[STRENGTH].mean(), abs=1)
    assert explanation.importance.index[-1] == "idle"

    description_by_feature = {
        message.arguments["feature"]: message
        for message in explanation.describe_effects()
        if message.arguments["output"] == STRENGTH
    }
    assert "points" in description_by_feature[LAYERS].arguments
    assert "points" not in description_by_feature["idle"].arguments  # its effect is negligible
    assert str(description_by_feature["idle"]) in str(explanation)


def test_explanation_separates_correlated_features_and_finds_interacting_pair():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 5))
    x[:, 1] = x[:, 0] + rng.normal(0, 0.15, 400)
    y = 3 * x[:, 0] + 2 * x[:, 2] * x[:, 3] + 2 * x[:, 4] + rng.normal(0, 0.1, 400)
    with train_model(build_frame(x, y), "net.hidden=6", "repeats=3") as model:
        explanation = model.explain(report=False)

    assert list(explanation.importance) == ["importance", "lower", "upper", "firm"]
    assert list(explanation.effects) == ["input", "value", "target", "answer", "lower", "upper"]
    assert list(explanation.importance.index[:2]) == ["x0 & x1", "x4"]
    slopes = {
        name: np.polyfit(curve.value, curve.answer, 1)[0]
        for name, curve in explanation.effects.groupby("input")
    }
    assert [slopes["x0"], slopes["x1"], slopes["x4"]] == pytest.approx([3, 0, 2], abs=0.25)
    surface = explanation.interaction_surface
    assert set(surface.column_indices) == {2, 3}
    assert surface.has_interaction
    true_surface = 2 * np.outer(surface.y_grid, surface.x_grid)
    assert np.nanstd(surface.predictions[..., 0] - true_surface) < 0.1


@pytest.mark.slow
def test_explain_command_adds_figures_that_persist_in_later_reports(mixture_model, command):
    directory = mixture_model.directory
    exit_code, stdout, _ = command("explain", directory.path, "--lang", "zh")
    assert exit_code == 0
    assert "没有明显影响" in stdout

    html = write_report(directory).read_text(encoding="utf-8")
    for figure_name in ("effects", "surface", "shap"):
        assert f"figures/{figure_name}_1.png" in html
        assert f"figures/{figure_name}_2.png" in html
    assert LAYERS not in html  # the name is escaped
    mean_shap_values = pd.read_csv(directory.path / "figures/shap_1.csv").abs().mean()
    assert mean_shap_values[LAYERS] > 10 * mean_shap_values["idle"]
