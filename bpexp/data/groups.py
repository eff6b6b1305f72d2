"""Detection of rows that are not independent: replicates, and neighbours in time."""

import math

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.common.linear_algebra import ReferencePoints
from bpexp.data import thresholds
from bpexp.data.dataset import Dataset

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ divided by the golden ratio


def find_related_row_groups(dataset: Dataset) -> IntArray | None:
    """Return `dataset.groups`, or the rows if it is None, joined where they are replicates of each other.

    The result is `dataset.groups` itself if nothing is joined. A join never collapses the table: enough
    groups remain to split, and none is so large that its fold would leave too few rows to train on.
    """
    replicate_groups = find_replicate_groups(dataset)
    if replicate_groups is None:
        return dataset.groups
    if dataset.groups is None:
        subjects = np.arange(dataset.row_count)
        groups = replicate_groups
    else:
        subjects = dataset.groups
        groups = _join_replicated_subjects(subjects, replicate_groups)

    # Inputs that are this common will also occur in new rows, so their rows may be on both sides of a split.
    max_size = max(
        thresholds.MAX_DRAWN_GROUP_SIZE_RATIO * dataset.row_count / thresholds.DEFAULT_FOLD_COUNT,
        thresholds.MAX_MEDIAN_REPLICATE_COUNT,
    )
    is_oversized = np.bincount(groups)[groups] > max_size
    groups = np.unique(np.where(is_oversized, groups.max() + 1 + subjects, groups), return_inverse=True)[1]
    is_useful = thresholds.MIN_GROUP_COUNT <= groups.max() + 1 < len(np.unique(subjects))
    return groups if is_useful else dataset.groups


def _join_replicated_subjects(subjects: IntArray, replicate_groups: IntArray) -> IntArray:
    """Return a group index for each row, equal for subjects whose rows have the same set of inputs.

    Subjects that share only some of their inputs stay apart. Joining them is transitive, so a few chance
    duplicates would chain all subjects into one group.
    """
    inputs_by_subject: dict[int, set[int]] = {}
    for subject, replicate_group in zip(subjects.tolist(), replicate_groups.tolist(), strict=True):
        inputs_by_subject.setdefault(subject, set()).add(replicate_group)
    group_by_inputs: dict[frozenset[int], int] = {}
    group_by_subject = np.zeros(subjects.max() + 1, np.int64)
    for subject, inputs in inputs_by_subject.items():
        group_by_subject[subject] = group_by_inputs.setdefault(frozenset(inputs), len(group_by_inputs))
    return group_by_subject[subjects]


def find_replicate_groups(dataset: Dataset) -> IntArray | None:
    """Return a group index for each row if rows repeat the same inputs, exactly or very nearly; else None.

    With a few categories and many rows, inputs repeat by chance. New rows will then repeat them too, so a
    split without groups gives the true score.
    """
    x = dataset.x
    cell_hashes = hash_cells(x)
    _, first_indices, groups, group_sizes = np.unique(
        cell_hashes.sum(axis=0), return_index=True, return_inverse=True, return_counts=True
    )
    if len(group_sizes) < thresholds.MIN_GROUP_COUNT:
        return None

    duplicate_count = len(x) - len(group_sizes)
    if duplicate_count:
        chance_count = _count_chance_duplicates(cell_hashes)
        if duplicate_count < thresholds.MIN_DUPLICATE_EXCESS_RATIO * chance_count:
            return groups if _is_replicated_experiment(dataset, cell_hashes, group_sizes) else None

    if not dataset.schema.image_shape and x.size <= thresholds.MAX_NEIGHBOUR_SEARCH_CELLS:
        clusters = _find_near_duplicate_clusters(x[first_indices])
        if clusters is not None:
            return clusters[groups]
    return groups if duplicate_count else None


def group_identical_rows(x: FloatArray) -> IntArray:
    """Return a group index for each row of `x`, equal for identical rows."""
    return np.unique(hash_cells(x).sum(axis=0), return_inverse=True)[1]


