"""Near duplicates: groups of rows that agree in some inputs, such as one concrete mix at several ages.

Candidate groups come from the inputs alone. `leakage_probe` then measures whether they affect a score.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import IntArray
from bpexp.data import thresholds
from bpexp.data.dataset import Dataset
from bpexp.data.groups import count_duplicates, hash_cells, merge_groups
from bpexp.data.leakage_probe import measure_group_leakage


@dataclass(frozen=True, eq=False)
class NearDuplicateGroups:
    """Groups for which a probe model's error is significantly larger if they are held out whole."""

    key_columns: tuple[str, ...]  # the inputs in which the rows of a group agree
    groups: IntArray  # a group index for each row of the data set
    error_ratio: float  # the probe's RMSE on held-out groups over that on held-out rows


def find_near_duplicate_groups(dataset: Dataset, base_groups: IntArray | None) -> NearDuplicateGroups | None:
    """Return the candidate groups with the largest significant leakage, or None.

    `base_groups` (subjects and replicates) are never divided. The rows of a test file have no influence.
    """
    row_count = dataset.splittable_row_count
    if dataset.schema.image_shape or row_count < 2 * thresholds.MIN_KEY_GROUP_COUNT:
        return None
    cell_hashes = hash_cells(dataset.x)
    units = np.arange(dataset.row_count) if base_groups is None else base_groups
    is_categorical = [bool(column.levels) for column in dataset.schema.inputs]

    results = []
    measured_partitions = set()  # several keys may give the same groups
    for key in _iter_candidate_keys(cell_hashes[:, :row_count], is_categorical):
        if len(key) < 2 and not any(is_categorical[index] for index in key):
            continue  # one numeric column is a factor, between whose levels a model interpolates
        groups = merge_groups(np.unique(cell_hashes[key].sum(axis=0), return_inverse=True)[1], base_groups)
        assert groups is not None
        if not _are_sampled_groups(groups[:row_count], units[:row_count], is_single_column=len(key) == 1):
            continue
        _, first_indices, group_indices = np.unique(
            groups[:row_count], return_index=True, return_inverse=True
        )
        partition = first_indices[group_indices]  # labels that depend on neither the key nor a test file
        if partition.tobytes() in measured_partitions:
            continue
        measured_partitions.add(partition.tobytes())
        error_ratio = measure_group_leakage(dataset, partition, units[:row_count])
        if error_ratio is not None:
            names = tuple(dataset.schema.inputs[index].name for index in key)
            results.append(NearDuplicateGroups(names, groups, error_ratio))
    return max(results, key=lambda result: result.error_ratio, default=None)


def _iter_candidate_keys(cell_hashes: np.ndarray, is_categorical: list[bool]) -> Iterator[list[int]]:
    """Yield lists of columns that may identify a group: dependent columns, or a categorical one (a name)."""
    min_duplicate_count = thresholds.MIN_KEY_DUPLICATE_FRACTION * cell_hashes.shape[1]
    columns = [
        index for index, hashes in enumerate(cell_hashes) if count_duplicates(hashes) >= min_duplicate_count
    ]
    if len(columns) > 1:
        shared_columns = [columns[index] for index in _find_shared_columns(cell_hashes[columns])]
        key = _remove_crossed_columns(cell_hashes, shared_columns)
        # A key that is the whole row groups replicates, on which `find_replicate_groups` has decided.
        identical_row_count = count_duplicates(cell_hashes.sum(axis=0))
        if len(key) > 1 and count_duplicates(cell_hashes[key].sum(axis=0)) > identical_row_count:
            yield key
            # A factor that seldom changes within a subject, such as its treatment, would divide the subject.
            max_duplicate_count = cell_hashes.shape[1] - thresholds.MIN_KEY_GROUP_COUNT
            yield [index for index in key if count_duplicates(cell_hashes[index]) <= max_duplicate_count]
    yield from ([index] for index in columns if is_categorical[index])


def _find_shared_columns(cell_hashes: np.ndarray) -> IntArray:
    """Return the columns in which most rows agree with their most similar row. Rare values weigh more."""
    row_count = cell_hashes.shape[1]
    probe_count = math.ceil(thresholds.MAX_NEIGHBOUR_SEARCH_CELLS / cell_hashes.size)
    probe_count = min(max(probe_count, thresholds.MIN_KEY_PROBE_ROWS), thresholds.MAX_PROBE_ROWS, row_count)
    probes = np.random.default_rng(0).choice(row_count, probe_count, replace=False)
    similarities = np.zeros((probe_count, row_count), np.float32)
    for hashes in cell_hashes:
        is_equal = hashes[probes, None] == hashes
        similarities -= is_equal * np.log(is_equal.mean(axis=1, keepdims=True), dtype=np.float32)
    similarities[np.arange(probe_count), probes] = -1
    agreement = (cell_hashes[:, probes] == cell_hashes[:, similarities.argmax(axis=1)]).mean(axis=1)
    return np.flatnonzero(agreement > thresholds.MIN_KEY_AGREEMENT)


def _remove_crossed_columns(cell_hashes: np.ndarray, columns: list[int]) -> list[int]:
    """Return those of `columns` that the others determine.

    A factor of a designed experiment is crossed with the others, and an independent input agrees with them
    by chance. Either one divides their groups about as much as it does when shuffled.
    """
    rng = np.random.default_rng(0)
    key = list(columns)
    while len(key) > 1:
        row_hashes = cell_hashes[key].sum(axis=0)
        observed_count = count_duplicates(row_hashes)
        if observed_count < thresholds.MIN_KEY_DUPLICATE_FRACTION * len(row_hashes):
            return []
        kappas = []  # Cohen's: 0 for chance agreement, and 1 for a column that divides no group
        for index in key:
            other_hashes = row_hashes - cell_hashes[index]
            max_count = count_duplicates(other_hashes)
            chance_count = count_duplicates(other_hashes + rng.permutation(cell_hashes[index]))
            kappas.append(1 - (max_count - observed_count) / max(max_count - chance_count, 1))
        if min(kappas) > thresholds.MIN_KEY_AGREEMENT:
            return key
        key = [
            index for index, kappa in zip(key, kappas, strict=True) if kappa > thresholds.MIN_KEY_AGREEMENT
        ]
    return []


def _are_sampled_groups(groups: IntArray, units: IntArray, is_single_column: bool) -> bool:
    """Return whether `groups` look like a sample of many, and not like levels that new rows will repeat."""
    _, sizes = np.unique(groups, return_counts=True)
    group_count = len(sizes)
    unit_count = len(np.unique(units))
    min_group_count = thresholds.MIN_NAME_GROUP_COUNT if is_single_column else thresholds.MIN_KEY_GROUP_COUNT
    if (
        group_count < max(min_group_count, sizes.mean())
        or unit_count - group_count < thresholds.MIN_KEY_DUPLICATE_FRACTION * unit_count
        or sizes.max() > len(groups) / thresholds.DEFAULT_FOLD_COUNT
    ):
        return False
    # Independently drawn rows scatter a level over the file, and give sizes with at least Poisson's variance.
    is_contiguous = np.count_nonzero(np.diff(groups)) < thresholds.MAX_RUNS_PER_GROUP * group_count
    has_even_sizes = sizes.var() < thresholds.MAX_GROUP_SIZE_DISPERSION * (sizes.mean() - 1)
    has_small_sizes = np.median(np.repeat(sizes, sizes)) <= thresholds.MAX_MEDIAN_REPLICATE_COUNT
    return bool(is_contiguous or has_even_sizes or (has_small_sizes and not is_single_column))
