import numpy as np
import pytest
from hypothesis import assume, given, settings
from numpy.testing import assert_allclose

from bpexp.nn.gauss_newton import compute_gauss_newton
from bpexp.nn.gauss_newton_workspace import allocate_gauss_newton_workspace, estimate_gauss_newton_bytes
from bpexp.nn.memory_layout import BLOCK_SIZE, allocate_network_workspace, pack_samples
from bpexp.nn.topology import Topology
from tests.nn.reference import NetworkCase, generate_cases


def compute_reference_matrix(case):
    """Return the Gauss-Newton matrix of the summed loss, from a Jacobian by finite differences."""
    if case.loss == "mse":
        jacobian = case.differentiate(case.compute_outputs).reshape(-1, len(case.weights))
        return jacobian.T @ jacobian
    outputs = case.compute_outputs(case.weights)
    identity = np.eye(outputs.shape[1])
    logit_jacobian = case.differentiate(lambda weights: case.compute_net_inputs(weights)[-1])
    outer_products = outputs[:, :, None] * outputs[:, None, :]
    if case.topology.output_activation == "logsig":
        outer_products *= identity
    logit_hessians = outputs[:, :, None] * identity - outer_products
    return np.tensordot(logit_jacobian, logit_hessians @ logit_jacobian, axes=([0, 1], [0, 1]))


def run_gauss_newton_kernel(case):
    """Return the kernel's workspace, and its matrix with both triangles."""
    workspace = allocate_gauss_newton_workspace(case.topology, len(case.inputs))
    network = allocate_network_workspace(case.topology, case.loss)
    samples = pack_samples(case.inputs, case.targets)
    for weights in (-case.weights, case.weights):  # the second call must not depend on the first
        compute_gauss_newton(network, samples, weights, workspace)
    upper_triangle = np.triu(workspace.matrix.reshape(workspace.matrix_size, workspace.matrix_size))
    return workspace, upper_triangle + np.triu(upper_triangle, 1).T


@settings(max_examples=80)
@given(generate_cases())
def test_matrix_matches_finite_differences(case):
    assume(case.targets.size >= len(case.weights))
    expected = compute_reference_matrix(case)
    _, matrix = run_gauss_newton_kernel(case)
    assert_allclose(matrix, expected, atol=1e-6 * (1 + expected.max()))


@settings(max_examples=60)
@given(generate_cases(row_counts=(1, 2, 7)))
def test_stored_jacobian_gives_matrix_and_gradient(case):
    assume(case.targets.size < len(case.weights))
    workspace, matrix = run_gauss_newton_kernel(case)
    jacobian = workspace.jacobian.reshape(case.targets.size, -1)
    expected = compute_reference_matrix(case)
    assert_allclose(jacobian.T @ jacobian, expected, atol=1e-6 * (1 + expected.max()))
    assert_allclose(matrix, jacobian @ jacobian.T, atol=1e-12 * (1 + matrix.max()))
    mean_factor = (2 if case.loss == "mse" else 1) / case.targets.size
    gradient = mean_factor * workspace.residuals @ jacobian
    assert_allclose(gradient, case.differentiate(case.compute_loss), rtol=1e-5, atol=2e-7)


@pytest.mark.parametrize(
    ("layer_sizes", "row_count"), [((25, 3, 2), 300), ((2, 30, 3), 300), ((30, 9, 1), 260)]
)
def test_matrix_of_wide_layers_over_several_blocks(layer_sizes, row_count):
    rng = np.random.default_rng(0)
    topology = Topology(layer_sizes)
    case = NetworkCase(
        topology,
        loss="mse",
        weights=rng.normal(0, 0.3, topology.weight_count),
        inputs=rng.normal(size=(row_count, layer_sizes[0])),
        targets=rng.normal(size=(row_count, layer_sizes[-1])),
    )
    workspace, matrix = run_gauss_newton_kernel(case)
    if len(workspace.jacobian):
        jacobian = workspace.jacobian.reshape(row_count, -1)
        matrix = jacobian.T @ jacobian
    assert_allclose(matrix, compute_reference_matrix(case), atol=1e-6)


def test_memory_is_independent_of_row_count():
    topology = Topology((8, 20, 2))
    assert estimate_gauss_newton_bytes(topology, 1000) == estimate_gauss_newton_bytes(topology, 10**8)


@pytest.mark.parametrize(
    ("layer_sizes", "row_count"), [((8, 10, 1), 1000), ((21, 5, 4, 3), 900), ((3, 17, 2), BLOCK_SIZE + 33)]
)
def test_single_precision_error_is_below_damping(layer_sizes, row_count):
    rng = np.random.default_rng(0)
    topology = Topology(layer_sizes)
    inputs = rng.uniform(-1, 1, (row_count, layer_sizes[0]))
    samples = pack_samples(inputs, np.zeros((row_count, layer_sizes[-1])))
    weights = rng.normal(size=topology.weight_count)
    workspace = allocate_gauss_newton_workspace(topology, row_count)

    def compute_matrix(damping):
        workspace.damping[0] = damping
        compute_gauss_newton(allocate_network_workspace(topology), samples, weights, workspace)
        return np.triu(workspace.matrix.reshape(workspace.matrix_size, -1))

    double_precision_matrix = compute_matrix(0.0)
    error_by_damping = {
        damping: np.linalg.norm(compute_matrix(damping) - double_precision_matrix, 2)
        for damping in np.logspace(-9, 1, 21)
    }
    assert error_by_damping[1e-9] == 0 < error_by_damping[10.0]
    assert all(error < damping / 2 for damping, error in error_by_damping.items())
