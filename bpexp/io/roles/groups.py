"""Detection and encoding of the column that groups rows by subject: a patient, a specimen, a batch."""

import re
from collections.abc import Iterable

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.io import thresholds
from bpexp.io.parsing.labels import normalise_label
from bpexp.io.parsing.parsed_column import ColumnsByIndex, ParsedColumn
from bpexp.io.roles.association import compute_lag1_autocorrelation, is_predictive_of_target
from bpexp.io.roles.exclusion import ExclusionReason, ReasonsByIndex
from bpexp.io.roles.identifiers import (
    has_id_name,
    has_long_numeric_ids,
    has_numbering_origin,
    has_subject_name,
)
from bpexp.io.roles.leakage import is_copy_of_target
from bpexp.io.roles.timestamps import contains_dates, is_year_column

_SERIAL_LABEL_PATTERN = re.compile(r"(?P<prefix>\D*)(?P<number>\d{1,18})")


def find_subject_identifiers(
    columns: ColumnsByIndex, candidate_indices: list[int], input_indices: list[int], target_index: int
) -> ReasonsByIndex:
    """Return the evidence for each of `candidate_indices` that identifies subjects."""
    inputs = [columns[index] for index in input_indices[: thresholds.GROUP_SAMPLE_COLUMNS]]
    return {
        index: reason
        for index in candidate_indices
        if (reason := _find_subject_evidence(columns[index], inputs, columns[target_index]))
    }


def select_group_column(columns: ColumnsByIndex, identifier_indices: Iterable[int]) -> int | None:
    """Return the identifier with the largest groups, preferring those with enough groups to split."""

    def compute_sort_key(index: int) -> tuple[bool, int]:
        surplus = columns[index].cardinality - thresholds.MIN_GROUP_COUNT
        return surplus < 0, abs(surplus)

    return min(identifier_indices, key=compute_sort_key, default=None)


def encode_groups(label_columns: list[np.ndarray]) -> IntArray | None:
    """Return one group code per row, equal where all labels are. A row with no label is a group by itself."""
    if not label_columns:
        return None
    codes = [_encode_normalised_labels(labels) for labels in label_columns]
    is_unlabelled = np.all([labels == "" for labels in label_columns], axis=0)
    singleton_codes = np.where(is_unlabelled, np.cumsum(is_unlabelled), 0)
    return np.unique([*codes, singleton_codes], axis=1, return_inverse=True)[1].ravel()


def _encode_normalised_labels(labels: np.ndarray) -> IntArray:
    unique_labels, label_indices = np.unique(labels, return_inverse=True)
    keys = [normalise_label(label) for label in unique_labels.tolist()]
    return np.unique(keys, return_inverse=True)[1][label_indices]


def _find_subject_evidence(
    column: ParsedColumn, inputs: list[ParsedColumn], target: ParsedColumn
) -> ExclusionReason | None:
    """Return why `column` identifies subjects, judged by its name or else by its values, or None."""
    if column.has_unit or column.valid_count < column.row_count / 2:
        return None
    if not (column.kind == "text" or column.is_integer) or contains_dates(column) or is_year_column(column):
        return None
    group_count = len(column.cells.drop_null().unique())
    if not thresholds.MIN_NAMED_GROUP_COUNT <= group_count < column.valid_count:
        return None
    if abs(group_count - target.cardinality) <= 1 and is_copy_of_target(column, target):
        return None
    if has_subject_name(column) and (column.kind != "text" or _has_serial_labels(column)):
        return ExclusionReason.SUBJECT_NAME
    if group_count < thresholds.MIN_GROUP_COUNT:
        return None
    if has_id_name(column) or has_subject_name(column):
        return ExclusionReason.SUBJECT_NAME
    if has_long_numeric_ids(column):
        return ExclusionReason.SUBJECT_SERIAL_LABELS
    if not _has_regular_group_sizes(column):
        return None

    other_inputs = [other for other in inputs if other is not column]
    if column.kind == "text":
        return _find_text_subject_evidence(column, other_inputs, target)
    minimum, maximum = column.unique_values[[0, -1]]
    is_subject_number = (
        has_numbering_origin(column)
        and maximum - minimum < thresholds.MAX_GROUP_NUMBER_RANGE_RATIO * group_count
        and _has_subject_clusters(column, other_inputs, target)
        and not is_predictive_of_target(column, target, covariates=other_inputs)
    )
    return ExclusionReason.SUBJECT_CLUSTERS if is_subject_number else None


