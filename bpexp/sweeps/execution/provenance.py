"""Collection of a new sweep's `Provenance`."""

import os
import re
import subprocess
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from bpexp.common.git import (
    BUILD_STATE_FILE_NAME,
    GitState,
    find_working_tree,
    read_checkout_state,
    read_remote_url,
    read_status,
)
from bpexp.common.log import get_logger
from bpexp.common.strings import replace_surrogates
from bpexp.data.dataset import Dataset
from bpexp.i18n import translate
from bpexp.storage.lookup import is_sweep_directory
from bpexp.storage.provenance import Provenance, compute_data_sha256
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.tracking.environment import DATABASE_FILE_NAME, get_configured_tracking_uri

logger = get_logger(__name__)

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[2]
# What running a sweep creates in any directory: a plug-in's bytecode, and the stores of `mlflow server`.
_GENERATED_NAMES = ("__pycache__", "mlruns", "mlartifacts")
# The entries of an output directory, apart from the sweeps and the store.
_OUTPUT_ENTRY_PATTERN = r"\.locks|\.jobs|\.draft-.*|comparisons|frames|uploads"
_STORE_SUFFIX_PATTERN = r"(-artifacts|-journal|-wal|-shm|\.backup-\w+)$"  # after the database's name


def record_provenance(
    plans: Sequence[SweepPlan], datasets: Iterable[Dataset], output_directory: Path
) -> list[SweepPlan]:
    """Return the `plans` of one command, each with the current git states and the hash of its data set.

    A plan without a `name` gets MLFLOW_EXPERIMENT_NAME, so that logging it later needs no environment.
    """
    default_name = replace_surrogates(os.environ.get("MLFLOW_EXPERIMENT_NAME", "")).strip() or None
    git = read_user_git_state(plans[0].config_directory, output_directory)
    bpexp_git = read_package_git_state(_PACKAGE_DIRECTORY)
    return [
        replace(
            plan,
            experiment_name=plan.experiment_name or default_name,
            provenance=Provenance(git, bpexp_git, compute_data_sha256(dataset)),
        )
        for plan, dataset in zip(plans, datasets, strict=True)
    ]


def read_user_git_state(config_directory: str | None, output_directory: Path) -> GitState | None:
    """Return the state of the repository of the working directory or, failing that, of `config_directory`."""
    root = find_working_tree(Path.cwd())
    if root is None and config_directory:
        root = find_working_tree(Path(config_directory).resolve())
    if root is None:
        return None
    try:
        commit, branch, changed_paths = read_status(root)
    except OSError:  # git is not installed
        return None
    except subprocess.SubprocessError:
        logger.warning(translate("`git status` failed in {path}, so no commit is recorded.", path=root))
        return None
    is_dirty = _includes_user_file(root, changed_paths, output_directory.resolve())
    return GitState(commit, is_dirty, branch, read_remote_url(root))


@cache  # the code of a running process does not change
def read_package_git_state(package_directory: Path) -> GitState | None:
    """Return the state of bpexp's source: as its build recorded it, or else that of its own checkout."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((package_directory / BUILD_STATE_FILE_NAME).read_bytes(), type=GitState)
    root = package_directory.parent
    with suppress(OSError, KeyError, ValueError):  # the package was copied into the user's project
        if tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["name"] == "bpexp":
            return read_checkout_state(root)
    return None


def _includes_user_file(root: Path, relative_paths: Iterable[str], output_directory: Path) -> bool:
    """Return whether any of `relative_paths` is not an output of this sweep or of an earlier one."""
    output_prefix = "/"  # of the last output that was found, so that its other files are skipped
    for relative_path in relative_paths:
        if relative_path.startswith(output_prefix):
            continue
        entry = root
        for name in relative_path.split("/"):
            entry /= name
            if _is_output_entry(entry, output_directory):
                output_prefix = f"{entry.relative_to(root).as_posix()}/"
                break
        else:
            return True
    return False


def _is_output_entry(path: Path, output_directory: Path) -> bool:
    """Return whether `path` is a file or directory that bpexp or MLflow generates."""
    if path.name in _GENERATED_NAMES or is_sweep_directory(path):
        return True
    if re.fullmatch(_OUTPUT_ENTRY_PATTERN, path.name):
        return path.parent == output_directory or any(map(is_sweep_directory, path.parent.glob("*")))
    store_name = re.sub(_STORE_SUFFIX_PATTERN, "", path.name)
    tracking_uri = get_configured_tracking_uri() or ""
    is_configured_store = tracking_uri.startswith("sqlite:") and tracking_uri.endswith(f"/{store_name}")
    return store_name == DATABASE_FILE_NAME or is_configured_store
