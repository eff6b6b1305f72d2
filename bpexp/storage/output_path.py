"""Validation of a command's output path, so that it replaces no file that a sweep read or stored."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from bpexp.common.source_files import SourceFile, compute_sha256
from bpexp.errors import InputError
from bpexp.i18n import Message, join_messages, translate
from bpexp.io.writers.destination import validate_writable_path
from bpexp.storage.lookup import is_sweep_directory
from bpexp.storage.schema import SweepFile
from bpexp.storage.sweep_directory import SweepDirectory

_SQLITE_SIGNATURE = b"SQLite format 3\0"
_ARTIFACT_DIRECTORY_SUFFIX = "-artifacts"  # after the name of an MLflow database
_MLFLOW_DIRECTORY_NAMES = ("mlruns", "mlartifacts")  # the defaults of MLflow's file store and server
_SWEEP_ENTRY_NAMES = frozenset(SweepFile)


def validate_output_path(
    output_path: Path, suffixes: Sequence[str], sweep: SweepDirectory | Path, *input_paths: Path | None
) -> None:
    """Raise `InputError` if `output_path` is not writable, or would replace a file that must be kept.

    `input_paths` are the files that the command reads in addition to `sweep`. For a model that has no sweep,
    `sweep` is the output directory.
    """
    ProtectedFiles(sweep, filter(None, input_paths)).validate_output(output_path)
    validate_writable_path(output_path, suffixes)


class ProtectedFiles:
    """The command's `input_paths`, and what `sweep` and the other sweeps in its directory read or stored."""

    def __init__(self, sweep: SweepDirectory | Path, input_paths: Iterable[Path] = ()) -> None:
        self._sweeps = [] if isinstance(sweep, Path) else [sweep]
        self._output_directory = sweep if isinstance(sweep, Path) else sweep.path.parent
        self._input_paths = [path.expanduser() for path in input_paths]

    def validate_output(self, output_path: Path) -> None:
        """Raise `InputError` if `output_path` is a protected file, under any spelling or through any link."""
        try:
            reason = self._describe_conflict(output_path)
        except OSError, ValueError:
            return  # an invalid path is no protected file, and writing it reports the error
        if reason:
            advice = translate("Give the output another name.")
            raise InputError(join_messages(reason, advice))

    def _describe_conflict(self, path: Path) -> Message | None:
        # A symlink is checked both where it is and where it leads.
        locations = {path.resolve(), path.parent.resolve() / path.name}
        exists = path.is_file()
        if exists and path.stat().st_nlink > 1:
            locations.update(self._find_hard_links(path))
        if any(map(_is_sweep_entry, locations)):
            return translate("{path} is one of a sweep's own files.", path=path)
        if any(map(_is_in_tracking_store, locations)):
            return translate("{path} belongs to the MLflow store.", path=path)
        if not exists:
            return None
        if any(_is_same_file(path, input_path) for input_path in self._input_paths):
            return translate("{path} is the file being read.", path=path)
        for sweep_name, source_files in self._source_files_by_sweep.items():
            if _matches_any_source(path, source_files):
                return translate("{path} is a file that the sweep {sweep} read.", path=path, sweep=sweep_name)
        return None

    @cached_property
    def _source_files_by_sweep(self) -> dict[str, list[SourceFile]]:
        sibling_paths = filter(is_sweep_directory, self._output_directory.glob("[!.]*"))
        source_files_by_sweep = {sweep.name: sweep.load_source_files() for sweep in self._sweeps}
        for sibling in map(SweepDirectory, sibling_paths):
            if sibling.name not in source_files_by_sweep:
                with suppress(InputError):  # its plan is damaged, or has a newer format
                    source_files_by_sweep[sibling.name] = sibling.load_source_files()
        return source_files_by_sweep

    def _find_hard_links(self, path: Path) -> Iterator[Path]:
        """Yield the other names of `path` in the sweeps' output directory."""
        return (other for other in self._output_directory.rglob("*") if _is_same_file(path, other))


def _is_sweep_entry(path: Path) -> bool:
    """Return whether bpexp writes `path` in a sweep directory. The user may keep other files there."""
    return any(
        entry.name.casefold() in _SWEEP_ENTRY_NAMES and is_sweep_directory(entry.parent)
        for entry in (path, *path.parents)
    )


def _is_in_tracking_store(path: Path) -> bool:
    for directory in path.parents:
        if directory.name in _MLFLOW_DIRECTORY_NAMES and path.is_file() and "artifacts" in path.parts:
            return True
        database_name = directory.name.removesuffix(_ARTIFACT_DIRECTORY_SUFFIX)
        if database_name != directory.name and _is_sqlite_database(directory.parent / database_name):
            return True
    return _is_sqlite_database(path)


def _is_sqlite_database(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_SQLITE_SIGNATURE)) == _SQLITE_SIGNATURE
    return False


def _matches_any_source(path: Path, source_files: Iterable[SourceFile]) -> bool:
    """Return whether the existing file `path` is one of `source_files`, even if that was moved or edited.

    The name alone decides only for a source that is no longer where it was read, or has no recorded path.
    """
    size = path.stat().st_size
    names = (path.name, path.resolve().name)
    get_sha256 = cache(compute_sha256)
    for source in source_files:
        if size and size == source.size and get_sha256(path) == source.sha256:
            return True
        if source.path and source.path.exists():
            if _is_same_file(path, source.path):
                return True
        elif any(_matches_name(name, source.name) for name in names):
            return True
    return False


def _matches_name(name: str, pattern: str) -> bool:
    """Match `name` against `pattern`, in which only * and ? are wildcards. Case is ignored, as on Windows."""
    expression = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return bool(re.fullmatch(expression, name, re.IGNORECASE))


def _is_same_file(path: Path, other_path: Path) -> bool:
    try:
        return path.samefile(other_path)
    except OSError, ValueError:
        return False
