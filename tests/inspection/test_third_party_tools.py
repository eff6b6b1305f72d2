"""A loaded model works with `sklearn.inspection` and `shap`."""

import numpy as np
import pytest
from sklearn.inspection import partial_dependence, permutation_importance

from tests.inspection.tables import generate_faults, generate_mixtures


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc", None])
def test_sklearn_permutation_importance_accepts_classifier(fault_model, scoring):
    rows = generate_faults(300, seed=1)
    result = permutation_importance(
        fault_model, rows.drop(columns="state"), rows.state, scoring=scoring, n_repeats=2, random_state=0
    )
    assert set(np.argsort(result.importances_mean)[2:]) == {2, 3}


def test_sklearn_partial_dependence_accepts_classifier(fault_model):
    x = generate_faults(300, seed=1).drop(columns="state")
    assert np.ptp(partial_dependence(fault_model, x, ["c"], grid_resolution=4).average) > 0.1


def test_sklearn_accepts_regressor_with_categorical_input(mixture_model):
    rows = generate_mixtures().iloc[:50]
    x = rows.iloc[:, :6]
    result = partial_dependence(mixture_model, x, ["grade"], categorical_features=["grade"])
    assert np.ptp(result.average[0]) == pytest.approx(5, abs=0.5)
    assert mixture_model.score(x, rows.iloc[:, 6:]) > 0.98


@pytest.mark.slow
def test_shap_explainers_accept_classifier(fault_model):
    shap = pytest.importorskip("shap")
    x = generate_faults().iloc[:20, :4]
    explanation = shap.Explainer(fault_model, x)(x[:3])
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert totals == pytest.approx(fault_model.predict_proba(x[:3]))
    kernel_values = shap.KernelExplainer(fault_model.predict_proba, x).shap_values(x[:2], silent=True)
    assert kernel_values.shape == (2, 4, 2)
