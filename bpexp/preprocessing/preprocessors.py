"""Preprocessors turn a data set into the table to encode: its inputs, their lags, or image features."""

from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.data.dataset import Column, Dataset, Schema
from bpexp.preprocessing.encoding import Encoding, build_default_encoding
from bpexp.preprocessing.lags import LagSpec, build_history
from bpexp.vision.settings import FeatureKind, ImageSettings


class TabularPreprocessor:
    """The table is the data set's inputs, unchanged. The other preprocessors derive from this one."""

    @property
    def max_lag(self) -> int:
        """The number of leading rows whose history is too short for a prediction."""
        return 0

    def build_columns(self, schema: Schema, column_count: int) -> tuple[Column, ...]:
        """Return the columns of a table that has `column_count` of them."""
        return schema.inputs

    def build_table(self, dataset: Dataset, row_indices: IntArray | None = None) -> FloatArray:
        """Return the table, (rows, columns), for `row_indices` or for all rows."""
        return dataset.x if row_indices is None else dataset.x[row_indices]

    def build_encoding(self, dataset: Dataset, table: FloatArray, non_test_indices: IntArray) -> Encoding:
        """Return the default encoding of `table`, fitted to the rows at `non_test_indices`."""
        return build_default_encoding(
            self.build_columns(dataset.schema, table.shape[1]),
            table[non_test_indices],
            dataset.y[non_test_indices],
            is_classification=dataset.labels is not None,
        )


@dataclass(frozen=True)
class LagPreprocessor(TabularPreprocessor):
    """The table holds lagged values of a time series."""

    lag_spec: LagSpec

    @property
    def max_lag(self) -> int:
        return self.lag_spec.max_lag

    def build_columns(self, schema: Schema, column_count: int) -> tuple[Column, ...]:
        return self.lag_spec.build_columns(schema)

    def build_table(self, dataset: Dataset, row_indices: IntArray | None = None) -> FloatArray:
        if row_indices is None:
            row_indices = np.arange(dataset.row_count)
        return self.lag_spec.build_table(build_history(dataset.x, dataset.y), row_indices)

    def build_encoding(self, dataset: Dataset, table: FloatArray, non_test_indices: IntArray) -> Encoding:
        history = build_history(dataset.x, dataset.y)
        return self.lag_spec.build_encoding(dataset.schema, history[: non_test_indices[-1] + 1])


@dataclass(frozen=True)
class ImagePreprocessor(TabularPreprocessor):
    """The inputs are pixels, and the table holds features extracted from each image."""

    feature_kind: FeatureKind
    settings: ImageSettings

    def build_columns(self, schema: Schema, column_count: int) -> tuple[Column, ...]:
        return tuple(Column(f"feature {index + 1}") for index in range(column_count))

    def build_table(self, dataset: Dataset, row_indices: IntArray | None = None) -> FloatArray:
        return self.extract_features(self.extract_images(dataset, row_indices))

    def extract_images(self, dataset: Dataset, row_indices: IntArray | None = None) -> np.ndarray:
        """Return the rows as images, (rows, height, width), with 0 for a missing pixel."""
        pixels = np.nan_to_num(super().build_table(dataset, row_indices))
        return pixels.reshape(-1, *(dataset.schema.image_shape or ()))

    def extract_features(self, images: np.ndarray) -> FloatArray:
        from bpexp.vision.features import extract_image_features

        return extract_image_features(images, self.feature_kind, self.settings)


TABULAR_PREPROCESSOR = TabularPreprocessor()
