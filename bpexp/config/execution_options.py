"""`ExecutionOptions`. The command line imports this module at start-up, so it must stay light."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from bpexp.errors import InputError
from bpexp.i18n import translate


@dataclass(frozen=True)
class ExecutionOptions:
    """Where a sweep trains, saves and logs. No result depends on these settings."""

    out: str = "runs"
    jobs: int | None = None  # None is every core
    cluster: str | None = None
    track: bool = True

    @property
    def output_directory(self) -> Path:
        return Path(self.out).expanduser()

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> ExecutionOptions:
        """Validate and convert the execution options among `settings`, and ignore any other key."""
        from bpexp.common.settings import build_settings

        options = build_settings(cls, {key: settings[key] for key in _EXECUTION_KEYS if key in settings})
        if options.jobs is not None and options.jobs < 1:
            raise InputError(
                translate("jobs={value} is not valid: it takes an integer, 1 or more.", value=options.jobs)
            )
        return options

    @classmethod
    def extract_from_arguments(cls, arguments: Sequence[str]) -> tuple[ExecutionOptions, list[str]]:
        """Return the options that the `key=value` `arguments` set, and the remaining arguments."""
        settings = {}
        remaining_arguments = []
        for argument in arguments:
            key, _, value = argument.partition("=")
            if key in _EXECUTION_KEYS:
                settings[key] = value
            else:
                remaining_arguments.append(argument)
        return cls.from_settings(settings), remaining_arguments


_EXECUTION_KEYS = tuple(field.name for field in fields(ExecutionOptions))
