"""Verification of every file of a sweep directory, and removal of those that `resume` must rebuild."""

import io
import shutil
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bpexp.common.log import get_logger
from bpexp.common.source_files import compute_sha256
from bpexp.common.strings import make_unique_name
from bpexp.errors import CorruptFileError
from bpexp.i18n import translate
from bpexp.storage.checksums import read_checksums, update_checksums
from bpexp.storage.schema import RESULT_FILE_GLOB, ModelFile, SweepFile
from bpexp.storage.sources import write_source_files
from bpexp.storage.sweep_directory import INPUT_FILE_ADVICE, SweepDirectory

logger = get_logger(__name__)

_INPUT_FILES = (SweepFile.PLAN, SweepFile.DATASET_SCHEMA, SweepFile.DATASET, SweepFile.SPLITS)
_REPORT_ENTRIES = (
    SweepFile.REPORT,
    SweepFile.REDACTED_REPORT,
    SweepFile.REPORT_OPTIONS,
    SweepFile.REPORT_TABLES,
    SweepFile.FIGURES,
)
# A user may edit these on purpose. Nothing else is computed from them.
_EDITABLE_ENTRIES = (SweepFile.TRIALS, SweepFile.REPORT, SweepFile.REPORT_TABLES, SweepFile.FIGURES)
_OTHER_DERIVED_ENTRIES = (SweepFile.SUMMARY, SweepFile.TEST_PREDICTIONS, SweepFile.MODEL, SweepFile.SOURCES)
_ZIP_SUFFIXES = (".npz", ".xlsx", ".zip")
_TEXT_SUFFIXES = ("", ".csv", ".html", ".json", ".py", ".svg", ".txt", ".yaml")
_PDF_DAMAGE_MARKER = bytes(64)  # compressed streams hold single zero bytes, but no runs of them


@dataclass(frozen=True)
class SweepDamage:
    """The files of a sweep that differ from what bpexp wrote, by relative POSIX path."""

    names: tuple[str, ...] = ()

    def includes(self, *entries: str) -> bool:
        """Return whether one of the files or directories `entries` is affected."""
        return any(_is_within(name, *entries) for name in self.names)

    @property
    def affects_report(self) -> bool:
        return self.includes(*_REPORT_ENTRIES)


def verify_sweep(directory: SweepDirectory) -> SweepDamage:
    """Return the damage that `resume` can repair. Nothing is written.

    Raise `CorruptFileError` if the plan, the data or the splits are damaged. A file with no recorded
    checksum, as in formats 1 and 2, is verified by its structure.
    """
    checksums = read_checksums(directory.path)
    _ = directory.dataset, directory.splits  # loading them validates their content
    for name in _INPUT_FILES:
        if not _is_intact(directory.path / name, checksums.get(name)):
            raise CorruptFileError(
                translate(
                    "{path} does not match its checksum. {advice} "
                    "If you edited it on purpose, delete {checksums}.",
                    path=directory.display_path / name,
                    advice=INPUT_FILE_ADVICE,
                    checksums=SweepFile.CHECKSUMS,
                )
            )
    names = _list_derived_files(directory, checksums)
    return SweepDamage(
        tuple(name for name in names if not _is_intact(directory.path / name, checksums.get(name)))
    )


def remove_damaged_files(directory: SweepDirectory, damage: SweepDamage) -> None:
    """Delete the files in `damage`. One that may be a deliberate edit is first copied to edited/.

    The caller must hold the lock.
    """
    if damage.affects_report:  # an older sweep's options are inferred from the files that are deleted below
        directory.save_report_options(directory.load_report_options())
    for name in damage.names:
        path = directory.path / name
        if name == SweepFile.SOURCES:
            write_source_files(directory.path, directory.load_source_files())
            continue
        if name == SweepFile.REPORT_OPTIONS or not path.exists():
            continue
        if _is_within(name, *_EDITABLE_ENTRIES) and _is_well_formed(path):
            _copy_edited_file(directory, name)
        else:
            logger.warning(translate("{name} is damaged, and is rebuilt.", name=name))
        with suppress(PermissionError):  # it is open in Excel, which the attempt to rewrite it reports
            path.unlink()
    # The checksum of a report file stays until it is rewritten, so an interrupted repair is detected again.
    if damage.includes(SweepFile.SOURCES):
        update_checksums(directory.path, [SweepFile.SOURCES])


