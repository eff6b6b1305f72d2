"""Retraining selected networks on more rows, for the final model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from bpexp.common.arrays import IntArray
from bpexp.common.progress import iter_with_progress
from bpexp.config.trial_config import TrialConfig
from bpexp.i18n import translate
from bpexp.models.ensemble import FittedNetwork
from bpexp.models.fold import build_fold
from bpexp.models.preprocessed_data import PreprocessedData
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.models.staged_training import build_extra_stage_settings, compute_stage_row_counts
from bpexp.models.training import fit_network
from bpexp.nn.linalg import limit_blas_threads
from bpexp.nn.topology import Topology
from bpexp.sweeps.execution.fold_preparation import (
    append_augmented_copies,
    build_fold_settings,
    select_sample_weights,
)


def refit_networks(
    cache: PreprocessingCache,
    seed: int,
    config: TrialConfig,
    epochs_by_repeat: Mapping[int, int],
    train_indices: IntArray,
    stored_networks: Sequence[FittedNetwork],
) -> tuple[FittedNetwork, ...]:
    """Retrain each repeat's network on `train_indices`, from the same seed and without early stopping.

    A network instead continues from `stored_networks` for one more stage if it was trained in stages, or if
    retraining fits `train_indices` worse than the stored network does, as in a poor local minimum.
    With `cache` and `seed` bound, this is a `RefitFunction`. `joblib.parallel_config` sets the thread count.
    """
    networks = Parallel(require="sharedmem", return_as="generator")(
        delayed(_refit_network)(
            cache, config, (seed, repeat), epoch_count, train_indices, stored_networks[repeat]
        )
        for repeat, epoch_count in epochs_by_repeat.items()
    )
    return tuple(iter_with_progress(networks, translate("Refitting networks"), len(epochs_by_repeat)))


def _refit_network(
    cache: PreprocessingCache,
    config: TrialConfig,
    trial_seed: tuple[int, int],
    epoch_count: int,
    train_indices: IntArray,
    stored_network: FittedNetwork,
) -> FittedNetwork:
    data = cache.get_refit_data(config.preprocessing, train_indices)
    indices = cache.splits.subsample_indices(
        train_indices, config.preprocessing.train_rows, cache.dataset.labels, trial_seed
    )
    is_ignored = cache.get_ignored_mask(train_indices) | cache.find_new_jumps(
        config.preprocessing, train_indices
    )
    indices = data.select_encodable_rows(indices[~is_ignored[indices]])
    has_stored_encoding = data.encoding == cache.get_preprocessed_data(config.preprocessing).encoding
    config = replace(config, train=replace(config.train, epochs=max(epoch_count, 1), max_fail=0, time=0.0))
    topology = config.build_topology(len(data.encoding.features), data.encoding.output_count)
    features, targets = append_augmented_copies(
        cache, config.preprocessing, trial_seed[0], data.encode_rows(indices), indices, train_indices
    )
    source_indices = np.resize(indices, len(features))  # a copy has the weight of its original

    def train_from(start_network: FittedNetwork | None) -> FittedNetwork:
        """Train for one more stage from `start_network`, or with None from new initial weights."""
        stage_config = config
        if start_network:
            stage_settings = build_extra_stage_settings(config.train, config.algo.needs_gauss_newton)
            stage_config = replace(config, train=stage_settings)
        fold = build_fold(
            build_fold_settings(config, data),
            (features, targets),
            (features[:0], targets[:0]),
            data.is_classification,
            trial_seed,
            scaling=start_network.scaling if start_network else None,
            sample_weights=select_sample_weights(cache.dataset, source_indices, indices[:0]),
        )
        initial_weights = start_network.weights if start_network else None
        result = fit_network(stage_config, topology, fold, trial_seed, initial_weights=initial_weights)
        return FittedNetwork(result.training.weights, fold.scaling)

    with limit_blas_threads(), np.errstate(all="ignore"):
        # The stored weights are wrong for another encoding, or for the other transforms of a time series.
        # A nested split refits before the test, so its score already includes any poor refit.
        if not has_stored_encoding or cache.dataset.schema.is_time_series or cache.splits.is_nested:
            return train_from(None)
        if len(compute_stage_row_counts(config.train.first_rows, topology, len(features))) > 1:
            return train_from(stored_network)
        network = train_from(None)
        loss, stored_loss = (
            _compute_loss(data, topology, candidate, indices) for candidate in (network, stored_network)
        )
        return network if loss <= stored_loss else train_from(stored_network)


def _compute_loss(
    data: PreprocessedData, topology: Topology, network: FittedNetwork, indices: IntArray
) -> float:
    """Return the loss of `network` on the rows `indices`, by the task's ranking metric."""
    metric = data.task.ranking_metric
    predictions = data.build_ensemble(topology, [network]).predict_raw_from_table(data.input_table[indices])
    return float(
        metric.to_loss(np.array(data.task.compute_score(metric, data.get_y_true(indices), predictions)))
    )
