"""The findings about a search: where they must appear, where they must not, and that their advice runs."""

import shlex

import numpy as np
import pytest

from bpexp.evaluation.search_findings import find_limiting_bounds
from bpexp.storage import findings
from tests.evaluation.simulated import get_findings
from tests.selection.simulated_searches import LOSS_PROFILES, simulate_profile

SINE = ("data=sine", "split=random", "net.hidden=4", "baselines=none", "jobs=1")
LOW_LR_RANGE = "algo.lr=tag(log,interval(1e-5,1e-2))"


@pytest.mark.parametrize("name", LOSS_PROFILES)
def test_bound_is_reported_only_if_the_loss_is_still_falling(name):
    profile, is_limited = LOSS_PROFILES[name]
    searches = [simulate_profile(np.random.default_rng(seed), profile, 30, 3) for seed in range(10)]
    correct_count = sum(
        find_limiting_bounds(*search) == ({"x0": 1} if is_limited else {}) for search in searches
    )
    assert correct_count >= 8


def test_advice_runs_and_improves_the_score(quick_sweep):
    arguments = (*SINE, "algo=gd", LOW_LR_RANGE, "trials=8", "train.epochs=50")
    result = quick_sweep(*arguments)
    assert not get_findings(result, findings.RangeBoundary)  # a grid's advice cannot be used with trials
    advice = [shlex.split(str(text).partition("Search again with")[2]) for text in result.summary.warnings]
    overrides = [argument for items in advice for argument in items]
    assert overrides == ["algo.lr=tag(log,interval(1e-05,1))", "train.epochs=200"]
    improved = quick_sweep(*arguments, *overrides, "trials=16")  # eight leave the last 0.6 decades untried
    assert improved.search_trials.score.min() < 0.8 * result.search_trials.score.min()
    assert not get_findings(improved, findings.SearchBoundary)


def test_each_case_is_judged_by_its_own_range(quick_sweep, tmp_path):
    sweep_path = tmp_path / "conf/sweep/ranges.yaml"
    sweep_path.parent.mkdir(parents=True)
    sweep_path.write_text(
        f"# @package _global_\ncases:\n  low: algo=gd {LOW_LR_RANGE}\n"
        "  wide: algo=gd algo.lr=tag(log,interval(1e-4,100))\n  fixed: algo=gd algo.lr=0.1\n"
    )
    result = quick_sweep("+sweep=ranges", *SINE, "trials=8", "train.epochs=50", config_dir=tmp_path / "conf")
    (boundary,) = get_findings(result, findings.SearchBoundary)
    assert result.search_trials.case[list(boundary.best_indices)].tolist() == ["low"]
    assert (boundary.search_range.high, boundary.suggested_range.high) == (1e-2, 1)


@pytest.mark.parametrize(
    "overrides",
    [
        ("algo=adamw", "algo.lr=interval(0.001,0.01)", "train.epochs=20"),  # a fixed schedule
        ("data=diabetes", "algo=lm", "algo.mu=interval(0.001,0.1)"),  # early stopping ends it
        (
            "data=diabetes",
            "algo=lm",
            "algo.mu=interval(0.001,0.1)",
            "train.max_fail=0",
            "train.epochs=40",
        ),  # it overfits
        ("algo=gd", "algo.lr=0.01,0.02", "train.epochs=20", "trials=0"),  # not a search
    ],
)
def test_epoch_limit_is_not_reported(overrides, quick_sweep):
    assert not get_findings(quick_sweep(*SINE, "trials=3", *overrides), findings.EpochLimitReached)


def test_grid_has_an_importance_for_each_axis(quick_sweep):
    one_axis = quick_sweep(*SINE, "algo=gd,lm", "train.epochs=20")
    assert one_axis.summary.hyperparameter_importance == {"algo": 1}
    assert not get_findings(one_axis, findings.HyperparameterImportance)
    two_axes = quick_sweep(*SINE, "algo=gd,lm", "train.epochs=20", "train.weight_decay=0,1e-9,1e-8")
    assert two_axes.summary.hyperparameter_importance["algo"] > 0.95
