"""What `auto` means for `algo`, `norm`, `net.output` and `train.loss`.

The `choose_*` functions make each choice once per sweep, without using any test row. Their results form an
`AutoChoices`, which `apply_auto_choices` writes into the settings of each configuration. Nothing here trains:
a choice that needs probe runs is given a `ProbeErrorEstimator`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.settings import ConfigTree, load_defaults
from bpexp.config import thresholds
from bpexp.config.config_tree import fill_null_settings, override_settings
from bpexp.config.data_traits import DataTraits
from bpexp.data.builtin import is_synthetic_dataset
from bpexp.data.dataset import Schema
from bpexp.data.splits import SplitPlan
from bpexp.i18n import Translatable, join_messages, translate
from bpexp.nn.topology import Topology
from bpexp.preprocessing.outliers import find_outliers

FROM_DATA = "from_data"  # the value of a setting that planning derives from the data

NormChoice = Literal["minmax", "robust"]

_STOPPING_SETTINGS = ("goal", "relative_goal", "time", "max_fail", "min_change", "first_rows")

_SMALL_NETWORK_EVIDENCE = translate("The networks are small enough for Levenberg-Marquardt.")
_LARGE_NETWORK_EVIDENCE = translate("With so many weights, rows or targets, lm would be slow.")
_CLASSIFICATION_EVIDENCE = translate("It is the default for classification.")
_WIDE_CLASSIFICATION_EVIDENCE = translate("It is the default for classification from many inputs.")
_MANY_INPUTS_EVIDENCE = translate("It suits a small table with many inputs.")
_FEW_INPUTS_EVIDENCE = translate("It suits a small table with few inputs.")


@dataclass(frozen=True)
class AlgorithmPreset:
    """An algorithm, and the defaults for `algo.*`, `data.*` and `train.*` that `algo=auto` uses with it."""

    algorithm: str
    algo_settings: ConfigTree = field(default_factory=dict)
    data_settings: ConfigTree = field(default_factory=dict)
    train_settings: ConfigTree = field(default_factory=dict)
    evidence: Translatable = field(default="", compare=False)  # why it was chosen
    alternative: str = field(default="lm", compare=False)  # another algorithm that suits the networks' size


@dataclass(frozen=True, kw_only=True)
class AutoChoices:
    """The data-dependent choices that all configurations of a sweep share."""

    algorithm_preset: AlgorithmPreset | None = None  # None if no configuration has algo=auto
    norm: NormChoice = "minmax"  # for norm=auto with any algorithm but adamw
    relative_goal: float | None = None  # None if no configuration needs train.relative_goal=from_data
    # A plug-in computes in float64, and so must its rivals under train.dtype=auto, for a fair comparison.
    has_plugin_algorithm: bool = False


# (presets, maximum number of probe runs of each) -> their mean validation errors
ProbeErrorEstimator = Callable[[Sequence[AlgorithmPreset], int], list[float]]


def apply_auto_choices(settings: ConfigTree, traits: DataTraits, choices: AutoChoices) -> ConfigTree:
    """Return `settings` with the choices in place of `auto` and of `train.relative_goal=from_data`."""
    settings = _apply_relative_goal(settings, choices.relative_goal)
    settings = _apply_auto_output_and_loss(settings, traits.is_classification)
    if settings["algo"]["name"] == "auto" and choices.algorithm_preset:
        settings = _apply_algorithm_preset(settings, choices.algorithm_preset, traits)
    if settings["norm"]["name"] == "auto":
        settings = _apply_auto_norm(settings, choices.norm)
    if settings["train"]["dtype"] == "auto" and choices.has_plugin_algorithm:
        settings = override_settings(settings, {"train.dtype": "float64"})
    return settings


def _apply_relative_goal(settings: ConfigTree, relative_goal: float | None) -> ConfigTree:
    train = settings["train"]
    if train["relative_goal"] != FROM_DATA:
        return settings
    if train["goal"]:  # it takes precedence
        return override_settings(settings, {"train.relative_goal": 0.0})
    if relative_goal is None:  # the estimators have no probe runs, so validation rejects the value
        return settings
    return override_settings(settings, {"train.relative_goal": relative_goal})


def _apply_auto_output_and_loss(settings: ConfigTree, is_classification: bool) -> ConfigTree:
    output = settings["net"]["output"]
    if output == "auto":
        output = "softmax" if is_classification else "linear"
    loss = settings["train"]["loss"]
    if loss == "auto":
        loss = "cross_entropy" if output == "softmax" else "mse"
    return override_settings(settings, {"net.output": output, "train.loss": loss})


def _apply_algorithm_preset(settings: ConfigTree, preset: AlgorithmPreset, traits: DataTraits) -> ConfigTree:
    """Set the preset's algorithm. Its defaults never replace a value that the user has set."""
    name = preset.algorithm
    settings = fill_null_settings(settings, "data", preset.data_settings)
    settings = fill_null_settings(settings, "train", preset.train_settings)
    algo_defaults = load_defaults(f"algo/{name}")
    if _should_train_in_stages(name, settings["train"], traits.train_row_count):
        algo_defaults = algo_defaults | thresholds.STAGED_ALGORITHM_DEFAULTS[name]
        settings = override_settings(settings, {"train.first_rows": thresholds.FIRST_STAGE_ROW_COUNT})
    if traits.is_classification and name in ("scg", "lbfgs") and settings["net"]["output"] == "softmax":
        settings = fill_null_settings(settings, "train", thresholds.CLASSIFICATION_TRAIN_DEFAULTS)
    return settings | {"algo": algo_defaults | preset.algo_settings | settings["algo"] | {"name": name}}


