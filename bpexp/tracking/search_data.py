"""What MLflow shows of the analysis of a search: each trial's score and state, importances, and charts."""

from bpexp.storage.redaction import RedactedSweep, is_regular_file
from bpexp.storage.schema import SweepFile
from bpexp.storage.search_history import SearchFigure, SearchTrial
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.tracking.mlflow_internals import ChartSection, build_parallel_chart, build_scatter_chart
from bpexp.tracking.run_data import IMPORTANCE_PREFIX, MetricPoint, get_swept_metric_key, sanitise_key

TRIAL_RANK_KEY = "trial_rank"
TRIAL_SCORE_KEY = "trial_score"
_TRIAL_NUMBER_KEY = "trial_number"
_BEST_SCORE_KEY = "trial_best_so_far"
_CHART_HEIGHT_PIXELS = 380
_MAX_SCATTER_CHARTS = 3


def build_trial_metrics(trial: SearchTrial) -> list[MetricPoint]:
    metrics = {
        TRIAL_RANK_KEY: trial.rank,
        TRIAL_SCORE_KEY: trial.score,
        _TRIAL_NUMBER_KEY: trial.number,
        _BEST_SCORE_KEY: trial.best_score,
    }
    return [MetricPoint(key, value) for key, value in metrics.items() if value is not None]


def build_importance_metrics(importance: dict[str, float]) -> list[MetricPoint]:
    return [MetricPoint(sanitise_key(IMPORTANCE_PREFIX + key), value) for key, value in importance.items()]


def read_search_figures(sweep: SweepDirectory) -> dict[str, bytes]:
    """Return the report's figures of the search, by artifact path. They show no row of the data."""
    if isinstance(sweep, RedactedSweep) and sweep.has_path_in_labels:
        return {}
    names = [f"{SweepFile.FIGURES}/{figure}.png" for figure in SearchFigure]
    return {name: (sweep.path / name).read_bytes() for name in names if is_regular_file(sweep.path / name)}


def build_search_sections(plan: SweepPlan, summary: Summary) -> list[ChartSection]:
    """Return parallel coordinates, and the score against the most important searched keys."""
    keys = list(summary.hyperparameter_importance or plan.swept_keys)
    searched_keys = [key for key in keys if key in plan.search_ranges]
    # The parallel coordinates omit any run that lacks one of their axes.
    shared_keys = [key for key in keys if all(key in item.settings for item in plan.configurations)]
    parallel_chart = build_parallel_chart(
        [sanitise_key(key) for key in shared_keys if key not in searched_keys],
        [
            *(get_swept_metric_key(plan, key) for key in shared_keys[::-1] if key in searched_keys),
            TRIAL_SCORE_KEY,
        ],
    )
    x_keys = [*(get_swept_metric_key(plan, key) for key in searched_keys), _TRIAL_NUMBER_KEY]
    scatter_charts = [build_scatter_chart(key, TRIAL_SCORE_KEY) for key in x_keys[:_MAX_SCATTER_CHARTS]]
    return [
        ChartSection("parallel", "Hyperparameters and score", [parallel_chart], _CHART_HEIGHT_PIXELS),
        ChartSection("slices", "Score by hyperparameter", scatter_charts, _CHART_HEIGHT_PIXELS),
    ]
