"""Joining of a table of targets to a table of inputs, by an identifier or in row order."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpexp.common.listing import format_truncated_list
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.source import JOIN_BY_ORDER, DataSource
from bpexp.errors import InputError
from bpexp.i18n import Translatable, translate
from bpexp.io.cells import CellArray
from bpexp.io.layout.orientation import transpose_table
from bpexp.io.names import ColumnResolver, make_unique_names
from bpexp.io.notation import convert_number_format
from bpexp.io.parsing.columns import parse_column
from bpexp.io.roles.exclusion import find_exclusion_reason
from bpexp.io.table import RawTable

_KEY_SEPARATOR = "\x1f"


class _ColumnPair(NamedTuple):
    """The indices of one column in both tables."""

    input_index: int
    target_index: int


def join_targets(input_table: RawTable, target_table: RawTable, source: DataSource) -> RawTable:
    """Return `input_table` with the target columns appended, and a decision on how the rows were paired."""
    target_table = _restore_default_header(target_table, input_table.row_count)
    shared_pairs = _find_shared_columns(input_table, target_table, source.join)
    key_pairs = _select_key(input_table, target_table, shared_pairs, source.join)
    if not key_pairs:
        input_table, target_table = align_samples(input_table, target_table, source)
    shared_indices = {pair.target_index for pair in shared_pairs}
    new_indices = [index for index in range(target_table.column_count) if index not in shared_indices]
    new_columns = [
        convert_number_format(target_table, index, input_table.number_format) for index in new_indices
    ]
    is_in_order = input_table.row_count == target_table.row_count and (
        source.join == JOIN_BY_ORDER or _have_equal_rows(input_table, target_table, shared_pairs)
    )
    if not new_columns or not (key_pairs or is_in_order):
        raise _make_pairing_error(input_table, target_table)
    row_indices = None
    if key_pairs:
        row_indices = pc.index_in(*_compute_keys(input_table, target_table, key_pairs), skip_nulls=True)
        new_columns = [cells.take(row_indices) for cells in new_columns]

    joined_indices = list(range(input_table.column_count, input_table.column_count + len(new_indices)))
    usable_indices = [
        joined_index
        for joined_index, index in zip(joined_indices, new_indices, strict=True)
        if not find_exclusion_reason(parse_column(target_table, index), index)
    ]
    new_names = [_name_target_column(input_table, target_table, index) for index in new_indices]
    return replace(
        input_table,
        column_names=make_unique_names(input_table.column_names + new_names),
        columns=input_table.columns + new_columns,
        input_target_indices=(list(range(input_table.column_count)), usable_indices or joined_indices),
        units=input_table.units | target_table.units,
        guessed_encoding=input_table.guessed_encoding or target_table.guessed_encoding,
        decisions=(
            *input_table.decisions,
            *target_table.notable_decisions,
            _describe_join(input_table, target_table, key_pairs, row_indices, source),
        ),
    )


def align_samples(
    input_table: RawTable, target_table: RawTable, source: DataSource
) -> tuple[RawTable, RawTable]:
    """Return both tables with equal row counts, if another reading of a table with no header gives that."""
    target_table = _restore_default_header(target_table, input_table.row_count)
    if input_table.row_count == target_table.row_count:
        return input_table, target_table
    input_tables = [input_table]
    if not input_table.has_header and source.transpose == "auto":
        input_tables.append(transpose_table(input_table))
    target_tables = [target_table]
    if not target_table.has_header:
        target_tables.append(transpose_table(target_table))
    pairs = [(inputs, targets) for inputs in input_tables for targets in target_tables]
    return next((pair for pair in pairs if pair[0].row_count == pair[1].row_count), pairs[0])


def _restore_default_header(table: RawTable, sample_count: int) -> RawTable:
    """Make a first row `0, 1` the header that pandas wrote, which was too short to be detected.

    It is a header if the table has one row too many, or if it starts with the blank name of an index.
    """
    if table.has_header or table.row_count == 1:
        return table
    first_row = [cells[:1].cast(pa.string())[0].as_py() or "" for cells in table.columns]
    labels = [str(index) for index in range(table.column_count)]
    has_extra_row = first_row == labels and table.row_count == sample_count + 1
    if not has_extra_row and first_row != ["", *labels[:-1]]:
        return table
    return replace(
        table,
        column_names=make_unique_names(first_row),
        columns=[cells[1:] for cells in table.columns],
        has_header=True,
        source_row_numbers=table.row_numbers[1:],
    )


def _has_unnamed_first_column(table: RawTable) -> bool:
    """Return whether the first name was generated from its position, as for the index that pandas writes."""
    return table.column_names[0] in ("1", "1_2") and table.column_names[1:2] != ["2"]


def _find_shared_columns(input_table: RawTable, target_table: RawTable, join: str) -> list[_ColumnPair]:
    """Return the columns that both tables have: under one name, or as the same identifiers under two."""
    if join not in ("auto", JOIN_BY_ORDER):
        explicit_pair = _ColumnPair(
            ColumnResolver(input_table).resolve_selectors([join], "data.join")[0],
            ColumnResolver(target_table).resolve_selectors([join], "data.join")[0],
        )
        other_pairs = _find_shared_columns(input_table, target_table, "auto")
        return list(dict.fromkeys([explicit_pair, *other_pairs]))
    if not (input_table.has_header and target_table.has_header) or target_table.column_count == 1:
        return []
    resolver = ColumnResolver(input_table)
    has_index_columns = _has_unnamed_first_column(input_table) and _has_unnamed_first_column(target_table)
    pairs = [
        _ColumnPair(input_index, target_index)
        for target_index, name in enumerate(target_table.column_names)
        if (input_index := resolver.find_index(name)) is not None and (target_index or not has_index_columns)
    ]
    # Labels such as 0, 1, 2, or V1, V2, V3 in both tables, number the columns and do not name them. T and t
    # may be different quantities. Such columns are the same only if their values show it.
    shared_pairs = [_ColumnPair(0, 0)] if has_index_columns else []
    has_only_common_names = len(pairs) + has_index_columns == target_table.column_count
    for pair in pairs:
        name = target_table.column_names[pair.target_index]
        is_weak_name = len(name) == 1 or re.fullmatch(r"[A-Za-z]?[\d_]+", name)
        if not (is_weak_name or has_only_common_names) or _is_same_column(input_table, target_table, pair):
            shared_pairs.append(pair)
    return shared_pairs or _find_renamed_identifier(input_table, target_table)


def _find_renamed_identifier(input_table: RawTable, target_table: RawTable) -> list[_ColumnPair]:
    """Return the one pair of unusable columns with the same distinct values, such as `ID` and `Sample No`."""
    for target_index in _list_identifier_columns(target_table):
        pairs = [_ColumnPair(index, target_index) for index in _list_identifier_columns(input_table)]
        pairs = [pair for pair in pairs if _have_same_values(input_table, target_table, pair)]
        if len(pairs) == 1:
            return pairs
    return []


def _list_identifier_columns(table: RawTable) -> list[int]:
    return [
        index
        for index, cells in enumerate(table.columns)
        if len(cells.unique()) == table.row_count and find_exclusion_reason(parse_column(table, index), index)
    ]


def _select_key(
    input_table: RawTable, target_table: RawTable, shared_pairs: list[_ColumnPair], join: str
) -> list[_ColumnPair]:
    """Return one shared column, or else all of them, if that identifies each row of the targets."""
    if join == JOIN_BY_ORDER or not shared_pairs:
        return []
    candidates = [[pair] for pair in shared_pairs] + [shared_pairs] if join == "auto" else [shared_pairs[:1]]
    match_counts = []
    for pairs in candidates:
        input_keys, target_keys = _compute_keys(input_table, target_table, pairs)
        is_unique = len(target_keys.drop_null().unique()) == len(target_keys.drop_null())
        row_indices = pc.index_in(input_keys, target_keys, skip_nulls=True).drop_null()
        match_counts.append(len(row_indices) if is_unique else 0)
    if not max(match_counts):
        return []
    # Each file may number its own rows, so a column that is 1, 2, 3, … in both is the last choice.
    best_candidates = [
        pairs for pairs, count in zip(candidates, match_counts, strict=True) if count == max(match_counts)
    ]
    return min(best_candidates, key=lambda pairs: _have_equal_rows(input_table, target_table, pairs))


def _compute_keys(
    input_table: RawTable, target_table: RawTable, pairs: list[_ColumnPair]
) -> tuple[CellArray, CellArray]:
    """Return a comparable text for each row of both tables, from the columns `pairs`."""
    key_columns = [_normalise_key_column(input_table, target_table, pair) for pair in pairs]
    input_columns, target_columns = zip(*key_columns, strict=True)
    return (
        pc.binary_join_element_wise(*input_columns, _KEY_SEPARATOR),
        pc.binary_join_element_wise(*target_columns, _KEY_SEPARATOR),
    )


def _normalise_key_column(
    input_table: RawTable, target_table: RawTable, pair: _ColumnPair
) -> tuple[CellArray, CellArray]:
    """Return a column of both tables as text, without case or notation unless that merges distinct cells."""
    sides = [(input_table, pair.input_index), (target_table, pair.target_index)]
    input_cells, target_cells = (table.columns[index].cast(pa.string()) for table, index in sides)
    input_keys, target_keys = (_normalise_cells(table, index) for table, index in sides)
    if len(target_keys.unique()) < len(target_cells.unique()):  # as for 18-digit ids, or `Aa` beside `AA`
        return input_cells, target_cells
    return input_keys, target_keys


def _normalise_cells(table: RawTable, index: int) -> CellArray:
    """Return numbers and dates by their value in the table's own notation, and other cells in lower case."""
    column = parse_column(table, index)
    texts = pc.utf8_lower(table.columns[index].cast(pa.string()))
    is_exact = np.abs(column.values) < 2 ** np.finfo(float).nmant
    if column.cell_unit:  # 12A is no quantity here
        return texts
    return pc.if_else(is_exact, pa.array(column.values).cast(pa.string()), texts)