def merge_groups(first: IntArray | None, second: IntArray | None) -> IntArray | None:
    """Return the finest grouping that splits no group of `first` or `second`. None means no grouping."""
    if first is None:
        return second
    if second is None:
        return first
    return _find_connected_components(first, first.max() + 1 + second)[first]


def rank_timestamps(times: np.ndarray) -> IntArray:
    """Return each timestamp's dense rank, from 1. A missing one ranks 0, so its row is never a test row."""
    return np.where(np.isnan(times), 0, 1 + np.unique(times, return_inverse=True)[1])


def has_autocorrelated_targets(dataset: Dataset, groups: IntArray | None) -> bool:
    """Return whether a target, or its residual from a linear fit, correlates with the previous one in time.

    Consecutive rows of one group are ignored, and so are the latest rows, which may become the test set.
    """
    assert dataset.times is not None
    # Rows with equal timestamps are shuffled, because the file may be sorted by the target.
    tie_breakers = np.random.default_rng(0).random(dataset.row_count)
    row_indices = np.lexsort((tie_breakers, rank_timestamps(dataset.times)))
    row_indices = row_indices[: int(thresholds.AUTOCORRELATION_ROW_FRACTION * len(row_indices))]

    y = dataset.y[row_indices]
    y = y - y.mean(axis=0)
    series = np.hstack([y, compute_linear_residuals(dataset.x[row_indices], y)])
    ranks = compute_standardised_ranks(series)  # so that neither an outlier nor a sentinel value decides

    if groups is None:
        is_unrelated_pair = np.ones(len(row_indices) - 1, bool)
    else:
        is_unrelated_pair = np.diff(groups[row_indices]) != 0
    if not is_unrelated_pair.any():
        return False
    autocorrelations = (ranks[1:] * ranks[:-1])[is_unrelated_pair].mean(axis=0)
    critical_value = thresholds.MIN_AUTOCORRELATION_Z_SCORE / np.sqrt(is_unrelated_pair.sum())
    return bool(autocorrelations.max() > max(thresholds.MIN_AUTOCORRELATION, critical_value))


def compute_standardised_ranks(table: FloatArray) -> FloatArray:
    """Return the ranks within each column, with mean 0 and variance 1. NaN is last, and ties are equal."""
    ranks = np.empty(table.shape)
    for index, values in enumerate(table.T):
        sorted_values = np.sort(values)
        ranks[:, index] = sorted_values.searchsorted(values) + sorted_values.searchsorted(values, "right")
    return np.asarray((ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-12))


def compute_linear_residuals(x: FloatArray, centred_y: FloatArray) -> FloatArray:
    """Return the least-squares residuals of `centred_y` on `x`, or `centred_y` if `x` has too few rows."""
    if x.shape[1] < len(x) / thresholds.MIN_ROWS_PER_REGRESSOR:
        regressors = np.nan_to_num(x - np.nanmean(x, axis=0))
    else:
        regressors = x[:, :0]
    return centred_y - regressors @ np.linalg.lstsq(regressors, centred_y)[0]


def _is_replicated_experiment(dataset: Dataset, cell_hashes: np.ndarray, group_sizes: IntArray) -> bool:
    """Return whether duplicate rows are replicates, although chance could explain their number."""
    cardinalities = [
        len(np.unique(hashes))
        for hashes, column in zip(cell_hashes, dataset.schema.inputs, strict=True)
        if not column.levels
    ]
    median_size = np.median(group_sizes)
    if not cardinalities or median_size > thresholds.MAX_MEDIAN_REPLICATE_COUNT:
        return False
    has_measured_input = max(cardinalities) > thresholds.MAX_FACTOR_CARDINALITY
    # Even group sizes, or mostly single rows, indicate a designed experiment.
    has_even_sizes = group_sizes.var() < thresholds.MAX_DESIGN_DISPERSION * group_sizes.mean()
    return bool(has_measured_input or has_even_sizes or median_size == 1)


