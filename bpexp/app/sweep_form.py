"""`SweepForm`: the settings that the user has chosen so far. Its only storage is the page's URL."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import urlencode

from bpexp.app.workspace import Workspace
from bpexp.errors import InputError
from bpexp.i18n import translate

DEFAULT_SWEEP = "auto"
FORECAST_SWEEP = "lags"
NO_SWEEP = "none"
UPLOAD_KEYS = ("data.path", "data.test_path", "data.target_path")  # their values are upload IDs

_KEY_PATTERN = re.compile(r"[a-z_]\w*(\.\w+)?", re.ASCII)
_OPTION_NAME_PATTERN = re.compile(r"[\w-]+")


def format_setting_arguments(settings: Mapping[str, str]) -> list[str]:
    """Return `key=value` arguments. Reject a key that would name a file, a directory or a host."""
    from bpexp.config.execution_options import ExecutionOptions
    from bpexp.config.overrides import PATH_KEYS

    for key, value in settings.items():
        is_reserved = key in PATH_KEYS or key in vars(ExecutionOptions())
        is_path = key in ("data", "sweep") and not _OPTION_NAME_PATTERN.fullmatch(value)
        if is_reserved or is_path or not _KEY_PATTERN.fullmatch(key):
            raise InputError(
                translate(
                    "{setting} cannot be set in the app. Use the command line.", setting=f"{key}={value}"
                )
            )
    return [f"{key}={value}" for key, value in settings.items()]


@dataclass(frozen=True)
class SweepForm:
    settings: Mapping[str, str] = field(default_factory=dict)  # value expressions, as on the command line

    @classmethod
    def from_overrides(cls, overrides: Mapping[str, str], workspace: Workspace) -> SweepForm | None:
        """Return the form of a sweep's recorded `overrides`, or None if its files were not uploaded."""
        changes: dict[str, str | None] = dict.fromkeys(vars(workspace.options))
        for key in UPLOAD_KEYS:
            if key in overrides:
                changes[key] = workspace.uploads.find_id(overrides[key])
                if not changes[key]:
                    return None
        form = cls({"sweep": NO_SWEEP, **overrides}).update(changes)
        return form if form.has_data else None

    @property
    def has_data(self) -> bool:
        return "data.path" in self.settings or "data" in self.settings

    @property
    def data_name(self) -> str:
        return PurePosixPath(self.settings.get("data.path") or self.settings.get("data", "")).name

    @property
    def sweep_name(self) -> str:
        return self.settings.get("sweep", DEFAULT_SWEEP)

    def update(self, changes: Mapping[str, str | None]) -> SweepForm:
        """Return the form with `changes`. An empty value restores the key's default."""
        return SweepForm({key: value for key, value in {**self.settings, **changes}.items() if value})

    def apply_overrides(self, arguments: Iterable[str]) -> SweepForm:
        """Return the form with `key=value` `arguments`, such as the override of a `Decision`."""
        from bpexp.config.overrides import split_overrides

        return self.update(split_overrides(arguments))

    def format_url(self, path: str) -> str:
        return f"{path}?{urlencode(self.settings, safe='/,')}" if self.settings else path

    def build_overrides(self, workspace: Workspace) -> list[str]:
        """Return the `key=value` arguments of the sweep command."""
        arguments = []
        if self.sweep_name != NO_SWEEP:
            arguments.append("+" + format_setting_arguments({"sweep": self.sweep_name})[0])
        for key in UPLOAD_KEYS:
            if key in self.settings:
                arguments.append(f"{key}={workspace.uploads.get_path(self.settings[key]).as_posix()}")
        other_settings = self.update(dict.fromkeys(("sweep", *UPLOAD_KEYS))).settings
        return arguments + format_setting_arguments(other_settings)

    def build_arguments(self, workspace: Workspace) -> list[str]:
        """Return `build_overrides`, and the app's --config-dir."""
        directory = workspace.config_directory
        return self.build_overrides(workspace) + (["--config-dir", str(directory)] if directory else [])
