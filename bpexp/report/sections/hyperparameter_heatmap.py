"""A heat map of one value over two swept keys."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from bpexp.i18n import Translatable, join_messages, translate
from bpexp.report.blocks import Cell, Chart
from bpexp.report.canvas import Canvas
from bpexp.report.labels import translate_term
from bpexp.report.numeric import to_plottable_array
from bpexp.report.plots import draw_heatmap
from bpexp.report.report_data import ReportData
from bpexp.report.style import SPLIT_COLOURS
from bpexp.storage.summary import LeaderboardRow


def select_heatmap_keys(report_data: ReportData) -> tuple[str, str] | None:
    """Return the two swept keys with the largest effects, in the plan's order.

    Return None unless their values form a grid. Those of named cases may vary only together.
    """
    swept_keys = report_data.plan.axes
    keys_by_effect = [effect.key for effect in report_data.summary.hyperparameter_effects]
    level_counts = {
        key: len(_build_level_indices(report_data, key)) for key in (*keys_by_effect, *swept_keys)
    }
    varied_keys = [key for key, level_count in level_counts.items() if level_count > 1]
    if len(varied_keys) < 2:
        return None
    row_key, column_key = sorted(varied_keys[:2], key=swept_keys.index)
    combinations = {
        (report_data.format_setting(row, row_key), report_data.format_setting(row, column_key))
        for row in report_data.leaderboard_rows
    }
    is_grid = len(combinations) > max(level_counts[row_key], level_counts[column_key])
    return (row_key, column_key) if is_grid else None


def build_heatmap_chart(
    report_data: ReportData,
    keys: tuple[str, str],
    *,
    name: str,
    title: Translatable,
    get_value: Callable[[LeaderboardRow], float | None],
    format_cell: Callable[[float], str],
    higher_is_better: bool,
) -> Chart:
    """Return a heat map of `get_value`, with `keys[0]` on the rows and `keys[1]` on the columns.

    A cell that several configurations share holds the best of their values.
    """
    row_key, column_key = keys
    row_levels = _build_level_indices(report_data, row_key)
    column_levels = _build_level_indices(report_data, column_key)
    select_better = np.fmax if higher_is_better else np.fmin
    values = np.full((len(row_levels), len(column_levels)), np.nan)
    cell_by_configuration = {}
    for row in report_data.leaderboard_rows:
        cell = (
            row_levels[report_data.format_setting(row, row_key)],
            column_levels[report_data.format_setting(row, column_key)],
        )
        cell_by_configuration[row.index] = cell
        values[cell] = select_better(values[cell], to_plottable_array([get_value(row)])[0])
    row_label = translate_term(row_key)
    column_label = translate_term(column_key)

    def draw_grid(canvas: Canvas) -> None:
        axes = draw_heatmap(
            canvas,
            values,
            (column_label, list(column_levels)),
            (row_label, list(row_levels)),
            title,
            format_cell,
            "YlGnBu" if higher_is_better else "YlGnBu_r",
        )
        _draw_cell_outline(axes, *cell_by_configuration[report_data.best_row.index])

    sentences = [
        translate(
            "{title}, by {row_key} and {column_key}. Darker is better, and the recommended cell is outlined.",
            title=title,
            row_key=row_label,
            column_key=column_label,
        )
    ]
    if len(set(cell_by_configuration.values())) < len(cell_by_configuration):
        sentences.append(translate("A cell shows its best value over the other hyperparameters."))
    header: list[Translatable] = [join_messages(row_label, column_label, separator=" \\ "), *column_levels]
    rows: list[list[Cell]] = [[level, *values[index].tolist()] for level, index in row_levels.items()]
    return Chart(name, join_messages(*sentences), draw_grid, header, rows)


def _draw_cell_outline(axes: Axes, row_index: int, column_index: int) -> None:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) / 2 + (column_index, row_index)
    axes.plot(*corners.T, color=SPLIT_COLOURS["test"], linewidth=2, clip_on=False, zorder=5)


def _build_level_indices(report_data: ReportData, key: str) -> dict[str, int]:
    """Return the index of each distinct formatted value of `key`, in order of first appearance."""
    levels = dict.fromkeys(report_data.format_setting(row, key) for row in report_data.leaderboard_rows)
    return {level: index for index, level in enumerate(levels)}
