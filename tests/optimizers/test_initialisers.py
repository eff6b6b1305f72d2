import numpy as np
import pytest
from numpy.testing import assert_allclose

from bpexp.nn.topology import Topology
from bpexp.optimizers.initialisers import sample_initial_weights


def sample_layers(rule, topology, low=-1.0, high=1.0, scale=1.0, seed=0):
    """Return each layer's initial matrix, for inputs that all span [low, high]."""
    input_count = topology.layer_sizes[0]
    input_range = np.full(input_count, low), np.full(input_count, high)
    weights = sample_initial_weights(rule, scale, topology, input_range, np.random.default_rng(seed))
    return topology.split_weights(weights)


@pytest.mark.parametrize(
    ("rule", "scale", "expected_variance"),
    [("uniform", 0.5, 0.25 / 3), ("lecun", 1.0, 1 / 200), ("glorot", 1.0, 2 / 300)],
)
def test_variance_matches_published_formula(rule, scale, expected_variance):
    weights = sample_layers(rule, Topology((200, 100, 1)), scale=scale)[0][:, :-1]
    assert weights.var() == pytest.approx(expected_variance, rel=0.03)
    assert abs(weights).max() <= np.sqrt(3 * expected_variance)


@pytest.mark.parametrize(("activation", "half_width"), [("tansig", 2), ("logsig", 4)])
def test_nguyen_widrow_norm_matches_published_formula(activation, half_width):
    weights = sample_layers("nguyen_widrow", Topology((3, 27, 1), activation))[0][:, :-1]
    assert_allclose(np.linalg.norm(weights, axis=1), 0.7 * 3 * half_width)


@pytest.mark.parametrize("slope", [1.0, 3.0])
@pytest.mark.parametrize(("low", "high"), [(-1.0, 1.0), (0.0, 1.0), (1000.0, 5000.0)])
def test_nguyen_widrow_distributes_units_evenly_over_input_range(low, high, slope):
    weights, biases = sample_layers("nguyen_widrow", Topology((1, 9, 1), slope=slope), low, high)[0].T
    assert_allclose(np.sort(-biases / weights), np.linspace(low, high, 9), atol=1e-9)
    assert_allclose(slope * abs(weights) * (high - low) / 2, 0.7 * 9 * 2)


@pytest.mark.parametrize("rule", ["nguyen_widrow", "uniform", "lecun", "glorot"])
@pytest.mark.parametrize("layer_sizes", [(1, 1), (2, 1, 1), (3, 4, 5, 2)])
@pytest.mark.parametrize("activation", ["tansig", "relu", "linear"])
def test_constant_inputs_give_finite_weights_determined_by_seed(rule, layer_sizes, activation):
    def sample_flat_weights(seed):
        layers = sample_layers(rule, Topology(layer_sizes, activation), low=2.0, high=2.0, seed=seed)
        return np.concatenate(layers, axis=None)

    weights = sample_flat_weights(seed=1)
    assert np.isfinite(weights).all()
    assert np.array_equal(weights, sample_flat_weights(seed=1))
    assert not np.array_equal(weights, sample_flat_weights(seed=2))
