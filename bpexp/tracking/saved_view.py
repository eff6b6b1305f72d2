"""The view that an experiment opens on: its charts, and the columns of its table of runs."""

from functools import partial
from itertools import zip_longest
from typing import Any

from bpexp.metrics.definitions import ACCURACY, BALANCED_ACCURACY, R2, RMSE, Metric, MetricKey
from bpexp.selection.error_goals import compute_error_goals
from bpexp.storage.results import CROSSFIT
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.curves import (
    TRAINING_CURVE_KEY,
    VALIDATION_CURVE_KEY,
    build_epoch_grid,
    compute_loss_range,
    compute_median_curves,
)
from bpexp.tracking.lineage import SWEEP_NAME_TAG, sanitise_tag_key
from bpexp.tracking.mlflow_internals import (
    DEFAULT_VIEW_KEY,
    RUNS_PER_PAGE,
    ChartSection,
    build_bar_chart,
    build_line_chart,
    count_plotted_runs,
    encode_view_tags,
)
from bpexp.tracking.run_data import (
    CONVERGED_COUNT_KEY,
    EPOCHS_TO_GOAL_KEY,
    GOAL_KEY,
    RANK_KEY,
    RECOMMENDED_TAG,
    STATE_TAG,
    format_sweep_filter,
    sanitise_key,
    sanitise_sweep_id,
)
from bpexp.tracking.search_data import TRIAL_RANK_KEY, TRIAL_SCORE_KEY, build_search_sections

_CHART_HEIGHT_PIXELS = 360  # a laptop shows the first row and part of the second
_OVERVIEW_KEY = "recommended"


def build_view_tags(sweep: SweepDirectory, summary: Summary | None, is_newest: bool) -> dict[str, str]:
    """Return the experiment tags of the sweep's view, with the runs sorted by rank. A search has two.

    `summary` is None while the sweep runs. The scores and the axes' limits are added once it exists.
    A shared experiment has a view of each sweep, and the one that `is_newest` also defines the others.
    """
    plan = sweep.plan
    sweep_id = sanitise_sweep_id(plan)
    name = sweep.name if plan.experiment_name else "Error curves"
    encode_main_view = _prepare_leaderboard_view(sweep, summary)
    tags = {}
    if summary and plan.is_search:
        encode_trial_view = _prepare_trial_view(sweep, summary)
        prefix = f"{sweep.name}: " if plan.experiment_name else ""
        if summary.criterion == "goal" and plan.has_tuned_candidates:  # the candidates are the question
            tags = encode_trial_view(view_key=f"{sweep_id}-trials", name=f"{prefix}All trials")
        else:
            tags = encode_main_view(view_key=f"{sweep_id}-leaderboard", name=f"{prefix}Leaderboard")
            encode_main_view = encode_trial_view
            name = sweep.name if plan.experiment_name else "All trials"
    if plan.experiment_name:
        tags |= encode_main_view(view_key=sweep_id, name=name)
    if is_newest:
        tags |= encode_main_view(
            view_key=DEFAULT_VIEW_KEY, name="Newest sweep" if plan.experiment_name else name
        )
    if is_newest and summary and plan.experiment_name:
        tags |= _build_overview_tags(sweep, summary)
    return tags


def _prepare_leaderboard_view(sweep: SweepDirectory, summary: Summary | None) -> partial[dict[str, str]]:
    """Return a function of `view_key` and `name` that encodes the view of the ranked runs."""
    plan = sweep.plan
    candidate_count = len(plan.group_by_candidate(range(len(plan.configurations))))
    score_keys = _list_score_keys(summary) if summary else []
    filters = [format_sweep_filter(plan)] if plan.experiment_name else []
    if summary and (plan.has_tuned_candidates or plan.rungs):  # only some of the trials have a rank
        filters.append(f"metrics.{RANK_KEY} > 0")
    return partial(
        encode_view_tags,
        created_seconds=plan.created,
        sections=_build_sections(sweep, summary, count_plotted_runs(candidate_count)),
        metric_columns=[sanitise_key(key) for key in (RANK_KEY, *score_keys, "weights")],
        parameter_columns=[sanitise_key(key) for key in plan.swept_keys],
        sort_metric_key=RANK_KEY,
        search_filter=" and ".join(filters),
        run_count=candidate_count,
    )


def _prepare_trial_view(sweep: SweepDirectory, summary: Summary) -> partial[dict[str, str]]:
    """As `_prepare_leaderboard_view`, for all the trials of a search."""
    plan = sweep.plan
    return partial(
        encode_view_tags,
        created_seconds=plan.created,
        sections=build_search_sections(plan, summary),
        metric_columns=[TRIAL_RANK_KEY, TRIAL_SCORE_KEY, "weights"],
        parameter_columns=[sanitise_key(key) for key in plan.swept_keys],
        tag_columns=[STATE_TAG],
        sort_metric_key=TRIAL_RANK_KEY,
        search_filter=format_sweep_filter(plan) if plan.experiment_name else "",
        run_count=RUNS_PER_PAGE,  # so that every loaded run is drawn
    )


