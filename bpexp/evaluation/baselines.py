"""The simple models that a network must beat. To add one, add an entry to `BASELINES`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.common.deadline import NO_DEADLINE, Deadline, DeadlineExceededError
from bpexp.common.progress import iter_with_progress
from bpexp.data.splits import SplitPlan
from bpexp.evaluation.linear_baselines import (
    ROBUST_SCALING,
    STANDARD_SCALING,
    fit_logistic_regression,
    fit_ridge_regression,
)
from bpexp.evaluation.multi_step import predict_steps_ahead
from bpexp.evaluation.thresholds import (
    MAJORITY_TIE_BREAK_EXPONENT,
    MAX_CHEAP_MATRIX_CELLS,
    SVM_TUNING_FOLD_COUNT,
)
from bpexp.i18n import Message, translate, translate_in_context
from bpexp.models.fold import FoldSettings, fit_network_scaling
from bpexp.models.preprocessed_data import PreprocessedData
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.nn.linalg import limit_blas_threads
from bpexp.nn.topology import Topology
from bpexp.preprocessing.encoding import TargetTransform, add_quadratic_features
from bpexp.preprocessing.outliers import find_outliers, winsorise_outliers
from bpexp.storage.sweep_plan import SweepPlan


@dataclass(frozen=True, eq=False)
class FitContext:
    """One test fold: fit on `train_indices`, and predict `test_indices` 1 to `step_count` steps ahead."""

    data: PreprocessedData
    splits: SplitPlan
    seed: int
    train_indices: IntArray
    test_indices: IntArray
    step_count: int  # more than 1 only for a time series
    deadline: Deadline = NO_DEADLINE

    @property
    def sample_weights(self) -> FloatArray | None:
        """The weights of `train_indices`, with mean 1; None without `data.weight`."""
        if self.data.dataset.weights is None:
            return None
        weights = self.data.dataset.weights[self.train_indices]
        return weights / weights.mean()


@dataclass(frozen=True)
class Baseline:
    label: Message
    fit_predict: Callable[[FitContext], FloatArray]  # returns (steps, test rows, outputs)
    is_applicable: Callable[[PreprocessedData], bool] = lambda data: True
    is_naive: bool = False  # it learns nothing from the inputs, and always runs
    is_cheap: Callable[[PreprocessedData], bool] = lambda data: True  # `baselines=auto` then includes it
    supports_multistep: bool = True
    is_optional: bool = False  # whether a deadline may cancel it

    def should_run(self, name: str, requested_names: Sequence[str], data: PreprocessedData) -> bool:
        """Return whether the setting `baselines=requested_names` includes this baseline, called `name`."""
        if not self.is_applicable(data):
            return False
        if self.is_naive or name in requested_names or "all" in requested_names:
            return True
        return "auto" in requested_names and self.is_cheap(data)


def iter_baseline_predictions(
    data: PreprocessedData,
    plan: SweepPlan,
    cache: PreprocessingCache,
    test_indices: IntArray,
    step_count: int | None = None,
    deadline: Deadline = NO_DEADLINE,
) -> Iterator[tuple[str, FloatArray | None]]:
    """Yield each baseline's name and its predictions for `test_indices`: (steps, rows, outputs).

    In each test fold, a baseline is fitted on the training and validation rows of the networks, with their
    weights. With a `step_count`, only the baselines that can forecast a series so far are included. An
    optional baseline that does not finish by `deadline` has None.
    """
    data = _remove_engineered_features(data)
    splits = cache.splits
    for name, baseline in BASELINES.items():
        if not baseline.should_run(name, plan.baselines, data) or (
            step_count and not baseline.supports_multistep
        ):
            continue
        predictions = np.empty((step_count or 1, len(test_indices), data.encoding.output_count))
        activity = translate("Fitting {baseline}", baseline=baseline.label)
        for repeats in iter_with_progress(splits.repeats_by_test_fold, activity):
            fold_mask = np.isin(test_indices, splits.get_indices(repeats[0], "test"))
            train_indices = splits.get_non_test_indices(repeats[0])
            context = FitContext(
                data=data,
                splits=splits,
                seed=plan.seed,
                train_indices=train_indices[cache.get_fitted_mask(repeats[0], train_indices)],
                test_indices=test_indices[fold_mask],
                step_count=len(predictions),
                deadline=deadline if baseline.is_optional else NO_DEADLINE,
            )
            try:
                context.deadline.raise_if_exceeded()
                with limit_blas_threads():
                    predictions[:, fold_mask] = baseline.fit_predict(context)
            except DeadlineExceededError:
                yield name, None
                break
        else:
            has_undefined_step = np.isnan(predictions).all(axis=(1, 2)).any()
            if not has_undefined_step:
                yield name, predictions


def _remove_engineered_features(data: PreprocessedData) -> PreprocessedData:
    """Undo the networks' feature engineering. A time series keeps its differences and logarithms."""
    encoding = data.encoding
    features = tuple(
        feature for feature in encoding.features if not (feature.bin_edges or feature.interaction)
    )
    if not data.lag_spec:
        features = tuple(replace(feature, log=False) for feature in features)
        encoding = replace(encoding, targets=(TargetTransform(),) * len(encoding.targets))
    return replace(data, encoding=replace(encoding, features=features))


