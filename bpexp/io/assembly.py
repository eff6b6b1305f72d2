"""Assembly of the training and test tables from files and sheets, including targets stored separately."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bpexp.common.listing import format_truncated_list
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.source import NO_SHEET, DataSource
from bpexp.errors import InputError
from bpexp.i18n import Translatable, translate
from bpexp.io.joining import align_samples, describe_table, join_targets
from bpexp.io.names import (
    INPUT_NAME_PATTERN,
    TARGET_NAME_PATTERN,
    TEST_NAME_PATTERN,
    ColumnResolver,
    find_test_counterpart,
)
from bpexp.io.stacking import read_matching_files
from bpexp.io.table import RawTable, ReadOptions, is_positional_selector

# Unless another sheet is named like inputs, such a sheet may hold the results of an earlier model.
_RESULT_SHEET_PATTERN = re.compile(r"output|输出", re.IGNORECASE)


def read_train_test_tables(
    source: DataSource, path: Path, *, series: bool
) -> tuple[RawTable, RawTable | None]:
    """Return the training table, and the test table that `source` names or the file contains, if any."""
    has_separate_targets = source.target_path or source.target_sheet not in (None, NO_SHEET)
    has_test_variable = not source.test_path and source.test_sheet != NO_SHEET
    options = ReadOptions(
        target_selectors=() if has_separate_targets else source.target,
        input_selectors=source.inputs or (),
        sheet=source.sheet,
        encoding=source.encoding,
        for_time_series=series,
        excluded_sheets=(source.target_sheet, source.test_sheet),
        test_variable=source.test_sheet if has_test_variable else None,
        transpose=None if source.transpose == "auto" else source.transpose == "true",
        header_row_number=source.header_row_number,
        keeps_footer=source.footer == "keep",
    )
    other_paths = filter(None, (source.test_path, source.target_path))
    table = read_matching_files(path, options, source, excluded_patterns=other_paths)
    test_table = _read_test_table(table, path, options, source)
    if has_separate_targets:
        target_table: RawTable | None = _read_target_table(table, path, source)
    else:
        target_table = _find_target_sheet(table, path, source)
    if target_table is None and source.join != "auto":
        raise InputError(translate("data.join has no effect without data.target_path or data.target_sheet."))
    test_target_table = None
    if target_table and test_table and test_table.column_count == table.column_count:
        test_target_table = _read_test_target_table(target_table, path, source, test_table.row_count)

    used_sheets = [part.sheet for part in (test_table, target_table, test_target_table) if part]
    unused_parts: list[Translatable] = []
    if not source.sheet:
        unused_parts += [sheet for sheet in table.other_sheets if sheet not in used_sheets]
    if table.test_table and test_table is not table.test_table:
        unused_parts.append(table.test_table.name)
    if unused_parts:
        table = table.append_decision(
            Decision(
                DecisionKind.UNUSED_SHEETS,
                None,
                translate(
                    "Also in {file}, and not used: {unused_parts}.",
                    file=table.name,
                    unused_parts=format_truncated_list(unused_parts),
                ),
            )
        )

    if target_table:
        table = join_targets(table, target_table, source)
    if test_table and test_target_table:
        test_table = join_targets(test_table, test_target_table, source)
    return table, test_table


def _read_test_table(
    table: RawTable, path: Path, options: ReadOptions, source: DataSource
) -> RawTable | None:
    """Return the named test file or sheet, a sheet named like a test set, or the one embedded in `table`."""
    sheet = source.test_sheet or None
    if not sheet and not source.test_path:
        sheet = _find_test_sheet(table)
        if not sheet:
            return table.test_table
    if sheet == NO_SHEET:
        return None
    if table.test_table and sheet and table.test_table.sheet == sheet:
        return table.test_table  # the matrices that `options.test_variable` selected
    test_path = Path(source.test_path or path).expanduser()
    is_transposed = any("data.transpose=false" in decision.override for decision in table.decisions)
    # A few test rows do not show their orientation, so they have that of the training rows.
    if options.transpose is None and not table.has_header:
        options = replace(options, transpose=is_transposed)
    options = replace(options, header_row_number=None, test_variable=None)
    try:  # The main file's sheet and variable names apply to a test file too, if it has them.
        test_table = read_matching_files(test_path, replace(options, sheet=sheet or options.sheet), source)
    except InputError as first_error:
        try:
            test_table = read_matching_files(
                test_path, replace(options, sheet=sheet, target_selectors=(), input_selectors=()), source
            )
        except InputError:
            raise first_error from None
    if test_path.resolve() == path.resolve() and test_table.sheet == table.sheet:
        raise InputError(
            translate("The test set is the training file itself. Leave it out to have test rows held out.")
        )
    return replace(test_table, name=describe_table(test_table)) if sheet else test_table


def _find_test_sheet(table: RawTable) -> str | None:
    """Return the test counterpart of the table's sheet. With no sheet, any name like "test set" matches."""
    return find_test_counterpart(table.sheet or "?", table.other_sheets)


