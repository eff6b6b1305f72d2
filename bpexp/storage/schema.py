"""Every stored name, pinned apart from the Python names: files, array keys, CSV columns and JSON keys.

A stored name never changes within a format. After renaming an attribute, change only the attribute's side of
its entry here. To add or change a stored name, add a step to `migrations`.
"""

from enum import StrEnum

import msgspec

from bpexp.common.git import GitState
from bpexp.common.plugin import PluginRecord
from bpexp.config.search_space import SearchRange
from bpexp.data.dataset import Column, Schema
from bpexp.data.decisions import Decision
from bpexp.data.splits import SplitSettings
from bpexp.models.calibration import Calibration
from bpexp.models.decision_rule import DecisionRule
from bpexp.nn.topology import Topology
from bpexp.preprocessing.encoding import Encoding, Feature, InteractionTerm, TargetTransform
from bpexp.preprocessing.lags import LagSpec
from bpexp.preprocessing.preprocessors import ImagePreprocessor
from bpexp.storage import findings
from bpexp.storage.model_record import ComponentRecord, ModelRecord
from bpexp.storage.provenance import Provenance
from bpexp.storage.report_options import ReportOptions
from bpexp.storage.search_history import SearchHistory, SearchTrial
from bpexp.storage.search_plan import Rung, Study
from bpexp.storage.summary import (
    BestConfiguration,
    ConvergenceStatistics,
    LeaderboardRow,
    PairedDifference,
    Summary,
)
from bpexp.storage.sweep_plan import PlannedConfiguration, SweepPlan
from bpexp.vision.settings import ImageSettings

# The sweep format, which sweep.json, summary.json and report.json state, is `sweep_plan.FORMAT_VERSION`.
MODEL_FORMAT_VERSION = 3
FORMAT_KEY = "format"

# File names


class SweepFile(StrEnum):
    """The entries of a sweep directory."""

    PLAN = "sweep.json"
    DATASET = "data.npz"
    DATASET_SCHEMA = "data.json"
    SPLITS = "splits.npz"
    RESULTS = "results"
    RUNGS = "rungs"  # with a pruner: a directory like results/ for each rung, named by its index
    SUMMARY = "summary.json"
    TEST_PREDICTIONS = "held_out.npz"
    TRIALS = "trials.csv"
    MODEL = "model"
    REPORT = "report.html"
    REDACTED_REPORT = "report_redacted.html"
    REPORT_OPTIONS = "report.json"
    REPORT_TABLES = "tables.xlsx"
    FIGURES = "figures"
    SOURCES = "sources.json"
    CHECKSUMS = "checksums.json"
    EDITED = "edited"  # the user's versions of the files that `resume` rebuilt
    LOCK = ".lock"


class ModelFile(StrEnum):
    """The files of model/. All but the first two are for MLflow."""

    RECORD = "model.json"
    NETWORKS = "networks.npz"  # of the first component
    MLMODEL = "MLmodel"
    REQUIREMENTS = "requirements.txt"
    VIRTUALENV = "python_env.yaml"
    CONDA_ENV = "conda.yaml"
    SOURCE_ARCHIVE = "code/bpexp.zip"
    LOADER = "code/bpexp_model.py"


RESULT_FILE = "{index:05d}.npz"  # in results/, by configuration index
RESULT_FILE_GLOB = "[0-9]" * 5 + ".npz"
COMPONENT_FILE = "partner_{index}.npz"  # in model/: the networks of the component at index 1, 2, …

# Keys of the .npz files, and columns of trials.csv


class DatasetKey(StrEnum):
    """data.npz. The keys from TIMES to WEIGHTS are present only if the data set has them."""

    X = "x"
    Y = "y"
    TIMES = "times"
    GROUPS = "groups"
    ROW_NUMBERS = "row_numbers"
    WEIGHTS = "weights"
    ID_NAMES = "id_names"


ID_COLUMN_KEY = "id_{index}"  # in data.npz, for each of DatasetKey.ID_NAMES


class SplitKey(StrEnum):
    """splits.npz."""

    ASSIGNMENTS = "roles"
    GROUPS = "groups"  # optional


class HeldOutKey(StrEnum):
    """held_out.npz."""

    ROW_INDICES = "rows"
    PREDICTIONS = "answers"


class NetworkKey(StrEnum):
    """Fitted networks, stacked on axis 0: in the .npz files of model/, and with a prefix in results/."""

    WEIGHTS = "weights"
    FILL_VALUES = "fill"
    INPUT_CENTRE = "input_centre"
    INPUT_SCALE = "input_gain"
    TARGET_CENTRE = "target_centre"
    TARGET_SCALE = "target_gain"
    ROTATION = "rotation"  # optional
    SOFT_CLIP = "squashed"  # optional; its presence is the flag


