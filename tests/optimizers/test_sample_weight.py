"""A row with the sample weight k is equivalent to k copies of that row."""

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from bpexp import BPClassifier, BPRegressor
from bpexp.common.settings import list_group_options
from bpexp.errors import InputError
from bpexp.nn.gauss_newton import compute_gauss_newton
from bpexp.nn.gauss_newton_workspace import allocate_gauss_newton_workspace
from bpexp.nn.memory_layout import allocate_network_workspace, pack_samples
from bpexp.nn.propagation import LOSS_INDEX, SCALED_MSE_INDEX, allocate_iterate, evaluate_network
from tests.nn.reference import generate_cases


def evaluate_kernels(case, samples):
    """Return the weighted errors, the gradient, and the upper triangle of JᵀJ per row."""
    weight_count = len(case.weights)
    network = allocate_network_workspace(case.topology, case.loss)
    iterate = allocate_iterate(weight_count)
    iterate.weights[:] = case.weights
    evaluate_network(network, samples, iterate, True)
    workspace = allocate_gauss_newton_workspace(case.topology, samples.row_count)
    compute_gauss_newton(network, samples, iterate.weights, workspace)
    if len(workspace.jacobian):
        jacobian = workspace.jacobian.reshape(-1, weight_count)
        matrix = jacobian.T @ jacobian
        sum_factor = case.topology.layer_sizes[-1] * samples.row_count / (2 if case.loss == "mse" else 1)
        assert_allclose(jacobian.T @ workspace.residuals / sum_factor, iterate.gradient, rtol=1e-6, atol=1e-9)
    else:
        matrix = workspace.matrix.reshape(weight_count, -1)
    errors = iterate.errors[[LOSS_INDEX, SCALED_MSE_INDEX]]
    return errors, iterate.gradient, np.triu(matrix) / samples.row_count


@settings(max_examples=40)
@given(generate_cases())
def test_weighted_rows_match_repeated_rows(case):
    counts = (np.arange(len(case.inputs)) + 2) % 4
    repeated = pack_samples(case.inputs.repeat(counts, axis=0), case.targets.repeat(counts, axis=0))
    weighted = pack_samples(case.inputs, case.targets, sample_weight=counts / counts.mean())
    for actual, expected in zip(
        evaluate_kernels(case, weighted), evaluate_kernels(case, repeated), strict=True
    ):
        assert_allclose(actual, expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("algorithm_name", list_group_options("algo"))
def test_algorithm_converges_to_weighted_mean(algorithm_name):
    inputs = np.random.default_rng(0).normal(size=(200, 1))
    targets = np.arange(200) % 2
    model = BPRegressor(hidden=(), algo=algorithm_name, epochs=300, validation_fraction=0)
    model.fit(inputs, targets, sample_weight=1 + 8 * targets)
    assert model.predict(inputs).mean() == pytest.approx(0.9, abs=0.04)


@pytest.fixture
def imbalanced_data():
    rng = np.random.default_rng(0)
    labels = rng.random(2000) < 0.05
    return rng.normal(1.2 * labels[:, None], 1, (2000, 1)), labels


def test_class_weight_raises_recall_of_rare_class(imbalanced_data):
    inputs, labels = imbalanced_data

    def compute_recall(class_weight):
        model = BPClassifier(hidden=2, class_weight=class_weight).fit(inputs, labels)
        return model.predict(inputs)[labels].mean()

    assert compute_recall(None) < 0.2
    assert compute_recall("balanced") > 0.6
    assert compute_recall({True: 19}) > 0.6


@pytest.mark.parametrize(
    "sample_weight", [[1.0], -np.ones(2000), np.full(2000, np.nan)], ids=["wrong length", "negative", "nan"]
)
def test_invalid_sample_weight_is_rejected(imbalanced_data, sample_weight):
    with pytest.raises(InputError, match="sample_weight"):
        BPClassifier().fit(*imbalanced_data, sample_weight=sample_weight)
