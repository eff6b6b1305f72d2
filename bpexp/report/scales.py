"""Axis scales and ticks. Log ticks get plain-text labels, because matplotlib's need slow mathtext."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullLocator

from bpexp.common.arrays import FloatArray
from bpexp.report.numeric import format_power_of_ten

TICK_STEPS = (1, 2, 5, 10)  # a linear axis has ticks at multiples of one of these, times a power of ten

_MAX_LOG_AXIS_VALUE = 1e250  # so that adding the margins cannot overflow
_MAX_LINEAR_SCALE_RATIO = 30  # of the largest value to the smallest
_MAX_LOG_TICK_INTERVALS = 7
# Spans in decades.
_MIN_SPAN_FOR_LOG_TICKS = 0.8  # a shorter axis gets evenly spaced values
_MIN_SPAN_FOR_DECADE_TICKS = 2  # a shorter axis also gets ticks at 2 and 5


def needs_log_scale(values: FloatArray) -> bool:
    """Return whether `values`, ignoring NaN, are all positive and span a wide range."""
    present_values = values[~np.isnan(values)]
    if not len(present_values):
        return False
    minimum = present_values.min()
    return bool(minimum > 0 and present_values.max() > _MAX_LINEAR_SCALE_RATIO * minimum)


def set_log_scale(axis: Axis, values: FloatArray) -> None:
    """Give `axis` a log scale that spans the positive `values`. Do nothing if there are none."""
    positive_values = values[(values > 1 / _MAX_LOG_AXIS_VALUE) & (values < _MAX_LOG_AXIS_VALUE)]
    if not len(positive_values):
        return
    min_exponent = math.log10(positive_values.min())
    max_exponent = math.log10(positive_values.max())
    margin = max(0.04 * (max_exponent - min_exponent), 0.02)
    min_exponent -= margin
    max_exponent += margin
    axes = axis.axes
    if axis is axes.xaxis:
        axes.set_xlim(10**min_exponent, 10**max_exponent)
        axes.set_xscale("log", nonpositive="mask")
    else:
        axes.set_ylim(10**min_exponent, 10**max_exponent)
        axes.set_yscale("log")
    ticks = compute_log_ticks(min_exponent, max_exponent)
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(ticks, format_log_tick_labels(ticks))


def set_symlog_x_scale(axes: Axes, max_value: float) -> None:
    """Give `axes` an x scale for counts up to `max_value`: linear from 0 to 1, and then logarithmic."""
    upper_limit = 1.1 * max_value
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xlim(0, upper_limit)
    ticks = [0, *compute_log_ticks(0, math.log10(upper_limit))]
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(ticks, [f"{tick:.0f}" for tick in ticks])


def compute_log_ticks(min_exponent: float, max_exponent: float) -> list[float]:
    """Return round values from 10**min_exponent to 10**max_exponent."""
    span = max_exponent - min_exponent
    lower = 10**min_exponent
    upper = 10**max_exponent
    if span < _MIN_SPAN_FOR_LOG_TICKS:
        ticks = MaxNLocator(4, steps=TICK_STEPS).tick_values(lower, upper)
    else:
        step = math.ceil(span / _MAX_LOG_TICK_INTERVALS)
        exponents = range(math.floor(min_exponent), math.ceil(max_exponent) + 1, step)
        mantissas = (1, 2, 5) if span < _MIN_SPAN_FOR_DECADE_TICKS else (1,)
        ticks = [mantissa * 10.0**exponent for exponent in exponents for mantissa in mantissas]
    return [tick for tick in ticks if lower <= tick <= upper]


def format_log_tick_labels(ticks: Sequence[float]) -> list[str]:
    """Return plain numbers if all of them are short, and otherwise labels such as 10⁻⁵ and 2×10⁻⁵."""
    if all(1e-3 <= tick <= 1e5 for tick in ticks):
        return [f"{tick:g}" for tick in ticks]
    return [_format_scientific_tick(tick) for tick in ticks]


def _format_scientific_tick(tick: float) -> str:
    mantissa, exponent = f"{tick:.2e}".split("e")
    power = format_power_of_ten(int(exponent))
    return power if mantissa == "1.00" else f"{float(mantissa):g}×{power}"


def set_integer_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(7, steps=TICK_STEPS, integer=True, min_n_ticks=1))
