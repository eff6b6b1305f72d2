"""Conversion of a dict of settings to overrides. A list is an axis, and a tuple is one value.

A sweep records its overrides, so one that was started from Python is extended and shown like any other.
"""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bpexp.common.arguments import build_argument_error
from bpexp.common.quoting import format_override
from bpexp.common.settings import format_value
from bpexp.config.composer import CONFIG_GROUPS
from bpexp.config.hydra_advice import reject_instantiation_keys
from bpexp.config.keys import LIST_KEYS, is_sweepable_key
from bpexp.config.overrides import MAX_CONFIGURATIONS, PATH_KEYS, TEXT_KEYS, TEXT_LIST_KEYS
from bpexp.config.search_space import SearchRange
from bpexp.config.sweep_labels import is_label_key
from bpexp.errors import InputError
from bpexp.i18n import translate

_AXIS_PREFIX = "hydra.sweeper.params."
_SETTING_VALUE = translate(
    "a number, a string, None, a tuple, a list of values to compare, or a range to search"
)
_SEARCH_RANGE = translate(
    'a uniform or log-uniform range without a step, such as "tag(log,interval(1e-4,1))"'
)


def flatten_settings(settings: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Return the values of the nested dict or OmegaConf config `settings` by the key of their override."""
    if isinstance(settings, DictConfig):
        settings = _resolve_config(settings)
    reject_instantiation_keys(settings, prefix)
    flat_settings: dict[str, Any] = {}
    for name, value in settings.items():
        if not isinstance(name, str) or not name or "=" in name:
            raise build_argument_error("key", name, translate('the name of a setting, such as "net.hidden"'))
        key = f"{prefix}{name}".removeprefix(_AXIS_PREFIX).lstrip("+")
        section, _, section_key = key.partition(".")
        if key == "defaults":
            raise InputError(translate("A defaults list needs its file. Name that with config_name."))
        if isinstance(value, Mapping) and key != "cases":
            flat_settings |= flatten_settings(value, f"{key}.")
        else:
            flat_settings[section if section in CONFIG_GROUPS and section_key == "name" else key] = value
    return flat_settings


def format_setting(key: str, value: Any) -> str:
    """Return the override that gives `value` to `key`."""
    return f"{'+' if key == 'sweep' else ''}{key}={_format_expression(key, value)}"


def _resolve_config(config: DictConfig | ListConfig) -> Any:
    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise InputError(
            translate("An interpolation cannot be resolved: {reason}", reason=str(error).splitlines()[0])
        ) from None


def _format_expression(key: str, value: Any) -> str:
    if value is None and key in CONFIG_GROUPS:
        raise build_argument_error(key, value, translate("a name; omit the key for the default"))
    if key == "cases" and isinstance(value, Mapping):
        return _format_cases(value)
    if search_range := _convert_distribution(key, value):
        return str(search_range)
    if isinstance(value, str) and value.isascii() and not _takes_text(key):
        return value  # in the syntax of an override, such as "3:12"
    values = _list_axis_values(key, value)
    if values is None:
        return _format_single_value(key, value)
    if key in LIST_KEYS and not is_sweepable_key(key):  # it cannot be an axis, so the list is its value
        if any(map(_is_collection, values)):
            raise InputError(translate("{setting} cannot be swept.", setting=key))
        return _format_single_value(key, tuple(values))
    if not values:
        raise InputError(
            translate("{setting}=[] is an axis with no values. For an empty list, write ().", setting=key)
        )
    if key == "data.inputs":
        values = [item if item is None or _is_collection(item) else (item,) for item in values]
    elif _takes_text(key) and key != "data" and len(values) > 1:
        raise InputError(translate("{setting} cannot be swept.", setting=key))
    return ",".join(_format_single_value(key, item) for item in values)


def _list_axis_values(key: str, value: Any) -> list[Any] | None:
    """Return the values of the axis `value`, or None if it is one value."""
    if isinstance(value, tuple):
        return None
    if type(value).__name__ == "CategoricalDistribution":  # Optuna's
        return list(value.choices)
    if isinstance(value, set | frozenset):  # its order would vary
        raise build_argument_error(key, value, _SETTING_VALUE)
    if isinstance(value, ListConfig):
        value = _resolve_config(value)
    # One more than the limit, which the parser then reports.
    return list(islice(value, MAX_CONFIGURATIONS + 1)) if _is_collection(value) else None


def _is_collection(value: Any) -> bool:
    is_scalar_array = isinstance(value, np.ndarray) and not value.ndim
    return isinstance(value, Iterable) and not (isinstance(value, str | bytes | Mapping) or is_scalar_array)


def _takes_text(key: str) -> bool:
    """Return whether a string for `key` is literal: a path, a column's name or a label."""
    return key in TEXT_KEYS | TEXT_LIST_KEYS or is_label_key(key)


def _format_single_value(key: str, value: Any) -> str:
    if value is None:
        return "null"
    if key in PATH_KEYS or key == "data":
        return _format_path(key, value)
    if key in TEXT_LIST_KEYS and _is_collection(value):
        names = [str(_convert_scalar(key, item)) for item in value]
        return format_override(key, names).removeprefix(f"{key}=")
    if _takes_text(key):
        return format_override(key, str(_convert_scalar(key, value))).removeprefix(f"{key}=")
    if _is_collection(value):
        return f"[{','.join(_format_single_value(key, item) for item in value)}]"
    scalar = _convert_scalar(key, value)
    if isinstance(scalar, str):
        return scalar if re.fullmatch(r"[\w.+-]+", scalar, re.ASCII) else _quote_for_hydra(scalar)
    return repr(scalar) if isinstance(scalar, float) else format_value(scalar)


def _convert_scalar(key: str, value: Any) -> str | int | float | None:
    """Return `value` as a built-in scalar. A plug-in's function becomes its name."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if isinstance(value, np.floating):
        return float(str(value))  # float32's 0.1 is 0.1, and not 0.10000000149
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str | int | float | None):
        return value
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    raise build_argument_error(key, value, _SETTING_VALUE)


def _format_path(key: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or "\0" in os.fsdecode(value):
        raise build_argument_error(key, value, translate("a path"))
    text = os.fsdecode(value)
    if not re.search(r"""[,，]|^['"\s]|\s$|^null$""", text):
        return text
    return f'"{text}"' if "'" in text else f"'{text}'"


def _quote_for_hydra(text: str) -> str:
    """Quote `text` in Hydra's grammar, in which a backslash is an escape only before a quote."""
    escaped_text = re.sub(r"(\\*)('|\Z)", lambda match: 2 * match[1] + match[2].replace("'", "\\'"), text)
    return f"'{escaped_text}'"


def _format_cases(cases: Mapping[Any, Any]) -> str:
    """Return Hydra's syntax for `cases`, each of which is a string of overrides or a dict of settings."""
    items = []
    for name, definition in cases.items():
        if isinstance(definition, Mapping):
            definition = " ".join(format_setting(*item) for item in flatten_settings(definition).items())
        if not isinstance(definition, str | None):
            raise build_argument_error(f"cases.{name}", definition, translate("a dict of settings"))
        items.append(f"{name}:{_quote_for_hydra(definition or '')}")
    return f"{{{','.join(items)}}}"


def _convert_distribution(key: str, value: Any) -> SearchRange | None:
    """Return the range for a numeric distribution of Optuna or SciPy, or None for any other `value`."""
    package = type(value).__module__.partition(".")[0]
    if package == "optuna" and hasattr(value, "low"):
        is_integer = isinstance(value.low, int)
        if value.step != (1 if is_integer else None):
            raise build_argument_error(key, value, _SEARCH_RANGE)
        return SearchRange(value.low, value.high, is_log_scale=value.log, is_integer=is_integer)
    if package == "scipy":
        name = getattr(getattr(value, "dist", None), "name", None)
        if name not in ("uniform", "loguniform", "reciprocal", "randint"):
            raise build_argument_error(key, value, _SEARCH_RANGE)
        low, high = map(float, value.support())
        is_log_scale = name in ("loguniform", "reciprocal")
        return SearchRange(low, high, is_log_scale=is_log_scale, is_integer=name == "randint")
    return None
