"""Row-wise concatenation of the files that match a wildcard pattern."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from bpexp.common.listing import format_truncated_list
from bpexp.common.strings import replace_surrogates
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.source import DataSource
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io.formats.dispatch import read_table_file
from bpexp.io.names import ColumnResolver, extract_unit
from bpexp.io.notation import concatenate_columns, select_column
from bpexp.io.parsing.units import compute_conversion_factor
from bpexp.io.table import RawTable, ReadOptions, validate_table_shape

_FILE_COLUMN = "file"  # added to stacked files, with each row's file stem, if a setting names it


def read_matching_files(
    path: Path, options: ReadOptions, source: DataSource, excluded_patterns: Iterable[str] = ()
) -> RawTable:
    """Read the file at `path` or, if there is none, stack all files that match it as a pattern."""
    if path.exists():
        return read_table_file(path, options)
    files = sorted(
        _expand_pattern(path).difference(*map(_expand_pattern, excluded_patterns)),
        key=_compute_natural_sort_key,
    )
    if not files:
        return read_table_file(path, options)  # raises the error for a missing file

    target_selectors = tuple(selector for selector in options.target_selectors if selector != _FILE_COLUMN)
    options = replace(options, target_selectors=target_selectors)
    tables: list[RawTable] = []
    for file in files:
        tables.append(read_table_file(file, options))
        validate_table_shape(sum(table.row_count for table in tables), tables[0].column_count, path.name)
    stacked_table = _stack_tables(tables, replace_surrogates(path.name), source.missing)

    selectors = (*source.target, *source.group, *(source.inputs or ()))
    if _FILE_COLUMN not in selectors or _FILE_COLUMN in stacked_table.column_names:
        return stacked_table
    stems = np.repeat(
        [replace_surrogates(file.stem) for file in files], [table.row_count for table in tables]
    )
    return replace(
        stacked_table,
        column_names=[*stacked_table.column_names, _FILE_COLUMN],
        columns=[*stacked_table.columns, pa.array(stems.tolist())],
    )


def _expand_pattern(pattern: Path | str) -> set[Path]:
    """Return the files that match `*` and `?` in `pattern`, without hidden files and Office's lock files."""
    absolute_pattern = Path(pattern).expanduser().resolve()
    relative_pattern = str(absolute_pattern.relative_to(absolute_pattern.anchor)).replace("[", "[[]")
    paths = Path(absolute_pattern.anchor).glob(relative_pattern)
    return {path for path in paths if path.is_file() and not path.name.startswith(("~$", "."))}


def _compute_natural_sort_key(path: Path) -> tuple[list[str | int], Path]:
    """Return a key that sorts part2 before part10, whatever their case."""
    tokens = re.split(r"(\d+)", path.as_posix().casefold())
    return [int(token) if token.isdecimal() else token for token in tokens], path


def _stack_tables(tables: list[RawTable], name: str, missing_codes: tuple[str, ...]) -> RawTable:
    tables = _share_decimal_marks(tables)
    parts_by_table = [_align_columns(table, reference=tables[0]) for table in tables]
    parts_by_column = [list(parts) for parts in zip(*parts_by_table, strict=True)]
    unit_decisions = [
        _describe_unit_conversion(parts) for parts in parts_by_column if len(set(map(_get_unit, parts))) > 1
    ]
    return replace(
        tables[0],
        name=name,
        columns=[concatenate_columns(parts, missing_codes) for parts in parts_by_column],
        source_row_numbers=np.concatenate([table.row_numbers for table in tables]),
        decisions=(*_merge_decisions(tables), *unit_decisions),
        sheet=None,
    )


def _share_decimal_marks(tables: list[RawTable]) -> list[RawTable]:
    """Give a file that shows no decimal mark the one that all other files with its field separator have."""
    known_formats = {table.number_format for table in tables if table.number_format.decimal_mark}
    completed_tables = []
    for table in tables:
        separator = table.number_format.field_separator
        formats = [candidate for candidate in known_formats if candidate.field_separator == separator]
        completed_tables.append(replace(table, number_format=formats[0]) if len(formats) == 1 else table)
    return completed_tables


def _get_unit(table: RawTable, index: int = 0) -> str:
    """Return the unit that the header gives to column `index`, or an empty string."""
    name = table.column_names[index]
    return table.units.get(name) or extract_unit(name)


def _align_columns(table: RawTable, reference: RawTable) -> list[RawTable]:
    """Return each column of `table` as a table, in the order of `reference`."""
    indices = list(range(reference.column_count))
    has_convertible_units = True
    if reference.has_header and table.has_header:
        matches = map(ColumnResolver(table).find_index_in_any_unit, reference.column_names)
        indices = list(dict.fromkeys(index for index in matches if index is not None))
        has_convertible_units = not any(
            math.isnan(compute_conversion_factor(_get_unit(table, index), _get_unit(reference, position)))
            for position, index in enumerate(indices)
            if table.units or reference.units
        )
    has_same_columns = len(indices) == table.column_count == reference.column_count
    if not has_same_columns or not has_convertible_units or table.test_table:
        raise InputError(
            translate(
                "{file} ({columns}) cannot be stacked with {first_file} ({first_columns}). "
                "They need the same columns, convertible units, and no test rows.",
                file=table.name,
                columns=format_truncated_list(table.column_names),
                first_file=reference.name,
                first_columns=format_truncated_list(reference.column_names),
            )
        )
    return [select_column(table, index) for index in indices]


def _describe_unit_conversion(parts: list[RawTable]) -> Decision:
    name = parts[0].column_names[0]
    evidence = translate(
        "The files give {column} in different units. Its values are converted to those of {first_file}.",
        column=name,
        first_file=parts[0].name,
    )
    return Decision(DecisionKind.CONVERTED_UNIT, name, evidence)


def _merge_decisions(tables: list[RawTable]) -> tuple[Decision, ...]:
    """Return a decision on the stacking, the first table's decisions, and the others' notable ones."""
    stacking_decision = Decision(
        DecisionKind.STACKED_FILES,
        None,
        translate(
            "Stacked the rows of {files}. If each file is a class, use data.target={column}.",
            files=format_truncated_list(f"{table.name} ({table.row_count:,})" for table in tables),
            column=_FILE_COLUMN,
        ),
    )
    other_decisions = [decision for table in tables[1:] for decision in table.notable_decisions]
    return (stacking_decision, *tables[0].decisions, *other_decisions)
