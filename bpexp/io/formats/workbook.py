"""Reading of Excel and OpenDocument workbooks, including the choice of a sheet."""

import datetime
import io
import re
from dataclasses import replace
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bpexp.common.listing import format_truncated_list
from bpexp.common.quoting import format_override, quote_arguments
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError, SheetSelectionError, format_suggestion
from bpexp.i18n import translate
from bpexp.io import thresholds
from bpexp.io.cells import CellArray, count_non_null_cells, match_cells, sample_cells, trim_cells
from bpexp.io.layout.extraction import extract_table
from bpexp.io.names import (
    INPUT_NAME_PATTERN,
    TARGET_NAME_PATTERN,
    TEST_NAME_PATTERN,
    TRAIN_NAME_PATTERN,
    ColumnResolver,
    normalise_name,
)
from bpexp.io.parsing.cell_kinds import classify_cell
from bpexp.io.parsing.durations import format_duration
from bpexp.io.parsing.numbers import AMBIGUOUS_POINT_PATTERN
from bpexp.io.table import CellGrid, RawTable, ReadOptions, describe_empty_file, validate_table_shape

_MIME_TYPE_PROBE_BYTES = 200
_DIMENSION_PROBE_BYTES = 4096
_MAX_LISTED_SHEETS = 12


def read_workbook(data: bytes, file_name: str, options: ReadOptions) -> RawTable:
    """Read the sheet that `options` names, or else the only one that is likely to hold the data."""
    is_zip = data.startswith(b"PK")
    if is_zip:
        _validate_sheet_dimensions(data, file_name)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible_sheets = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    supports_merged_cells = not (is_zip and b"opendocument" in data[:_MIME_TYPE_PROBE_BYTES])
    try:
        return _read_data_sheet(workbook, visible_sheets, file_name, options, supports_merged_cells)
    except InputError as error:
        raise SheetSelectionError(error.args[0], visible_sheets) from None


def _read_data_sheet(
    workbook: CalamineWorkbook,
    visible_sheets: list[str],
    file_name: str,
    options: ReadOptions,
    supports_merged_cells: bool,
) -> RawTable:
    if options.sheet is not None:
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        candidates = [_resolve_sheet_name(options.sheet, names, file_name)]
    else:
        candidates = [
            name for name in visible_sheets if name not in options.excluded_sheets
        ] or visible_sheets

    grids = {}
    for name in candidates:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=supports_merged_cells)
        grid = _convert_sheet_to_grid(sheet, file_name, supports_merged_cells)
        if grid.columns:
            grids[name] = grid
    tables = _extract_sheet_tables(grids, options)
    if not tables and options.sheet is None:
        raise InputError(describe_empty_file(file_name))
    if not tables:
        raise InputError(translate("Sheet {sheet} is empty.", sheet=candidates[0]))

    selected_sheet = _select_data_sheet(tables, options, file_name)
    other_sheets = tuple(
        name for name in (visible_sheets if options.sheet else grids) if name != selected_sheet
    )
    table = replace(tables[selected_sheet], sheet=selected_sheet, other_sheets=other_sheets)
    return table.prepend_decision(_describe_sheet_choice(tables, selected_sheet, options, file_name))


def _describe_sheet_choice(
    tables: dict[str, RawTable], selected_sheet: str, options: ReadOptions, file_name: str
) -> Decision:
    """Describe the choice. Its override is the longest other sheet that could be trained on, if any."""
    min_match_count = _count_expected_columns(tables[selected_sheet], options)
    alternatives = [
        name
        for name, table in tables.items()
        if name != selected_sheet
        and table.column_count > 1
        and table.row_count >= thresholds.MIN_LABELLED_ROWS
        and _count_expected_columns(table, options) >= min_match_count
    ]
    if not alternatives:
        evidence = translate("Read sheet {sheet} of {file}.", sheet=selected_sheet, file=file_name)
        return Decision(DecisionKind.SHEET, None, evidence, is_routine=len(tables) == 1)
    evidence = translate(
        "Read sheet {sheet} of {file}, chosen from {sheet_count} by its name, its columns and its size.",
        sheet=selected_sheet,
        file=file_name,
        sheet_count=len(tables),
    )
    alternative = max(alternatives, key=lambda name: tables[name].row_count)
    return Decision(DecisionKind.SHEET, None, evidence, (format_override("data.sheet", alternative),))


