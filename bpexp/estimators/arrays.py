"""Validation and preparation of the arrays that an estimator is given."""

from typing import Any

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.data.groups import count_duplicates
from bpexp.data.splits import SplitSettings, build_split_plan
from bpexp.errors import InputError
from bpexp.estimators.parameters import convert_value_errors
from bpexp.estimators.thresholds import MAX_MEAN_COPIES_FOR_MERGING, MIN_ESTIMATOR_VALIDATION_ROWS
from bpexp.i18n import translate
from bpexp.nn.topology import Topology


def validate_sample_weight(sample_weight: Any, row_count: int) -> FloatArray:
    """Return `sample_weight`, which may be None or a scalar, as an array of shape (`row_count`,)."""
    with convert_value_errors():
        weights = np.asarray(1 if sample_weight is None else sample_weight, dtype=float)
    if weights.shape not in ((), (row_count,)) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(
            translate(
                "sample_weight needs a number, 0 or more, for each of the {row_count:,} rows.",
                row_count=row_count,
            )
        )
    if not weights.any():
        raise InputError(translate("Every sample weight is zero, so there is nothing to learn from."))
    return np.broadcast_to(weights, row_count)


def merge_duplicate_rows(
    x: FloatArray, y: FloatArray, sample_weight: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Drop rows of weight 0, and merge duplicates into one row with their total weight.

    A duplicate could otherwise leak from the training set into the validation set.
    """
    # Equal rows have equal checksums, which are much quicker to sort.
    checksums = x.view(np.uint64).sum(axis=1) + y.view(np.uint64).sum(axis=1)
    if not np.ptp(sample_weight) and not count_duplicates(checksums):
        return x, y, sample_weight
    has_weight = sample_weight > 0
    x = x[has_weight]
    y = y[has_weight]
    sample_weight = sample_weight[has_weight]
    rows = np.ascontiguousarray(np.hstack([x, y]))
    row_bytes = rows.view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]
    _, first_indices, inverse_indices = np.unique(row_bytes, return_index=True, return_inverse=True)
    has_many_duplicates = len(x) > MAX_MEAN_COPIES_FOR_MERGING * len(first_indices)
    is_distinct_and_unweighted = len(first_indices) == len(x) and not np.ptp(sample_weight)
    if has_many_duplicates or is_distinct_and_unweighted:
        return x, y, sample_weight
    return x[first_indices], y[first_indices], np.bincount(inverse_indices, sample_weight).astype(float)


def split_rows(
    row_count: int, validation_fraction: float, labels: IntArray | None, seed: int
) -> tuple[IntArray, IntArray]:
    """Return the training and validation indices. The split is stratified by `labels`, if they are given."""
    validation_row_count = int(validation_fraction * row_count + 0.5)
    if validation_row_count < MIN_ESTIMATOR_VALIDATION_ROWS:
        return np.arange(row_count), np.arange(0)
    settings = SplitSettings("random", val=validation_row_count)
    splits = build_split_plan(settings, np.ones(row_count, bool), labels, 0, 1, seed)
    return splits.get_indices(0, "train"), splits.get_indices(0, "val")


def flatten_weights(weights: Any, topology: Topology) -> FloatArray:
    """Validate `weights`, a vector or a pair (coefs, intercepts), and return them as a vector."""
    try:
        if len(weights) == 2 and not np.isscalar(weights[0]):
            layers = [
                np.column_stack([np.transpose(coefs), intercepts])
                for coefs, intercepts in zip(*weights, strict=True)
            ]
            is_valid = [layer.shape for layer in layers] == topology.layer_shapes
            vector = np.array(np.concatenate(layers, axis=None), dtype=float)
        else:
            vector = np.array(weights, dtype=float)
            is_valid = vector.shape == (topology.weight_count,)
        if is_valid and np.isfinite(vector).all():
            return vector
    except TypeError, ValueError:
        pass
    raise InputError(
        translate(
            "init takes a name, or the {weight_count} finite weights of a network of shape {layer_sizes}: "
            "as one vector, or as (coefs, intercepts).",
            weight_count=topology.weight_count,
            layer_sizes="-".join(map(str, topology.layer_sizes)),
        )
    )
