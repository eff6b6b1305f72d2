"""The Methods paragraph's sentences on the recommended configuration's preprocessing and training."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from bpexp.common.settings import format_value
from bpexp.config.trial_config import TrialConfig
from bpexp.i18n import Message, Translatable, join_messages, pluralise, translate, translate_in_context
from bpexp.models.ensemble import Ensemble
from bpexp.models.staged_training import compute_stage_row_counts
from bpexp.nn.losses import LOSSES
from bpexp.optimizers.catalogue import ALGORITHMS
from bpexp.optimizers.initialisers import INITIALISERS
from bpexp.preprocessing.target_bounds import describe_clipping
from bpexp.report.labels import SCALER_DESCRIPTIONS, translate_term
from bpexp.report.report_data import ReportData
from bpexp.report.sections.methods_stopping_text import describe_stopping
from bpexp.summary.architecture import describe_architecture

_STAGE_SEPARATOR = translate_in_context("separator of training stages", ", then ")


def describe_preprocessing(report_data: ReportData, config: TrialConfig) -> Iterator[Message]:
    """Yield the sentences on how the inputs and targets were transformed, encoded, imputed and scaled."""
    model = report_data.model
    if model.lag_spec:
        past_lags = [lag for lag in model.lag_spec.steps if lag]
        if past_lags:
            yield translate("The inputs were past values at lags {lags}.", lags=_format_lags(past_lags))
        if any(lag == 0 for _, lag in model.lag_spec.column_lag_pairs):
            yield translate("The other columns’ values at the predicted time were taken as known.")
    yield from _describe_column_transforms(model)
    if model.image_preprocessor:
        yield pluralise(
            "Images were represented by features ({kind}), and the training set was augmented with {count:,} "
            "distorted copy of each image.",
            "Images were represented by features ({kind}), and the training set was augmented with {count:,} "
            "distorted copies of each image.",
            config.preprocessing.virtual or 0,
            kind=translate_term(model.image_preprocessor.feature_kind),
        )
    yield from _describe_encoding(model)
    if np.isnan(report_data.dataset.x).any():
        if model.lag_spec:
            yield translate("Missing values were filled with the last value before them.")
        else:
            yield translate("Missing inputs were imputed from the training set.")
    if scaling := SCALER_DESCRIPTIONS.get(config.norm.name):
        yield translate("Inputs were {scaling} using the training set alone.", scaling=scaling)


def _format_lags(lags: Sequence[int]) -> str:
    """Return "1–12" for three or more consecutive lags from 1, and otherwise a list."""
    if len(lags) > 2 and len(lags) == lags[-1]:
        return f"1–{lags[-1]}"
    return ", ".join(map(str, lags))


def _describe_column_transforms(model: Ensemble) -> Iterator[Message]:
    if model.lag_spec:
        names = [column.name for column in model.schema.targets + model.schema.inputs]
        log_names = list(compress(names, model.lag_spec.log_transformed))
        differenced_names = list(compress(names, model.lag_spec.differenced))
    else:
        features = model.components[0].encoding.features
        log_names = [
            model.columns[feature.column].name
            for feature in features
            if feature.log and not feature.bin_edges
        ]
        differenced_names = []
    if log_names:
        yield translate("Logarithms were taken of {names}.", names=", ".join(log_names))
    if differenced_names:
        yield translate("First differences were taken of {names}.", names=", ".join(differenced_names))


def _describe_encoding(model: Ensemble) -> Iterator[Message]:
    encoding = model.components[0].encoding
    if encoding.piecewise_linear_count:
        yield translate(
            "Each numeric input was also given a piecewise-linear encoding between its quantiles."
        )
    if any(feature.interaction for feature in encoding.features):
        yield translate("The inputs’ centred squares and products were added.")
    if not model.lag_spec and any(target.log for target in encoding.targets):
        yield translate("The networks learnt the logarithm of a skewed target.")
    for name, target in zip(model.task.target_names, encoding.targets, strict=False):  # classes have none
        if target.lower_bound is not None or target.upper_bound is not None:
            yield describe_clipping(name, target.lower_bound, target.upper_bound)
    if any(feature.level is not None for feature in encoding.features):
        yield translate("Categorical inputs were one-hot encoded.")


def describe_training(report_data: ReportData, config: TrialConfig) -> Iterator[Message]:
    """Yield the sentences on the architecture, the optimisation and the stopping criteria."""
    layer_sizes = report_data.summary.best.sizes
    yield _describe_layers(config, report_data.model)
    yield translate(
        "Initial weights were {initialisation}, and the {loss} was minimised by {algorithm}.",
        initialisation=_describe_initialisation(config),
        loss=_describe_loss(config.train.loss),
        algorithm=_describe_algorithm(config, report_data.schema.weight_column),
    )
    if config.train.dtype == "float32":
        yield translate(
            "The forward and backward passes of training were computed in single precision; weights and "
            "predictions are in double precision."
        )
    if config.algorithm_settings.get("precision") == "mixed":
        yield translate(
            "The Gauss–Newton matrix could be formed in single precision while the damping exceeded its "
            "rounding error."
        )
    yield from _describe_staged_training(config, layer_sizes, report_data.splits.count_rows("train"))
    scores = report_data.directory.load_scores(report_data.best_row.index)
    yield from describe_stopping(config.train, scores, has_validation_set="val" in report_data.split_names)


def _describe_layers(config: TrialConfig, model: Ensemble) -> Message:
    sizes = describe_architecture(model)
    output_activation = translate_term(config.net.output)
    if not config.net.hidden:
        return translate(
            "The network’s architecture was {sizes}, with {output} output units.",
            sizes=sizes,
            output=output_activation,
        )
    return translate(
        "The network’s architecture was {sizes}, with {hidden} hidden units and {output} output units.",
        sizes=sizes,
        hidden=translate_term(format_value(config.net.activation)),
        output=output_activation,
    )


def _describe_initialisation(config: TrialConfig) -> Translatable:
    """Return the phrase that follows "Initial weights were"."""
    init = config.init
    if INITIALISERS.is_builtin(init.name):
        method = INITIALISERS[init.name].label
    else:
        method = translate_in_context(
            "initial weights were", "set by {plugin}", plugin=INITIALISERS.get_label(init.name)
        )
    if not init.start:  # not a search
        return method
    return translate(
        "{method} ({population:,} × {generations:,} evaluations on the training set)",
        method=method,
        population=init.population,
        generations=init.generations,
    )


def _describe_loss(name: str) -> Translatable:
    if LOSSES.is_builtin(name):
        return LOSSES[name].label
    return translate("plug-in loss {name}", name=name)


def _describe_algorithm(config: TrialConfig, weight_column: str | None) -> Translatable:
    """Return the algorithm's name, with the training hyperparameters that are set and not 0."""
    train = config.train
    hyperparameters: dict[str, Any] = {
        **config.algorithm_settings,
        "weight_decay": train.weight_decay,
        "noise": train.noise,
        "flat_spot": train.flat_spot,
        "target_margin": train.target_margin,
        "class_weight": "balanced" if train.class_weight == "balanced" else None,
        "weight": weight_column,
        **config.activation,
        **config.loss,
        **config.init.settings,
    }
    hyperparameters.pop("precision", None)  # it has a separate sentence
    assignments = [
        f"{key} = {value:g}" if isinstance(value, float) else f"{key} = {format_value(value)}"
        for key, value in hyperparameters.items()
        if value
    ]
    label = ALGORITHMS.get_label(config.algo.name)
    if not assignments:
        return label
    return translate(
        "{algorithm} ({hyperparameters})", algorithm=label, hyperparameters=", ".join(assignments)
    )


def _describe_staged_training(
    config: TrialConfig, layer_sizes: Sequence[int], train_row_count: int
) -> Iterator[Message]:
    topology = config.build_topology(layer_sizes[0], layer_sizes[-1])
    row_count = config.count_augmented_rows(train_row_count)
    subset_sizes = compute_stage_row_counts(config.train.first_rows, topology, row_count)[:-1]
    if subset_sizes:
        yield translate(
            "Each network was fitted to a random {counts} of the training rows, and finally to all of them; "
            "a stage ended when its error had almost stopped decreasing.",
            counts=join_messages(*(f"{size:,}" for size in subset_sizes), separator=_STAGE_SEPARATOR),
        )
