"""The test error of networks trained in float32, over that of the same networks trained in float64.

Training is chaotic, so any small change moves the error. The control shows how far: it trains in float64,
with the inputs perturbed by about the rounding error of float32.
"""

from statistics import geometric_mean

import numpy as np
from sklearn.datasets import make_friedman1

from bpexp import BPClassifier, BPRegressor
from tests.studies.running import print_row
from tests.studies.tables import TABLES, build_folds, compute_squared_error

ALGORITHMS = ("lm", "scg", "lbfgs", "rprop", "adamw")
SEEDS = range(3)
FLOAT32_EPSILON = np.finfo(np.float32).eps
SIMULATED_ROW_COUNT = 1800


def iter_real_tables():
    for table in TABLES:
        frame = table.read()
        y = frame.pop("y").to_numpy()
        yield table.source, frame.to_numpy(), y, table.is_classification


def iter_simulated_tables():
    """Yield tables with little or no noise, on which rounding is most likely to matter."""
    for noise in (0.03, 0.0):
        x, y = make_friedman1(SIMULATED_ROW_COUNT, 5, noise=noise, random_state=0)
        yield f"Friedman 1, noise {noise}", x, y, False
    yield "a sine, no noise", x[:, :1], np.sin(6 * x[:, 0]), False
    yield "a plane, no noise", x, x @ np.arange(5.0), False


def compute_test_error(x, y, is_classification, algorithm, dtype):
    """Return the geometric mean over `SEEDS` of the RMSE, or of the root of the Brier score."""
    train, test = build_folds(len(x))[0]
    estimator_class = BPClassifier if is_classification else BPRegressor
    errors = []
    for seed in SEEDS:
        model = estimator_class(algo=algorithm, random_state=seed, train_settings={"dtype": dtype})
        model.fit(x[train], y[train])
        predictions = model.predict_proba(x[test]) if is_classification else model.predict(x[test])
        errors.append(np.sqrt(compute_squared_error(y[test], predictions)))
    return geometric_mean(errors)


def compute_error_ratios(x, y, is_classification, algorithm):
    """Return the error of float32 and that of the control, over that of float64."""
    perturbed_x = x + FLOAT32_EPSILON * x.std(axis=0) * np.random.default_rng(0).normal(size=x.shape)
    reference, *errors = (
        compute_test_error(inputs, y, is_classification, algorithm, dtype)
        for inputs, dtype in ((x, "float64"), (x, "float32"), (perturbed_x, "float64"))
    )
    return np.array(errors) / reference


def format_ratios(ratios):
    return [f"{ratio:.3f} ({control_ratio:.3f})" for ratio, control_ratio in ratios]


def print_error_ratios(tables):
    print_row("table: float32 (control)", *ALGORITHMS)
    ratios = []
    for name, *table in tables:
        ratios.append([compute_error_ratios(*table, algorithm) for algorithm in ALGORITHMS])
        print_row(name, *format_ratios(ratios[-1]))
    print_row("geometric mean", *format_ratios(np.exp(np.log(ratios).mean(axis=0))))
    print_row("minimum", *format_ratios(np.min(ratios, axis=0)))
    print_row("maximum", *format_ratios(np.max(ratios, axis=0)))


def main():
    print_error_ratios(iter_real_tables())
    print_error_ratios(iter_simulated_tables())
