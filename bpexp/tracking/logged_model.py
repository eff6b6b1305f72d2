"""A sweep's final model as an MLflow `LoggedModel`, which can be registered.

A registered version points to these files, so they never change: a rebuilt model is logged as another one.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial

from mlflow import MlflowClient, MlflowException
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus, Run

from bpexp.storage.schema import ModelFile
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.lineage import build_sweep_tags

# Sends the local file at its first argument to the artifact directory `artifact_path`.
type FileSender = Callable[..., None]
type FileUploader = Callable[[FileSender, str, bytes], None]  # takes a relative path and the content

_DIGEST_TAG = "bpexp.digest"


def log_model(
    client: MlflowClient,
    sweep: SweepDirectory,
    run_id: str,
    files: Mapping[str, bytes],
    digest: str,
    upload_file: FileUploader,
) -> str:
    """Log `files` as an output of the run, and return the model's ID.

    `digest` identifies the run and the files, so a model that is partly logged is completed in place.
    """
    run = client.get_run(run_id)
    model = _find_or_create_model(client, sweep, run, digest)
    for relative_path, content in files.items():
        if relative_path == ModelFile.MLMODEL:
            content += f"model_id: {model.model_id}\nrun_id: '{run_id}'\n".encode()
        upload_file(partial(client.log_model_artifact, model.model_id), relative_path, content)
    outputs = run.outputs.model_outputs if run.outputs else []
    if all(output.model_id != model.model_id for output in outputs):
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=len(outputs))])
    client.finalize_logged_model(model.model_id, LoggedModelStatus.READY)
    return str(model.model_id)


def has_registered_artifacts(client: MlflowClient, run_id: str) -> bool:
    """Return whether a registered version points to the run's own artifacts, and not to a logged model."""
    try:
        versions = client.search_model_versions(f"run_id = '{run_id}'")
    except MlflowException as error:
        if error.error_code not in ("FEATURE_DISABLED", "ENDPOINT_NOT_FOUND"):  # there is no registry
            raise
        return False
    return any(run_id in (version.source or "") for version in versions)


def _find_or_create_model(client: MlflowClient, sweep: SweepDirectory, run: Run, digest: str) -> LoggedModel:
    experiment_id = run.info.experiment_id
    if models := client.search_logged_models([experiment_id], f"tags.`{_DIGEST_TAG}` = '{digest}'"):
        return models[0]
    return client.create_logged_model(
        experiment_id,
        re.sub(r"[^\w-]", "_", sweep.name),
        source_run_id=run.info.run_id,
        tags=build_sweep_tags(sweep) | {_DIGEST_TAG: digest},
        params=None if sweep.plan.blend else run.data.params,  # a blend has several configurations
    )
