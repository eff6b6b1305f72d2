"""The SHAP summary (beeswarm) plot."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap

from bpexp.common.arrays import FloatArray
from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.i18n import Translatable, translate, translate_in_context
from bpexp.inspection.shapley import ShapValues
from bpexp.report.blocks import Chart
from bpexp.report.canvas import Canvas
from bpexp.report.plots import add_category_axes
from bpexp.report.style import BLUE, GREY, RED

_COLOUR_MAP = LinearSegmentedColormap.from_list("", [BLUE, "#cfcad0", RED]).with_extremes(bad=GREY)
_BIN_COUNT = 70  # across the x axis; the dots in one bin are stacked
_MAX_DOT_OFFSET = 0.4  # in rows
_MIN_STACK_HALF_HEIGHT = 4  # in dots; a smaller stack is not stretched to `_MAX_DOT_OFFSET`

_OTHER_INPUTS = translate_in_context("report label", "All other inputs")
_INPUT_VALUE = translate_in_context("report label", "Input value")
_LOW = translate_in_context("report label", "Low")
_HIGH = translate_in_context("report label", "High")


def build_shap_summary_chart(
    diagnostics: ModelDiagnostics,
    shap_values: ShapValues,
    *,
    output_index: int,
    output_label: Translatable,
    name: str,
) -> Chart:
    """Return a row of dots for each group of inputs, in descending order of mean absolute SHAP value.

    A group that pools the remaining inputs has no name in `shap_values`, and comes last.
    """
    values = shap_values.values[..., output_index]
    named_count = len(shap_values.names)
    mean_magnitudes = np.abs(values[:, :named_count]).mean(axis=0)
    group_order = np.argsort(-mean_magnitudes, kind="stable").tolist()
    group_order += range(named_count, len(shap_values.groups))
    labels = [shap_values.names[index] if index < named_count else _OTHER_INPUTS for index in group_order]

    def draw_beeswarm(canvas: Canvas) -> None:
        x_label = translate("SHAP value: {output}", output=output_label)
        axes = add_category_axes(canvas, x_label, labels, row_height=0.32)
        axes.axvline(0, color=GREY, linewidth=0.7, zorder=1)
        value_range = np.ptp(values) or 1.0
        for row_index, group_index in enumerate(group_order):
            x = values[:, group_index]
            y = row_index + _compute_beeswarm_offsets(x, value_range)
            colours = _COLOUR_MAP(_compute_relative_ranks(diagnostics, shap_values, group_index))
            axes.scatter(x, y, s=7, c=colours, linewidth=0, zorder=2)
        colour_bar = canvas.add_colour_bar(ScalarMappable(cmap=_COLOUR_MAP), _INPUT_VALUE)
        colour_bar.set_ticks([0, 1], labels=[canvas.format_label(_LOW), canvas.format_label(_HIGH)])

    caption = translate(
        "SHAP summary of {count} rows: how far each input moves a row’s prediction from the average "
        "(Kernel SHAP). Strongly correlated inputs count as one. SHAP mixes the other inputs’ values between "
        "rows, so where they are correlated, the effect curves are more reliable.",
        count=len(values),
    )
    return Chart(name, caption, draw_beeswarm, labels, values[:, group_order].tolist())


def _compute_relative_ranks(
    diagnostics: ModelDiagnostics, shap_values: ShapValues, group_index: int
) -> FloatArray:
    """Return the rank, from 0 to 1, of each explained row's value of the group's first input.

    It is NaN for a missing value, a categorical input, and the group of the remaining inputs.
    """
    column_index = shap_values.groups[group_index][0]
    input_values = diagnostics.train_inputs[shap_values.row_indices, column_index]
    is_named_group = group_index < len(shap_values.names)
    if not is_named_group or diagnostics.model.columns[column_index].levels is not None:
        return np.full(len(input_values), np.nan)
    ranks = np.where(np.isnan(input_values), np.nan, np.searchsorted(np.sort(input_values), input_values))
    return ranks / max(np.nan_to_num(ranks).max(), 1)


def _compute_beeswarm_offsets(values: FloatArray, value_range: float) -> FloatArray:
    """Return vertical offsets that stack the dots of nearly equal `values`, alternately up and down."""
    bin_indices = np.round(values / value_range * _BIN_COUNT)
    offsets = np.zeros(len(values))
    for bin_index in np.unique(bin_indices):
        is_in_bin = bin_indices == bin_index
        positions = np.arange(is_in_bin.sum())
        offsets[is_in_bin] = (positions + 1) // 2 * (-1.0) ** positions
    return offsets * _MAX_DOT_OFFSET / max(np.abs(offsets).max(), _MIN_STACK_HALF_HEIGHT)
