"""A column after parsing, and the encoding of such columns as a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.data.dataset import Column, Schema
from bpexp.errors import InputError
from bpexp.i18n import Message
from bpexp.io import thresholds
from bpexp.io.cells import (
    CellArray,
    compute_non_null_mask,
    factorise_cells,
    has_string_type,
    mask_cells,
    match_cells,
)
from bpexp.io.parsing.cell_kinds import (
    CENSORING_PREFIX_PATTERN,
    CENSORING_SUFFIX_PATTERN,
    LEFT_CENSORING_PREFIX_PATTERN,
    NOT_DETECTED_PATTERN,
)
from bpexp.io.parsing.labels import encode_labels, find_levels, format_numeric_label


@dataclass(frozen=True, eq=False)
class ParsedColumn:
    """The cells of a column and their values, with one entry per row."""

    name: str
    kind: Literal["number", "date", "time_of_day", "text"]
    cells: CellArray  # null where the value is missing
    values: FloatArray  # NaN for text. Dates and times of day are in days, as in Excel.
    header_unit: str = ""  # from the brackets in the name, or from a header row of units
    cell_unit: str = ""  # set if most cells have a unit
    ambiguity_message: Message | None = None  # the error to raise if the column is used
    converted_cell_example: str = ""  # a cell that was converted from another unit

    @property
    def row_count(self) -> int:
        return len(self.values)

    @property
    def has_unit(self) -> bool:
        """Whether the column has a unit, which an identifier or a class label never has."""
        return bool(self.cell_unit or self.header_unit)

    @property
    def valid_mask(self) -> BoolArray:
        """The rows that have a value."""
        return compute_non_null_mask(self.cells) if self.kind == "text" else ~np.isnan(self.values)

    @property
    def valid_count(self) -> int:
        return int(self.valid_mask.sum())

    @property
    def unparseable_mask(self) -> BoolArray:
        """The rows whose cell is neither missing nor of the column's kind."""
        return compute_non_null_mask(self.cells) & ~self.valid_mask

    @property
    def unparseable_cells(self) -> CellArray:
        return self.cells.filter(self.unparseable_mask)

    @cached_property
    def unique_values(self) -> FloatArray:
        """The sorted unique values, without NaN."""
        values = np.sort(self.values[~np.isnan(self.values)])  # several times as fast as np.unique
        return np.concatenate([values[:1], values[1:][values[1:] > values[:-1]]])

    @cached_property
    def factorised_labels(self) -> tuple[list[str], IntArray]:
        """The unique values as text, and each row's index into them (-1 if missing)."""
        if self.kind != "number" or self.cell_unit:
            return factorise_cells(mask_cells(self.cells, ~self.valid_mask))
        indices = np.where(self.valid_mask, np.searchsorted(self.unique_values, self.values), -1)
        return [format_numeric_label(value) for value in self.unique_values.tolist()], indices

    @cached_property
    def levels(self) -> tuple[str, ...]:
        """The categories, with spelling variants merged."""
        return find_levels(*self.factorised_labels)

    @property
    def cardinality(self) -> int:
        """The number of distinct values or categories."""
        if self.kind != "text":
            return len(self.unique_values)
        text_count = len(self.cells.drop_null().unique())
        return len(self.levels) if text_count < thresholds.MIN_UNMERGED_CARDINALITY else text_count

    @property
    def is_integer(self) -> bool:
        return self.kind == "number" and bool((self.unique_values % 1 == 0).all())

    @property
    def numeric_schema_column(self) -> Column:
        """The column's schema entry if it is numeric. 45% was read as 0.45, which has no unit."""
        if self.cell_unit == "%":
            return Column(self.name)
        return Column(self.name, unit=self.cell_unit or self.header_unit or None)

    @property
    def truncated_texts(self) -> np.ndarray:
        """The text of each cell, truncated for use as an identifier; "" if missing."""
        unique_texts, text_indices = factorise_cells(self.cells)
        truncated = [text[: thresholds.MAX_IDENTIFIER_LENGTH] for text in unique_texts]
        return np.array([*truncated, ""])[text_indices]

    @property
    def censored_mask(self) -> BoolArray:
        """The rows with a cell such as <0.2, >100, 10+ or <LOD."""
        if not has_string_type(self.cells) or self.kind != "number":
            return np.zeros(self.row_count, bool)
        pattern = f"{CENSORING_PREFIX_PATTERN}|{CENSORING_SUFFIX_PATTERN}|{NOT_DETECTED_PATTERN}"
        return match_cells(self.cells, pattern) & self.valid_mask

    def scale_left_censored_values(self, factor: float) -> ParsedColumn:
        """Return the column with the positive values of text cells such as <0.2 multiplied by `factor`."""
        is_scaled = match_cells(self.cells, LEFT_CENSORING_PREFIX_PATTERN) & (self.values > 0)
        return replace(self, values=np.where(is_scaled, factor * self.values, self.values))

    def restore_censoring_limits(self) -> ParsedColumn:
        """Return the column with <37 read as 37, as a target needs.

        A fraction of the limit could lie far from all other values, and would dominate the error metrics.
        """
        if not self.censored_mask.any():
            return self
        return self.scale_left_censored_values(1 / thresholds.LEFT_CENSORED_FRACTION)

    def mask_values(self, missing_values: Sequence[float]) -> ParsedColumn:
        """Return the column with every occurrence of `missing_values` marked as missing."""
        mask = match_values(self.values, missing_values)
        if not mask.any():
            return self
        return replace(self, cells=mask_cells(self.cells, mask), values=np.where(mask, np.nan, self.values))

    def encode_levels(self, levels: tuple[str, ...]) -> FloatArray:
        """Return each row's index into `levels`; NaN if it is missing or unknown."""
        return encode_labels(*self.factorised_labels, levels)

    def select_rows(self, row_indices: IntArray) -> ParsedColumn:
        return replace(self, cells=self.cells.take(row_indices), values=self.values[row_indices])

    def validate_unambiguous(self) -> None:
        """Raise `InputError` if the decimal mark or the date field order could not be determined."""
        if self.ambiguity_message:
            raise InputError(self.ambiguity_message)


@np.errstate(over="ignore")
def match_values(values: FloatArray, expected_values: Sequence[float]) -> BoolArray:
    """Return which `values` are one of `expected_values`, stored in double or in single precision."""
    return np.isin(values, [*expected_values, *np.array(expected_values, np.float32).tolist()])


type ColumnsByIndex = dict[int, ParsedColumn]  # the key is the column's index in its table


def encode_columns(
    columns: Sequence[ParsedColumn], schema_columns: Sequence[Column], row_count: int
) -> FloatArray:
    """Return a (rows, columns) matrix. A category is its level's index, and a missing value is NaN."""
    matrix = np.empty((row_count, len(schema_columns)))
    for index, (column, schema_column) in enumerate(zip(columns, schema_columns, strict=True)):
        matrix[:, index] = (
            column.encode_levels(schema_column.levels) if schema_column.levels else column.values
        )
    return matrix


def encode_target_columns(columns: Sequence[ParsedColumn], schema: Schema) -> FloatArray:
    """Return the (rows, targets) matrix. One-hot columns become one column of class indices."""
    if not schema.one_hot_columns:
        return encode_columns(columns, schema.targets, columns[0].row_count)
    indicators = np.column_stack([column.values == 1 for column in columns])
    return np.where(indicators.sum(axis=1) == 1, indicators.argmax(axis=1), np.nan)[:, None]
