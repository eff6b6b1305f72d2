import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpexp.preprocessing.scaling import fit_input_scaler, fit_target_scaler, fit_whitening_scaler

ROW_COUNT = 40


def generate_table(seed):
    """Return four correlated columns with very different scales and offsets."""
    rng = np.random.default_rng(seed)
    correlated = rng.normal(size=(ROW_COUNT, 4)) @ rng.normal(size=(4, 4))
    return correlated * [1e-3, 1, 50, 1e6] + [0, -7, 1e4, 3]


@pytest.mark.parametrize(("method", "expected_min"), [("minmax", -1), ("unit", 0)])
@given(seed=st.integers(0, 99))
def test_range_scaler_fills_its_range(method, expected_min, seed):
    x = generate_table(seed)
    scaled = fit_input_scaler(x, method).transform(x)
    assert np.allclose(scaled.min(axis=0) - expected_min, 0)
    assert np.allclose(scaled.max(axis=0) - 1, 0)


@given(seed=st.integers(0, 99))
def test_zscore_gives_zero_mean_and_unit_variance(seed):
    x = generate_table(seed)
    scaled = fit_input_scaler(x, "zscore").transform(x)
    assert np.allclose(scaled.mean(axis=0), 0)
    assert np.allclose(scaled.std(axis=0, ddof=1) - 1, 0)


@pytest.mark.parametrize("method", ["minmax", "unit", "zscore", "none"])
def test_target_scaler_round_trips_including_constant_column(method):
    y = np.column_stack([generate_table(0), np.full(ROW_COUNT, 0.1)])
    scaler = fit_target_scaler(y, method)
    assert np.allclose(scaler.inverse_transform(scaler.transform(y)), y, rtol=1e-12)


@given(seed=st.integers(0, 99), component_count=st.integers(1, 3))
def test_whitened_components_have_identity_covariance(seed, component_count):
    x = generate_table(seed)
    whitened = fit_whitening_scaler(x, component_count).transform(x)
    assert np.allclose(np.cov(whitened.T), np.eye(component_count), atol=1e-6)


def test_whitening_zeroes_component_of_duplicate_column():
    x = generate_table(1)[:, [0, 1, 1]]
    assert np.allclose(fit_whitening_scaler(x, 3).transform(x).var(axis=0, ddof=1), [1, 1, 0])