def _build_sections(sweep: SweepDirectory, summary: Summary | None, run_count: int) -> list[ChartSection]:
    """Return the headline charts of the `run_count` best runs. Each row has a score and a loss curve."""
    plan = sweep.plan
    has_goal = any(configuration.has_goal for configuration in plan.configurations)
    loss_ranges = _compute_loss_ranges(sweep, summary, run_count) if summary else {}
    curve_charts = [
        build_line_chart(
            TRAINING_CURVE_KEY, loss_ranges.get(TRAINING_CURVE_KEY), GOAL_KEY if has_goal else None
        )
    ]
    if sweep.splits.count_rows("val") > 0:
        curve_charts.append(build_line_chart(VALIDATION_CURVE_KEY, loss_ranges.get(VALIDATION_CURVE_KEY)))
    score_keys = []
    if summary and summary.criterion != "goal":
        score_keys.append(_get_ranking_key(summary))
        if summary.best.committee:
            score_keys.append(f"committee_{_list_test_metrics(summary)[0].name}")
    if summary and has_goal:
        score_keys += [EPOCHS_TO_GOAL_KEY, CONVERGED_COUNT_KEY]
    rows = zip_longest(_build_bar_charts(score_keys), curve_charts)
    charts = [chart for row in rows for chart in row if chart]
    return [
        ChartSection(
            "curves", "Scores, and median error by epoch", charts, _CHART_HEIGHT_PIXELS, max_column_count=2
        )
    ]


def _build_bar_charts(metric_keys: list[str]) -> list[dict[str, Any]]:
    return [build_bar_chart(sanitise_key(key)) for key in metric_keys]


def _build_overview_tags(sweep: SweepDirectory, summary: Summary) -> dict[str, str]:
    """Return the tags of the view with the recommended run of each sweep in a shared experiment."""
    score_keys = [f"final_{metric.name}" for metric in _list_test_metrics(summary)]
    return encode_view_tags(
        view_key=_OVERVIEW_KEY,
        name="Recommended run of each sweep",
        created_seconds=sweep.plan.created,
        sections=[ChartSection("scores", "Test scores of the final model", _build_bar_charts(score_keys))],
        metric_columns=[*score_keys, "weights"],
        parameter_columns=["data.name"],
        tag_columns=[SWEEP_NAME_TAG, *map(sanitise_tag_key, sweep.plan.tags)],
        sort_metric_key=None,
        search_filter=f"tags.{RECOMMENDED_TAG} != ''",
        run_count=RUNS_PER_PAGE,
    )


def _list_test_metrics(summary: Summary) -> list[Metric]:
    return [ACCURACY, BALANCED_ACCURACY] if summary.data["task"] == "classification" else [RMSE, R2]


def _get_ranking_key(summary: Summary) -> str:
    score = summary.ranking_score
    return MetricKey(score.metric, "val").key if score.subset == CROSSFIT else score.key


def _list_score_keys(summary: Summary) -> list[str]:
    """Return the metric keys of what the runs are ranked by, and then of the ensembles' main test scores."""
    test_metrics = _list_test_metrics(summary)
    if summary.criterion == "goal":
        keys = [CONVERGED_COUNT_KEY, EPOCHS_TO_GOAL_KEY]
    else:
        keys = [_get_ranking_key(summary)]
        test_metrics.append(summary.ranking_score.metric)
    keys += dict.fromkeys(f"committee_{metric.name}" for metric in test_metrics)
    # The final model may differ from the recommended run's ensemble, as a blend does.
    if summary.best.committee != summary.get_leaderboard_row(summary.best.index).ensemble_scores:
        keys.append(f"final_{test_metrics[0].name}")
    if any(row.diverged_count for row in summary.leaderboard_rows):
        keys.append("diverged")
    return keys


def _compute_loss_ranges(
    sweep: SweepDirectory, summary: Summary, run_count: int
) -> dict[str, tuple[float, float] | None]:
    """Return the limits of each chart's loss axis, by metric key, for the `run_count` best runs."""
    epoch_grid = build_epoch_grid(sweep.plan)
    finished_indices = set(sweep.list_finished_indices())
    curves_by_run = [
        compute_median_curves(sweep.load_result(row.index), epoch_grid)
        for row in summary.leaderboard_rows
        if row.rank <= run_count and row.index in finished_indices
    ]
    goals_by_key = {TRAINING_CURVE_KEY: list(compute_error_goals(sweep).values()), VALIDATION_CURVE_KEY: []}
    return {
        key: compute_loss_range([curves[key] for curves in curves_by_run], goals)
        for key, goals in goals_by_key.items()
    }