def _predict_constant(context: FitContext, outputs: FloatArray) -> FloatArray:
    return np.tile(outputs, (context.step_count, len(context.test_indices), 1))


def _predict_mean(context: FitContext) -> FloatArray:
    y_true = context.data.get_y_true(context.train_indices)
    return _predict_constant(context, np.average(y_true, axis=0, weights=context.sample_weights))


def _predict_class_priors(context: FitContext) -> FloatArray:
    counts = context.data.class_counts**MAJORITY_TIE_BREAK_EXPONENT
    return _predict_constant(context, counts / counts.sum())


def _predict_lagged_value(context: FitContext, period: int) -> FloatArray:
    """Predict the latest value, a multiple of `period` steps back, that the networks could have used."""
    data = context.data
    min_lags = np.maximum(np.arange(1, context.step_count + 1), data.steps_ahead)
    lags = period * np.ceil(min_lags / period).astype(int)
    source_indices = context.test_indices - lags[:, None]
    targets = data.history[:, : data.encoding.output_count]
    return np.where(source_indices.min() >= 0, targets[source_indices.clip(0)], np.nan)


def _predict_seasonal_value(context: FitContext) -> FloatArray:
    return _predict_lagged_value(context, period=context.data.season_length or 1)


def _choose_scaling(context: FitContext) -> FoldSettings:
    """Return robust scaling if a training input is an outlier, except for images."""
    data = context.data
    if data.dataset.schema.image_shape:
        return STANDARD_SCALING
    has_outliers = find_outliers(data.input_table[context.train_indices]).any(axis=0)
    is_affected = any(
        has_outliers[feature.column] for feature in data.encoding.features if feature.level is None
    )
    return ROBUST_SCALING if is_affected else STANDARD_SCALING


def _fit_predict_linear(context: FitContext) -> FloatArray:
    """Fit ridge or logistic regression, as a network with no hidden layer so that it can forecast too."""
    data = context.data
    features, targets = data.encode_rows(context.train_indices)
    layer_sizes = (features.shape[1], targets.shape[1])
    if data.is_classification:
        topology = Topology(layer_sizes, output_activation="softmax")
        network = fit_logistic_regression(
            topology, features, targets, _choose_scaling(context), context.sample_weights
        )
    else:
        topology = Topology(layer_sizes, output_activation="linear")
        network = fit_ridge_regression(features, targets, _choose_scaling(context), context.sample_weights)
    model = data.build_ensemble(topology, [network])
    return predict_steps_ahead(data, model, context.test_indices, context.step_count)


def _fit_predict_quadratic(context: FitContext) -> FloatArray:
    data = context.data
    encoding = add_quadratic_features(
        data.encoding, winsorise_outliers(data.input_table[context.train_indices])
    )
    return _fit_predict_linear(replace(context, data=replace(data, encoding=encoding)))


