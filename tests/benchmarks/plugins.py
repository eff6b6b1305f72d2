"""The time per epoch of a plug-in, against the built-in component that it reimplements."""

import math
import time

import numpy as np

import bpexp
from tests.benchmarks.tables import print_header, print_row
from tests.benchmarks.timing import Workload

WORKLOADS = [
    Workload((4, 5, 1), row_count=100, epochs=3000),
    Workload((4, 20, 1), row_count=1000, epochs=3000),
]
ROUND_COUNT = 6


@bpexp.algorithm
def run_gradient_descent(problem, w, lr=0.01):
    while True:
        _, gradient = problem.gradient(w)
        w = w - lr * gradient
        yield w


@bpexp.activation
def apply_tanh(x):
    y = math.tanh(x)
    return y, 1 - y * y


SETTINGS_BY_COLUMN = {
    "gd": {"algo": "gd"},
    "gd in Python": {"algo": run_gradient_descent},
    "gd with a plug-in tanh": {"algo": "gd", "activation": apply_tanh},
}


def measure_epoch_microseconds(workload, settings):
    """Return the minimum CPU time per epoch of `BPRegressor.fit` with `settings`."""
    input_count, hidden_size, _ = workload.layer_sizes
    inputs = np.random.default_rng(0).uniform(-1, 1, (workload.row_count, input_count))
    targets = np.sin(inputs.sum(axis=1))
    model = bpexp.BPRegressor(hidden=hidden_size, epochs=workload.epochs, max_fail=0, min_grad=0, **settings)
    fit_seconds = []
    for _ in range(ROUND_COUNT):
        start_time = time.process_time()
        model.fit(inputs, targets)
        fit_seconds.append(time.process_time() - start_time)
    return 1e6 * min(fit_seconds) / model.n_iter_


def run_benchmark():
    print_header(
        title="Plug-ins: microseconds per epoch",
        goal="at most 20 microseconds more for an algorithm in Python",
        columns=["network", "rows", *SETTINGS_BY_COLUMN],
    )
    for workload in WORKLOADS:
        times = [measure_epoch_microseconds(workload, settings) for settings in SETTINGS_BY_COLUMN.values()]
        architecture = "-".join(map(str, workload.layer_sizes))
        print_row(
            [architecture, f"{workload.row_count:,}", *(f"{microseconds:.1f}" for microseconds in times)]
        )


if __name__ == "__main__":
    run_benchmark()
