"""The section that `explain` adds: accumulated local effects, an interaction surface and SHAP values."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from bpexp.common.arrays import FloatArray
from bpexp.i18n import Message, Translatable, join_messages, translate, translate_in_context
from bpexp.inspection.effects import EffectCurve
from bpexp.inspection.explanation import Explanation
from bpexp.inspection.interaction import InteractionSurface
from bpexp.models.ensemble import Ensemble
from bpexp.report.blocks import Block, Chart, make_paragraph
from bpexp.report.canvas import Canvas
from bpexp.report.labels import INPUT, LOWER_BOUND, TARGET, UPPER_BOUND, VALUE
from bpexp.report.numeric import sample_evenly_spaced_indices
from bpexp.report.report_data import ReportData
from bpexp.report.sections.shap_summary import build_shap_summary_chart
from bpexp.report.style import FOREGROUND_COLOUR, get_line_style

_PANEL_SIZE_INCHES = (1.55, 1.35)
_MAX_CHARTED_OUTPUTS = 6  # that get separate charts
_MAX_CLASS_CURVES = 10  # in one panel
_MAX_RUG_MARKS = 300
_MAX_SURFACE_DATA_POINTS = 600
_MAX_CATEGORY_TICKS = 12
# The grid has three columns, except for these panel counts, which another width fills better.
_COLUMN_COUNT_BY_PANEL_COUNT = {4: 2, 7: 4, 8: 4, 10: 4, 11: 4, 12: 4}

_PROBABILITY = translate_in_context("report label", "Probability")
_PREDICTION = translate_in_context("report label", "Prediction")


def build_blocks(report_data: ReportData) -> Iterator[Block]:
    """Yield the charts of the report's explanation, if it has one."""
    explanation = report_data.explanation
    if not explanation:
        return
    output_indices = explanation.displayed_output_indices
    charted_indices = output_indices[:_MAX_CHARTED_OUTPUTS]
    suffix_by_output = {
        index: f"_{index + 1}" if len(charted_indices) > 1 else "" for index in charted_indices
    }

    if explanation.effect_curves and report_data.is_classification:  # probabilities can share an axis
        yield _build_effect_chart(explanation, output_indices[:_MAX_CLASS_CURVES], name="effects")
    elif explanation.effect_curves:
        for index, suffix in suffix_by_output.items():
            yield _build_effect_chart(explanation, [index], name=f"effects{suffix}")
    if explanation.interaction_surface:
        for index, suffix in suffix_by_output.items():
            yield _build_surface_chart(
                explanation, explanation.interaction_surface, index, name=f"surface{suffix}"
            )
    if explanation.shap_values:
        for index, suffix in suffix_by_output.items():
            yield build_shap_summary_chart(
                explanation.diagnostics,
                explanation.shap_values,
                output_index=index,
                output_label=_format_output_label(explanation.diagnostics.model, index),
                name=f"shap{suffix}",
            )
    if len(charted_indices) < len(output_indices):
        yield make_paragraph(
            translate("Only the first {count} outputs have separate figures.", count=len(charted_indices))
        )


def _format_output_label(model: Ensemble, output_index: int) -> Translatable:
    if model.class_names:
        return translate("Probability of {name}", name=model.class_names[output_index])
    return model.schema.targets[output_index].label


def _build_effect_chart(explanation: Explanation, output_indices: list[int], *, name: str) -> Chart:
    """Return a panel for each input, with a curve for each of `output_indices`."""
    model = explanation.diagnostics.model
    curves = explanation.effect_curves
    y_label = _format_output_label(model, output_indices[0]) if len(output_indices) == 1 else _PROBABILITY

    def draw_panels(canvas: Canvas) -> None:
        column_count = _COLUMN_COUNT_BY_PANEL_COUNT.get(len(curves), 3)
        x_labels = [model.columns[curve.column_index].label for curve in curves]
        panels = canvas.add_axes_grid(x_labels, y_label, _PANEL_SIZE_INCHES, column_count)
        for axes, curve in zip(panels, curves, strict=True):
            lines = [
                _draw_effect_curve(
                    canvas, axes, explanation, curve, output_index=index, style_index=style_index
                )
                for style_index, index in enumerate(output_indices)
            ]
        _set_shared_y_limits(panels[0], curves, output_indices, is_probability=bool(model.class_names))
        if len(output_indices) > 1:
            class_names = [model.class_names[index] for index in output_indices]
            legend_entries = list(zip(lines, class_names, strict=True))
            canvas.add_legend(legend_entries, model.schema.targets[0].name)

    caption = join_messages(*_describe_effect_chart(model, curves))
    header = [INPUT, VALUE, TARGET, _PREDICTION, LOWER_BOUND, UPPER_BOUND]
    return Chart(name, caption, draw_panels, header, explanation.build_effect_rows(output_indices))


def _describe_effect_chart(model: Ensemble, curves: Sequence[EffectCurve]) -> Iterator[Message]:
    yield translate(
        "The effect of each input on the prediction, the most important first (accumulated local effects: "
        "rows move only a little from their own values, so correlated inputs stay in realistic "
        "combinations). Ticks mark the data."
    )
    if model.network_count > 1:
        yield translate("Bands are two standard deviations of the networks’ curves.")
    constrained_names = [
        model.columns[curve.column_index].name for curve in curves if curve.moves_correlated_features
    ]
    if constrained_names:
        yield translate(
            "In the data, {names} cannot change alone, so there the other inputs change as required.",
            names=", ".join(constrained_names),
        )


