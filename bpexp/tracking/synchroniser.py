"""Synchronisation of one sweep directory to its MLflow experiment. Every step is idempotent."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, Self

import msgspec
from mlflow import MlflowException
from mlflow.entities import Experiment, RunInfo

from bpexp.errors import CorruptFileError
from bpexp.selection.error_goals import compute_error_goals
from bpexp.storage.redaction import RedactedSweep, is_regular_file, read_model_files
from bpexp.storage.schema import SweepFile
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.curves import build_epoch_grid, truncate_epoch_grid
from bpexp.tracking.database import create_file_lock
from bpexp.tracking.environment import extend_request_timeout
from bpexp.tracking.experiments import (
    Checkpoint,
    compute_digest,
    open_experiment,
    read_checkpoint,
    save_checkpoint,
    update_description,
    update_views,
)
from bpexp.tracking.logged_model import FileSender, has_registered_artifacts, log_model
from bpexp.tracking.mlflow_internals import open_artifact_repository
from bpexp.tracking.presentation import STORE_LANGUAGE
from bpexp.tracking.run_data import (
    GOAL_KEY,
    MAX_TAG_LENGTH,
    RECOMMENDED_TAG,
    MetricPoint,
    build_final_model_metrics,
    build_leaderboard_metrics,
    sanitise_sweep_id,
)
from bpexp.tracking.run_logger import PRUNED_STATUS, RunLogger
from bpexp.tracking.search_data import build_importance_metrics, build_trial_metrics, read_search_figures
from bpexp.tracking.store import TrackingStore
from bpexp.tracking.thresholds import MIN_UPLOAD_BYTES_PER_SECOND

_RECOMMENDED_NAME_PREFIX = "★ "
# The only files that are uploaded, apart from the model's and the figures of a search.
# The data stay in the sweep directory.
_ARTIFACT_NAMES = (SweepFile.SUMMARY, SweepFile.TRIALS, SweepFile.REPORT)


class ExperimentSynchroniser:
    """Logs one sweep. Entering it locks other processes out, or raises `Timeout` if `blocking` is false."""

    def __init__(self, store: TrackingStore, sweep: SweepDirectory, blocking: bool = True) -> None:
        # The worker's watchdog reads these two, to distinguish a slow store from an unresponsive one.
        self.completed_step_count = 0
        self.upload_timeout_seconds = 0  # of the upload in progress
        self._store = store
        self._client = store.client
        # Any other store may be shared, so it sees only the redacted view.
        self._sweep = sweep if store.is_default else RedactedSweep(sweep)
        self._blocking = blocking
        self._lock = create_file_lock(store.output_directory, sanitise_sweep_id(sweep.plan))
        self._cached_run_logger: RunLogger | None = None

    def __enter__(self) -> Self:
        self._lock.acquire(timeout=-1 if self._blocking else 0)
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def sync_experiment(self) -> None:
        """Log whatever the store lacks. An experiment or run that the user deleted stays deleted."""
        experiment = open_experiment(self._store, self._sweep)
        if experiment.lifecycle_stage != "active":
            return
        # The summary is read first, so that every configuration that it ranks is in `finished_indices`.
        summary, summary_document = self._load_summary()
        finished_indices = self._sweep.list_finished_indices()
        plan = self._sweep.plan
        if (
            plan.studies or plan.budget_seconds
        ):  # a sampler adds configurations, and a budget may drop repeats
            current_plan = self._sweep.reload_plan()
            if (len(current_plan.configurations), current_plan.repeat_count) != (
                len(plan.configurations),
                plan.repeat_count,
            ):
                self._cached_run_logger = None
        if summary is None:
            self._log_runs(experiment, finished_indices, summary)
            return
        state_digest = compute_digest(msgspec.json.encode([summary_document, finished_indices]))
        stored_checkpoint = read_checkpoint(experiment, self._sweep.plan)
        checkpoint = dict(stored_checkpoint)
        # The checkpoint of an earlier release has no "model".
        is_outdated = checkpoint.get("state") != state_digest or "model" not in checkpoint
        if is_outdated:
            run_logger = self._log_runs(experiment, finished_indices, summary)
            update_views(self._client, experiment, self._sweep, summary)
            checkpoint = {
                "state": state_digest,
                "note": update_description(self._client, experiment, self._sweep, summary),
                "run": self._mark_recommended_run(summary, run_logger),
                "model": checkpoint.get("model"),
                "model_id": checkpoint.get("model_id"),
            }
        if run_id := checkpoint["run"]:
            artifact_uri = f"{experiment.artifact_location}/{run_id}"
            were_files_deleted = self._store.is_database and _is_local_directory_missing(artifact_uri)
            model_id = self._log_changed_model(checkpoint, not stored_checkpoint, were_files_deleted)
            if is_outdated or model_id:
                points = build_final_model_metrics(summary.best)
                self._get_run_logger(experiment).log_final_model_metrics(run_id, points, model_id)
            self._upload_changed_artifacts(checkpoint, were_files_deleted)
        if checkpoint != stored_checkpoint:
            save_checkpoint(self._client, experiment, self._sweep.plan, checkpoint)

    def _load_summary(self) -> tuple[Summary | None, Any]:
        """Return the summary and its JSON document, or two Nones if it is yet to be written or rebuilt.

        The checkpoint hashes the document, so that renaming a Python attribute does not log a sweep again.
        """
        try:
            document = msgspec.json.decode((self._sweep.path / SweepFile.SUMMARY).read_bytes())
            return self._sweep.load_summary(), document
        except OSError, msgspec.DecodeError, CorruptFileError:
            return None, None

    def _get_run_logger(self, experiment: Experiment) -> RunLogger:
        return self._cached_run_logger or RunLogger(self._client, experiment.experiment_id, self._sweep)

    def _log_runs(
        self, experiment: Experiment, finished_indices: list[int], summary: Summary | None
    ) -> RunLogger:
        """Log the results and, if there is a summary, the failures and ranks. Return the logger used."""
        run_logger = self._get_run_logger(experiment)
        # If a request fails, the logger's cache may disagree with the store, so it is kept only on success.
        self._cached_run_logger = None
        for index in finished_indices:
            if run_logger.needs_logging(index, "FINISHED"):
                run_logger.log_result(index)
                self.completed_step_count += 1
        self._log_pruned_trials(run_logger, summary)
        if summary is not None:
            self._log_failures(run_logger, summary, finished_indices)
            self._log_rankings(run_logger, summary)
        self._cached_run_logger = run_logger
        return run_logger

    def _log_pruned_trials(self, run_logger: RunLogger, summary: Summary | None) -> None:
        """Create their runs while the sweep trains, so that only their scores are left for its end."""
        failed_indices = summary.failure_messages if summary else {}
        for index in self._sweep.find_pruned_rungs():
            is_planned = index < len(self._sweep.plan.configurations)  # or the next synchronisation has it
            if is_planned and index not in failed_indices and run_logger.needs_logging(index, PRUNED_STATUS):
                run_logger.log_pruned_trial(index)
                self.completed_step_count += 1

    def _log_failures(self, run_logger: RunLogger, summary: Summary, finished_indices: list[int]) -> None:
        for index in sorted(summary.failure_messages.keys() - set(finished_indices)):
            if run_logger.needs_logging(index, "FAILED"):
                run_logger.log_failure(index, summary.failure_messages[index].render(STORE_LANGUAGE))
                self.completed_step_count += 1

    def _log_rankings(self, run_logger: RunLogger, summary: Summary) -> None:
        """Log the leaderboard and the analysis of a search, in one request for each run."""
        points_by_index = defaultdict(list, self._build_goal_lines(summary))
        ranks = {row.index: row.rank for row in summary.leaderboard_rows}
        states = {}
        for row in summary.leaderboard_rows:
            points_by_index[row.index] += build_leaderboard_metrics(row)
        if self._sweep.plan.has_search_analysis:
            from bpexp.evaluation.search_findings import load_search_analysis

            history, importance = load_search_analysis(self._sweep, summary)
            points_by_index[summary.best.index] += build_importance_metrics(importance)
            for trial in history.trials if self._sweep.plan.is_search else ():
                points_by_index[trial.index] += build_trial_metrics(trial)
                states[trial.index] = trial.state
        for index in sorted(ranks.keys() | states.keys()):
            run_logger.log_ranking(index, ranks.get(index), points_by_index[index], states.get(index))
            self.completed_step_count += 1

    def _build_goal_lines(self, summary: Summary) -> dict[int, list[MetricPoint]]:
        """Return each configuration's error goal as a line across the whole chart, by its index.

        MLflow plots only runs. Every run gets the line, so that it stays whichever runs are hidden.
        """
        goals = compute_error_goals(self._sweep)
        if not goals:
            return {}
        last_epoch = max(
            int(self._sweep.load_scores(row.index).metrics["epochs"].max())
            for row in summary.leaderboard_rows
        )
        last_step = int(truncate_epoch_grid(build_epoch_grid(self._sweep.plan), last_epoch)[-1])
        return {
            index: [MetricPoint(GOAL_KEY, goal, step) for step in {1, last_step}]
            for index, goal in goals.items()
        }

    def _mark_recommended_run(self, summary: Summary, run_logger: RunLogger) -> str | None:
        """Mark the recommended run and return its ID. A resumed sweep may recommend another than before."""
        best_run = run_logger.get_active_run(summary.best.index)
        for run in run_logger.list_recommended_runs():
            if best_run is None or run.info.run_id != best_run.run_id:
                run_logger.clear_final_model_metrics(run)
                self._clear_recommendation(run.info)
        if best_run is None:
            return None
        run = self._client.get_run(best_run.run_id)
        if RECOMMENDED_TAG not in run.data.tags:
            plain_name = run.info.run_name.removeprefix(_RECOMMENDED_NAME_PREFIX)
            self._client.update_run(best_run.run_id, name=_RECOMMENDED_NAME_PREFIX + plain_name)
        recommendation = summary.recommendation.render(STORE_LANGUAGE)[:MAX_TAG_LENGTH]
        self._client.set_tag(best_run.run_id, RECOMMENDED_TAG, recommendation, synchronous=True)
        return str(best_run.run_id)

    def _clear_recommendation(self, run: RunInfo) -> None:
        names = [*_ARTIFACT_NAMES, SweepFile.FIGURES]
        if not has_registered_artifacts(self._client, run.run_id):
            names.append(SweepFile.MODEL)
        for name in names:
            with suppress(MlflowException, OSError):  # not every server allows deletion
                open_artifact_repository(run.artifact_uri, self._store.uri).delete_artifacts(name.value)
        self._client.update_run(run.run_id, name=run.run_name.removeprefix(_RECOMMENDED_NAME_PREFIX))
        self._client.delete_tag(run.run_id, RECOMMENDED_TAG)

    def _log_changed_model(
        self, checkpoint: Checkpoint, is_first_upload: bool, were_files_deleted: bool
    ) -> str | None:
        """Log the model unless `checkpoint` has it, and update `checkpoint`. Return a logged model's ID.

        The run also gets a copy, `runs:/RUN_ID/model`, which is replaced unless it has a registered version.
        """
        files = read_model_files(self._sweep.path / SweepFile.MODEL)
        run_id = checkpoint["run"]
        digest = compute_digest(msgspec.msgpack.encode([run_id, files]))
        is_changed = checkpoint["model"] != digest
        if not files or not (is_changed or were_files_deleted):
            return None
        if is_first_upload or not is_changed or not has_registered_artifacts(self._client, run_id):
            for name, content in files.items():
                self._upload_file(
                    partial(self._client.log_artifact, run_id), f"{SweepFile.MODEL}/{name}", content
                )
        model_id = None
        try:
            model_id = log_model(self._client, self._sweep, run_id, files, digest, self._upload_file)
        except MlflowException as error:
            if error.error_code != "ENDPOINT_NOT_FOUND":  # a server before MLflow 3 has no logged models
                raise
        checkpoint |= {"model": digest, "model_id": model_id}
        return model_id

    def _upload_changed_artifacts(self, checkpoint: Checkpoint, were_files_deleted: bool) -> None:
        """Upload the files whose digest differs from that in `checkpoint`, and update `checkpoint`."""
        for relative_path, content in (self._read_artifacts() | read_search_figures(self._sweep)).items():
            digest = compute_digest(content)
            if were_files_deleted or checkpoint.get(relative_path) != digest:
                self._upload_file(
                    partial(self._client.log_artifact, checkpoint["run"]), relative_path, content
                )
                checkpoint[relative_path] = digest

    def _upload_file(self, send_file: FileSender, relative_path: str, content: bytes) -> None:
        *parent_names, file_name = PurePosixPath(relative_path).parts
        self.upload_timeout_seconds = len(content) // MIN_UPLOAD_BYTES_PER_SECOND
        with TemporaryDirectory() as staging_directory, extend_request_timeout(self.upload_timeout_seconds):
            staging_path = Path(staging_directory, file_name)  # MLflow uploads only files
            staging_path.write_bytes(content)
            send_file(str(staging_path), artifact_path="/".join(parent_names) or None)
        self.upload_timeout_seconds = 0
        self.completed_step_count += 1

    def _read_artifacts(self) -> dict[str, bytes]:
        """Return the content of each file to upload, by its path relative to the sweep directory."""
        if isinstance(self._sweep, RedactedSweep):
            return self._sweep.build_artifacts()
        paths = {name.value: self._sweep.path / name for name in _ARTIFACT_NAMES}
        return {name: path.read_bytes() for name, path in paths.items() if is_regular_file(path)}


def _is_local_directory_missing(artifact_uri: str) -> bool:
    return artifact_uri.startswith("file:") and not Path.from_uri(artifact_uri).is_dir()
