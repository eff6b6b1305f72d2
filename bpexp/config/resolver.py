"""The resolver: unresolved settings + `DataTraits` + `AutoChoices` -> `TrialConfig`.

Sweeps, the scikit-learn estimators and the baselines all obtain their `TrialConfig` here. Unresolved settings
are the sections net, init, norm, algo, train and data as conf/ has them, with any `auto` and null.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bpexp.common.plugin import Plugin
from bpexp.common.quoting import quote_setting
from bpexp.common.registry import Registry
from bpexp.common.settings import (
    PREPROCESSING_KEYS,
    ConfigTree,
    convert_plugin_settings,
    describe_invalid_choice,
    format_value,
    list_group_options,
    load_defaults,
)
from bpexp.config import thresholds
from bpexp.config.auto import AutoChoices, apply_auto_choices
from bpexp.config.config_tree import fill_null_settings, override_settings
from bpexp.config.data_traits import DataTraits
from bpexp.config.inactive_settings import InactiveSetting, find_inactive_settings, reset_inactive_settings
from bpexp.config.precision import choose_dtype
from bpexp.config.trial_config import OPTION_GROUPS, PLUGIN_SETTING_SECTIONS, TrialConfig
from bpexp.errors import InputError
from bpexp.i18n import join_messages, translate, translate_in_context
from bpexp.nn.activations import ACTIVATIONS
from bpexp.nn.losses import LOSSES
from bpexp.optimizers.catalogue import ALGORITHMS
from bpexp.optimizers.initialisers import INITIALISERS
from bpexp.vision import thresholds as image_defaults


@dataclass(frozen=True)
class Resolution:
    config: TrialConfig
    inactive_settings: dict[str, InactiveSetting]  # by dotted key; neutral in `config`, or absent from it


def resolve_trial_config(settings: ConfigTree, traits: DataTraits, choices: AutoChoices) -> Resolution:
    """Resolve unresolved `settings`, or raise an InputError that names the invalid one."""
    requested = apply_auto_choices(fill_data_defaults(settings, traits), traits, choices)
    sections = _complete_sections(requested, traits)
    inactive_settings = find_inactive_settings(requested, sections, traits)
    sections = reset_inactive_settings(sections, inactive_settings, traits)
    return Resolution(_build_config(sections, traits), inactive_settings)


def resolve_probe_config(settings: ConfigTree, traits: DataTraits, choices: AutoChoices) -> TrialConfig:
    """As `resolve_trial_config`, without resetting inactive settings.

    A probe run may substitute its own algorithm, but keeps the other settings of its configuration.
    """
    requested = apply_auto_choices(fill_data_defaults(settings, traits), traits, choices)
    sections = _complete_sections(requested, traits)
    if not traits.is_image_data:  # the one inactive setting with which a trial cannot run
        sections = override_settings(sections, {"data.virtual": None})
    return _build_config(sections, traits)


def _build_config(sections: ConfigTree, traits: DataTraits) -> TrialConfig:
    """Build the config, and resolve `train.dtype`, which depends on all other settings."""
    config = TrialConfig.from_sections(sections)
    if config.train.dtype != "auto" and not config.uses_plugin:
        return config
    dtype = "float64" if config.uses_plugin else choose_dtype(config, traits)
    return replace(config, train=replace(config.train, dtype=dtype))


def _complete_sections(requested: ConfigTree, traits: DataTraits) -> ConfigTree:
    """Return the sections that `TrialConfig.from_sections` takes. `requested` has no `auto`."""
    sections = _apply_config_group_defaults(requested)
    sections = _resolve_activations(sections, traits.is_classification)
    sections = _resolve_search_start(sections)
    sections = _resolve_differencing(sections)
    sections = _resolve_loss(sections)
    sections = _fill_algorithm_defaults(sections)
    return _resolve_plugin_settings(sections)


def load_default_settings(*, init: str, norm: str, algo: str) -> ConfigTree:
    """Return the unresolved defaults with these options, for arrays that need no preprocessing."""
    defaults = load_defaults("config")
    data = {name: defaults["data"][name] for name in PREPROCESSING_KEYS} | {
        "skewed_target": "plain",
        "bounds": "none",
    }
    settings = {"net": defaults["net"], "train": defaults["train"], "data": data}
    for group, option in {"init": init, "norm": norm, "algo": algo}.items():
        if option not in list_group_options(group):
            raise InputError(describe_invalid_choice(group, option, list_group_options(group)))
        settings[group] = load_defaults(f"{group}/{option}")
    return settings


def fill_data_defaults(settings: ConfigTree, traits: DataTraits) -> ConfigTree:
    """Fill in the null settings whose default depends on whether the data are images."""
    if not traits.is_image_data:
        return fill_null_settings(settings, "net", {"hidden": thresholds.DEFAULT_HIDDEN_UNIT_COUNT})
    settings = fill_null_settings(settings, "net", {"hidden": image_defaults.DEFAULT_HIDDEN_UNIT_COUNT})
    data_defaults = {
        "features": image_defaults.DEFAULT_FEATURE_KIND,
        "virtual": image_defaults.DEFAULT_AUGMENTATION_COUNT,
    }
    return fill_null_settings(settings, "data", data_defaults)


def _apply_config_group_defaults(settings: ConfigTree) -> ConfigTree:
    """Keep in init, norm and algo exactly the settings of the selected option: algo=lm has no algo.lr."""
    sections = dict(settings)
    for group in OPTION_GROUPS:
        option = settings[group].get("name")
        if option not in list_group_options(group):
            raise InputError(
                translate(
                    "{setting}={value} in a config file is not one of {choices}.",
                    setting=f"{group}.name",
                    value=option,
                    choices=", ".join(list_group_options(group)),
                )
            )
        defaults = load_defaults(f"{group}/{option}")
        sections[group] = {name: settings[group].get(name, default) for name, default in defaults.items()}
    return sections


def _resolve_activations(sections: ConfigTree, is_classification: bool) -> ConfigTree:
    """Replace aliases by canonical names, and a list of equal hidden activations by one name."""
    output = ACTIVATIONS.resolve_name("net.output", sections["net"]["output"])
    if output == "softmax" and not is_classification:
        raise InputError(
            translate(
                "net.output=softmax is for classification. Use net.output=linear, "
                "or data.task=classification."
            )
        )
    names = _resolve_hidden_activations(sections["net"])
    activation = names if len(set(names)) > 1 else names[0]
    return override_settings(sections, {"net.activation": activation, "net.output": output})


def _resolve_hidden_activations(net: Mapping[str, Any]) -> list[str]:
    """Return the canonical names in `net.activation`: one for all hidden layers, or one for each."""
    activations = _wrap_in_list(net["activation"])
    layer_count = len(_wrap_in_list(net["hidden"]))
    if not activations or len(activations) not in (1, layer_count):
        raise InputError(
            translate(
                "net.activation={value} must name one activation for each layer of net.hidden={hidden}. "
                "To compare them, write {suggestion}.",
                value=format_value(activations),
                hidden=format_value(net["hidden"]),
                suggestion=quote_setting("net.activation", format_value(activations)[1:-1]),
            )
        )
    names = [ACTIVATIONS.resolve_name("net.activation", activation) for activation in activations]
    if "softmax" in names:
        raise InputError(translate("net.activation=softmax is not a choice: softmax is only for net.output."))
    return names


def _wrap_in_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _resolve_search_start(sections: ConfigTree) -> ConfigTree:
    """Resolve `init.start`, the rule from which a built-in weight search samples its population."""
    init = sections["init"]
    if "start" not in init or not INITIALISERS.is_builtin(init["name"]):
        return sections
    start = INITIALISERS.resolve_name("init.start", init["start"] or "nguyen_widrow")
    if INITIALISERS[start].search or start in INITIALISERS.plugins:
        raise InputError(
            translate(
                "init.start={value} is not a choice: it takes a built-in initialisation rule, such as lecun.",
                value=start,
            )
        )
    return override_settings(sections, {"init.start": start})


def _resolve_differencing(sections: ConfigTree) -> ConfigTree:
    """With lag 0, `data.difference=auto` spares the covariates: a driver acts through its level."""
    data = sections["data"]
    if data["difference"] == "auto" and 0 in _wrap_in_list(data["lags"]):
        return override_settings(sections, {"data.difference": "targets"})
    return sections


def _resolve_loss(sections: ConfigTree) -> ConfigTree:
    """Check that `train.loss` exists and supports `net.output`, and give it its canonical name."""
    loss = LOSSES[LOSSES.resolve_name("train.loss", sections["train"]["loss"])]
    output = sections["net"]["output"]
    if loss.supported_output_activations and output not in loss.supported_output_activations:
        raise InputError(
            translate(
                "train.loss={loss} needs net.output={expected}, not {output}.",
                loss=loss.key,
                expected=join_messages(
                    *loss.supported_output_activations,
                    separator=translate_in_context("setting type", " or "),
                ),
                output=output,
            )
        )
    return override_settings(sections, {"train.loss": loss.key})


def _fill_algorithm_defaults(sections: ConfigTree) -> ConfigTree:
    """Fill in the `train.*` settings that are still null."""
    algorithm = ALGORITHMS[sections["algo"]["name"]]
    defaults = {
        "max_fail": algorithm.default_max_fail,
        "min_grad": algorithm.default_min_grad,
        "target_margin": 0.0,
        "first_rows": 0,
    }
    return fill_null_settings(sections, "train", defaults)


def _resolve_plugin_settings(sections: ConfigTree) -> ConfigTree:
    """Type the settings of the plug-ins in use, fill in their defaults, and drop those of other plug-ins."""
    net = sections["net"]
    hidden_activations = _wrap_in_list(net["activation"]) if net["hidden"] else []
    components: dict[str, tuple[Registry[Any], list[str]]] = {
        "algo": (ALGORITHMS, [sections["algo"]["name"]]),
        "init": (INITIALISERS, [sections["init"]["name"]]),
        "activation": (ACTIVATIONS, [*hidden_activations, net["output"]]),
        "loss": (LOSSES, [sections["train"]["loss"]]),
    }
    resolved = {name: values for name, values in sections.items() if name not in PLUGIN_SETTING_SECTIONS}
    for section, (registry, names) in components.items():
        plugins = [registry.plugins[name] for name in names if name in registry.plugins]
        plugin_settings = _merge_plugin_settings(section, plugins, sections.get(section, {}))
        if plugin_settings:
            resolved[section] = resolved.get(section, {}) | plugin_settings
    return resolved


def _merge_plugin_settings(
    section: str, plugins: Iterable[Plugin], values: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the settings of `plugins`, which share `section`: `values` where given, else the defaults."""
    merged: dict[str, Any] = {}
    for plugin in plugins:
        for name, value in convert_plugin_settings(plugin.defaults, values, f"{section}.").items():
            if merged.setdefault(name, value) != value:
                raise InputError(
                    translate(
                        "Two plug-ins differ in their default for {setting}. Give it a value.",
                        setting=f"{section}.{name}",
                    )
                )
    return merged
