"""The MLflow runs of one sweep, one for each configuration."""

import time
from collections.abc import Iterator

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunInfo, RunTag, ViewType

from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.curves import build_epoch_grid
from bpexp.tracking.lineage import build_dataset_input, build_sweep_tags
from bpexp.tracking.mlflow_internals import RUN_COLOUR_TAG
from bpexp.tracking.presentation import build_run_names, get_run_colour
from bpexp.tracking.run_data import (
    CONFIGURATION_INDEX_TAG,
    CONFIGURATION_LABEL_TAG,
    ERROR_TAG,
    MAX_RUN_NAME_LENGTH,
    MAX_TAG_LENGTH,
    RECOMMENDED_TAG,
    STATE_TAG,
    MetricPoint,
    build_cleared_final_model_metrics,
    build_result_metrics,
    build_run_parameters,
    build_setting_metrics,
    format_sweep_filter,
)

PRUNED_STATUS = "KILLED"  # MLflow's status of a run that was stopped early
_SEARCH_PAGE_SIZE = 200


class RunLogger:
    """Logs configurations, by their index in the plan. A partly logged run is completed, not duplicated."""

    def __init__(self, client: MlflowClient, experiment_id: str, sweep: SweepDirectory) -> None:
        self._client = client
        self._experiment_id = experiment_id
        self._sweep = sweep
        self._run_names = build_run_names(sweep.plan)
        self._epoch_grid = build_epoch_grid(sweep.plan)
        self._sweep_tags = build_sweep_tags(sweep)
        self._dataset_input = build_dataset_input(sweep)
        self._runs: dict[int, RunInfo] = {}
        self._statuses: dict[int, str] = {}
        for run in self._iter_stored_runs():
            self._cache_run(int(run.data.tags[CONFIGURATION_INDEX_TAG]), run.info)

    def get_active_run(self, index: int) -> RunInfo | None:
        """Return the configuration's run, or None if it is not logged or the user deleted it."""
        run = self._runs.get(index)
        return run if run and run.lifecycle_stage == "active" else None

    def needs_logging(self, index: int, status: str) -> bool:
        """Return whether the configuration has no run, or an active run with another status."""
        if index not in self._runs:
            return True
        return self.get_active_run(index) is not None and self._statuses[index] != status

    def log_result(self, index: int) -> None:
        """Log a finished configuration, and clear the error of an earlier attempt."""
        configuration = self._sweep.plan.configurations[index]
        result = self._sweep.load_result(index)
        is_existing_run = index in self._runs
        run = self._log_run_data(index, build_result_metrics(configuration, result, self._epoch_grid))
        if is_existing_run and ERROR_TAG in self._client.get_run(run.run_id).data.tags:
            self._client.delete_tag(run.run_id, ERROR_TAG)
        training_seconds = float(np.nansum(result.scores.metrics["seconds"]))
        self._finish_run(index, "FINISHED", duration_seconds=training_seconds)

    def log_pruned_trial(self, index: int) -> None:
        """Log the settings of a configuration that has only partial results. It may yet be completed."""
        self._log_run_data(index, points=[])
        self._finish_run(index, PRUNED_STATUS, duration_seconds=0)

    def log_failure(self, index: int, error_text: str) -> None:
        run = self._log_run_data(index, points=[])
        self._client.set_tag(run.run_id, ERROR_TAG, error_text[:MAX_TAG_LENGTH], synchronous=True)
        self._finish_run(index, "FAILED", duration_seconds=0)

    def log_ranking(self, index: int, rank: int | None, points: list[MetricPoint], state: str | None) -> None:
        """Log `points` and `state`, and colour the run by its `rank`, so that the best runs differ in colour.

        The points get the current time: a resumed sweep may rank anew, and MLflow shows the latest.
        """
        if run := self.get_active_run(index):
            metrics = _build_metrics(points, timestamp_milliseconds=int(time.time() * 1000))
            tags = [RunTag(RUN_COLOUR_TAG, get_run_colour(rank - 1))] if rank else []
            if state:
                tags.append(RunTag(STATE_TAG, state))
            self._client.log_batch(run.run_id, metrics, tags=tags, synchronous=True)

    def log_final_model_metrics(self, run_id: str, points: list[MetricPoint], model_id: str | None) -> None:
        """Log `points` to the recommended run, as scores of the logged model `model_id` on the data set."""
        dataset = self._dataset_input.dataset
        timestamp = int(time.time() * 1000)
        metrics = [
            Metric(point.key, point.value, timestamp, point.step, model_id, dataset.name, dataset.digest)
            for point in points
        ]
        self._client.log_batch(run_id, metrics, synchronous=True)

    def list_recommended_runs(self) -> list[Run]:
        filter_string = f"{format_sweep_filter(self._sweep.plan)} and tags.{RECOMMENDED_TAG} != ''"
        return list(self._client.search_runs([self._experiment_id], filter_string))

    def clear_final_model_metrics(self, run: Run) -> None:
        """Overwrite the final model's scores in `run`, which is no longer the recommended one."""
        points = build_cleared_final_model_metrics(run.data.metrics)
        metrics = _build_metrics(points, timestamp_milliseconds=int(time.time() * 1000))
        self._client.log_batch(run.info.run_id, metrics, synchronous=True)

    def _iter_stored_runs(self) -> Iterator[Run]:
        """Yield the sweep's configuration runs, deleted ones included."""
        filter_string = f"{format_sweep_filter(self._sweep.plan)} and tags.`{CONFIGURATION_INDEX_TAG}` != ''"
        page_token = None
        while True:
            page = self._client.search_runs(
                [self._experiment_id],
                filter_string=filter_string,
                run_view_type=ViewType.ALL,
                max_results=_SEARCH_PAGE_SIZE,
                page_token=page_token,
            )
            yield from page
            page_token = page.token
            if not page_token:
                return

    def _log_run_data(self, index: int, points: list[MetricPoint]) -> RunInfo:
        """Log the configuration's parameters and `points`, creating its run if necessary."""
        if index not in self._runs:
            self._create_run(index)
        run = self._runs[index]
        plan = self._sweep.plan
        points = points + build_setting_metrics(plan, plan.configurations[index])
        # A fixed timestamp makes this idempotent: the store ignores a point that it already has.
        metrics = _build_metrics(points, timestamp_milliseconds=run.start_time)
        settings = build_run_parameters(plan, self._sweep.schema, plan.configurations[index])
        parameters = [Param(key, value) for key, value in settings.items()]
        self._client.log_batch(run.run_id, metrics, parameters, synchronous=True)
        self._client.log_inputs(run.run_id, [self._dataset_input])
        return run

    def _create_run(self, index: int) -> None:
        plan = self._sweep.plan
        run = self._client.create_run(
            self._experiment_id,
            start_time=int(plan.created * 1000) + index,  # so that start times are in the plan's order
            tags={
                **self._sweep_tags,
                CONFIGURATION_INDEX_TAG: str(index),
                RUN_COLOUR_TAG: get_run_colour(index),
                CONFIGURATION_LABEL_TAG: plan.configurations[index].label[:MAX_TAG_LENGTH],
            },
            run_name=self._run_names[index][:MAX_RUN_NAME_LENGTH],
        )
        self._cache_run(index, run.info)

    def _finish_run(self, index: int, status: str, duration_seconds: float) -> None:
        run = self._runs[index]
        end_time = run.start_time + int(duration_seconds * 1000)
        self._client.set_terminated(run.run_id, status, end_time)
        self._statuses[index] = status

    def _cache_run(self, index: int, run: RunInfo) -> None:
        self._runs[index] = run
        self._statuses[index] = run.status


def _build_metrics(points: list[MetricPoint], timestamp_milliseconds: int) -> list[Metric]:
    return [Metric(point.key, point.value, timestamp_milliseconds, point.step) for point in points]