class ColumnRangeKey(StrEnum):
    """The further keys of model/networks.npz."""

    MIN = "low"
    MAX = "high"


class ScoreKey(StrEnum):
    """The small arrays of a file of results/, which can be read without the others."""

    STOP_REASONS = "stops"
    METRIC_NAMES = "number_names"
    METRIC_VALUES = "numbers"


class ResultKey(StrEnum):
    """The large arrays of a file of results/, apart from its networks."""

    LOSS_CURVES = "curves"
    SEARCH_FITNESS = "fitness"
    TEST_PREDICTIONS = "test_votes"
    VALIDATION_PREDICTIONS = "validation_answers"
    VALIDATION_ROW_COUNTS = "validation_rows"


RESULT_NETWORK_PREFIX = "member_"  # before each NetworkKey in a file of results/


class TrialColumn(StrEnum):
    """The columns of trials.csv, apart from the swept keys and the metrics."""

    REPEAT = "repeat"
    STOP_REASON = "stop"
    WEIGHT_COUNT = "weights"
    CONFIGURATION_INDEX = "configuration"
    STATE = "state"  # of the configuration, "complete" or "pruned"; only with a pruner


# Keys of the JSON files


class SourceEntry(msgspec.Struct):
    """One file in sources.json. Only `name` is known if it was inferred from an older sweep."""

    name: str
    path: str | None  # relative to the sweep directory
    size: int | None
    sha256: str | None


class SourceList(msgspec.Struct):
    """sources.json."""

    files: list[SourceEntry]


class ChecksumList(msgspec.Struct):
    """checksums.json."""

    sha256: dict[str, str]  # by POSIX path, relative to the sweep directory


class PlanHeader(msgspec.Struct):
    """The keys of sweep.json that sweep lookup reads in any format, without decoding the rest."""

    created: float
    batch: str | None = None


class SummaryFailures(msgspec.Struct):
    """The key of summary.json that tells whether it is stale, read without decoding the rest."""

    failed: dict[int, object] = {}


