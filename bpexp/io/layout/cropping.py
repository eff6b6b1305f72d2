"""Cropping of a grid to its table, without the titles above, the notes beside and the totals below."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from bpexp.common.arrays import IntArray
from bpexp.common.listing import MAX_QUOTED_LENGTH, format_truncated_list
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io import thresholds
from bpexp.io.cells import (
    CellArray,
    TextRow,
    compute_non_null_mask,
    count_non_null_cells,
    extract_text_rows,
    mask_cells,
    match_cells,
    sample_cells,
)
from bpexp.io.layout.footer import select_data_rows
from bpexp.io.layout.header import HeaderLayout, detect_header_layout, make_explicit_layout
from bpexp.io.layout.header_names import parse_header_rows
from bpexp.io.names import TEST_NAME_PATTERN, find_test_counterpart, make_unique_names, normalise_name
from bpexp.io.parsing.cell_kinds import classify_cell
from bpexp.io.parsing.numbers import detect_decimal_mark
from bpexp.io.source_columns import SourceColumn
from bpexp.io.table import (
    WHITESPACE_SEPARATOR,
    CellGrid,
    NumberFormat,
    RawTable,
    ReadOptions,
    describe_empty_file,
)


def crop_table(grid: CellGrid, options: ReadOptions) -> RawTable:
    """Return the named columns and the data rows of the one table in `grid`."""
    expected_names = options.expected_column_names
    is_filled = np.array([compute_non_null_mask(cells) for cells in grid.columns])  # (columns, rows)
    column_indices = _find_table_columns(
        grid, is_filled.sum(axis=1), [] if options.for_inference else expected_names
    )
    filled_rows = np.flatnonzero(is_filled[column_indices].any(axis=0))
    if not len(filled_rows):
        raise InputError(describe_empty_file(grid.name))
    columns = [grid.columns[index] for index in column_indices]

    top_indices = filled_rows[: thresholds.HEADER_SEARCH_ROWS]
    top_rows = extract_text_rows(columns, top_indices)
    layout = _select_header_layout(top_rows, top_indices, options, grid.name)
    if len(columns) == 1 and len(top_rows) > 1:
        _reject_unsplit_rows([row[0] for row in top_rows[1:]], grid.name)
    header_rows = [top_rows[index] for index in layout.header_indices]

    has_data = layout.data_start_index < len(top_rows)
    body_indices = filled_rows[layout.data_start_index :] if has_data else filled_rows[:0]
    data_indices = body_indices
    if not options.keeps_footer:
        data_indices = select_data_rows(columns, body_indices, layout.column_kinds, header_rows, grid.name)
    if not len(data_indices):
        raise InputError(translate("{file} has no rows of data below its header.", file=grid.name))
    is_header_detected = options.header_row_number is None
    if grid.field_counts is not None:
        header_indices = top_indices[layout.header_indices]
        header_rows = _align_header_rows(
            grid, grid.field_counts, data_indices, header_indices, header_rows, strict=is_header_detected
        )

    decisions: list[Decision] = []
    if is_header_detected:
        decisions += _describe_header(layout, top_indices + 1, has_header=bool(header_rows))
    footer_indices = np.setdiff1d(body_indices, data_indices, assume_unique=True)
    if len(footer_indices):
        decisions.append(_describe_footer(footer_indices, grid.name))
    if np.delete(is_filled, column_indices, axis=0).any():
        decisions.append(
            Decision(
                DecisionKind.SIDE_CELLS,
                None,
                translate("Cells beside the table are left out."),
            )
        )
    table, start = _build_table(grid, columns, header_rows, data_indices, expected_names, tuple(decisions))
    if not options.for_inference:
        return table
    grid_indices = list(column_indices)[start : start + table.column_count]
    header_indices = top_indices[layout.header_indices]
    # One row of names is copied, unless it was shifted or dropped to line it up with the data.
    has_plain_header = len(header_rows) == 1 and header_rows == extract_text_rows(columns, header_indices)
    name_row_index = int(header_indices[0]) if has_plain_header else None
    source_columns = _select_source_columns(grid, table, grid_indices, data_indices, name_row_index)
    return replace(table, source_columns=source_columns)


def _select_source_columns(
    grid: CellGrid,
    table: RawTable,
    grid_indices: list[int],
    data_indices: IntArray,
    name_row_index: int | None,
) -> list[SourceColumn]:
    """Return the unchanged columns of `table`, which are `grid_indices`, and any cells beside its rows."""
    table_index_by_grid_index = {int(grid_index): index for index, grid_index in enumerate(grid_indices)}
    is_untyped = grid.separator is not None or grid.source_cells is None
    source_columns = []
    for grid_index, cells in enumerate(grid.source_cells or grid.columns):
        table_index = table_index_by_grid_index.get(grid_index)
        if table_index is None and not count_non_null_cells(grid.columns[grid_index].take(data_indices)):
            continue
        if name_row_index is not None:
            name_cell = cells[name_row_index : name_row_index + 1].tolist()[0]
            name = (
                name_cell if isinstance(name_cell, str) else grid.columns[grid_index][name_row_index].as_py()
            )
        else:
            name = None if table_index is None else table.column_names[table_index]
        source_columns.append(SourceColumn(name or "", cells.take(data_indices), table_index, is_untyped))
    return source_columns


def _select_header_layout(
    top_rows: list[TextRow], top_indices: IntArray, options: ReadOptions, file_name: str
) -> HeaderLayout:
    """Return the layout that `data.header` states, or else detect it. `top_rows` are at `top_indices`."""
    row_number = options.header_row_number
    if row_number is None:
        follows_blank_row = list(np.diff(top_indices, prepend=-1) > 1)
        return detect_header_layout(top_rows, follows_blank_row, options.expected_column_names)
    if row_number == 0:
        return make_explicit_layout(top_rows, None)
    row_numbers = (top_indices + 1).tolist()
    if row_number not in row_numbers:
        raise InputError(
            translate(
                "data.header={row_number} is an empty row of {file}, "
                "or is not among its first {max_count} rows.",
                row_number=row_number,
                file=file_name,
                max_count=thresholds.HEADER_SEARCH_ROWS,
            )
        )
    return make_explicit_layout(top_rows, row_numbers.index(row_number))


def _build_table(
    grid: CellGrid,
    columns: list[CellArray],
    header_rows: list[TextRow],
    data_indices: IntArray,
    expected_names: list[str],
    decisions: tuple[Decision, ...],
) -> tuple[RawTable, int]:
    """Name `columns`, select their data rows, and drop the unnamed empty columns at either end.

    Return the table, and the index in `columns` of its first column.
    """
    has_header = bool(header_rows)
    header = parse_header_rows(header_rows or [[""] * len(columns)], expected_names)
    columns = [_select_cells(cells, data_indices) for cells in columns]
    used_indices = []
    for index, name in enumerate(header.names):
        if not name and not _is_unnamed_data_column(columns[index], has_header):
            columns[index] = mask_cells(columns[index], compute_non_null_mask(columns[index]))
        if name or count_non_null_cells(columns[index]):
            used_indices.append(index)
    if not used_indices:
        raise InputError(describe_empty_file(grid.name))

    # With no header, an empty first field in a text file is a missing value, and keeps its column number.
    keeps_leading_columns = grid.separator in (",", ";", "\t") and not has_header
    start = 0 if keeps_leading_columns else used_indices[0]
    stop = used_indices[-1] + 1
    names = make_unique_names(header.names[start:stop])
    table = RawTable(
        name=grid.name,
        column_names=names,
        columns=columns[start:stop],
        has_header=has_header,
        number_format=_detect_number_format(columns[start:stop], grid.separator),
        aliases={
            alias: [index - start for index in indices if start <= index < stop]
            for alias, indices in header.aliases.items()
            if alias
        },
        decisions=decisions,
        units={name: unit for name, unit in zip(names, header.units[start:stop], strict=True) if unit},
        source_row_numbers=data_indices + 1,
    )
    return table, start


def _select_cells(cells: CellArray, sorted_indices: IntArray) -> CellArray:
    """Return the cells at `sorted_indices`, without a copy if they are contiguous."""
    is_contiguous = sorted_indices[-1] - sorted_indices[0] + 1 == len(sorted_indices)
    return (
        cells.slice(sorted_indices[0], len(sorted_indices)) if is_contiguous else cells.take(sorted_indices)
    )


def _find_table_columns(grid: CellGrid, cell_counts: IntArray, expected_names: list[str]) -> list[int]:
    """Return the grid's column indices, without short blocks that an empty column separates from the table.

    `cell_counts` has the number of non-empty cells in each column.
    """
    runs = groupby(range(len(cell_counts)), lambda index: cell_counts[index] > 0)
    blocks = [list(indices) for is_filled, indices in runs if is_filled]
    if not blocks:
        return [0]
    table_blocks = [block for block in blocks if cell_counts[block].max() > cell_counts.max() / 2]
    if len(table_blocks) < len(blocks):
        required_keys = _find_required_keys(grid, table_blocks, expected_names)
        table_blocks = [
            block
            for block in blocks
            if block in table_blocks or required_keys & _collect_name_keys(grid, block)
        ]
    start = 0 if table_blocks[0] == blocks[0] else table_blocks[0][0]
    return list(range(start, table_blocks[-1][-1] + 1))


def _find_required_keys(grid: CellGrid, long_blocks: list[list[int]], expected_names: list[str]) -> set[str]:
    """Return the normalised names that make a short block part of the table.

    A target that is known for only a few rows is short, and so are the columns of a test set.
    """
    table_keys = _collect_name_keys(grid, [index for block in long_blocks for index in block])
    required_keys = set(map(normalise_name, expected_names)) - table_keys
    other_keys = _collect_name_keys(grid, list(range(len(grid.columns)))) - table_keys
    if candidates := list(filter(TEST_NAME_PATTERN.search, other_keys)):
        test_keys = {test_key for key in table_keys if (test_key := find_test_counterpart(key, candidates))}
        if len(test_keys) >= thresholds.MIN_TEST_COLUMN_PAIRS:
            required_keys |= test_keys
    return required_keys


def _collect_name_keys(grid: CellGrid, column_indices: list[int]) -> set[str]:
    """Return the normalised text of each cell of these columns that may be in the header."""
    return {
        normalise_name(cell)
        for index in column_indices
        for cell in grid.columns[index][: thresholds.HEADER_SEARCH_ROWS].drop_null().to_pylist()
    }


def _reject_unsplit_rows(cells: list[str], file_name: str) -> None:
    """Reject a CSV file that was opened with another locale's separator. 1,234,567 is one number."""
    has_several_values = all(len(re.findall(r"\d[,;\t]-?\d", cell)) > 1 for cell in cells)
    if has_several_values and classify_cell(cells[-1]) == "text":
        raise InputError(
            translate(
                "{file} has each whole row in one cell, as in {unsplit_row}. "
                "Split them with Excel's Data > Text to Columns, or use the original CSV file.",
                file=file_name,
                unsplit_row=cells[-1][:MAX_QUOTED_LENGTH],
            )
        )


