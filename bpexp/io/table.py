"""The types that pass between the reader's stages, and the validation of their size."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bpexp.common.arrays import IntArray
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError
from bpexp.i18n import Message, Translatable, translate
from bpexp.io import thresholds
from bpexp.io.cells import CellArray
from bpexp.io.source_columns import SourceCells, SourceColumn

WHITESPACE_SEPARATOR = " "  # stands for any run of white space


def validate_byte_count(byte_count: int, file_name: str) -> None:
    if byte_count > thresholds.MAX_BYTES:
        raise InputError(
            translate(
                "{file} holds more than {max_megabytes:,.0f} MB of data, which is the limit. "
                "Save fewer rows or columns.",
                file=file_name,
                max_megabytes=thresholds.MAX_BYTES / 1e6,
            )
        )


def validate_table_shape(row_count: int, column_count: int, file_name: Translatable) -> None:
    if (
        row_count > thresholds.MAX_ROWS
        or column_count > thresholds.MAX_COLUMNS
        or row_count * column_count > thresholds.MAX_CELLS
    ):
        raise InputError(
            translate(
                "{file} spans {row_count:,} × {column_count:,} cells. The limit is {max_rows:,} rows, "
                "{max_columns:,} columns and {max_cells:,} cells. "
                "Save a smaller table, with no cells far outside it.",
                file=file_name,
                row_count=row_count,
                column_count=column_count,
                max_rows=thresholds.MAX_ROWS,
                max_columns=thresholds.MAX_COLUMNS,
                max_cells=thresholds.MAX_CELLS,
            )
        )


def describe_empty_file(file_name: str) -> Message:
    return translate("{file} is empty.", file=file_name)


def is_positional_selector(selector: str) -> bool:
    """Return whether `selector` is a column number or a range of numbers, such as `3` or `2-5`."""
    return not selector.strip("0123456789-: ")


@dataclass(frozen=True)
class ReadOptions:
    """What is known about a table before its file is opened. A selector is a name, a number or a range."""

    target_selectors: tuple[str, ...] = ()
    input_selectors: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    for_inference: bool = False
    for_time_series: bool = False
    excluded_sheets: tuple[str | None, ...] = ()  # sheets that hold the targets or the test set
    test_variable: str | None = None  # the matrix of test inputs, in a file of matrices
    transpose: bool | None = None  # whether each column is a sample; None detects it
    header_row_number: int | None = None  # 1-based; 0 for no header; None detects it
    keeps_footer: bool = False  # whether rows that look like totals or footnotes are data

    @property
    def expected_column_names(self) -> list[str]:
        """The names that the header should contain."""
        selectors = (*self.target_selectors, *self.input_selectors)
        return [selector for selector in selectors if not is_positional_selector(selector)]


@dataclass(frozen=True)
class CellGrid:
    """Every cell of a sheet or a text file, including titles, header rows and footnotes."""

    name: str
    columns: list[CellArray]
    separator: str | None = None  # None for a sheet
    field_counts: IntArray | None = None  # per line of a text file
    source_cells: list[SourceCells] | None = None  # `columns` before they were trimmed or converted to text


@dataclass(frozen=True)
class NumberFormat:
    """How a file writes numbers. It decides for a column whose cells are ambiguous."""

    decimal_mark: str | None = None
    field_separator: str | None = None

    @property
    def allows_point_grouping(self) -> bool:
        """Whether 1.234 could mean 1234."""
        return self.decimal_mark == "," or (self.decimal_mark is None and self.field_separator == ";")


@dataclass(frozen=True)
class RawTable:
    """Named columns of data cells, not yet parsed."""

    name: Translatable  # the file's name, or a description of a part of the file
    column_names: list[str]
    columns: list[CellArray]
    has_header: bool = True
    number_format: NumberFormat = field(default_factory=NumberFormat)
    # Column indices by alternative name: a name in a second header row, or a matrix's name for its columns.
    aliases: dict[str, list[int]] = field(default_factory=dict)
    # The indices of the inputs and of the targets, if the file format distinguishes them.
    input_target_indices: tuple[list[int], list[int]] | None = None
    decisions: tuple[Decision, ...] = ()
    units: dict[str, str] = field(default_factory=dict)  # by column name, from a header row of units
    categorical_indices: list[int] = field(default_factory=list)  # as declared by the file format
    source_row_numbers: IntArray | None = None  # each row's number in the file; None means 1, 2, 3, …
    test_table: RawTable | None = None  # a test set that is embedded in the same file
    sheet: str | None = None
    other_sheets: tuple[str, ...] = ()  # the file's other sheets or variables, which may hold data too
    # For `predict`: the columns as the file holds them. Empty if `columns` are all that is known of them.
    source_columns: list[SourceColumn] = field(default_factory=list)
    guessed_encoding: str | None = None  # the legacy code page, if neither the file nor the user stated one
    has_explicit_orientation: bool = False  # whether `data.transpose` is true or false

    @property
    def row_count(self) -> int:
        return len(self.columns[0])

    @property
    def column_count(self) -> int:
        return len(self.column_names)

    @property
    def row_numbers(self) -> IntArray:
        """Each row's 1-based number in the file."""
        if self.source_row_numbers is None:
            return np.arange(1, self.row_count + 1)
        return self.source_row_numbers

    @property
    def notable_decisions(self) -> tuple[Decision, ...]:
        """The decisions that a data set reports of a further file: those that change its rows or names."""
        kinds = (DecisionKind.ENCODING, DecisionKind.FOOTER_ROWS, DecisionKind.UNPIVOTED_SERIES)
        return tuple(decision for decision in self.decisions if decision.kind in kinds)

    def append_decision(self, decision: Decision) -> Self:
        return replace(self, decisions=(*self.decisions, decision))

    def prepend_decision(self, decision: Decision) -> Self:
        return replace(self, decisions=(decision, *self.decisions))
