"""The float32 kernels, against the float64 ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from bpexp.nn.gauss_newton import compute_gauss_newton
from bpexp.nn.gauss_newton_workspace import allocate_gauss_newton_workspace
from bpexp.nn.memory_layout import BLOCK_SIZE, allocate_network_workspace, cast_samples, pack_samples
from bpexp.nn.propagation import allocate_iterate, evaluate_network
from bpexp.nn.topology import Topology
from tests.nn.reference import REFERENCE_ACTIVATIONS, NetworkCase, generate_cases


def evaluate_case(case, dtype, sample_weight=()):
    """Return the evaluated iterate and the workspace."""
    iterate = allocate_iterate(len(case.weights))
    iterate.weights[:] = case.weights
    network = allocate_network_workspace(case.topology, case.loss, dtype=dtype)
    samples = cast_samples(pack_samples(case.inputs, case.targets, np.array(sample_weight, float)), dtype)
    evaluate_network.load(dtype)(network, samples, iterate, True)
    return iterate, network


def compute_float32_activation(name, net_inputs, slope=1.0):
    """Return the activation of at most one block of `net_inputs`."""
    column = net_inputs[:, None]
    case = NetworkCase(
        Topology((1, 1), output_activation=name, slope=slope), "mse", np.array([1.0, 0.0]), column, column
    )
    return evaluate_case(case, np.float32)[1].activations[: len(net_inputs)]


@settings(max_examples=100)
@given(generate_cases())
@pytest.mark.parametrize("is_weighted", [False, True])
def test_errors_and_gradient_match_float64(is_weighted, case):
    sample_weight = np.linspace(0.5, 1.5, len(case.inputs)) if is_weighted else ()
    actual, expected = (evaluate_case(case, dtype, sample_weight)[0] for dtype in (np.float32, np.float64))
    assert_allclose(actual.errors, expected.errors, rtol=1e-4, atol=1e-6)
    assert_allclose(actual.gradient, expected.gradient, atol=1e-5 * max(np.abs(expected.gradient).max(), 1))


@settings(max_examples=40)
@given(generate_cases())
@pytest.mark.parametrize("damping", [0.0, 1.0])
def test_gauss_newton_matrix_matches_float64(damping, case):
    matrices = []
    for dtype in (np.float32, np.float64):
        network = allocate_network_workspace(case.topology, case.loss, dtype=dtype)
        workspace = allocate_gauss_newton_workspace(case.topology, len(case.inputs), dtype)
        workspace.damping[0] = damping
        samples = cast_samples(pack_samples(case.inputs, case.targets), dtype)
        compute_gauss_newton.load(dtype)(network, samples, case.weights, workspace)
        matrices.append(np.triu(workspace.matrix.reshape(workspace.matrix_size, -1)))
    assert_allclose(*matrices, atol=1e-4 * max(np.abs(matrices[1]).max(), 1))


@pytest.mark.parametrize("name", sorted(REFERENCE_ACTIVATIONS.keys() - {"softmax"}))
def test_activation_is_accurate_and_propagates_nan(name):
    magnitudes = np.geomspace(1e-6, 1e15, BLOCK_SIZE // 2 - 1).astype(np.float32).astype(float)
    net_inputs = np.concatenate([-magnitudes, magnitudes, [np.nan]])
    expected = REFERENCE_ACTIVATIONS[name](net_inputs)
    assert_allclose(compute_float32_activation(name, net_inputs), expected, rtol=2e-6, atol=1e-12)


@pytest.mark.parametrize("slope", [1e-9, 0.01, 0.3, 1.0, 7.0, 100.0, 1e9])
def test_tanh_is_accurate_for_any_slope_and_stays_below_one(slope):
    """At 1 or beyond, the derivative would lose its sign, which Rprop needs."""
    arguments = np.linspace(-9, 9, BLOCK_SIZE)
    assert_allclose(
        compute_float32_activation("tansig", arguments / slope, slope), np.tanh(arguments), rtol=2e-6
    )
    for start in np.arange(6.0, 8.0, 0.01):
        assert (
            compute_float32_activation(
                "tansig", np.linspace(start, start + 0.01, BLOCK_SIZE) / slope, slope
            ).max()
            < 1
        )


@pytest.mark.parametrize("output", ["softmax", "logsig"])
def test_cross_entropy_of_saturated_outputs_is_finite(output):
    weights = np.array([1e4, 0.0, -1e4, 0.0])
    inputs, targets = np.ones((20, 1)), np.tile([0.0, 1.0], (20, 1))
    case = NetworkCase(Topology((1, 2), output_activation=output), "cross_entropy", weights, inputs, targets)
    iterate, _ = evaluate_case(case, np.float32)
    assert np.isfinite(iterate.errors).all()
    assert_allclose(iterate.gradient, evaluate_case(case, np.float64)[0].gradient, atol=1e-6)
