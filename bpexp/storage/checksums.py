"""checksums.json: the SHA-256 of each file of a sweep directory, as bpexp last wrote it.

The .npz files are not listed. Each of their arrays has a CRC-32, which is replaced atomically with it.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bpexp.common.files import read_json, write_json
from bpexp.common.source_files import compute_sha256
from bpexp.errors import InputError
from bpexp.storage.schema import ChecksumList, SweepFile


def read_checksums(sweep_path: Path) -> dict[str, str]:
    """Return the digests by relative POSIX path; none if checksums.json is missing or damaged."""
    try:
        return read_json(sweep_path / SweepFile.CHECKSUMS, ChecksumList).sha256
    except InputError:
        return {}


def update_checksums(sweep_path: Path, names: Iterable[str]) -> None:
    """Record the current content of the files `names`, and forget those of them that do not exist.

    If the process dies between writing a file and this call, `resume` merely writes that file again.
    """
    checksums = read_checksums(sweep_path)
    for name in map(str, names):
        checksums.pop(name, None)
        if not name.endswith(".npz"):
            with suppress(OSError):
                checksums[name] = compute_sha256(sweep_path / name)
    _write_checksums(sweep_path, checksums)


def remove_checksum(sweep_path: Path, name: str) -> None:
    """Forget the file `name` before it is rewritten, if `resume` could not repair a mismatch."""
    checksums = read_checksums(sweep_path)
    checksums.pop(name, None)
    _write_checksums(sweep_path, checksums)


def _write_checksums(sweep_path: Path, checksums: dict[str, str]) -> None:
    with suppress(PermissionError):  # another program has locked it, which `resume` treats as a kill
        write_json(sweep_path / SweepFile.CHECKSUMS, ChecksumList(dict(sorted(checksums.items()))))
