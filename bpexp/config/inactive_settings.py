"""Inactive (conditional) hyperparameters: the settings that cannot affect a given configuration.

The resolver resets them to neutral values, so that configurations which differ only in them are equal. A
setting that the user gave and that is inactive in every configuration is rejected before training.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bpexp.common.settings import ConfigTree, list_group_options, load_defaults
from bpexp.config.config_tree import override_settings
from bpexp.config.data_traits import DataTraits
from bpexp.config.trial_config import OPTION_GROUPS, PLUGIN_SETTING_SECTIONS, TrialConfig
from bpexp.errors import InputError
from bpexp.i18n import Message, translate
from bpexp.nn.activations import ACTIVATIONS
from bpexp.optimizers.thresholds import MIN_MIXED_PRECISION_ROWS

# The neutral value of any other setting is its default in conf/config.yaml.
_NEUTRAL_VALUES = {
    "train.first_rows": 0,
    "train.dtype": "float64",
    "train.max_fail": 0,
    "train.target_margin": 0.0,
    "norm.targets": "none",
    "data.bounds": None,
    "algo.lr_hidden": None,
    "algo.precision": "double",
}

# The data.* settings that are inactive if they leave the encoding unchanged, with the reason.
_UNCHANGED_ENCODING_REASONS = {
    "log": translate("no input is both positive and long-tailed"),
    "bins": translate("it needs at least 2 bins, and from 1 to 80 inputs with more than two values"),
    "products": translate("it needs from 1 to 24 numeric inputs"),
    "skewed_target": translate("no target is both positive and skewed"),
}

NO_VALIDATION_SET_REASON = translate("there is no validation set")

_RuleMatches = Iterator[tuple[list[str], Message]]  # inactive keys, with their common reason


@dataclass(frozen=True)
class InactiveSetting:
    reason: Message
    is_value_discarded: bool  # whether the unresolved settings had a non-neutral value for it


def describe_no_effect(setting: str, reason: Message) -> Message:
    """Return the error message for a `setting` that has no effect. `reason` is a lower-case clause."""
    return translate("{setting} has no effect: {reason}.", setting=setting, reason=reason)


def find_inactive_settings(
    requested: ConfigTree, sections: ConfigTree, traits: DataTraits
) -> dict[str, InactiveSetting]:
    """Return the inactive settings by dotted key.

    `requested` are the settings before the resolver validated and completed them, and `sections` after.
    """
    config = TrialConfig.from_sections(sections)
    unsupported_reasons = _find_unsupported_settings(requested, sections)
    reasons = dict(unsupported_reasons)
    for apply_rules in (
        _apply_network_rules,
        _apply_algorithm_rules,
        _apply_stopping_rules,
        _apply_data_rules,
    ):
        for keys, reason in apply_rules(config, traits):
            reasons |= dict.fromkeys(keys, reason)
    for name, reason in _UNCHANGED_ENCODING_REASONS.items():
        if f"data.{name}" not in reasons and _is_transform_ineffective(name, config, traits):
            reasons[f"data.{name}"] = reason

    inactive_settings = {}
    for key, reason in reasons.items():
        section, name = key.split(".")
        # A neutral value, such as train.max_fail=0 without a validation set, is what runs anyway.
        is_value_discarded = name in requested.get(section, {}) and (
            key in unsupported_reasons or requested[section][name] != _get_neutral_value(key)
        )
        inactive_settings[key] = InactiveSetting(reason, is_value_discarded)
    return inactive_settings


def reset_inactive_settings(sections: ConfigTree, keys: Collection[str], traits: DataTraits) -> ConfigTree:
    """Return `sections` with the settings `keys` at their neutral values."""
    neutral_values = {}
    for key in keys:
        section, name = key.split(".")
        if name in sections.get(section, {}):
            neutral_values[key] = _get_neutral_value(key)
    if not traits.is_time_series and sections["data"]["log"] is False:
        neutral_values["data.log"] = "auto"  # equivalent, except for a time series
    return override_settings(sections, neutral_values)


def reject_ineffective_settings(
    inactive_by_config: Sequence[Mapping[str, InactiveSetting]],
    explicit_keys: Collection[str],
    *,
    default_axis_keys: Collection[str] = (),
    distinct_config_count: int = 1,
) -> None:
    """Raise InputError if one of `explicit_keys` has a value that is discarded in every configuration.

    An axis of a built-in sweep file (`default_axis_keys`) may be made inactive by the user's overrides,
    as long as the sweep still compares something.
    """
    reasons = {}
    for key in sorted({*explicit_keys, *default_axis_keys}):
        if all(key in inactive_settings for inactive_settings in inactive_by_config):
            for inactive_settings in inactive_by_config:
                if inactive_settings[key].is_value_discarded:
                    reasons[key] = inactive_settings[key].reason
    has_nothing_to_compare = distinct_config_count == 1 and all(key in reasons for key in default_axis_keys)
    for key, reason in reasons.items():
        if key in explicit_keys or has_nothing_to_compare:
            raise InputError(describe_no_effect(key, reason))


def _get_neutral_value(key: str) -> Any:
    if key in _NEUTRAL_VALUES:
        return _NEUTRAL_VALUES[key]
    section, name = key.split(".")
    return load_defaults("config")[section][name]


def _find_unsupported_settings(requested: ConfigTree, sections: ConfigTree) -> dict[str, Message]:
    """Return the reason for each setting of another option or plug-in, such as algo.lr with algo=lm."""
    reasons = {}
    for group in OPTION_GROUPS:
        reason = _describe_option_settings(group, sections[group])
        for option in list_group_options(group):
            for name in load_defaults(f"{group}/{option}").keys() - sections[group].keys():
                reasons[f"{group}.{name}"] = reason
    for section in PLUGIN_SETTING_SECTIONS:
        for name in requested.get(section, {}).keys() - sections.get(section, {}).keys():
            reasons[f"{section}.{name}"] = translate(
                "the selected {section} has no such setting", section=section
            )
    return reasons


def _describe_option_settings(group: str, values: Mapping[str, Any]) -> Message:
    option = f"{group}={values['name']}"
    keys = ", ".join(f"{group}.{name}" for name in values if name != "name")
    if not keys:
        return translate("{option} takes no settings", option=option)
    return translate("{option} takes {keys}", option=option, keys=keys)


def _apply_network_rules(config: TrialConfig, traits: DataTraits) -> _RuleMatches:
    net = config.net
    output_activation = ACTIVATIONS[net.output]
    has_hidden_sigmoid = any(ACTIVATIONS[name].is_sigmoid for name in net.hidden_activations)
    if not net.hidden:
        reason = translate("the network has no hidden layer")
        yield ["net.activation", "algo.lr_hidden"], reason
    if not has_hidden_sigmoid and not output_activation.is_sigmoid:
        reason = translate("the network has no sigmoid")
        yield ["net.slope", "train.flat_spot", "train.steepness"], reason
    if not has_hidden_sigmoid and config.train.loss == "cross_entropy":
        reason = translate("cross-entropy has no flat spot at the output")
        yield ["train.flat_spot"], reason
    if output_activation.target_range is None:
        reason = translate("the output is {output}", output=net.output)
        yield ["train.target_margin"], reason
    elif not traits.is_classification:
        reason = translate("targets are scaled to the range of {output}", output=net.output)
        yield ["norm.targets"], reason


def _apply_algorithm_rules(config: TrialConfig, traits: DataTraits) -> _RuleMatches:
    algorithm = config.algo
    if algorithm.needs_exact_gradient:
        reason = translate("algo={name} needs the exact gradient of one fixed loss", name=algorithm.name)
        yield ["train.flat_spot", "train.steepness"], reason
    if algorithm.runs_in_python:
        reason = translate("algo={name} keeps its own weights", name=algorithm.name)
        yield ["train.steepness"], reason
    if config.uses_plugin and config.train.dtype == "float32":
        yield ["train.dtype"], translate("a plug-in always computes in float64")
    if algorithm.estimates_weight_decay:
        reason = translate("algo={name} estimates the weight decay itself", name=algorithm.name)
        yield ["train.weight_decay"], reason
    if algorithm.name == "lm" and _get_max_train_row_count(config, traits) < MIN_MIXED_PRECISION_ROWS:
        reason = translate(
            "with under {count} training rows it is always double", count=MIN_MIXED_PRECISION_ROWS
        )
        yield ["algo.precision"], reason


def _apply_stopping_rules(config: TrialConfig, traits: DataTraits) -> _RuleMatches:
    train = config.train
    if not traits.has_validation_set:
        yield ["train.max_fail"], NO_VALIDATION_SET_REASON
    if train.goal > 0:
        yield ["train.relative_goal"], translate("train.goal is set")
    if train.goal or train.relative_goal or train.time or train.steepness != 1:
        reason = translate("a goal, a time limit or a steepness factor needs all the rows from the start")
        yield ["train.first_rows"], reason
    if 3 * train.first_rows > _get_max_train_row_count(config, traits):
        reason = translate("it is over a third of the training rows")
        yield ["train.first_rows"], reason
    if train.min_change == 0 and train.steepness == 1:
        yield ["train.window"], translate("train.min_change is 0")


def _apply_data_rules(config: TrialConfig, traits: DataTraits) -> _RuleMatches:
    if config.train.noise == 0:
        yield ["train.noise_copies"], translate("train.noise is 0")
    if traits.is_classification:
        yield ["norm.targets", "data.bounds"], translate("the targets are classes")
    else:
        yield ["train.class_weight"], translate("the targets are not classes")
    if not traits.is_time_series:
        yield ["data.difference"], translate("data.lags is not set")
    if traits.is_image_data:
        yield ["data.log", "data.bins", "data.products"], translate("the data are images")
    else:
        reason = translate("the data are not images (see data.image)")
        yield ["data.features", "data.virtual"], reason


def _get_max_train_row_count(config: TrialConfig, traits: DataTraits) -> float:
    """Return the training row count, or infinity if augmentation may add to it."""
    return math.inf if config.train.noise or traits.is_image_data else traits.train_row_count


def _is_transform_ineffective(name: str, config: TrialConfig, traits: DataTraits) -> bool:
    """Return whether the setting data.`name` is enabled and yet leaves the encoding unchanged."""
    if name == "log" and traits.is_time_series:  # it then applies to the lags, not to the encoding
        return False
    preprocessing = config.preprocessing
    neutral_value = _get_neutral_value(f"data.{name}")
    if getattr(preprocessing, name) in (None, False, neutral_value):
        return False
    return not traits.has_different_encodings(preprocessing, replace(preprocessing, **{name: neutral_value}))