def _should_train_in_stages(algorithm: str, train: ConfigTree, train_row_count: int) -> bool:
    defaults = load_defaults("config")["train"]
    return (
        algorithm in thresholds.STAGED_ALGORITHM_DEFAULTS
        and train_row_count >= thresholds.LARGE_DATASET_MIN_ROWS
        and all(train[name] == defaults[name] for name in _STOPPING_SETTINGS)
        and train["epochs"] >= thresholds.MIN_EPOCHS_FOR_STAGED_TRAINING
    )


def _apply_auto_norm(settings: ConfigTree, norm: NormChoice) -> ConfigTree:
    name = "robust" if settings["algo"]["name"] == "adamw" else norm
    targets = settings["norm"]["targets"] or load_defaults(f"norm/{name}")["targets"]
    return override_settings(settings, {"norm.name": name, "norm.targets": targets})


def choose_norm(x: FloatArray) -> NormChoice:
    """Return "robust" if a column of the inputs `x` (rows, columns) is long-tailed or has an outlier."""
    if find_outliers(x).any():
        return "robust"
    for column in x.T:
        distinct_values = np.unique(column[~np.isnan(column)])
        if len(distinct_values) < thresholds.MIN_DISTINCT_VALUES_FOR_LONG_TAIL:
            continue
        lower_quartile, upper_quartile = np.quantile(distinct_values, [0.25, 0.75])
        if upper_quartile - lower_quartile < thresholds.MAX_LONG_TAIL_IQR_FRACTION * np.ptp(distinct_values):
            return "robust"
    return "minmax"


def choose_series_norm(history: FloatArray) -> NormChoice:
    """Return "robust" if `history` (rows, targets and inputs) has an outlier. A trend is no long tail."""
    return "robust" if find_outliers(history).any() else "minmax"


def choose_algorithm_by_size(topologies: Sequence[Topology], traits: DataTraits) -> str:
    """Return "lm" or "scg", whichever suits all of `topologies`. This needs no probe run."""
    has_many_targets = any(
        topology.layer_sizes[-1] >= thresholds.MIN_TARGETS_FOR_SCG
        and topology.weight_count > thresholds.MAX_LM_WEIGHTS_WITH_MANY_TARGETS
        for topology in topologies
    )
    if traits.is_classification or has_many_targets:
        return "scg"
    return "lm" if _is_lm_within_budget(topologies, traits.train_row_count) else "scg"


