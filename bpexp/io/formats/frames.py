"""Sources whose columns are already separate: Parquet, Stata and ARFF files, data frames and arrays."""

import io
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from bpexp.errors import InputError
from bpexp.i18n import Message, Translatable, translate
from bpexp.io.cells import CellArray, has_string_type, trim_cells
from bpexp.io.names import make_unique_names
from bpexp.io.parsing.durations import format_duration
from bpexp.io.source_columns import SourceColumn
from bpexp.io.table import RawTable, validate_byte_count, validate_table_shape

if TYPE_CHECKING:
    import pandas as pd

_ARFF_ATTRIBUTE_PATTERN = re.compile(r"""(?im)^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)[ \t]*(.*)""")


def read_parquet(data: bytes, file_name: str) -> RawTable:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(data))
    metadata = file.metadata
    validate_table_shape(metadata.num_rows, metadata.num_columns, file_name)
    byte_count = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    validate_byte_count(byte_count, file_name)
    table = file.read()
    names = table.column_names
    # pandas stores its index as the last columns, where it would become the default target.
    pandas_metadata = table.schema.pandas_metadata or {}
    index_names = pandas_metadata.get("index_columns", [])
    order = sorted(range(table.num_columns), key=lambda index: names[index] not in index_names)
    columns = [table.column(index).combine_chunks() for index in order]
    # Only pandas' metadata tells numeric categories from numbers. Ordered ones are read as numbers.
    nominal_names = {
        column.get("field_name")
        for column in pandas_metadata.get("columns", [])
        if column.get("pandas_type") == "categorical" and not (column.get("metadata") or {}).get("ordered")
    }
    raw_table = _build_table(file_name, [names[index] for index in order], columns)
    nominal_indices = [
        position
        for position, index in enumerate(order)
        if names[index] in nominal_names and not has_string_type(raw_table.columns[position])
    ]
    return replace(raw_table, categorical_indices=nominal_indices)


def read_stata(data: bytes, file_name: str) -> RawTable:
    import pandas as pd

    return convert_frame_to_table(pd.read_stata(io.BytesIO(data)), file_name)


def read_arff(text: str, file_name: str) -> RawTable:
    """Read a dense or sparse ARFF file. Its nominal attributes are marked as categorical."""
    import arff

    # The library does not support dates, and can take hours to parse a list of categories, so every
    # attribute is declared to it as a string.
    attribute_types = [attribute_type for _, attribute_type in _ARFF_ATTRIBUTE_PATTERN.findall(text)]
    try:
        contents = arff.loads(_ARFF_ATTRIBUTE_PATTERN.sub(r"@attribute \1 string", text))
    except arff.ArffException as error:
        raise InputError(
            translate("{file} is not valid ARFF: {arff_error}", file=file_name, arff_error=str(error))
        ) from None
    columns = list(np.array(contents["data"], object).T)
    if not columns:
        raise InputError(_describe_table_without_rows(file_name))
    nominal_indices = [
        index for index, declaration in enumerate(attribute_types) if declaration.startswith("{")
    ]
    for index in nominal_indices:
        levels = [level.strip("{}'\" \t\r") for level in attribute_types[index].split(",")]
        if "0" not in levels:  # A sparse row's implicit 0 stands for the first level.
            columns[index][columns[index] == "0"] = levels[0]
    table = _build_table(file_name, [name for name, _ in contents["attributes"]], columns)
    source_columns = [replace(column, is_untyped=True) for column in table.source_columns]
    return replace(table, categorical_indices=nominal_indices, source_columns=source_columns)


def convert_frame_to_table(frame: pd.DataFrame, table_name: Translatable) -> RawTable:
    """Convert a data frame. A named or datetime index becomes a column, and labels 0, 1, … are no header."""
    columns = [frame.iloc[:, index] for index in range(frame.shape[1])]
    labels = list(frame.columns)
    if labels == list(range(len(labels))):
        return _build_table(table_name, None, columns)
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        has_times = values.dtype.kind == "M" or values.inferred_type in ("period", "date")
        if (label or has_times) and label not in labels:
            labels.append(label or "index")
            columns.append(values)
    # pandas generates "Unnamed: 0" where the file had no name.
    return _build_table(table_name, [re.sub(r"^Unnamed: \d+$", "", str(label)) for label in labels], columns)


def convert_array_to_table(array: np.ndarray, table_name: Translatable) -> RawTable:
    """Convert an array with one sample per row. Only a structured array has a header."""
    if array.dtype.names:
        column_names = list(array.dtype.names)
        return _build_table(table_name, column_names, [array[name].ravel() for name in column_names])
    if not array.size:
        raise InputError(_describe_table_without_rows(table_name))
    array = np.atleast_1d(array)
    return _build_table(table_name, None, list(array.reshape(len(array), -1).T))


def to_cell_array(values: Any) -> CellArray:
    """Convert a column of values. Numbers stay numeric; all else becomes text, to be parsed like a file's."""
    try:
        cells = values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.combine_chunks()
        if isinstance(cells.type, pa.ExtensionType):  # such as pandas' periods, which are stored as integers
            texts = np.array([str(value) for value in values.tolist()], object)
            texts[cells.is_null().to_numpy(zero_copy_only=False)] = None
            return trim_cells(texts.tolist())
        if pa.types.is_duration(cells.type):
            microseconds = cells.cast(pa.duration("us"), safe=False).cast(pa.int64()).to_pylist()
            return trim_cells([None if count is None else format_duration(count) for count in microseconds])
        if pa.types.is_floating(cells.type):
            return cells.cast(pa.float64())
        return cells if pa.types.is_integer(cells.type) else trim_cells(cells.cast(pa.string()))
    except pa.ArrowException:
        return trim_cells([None if value is None else str(value) for value in values.tolist()])


def _build_table(table_name: Translatable, column_names: list[str] | None, columns: list[Any]) -> RawTable:
    if not columns or not len(columns[0]):
        raise InputError(_describe_table_without_rows(table_name))
    validate_table_shape(len(columns[0]), len(columns), table_name)
    unique_names = make_unique_names(column_names or [""] * len(columns))
    return RawTable(
        name=table_name,
        column_names=unique_names,
        columns=[to_cell_array(column) for column in columns],
        has_header=column_names is not None,
        source_columns=[
            SourceColumn(name, columns[index], index)
            for index, name in enumerate(column_names or unique_names)
        ],
    )


def _describe_table_without_rows(table_name: Translatable) -> Message:
    return translate("There are no rows in {table}.", table=table_name)
