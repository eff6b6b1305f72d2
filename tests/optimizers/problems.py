"""Small training problems, and helpers to train on them."""

from dataclasses import dataclass, replace

import numpy as np

from bpexp.common.settings import build_settings, load_defaults
from bpexp.nn.linalg import limit_blas_threads
from bpexp.nn.memory_layout import allocate_network_workspace, pack_samples
from bpexp.nn.propagation import LOSS_INDEX, allocate_iterate, compute_outputs, evaluate_network
from bpexp.nn.topology import Topology
from bpexp.optimizers.catalogue import ALGORITHMS, MATLAB_ALIASES
from bpexp.optimizers.initialisers import sample_initial_weights
from bpexp.optimizers.objective import EMPTY_SAMPLES, build_objective
from bpexp.optimizers.trainer import train_network
from bpexp.optimizers.training_loop import StoppingCriteria

EPOCH_LIMIT_ONLY = StoppingCriteria(
    epochs=100,
    max_fail=0,
    window=10,
    goal=0.0,
    min_grad=0.0,
    min_change=0.0,
    plateau_weight_factors=np.zeros(0),
)


@dataclass(frozen=True)
class Problem:
    """A network and its training set."""

    topology: Topology
    inputs: np.ndarray
    targets: np.ndarray
    loss: str = "mse"

    def sample_weights(self, seed=0):
        """Return initial weights by the Nguyen-Widrow rule."""
        input_range = self.inputs.min(axis=0), self.inputs.max(axis=0)
        rng = np.random.default_rng(seed)
        return sample_initial_weights("nguyen_widrow", 1.0, self.topology, input_range, rng)

    def with_targets(self, targets):
        return replace(self, targets=targets)

    def compute_mse(self, weights):
        outputs = compute_outputs(
            allocate_network_workspace(self.topology), pack_samples(self.inputs), weights
        )
        return np.mean((outputs - self.targets) ** 2)

    def compute_loss_and_gradient(self, weights):
        iterate = allocate_iterate(len(weights))
        iterate.weights[:] = weights
        network = allocate_network_workspace(self.topology, self.loss)
        evaluate_network(network, pack_samples(self.inputs, self.targets), iterate, True)
        return iterate.errors[LOSS_INDEX], iterate.gradient

    def train(
        self,
        algorithm,
        initial_weights=None,
        *,
        validation=None,
        validation_half=None,
        weight_decay=0.0,
        seed=0,
        is_timed_out=lambda epoch, seconds: False,
        **criteria,
    ):
        """Return the `TrainingResult` of `algorithm`, which is an `Algorithm` or its name.

        `validation` and `validation_half` are (inputs, targets). `criteria` override `EPOCH_LIMIT_ONLY`.
        """
        if isinstance(algorithm, str):
            algorithm = make_algorithm(algorithm)
        objective = build_objective(
            self.topology,
            allocate_network_workspace(self.topology, self.loss),
            pack_samples(self.inputs, self.targets),
            weight_decay=weight_decay,
            batch_size=algorithm.get_batch_size(),
            needs_gauss_newton=algorithm.needs_gauss_newton,
            seed=seed,
        )
        with limit_blas_threads():
            return train_network(
                algorithm,
                objective,
                validation=EMPTY_SAMPLES if validation is None else pack_samples(*validation),
                initial_weights=self.sample_weights(seed) if initial_weights is None else initial_weights,
                criteria=EPOCH_LIMIT_ONLY._replace(**criteria),
                is_timed_out=is_timed_out,
                validation_half=None if validation_half is None else pack_samples(*validation_half),
            )


def make_sine_problem(hidden_size=5, row_count=41, noise_std=0.0, cycle_count=1, seed=0):
    inputs = np.linspace(-1, 1, row_count)[:, None]
    noise = noise_std * np.random.default_rng(seed).standard_normal(inputs.shape)
    return Problem(Topology((1, hidden_size, 1)), inputs, np.sin(cycle_count * np.pi * inputs) + noise)


def make_regression_problem(layer_sizes, row_count, noise_std=0.05, seed=0):
    """Return a problem whose targets are smooth random functions of the inputs, plus noise."""
    rng = np.random.default_rng(seed)
    input_count, output_count = layer_sizes[0], layer_sizes[-1]
    inputs = rng.uniform(-1, 1, (row_count, input_count))
    signal = np.sin(inputs @ rng.normal(0, 2 / input_count**0.5, (input_count, output_count)))
    return Problem(Topology(layer_sizes), inputs, signal + noise_std * rng.standard_normal(signal.shape))


def make_classification_problem(layer_sizes, row_count, noise_std=0.3, seed=0):
    """Return a problem with overlapping classes, a softmax output and the cross-entropy loss."""
    regression = make_regression_problem(layer_sizes, row_count, noise_std, seed)
    one_hot = np.eye(layer_sizes[-1])[regression.targets.argmax(axis=1)]
    topology = Topology(layer_sizes, output_activation="softmax")
    return Problem(topology, regression.inputs, one_hot, loss="cross_entropy")


def make_algorithm(name, /, **overrides):
    """Return the algorithm with the key or MATLAB alias `name`, and its defaults except for `overrides`."""
    key, implied_settings = MATLAB_ALIASES.get(name, (name, {}))
    settings = {**load_defaults(f"algo/{key}"), **implied_settings, **overrides}
    return build_settings(ALGORITHMS[key], settings, "algo.")