def _find_text_subject_evidence(
    column: ParsedColumn, inputs: list[ParsedColumn], target: ParsedColumn
) -> ExclusionReason | None:
    """Return why repeating names are not categories, or None.

    Similar rows are no evidence, since the rows of a material are as similar as those of a patient. But if
    the target never varies within a name either, a network would only memorise each name's target.
    """
    if _has_serial_labels(column):
        return ExclusionReason.SUBJECT_SERIAL_LABELS
    max_category_count = min(
        thresholds.MAX_CATEGORY_CARDINALITY, column.valid_count / thresholds.MIN_ROWS_PER_CATEGORY
    )
    if column.cardinality > max_category_count:
        return ExclusionReason.SUBJECT_SPARSE_LABELS
    if _determines_target(column, target) and _has_subject_clusters(column, inputs, target):
        return ExclusionReason.SUBJECT_CONSTANT_TARGET
    return None


def _determines_target(column: ParsedColumn, target: ParsedColumn) -> bool:
    """Return whether all rows of each group have the same target, apart from a few typos."""
    is_complete = column.valid_mask & target.valid_mask
    codes = np.array([column.factorised_labels[1], target.factorised_labels[1]])[:, is_complete]
    pairs, pair_counts = np.unique(codes, axis=1, return_counts=True)
    majority_counts = np.zeros(codes[0].max(initial=0) + 1)
    np.maximum.at(majority_counts, pairs[0], pair_counts)
    # Relative to the rows outside the commonest class, so that a rare class does not pass as exceptions.
    minority_count = is_complete.sum() - np.bincount(codes[1]).max(initial=0)
    return bool(
        is_complete.sum() - majority_counts.sum() <= thresholds.MAX_COPY_ERROR_FRACTION * minority_count
    )


def _get_group_codes(column: ParsedColumn) -> IntArray:
    """Return the group code of each row that has a value."""
    return column.factorised_labels[1][column.valid_mask]


def _has_regular_group_sizes(column: ParsedColumn) -> bool:
    sizes = np.bincount(_get_group_codes(column))
    return bool(
        sizes.mean() >= thresholds.MIN_MEAN_GROUP_SIZE
        and sizes.max() <= thresholds.MAX_GROUP_SIZE_RATIO * np.median(sizes)
    )


def _has_serial_labels(column: ParsedColumn) -> bool:
    """Return whether the labels are like P01, P02, … or S48213, and not grades such as C20, C25, C30."""
    labels, _ = column.factorised_labels
    sample = labels[: thresholds.SERIAL_LABEL_SAMPLE_SIZE]
    matches = [match for label in sample if (match := _SERIAL_LABEL_PATTERN.fullmatch(label))]
    prefixes = {match["prefix"] for match in matches}
    if len(matches) < len(sample) or thresholds.MIN_LABELS_PER_PREFIX * len(prefixes) > len(sample):
        return False
    numbers = [int(match["number"]) for match in matches]
    is_dense = max(numbers) - min(numbers) < thresholds.MAX_SERIAL_RANGE_RATIO * len(labels)
    return is_dense or min(numbers) > thresholds.MAX_GRADE_NUMBER


def _has_subject_clusters(column: ParsedColumn, inputs: list[ParsedColumn], target: ParsedColumn) -> bool:
    """Return whether the rows of a group are similar, and consecutive groups no more similar than others.

    The second condition distinguishes a subject's number from a day's.
    """
    codes = _get_group_codes(column)
    group_count = int(codes.max()) + 1
    is_contiguous = (
        np.count_nonzero(np.diff(codes)) < thresholds.MAX_CONTIGUOUS_GROUP_CHANGE_RATIO * group_count
    )
    if group_count < (thresholds.MIN_GROUP_COUNT if is_contiguous else thresholds.MIN_SCATTERED_GROUP_COUNT):
        return False
    measurements = [other for other in (*inputs, target) if other.kind == "number"]
    autocorrelations = []  # of the group means, for each measurement that is clustered by group
    for measurement in measurements:
        centred = np.nan_to_num(measurement.values[column.valid_mask] - measurement.unique_values.mean())
        values = centred / (np.abs(measurement.unique_values).max(initial=0) or 1)
        group_means, within_variance = _compute_group_statistics(values, codes)
        if within_variance < thresholds.MAX_WITHIN_GROUP_VARIANCE_FRACTION * values.var():
            autocorrelations.append(compute_lag1_autocorrelation(group_means))
    clustered_count = len(autocorrelations)
    if not (clustered_count > len(measurements) / 2 or (is_contiguous and clustered_count > 1)):
        return False
    return column.kind == "text" or bool(
        np.median(autocorrelations) < thresholds.MAX_GROUP_MEAN_AUTOCORRELATION
    )


def _compute_group_statistics(values: FloatArray, codes: IntArray) -> tuple[FloatArray, float]:
    """Return the mean of each group, and the pooled variance within groups."""
    sizes = np.bincount(codes)
    means = np.bincount(codes, values) / np.maximum(sizes, 1)
    return means, ((values - means[codes]) ** 2).sum() / max(len(codes) - len(sizes), 1)
