"""Ridge and logistic regression on scaled features, as networks with no hidden layer."""

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.linear_algebra import compute_principal_axes
from bpexp.config.auto import AutoChoices
from bpexp.config.config_tree import override_settings
from bpexp.config.data_traits import DataTraits
from bpexp.config.resolver import load_default_settings, resolve_trial_config
from bpexp.config.trial_config import NormSettings
from bpexp.evaluation.thresholds import MAX_LOGISTIC_EPOCHS, RIDGE_PENALTIES
from bpexp.models.ensemble import FittedNetwork
from bpexp.models.fold import FoldSettings, build_fold, fit_network_scaling
from bpexp.models.training import fit_network
from bpexp.nn.topology import Topology

STANDARD_SCALING = FoldSettings(
    NormSettings("zscore", "zscore"), target_range=None, noise=0.0, noise_copies=0
)
# For inputs with outliers, one of which would otherwise decide its column's coefficient.
ROBUST_SCALING = FoldSettings(NormSettings("robust", "zscore"), target_range=None, noise=0.0, noise_copies=0)

_MIN_DIVISOR = 1e-9


def fit_ridge_regression(
    features: FloatArray,
    targets: FloatArray,
    settings: FoldSettings = STANDARD_SCALING,
    sample_weights: FloatArray | None = None,
) -> FittedNetwork:
    """Fit `targets` (rows, outputs), with the penalty that generalised cross-validation selects.

    The penalty is negligible unless the feature count approaches the row count. `sample_weights` have mean 1.
    """
    scaling = fit_network_scaling(settings, features, targets, is_classification=False)
    x = scaling.transform_features(features)
    y = scaling.targets.transform(targets)
    x_means = np.average(x, axis=0, weights=sample_weights)
    y_means = np.average(y, axis=0, weights=sample_weights)
    x -= x_means
    y = y - y_means
    if sample_weights is not None:
        x *= np.sqrt(sample_weights)[:, None]
        y *= np.sqrt(sample_weights)[:, None]
    row_count = len(x)
    eigenvalues, axes = compute_principal_axes(x)
    projections = axes @ (x.T @ y)

    penalised = eigenvalues + row_count * RIDGE_PENALTIES[:, None]  # (penalties, eigenvalues)
    shrinkage = eigenvalues / penalised
    squared_errors = (y**2).sum() - ((2 - shrinkage) / penalised) @ (projections**2).sum(axis=1)
    degrees_of_freedom = np.maximum(row_count - 1 - shrinkage.sum(axis=1), _MIN_DIVISOR)
    gcv_scores = np.where(
        degrees_of_freedom >= 1, np.maximum(squared_errors, 0) / degrees_of_freedom**2, np.inf
    )
    coefficients = axes.T @ (projections / penalised[np.argmin(gcv_scores)][:, None])
    intercepts = (y_means - x_means @ coefficients)[:, None]
    return FittedNetwork(np.hstack([coefficients.T, intercepts]).ravel(), scaling)


def fit_logistic_regression(
    topology: Topology,
    features: FloatArray,
    targets: FloatArray,
    fold_settings: FoldSettings = STANDARD_SCALING,
    sample_weights: FloatArray | None = None,
) -> FittedNetwork:
    """Fit one-hot `targets`, with the conventional penalty of ½Σw² on the summed loss."""
    settings = override_settings(
        load_default_settings(init="lecun", norm="zscore", algo="scg"),
        {"net.hidden": [], "train.weight_decay": 1 / targets.size, "train.epochs": MAX_LOGISTIC_EPOCHS},
    )
    traits = DataTraits(
        is_classification=True,
        train_row_count=len(features),
        input_count=features.shape[1],
        has_validation_set=False,
    )
    config = resolve_trial_config(settings, traits, AutoChoices()).config
    seed = (0,)
    no_validation_rows = (features[:0], targets[:0])
    fold = build_fold(
        fold_settings,
        (features, targets),
        no_validation_rows,
        is_classification=True,
        seed=seed,
        sample_weights=None if sample_weights is None else (sample_weights, sample_weights[:0]),
    )
    return FittedNetwork(fit_network(config, topology, fold, seed).training.weights, fold.scaling)
