"""Random networks, and the textbook formulas in plain NumPy as a reference for the kernels."""

from dataclasses import dataclass

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from scipy.special import expit, softmax

from bpexp.nn.activations import ACTIVATIONS
from bpexp.nn.memory_layout import BLOCK_SIZE
from bpexp.nn.topology import Topology

REFERENCE_ACTIVATIONS = {
    "tansig": np.tanh,
    "logsig": expit,
    "lecun_tanh": lambda x: 1.7159 * np.tanh(2 * x / 3),
    "elliot": lambda x: x / (1 + np.abs(x)),
    "satlin": lambda x: np.clip(x, 0, 1),
    "smooth_relu": lambda x: np.maximum(x, 0) - np.abs(x) / (np.hypot(x, 1) + 1 + np.abs(x)),
    "relu": lambda x: np.maximum(x, 0),
    "linear": lambda x: x,
    "softmax": lambda x: softmax(x, axis=1),
}
ROW_COUNTS = (1, 2, 7, 31, 33, 70, BLOCK_SIZE - 1, BLOCK_SIZE, BLOCK_SIZE + 1, 2 * BLOCK_SIZE + 45)
DIFFERENCE_STEP = 1e-6


@dataclass(frozen=True)
class NetworkCase:
    """A network with its weights and data."""

    topology: Topology
    loss: str
    weights: np.ndarray
    inputs: np.ndarray
    targets: np.ndarray

    def compute_net_inputs(self, weights):
        """Return each layer's net inputs (rows, units), multiplied by its slope."""
        topology = self.topology
        layer_inputs = self.inputs
        net_inputs = []
        for layer, name, slope in zip(
            topology.split_weights(weights), topology.layer_activations, topology.layer_slopes, strict=True
        ):
            net_inputs.append(slope * (layer_inputs @ layer[:, :-1].T + layer[:, -1]))
            layer_inputs = REFERENCE_ACTIVATIONS[name](net_inputs[-1])
        return net_inputs

    def compute_outputs(self, weights):
        return REFERENCE_ACTIVATIONS[self.topology.output_activation](self.compute_net_inputs(weights)[-1])

    def compute_loss(self, weights):
        outputs = self.compute_outputs(weights)
        if self.loss == "mse":
            return np.mean((outputs - self.targets) ** 2)
        log_likelihoods = self.targets * np.log(outputs)
        if self.topology.output_activation != "softmax":
            log_likelihoods += (1 - self.targets) * np.log1p(-outputs)
        return -np.mean(log_likelihoods)

    def differentiate(self, function):
        """Return the central differences of `function` at `self.weights`, by weight on the last axis."""
        steps = DIFFERENCE_STEP * np.eye(len(self.weights))
        differences = [function(self.weights + step) - function(self.weights - step) for step in steps]
        return np.stack(differences, axis=-1) / (2 * DIFFERENCE_STEP)


@st.composite
def generate_cases(draw, row_counts=ROW_COUNTS):
    """The Hypothesis strategy for a differentiable `NetworkCase` with one of `row_counts` rows."""
    loss = draw(st.sampled_from(["mse", "cross_entropy"]))
    output_activation = draw(st.sampled_from(list(ACTIVATIONS) if loss == "mse" else ["softmax", "logsig"]))
    layer_sizes = tuple(draw(st.lists(st.integers(1, 7), min_size=2, max_size=5)))
    hidden_activation = draw(st.sampled_from([name for name in ACTIVATIONS if name != "softmax"]))
    slope = draw(st.sampled_from([1.0, 0.4, 1.7]))
    topology = Topology(layer_sizes, hidden_activation, output_activation, slope)
    row_count = draw(st.sampled_from(row_counts))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    targets = rng.random((row_count, layer_sizes[-1]))
    is_one_hot = draw(st.booleans())
    if is_one_hot:
        targets = np.eye(layer_sizes[-1])[targets.argmax(axis=1)]
    elif output_activation == "softmax":
        targets /= targets.sum(axis=1, keepdims=True)
    weights = rng.uniform(-0.8, 0.8, topology.weight_count)
    inputs = rng.uniform(-1, 1, (row_count, layer_sizes[0]))
    case = NetworkCase(topology, loss, weights, inputs, targets)
    for name, net_inputs in zip(topology.layer_activations, case.compute_net_inputs(weights), strict=True):
        if name in ("relu", "satlin"):  # a difference across a kink does not approximate a derivative
            assume(np.minimum(abs(net_inputs), abs(net_inputs - 1)).min() > 10 * DIFFERENCE_STEP)
    return case
