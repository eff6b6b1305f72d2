"""Allocation of a workbook's cells: columns of formulas, and rows of the constants that they refer to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from xlsxwriter.utility import xl_col_to_name

from bpexp.common.arrays import FloatArray

# Replaced with the row number when a formula is written. Formulas never contain user text, so it is unique.
ROW_PLACEHOLDER = "§"
CONSTANTS_SHEET_NAME = "Weights"


@dataclass(frozen=True)
class FormulaColumn:
    """A column with the same formula in every row."""

    title: str
    formula: str  # with ROW_PLACEHOLDER for the row number
    values: Sequence[Any]  # the cached result for each example row, for viewers that do not recalculate


@dataclass(frozen=True, eq=False)
class CellBlock:
    """Adjacent formula columns."""

    references: list[str]
    values: FloatArray  # (example rows, columns)


@dataclass
class SheetBuilder:
    """Collects the intermediate columns, which start at `first_column_index`, and the rows of constants."""

    first_column_index: int
    columns: list[FormulaColumn] = field(default_factory=list)
    constant_rows: list[tuple[str, list[Any]]] = field(default_factory=list)

    def add_columns(self, title: str, formulas: Iterable[str], values: FloatArray) -> CellBlock:
        """Append a column for each formula, titled `title` and a number. `values` is (examples, formulas)."""
        references = []
        for number, (formula, column_values) in enumerate(zip(formulas, values.T.tolist(), strict=True), 1):
            references.append(format_cell_reference(self.first_column_index + len(self.columns)))
            self.columns.append(FormulaColumn(f"{title} {number}", formula, column_values))
        return CellBlock(references, values)

    def add_constants(self, title: str, values: Iterable[Any]) -> list[str]:
        """Append a row to the constants sheet, and return an absolute reference to each of `values`."""
        constants = list(values)
        self.constant_rows.append((title, constants))
        row_number = len(self.constant_rows)
        column_indices = range(1, len(constants) + 1)  # column 0 contains the title
        return [f"{CONSTANTS_SHEET_NAME}!${xl_col_to_name(index)}${row_number}" for index in column_indices]

    def add_constant_range(self, title: str, values: Iterable[Any]) -> str:
        """As `add_constants`, but return one reference to the range of all `values`."""
        return format_range_reference(self.add_constants(title, values))


def format_cell_reference(column_index: int) -> str:
    """Return a reference to the cell at `column_index` in the formula's row."""
    return f"${xl_col_to_name(column_index)}{ROW_PLACEHOLDER}"


def format_range_reference(references: Sequence[str]) -> str:
    """Return the range from the first of the adjacent cell `references` to the last."""
    last_cell = references[-1].rpartition("!")[2]  # without its sheet name
    return f"{references[0]}:{last_cell}"