def _is_same_column(input_table: RawTable, target_table: RawTable, pair: _ColumnPair) -> bool:
    """Return whether both columns have the same values, or distinct ones of which one has a subset."""
    input_keys, target_keys = (
        set(keys.to_pylist()) for keys in _compute_keys(input_table, target_table, [pair])
    )
    are_distinct = len(input_keys) == input_table.row_count and len(target_keys) == target_table.row_count
    return input_keys == target_keys or (
        are_distinct and (input_keys < target_keys or target_keys < input_keys)
    )


def _have_same_values(input_table: RawTable, target_table: RawTable, pair: _ColumnPair) -> bool:
    input_keys, target_keys = _compute_keys(input_table, target_table, [pair])
    return set(input_keys.to_pylist()) == set(target_keys.to_pylist())


def _have_equal_rows(input_table: RawTable, target_table: RawTable, pairs: list[_ColumnPair]) -> bool:
    if not pairs:
        return True
    input_keys, target_keys = _compute_keys(input_table, target_table, pairs)
    return bool(input_keys.equals(target_keys))


def _name_target_column(input_table: RawTable, target_table: RawTable, index: int) -> str:
    """Return the column's name, with a prefix if an input has it too; "" to name it by its position."""
    if not target_table.has_header:
        return ""
    name = target_table.column_names[index]
    return f"target_{name}" if name in input_table.column_names else name