def _is_lm_within_budget(topologies: Sequence[Topology], row_count: int) -> bool:
    """An LM epoch costs about rows·n² + n³/3 operations, where n = min(weights, residuals)."""
    for topology in topologies:
        weight_count = topology.weight_count
        matrix_size = min(weight_count, row_count * topology.layer_sizes[-1])
        operation_count = max(row_count, weight_count) * matrix_size**2 + matrix_size**3 / 3
        is_small = weight_count <= thresholds.MAX_SMALL_NETWORK_WEIGHTS
        if operation_count > thresholds.MAX_LM_OPERATIONS_PER_EPOCH and not is_small:
            return False
    return True


def choose_algorithm_preset(
    unresolved_configs: Sequence[ConfigTree],
    topologies: Sequence[Topology],
    *,
    schema: Schema,
    splits: SplitPlan,
    traits: DataTraits,
    estimate_errors: ProbeErrorEstimator,
) -> AlgorithmPreset:
    """Choose one preset for all of `unresolved_configs`, which have `algo=auto` and these `topologies`."""
    preset = _choose_lm_or_scg(topologies, splits, traits, estimate_errors)
    has_default_settings = all(map(_has_default_training_settings, unresolved_configs))
    has_measurements = traits.has_validation_set and not is_synthetic_dataset(schema.name)
    if has_default_settings and has_measurements and _supports_tabular_presets(schema, traits):
        feature_count = max(topology.layer_sizes[0] for topology in topologies)
        preset = _choose_tabular_preset(
            preset, len(schema.inputs), feature_count, splits, traits, estimate_errors
        )
    elif has_default_settings and has_measurements and traits.is_classification:
        # It needs about one gradient an epoch and SCG two, for as good a model.
        preset = AlgorithmPreset("lbfgs", evidence=_WIDE_CLASSIFICATION_EVIDENCE)
    alternatives = (
        ["lm", "scg"] if _is_lm_within_budget(topologies, traits.train_row_count) else ["scg", "adam"]
    )
    return replace(preset, alternative=next(name for name in alternatives if name != preset.algorithm))


def _choose_lm_or_scg(
    topologies: Sequence[Topology],
    splits: SplitPlan,
    traits: DataTraits,
    estimate_errors: ProbeErrorEstimator,
) -> AlgorithmPreset:
    """With many targets LM is much slower than SCG, so it needs a lower probe error to be chosen."""
    lm = AlgorithmPreset("lm", evidence=_SMALL_NETWORK_EVIDENCE)
    scg_evidence = _CLASSIFICATION_EVIDENCE if traits.is_classification else _LARGE_NETWORK_EVIDENCE
    scg = AlgorithmPreset("scg", evidence=scg_evidence)
    if choose_algorithm_by_size(topologies, traits) == "lm":
        return lm
    can_probe = traits.has_validation_set and not splits.is_nested
    if traits.is_classification or not can_probe:
        return scg
    if not _is_lm_within_budget(topologies, traits.train_row_count):
        return scg
    (scg_error,) = estimate_errors([scg], 1)
    if scg_error < thresholds.MAX_ERROR_FOR_LM_PROBE:
        (lm_error,) = estimate_errors([lm], 1)
        return _select_by_probe_error(lm, lm_error, scg, scg_error)
    return scg


def _select_by_probe_error(
    challenger: AlgorithmPreset, challenger_error: float, default: AlgorithmPreset, default_error: float
) -> AlgorithmPreset:
    """Return `challenger` if its error is clearly lower, and else `default`, with both errors as evidence."""
    evidence = translate(
        "In probe runs, the validation error was {default_error:.3g} with {default} and "
        "{challenger_error:.3g} with {challenger}.",
        default=default.algorithm,
        default_error=default_error,
        challenger=challenger.algorithm,
        challenger_error=challenger_error,
    )
    if challenger_error < thresholds.MAX_PROBE_ERROR_RATIO * default_error:
        return replace(challenger, evidence=evidence)
    if challenger_error < default_error:
        too_close = translate("The difference is too small to count.")
        evidence = join_messages(evidence, too_close)
    return replace(default, evidence=evidence)


