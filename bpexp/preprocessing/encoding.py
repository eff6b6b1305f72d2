"""Encoding: from a table's columns to a network's features and targets, and back. Scaling follows it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import Literal

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.data.dataset import Column
from bpexp.preprocessing import thresholds

SkewedTargetStrategy = Literal["floor", "log", "plain"]

_MAX_CHUNK_ELEMENTS = 2**15  # so that temporary arrays stay in the processor's cache


@dataclass(frozen=True)
class InteractionTerm:
    """Turns a feature into (its column − centre)·(other_column − other_centre)."""

    centre: float
    other_column: int
    other_centre: float


@dataclass(frozen=True)
class Feature:
    """One input of the network. It is missing if any of its source cells is."""

    column: int
    level: int | None = None  # one-hot: 1 for this category, 0 for the others, missing for an unknown one
    log: bool = False  # missing for a value that is not positive
    subtracted_column: int | None = None  # with `log`, the logarithms are subtracted
    # Piecewise-linear: 0 up to the first edge, rising to 1 at the second.
    bin_edges: tuple[float, float] | None = None
    interaction: InteractionTerm | None = None

    @property
    def source_column_indices(self) -> list[int]:
        """The table columns from which it is computed."""
        indices = [self.column]
        if self.subtracted_column is not None:
            indices.append(self.subtracted_column)
        if self.interaction:
            indices.append(self.interaction.other_column)
        return indices


@dataclass(frozen=True)
class TargetTransform:
    """The encoding of one regression target. The network predicts y, y − base, ln y, or ln(y / base)."""

    log: bool = False
    base_column: int | None = None  # the table column that holds the target's latest known value
    lower_bound: float | None = None  # predictions are clipped to the bounds
    upper_bound: float | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        """The lower and upper bounds, which are infinite if absent."""
        return (
            -np.inf if self.lower_bound is None else self.lower_bound,
            np.inf if self.upper_bound is None else self.upper_bound,
        )


@dataclass(frozen=True)
class Encoding:
    """The features that a network receives, and the meaning of its outputs."""

    features: tuple[Feature, ...]
    targets: tuple[TargetTransform, ...] = ()  # for regression
    classes: tuple[int, ...] = ()  # for classification: the class code of each output

    @property
    def output_count(self) -> int:
        return len(self.classes or self.targets)

    @property
    def piecewise_linear_count(self) -> int:
        return sum(feature.bin_edges is not None for feature in self.features)

    @cached_property
    def known_levels(self) -> dict[int, list[int]]:
        """For each categorical column's index, the category codes that have a feature."""
        levels: dict[int, list[int]] = {}
        for feature in self.features:
            if feature.level is not None:
                levels.setdefault(feature.column, []).append(feature.level)
        return levels

    @cached_property
    def source_column_indices(self) -> set[int]:
        """The table columns on which a prediction depends."""
        indices = {index for feature in self.features for index in feature.source_column_indices}
        return indices | {target.base_column for target in self.targets if target.base_column is not None}

    @cached_property
    def _is_identity(self) -> bool:
        return self.features == tuple(map(Feature, range(len(self.features))))

    @cached_property
    def _encoder(self) -> _FeatureEncoder:
        return _FeatureEncoder(self.features)

    @cached_property
    def _transformed_targets(self) -> list[tuple[int, TargetTransform]]:
        return [(index, target) for index, target in enumerate(self.targets) if target != TargetTransform()]

    def encode_inputs(self, table: FloatArray) -> FloatArray:
        """Return the features, (rows, features), with NaN if missing. The result may be `table` itself."""
        if self._is_identity and table.shape[1] == len(self.features):
            return table
        if table.shape[0] * len(self.features) <= _MAX_CHUNK_ELEMENTS:
            return self._encoder.encode_table(table)
        encoded = np.empty((len(table), len(self.features)))
        chunk_size = _MAX_CHUNK_ELEMENTS // len(self.features) + 1
        for start in range(0, len(table), chunk_size):
            rows = slice(start, start + chunk_size)
            encoded[rows] = self._encoder.encode_table(table[rows])
        return encoded

    def encode_targets(self, table: FloatArray, y: FloatArray) -> FloatArray:
        """Return the unscaled outputs, (rows, outputs), that a network should learn for the targets `y`."""
        if self.classes:
            return self.to_y_true(y)
        encoded = y.copy()
        for index, target in enumerate(self.targets):
            if target.log:
                encoded[:, index] = _compute_log_or_nan(y[:, index])
            if target.base_column is not None:
                base = table[:, target.base_column]
                encoded[:, index] -= _compute_log_or_nan(base) if target.log else base
        return encoded

    def to_y_true(self, y: FloatArray) -> FloatArray:
        """Return `y` in the form of predictions: regression targets unchanged, classes one-hot."""
        return (y == np.array(self.classes)).astype(float) if self.classes else y

    def decode_outputs(self, table: FloatArray, outputs: FloatArray) -> FloatArray:
        """Convert unscaled `outputs` (..., rows, outputs) to the targets' units in place, and return them."""
        for index, target in self._transformed_targets:
            values = outputs[..., index]
            if target.log:
                base = 1.0 if target.base_column is None else table[:, target.base_column]
                values = np.exp(values) * base
            elif target.base_column is not None:
                values += table[:, target.base_column]
            outputs[..., index] = values.clip(*target.bounds)
        return outputs


