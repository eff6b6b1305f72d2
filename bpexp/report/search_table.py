"""The trials of a search as a table, which the report and the app share."""

from collections import Counter
from functools import cached_property

from bpexp.common.settings import format_value
from bpexp.evaluation.search_findings import load_search_analysis
from bpexp.i18n import Message, Translatable, join_messages, translate, translate_in_context
from bpexp.report.blocks import Cell, ReportTable
from bpexp.report.labels import CONFIGURATION, format_score_label, translate_setting_value, translate_term
from bpexp.report.report_data import ReportData
from bpexp.selection.thresholds import UNCONVERGED_COST_FACTOR
from bpexp.storage.search_history import SearchTrial, TrialState

SEARCH_TITLE = translate_in_context("section title", "Hyperparameter analysis")
HYPERPARAMETER = translate_in_context("report label", "Hyperparameter")
IMPORTANCE = translate_in_context("report label", "Importance (%)")
IMPORTANCE_CAPTION = translate(
    "Each hyperparameter’s share of the variation in the score, within the ranges that were tried."
)
RANK = translate_in_context("report label", "Rank")
TRIAL_NUMBER = translate_in_context("report label", "Trial")
STATE_LABELS: dict[TrialState, Message] = {
    "complete": translate_in_context("trial state", "Complete"),
    "diverged": translate_in_context("trial state", "Diverged"),
    "pruned": translate_in_context("trial state", "Pruned"),
    "failed": translate_in_context("trial state", "Failed"),
}
_STATE = translate_in_context("report label", "State")
_BEST_SO_FAR = translate_in_context("report label", "Best so far")
_COST_LABELS = {
    "epochs": translate_in_context("report label", "Epochs to the goal"),
    "gradients": translate_in_context("report label", "Evaluations to the goal"),
}
_BEST_TRIAL_COUNT = 10


class SearchTable:
    """The stored analysis of the sweep of `report_data`, with its labels."""

    def __init__(self, report_data: ReportData) -> None:
        self.plan = report_data.plan
        self.history, self.importance = load_search_analysis(report_data.directory, report_data.summary)
        self.selected_index = report_data.summary.best.index
        score_key = report_data.ranking_score
        self.score_label = _COST_LABELS.get(self.history.criterion) or format_score_label(score_key)
        self.higher_is_better = score_key.metric.higher_is_better
        self._score_scale = 100 if score_key.metric.is_fraction else 1

    @property
    def has_importance(self) -> bool:
        """Whether there are several keys, and differences in score to attribute to them."""
        return len(self.importance) > 1 and len({trial.score for trial in self.history.ranked_trials}) > 1

    def scale_score(self, score: float | None) -> float | None:
        """Return `score` as it is displayed: a fraction becomes a percentage."""
        return None if score is None else self._score_scale * score

    @cached_property
    def header(self) -> list[Translatable]:
        """The header of `all_rows`."""
        return [*self._build_header(), TRIAL_NUMBER, _BEST_SO_FAR]

    @cached_property
    def all_rows(self) -> list[list[Cell]]:
        """A row for each trial, in the order of sampling. Numbers stay numbers, for spreadsheets."""
        return [
            [
                *self._build_row(trial, keep_numbers=True),
                trial.number,
                self.scale_score(trial.best_score),
            ]
            for trial in self.history.trials
        ]

    def build_best_trials_table(self) -> ReportTable:
        """Return the best trials, and the recommended one."""
        ranked_trials = self.history.ranked_trials
        trials = ranked_trials[:_BEST_TRIAL_COUNT]
        trials += [trial for trial in ranked_trials[_BEST_TRIAL_COUNT:] if trial.index == self.selected_index]
        return ReportTable(
            "best_trials",
            translate(
                "The best trials. Their scores are not corrected for selection bias. "
                "The shaded row is selected."
            ),
            self._build_header(),
            [self._build_row(trial, keep_numbers=False) for trial in trials],
            highlighted_row_index=[trial.index for trial in trials].index(self.selected_index),
        )

    def describe_trials(self) -> Message:
        """Return the number of trials in each state, and what their scores are."""
        states = Counter(trial.state for trial in self.history.trials)
        sentences = [
            translate(
                "Here a trial is one configuration, with its mean score over the repeats; "
                "no test score is used. "
                "Of {total:,} trials, {complete:,} completed, {diverged:,} diverged, "
                "{pruned:,} were pruned and "
                "{failed:,} failed.",
                total=states.total(),
                **{state: states[state] for state in STATE_LABELS},
            )
        ]
        if states["pruned"]:
            sentences.append(
                translate(
                    "A pruned trial’s score is an estimate: its last score, shifted by the median later "
                    "change of the trials that continued."
                )
            )
        if self.history.criterion in _COST_LABELS:
            sentences.append(
                translate(
                    "The cost is a geometric mean, in which a run that missed the goal counts as {factor} "
                    "times its limit.",
                    factor=UNCONVERGED_COST_FACTOR,
                )
            )
        return join_messages(*sentences)

    def _build_header(self) -> list[Translatable]:
        return [RANK, CONFIGURATION, *map(translate_term, self.plan.swept_keys), self.score_label, _STATE]

    def _build_row(self, trial: SearchTrial, *, keep_numbers: bool) -> list[Cell]:
        settings = self.plan.configurations[trial.index].settings
        cells: list[Cell] = []
        for key in self.plan.swept_keys:
            value = settings.get(key, "–")
            is_kept = keep_numbers and type(value) in (int, float)
            cells.append(value if is_kept else translate_setting_value(key, format_value(value)))
        return [trial.rank, trial.index, *cells, self.scale_score(trial.score), STATE_LABELS[trial.state]]
