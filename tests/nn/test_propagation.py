import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from bpexp.nn.memory_layout import allocate_network_workspace, pack_samples
from bpexp.nn.propagation import (
    LOSS_INDEX,
    MSE_INDEX,
    SCALED_MSE_INDEX,
    allocate_iterate,
    compute_outputs,
    evaluate_network,
)
from bpexp.nn.topology import Topology
from tests.nn.reference import DIFFERENCE_STEP, NetworkCase, generate_cases


def evaluate_case(case, **workspace_options):
    """Return the iterate at the case's weights, with its errors and its gradient."""
    iterate = allocate_iterate(len(case.weights))
    iterate.weights[:] = case.weights
    network = allocate_network_workspace(case.topology, case.loss, **workspace_options)
    evaluate_network(network, pack_samples(case.inputs, case.targets), iterate, True)
    return iterate


@settings(max_examples=100)
@given(generate_cases())
def test_outputs_errors_and_gradient_match_reference(case):
    expected_outputs = case.compute_outputs(case.weights)
    outputs = compute_outputs(
        allocate_network_workspace(case.topology), pack_samples(case.inputs), case.weights
    )
    assert_allclose(outputs, expected_outputs, atol=1e-13)

    scale_factors = np.arange(1.0, outputs.shape[1] + 1)
    squared_errors = (expected_outputs - case.targets) ** 2
    iterate = evaluate_case(case, mse_scale_factors=scale_factors)
    assert_allclose(iterate.errors[LOSS_INDEX], case.compute_loss(case.weights), rtol=1e-11, atol=1e-15)
    assert_allclose(iterate.errors[SCALED_MSE_INDEX], np.mean(squared_errors), rtol=1e-11, atol=1e-15)
    assert_allclose(
        iterate.errors[MSE_INDEX], np.mean(scale_factors * squared_errors), rtol=1e-11, atol=1e-15
    )
    assert_allclose(iterate.gradient, case.differentiate(case.compute_loss), rtol=1e-5, atol=2e-7)


@pytest.mark.parametrize("row_count", [1, 9, 300])
def test_directional_derivative_of_wide_layers(row_count):
    rng = np.random.default_rng(row_count)
    topology = Topology((150, 133, 17, 11))
    weights, direction = rng.normal(0, 0.1, (2, topology.weight_count))
    inputs = rng.normal(size=(row_count, 150))
    targets = rng.normal(size=(row_count, 11))
    case = NetworkCase(topology, "mse", weights, inputs, targets)
    step = DIFFERENCE_STEP * direction
    expected = (case.compute_loss(weights + step) - case.compute_loss(weights - step)) / (2 * DIFFERENCE_STEP)
    assert evaluate_case(case).gradient @ direction == pytest.approx(expected, rel=1e-6)


def test_flat_spot_gives_saturated_unit_a_gradient():
    case = NetworkCase(
        Topology((1, 1), output_activation="logsig"),
        loss="mse",
        weights=np.array([60.0, 0.0]),
        inputs=np.ones((1, 1)),
        targets=np.zeros((1, 1)),
    )
    assert_allclose(evaluate_case(case).gradient, 0, atol=1e-20)
    assert_allclose(evaluate_case(case, flat_spot=0.1).gradient, 2 * 0.1)


@pytest.mark.parametrize("row_count", [1, 40, 500])
@pytest.mark.parametrize("output_activation", ["softmax", "logsig"])
def test_cross_entropy_is_finite_for_saturated_wrong_outputs(output_activation, row_count):
    case = NetworkCase(
        Topology((1, 2), output_activation=output_activation),
        loss="cross_entropy",
        weights=np.array([1e4, 0, -1e4, 0]),
        inputs=np.ones((row_count, 1)),
        targets=np.tile([0.0, 1.0], (row_count, 1)),
    )
    iterate = evaluate_case(case)
    assert 100 < iterate.errors[LOSS_INDEX] < 1000
    assert_allclose(iterate.gradient, [0.5, 0.5, -0.5, -0.5])


@given(generate_cases())
def test_nan_weight_propagates_to_loss(case):
    case.weights[0] = np.nan
    assert np.isnan(evaluate_case(case).errors[LOSS_INDEX])
