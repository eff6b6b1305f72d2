"""What the runs and the model of a sweep share: the provenance, the user's tags, and the data set."""

import json
import re

from mlflow.entities import Dataset, DatasetInput, InputTag

from bpexp.common.git import GitState
from bpexp.storage.provenance import SHORT_DIGEST_LENGTH, compute_data_sha256
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.run_data import MAX_TAG_LENGTH, SWEEP_TAG, sanitise_key, sanitise_sweep_id

SWEEP_NAME_TAG = "bpexp.directory"

_SOURCE_TAGS = {"mlflow.source.name": "bpexp", "mlflow.source.type": "LOCAL"}
_VALID_TAG_KEY_PATTERN = r"(?=.{1,200}$)[\w-]+([./ ][\w-]+)*"


def build_sweep_tags(sweep: SweepDirectory) -> dict[str, str]:
    """Return the tags of each run. They hold no user name, host name or path, unlike MLflow's defaults."""
    plan = sweep.plan
    provenance = plan.provenance
    tags = {
        **{sanitise_tag_key(key): text for key, text in plan.tags.items()},
        **_SOURCE_TAGS,
        **_build_git_tags("mlflow.source.git", provenance.git),
        **_build_git_tags("bpexp.git", provenance.bpexp_git),
        "bpexp.version": plan.environment.get("bpexp"),
        "bpexp.data.sha256": provenance.data_sha256,
        SWEEP_NAME_TAG: sweep.name,
        SWEEP_TAG: sanitise_sweep_id(plan),
    }
    return {key: text[:MAX_TAG_LENGTH] for key, text in tags.items() if text is not None}


def sanitise_tag_key(key: str) -> str:
    """As `sanitise_key`, except that spaces and slashes between words are kept."""
    return key if re.fullmatch(_VALID_TAG_KEY_PATTERN, key) else sanitise_key(key)


def _build_git_tags(prefix: str, state: GitState | None) -> dict[str, str | None]:
    if state is None:
        return {}
    return {
        f"{prefix}.commit": state.commit,
        f"{prefix}.dirty": str(state.is_dirty).lower(),
        f"{prefix}.branch": state.branch,
        f"{prefix}.repoURL": state.remote_url,
    }


def build_dataset_input(sweep: SweepDirectory) -> DatasetInput:
    """Return the data set's name, digest, columns and size. Its source is not given, since that is a path."""
    schema = sweep.schema
    sha256 = sweep.plan.provenance.data_sha256 or compute_data_sha256(sweep.dataset)
    column_specs = [
        {"type": "string" if column.levels else "double", "name": column.name, "required": True}
        for column in (*schema.inputs, *schema.targets)
    ]
    row_count = sweep.splits.assignments.shape[1]
    dataset = Dataset(
        name=schema.name,
        digest=sha256[:SHORT_DIGEST_LENGTH],
        source_type="code",
        source=json.dumps({"tags": _SOURCE_TAGS}),
        schema=json.dumps({"mlflow_colspec": column_specs}),
        profile=json.dumps({"num_rows": row_count, "num_elements": row_count * len(column_specs)}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
