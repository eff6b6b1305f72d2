"""Single steps whose results are published, or follow from the update rule."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bpexp.nn.topology import Topology
from tests.optimizers.problems import Problem, make_algorithm, make_regression_problem

MAZUR_PROBLEM = Problem(
    Topology((2, 2, 2), "logsig", "logsig"), inputs=np.array([[0.05, 0.10]]), targets=np.array([[0.01, 0.99]])
)
MAZUR_WEIGHTS = np.array([0.15, 0.20, 0.35, 0.25, 0.30, 0.35, 0.40, 0.45, 0.60, 0.50, 0.55, 0.60])
# The loss is b², and only the bias b has a gradient.
PARABOLA = Problem(Topology((1, 1)), inputs=np.zeros((1, 1)), targets=np.zeros((1, 1)))


def compute_bias_trajectory(algorithm, epoch_count):
    """Return the bias after each epoch on `PARABOLA`, starting from 1."""
    return [
        PARABOLA.train(algorithm, np.array([0.0, 1.0]), epochs=epochs, goal=-1.0).weights[1]
        for epochs in range(1, epoch_count + 1)
    ]


@pytest.mark.parametrize("algorithm_name", ["online", "gd"])
def test_step_matches_mazur_example(algorithm_name):
    result = MAZUR_PROBLEM.train(make_algorithm(algorithm_name, lr=0.5), MAZUR_WEIGHTS, epochs=1)
    hidden_layer, output_layer = MAZUR_PROBLEM.topology.split_weights(result.weights)
    assert_allclose(hidden_layer[:, :2], [[0.149780716, 0.19956143], [0.24975114, 0.29950229]], atol=1e-8)
    assert_allclose(output_layer[:, :2], [[0.35891648, 0.408666186], [0.511301270, 0.561370121]], atol=1e-8)
    # Unlike in the example, the biases are updated too, which changes the second error.
    assert_allclose(result.learning_curves[:, 0], [0.298371109, 0.280471447], atol=1e-9)


def test_online_lr_hidden_scales_only_hidden_layer():
    def compute_step(lr_hidden):
        algorithm = make_algorithm("online", lr=0.5, lr_hidden=lr_hidden)
        return MAZUR_PROBLEM.train(algorithm, MAZUR_WEIGHTS, epochs=1).weights - MAZUR_WEIGHTS

    assert_allclose(compute_step(lr_hidden=0.1), compute_step(lr_hidden=None) * np.repeat([0.2, 1.0], 6))


def test_step_matches_hagan_chapter_11_example():
    problem = Problem(Topology((1, 2, 1), "logsig"), np.ones((1, 1)), np.array([[1 + np.sin(np.pi / 4)]]))
    initial_weights = np.array([-0.27, -0.48, -0.41, -0.13, 0.09, -0.17, 0.48])
    expected = [-0.265055, -0.475055, -0.419972, -0.139972, 0.170900, -0.077156, 0.732165]
    result = problem.train(make_algorithm("traingd", lr=0.1), initial_weights, epochs=1)
    assert_allclose(result.weights, expected, atol=1e-6)


def test_lm_step_uses_summed_errors():
    jacobian = np.array([[4.0, 4, 1], [16, 8, 4]])  # a linear unit's inputs are its Jacobian
    problem = Problem(Topology((3, 1)), inputs=jacobian, targets=np.array([[-2.0], [-7]]))
    result = problem.train("lm", np.zeros(4), epochs=1)
    assert_allclose(result.weights, [-0.353213172, -0.124119293, -0.088303293, -0.002393088], atol=1e-9)


def test_momentum_uses_matlab_formula():
    biases = compute_bias_trajectory(make_algorithm("momentum", lr=0.5), epoch_count=2)
    assert_allclose(biases, [0.9, 0.9 - 0.9 * 0.1 - 0.1 * 0.9])


def test_learning_rate_decays_exponentially():
    biases = compute_bias_trajectory(make_algorithm("gd", lr=0.25, lr_decay=math.log(2)), epoch_count=2)
    assert_allclose(biases, [0.5, 0.5 * 0.75])


def test_adaptive_lr_rejects_overshoot_and_grows_after_decrease():
    first_accepted = 1 - 2 * 1.2 * 0.7
    expected = [1.0, first_accepted, first_accepted * (1 - 2 * 1.2 * 0.7 * 1.05)]
    assert_allclose(compute_bias_trajectory(make_algorithm("adaptive_lr", lr=1.2), epoch_count=3), expected)


def test_adaptive_lr_accepts_small_increase_without_changing_rate():
    biases = compute_bias_trajectory(make_algorithm("adaptive_lr", lr=1.005), epoch_count=2)
    assert_allclose(biases, [-1.01, 1.01**2])


@pytest.mark.parametrize(
    ("variant", "expected_after_decrease", "expected_after_increase"),
    [("rprop-", 0.25, -0.25), ("rprop+", 1.0, 1.0), ("irprop-", -0.5, -1.5), ("irprop+", -0.5, 1.0)],
)
def test_rprop_step_after_sign_change(variant, expected_after_decrease, expected_after_increase):
    def compute_second_bias(delta0):
        return compute_bias_trajectory(
            make_algorithm("rprop", variant=variant, delta0=delta0), epoch_count=2
        )[1]

    assert compute_second_bias(delta0=1.5) == expected_after_decrease
    assert compute_second_bias(delta0=2.5) == expected_after_increase


@pytest.mark.parametrize("batch_size", [1, 7, 40, 230, 10**12])
def test_mini_batch_epoch_uses_each_row_once(batch_size):
    lr = 1e-9
    row_count = 280 if batch_size < 100 else 460
    problem = make_regression_problem((3, 4, 2), row_count)
    initial_weights = problem.sample_weights()
    result = problem.train(make_algorithm("gd", lr=lr, batch_size=batch_size), initial_weights, epochs=1)
    batch_count = max(row_count // batch_size, 1)
    _, gradient = problem.compute_loss_and_gradient(initial_weights)
    assert_allclose((result.weights - initial_weights) / lr / batch_count, -gradient, atol=1e-5)


def test_sample_order_depends_on_seed():
    problem = make_regression_problem((3, 4, 2), 30)
    first, second = (
        problem.train("online", problem.sample_weights(), seed=seed, epochs=1) for seed in (1, 2)
    )
    assert not np.allclose(first.weights, second.weights)
