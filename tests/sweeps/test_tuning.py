"""`trials=N`: search ranges, their share of the budget, and the correction for selection bias."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpexp.config.overrides import MAX_CONFIGURATIONS, parse_override_values
from bpexp.config.search_space import SearchRange, sample_search_points
from bpexp.storage.findings import TuningSummary
from bpexp.storage.sweep_directory import SweepDirectory
from tests.config.helpers import build_plan, expect_input_error
from tests.selection.simulated_losses import compare_tuned_candidates

LR_RANGE = "algo.lr=tag(log,interval(1e-4,3))"


def list_sampled_values(plan, algorithm, key="algo.lr"):
    return [
        configuration.settings.get(key)
        for configuration in plan.configurations
        if configuration.algorithm == algorithm
    ]


def test_candidates_share_stratified_seeded_samples():
    plan = build_plan(f"algo=gd,adam,lm {LR_RANGE} trials=8")
    rates = list_sampled_values(plan, "gd")
    assert list_sampled_values(plan, "adam") == rates
    assert list_sampled_values(plan, "lm") == [None]
    bin_counts, _ = np.histogram(np.log(rates), 8, np.log([1e-4, 3]))
    assert bin_counts.tolist() == [1] * 8
    assert list_sampled_values(build_plan(f"algo=gd {LR_RANGE} trials=11"), "gd")[:8] == rates
    assert set(rates).isdisjoint(list_sampled_values(build_plan(f"algo=gd {LR_RANGE} trials=8 seed=1"), "gd"))
    assert plan.axes == ("algo",)
    assert plan.swept_keys == ("algo", "algo.lr")


def test_ranges_share_trial_count_and_hidden_sizes_are_integers():
    plan = build_plan("algo=gd,momentum algo.mc=interval(0,1) net.hidden=interval(2,200) trials=4")
    assert len(list_sampled_values(plan, "gd")) == len(list_sampled_values(plan, "momentum")) == 4
    assert {type(size) for size in list_sampled_values(plan, "gd", "net.hidden")} == {int}


@given(st.floats(1e-9, 1e6), st.floats(1.001, 1e9), st.booleans(), st.integers(0, 9))
def test_range_round_trips_and_contains_its_samples(low, ratio, is_log_scale, seed):
    search_range = SearchRange(
        float(f"{low:.6g}"), float(f"{low * ratio:.6g}"), is_log_scale, is_integer=False
    )
    assert parse_override_values("algo.lr", str(search_range), list) == [search_range]
    values = {point["x"] for point in sample_search_points({"x": search_range}, 8, seed)}
    assert len(values) == 8
    assert search_range.low < min(values) < max(values) < search_range.high


@pytest.mark.parametrize(
    ("command_line", "fragment"),
    [
        (f"algo=gd {LR_RANGE}", "trials=20"),
        ("algo=gd trials=5", "trials has no effect"),
        (f"algo=lm {LR_RANGE} trials=5", "algo.lr has no effect"),
        ("algo=gd algo.lr=interval(3,1) trials=5", "algo.lr=interval(3,1)"),
        ("algo=gd algo.lr=tag(log,interval(0,1)) trials=5", "algo.lr=tag(log,interval(0,1))"),
        ("algo=interval(1,2) trials=5", "algo.lr=interval(1,2)"),
        ("repeats=interval(1,9) trials=5", "repeats cannot be swept"),
        (f"algo=gd,adam {LR_RANGE} trials=9000", f"{MAX_CONFIGURATIONS:,}"),
    ],
)
def test_invalid_search_is_rejected(command_line, fragment):
    with expect_input_error(fragment):
        build_plan(command_line)


@pytest.mark.slow
def test_algorithms_sweep_tunes_gradient_descent_to_convergence(quick_sweep):
    result = quick_sweep("+sweep=algorithms", "algo=gd,momentum,scg")
    assert [row.convergence.converged_count for row in result.summary.leaderboard_rows] == [3, 3, 3]
    configuration_counts = result.trials.groupby("algo")["configuration"].nunique()
    assert configuration_counts.to_dict() == {"gd": 8, "momentum": 8, "scg": 1}
    assert str(result).count(" lr=") == 2
    (tuning,) = (finding for finding in result.summary.findings if isinstance(finding, TuningSummary))
    configurations = SweepDirectory(result.folder).plan.configurations
    assert [configurations[index].label for index in tuning.untuned_indices] == ["algo=scg"]
    assert len(build_plan("+sweep=algorithms algo=gd,lm trials=0").configurations) == 2
    assert len(build_plan("+sweep=algorithms algo=scg").configurations) == 1


def estimate_first_candidate_win_rate(first_true_losses, second_true_losses, **options):
    rng = np.random.default_rng(0)
    winner_indices = [
        compare_tuned_candidates(rng, first_true_losses, second_true_losses, **options)[0] for _ in range(300)
    ]
    return winner_indices.count(0) / len(winner_indices)


@pytest.mark.slow
def test_selection_bias_correction_controls_false_positives_and_keeps_power():
    assert estimate_first_candidate_win_rate([0] * 20, [0]) <= 0.05
    assert estimate_first_candidate_win_rate([0] * 100, [0], correct_bias=False) > 0.05
    assert estimate_first_candidate_win_rate([0] * 20, [4]) > 0.9
