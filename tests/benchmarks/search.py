"""Adaptive search against a Sobol search, and against Optuna with `MLPRegressor`: error and processor time.

python -m tests.benchmarks.search [TABLE ...] [--draw N]

Each method gets the same training rows, folds and search space, and is scored on rows that it never saw.
The time covers the search and the final model. It excludes imports and compilation, and bpexp's report,
baselines and MLflow, which the peer has no counterpart of.
"""

import argparse
import time
import warnings
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import optuna
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mean_squared_error, root_mean_squared_error
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import bpexp
from bpexp.storage.sweep_directory import SweepDirectory
from tests.benchmarks.tables import print_header, print_row
from tests.studies.real_tables import TABLES
from tests.studies.running import TEMPORARY_DIRECTORY, run_quiet_sweep, skip_reports

# They were listed before any was run. The search's constants were chosen on other tables.
DEFAULT_TABLE_NAMES = ("BudgetFood", "Computers", "deliveries", "diamonds", "gpa2", "NOxEmissions")
TRAIN_ROW_COUNT = 500
MAX_TEST_ROW_COUNT = 5000
SOBOL_TRIAL_COUNT = 200
TPE_TRIAL_COUNT = 100  # for bpexp and the peer alike

# One hidden layer of ReLUs on standardised data, trained by Adam with early stopping.
FOLD_COUNT = 5
BATCH_SIZE = 64
MAX_EPOCHS = 300
EARLY_STOPPING_EPOCHS = 20
# All three ranges are logarithmic.
HIDDEN_UNIT_RANGE = (4, 128)
LEARNING_RATE_RANGE = (1e-4, 0.1)
WEIGHT_DECAY_RANGE = (1e-6, 0.1)
# MLPRegressor minimises half the MSE, and divides its penalty by the batch size.
ALPHA_PER_WEIGHT_DECAY = BATCH_SIZE / 2

COMMON_OVERRIDES = (
    *("algo=adam", "net.activation=relu", "init=glorot", "norm=zscore", f"algo.batch_size={BATCH_SIZE}"),
    *(f"train.epochs={MAX_EPOCHS}", f"train.max_fail={EARLY_STOPPING_EPOCHS}"),
    *("split=kfold", f"split.folds={FOLD_COUNT}", "split.test=0", "data.group=none"),
    *("data.target=y", "data.task=regression"),
    *("baselines=none", "jobs=1"),
    "net.hidden=tag(log,interval({},{}))".format(*HIDDEN_UNIT_RANGE),
    "algo.lr=tag(log,interval({},{}))".format(*LEARNING_RATE_RANGE),
    "train.weight_decay=tag(log,interval({},{}))".format(*WEIGHT_DECAY_RANGE),
)
ADAPTIVE_OVERRIDES = ("sampler=tpe", "pruner=halving")


class Outcome(NamedTuple):
    test_rmse: float
    cpu_seconds: float


def draw_rows(table_name, draw):
    """Return the training and the test rows, with categories one-hot encoded and the target last, as y."""
    frame = next(table for table in TABLES if table.name == table_name).read()
    inputs = pd.get_dummies(frame.drop(columns="y"), dtype=float)
    inputs.columns = [f"x{index}" for index in range(inputs.shape[1])]
    shuffled = inputs.assign(y=frame.y).sample(frac=1, random_state=draw)
    return shuffled[:TRAIN_ROW_COUNT], shuffled[TRAIN_ROW_COUNT:][:MAX_TEST_ROW_COUNT]


def run_bpexp_search(train, test, draw, *overrides):
    """Return the outcome, and the (training, validation) indices of each fold."""
    path = TEMPORARY_DIRECTORY / "train.csv"
    train.to_csv(path, index=False)
    with skip_reports():
        start_time = time.process_time()
        result = run_quiet_sweep(f"data.path={path}", f"seed={draw}", *COMMON_OVERRIDES, *overrides)
        cpu_seconds = time.process_time() - start_time
    predictions = bpexp.load(result.folder).predict(test.drop(columns="y"))
    splits = SweepDirectory(result.folder).splits
    folds = [
        (splits.get_indices(fold, "train"), splits.get_indices(fold, "val")) for fold in range(FOLD_COUNT)
    ]
    return Outcome(root_mean_squared_error(test.y, predictions), cpu_seconds), folds


