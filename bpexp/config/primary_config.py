"""A user's primary config (`--config-name`), which is composed over the built-in conf/config.yaml.

In Hydra a primary config must hold every setting. Here it holds only what differs, so its defaults list is
rewritten: it gains the built-in values, and the built-in option of each group that it does not select.
"""

import hashlib
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from bpexp.common.settings import CONFIG_DIRECTORY, ConfigTree, list_group_options, load_defaults
from bpexp.config.config_tree import flatten_config
from bpexp.errors import InputError, format_suggestion
from bpexp.i18n import translate

BUILTIN_CONFIG_NAME = "config"

_MISSING = "???"  # OmegaConf's mandatory value
_MISSING_MARKER = "<missing>"
_SEARCHED_DIRECTORIES = (Path(), Path("conf"))  # for a name that is given without a directory
_STORED_NAME_PATTERN = re.compile(r"bpexp_[0-9a-f]{16}")
_SEXAGESIMAL_VALUE = re.compile(rb"^[^#\n]*: +(\d+(?::\d+)+)\s*(#.*)?$", re.MULTILINE)

type _DefaultsEntry = str | dict[str, Any]  # a config's name, or {group: option}

_file_by_stored_name: dict[str, Path] = {}  # it mirrors Hydra's ConfigStore, which is global too


@dataclass(frozen=True)
class PrimaryConfig:
    stored_name: str  # in Hydra's ConfigStore
    options: dict[str, Any]  # by group: what the user's defaults lists select


def locate_primary_config(directory: Path | None, name: str | None) -> tuple[Path | None, str | None]:
    """Return the config directory and the primary config's name in it, from `--config-dir`, `--config-name`.

    `name` may have a suffix. Without `directory`, it may be a path, or a file in ./ or ./conf.
    """
    if name is None:
        return directory, None
    path = Path(f"{name.removesuffix('.yaml')}.yaml").expanduser()
    candidates = [directory] if directory else [base / path.parent for base in _SEARCHED_DIRECTORIES]
    relative_path = path if directory else Path(path.name)
    for candidate in candidates:
        if (candidate / relative_path).is_file():
            return candidate, relative_path.as_posix().removesuffix(".yaml")
    if path == Path(f"{BUILTIN_CONFIG_NAME}.yaml"):
        return directory, None
    names = sorted(file.stem for candidate in candidates for file in candidate.glob("*.yaml"))
    if path.name.endswith(".yml.yaml") or (candidates[0] / relative_path).with_suffix(".yml").is_file():
        advice = translate("Hydra reads only files whose names end in .yaml.")
    elif directory and names:
        advice = format_suggestion(name, names)
    else:
        advice = translate("Name its directory with --config-dir.")
    raise InputError(
        translate(
            "There is no config {name} in {directory}. {advice}",
            name=name,
            directory=candidates[0].resolve(),
            advice=advice,
        )
    )


def store_primary_config(directory: Path, name: str | None) -> PrimaryConfig:
    """Store the completed primary config `name` for Hydra to load. None is the built-in one alone."""
    builtin_path = CONFIG_DIRECTORY / f"{BUILTIN_CONFIG_NAME}.yaml"
    builtin_values = dict(load_defaults(BUILTIN_CONFIG_NAME))
    builtin_entries = [entry for entry in builtin_values.pop("defaults") if entry != "_self_"]
    entries = list(_iter_defaults_entries(directory, name, ())) if name else []

    group_entries = [entry for entry in entries if isinstance(entry, dict)]
    overrides = [entry for entry in group_entries if _is_override(entry)]
    listed_groups = {_get_group(entry) for entry in group_entries if entry not in overrides}
    defaults = [
        _store_node(builtin_values, builtin_path),
        *(entry for entry in builtin_entries if _get_group(entry) not in listed_groups),
        *(entry for entry in entries if entry not in overrides),
        "_self_",
        *overrides,  # Hydra requires them to be last
    ]
    stored_name = _store_node({"defaults": defaults}, directory / f"{name}.yaml" if name else builtin_path)
    options = {_get_group(entry): next(iter(entry.values())) for entry in group_entries}
    return PrimaryConfig(stored_name, options)


def reject_missing_values(config: ConfigTree, given_keys: Container[str]) -> None:
    """Raise InputError if a primary config's ??? remains in `config`, and is not among `given_keys`."""
    for key, value in flatten_config(config).items():
        if value == _MISSING_MARKER and key not in given_keys:
            raise InputError(translate("{setting}= needs a value.", setting=key))