def _has_default_training_settings(settings: ConfigTree) -> bool:
    """A user who sets the training, initialisation or scaling is studying a textbook network."""
    net = settings["net"]
    has_hidden_layer = net["hidden"] is None or bool(net["hidden"])
    return bool(
        settings["train"] | {"dtype": "auto"} == load_defaults("config")["train"]
        and settings["init"] == load_defaults("init/nguyen_widrow")
        and settings["algo"] == load_defaults("algo/auto")
        and settings["norm"] == load_defaults("norm/auto")
        and has_hidden_layer
        and net["activation"] != "linear"
        and net["output"] == "auto"
    )


def _supports_tabular_presets(schema: Schema, traits: DataTraits) -> bool:
    """AdamW and ARD are chosen only for tables of a moderate width."""
    if traits.is_time_series or traits.is_image_data:
        return False
    return len(schema.inputs) <= thresholds.MAX_INPUTS_FOR_TABULAR_PRESET


def _choose_tabular_preset(
    default_preset: AlgorithmPreset,
    input_count: int,
    feature_count: int,
    splits: SplitPlan,
    traits: DataTraits,
    estimate_errors: ProbeErrorEstimator,
) -> AlgorithmPreset:
    """Choose between AdamW, ARD and `default_preset`. `feature_count` is `input_count` after encoding."""
    row_count = len(splits.non_test_indices)
    algo_settings: ConfigTree
    if traits.is_classification:
        algo_settings = {"updates": thresholds.ADAMW_CLASSIFICATION_UPDATE_COUNT}
        max_input_count = thresholds.MAX_CLASSIFICATION_INPUTS_WITHOUT_ADAMW
    else:
        algo_settings = {"decay": thresholds.ADAMW_REGRESSION_DECAY}
        max_input_count = thresholds.MAX_REGRESSION_INPUTS_WITHOUT_ADAMW
    adamw = AlgorithmPreset("adamw", algo_settings, data_settings={"bins": thresholds.ADAMW_BIN_COUNT})

    # Probe errors are noisy on few rows. In a nested split, probe runs would validate on test rows.
    is_small = row_count < thresholds.SMALL_DATASET_ROW_THRESHOLD
    if not is_small and not splits.is_nested:
        adamw_error, default_error = estimate_errors([adamw, default_preset], thresholds.MAX_PROBE_RUNS)
        return _select_by_probe_error(adamw, adamw_error, default_preset, default_error)
    has_many_inputs = input_count > max_input_count
    if not is_small and not traits.is_classification:
        has_many_inputs = feature_count > thresholds.MAX_REGRESSION_FEATURES_WITHOUT_ADAMW
    if has_many_inputs:
        return replace(adamw, evidence=_MANY_INPUTS_EVIDENCE)
    if default_preset.algorithm != "lm":
        return default_preset
    ard = AlgorithmPreset("ard", evidence=_FEW_INPUTS_EVIDENCE)
    # Quadratic terms extrapolate badly, and an ordered split tests extrapolation.
    if can_fit_response_surface(input_count, row_count) and not splits.is_ordered:
        return replace(ard, data_settings={"products": True})
    if not is_small or _has_replicates(splits):
        return replace(ard, train_settings={"max_fail": thresholds.ARD_MAX_FAIL})
    return ard


def can_fit_response_surface(input_count: int, row_count: int) -> bool:
    """Return whether there are few rows, but more than a full quadratic model has coefficients."""
    coefficient_count = (input_count + 1) * (input_count + 2) // 2
    return coefficient_count < row_count <= thresholds.MAX_RESPONSE_SURFACE_ROWS


def _has_replicates(splits: SplitPlan) -> bool:
    if splits.groups is None:
        return False
    group_count = len(np.unique(splits.groups[splits.non_test_indices]))
    return group_count < thresholds.MIN_GROUPS_PER_INDEPENDENT_ROW * len(splits.non_test_indices)