def record_missing_checksums(directory: SweepDirectory) -> None:
    """Record the files that have no checksum yet, and forget deleted ones. All must have been verified."""
    checksums = read_checksums(directory.path)
    names = [
        name
        for name in (*_INPUT_FILES, *_list_derived_files(directory, checksums))
        if not name.endswith(".npz")
        and (name in checksums) != (directory.path / name).exists()
        # The report records its own figures. Any other is the user's, or is rewritten by `optimise`.
        and (name in checksums or not _is_within(name, SweepFile.FIGURES))
    ]
    if names:
        update_checksums(directory.path, names)


def _list_derived_files(directory: SweepDirectory, checksums: dict[str, str]) -> list[str]:
    """Return the names of the derived files that exist or have a checksum."""
    root = directory.path
    entries = (*_OTHER_DERIVED_ENTRIES, SweepFile.TRIALS, *_REPORT_ENTRIES)
    paths = [
        *(root / entry for entry in entries),
        *map(directory.get_result_path, directory.list_finished_indices()),
        *(root / SweepFile.RUNGS).glob(f"*/{RESULT_FILE_GLOB}"),
        *(root / SweepFile.MODEL / name for name in ModelFile),
        *(root / SweepFile.MODEL).glob("*.npz"),
        *(
            path
            for suffix in ("png", "svg", "csv", "pdf")
            for path in root.glob(f"{SweepFile.FIGURES}/*.{suffix}")
        ),
    ]
    # The sweep may be untrusted, so neither a symlink nor a recorded name may select a file outside it.
    existing_names = [
        path.relative_to(root).as_posix() for path in paths if path.is_file() and path.resolve() == path
    ]
    missing_names = [name for name in checksums if _is_within(name, *entries) and not (root / name).exists()]
    return sorted({*existing_names, *missing_names})


def _is_within(name: str, *entries: str) -> bool:
    return any(PurePosixPath(name).is_relative_to(entry) for entry in entries)


def _is_intact(path: Path, expected_sha256: str | None) -> bool:
    try:
        return compute_sha256(path) == expected_sha256 if expected_sha256 else _is_well_formed(path)
    except PermissionError:
        return True  # a locked file is not evidence of damage
    except OSError:
        return False


def _is_well_formed(path: Path) -> bool:
    """Return whether `path` passes its format's checks: the CRCs of a zip or PNG, or no NUL in text."""
    content = path.read_bytes()
    if path.suffix in _TEXT_SUFFIXES:
        return bool(content) and b"\0" not in content
    if path.suffix == ".pdf":
        return content.rstrip().endswith(b"%%EOF") and _PDF_DAMAGE_MARKER not in content
    try:
        if path.suffix in _ZIP_SUFFIXES:
            archive = zipfile.ZipFile(io.BytesIO(content))
            return bool(archive.namelist()) and archive.testzip() is None
        from PIL import Image

        Image.open(io.BytesIO(content), formats=["PNG"]).verify()
    except MemoryError:
        raise
    except Exception:  # each decoder has its own errors
        return False
    return True


def _copy_edited_file(directory: SweepDirectory, name: str) -> None:
    path = directory.path / name
    backup_directory = directory.path / SweepFile.EDITED
    backup_directory.mkdir(exist_ok=True)
    stem = make_unique_name(path.stem, [backup.stem for backup in backup_directory.glob(f"*{path.suffix}")])
    backup_path = shutil.copy2(path, backup_directory / f"{stem}{path.suffix}")
    logger.warning(
        translate(
            "{name} was changed, and is rebuilt. The changed version is kept as {backup}.",
            name=name,
            backup=Path(backup_path).relative_to(directory.path).as_posix(),
        )
    )
