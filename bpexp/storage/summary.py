"""The content of summary.json. Scores are keyed as in trials.csv, and are None where undefined."""

from dataclasses import dataclass, field
from typing import Any

from bpexp.i18n import Message
from bpexp.metrics.definitions import METRICS, MSE, MetricKey, MetricValues, build_plugin_metric
from bpexp.storage.findings import Finding, HyperparameterEffect
from bpexp.storage.results import RANKING_SUBSETS
from bpexp.storage.search_history import SearchHistory


@dataclass(frozen=True)
class ConvergenceStatistics:
    """The cost of reaching the error goal, as medians over the repeats that reached it."""

    converged_count: int
    epochs: float | None
    gradients: float | None
    seconds: float | None
    # 95% confidence intervals.
    converged_fraction_interval: tuple[float, float] | None = None
    epochs_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class LeaderboardRow:
    """One finished configuration. Of a tuned candidate's trials, only the best has a row."""

    index: int  # in the plan
    rank: int  # from 1
    mean: MetricValues  # over all repeats, diverged ones included: val_rmse, test_accuracy, epochs, …
    std: MetricValues
    # The test scores of its ensemble: rmse, accuracy, …. Those of the recommended row are `best.committee`,
    # unless the final model is a blend.
    ensemble_scores: MetricValues
    diverged_count: int
    convergence: ConvergenceStatistics | None  # None without an error goal
    # How much worse its validation score is than that of the first-ranked configuration.
    difference_from_leader: float | None
    # The difference that would make it significantly worse; None with too few repeats for a test.
    critical_difference: float | None
    is_tied: bool  # not significantly worse than the leader, after correction for multiple comparisons


@dataclass(frozen=True)
class BestConfiguration:
    """The recommended configuration.

    Attributes
    ----------
    index : int
        Its index in the plan, which is the `configuration` column of trials.csv.
    settings : dict
        The values of the swept keys.
    test : dict
        The mean test scores of its individual networks, as in trials.csv.
    committee : dict
        The test scores of the final ensemble, or of the procedure that built it.
    algorithm : str
        The training algorithm.
    sizes : tuple of int
        The layer sizes, from the inputs to the outputs.
    single_repeat : int
        The repeat whose network `--single` uses.
    interval : dict
        The 95% confidence interval of each score in `committee`.
    known_group_scores : dict
        If near duplicates were held out in whole groups, so that `committee` is for new groups: the test
        scores of this configuration's ensemble on new rows of known groups. Otherwise empty.
    """

    index: int
    settings: dict[str, Any]
    test: MetricValues
    committee: MetricValues
    algorithm: str
    sizes: tuple[int, ...]
    single_repeat: int
    interval: dict[str, tuple[float, float]] = field(default_factory=dict)
    known_group_scores: MetricValues = field(default_factory=dict)


@dataclass(frozen=True)
class PairedDifference:
    """The model's improvement over a baseline in the primary metric, on the same test rows."""

    value: float
    half_width: float  # of its 95% confidence interval


@dataclass(frozen=True)
class Summary:
    """The outcome of a finalised sweep."""

    format: int
    data: dict[str, Any]  # as `inspect --json` prints it
    best: BestConfiguration
    recommendation: Message
    verdict: tuple[Message, ...]  # the reliability of the selection, and the comparison with the baselines
    warnings: tuple[Message, ...]
    criterion: str  # the key of the ranking score, or "goal" for a time-to-target comparison
    leaderboard_rows: tuple[LeaderboardRow, ...]  # in the plan's order
    baselines: dict[str, MetricValues]  # their test scores
    # A time series' test RMSE at 1, 2, 3, … steps ahead, for "committee" and for each baseline.
    # The *_rmse_ahead columns of trials.csv correspond to the last step.
    rmse_by_horizon: dict[str, list[float | None]]
    failure_messages: dict[int, Message]  # by the index of a configuration that raised an error
    baseline_differences: dict[str, PairedDifference] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()  # the recommendation, verdict and warnings as data
    hyperparameter_effects: tuple[HyperparameterEffect, ...] = ()  # largest first; empty with one swept key
    plugin_metrics: dict[str, bool] = field(default_factory=dict)  # by name: whether higher is better
    # By the index of each pruned configuration: the index in the plan's `rungs` of its last one.
    pruned_rungs: dict[int, int] = field(default_factory=dict)
    hyperparameter_importance: dict[str, float] = field(default_factory=dict)  # by swept key; the sum is 1
    search_history: SearchHistory | None = None  # None in formats 1 and 2: see `load_search_analysis`

    # Only `migrations` sets these.
    uses_one_standard_error_rule: bool = False  # the selection tolerance was one standard error, not a half
    has_test_predictions_file: bool = True  # if not, they are those in the recommended configuration's result

    @property
    def ranking_score(self) -> MetricKey:
        """The score that charts compare. In a time-to-target comparison it is the training MSE."""
        plugin_metrics = [
            build_plugin_metric(name, higher_is_better, self.data["task"])
            for name, higher_is_better in self.plugin_metrics.items()
        ]
        for metric in (*METRICS.values(), *plugin_metrics):
            for subset in RANKING_SUBSETS:
                score = MetricKey(metric, subset)
                if score.key == self.criterion:
                    return score
        return MetricKey(MSE, "train")

    def get_leaderboard_row(self, index: int) -> LeaderboardRow:
        """Return the row of the configuration at `index` in the plan."""
        return next(row for row in self.leaderboard_rows if row.index == index)
