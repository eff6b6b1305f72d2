"""Linear constraints on the inputs: those that the data imply, their consistency, and their elimination."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.inspection.optimisation import thresholds
from bpexp.inspection.optimisation.expressions import LinearConstraint


@dataclass(frozen=True, eq=False)
class RangeConstraint:
    """lower_bound ≤ coefficients · inputs ≤ upper_bound."""

    text: str | None  # as the user wrote it; None for an invariant of the data
    coefficients: FloatArray
    lower_bound: float
    upper_bound: float


def build_range_constraint(constraint: LinearConstraint, integer_mask: BoolArray) -> RangeConstraint:
    """Convert `constraint`, which must use only inputs. The bound of an integer sum is rounded down."""
    coefficients = constraint.expression.coefficients[: len(integer_mask)]
    bound = -constraint.expression.constant
    if constraint.is_equality:
        return RangeConstraint(constraint.text, coefficients, lower_bound=bound, upper_bound=bound)
    if integer_mask[coefficients != 0].all() and (coefficients % 1 == 0).all():
        bound = np.floor(bound)
    return RangeConstraint(constraint.text, coefficients, lower_bound=-np.inf, upper_bound=bound)


def detect_linear_invariants(table: FloatArray, column_indices: IntArray) -> list[RangeConstraint]:
    """Return the constraints among `column_indices` that all rows satisfy, such as a mixture's 100%."""
    x = table[:, column_indices]
    x = x[~np.isnan(x).any(axis=1)]
    min_row_count = thresholds.MIN_INVARIANT_ROWS_PER_INPUT * len(column_indices)
    if len(column_indices) < 2 or len(np.unique(x, axis=0)) < min_row_count or not x.std(axis=0).all():
        return []
    variances, axes = np.linalg.eigh(np.corrcoef(x.T))
    invariants = []
    for axis in axes.T[variances < thresholds.MAX_INVARIANT_VARIANCE]:
        loadings = np.where(np.abs(axis) > thresholds.MAX_EXACT_INVARIANT_RANGE, axis, 0)
        coefficients = np.zeros(table.shape[1])
        coefficients[column_indices] = loadings / x.std(axis=0)
        sums = x @ coefficients[column_indices]
        if np.ptp(sums) < thresholds.MAX_EXACT_INVARIANT_RANGE:
            invariants.append(RangeConstraint(None, coefficients, sums.mean(), sums.mean()))
        else:
            invariants.append(RangeConstraint(None, coefficients, sums.min(), sums.max()))
    return invariants


def is_infeasible(constraints: Sequence[RangeConstraint], input_count: int) -> bool:
    """Return whether no real inputs satisfy `constraints`, even outside the ranges of the data."""
    scaled_constraints = []
    for constraint in constraints:
        scale = np.abs(constraint.coefficients).max()
        scaled_constraints.append(
            (constraint.coefficients / scale, constraint.lower_bound / scale, constraint.upper_bound / scale)
        )
    result = optimize.milp(np.zeros(input_count), constraints=scaled_constraints, bounds=(-np.inf, np.inf))
    return result.x is None


def solve_equality_constraints(
    constraints: Sequence[RangeConstraint], feature_ranges: FloatArray, pivot_weights: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Solve the equalities among `constraints` for some inputs, preferring large `pivot_weights`.

    Return the indices of these dependent inputs, and a matrix of shape (inputs + 1, dependent inputs). It
    gives their values from a row in which they are 0, extended by a 1.
    """
    input_count = len(feature_ranges)
    equations = [
        np.append(constraint.coefficients, -constraint.lower_bound)
        for constraint in constraints
        if constraint.lower_bound == constraint.upper_bound
    ]
    system = np.reshape(equations, (-1, input_count + 1))
    system /= (np.abs(system[:, :-1]) @ feature_ranges)[:, None]
    weighted_coefficients = system[:, :-1] * pivot_weights
    if not weighted_coefficients.any():
        return np.zeros(0, np.int64), np.zeros((input_count + 1, 0))
    triangular_factor, pivot_order = linalg.qr(weighted_coefficients, mode="r", pivoting=True)
    rank = int((np.abs(np.diag(triangular_factor)) > thresholds.CONSTRAINT_TOLERANCE).sum())
    dependent_indices = pivot_order[:rank].astype(np.int64)
    dependent_ranges = feature_ranges[dependent_indices]
    scaled_solution, *_ = np.linalg.lstsq(system[:, dependent_indices] * dependent_ranges, system)
    return dependent_indices, -scaled_solution.T * dependent_ranges
