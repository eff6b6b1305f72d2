"""Charts of the score against the swept keys.

One numeric key gives a validation curve, and anything else a dot plot. Two keys also give a heat map.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bpexp.common.arrays import FloatArray
from bpexp.i18n import Message, join_messages, translate, translate_in_context
from bpexp.metrics.definitions import Metric, MetricKey
from bpexp.report.blocks import Cell, Chart
from bpexp.report.canvas import Canvas, LegendEntry
from bpexp.report.labels import (
    CONFIGURATION,
    RECOMMENDED,
    SPLIT_LABELS,
    format_column_title,
    format_score_label,
)
from bpexp.report.numeric import format_number, to_plottable_array
from bpexp.report.plots import RECOMMENDED_STYLE, add_category_axes
from bpexp.report.report_data import ReportData, get_display_score, get_score_mean_std
from bpexp.report.scales import needs_log_scale, set_integer_ticks, set_log_scale
from bpexp.report.sections.hyperparameter_heatmap import build_heatmap_chart, select_heatmap_keys
from bpexp.report.style import FOREGROUND_COLOUR, GREEN, SPLIT_COLOURS
from bpexp.report.table_columns import iter_score_notes
from bpexp.storage.summary import LeaderboardRow
from bpexp.summary.phrases import format_model_score_name

_MAX_DOT_PLOT_ROWS = 20
_MAX_CURVE_MARKERS = 40
_ENSEMBLE_ON_TEST = translate_in_context("report label", "Test, ensemble")
_SERIES_LABELS = SPLIT_LABELS | {"test": translate_in_context("report label", "Test, single network")}
_HIDDEN_UNITS = translate_in_context("report label", "Hidden units")
_SOME_DIVERGED = translate_in_context("report label", "Some runs diverged")


@dataclass(frozen=True, eq=False)
class _PlottedScores:
    """The ranking metric of some configurations. The arrays have a value for each of `leaderboard_rows`."""

    leaderboard_rows: Sequence[LeaderboardRow]
    metric: Metric
    ranking_split: str  # "val", or "train" in a time-to-target comparison
    means_by_split: dict[str, FloatArray]
    ensemble_scores: FloatArray | None  # on the test set; None without one, or with a single repeat
    # The mean on `ranking_split` ± one standard deviation, clipped to what the axis can show.
    band_lower: FloatArray
    band_upper: FloatArray
    log_scale_values: FloatArray | None  # what a logarithmic axis must span; None for a linear axis

    @property
    def ranking_means(self) -> FloatArray:
        return self.means_by_split[self.ranking_split]

    @property
    def axis_label(self) -> Message:
        return format_score_label(MetricKey(self.metric))


def build_score_charts(report_data: ReportData) -> Iterator[Chart]:
    """Yield the heat map if two swept keys form a grid, and then the validation curve or the dot plot."""
    score_key = report_data.ranking_score
    heatmap_keys = select_heatmap_keys(report_data) if len(report_data.plan.axes) > 1 else None
    if heatmap_keys:
        yield build_heatmap_chart(
            report_data,
            heatmap_keys,
            name="score_map",
            title=format_score_label(score_key),
            get_value=lambda row: get_display_score(row.mean, score_key),
            format_cell=partial(format_number, digits=3),
            higher_is_better=score_key.metric.higher_is_better,
        )
    swept_values = report_data.get_numeric_sweep_values(report_data.leaderboard_rows)
    if swept_values is not None and len(swept_values) > 2:
        yield _build_validation_curve(report_data, swept_values)
    else:
        yield _build_dot_plot(report_data)


def _collect_scores(report_data: ReportData, leaderboard_rows: Sequence[LeaderboardRow]) -> _PlottedScores:
    ranking_key = report_data.ranking_score
    metric = ranking_key.metric
    ranking_split = "train" if ranking_key.subset == "train" else "val"
    means_by_split = {}
    for split in report_data.split_names:
        score_key = report_data.get_comparison_score(split, metric)
        means_by_split[split] = to_plottable_array(
            [get_display_score(row.mean, score_key) for row in leaderboard_rows]
        )
    stds = to_plottable_array([get_display_score(row.std, ranking_key) for row in leaderboard_rows])
    ensemble_scores = to_plottable_array(
        [get_display_score(row.ensemble_scores, MetricKey(metric)) for row in leaderboard_rows]
    )
    has_ensemble = "test" in report_data.split_names and report_data.plan.repeat_count > 1

    all_scores = np.concatenate([*means_by_split.values(), ensemble_scores])
    is_log_scale = not metric.is_fraction and needs_log_scale(all_scores)
    band_min = np.nanmin(all_scores) / 3 if is_log_scale else 0
    band_max = 100 if metric.is_fraction else np.inf
    band_upper = np.minimum(means_by_split[ranking_split] + stds, band_max)
    return _PlottedScores(
        leaderboard_rows=leaderboard_rows,
        metric=metric,
        ranking_split=ranking_split,
        means_by_split=means_by_split,
        ensemble_scores=ensemble_scores if has_ensemble else None,
        band_lower=np.maximum(means_by_split[ranking_split] - stds, band_min),
        band_upper=band_upper,
        log_scale_values=np.concatenate([all_scores, band_upper]) if is_log_scale else None,
    )


def _build_validation_curve(report_data: ReportData, swept_values: FloatArray) -> Chart:
    """Return the mean scores against `swept_values`, which has a number for each leaderboard row."""
    x_label = _HIDDEN_UNITS if report_data.plan.axes == ("net.hidden",) else report_data.swept_keys_heading
    order = np.argsort(swept_values)
    leaderboard_rows = [report_data.leaderboard_rows[index] for index in order]
    scores = _collect_scores(report_data, leaderboard_rows)
    x = swept_values[order]
    positive_x = x[x > 0]
    is_log_spaced = needs_log_scale(positive_x) and np.median(positive_x) < x[-1] / 3
    is_categorical = is_log_spaced and x[0] <= 0  # 0, 0.001, 0.01, …: a logarithmic axis cannot show 0
    if is_categorical:
        x = np.arange(len(x), dtype=float)

    def draw_curve(canvas: Canvas) -> None:
        axes = canvas.add_axes(x_label, scores.axis_label)
        legend_entries = _draw_score_lines(axes, x, scores)
        legend_entries += _mark_configurations(report_data, axes, leaderboard_rows, x, scores.ranking_means)
        if is_categorical:
            labels = [report_data.format_configuration_label(row) for row in leaderboard_rows]
            canvas.set_category_ticks(axes.xaxis, labels, max_tick_count=10)
        elif is_log_spaced:
            set_log_scale(axes.xaxis, x)
        elif (x == x.round()).all():
            set_integer_ticks(axes.xaxis)
        if scores.log_scale_values is not None:
            set_log_scale(axes.yaxis, scores.log_scale_values)
        axes.grid(axis="y")
        canvas.add_legend(legend_entries)

    caption = translate("{key}, and the mean score.", key=x_label)
    return _build_score_chart(report_data, scores, caption, draw_curve)


def _draw_score_lines(axes: Axes, x: FloatArray, scores: _PlottedScores) -> list[LegendEntry]:
    band_colour = SPLIT_COLOURS[scores.ranking_split]
    axes.fill_between(x, scores.band_lower, scores.band_upper, color=band_colour, alpha=0.16, linewidth=0)
    legend_entries: list[LegendEntry] = []
    for split, means in scores.means_by_split.items():
        style: dict[str, Any] = {"linewidth": 1}
        if split == scores.ranking_split:
            style = {"linewidth": 1.8, "marker": "o" if len(x) <= _MAX_CURVE_MARKERS else ""}
        (line,) = axes.plot(x, means, color=SPLIT_COLOURS[split], **style)
        legend_entries.append((line, _SERIES_LABELS[split]))
    if scores.ensemble_scores is not None:
        (line,) = axes.plot(x, scores.ensemble_scores, "--", color=GREEN, linewidth=1)
        legend_entries.append((line, _ENSEMBLE_ON_TEST))
    return legend_entries


def _build_dot_plot(report_data: ReportData) -> Chart:
    """Return the mean scores of the top-ranked configurations, with a row for each."""
    leaderboard_rows = report_data.select_top_rows(_MAX_DOT_PLOT_ROWS)
    scores = _collect_scores(report_data, leaderboard_rows)
    y = np.arange(len(leaderboard_rows), dtype=float)

    def draw_dot_plot(canvas: Canvas) -> None:
        labels = [report_data.format_configuration_label(row) for row in leaderboard_rows]
        axes = add_category_axes(canvas, scores.axis_label, labels, report_data.swept_keys_heading)
        legend_entries = _draw_score_dots(axes, y, scores)
        legend_entries += _mark_configurations(report_data, axes, leaderboard_rows, scores.ranking_means, y)
        if scores.log_scale_values is not None:
            set_log_scale(axes.xaxis, scores.log_scale_values)
        canvas.add_legend(legend_entries)

    total_count = len(report_data.leaderboard_rows)
    if len(leaderboard_rows) < total_count:
        caption = translate(
            "The mean scores of the top {count} of {total_count:,} configurations.",
            count=len(leaderboard_rows),
            total_count=total_count,
        )
    else:
        caption = translate("The mean score of each configuration, in order of rank.")
    return _build_score_chart(report_data, scores, caption, draw_dot_plot)


def _draw_score_dots(axes: Axes, y: FloatArray, scores: _PlottedScores) -> list[LegendEntry]:
    band_colour = SPLIT_COLOURS[scores.ranking_split]
    axes.hlines(y, scores.band_lower, scores.band_upper, color=band_colour, alpha=0.25, linewidth=6)
    legend_entries: list[LegendEntry] = []
    for split, means in scores.means_by_split.items():
        style: dict[str, Any] = {"marker": "|", "markersize": 7, "zorder": 2}
        if split == scores.ranking_split:
            style = {"marker": "o", "markersize": 5, "zorder": 3}
        (dots,) = axes.plot(means, y, linestyle="", color=SPLIT_COLOURS[split], markeredgewidth=1.4, **style)
        legend_entries.append((dots, _SERIES_LABELS[split]))
    if scores.ensemble_scores is not None:
        (dots,) = axes.plot(scores.ensemble_scores, y, "D", color=GREEN, markersize=3.5)
        legend_entries.append((dots, _ENSEMBLE_ON_TEST))
    return legend_entries


def _mark_configurations(
    report_data: ReportData,
    axes: Axes,
    leaderboard_rows: Sequence[LeaderboardRow],
    x: FloatArray,
    y: FloatArray,
) -> list[LegendEntry]:
    """Draw a circle on the recommended configuration, and a cross on each that has a diverged run."""
    best_index = leaderboard_rows.index(report_data.best_row)
    (circle,) = axes.plot(x[best_index], y[best_index], **RECOMMENDED_STYLE)
    legend_entries: list[LegendEntry] = [(circle, RECOMMENDED)]
    diverged_indices = [index for index, row in enumerate(leaderboard_rows) if row.diverged_count]
    if diverged_indices:
        (crosses,) = axes.plot(
            x[diverged_indices], y[diverged_indices], "x", color=FOREGROUND_COLOUR, markersize=8, zorder=4
        )
        legend_entries.append((crosses, _SOME_DIVERGED))
    return legend_entries


def _build_score_chart(
    report_data: ReportData, scores: _PlottedScores, caption: Message, draw: Callable[[Canvas], None]
) -> Chart:
    """Return the chart that `draw` draws, with `scores` as its table."""
    score_keys = [report_data.get_comparison_score(split, scores.metric) for split in report_data.split_names]
    header = [report_data.swept_keys_heading or CONFIGURATION, *map(format_score_label, score_keys)]
    rows: list[list[Cell]] = [
        [report_data.format_configuration_label(row), *(get_score_mean_std(row, key) for key in score_keys)]
        for row in scores.leaderboard_rows
    ]
    if scores.ensemble_scores is not None:
        name = format_model_score_name(scores.metric, report_data.plan.repeat_count)
        header.append(format_column_title(name, scores.metric))
        for cells, ensemble_score in zip(rows, scores.ensemble_scores.tolist(), strict=True):
            cells.append(ensemble_score)
    if report_data.plan.repeat_count > 1:
        band_note = translate("The shading spans one standard deviation on either side.")
        caption = join_messages(caption, band_note, *iter_score_notes(report_data))
    return Chart("score", caption, draw, header, rows)
