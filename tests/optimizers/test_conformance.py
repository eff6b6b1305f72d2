"""The conformance tests that every algorithm must pass. For a new one, add a line to `CONFORMANCE_CASES`."""

import math
from typing import NamedTuple

import numpy as np
import pytest

from bpexp.nn.topology import Topology
from bpexp.optimizers import trainer
from bpexp.optimizers.catalogue import ALGORITHMS, MATLAB_ALIASES
from tests.optimizers.problems import (
    Problem,
    make_algorithm,
    make_classification_problem,
    make_regression_problem,
    make_sine_problem,
)


class ConformanceCase(NamedTuple):
    name: str
    settings: dict
    extreme_settings: dict  # valid, but unreasonable; applied on top of `settings`


HUGE_RPROP_STEPS = {"delta0": 1e6, "delta_max": 1e9}
CONFORMANCE_CASES = [
    ConformanceCase("gd", {"lr": 0.1}, {"lr": 1e6}),
    ConformanceCase("gd", {"lr": 0.05, "batch_size": 16}, {"lr": 1e6}),
    ConformanceCase("momentum", {"lr": 0.1}, {"lr": 1e6}),
    ConformanceCase("momentum", {"lr": 0.1, "batch_size": 50}, {"lr": 1e300}),
    ConformanceCase("online", {"lr_hidden": 0.02}, {"lr": 1e6}),
    ConformanceCase("adaptive_lr", {}, {"lr": 1e6}),
    ConformanceCase("adaptive_momentum", {}, {"lr": 1e6}),
    ConformanceCase("adam", {}, {"lr": 1e6}),
    ConformanceCase("rprop", {"variant": "rprop-"}, HUGE_RPROP_STEPS),
    ConformanceCase("rprop", {"variant": "rprop+"}, HUGE_RPROP_STEPS),
    ConformanceCase("rprop", {"variant": "irprop-"}, HUGE_RPROP_STEPS),
    ConformanceCase("rprop", {"variant": "irprop+"}, HUGE_RPROP_STEPS),
    ConformanceCase("scg", {}, {"sigma": 1e6, "damping": 1e-300}),
    ConformanceCase("cg", {"variant": "polak_ribiere"}, {}),
    ConformanceCase("cg", {"variant": "fletcher_reeves"}, {}),
    ConformanceCase("cg", {"variant": "powell_beale"}, {}),
    ConformanceCase("bfgs", {}, {}),
    ConformanceCase("lbfgs", {}, {}),
    ConformanceCase("oss", {}, {}),
    ConformanceCase("lm", {}, {"mu": 1e-300}),
    ConformanceCase("bayes", {}, {"mu": 1e-300}),
    ConformanceCase("ard", {"tolerance": 0}, {"mu": 1e-300}),
    ConformanceCase("adamw", {"decay": 0.01, "jitter": 0.01}, {"lr": 1e6}),
]

LINEAR_INPUTS = np.random.default_rng(0).uniform(-1, 1, (60, 2))
PROBLEMS = {
    "regression": make_regression_problem((3, 6, 2), 250),
    "classification": make_classification_problem((4, 5, 3), 250, noise_std=0.1),
    "deep": make_regression_problem((2, 5, 4, 3, 1), 90),
    "linear": Problem(Topology((2, 1)), LINEAR_INPUTS, LINEAR_INPUTS @ [[0.7], [-0.4]] + 0.5),
    "overparameterised": make_regression_problem((3, 12, 1), 25),
}
REGRESSION = PROBLEMS["regression"]


@pytest.fixture(
    params=CONFORMANCE_CASES, ids=lambda case: "-".join(map(str, [case.name, *case.settings.values()]))
)
def case(request):
    return request.param


@pytest.fixture
def algorithm(case):
    return make_algorithm(case.name, **case.settings)


def test_every_algorithm_has_a_conformance_case():
    assert {case.name for case in CONFORMANCE_CASES} == set(ALGORITHMS)
    assert {make_algorithm(alias).key for alias in MATLAB_ALIASES} <= set(ALGORITHMS)


@pytest.mark.parametrize("problem_name", PROBLEMS)
def test_reduces_error_and_reports_error_of_returned_weights(algorithm, problem_name):
    problem = PROBLEMS[problem_name]
    result = problem.train(algorithm, epochs=1000)
    training_curve = result.learning_curves[:, 0]
    assert result.stop_reason != "diverged"
    assert training_curve[-1] < 0.5 * training_curve[0]
    assert training_curve[-1] == pytest.approx(problem.compute_mse(result.weights), rel=1e-9, abs=1e-20)


