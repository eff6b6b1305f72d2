"""Charts of all the trials of a search: importance, the score against each key, and the best score so far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bpexp.common.arrays import BoolArray, FloatArray
from bpexp.common.settings import format_value
from bpexp.i18n import Translatable, translate, translate_in_context
from bpexp.report.blocks import Chart
from bpexp.report.canvas import Canvas, LegendEntry
from bpexp.report.labels import RECOMMENDED, translate_setting_value, translate_term
from bpexp.report.plots import RECOMMENDED_STYLE, add_category_axes
from bpexp.report.scales import (
    TICK_STEPS,
    compute_log_ticks,
    format_log_tick_labels,
    needs_log_scale,
    set_integer_ticks,
    set_log_scale,
)
from bpexp.report.search_table import (
    HYPERPARAMETER,
    IMPORTANCE,
    IMPORTANCE_CAPTION,
    STATE_LABELS,
    TRIAL_NUMBER,
    SearchTable,
)
from bpexp.report.style import BLUE, GREY, get_line_style
from bpexp.selection.hyperparameter_axes import HyperparameterAxis, build_hyperparameter_axes
from bpexp.storage.search_history import SearchFigure, SearchTrial

_MAX_COLOURED_CANDIDATES = 6  # the best ones; the others are grey
_MAX_VECTOR_POINTS = 1000  # more are rasterised in the SVG
_MAX_TICK_COUNT = 5
_MAX_LEVEL_TICK_COUNT = 12
_PANELS_PER_ROW = 3
# The score axis spans at most this multiple of the distance from the best score to the worst quartile.
_MAX_SCORE_SPAN_MULTIPLE = 2
_OTHER_CANDIDATES = translate_in_context("report label", "Other candidates")
_OFF_SCALE = translate_in_context("report label", "Off the scale")


@dataclass(frozen=True, eq=False)
class PlottedTrials:
    """The trials of `table` that did not fail, the best first. The arrays have a value for each."""

    table: SearchTable

    @cached_property
    def trials(self) -> list[SearchTrial]:
        return self.table.history.ranked_trials

    @cached_property
    def hyperparameter_axes(self) -> list[HyperparameterAxis]:
        """The most important first."""
        axes = {axis.key: axis for axis in build_hyperparameter_axes(self.table.plan)}
        return [axes[key] for key in self.table.importance]

    @cached_property
    def _raw_scores(self) -> FloatArray:
        return np.array([self.table.scale_score(trial.score) for trial in self.trials], float)

    @cached_property
    def score_limit(self) -> float:
        """The worst score that an axis shows, so that a few failures do not flatten the good trials."""
        sign = -1 if self.table.higher_is_better else 1
        losses = sign * self._raw_scores[~np.isnan(self._raw_scores)]
        if not len(losses):
            return 0.0
        span = np.quantile(losses, 0.75, method="lower") - losses.min()
        return float(
            sign * losses[losses <= losses.min() + (_MAX_SCORE_SPAN_MULTIPLE * span or np.inf)].max()
        )

    def clip_scores(self, scores: FloatArray) -> FloatArray:
        """Return `scores`, with `score_limit` for those beyond it and for NaN."""
        return np.asarray((np.fmax if self.table.higher_is_better else np.fmin)(scores, self.score_limit))

    @cached_property
    def scores(self) -> FloatArray:
        return self.clip_scores(self._raw_scores)

    @property
    def off_scale_mask(self) -> BoolArray:
        return np.asarray(self.scores != self._raw_scores)

    @property
    def is_log_scale(self) -> bool:
        return not self.table.higher_is_better and needs_log_scale(self.scores)

    @cached_property
    def selected_mask(self) -> BoolArray:
        return np.array([trial.index == self.table.selected_index for trial in self.trials])

    @cached_property
    def series(self) -> list[tuple[Translatable, str, BoolArray]]:
        """The label, colour and trials of each candidate. A grid, or a single candidate, is one series."""
        plan = self.table.plan
        indices = np.array([trial.index for trial in self.trials])
        if not plan.has_tuned_candidates:
            return [(STATE_LABELS["complete"], BLUE, np.ones(len(indices), bool))]
        groups = plan.group_by_candidate(indices.tolist())
        series: list[tuple[Translatable, str, BoolArray]] = []
        for position, group in enumerate(groups[:_MAX_COLOURED_CANDIDATES]):
            values = plan.configurations[group[0]].candidate_settings.values()
            label = ", ".join(map(format_value, values))
            series.append((label, get_line_style(position)["color"], np.isin(indices, group)))
        if other_indices := [index for group in groups[_MAX_COLOURED_CANDIDATES:] for index in group]:
            series.append((_OTHER_CANDIDATES, GREY, np.isin(indices, other_indices)))
        return series

    def compute_positions(self, axis: HyperparameterAxis) -> FloatArray:
        configurations = [self.table.plan.configurations[trial.index] for trial in self.trials]
        return axis.encode_configurations(configurations).values


def compute_axis_ticks(axis: HyperparameterAxis) -> tuple[FloatArray, list[Translatable]]:
    """Return the positions, from 0 to 1, and the labels of the ticks of `axis`."""
    search_range = axis.search_range
    if search_range is None:
        levels = axis.levels[:: math.ceil(len(axis.levels) / _MAX_LEVEL_TICK_COUNT)]
        return axis.compute_positions(levels), [translate_setting_value(axis.key, level) for level in levels]
    low, high = search_range.low, search_range.high
    if search_range.is_log_scale:
        ticks = compute_log_ticks(np.log10(low), np.log10(high))
    else:
        locator = MaxNLocator(_MAX_TICK_COUNT, steps=TICK_STEPS, integer=search_range.is_integer)
        ticks = list(locator.tick_values(low, high))
    ticks = [float(f"{tick:.12g}") for tick in ticks]
    ticks = [tick for tick in ticks if low <= tick <= high and not (search_range.is_integer and tick % 1)]
    ticks = ticks[:: math.ceil(len(ticks) / _MAX_TICK_COUNT)] if len(ticks) > 1 else [low, high]
    texts = format_log_tick_labels(ticks) if search_range.is_log_scale else [f"{tick:g}" for tick in ticks]
    return axis.compute_positions(ticks), list(texts)


def build_importance_chart(table: SearchTable) -> Chart:
    names = [translate_term(key) for key in table.importance]
    percentages = [100 * fraction for fraction in table.importance.values()]

    def draw_bars(canvas: Canvas) -> None:
        axes = add_category_axes(canvas, IMPORTANCE, names)
        bars = axes.barh(range(len(names)), percentages, height=0.6, color=BLUE)
        axes.bar_label(bars, [f"{percentage:.0f}%" for percentage in percentages], padding=3, size=8)
        axes.set_xlim(0, 100)

    rows = list(zip(names, percentages, strict=True))
    return Chart(SearchFigure.IMPORTANCE, IMPORTANCE_CAPTION, draw_bars, [HYPERPARAMETER, IMPORTANCE], rows)


def build_slice_chart(plotted: PlottedTrials) -> Chart:
    """Return a panel for each swept key, with a point for each trial in which it is active."""
    hyperparameter_axes = plotted.hyperparameter_axes

    def draw_panels(canvas: Canvas) -> None:
        names = [translate_term(axis.key) for axis in hyperparameter_axes]
        column_count = 2 if len(names) == 4 else _PANELS_PER_ROW
        size = (5.2, 2.7) if len(names) == 1 else (5.7 / min(len(names), column_count), 1.8)
        panels = canvas.add_axes_grid(names, "", size, column_count)
        for panel in panels[::column_count]:
            panel.set_ylabel(canvas.format_label(plotted.table.score_label))
        for panel, axis in zip(panels, hyperparameter_axes, strict=True):
            positions = plotted.compute_positions(axis)
            if axis.search_range:
                ticks, labels = compute_axis_ticks(axis)
                panel.set_xticks(ticks, map(canvas.format_label, labels))
                panel.set_xlim(-0.05, 1.05)
            else:
                # Trials with the same value are spread sideways, in the order of their numbers.
                jitter = np.array([trial.number for trial in plotted.trials]) * 0.618 % 1 - 0.5
                positions = positions * (len(axis.levels) - 1) + 0.5 * jitter
                labels = [translate_setting_value(axis.key, level) for level in axis.levels]
                canvas.set_category_ticks(panel.xaxis, labels, _MAX_LEVEL_TICK_COUNT)
                panel.set_xlim(-0.5, len(axis.levels) - 0.5)
            legend_entries = _draw_trials(panel, positions, plotted)
        if plotted.is_log_scale:
            set_log_scale(panels[0].yaxis, plotted.scores)
        canvas.add_legend(legend_entries)

    caption = translate("The score of each trial against each hyperparameter. The others vary too.")
    return Chart(SearchFigure.SLICES, caption, draw_panels, plotted.table.header, plotted.table.all_rows)


def build_history_chart(plotted: PlottedTrials) -> Chart:
    def draw_history(canvas: Canvas) -> None:
        axes = canvas.add_axes(TRIAL_NUMBER, plotted.table.score_label)
        numbers = np.array([trial.number for trial in plotted.trials], float)
        best_scores = np.array(
            [plotted.table.scale_score(trial.best_score) for trial in plotted.trials], float
        )
        best_scores = np.where(np.isnan(best_scores), np.nan, plotted.clip_scores(best_scores))
        for _, colour, mask in plotted.series[:_MAX_COLOURED_CANDIDATES]:
            order = np.argsort(numbers[mask])
            axes.step(numbers[mask][order], best_scores[mask][order], where="post", color=colour, zorder=3)
        legend_entries = _draw_trials(axes, numbers, plotted)
        if plotted.is_log_scale:
            set_log_scale(axes.yaxis, plotted.scores)
        set_integer_ticks(axes.xaxis)
        axes.grid(axis="y")
        canvas.add_legend(legend_entries)

    caption = translate("The trials in the order of sampling. A line is a candidate’s best score so far.")
    return Chart(SearchFigure.HISTORY, caption, draw_history, plotted.table.header, plotted.table.all_rows)


def _draw_trials(axes: Axes, x: FloatArray, plotted: PlottedTrials) -> Sequence[LegendEntry]:
    """Draw a point for each trial: hollow if pruned, a cross if diverged, and a triangle if off the scale."""
    is_pruned = np.array([trial.state == "pruned" for trial in plotted.trials])
    is_diverged = np.array([trial.state == "diverged" for trial in plotted.trials])
    is_off_scale = plotted.off_scale_mask
    common_style: dict[str, Any] = {
        "linestyle": "",
        "markersize": 3.5 if len(x) > 50 else 4.5,
        "markeredgewidth": 0.6,
        "alpha": 0.7,
        "rasterized": len(x) > _MAX_VECTOR_POINTS,
    }
    pruned_style = {"marker": "o", "fillstyle": "none"}
    off_scale_style = {"marker": "v" if plotted.table.higher_is_better else "^"}
    styles: list[tuple[BoolArray, dict[str, Any], Translatable]] = [
        (is_diverged, {"marker": "x"}, STATE_LABELS["diverged"]),
        (is_off_scale & ~is_diverged, off_scale_style, _OFF_SCALE),
        (is_pruned & ~is_off_scale, pruned_style, STATE_LABELS["pruned"]),
    ]
    legend_entries: list[LegendEntry] = []
    for label, colour, is_in_series in reversed(plotted.series):  # the best candidate on top
        for has_style, style, _ in styles:
            if (mask := is_in_series & has_style).any():
                axes.plot(x[mask], plotted.scores[mask], color=colour, **common_style, **style)
        mask = is_in_series & ~(is_pruned | is_diverged | is_off_scale)
        (points,) = axes.plot(x[mask], plotted.scores[mask], color=colour, marker="o", **common_style)
        legend_entries.insert(0, (points, label))
    for has_style, style, label in styles:
        if has_style.any():
            legend_entries.append((Line2D([], [], color=GREY, **common_style, **style), label))
    is_selected = plotted.selected_mask
    (circle,) = axes.plot(x[is_selected], plotted.scores[is_selected], zorder=4, **RECOMMENDED_STYLE)
    return [*legend_entries, (circle, RECOMMENDED)]
