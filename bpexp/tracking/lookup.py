"""Resolution of MLflow's references: a run ID to a sweep and a configuration, and a model URI to a model."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from bpexp.common.log import get_logger
from bpexp.errors import CorruptFileError, InputError
from bpexp.i18n import Message, join_messages, translate
from bpexp.models.ensemble import Ensemble
from bpexp.storage.lookup import list_sweep_directories
from bpexp.storage.model_store import is_same_model, load_model
from bpexp.storage.schema import ModelFile
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.environment import (
    DATABASE_FILE_NAME,
    configure_mlflow,
    describe_root_cause,
    get_configured_tracking_uri,
    get_error_code,
)
from bpexp.tracking.mlflow_internals import locate_model, open_artifact_repository
from bpexp.tracking.run_data import CONFIGURATION_INDEX_TAG, SWEEP_TAG, sanitise_sweep_id

if TYPE_CHECKING:
    from bpexp.tracking.store import TrackingStore

logger = get_logger(__name__)

_RUN_ID_PATTERN = r"[0-9a-f]{32}"
_MODEL_REFERENCE_PATTERN = rf"(models|runs):/.*|m-{_RUN_ID_PATTERN}"


class DetachedModelError(InputError):
    """A model of the tracking store has no sweep directory. `model` can still predict."""

    def __init__(self, message: Message, model: Any = None) -> None:  # unpickling passes only `message`
        super().__init__(message)
        self.model: Ensemble = model

    def warn_of_missing_diagnostics(self) -> None:
        consequence = translate(
            "The predictions are the registered model's, but without prediction intervals and the warning "
            "for rows far from the training data, which need the sweep."
        )
        logger.warning(join_messages(self.args[0], consequence))


def resolve_mlflow_reference(reference: str, output_directory: Path) -> tuple[Path, int | None] | None:
    """Return the path of the sweep that a run ID, model ID or model URI refers to. No store is created.

    The second value is the index of a run's configuration, or None for a model, which is the final one.
    Return None for any other `reference`, and for a run ID that leads to no sweep.
    """
    if re.fullmatch(_MODEL_REFERENCE_PATTERN, reference):
        model_uri = reference if ":" in reference else f"models:/{reference}"
        return _resolve_model_uri(model_uri, output_directory).path, None
    if not (re.fullmatch(_RUN_ID_PATTERN, reference) and _has_store(output_directory)):
        return None
    with _open_store(output_directory, reference) as store:
        tags = _fetch_run_tags(store, reference)
    sweep = _find_tagged_sweep(tags, store)
    if sweep is None or CONFIGURATION_INDEX_TAG not in tags:
        return None
    return sweep.path, int(tags[CONFIGURATION_INDEX_TAG])


def find_model_uri(sweep: SweepDirectory) -> str:
    """Return `models:/MODEL_ID` for the final model of `sweep`. Raise `InputError` if it is not logged."""
    if _has_store(sweep.path.parent):
        with _open_store(sweep.path.parent, sweep.name) as store:
            from bpexp.tracking.experiments import find_experiment, read_checkpoint

            experiment = find_experiment(store.client, sweep)
        if experiment and (model_id := read_checkpoint(experiment, sweep.plan).get("model_id")):
            return f"models:/{model_id}"
    raise InputError(
        translate(
            "MLflow does not have the model of {sweep}. To log it: {command}",
            sweep=sweep.name,
            command=sweep.format_command("resume"),
        )
    )


def _resolve_model_uri(model_uri: str, output_directory: Path) -> SweepDirectory:
    """Return the sweep whose final model is at `model_uri`. Raise `DetachedModelError` if there is none."""
    if not _has_store(output_directory):
        raise InputError(
            translate(
                "There is no MLflow store in {directory} to look up {uri}. Give out=DIRECTORY, or set "
                "MLFLOW_TRACKING_URI.",
                directory=output_directory,
                uri=model_uri,
            )
        )
    with _open_store(output_directory, model_uri) as store:
        model, run_id = _fetch_model(store, model_uri)
        tags = _fetch_run_tags(store, run_id) if run_id else {}
    sweep = _find_tagged_sweep(tags, store)
    if sweep is None:
        reason = translate(
            "The sweep of {uri} is not in {directory}. If you moved it, move it back.",
            uri=model_uri,
            directory=output_directory,
        )
        raise DetachedModelError(reason, model)
    with suppress(CorruptFileError):
        if is_same_model(model, sweep.load_model()):
            return sweep
    reason = translate(
        "{uri} is from {sweep}, whose model has since been rebuilt or damaged. To use the sweep as it is "
        "now, name its directory.",
        uri=model_uri,
        sweep=sweep.display_path,
    )
    raise DetachedModelError(reason, model)


def _fetch_model(store: TrackingStore, model_uri: str) -> tuple[Ensemble, str | None]:
    """Return the model, and the ID of its run. Only its JSON and arrays are fetched, and no code is run."""
    try:
        artifact_uri, run_id = locate_model(store.client, model_uri)
    except Exception as error:
        if get_error_code(error) not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        raise InputError(
            translate(
                "MLflow has no model {uri} ({reason}). Write models:/NAME@ALIAS, models:/NAME/VERSION or "
                "models:/NAME/latest.",
                uri=model_uri,
                reason=describe_root_cause(error),
            )
        ) from None
    repository = open_artifact_repository(artifact_uri, store.uri)
    names = [Path(entry.path).name for entry in repository.list_artifacts()]
    with TemporaryDirectory() as directory, suppress(CorruptFileError):
        if ModelFile.RECORD in names:
            for name in names:
                if name == ModelFile.RECORD or name.endswith(".npz"):
                    repository.download_artifacts(name, directory)
        return load_model(Path(directory)), run_id
    raise InputError(
        translate("{uri} is not a bpexp model, or its files are missing from the store.", uri=model_uri)
    )


def _has_store(output_directory: Path) -> bool:
    if not (get_configured_tracking_uri() or (output_directory / DATABASE_FILE_NAME).is_file()):
        return False
    configure_mlflow()
    from bpexp.tracking.store import TrackingStore

    database_path = TrackingStore(output_directory).database_path
    return database_path is None or database_path.is_file()


@contextmanager
def _open_store(output_directory: Path, reference: str) -> Iterator[TrackingStore]:
    """Yield the store, and convert its errors to an `InputError` about `reference`."""
    from bpexp.tracking.store import TrackingStore

    try:
        with TrackingStore(output_directory) as store:
            yield store
    except InputError:
        raise
    except Exception as error:  # MLflow does not wrap the errors of its database drivers
        raise InputError(
            translate(
                "MLflow cannot look up {run_id} ({reason}). Name the sweep's directory instead.",
                run_id=reference,
                reason=describe_root_cause(error),
            )
        ) from None


def _fetch_run_tags(store: TrackingStore, run_id: str) -> dict[str, str]:
    """Return the run's tags, which are empty if the run does not exist."""
    try:
        return store.client.get_run(run_id).data.tags
    except Exception as error:
        if get_error_code(error) == "RESOURCE_DOES_NOT_EXIST":
            return {}
        raise


def _find_tagged_sweep(run_tags: Mapping[str, str], store: TrackingStore) -> SweepDirectory | None:
    """Return the run's sweep, from the output directory or from beside a SQLite store."""
    directories = [store.output_directory]
    if store.database_path:
        directories.append(store.database_path.parent)
    for directory in dict.fromkeys(directories):
        for sweep in reversed(list_sweep_directories(directory)):
            with suppress(InputError):  # the sweep is corrupt, or has a newer format
                if sanitise_sweep_id(sweep.plan) == run_tags.get(SWEEP_TAG):
                    return sweep
    return None