@pytest.mark.parametrize("epochs", [0, 1, 7])
def test_stops_at_epoch_limit(algorithm, epochs):
    result = REGRESSION.train(algorithm, epochs=epochs)
    assert (result.stop_reason, result.epoch_count) == ("epochs", epochs)
    assert len(result.learning_curves) == epochs + 1
    assert result.gradient_count > epochs


def test_stops_at_first_epoch_that_reaches_goal(algorithm):
    result = REGRESSION.train(algorithm, goal=0.1, epochs=2000)
    assert result.stop_reason == "goal"
    assert REGRESSION.compute_mse(result.weights) <= 0.1 < result.learning_curves[:-1, 0].min()


def test_stops_at_min_grad(algorithm):
    result = REGRESSION.train(algorithm, min_grad=0.05, epochs=2000)
    _, gradient = REGRESSION.compute_loss_and_gradient(result.weights)
    assert result.stop_reason == "min_grad"
    assert np.linalg.norm(gradient) < 0.05


def test_stops_on_plateau(algorithm):
    result = REGRESSION.train(algorithm, min_change=0.005, window=20, epochs=2000)
    assert result.stop_reason == "plateau"
    assert result.epoch_count % 20 == 0
    assert result.learning_curves[:, 0].min() > 0.9 * result.learning_curves[:-20, 0].min()


def test_early_stopping_returns_best_weights(algorithm):
    negated = REGRESSION.with_targets(-REGRESSION.targets)
    result = REGRESSION.train(
        algorithm, validation=(negated.inputs, negated.targets), max_fail=4, epochs=2000
    )
    validation_curve = result.learning_curves[:, 1]
    assert result.stop_reason == "validation"
    assert result.best_epoch == validation_curve.argmin() <= result.epoch_count - 4
    assert negated.compute_mse(result.weights) == pytest.approx(validation_curve.min())


@pytest.mark.parametrize("max_fail", [0, 1000])
def test_timed_out_training_is_reproduced_by_its_epoch_count(algorithm, max_fail, monkeypatch):
    monkeypatch.setattr(trainer, "TIME_SLICE_SECONDS", 0.0)
    options = {"validation": (REGRESSION.inputs[:40], REGRESSION.targets[:40] / 2), "max_fail": max_fail}
    timed_out = REGRESSION.train(algorithm, is_timed_out=lambda epoch, _: epoch >= 12, **options)
    reproduced = REGRESSION.train(algorithm, epochs=timed_out.epoch_count, **options)
    assert (timed_out.stop_reason, timed_out.epoch_count) == ("time", 12)
    assert np.array_equal(timed_out.weights, reproduced.weights)


def test_result_is_independent_of_time_slices(algorithm, monkeypatch):
    expected = REGRESSION.train(algorithm, epochs=40, seed=3)
    monkeypatch.setattr(trainer, "TIME_SLICE_SECONDS", 0.0)
    actual = REGRESSION.train(algorithm, epochs=40, seed=3)
    assert np.array_equal(actual.weights, expected.weights)
    assert np.array_equal(actual.learning_curves, expected.learning_curves, equal_nan=True)
    assert actual.gradient_count == expected.gradient_count


@pytest.mark.parametrize("problem_name", ["regression", "classification"])
def test_extreme_settings_report_divergence_or_reduce_error(case, problem_name):
    algorithm = make_algorithm(case.name, **(case.settings | case.extreme_settings))
    result = PROBLEMS[problem_name].train(algorithm, epochs=300)
    assert np.isfinite(result.weights).all()
    assert result.stop_reason == "diverged" or result.learning_curves[-1, 0] < result.learning_curves[0, 0]


@pytest.mark.parametrize("extreme_target", [1e150, math.inf, math.nan])
def test_extreme_target_gives_finite_weights(algorithm, extreme_target):
    targets = REGRESSION.targets.copy()
    targets[5] = extreme_target
    result = REGRESSION.with_targets(targets).train(algorithm, epochs=20)
    assert np.isfinite(result.weights).all()
    assert result.stop_reason == "diverged" or math.isfinite(extreme_target)


def test_stays_at_stationary_point(algorithm):
    problem = make_sine_problem(row_count=2).with_targets(np.zeros((2, 1)))
    result = problem.train(algorithm, np.zeros(problem.topology.weight_count), goal=-1.0, epochs=30)
    assert result.stop_reason != "diverged"
    assert not result.weights.any()


def test_weight_decay_shrinks_weights(algorithm):
    unregularised = REGRESSION.train(algorithm, epochs=150)
    regularised = REGRESSION.train(algorithm, weight_decay=0.05, epochs=150)
    assert np.linalg.norm(regularised.weights) < 0.8 * np.linalg.norm(unregularised.weights)