# For each record type: stored key -> attribute name.
STORED_KEYS: dict[type, dict[str, str]] = {
    Schema: {
        "name": "name",
        "task": "task",
        "inputs": "inputs",
        "targets": "targets",
        "one_hot": "one_hot_columns",
        "missing": "missing_value_codes",
        "layout": "source_columns",
        "header": "has_header",
        "test_rows": "test_row_count",
        "time": "time_column",
        "series": "is_time_series",
        "every_step": "has_filled_time_steps",
        "group": "group_columns",
        "weight": "weight_column",
        "may_ignore_outliers": "may_ignore_outliers",
        "image": "image_shape",
        "decisions": "decisions",
    },
    Decision: {
        "kind": "kind",
        "column": "column",
        "evidence": "evidence",
        "override": "override",
        "examples": "examples",
        "routine": "is_routine",
    },
    Column: {"name": "name", "levels": "levels", "unit": "unit"},
    SweepPlan: {
        "format": "format",
        "id": "id",
        "name": "name",
        "created": "created",
        "command": "command",
        "overrides": "overrides",
        "config_directory": "config_directory",
        "seed": "seed",
        "repeats": "repeat_count",
        "split": "split",
        "axes": "axes",
        "configurations": "configurations",
        "picture": "image_settings",
        "decisions": "decisions",
        "environment": "environment",
        "rank_by": "rank_by",
        "blend": "blend",
        "retrains": "should_refit",
        "refits_after_test": "should_refit_after_test",
        "near_duplicate_columns": "near_duplicate_columns",
        "baselines": "baselines",
        "rerun_of": "rerun_of",
        "extends": "extends",
        "batch": "batch",
        "timed_out": "timeout_epochs",
        "trials": "trial_count",
        "ranges": "search_ranges",
        "plugins": "plugins",
        "experiment_name": "experiment_name",
        "tags": "tags",
        "provenance": "provenance",
        "budget": "budget_seconds",
        "skipped": "skipped_indices",
        "sampler": "sampler",
        "pruner": "pruner",
        "studies": "studies",
        "rungs": "rungs",
    },
    Study: {
        "candidate": "candidate_settings",
        "settings": "settings",
        "ranges": "ranges",
        "linked": "linked_keys",
        "trials": "trial_count",
        "batch_size": "batch_size",
        "enqueued": "enqueued_points",
    },
    SearchRange: {"low": "low", "high": "high", "log": "is_log_scale", "integer": "is_integer"},
    Rung: {
        "repeats": "repeat_count",
        "epoch_fraction": "epoch_fraction",
        "promoted_fraction": "promoted_fraction",
        "min_promoted": "min_promoted_count",
    },
    Provenance: {"git": "git", "bpexp_git": "bpexp_git", "data_sha256": "data_sha256"},
    GitState: {"commit": "commit", "dirty": "is_dirty", "branch": "branch", "remote_url": "remote_url"},
    SplitSettings: {"name": "name", "val": "val", "test": "test", "folds": "folds"},
    PlannedConfiguration: {
        "settings": "settings",
        "config": "config",  # stored as TrialConfig.to_sections(), whose keys are the settings' names
        "sizes": "layer_sizes",
        "weights": "weight_count",
        "tuned": "tuned_keys",
    },
    ImageSettings: {
        "max_megapixels": "max_megapixels",
        "work_megapixels": "work_megapixels",
        "min_contrast": "min_contrast",
        "noise_margin": "noise_margin",
        "threshold": "threshold",
        "faint": "faint",
        "speck": "speck",
        "small": "small",
        "max_gap": "max_gap",
        "max_slope": "max_slope",
        "canvas": "canvas",
        "max_slant": "max_slant",
        "min_stroke": "min_stroke",
        "pixel_grid": "pixel_grid",
        "zone_grid": "zone_grid",
        "gradient_grid": "gradient_grid",
        "directions": "directions",
        "virtual_shift": "virtual_shift",
        "virtual_turn": "virtual_turn",
        "virtual_stroke": "virtual_stroke",
        "doubt": "doubt",
    },
    PluginRecord: {"kind": "kind", "name": "name", "file": "file", "source": "source", "options": "options"},
    Summary: {
        "format": "format",
        "data": "data",
        "best": "best",
        "recommendation": "recommendation",
        "verdict": "verdict",
        "cautions": "warnings",
        "criterion": "criterion",
        "standings": "leaderboard_rows",
        "baselines": "baselines",
        "ahead": "rmse_by_horizon",
        "failed": "failure_messages",
        "pruned": "pruned_rungs",
        "leads": "baseline_differences",
        "findings": "findings",
        "factors": "hyperparameter_effects",
        "plugin_metrics": "plugin_metrics",
        "hyperparameter_importance": "hyperparameter_importance",
        "search": "search_history",
    },
    SearchHistory: {"criterion": "criterion", "trials": "trials"},
    SearchTrial: {
        "index": "index",
        "state": "state",
        "score": "score",
        "rank": "rank",
        "number": "number",
        "best_score": "best_score",
    },
    BestConfiguration: {
        "index": "index",
        "settings": "settings",
        "test": "test",
        "committee": "committee",
        "algorithm": "algorithm",
        "sizes": "sizes",
        "single_repeat": "single_repeat",
        "interval": "interval",
        "known_groups": "known_group_scores",
    },
    LeaderboardRow: {
        "index": "index",
        "rank": "rank",
        "mean": "mean",
        "spread": "std",
        "committee": "ensemble_scores",
        "diverged": "diverged_count",
        "race": "convergence",
        "gap": "difference_from_leader",
        "margin": "critical_difference",
        "tied": "is_tied",
    },
    ConvergenceStatistics: {
        "reached": "converged_count",
        "epochs": "epochs",
        "gradients": "gradients",
        "seconds": "seconds",
        "share_interval": "converged_fraction_interval",
        "epochs_interval": "epochs_interval",
    },
    PairedDifference: {"value": "value", "margin": "half_width"},
    findings.ModelSelection: {
        "why": "reason",
        "leader": "leader_index",
        "networks": "network_count",
        "shares": "stacking_weights",
    },
    findings.SignificanceGroups: {
        "level": "within_tolerance_indices",
        "behind": "inconclusive_indices",
        "worse": "worse_indices",
    },
    findings.SignificanceUnavailable: {"why": "reason"},
    findings.HyperparameterEffect: {
        "key": "key",
        "best": "best_value",
        "worst": "worst_value",
        "effect": "effect",
        "clear": "is_significant",
    },
    findings.WeightSearchComparison: {
        "name": "name",
        "evaluations": "evaluation_count",
        "beats_restarts": "is_better_than_restarts",
    },
    findings.LearningCurveGain: {
        "fewer": "smaller_row_count",
        "most": "max_row_count",
        "gain": "gain",
        "margin": "half_width",
    },
    findings.TuningSummary: {"untuned": "untuned_indices", "at_edge": "boundary_keys"},
    findings.PruningSummary: {
        "pruned": "pruned_count",
        "configurations": "configuration_count",
        "trainings": "training_count",
    },
    findings.TimeToTargetComparison: {
        "winner": "best_index",
        "close": "tied_indices",
        "quickest": "fastest_index",
        "never": "unconverged_count",
        "several_goals": "has_multiple_goals",
    },
    findings.BaselineScores: {"scores": "scores", "ahead": "steps_ahead", "season": "seasonal_period"},
    findings.BaselineComparison: {"names": "names", "outcome": "outcome", "rows": "test_row_count"},
    findings.ClassImbalance: {
        "rarest": "minority_class",
        "share": "minority_fraction",
        "balance": "balance",
        "threshold": "threshold",
        "positives": "positive_count",
        "true_positives": "true_positive_count",
        "false_positives": "false_positive_count",
    },
    findings.NestedSelection: {},
    findings.FutureCovariatesRequired: {},
    findings.TrainingFailures: {"what": "failure_type", "count": "count", "total": "total_count"},
    findings.RangeBoundary: {"key": "key", "value": "value", "further": "suggested_values"},
    findings.HyperparameterImportance: {
        "fractions": "fractions",
        "trials": "trial_count",
        "reliable": "is_reliable",
    },
    findings.SearchBoundary: {
        "key": "key",
        "best": "best_indices",
        "range": "search_range",
        "suggested_range": "suggested_range",
    },
    findings.EpochLimitReached: {
        "limited": "limited_indices",
        "examined": "best_trial_count",
        "epochs": "epoch_limit",
        "suggested_epochs": "suggested_epoch_limit",
    },
    findings.Overparameterised: {"weights": "weight_count", "values": "target_value_count"},
    findings.SmallTestSet: {"rows": "row_count"},
    findings.NearDuplicates: {"twins": "duplicate_count", "rows": "test_row_count", "columns": "columns"},
    findings.ConstantPredictions: {},
    ModelRecord: {
        "format": "format",
        "schema": "schema",
        "columns": "columns",
        "encoding": "first_encoding",
        "topology": "first_topology",
        "lags": "lag_spec",
        "picture": "image_preprocessor",
        "partners": "other_components",
        "calibration": "calibration",
        "decision": "decision_rule",
    },
    Encoding: {"features": "features", "targets": "targets", "classes": "classes"},
    Feature: {
        "column": "column",
        "level": "level",
        "log": "log",
        "minus": "subtracted_column",
        "ramp": "bin_edges",
        "product": "interaction",
    },
    InteractionTerm: {"centre": "centre", "other": "other_column", "other_centre": "other_centre"},
    TargetTransform: {"log": "log", "base": "base_column", "lower": "lower_bound", "upper": "upper_bound"},
    Topology: {
        "sizes": "layer_sizes",
        "activation": "hidden_activation",
        "output": "output_activation",
        "slope": "slope",
        "settings": "activation_settings",
        "marks": "activation_fingerprint",
    },
    LagSpec: {
        "steps": "steps",
        "differenced": "differenced",
        "logged": "log_transformed",
        "base": "base_lag",
        "targets": "target_count",
    },
    ImagePreprocessor: {"features": "feature_kind", "settings": "settings"},
    ComponentRecord: {"encoding": "encoding", "topology": "topology", "share": "weight"},
    Calibration: {
        "factors": "class_factors",
        "power": "power",
        "softness": "smoothing",
        "least": "min_score",
    },
    DecisionRule: {"counts": "class_counts", "balance": "balance"},
    ReportOptions: {
        "language": "language",
        "effects": "include_effects",
        "pdf": "include_pdf",
        "style": "style",
    },
}

