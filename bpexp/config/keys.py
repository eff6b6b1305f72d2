"""Validation of setting keys: which exist, which can be swept, and which take a list."""

from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from typing import Any

from bpexp.common.quoting import quote_setting
from bpexp.common.settings import PREPROCESSING_KEYS, format_value, list_group_options, load_defaults
from bpexp.config.composer import CONFIG_GROUPS, GROUPS_WITH_DEFAULT
from bpexp.config.config_tree import flatten_config
from bpexp.config.hydra_advice import reject_hydra_keys, suggest_optuna_equivalent
from bpexp.config.image_keys import IMAGE_SECTION, is_image_key
from bpexp.config.overrides import TEXT_LIST_KEYS, ValuesByKey
from bpexp.config.search_space import SearchRange
from bpexp.config.sweep_labels import is_label_key
from bpexp.config.trial_config import PLUGIN_SETTING_SECTIONS
from bpexp.errors import InputError
from bpexp.i18n import Message, translate

SWEEPABLE_SECTIONS = ("net", "init", "norm", "algo", "train")
# These axes change the training data, but leave the data set and its test rows the same for the whole sweep.
DATA_AXIS_KEYS = ("split.train", "data.inputs", "data.noise")

LIST_KEYS = TEXT_LIST_KEYS | {"baselines", "net.hidden", "net.activation", "data.lags", "data.image"}
_MIN_SUGGESTION_SIMILARITY = 0.6  # difflib's default cutoff


def is_sweepable_key(key: str) -> bool:
    section, _, name = key.partition(".")
    return (
        section in (*SWEEPABLE_SECTIONS, *PLUGIN_SETTING_SECTIONS)
        or key in ("case", *DATA_AXIS_KEYS)
        or (section == "data" and name in PREPROCESSING_KEYS)
    )


def list_setting_keys() -> list[str]:
    """Return every dotted key and config group that an override can set."""
    option_keys = map(_collect_option_keys, (*CONFIG_GROUPS, *PLUGIN_SETTING_SECTIONS))
    keys = _collect_common_keys().union(*option_keys) - {"defaults"}
    return sorted(key for key in keys if not key.endswith(".name"))


def validate_overrides(overrides: ValuesByKey, has_images: Callable[[], bool] = bool) -> ValuesByKey:
    """Check each key and the form of its values. Return `overrides` without the ignored `hydra.mode`.

    `has_images` is as for `reject_unknown_keys`.
    """
    overrides = {key: values for key, values in overrides.items() if key != "hydra.mode"}
    reject_unknown_keys(overrides, has_images)
    for key, values in overrides.items():
        if is_label_key(key):
            continue
        if key.endswith(".name"):
            raise InputError(
                translate(
                    "Write {group}={value}, not {setting}=.",
                    group=key.removesuffix(".name"),
                    value=format_value(values[0]),
                    setting=key,
                )
            )
        _validate_axis(key, values)
        _validate_list_values(key, values)
    return overrides


def _validate_axis(key: str, values: list[Any]) -> None:
    """Check that `key` can be swept, if `values` are several or a search range."""
    is_search_range = isinstance(values[0], SearchRange)
    if is_sweepable_key(key):
        if is_search_range and "." not in key:
            raise InputError(
                translate(
                    "{setting} takes names. A range is for a number, as in {example}.",
                    setting=key,
                    example=quote_setting("algo.lr", str(values[0])),
                )
            )
    elif is_search_range or len(values) > 1:
        if key == "seed":
            advice = translate(
                "Write repeats={count}: each repeat has its own seed, and the report gives the mean and the "
                "standard deviation.",
                count="N" if is_search_range else len(values),
            )
        else:
            advice = translate("Run a sweep for each.")
        raise InputError(
            translate(
                "{setting} cannot be swept: it is the same for a whole sweep. {advice}",
                setting=key,
                advice=advice,
            )
        )


def _validate_list_values(key: str, values: list[Any]) -> None:
    if key == "data.bounds":  # a pair, or a list of pairs
        return
    list_values = [value for value in values if isinstance(value, list)]
    for value in list_values:
        if any(isinstance(item, list) for item in value):
            raise InputError(
                translate(
                    "{setting} takes no list of lists. To compare them, write {suggestion}",
                    setting=key,
                    suggestion=quote_setting(key, format_value(value)[1:-1]),
                )
            )
    if list_values and key not in LIST_KEYS:
        raise InputError(
            translate(
                "{setting} takes no [list]. To sweep it, write {suggestion}.",
                setting=key,
                suggestion=quote_setting(key, format_value(list_values[0])[1:-1]),
            )
        )
    if key == "net.hidden" and (0 in values or [0] in values):
        raise InputError(translate('For no hidden layer, write "net.hidden=[]" and not 0.'))


