"""The plug-ins of one sweep or fit: validation before training, records, and transfer to other processes."""

import difflib
import hashlib
import inspect
import pickle
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from bpexp.common.plugin import (
    Plugin,
    PluginRecord,
    collect_dependencies,
    describe_component,
    is_user_defined,
    unwrap_compiled_function,
)
from bpexp.config.trial_config import TrialConfig
from bpexp.errors import InputError
from bpexp.i18n import Message, join_messages, translate
from bpexp.plugins.probing import validate_derivative
from bpexp.plugins.registration import REGISTRIES, list_registered_plugins, register_plugin

_MAX_DIFF_LINES = 10
# These two are part of the stored format: a change would make every affected plug-in appear edited.
_MAX_CONSTANT_REPR_LENGTH = 2000  # a constant with a longer repr is recorded as a digest
_DIGEST_LENGTH = 16


def collect_validated_plugins(configs: Iterable[TrialConfig]) -> list[Plugin]:
    """Return the plug-ins that `configs` use, in order of first use.

    Raise InputError if one is not loaded, or has a wrong derivative at any of its settings.
    """
    validated_settings: dict[Plugin, set[str]] = {}
    for config in configs:
        for kind, name, settings in config.list_components():
            if REGISTRIES[kind].is_builtin(name):
                continue
            plugin = REGISTRIES[kind].get_plugin(name)
            settings_reprs = validated_settings.setdefault(plugin, set())
            if kind in ("activation", "loss") and repr(settings) not in settings_reprs:
                validate_derivative(plugin, plugin.resolve_arguments(settings))
                settings_reprs.add(repr(settings))
    return list(validated_settings)


def build_plugin_record(plugin: Plugin) -> PluginRecord:
    """Return the record of `plugin`, with the source of all the user code that it depends on."""
    sources = [_format_dependency(name, value) for name, value in collect_dependencies(plugin.function)]
    unique_sources = dict.fromkeys(source for source in sources if source)
    path = Path(plugin.function.__code__.co_filename)
    return PluginRecord(
        kind=plugin.kind,
        name=plugin.name,
        file=path.name if path.is_file() else "",
        source="\n".join(unique_sources),
        options=plugin.options,
    )


def list_plugin_files() -> list[Path]:
    """Return the file of each loaded plug-in, and of the user's loaded modules beside it."""
    paths = {Path(plugin.function.__code__.co_filename).resolve() for plugin in list_registered_plugins()}
    paths = set(filter(Path.is_file, paths))  # a notebook's cell has no file
    directories = {path.parent for path in paths}
    if not directories:
        return []
    for module in list(sys.modules.values()):
        file_name = getattr(module, "__dict__", {}).get("__file__")  # a lazy module would load on getattr
        is_beside_plugin = isinstance(file_name, str) and not directories.isdisjoint(Path(file_name).parents)
        if is_beside_plugin and is_user_defined(module):
            paths.add(Path(str(file_name)))
    return sorted(paths)


def rebuild_plugin_records(records: Iterable[PluginRecord]) -> tuple[PluginRecord, ...]:
    """Return the records of the currently loaded plug-ins that have the kinds and names in `records`."""
    return tuple(build_plugin_record(_get_loaded_plugin(record)) for record in records)


def reject_changed_plugins(records: Sequence[PluginRecord]) -> None:
    """Raise InputError, with the diffs, if a loaded plug-in differs from its source in `records`."""
    changes = describe_plugin_changes(records)
    if changes:
        advice = translate("One sweep must not mix two versions. Undo the change, or start a new sweep.")
        raise InputError(join_messages(*changes, advice, separator="\n"))


def describe_plugin_changes(
    records: Sequence[PluginRecord], current_records: Sequence[PluginRecord] = ()
) -> list[Message]:
    """Return a message with a diff for each plug-in whose source differs from that in `records`.

    `current_records` defaults to the records of the loaded plug-ins.
    """
    messages = []
    for recorded, current in zip(records, current_records or rebuild_plugin_records(records), strict=True):
        if recorded.source != current.source:
            heading = translate(
                "The plug-in {plugin} has changed:", plugin=describe_component(recorded.kind, recorded.name)
            )
            diff = "\n".join(_list_changed_lines(recorded.source, current.source)[:_MAX_DIFF_LINES])
            messages.append(join_messages(heading, diff, separator="\n"))
    return messages


def serialise_plugins(records: Iterable[PluginRecord | Plugin]) -> bytes:
    """Pickle the loaded plug-ins by value, since a cluster's workers may not have the user's files."""
    import cloudpickle

    plugins = [_get_loaded_plugin(record) for record in records]
    for plugin in plugins:
        for module in _list_user_modules(plugin):
            cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(plugins)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            translate("A plug-in cannot be sent to another process: {error}.", error=error)
        ) from None


def register_serialised_plugins(payload: bytes, overwrite: bool = True) -> None:
    """Register the output of `serialise_plugins`. A loaded plug-in is replaced only if `overwrite`."""
    for plugin in _deserialise_plugins(payload):
        loaded_plugin = REGISTRIES[plugin.kind].plugins.get(plugin.name)
        if loaded_plugin is None or (overwrite and loaded_plugin is not plugin):
            register_plugin(plugin)


@lru_cache(maxsize=8)
def _deserialise_plugins(payload: bytes) -> list[Plugin]:
    """Unpickle `payload`. The cache returns the same objects, so a worker registers each only once."""
    plugins: list[Plugin] = pickle.loads(payload)
    return plugins


def _get_loaded_plugin(record: PluginRecord | Plugin) -> Plugin:
    return REGISTRIES[record.kind].get_plugin(record.name)


def _list_user_modules(plugin: Plugin) -> list[ModuleType]:
    """Return the modules that define `plugin` and the user code that it depends on."""
    modules = []
    for _, value in collect_dependencies(plugin.function):
        if is_user_defined(value):
            module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
            if module:
                modules.append(module)
    return modules


def _list_changed_lines(old_source: str, new_source: str) -> list[str]:
    """Return the removed and added lines of a unified diff, indented and without headers."""
    diff_lines = list(difflib.unified_diff(old_source.splitlines(), new_source.splitlines(), n=0))
    return [f"  {line}" for line in diff_lines[2:] if not line.startswith("@@")]


def _format_dependency(name: str, value: Any) -> str:
    """Return the recorded text of a user-defined function, class or constant, or "" for anything else.

    The text is stored and compared, so it is neither translated nor reworded.
    """
    value = unwrap_compiled_function(value)
    if isinstance(value, FunctionType | type) and is_user_defined(value):
        return _format_definition(name, value)
    if isinstance(value, np.ndarray):
        return f"# {name}: an array of shape {value.shape}, {_compute_digest(value.tobytes())}\n"
    if not isinstance(value, bool | int | float | str | tuple | list | dict):
        return ""
    text = repr(value)
    if " at 0x" in text:  # a memory address differs in every process
        return ""
    if len(text) < _MAX_CONSTANT_REPR_LENGTH:
        return f"{name} = {text}\n"
    return f"# {name}: {_compute_digest(text.encode())}\n"


def _format_definition(name: str, definition: FunctionType | type) -> str:
    """Return the source of `definition`. For a function from a REPL without one, digest its bytecode."""
    with suppress(OSError, TypeError):
        return inspect.getsource(definition)
    if not isinstance(definition, FunctionType):
        return ""
    code = definition.__code__
    constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
    fingerprint = repr((code.co_code, code.co_names, constants))
    return f"# {name}: {_compute_digest(fingerprint.encode())}\n"


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]
