"""Correlated and collinear features, which cannot change independently of each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.common.linear_algebra import compute_principal_axes
from bpexp.data.dataset import Column
from bpexp.inspection import thresholds
from bpexp.models.applicability_domain import sample_distinct_row_indices

_MAX_LISTED_NAMES = 5
_TRUNCATED_NAME_COUNT = 3
_MIN_LOADING = 1e-8  # a smaller squared loading is rounding noise
_MIN_NORM = 1e-300  # avoids 0 / 0 for a constant column


@dataclass(frozen=True, eq=False)
class LinearDependence:
    """The linear relations that hold in every row, as among the parts of a mixture or bands of a spectrum."""

    column_count: int  # of the table
    column_indices: IntArray  # the features that take part, in ascending order
    scales: FloatArray  # their standard deviations
    free_axes: FloatArray  # (axes, features): the standardised directions in which the rows vary

    @classmethod
    def fit(cls, table: FloatArray, numeric_indices: IntArray) -> LinearDependence:
        """Find the relations among the columns `numeric_indices` of `table`."""
        rows = table[sample_distinct_row_indices(table)]
        is_varying = np.fmax.reduce(rows) > np.fmin.reduce(rows)
        indices = numeric_indices[is_varying[numeric_indices]]
        z = _normalise_columns(rows[:, indices]) * len(rows) ** 0.5
        is_dependent = _compute_dependent_mask(z)
        indices = indices[is_dependent]
        scales = np.nanstd(rows[:, indices], axis=0)
        return cls(table.shape[1], indices, scales, _compute_free_axes(z[:, is_dependent]))

    def compute_shifts(self, column_index: int) -> FloatArray:
        """Return how far each other feature must shift when that at `column_index` increases by 1."""
        shifts = np.zeros(self.column_count)
        if column_index not in self.column_indices:
            return shifts
        position = int(np.searchsorted(self.column_indices, column_index))
        loadings = self.free_axes[:, position]
        direction = loadings @ self.free_axes / (loadings @ loadings)
        direction[position] = 0
        if np.linalg.norm(direction) > thresholds.MIN_COLLINEAR_SHIFT_NORM:
            shifts[self.column_indices] = direction * self.scales / self.scales[position]
        return shifts


def group_correlated_features(
    columns: Sequence[Column], table: FloatArray, column_indices: IntArray
) -> list[IntArray]:
    """Partition `column_indices` into groups of correlated features of `table`. Most have one member."""
    from scipy.cluster.hierarchy import fcluster, linkage

    cluster_ids = np.arange(len(column_indices))
    if 1 < len(column_indices) <= thresholds.MAX_CLUSTERED_COLUMNS:
        # The codes of three or more categories have no order, so their correlation has no meaning.
        is_ordinal = np.array([len(columns[index].levels or ()) <= 2 for index in column_indices])
        x = table[:, column_indices]
        x = x[sample_distinct_row_indices(x)[: thresholds.MAX_CORRELATION_ROWS]]
        normalised = _normalise_columns(x) * is_ordinal
        correlations = np.abs(normalised.T @ normalised) * _compute_significant_pair_mask(x)
        distances = (1 - correlations).clip(0)
        dendrogram = linkage(distances[np.triu_indices(len(column_indices), 1)], "average")
        cluster_ids = fcluster(dendrogram, 1 - thresholds.MIN_GROUP_CORRELATION, "distance")
    return [column_indices[cluster_ids == cluster_id] for cluster_id in dict.fromkeys(cluster_ids)]


def find_max_correlation_column(x: FloatArray, y: FloatArray) -> int:
    """Return the index of the column of `x` with the largest absolute correlation to a column of `y`."""
    return int(np.abs(_normalise_columns(x).T @ _normalise_columns(y)).max(axis=1).argmax())


def find_max_correlation_group(
    columns: Sequence[Column], table: FloatArray, group: IntArray, other_groups: Sequence[IntArray]
) -> IntArray:
    """Return the member of `other_groups` with the largest absolute correlation to a column of `group`."""
    encoded_group = _encode_group(columns, table, group)

    def compute_max_correlation(other_group: IntArray) -> float:
        return np.abs(encoded_group.T @ _encode_group(columns, table, other_group)).max()

    return max(other_groups, key=compute_max_correlation)


def format_group_name(columns: Sequence[Column], group: IntArray) -> str:
    """Return a name such as `a & b`. A long run of adjacent columns is written `first … last`."""
    names = []
    for run in np.split(group, np.flatnonzero(np.diff(group) > 1) + 1):
        if len(run) > _MAX_LISTED_NAMES:
            names.append(f"{columns[run[0]].name} … {columns[run[-1]].name}")
        else:
            names.extend(columns[index].name for index in run)
    if len(names) > _MAX_LISTED_NAMES:
        names = [*names[:_TRUNCATED_NAME_COUNT], f"… ({len(group)})"]
    return " & ".join(names)


def _compute_critical_correlation(row_count: int, test_count: int) -> float:
    """Return the absolute correlation that independent columns seldom reach in any of `test_count` tests."""
    from scipy.special import stdtrit

    degrees_of_freedom = max(row_count - 2, 1)
    t = -stdtrit(degrees_of_freedom, thresholds.DEPENDENCE_SIGNIFICANCE_LEVEL / test_count / 2)
    return float(t / np.sqrt(degrees_of_freedom + t**2))


def _compute_significant_pair_mask(x: FloatArray) -> BoolArray:
    """Return which pairs of columns have a rank correlation beyond chance: (columns, columns).

    Ranks are immune to two outliers that share a row. A column with few distinct permutations, such as one
    that is nearly constant, can equal another by chance, so it is never significant.
    """
    from scipy.special import gammaln

    row_count, column_count = x.shape
    pair_count = math.comb(column_count, 2)
    ranks = np.empty_like(x)
    log_permutation_counts = np.empty(column_count)
    for index, values in enumerate(x.T):
        _, level_indices, counts = np.unique(values, return_inverse=True, return_counts=True)
        ranks[:, index] = np.where(np.isnan(values), np.nan, (np.cumsum(counts) - counts / 2)[level_indices])
        log_permutation_counts[index] = gammaln(row_count + 1) - gammaln(counts + 1).sum()
    is_testable = log_permutation_counts > math.log(2 * pair_count / thresholds.DEPENDENCE_SIGNIFICANCE_LEVEL)
    normalised = _normalise_columns(ranks) * is_testable
    return np.abs(normalised.T @ normalised) > _compute_critical_correlation(row_count, pair_count)


def _compute_free_axes(z: FloatArray) -> FloatArray:
    """Return the principal axes, (axes, columns), along which the standardised rows `z` vary."""
    if not z.size:
        return np.zeros((0, z.shape[1]))
    sums_of_squares, axes = compute_principal_axes(z - z.mean(axis=0))
    return axes[sums_of_squares / len(z) > thresholds.MAX_DEGENERATE_AXIS_VARIANCE]


def _compute_dependent_mask(z: FloatArray) -> BoolArray:
    """Return which standardised columns of `z` the others determine in held-out rows.

    With about as many columns as rows, some linear relation holds in the fitted rows by chance.
    """
    row_count, column_count = z.shape
    if len(_compute_free_axes(z)) == column_count:
        return np.zeros(column_count, bool)
    errors = z.copy()
    fold_ids = np.arange(row_count) % thresholds.DEPENDENCE_FOLD_COUNT
    for fold_id in np.unique(fold_ids):
        train_rows = z[fold_ids != fold_id]
        held_out_rows = z[fold_ids == fold_id] - train_rows.mean(axis=0)
        axes = _compute_free_axes(train_rows)
        residuals = held_out_rows - held_out_rows @ axes.T @ axes
        loadings = 1 - (axes**2).sum(axis=0)
        errors[fold_ids == fold_id] = np.divide(
            residuals, loadings, out=held_out_rows, where=loadings > _MIN_LOADING
        )
    min_correlation = max(
        thresholds.MIN_GROUP_CORRELATION, _compute_critical_correlation(row_count, column_count)
    )
    return (errors**2).mean(axis=0) < 1 - min_correlation**2


def _encode_group(columns: Sequence[Column], table: FloatArray, group: IntArray) -> FloatArray:
    """Return the normalised columns of `group`, with each categorical column one-hot encoded."""
    blocks = [
        table[:, [index]] == np.unique(table[:, index]) if columns[index].levels else table[:, [index]]
        for index in group
    ]
    return _normalise_columns(np.hstack(blocks, dtype=float))


def _normalise_columns(x: FloatArray) -> FloatArray:
    """Centre each column and scale it to unit norm, so that dot products are correlations. NaN becomes 0."""
    means = np.nansum(x, axis=0) / np.maximum((~np.isnan(x)).sum(axis=0), 1)
    centred = np.nan_to_num(x - means)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), _MIN_NORM)
