"""Every finding has a message in each language, which states the finding's numbers."""

from dataclasses import replace
from typing import get_args

import pytest

from bpexp.common.plugin import PluginRecord
from bpexp.config.search_space import SearchRange
from bpexp.metrics.definitions import ACCURACY
from bpexp.storage import findings
from tests.summary.assertions import assert_has_numbers

# For the sweep "race", whose leaderboard has gd (tuned), rprop and lm.
RPROP_INDEX = 2
LM_INDEX = 3
FINDINGS_AND_NUMBERS = [
    (findings.SignificanceUnavailable("no_validation"), ""),
    (findings.SignificanceUnavailable("few_repeats"), "3"),
    (findings.HyperparameterEffect("net.hidden", "8", "2", 0.1234, is_significant=True), "8 2 0.12"),
    (findings.HyperparameterEffect("net.hidden", "8", "2", 0.1234, is_significant=False), "8 2 0.12"),
    *((findings.WeightSearchComparison("ga", 1200, is_better), "1,200") for is_better in (None, True, False)),
    *(
        (findings.LearningCurveGain(500, 1000, 0.25, width), f"500 1,000 0.25 {width}")
        for width in (0.11, 0.33)
    ),
    (findings.LearningCurveGain(500, 1000, -0.25, 0.11), "500 1,000 0.25 0.11"),
    (findings.HyperparameterImportance({"algo.lr": 0.7, "algo": 0.3}, 40, is_reliable=True), "40 70 30"),
    (findings.HyperparameterImportance({"algo.lr": 0.7, "algo": 0.3}, 40, is_reliable=False), "40 70 30"),
    (findings.PruningSummary(187, 200, 391), "187 200 391 600"),
    (findings.TuningSummary((), {}), "2"),
    (findings.TuningSummary((LM_INDEX,), {RPROP_INDEX: "algo.lr"}), "2"),
    (findings.TimeToTargetComparison(LM_INDEX, (), RPROP_INDEX, 0, True), "3 3 10 7 12 0.00024 0.00033"),
    (findings.BaselineScores({"mean": 1.234, "linear": None}), "1.23"),
    (findings.BaselineScores({"seasonal": 1.234}, steps_ahead=6, seasonal_period=12), "1.23 6 12"),
    (findings.ClassImbalance("fault", 0.04, balance=0.0, threshold=None), "4.0"),
    (findings.ClassImbalance("fault", 0.04, balance=1.0, threshold=None), "4.0"),
    (findings.ClassImbalance("fault", 0.04, balance=1.0, threshold=0.15), "4.0 15"),
    (findings.FutureCovariatesRequired(), ""),
    (findings.TrainingFailures("failed", 2, 7), "2"),
    (findings.TrainingFailures("diverged", 2, 7), "2 7"),
    (findings.TrainingFailures("untrained", 2, 7), "2 7"),
    (findings.RangeBoundary("net.hidden", 6, (6, 12, 24)), "6 6,12,24"),
    (
        findings.SearchBoundary(
            "algo.lr", (0,), SearchRange(0.1, 3, True, False), SearchRange(0.1, 90, True, False)
        ),
        "0.1 3 0.2152 0.1,90",
    ),
    (findings.EpochLimitReached((0, 1), 3, 50, 200), "2 3 50 200"),
    (findings.Overparameterised(1500, 80), "1,500 80"),
    (findings.SmallTestSet(9), "9"),
    (findings.NearDuplicates(5, 40, ()), "5 40"),
    (findings.ConstantPredictions(), ""),
]


# The table or the headline states these.
FINDINGS_WITHOUT_MESSAGE = [
    findings.SignificanceGroups((LM_INDEX,), (RPROP_INDEX,), ()),
    findings.BaselineComparison(("linear",), "wins", 45),
    findings.NestedSelection(),
]


def test_verdict_omits_what_the_table_or_the_headline_states(build_formatter):
    assert build_formatter("race").format_findings(FINDINGS_WITHOUT_MESSAGE) == ()


@pytest.mark.parametrize(
    ("converged_count", "expected"), [(5, "(range 7"), (6, "(95% confidence interval 7")]
)
def test_interval_of_few_converged_runs_is_called_a_range(converged_count, expected, build_formatter):
    formatter = build_formatter("race")
    row = formatter.leaderboard_rows[LM_INDEX]
    row = replace(row, convergence=replace(row.convergence, converged_count=converged_count))
    finding = findings.TimeToTargetComparison(LM_INDEX, (), LM_INDEX, 0, has_multiple_goals=False)
    assert expected in str(replace(formatter, leaderboard_rows={LM_INDEX: row}).format_finding(finding))


@pytest.mark.parametrize(("finding", "expected_numbers"), FINDINGS_AND_NUMBERS, ids=str)
def test_message_states_the_numbers_of_its_finding(finding, expected_numbers, build_formatter):
    assert_has_numbers(build_formatter("race").format_finding(finding), expected_numbers)


def test_every_finding_type_and_variant_has_a_distinct_message(build_formatter):
    examples = [finding for finding, _ in FINDINGS_AND_NUMBERS]
    assert set(map(type, examples + FINDINGS_WITHOUT_MESSAGE)) == set(
        get_args(findings.ComparisonFinding | findings.WarningFinding)
    )
    messages = [build_formatter("race").format_finding(finding) for finding in examples]
    for language in ("en", "zh"):
        assert len({message.render(language) for message in messages}) == len(examples)


def test_time_to_target_counts_evaluations_with_a_plugin(build_formatter):
    formatter = build_formatter("race")
    plugin = PluginRecord("algorithm", "custom", "", "", {})
    formatter = replace(formatter, plan=replace(formatter.plan, plugins=(plugin,)))
    finding = findings.TimeToTargetComparison(LM_INDEX, (), LM_INDEX, 0, has_multiple_goals=False)
    assert_has_numbers(formatter.format_finding(finding), "3 3 11")


def test_difference_in_a_fraction_is_in_percentage_points(build_formatter):
    formatter = replace(build_formatter("rare"), ranking_metric=ACCURACY)
    effect = findings.HyperparameterEffect("algo", "lm", "gd", 0.0321, is_significant=True)
    assert_has_numbers(formatter.format_finding(effect), "3.2")
