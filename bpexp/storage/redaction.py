"""The view of a sweep that may leave this machine: it quotes no cell, local directory or host.

A tracking server and the redacted report read a sweep only through `RedactedSweep`.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from bpexp.common.files import read_json
from bpexp.config.sweep_labels import is_label_key
from bpexp.data.dataset import Dataset, Schema
from bpexp.data.decisions import Decision, DecisionKind, format_notes
from bpexp.data.splits import SplitPlan
from bpexp.i18n import join_messages
from bpexp.storage.migrations import clear_model_notes
from bpexp.storage.schema import COMPONENT_FILE, MODEL_FORMAT_VERSION, ModelFile, SweepFile
from bpexp.storage.serialisation import deserialise_record, report_malformed_content, serialise_record
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan

_PATH_SEPARATOR_PATTERN = r"[/\\]"  # of any system, because a sweep can be moved
_LOCATION_KEYS = ("out", "cluster")  # they name a directory and a host, and change no result
_DIRECTORY_PLACEHOLDER = "DIR"


class RedactedSweep(SweepDirectory):
    """A read-only view of `original`, with a redacted plan, schema and summary."""

    def __init__(self, original: SweepDirectory) -> None:
        super().__init__(original.path)
        self._original = original

    @property
    def display_path(self) -> Path:
        return Path(self.name)

    @cached_property
    def plan(self) -> SweepPlan:
        plan = self._original.plan
        redacted_plan = replace(
            plan,
            command=_redact_command(plan.command),
            overrides={key: _redact_expression(key, text) for key, text in plan.overrides.items()},
            config_directory=None,
            decisions=_redact_decisions(plan.decisions),
        )
        return self._shorten_setting_paths(redacted_plan)

    def reload_plan(self) -> SweepPlan:
        self._original.reload_plan()
        return super().reload_plan()

    @cached_property
    def schema(self) -> Schema:
        schema = self._original.schema
        return replace(schema, decisions=_redact_decisions(schema.decisions))

    @cached_property
    def dataset(self) -> Dataset:
        return replace(self._original.dataset, schema=self.schema)

    @cached_property
    def splits(self) -> SplitPlan:
        return self._original.splits

    @property
    def has_path_in_labels(self) -> bool:
        """Whether a swept value is a path, which the original's figures then show."""
        configuration_pairs = zip(self.plan.configurations, self._original.plan.configurations, strict=True)
        return any(redacted.label != original.label for redacted, original in configuration_pairs)

    def load_summary(self) -> Summary:
        summary = self._original.load_summary()
        data = summary.data | {
            "notes": [note.render("en") for note in format_notes(self.decisions)],
            "decisions": [decision.describe() for decision in self.decisions],
        }
        error_types = {
            index: join_messages(_extract_error_type(message.render("en")))
            for index, message in summary.failure_messages.items()
        }
        return self._shorten_setting_paths(replace(summary, data=data, failure_messages=error_types))

    def build_artifacts(self) -> dict[str, bytes]:
        """Return the content of each file that may be sent, apart from the model, by its artifact path.

        A sweep of an earlier release has no redacted report until its report is written again.
        """
        source_paths = {
            SweepFile.TRIALS.value: self.path / SweepFile.TRIALS,
            SweepFile.REPORT.value: self.path / SweepFile.REDACTED_REPORT,
        }
        artifacts = {name: path.read_bytes() for name, path in source_paths.items() if is_regular_file(path)}
        artifacts[SweepFile.SUMMARY.value] = _encode_json(serialise_record(self.load_summary()))
        if SweepFile.TRIALS in artifacts:
            trials_text = artifacts[SweepFile.TRIALS].decode(errors="replace")
            artifacts[SweepFile.TRIALS] = _shorten_paths(trials_text, self._setting_paths).encode()
        return artifacts

    @cached_property
    def _setting_paths(self) -> list[str]:
        """The values of plug-in options that are paths, longest first. No built-in setting has a slash."""
        plan = self._original.plan
        settings = [configuration.config.to_flat_settings() for configuration in plan.configurations]
        settings += [plugin.options for plugin in plan.plugins]
        texts = {value for values in settings for value in values.values() if isinstance(value, str)}
        paths = [text for text in texts if re.search(_PATH_SEPARATOR_PATTERN, text)]
        return sorted(paths, key=len, reverse=True)

    def _shorten_setting_paths[T](self, record: T) -> T:
        """Return `record` with each of `_setting_paths` reduced to its file name, in every string."""
        if not self._setting_paths:
            return record
        return deserialise_record(_shorten_paths(serialise_record(record), self._setting_paths), type(record))


