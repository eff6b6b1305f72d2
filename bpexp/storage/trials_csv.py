"""trials.csv: one row for each repeat that a complete or pruned configuration has trained."""

import csv
import io
import math

from bpexp.common.files import write_text
from bpexp.common.settings import format_value
from bpexp.storage.checksums import update_checksums
from bpexp.storage.schema import SweepFile, TrialColumn
from bpexp.storage.sweep_directory import SweepDirectory

_INTEGER_METRICS = ("epochs", "best_epoch", "gradients", "memory_bytes")


def is_trials_csv_complete(directory: SweepDirectory) -> bool:
    """Return whether trials.csv exists, is not truncated, and covers every finished configuration."""
    try:
        text = (directory.path / SweepFile.TRIALS).read_text(encoding="utf-8", errors="replace")
        row_count = sum(1 for _ in csv.reader(io.StringIO(text))) - 1
    except OSError, csv.Error:
        return False
    plan = directory.plan
    expected_row_count = len(directory.list_finished_indices()) * plan.repeat_count
    expected_row_count += sum(
        plan.rungs[rung].repeat_count for rung in directory.find_pruned_rungs().values()
    )
    return text.endswith("\n") and row_count == expected_row_count


def write_trials_csv(directory: SweepDirectory) -> None:
    """Write trials.csv from the stored scores. A key or metric that does not apply has an empty cell."""
    plan = directory.plan
    pruned_rungs = directory.find_pruned_rungs()
    indices = sorted([*directory.list_finished_indices(), *pruned_rungs])
    scores_by_index = {index: directory.load_scores(index, pruned_rungs.get(index)) for index in indices}
    metric_names = list(dict.fromkeys(name for scores in scores_by_index.values() for name in scores.metrics))
    undefined_values = [math.nan] * plan.repeat_count

    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(
        [
            *plan.swept_keys,
            TrialColumn.REPEAT,
            TrialColumn.STOP_REASON,
            *metric_names,
            TrialColumn.WEIGHT_COUNT,
            TrialColumn.CONFIGURATION_INDEX,
            *([TrialColumn.STATE] if plan.rungs else []),
        ]
    )
    for index, scores in scores_by_index.items():
        configuration = plan.configurations[index]
        setting_cells = [format_value(configuration.settings.get(key, "")) for key in plan.swept_keys]
        trailing_cells: list[object] = [configuration.weight_count, index]
        if plan.rungs:
            trailing_cells.append("pruned" if index in pruned_rungs else "complete")
        for repeat, stop_reason in enumerate(scores.stop_reasons):
            metric_cells = [
                _format_metric_cell(name, scores.metrics.get(name, undefined_values)[repeat])
                for name in metric_names
            ]
            writer.writerow([*setting_cells, repeat, stop_reason, *metric_cells, *trailing_cells])

    text = buffer.getvalue()
    encoding = "utf-8" if text.isascii() else "utf-8-sig"  # Excel needs the byte-order mark beyond ASCII
    write_text(directory.path / SweepFile.TRIALS, text, encoding)
    update_checksums(directory.path, [SweepFile.TRIALS])


def _format_metric_cell(metric_name: str, value: float) -> str:
    if math.isnan(value):
        return ""
    return str(int(value) if metric_name in _INTEGER_METRICS else float(value))
