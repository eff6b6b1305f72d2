"""The MLflow experiment of a sweep. Sweeps with one `experiment_name` share it; any other has its own."""

import hashlib
import json
from collections.abc import Sequence
from itertools import count
from typing import Any

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Experiment, ViewType

from bpexp.errors import InputError
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.tracking.mlflow_internals import DEFAULT_VIEW_KEY, build_experiment_url
from bpexp.tracking.presentation import format_experiment_description, format_experiment_name
from bpexp.tracking.run_data import SWEEP_TAG, format_sweep_filter, sanitise_sweep_id
from bpexp.tracking.saved_view import build_view_tags
from bpexp.tracking.store import TrackingStore

# A sweep's checkpoint is a JSON object that says what the store already holds, so it is written last:
#   "state"     the digest of the summary and the finished configurations' indices
#   "note"      the digest of the generated description
#   "run"       the ID of the recommended run, or null if the user deleted it
#   "model"     the digest of that ID and the model's files
#   "model_id"  the ID of the logged model
#   a path      the digest of that artifact
type Checkpoint = dict[str, Any]

_CHECKPOINT_TAG = "bpexp.logged"  # in a shared experiment, the sweep's ID follows
_NEWEST_SWEEP_TAG = "bpexp.newest"  # the creation time of the sweep that the experiment opens on
_DESCRIPTION_TAG = "mlflow.note.content"
_MAX_NAME_LENGTH = 240  # the limit of MLflow's database column is 256


def compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def find_experiment(client: MlflowClient, sweep: SweepDirectory) -> Experiment | None:
    """Return the experiment that is tagged with the sweep's ID, even if it is deleted or renamed."""
    if sweep.plan.experiment_name:
        filter_string = f"tags.`{_format_checkpoint_tag(sweep.plan)}` != ''"
    else:
        filter_string = format_sweep_filter(sweep.plan)
    experiments = client.search_experiments(ViewType.ALL, filter_string=filter_string)
    return experiments[0] if experiments else None


def open_experiment(store: TrackingStore, sweep: SweepDirectory) -> Experiment:
    """Return the sweep's experiment, which is created or joined if there is none yet."""
    if experiment := find_experiment(store.client, sweep):
        return experiment
    if name := sweep.plan.experiment_name:
        experiment = _open_named_experiment(store, sweep, name[:_MAX_NAME_LENGTH])
        update_views(store.client, experiment, sweep, summary=None)
        save_checkpoint(store.client, experiment, sweep.plan, {})
        return store.client.get_experiment(experiment.experiment_id)
    sweep_id = sanitise_sweep_id(sweep.plan)
    name = format_experiment_name(sweep)
    tags = {SWEEP_TAG: sweep_id} | build_view_tags(sweep, summary=None, is_newest=True)
    experiment = (
        _try_create_experiment(store, sweep, name, tags)
        or find_experiment(store.client, sweep)  # the request was retried against a slow server
        or _try_create_experiment(store, sweep, f"{name} ({sweep_id[:8]})", tags)
    )
    assert experiment
    return experiment


def _open_named_experiment(store: TrackingStore, sweep: SweepDirectory, name: str) -> Experiment:
    """Return the first of `name`, `name (2)`, … that is not deleted: a deleted experiment keeps its name."""
    for number in count(1):
        candidate = name if number == 1 else f"{name} ({number})"
        experiment = (
            store.client.get_experiment_by_name(candidate)
            or _try_create_experiment(store, sweep, candidate, tags={})
            or store.client.get_experiment_by_name(candidate)  # a concurrent sweep has created it
        )
        if experiment is None:
            raise MlflowException(f"The experiment {candidate!r} exists, but cannot be read.")
        if experiment.lifecycle_stage == "active":
            return experiment
    raise AssertionError("count() is infinite")


def _try_create_experiment(
    store: TrackingStore, sweep: SweepDirectory, name: str, tags: dict[str, str]
) -> Experiment | None:
    """Create an experiment. Return None if `name` is in use."""
    directory = store.artifact_directory
    artifact_location = (directory / sanitise_sweep_id(sweep.plan)).as_uri() if directory else None
    try:
        experiment_id = store.client.create_experiment(name, artifact_location, tags)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
        return None
    return store.client.get_experiment(experiment_id)


def read_checkpoint(experiment: Experiment, plan: SweepPlan) -> Checkpoint:
    return dict(json.loads(experiment.tags.get(_format_checkpoint_tag(plan), "{}")))


def save_checkpoint(
    client: MlflowClient, experiment: Experiment, plan: SweepPlan, checkpoint: Checkpoint
) -> None:
    client.set_experiment_tag(experiment.experiment_id, _format_checkpoint_tag(plan), json.dumps(checkpoint))


def _format_checkpoint_tag(plan: SweepPlan) -> str:
    return f"{_CHECKPOINT_TAG}.{sanitise_sweep_id(plan)}" if plan.experiment_name else _CHECKPOINT_TAG


def update_views(
    client: MlflowClient, experiment: Experiment, sweep: SweepDirectory, summary: Summary | None
) -> None:
    """Save the sweep's view. It is also the default view, unless a newer sweep shares the experiment."""
    is_newest = _is_newest_sweep(experiment, sweep.plan)
    tags = build_view_tags(sweep, summary, is_newest)
    if is_newest and sweep.plan.experiment_name:
        tags[_NEWEST_SWEEP_TAG] = repr(sweep.plan.created)
    for key, value in tags.items():
        if experiment.tags.get(key) != value:
            client.set_experiment_tag(experiment.experiment_id, key, value)


def update_description(
    client: MlflowClient, experiment: Experiment, sweep: SweepDirectory, summary: Summary
) -> str:
    """Write the newest sweep's verdict as the description, unless the user wrote one. Return its digest."""
    description = format_experiment_description(summary)
    stored_description = experiment.tags.get(_DESCRIPTION_TAG)
    generated_digests = [
        json.loads(text).get("note")
        for key, text in experiment.tags.items()
        if key.startswith(_CHECKPOINT_TAG)
    ]
    is_replaceable = (
        not stored_description or compute_digest(stored_description.encode()) in generated_digests
    )
    if is_replaceable and _is_newest_sweep(experiment, sweep.plan):
        client.set_experiment_tag(experiment.experiment_id, _DESCRIPTION_TAG, description)
    return compute_digest(description.encode())


def _is_newest_sweep(experiment: Experiment, plan: SweepPlan) -> bool:
    return plan.created >= float(experiment.tags.get(_NEWEST_SWEEP_TAG, 0))


def find_dashboard_url(
    client: MlflowClient, sweeps: Sequence[SweepDirectory], server_url: str, is_customised: bool
) -> str:
    """Return the URL of the last of `sweeps` whose experiment is active, or else of all experiments.

    Only the page that `bpexp ui` serves is customised, and opens on the default view by itself.
    """
    for sweep in reversed(sweeps):
        try:
            experiment = find_experiment(client, sweep)
        except InputError:
            continue
        if experiment is None or experiment.lifecycle_stage != "active":
            continue
        view_key: str | None = DEFAULT_VIEW_KEY
        if is_customised and _is_newest_sweep(experiment, sweep.plan):
            view_key = None
        elif sweep.plan.experiment_name:
            view_key = sanitise_sweep_id(sweep.plan)
        return build_experiment_url(server_url, str(experiment.experiment_id), view_key)
    return build_experiment_url(server_url)
