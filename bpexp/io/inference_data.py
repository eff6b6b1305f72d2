"""Reading of the rows to predict, with the schema of the training data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bpexp.common.arguments import build_argument_error
from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.data.dataset import Schema
from bpexp.data.decisions import Decision, format_note
from bpexp.data.timeline import fill_missing_timestamps
from bpexp.errors import InputError
from bpexp.i18n import Message, translate
from bpexp.io.cells import compute_non_null_mask, has_string_type
from bpexp.io.formats.dispatch import read_table_file
from bpexp.io.formats.frames import convert_array_to_table, convert_frame_to_table
from bpexp.io.names import ColumnResolver
from bpexp.io.parsing.parsed_column import ParsedColumn, encode_columns, encode_target_columns
from bpexp.io.parsing.quality import describe_adjusted_values, describe_stripped_units
from bpexp.io.roles.time_order import sort_rows_by_time
from bpexp.io.roles.weights import find_zero_weight_rows
from bpexp.io.schema_matching import (
    get_input_names,
    get_target_names,
    match_schema_columns,
    parse_schema_columns,
    parse_schema_timestamps,
)
from bpexp.io.source_columns import SourceColumn
from bpexp.io.table import RawTable, ReadOptions

if TYPE_CHECKING:
    import pandas as pd

type InferenceRows = Path | str | pd.DataFrame | pd.Series | np.ndarray | list[Any] | dict[str, Any]


@dataclass(frozen=True, eq=False)
class InferenceData:
    """Rows to predict. The arrays are in file order or, for a time series, in time order."""

    source_columns: list[SourceColumn]  # every column unchanged; like `row_labels`, always in file order
    row_labels: pd.Index | range  # each row's label in the caller's frame, or else its index in the file
    x: FloatArray  # (rows, inputs), encoded as in `Dataset`
    y: FloatArray | None  # (rows, targets), if the target columns are present
    unknown_value_mask: BoolArray  # (rows, inputs): an unseen category or an unparseable cell, NaN in x
    times: np.ndarray | None = None  # of a time series that has a time column
    notes: tuple[Message, ...] = ()
    time_step_indices: IntArray | None = None  # each row's position on the series' regular time grid
    source_indices: IntArray | None = None  # each row's index in the file, if the rows were sorted by time
    zero_weight_mask: BoolArray | None = None  # the rows whose `data.weight` is 0

    @property
    def scored_y(self) -> FloatArray | None:
        """`y` with NaN in the rows of weight 0, which no score includes."""
        if self.y is None or self.zero_weight_mask is None:
            return self.y
        return np.where(self.zero_weight_mask[:, None], np.nan, self.y)

    def restore_file_order(self, values: np.ndarray, fill_value: object = np.nan) -> np.ndarray:
        """Return `values`, which has a row for each row of `x`, with a row for each row of the file.

        A row that a time series omits, because its time is missing or repeated, gets `fill_value`.
        """
        if self.source_indices is None:
            return values
        restored = np.full((len(self.row_labels), *values.shape[1:]), fill_value, values.dtype)
        restored[self.source_indices] = values
        return restored


@np.errstate(all="ignore")
def read_inference_data(
    rows: InferenceRows,
    schema: Schema,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    series: bool = False,
    optional_input_defaults: Mapping[str, float] | None = None,
) -> InferenceData:
    """Read `rows` as the training data that `schema` describes was read.

    Parameters
    ----------
    rows : path, DataFrame, Series, array, list or dict
        The rows. Columns are matched by name if both sides have names, and otherwise by position.
    schema : Schema
        The schema of the training data.
    sheet, encoding : str, optional
        The sheet or variable, and the text encoding, if `rows` is a path.
    series : bool
        Whether the rows belong to a time series. They are then sorted by time.
    optional_input_defaults : mapping, optional
        The inputs that `rows` may lack, each with the value to use in its place.
    """
    input_names = get_input_names(schema)
    if isinstance(rows, str | Path):  # without importing pandas
        table = _read_file(Path(rows), schema, sheet, encoding)
        frame_index = None
    else:
        table, frame_index = _convert_rows(rows, schema)
    # A series needs its past values, so columns without names are its inputs and then its targets.
    series_names = input_names + get_target_names(schema)
    has_series_layout = series and schema.has_header and table.column_count == len(series_names)

    defaults = _select_defaults_of_absent_inputs(table, schema, optional_input_defaults or {})
    schema = replace(schema, inputs=tuple(column for column in schema.inputs if column.name not in defaults))
    index_by_name = match_schema_columns(
        table, schema, series_names if has_series_layout else schema.source_columns
    )
    inputs, targets = parse_schema_columns(table, schema, index_by_name)
    x = encode_columns(inputs, schema.inputs, table.row_count)
    unknown_value_mask = np.isnan(x)
    for index, column in enumerate(inputs):
        unknown_value_mask[:, index] &= compute_non_null_mask(column.cells)
    for index, name in enumerate(input_names):
        if name in defaults:
            x = np.insert(x, index, defaults[name], axis=1)
            unknown_value_mask = np.insert(unknown_value_mask, index, False, axis=1)

    quantity_indices = {
        index_by_name[column.name]
        for column in (*schema.inputs, *schema.targets)
        if column.levels is None and column.name in index_by_name
    }
    data = InferenceData(
        source_columns=_list_source_columns(table, quantity_indices),
        row_labels=range(table.row_count) if frame_index is None else frame_index,
        x=x,
        y=None if targets is None else encode_target_columns(targets, schema),
        unknown_value_mask=unknown_value_mask,
        zero_weight_mask=find_zero_weight_rows(table, schema, index_by_name),
        notes=_format_notes((*table.decisions, *_describe_conversions(schema, inputs, targets or []))),
    )
    return _sort_series(data, table, schema, index_by_name) if series else data


def _convert_records_to_frame(rows: InferenceRows, input_names: list[str]) -> InferenceRows:
    """Convert a dictionary, a list of dictionaries or a named row to a frame. Return all else unchanged."""
    import pandas as pd

    if isinstance(rows, dict):
        holds_columns = any(map(np.ndim, rows.values()))
        return pd.DataFrame(rows if holds_columns else [rows])
    if isinstance(rows, list) and rows and isinstance(rows[0], dict):
        return pd.DataFrame(rows)
    if isinstance(rows, pd.Series) and set(input_names) <= set(rows.index):
        return pd.DataFrame([rows])  # One row of a frame, whose names take priority over their order.
    return rows


def _read_file(path: Path, schema: Schema, sheet: str | None, encoding: str | None) -> RawTable:
    options = ReadOptions(
        target_selectors=tuple(get_target_names(schema)),
        input_selectors=tuple(get_input_names(schema)),
        sheet=sheet,
        encoding=encoding,
        for_inference=True,
    )
    return read_table_file(path, options)


def _convert_rows(rows: InferenceRows, schema: Schema) -> tuple[RawTable, pd.Index | None]:
    """Return the table of in-memory `rows`, and their index if they are a frame or records."""
    import pandas as pd

    try:
        rows = _convert_records_to_frame(rows, get_input_names(schema))
    except (TypeError, ValueError) as error:
        raise InputError(
            translate("{parameter} is not a table: {reason}", parameter="rows", reason=str(error))
        ) from None
    if isinstance(rows, pd.DataFrame):
        return convert_frame_to_table(rows, translate("the data frame")), rows.index
    array = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
    if not array.ndim and not isinstance(rows, Real | np.ndarray):
        expected = translate("a DataFrame, an array, a list, a dict, or the path of a file")
        raise build_argument_error("rows", rows, expected)
    is_single_row = array.ndim == 1 and len(schema.inputs) > 1 and not array.dtype.names
    return convert_array_to_table(array[None] if is_single_row else array, translate("the array")), None


def _select_defaults_of_absent_inputs(
    table: RawTable, schema: Schema, defaults: Mapping[str, float]
) -> dict[str, float]:
    """An input can be known to be absent only if columns are matched by name."""
    if not (table.has_header and schema.has_header):
        return {}
    resolver = ColumnResolver(table)
    return {name: value for name, value in defaults.items() if resolver.find_index(name) is None}


def _format_notes(decisions: Sequence[Decision]) -> tuple[Message, ...]:
    """Return the notes for the terminal. The overrides are omitted, because only a sweep accepts them."""
    return tuple(format_note(replace(decision, override=()), include_examples=True) for decision in decisions)


def _describe_conversions(
    schema: Schema, inputs: list[ParsedColumn], targets: list[ParsedColumn]
) -> list[Decision]:
    """Return decisions on adjusted values, and on units in the inputs that had none in training."""
    unitless_inputs = [
        column for column, schema_column in zip(inputs, schema.inputs, strict=True) if not schema_column.unit
    ]
    return [*describe_adjusted_values(inputs, targets), *describe_stripped_units(unitless_inputs)]


def _sort_series(
    data: InferenceData, table: RawTable, schema: Schema, index_by_name: dict[str, int]
) -> InferenceData:
    """Return `data` in time order with its times; unchanged if there is no time column."""
    times = parse_schema_timestamps(table, replace(schema, is_time_series=True), index_by_name)
    if times is None:
        return data
    order, order_decisions = sort_rows_by_time(times, str(schema.time_column))
    return InferenceData(
        source_columns=data.source_columns,
        row_labels=data.row_labels,
        x=data.x[order],
        y=None if data.y is None else data.y[order],
        unknown_value_mask=data.unknown_value_mask[order],
        zero_weight_mask=None if data.zero_weight_mask is None else data.zero_weight_mask[order],
        times=times[order],
        notes=(*data.notes, *_format_notes(order_decisions)),
        time_step_indices=fill_missing_timestamps(times[order])[1] if schema.has_filled_time_steps else None,
        source_indices=order,
    )


def _list_source_columns(table: RawTable, quantity_indices: set[int]) -> list[SourceColumn]:
    """Return the table's columns as its file holds them. The model reads `quantity_indices` as numbers."""
    source_columns = table.source_columns or [
        SourceColumn(name, table.columns[index], index, is_untyped=has_string_type(table.columns[index]))
        for index, name in enumerate(table.column_names)
    ]
    decimal_mark = table.number_format.decimal_mark or "."
    return [
        replace(column, decimal_mark=decimal_mark) if column.table_index in quantity_indices else column
        for column in source_columns
    ]
