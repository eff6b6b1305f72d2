"""The applicability domain: a row can have every input in range, and still be far from all training rows.

The what-if page embeds the domain, so it holds no row: only summaries, with far fewer numbers than the table.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.common.linear_algebra import ReferencePoints, compute_principal_axes
from bpexp.data.dataset import Column
from bpexp.models import thresholds

_POWER_ITERATION_COUNT = 4  # a split needs only a rough principal axis
_DISTANCE_TOLERANCE = 1e-9  # relative; distances on a grid tie, whatever their rounding errors
_MAX_Z_SCORE = 1e6  # prevents overflow in squared distances


@dataclass(frozen=True, eq=False)
class MahalanobisSpace:
    """Coordinates that give the Mahalanobis distance, in which a step against a correlation is long."""

    numeric_indices: IntArray  # the numeric columns that are not constant
    centre: FloatArray
    scale: FloatArray
    principal_axes: FloatArray  # (components, numeric columns)
    axis_scales: FloatArray  # the multiplier along each principal axis
    orthogonal_scale: float  # the multiplier in any other direction, which exists if there are few rows
    levels: dict[int, FloatArray]  # for each categorical column's index, the codes that occur

    @classmethod
    def fit(
        cls, columns: Sequence[Column], table: FloatArray, max_axis_count: int | None = None
    ) -> MahalanobisSpace:
        """Fit the space to `table`. Axes beyond `max_axis_count` are replaced by their mean variance."""
        is_varying = np.fmax.reduce(table) > np.fmin.reduce(table)
        numeric_indices = np.flatnonzero(is_varying & [column.levels is None for column in columns])
        x = table[:, numeric_indices]
        centre = np.nanmean(x, axis=0)
        scale = np.nanstd(x, axis=0)
        sums_of_squares, axes = compute_principal_axes(np.nan_to_num((x - centre) / scale))
        ridge = thresholds.MIN_VARIANCE_RIDGE + thresholds.VARIANCE_RIDGE_PER_COLUMN_ROW_RATIO * len(
            numeric_indices
        ) / len(table)
        variances = sums_of_squares / len(table)
        axes = axes[:max_axis_count]
        orthogonal_variance = variances[len(axes) :].sum() / max(len(numeric_indices) - len(axes), 1)
        levels = {
            index: np.unique(table[~np.isnan(table[:, index]), index])
            for index, column in enumerate(columns)
            if column.levels is not None
        }
        return cls(
            numeric_indices=numeric_indices,
            centre=centre,
            scale=scale,
            principal_axes=axes,
            axis_scales=(variances[: len(axes)] + ridge) ** -0.5,
            orthogonal_scale=float(orthogonal_variance + ridge) ** -0.5,
            levels=levels,
        )

    def transform(self, table: FloatArray) -> FloatArray:
        """Return the coordinates of each row. A missing value counts as the mean, as it does in a network."""
        z = np.nan_to_num((table[:, self.numeric_indices] - self.centre) / self.scale)
        z = z.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
        axis_corrections = z @ self.principal_axes.T * (self.axis_scales - self.orthogonal_scale)
        whitened = self.orthogonal_scale * z + axis_corrections @ self.principal_axes
        one_hot_blocks = [
            (table[:, [index]] == codes) * thresholds.CATEGORY_DISTANCE / 2**0.5
            for index, codes in self.levels.items()
        ]
        return np.hstack([whitened, *one_hot_blocks])


@dataclass(frozen=True, eq=False)
class RowClusters:
    """A summary of distinct rows as balls, each of `MIN_CLUSTER_ROWS` rows or more, or else of all rows."""

    space: MahalanobisSpace
    centres: FloatArray  # (clusters, coordinates): the mean of each cluster in `space`
    radii: FloatArray  # the root mean square distance of each cluster's rows from its centre
    mean_rows: FloatArray  # (clusters, columns): the mean in the table's units, with the mode of a category

    @classmethod
    def fit(cls, columns: Sequence[Column], rows: FloatArray) -> RowClusters:
        # All principal axes of a wide table would span exactly its rows.
        space = MahalanobisSpace.fit(columns, rows, len(rows) // thresholds.MIN_ROWS_PER_PRINCIPAL_AXIS)
        points = space.transform(rows)
        min_size = max(thresholds.MIN_CLUSTER_ROWS, len(rows) // thresholds.MAX_CLUSTER_COUNT)
        clusters = _partition_points(points, min_size)
        order = np.concatenate(clusters)
        sizes = np.array([len(indices) for indices in clusters])
        points = points[order]
        centres = _compute_run_means(points, sizes)
        squared_deviations = (points - centres.repeat(sizes, axis=0)) ** 2
        return cls(
            space=space,
            centres=centres,
            radii=np.sqrt(_compute_run_means(squared_deviations, sizes).sum(axis=1)),
            mean_rows=_compute_mean_rows(rows[order], sizes, space),
        )

    @cached_property
    def _references(self) -> ReferencePoints:
        return ReferencePoints(self.centres)

    def compute_distances(self, table: FloatArray) -> FloatArray:
        """Return the distance from each row of `table` to the nearest ball; 0 inside one."""
        distances = np.empty(len(table))
        for batch in self._references.iter_batches(len(table)):
            squared_distances = self._references.compute_squared_distances(self.space.transform(table[batch]))
            distances[batch] = (np.sqrt(squared_distances) - self.radii).min(axis=1)
        return np.maximum(distances, 0)


@dataclass(frozen=True, eq=False)
class ApplicabilityDomain:
    """All points near a cluster or in `filled_box`, except those at which the networks disagree too much."""

    clusters: RowClusters
    max_distance: float
    max_ensemble_std: FloatArray  # for each target; greater disagreement indicates extrapolation
    # (2, numeric columns): the minima and maxima, if the rows fill that box. Balls would omit its corners.
    filled_box: FloatArray | None = None

    @classmethod
    def fit(
        cls, columns: Sequence[Column], table: FloatArray, blocks: IntArray, max_ensemble_std: FloatArray
    ) -> ApplicabilityDomain:
        """Fit the domain to `table`. Rows in different `blocks` must be as independent as new rows."""
        sample_indices = sample_distinct_row_indices(table)
        rows = table[sample_indices]
        distances = _compute_out_of_fold_distances(columns, rows, blocks[sample_indices])
        margin = np.clip(thresholds.DOMAIN_MARGIN_NUMERATOR / len(columns), *thresholds.DOMAIN_MARGIN_BOUNDS)
        typical_distance = (1 + margin) * np.quantile(distances, thresholds.DOMAIN_COVERAGE, method="higher")
        clusters = RowClusters.fit(columns, rows)
        space = clusters.space
        grid_distance = _compute_half_grid_diagonal(rows[:, space.numeric_indices] / space.scale)
        max_distance = max(float(np.hypot(typical_distance, grid_distance)), thresholds.MIN_DOMAIN_DISTANCE)
        domain = cls(clusters, max_distance, max_ensemble_std)
        if not _is_box_filled(domain, rows):
            return domain
        x = table[:, space.numeric_indices]
        return replace(domain, filled_box=np.array([np.nanmin(x, axis=0), np.nanmax(x, axis=0)]))

    def compute_out_of_domain_mask(self, table: FloatArray, ensemble_std: FloatArray) -> BoolArray:
        """Return which rows are out of domain. `ensemble_std` has shape (rows, targets)."""
        is_too_distant = self.compute_excess_distance(table) > 0
        return is_too_distant | (ensemble_std > self.max_ensemble_std).any(axis=1)

    def compute_excess_distance(self, table: FloatArray, allowed_fraction: float = 1.0) -> FloatArray:
        """Return by how much each row's distance over `max_distance` exceeds `allowed_fraction`; else 0."""
        if self.filled_box is None:
            distances = self.clusters.compute_distances(table)
        else:
            x = table[:, self.clusters.space.numeric_indices]
            is_outside_box = ((x < self.filled_box[0]) | (x > self.filled_box[1])).any(axis=1)
            distances = np.zeros(len(table))
            distances[is_outside_box] = self.clusters.compute_distances(table[is_outside_box])
        return np.maximum(distances / self.max_distance - allowed_fraction, 0)


