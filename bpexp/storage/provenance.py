"""`Provenance`: the code and the data that a sweep was run with."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np

from bpexp.common.git import GitState
from bpexp.data.dataset import Dataset
from bpexp.i18n import Message, Translatable, translate

SHORT_DIGEST_LENGTH = 12  # of a commit or a hash in a message

_HASH_BLOCK_ROW_COUNT = 4096  # bounds the memory of the canonical copy


@dataclass(frozen=True)
class Provenance:
    """Every field is None in a sweep of format 1 or 2. bpexp's version is in `SweepPlan.environment`."""

    git: GitState | None = None  # of the user's directory; None outside a repository
    bpexp_git: GitState | None = None  # of bpexp's own source; None if that is unknown
    data_sha256: str | None = None


def compute_data_sha256(dataset: Dataset) -> str:
    """Return the SHA-256 of the data as read: the columns' names and levels, and the values in row order.

    It does not depend on the file's name or format, on unused columns, or on the machine.
    """
    schema = dataset.schema
    arrays = {
        "x": dataset.x,
        "y": dataset.y,
        "times": dataset.times,
        "groups": dataset.groups,
        "weights": dataset.weights,
    }
    shapes = {name: array.shape for name, array in arrays.items() if array is not None}
    columns = [[column.name, column.levels] for column in (*schema.inputs, *schema.targets)]
    digest = hashlib.sha256(json.dumps([columns, shapes, schema.test_row_count]).encode())
    for array in arrays.values():
        if array is None:
            continue
        for start in range(0, len(array), _HASH_BLOCK_ROW_COUNT):
            block = array[start : start + _HASH_BLOCK_ROW_COUNT].astype("<f8", order="C")
            block += 0.0  # turns -0.0 into 0.0
            block[np.isnan(block)] = np.nan  # a NaN has many bit patterns
            digest.update(block)
    return digest.hexdigest()


def format_git_state(state: GitState | None) -> Translatable:
    """Return a phrase such as "commit 0123456789ab with uncommitted changes"."""
    if state is None or state.commit is None:
        return translate("no commit")
    commit = state.commit[:SHORT_DIGEST_LENGTH]
    if state.is_dirty:
        return translate("commit {commit} with uncommitted changes", commit=commit)
    return translate("commit {commit}", commit=commit)


def describe_provenance_changes(recorded: Provenance, current: Provenance) -> list[Message]:
    """Return a sentence for each part of `recorded` that is known, and that differs in `current`."""
    changes = []
    for subject, recorded_state, current_state in (
        (translate("The working directory"), recorded.git, current.git),
        ("bpexp", recorded.bpexp_git, current.bpexp_git),
    ):
        if recorded_state and _get_revision(recorded_state) != _get_revision(current_state):
            changes.append(
                translate(
                    "{subject} was at {recorded}, and is now at {current}.",
                    subject=subject,
                    recorded=format_git_state(recorded_state),
                    current=format_git_state(current_state),
                )
            )
    if recorded.data_sha256 not in (None, current.data_sha256):
        changes.append(translate("The data in the sweep directory no longer have their recorded hash."))
    return changes


def _get_revision(state: GitState | None) -> tuple[str, bool] | None:
    return (state.commit, state.is_dirty) if state and state.commit else None
