"""Number formatting for the report, and preparation of arrays for plotting."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bpexp.common.arrays import FloatArray, IntArray

_TO_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MAX_PLOTTED_MAGNITUDE = 1e100  # beyond it, matplotlib's axis arithmetic may overflow
# Magnitudes outside this range are written in scientific notation.
_MIN_FIXED_POINT_MAGNITUDE = 1e-5
_MAX_FIXED_POINT_MAGNITUDE = 1e9


def is_finite_number(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def format_number(value: float, digits: int = 4, precision_reference: float | None = None) -> str:
    """Return `value` with `digits` significant digits, and a typographic minus sign. Integers stay exact.

    With `precision_reference`, such as the mean that a standard deviation belongs to, use its decimals.
    """
    return _format_with_ascii_minus(value, digits, precision_reference).replace("-", "−")


def _format_with_ascii_minus(value: float, digits: int, precision_reference: float | None) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    magnitude = abs(precision_reference or value)
    if magnitude == 0:
        return "0"
    if not _MIN_FIXED_POINT_MAGNITUDE <= magnitude < _MAX_FIXED_POINT_MAGNITUDE:
        return _format_scientific(value, decimal_count=1 if precision_reference else digits - 2)
    rounded_magnitude = float(f"{magnitude:.{digits}g}")
    exponent = math.floor(math.log10(rounded_magnitude))
    decimal_count = digits - 1 - exponent
    if digits > 3 and exponent < -1:
        decimal_count -= 1  # to offset the width of the leading zeros
    return f"{value:z,.{max(decimal_count, 0)}f}"


def _format_scientific(value: float, decimal_count: int) -> str:
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{decimal_count}e}".split("e")
    return f"{mantissa}×{format_power_of_ten(int(exponent))}"


def format_power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_TO_SUPERSCRIPT)


def to_plottable_array(values: ArrayLike | list[float | None]) -> FloatArray:
    """Return `values` as floats, with NaN for None and for the huge outputs of a diverged network."""
    array = np.array(values, dtype=float)
    return np.where(np.abs(array) < _MAX_PLOTTED_MAGNITUDE, array, np.nan)


def sample_evenly_spaced_indices(count: int, max_count: int) -> IntArray:
    """Return at most `max_count` indices of `range(count)`, including the first and the last."""
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(np.int64)