def _detect_number_format(columns: list[CellArray], separator: str | None) -> NumberFormat:
    texts = [
        text
        for cells in columns[: thresholds.NUMBER_FORMAT_SAMPLE_COLUMNS]
        for text in sample_cells(cells, thresholds.NUMBER_FORMAT_SAMPLE_SIZE)
    ]
    if not separator:  # A sheet's numeric cells always have a point, so only a comma shows the locale.
        texts = [text for text in texts if "," in text]
    return NumberFormat(detect_decimal_mark(texts), separator)


def _is_unnamed_data_column(cells: CellArray, table_has_header: bool) -> bool:
    """Return whether a column with no name holds data, and not just punctuation or a few remarks."""
    filled_cells = cells.drop_null()
    if table_has_header and len(filled_cells) < len(cells) / 2:
        return False
    if len(filled_cells) / len(cells) < thresholds.MIN_UNNAMED_COLUMN_FILL_FRACTION:
        are_all_numbers = bool(match_cells(filled_cells, r"^[-+.,\d]*\d$").all())
        return are_all_numbers and len(filled_cells) >= thresholds.MIN_SPARSE_COLUMN_CELLS
    return any(
        text.strip(",;|\t ") for text in sample_cells(filled_cells, thresholds.UNNAMED_COLUMN_SAMPLE_SIZE)
    )


