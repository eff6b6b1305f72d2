"""Everything that depends on MLflow's internals: private modules, database tables and the web page.

None of this is a public interface, so pyproject.toml pins MLflow's minor version. Before raising that pin,
run all of tests/tracking, the slow tests included. A page that no longer recognises these formats shows its
default view.

MLflow is imported inside the functions, because `configure_mlflow` must run first.
"""

import importlib
import json
import math
import os
import re
import sqlite3
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastapi import FastAPI
    from flask import Response
    from mlflow import MlflowClient
    from mlflow.store.artifact.artifact_repo import ArtifactRepository
    from sqlalchemy import Engine

# --- Private modules ---


def import_database_backend() -> None:
    """Import MLflow with its SQL tracking store, which it would otherwise import on first use."""
    importlib.import_module("mlflow.store.tracking.sqlalchemy_store")


def list_schema_revisions() -> list[str]:
    """Return the database schema revisions that the installed MLflow knows, newest first."""
    from alembic.script import ScriptDirectory
    from mlflow.store.db.utils import _get_alembic_config

    migrations = ScriptDirectory.from_config(_get_alembic_config(""))
    return [migration.revision for migration in migrations.walk_revisions()]


def migrate_schema(engine: Engine) -> None:
    """Migrate the database behind `engine` to the newest schema revision. This is not atomic."""
    from mlflow.store.db.utils import _upgrade_db

    _upgrade_db(engine)


def open_artifact_repository(artifact_uri: str, tracking_uri: str) -> ArtifactRepository:
    """Return the files at `artifact_uri`. `MlflowClient` cannot delete them, or list a model version's."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(artifact_uri, tracking_uri)


def locate_model(client: MlflowClient, model_uri: str) -> tuple[str, str | None]:
    """Return the artifact URI of a `models:/` or `runs:/` URI, and the ID of the run that logged the model.

    MLflow's public functions resolve these through its global tracking URI, and not through `client`.
    """
    from mlflow import MlflowException
    from mlflow.store.artifact.runs_artifact_repo import RunsArtifactRepository
    from mlflow.store.artifact.utils.models import get_model_name_and_version

    try:
        if model_uri.startswith("runs:"):
            run_id, artifact_path = RunsArtifactRepository.parse_runs_uri(model_uri)
            return f"{client.get_run(run_id).info.artifact_uri}/{artifact_path}", run_id
        identifiers = get_model_name_and_version(client, model_uri)
    except MlflowException as error:
        if re.match("Not a proper|No versions", error.message):  # these have the code INTERNAL_ERROR
            error.error_code = "INVALID_PARAMETER_VALUE"
        raise
    if len(identifiers) == 1:
        model = client.get_logged_model(*identifiers)
        return model.artifact_location, model.source_run_id
    return client.get_model_version_download_uri(*identifiers), client.get_model_version(*identifiers).run_id


def create_server_application(tracking_uri: str, artifact_directory: Path) -> FastAPI:
    """Return the ASGI application of `mlflow server`, with the page customised. Call it once per process."""
    os.environ.update(
        # `mlflow server` passes the store's location to its workers in these two variables.
        _MLFLOW_SERVER_FILE_STORE=tracking_uri,
        _MLFLOW_SERVER_ARTIFACT_ROOT=artifact_directory.as_uri(),
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        MLFLOW_ENABLE_AI_GATEWAY="false",
    )
    # Every search request imports this module. Without MLflow's auth extra the import fails slowly, and two
    # concurrent attempts raise.
    sys.modules["mlflow.server.auth"] = None  # type: ignore[assignment]
    with warnings.catch_warnings(action="ignore"):  # the warnings concern MLflow's dependencies
        from mlflow.server import app as flask_application
        from mlflow.server.fastapi_app import app as asgi_application

    flask_application.after_request(_customise_index_page)
    flask_application.after_request(_complete_artifact_listing)
    return asgi_application


# --- Database tables ---

# The (table, column) pairs that hold absolute artifact URIs. MLflow has no API that changes them.
_ARTIFACT_URI_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def read_schema_revision(connection: sqlite3.Connection) -> str | None:
    """Return the database's schema revision, or None if MLflow has not initialised it."""
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
        return None
    return connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]


def is_blank_database(connection: sqlite3.Connection) -> bool:
    """Return whether the database holds MLflow's default experiment and no other."""
    return connection.execute("SELECT count(*) FROM experiments").fetchone() == (1,)


def set_default_artifact_location(connection: sqlite3.Connection, artifact_directory: Path) -> None:
    """Put the artifacts of a blank database's default experiment, whose ID is 0, in `artifact_directory`."""
    connection.execute("UPDATE experiments SET artifact_location = ?", [(artifact_directory / "0").as_uri()])


def list_local_artifact_locations(connection: sqlite3.Connection) -> list[str]:
    """Return the experiments' artifact locations that are `file:` URIs."""
    query = "SELECT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%'"
    return [location for (location,) in connection.execute(query)]


