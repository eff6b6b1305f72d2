"""Tables as CSV or .xlsx. A spreadsheet never interprets their text cells as formulas."""

import codecs
import datetime
import math
import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from bpexp.common.arrays import ColumnMapping
from bpexp.common.progress import iter_with_progress
from bpexp.common.quoting import FORMULA_PREFIX_PATTERN, SAFE_CELL_PATTERN
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io.writers.cell_values import (
    EXACT_INTEGER_LIMIT,
    ExactFloat,
    convert_to_sheet_values,
    convert_to_text,
    format_cell,
    is_missing,
)
from bpexp.io.writers.destination import write_output_atomically

type NamedColumns = Sequence[tuple[str, Any]]  # unlike a mapping, it allows duplicate names

TABLE_SUFFIXES = (".csv", ".xlsx")

# Excel's limits.
MAX_SHEET_ROW_COUNT = 1_048_575  # below the header row
MAX_SHEET_COLUMN_COUNT = 16_384
_EXCEL_EPOCH_YEAR = 1900  # earlier dates do not exist, and this year has a false leap day

_CSV_CHUNK_ROW_COUNT = 65_536
_UNQUOTED_FIELD_PATTERN = r"^-?([0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?|inf)$"
# Column widths, in characters.
_COLUMN_PADDING = 3
_MIN_COLUMN_WIDTH = 12
_MAX_COLUMN_WIDTH = 40
_TIMESTAMP_COLUMN_WIDTH = 23


def write_table(columns: ColumnMapping | NamedColumns, output_path: Path | None) -> None:
    """Write `columns` in the format that the suffix of `output_path` names, or as CSV to stdout if None."""
    if isinstance(columns, Mapping):
        columns = list(columns.items())
    if output_path is None:
        _write_csv_to_stdout(columns)
        return
    with write_output_atomically(output_path) as temporary_path:
        if _is_workbook_path(output_path):
            _write_xlsx(columns, temporary_path)
        else:
            _write_csv(columns, temporary_path)


def validate_sheet_size(output_path: Path | None, row_count: int, column_count: int) -> None:
    """Raise `InputError` if `output_path` is a workbook and the table does not fit in one sheet."""
    if output_path is None or not _is_workbook_path(output_path):
        return
    if row_count > MAX_SHEET_ROW_COUNT or column_count > MAX_SHEET_COLUMN_COUNT:
        raise InputError(
            translate(
                "A sheet holds {max_row_count:,} rows and {max_column_count:,} columns, and this table has "
                "{row_count:,} and {column_count:,}. Write a .csv file.",
                max_row_count=MAX_SHEET_ROW_COUNT,
                max_column_count=MAX_SHEET_COLUMN_COUNT,
                row_count=row_count,
                column_count=column_count,
            )
        )


@contextmanager
def create_workbook(path: Path) -> Iterator[Workbook]:
    """Yield a workbook that is saved when the block ends. Each sheet's rows must be written in order."""
    options = {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True}
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        # `with Workbook(...)` would still compress the entire file after Ctrl-C.
        workbook = Workbook(path, options | {"tmpdir": temporary_directory})
        yield workbook
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the underlying OSError