def _is_box_filled(domain: ApplicabilityDomain, rows: FloatArray) -> bool:
    """Return whether `domain` omits little of the bounding box of `rows`, and only gaps that chance explains.

    If `rows` are distributed as uniform reference rows are, the number of reference rows that are nearer to
    one of them than any of `rows` is geometric. A hole or a dependence between columns makes it larger.
    """
    space = domain.clusters.space
    reference_rows = _sample_box_rows(rows, space, thresholds.BOX_REFERENCE_MULTIPLE * len(rows))
    is_omitted = domain.compute_excess_distance(reference_rows) > 0
    if is_omitted.mean() > thresholds.MAX_OMITTED_BOX_FRACTION:
        return False
    points = space.transform(np.vstack([rows, reference_rows]))
    omitted_points = points[len(rows) :][is_omitted]
    reference_fraction = len(reference_rows) / len(points)
    all_points = ReferencePoints(points)
    for batch in all_points.iter_batches(len(omitted_points)):
        squared_distances = all_points.compute_squared_distances(omitted_points[batch])
        squared_gap_radii = squared_distances[:, : len(rows)].min(axis=1, keepdims=True)
        is_nearer = squared_distances[:, len(rows) :] < (1 - _DISTANCE_TOLERANCE) * squared_gap_radii
        nearer_count = np.count_nonzero(is_nearer, axis=1).max() - 1
        bonferroni_p_value = len(reference_rows) * reference_fraction**nearer_count
        if bonferroni_p_value < thresholds.BOX_GAP_SIGNIFICANCE_LEVEL:
            return False
    return True