def hash_cells(x: FloatArray) -> np.ndarray:
    """Return uint64 hashes, (columns, rows), whose sums over columns are equal only for equal rows."""
    canonical = np.where(np.isnan(x), np.inf, x + 0.0)  # one bit pattern for NaN, and one for ±0
    bits = np.ascontiguousarray(canonical.T).view(np.uint64)
    bits += np.random.default_rng(0).integers(2**63, size=(len(bits), 1), dtype=np.uint64)
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= _HASH_MULTIPLIER
    return bits ^ (bits >> np.uint64(32))


def count_duplicates(hashes: np.ndarray) -> int:
    """Return how many of `hashes` equal an earlier one."""
    return int((np.diff(np.sort(hashes)) == 0).sum())


def _count_chance_duplicates(cell_hashes: np.ndarray) -> int:
    """Return the number of duplicate rows after each column is shuffled independently."""
    return count_duplicates(np.random.default_rng(0).permuted(cell_hashes, axis=1).sum(axis=0))


def _find_near_duplicate_clusters(x: FloatArray) -> IntArray | None:
    """Return a cluster index for each row if most rows have a few neighbours far closer than the rest.

    Among independent rows, the distances to successive neighbours grow without a jump.
    """
    if len(x) < 2 * thresholds.NEIGHBOUR_COUNT:
        return None
    points = np.nan_to_num((x - np.nanmean(x, axis=0)) / np.maximum(np.nanstd(x, axis=0), 1e-300))
    if _estimate_clustered_fraction(points) <= thresholds.MIN_CLUSTERED_ROW_FRACTION:
        return None
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=thresholds.NEIGHBOUR_COUNT + 1).fit(points)
    distances, neighbour_indices = search.kneighbors(points)
    is_close = np.arange(thresholds.NEIGHBOUR_COUNT + 1) <= _count_close_neighbours(distances)[:, None]
    row_indices, neighbour_ranks = np.nonzero(is_close)
    clusters = _find_connected_components(row_indices, neighbour_indices[row_indices, neighbour_ranks])
    return clusters if clusters.max() + 1 >= thresholds.MIN_GROUP_COUNT else None


def _estimate_clustered_fraction(points: FloatArray) -> float:
    """Return the fraction of evenly spaced probe rows that have close neighbours, without scikit-learn."""
    neighbour_count = thresholds.NEIGHBOUR_COUNT
    probes = points[:: math.ceil(len(points) / thresholds.MAX_PROBE_ROWS)]
    references = ReferencePoints(points)
    nearest = np.empty((len(probes), neighbour_count + 1))
    for batch in references.iter_batches(len(probes)):
        squared_distances = references.compute_squared_distances(probes[batch])
        squared_distances.partition(neighbour_count, axis=1)
        nearest[batch] = squared_distances[:, : neighbour_count + 1]
    distances = np.sqrt(np.sort(nearest, axis=1))
    return float((_count_close_neighbours(distances) > 0).mean())


def _count_close_neighbours(distances: FloatArray) -> IntArray:
    """Return, for each row of sorted `distances`, how many neighbours precede the last jump in distance.

    Column 0 is the distance from a row to itself.
    """
    is_jump = distances[:, 2:] > thresholds.MIN_DISTANCE_JUMP_RATIO * distances[:, 1:-1]
    return (is_jump * np.arange(1, thresholds.NEIGHBOUR_COUNT)).max(axis=1)


def _find_connected_components(edge_starts: IntArray, edge_ends: IntArray) -> IntArray:
    """Return the component index of each node of the undirected graph with these edges."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    node_count = max(edge_starts.max(), edge_ends.max()) + 1
    adjacency = coo_array((np.ones(len(edge_starts)), (edge_starts, edge_ends)), (node_count, node_count))
    return connected_components(adjacency)[1].astype(np.int64)