def reject_unknown_keys(
    keys: Iterable[str], has_images: Callable[[], bool] = bool, *, is_from_config_file: bool = False
) -> None:
    """Raise InputError, with a suggestion, for the first of the dotted `keys` that is not a setting.

    An image setting is suggested only if `has_images()`, which is called for an unknown key alone.
    """
    keys = [key for key in keys if not is_label_key(key)]
    reject_hydra_keys(keys)
    common_keys = _collect_common_keys()
    for key in keys:
        if key in ("net", "train") or (is_from_config_file and key in CONFIG_GROUPS):
            raise InputError(
                translate(
                    "{setting} is a section, not a setting. Name one of its keys, as in net.hidden=8.",
                    setting=key,
                )
            )
        section = key.partition(".")[0]
        if key not in common_keys and key not in _collect_option_keys(section):
            raise InputError(_describe_unknown_key(key, has_images(), is_from_config_file))


def _collect_common_keys() -> set[str]:
    """Return the keys that exist whatever the options of the config groups are."""
    return {
        *flatten_config(load_defaults("config")),
        *CONFIG_GROUPS,
        "case",
        *(f"{group}.name" for group in CONFIG_GROUPS),
    }


def _collect_option_keys(section: str) -> set[str]:
    """Return the dotted keys that any option or plug-in of `section` declares."""
    if section in PLUGIN_SETTING_SECTIONS:
        all_defaults = [plugin.defaults for plugin in PLUGIN_SETTING_SECTIONS[section].plugins.values()]
    elif section in GROUPS_WITH_DEFAULT:
        all_defaults = [load_defaults(f"{section}/{option}") for option in list_group_options(section)]
    else:
        return set()
    return {f"{section}.{name}" for defaults in all_defaults for name in defaults}


def _describe_unknown_key(key: str, has_images: bool, is_from_config_file: bool) -> Message:
    suggestion = (
        _suggest_matlab_equivalent(key)
        or suggest_optuna_equivalent(key)
        or _suggest_similar_key(key, has_images)
    )
    if is_from_config_file:
        return translate(
            "There is no setting {setting} in the config files. {suggestion}",
            setting=key,
            suggestion=suggestion,
        )
    return translate("There is no setting {setting}. {suggestion}", setting=key, suggestion=suggestion)


def _suggest_matlab_equivalent(key: str) -> Message | None:
    """Return advice if `key` ends in the name of a property of a MATLAB network."""
    match _strip_section(key).lower():
        case "trainfcn":
            return translate("Write algo=NAME.")
        case "transferfcn":
            return _suggest_key("net.activation")
        case "performfcn":
            return _suggest_key("train.loss")
        case "dividefcn":
            return translate("Write split=random, nested, time, block, kfold or none.")
        case "trainratio":
            return translate("Training takes the rows that split.val and split.test leave.")
    return None


def _suggest_similar_key(key: str, has_images: bool) -> Message:
    """Names are compared with and without their section, which users often omit or get wrong."""

    def compute_similarity(known_key: str) -> tuple[float, float]:
        name_ratio = SequenceMatcher(None, _strip_section(key).lower(), _strip_section(known_key)).ratio()
        key_ratio = SequenceMatcher(None, key.lower(), known_key).ratio()
        return max(name_ratio, key_ratio), key_ratio

    if key.startswith("tag."):
        return _suggest_key(f"tags.{key.removeprefix('tag.')}")
    known_keys = list_setting_keys()
    if not has_images and key.partition(".")[0] != IMAGE_SECTION:
        known_keys = [known_key for known_key in known_keys if not is_image_key(known_key)]
    closest_key = max(known_keys, key=compute_similarity)
    if compute_similarity(closest_key)[0] >= _MIN_SUGGESTION_SIMILARITY:
        return _suggest_key(closest_key)
    return translate("`--cfg job` shows every setting.")


def _suggest_key(key: str) -> Message:
    return translate("Did you mean {name}?", name=key)


def _strip_section(key: str) -> str:
    return key.rpartition(".")[2]
