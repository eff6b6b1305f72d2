import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes, load_wine
from sklearn.preprocessing import minmax_scale

from bpexp import BPRegressor
from bpexp.nn.topology import Topology
from tests.nn.reference import NetworkCase
from tests.optimizers.problems import (
    Problem,
    make_algorithm,
    make_classification_problem,
    make_regression_problem,
    make_sine_problem,
)


@pytest.mark.parametrize("weight_decay", [0.0, 0.01])
@pytest.mark.parametrize(
    ("layer_sizes", "row_count"),
    [((3, 4, 2), 60), ((3, 4, 2), 5), ((2, 3, 3, 1), 240), ((9, 14, 1), 300), ((9, 14, 1), 131)],
)
def test_step_solves_damped_normal_equations(layer_sizes, row_count, weight_decay):
    mu = 30.0
    problem = make_regression_problem(layer_sizes, row_count)
    weights = problem.sample_weights()
    case = NetworkCase(problem.topology, "mse", weights, problem.inputs, problem.targets)
    jacobian = case.differentiate(case.compute_outputs).reshape(-1, len(weights))
    penalty = weight_decay * problem.targets.size / 2
    gradient = jacobian.T @ (case.compute_outputs(weights) - problem.targets).ravel() + penalty * weights
    expected_step = -np.linalg.solve(jacobian.T @ jacobian + (mu + penalty) * np.eye(len(weights)), gradient)
    result = problem.train(make_algorithm("lm", mu=mu), weights, weight_decay=weight_decay, epochs=1)
    assert_allclose(result.weights - weights, expected_step, atol=1e-7)


@pytest.mark.parametrize("row_count", [4, 100])
def test_lm_converges_with_singular_matrix(row_count):
    column = np.linspace(-1, 1, row_count // 2).repeat(2)[:, None]
    inputs = np.hstack([column, column, np.zeros_like(column), np.ones_like(column)])
    problem = Problem(Topology((4, 6, 1)), inputs, np.tanh(2 * column + 0.3))
    identical_weights = np.full(problem.topology.weight_count, 0.3)
    assert problem.train(make_algorithm("lm", mu=1e-300), identical_weights, goal=1e-8).stop_reason == "goal"


@pytest.mark.parametrize(
    "problem",
    [
        make_regression_problem((5, 30, 2), 20),
        make_classification_problem((5, 30, 4), 20),
        make_classification_problem((3, 8, 3), 150, noise_std=0),
        make_regression_problem((2, 6, 6, 6, 3), 90, noise_std=0),
    ],
    ids=["overparameterised", "overparameterised softmax", "softmax", "deep"],
)
def test_lm_reaches_low_goal(problem):
    assert problem.train("lm", goal=1e-6, epochs=500).stop_reason == "goal"


def test_mixed_precision_reaches_low_goal():
    inputs = np.linspace(-3, 3, 1000)[:, None]
    model = BPRegressor(22, algo="lm", goal=1e-10, min_grad=0.0, validation_fraction=0.0)
    assert model.fit(inputs, np.sin(inputs[:, 0])).stop_reason_ == "goal"


def test_lm_stops_with_mu_max_at_minimum():
    assert make_regression_problem((2, 1), 30).train("lm").stop_reason == "mu_max"


@pytest.mark.parametrize("hidden_size", [10, 20])
def test_bayes_estimates_about_twelve_effective_parameters_for_noisy_sine(hidden_size):
    estimates = []
    for seed in range(9):
        problem = make_sine_problem(hidden_size, noise_std=0.1, cycle_count=2, seed=seed)
        result = problem.train("bayes", seed=seed, epochs=600)
        estimates.append(result.optimiser_statistics["effective_parameters"])
    assert 11 < np.median(estimates) < 13.5


def compute_max_relative_test_error(topology, inputs, targets, train_count, loss="mse"):
    """Return the highest test MSE of `bayes` over six random splits, relative to the targets' variance."""
    relative_errors = []
    for seed in range(6):
        train_indices, test_indices = np.split(
            np.random.default_rng(seed).permutation(len(inputs)), [train_count]
        )
        result = Problem(topology, inputs[train_indices], targets[train_indices], loss).train(
            "bayes", seed=seed
        )
        test_mse = Problem(topology, inputs[test_indices], targets[test_indices]).compute_mse(result.weights)
        relative_errors.append(test_mse / targets[test_indices].var(axis=0).mean())
    return max(relative_errors)


@pytest.mark.parametrize("train_count", [80, 300])
def test_bayes_neither_collapses_nor_overfits_on_noisy_data(train_count):
    inputs, targets = (minmax_scale(array, (-1, 1)) for array in load_diabetes(return_X_y=True))
    error = compute_max_relative_test_error(Topology((10, 10, 1)), inputs, targets[:, None], train_count)
    assert error < 0.75  # a linear model has 0.55


def test_bayes_fits_high_frequency_signal():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (400, 2))
    targets = np.sin(4 * inputs[:, :1]) * np.cos(3 * inputs[:, 1:]) + rng.normal(0, 0.1, (400, 1))
    assert compute_max_relative_test_error(Topology((2, 10, 1)), inputs, targets, train_count=80) < 0.4


def test_bayes_classifies_with_cross_entropy():
    inputs, labels = load_wine(return_X_y=True)
    error = compute_max_relative_test_error(
        Topology((13, 5, 3), output_activation="softmax"),
        inputs=minmax_scale(inputs, (-1, 1)),
        targets=np.eye(3)[labels],
        train_count=90,
        loss="cross_entropy",
    )
    assert error < 0.2