def build_peer_model(trial, seed):
    network = MLPRegressor(
        hidden_layer_sizes=(trial.suggest_int("hidden", *HIDDEN_UNIT_RANGE, log=True),),
        learning_rate_init=trial.suggest_float("lr", *LEARNING_RATE_RANGE, log=True),
        alpha=ALPHA_PER_WEIGHT_DECAY * trial.suggest_float("weight_decay", *WEIGHT_DECAY_RANGE, log=True),
        batch_size=BATCH_SIZE,
        max_iter=MAX_EPOCHS,
        early_stopping=True,
        n_iter_no_change=EARLY_STOPPING_EPOCHS,
        random_state=seed,
    )
    return TransformedTargetRegressor(make_pipeline(StandardScaler(), network), transformer=StandardScaler())


def run_peer_search(train, test, draw, folds):
    """Cross-validate with Optuna's TPE and successive halving over the folds, and refit on all rows."""
    x = train.drop(columns="y").to_numpy()
    y = train.y.to_numpy()

    def cross_validate(trial):
        errors = []
        for train_indices, validation_indices in folds:
            model = build_peer_model(trial, draw).fit(x[train_indices], y[train_indices])
            errors.append(mean_squared_error(y[validation_indices], model.predict(x[validation_indices])))
            trial.report(np.mean(errors), step=len(errors))
            if trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(errors)

    start_time = time.process_time()
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=draw),
        pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3),
    )
    study.optimize(cross_validate, n_trials=TPE_TRIAL_COUNT)
    model = build_peer_model(study.best_trial, draw).fit(x, y)
    cpu_seconds = time.process_time() - start_time
    predictions = model.predict(test.drop(columns="y").to_numpy())
    return Outcome(root_mean_squared_error(test.y, predictions), cpu_seconds)


def compare_searches(table_name, draw):
    """Return the outcomes of the adaptive search, the Sobol search and the peer."""
    train, test = draw_rows(table_name, draw)
    adaptive, folds = run_bpexp_search(train, test, draw, f"trials={TPE_TRIAL_COUNT}", *ADAPTIVE_OVERRIDES)
    sobol, _ = run_bpexp_search(train, test, draw, f"trials={SOBOL_TRIAL_COUNT}")
    return adaptive, sobol, run_peer_search(train, test, draw, folds)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    names = [table.name for table in TABLES]
    parser.add_argument("tables", nargs="*", choices=names, metavar="TABLE", help="%(choices)s")
    parser.add_argument("--draw", type=int, default=0, help="the seed of the rows and of each search")
    return parser.parse_args()


def run_benchmark(table_names, draw):
    # An untimed search imports and compiles what the others need.
    run_bpexp_search(*draw_rows(table_names[0], draw), draw, "trials=9", *ADAPTIVE_OVERRIDES)
    method_names = (
        f"TPE and halving, {TPE_TRIAL_COUNT}",
        f"Sobol, {SOBOL_TRIAL_COUNT}",
        f"peer, {TPE_TRIAL_COUNT}",
    )
    ratio_names = ("RMSE / Sobol's", "time / Sobol's", "RMSE / peer's", "time / peer's")
    print_header(
        "Searches by number of trials: test RMSE and processor seconds",
        "RMSE ratios of at most 1.02, in a third of Sobol's time and a tenth of the peer's",
        ["table", *method_names, *ratio_names],
    )
    all_ratios = []
    for name in table_names:
        adaptive, *references = outcomes = compare_searches(name, draw)
        ratios = [ratio for reference in references for ratio in np.divide(adaptive, reference)]
        all_ratios.append(ratios)
        outcome_cells = [f"{rmse:.4g} in {seconds:.1f} s" for rmse, seconds in outcomes]
        print_row([name, *outcome_cells, *(f"{ratio:.3f}" for ratio in ratios)])
    means = [f"{geometric_mean(column):.3f}" for column in zip(*all_ratios, strict=True)]
    print_row(["geometric mean", *[""] * len(method_names), *means])


if __name__ == "__main__":
    arguments = parse_arguments()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        run_benchmark(arguments.tables or DEFAULT_TABLE_NAMES, arguments.draw)
