"""The schema entry of a parsed column."""

from dataclasses import replace

import numpy as np

from bpexp.data.dataset import Column
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io import thresholds
from bpexp.io.parsing.labels import find_levels
from bpexp.io.parsing.parsed_column import ParsedColumn


def validate_has_values(column: ParsedColumn) -> None:
    """Raise `InputError` if `column` is ambiguous or empty."""
    column.validate_unambiguous()
    if not column.valid_mask.any():
        raise InputError(
            translate(
                "Column {column} has no values. If it holds formulas, save it again in Excel.",
                column=column.name,
            )
        )


def build_schema_column(column: ParsedColumn, *, is_categorical: bool) -> Column:
    """Return the schema entry of `column`. A text column is categorical whatever `is_categorical` says."""
    validate_has_values(column)
    if column.kind != "text" and not is_categorical:
        return column.numeric_schema_column
    if column.cardinality > thresholds.MAX_LEVELS:
        raise InputError(
            translate(
                "Column {column} has {cardinality:,} different values, too many to be categories "
                "(the limit is {max_levels:,}). Leave it out.",
                column=column.name,
                cardinality=column.cardinality,
                max_levels=thresholds.MAX_LEVELS,
            )
        )
    return Column(column.name, column.levels)


def append_unseen_levels(schema_column: Column, column: ParsedColumn) -> Column:
    """Return `schema_column` with the categories that occur only in the test rows of `column` appended."""
    if schema_column.levels is None:
        return schema_column
    unique_texts, text_indices = column.factorised_labels
    is_unseen = np.isnan(column.encode_levels(schema_column.levels))
    unseen_levels = find_levels(unique_texts, np.where(is_unseen, text_indices, -1))
    if len(unseen_levels) > thresholds.MAX_LEVELS:
        raise InputError(
            translate(
                "In the test rows, {column} has {level_count:,} categories that the training rows lack.",
                column=schema_column.name,
                level_count=len(unseen_levels),
            )
        )
    return replace(schema_column, levels=schema_column.levels + unseen_levels)
