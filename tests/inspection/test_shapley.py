"""Kernel SHAP against Shapley values that are known in closed form."""

import numpy as np
import pytest

from bpexp.inspection.shapley import estimate_shapley_values
from bpexp.inspection.thresholds import MAX_SHAP_PLAYER_COUNT


def estimate_from_origin(predict, rows, player_by_column=None):
    players = np.arange(rows.shape[1]) if player_by_column is None else np.array(player_by_column)
    return estimate_shapley_values(predict, rows, np.zeros_like(rows[:1]), players, np.random.default_rng(0))


def multiply_first_three(rows):
    return rows[:, :3].prod(axis=1, keepdims=True)


@pytest.mark.parametrize("player_count", [2, 7, 8, MAX_SHAP_PLAYER_COUNT + 1])
def test_values_of_linear_outputs_are_exact_for_any_sample_of_coalitions(player_count):
    rng = np.random.default_rng(0)
    rows, background_rows = rng.normal(size=(2, 50, player_count))
    coefficients = rng.normal(size=(player_count, 3))
    values = estimate_shapley_values(
        lambda x: x @ coefficients, rows, background_rows, np.arange(player_count), rng
    )
    expected = (rows - background_rows.mean(axis=0))[..., None] * coefficients
    np.testing.assert_allclose(values, expected, atol=1e-10)


def test_few_players_share_a_product_equally_and_a_group_counts_once():
    rows = np.array([[1.0, 2.0, 3.0, 4.0, 5.0]])
    values = estimate_from_origin(multiply_first_three, rows)
    np.testing.assert_allclose(values[0, :, 0], [2, 2, 2, 0, 0], atol=1e-12)
    grouped_values = estimate_from_origin(multiply_first_three, rows, [0, 0, 1, 2, 2])
    np.testing.assert_allclose(grouped_values[0, :, 0], [3, 3, 0], atol=1e-12)


def test_sampled_values_of_many_players_sum_to_the_effect_and_average_to_the_exact_values():
    values = estimate_from_origin(multiply_first_three, np.ones((200, 12)))[..., 0]
    np.testing.assert_allclose(values.sum(axis=1), 1)
    np.testing.assert_allclose(values.mean(axis=0), [1 / 3] * 3 + [0] * 9, atol=0.01)
