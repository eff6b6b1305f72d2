"""Suspicious numbers that are reported and kept: outliers, and possible codes for a missing value."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from bpexp.common.arrays import BoolArray, IntArray
from bpexp.common.listing import format_truncated_list
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.i18n import pluralise
from bpexp.io import thresholds
from bpexp.io.parsing.labels import format_numeric_label
from bpexp.io.parsing.missing_codes import format_code, format_missing_override
from bpexp.io.parsing.parsed_column import ParsedColumn
from bpexp.preprocessing.outliers import find_outliers

# Round negative numbers and repeated digits, which are as often real values as codes.
_POSSIBLE_CODE_PATTERN = re.compile(r"-[1-9]0*|-?([789])\1+(\.\1+)?")
MAX_LISTED_ROWS = 20
_MAX_EXAMPLES = 3


def describe_suspects(
    columns: Sequence[ParsedColumn],
    row_numbers: IntArray,
    explicit_codes: Sequence[str] | None = None,
    reported_levels: Collection[tuple[str, float]] = (),
) -> Iterator[Decision]:
    """Yield a decision for each possible missing-value code in `columns`, then for each column's outliers.

    `explicit_codes` is the user's `data.missing`; with None, no codes are looked for. `reported_levels` are
    (column name, value) pairs that another decision describes.
    """
    columns_by_code: dict[float, list[ParsedColumn]] = {}
    outlier_decisions = []
    for column in columns:
        if column.kind != "number" or not column.valid_count:
            continue
        is_outlier = find_outliers(column.values[:, None])[:, 0]
        for value in column.unique_values[[0, -1]].tolist():
            if (column.name, value) in reported_levels:
                is_outlier &= column.values != value
            elif explicit_codes is not None and _is_possible_code(value, column, is_outlier):
                columns_by_code.setdefault(value, []).append(column)
                is_outlier &= column.values != value
        if is_outlier.any():
            outlier_decisions.append(_describe_outliers(column, is_outlier, row_numbers))
    for value, code_columns in columns_by_code.items():
        yield _describe_possible_code(value, code_columns, explicit_codes or ())
    yield from outlier_decisions


def _is_possible_code(value: float, column: ParsedColumn, is_outlier: BoolArray) -> bool:
    """Return whether the extreme `value` repeats, and is an outlier or a quantity's only negative value."""
    has_value = column.values == value
    if has_value.sum() < 2 or not _POSSIBLE_CODE_PATTERN.fullmatch(format_code(value)):
        return False
    is_quantity = column.cardinality > thresholds.MAX_CATEGORY_LIKE_CARDINALITY
    return bool(is_outlier[has_value].any() or (is_quantity and value < 0 <= column.unique_values[1]))


def _describe_possible_code(
    value: float, columns: Sequence[ParsedColumn], explicit_codes: Sequence[str]
) -> Decision:
    evidence = pluralise(
        "{code} is read as a number, but may be a code for a missing value: it lies apart from the other "
        "values in {count:,} cell of {columns}.",
        "{code} is read as a number, but may be a code for a missing value: it lies apart from the other "
        "values in {count:,} cells of {columns}.",
        sum(int((column.values == value).sum()) for column in columns),
        code=format_code(value),
        columns=format_truncated_list(column.name for column in columns),
    )
    return Decision(
        DecisionKind.POSSIBLE_MISSING_CODE,
        columns[0].name if len(columns) == 1 else None,
        evidence,
        override=(format_missing_override(explicit_codes, format_code(value)),),
    )


def _describe_outliers(column: ParsedColumn, is_outlier: BoolArray, row_numbers: IntArray) -> Decision:
    evidence = pluralise(
        "{column} has {count:,} suspected outlier, which is kept. Check row {rows}.",
        "{column} has {count:,} suspected outliers, which are kept. Check rows {rows}.",
        int(is_outlier.sum()),
        column=column.name,
        rows=format_truncated_list(map(str, np.sort(row_numbers[is_outlier]).tolist()), MAX_LISTED_ROWS),
    )
    examples = map(format_numeric_label, column.values[is_outlier][:_MAX_EXAMPLES].tolist())
    return Decision(DecisionKind.OUTLIERS, column.name, evidence, examples=tuple(dict.fromkeys(examples)))