def _align_header_rows(
    grid: CellGrid,
    field_counts: IntArray,
    data_indices: IntArray,
    header_indices: IntArray,
    header_rows: list[TextRow],
    *,
    strict: bool,
) -> list[TextRow]:
    """Return the header rows of a text file that line up with its data rows.

    Raise `InputError` for a data row whose values may have shifted into other columns. Unless `strict`, the
    header may have fewer fields than the data.
    """
    data_field_counts = field_counts[data_indices]
    modal_count = int(np.bincount(data_field_counts).argmax())
    header_count = int(field_counts[header_indices].max(initial=0))
    if (
        header_rows
        and header_count == modal_count - 1
        and _has_r_row_names(grid, data_indices, data_field_counts)
    ):
        return [["", *row[:-1]] for row in header_rows]

    if grid.separator == WHITESPACE_SEPARATOR:
        expected_count = modal_count
        ragged_indices = data_indices[data_field_counts != modal_count]
        header_rows = [
            row
            for row, index in zip(header_rows, header_indices, strict=True)
            if field_counts[index] == modal_count
        ]
        advice = translate("Write NaN for a missing value, and put quotes around text that has spaces.")
    else:
        expected_count = (header_count or modal_count) if strict else max(header_count, modal_count)
        if expected_count >= len(grid.columns):
            return header_rows
        extra_cells = grid.columns[expected_count].take(data_indices)
        ragged_indices = data_indices[match_cells(extra_cells, r"[\pL\pN]")]
        advice = translate("Put quotes around a cell that holds the separator, or name the extra column.")
    if len(ragged_indices):
        raise InputError(
            translate(
                "Row {row_number} of {file} has {field_count} fields where {expected_count} are expected. "
                "{advice}",
                row_number=int(ragged_indices[0]) + 1,
                file=grid.name,
                field_count=int(field_counts[ragged_indices[0]]),
                expected_count=expected_count,
                advice=advice,
            )
        )
    return header_rows


