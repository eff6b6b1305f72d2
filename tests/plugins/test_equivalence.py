"""A plug-in that reimplements a built-in component gives the same results."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.model_selection import GridSearchCV

import bpexp
from bpexp import BPClassifier, BPRegressor
from bpexp.errors import InputError

X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
Y = np.column_stack([np.sin(2 * X[:, 0]) + X[:, 1], X[:, 0] * X[:, 1]])
LABELS = (Y[:, 0] > 0).astype(int) + (Y[:, 1] > 0)


def run_descent(problem, w, lr=0.01):
    while True:
        _, gradient = problem.gradient(w)
        w -= lr * gradient
        yield w


def evaluate_tanh(x):
    y = math.tanh(x)
    return y, 1 - y * y


def compute_logistic(x):
    return 1 / (1 + math.exp(-x))


def evaluate_logsig(x):
    return compute_logistic(x), compute_logistic(x) * (1 - compute_logistic(x))


def evaluate_relu(x):
    return (x, 1.0) if x > 0 else (0, 0)


def evaluate_squared_error(y, t):
    return (y - t) ** 2, 2 * (y - t)


def assert_same_training(builtin_parameters, plugin_parameters, estimator_type=BPRegressor, **parameters):
    """Fit with each set of parameters on top of `parameters`, and compare the curves and the weights."""
    y = Y if estimator_type is BPRegressor else LABELS
    parameters = {"hidden": 4, "epochs": 12} | parameters
    expected = estimator_type(**parameters | builtin_parameters).fit(X, y)
    actual = estimator_type(**parameters | plugin_parameters).fit(X, y)
    assert actual.n_iter_ == expected.n_iter_
    assert actual.stop_reason_ == expected.stop_reason_
    assert_allclose(actual.loss_curve_, expected.loss_curve_, rtol=1e-9)
    assert_allclose(actual.coefs_[0], expected.coefs_[0], atol=1e-9)


@pytest.mark.parametrize("estimator_type", [BPRegressor, BPClassifier])
def test_plugin_algorithm_matches_builtin(estimator_type):
    bpexp.algorithm(run_descent)
    assert_same_training(
        {"algo": "gd"},
        {"algo": "run_descent"},
        estimator_type,
        algo_settings={"lr": 0.2},
        train_settings={"weight_decay": 1e-3},
        epochs=500,
    )


def test_plugin_algorithm_matches_builtin_in_trials_table(quick_sweep):
    bpexp.algorithm(run_descent)
    trials = quick_sweep("data=sine", "algo=gd,run_descent", "algo.lr=0.03,0.1", "train.epochs=40").trials
    builtin_trials = trials[trials["algo"] == "gd"]
    plugin_trials = trials[trials["algo"] == "run_descent"]
    columns = ["algo.lr", "epochs", "gradients", "train_mse", "test_rmse"]
    assert len(plugin_trials) == 6
    assert_allclose(plugin_trials[columns], builtin_trials[columns], rtol=1e-9)


@pytest.mark.parametrize("algorithm", ["gd", "lm", "online"])
@pytest.mark.parametrize(
    ("builtin_name", "function"),
    [("tansig", evaluate_tanh), ("logsig", evaluate_logsig), ("relu", evaluate_relu)],
)
@pytest.mark.slow
def test_plugin_activation_matches_builtin(builtin_name, function, algorithm, capsys):
    plugin_name = bpexp.activation(function).__name__
    assert_same_training(
        {"activation": builtin_name, "output": builtin_name},
        {"activation": plugin_name, "output": plugin_name},
        algo=algorithm,
        hidden=(3, 2),
        epochs=5,
    )
    assert "cannot be compiled" not in capsys.readouterr().err


def test_plugin_sigmoid_supports_slope_and_flat_spot(quick_sweep):
    bpexp.activation(evaluate_tanh)
    overrides = ("algo=gd", "net.slope=2", "train.flat_spot=0.1", "train.epochs=20")
    trials = quick_sweep("data=sine", "net.activation=tanh,evaluate_tanh", *overrides).trials
    assert_allclose(trials["train_mse"][3:], trials["train_mse"][:3], rtol=1e-9)


@pytest.mark.parametrize(("algorithm", "hidden"), [("gd", 4), ("lm", 4), ("lm", 30), ("bayes", 4)])
def test_plugin_loss_matches_builtin(algorithm, hidden):
    bpexp.loss(evaluate_squared_error)
    plugin_parameters = {"train_settings": {"loss": "evaluate_squared_error"}}
    assert_same_training({}, plugin_parameters, algo=algorithm, hidden=hidden, epochs=5)


def test_levenberg_marquardt_minimises_robust_plugin_loss():
    @bpexp.loss
    def log_cosh(y, t, width=0.05):
        return math.log(math.cosh((y - t) / width)), math.tanh((y - t) / width) / width

    is_outlier = np.arange(60) < 6
    y = X @ [0.3, -0.2] + is_outlier
    model = BPRegressor(algo="lm", hidden=(), norm="none", max_fail=0, train_settings={"loss": "log_cosh"})
    model.fit(X, y)

    def compute_mean_loss(w):
        return np.log(np.cosh((X @ w[:2] + w[2] - y) / 0.05)).mean()

    expected_weights = optimize.minimize(compute_mean_loss, np.zeros(3)).x
    assert_allclose([*model.coefs_[0][:, 0], *model.intercepts_[0]], expected_weights, atol=1e-5)


@pytest.mark.parametrize("hidden", [3, 30])
def test_gauss_newton_matrix_reproduces_levenberg_marquardt(hidden):
    @bpexp.algorithm
    def run_marquardt(problem, w, mu=0.001):
        mu *= 2 / Y.size
        while True:
            loss, gradient, matrix = problem.gauss_newton(w)
            while True:
                candidate = w - np.linalg.solve(matrix + mu * np.eye(len(w)), gradient)
                if problem.loss(candidate) < loss:
                    break
                mu *= 10
            w = candidate
            mu /= 10
            yield w

    assert_same_training(
        {"algo": "lm"},
        {"algo": "run_marquardt"},
        hidden=hidden,
        epochs=3,
        max_fail=0,
        train_settings={"weight_decay": 1e-3},
    )


def test_minibatch_gradients_sum_to_full_gradient_and_generator_may_end():
    @bpexp.algorithm
    def run_in_two_batches(problem, w):
        for _ in range(7):
            batches = problem.rng.permutation(problem.rows).reshape(2, -1)
            w = w - 0.005 * sum(problem.gradient(w, rows)[1] for rows in batches)
            yield w

    assert_same_training({"algo": "gd", "epochs": 7}, {"algo": "run_in_two_batches"}, max_fail=0)


def test_plugin_initialiser_can_use_external_optimiser(quick_sweep):
    @bpexp.initialiser
    def use_default_weights(problem, w):
        return w

    @bpexp.initialiser
    def search_weights(problem, w, generations=5):
        return optimize.differential_evolution(
            problem.loss,
            bounds=[(-9, 9)] * len(w),
            init=[problem.draw() for _ in range(10)],
            maxiter=generations,
            polish=False,
            seed=problem.rng,
            tol=0,
        ).x

    assert_same_training({}, {"init": "use_default_weights"})
    overrides = ("data=sine", "net.hidden=3", "algo=gd", "train.epochs=1", "init.generations=20")
    trials = quick_sweep("init=use_default_weights,search_weights", *overrides).trials.groupby("init")
    mean_mse = trials["train_mse"].mean()
    assert mean_mse["search_weights"] < mean_mse["use_default_weights"] / 2
    expected_passes = {"search_weights": 210, "use_default_weights": 0}
    assert trials["search_passes"].mean().to_dict() == pytest.approx(expected_passes, abs=3)


def test_uncompilable_activation_falls_back_to_python(capsys):
    @bpexp.activation
    def evaluate_expit(x):
        y = special.expit(x)
        return y, y * (1 - y)

    assert_same_training({"activation": "logsig"}, {"activation": "evaluate_expit"})
    assert capsys.readouterr().err.count("evaluate_expit cannot be compiled") == 1


def test_changed_closure_variable_recompiles_activation_and_invalidates_fitted_model():
    slope = 1.0

    @bpexp.activation
    def scale_input(x):
        return slope * x, slope

    first_model = BPRegressor(activation="scale_input", algo="gd", epochs=3).fit(X, Y)
    slope = 2.0
    second_model = BPRegressor(activation="scale_input", algo="gd", epochs=3).fit(X, Y)
    assert second_model.loss_curve_ != first_model.loss_curve_
    with pytest.raises(InputError, match="scale_input has changed"):
        first_model.predict(X)


def test_pickled_estimator_includes_its_plugins(unregister_plugins):
    model = BPRegressor(
        activation=bpexp.activation(evaluate_tanh), algo=bpexp.algorithm(run_descent), epochs=3
    )
    expected_predictions = model.fit(X, Y).predict(X)
    payload = pickle.dumps(model.set_params(activation="evaluate_tanh", algo="run_descent"))
    unregister_plugins()
    assert np.array_equal(pickle.loads(payload).predict(X), expected_predictions)


@pytest.mark.slow
def test_parallel_grid_search_uses_latest_plugin_definition():
    for learning_rate in (0.01, 0.1):

        @bpexp.algorithm
        def run_with_rate(problem, w, lr=learning_rate):
            yield from run_descent(problem, w, lr)

        grid = [{"algo": ["run_with_rate"]}, {"algo": ["gd"], "algo__lr": [learning_rate]}]
        search = GridSearchCV(BPRegressor(epochs=9), grid, cv=2, n_jobs=2, error_score="raise").fit(X, Y)
        plugin_score, builtin_score = search.cv_results_["mean_test_score"]
        assert_allclose(plugin_score, builtin_score, rtol=1e-9)
