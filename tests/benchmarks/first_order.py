"""One full-batch Rprop epoch, against precompiled JAX, scikit-learn and PyTorch, all in float32."""

from tests.benchmarks.peers import build_torch_network, make_sklearn_trainer
from tests.benchmarks.timing import Workload, compare_epoch_times

WORKLOADS = [
    Workload((1, 15, 1), row_count=64, epochs=1000),
    Workload((2, 11, 1), row_count=90, epochs=1000),
    Workload((9, 13, 2), row_count=770, epochs=1000),
    Workload((47, 27, 7), row_count=2300, epochs=500),
    Workload((17, 50, 1), row_count=15_000, epochs=100),
    Workload((600, 90, 10), row_count=3100, epochs=100),
]
VMAP_NETWORK_COUNT = 10
# The defaults in conf/algo/rprop.yaml.
INITIAL_STEP = 0.07
STEP_INCREASE = 1.2
STEP_DECREASE = 0.5
MIN_STEP = 1e-12
MAX_STEP = 50.0


def make_jax_trainer(problem, epochs, network_count=1):
    """Return a timed function that runs all epochs in one call, which is compiled beforehand.

    Several networks are trained at once by `vmap`, and each counts its own epochs.
    """
    import jax
    import jax.numpy as jnp

    def compute_loss(weights, inputs, targets):
        (hidden_weights, hidden_biases), (output_weights, output_biases) = weights
        outputs = jnp.tanh(inputs @ hidden_weights + hidden_biases) @ output_weights + output_biases
        return jnp.mean((outputs - targets) ** 2)

    def update_step_size(step_size, gradient, previous_gradient):
        sign_product = gradient * previous_gradient
        factor = jnp.where(sign_product > 0, STEP_INCREASE, jnp.where(sign_product < 0, STEP_DECREASE, 1.0))
        return jnp.clip(step_size * factor, MIN_STEP, MAX_STEP)

    def update_weights(weights, gradient, step_size):
        return weights - jnp.sign(gradient) * step_size

    def train(initial_weights, inputs, targets):
        def run_epoch(state, _):
            weights, step_sizes, previous_gradient = state
            loss, gradient = jax.value_and_grad(compute_loss)(weights, inputs, targets)
            step_sizes = jax.tree.map(update_step_size, step_sizes, gradient, previous_gradient)
            weights = jax.tree.map(update_weights, weights, gradient, step_sizes)
            return (weights, step_sizes, gradient), loss

        initial_steps = jax.tree.map(lambda array: jnp.full_like(array, INITIAL_STEP), initial_weights)
        zero_gradient = jax.tree.map(jnp.zeros_like, initial_weights)
        return jax.lax.scan(run_epoch, (initial_weights, initial_steps, zero_gradient), length=epochs)

    layers = problem.topology.split_weights(problem.sample_weights())
    weights_and_biases = [(layer[:, :-1].T, layer[:, -1]) for layer in layers]
    arguments = jax.tree.map(jnp.array, (weights_and_biases, problem.inputs, problem.targets))
    if network_count > 1:
        arguments = (
            jax.tree.map(lambda array: jnp.stack([array] * network_count), arguments[0]),
            *arguments[1:],
        )
        train = jax.vmap(train, in_axes=(0, None, None))
    compiled_train = jax.jit(train).lower(*arguments).compile()

    def run_compiled_training():
        _, losses = jax.block_until_ready(compiled_train(*arguments))
        return losses.size

    return run_compiled_training


def make_torch_trainer(problem, epochs):
    import torch

    inputs, targets = torch.tensor(problem.inputs).float(), torch.tensor(problem.targets).float()

    def train():
        network = build_torch_network(problem)
        optimiser = torch.optim.Rprop(network.parameters(), lr=INITIAL_STEP)
        for _ in range(epochs):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(network(inputs), targets).backward()
            optimiser.step()
        return epochs

    return train


if __name__ == "__main__":
    compare_epoch_times(
        title="A first-order epoch",
        goal="a speedup of 2 as a geometric mean, and at least 1 on each workload",
        algorithm_name="rprop",
        peer_factories={
            "JAX": make_jax_trainer,
            "JAX, vmap": lambda problem, epochs: make_jax_trainer(
                problem, epochs // VMAP_NETWORK_COUNT, VMAP_NETWORK_COUNT
            ),
            "scikit-learn": make_sklearn_trainer,
            "PyTorch": make_torch_trainer,
        },
        workloads=WORKLOADS,
    )