def write_cell(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    """Write one cell. Unlike `sheet.write`, this never converts text to a formula or a link."""
    if _is_representable_number(value):
        sheet.write_number(row, column, value, style)
    elif is_missing(value) or value == "":
        sheet.write_blank(row, column, None, style)
    else:
        sheet.write_string(row, column, format_cell(value), style)


def compute_column_width(title: str) -> int:
    """Return a column width, in characters, that fits `title`. A wide (CJK) character counts twice."""
    wide_character_count = sum(unicodedata.east_asian_width(character) in "WF" for character in title)
    width = len(title) + wide_character_count + _COLUMN_PADDING
    return min(max(width, _MIN_COLUMN_WIDTH), _MAX_COLUMN_WIDTH)


def _is_workbook_path(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def _is_representable_number(value: Any) -> bool:
    """Return whether Excel can store `value` as a number. A long integer ID would lose digits."""
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < EXACT_INTEGER_LIMIT


def _write_xlsx(columns: NamedColumns, path: Path) -> None:
    values_by_column = [convert_to_sheet_values(column) for _, column in columns]
    row_count = len(values_by_column[0])
    validate_sheet_size(path, row_count=row_count, column_count=len(columns))
    with create_workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        header_style = workbook.add_format({"bold": True, "bottom": 1})
        get_style = cache(lambda number_format: workbook.add_format({"num_format": number_format}))
        sheet.freeze_panes(1, 0)
        for column_index, (title, _) in enumerate(columns):
            width = compute_column_width(title)
            if any(isinstance(value, datetime.datetime) for value in values_by_column[column_index]):
                width = max(width, _TIMESTAMP_COLUMN_WIDTH)  # or Excel displays ####
            sheet.set_column(column_index, column_index, width)
            write_cell(sheet, 0, column_index, title, header_style)
        for row_index, row in enumerate(
            iter_with_progress(zip(*values_by_column, strict=True), translate("Writing rows"), row_count),
            start=1,
        ):
            for column_index, value in enumerate(row):
                if isinstance(value, ExactFloat) and value.number_format:
                    sheet.write_number(row_index, column_index, value, get_style(value.number_format))
                elif isinstance(value, bool):
                    sheet.write_boolean(row_index, column_index, value)
                elif time_format := _select_time_format(value):
                    sheet.write_datetime(row_index, column_index, value, get_style(time_format))
                else:
                    write_cell(sheet, row_index, column_index, value)


def _select_time_format(value: Any) -> str | None:
    """Return the number format of a date, time or duration if Excel can store it exactly."""
    if not isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return None
    if isinstance(value, datetime.date) and value.year <= _EXCEL_EPOCH_YEAR:
        return None
    if isinstance(value, datetime.timedelta):
        if value.days < 0:
            return None
        time_format = "[h]:mm:ss"
        microseconds = value.microseconds
    elif isinstance(value, datetime.datetime | datetime.time):
        nanoseconds = getattr(value, "nanosecond", 0)  # only a pandas timestamp has them
        if value.tzinfo is not None or nanoseconds:
            return None
        time_format = "hh:mm:ss" if isinstance(value, datetime.time) else "yyyy-mm-dd hh:mm:ss"
        microseconds = value.microsecond
    else:
        return "yyyy-mm-dd"
    if microseconds % 1000:  # Excel resolves milliseconds
        return None
    return f"{time_format}.000" if microseconds else time_format


def _write_csv(columns: NamedColumns, path: Path) -> None:
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # without it, Excel assumes the system's encoding
        file.writelines(_iter_csv_chunks(columns))


def _write_csv_to_stdout(columns: NamedColumns) -> None:
    """Write UTF-8 to a pipe or a file, because the system's encoding may lack the data's characters."""
    binary_stdout = getattr(sys.stdout, "buffer", None)  # a StringIO has none
    sys.stdout.flush()
    for chunk in _iter_csv_chunks(columns):
        if binary_stdout and not sys.stdout.isatty():
            binary_stdout.write(chunk)
        else:
            sys.stdout.write(chunk.decode())


def _iter_csv_chunks(columns: NamedColumns) -> Iterator[bytes]:
    """Yield the table as UTF-8 CSV, a block of rows at a time."""
    names = _quote_cells(_escape_formulas(pa.array([name for name, _ in columns], pa.string())))
    yield f"{','.join(names.to_pylist())}\n".encode()
    texts_by_column = [convert_to_text(column) for _, column in columns]
    starts = range(0, len(texts_by_column[0]), _CSV_CHUNK_ROW_COUNT)
    for start in iter_with_progress(starts, translate("Writing batches of rows")):
        fields = [_format_fields(texts.slice(start, _CSV_CHUNK_ROW_COUNT)) for texts in texts_by_column]
        lines = pc.binary_join_element_wise(*fields, ",").to_pylist()
        yield "\n".join([*lines, ""]).encode()


def _format_fields(cells: pa.Array) -> pa.Array:
    """Return the CSV field of each text cell. All but numbers are quoted, and null is an empty field."""
    is_number = pc.match_substring_regex(cells, _UNQUOTED_FIELD_PATTERN)
    if not pc.all(is_number, min_count=0).as_py():
        cells = pc.if_else(is_number, cells, _quote_cells(_escape_formulas(cells)))
    return cells.fill_null("")


def _quote_cells(cells: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")


def _escape_formulas(cells: pa.Array) -> pa.Array:
    """Apply `quoting.escape_formula` to every cell of a string array."""
    needs_escaping = pc.and_not(
        pc.match_substring_regex(cells, FORMULA_PREFIX_PATTERN),
        pc.match_substring_regex(cells, SAFE_CELL_PATTERN),
    )
    return pc.if_else(needs_escaping, pc.binary_join_element_wise("'", cells, ""), cells)