def _sample_box_rows(rows: FloatArray, space: MahalanobisSpace, count: int) -> FloatArray:
    """Return `count` rows with independent, uniform columns. Missing cells are as frequent as in `rows`.

    A numeric column takes as many evenly spaced values as it has in `rows`.
    """
    rng = np.random.default_rng(0)
    sample = np.take_along_axis(rows, rng.integers(len(rows), size=(count, rows.shape[1])), axis=0)
    values_by_index = dict(space.levels)
    for index in space.numeric_indices.tolist():
        values = np.unique(rows[~np.isnan(rows[:, index]), index])
        values_by_index[index] = np.linspace(values[0], values[-1], len(values))
    for index, values in values_by_index.items():
        is_present = ~np.isnan(sample[:, index])
        sample[is_present, index] = rng.choice(values, is_present.sum())
    return sample


def _partition_points(points: FloatArray, min_size: int) -> list[IntArray]:
    """Return the indices of compact clusters of at least `min_size` points, by recursive bisection."""
    clusters = []
    pending_clusters = [np.arange(len(points))]
    while pending_clusters:
        indices = pending_clusters.pop()
        if len(indices) < 2 * min_size:
            clusters.append(indices)
        else:
            pending_clusters.extend(
                indices[part] for part in _bisect_points(points.take(indices, axis=0), min_size)
            )
    return clusters


def _bisect_points(points: FloatArray, min_size: int) -> list[IntArray]:
    """Return the indices of two parts: the cut across the principal axis that leaves the least variance."""
    # This runs thousands of times on few points, so it avoids the NumPy functions that have a large overhead.
    point_count = len(points)
    deviations = points - np.ones(point_count) @ points / point_count
    projections = deviations.dot(deviations[np.vecdot(deviations, deviations).argmax()])
    for _ in range(_POWER_ITERATION_COUNT):
        axis = projections.dot(deviations)
        projections = deviations.dot(axis) / (axis.dot(axis) ** 0.5 or 1)
    order = projections.argsort(kind="stable")
    first_sizes = np.arange(min_size, point_count - min_size + 1)
    first_sums = deviations.take(order[:-min_size], axis=0).cumsum(axis=0)[min_size - 1 :]
    between_variances = np.vecdot(first_sums, first_sums) / (first_sizes * (point_count - first_sizes))
    first_size = min_size + between_variances.argmax()
    return [order[:first_size], order[first_size:]]


def _compute_run_means(values: FloatArray | BoolArray, sizes: IntArray) -> FloatArray:
    """Return the mean of each run of consecutive rows of `values`. The runs have `sizes`."""
    return np.add.reduceat(values, sizes.cumsum() - sizes, dtype=float) / sizes[:, None]


def _compute_mean_rows(rows: FloatArray, sizes: IntArray, space: MahalanobisSpace) -> FloatArray:
    """Return each column's mean or commonest category, in each run of `rows`. The runs have `sizes`.

    A missing number counts as the table's mean.
    """
    mean_rows = np.fmax.reduceat(rows, sizes.cumsum() - sizes)  # the value of a constant column
    numbers = rows[:, space.numeric_indices]
    filled_numbers = np.where(np.isnan(numbers), space.centre, numbers)
    mean_rows[:, space.numeric_indices] = _compute_run_means(filled_numbers, sizes)
    for index, codes in space.levels.items():
        if len(codes):
            mean_rows[:, index] = codes[_compute_run_means(rows[:, [index]] == codes, sizes).argmax(axis=1)]
    return mean_rows


def sample_distinct_row_indices(table: FloatArray) -> IntArray:
    """Return the indices of a deterministic, shuffled and bounded sample of distinct rows."""
    affordable_count = thresholds.MAX_DOMAIN_SAMPLE_CELLS // table.shape[1]
    max_count = int(
        np.clip(affordable_count, thresholds.MIN_DOMAIN_SAMPLE_ROWS, thresholds.MAX_DOMAIN_SAMPLE_ROWS)
    )
    shuffled_indices = np.random.default_rng(0).permutation(len(table))
    sample = shuffled_indices[: thresholds.DOMAIN_OVERSAMPLING_FACTOR * max_count]
    _, first_positions = np.unique(np.nan_to_num(table[sample], nan=np.inf), axis=0, return_index=True)
    return sample[np.sort(first_positions)[:max_count]]


def _compute_out_of_fold_distances(
    columns: Sequence[Column], rows: FloatArray, blocks: IntArray
) -> FloatArray:
    """Return each row's distance from the other folds' clusters, plus one 0 so that it is never empty."""
    folds = np.unique(blocks, return_inverse=True)[1] % thresholds.DOMAIN_FOLD_COUNT
    distances = [np.zeros(1)]
    if folds.any():
        for fold in np.unique(folds):
            clusters = RowClusters.fit(columns, rows[folds != fold])
            distances.append(clusters.compute_distances(rows[folds == fold]))
    return np.concatenate(distances)


def _compute_half_grid_diagonal(x: FloatArray) -> float:
    """Return half the diagonal of a typical grid cell: a factorial design also covers the cells' interiors.

    Columns with only two values are ignored.
    """
    level_spacings = (np.diff(np.unique(column[~np.isnan(column)])) for column in x.T)
    return float(
        np.linalg.norm([np.median(spacings) / 2 for spacings in level_spacings if len(spacings) > 1])
    )
