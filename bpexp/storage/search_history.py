"""The score of every configuration that a sweep tried, as summary.json stores it.

As in `trials=N`, a trial of a search is one configuration with all its repeats.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

TrialState = Literal[
    "complete",
    "diverged",  # in every repeat
    "pruned",
    "failed",  # it raised an error
]


class SearchFigure(StrEnum):
    """The names of the report's figures of a search, which MLflow and the app show too."""

    IMPORTANCE = "search_importance"
    SLICES = "search_slices"
    PARALLEL = "search_parallel"
    HISTORY = "search_history"


@dataclass(frozen=True)
class SearchTrial:
    index: int  # in the plan, which is the order of sampling
    state: TrialState
    # The mean over the repeats; for a pruned trial, an estimate of it. None if it failed or overflowed.
    score: float | None
    rank: int | None  # from 1, among all trials, without a correction for selection bias; None if it failed
    number: int  # from 0, among the trials of its candidate
    best_score: float | None  # of its candidate's complete trials, up to and including this one


@dataclass(frozen=True)
class SearchHistory:
    # The column of trials.csv that the scores summarise: the validation score that ranks the sweep or, in a
    # time-to-target comparison, "epochs" or "gradients"; "train_mse" if no trial reached a goal.
    criterion: str
    trials: tuple[SearchTrial, ...]  # in the plan's order

    @property
    def ranked_trials(self) -> list[SearchTrial]:
        """The trials that did not fail, the best first."""
        return sorted((trial for trial in self.trials if trial.rank), key=lambda trial: trial.rank or 0)
