"""Selection of the rows that a training table contributes to its data set."""

import numpy as np

from bpexp.common.arrays import BoolArray, IntArray
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError
from bpexp.i18n import pluralise, translate
from bpexp.io import thresholds
from bpexp.io.parsing.parsed_column import ColumnsByIndex, ParsedColumn
from bpexp.io.parsing.quality import describe_rows_without_target
from bpexp.io.roles.schema_columns import validate_has_values
from bpexp.io.roles.time_order import sort_rows_by_time
from bpexp.io.roles.timestamps import ParsedTimestamps

FILE_ORDER_DECISION = Decision(
    DecisionKind.FILE_ORDER,
    None,
    translate("There is no time column, so the rows are taken in file order. To name one: data.time=NAME."),
)


def select_labelled_rows(
    columns: ColumnsByIndex, target_indices: list[int]
) -> tuple[IntArray, list[Decision]]:
    """Return the indices of the rows that have every target, and decisions on the others."""
    targets = [columns[index] for index in target_indices]
    is_labelled = _compute_labelled_mask(targets)
    return np.flatnonzero(is_labelled), list(describe_rows_without_target(targets, is_labelled))


def select_series_rows(
    columns: ColumnsByIndex, target_indices: list[int], timestamps: ParsedTimestamps | None
) -> tuple[IntArray, list[Decision]]:
    """Return a series' row indices in time order, including rows with no target, and the decisions."""
    is_labelled = _compute_labelled_mask([columns[index] for index in target_indices])
    if timestamps is None:
        row_indices = np.arange(len(is_labelled))
        decisions = [FILE_ORDER_DECISION]
    else:
        time_name = " + ".join(columns[index].name for index in timestamps.column_indices)
        row_indices, decisions = sort_rows_by_time(timestamps.values, time_name)
    unlabelled_count = int((~is_labelled[row_indices]).sum())
    if unlabelled_count:
        decisions.append(
            Decision(
                DecisionKind.MISSING_TARGETS,
                None,
                pluralise(
                    "The target is missing in {count:,} row, which is kept to preserve the time steps.",
                    "The target is missing in {count:,} rows, which are kept to preserve the time steps.",
                    unlabelled_count,
                ),
            )
        )
    return row_indices, decisions


def _compute_labelled_mask(targets: list[ParsedColumn]) -> BoolArray:
    """Return the mask of the rows that have every target. Raise `InputError` if there are too few."""
    for target in targets:
        validate_has_values(target)
    is_labelled: BoolArray = np.all([target.valid_mask for target in targets], axis=0)
    if is_labelled.sum() < thresholds.MIN_LABELLED_ROWS:
        raise InputError(
            pluralise(
                "There is only {count:,} row with a target: too few to learn from.",
                "There are only {count:,} rows with a target: too few to learn from.",
                int(is_labelled.sum()),
            )
        )
    return is_labelled
