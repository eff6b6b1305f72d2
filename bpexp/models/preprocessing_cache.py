"""A sweep's data set, preprocessed once for each distinct `PreprocessingConfig`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.common.cache import ThreadSafeLRUCache
from bpexp.common.plugin import PluginRecord
from bpexp.config.preprocessing_config import PreprocessingConfig
from bpexp.data.dataset import Dataset
from bpexp.data.splits import SplitPlan
from bpexp.models.preprocessed_data import PreprocessedData, preprocess_dataset
from bpexp.preprocessing.encoding import Encoding
from bpexp.preprocessing.outliers import find_outliers
from bpexp.preprocessing.target_outliers import find_ignored_rows
from bpexp.vision.settings import ImageSettings

_MAX_CACHE_BYTES = 400_000_000
_FOLD_DATA_BYTES = 1000  # it shares its arrays with the entry of all folds


class PreprocessingCache:
    """Thread-safe. Planning, training and evaluation share one instance."""

    def __init__(
        self,
        dataset: Dataset,
        splits: SplitPlan,
        image_settings: ImageSettings | None = None,
        plugin_metrics: tuple[PluginRecord, ...] = (),
    ) -> None:
        self.dataset = dataset
        self.splits = splits
        self.image_settings = image_settings
        self.plugin_metrics = plugin_metrics
        self._entries = ThreadSafeLRUCache(_MAX_CACHE_BYTES)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the entries: a cluster's workers fill their own caches."""
        return PreprocessingCache, (self.dataset, self.splits, self.image_settings, self.plugin_metrics)

    def get_preprocessed_data(self, config: PreprocessingConfig) -> PreprocessedData:
        # Augmentation and subsampling apply to a fold's training rows, not to the input table.
        key = replace(config, virtual=None, train_rows=None)
        return self._entries.get_or_compute(
            key,
            lambda: self._preprocess_dataset(key, self.splits.non_test_indices),
            self._estimate_size_bytes(config),
        )

    def get_encoding(self, config: PreprocessingConfig) -> Encoding:
        return self.get_preprocessed_data(config).encoding

    def get_refit_data(self, config: PreprocessingConfig, refit_indices: IntArray) -> PreprocessedData:
        """Return the data for a refit: as tested, unless the latest rows need another encoding.

        In a random split, a category that only the test rows have is too rare to be worth one.
        """
        data = self.get_preprocessed_data(config)
        if self.splits.is_ordered and data.has_new_input_values(refit_indices):
            refit_indices = data.select_encodable_rows(refit_indices)  # the calibration needs equal classes
        elif not data.is_outdated_by(refit_indices):
            return data
        return self._entries.get_or_compute(
            (config, refit_indices.tobytes()),
            lambda: self._preprocess_dataset(config, refit_indices),
            self._estimate_size_bytes(config),
        )

    def get_fold_data(self, config: PreprocessingConfig, repeats: Sequence[int]) -> PreprocessedData:
        """Return the data with the target bounds that the non-test rows of `repeats` support."""
        data = self.get_preprocessed_data(config)
        if not self.splits.is_nested:
            return data
        return self._entries.get_or_compute(
            (config, "bounds", *repeats),
            lambda: data.fit_target_bounds(
                np.unique(np.concatenate([self.splits.get_non_test_indices(repeat) for repeat in repeats]))
            ),
            size_bytes=_FOLD_DATA_BYTES,
        )

    def find_new_jumps(self, config: PreprocessingConfig, refit_indices: IntArray) -> BoolArray:
        """Return the mask, over all rows, of a series' outlying changes, if its training rows have none.

        It includes the rows that have one among their lags. A refit ignores them all: from one jump it would
        learn a drift, or that a jump begets the next.
        """
        is_jump = np.zeros(self.dataset.row_count, bool)
        data = self.get_refit_data(config, refit_indices)
        if data.lag_spec is None or not self.dataset.schema.may_ignore_outliers:
            return is_jump
        is_differenced = np.array(data.lag_spec.differenced[: data.lag_spec.target_count])
        if is_differenced.any():
            changes = data.encode_rows(refit_indices)[1][:, is_differenced]
            is_jump[refit_indices] = find_outliers(changes).any(axis=1)
        if is_jump[self.splits.get_indices(0, "train")].any():
            return np.zeros_like(is_jump)
        affected_window = np.ones(data.lag_spec.max_lag)
        return np.convolve(is_jump, affected_window)[: len(is_jump)] > 0

    def get_augmented_features(self, config: PreprocessingConfig, seed: int, indices: IntArray) -> FloatArray:
        """Return the features of `config.virtual` copies of the images `indices`: (copies, rows, columns)."""
        data = self.get_preprocessed_data(config)
        copy_count = config.virtual or 0
        return self._entries.get_or_compute(
            (config, seed, indices.tobytes()),
            lambda: data.compute_augmented_features(indices, copy_count, seed),
            size_bytes=data.input_table.nbytes * copy_count,
        )

    def get_ignored_mask(self, fitted_indices: IntArray) -> BoolArray:
        """Return the mask, over all rows, of the outliers that a fit to `fitted_indices` ignores."""
        return self._entries.get_or_compute(
            fitted_indices.tobytes(),
            lambda: find_ignored_rows(self.dataset, fitted_indices),
            size_bytes=fitted_indices.nbytes + self.dataset.row_count,
        )

    def get_fitted_mask(self, repeat: int, indices: IntArray) -> BoolArray:
        """Return which of the non-test `indices` of `repeat` count in training and in model selection.

        All do if each is an ignored outlier, so that no subset becomes empty.
        """
        is_fitted = ~self.get_ignored_mask(self.splits.get_non_test_indices(repeat))[indices]
        return is_fitted if is_fitted.any() else ~is_fitted

    def _estimate_size_bytes(self, config: PreprocessingConfig) -> int:
        lag_count = len(config.lags) if isinstance(config.lags, tuple) else config.lags or 0
        return (self.dataset.x.nbytes + self.dataset.y.nbytes) * lag_count

    def _preprocess_dataset(self, config: PreprocessingConfig, fitted_indices: IntArray) -> PreprocessedData:
        from bpexp.nn.linalg import limit_blas_threads  # imports numba, which is slow

        with limit_blas_threads():
            return preprocess_dataset(
                self.dataset, fitted_indices, config, self.image_settings, self.plugin_metrics
            )
