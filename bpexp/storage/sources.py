"""sources.json: the user's files that a sweep read. It is never exported or sent to a tracking server."""

import os
from collections.abc import Iterable
from pathlib import Path

from bpexp.common.files import read_json, write_json
from bpexp.common.source_files import SourceFile
from bpexp.common.strings import replace_surrogates
from bpexp.storage.schema import SourceEntry, SourceList, SweepFile


def write_source_files(sweep_path: Path, source_files: Iterable[SourceFile]) -> None:
    """Write sources.json. Paths are relative to `sweep_path`, so they survive a move of the whole project."""
    entries = [
        SourceEntry(
            name=replace_surrogates(source.name),
            path=_format_relative_path(source.path, sweep_path) if source.path else None,
            size=source.size,
            sha256=source.sha256,
        )
        for source in dict.fromkeys(source_files)
    ]
    write_json(sweep_path / SweepFile.SOURCES, SourceList(entries))


def read_source_files(sweep_path: Path) -> list[SourceFile]:
    """Read sources.json. Raise `CorruptFileError` if it is missing or damaged."""
    return [
        SourceFile(
            name=entry.name,
            path=Path(os.path.normpath(sweep_path / entry.path)) if entry.path else None,
            size=entry.size,
            sha256=entry.sha256,
        )
        for entry in read_json(sweep_path / SweepFile.SOURCES, SourceList).files
    ]


def _format_relative_path(path: Path, sweep_path: Path) -> str:
    if path.anchor == sweep_path.anchor:  # no relative path leads to another Windows drive
        path = path.relative_to(sweep_path, walk_up=True)
    return replace_surrogates(path.as_posix())
