"""Detection of data leakage: columns that are copies or earlier predictions of the target.

A column that merely follows the target closely, such as a sensor's signal, is its best input. So a copy must
be exact up to rounding, and a prediction needs a name that says so.
"""

import re
from collections.abc import Iterable

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, compute_quantile
from bpexp.io import thresholds
from bpexp.io.names import normalise_word_separators
from bpexp.io.parsing.parsed_column import ColumnsByIndex, ParsedColumn
from bpexp.io.roles.association import compute_robust_correlation, sample_complete_rows, to_numeric_values

_PREDICTION_WORD_PATTERN = re.compile(
    r"(?<![a-z])(pred(ict(ed|ions?)?)?|fitted|fits?\d*|y?hat)(?![a-z])|(预测|拟合)(值|结果)?"
)
_RESIDUAL_WORD_PATTERN = re.compile(r"(?<![a-z])(resid(uals?)?|resi\d+)(?![a-z])|残差")
# `wear lower` is the bound of an interval, and `lower temperature` is a measurement.
_ESTIMATE_WORD_PATTERN = re.compile(
    r"\b((estimat|simulat|calculat|model)\w*|est|sim|calc|ann|bp|nn|(?<= )(lower|upper))\b"
)
_GENERIC_PREDICTION_WORDS = frozenset({"y", "value", "values", "ann", "bp", "nn", "model"})

# Pairs of functions, for the column and for the target, after which a copy is linear in the target.
_CONVERSIONS = (
    (np.positive, np.positive),
    (np.log, np.positive),
    (np.positive, np.log),
    (np.positive, np.reciprocal),
)
_MULTIPLE_TOLERANCE = 1e-12  # relative; the floating-point error of a division


def is_prediction_of_target(column: ParsedColumn, target: ParsedColumn) -> bool:
    """Return whether `column` is like `wear_predict`, `Predicted` or `Residual` beside the target `wear`.

    `Predicted rainfall` beside `flow` is an input, unless the two are highly correlated. `Residual strength`
    is a quantity, unless it is centred on zero as the errors of a fit are.
    """
    name = _normalise_without_unit(column.name)
    target_name = _normalise_without_unit(target.name)
    if column is target or _PREDICTION_WORD_PATTERN.search(target_name):
        return False
    if _RESIDUAL_WORD_PATTERN.search(name) and not _RESIDUAL_WORD_PATTERN.search(target_name):
        return _refers_to_target(_RESIDUAL_WORD_PATTERN.sub(" ", name), target_name) and _is_centred(column)
    if _PREDICTION_WORD_PATTERN.search(name):
        remainder = _PREDICTION_WORD_PATTERN.sub(" ", name)
        return _refers_to_target(remainder, target_name) or _is_highly_correlated(column, target)
    return (
        bool(_ESTIMATE_WORD_PATTERN.search(name))
        and not _ESTIMATE_WORD_PATTERN.search(target_name)
        and bool(re.search(rf"(?<![a-z]){re.escape(target_name.strip())}(?![a-z])", name))
        and _is_highly_correlated(column, target)
    )


def _normalise_without_unit(name: str) -> str:
    return re.sub(r"[(\[].*", "", normalise_word_separators(name))


def _refers_to_target(name: str, target_name: str) -> bool:
    """Return whether each word of `name` is generic or occurs in `target_name`."""
    return set(name.split()) - _GENERIC_PREDICTION_WORDS <= set(target_name.split())


def _is_centred(column: ParsedColumn) -> bool:
    """Return whether zero lies between the quartiles of a numeric column."""
    if column.kind != "number" or not column.valid_count:
        return False
    lower_quartile, upper_quartile = np.nanquantile(column.values, [0.25, 0.75])
    return bool(lower_quartile < 0 < upper_quartile)


def _is_highly_correlated(column: ParsedColumn, target: ParsedColumn) -> bool:
    return compute_robust_correlation(column.values, target.values) > thresholds.MIN_PREDICTION_CORRELATION


