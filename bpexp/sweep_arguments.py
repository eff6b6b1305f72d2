"""From the arguments of `bpexp.sweep` and `bpexp.extend` to overrides and specs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from bpexp.common.arguments import build_argument_error, validate_path
from bpexp.common.files import write_atomically
from bpexp.config.execution_options import ExecutionOptions
from bpexp.config.multi_dataset import build_specs_per_dataset
from bpexp.config.python_settings import flatten_settings, format_setting
from bpexp.config.sweep_spec import SweepSpec
from bpexp.errors import InputError
from bpexp.i18n import translate

FRAME_DIRECTORY = "frames"  # in the output directory

_TABLE_KEYS = ("data", "data.path", "data.test_path", "data.target_path")
_IGNORED_FLAGS = ("-m", "--multirun")

type _Setting = str | tuple[str, Any]  # an override, or a key with its Python value


def format_additions(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> list[str]:
    """Return the overrides for the arguments of `bpexp.extend`."""
    overrides = []
    for setting in _list_settings([*arguments, keywords]):
        if isinstance(setting, str):
            overrides.append(setting)
        elif setting[0] == "out":  # `ExecutionOptions` takes it without quotes
            overrides.append(f"out={validate_path(*setting)}")
        elif _is_table(setting[1]) and setting[0] in _TABLE_KEYS:
            raise InputError(translate("extend uses the sweep's own data. For other data, run a new sweep."))
        else:
            overrides.append(format_setting(*setting))
    return overrides


@contextmanager
def prepare_specs(
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
    data: Any,
    config_directory: Path | None,
    config_name: str | None,
) -> Iterator[list[SweepSpec]]:
    """Yield the specs for the arguments of `bpexp.sweep`, with each table in memory saved as a file.

    If the block raises InputError, the new files are removed.
    """
    settings = _list_settings([*arguments, keywords])
    if data is not None:
        settings.append(_build_data_setting(data))
    _reject_repeated_data(settings, has_data_argument=data is not None)
    content_by_name: dict[str, bytes] = {}
    settings = [
        setting if isinstance(setting, str) else _snapshot_tables(*setting, content_by_name)
        for setting in settings
    ]

    def build_specs(output_directory: Path) -> list[SweepSpec]:
        overrides = [_format_override(setting, output_directory / FRAME_DIRECTORY) for setting in settings]
        return build_specs_per_dataset(overrides, config_directory, config_name)

    output_directory = ExecutionOptions().output_directory
    specs = build_specs(output_directory)
    # A config file may set `out`, so it is known only now.
    if content_by_name and specs[0].execution_options.output_directory != output_directory:
        output_directory = specs[0].execution_options.output_directory
        specs = build_specs(output_directory)
    with _write_snapshots(content_by_name, output_directory / FRAME_DIRECTORY):
        yield specs


class _SnapshotName(str):
    """The name of a file in `FRAME_DIRECTORY`."""


def _list_settings(arguments: Sequence[Any]) -> list[_Setting]:
    settings: list[_Setting] = []
    for argument in arguments:
        if isinstance(argument, str):
            if argument not in _IGNORED_FLAGS:
                _reject_option(argument)
                settings.append(argument)
        elif isinstance(argument, Mapping):
            for key, value in flatten_settings(argument).items():
                settings.append(_build_data_setting(value) if key == "data" else (key, value))
        elif isinstance(argument, list | tuple) and all(isinstance(item, str) for item in argument):
            settings += _list_settings(argument)
        elif isinstance(argument, os.PathLike) or _is_table(argument):
            settings.append(_build_data_setting(argument))
        else:
            expected = translate('"key=value" strings, dicts of settings, and a DataFrame')
            raise build_argument_error("settings", argument, expected)
    return settings


def _reject_option(argument: str) -> None:
    if argument.startswith("-"):
        raise InputError(
            translate(
                "{option} is an option of the command line. In Python, pass config_dir= and config_name=, "
                "and import a plug-in's file.",
                option=argument,
            )
        )


def _build_data_setting(data: Any) -> _Setting:
    """Return the setting for one table, path or built-in data set, or for a list of them."""
    if isinstance(data, os.PathLike | Mapping) or _is_table(data):
        return "data.path", data
    items = data if isinstance(data, list) else [data]
    if not all(isinstance(item, str | os.PathLike) or _is_table(item) for item in items):
        expected = translate(
            "a DataFrame that holds the inputs and the target, a path, a built-in data set's name, or a "
            "list of these"
        )
        raise build_argument_error("data", data, expected)
    return "data", data


def _is_table(value: Any) -> bool:
    """Recognise an array, or a table of pandas, Polars or Arrow, without importing their library."""
    is_pandas_object = hasattr(type(value), "iloc")
    return isinstance(value, np.ndarray) or is_pandas_object or hasattr(type(value), "to_pandas")


def _reject_repeated_data(settings: Sequence[_Setting], has_data_argument: bool) -> None:
    """A later value replaces an earlier one, but dropping a table, as in sweep(X, y), would be a mistake."""
    pairs = (
        setting.lstrip("+").partition("=")[::2] if isinstance(setting, str) else setting
        for setting in settings
    )
    sources = [value for key, value in pairs if key == "data.path" and value is not None]
    if len(sources) > 1 and (has_data_argument or any(map(_is_table, sources))):
        raise InputError(
            translate(
                "The data is given twice. Pass one table that holds the inputs and the target, as in "
                "X.assign(y=y). For several data sets, pass a list of tables."
            )
        )


def _snapshot_tables(key: str, value: Any, content_by_name: dict[str, bytes]) -> tuple[str, Any]:
    """Return the setting with each table replaced by a file name, which is added to `content_by_name`."""
    if key == "data" and isinstance(value, list):
        return key, [_snapshot_tables(key, item, content_by_name)[1] for item in value]
    if key not in _TABLE_KEYS or not (_is_table(value) or isinstance(value, Mapping)):
        return key, value
    from bpexp.io.writers.frame_snapshot import FrameSnapshot

    snapshot = FrameSnapshot.from_table(key.replace("data.path", "data"), value)
    content_by_name[snapshot.file_name] = snapshot.content
    return key, _SnapshotName(snapshot.file_name)


def _format_override(setting: _Setting, frame_directory: Path) -> str:
    def locate(value: Any) -> Any:
        return frame_directory / value if isinstance(value, _SnapshotName) else value

    if isinstance(setting, str):
        return setting
    key, value = setting
    return format_setting(key, list(map(locate, value)) if isinstance(value, list) else locate(value))


@contextmanager
def _write_snapshots(content_by_name: Mapping[str, bytes], directory: Path) -> Iterator[None]:
    new_paths = [directory / name for name in content_by_name if not (directory / name).exists()]
    try:
        for name, content in content_by_name.items():
            directory.mkdir(parents=True, exist_ok=True)
            with write_atomically(directory / name) as temporary_path:
                temporary_path.write_bytes(content)
    except OSError as error:
        raise InputError(
            translate(
                "Cannot write in {directory}: {reason}. Name another directory with out=.",
                directory=directory.parent,
                reason=error.strerror,
            )
        ) from None
    try:
        yield
    except InputError:
        with suppress(OSError):  # the directory may hold other files
            for path in new_paths:
                path.unlink()
            directory.rmdir()
        raise