def read_model_files(model_directory: Path) -> dict[str, bytes]:
    """Return the model's own files by relative path, without earlier releases' notes, which quote cells.

    The result is empty if there is no model.json.
    """
    record_path = model_directory / ModelFile.RECORD
    if not is_regular_file(record_path):
        return {}
    component_paths = sorted(model_directory.glob(COMPONENT_FILE.format(index="[0-9]*")))
    files = {
        path.relative_to(model_directory).as_posix(): path.read_bytes()
        for path in (*(model_directory / name for name in ModelFile), *component_paths)
        if is_regular_file(path)
    }
    with report_malformed_content(record_path):
        record = clear_model_notes(read_json(record_path, dict, MODEL_FORMAT_VERSION))
    return files | {ModelFile.RECORD.value: _encode_json(record)}


def is_regular_file(path: Path) -> bool:
    """Return whether `path` is a file that involves no symlink, which could expose any other file."""
    return path.is_file() and path.resolve() == path


def _redact_decisions(decisions: Iterable[Decision]) -> tuple[Decision, ...]:
    """Keep only the evidence: an override may name a cell or a path, and so may a note of format 1 or 2."""
    return tuple(
        replace(decision, override=(), examples=())
        for decision in decisions
        if decision.kind is not DecisionKind.NOTE
    )


def _redact_command(arguments: Iterable[str]) -> tuple[str, ...]:
    """Return `arguments` without the `_LOCATION_KEYS`, and with each path reduced to its file name."""
    redacted_arguments: list[str] = []
    for argument in arguments:
        prefixed_key, separator, expression = argument.partition("=")
        key = prefixed_key.strip().lstrip("+")
        if redacted_arguments[-1:] == ["--config-dir"]:
            redacted_arguments.append(_DIRECTORY_PLACEHOLDER)
        elif not separator:
            redacted_arguments.append(_extract_file_name(argument))
        elif key not in _LOCATION_KEYS:
            redacted_arguments.append(f"{prefixed_key}={_redact_expression(key, expression)}")
    return tuple(redacted_arguments)


def _redact_expression(key: str, expression: str) -> str:
    if key in _LOCATION_KEYS:
        return ""
    is_column_setting = key.startswith("data.") and not key.endswith("path")  # such as "Flow (m3/h)"
    return expression if is_column_setting or is_label_key(key) else _extract_file_name(expression)


def _extract_file_name(text: str) -> str:
    """Return the last component of `text` if it is a path, which may be quoted; else `text`."""
    if not re.search(_PATH_SEPARATOR_PATTERN, text):
        return text
    return re.split(_PATH_SEPARATOR_PATTERN, text.rstrip(" '\"/\\"))[-1]


def _shorten_paths(stored: Any, paths: list[str]) -> Any:
    """Return the JSON value `stored` with each of `paths` replaced by its file name, recursively."""
    if isinstance(stored, dict):
        return {key: _shorten_paths(item, paths) for key, item in stored.items()}
    if isinstance(stored, list):
        return [_shorten_paths(item, paths) for item in stored]
    if isinstance(stored, str):
        for path in paths:
            stored = stored.replace(path, _extract_file_name(path))
    return stored


def _extract_error_type(failure_message: str) -> str:
    """Return the name of the exception. The rest of its message is arbitrary, and may quote anything."""
    error_type = re.match(r"[A-Z]\w*(?=:|$)", failure_message)
    return error_type[0] if error_type else "PluginError"  # the only error that is stored without its name


def _encode_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"
