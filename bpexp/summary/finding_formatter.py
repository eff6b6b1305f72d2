"""The message of each type of finding. Findings are only formatted here; `bpexp.evaluation` detects them."""

from collections.abc import Iterable
from dataclasses import dataclass

from bpexp.i18n import Message
from bpexp.metrics.definitions import Metric
from bpexp.storage import findings
from bpexp.storage.summary import LeaderboardRow
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.summary import evaluation_messages, ranking_messages, search_messages
from bpexp.summary.warning_messages import format_warning


@dataclass(frozen=True)
class FindingFormatter:
    """Formats findings, with the facts of the sweep that they refer to."""

    plan: SweepPlan
    leaderboard_rows: dict[int, LeaderboardRow]  # by configuration index
    primary_metric: Metric  # the metric of the quoted test scores
    ranking_metric: Metric

    def format_findings(
        self, items: Iterable[findings.ComparisonFinding | findings.WarningFinding]
    ) -> tuple[Message, ...]:
        return tuple(filter(None, map(self.format_finding, items)))

    def format_finding(self, finding: findings.ComparisonFinding | findings.WarningFinding) -> Message | None:
        """Return the message of `finding`, or None if the table or the recommendation states it."""
        match finding:
            case findings.SignificanceGroups() | findings.NestedSelection() | findings.BaselineComparison():
                return None
            case findings.SignificanceUnavailable():
                return ranking_messages.format_significance_unavailable(finding)
            case findings.HyperparameterEffect():
                return ranking_messages.format_hyperparameter_effect(finding, self.ranking_metric)
            case findings.HyperparameterImportance():
                return search_messages.format_hyperparameter_importance(finding)
            case findings.WeightSearchComparison():
                return ranking_messages.format_weight_search_comparison(finding)
            case findings.LearningCurveGain():
                return ranking_messages.format_learning_curve_gain(finding, self.ranking_metric)
            case findings.TuningSummary():
                return ranking_messages.format_tuning_summary(finding, self.plan)
            case findings.PruningSummary():
                return search_messages.format_pruning_summary(finding, self.plan)
            case findings.TimeToTargetComparison():
                return ranking_messages.format_time_to_target(finding, self.plan, self.leaderboard_rows)
            case findings.BaselineScores():
                return evaluation_messages.format_baseline_scores(finding, self.primary_metric)
            case findings.ClassImbalance():
                return evaluation_messages.format_class_imbalance(finding)
            case findings.FutureCovariatesRequired():
                return evaluation_messages.FUTURE_COVARIATES_MESSAGE
            case _:
                return format_warning(finding, self.plan)
