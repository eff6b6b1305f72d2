"""The findings of a sweep, as data.

`bpexp.evaluation` detects them, and `bpexp.summary` formats them as sentences. Configurations are
identified by their index in the plan. The string values of the `Literal` fields are stored in summary.json.
"""

from typing import Any, Literal

import msgspec

from bpexp.config.search_space import SearchRange


class _Finding(msgspec.Struct, tag=True, tag_field="kind"):
    pass


# Why the recommended configuration was selected.
SelectionReason = Literal[
    "only",  # there was no other
    "best",  # it has the best validation score
    "simplest",  # it has the fewest weights among those within tolerance of the best
    "search_unproven",  # a weight search ranks first, but is not significantly better
    "race",  # it reaches the error goal most often and soonest
    "smallest_race",  # it is the smallest of those that reach the error goal most often
    "training",  # it reached no error goal, and has the lowest training error
    "diverged",  # all diverged
]

# The result of a baseline relative to the model.
BaselineOutcome = Literal[
    "wins",  # significantly better
    "leads",  # better, but not significantly
    "level",  # equally good
    "trails",  # worse, but not significantly
    "beats_single",  # significantly worse than the ensemble, but better than its individual networks
]


class ModelSelection(_Finding):
    """How the final model was selected."""

    reason: SelectionReason
    leader_index: int  # the first-ranked configuration
    network_count: int  # in the final model
    stacking_weights: tuple[tuple[int, float], ...] = ()  # (configuration index, weight), if it is stacked


class SignificanceGroups(_Finding):
    """All configurations, partitioned by their difference from the leader."""

    within_tolerance_indices: tuple[int, ...]  # within half a standard error
    inconclusive_indices: tuple[int, ...]  # beyond that, but not significantly worse
    worse_indices: tuple[int, ...]  # significantly worse


class SignificanceUnavailable(_Finding):
    """The differences between the configurations cannot be tested."""

    reason: Literal["no_validation", "few_repeats"]


class HyperparameterEffect(_Finding):
    """The main effect of a swept key. Formats 1 and 2 took each value at its best over the other keys."""

    key: str
    best_value: str
    worst_value: str
    effect: float
    is_significant: bool


class HyperparameterImportance(_Finding):
    """Each swept key's fraction of the variance in the score, over all trials, the largest first."""

    fractions: dict[str, float]
    trial_count: int
    is_reliable: bool  # whether the hyperparameters predict the scores of trials that are left out


class WeightSearchComparison(_Finding):
    """The cost of a search for initial weights, and its result against random restarts."""

    name: str
    evaluation_count: int
    is_better_than_restarts: bool | None  # None if restarts were not tried


class LearningCurveGain(_Finding):
    """The score's improvement from about half of the largest training set to the largest."""

    smaller_row_count: int
    max_row_count: int
    gain: float
    half_width: float  # of its 95% confidence interval


class TuningSummary(_Finding):
    """Each candidate is represented by its best trial."""

    untuned_indices: tuple[int, ...]  # the candidates to which no searched key applies
    # The candidates that have a `SearchBoundary`, with its key.
    boundary_keys: dict[int, str]


class PruningSummary(_Finding):
    """The pruner stopped some configurations early, and only the others are ranked."""

    pruned_count: int
    configuration_count: int
    training_count: int  # the rows of trials.csv


class TimeToTargetComparison(_Finding):
    """Which configurations reach the error goal soonest."""

    best_index: int
    tied_indices: tuple[int, ...]  # not significantly slower
    fastest_index: int  # in seconds, of those that converge as often as the best
    unconverged_count: int  # the configurations that never reached their goal
    has_multiple_goals: bool


class BaselineScores(_Finding):
    """The baselines' test scores in the primary metric."""

    scores: dict[str, float | None]
    steps_ahead: int = 0  # for a time series
    seasonal_period: int | None = None


class BaselineComparison(_Finding):
    """The baselines that have the same outcome against the model."""

    names: tuple[str, ...]
    outcome: BaselineOutcome
    test_row_count: int


class ClassImbalance(_Finding):
    """The minority class, and how the model's decision rule compensates for it."""

    minority_class: str
    minority_fraction: float
    balance: float  # `DecisionRule.balance`
    threshold: float | None  # with two classes: the probability above which the minority class is predicted
    # Among the test rows: those of the minority class, and the right and wrong predictions of it.
    positive_count: int = 0
    true_positive_count: int = 0
    false_positive_count: int = 0


class NestedSelection(_Finding):
    """The test scores come from nested cross-validation, which repeats the selection in each fold."""


class FutureCovariatesRequired(_Finding):
    """A time series cannot be forecast further without future values of its other columns."""


class TrainingFailures(_Finding):
    """Configurations that raised an error, or trials that diverged or kept their initial weights."""

    failure_type: Literal["failed", "diverged", "untrained"]
    count: int
    total_count: int


class RangeBoundary(_Finding):
    """The best value of a swept key is the lowest or highest that was tried."""

    key: str
    value: Any
    suggested_values: tuple[Any, ...]


class SearchBoundary(_Finding):
    """The score of some candidates is still improving at a bound of the range of a searched key."""

    key: str
    best_indices: tuple[int, ...]  # the best trial of each of those candidates
    search_range: SearchRange
    suggested_range: SearchRange


class EpochLimitReached(_Finding):
    """Most of the best trials of a search were still improving when they reached train.epochs."""

    limited_indices: tuple[int, ...]
    best_trial_count: int  # how many were examined
    epoch_limit: int
    suggested_epoch_limit: int


class Overparameterised(_Finding):
    """The network has many weights relative to its training target values."""

    weight_count: int
    target_value_count: int


class SmallTestSet(_Finding):
    row_count: int


class NearDuplicates(_Finding):
    """Test rows that match other rows in `columns`, or in all columns if `columns` is empty."""

    duplicate_count: int
    test_row_count: int
    columns: tuple[str, ...]


class ConstantPredictions(_Finding):
    """The model predicts the same for every test row."""


ComparisonFinding = (
    SignificanceGroups
    | SignificanceUnavailable
    | HyperparameterEffect
    | HyperparameterImportance
    | WeightSearchComparison
    | LearningCurveGain
    | TuningSummary
    | PruningSummary
    | TimeToTargetComparison
    | BaselineScores
    | BaselineComparison
    | ClassImbalance
    | NestedSelection
    | FutureCovariatesRequired
)
WarningFinding = (
    TrainingFailures
    | RangeBoundary
    | SearchBoundary
    | EpochLimitReached
    | Overparameterised
    | SmallTestSet
    | NearDuplicates
    | ConstantPredictions
)
Finding = ModelSelection | ComparisonFinding | WarningFinding
