"""Rows that need no parsing: each cell is a number, or exactly one of its column's categories.

Parsing costs far more than predicting a few rows. This module interprets nothing and raises no error: for any
other input it returns None, and the parser decides.
"""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeIs

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.data.dataset import Schema

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLWISE_ROW_COUNT = 200  # with more rows, the parser's vectorised code is faster
_NUMBER_TYPES = frozenset({int, float, np.int32, np.int64, np.float32, np.float64})
_SCALAR_TYPES = _NUMBER_TYPES | {str, bool, type(None)}


class PlainRowConverter:
    """Converts an array, a list, a dict, a list of dicts or a DataFrame to the inputs of a schema."""

    def __init__(self, schema: Schema) -> None:
        self._input_count = len(schema.inputs)
        self._names = [column.name for column in schema.inputs]
        self._has_header = schema.has_header
        self._has_missing_codes = bool(schema.missing_value_codes)
        self._level_codes = {
            index: {level: code for code, level in enumerate(column.levels)}
            for index, column in enumerate(schema.inputs)
            if column.levels
        }

    def convert_rows(self, rows: Any) -> FloatArray | None:
        """Return `rows` as a matrix (rows, inputs), coded as in `Dataset`, or None if they need parsing."""
        if self._has_missing_codes:
            return None
        if type(rows) is np.ndarray and not self._level_codes:
            is_single_row = rows.shape == (self._input_count,)
            return to_plain_matrix(rows[None] if is_single_row else rows, self._input_count)
        cell_rows = self._list_cell_rows(rows)
        if not cell_rows or not all(map(self._encode_row, cell_rows)):
            return None
        return to_plain_matrix(np.array(cell_rows), self._input_count)

    def _list_cell_rows(self, rows: Any) -> list[list[Any]]:
        """Return a new list of the input cells for each of a few `rows`; none for any other input."""
        if type(rows) is dict or (type(rows) is list and rows and type(rows[0]) in _SCALAR_TYPES):
            rows = [rows]
        is_frame = is_data_frame(rows)
        if not (is_frame or type(rows) is list) or len(rows) > MAX_CELLWISE_ROW_COUNT:
            return []
        if is_frame:
            labels = rows.columns.tolist()
            if len(set(labels)) < len(labels):
                return []
            rows = [dict(zip(labels, cells, strict=True)) for cells in rows.to_numpy(object).tolist()]
        if all(type(row) in (list, tuple) for row in rows):
            return [list(row) for row in rows]
        # A dict with a sequence among its values holds columns.
        are_records = all(type(row) is dict and _has_only(row.values(), _SCALAR_TYPES) for row in rows)
        if are_records and self._has_header:
            return [list(map(row.get, self._names)) for row in rows]
        return []

    def _encode_row(self, cells: list[Any]) -> bool:
        """Replace each category in `cells` by its code. Return whether all are then numbers."""
        if len(cells) != self._input_count:
            return False
        for index, codes in self._level_codes.items():
            cells[index] = codes.get(cells[index]) if type(cells[index]) is str else None
        return _has_only(cells, _NUMBER_TYPES)


def to_plain_matrix(array: np.ndarray, column_count: int) -> FloatArray | None:
    """Return `array` as float64 if it is a non-empty numeric matrix (rows, column_count) with no infinity."""
    if array.dtype.kind not in "fi" or array.shape[1:] != (column_count,) or not len(array):
        return None
    matrix = array.astype(float, copy=False)
    return None if np.count_nonzero(np.isinf(matrix)) else matrix


def is_data_frame(value: Any) -> TypeIs[pd.DataFrame]:
    """Return whether `value` is a DataFrame, without importing pandas."""
    return type(value) is getattr(sys.modules.get("pandas"), "DataFrame", None)


def _has_only(values: Iterable[Any], types: frozenset[Any]) -> bool:
    return types.issuperset(map(type, values))