def _set_shared_y_limits(
    axes: Axes, curves: Sequence[EffectCurve], output_indices: list[int], *, is_probability: bool
) -> None:
    """Fit the limits to the curves and not to their bands, because one wide band would flatten all curves."""
    predictions = np.concatenate([curve.predictions[:, output_indices] for curve in curves])
    margin = 0.2 * np.ptp(predictions)
    lower = predictions.min() - margin
    upper = predictions.max() + margin
    if upper > lower:
        axes.set_ylim((max(lower, -0.08), min(upper, 1.03)) if is_probability else (lower, upper))


def _draw_effect_curve(
    canvas: Canvas,
    axes: Axes,
    explanation: Explanation,
    curve: EffectCurve,
    *,
    output_index: int,
    style_index: int,
) -> Line2D:
    """Draw one output's curve with its band, or dots for a categorical input. Return the legend's artist."""
    model = explanation.diagnostics.model
    style = get_line_style(style_index)
    predictions = curve.predictions[:, output_index]
    lower = predictions - curve.band_half_width[:, output_index]
    upper = predictions + curve.band_half_width[:, output_index]
    if model.class_names:
        lower = lower.clip(0, 1)
        upper = upper.clip(0, 1)
    if model.columns[curve.column_index].levels is not None:
        x = np.arange(len(predictions))
        labels = explanation.get_grid_labels(curve)
        canvas.set_category_ticks(axes.xaxis, labels, max_tick_count=_MAX_CATEGORY_TICKS)
        axes.set_xlim(-0.6, len(x) - 0.4)
        axes.vlines(x, lower, upper, color=style["color"], alpha=0.35, linewidth=3)
        return axes.plot(x, predictions, "o", color=style["color"])[0]
    axes.fill_between(curve.grid_values, lower, upper, color=style["color"], alpha=0.18, linewidth=0)
    if style_index == 0:  # once in each panel
        _draw_rug(axes, explanation.diagnostics.train_inputs[:, curve.column_index])
    if curve.moves_correlated_features:  # the data may support no value between these points
        axes.plot(curve.grid_values, predictions, ".", color=style["color"])
    return axes.plot(curve.grid_values, predictions, **style)[0]


def _draw_rug(axes: Axes, values: FloatArray) -> None:
    """Mark evenly spaced quantiles of `values` along the x axis."""
    x = np.sort(values)[sample_evenly_spaced_indices(len(values), _MAX_RUG_MARKS)]
    axes.vlines(
        x,
        ymin=0,
        ymax=0.045,
        transform=axes.get_xaxis_transform(),
        color=FOREGROUND_COLOUR,
        alpha=0.35,
        linewidth=0.5,
    )


def _build_surface_chart(
    explanation: Explanation, surface: InteractionSurface, output_index: int, *, name: str
) -> Chart:
    """Return a contour plot over two inputs, clipped to the convex hull of their training values."""
    model = explanation.diagnostics.model
    x_column, y_column = (model.columns[index] for index in surface.column_indices)
    output_label = _format_output_label(model, output_index)
    predictions = surface.predictions[..., output_index]
    data_points = explanation.diagnostics.train_inputs[:, surface.column_indices]
    hull_vertices = _compute_convex_hull(data_points)

    def draw_surface(canvas: Canvas) -> None:
        axes = canvas.add_axes(x_column.label, y_column.label, (3.7, 3.1))
        axes.spines[:].set_visible(True)
        filled_contours = axes.contourf(
            surface.x_grid, surface.y_grid, predictions, levels=12, cmap="viridis"
        )
        contour_lines = axes.contour(filled_contours, colors="white", linewidths=0.4, alpha=0.6)
        hull = Polygon(hull_vertices, transform=axes.transData)
        filled_contours.set_clip_path(hull)
        contour_lines.set_clip_path(hull)
        x, y = data_points[sample_evenly_spaced_indices(len(data_points), _MAX_SURFACE_DATA_POINTS)].T
        axes.scatter(x, y, s=5, facecolor="white", edgecolor=FOREGROUND_COLOUR, linewidth=0.35, clip_on=False)
        canvas.add_colour_bar(filled_contours, output_label)

    caption = join_messages(*_describe_surface(surface, x_column.name, y_column.name))
    rows = (
        [float(surface.x_grid[x_index]), float(surface.y_grid[y_index]), float(prediction)]
        for (y_index, x_index), prediction in np.ndenumerate(predictions)
        if np.isfinite(prediction)
    )
    return Chart(name, caption, draw_surface, [x_column.name, y_column.name, output_label], rows)


def _describe_surface(surface: InteractionSurface, x_name: str, y_name: str) -> Iterator[Message]:
    if surface.has_interaction:
        yield translate(
            "{first} and {second}, the pair with the strongest interaction.", first=x_name, second=y_name
        )
    else:
        yield translate(
            "{first} and {second}, the most important inputs. No pair of the top inputs interacts much.",
            first=x_name,
            second=y_name,
        )
    yield translate(
        "The surface is their accumulated local effect. Dots are the data; blank regions lie outside them."
    )
    if surface.moves_correlated_features:
        yield translate(
            "Where these inputs cannot change alone in the data, the other inputs change as required."
        )


def _compute_convex_hull(points: FloatArray) -> FloatArray:
    """Return the vertices, in order, of the convex hull of the finite rows of `points`, (rows, 2)."""
    from scipy.spatial import ConvexHull

    points = points[np.isfinite(points).all(axis=1)]
    standardised = (points - points.mean(axis=0)) / points.std(axis=0)
    hull = ConvexHull(standardised, qhull_options="QJ")  # QJ perturbs the points, which may be collinear
    return points[hull.vertices]
