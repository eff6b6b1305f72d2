"""Tables with one sample per column, and other layouts in which the last column is not the target."""

import re
from dataclasses import replace
from itertools import groupby

import numpy as np
import pyarrow as pa

from bpexp.common.quoting import format_override, quote_arguments
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError
from bpexp.i18n import Translatable, translate
from bpexp.io import thresholds
from bpexp.io.cells import CellArray, count_non_null_cells, extract_text_rows, trim_cells
from bpexp.io.names import make_unique_names, normalise_name
from bpexp.io.parsing.cell_kinds import classify_cell
from bpexp.io.parsing.columns import parse_column
from bpexp.io.table import CellGrid, RawTable, ReadOptions, validate_table_shape

type _Block = list[list[str]]  # consecutive rows of text cells, with "" for an empty cell


def transpose_grid(grid: CellGrid) -> CellGrid:
    """Return the grid with its rows as columns. Blocks that repeat the same row names are concatenated."""
    validate_table_shape(len(grid.columns), len(grid.columns[0]), grid.name)
    blocks = _split_row_blocks(grid)
    if _have_same_row_names(blocks):
        rows = [list(row) for row in blocks[0]]
        for block in blocks[1:]:
            for row, continuation in zip(rows, block, strict=True):
                row += continuation[1:]
    else:
        rows = [row for block in blocks for row in block]
    if not rows:
        return grid
    return CellGrid(grid.name, [trim_cells(row) for row in rows], grid.separator)


def _split_row_blocks(grid: CellGrid) -> list[_Block]:
    """Return the runs of rows between blank rows and titles. A repeated first name starts a new run too."""
    columns = [cells for cells in grid.columns if count_non_null_cells(cells)]
    if not columns:
        return []
    rows = extract_text_rows(columns, np.arange(len(columns[0])))
    min_cell_count = min(2, len(columns))
    blocks: list[_Block] = []
    for has_values, run in groupby(rows, lambda row: sum(map(bool, row)) >= min_cell_count):
        if not has_values:
            continue
        blocks.append([])
        for row in run:
            if blocks[-1] and row[0] == blocks[-1][0][0] and classify_cell(row[0]) == "text":
                blocks.append([])
            blocks[-1].append(row)
    return blocks


def _have_same_row_names(blocks: list[_Block]) -> bool:
    """Return whether there are several blocks, each with the same distinct names in its first column."""
    name_sequences = {tuple(row[0] for row in block) for block in blocks}
    if len(blocks) < 2 or len(name_sequences) > 1:
        return False
    names = name_sequences.pop()
    return 1 < len(set(names)) == len(names) and classify_cell(names[-1]) == "text"


def has_repeated_row_names(grid: CellGrid) -> bool:
    """Return whether the grid consists of wide blocks of numbers that repeat the same row names."""
    if len(grid.columns[0]) > thresholds.MAX_TRANSPOSED_GRID_ROWS:
        return False
    first_column = next((cells for cells in grid.columns if count_non_null_cells(cells)), None)
    if first_column is None or len(first_column.unique()) == len(first_column):
        return False
    blocks = _split_row_blocks(grid)
    return _have_same_row_names(blocks) and len(blocks[0]) < len(blocks[0][0])


def has_target_in_first_column(grid: CellGrid, expected_names: list[str]) -> bool:
    """Return whether one of `expected_names` starts a row of values, among the names of the other rows."""
    columns = [cells for cells in grid.columns if count_non_null_cells(cells)]
    if not expected_names or len(columns) < 2 or len(columns[0]) > thresholds.MAX_TRANSPOSED_GRID_ROWS:
        return False
    expected_keys = set(map(normalise_name, expected_names))
    if expected_keys.isdisjoint(map(normalise_name, columns[0].drop_null().to_pylist())):
        return False
    blocks = _split_row_blocks(grid)
    rows = blocks[0] if _have_same_row_names(blocks) else [row for block in blocks for row in block]
    matching_rows = [row for row in rows if normalise_name(row[0]) in expected_keys]
    labels = [row[0] for row in rows if row[0]]
    if not matching_rows or len(set(labels)) < len(labels):
        return False
    if any(classify_cell(label) == "number" for label in labels):
        return False
    is_wide = len(columns) >= max(thresholds.MIN_TRANSPOSED_GRID_COLUMNS, len(rows))
    if len(matching_rows) == 1 and not is_wide:
        return False
    # In an ordinary table the name is one of a header's names, above a column of classes.
    adjacent_texts = {cell for cell in matching_rows[0][1:] if classify_cell(cell) == "text"}
    return len(adjacent_texts) <= len(columns) / 2 and expected_keys.isdisjoint(
        map(normalise_name, adjacent_texts)
    )


def orient_unnamed_table(table: RawTable, options: ReadOptions) -> RawTable:
    """Transpose a wide table with no header if its rows are variables, and record the choice either way."""
    if table.has_header or table.test_table or table.row_count >= table.column_count:
        return table
    if options.for_inference:
        input_count = len(options.input_selectors)
        model_widths = (input_count, input_count + len(options.target_selectors))
        is_transposed = table.row_count in model_widths and table.column_count > max(model_widths)
        if not is_transposed or table.row_count == 1 < input_count:
            return table
    elif table.row_count > thresholds.MAX_TRANSPOSED_MATRIX_ROWS:
        return table
    else:
        is_transposed = _find_max_column_number(options) <= table.row_count
    if is_transposed:
        values = np.column_stack([parse_column(table, index).values for index in range(table.column_count)])
        is_transposed = has_variables_in_rows(values)
    if is_transposed:
        return transpose_table(table)
    if options.for_inference:
        return table
    return table.append_decision(make_orientation_decision(table.name, is_transposed=False))