def is_copy_of_target(
    column: ParsedColumn, target: ParsedColumn, other_columns: Iterable[ParsedColumn] = ()
) -> bool:
    """Return whether `column` is the target with other labels, in other units, or its log or reciprocal.

    A few rows may disagree, as typos do. If one of `other_columns` marks those rows, they are no typos: the
    target depends on both columns, as a total does on a price and a rare surcharge.
    """
    row_indices = sample_complete_rows(column, target)
    if len(row_indices) < thresholds.MIN_COPY_ROWS or min(column.cardinality, target.cardinality) < 2:
        return False
    x = to_numeric_values(column)[row_indices]
    y = to_numeric_values(target)[row_indices]
    has_repeated_values = thresholds.MIN_ROWS_PER_RELABELLED_CLASS * target.cardinality <= len(row_indices)
    if has_repeated_values and abs(column.cardinality - target.cardinality) <= 1 and _is_relabelling(x, y):
        return True
    if (
        "text" in (column.kind, target.kind)
        or target.cardinality < thresholds.MIN_CONVERTED_TARGET_CARDINALITY
    ):
        return False
    is_exception = _find_conversion_exceptions(x, y)
    if is_exception is None:
        return False
    return int(is_exception.sum()) < 2 or not any(
        _is_marked_by_values(is_exception, to_numeric_values(other)[row_indices])
        for other in other_columns
        if other is not column
    )


def _is_marked_by_values(mask: BoolArray, values: FloatArray) -> bool:
    """Return whether one of `values` occurs in exactly the rows of `mask`, or in exactly the other rows."""
    values = np.nan_to_num(values, nan=np.inf)
    return any(np.array_equal(values == values[rows][0], rows) for rows in (mask, ~mask))


def find_one_hot_copy(columns: ColumnsByIndex, target: ParsedColumn) -> list[int]:
    """Return the indices of class indicators, if `columns` has one for all or all but one of the classes."""
    class_count = target.cardinality
    if not thresholds.MIN_ONE_HOT_COPY_CLASSES <= class_count <= len(columns) + 1:
        return []
    indices = [index for index, column in columns.items() if _is_class_indicator(column, target)]
    return indices if len(indices) >= class_count - 1 else []


def _is_class_indicator(column: ParsedColumn, target: ParsedColumn) -> bool:
    """Return whether `column` is 1 for one class of the target, and for no other."""
    if column.cardinality != 2:
        return False
    row_indices = sample_complete_rows(column, target)
    is_one = column.values[row_indices] == 1
    if is_one.sum() < thresholds.MIN_INDICATOR_COUNT:
        return False
    y = to_numeric_values(target)[row_indices]
    return np.array_equal(is_one, y == y[is_one][0])


def _is_relabelling(x: FloatArray, y: FloatArray) -> bool:
    """Return whether the values of `x` and `y` correspond one to one, apart from a few rows."""
    pairs, pair_counts = np.unique(x + 1j * y, return_counts=True)
    commonest = np.argsort(-pair_counts)[: len(np.unique(y))]
    is_one_to_one = len(set(pairs[commonest].real)) == len(set(pairs[commonest].imag)) == len(commonest)
    max_error_count = min(
        thresholds.MAX_COPY_ERROR_FRACTION * len(y),
        thresholds.MAX_RELABELLING_ERROR_CLASS_FRACTION * pair_counts[commonest].min(),
    )
    return bool(is_one_to_one and len(y) - pair_counts[commonest].sum() <= max_error_count)