def replace_artifact_uri_prefix(connection: sqlite3.Connection, old_prefix: str, new_prefix: str) -> None:
    """Rewrite every stored artifact URI that starts with `old_prefix`. The caller commits."""
    for table, column in _ARTIFACT_URI_COLUMNS:
        connection.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
            f" WHERE substr({column}, 1, length(:old)) = :old",
            {"new": new_prefix, "old": old_prefix},
        )


# --- The web page ---

RUNS_PER_PAGE = 100  # runs that the page loads at a time
RUN_NAME_DISPLAY_WIDTH = 18  # characters of a run's name that the list of runs shows
RUN_COLOUR_TAG = "mlflow.runColor"

DEFAULT_VIEW_KEY = "curves"  # of the view that an experiment opens on

_VIEW_TAG_PREFIX = "mlflow.sharedViewState."
# The page adds a chart of every other metric to the section of this name.
_REMAINING_METRICS_SECTION = {"uuid": "remaining", "name": "Model metrics", "display": False}
_LARGE_SWEEP_PLOTTED_RUN_COUNT = 20  # the page offers 10, 20 or all
_COLUMN_PADDING_PIXELS = 56
_CHARACTER_WIDTH_PIXELS = 8
# Without this query parameter, a new browser profile opens on an empty page about language models.
_WORKFLOW_PARAMETER = "workflowType=machine_learning"

_PAGE_SCRIPT = r"""
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
// Otherwise the assistant's chat panel opens and covers the curves.
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = "true";

// The page stores each experiment's view in localStorage. Initialise that entry from the experiment's view
// tag. The tag is stored too, because an experiment of another store may have had the same ID.
const {getItem} = Storage.prototype;
const initialisedIds = new Set();
Storage.prototype.getItem = function (key) {
  const id = /-ExperimentPage-\["(\d+)"\]-ReactComponentState$/.exec(key)?.[1];
  if (id && !initialisedIds.has(id)) try {
    const request = new XMLHttpRequest();
    request.open("GET", `ajax-api/2.0/mlflow/experiments/get?experiment_id=${id}`, false);
    request.send();
    const view = JSON.parse(request.response).experiment.tags.find(tag => tag.key === VIEW_TAG).value;
    if (this[`bpexp.${id}`] !== view) {
      this[key] = JSON.parse(view).state;
      this[`bpexp.${id}`] = view;
    }
  } catch {} finally { initialisedIds.add(id); }
  return getItem.call(this, key);
};

// Open runs as charts, unless the URL requests the table.
const {get} = URLSearchParams.prototype;
URLSearchParams.prototype.get = function (key) {
  return get.call(this, key) ?? (key === "compareRunsMode" ? "CHART" : null);
};

// An HTML artifact is shown in a sandboxed frame, where fragment links do not work.
const scrollToLinkTarget = event => {
  const target = document.getElementById(event.target.closest('a[href^="#"]')?.hash.slice(1));
  if (!target) return;
  event.preventDefault();
  target.closest("details")?.setAttribute("open", "");
  target.scrollIntoView();
};
// This must precede the artifact's own content security policy, which forbids scripts.
const preamble = `<!DOCTYPE html><script>onclick = ${scrollToLinkTarget}<\/script>`;
Blob = new Proxy(Blob, {
  construct: (NativeBlob, [parts, options]) => new NativeBlob(
    options?.type === "text/html" ? [preamble, ...parts] : parts, options),
});
"""
# The page truncates a description after two lines. Show its first paragraph in full, and the rest on request.
# The goal is a dashed line of every run, and would have the colour of whichever is drawn last.
_PAGE_STYLE = """
div:has(+ [data-testid=experiment-metadata-editor-edit-button]) { max-height: none !important }
div:has(+ [data-testid=experiment-metadata-editor-edit-button]) > div { -webkit-line-clamp: unset !important }
div:has(~ [data-component-id$="metadata_editor.expand_button"]) > div > :not(:first-child) { display: none }
[data-testid$=runs-card]:has([title$=" vs goal"]) .js-line[style*=dasharray] { stroke: gray !important }
"""


@dataclass(frozen=True)
class ChartSection:
    """A titled grid of charts, each from one of the `build_*_chart` functions."""

    key: str
    title: str
    charts: Sequence[dict[str, Any]]
    height_pixels: int = 440
    max_column_count: int = 3


def build_line_chart(
    metric_key: str, y_range: tuple[float, float] | None, overlay_metric_key: str | None = None
) -> dict[str, Any]:
    """Return a chart of a metric by step, on logarithmic axes. MLflow's default is linear, with ten runs."""
    chart: dict[str, Any] = {
        "uuid": metric_key,
        "type": "LINE",
        "metricKey": metric_key,
        "xAxisKey": "step",
        "scaleType": "log",
        "xAxisScaleType": "log",
        "lineSmoothness": 0,
        "runsCountToCompare": RUNS_PER_PAGE,
        "displayPoints": False,
    }
    if y_range:
        chart["range"] = {"yMin": math.log10(y_range[0]), "yMax": math.log10(y_range[1])}
    if overlay_metric_key:
        chart["selectedMetricKeys"] = [metric_key, overlay_metric_key]
    return chart


