"""The user's files that a sweep reads. They are recorded where they are opened, so that none is missed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class SourceFile:
    """A file that no output may replace. A sweep of format 1 or 2 knows only `name`."""

    name: str  # without a directory; if there is no `path`, it may hold the wildcards * and ?
    path: Path | None = None  # absolute, with symlinks resolved
    size: int | None = None  # in bytes
    sha256: str | None = None


_collected_files: ContextVar[list[SourceFile] | None] = ContextVar("collected_files", default=None)


@contextmanager
def collect_source_files() -> Iterator[list[SourceFile]]:
    """Yield a list that receives each file that the block passes to `record_source_file`."""
    source_files: list[SourceFile] = []
    token = _collected_files.set(source_files)
    try:
        yield source_files
    finally:
        _collected_files.reset(token)


def record_source_file(path: Path) -> None:
    """Record that `path` is read. This has no effect outside `collect_source_files`."""
    source_files = _collected_files.get()
    if source_files is None:
        return
    with suppress(OSError):  # the caller reports a file that it cannot read
        path = path.resolve()
        source_files.append(SourceFile(path.name, path, path.stat().st_size, compute_sha256(path)))


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
