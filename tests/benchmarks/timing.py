"""CPU timing within one process.

A timed function takes no arguments, and returns the number of iterations (epochs, or calls) that it ran.
"""

import math
import time
from contextlib import suppress
from statistics import geometric_mean
from typing import NamedTuple

import psutil

from bpexp import BPRegressor
from tests.benchmarks.tables import print_header, print_row
from tests.optimizers.problems import make_regression_problem

MIN_MEASUREMENT_SECONDS = 0.1  # the process clock of Windows has a resolution of 16 ms
NOISE_STD = 0.2  # high enough that no algorithm stops early


class Workload(NamedTuple):
    layer_sizes: tuple[int, ...]
    row_count: int
    epochs: int


def limit_to_one_core():
    """Pin the process to one core. Call this before importing JAX, which starts a thread for each core."""
    with suppress(AttributeError):  # macOS has no CPU affinity
        process = psutil.Process()
        process.cpu_affinity(process.cpu_affinity()[-1:])


def make_bpexp_trainer(problem, algorithm_name, epochs):
    """Return a timed function for all of `fit`, with its validation and scaling, which the peers omit."""
    model = BPRegressor(
        hidden=problem.topology.layer_sizes[1:-1],
        algo=algorithm_name,
        epochs=epochs,
        min_grad=0.0,
        validation_fraction=0.0,
    )
    return lambda: model.fit(problem.inputs, problem.targets).n_iter_


def measure_iteration_microseconds(timed_functions, round_count=3):
    """Return, by name, each timed function's minimum CPU time per iteration over interleaved rounds."""
    min_microseconds = dict.fromkeys(timed_functions, math.inf)
    for _ in range(round_count):
        for name, timed_function in timed_functions.items():
            iteration_count = 0
            start_time = time.process_time()
            while time.process_time() - start_time < MIN_MEASUREMENT_SECONDS:
                iteration_count += timed_function()
            microseconds = 1e6 * (time.process_time() - start_time) / iteration_count
            min_microseconds[name] = min(min_microseconds[name], microseconds)
    return min_microseconds


def compare_epoch_times(*, title, goal, algorithm_name, peer_factories, workloads):
    """Print a table of the time per epoch of bpexp and of each peer.

    `peer_factories` maps a peer's name to a function of (problem, epochs). That returns a timed function, or
    None to skip the workload.
    """
    limit_to_one_core()
    names = ["bpexp", *peer_factories]
    print_header(f"{title}, microseconds", goal, ["rows, network", "epochs", *names, "fastest peer / bpexp"])
    speedups = []
    for layer_sizes, row_count, epochs in workloads:
        problem = make_regression_problem(layer_sizes, row_count, NOISE_STD)
        peers = {name: make_trainer(problem, epochs) for name, make_trainer in peer_factories.items()}
        peers = {name: trainer for name, trainer in peers.items() if trainer is not None}
        bpexp_trainer = make_bpexp_trainer(problem, algorithm_name, epochs)
        microseconds = measure_iteration_microseconds({"bpexp": bpexp_trainer, **peers})
        speedup = min(microseconds[name] for name in peers) / microseconds["bpexp"]
        speedups.append(speedup)
        architecture = "-".join(map(str, layer_sizes))
        time_cells = [f"{microseconds[name]:,.1f}" if name in microseconds else "" for name in names]
        print_row([f"{row_count:,}, {architecture}", f"{epochs:,}", *time_cells, f"{speedup:.2f}"])
    print(f"\nGeometric mean {geometric_mean(speedups):.2f}, minimum {min(speedups):.2f}.")
