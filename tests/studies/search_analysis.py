"""The accuracy of hyperparameter importance, and of the findings about a search."""

import warnings
from itertools import product

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution
from scipy.stats import rankdata

from bpexp.evaluation.search_findings import find_limiting_bounds
from bpexp.evaluation.thresholds import BEST_TRIAL_COUNT, MIN_SURROGATE_R2
from bpexp.selection.surrogate import LossSurrogate
from bpexp.storage.findings import EpochLimitReached
from tests.evaluation.simulated import get_findings
from tests.selection.simulated_searches import (
    IMPORTANCE_SIMULATIONS,
    LOSS_PROFILES,
    add_noise,
    encode_columns,
    sample_positions,
    simulate_profile,
)
from tests.studies.running import print_row, run_quiet_sweep, skip_reports

TRIAL_COUNTS = (12, 100)
IMPORTANCE_SEARCH_COUNT = 5
BOUNDARY_SEARCH_COUNT = 40


def evaluate_with_optuna(evaluator, hyperparameters, losses):
    """Optuna is given ranks, since one diverged loss would otherwise decide a forest's result."""
    study = optuna.create_study()
    for index, rank in enumerate(rankdata(losses)):
        active = [item for item in hyperparameters if not np.isnan(item.values[index])]
        distributions = {
            item.key: CategoricalDistribution([0.0, 1.0]) if item.is_categorical else FloatDistribution(0, 1)
            for item in active
        }
        parameters = {item.key: float(item.values[index]) for item in active}
        study.add_trial(optuna.create_trial(params=parameters, distributions=distributions, value=rank))
    return optuna.importance.get_param_importances(study, evaluator=evaluator)


def print_importance_errors():
    """Print the mean fraction of the importance that each method gives to the wrong keys."""
    methods = {
        "bpexp": lambda *search: LossSurrogate(*search).compute_importance(),
        "PED-ANOVA": lambda *search: evaluate_with_optuna(None, *search),
        "fANOVA": lambda *search: evaluate_with_optuna(
            optuna.importance.FanovaImportanceEvaluator(n_trees=16, seed=0), *search
        ),
    }
    print_row("Simulation", "Trials", *methods)
    for name, simulate in IMPORTANCE_SIMULATIONS.items():
        for trial_count in TRIAL_COUNTS:
            errors = {method_name: [] for method_name in methods}
            for seed in range(IMPORTANCE_SEARCH_COUNT):
                hyperparameters, losses, expected = simulate(np.random.default_rng(seed), trial_count)
                for method_name, evaluate in methods.items():
                    importance = evaluate(hyperparameters, losses)
                    fractions = [importance.get(item.key, 0) for item in hyperparameters]
                    errors[method_name].append(np.abs(np.subtract(fractions, expected)).sum() / 2)
            print_row(name, trial_count, *(f"{np.mean(values):.0%}" for values in errors.values()))


def print_boundary_rates():
    """Print how often the upper bound is reported, by trial count and key count."""
    sizes = [(8, 1), (12, 3), (30, 3), (100, 4)]
    print_row("Loss", "Should be reported", *(f"{trials} trials, {keys} keys" for trials, keys in sizes))
    for name, (profile, is_limited) in LOSS_PROFILES.items():
        rates = []
        for size in sizes:
            searches = [
                simulate_profile(np.random.default_rng(seed), profile, *size)
                for seed in range(BOUNDARY_SEARCH_COUNT)
            ]
            rates.append(np.mean([find_limiting_bounds(*search).get("x0") == 1 for search in searches]))
        print_row(name, is_limited, *(f"{rate:.0%}" for rate in rates))


def print_reliability_on_noise():
    """Print how often the importances of four keys without any effect are not called uncertain."""
    for trial_count in (6, 12, 30, 100):
        rng = np.random.default_rng(0)
        r2_values = [
            LossSurrogate(
                encode_columns(sample_positions(rng, trial_count, 4)), add_noise(rng, np.ones(trial_count))
            ).compute_adjusted_r2()
            for _ in range(BOUNDARY_SEARCH_COUNT)
        ]
        print_row(
            "no key has an effect", trial_count, f"{np.mean(np.array(r2_values) >= MIN_SURROGATE_R2):.0%}"
        )


def print_epoch_limit_outcomes():
    """Print whether real searches get the finding, and what its advice gains for their best trials."""
    print_row("Data", "Algorithm", "Epochs", "Reported", "Gain from four times the epochs")
    searches = {"adam": "algo.lr=tag(log,interval(1e-3,0.3))", "lm": "algo.mu=tag(log,interval(1e-4,1))"}
    for data_name, (algorithm, search_range), epoch_limit in product(
        ("sine", "diabetes", "wine"), searches.items(), (5, 25, 100)
    ):
        arguments = [f"data={data_name}", f"algo={algorithm}", search_range, "trials=8", "repeats=5"]
        arguments += ["net.hidden=4", "split=random", "baselines=none", "jobs=1"]
        short, long = (
            run_quiet_sweep(*arguments, f"train.epochs={factor * epoch_limit}") for factor in (1, 4)
        )
        best_indices = short.search_trials.nsmallest(BEST_TRIAL_COUNT, "rank").index
        gain = 1 - (long.search_trials.score / short.search_trials.score)[best_indices].median()
        print_row(
            data_name, algorithm, epoch_limit, bool(get_findings(short, EpochLimitReached)), f"{gain:.1%}"
        )


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        print_importance_errors()
    print_reliability_on_noise()
    print_boundary_rates()
    with skip_reports():
        print_epoch_limit_outcomes()