def _has_r_row_names(grid: CellGrid, data_indices: IntArray, data_field_counts: IntArray) -> bool:
    """Return whether full rows of equal length start with a unique label, which R writes with no name."""
    field_count = int(data_field_counts[0])
    if not (data_field_counts == field_count).all():
        return False
    if not grid.columns[field_count - 1][int(data_indices[0])].is_valid:  # a trailing separator
        return False
    labels = grid.columns[0].take(data_indices)
    return len(labels.unique()) == len(labels)


def _describe_header(layout: HeaderLayout, row_numbers: IntArray, *, has_header: bool) -> Iterator[Decision]:
    """Describe a missing header, and any rows above the data other than one row of names.

    `row_numbers` are the 1-based numbers of the rows that `layout` indexes.
    """
    first_data_row_number = int(row_numbers[layout.data_start_index])
    if not has_header:
        evidence = translate("There is no header: the columns are named 1, 2, …")
        yield Decision(DecisionKind.NO_HEADER, None, evidence, (f"data.header={first_data_row_number}",))
    if first_data_row_number <= (2 if has_header else 1):
        return
    override: tuple[str, ...] = ()
    if len(layout.header_indices) > 1:
        override = (f"data.header={row_numbers[layout.header_indices[0]]}",)
    elif layout.data_start_index > len(layout.header_indices):
        override = (f"data.header={row_numbers[0]}",)
    evidence = translate(
        "The data starts at row {row_number}. The rows above it are blank, or hold titles, names or units.",
        row_number=first_data_row_number,
    )
    yield Decision(DecisionKind.TITLE_ROWS, None, evidence, override)


def _describe_footer(footer_indices: IntArray, file_name: str) -> Decision:
    evidence = translate(
        "Left out of {file} as totals, footnotes or a repeated header: row {row_numbers}.",
        file=file_name,
        row_numbers=format_truncated_list(str(index + 1) for index in footer_indices),
    )
    return Decision(DecisionKind.FOOTER_ROWS, None, evidence, ("data.footer=keep",))
