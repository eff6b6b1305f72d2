"""Upgrades of older stored formats, applied in memory to JSON and arrays before they are deserialised.

No other module tests a format version. Where a view needs a fact about how an old sweep was run, a step
supplies it as a named field (see `schema.MIGRATION_KEYS`).

Each file is migrated separately, because `resume` writes a new summary, model and results beside an old plan.
sweep.json, summary.json and model.json state their version. The other files are recognised by their keys.

To change a format, raise its version and append a step to each of its chains. Steps spell out stored keys and
values, so that later changes to the code's names and defaults cannot alter the meaning of an old file.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

StoredRecord = dict[str, Any]  # decoded JSON, with the stored keys
StoredArrays = dict[str, np.ndarray]
MigrationStep = Callable[[StoredRecord], StoredRecord]


def _apply_steps(stored: StoredRecord, steps: Mapping[int, MigrationStep]) -> StoredRecord:
    """Return `stored` in the latest format. `steps[n]` upgrades format n to n + 1."""
    if stored["format"] < 1:
        raise ValueError(f"format={stored['format']}")
    while stored["format"] in steps:
        version = stored["format"]
        stored = steps[version](stored) | {"format": version + 1}
    return stored


# sweep.json


def migrate_plan(plan: StoredRecord) -> StoredRecord:
    """Return the content of sweep.json in the latest format."""
    return _apply_steps(plan, {1: _upgrade_plan_1_to_2, 2: _upgrade_plan_2_to_3})


def _upgrade_plan_1_to_2(plan: StoredRecord) -> StoredRecord:
    """Format 1 had no stacking, refit, tuning or plug-ins."""
    return plan | {
        "configurations": [configuration | {"tuned": []} for configuration in plan["configurations"]],
        "rank_by": "auto",
        "blend": False,
        "retrains": False,
        "baselines": ["linear"],
        "extends": None,
        "batch": None,
        "trials": 0,
        "ranges": {},
        "plugins": [],
    }


def _upgrade_plan_2_to_3(plan: StoredRecord) -> StoredRecord:
    """Format 2 recorded the overrides and the config directory only as part of the command.

    It refitted the final model after the test only under split=time, and always trained in float64.
    """
    overrides = {"train.dtype": "float64"}
    config_directory = None
    arguments = iter(plan["command"])
    for argument in arguments:
        if argument == "--config-dir":
            config_directory = next(arguments, None)
        else:
            key, _, expression = str(argument).partition("=")
            overrides[key.strip().lstrip("+")] = expression
    return _convert_notes_to_decisions(plan) | {
        "overrides": overrides,
        "config_directory": config_directory,
        "refits_after_test": plan["split"]["name"] == "time",
        "near_duplicate_columns": [],
        "experiment_name": None,
        "tags": {},
        "provenance": {"git": None, "bpexp_git": None, "data_sha256": None},
        "sampler": "sobol",
        "pruner": "none",
        "studies": [],
        "rungs": [],
        "budget": None,
        "skipped": [],
    }


def _convert_notes_to_decisions(stored: StoredRecord) -> StoredRecord:
    """Formats 1 and 2 stored only the text of each decision."""
    if "decisions" in stored:
        return stored
    decisions = [
        {"kind": "note", "column": None, "evidence": note, "override": [], "examples": []}
        for note in stored.get("notes", [])
    ]
    return stored | {"decisions": decisions}


# summary.json


def migrate_summary(summary: StoredRecord) -> StoredRecord:
    """Return the content of summary.json in the latest format."""
    return _apply_steps(summary, {1: _upgrade_summary_1_to_2, 2: _upgrade_summary_2_to_3})


def _upgrade_summary_1_to_2(summary: StoredRecord) -> StoredRecord:
    """Format 1 had no findings, confidence intervals or held_out.npz, and a wider selection tolerance."""
    return summary | {
        "best": summary["best"] | {"interval": {}},
        "factors": [effect | {"kind": "Factor"} for effect in summary["factors"]],
        "leads": {},
        "findings": [],
        "plugin_metrics": {},
        "uses_one_standard_error_rule": True,
        "has_test_predictions_file": False,
    }


def _upgrade_summary_2_to_3(summary: StoredRecord) -> StoredRecord:
    """Format 2 had no scores on known groups, and stored errors in English only."""
    return summary | {
        "best": summary["best"] | {"known_groups": {}},
        "pruned": {},
        "hyperparameter_importance": {},
        "search": None,
        "failed": {index: {"en": text} for index, text in summary["failed"].items()},
    }


# model/


def migrate_model(model: StoredRecord) -> StoredRecord:
    """Return the content of model.json in the latest format."""
    return _apply_steps(model, {1: _upgrade_model_1_to_2, 2: _upgrade_model_2_to_3})


def _upgrade_model_2_to_3(model: StoredRecord) -> StoredRecord:
    partners = [_convert_floors_to_bounds(partner) for partner in model["partners"]]
    return _convert_floors_to_bounds(model) | {"partners": partners}


def _convert_floors_to_bounds(component: StoredRecord) -> StoredRecord:
    """A format 2 model has the flag `floored` for a target whose lower bound is 0."""
    encoding = component["encoding"]
    targets = [target | {"lower": 0.0} if target.get("floored") else target for target in encoding["targets"]]
    return component | {"encoding": encoding | {"targets": targets}}


def _upgrade_model_1_to_2(model: StoredRecord) -> StoredRecord:
    """A format 1 model has one component, and predicts the class with the highest uncalibrated score."""
    return model | {
        "schema": migrate_dataset_schema(model["schema"], has_lags=model["lags"] is not None),
        "partners": [],
        "calibration": None,
        "decision": None,
    }


def clear_model_notes(model: StoredRecord) -> StoredRecord:
    """Return the content of model.json in its own format, without the notes that earlier releases put in it.

    The notes quote cells. The key stays, because the code that is bundled with such a model may require it.
    """
    emptied_lists: StoredRecord = {key: [] for key in ("notes", "decisions") if key in model["schema"]}
    return model | {"schema": model["schema"] | emptied_lists}


def is_obsolete_requirements_file(content: bytes) -> bool:
    """Return whether a model's requirements.txt is of format 1.

    That format required a package named bpexp, a name under which anybody could publish.
    """
    return content.startswith(b"bpexp")


# The data and the results


def migrate_dataset_schema(schema: StoredRecord, has_lags: bool) -> StoredRecord:
    """Return the content of data.json in the latest format. `has_lags` is whether the sweep set data.lags.

    Format 1 did not mark a time series, and its lags counted rows instead of time steps. Before format 3,
    networks trained on every target.
    """
    schema = {"may_ignore_outliers": False} | _convert_notes_to_decisions(schema)
    if "series" in schema:
        return schema
    return schema | {"series": has_lags, "every_step": False, "group": [], "weight": None}


def migrate_dataset_arrays(arrays: StoredArrays) -> StoredArrays:
    """Return the content of data.npz in the latest format. Format 1 had no identifier columns."""
    return {"id_names": np.zeros(0, str)} | arrays


def migrate_result_arrays(arrays: StoredArrays) -> StoredArrays:
    """Return a file of results/ in the latest format. Format 1 had no validation predictions."""
    return {"validation_rows": np.zeros(0, int), "validation_answers": np.zeros(0)} | arrays


# sources.json


def infer_source_names(data_name: str, overrides: Mapping[str, str], notes: Iterable[str]) -> list[str]:
    """Return the names or wildcards of the files that a sweep without sources.json read.

    Formats 1 and 2 name a file that was found without a setting only in the reader's English `notes`.
    """
    names = [data_name]
    for key in ("data.path", "data.test_path", "data.target_path"):
        expression = overrides.get(key, "")
        for path in (expression, *expression.split(",")):  # one path, or those of several data sets
            names.append(re.split(r"[/\\]", path.strip(" '\"[]"))[-1])  # it may be another system's path
    for note in notes:
        names += re.findall(r"^.+?\.\w+(?= is \S+ text)|[\w.-]+\.(?:csv|xlsx|m)\b", note)
    return list(dict.fromkeys(filter(None, names)))


# report.json


def infer_report_options(sweep_path: Path) -> StoredRecord | None:
    """Return the content of report.json for a sweep that lacks it, or None if it has no report files.

    Formats 1 and 2 left only traces of the options in the report's files, and none of the style.
    """
    figures_path = sweep_path / "figures"
    try:
        html = (sweep_path / "report.html").read_bytes()
    except OSError:
        html = b""
    has_effects = (figures_path / ".explained").exists()
    has_pdf = any(figures_path.glob("*.pdf"))
    if not (html or has_effects or has_pdf):
        return None
    return {
        "language": "zh" if b'<html lang="zh' in html else "en",
        "effects": has_effects,
        "pdf": has_pdf,
        "style": None,
    }