def _resolve_sheet_name(selector: str, sheet_names: list[str], file_name: str) -> str:
    """Return the sheet with this name or 1-based number. An exact name has priority."""
    if selector in sheet_names:
        return selector
    for name in sheet_names:
        if normalise_name(name) == normalise_name(selector):
            return name
    if selector.isdecimal() and 1 <= int(selector) <= len(sheet_names):
        return sheet_names[int(selector) - 1]
    raise InputError(
        translate(
            "{file} has no sheet {sheet}. {suggestion}",
            file=file_name,
            sheet=selector,
            suggestion=format_suggestion(selector, sheet_names),
        )
    )


def _extract_sheet_tables(grids: dict[str, CellGrid], options: ReadOptions) -> dict[str, RawTable]:
    """Return the table of each sheet that has one.

    An error in the largest sheet is raised, or a sheet of notes would be selected in its place.
    """
    sizes = {name: _estimate_weighted_cell_count(grid.columns) for name, grid in grids.items()}
    tables = {}
    for name, grid in grids.items():
        try:
            tables[name] = extract_table(grid, options)
        except InputError as error:
            if sizes[name] == max(sizes.values()):
                raise InputError(translate("Sheet {sheet}: {error}", sheet=name, error=error)) from None
    return tables


def _select_data_sheet(tables: dict[str, RawTable], options: ReadOptions, file_name: str) -> str:
    """Return the sheet named like a training set, or else the only large one with the expected columns."""
    sizes = {name: _estimate_weighted_cell_count(table.columns) for name, table in tables.items()}
    if not options.for_inference:
        training_sheets = _find_training_sheet_names(list(tables))
        if len(training_sheets) == 1 and sizes[training_sheets[0]] >= _compute_min_sheet_size(sizes):
            return training_sheets[0]

    match_counts = {name: _count_expected_columns(table, options) for name, table in tables.items()}
    max_match_count = max(match_counts.values())
    sizes = {name: size for name, size in sizes.items() if match_counts[name] == max_match_count}
    # For inference, a few new rows are as likely to be meant as the many that were trained on.
    min_size = 0 if options.for_inference and max_match_count else _compute_min_sheet_size(sizes)
    candidates = [name for name, size in sizes.items() if size >= min_size]
    non_target_candidates = [name for name in candidates if not TARGET_NAME_PATTERN.fullmatch(name)]
    if len(candidates) == 1:
        return candidates[0]
    if len(non_target_candidates) == 1 and not options.for_inference:
        return non_target_candidates[0]
    arguments = (
        ["--sheet", candidates[0]]
        if options.for_inference
        else [format_override("data.sheet", candidates[0])]
    )
    descriptions = [
        f"{name} ({tables[name].row_count:,} × {tables[name].column_count})" for name in candidates
    ]
    raise InputError(
        translate(
            "{file} has several sheets of data: {sheets}. Choose one, as in {example}.",
            file=file_name,
            sheets=format_truncated_list(descriptions, _MAX_LISTED_SHEETS),
            example=quote_arguments(arguments),
        )
    )


def _find_training_sheet_names(sheet_names: list[str]) -> list[str]:
    """Return the names like "input" if there is one like "target", and otherwise those like "train"."""
    non_test_names = [name for name in sheet_names if not TEST_NAME_PATTERN.search(name)]
    input_names = list(filter(INPUT_NAME_PATTERN.fullmatch, non_test_names))
    if input_names and any(map(TARGET_NAME_PATTERN.fullmatch, non_test_names)):
        return input_names
    return list(filter(TRAIN_NAME_PATTERN.search, non_test_names))


