"""Detection of a test set in the same grid as the training set: under a title, or in adjacent columns."""

import re
from dataclasses import replace

import numpy as np

from bpexp.common.arrays import BoolArray
from bpexp.common.listing import format_truncated_list
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io import thresholds
from bpexp.io.cells import compute_non_null_mask, extract_text_rows, mask_cells
from bpexp.io.layout.cropping import crop_table
from bpexp.io.names import TEST_NAME_PATTERN, TRAIN_NAME_PATTERN, find_test_counterpart
from bpexp.io.table import CellGrid, RawTable, ReadOptions

_SECTION_TITLE_PATTERN = re.compile(
    r"(?i)(?:(?:table|表) ?\d+)?\W*(?:data )?"
    rf"(?:(?P<test>{TEST_NAME_PATTERN.pattern})|{TRAIN_NAME_PATTERN.pattern})"
    r"(?: ?(?:set|data|samples?|rows|集|数据|样本))*\W*(?:[(（].*)?"
)


def split_titled_sections(grid: CellGrid, options: ReadOptions) -> RawTable | None:
    """Return the training table with its `test_table`, if a title such as "Test set" marks a section."""
    if len(grid.columns) <= 1:
        return None
    cell_counts = sum(compute_non_null_mask(cells).astype(np.int32) for cells in grid.columns)
    candidate_indices = np.flatnonzero(cell_counts == 1)[: thresholds.MAX_SECTION_TITLE_CANDIDATES]
    is_test_row = np.zeros(len(grid.columns[0]), bool)
    is_title_row = np.zeros_like(is_test_row)
    for index, row in zip(candidate_indices, extract_text_rows(grid.columns, candidate_indices), strict=True):
        if title := _SECTION_TITLE_PATTERN.fullmatch("".join(row)):
            is_test_row[index:] = bool(title["test"])
            is_title_row[index] = True
    if not is_test_row.any():
        return None
    try:
        training_table = crop_table(_mask_rows(grid, is_title_row | is_test_row), options)
        test_table = crop_table(
            _mask_rows(grid, is_title_row | ~is_test_row), replace(options, header_row_number=None)
        )
    except InputError:
        return None
    if (
        training_table.row_count < thresholds.MIN_TRAINING_SECTION_ROWS
        or training_table.column_count != test_table.column_count
    ):
        return None
    test_name = translate("the test table in {file}", file=grid.name)
    return replace(training_table, test_table=replace(test_table, name=test_name))


def _mask_rows(grid: CellGrid, row_mask: BoolArray) -> CellGrid:
    return replace(grid, columns=[mask_cells(cells, row_mask) for cells in grid.columns])


def split_test_columns(table: RawTable) -> RawTable:
    """Move columns such as `Xtest` and `Ytest` to `test_table`, as the test set of `X` and `Y`."""
    candidates = list(filter(TEST_NAME_PATTERN.search, table.column_names))
    if not candidates:
        return table
    test_names = {
        name: test_name
        for name in table.column_names
        if (test_name := find_test_counterpart(name, candidates))
    }
    cells_by_name = dict(zip(table.column_names, table.columns, strict=True))
    training_names = [name for name in table.column_names if name not in test_names.values()]
    unpaired_count = len(training_names) - len(test_names)
    if len(test_names) < thresholds.MIN_TEST_COLUMN_PAIRS or unpaired_count > thresholds.MAX_UNPAIRED_COLUMNS:
        return table

    test_columns = [cells_by_name[test_name] for test_name in test_names.values()]
    last_row_index = max(
        np.flatnonzero(compute_non_null_mask(cells)).max(initial=0) for cells in test_columns
    )
    test_row_count = int(last_row_index) + 1
    test_table = RawTable(
        name=format_truncated_list(test_names.values()),
        column_names=list(test_names),
        columns=[cells[:test_row_count] for cells in test_columns],
        number_format=table.number_format,
        units={
            name: table.units[test_name] for name, test_name in test_names.items() if test_name in table.units
        },
        source_row_numbers=table.row_numbers[:test_row_count],
    )
    return replace(
        table,
        column_names=training_names,
        columns=[cells_by_name[name] for name in training_names],
        aliases={},
        test_table=test_table,
    )