class _FeatureEncoder:
    """Computes all features of one kind in a single array operation, since there may be thousands."""

    def __init__(self, features: Sequence[Feature]) -> None:
        def find_indices(values: Iterable[object]) -> IntArray:
            return np.flatnonzero([value is not None for value in values])

        self._columns = np.array([feature.column for feature in features], np.int64)
        self._log_indices = np.flatnonzero([feature.log for feature in features])

        one_hot_indices = find_indices(feature.level for feature in features)
        one_hot_indices = one_hot_indices[np.argsort(self._columns[one_hot_indices], kind="stable")]
        self._one_hot_indices = one_hot_indices
        self._levels = np.array([features[index].level for index in one_hot_indices], float)
        _, self._category_starts, self._category_indices = np.unique(
            self._columns[one_hot_indices], return_index=True, return_inverse=True
        )

        self._difference_indices = find_indices(feature.subtracted_column for feature in features)
        differences = [features[index] for index in self._difference_indices]
        self._subtracted_columns = np.array([feature.subtracted_column for feature in differences], np.int64)
        self._is_log_difference = np.array([feature.log for feature in differences], bool)

        self._bin_indices = find_indices(feature.bin_edges for feature in features)
        edges = np.reshape([feature.bin_edges for feature in features if feature.bin_edges], (-1, 2))
        self._bin_starts = edges[:, 0]
        self._bin_widths = edges[:, 1] - edges[:, 0]

        self._product_indices = find_indices(feature.interaction for feature in features)
        terms = [feature.interaction for feature in features if feature.interaction]
        self._centres = np.array([term.centre for term in terms])
        self._other_columns = np.array([term.other_column for term in terms], np.int64)
        self._other_centres = np.array([term.other_centre for term in terms])

    def encode_table(self, table: FloatArray) -> FloatArray:
        encoded = table.take(self._columns, axis=1)
        if len(indices := self._one_hot_indices):
            is_level = encoded.take(indices, axis=1) == self._levels
            is_known = np.logical_or.reduceat(is_level, self._category_starts, axis=1)
            encoded[:, indices] = np.where(is_known.take(self._category_indices, axis=1), is_level, np.nan)
        if len(indices := self._log_indices):
            encoded[:, indices] = _compute_log_or_nan(encoded.take(indices, axis=1))
        if len(indices := self._difference_indices):
            subtrahends = table.take(self._subtracted_columns, axis=1)
            encoded[:, indices] -= np.where(
                self._is_log_difference, _compute_log_or_nan(subtrahends), subtrahends
            )
        if len(indices := self._bin_indices):
            fractions = (encoded.take(indices, axis=1) - self._bin_starts) / self._bin_widths
            encoded[:, indices] = fractions.clip(0, 1, out=fractions)
        if len(indices := self._product_indices):
            other_factors = table.take(self._other_columns, axis=1) - self._other_centres
            encoded[:, indices] = (encoded.take(indices, axis=1) - self._centres) * other_factors
        return encoded


def build_column_features(column_index: int, column: Column, values: FloatArray) -> list[Feature]:
    """Return one feature for a numeric column, or a one-hot feature for each category among `values`."""
    if column.levels is None:
        return [Feature(column_index)]
    return [Feature(column_index, level=int(code)) for code in np.unique(_drop_missing(values))]


def build_default_encoding(
    columns: Sequence[Column], table: FloatArray, y: FloatArray, is_classification: bool
) -> Encoding:
    """Return an encoding that only makes categories and classes one-hot.

    `table` and `y` must hold no test rows, so that a category found only there cannot change the network.
    """
    features: list[Feature] = []
    for index, column in enumerate(columns):
        features += build_column_features(index, column, table[:, index])
    if is_classification:
        return Encoding(tuple(features), classes=tuple(np.unique(y).astype(int).tolist()))
    return Encoding(tuple(features), targets=(TargetTransform(),) * y.shape[1])


