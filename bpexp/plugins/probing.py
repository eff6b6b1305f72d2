"""Numerical probing of a plug-in activation or loss: its range, and the correctness of its derivative."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from bpexp.common.plugin import Plugin, PluginError, wrap_plugin_errors
from bpexp.i18n import translate
from bpexp.nn.activations import Activation
from bpexp.plugins import thresholds


def infer_activation_properties(plugin: Plugin) -> Activation:
    """Build the registry entry of a plug-in activation by evaluating it at its default settings.

    The entry has the properties of a built-in activation of the same shape: sigmoid, rectifier or other.
    """
    # Report a broken function now, since `_estimate_limit` suppresses its errors.
    _evaluate_plugin(plugin, {}, thresholds.ACTIVATION_PROBE_INPUTS[0])
    left_limit = _estimate_limit(plugin, sign=-1)
    right_limit = _estimate_limit(plugin, sign=1)
    if math.isfinite(left_limit) and math.isfinite(right_limit) and left_limit != right_limit:
        return Activation(
            plugin.name,
            target_range=(min(left_limit, right_limit), max(left_limit, right_limit)),
            active_region=_estimate_active_region(plugin, output_span=abs(right_limit - left_limit)),
            is_sigmoid=True,
            function=plugin.function,
        )
    is_rectifier = left_limit == 0 and right_limit == math.inf
    return Activation(
        plugin.name,
        target_range=(0.0, math.inf) if is_rectifier else None,
        active_region=thresholds.DEFAULT_ACTIVE_REGION,
        function=plugin.function,
    )


def validate_derivative(plugin: Plugin, settings: Mapping[str, Any]) -> None:
    """Raise PluginError if an activation or loss is invalid at a probe point.

    Its results must be finite, a loss must not be negative, and the derivative must match finite
    differences unless the decorator has `check=False`.
    """
    for point in _list_probe_points(plugin, settings):
        _validate_probe_point(plugin, settings, point)


def _list_probe_points(plugin: Plugin, settings: Mapping[str, Any]) -> list[tuple[float, ...]]:
    """Return the argument tuples at which to validate `plugin`."""
    if plugin.kind != "loss":
        return [(net_input,) for net_input in thresholds.ACTIVATION_PROBE_INPUTS]
    points: list[tuple[float, ...]] = list(thresholds.LOSS_PROBABILITY_PROBES)
    with suppress(PluginError):  # the loss may be defined for probabilities only
        points += [
            point
            for point in thresholds.LOSS_REGRESSION_PROBES
            if _evaluate_plugin(plugin, settings, *point)[0] >= 0
        ]
    return points


def _validate_probe_point(plugin: Plugin, settings: Mapping[str, Any], point: tuple[float, ...]) -> None:
    value, derivative = _evaluate_plugin(plugin, settings, *point)
    call = f"{plugin.name}({', '.join(f'{argument:.4g}' for argument in point)})"
    if not math.isfinite(value + derivative):
        raise PluginError(
            translate(
                "The {plugin} must return finite numbers, but {call} is {result}.",
                plugin=plugin.label,
                call=call,
                result=(value, derivative),
            )
        )
    if plugin.kind == "loss" and value < thresholds.MIN_LOSS_VALUE:
        raise PluginError(
            translate(
                "The {plugin} must not be below 0, but {call} is {value:.4g}. Add a constant.",
                plugin=plugin.label,
                call=call,
                value=value,
            )
        )
    min_slope, max_slope = sorted(_compute_one_sided_differences(plugin, settings, point, value))
    tolerance = thresholds.DERIVATIVE_RELATIVE_TOLERANCE * abs(derivative)
    tolerance += thresholds.DERIVATIVE_ROUNDING_TOLERANCE * (1 + abs(value))
    if plugin.options["check"] and not min_slope - tolerance <= derivative <= max_slope + tolerance:
        raise PluginError(
            translate(
                "The {plugin} has a wrong derivative: {call} returns {derivative:.6g}, but finite "
                "differences give {slope:.6g}. If that is intended, write @bpexp.{decorator}(check=False).",
                plugin=plugin.label,
                call=call,
                derivative=derivative,
                slope=(min_slope + max_slope) / 2,
                decorator=plugin.kind,
            )
        )


def _compute_one_sided_differences(
    plugin: Plugin, settings: Mapping[str, Any], point: tuple[float, ...], value: float
) -> tuple[float, float]:
    """Return the forward and backward difference quotients in the first argument of `point`."""
    x, *other_arguments = point
    step = thresholds.FINITE_DIFFERENCE_STEP
    forward_value, _ = _evaluate_plugin(plugin, settings, x + step, *other_arguments)
    backward_value, _ = _evaluate_plugin(plugin, settings, x - step, *other_arguments)
    return (forward_value - value) / step, (value - backward_value) / step


def _evaluate_plugin(plugin: Plugin, settings: Mapping[str, Any], *arguments: float) -> tuple[float, float]:
    """Return the value and the derivative of an activation or loss at `arguments`."""
    with wrap_plugin_errors(plugin), np.errstate(all="ignore"):
        result = plugin.function(*arguments, **settings)
    try:
        value, derivative = map(float, result)
    except TypeError, ValueError:
        raise PluginError(
            translate(
                "The {plugin} must return two numbers: the value and the derivative.", plugin=plugin.label
            )
        ) from None
    return value, derivative


def _estimate_limit(plugin: Plugin, sign: int) -> float:
    """Return an activation's limit as its input tends to `sign` × infinity, or NaN if it always overflows."""
    for magnitude in thresholds.LIMIT_PROBE_MAGNITUDES:
        with suppress(PluginError):
            value, _ = _evaluate_plugin(plugin, {}, sign * magnitude)
            halfway_value, _ = _evaluate_plugin(plugin, {}, sign * magnitude / 2)
            if not math.isfinite(value + halfway_value):
                continue
            if abs(value - halfway_value) < thresholds.SATURATION_TOLERANCE:
                return round(value, thresholds.INFERRED_PROPERTY_DECIMALS)
            return math.copysign(math.inf, value)
    return math.nan


def _estimate_active_region(plugin: Plugin, output_span: float) -> tuple[float, float]:
    """Return a sigmoid's steepest input, and `output_span` over its slope there: (centre, half-width)."""
    step_count = thresholds.MAX_SLOPE_SEARCH_INPUT * thresholds.SLOPE_SEARCH_POINTS_PER_UNIT
    net_inputs = np.arange(-step_count, step_count + 1) / thresholds.SLOPE_SEARCH_POINTS_PER_UNIT
    slopes = np.abs([_evaluate_plugin(plugin, {}, net_input)[1] for net_input in net_inputs.tolist()])
    centre = float(net_inputs[slopes >= slopes.max()].mean())
    half_width = float(output_span / (slopes.max() or 1.0))
    decimals = thresholds.INFERRED_PROPERTY_DECIMALS
    return round(centre, decimals), round(half_width, decimals)
