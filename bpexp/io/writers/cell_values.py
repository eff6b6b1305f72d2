"""Conversion of a column to the text of a CSV file or to the values of a sheet, with no loss in either."""

import datetime
import math
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpexp.io.source_columns import SourceColumn

EXACT_INTEGER_LIMIT = 1e15  # a number in Excel keeps 15 digits

_NUMBER_PATTERN = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.([0-9]+))?|\.([0-9]+))([eE][-+]?[0-9]+)?")
_MAX_DISPLAYED_DECIMALS = 30  # Excel's limit


class ExactFloat(float):
    """A float that XlsxWriter stores with all 17 digits instead of 16, and with an optional number format."""

    number_format: str | None = None

    def __format__(self, format_spec: str) -> str:
        return repr(self) if self.number_format else repr(self).removesuffix(".0")


def is_missing(value: Any) -> bool:
    return value is None or value != value  # only NaN and NaT differ from themselves


def convert_to_text(column: Any) -> pa.Array:
    """Return `column` as an Arrow array of strings, with null for a missing value."""
    cells = _convert_to_arrow(column)
    if cells is None:
        return pa.array([format_cell(value) for value in _get_cells(column)], pa.string())
    try:
        if not pa.types.is_duration(cells.type):  # which would be cast to a bare count
            return cells.cast(pa.string())
    except pa.ArrowException:
        pass  # lists, structures, and bytes that are not text
    return pa.array([format_cell(value) for value in cells.to_pylist()], pa.string())


def convert_to_sheet_values(column: Any) -> list[Any]:
    """Return `column` as Python values. Text becomes a number only where that changes nothing."""
    cells = _convert_to_arrow(column)
    if cells is None:
        values = list(_get_cells(column))
    elif pa.types.is_float32(cells.type):  # through its shortest text, so that 0.1 stays 0.1
        values = cells.cast(pa.string()).cast(pa.float64()).to_pylist()
    elif pa.types.is_decimal(cells.type):
        return _parse_numbers(cells.cast(pa.string()).to_pylist(), decimal_mark=".")
    else:
        values = cells.to_pylist()
    if isinstance(column, SourceColumn) and column.is_untyped:
        return _parse_numbers(values, column.decimal_mark)
    return [ExactFloat(value) if isinstance(value, float) else value for value in values]


def format_cell(value: Any) -> str | None:
    """Return the text of one Python value, or None if it is missing or empty."""
    if is_missing(value) or (isinstance(value, str) and not value):
        return None
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime.timedelta):
        return _format_duration(value)
    return str(value)


def _format_duration(duration: datetime.timedelta) -> str:
    """Return hours:minutes:seconds as Excel displays it, with any fraction of a second."""
    hours, remainder = divmod(abs(duration), datetime.timedelta(hours=1))
    sign = "-" if duration < datetime.timedelta(0) else ""
    minutes, seconds = divmod(remainder.seconds, 60)
    fraction = f".{remainder.microseconds:06}".rstrip("0").rstrip(".")
    return f"{sign}{hours}:{minutes:02}:{seconds:02}{fraction}"


def _get_cells(column: Any) -> Any:
    return column.cells if isinstance(column, SourceColumn) else column


def _convert_to_arrow(column: Any) -> pa.Array | None:
    """Return `column` as one Arrow array, or None if its cells have, or may have, different types."""
    cells = _get_cells(column)
    if isinstance(column, SourceColumn) and isinstance(cells, np.ndarray) and cells.dtype == object:
        return None  # Arrow would coerce a sheet's boolean among numbers, or its time among dates
    try:
        if not isinstance(cells, pa.Array):
            cells = pa.array(cells, from_pandas=True)
    except pa.ArrowException, OverflowError:
        return None
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), pa.scalar(None, cells.type), cells)
    return cells


def _parse_numbers(texts: list[str | None], decimal_mark: str | None) -> list[Any]:
    """Convert the plain numbers among `texts`.

    A quantity, which has a `decimal_mark`, is converted cell by cell, and displays its trailing zeros. Any
    other column may hold codes such as 1.10, 2E1 or 007. It stays text unless every cell that has a digit is
    exactly how its number is written.
    """
    if decimal_mark:
        return [_parse_quantity(text, decimal_mark) if text else None for text in texts]
    values: list[Any] = []
    for text in texts:
        value = _parse_quantity(text, ".") if text else None
        if isinstance(value, float):
            if text not in (repr(value), repr(value).removesuffix(".0")):
                return texts
        elif text and re.search(r"\d", text):
            return texts
        values.append(value)
    return values


def _parse_quantity(text: str, decimal_mark: str) -> ExactFloat | str:
    """Return the number that `text` is, or else `text`."""
    if decimal_mark != "." and "." in text:  # the point may group thousands
        return text
    match = _NUMBER_PATTERN.fullmatch(text.strip().replace(decimal_mark, "."))
    if not match:
        return text
    value = ExactFloat(match[0])
    decimals = match[1] or match[2] or ""
    has_exponent = match[3] is not None
    if not math.isfinite(value) or (abs(value) >= EXACT_INTEGER_LIMIT and not has_exponent):
        return text
    if decimals.endswith("0") and not has_exponent:
        value.number_format = "0." + "0" * min(len(decimals), _MAX_DISPLAYED_DECIMALS)
    return value
