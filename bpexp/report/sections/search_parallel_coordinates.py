"""The parallel coordinates of a search: a line for each trial, through its values to its score."""

import textwrap

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize

from bpexp.common.arrays import FloatArray
from bpexp.config.search_space import SearchRange
from bpexp.i18n import join_messages, translate
from bpexp.report.blocks import Chart
from bpexp.report.canvas import Canvas
from bpexp.report.labels import RECOMMENDED, UNDEFINED, translate_term
from bpexp.report.numeric import sample_evenly_spaced_indices
from bpexp.report.search_table import RANK
from bpexp.report.sections.search_charts import PlottedTrials, compute_axis_ticks
from bpexp.report.style import FOREGROUND_COLOUR, RED
from bpexp.selection.hyperparameter_axes import HyperparameterAxis
from bpexp.storage.search_history import SearchFigure

_MAX_LINE_COUNT = 300
_MAX_KEY_COUNT = 8
_INACTIVE_POSITION = -0.12  # below the axis
_AXIS_SPACING_INCHES = 1.15
_MIN_WIDTH_INCHES = 4.6
_MAX_LABEL_LENGTH = 20


def build_parallel_coordinates_chart(plotted: PlottedTrials) -> Chart:
    """Return a chart of the most important keys, which are nearest to the score's axis on the right."""
    hyperparameter_axes = plotted.hyperparameter_axes[:_MAX_KEY_COUNT][::-1]
    trial_count = len(plotted.trials)

    def draw_lines(canvas: Canvas) -> None:
        score_axis = _build_score_axis(plotted)
        columns = [*map(plotted.compute_positions, hyperparameter_axes)]
        columns.append(score_axis.compute_positions(plotted.scores.tolist()))
        width = max(_AXIS_SPACING_INCHES * len(columns), _MIN_WIDTH_INCHES)
        axes = canvas.add_axes(size=(width, 2.8))
        for x, axis in enumerate([*hyperparameter_axes, score_axis]):
            _draw_axis(canvas, axes, x, axis, has_inactive_trials=bool(np.isnan(columns[x]).any()))
        names = [
            canvas.format_label(translate_term(axis.key), _MAX_LABEL_LENGTH) for axis in hyperparameter_axes
        ]
        score_name = textwrap.fill(canvas.format_label(plotted.table.score_label), _MAX_LABEL_LENGTH)
        axes.set_xticks(range(len(columns)), [*names, score_name])
        axes.set(xlim=(-0.5, len(columns) - 0.6), ylim=(_INACTIVE_POSITION - 0.05, 1.05), yticks=[])
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)

        positions = np.nan_to_num(np.column_stack(columns), nan=_INACTIVE_POSITION)
        lines = _draw_trial_lines(axes, positions)
        (selected_line,) = axes.plot(positions[plotted.selected_mask][0], color=RED, linewidth=2)
        canvas.add_legend([(selected_line, RECOMMENDED)])
        colour_bar = canvas.add_colour_bar(lines, RANK)
        colour_bar.set_ticks([1, trial_count])
        colour_bar.ax.yaxis.labelpad = -8

    sentences = [translate("Parallel coordinates: a line for each trial, and the darker the better.")]
    if trial_count > _MAX_LINE_COUNT:
        sentences.append(translate("It shows {count} trials, evenly spaced in rank.", count=_MAX_LINE_COUNT))
    table = plotted.table
    return Chart(SearchFigure.PARALLEL, join_messages(*sentences), draw_lines, table.header, table.all_rows)


def _build_score_axis(plotted: PlottedTrials) -> HyperparameterAxis:
    low = float(plotted.scores.min())
    high = float(plotted.scores.max())
    score_range = SearchRange(low, high if high > low else low + 1, plotted.is_log_scale, is_integer=False)
    return HyperparameterAxis("", score_range)


def _draw_axis(
    canvas: Canvas, axes: Axes, x: int, axis: HyperparameterAxis, *, has_inactive_trials: bool
) -> None:
    positions, labels = compute_axis_ticks(axis)
    ticks = list(zip(positions.tolist(), labels, strict=True))
    axes.plot([x, x], [0, 1], color=FOREGROUND_COLOUR, linewidth=0.8)
    axes.plot(np.full(len(positions), x), positions, "_", color=FOREGROUND_COLOUR, markersize=5)
    if has_inactive_trials:
        ticks.append((_INACTIVE_POSITION, UNDEFINED))
    is_score_axis = not axis.key
    for position, label in ticks:
        axes.annotate(
            canvas.format_label(label, _MAX_LABEL_LENGTH),
            (x, position),
            xytext=(5 if is_score_axis else -5, 0),
            textcoords="offset points",
            ha="left" if is_score_axis else "right",
            va="center",
            size=rcParams["ytick.labelsize"],
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1},
        )


def _draw_trial_lines(axes: Axes, positions: FloatArray) -> LineCollection:
    """Draw `positions` (trials, axes), whose rows are in rank order, with the best on top."""
    trial_count, axis_count = positions.shape
    rank_indices = sample_evenly_spaced_indices(trial_count, _MAX_LINE_COUNT)[::-1]
    lines = LineCollection(
        [np.column_stack([np.arange(axis_count), positions[index]]) for index in rank_indices],
        array=rank_indices + 1,
        cmap=ListedColormap(colormaps["Blues_r"](0.85 * np.linspace(0, 1, 256) ** 0.5)),
        norm=Normalize(1, trial_count),
        linewidths=0.7 if trial_count > 50 else 1.2,
        zorder=1,
    )
    axes.add_collection(lines)
    return lines
