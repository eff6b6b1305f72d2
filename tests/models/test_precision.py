"""`train.dtype`: what auto chooses, and training in float32."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1

from bpexp import BPRegressor
from bpexp.config.auto import AlgorithmPreset, AutoChoices
from bpexp.config.config_tree import override_settings
from bpexp.config.data_traits import DataTraits
from bpexp.config.resolver import load_default_settings, resolve_trial_config
from bpexp.errors import InputError
from bpexp.optimizers.catalogue import ALGORITHMS
from bpexp.storage.lookup import find_sweep

X, Y = make_friedman1(1000, 5, noise=1.0, random_state=0)
BUILTIN_ALGORITHMS = sorted(name for name in ALGORITHMS if ALGORITHMS.is_builtin(name))


def resolve_dtype(algo="rprop", overrides=None, *, norm="minmax", row_count=1000, **choices):
    settings = override_settings(load_default_settings(init="lecun", norm=norm, algo=algo), overrides or {})
    traits = DataTraits(is_classification=False, train_row_count=row_count, input_count=5)
    choices = AutoChoices(algorithm_preset=AlgorithmPreset("lm"), **choices)
    return resolve_trial_config(settings, traits, choices).config.train.dtype


def fit_model(dtype, x=X, y=Y, **parameters):
    return BPRegressor(train_settings={"dtype": dtype}, **parameters).fit(x, y)


@pytest.mark.parametrize("algo", ["auto", "lm", "rprop", "scg", "lbfgs", "adam", "adamw", "momentum"])
def test_auto_is_float32_for_ordinary_training(algo):
    assert resolve_dtype(algo) == "float32"


@pytest.mark.parametrize(
    "arguments",
    [
        {"overrides": {"train.goal": 1e-9}},
        {"overrides": {"train.relative_goal": 0.01}},
        {"norm": "none"},
        {"overrides": {"norm.targets": "none"}},
        {"overrides": {"train.epochs": 10}},
        {"algo": "online"},
        {"algo": "adam", "overrides": {"algo.batch_size": 4}},
        {"algo": "bayes"},
        {"algo": "ard"},
        {"algo": "lm", "row_count": 500},
        {"algo": "lm", "overrides": {"algo.precision": "double"}},
        {"row_count": 4, "overrides": {"train.epochs": 100_000}},
        {"has_plugin_algorithm": True},
    ],
    ids=str,
)
def test_auto_is_float64_where_rounding_could_matter_or_nothing_is_gained(arguments):
    assert resolve_dtype(**arguments) == "float64"


def test_explicit_dtype_is_kept_and_an_unknown_one_is_rejected():
    assert resolve_dtype("online", {"train.dtype": "float32", "train.goal": 0.1}) == "float32"
    assert resolve_dtype("rprop", {"train.dtype": "float64"}) == "float64"
    with pytest.raises(InputError, match=r"train\.dtype=float16 is not a choice"):
        resolve_dtype("rprop", {"train.dtype": "float16"})


@pytest.mark.slow
@pytest.mark.parametrize("algo", BUILTIN_ALGORITHMS)
def test_first_epochs_in_float32_follow_float64(algo):
    single, double = (fit_model(dtype, algo=algo, epochs=3) for dtype in ("float32", "float64"))
    assert single.weights_.dtype == single.predict(X).dtype == np.float64
    assert single.loss_curve_ != double.loss_curve_
    assert_allclose(single.loss_curve_, double.loss_curve_, rtol=0.02)


@pytest.mark.parametrize("algo", ["lm", "lbfgs", "scg"])
def test_exact_fit_is_finished_in_float64(algo):
    y = X @ np.arange(1.0, 6.0)
    model = fit_model("float32", y=y, algo=algo, hidden=(), min_grad=1e-13, max_fail=0)
    assert np.abs(model.predict(X) - y).max() < 1e-10
    assert len(model.loss_curve_) == model.n_iter_


def test_stall_in_float32_is_finished_in_float64():
    model = fit_model("float32", algo="lbfgs", hidden=(), min_grad=1e-9, max_fail=0)
    design = np.column_stack([X, np.ones(len(X))])
    assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, Y)[0], atol=1e-6)


def test_goal_above_the_fallback_level_stops_in_float32():
    model = fit_model("float32", algo="lm", goal=5.0)
    assert model.stop_reason_ == "goal"
    assert model.loss_curve_[-1] <= 5.0 < model.loss_curve_[-2]


def test_fallback_keeps_the_best_validation_epoch_from_float32():
    model = fit_model("float32", X[:40], Y[:40], algo="lm", hidden=30, max_fail=1000, min_grad=0.0, epochs=40)
    assert model.loss_curve_[-1] < 1e-15  # beyond float32
    best_epoch = np.argmin(model.validation_curve_) + 1
    early = fit_model("float32", X[:40], Y[:40], algo="lm", hidden=30, max_fail=1000, epochs=best_epoch)
    assert model.loss_curve_[best_epoch - 1] > 1e-3
    assert np.array_equal(model.weights_, early.weights_)


def test_sweep_records_the_dtype_and_reruns_identically(quick_sweep, command):
    result = quick_sweep("data=diabetes", "algo=rprop", "train.dtype=auto,float64", "repeats=2")
    configurations = find_sweep(result.folder.name, result.folder.parent).plan.configurations
    assert [configuration.config.train.dtype for configuration in configurations] == ["float32", "float64"]
    exit_code, stdout, _ = command("rerun", result.folder, "track=false")
    assert exit_code == 0 and "identical" in stdout
