"""The state of a git working tree. hatch_build.py runs this file, so it imports only the standard library."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BUILD_STATE_FILE_NAME = "git_state.json"  # in the package directory of a wheel or an sdist
PACKAGE_PATHSPECS = ("bpexp", "conf")  # the part of bpexp's repository that is installed

_TIMEOUT_SECONDS = 20
# A git hook sets these, and they would apply to every repository that is read.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_URL_PATTERN = r"(?P<scheme>https?|ssh|git)://([^/]*@)?(?P<host>[\w.-]+(:\d+)?)/(?P<path>[^?#@]*)([?#][^@]*)?"
# As in git@example.org:lab/study.git. A single letter before the colon is a Windows drive.
_SCP_ADDRESS_PATTERN = r"(?!file:)([^/]*@)?(?P<host>[\w.-]{2,}):/?(?P<path>[\w~][\w.~/-]*)"


@dataclass(frozen=True)
class GitState:
    commit: str | None  # None before the first commit
    is_dirty: bool  # whether a file is modified, staged or untracked
    branch: str | None = None  # None if HEAD is detached
    remote_url: str | None = None  # from `sanitise_remote_url`


def find_working_tree(directory: Path) -> Path | None:
    """Return the root of the working tree that contains the absolute `directory`, without running git."""
    return next((path for path in (directory, *directory.parents) if os.path.exists(path / ".git")), None)  # noqa: PTH110


def run_git(root: Path, *arguments: str) -> str:
    """Return the output of a git command. Raise `OSError` or `subprocess.SubprocessError` if it fails."""
    process = subprocess.run(
        ["git", "--no-optional-locks", "-C", root, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=_TIMEOUT_SECONDS,
        env={name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    return process.stdout.decode(errors="replace")


def read_status(root: Path, *pathspecs: str) -> tuple[str | None, str | None, list[str]]:
    """Return the commit, the branch, and the changed and untracked files as POSIX paths below `root`."""
    options = ("--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
    entries = run_git(root, "status", "-z", *options, "--", *pathspecs).split("\0")[:-1]
    headers = dict(entry[2:].split(" ", 1) for entry in entries if entry.startswith("# "))
    commit = headers["branch.oid"]
    branch = headers["branch.head"]
    return (
        None if commit == "(initial)" else commit,
        None if branch == "(detached)" else branch,
        list(_iter_changed_paths(entries)),
    )


def _iter_changed_paths(status_entries: list[str]) -> Iterator[str]:
    field_count_by_kind = {"?": 1, "1": 8, "u": 10}  # before the path: untracked, changed and unmerged
    for entry in status_entries:
        if field_count := field_count_by_kind.get(entry[0]):
            yield entry.split(" ", field_count)[-1]


def read_checkout_state(root: Path) -> GitState | None:
    """Return the state of bpexp's own source in the checkout `root`, or None if git cannot provide it."""
    if not (root / ".git").exists():  # git would report a repository above `root`, which is the user's
        return None
    try:
        commit, _, changed_paths = read_status(root, *PACKAGE_PATHSPECS)
    except OSError, subprocess.SubprocessError:
        return None
    return GitState(commit, is_dirty=bool(changed_paths))


def read_remote_url(root: Path) -> str | None:
    """Return the sanitised URL of the remote "origin", or None if there is none."""
    try:
        return sanitise_remote_url(run_git(root, "config", "--get", "remote.origin.url").strip())
    except OSError, subprocess.SubprocessError:
        return None


def sanitise_remote_url(url: str) -> str | None:
    """Return `url` without user name, password or query. Return None for a local path or an unknown form."""
    match = re.fullmatch(_URL_PATTERN, url) or re.fullmatch(_SCP_ADDRESS_PATTERN, url)
    if not match:
        return None
    return f"{match.groupdict().get('scheme', 'ssh')}://{match['host']}/{match['path']}"
