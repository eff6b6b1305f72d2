"""Operations on unresolved settings, which are dictionaries nested by section. None mutates its argument."""

from collections.abc import Mapping
from typing import Any

from bpexp.common.settings import ConfigTree


def override_settings(tree: ConfigTree, values: Mapping[str, Any]) -> ConfigTree:
    """Return a copy of `tree` with `values` set, whose keys are dotted (`net.hidden`) or top-level."""
    result = dict(tree)
    for key, value in values.items():
        section, _, name = key.partition(".")
        if name:
            result[section] = (result.get(section) or {}) | {name: value}
        else:
            result[section] = value
    return result


def fill_null_settings(tree: ConfigTree, section: str, defaults: Mapping[str, Any]) -> ConfigTree:
    """Return a copy of `tree` in which each null or absent setting of `section` takes its default."""
    filled = {name: value for name, value in defaults.items() if tree[section].get(name) is None}
    return tree | {section: tree[section] | filled}


def flatten_config(tree: ConfigTree) -> dict[str, Any]:
    """Return the values of `tree` by dotted key. `cases` is one value, not a section."""
    flat_settings: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict) and key != "cases":
            flat_settings |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            flat_settings[key] = value
    return flat_settings