def log_transform_skewed_inputs(encoding: Encoding, table: FloatArray) -> Encoding:
    """Take the logarithm of each positive input whose few large values would compress the rest."""
    features = tuple(
        replace(feature, log=feature.level is None and _has_long_upper_tail(table[:, feature.column]))
        for feature in encoding.features
    )
    return replace(encoding, features=features)


def add_piecewise_linear_features(encoding: Encoding, table: FloatArray, bin_count: int) -> Encoding:
    """Append a feature for each of up to `bin_count` quantile bins of each input.

    This is the piecewise-linear encoding of Gorishniy, Rubachev and Babenko (2022). It makes a threshold in
    an input easy to learn.
    """
    values_by_feature = _collect_non_binary_features(encoding, table)
    max_bin_count = thresholds.MAX_PIECEWISE_LINEAR_FEATURES // max(len(values_by_feature), 1)
    bin_count = min(bin_count, max_bin_count)
    if bin_count < 2:
        return encoding
    features = list(encoding.features)
    for feature, values in values_by_feature.items():
        quantiles = np.quantile(values, np.linspace(0, 1, bin_count + 1), method="nearest")
        features += [replace(feature, bin_edges=edges) for edges in pairwise(np.unique(quantiles).tolist())]
    return replace(encoding, features=tuple(features))


def add_quadratic_features(encoding: Encoding, table: FloatArray) -> Encoding:
    """Append the squares and pairwise products of the centred numeric inputs, unless there are too many."""
    columns = [
        feature.column
        for feature in encoding.features
        if feature.level is None and feature.subtracted_column is None
    ]
    if len(columns) * (len(columns) + 1) // 2 > thresholds.MAX_QUADRATIC_FEATURES:
        return encoding
    means = {column: float(np.nanmean(table[:, column])) for column in columns}
    # The square of a binary input is a linear function of it.
    non_binary_columns = {feature.column for feature in _collect_non_binary_features(encoding, table)}
    products = [
        Feature(first, interaction=InteractionTerm(means[first], second, means[second]))
        for first, second in combinations_with_replacement(columns, 2)
        if first != second or first in non_binary_columns
    ]
    return replace(encoding, features=(*encoding.features, *products))


def log_transform_skewed_targets(encoding: Encoding, y: FloatArray) -> Encoding:
    """Take the logarithm of each undifferenced regression target that is positive and skewed."""
    targets = list(encoding.targets)
    for index, target in enumerate(targets):
        values = _drop_missing(y[:, index])
        is_skewed = compute_skewness(values) >= thresholds.MIN_TARGET_SKEWNESS
        if is_skewed and values.min() > 0 and target.base_column is None:
            targets[index] = replace(target, log=True)
    return replace(encoding, targets=tuple(targets))


def drop_constant_features(encoding: Encoding, table: FloatArray) -> Encoding:
    encoded = encoding.encode_inputs(table)
    is_varying = np.fmax.reduce(encoded, axis=0) > np.fmin.reduce(encoded, axis=0)
    features = tuple(encoding.features[index] for index in np.flatnonzero(is_varying))
    return replace(encoding, features=features)


def _has_long_upper_tail(values: FloatArray) -> bool:
    """Return whether `values` are positive and skewed, and their logarithms are far less so."""
    values = _drop_missing(values)
    if len(values) <= 2 or values.min() <= 0:
        return False
    log_skewness = abs(compute_skewness(np.log(values)))
    min_skewness = max(thresholds.MIN_LOG_INPUT_SKEWNESS, thresholds.MIN_LOG_SKEWNESS_RATIO * log_skewness)
    return compute_skewness(values) > min_skewness


def _collect_non_binary_features(encoding: Encoding, table: FloatArray) -> dict[Feature, FloatArray]:
    """Return the non-missing values of each numeric feature, except products, that has over two values."""
    values_by_feature = {
        feature: _drop_missing(values)
        for feature, values in zip(encoding.features, encoding.encode_inputs(table).T, strict=True)
        if feature.level is None and not feature.interaction
    }
    return {feature: values for feature, values in values_by_feature.items() if len(np.unique(values)) > 2}


def _drop_missing(values: FloatArray) -> FloatArray:
    return values[~np.isnan(values)]


def compute_skewness(values: FloatArray) -> float:
    return float(((values - values.mean()) ** 3).mean() / (values.var() ** 1.5 or 1.0))


def _compute_log_or_nan(values: FloatArray) -> FloatArray:
    return np.log(np.where(values > 0, values, np.nan))
