"""Robust tests of the association between a column and the target.

A random split is drawn only after the file is read. So each rule requires an association so strong, and is so
insensitive to outliers, that the rows which later become the test set cannot change its result.
"""

from collections.abc import Sequence

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.io import thresholds
from bpexp.io.parsing.parsed_column import ParsedColumn

_PERMUTATION_COUNT = 20_000  # for a standard error of 0.001 in a p-value of 0.02


def is_predictive_of_target(
    column: ParsedColumn, target: ParsedColumn, covariates: Sequence[ParsedColumn]
) -> bool:
    """Return whether the target is a smooth function of `column`, beyond what `covariates` explain.

    A table that is sorted by its target does not count, and nor does a target that is a random walk.
    """
    target_values = to_numeric_values(target)
    row_indices = sample_complete_rows(column, target)
    row_indices = row_indices[np.argsort(column.values[row_indices], kind="stable")]
    is_inlier = np.abs(_standardise_robustly(target_values[row_indices])) < thresholds.ROBUST_CLIP_LIMIT
    row_indices = row_indices[is_inlier]
    row_count = len(row_indices)
    if row_count < thresholds.MIN_TREND_ROWS or _is_sorted_in_blocks(target_values[row_indices]):
        return False

    terms = _build_covariate_terms(covariates, row_indices)[: row_count // thresholds.MIN_ROWS_PER_COVARIATE]
    covariate_matrix = np.column_stack([np.ones(row_count), *terms])
    y = _standardise_robustly(target_values[row_indices])
    baseline_variance = np.var(y - covariate_matrix @ np.linalg.lstsq(covariate_matrix, y)[0])
    if not baseline_variance > thresholds.MIN_RESIDUAL_VARIANCE:
        return False
    ranks = np.unique(column.values[row_indices], return_inverse=True)[1]
    scaled_ranks = 2 * ranks / max(ranks[-1], 1) - 1
    max_degree = row_count // thresholds.MIN_ROWS_PER_TREND_DEGREE
    degrees = {min(degree, max_degree) for degree in thresholds.TREND_DEGREES}
    return any(
        _has_polynomial_trend(scaled_ranks, y, covariate_matrix, float(baseline_variance), degree)
        for degree in degrees
    )


def _has_polynomial_trend(
    x: FloatArray, y: FloatArray, covariate_matrix: FloatArray, baseline_variance: float, degree: int
) -> bool:
    """Return whether a polynomial in sorted `x` (-1 to 1) explains `y` better than the covariates alone.

    `baseline_variance` is the residual variance of the covariates alone.
    """
    from scipy.special import fdtrc

    basis = np.polynomial.legendre.legvander(x, degree)[:, 1:]
    coefficients = np.linalg.lstsq(np.hstack([basis, covariate_matrix]), y)[0]
    partial_residuals = y - covariate_matrix @ coefficients[degree:]
    residuals = partial_residuals - basis @ coefficients[:degree]
    unexplained_fraction = max(float(residuals.var() / baseline_variance), thresholds.MIN_RESIDUAL_VARIANCE)
    degrees_of_freedom = len(y) - covariate_matrix.shape[1] - degree
    f_statistic = (1 / unexplained_fraction - 1) * degrees_of_freedom / degree
    is_significant = fdtrc(degree, degrees_of_freedom, f_statistic) < thresholds.MAX_TREND_P_VALUE
    if not (is_significant and unexplained_fraction < thresholds.MAX_UNEXPLAINED_FRACTION):
        return False
    if unexplained_fraction < thresholds.MAX_EXACT_FIT_UNEXPLAINED_FRACTION:
        return True
    # A random walk's steps are uncorrelated. Noise correlates them negatively, and a smooth curve positively.
    step_autocorrelation = compute_lag1_autocorrelation(np.diff(partial_residuals))
    residual_autocorrelation = compute_lag1_autocorrelation(residuals)
    is_random_walk = (
        abs(step_autocorrelation) < thresholds.MAX_RANDOM_WALK_STEP_AUTOCORRELATION
        and residual_autocorrelation > 0
    )
    return not (is_random_walk or residual_autocorrelation > thresholds.MAX_RESIDUAL_AUTOCORRELATION)


def is_ordered_by_inputs(target: ParsedColumn, inputs: Sequence[ParsedColumn]) -> bool:
    """Return whether the numeric inputs rise or fall with an integer target, as they do with a count.

    Class codes could be permuted without loss, so this is a permutation test over the codes, and not over the
    rows. It cannot succeed for four values or fewer, which chance too often puts in order.
    """
    row_indices = sample_complete_rows(target, target)
    numeric_inputs = [column for column in inputs if column.kind == "number"]
    terms = [_standardise_robustly(column.values[row_indices]) for column in numeric_inputs]
    varying_terms = [(term - term.mean()) / term.std() for term in terms if term.std()]
    if not varying_terms:
        return False
    _, codes, class_sizes = np.unique(target.values[row_indices], return_inverse=True, return_counts=True)
    class_sums = np.array([np.bincount(codes, term) for term in varying_terms])  # (inputs, classes)

    identity = np.arange(len(class_sizes))
    permutations = np.random.default_rng(0).permuted(np.tile(identity, (_PERMUTATION_COUNT, 1)), axis=1)
    orders = np.vstack([identity, permutations])
    centred_orders = orders - np.average(orders, axis=1, weights=class_sizes)[:, None]
    # For each order, this is proportional to the sum of its squared correlations with the inputs.
    scores = ((centred_orders @ class_sums.T) ** 2).sum(axis=1) / (centred_orders**2 @ class_sizes)
    is_as_close = (scores > scores[0]) | np.isclose(scores, scores[0])
    return bool(is_as_close.mean() <= thresholds.MAX_ORDER_P_VALUE)


def compute_robust_correlation(first: FloatArray, second: FloatArray) -> float:
    """Return the correlation of the finite pairs, with outliers clipped; 0 if it is undefined."""
    is_complete = np.isfinite(first) & np.isfinite(second)
    first = _standardise_robustly(first[is_complete])
    second = _standardise_robustly(second[is_complete])
    if len(first) > 2 and first.std() and second.std():
        return float(np.corrcoef(first, second)[0, 1])
    return 0.0


def compute_lag1_autocorrelation(values: FloatArray) -> float:
    return compute_robust_correlation(values[1:], values[:-1])


def sample_complete_rows(column: ParsedColumn, target: ParsedColumn) -> IntArray:
    """Return an evenly spaced sample of the rows in which both columns have a value."""
    row_indices = np.flatnonzero(column.valid_mask & target.valid_mask)
    stride = len(row_indices) // thresholds.ASSOCIATION_SAMPLE_ROWS + 1
    return row_indices[::stride]


def to_numeric_values(column: ParsedColumn) -> FloatArray:
    """Return the column's values, or its level codes if it is text."""
    return column.encode_levels(column.levels) if column.kind == "text" else column.values


def _standardise_robustly(values: FloatArray) -> FloatArray:
    """Centre `values` on their median, scale and clip them. A missing value becomes 0."""
    if not np.isfinite(values).any():
        return np.zeros(len(values))
    centred = np.nan_to_num(values - np.nanmedian(values))
    scale = np.quantile(np.abs(centred), thresholds.ROBUST_SCALE_QUANTILE) or np.abs(centred).max() or 1
    return np.asarray(np.clip(centred / scale, -thresholds.ROBUST_CLIP_LIMIT, thresholds.ROBUST_CLIP_LIMIT))


def _build_covariate_terms(covariates: Sequence[ParsedColumn], row_indices: IntArray) -> list[FloatArray]:
    """Return regression terms in order of priority: linear terms, category indicators, then squares."""
    linear_terms = []
    indicators = []
    for column in covariates[: thresholds.MAX_COVARIATE_COLUMNS]:
        if column.kind != "text":
            linear_terms.append(_standardise_robustly(column.values[row_indices]))
        elif column.cardinality <= thresholds.MAX_COVARIATE_LEVELS:
            codes = to_numeric_values(column)[row_indices]
            indicators += [(codes == code).astype(float) for code in np.unique(codes)[1:]]
    return [*linear_terms, *indicators, *(term**2 for term in linear_terms)]


def _is_sorted_in_blocks(values: FloatArray) -> bool:
    """Return whether `values` were sorted, as a whole or in blocks, and do not merely follow a curve."""
    steps = np.diff(values)
    nonzero_steps = steps[steps != 0]
    cardinality = len(np.unique(values))
    if cardinality <= len(values) / thresholds.MIN_ROWS_PER_SORTED_CLASS:
        if len(nonzero_steps) < thresholds.MAX_CHANGES_PER_SORTED_CLASS * cardinality:
            return True
        return bool(np.diff(np.flatnonzero(steps)).min() >= thresholds.MIN_SORTED_RUN_LENGTH)

    median_step = np.median(np.abs(nonzero_steps))
    has_irregular_steps = np.median(
        np.abs(np.diff(steps))
    ) > thresholds.MIN_SORTED_STEP_VARIATION * median_step or len(
        nonzero_steps
    ) < thresholds.MAX_SORTED_NONZERO_STEP_FRACTION * len(steps)
    direction = np.sign(np.median(nonzero_steps))
    reversals = np.abs(nonzero_steps[np.sign(nonzero_steps) != direction])
    small_reversal_count = (reversals < thresholds.MIN_BLOCK_REVERSAL_RATIO * median_step).sum()
    return bool(
        has_irregular_steps
        and len(reversals) <= thresholds.MAX_REVERSAL_FRACTION * len(steps)
        and small_reversal_count <= thresholds.MAX_SMALL_REVERSAL_FRACTION * len(reversals)
    )