def _count_quadratic_terms(data: PreprocessedData) -> int:
    """Return the size of the quadratic surface; 0 if it equals the linear model, or is far too large."""
    if data.dataset.schema.image_shape:
        return 0
    term_count = len(add_quadratic_features(data.encoding, data.input_table[data.non_test_indices]).features)
    return term_count if term_count > len(data.encoding.features) else 0


def _is_quadratic_cheap(data: PreprocessedData) -> bool:
    cell_count = len(data.non_test_indices) * _count_quadratic_terms(data)
    if data.is_classification:  # logistic regression is iterative, and has weights for each class
        cell_count *= 2 * data.encoding.output_count
    return cell_count <= MAX_CHEAP_MATRIX_CELLS


def _fit_predict_sklearn(name: Literal["forest", "boosting", "svm"], context: FitContext) -> FloatArray:
    from bpexp.evaluation import sklearn_baselines  # scikit-learn is slow to import

    data = context.data
    features, targets = data.encode_rows(context.train_indices)
    scaling = fit_network_scaling(_choose_scaling(context), features, targets, data.is_classification)
    training_data = sklearn_baselines.TrainingData(
        x=scaling.transform_features(features),
        y=scaling.targets.transform(targets),
        fold_ids=context.splits.assign_blocks(context.train_indices, max_block_count=SVM_TUNING_FOLD_COUNT),
        is_classification=data.is_classification,
        seed=context.seed % 2**32,
        sample_weights=context.sample_weights,
    )
    test_table = data.input_table[context.test_indices]
    test_features = scaling.transform_features(data.encoding.encode_inputs(test_table))
    fit_predict = sklearn_baselines.FIT_PREDICT_FUNCTIONS[name]
    outputs = context.deadline.call_function(partial(fit_predict, training_data, test_features))
    return data.encoding.decode_outputs(test_table, scaling.targets.inverse_transform(outputs))[None]


def _build_sklearn_baseline(name: Literal["forest", "boosting", "svm"], label: Message) -> Baseline:
    return Baseline(
        label,
        partial(_fit_predict_sklearn, name),
        is_cheap=lambda data: False,
        supports_multistep=False,
        is_optional=True,
    )


BASELINES = {
    "mean": Baseline(
        translate_in_context("predictor", "always predicting the mean"),
        _predict_mean,
        is_applicable=lambda data: not data.is_classification,
        is_naive=True,
    ),
    "majority": Baseline(
        translate_in_context("predictor", "always predicting the majority class"),
        _predict_class_priors,
        is_applicable=lambda data: data.is_classification,
        is_naive=True,
    ),
    "last_value": Baseline(
        translate_in_context("predictor", "the last value"),
        partial(_predict_lagged_value, period=1),
        is_applicable=lambda data: bool(data.lag_spec),
        is_naive=True,
    ),
    "seasonal": Baseline(
        translate_in_context("predictor", "the value a season ago"),
        _predict_seasonal_value,
        is_applicable=lambda data: data.season_length is not None,
        is_naive=True,
    ),
    "linear": Baseline(translate_in_context("predictor", "the linear model"), _fit_predict_linear),
    "quadratic": Baseline(
        translate_in_context("predictor", "the quadratic surface"),
        _fit_predict_quadratic,
        is_applicable=lambda data: _count_quadratic_terms(data) > 0,
        is_cheap=_is_quadratic_cheap,
        supports_multistep=False,  # its recursive forecasts diverge
        is_optional=True,
    ),
    "forest": _build_sklearn_baseline("forest", translate_in_context("predictor", "the random forest")),
    "boosting": _build_sklearn_baseline("boosting", translate_in_context("predictor", "gradient boosting")),
    "svm": _build_sklearn_baseline("svm", translate_in_context("predictor", "the SVM")),
}

# By the names in summary.json, where the model itself is "committee".
PREDICTOR_LABELS = {
    "committee": translate_in_context("predictor", "the ensemble"),
    **{name: baseline.label for name, baseline in BASELINES.items()},
}
