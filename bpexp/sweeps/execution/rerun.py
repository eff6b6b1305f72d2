"""Planning the rerun of a sweep from its directory alone, and comparing the two sets of results."""

import csv
import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.listing import format_truncated_list
from bpexp.errors import InputError
from bpexp.i18n import Message, Translatable, join_messages, pluralise, translate, translate_in_context
from bpexp.plugins import lifecycle
from bpexp.storage.results import ConfigurationResult
from bpexp.storage.schema import SweepFile
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import FORMAT_VERSION, SweepPlan
from bpexp.sweeps.execution.environment import collect_environment_info, describe_environment_changes

_MAX_LISTED_ITEMS = 8
_MAX_LISTED_MINOR_DIFFERENCES = 4
_NONDETERMINISTIC_COLUMNS = ("seconds", "memory_bytes")
_CSV_RELATIVE_TOLERANCE = 1e-13  # a program that saved trials.csv again may have rounded the last digit
# Their val_* scores are not cross-fitted, and each of their classification metrics has its own decision rule.
_RELEASES_WITH_OTHER_SCORES = ("0.1.0", "0.2.0")
_LIST_SEPARATOR = translate_in_context("separator of rerun differences", ", ")


def plan_reruns(originals: Sequence[SweepDirectory]) -> list[SweepPlan]:
    """Return a new plan for each of `originals`. Several plans form a batch, as the originals did."""
    plans = [_plan_rerun(original) for original in originals]
    batch_id = plans[0].id if len(plans) > 1 else None
    return [replace(plan, batch=batch_id) for plan in plans]


def _plan_rerun(original: SweepDirectory) -> SweepPlan:
    """Return the plan of `original` with a new identity, and with its time limits replaced by epochs."""
    if not original.list_finished_indices():
        raise InputError(
            translate("{sweep} has no results to compare with. Use resume.", sweep=original.name)
        )
    plan = original.plan
    # Invalid settings and missing plug-ins are rejected before a new directory is created.
    lifecycle.collect_validated_plugins(configuration.config for configuration in plan.configurations)
    timeout_epochs = {}
    for index, rung in original.find_last_rungs().items():
        if plan.configurations[index].config.train.time:
            scores = original.load_scores(index, rung)
            epochs = np.where(scores.get_stop_reason_mask("time"), scores.metrics["epochs"], 0)
            epochs = np.pad(epochs, (0, plan.repeat_count - len(epochs)))
            timeout_epochs[index] = tuple(epochs.astype(int).tolist())
    return replace(
        plan,
        format=FORMAT_VERSION,
        id=uuid.uuid4().hex,
        name=plan.name.removesuffix("_rerun") + "_rerun",
        created=time.time(),
        environment=collect_environment_info(),
        rerun_of=original.name,
        extends=None,
        timeout_epochs=timeout_epochs,
        plugins=lifecycle.rebuild_plugin_records(plan.plugins),
    )


def compare_with_rerun(original: SweepDirectory, rerun: SweepDirectory) -> tuple[bool, Message]:
    """Return whether every score, curve and weight is identical bit for bit, and a report for the user."""
    skipped_keys = _list_skipped_keys(original)
    differences = _describe_changed_configurations(original, rerun, skipped_keys)
    plugin_changes = lifecycle.describe_plugin_changes(original.plan.plugins, rerun.plan.plugins)
    if differences:
        return False, _format_difference_report(original, differences, plugin_changes)

    last_rungs = original.find_last_rungs()
    # People quote trials.csv, and may have edited it.
    if original.is_finalised and rerun.find_last_rungs() == last_rungs:
        changed_columns = _describe_changed_columns(original, rerun, skipped_keys)
        if changed_columns:
            return False, translate(
                "The rerun matches the results of {sweep}, but its trials.csv differs: {columns}.",
                sweep=original.name,
                columns=join_messages(*changed_columns[:_MAX_LISTED_ITEMS], separator=_LIST_SEPARATOR),
            )
    headline = pluralise(
        "identical: the scores, curves and weights of {count:,} training match {sweep} bit for bit.",
        "identical: the scores, curves and weights of {count:,} trainings match {sweep} bit for bit.",
        sum(map(original.plan.get_repeat_count, last_rungs.values())),
        sweep=original.name,
    )
    lines = [headline, *plugin_changes]
    if redefined_keys := sorted(skipped_keys.difference(_NONDETERMINISTIC_COLUMNS)):
        lines.append(
            translate(
                "Not compared, because bpexp {version} defined them differently: {columns}. "
                "The summary is computed by today's rules too, so its scores may differ.",
                version=original.plan.environment["bpexp"],
                columns=format_truncated_list(redefined_keys),
            )
        )
    return True, join_messages(*lines, separator="\n")


def _list_skipped_keys(original: SweepDirectory) -> set[str]:
    """Return the columns of trials.csv that may differ: timings, and scores that a release has redefined."""
    keys = set(_NONDETERMINISTIC_COLUMNS)
    if original.plan.environment["bpexp"] in _RELEASES_WITH_OTHER_SCORES:
        is_classification = original.schema.task == "classification"
        prefixes = ("train_", "val_", "test_", "crossfit_") if is_classification else ("val_",)
        stored_keys = original.load_scores(original.list_finished_indices()[0]).metrics
        keys.update(key for key in stored_keys if key.startswith(prefixes))
    return keys


