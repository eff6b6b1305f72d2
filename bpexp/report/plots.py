"""Plot types that several sections share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, colors
from matplotlib.axes import Axes

from bpexp.common.arrays import FloatArray
from bpexp.i18n import Translatable
from bpexp.report.canvas import Canvas
from bpexp.report.scales import needs_log_scale
from bpexp.report.style import FOREGROUND_COLOUR

# A larger heatmap gets a colour bar instead of a number in each cell, and labels only some rows or columns.
_MAX_ANNOTATED_CELLS = 150
_MAX_LABELLED_COLUMNS = 20
_MAX_LABELLED_ROWS = 30
_MAX_VECTOR_CELLS = 1200  # a larger heatmap is rasterised in the SVG
_MAX_DARKNESS_FOR_DARK_TEXT = 0.45

RECOMMENDED_STYLE: dict[str, Any] = {
    "linestyle": "",
    "marker": "o",
    "markersize": 11,
    "fillstyle": "none",
    "color": FOREGROUND_COLOUR,
}

CategoryAxis = tuple[Translatable, Sequence[Translatable]]  # the axis label, and the category names


def add_category_axes(
    canvas: Canvas,
    x_label: Translatable,
    names: Sequence[Translatable],
    heading: Translatable = "",
    row_height: float = 0.22,
) -> Axes:
    """Add a panel with a row of `row_height` inches for each of `names`, from the top down."""
    axes = canvas.add_axes(x_label, size=(4.2, max(row_height * len(names), 0.9)))
    axes.text(-0.02, 1, canvas.format_label(heading), transform=axes.transAxes, ha="right", va="bottom")
    canvas.set_category_ticks(axes.yaxis, names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x")
    return axes


def draw_heatmap(
    canvas: Canvas,
    values: FloatArray,
    x_axis: CategoryAxis,
    y_axis: CategoryAxis,
    title: Translatable,
    format_cell: Callable[[float], str] | None,
    colour_map: str = "Blues",
    from_zero: bool = False,
) -> Axes:
    """Draw `values` (rows, columns) with the first row at the top, leaving NaN cells blank.

    `format_cell` annotates the cells of a small heatmap; otherwise a colour bar is added. With `from_zero`,
    the colour scale starts at 0 instead of at the smallest value.
    """
    row_count, column_count = values.shape
    x_label, column_names = x_axis
    y_label, row_names = y_axis
    annotations = _format_annotations(values, format_cell) if format_cell else {}
    axes = canvas.add_axes(x_label, y_label, _compute_heatmap_size(row_count, column_count, annotations))
    mesh = axes.pcolormesh(
        np.arange(column_count + 1) - 0.5,
        np.arange(row_count + 1) - 0.5,
        values,
        cmap=colormaps[colour_map],
        norm=_build_colour_norm(values, from_zero),
        rasterized=values.size > _MAX_VECTOR_CELLS,
    )
    canvas.set_category_ticks(axes.xaxis, column_names, max_tick_count=_MAX_LABELLED_COLUMNS)
    canvas.set_category_ticks(axes.yaxis, row_names, max_tick_count=_MAX_LABELLED_ROWS)
    axes.set_ylim(row_count - 0.5, -0.5)
    axes.spines[:].set_visible(True)
    darkness = 1 - mesh.to_rgba(values)[..., :3].mean(axis=-1)
    for (row, column), text in annotations.items():
        colour = "white" if darkness[row, column] > _MAX_DARKNESS_FOR_DARK_TEXT else FOREGROUND_COLOUR
        axes.text(column, row, text, color=colour, size=8, ha="center", va="center", in_layout=False)
    if annotations:
        axes.set_title(canvas.format_label(title))
    else:
        canvas.add_colour_bar(mesh, title)
    return axes


def _format_annotations(
    values: FloatArray, format_cell: Callable[[float], str]
) -> dict[tuple[int, ...], str]:
    """Return the text of each non-NaN cell by (row, column), or nothing if the heatmap is too large."""
    row_count, column_count = values.shape
    if (
        column_count > _MAX_LABELLED_COLUMNS
        or row_count > _MAX_LABELLED_ROWS
        or np.count_nonzero(~np.isnan(values)) > _MAX_ANNOTATED_CELLS
    ):
        return {}
    return {index: format_cell(value) for index, value in np.ndenumerate(values) if not np.isnan(value)}


def _compute_heatmap_size(
    row_count: int, column_count: int, annotations: dict[tuple[int, ...], str]
) -> tuple[float, float]:
    """Return (width, height) in inches, with cells wide enough for the longest annotation."""
    cell_width = 0.2 + 0.065 * max(map(len, annotations.values()), default=1)
    max_width = 9 if annotations else 5.5
    width = min(max(cell_width * column_count, 2.8), max_width)
    height = min(max(0.32 * row_count, 1.6), 6)
    return width, height


def _build_colour_norm(values: FloatArray, from_zero: bool) -> colors.Normalize:
    """Return a linear colour scale over `values`, or a logarithmic one if their range is wide."""
    present_values = values[~np.isnan(values)]
    if not len(present_values):
        present_values = np.zeros(1)
    lower = 0 if from_zero else present_values.min()
    upper = present_values.max()
    if needs_log_scale(np.array([lower, upper])):
        return colors.LogNorm(lower, upper)
    return colors.Normalize(lower, upper)