def describe_table(table: RawTable) -> Translatable:
    """Return the name of the table's file, with its sheet if it has one."""
    if not table.sheet:
        return table.name
    return translate("{sheet} in {file}", sheet=table.sheet, file=table.name)


def _describe_join(
    input_table: RawTable,
    target_table: RawTable,
    key_pairs: list[_ColumnPair],
    row_indices: CellArray | None,
    source: DataSource,
) -> Decision:
    """Describe the pairing. `row_indices` has the target row of each input row, if there is a key."""
    is_detected = not (source.target_path or source.target_sheet)
    override = ("data.target_sheet=none",) if is_detected else ()
    if row_indices is None:
        evidence = translate(
            "The targets are from {table}, paired with the inputs in row order.",
            table=describe_table(target_table),
        )
        return Decision(DecisionKind.JOINED_TARGETS, None, evidence, override)
    key_names = [input_table.column_names[pair.input_index] for pair in key_pairs]
    evidence = translate(
        "The targets are from {table}, paired with the inputs by {key}: {match_count:,} of {row_count:,} "
        "rows have a match.",
        table=describe_table(target_table),
        key=format_truncated_list(key_names),
        match_count=len(row_indices.drop_null()),
        row_count=len(row_indices),
    )
    if source.join == "auto" and input_table.row_count == target_table.row_count:
        override = (f"data.join={JOIN_BY_ORDER}",)
    column = key_names[0] if len(key_names) == 1 else None
    return Decision(DecisionKind.JOINED_TARGETS, column, evidence, override)


def _make_pairing_error(input_table: RawTable, target_table: RawTable) -> InputError:
    return InputError(
        translate(
            "The {target_row_count:,} rows of targets in {target_table} do not pair with the "
            "{input_row_count:,} in {input_table}. Give them a column of unique ids in common, "
            "or the same rows in the same order and data.join=order.",
            target_row_count=target_table.row_count,
            target_table=target_table.name,
            input_row_count=input_table.row_count,
            input_table=input_table.name,
        )
    )
