"""Lookup of existing sweeps in an output directory. Nothing here writes."""

import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

from bpexp.common.files import read_json
from bpexp.errors import InputError, format_suggestion
from bpexp.i18n import translate
from bpexp.storage.schema import PlanHeader, SweepFile
from bpexp.storage.sweep_directory import TIMESTAMP_FORMAT, SweepDirectory, sanitise_sweep_name

_TIMESTAMP_LENGTH = len("20270105-210330")
_MAX_SUGGESTED_SWEEPS = 4


def find_sweep(run: str | Path, output_directory: Path) -> SweepDirectory:
    """Return the sweep that `run` names.

    `run` is a path, a directory name, the end of a name (the newest match is used), or "latest".
    Raise `InputError` if there is none, or if its plan is damaged or has a newer format.
    """
    paths = (Path(run).expanduser(), output_directory / run)
    path = next(filter(is_sweep_directory, paths), None)
    directory = SweepDirectory(path) if path else _find_newest_match(run, output_directory)
    _ = directory.plan  # validates it, even for commands that would not read it
    return directory


def list_sweep_directories(output_directory: Path) -> list[SweepDirectory]:
    """Return the sweeps, oldest first. Damaged ones are included, so "latest" never means an older sweep."""
    paths = filter(is_sweep_directory, output_directory.glob("[!.]*"))
    sorted_paths = sorted(paths, key=lambda path: (_get_creation_time(path), path))
    return [SweepDirectory(path) for path in sorted_paths]


def list_sweeps_in_batch(directory: SweepDirectory) -> list[SweepDirectory]:
    """Return all the sweeps of the command that created `directory`, in that command's order."""
    batch_id = directory.plan.batch
    if batch_id is None:
        return [directory]
    siblings = list_sweep_directories(directory.path.parent)
    return [sibling for sibling in siblings if _get_batch_id(sibling.path) == batch_id] or [directory]


def _find_newest_match(run: str | Path, output_directory: Path) -> SweepDirectory:
    """Return the newest sweep whose name ends in `run`, or the newest of all for "latest"."""
    newest_first = list_sweep_directories(output_directory)[::-1]
    if not newest_first:
        raise InputError(
            translate(
                "There is no sweep {run}, and {directory} holds none. "
                "Give a sweep's directory, or out=DIRECTORY.",
                run=run,
                directory=output_directory,
            )
        )
    name_pattern = rf".*-({re.escape(str(run))}|{sanitise_sweep_name(str(run))})(-\d+)?"
    for directory in newest_first:
        if run == "latest" or re.fullmatch(name_pattern, directory.name):
            return directory
    choices = ["latest", *(directory.name for directory in newest_first)]
    raise InputError(
        translate(
            "There is no sweep {run} in {directory}. {suggestion}",
            run=run,
            directory=output_directory,
            suggestion=format_suggestion(str(run), choices, max_choices=_MAX_SUGGESTED_SWEEPS),
        )
    )


def is_sweep_directory(path: Path) -> bool:
    """Either file identifies a sweep, so one that has lost its plan is still recognised."""
    return any(os.path.isfile(path / name) for name in (SweepFile.PLAN, SweepFile.SPLITS))  # noqa: PTH113


def _read_plan_header(sweep_path: Path) -> PlanHeader | None:
    """Return the header of a plan of any format, or None if it is unreadable."""
    try:
        return read_json(sweep_path / SweepFile.PLAN, PlanHeader, max_format_version=sys.maxsize)
    except InputError:
        return None


def _get_creation_time(sweep_path: Path) -> float:
    """Return seconds since the epoch: from the plan, else the directory's name, else its mtime."""
    if header := _read_plan_header(sweep_path):
        return header.created
    with suppress(ValueError, OverflowError):
        timestamp = time.strptime(sweep_path.name[:_TIMESTAMP_LENGTH], TIMESTAMP_FORMAT)
        return time.mktime(timestamp) + 1  # the end of that second
    return sweep_path.stat().st_mtime


def _get_batch_id(sweep_path: Path) -> str | None:
    header = _read_plan_header(sweep_path)
    return header.batch if header else None
