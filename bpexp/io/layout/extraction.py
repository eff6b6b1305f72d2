"""The entry point of the layout stage."""

from dataclasses import replace

from bpexp.io.layout.calendar_table import unpivot_calendar_table
from bpexp.io.layout.cropping import crop_table
from bpexp.io.layout.embedded_test_set import split_test_columns, split_titled_sections
from bpexp.io.layout.orientation import (
    describe_named_rows,
    has_repeated_row_names,
    has_target_in_first_column,
    make_orientation_decision,
    orient_unnamed_table,
    transpose_grid,
)
from bpexp.io.table import CellGrid, RawTable, ReadOptions


def extract_table(grid: CellGrid, options: ReadOptions) -> RawTable:
    """Return the table in `grid`, with one sample per row and any embedded test set split off."""
    if options.transpose is not None:
        oriented_grid = transpose_grid(grid) if options.transpose else grid
        return replace(_extract_rows(oriented_grid, options), has_explicit_orientation=True)
    if has_target_in_first_column(grid, options.expected_column_names):
        return crop_table(transpose_grid(grid), options).prepend_decision(describe_named_rows(grid.name))
    table = _extract_rows(grid, options)
    if has_repeated_row_names(grid):
        return table.append_decision(make_orientation_decision(grid.name, is_transposed=False))
    return orient_unnamed_table(table, options)


def _extract_rows(grid: CellGrid, options: ReadOptions) -> RawTable:
    """Return the table in a grid whose rows are the samples."""
    if options.for_inference:
        return unpivot_calendar_table(crop_table(grid, options), options)
    table = split_titled_sections(grid, options) or split_test_columns(crop_table(grid, options))
    return unpivot_calendar_table(table, options)
