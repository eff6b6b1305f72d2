from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpexp.data.dataset import Column, Schema
from bpexp.errors import InputError
from bpexp.preprocessing.lags import LagSpec, build_history, fit_lag_spec, parse_lag_steps

SCHEMA = Schema("series", "regression", (), (Column("y"),), has_filled_time_steps=True)
TIME = np.arange(200.0)
LINEAR_HISTORY = np.arange(1.0, 30)[:, None]


def test_parse_lag_steps_expands_integer_and_sorts_list():
    assert parse_lag_steps(3) == (1, 2, 3)
    assert parse_lag_steps((12, 1)) == (1, 12)


def test_history_is_forward_filled():
    y = np.array([[np.nan], [1], [np.nan], [np.nan], [5]])
    assert np.array_equal(build_history(y[:, :0], y)[:, 0], [np.nan, 1, 1, 1, 5], equal_nan=True)


@given(
    steps=st.sets(st.integers(1, 6), min_size=1),
    difference=st.booleans(),
    log=st.booleans(),
    row_index=st.integers(8, 29),
)
def test_table_uses_only_earlier_rows_and_targets_round_trip(steps, difference, log, row_index):
    history = np.random.default_rng(0).uniform(1, 9, (30, 1))
    lag_spec = LagSpec(tuple(sorted(steps)), differenced=(difference,), log_transformed=(log,))
    row_indices = np.array([row_index])
    table = lag_spec.build_table(history, row_indices)
    history_without_future = np.where(TIME[:30, None] < row_index, history, -1)
    assert np.array_equal(table, lag_spec.build_table(history_without_future, row_indices))

    encoding = lag_spec.build_encoding(SCHEMA, history)
    assert encoding.encode_inputs(table).shape == (1, len(steps))
    y = history[row_indices]
    assert np.allclose(encoding.decode_outputs(table, encoding.encode_targets(table, y)), y)


@pytest.mark.parametrize(
    ("simulate", "is_differenced", "is_log_transformed"),
    [
        pytest.param(lambda noise: 10 + np.sin(TIME) + noise, False, False, id="stationary"),
        pytest.param(lambda noise: 10 + 0.05 * TIME + noise, True, False, id="linear trend"),
        pytest.param(lambda noise: noise.cumsum(), True, False, id="random walk"),
        pytest.param(lambda noise: np.exp(0.02 * TIME + 0.1 * noise), True, True, id="exponential growth"),
    ],
)
def test_auto_differences_trends_and_log_transforms_growth(simulate, is_differenced, is_log_transformed):
    history = simulate(np.random.default_rng(0).normal(size=200))[:, None]
    lag_spec = fit_lag_spec(SCHEMA, history, (1,), difference="auto", log="auto")
    assert lag_spec == LagSpec((1,), differenced=(is_differenced,), log_transformed=(is_log_transformed,))


def test_differencing_uses_no_value_within_horizon():
    lag_spec = fit_lag_spec(SCHEMA, LINEAR_HISTORY, (3, 4, 5), difference=True, log=False)
    assert lag_spec.horizon == 3
    assert lag_spec.column_lag_pairs == [(0, 3), (0, 4), (0, 5), (0, 6)]
    assert lag_spec.build_encoding(SCHEMA, np.empty((0, 1))).targets[0].base_column == 0


def test_stored_series_without_filled_time_steps_is_differenced_at_lag_one():
    schema = replace(SCHEMA, has_filled_time_steps=False)
    assert fit_lag_spec(schema, LINEAR_HISTORY, (3, 4, 5), difference=True, log=False).horizon == 1


def test_log_transform_of_non_positive_target_is_rejected():
    with pytest.raises(InputError) as error:
        fit_lag_spec(SCHEMA, LINEAR_HISTORY - 1, (1,), difference=False, log=True)
    assert error.value.args[0].arguments["column"] == "y"