def _count_expected_columns(table: RawTable, options: ReadOptions) -> int:
    resolver = ColumnResolver(table)
    names = (
        options.input_selectors
        if options.for_inference and table.has_header
        else options.expected_column_names
    )
    return sum(resolver.find_index(name) is not None for name in names)


def _compute_min_sheet_size(size_by_sheet: dict[str, float]) -> float:
    return max(size_by_sheet.values()) / thresholds.MAX_SHEET_SIZE_RATIO


def _estimate_weighted_cell_count(columns: list[CellArray]) -> float:
    """Estimate the number of non-empty cells, with a low weight for text."""
    size = 0.0
    for cells in columns:
        if sample := sample_cells(cells, thresholds.SHEET_SIZE_SAMPLE_SIZE):
            weights = [thresholds.TEXT_CELL_WEIGHT if classify_cell(text) == "text" else 1 for text in sample]
            size += count_non_null_cells(cells) * float(np.mean(weights))
    return size


def _convert_sheet_to_grid(sheet: Any, file_name: str, supports_merged_cells: bool) -> CellGrid:
    """Return the sheet's cells as text. A cell that is merged down several rows fills each of them."""
    if sheet.end is None:
        return CellGrid(file_name, [])
    validate_table_shape(sheet.end[0] + 1, sheet.end[1] + 1, file_name)
    values = np.array(sheet.to_python(skip_empty_area=False), object)
    if supports_merged_cells:
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            if left == right and top < len(values) and left < values.shape[1]:
                values[top : bottom + 1, left] = values[top, left]

    is_float = np.fromiter((type(value) is float for value in values.flat), bool).reshape(values.shape)
    texts_by_column = [
        pa.array([_format_cell_value(value) for value in column[~float_mask]], pa.string())
        for column, float_mask in zip(values.T, is_float.T, strict=True)
    ]
    has_decimal_commas = any(match_cells(texts, r"\d,\d").any() for texts in texts_by_column)
    columns = []
    for column, float_mask, texts in zip(values.T, is_float.T, texts_by_column, strict=True):
        numbers = pa.array(np.where(float_mask, column, 0.0).astype(float)).cast(pa.string())
        if has_decimal_commas:  # Beside text such as 12,5 the float 1.234 would parse as 1234: write 1.2340.
            numbers = pc.replace_substring_regex(numbers, AMBIGUOUS_POINT_PATTERN, r"\00")
        columns.append(trim_cells(pc.replace_with_mask(numbers, pa.array(~float_mask), texts)))
    return CellGrid(file_name, columns, source_cells=list(values.T))


def _format_cell_value(value: object) -> str:
    """Return a boolean or a time as Excel displays it, a duration exactly, and all else as `str` does."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.time) and not (value.second or value.microsecond):
        return f"{value:%H:%M}"
    if isinstance(value, datetime.timedelta):
        return format_duration(value // datetime.timedelta(microseconds=1))
    return str(value)


def _validate_sheet_dimensions(data: bytes, file_name: str) -> None:
    """Check the size of each .xlsx sheet before calamine opens it.

    Calamine allocates the bounding rectangle of the cells, so one distant cell would abort the process.
    """
    with ZipFile(io.BytesIO(data)) as archive:
        for member in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                continue
            with archive.open(member) as sheet:
                declared = re.search(
                    rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(_DIMENSION_PROBE_BYTES)
                )
            if declared and _parse_column_letters(declared[1]) * int(declared[2]) <= thresholds.MAX_CELLS:
                continue
            # The declared dimension also counts cells that are only formatted.
            references = re.findall(rb'c r="([A-Z]+)(\d+)"[^>/]*>', archive.read(member))
            if references:
                row_count = max(int(row_number) for _, row_number in references)
                column_count = max(map(_parse_column_letters, {letters for letters, _ in references}))
                validate_table_shape(row_count, column_count, file_name)


def _parse_column_letters(letters: bytes) -> int:
    """Return the 1-based number of a column such as `AB`."""
    return sum((letter - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(reversed(letters)))
