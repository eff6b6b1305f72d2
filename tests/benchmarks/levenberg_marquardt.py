"""One Levenberg-Marquardt epoch with its retries, against NumPy, MINPACK and torch-levenberg-marquardt.

Each peer has its default precision: float64 for the first two, and float32 for PyTorch.
"""

import numpy as np
from scipy.optimize import leastsq

from tests.benchmarks.peers import build_torch_network
from tests.benchmarks.timing import Workload, compare_epoch_times

WORKLOADS = [
    Workload((1, 15, 1), row_count=64, epochs=200),
    Workload((8, 10, 1), row_count=1024, epochs=100),
    Workload((20, 30, 1), row_count=8192, epochs=10),
    Workload((64, 16, 10), row_count=1792, epochs=4),
]
# Of residuals × weights². Above it, MINPACK is by far the slowest peer, at seconds per epoch.
MAX_MINPACK_OPERATIONS = 1e9
# The defaults in conf/algo/lm.yaml.
INITIAL_MU = 1e-3
MU_FACTOR = 10
MAX_MU = 1e10


def propagate_forward(weights, problem):
    """Return the outputs of the hidden layer and of the output layer."""
    hidden_layer, output_layer = problem.topology.split_weights(weights)
    hidden_outputs = np.tanh(problem.inputs @ hidden_layer[:, :-1].T + hidden_layer[:, -1])
    return hidden_outputs, hidden_outputs @ output_layer[:, :-1].T + output_layer[:, -1]


def compute_residuals(weights, problem):
    _, outputs = propagate_forward(weights, problem)
    return (outputs - problem.targets).ravel()


def compute_jacobian(weights, problem):
    """Return the derivatives (residuals, weights) of `compute_residuals`."""
    hidden_outputs, outputs = propagate_forward(weights, problem)
    hidden_layer, output_layer = problem.topology.split_weights(weights)
    bias_inputs = np.ones((len(outputs), 1))
    jacobian = np.zeros((*outputs.shape, len(weights)))
    sensitivities = (1 - hidden_outputs**2)[:, None, :] * output_layer[:, :-1]
    hidden_columns = jacobian[..., : hidden_layer.size].reshape(*outputs.shape, *hidden_layer.shape)
    inputs = np.hstack([problem.inputs, bias_inputs])
    np.multiply(sensitivities[..., None], inputs[:, None, None, :], out=hidden_columns)
    for unit, unit_columns in enumerate(
        np.split(jacobian[..., hidden_layer.size :], len(output_layer), axis=2)
    ):
        unit_columns[:, unit] = np.hstack([hidden_outputs, bias_inputs])
    return jacobian.reshape(outputs.size, -1)


def make_numpy_trainer(problem, epochs):
    initial_weights = problem.sample_weights()

    def train():
        weights = initial_weights
        residuals = compute_residuals(weights, problem)
        mu = INITIAL_MU
        for epoch in range(1, epochs + 1):
            jacobian = compute_jacobian(weights, problem)
            matrix = jacobian.T @ jacobian
            gradient = jacobian.T @ residuals
            while True:
                trial_weights = weights - np.linalg.solve(matrix + mu * np.eye(len(weights)), gradient)
                trial_residuals = compute_residuals(trial_weights, problem)
                if trial_residuals @ trial_residuals < residuals @ residuals:
                    break
                mu *= MU_FACTOR
                if mu > MAX_MU:
                    return epoch
            weights, residuals = trial_weights, trial_residuals
            mu /= MU_FACTOR
        return epochs

    return train


def make_minpack_trainer(problem, epochs):
    initial_weights = problem.sample_weights()
    if problem.targets.size * len(initial_weights) ** 2 > MAX_MINPACK_OPERATIONS:
        return None

    def train():
        _, _, statistics, *_ = leastsq(
            compute_residuals,
            initial_weights,
            args=(problem,),
            Dfun=compute_jacobian,
            full_output=True,
            maxfev=epochs,
            ftol=0.0,
            xtol=0.0,
        )
        return statistics["njev"]

    return train


def make_torch_trainer(problem, epochs):
    import torch
    from torch_levenberg_marquardt.training import LevenbergMarquardtModule

    inputs, targets = torch.tensor(problem.inputs).float(), torch.tensor(problem.targets).float()

    def train():
        module = LevenbergMarquardtModule(build_torch_network(problem), solve_method="cholesky")
        for epoch in range(1, epochs + 1):
            should_stop = module.training_step(inputs, targets)[2]
            if should_stop:
                return epoch
        return epochs

    return train


if __name__ == "__main__":
    compare_epoch_times(
        title="A Levenberg-Marquardt epoch",
        goal="a speedup of 6 as a geometric mean, and at least 1.5 on each workload",
        algorithm_name="lm",
        peer_factories={
            "NumPy": make_numpy_trainer,
            "MINPACK": make_minpack_trainer,
            "torch-levenberg-marquardt": make_torch_trainer,
        },
        workloads=WORKLOADS,
    )
