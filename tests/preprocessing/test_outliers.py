"""The outlier rule, and the scalers and tests that must resist an outlier."""

import numpy as np
import pytest

from bpexp.config.auto import choose_norm
from bpexp.data.dataset import Column, Schema
from bpexp.preprocessing.lags import fit_lag_spec
from bpexp.preprocessing.outliers import find_outliers
from bpexp.preprocessing.scaling import fit_robust_scaler


@pytest.mark.parametrize("row_count", [5, 20, 300, 5000])
def test_ordinary_columns_have_no_outliers(row_count):
    rng = np.random.default_rng(0)
    columns = [
        rng.normal(size=row_count),
        rng.exponential(size=row_count),
        rng.lognormal(0, 0.5, row_count),
        rng.random(row_count) < 0.02,
        rng.choice([0.01, 0.1, 1, 10, 100], row_count),
        np.where(rng.random(row_count) < 0.9, 0, rng.random(row_count)),
        np.full(row_count, np.nan),
    ]
    assert not find_outliers(np.column_stack(columns)).any()


def test_one_outlier_among_few_levels_selects_robust_scaling():
    x = np.tile([10.0, 20, 30], 20)[:, None]
    assert choose_norm(x) == "minmax"
    x[7] *= 1000
    assert np.flatnonzero(find_outliers(x)).tolist() == [7]
    assert choose_norm(x) == "robust"


@pytest.mark.parametrize(("row_count", "outlier_count"), [(15, 1), (200, 1), (200, 40)])
def test_robust_scaler_keeps_the_resolution_of_the_other_values(row_count, outlier_count):
    x = np.random.default_rng(0).uniform(40, 60, (row_count, 1))
    x[:outlier_count] = -9999
    scaled = fit_robust_scaler(x).transform(x)
    assert np.ptp(scaled[outlier_count:]) > 1.5
    assert -3 <= scaled[0, 0] < scaled[outlier_count:].min() - 1


def test_outlier_does_not_decide_the_transforms_of_a_series():
    schema = Schema("series", "regression", (), (Column("y"),), may_ignore_outliers=True)
    history = (100 + np.arange(200) + np.random.default_rng(0).normal(size=200))[:, None]
    expected_spec = fit_lag_spec(schema, history, (1, 2), "auto", "auto")
    history[50] *= 1000
    assert fit_lag_spec(schema, history, (1, 2), "auto", "auto") == expected_spec
