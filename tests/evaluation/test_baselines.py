"""The baselines, against scikit-learn and on the model's own test rows."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from bpexp.evaluation.baseline_evaluation import classify_baseline_outcome
from bpexp.metrics.definitions import RMSE
from bpexp.storage import findings
from bpexp.storage.summary import PairedDifference
from bpexp.storage.sweep_directory import SweepDirectory
from tests.evaluation.simulated import get_findings
from tests.studies.classes import generate_classes


def score_reference_model(estimator, x, y, splits):
    estimator.fit(x[splits.non_test_indices], y[splits.non_test_indices])
    return estimator.score(x[splits.test_indices], y[splits.test_indices])


@pytest.mark.parametrize(
    ("dataset_name", "estimator", "metric_name"),
    [("two_scales", LinearRegression(), "r2"), ("wine", LogisticRegression(), "accuracy")],
)
def test_linear_baseline_matches_scikit_learn(quick_sweep, dataset_name, estimator, metric_name):
    result = quick_sweep(f"data={dataset_name}", "train.epochs=1", "split=random")
    directory = SweepDirectory(result.folder)
    pipeline = make_pipeline(StandardScaler(), estimator)
    expected = score_reference_model(
        pipeline, directory.dataset.x, directory.dataset.y.squeeze(), directory.splits
    )
    assert result.summary.baselines["linear"][metric_name] == pytest.approx(expected, abs=0.005)


def test_naive_forecast_uses_horizon_of_model(quick_sweep, write_table):
    y = np.random.default_rng(0).normal(size=200).cumsum()
    result = quick_sweep(write_table(pd.DataFrame({"y": y})), "data.lags=[3,4,5]", "split.test=30")
    expected_rmse = np.sqrt(np.mean((y[-30:] - y[-33:-3]) ** 2))
    assert result.summary.baselines["last_value"]["rmse"] == pytest.approx(expected_rmse)
    assert get_findings(result, findings.BaselineScores)[0].steps_ahead == 3


@pytest.mark.slow
def test_baselines_ignore_engineered_features_and_winners_are_reported(quick_sweep, write_table):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 3))
    y = x[:, 0] * x[:, 1] + x[:, 2] ** 2 + rng.normal(0, 0.05, 400)
    data_override = write_table(pd.DataFrame(x, columns=list("abc")).assign(y=y))
    result = quick_sweep(data_override, "algo=gd", "train.epochs=5", "data.bins=8", "baselines=all")
    splits = SweepDirectory(result.folder).splits
    scores = result.summary.baselines
    for name, degree, tolerance in (("linear", 1, 0.05), ("quadratic", 2, 0.002)):
        expected = score_reference_model(
            LinearRegression(), PolynomialFeatures(degree).fit_transform(x), y, splits
        )
        assert scores[name]["r2"] == pytest.approx(expected, abs=tolerance)

    nonlinear_names = "quadratic", "forest", "boosting", "svm"
    assert all(scores[name]["r2"] > 0.7 for name in nonlinear_names)
    comparison = get_findings(result, findings.BaselineComparison)[0]
    assert (comparison.outcome, comparison.names[-4:]) == ("wins", nonlinear_names)
    expected_lead = scores["forest"]["rmse"] - result.best.committee["rmse"]
    assert result.summary.baseline_differences["forest"].value == pytest.approx(expected_lead)


@pytest.mark.slow
def test_baselines_handle_missing_values_categories_and_singleton_class(quick_sweep, write_table):
    frame = generate_classes(np.random.default_rng(0), 120, 6.0, (0, 0, 0)).assign(e=list("uvw") * 40)
    frame.loc[::9, "b"] = np.nan
    frame.loc[0, "state"] = "odd"
    overrides = write_table(frame), "data.target=state", "algo=scg", "split=random", "rank_by=accuracy"
    scores = quick_sweep(*overrides, "baselines=[forest,boosting,svm]").summary.baselines
    assert list(scores) == ["majority", "forest", "boosting", "svm"]
    assert all(scores[name]["auc"] > 0.75 for name in ("forest", "boosting", "svm"))
    assert list(quick_sweep(*overrides, "baselines=none").summary.baselines) == ["majority"]


def test_large_lead_on_two_test_rows_is_not_a_tie(quick_sweep):
    result = quick_sweep("data=sine", "split.test=2")
    assert "level" not in [finding.outcome for finding in get_findings(result, findings.BaselineComparison)]
    assert result.trials.train_mape.isna().all()  # the zeros of the sine are 1e-16, and still count as zero


@pytest.mark.parametrize(
    ("baseline_rmse", "half_width", "expected"),
    [
        (5.0, 1.0, "wins"),
        (9.5, 1.0, "leads"),
        (10.5, 1.0, "level"),
        (14.0, 5.0, "trails"),
        (11.5, 1.0, "beats_single"),
        (20.0, 1.0, None),
    ],
)
def test_baseline_outcome_depends_on_lead_and_interval(baseline_rmse, half_width, expected):
    evaluation = SimpleNamespace(scores={"rmse": 10.0}, mean_network_scores={"rmse": 12.0})
    lead = PairedDifference(baseline_rmse - 10.0, half_width)
    assert classify_baseline_outcome(RMSE, evaluation, baseline_rmse, lead) == expected
