"""Comparisons with independent implementations. Those with PyTorch need the `peers` extra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from bpexp.nn.memory_layout import allocate_network_workspace, pack_samples
from bpexp.nn.propagation import compute_outputs
from tests.optimizers.problems import make_algorithm, make_classification_problem, make_regression_problem

SECOND_ORDER_ALGORITHMS = ["traincgf", "traincgp", "traincgb", "scg", "bfgs", "lbfgs", "oss", "lm"]


@pytest.mark.parametrize("algorithm_name", SECOND_ORDER_ALGORITHMS)
@pytest.mark.parametrize(
    "problem",
    [make_regression_problem((2, 3, 1), 80), make_classification_problem((3, 3), 120)],
    ids=["network", "softmax"],
)
def test_regularised_minimum_matches_scipy(algorithm_name, problem):
    weight_decay = 1e-3

    def compute_regularised_loss_and_gradient(weights):
        loss, gradient = problem.compute_loss_and_gradient(weights)
        return loss + 0.5 * weight_decay * weights @ weights, gradient + weight_decay * weights

    expected = optimize.minimize(
        compute_regularised_loss_and_gradient, problem.sample_weights(), jac=True, options={"gtol": 1e-9}
    )
    # Start near SciPy's solution, so that both are in the same basin.
    initial_weights = expected.x + np.random.default_rng(0).normal(0, 0.1, len(expected.x))
    result = problem.train(
        algorithm_name, initial_weights, weight_decay=weight_decay, min_grad=1e-9, epochs=5000
    )
    loss, _ = compute_regularised_loss_and_gradient(result.weights)
    assert loss == pytest.approx(expected.fun, rel=1e-9)
    assert_allclose(result.weights, expected.x, atol=1e-4)


def test_lm_minimum_matches_minpack():
    problem = make_regression_problem((2, 2, 2), 150, noise_std=0.2)
    network = allocate_network_workspace(problem.topology)
    samples = pack_samples(problem.inputs)

    def compute_residuals(weights):
        return (compute_outputs(network, samples, weights) - problem.targets).ravel()

    initial_weights = problem.train("rprop", epochs=50).weights
    expected = optimize.least_squares(compute_residuals, initial_weights, method="lm")
    result = problem.train("lm", initial_weights, epochs=1000, min_grad=1e-10)
    assert result.learning_curves[-1, 0] == pytest.approx(np.mean(expected.fun**2), rel=1e-6)


def compute_torch_loss(problem, weights):
    """Return the problem's loss at the flat tensor `weights`, for tanh hidden layers."""
    layer_inputs = weights.new_tensor(problem.inputs)
    targets = weights.new_tensor(problem.targets)
    for layer in problem.topology.split_weights(weights):
        net_inputs = layer_inputs @ layer[:, :-1].T + layer[:, -1]
        layer_inputs = net_inputs.tanh()
    if problem.loss == "mse":
        return (net_inputs - targets).square().mean()
    return (-targets * net_inputs.log_softmax(1)).mean()


@pytest.mark.parametrize(
    ("algorithm_name", "settings", "torch_class_name", "torch_settings"),
    [
        ("gd", {"lr": 0.1}, "SGD", {"lr": 0.1}),
        ("momentum", {"lr": 0.1}, "SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.9}),
        ("rprop", {"variant": "irprop-", "delta0": 0.01, "delta_min": 1e-6}, "Rprop", {}),
        ("adam", {"batch_size": 0}, "Adam", {"lr": 0.01}),
    ],
)
@pytest.mark.parametrize(
    "problem",
    [make_regression_problem((3, 5, 2), 240), make_classification_problem((4, 5, 4, 3), 70)],
    ids=["mse", "softmax"],
)
def test_steps_match_pytorch(algorithm_name, settings, torch_class_name, torch_settings, problem):
    torch = pytest.importorskip("torch")
    torch_weights = torch.tensor(problem.sample_weights(), requires_grad=True)
    optimiser = getattr(torch.optim, torch_class_name)([torch_weights], **torch_settings)
    if "momentum" in torch_settings:  # without a buffer, the first step would skip the dampening
        optimiser.state[torch_weights]["momentum_buffer"] = torch.zeros_like(torch_weights)
    for epoch in range(1, 31):
        optimiser.zero_grad()
        compute_torch_loss(problem, torch_weights).backward()
        optimiser.step()
        result = problem.train(make_algorithm(algorithm_name, **settings), epochs=epoch)
        assert_allclose(result.weights, torch_weights.detach(), atol=1e-10)