def restore_file_names(text: str) -> str:
    """Replace each name that `store_primary_config` generated with the path of the file it stands for."""
    return _STORED_NAME_PATTERN.sub(lambda match: str(_file_by_stored_name.get(match[0], match[0])), text)


def reject_sexagesimal_values(path: Path) -> None:
    """Reject an unquoted MATLAB range such as 3:12, which YAML parses as one base-60 integer."""
    if match := _SEXAGESIMAL_VALUE.search(path.read_bytes()):
        raise InputError(
            translate(
                'In {path}, write "{value}" with its quotes: YAML reads {value} as one number.',
                path=path,
                value=match[1].decode(),
            )
        )


def _iter_defaults_entries(directory: Path, name: str, parents: tuple[str, ...]) -> Iterator[_DefaultsEntry]:
    """Yield the defaults list of the file `name`, with the top-level configs that it includes expanded."""
    path = directory / f"{name}.yaml"
    values, entries = _read_config_file(path)
    yield from _extract_group_selections(values, directory)
    for entry in entries if "_self_" in entries else [*entries, "_self_"]:
        included_name = entry.lstrip("/").removesuffix(".yaml") if isinstance(entry, str) else "/"
        is_user_file = "/" not in included_name and (directory / f"{included_name}.yaml").is_file()
        if entry == "_self_":
            yield _store_node(_mark_missing_values(values), path)
        elif is_user_file and included_name not in (*parents, name):
            yield from _iter_defaults_entries(directory, included_name, (*parents, name))
        elif not is_user_file and included_name != BUILTIN_CONFIG_NAME:  # that one is always included
            yield entry


def _read_config_file(path: Path) -> tuple[ConfigTree, list[_DefaultsEntry]]:
    """Return the values of a config file, and its defaults list."""
    reject_sexagesimal_values(path)
    values: Any = OmegaConf.to_container(OmegaConf.load(path))
    entries = (values.pop("defaults", None) or []) if isinstance(values, dict) else None
    if not isinstance(entries, list) or not all(map(_is_defaults_entry, entries)):
        raise InputError(
            translate(
                "{path} must hold settings by name, and its defaults must be a list, "
                "as in: defaults: [data: iris, _self_]",
                path=path,
            )
        )
    return values, entries


def _is_defaults_entry(entry: Any) -> bool:
    return isinstance(entry, str) or (isinstance(entry, dict) and [*map(type, entry)] == [str])


def _extract_group_selections(values: ConfigTree, directory: Path) -> Iterator[_DefaultsEntry]:
    """Yield an entry for `algo: lm`, which is removed from `values`, or for `algo: {name: lm}`.

    Anything else that an override could give a group, such as `algo: [lm, gd]`, moves to the sweeper's axes.
    """
    for group, value in list(values.items()):
        options = list_group_options(str(group))
        if isinstance(value, dict):
            if value.get("name") in options:
                yield {f"override {group}": value["name"]}
        elif value in options or value == _MISSING or (directory / str(group) / f"{value}.yaml").is_file():
            if options or (directory / str(group)).is_dir():
                yield {group: values.pop(group)}
        elif options and value:
            items = values.pop(group) if isinstance(value, list) else [values.pop(group)]
            axis = {"sweeper": {"params": {group: ",".join(map(str, items))}}}
            values["hydra"] = OmegaConf.to_container(OmegaConf.merge(values.get("hydra") or {}, axis))


def _mark_missing_values(value: Any) -> Any:
    """Replace each ??? in the tree `value`. OmegaConf's merge would silently take the default for it."""
    if isinstance(value, dict):
        return {key: _mark_missing_values(item) for key, item in value.items()}
    return _MISSING_MARKER if value == _MISSING else value


def _is_override(entry: dict[str, Any]) -> bool:
    return next(iter(entry)).startswith("override ")


def _get_group(entry: dict[str, Any]) -> str:
    """Return "algo" for {"algo": …}, {"optional algo": …} or {"override /algo": …}."""
    return next(iter(entry)).rpartition(" ")[2].lstrip("/")


def _store_node(node: ConfigTree, path: Path) -> str:
    """Store `node`, which stands for the file `path`, under a name that depends on both. Return the name."""
    name = f"bpexp_{hashlib.sha256(repr((node, path)).encode()).hexdigest()[:16]}"
    if name not in _file_by_stored_name:
        ConfigStore.instance().store(name, node)
        _file_by_stored_name[name] = path
    return name