# Facts about older sweeps, which `migrations` supplies. A key is omitted while its attribute has the default.
MIGRATION_KEYS: dict[type, dict[str, str]] = {
    Summary: {
        "uses_one_standard_error_rule": "uses_one_standard_error_rule",
        "has_test_predictions_file": "has_test_predictions_file",
    },
}

# The tag of each finding in summary.json.
FINDING_KIND_KEY = "kind"
FINDING_KINDS: dict[str, type] = {
    "Choice": findings.ModelSelection,
    "Ranked": findings.SignificanceGroups,
    "Unranked": findings.SignificanceUnavailable,
    "Factor": findings.HyperparameterEffect,
    "Search": findings.WeightSearchComparison,
    "MoreRows": findings.LearningCurveGain,
    "Tuning": findings.TuningSummary,
    "Pruning": findings.PruningSummary,
    "Arrivals": findings.TimeToTargetComparison,
    "BaselineScores": findings.BaselineScores,
    "Rivals": findings.BaselineComparison,
    "UnevenClasses": findings.ClassImbalance,
    "ChosenByFold": findings.NestedSelection,
    "NeedsFuture": findings.FutureCovariatesRequired,
    "Failures": findings.TrainingFailures,
    "Edge": findings.RangeBoundary,
    "HyperparameterImportance": findings.HyperparameterImportance,
    "SearchBoundary": findings.SearchBoundary,
    "EpochLimitReached": findings.EpochLimitReached,
    "Memorising": findings.Overparameterised,
    "FewTestRows": findings.SmallTestSet,
    "Twins": findings.NearDuplicates,
    "SameAnswer": findings.ConstantPredictions,
}