def _find_max_column_number(options: ReadOptions) -> float:
    selectors = " ".join((*options.target_selectors, *options.input_selectors))
    return max(map(float, re.findall(r"\d+", selectors)), default=0)


def is_short_and_wide(row_count: int, column_count: int) -> bool:
    """Return whether a table of this shape is likely to have a sample in each column."""
    return (
        row_count <= thresholds.MAX_TRANSPOSED_MATRIX_ROWS
        and column_count > thresholds.MIN_TRANSPOSED_MATRIX_ASPECT_RATIO * row_count
    )


def has_variables_in_rows(values: np.ndarray) -> bool:
    """Return whether a wide matrix is one row, or has rows with disjoint ranges and no such columns.

    Variables differ in scale, whereas each sample spans the scales of all variables.
    """
    row_count, column_count = values.shape
    if values.dtype.kind not in "iuf" or row_count >= column_count:
        return False
    if row_count > thresholds.MAX_TRANSPOSED_MATRIX_ROWS or np.isnan(values).all(axis=0).any():
        return False
    return row_count == 1 or (_has_disjoint_rows(values) and not _has_disjoint_rows(values.T))


def _has_disjoint_rows(values: np.ndarray) -> bool:
    """Return whether some row of `values` lies entirely above another."""
    return bool(
        np.fmax.reduce(np.fmin.reduce(values, axis=1)) > np.fmin.reduce(np.fmax.reduce(values, axis=1))
    )


def transpose_table(table: RawTable) -> RawTable:
    """Transpose a table that has no header, and replace its decision on the orientation."""
    text_columns: list[CellArray] = [cells.cast(pa.string()) for cells in table.columns]
    rows = extract_text_rows(text_columns, np.arange(table.row_count))
    was_transposed = any("data.transpose=false" in decision.override for decision in table.decisions)
    decisions = [decision for decision in table.decisions if decision.kind is not DecisionKind.ORIENTATION]
    if not was_transposed:
        decisions.append(make_orientation_decision(table.name, is_transposed=True))
    return replace(
        table,
        column_names=make_unique_names([""] * len(rows)),
        columns=[trim_cells(row) for row in rows],
        aliases={},
        source_row_numbers=None,
        source_columns=[],
        decisions=tuple(decisions),
    )


def describe_named_rows(file_name: str) -> Decision:
    """Describe a table whose row names include a selected name. It has no such column, so no override."""
    evidence = translate(
        "The names are in the first column of {file}, so each column is a sample (data.transpose).",
        file=file_name,
    )
    return Decision(DecisionKind.ORIENTATION, None, evidence)


def make_orientation_decision(file_name: Translatable, *, is_transposed: bool) -> Decision:
    """Describe the orientation of a table that has no header and could be read either way."""
    if is_transposed:
        evidence = translate(
            "{file} has no header, and its shape and scales suggest a variable in each row, "
            "so each column is read as a sample.",
            file=file_name,
        )
        return Decision(DecisionKind.ORIENTATION, None, evidence, ("data.transpose=false",))
    evidence = translate(
        "Each row of {file} is read as a sample, but the table is wide, so its columns may be the samples.",
        file=file_name,
    )
    return Decision(DecisionKind.ORIENTATION, None, evidence, ("data.transpose=true",))


def reject_ambiguous_layout(table: RawTable) -> None:
    """Raise `InputError` for a layout in which the last column would be a poor default target."""
    if not table.has_explicit_orientation:
        _reject_possibly_transposed_table(table)
    _reject_adjacent_tables(table)


def _reject_possibly_transposed_table(table: RawTable) -> None:
    """Reject a wide table with unique text labels in its first column, and no text in its header."""
    if table.row_count == 1 or not is_short_and_wide(table.row_count, table.column_count):
        return
    labels = table.columns[0].cast("string").to_pylist()
    has_row_labels = len(set(labels)) == len(labels) and all(
        classify_cell(label) == "text" for label in labels
    )
    if has_row_labels and all(classify_cell(name) != "text" for name in table.column_names[1:]):
        raise InputError(
            translate(
                "{table} may have a sample in each column. If so, add data.transpose=true, or name the "
                "target's row, as in {example}. If not, add data.transpose=false.",
                table=table.name,
                example=quote_arguments([format_override("data.target", labels[-1])]),
            )
        )


def _reject_adjacent_tables(table: RawTable) -> None:
    """Reject two tables with the same names and an empty column between them."""
    empty_indices = [index for index, cells in enumerate(table.columns) if not count_non_null_cells(cells)]
    left_width = empty_indices[0] if empty_indices else 0
    duplicate_names = [f"{name}_2" for name in table.column_names[:left_width]]
    if left_width > 1 and table.column_names[-left_width:] == duplicate_names:
        raise InputError(
            translate(
                "{table} has two tables side by side, with the same names. Move the second below the "
                "first, or choose columns with data.inputs and data.target.",
                table=table.name,
            )
        )