def _read_targets(path: Path, sheet: str | None, source: DataSource, sample_count: int) -> RawTable:
    """Read a table of targets. `data.transpose=true` does not apply to one with `sample_count` rows."""
    options = ReadOptions(
        sheet=None if sheet == NO_SHEET else sheet,
        encoding=source.encoding,
        keeps_footer=source.footer == "keep",
    )
    if source.transpose != "true":
        return read_matching_files(path, options, source)
    with suppress(InputError):
        table = read_matching_files(path, options, source)
        if table.row_count == sample_count:
            return table
    return read_matching_files(path, replace(options, transpose=True), source)


def _read_target_table(table: RawTable, path: Path, source: DataSource) -> RawTable:
    """Return the targets that `data.target_path` and `data.target_sheet` locate."""
    target_path = Path(source.target_path or path).expanduser()
    target_table = _read_targets(target_path, source.target_sheet, source, table.row_count)
    if target_path.resolve() == path.resolve() and target_table.sheet == table.sheet:
        raise InputError(
            translate("The targets are the inputs themselves. Check data.sheet and data.target_sheet.")
        )
    return target_table


def _find_target_sheet(table: RawTable, path: Path, source: DataSource) -> RawTable | None:
    """Return a sheet that is named like targets and has as many samples as `table`, if that lacks them."""
    if not table.sheet or source.target_sheet == NO_SHEET or TEST_NAME_PATTERN.search(table.sheet):
        return None
    resolver = ColumnResolver(table)
    is_input_sheet = bool(INPUT_NAME_PATTERN.fullmatch(table.sheet))
    for selector in source.target:
        if resolver.find_index(selector) is not None or (
            is_positional_selector(selector) and not is_input_sheet
        ):
            return None
    for sheet in table.other_sheets:
        if not TARGET_NAME_PATTERN.fullmatch(sheet) or TEST_NAME_PATTERN.search(sheet):
            continue
        if not is_input_sheet and _RESULT_SHEET_PATTERN.search(sheet):
            continue
        try:
            target_table = _read_targets(path, sheet, source, table.row_count)
        except InputError:
            if is_input_sheet:
                raise
            continue
        inputs, targets = align_samples(table, target_table, source)
        is_copy = target_table.has_header and set(target_table.column_names) <= set(table.column_names)
        if inputs.row_count == targets.row_count and (is_input_sheet or not is_copy):
            return target_table
    return None


def _read_test_target_table(
    target_table: RawTable, path: Path, source: DataSource, sample_count: int
) -> RawTable | None:
    """Return the sheet or the file that is named like `y_test` beside `y_train`, if there is one."""
    target_path = Path(source.target_path or path).expanduser()
    if sheet := _find_test_sheet(target_table):
        return _read_targets(target_path, sheet, source, sample_count)
    if not source.target_path:
        return None
    file_name = find_test_counterpart(
        target_path.name, [file.name for file in target_path.parent.glob("*.*")]
    )
    if not file_name:
        return None
    return _read_targets(target_path.with_name(file_name), source.target_sheet, source, sample_count)