def _format_difference_report(
    original: SweepDirectory, differences: Sequence[Message], plugin_changes: Sequence[Message]
) -> Message:
    """List the first `differences`, and then their possible causes."""
    headline = pluralise(
        "The rerun differs from {sweep} in {changed_count} of {count:,} configuration:",
        "The rerun differs from {sweep} in {changed_count} of {count:,} configurations:",
        len(original.find_last_rungs()),
        sweep=original.name,
        changed_count=len(differences),
    )
    lines = [headline, *differences[:_MAX_LISTED_ITEMS]]
    if len(differences) > _MAX_LISTED_ITEMS:
        omitted_count = len(differences) - _MAX_LISTED_ITEMS
        lines.append(translate("  and {count} more", count=omitted_count))
    environment_changes = describe_environment_changes(original.plan.environment)
    lines += [translate("{change}.", change=change) for change in environment_changes]
    if not environment_changes and not plugin_changes:
        lines.append(translate("The library versions and the processor are the same."))
    return join_messages(*lines, *plugin_changes, separator="\n")


def _describe_changed_configurations(
    original: SweepDirectory, rerun: SweepDirectory, skipped_keys: set[str]
) -> list[Message]:
    """Return an indented line for each configuration whose result differs."""
    rerun_rungs = rerun.find_last_rungs()
    lines = []
    for index, rung in original.find_last_rungs().items():
        if rerun.get_result_path(index, rung).is_file():
            differences = _describe_result_differences(
                original.load_result(index, rung), rerun.load_result(index, rung), skipped_keys
            )
        elif index in rerun_rungs:
            differences = [translate("it was pruned earlier this time")]
        else:
            differences = [translate("it failed this time")]
        if differences:
            lines.append(
                translate(
                    "  {configuration}: {differences}",
                    configuration=original.plan.configurations[index].label,
                    differences=join_messages(*differences, separator=_LIST_SEPARATOR),
                )
            )
    return lines


def _describe_result_differences(
    original: ConfigurationResult, rerun: ConfigurationResult, skipped_keys: set[str]
) -> list[Message]:
    """Return the differences in the weights and the key metrics or, if those agree, a few of the others."""
    major_differences = []
    minor_differences = []
    original_weights = np.array([network.weights for network in original.networks])
    rerun_weights = np.array([network.weights for network in rerun.networks])
    if not np.array_equal(original_weights, rerun_weights, equal_nan=True):
        if original_weights.shape != rerun_weights.shape:
            rerun_weights = np.array(np.nan)
        name = translate_in_context("parameters of a network", "weights")
        major_differences.append(_describe_max_difference(name, original_weights, rerun_weights))

    stop_reason_pairs = zip(original.scores.stop_reasons, rerun.scores.stop_reasons, strict=True)
    changed_count = sum(before != after for before, after in stop_reason_pairs)
    if changed_count:
        minor_differences.append(
            pluralise(
                "{count:,} repeat stopped for another reason",
                "{count:,} repeats stopped for another reason",
                changed_count,
            )
        )
    for key, original_values in original.scores.metrics.items():
        rerun_values = rerun.scores.metrics.get(key, np.array(np.nan))
        if key in skipped_keys or np.array_equal(original_values, rerun_values, equal_nan=True):
            continue
        is_major = key in ("epochs", "test_rmse", "test_accuracy", "val_mse")
        differences = major_differences if is_major else minor_differences
        differences.append(_describe_max_difference(key, original_values, rerun_values))
    if not np.array_equal(
        np.concatenate(original.loss_curves), np.concatenate(rerun.loss_curves), equal_nan=True
    ):
        minor_differences.append(translate("the loss curves"))
    return major_differences or minor_differences[:_MAX_LISTED_MINOR_DIFFERENCES]


def _describe_changed_columns(
    original: SweepDirectory, rerun: SweepDirectory, skipped_keys: set[str]
) -> list[Translatable]:
    """Return a phrase for each column of the original trials.csv that differs in the rerun."""
    original_columns = _read_csv_columns(original.path / SweepFile.TRIALS)
    rerun_columns = _read_csv_columns(rerun.path / SweepFile.TRIALS)
    differences: list[Translatable] = []
    for name, cells in original_columns.items():
        if name in skipped_keys or cells == rerun_columns.get(name):
            continue
        try:
            original_values = _parse_cells(cells)
            rerun_values = _parse_cells(rerun_columns[name])
            if not np.allclose(
                original_values, rerun_values, rtol=_CSV_RELATIVE_TOLERANCE, atol=0, equal_nan=True
            ):
                differences.append(_describe_max_difference(name, original_values, rerun_values))
        except KeyError, ValueError:  # the column is missing, is not numeric, or has another length
            differences.append(name)
    return differences


def _describe_max_difference(
    name: Translatable, original_values: FloatArray, rerun_values: FloatArray
) -> Message:
    return translate(
        "{name} by up to {difference:.3g}", name=name, difference=np.abs(original_values - rerun_values).max()
    )


def _read_csv_columns(path: Path) -> dict[str, list[str]]:
    lines = path.read_text("utf-8-sig", errors="replace").splitlines() if path.is_file() else []
    return {name: cells for name, *cells in zip(*csv.reader(lines), strict=False)}


def _parse_cells(cells: Sequence[str]) -> FloatArray:
    return np.array([cell or "nan" for cell in cells], float)