def _find_conversion_exceptions(x: FloatArray, y: FloatArray) -> BoolArray | None:
    """Return the few rows in which `x` is not a conversion of the target `y`; None if it is no conversion."""
    for transform_x, transform_y in _CONVERSIONS:
        converted_x = transform_x(x)
        converted_y = transform_y(y)
        line = _fit_close_line(converted_x, converted_y)
        if line is None:
            continue
        x_errors = np.abs(line(transform_x(x + _estimate_rounding_units(x) / 2)) - line(converted_x))
        y_errors = np.abs(transform_y(y + _estimate_rounding_units(y) / 2) - converted_y)
        # A coarsely rounded target, such as a number of storeys, is no evidence that `x` was derived from it.
        max_y_error = thresholds.MAX_ROUNDING_RESIDUAL_FRACTION * _compute_interquartile_range(converted_y)
        y_errors = np.minimum(y_errors, max_y_error)
        residuals = np.abs(converted_y - line(converted_x))

        line_error_margin = 1 + thresholds.LINE_INLIER_RATIO / np.sqrt(len(y))
        is_exception = ~(residuals <= line_error_margin * (x_errors + y_errors))  # also for NaN
        if is_exception.sum() > max(1, thresholds.MAX_COPY_ERROR_FRACTION * len(y)):
            continue
        # Rounding of x spreads the residuals uniformly up to its limit. Noise around a set point does not.
        is_explained_by_y = _compute_typical_residual(residuals / y_errors) <= line_error_margin
        if is_explained_by_y or _compute_typical_residual(residuals / x_errors) > 1 / 2:
            return is_exception
    return None


def _fit_close_line(x: FloatArray, y: FloatArray) -> np.polynomial.Polynomial | None:
    """Return a line that is fitted without the outliers, if most points lie close to one."""
    order = np.argsort(x)
    lower_half = order[: len(x) // 2]
    upper_half = order[-len(lower_half) :]
    slope = compute_quantile((y[upper_half] - y[lower_half]) / (x[upper_half] - x[lower_half]), 0.5)
    intercepts = y - slope * x
    residuals = np.abs(intercepts - compute_quantile(intercepts, 0.5))
    typical_residual = _compute_typical_residual(residuals)
    if not typical_residual < thresholds.MAX_LINE_RESIDUAL_FRACTION * _compute_interquartile_range(y):
        return None  # also for NaN
    is_inlier = residuals <= thresholds.LINE_INLIER_RATIO * typical_residual
    return np.polynomial.Polynomial.fit(x[is_inlier], y[is_inlier], 1)


def _compute_typical_residual(residuals: FloatArray) -> float:
    return compute_quantile(residuals, thresholds.LINE_RESIDUAL_QUANTILE)


def _compute_interquartile_range(values: FloatArray) -> float:
    return compute_quantile(values, 0.75) - compute_quantile(values, 0.25)


def _estimate_rounding_units(values: FloatArray) -> FloatArray:
    """Return the unit to which each of `values` is rounded: by decimals, or by significant digits."""
    magnitudes = 10 ** np.floor(np.log10(np.abs(values) + np.finfo(float).tiny))
    scales = 10.0 ** -np.arange(thresholds.MAX_SIGNIFICANT_DIGITS)
    finest_units = magnitudes * scales[-1]
    significant_units = (magnitudes * scale for scale in scales)
    typical_magnitude = np.quantile(magnitudes, 0.75, method="higher")
    decimal_units = (typical_magnitude * scale * step for scale in scales for step in (1, 0.5))
    return np.maximum(
        _find_common_unit(values, significant_units, default=finest_units),
        _find_common_unit(values, decimal_units, default=finest_units),
    )


def _find_common_unit(
    values: FloatArray, units: Iterable[FloatArray | np.floating], default: FloatArray
) -> FloatArray | np.floating:
    """Return the first of `units` of which most `values` are multiples."""
    for unit in units:
        is_multiple = np.isclose(values / unit, np.round(values / unit), rtol=_MULTIPLE_TOLERANCE, atol=0)
        if is_multiple.mean() > thresholds.MIN_ROUNDED_VALUE_FRACTION:
            return unit
    return default
