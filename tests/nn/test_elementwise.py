import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from bpexp.nn.elementwise import exp, log, tanh
from bpexp.nn.memory_layout import allocate_network_workspace, pack_samples
from bpexp.nn.propagation import compute_outputs
from bpexp.nn.topology import Topology
from tests.nn.reference import REFERENCE_ACTIVATIONS

MAGNITUDES = np.concatenate(
    [np.linspace(0, 40, 40_001), np.linspace(40, 800, 5000), np.logspace(-300, 300, 3000)]
)
FULL_RANGE = np.concatenate([MAGNITUDES, -MAGNITUDES])[:, None]


def apply_compiled_activation(name, net_inputs):
    """Return the activation `name` of `net_inputs` (rows, units), through a layer with identity weights."""
    unit_count = net_inputs.shape[1]
    network = allocate_network_workspace(Topology((unit_count, unit_count), output_activation=name))
    identity_weights = np.eye(unit_count, unit_count + 1).ravel()
    return compute_outputs(network, pack_samples(net_inputs), identity_weights)


@pytest.mark.parametrize("name", [name for name in REFERENCE_ACTIVATIONS if name != "softmax"])
def test_activation_matches_reference_over_full_range(name):
    expected = REFERENCE_ACTIVATIONS[name](FULL_RANGE)
    assert_allclose(apply_compiled_activation(name, FULL_RANGE), expected, rtol=2e-15, atol=1e-303)


def test_softmax_matches_reference_over_full_range():
    logits = np.column_stack([FULL_RANGE, np.zeros_like(FULL_RANGE), FULL_RANGE / 2])
    expected = REFERENCE_ACTIVATIONS["softmax"](logits)
    assert_allclose(apply_compiled_activation("softmax", logits), expected, rtol=2e-15, atol=1e-303)


@pytest.mark.parametrize("name", ["tansig", "logsig", "lecun_tanh", "satlin", "relu", "linear"])
def test_activation_of_infinity_is_its_limit(name):
    net_inputs = np.tile([[np.inf], [-np.inf]], (20, 1))
    expected = REFERENCE_ACTIVATIONS[name](net_inputs)
    assert_allclose(apply_compiled_activation(name, net_inputs), expected, atol=1e-303)


@pytest.mark.parametrize("name", REFERENCE_ACTIVATIONS)
def test_nan_propagates_only_within_its_row(name):
    net_inputs = np.ones((70, 2))
    net_inputs[::3] = np.nan
    assert np.array_equal(np.isnan(apply_compiled_activation(name, net_inputs)), np.isnan(net_inputs))


def test_log_matches_numpy_for_all_probabilities():
    near_one = 1 - np.logspace(-16, -1, 500)
    probabilities = np.concatenate(
        [np.logspace(-300, 0, 5000), np.linspace(0.25, 1, 5000), near_one, [np.nan]]
    )
    assert_allclose(numba.vectorize(lambda x: log(x))(probabilities), np.log(probabilities), rtol=1e-15)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("replacement", "reference"), [(exp, np.exp), (tanh, np.tanh)])
def test_vectorisable_replacement_matches_numpy_over_full_range(replacement, reference):
    values = np.append(FULL_RANGE, [np.inf, -np.inf, np.nan])
    actual = numba.vectorize(lambda x: replacement(x))(values)
    assert_allclose(actual, reference(values), rtol=2e-15, atol=1e-307)
