import _thread
import threading
import time
from itertools import pairwise

import numpy as np
import pytest

from bpexp.nn.jit import make_record_dtype
from bpexp.nn.topology import Topology
from bpexp.optimizers import trainer
from bpexp.optimizers.catalogue import Algorithm
from bpexp.optimizers.objective import evaluate_loss_and_gradient
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, STEP_REJECTED, initialise_optimiser, jit_step
from tests.optimizers.problems import Problem, make_algorithm, make_regression_problem, make_sine_problem

ZERO = np.zeros((1, 1))
BIAS_ONLY = Problem(Topology((1, 1)), inputs=ZERO, targets=ZERO + 100)  # its output is its bias
BIAS_INDEX = 1


class ScriptedAlgorithm(Algorithm):
    """Sets the bias to each of `biases` in turn."""

    biases: list


@jit_step(make_record_dtype("epoch"), parameters=())
def run_scripted_step(objective, current, state):
    bias = state.matrix[int(state.scalars[0])]
    state.scalars[0] += 1.0
    status = STEP_REJECTED if bias == current.weights[BIAS_INDEX] else STEP_ACCEPTED
    current.weights[BIAS_INDEX] = bias
    evaluate_loss_and_gradient(objective, current)
    return status


@pytest.fixture(autouse=True)
def scripted_algorithm_support(monkeypatch):
    def initialise_with_script_support(algorithm, objective, weight_count):
        if not isinstance(algorithm, ScriptedAlgorithm):
            return initialise_optimiser(algorithm, objective, weight_count)
        _, state = initialise_optimiser(make_algorithm("gd"), objective, weight_count)
        return run_scripted_step, state._replace(
            scalars=np.zeros(1), matrix=np.array(algorithm.biases, float)
        )

    monkeypatch.setattr(trainer, "initialise_optimiser", initialise_with_script_support)


def train_with_biases(biases, validation=(ZERO, ZERO), **options):
    """Train with the bias `biases[i]` at epoch i. By default, the validation error is the bias's square."""
    algorithm = ScriptedAlgorithm("scripted", biases[1:])
    initial_weights = np.array([0.0, biases[0]])
    return BIAS_ONLY.train(
        algorithm, initial_weights, validation=validation, epochs=len(biases) - 1, **options
    )


def test_early_stopping_matches_published_matlab_trace():
    # The failure count is 0 0 0 0 0 1 0 1 2 3 4 5 6. A decrease that stays above the best is a failure too.
    result = train_with_biases([9, 8, 7, 6, 5, 6, 4, 7, 6, 5, 8, 5, 4.5, 1, 1], max_fail=6)
    assert (result.stop_reason, result.epoch_count, result.best_epoch) == ("validation", 12, 6)
    assert result.weights[BIAS_INDEX] == 4


def test_rejected_step_is_not_a_validation_failure():
    result = train_with_biases([9, 5, 5, 5, 5, 6, 6, 6, 7, 1], max_fail=2)
    assert (result.stop_reason, result.epoch_count, result.best_epoch) == ("validation", 8, 1)


@pytest.mark.parametrize(("max_fail", "expected_bias"), [(0, 7), (10, 2)])
def test_best_weights_are_restored_only_with_early_stopping(max_fail, expected_bias):
    result = train_with_biases([9, 2, 5, 7], max_fail=max_fail)
    assert (result.stop_reason, result.weights[BIAS_INDEX]) == ("epochs", expected_bias)


@pytest.mark.parametrize("diverged_bias", [np.nan, np.inf, 1e9])
def test_divergence_restores_best_weights(diverged_bias):
    result = train_with_biases([9, 50, 20, diverged_bias, 99])
    assert (result.stop_reason, result.epoch_count, result.weights[BIAS_INDEX]) == ("diverged", 3, 50)


def test_each_validation_half_selects_its_best_epoch():
    validation = np.zeros((2, 1)), np.array([[0.0], [10.0]])
    result = train_with_biases([20, 9, 5, 1, -5], validation, validation_half=(ZERO, ZERO), max_fail=9)
    assert result.weights[BIAS_INDEX] == 5
    assert result.best_weights_per_half[:, BIAS_INDEX].tolist() == [1, 9]


def test_plateau_weight_factors_escape_saturation():
    sine = make_sine_problem()
    problem = Problem(Topology((1, 5, 1), output_activation="tansig"), sine.inputs, 0.8 * sine.targets)
    algorithm = make_algorithm("gd", lr=0.2)
    initial_weights = problem.sample_weights()
    initial_weights[-1] = 30.0  # saturates the output unit
    factors = np.full(len(initial_weights), 0.5)
    saturated = problem.train(algorithm, initial_weights, epochs=500)
    rescaled = problem.train(algorithm, initial_weights, epochs=500, plateau_weight_factors=factors)
    assert problem.compute_mse(rescaled.weights) < 0.2 * problem.compute_mse(saturated.weights)


def test_long_training_polls_often_and_is_interruptible():
    poll_times = [0.0]

    def record_poll_and_interrupt(_epoch, elapsed_seconds):
        poll_times.append(elapsed_seconds)
        if elapsed_seconds > 0.4:
            raise KeyboardInterrupt
        return False

    problem = make_regression_problem((8, 20, 1), 20_000)
    with pytest.raises(KeyboardInterrupt):
        problem.train("rprop", epochs=10**9, is_timed_out=record_poll_and_interrupt)
    assert max(later - earlier for earlier, later in pairwise(poll_times)) < 1.0


def test_keyboard_interrupt_is_raised_during_long_epoch():
    problem = make_regression_problem((20, 30, 1), 150_000)
    make_sine_problem().train("lm", epochs=1)  # compiles the kernels
    existing_threads = set(threading.enumerate())
    worker_threads = []

    def interrupt_when_worker_starts():
        deadline = time.monotonic() + 20
        while not worker_threads and time.monotonic() < deadline:
            worker_threads.extend(
                set(threading.enumerate()) - existing_threads - {threading.current_thread()}
            )
            time.sleep(0.02)
        _thread.interrupt_main()

    threading.Thread(target=interrupt_when_worker_starts).start()
    with pytest.raises(KeyboardInterrupt):
        problem.train("lm", epochs=10**6)
    assert worker_threads[0].is_alive()
    worker_threads[0].join()


def test_worker_thread_gives_same_weights(monkeypatch):
    on_main_thread = make_sine_problem().train("lm", epochs=5)
    monkeypatch.setattr(trainer, "_estimate_epoch_seconds", lambda *_: 10.0)
    on_worker_thread = make_sine_problem().train("lm", epochs=5)
    assert np.array_equal(on_worker_thread.weights, on_main_thread.weights)
    assert on_worker_thread.seconds > 0