def build_bar_chart(metric_key: str) -> dict[str, Any]:
    """Return a chart with a bar for each run's value of a metric."""
    return {"uuid": metric_key, "type": "BAR", "metricKey": metric_key, "runsCountToCompare": RUNS_PER_PAGE}


def build_scatter_chart(x_metric_key: str, y_metric_key: str) -> dict[str, Any]:
    """Return a chart with a point for each visible run."""
    return {
        "uuid": f"{y_metric_key} by {x_metric_key}",
        "type": "SCATTER",
        "xaxis": {"key": x_metric_key, "type": "METRIC"},
        "yaxis": {"key": y_metric_key, "type": "METRIC"},
        "runsCountToCompare": RUNS_PER_PAGE,
    }


def build_parallel_chart(parameter_keys: Sequence[str], metric_keys: Sequence[str]) -> dict[str, Any]:
    """Return parallel coordinates of all the loaded runs, coloured by the last of `metric_keys`."""
    return {
        "uuid": "parallel",
        "type": "PARALLEL",
        "selectedParams": list(parameter_keys),
        "selectedMetrics": list(metric_keys),
        "showAllRuns": True,
    }


def count_plotted_runs(run_count: int) -> int:
    """Return how many of `run_count` runs the saved view draws: all, unless they exceed one page."""
    return run_count if run_count <= RUNS_PER_PAGE else _LARGE_SWEEP_PLOTTED_RUN_COUNT


def encode_view_tags(
    *,
    view_key: str,
    name: str,
    created_seconds: float,
    sections: Sequence[ChartSection],
    metric_columns: Sequence[str],
    parameter_columns: Sequence[str],
    tag_columns: Sequence[str] = (),
    sort_metric_key: str | None,
    search_filter: str,
    run_count: int,
) -> dict[str, str]:
    """Return the experiment tags that define a saved view. The columns are those of the table of runs.

    Without a `sort_metric_key`, the newest run is first.
    """
    plotted_run_count = count_plotted_runs(run_count)
    column_widths = {
        f"{group}.`{key}`": _COLUMN_PADDING_PIXELS + _CHARACTER_WIDTH_PIXELS * len(key)
        for group, keys in (("metrics", metric_columns), ("params", parameter_columns), ("tags", tag_columns))
        for key in keys
    }
    state = {
        "selectedColumns": list(column_widths),
        "columnOrder": list(column_widths),
        "columnWidths": column_widths,
        "orderByKey": f"metrics.`{sort_metric_key}`" if sort_metric_key else "attributes.start_time",
        "orderByAsc": bool(sort_metric_key),
        "searchFilter": search_filter,
        "runsHiddenMode": "SHOW_ALL" if plotted_run_count == run_count else f"FIRST_{plotted_run_count}_RUNS",
        "compareRunSections": [
            {
                "uuid": section.key,
                "name": section.title,
                "columns": min(len(section.charts), section.max_column_count),
                "cardHeight": section.height_pixels,
                "display": True,
            }
            for section in sections
        ]
        + [_REMAINING_METRICS_SECTION],
        "isAccordionReordered": True,  # or the page sorts the sections by name
        "compareRunCharts": [
            chart | {"metricSectionId": section.key} for section in sections for chart in section.charts
        ],
    }
    view = {"name": name, "createdAt": int(created_seconds * 1000), "state": json.dumps(state)}
    return {
        _VIEW_TAG_PREFIX + view_key: json.dumps(view),
        "mlflow.experimentKind": "custom_model_development",
    }


def build_experiment_url(
    server_url: str, experiment_id: str | None = None, view_key: str | None = None
) -> str:
    """Return the URL of an experiment's charts, or of the list of experiments if `experiment_id` is None.

    `view_key` requests a saved view. Without it, only a page with the page script opens on the default view.
    """
    experiments_url = f"{server_url.rstrip('/')}/#/experiments"
    if experiment_id is None:
        return f"{experiments_url}?{_WORKFLOW_PARAMETER}"
    url = f"{experiments_url}/{experiment_id}/runs?{_WORKFLOW_PARAMETER}&compareRunsMode=CHART"
    return f"{url}&viewStateShareKey={view_key}" if view_key else url


def _customise_index_page(response: Response) -> Response:
    """Insert the page script and style if `response` is the index page."""
    from flask import request

    if request.path == "/" and response.status_code == 200:
        script = _PAGE_SCRIPT.replace("VIEW_TAG", json.dumps(_VIEW_TAG_PREFIX + DEFAULT_VIEW_KEY))
        head = f"<head><script>{{{script}}}</script><style>{_PAGE_STYLE}</style>"
        response.direct_passthrough = False
        response.set_data(response.get_data().replace(b"<head>", head.encode(), 1))
        response.headers["Cache-Control"] = "no-store"
    return response


def _complete_artifact_listing(response: Response) -> Response:
    """Add `files` to an empty list of artifacts. The Compare page fails if only its first run has it."""
    from flask import request

    if request.path.endswith("/mlflow/artifacts/list") and response.status_code == 200:
        response.set_data(json.dumps({"files": []} | json.loads(response.get_data())))
    return response
