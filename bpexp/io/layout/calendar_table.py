"""A time series that is laid out with a row for each year and a column for each month or quarter."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from bpexp.common.quoting import format_override
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.i18n import translate
from bpexp.io.cells import compute_non_null_mask, match_cells
from bpexp.io.names import ColumnResolver
from bpexp.io.parsing.dates import parse_month_names
from bpexp.io.table import RawTable, ReadOptions

_DATE_COLUMN = "date"
_VALUE_COLUMN = "value"
_MONTHS_PER_YEAR = 12
_QUARTERS_PER_YEAR = 4
_YEAR_PATTERN = r"^(1[6-9]|20)\d\d年?$"
_MONTH_NUMBER_PATTERN = re.compile(r"(?i)m?(\d\d?) ?[月월]?份?")
_QUARTER_NUMBER_PATTERN = re.compile(r"(?i)(?:q|qtr|quarter) ?([1-4])|第?([1-4])季度")
_CHINESE_DIGITS = str.maketrans("一二三四五六七八九", "123456789")


def unpivot_calendar_table(table: RawTable, options: ReadOptions) -> RawTable:
    """Return one series with the columns `date` and `value`, or `table` if it has another layout.

    The first column must hold distinct years, and the next ones the periods of a year in order. Any further
    columns, such as a yearly total, are dropped. A table whose own columns are selected is left as it is.
    """
    period_count = _count_period_columns(table) if _expects_single_series(table, options) else 0
    if not period_count:
        return table
    years = table.columns[0].cast(pa.string())
    if not match_cells(years, _YEAR_PATTERN).all() or len(years.unique()) < len(years):
        return table

    months = range(1, _MONTHS_PER_YEAR + 1, _MONTHS_PER_YEAR // period_count)
    dates = np.array([f"{year[:4]}-{month:02}" for month in months for year in years.to_pylist()])
    values = pa.concat_arrays(table.columns[1 : period_count + 1])
    order = np.argsort(dates)
    filled_positions = np.flatnonzero(compute_non_null_mask(values)[order])
    if not len(filled_positions):
        return table
    order = order[filled_positions[0] : filled_positions[-1] + 1]  # The first or last year may be partial.
    last_period = table.column_names[period_count]
    evidence = translate(
        "{file} has a row for each year, so its columns {first_period} to {last_period} are read as one "
        "series of {value_count:,} values.",
        file=table.name,
        first_period=table.column_names[1],
        last_period=last_period,
        value_count=len(order),
    )
    series_table = replace(
        table,
        column_names=[_DATE_COLUMN, _VALUE_COLUMN],
        source_columns=[],
        columns=[pa.array(dates[order].tolist()), values.take(order)],
        aliases={},
        units={},
        source_row_numbers=np.tile(table.row_numbers, period_count)[order],
        test_table=table.test_table and unpivot_calendar_table(table.test_table, options),
    )
    override = format_override("data.target", last_period)
    return series_table.append_decision(Decision(DecisionKind.UNPIVOTED_SERIES, None, evidence, (override,)))


def _expects_single_series(table: RawTable, options: ReadOptions) -> bool:
    selectors = {*options.target_selectors, *options.input_selectors}
    return (
        (options.for_time_series or options.for_inference)
        and selectors <= {_VALUE_COLUMN}
        and ColumnResolver(table).find_index(_VALUE_COLUMN) is None
    )


def _count_period_columns(table: RawTable) -> int:
    """Return 12 or 4 if the names after the first are the months or the quarters in order, or else 0."""
    if not table.has_header:
        return 0
    names = [
        name.replace("十月", "10月").replace("十", "1").translate(_CHINESE_DIGITS)
        for name in table.column_names[1 : _MONTHS_PER_YEAR + 1]
    ]
    expected_months = list(range(1, _MONTHS_PER_YEAR + 1))
    if expected_months in (
        parse_month_names(pa.array(names, pa.string())).tolist(),
        _parse_period_numbers(names, _MONTH_NUMBER_PATTERN),
    ):
        return _MONTHS_PER_YEAR
    quarters = _parse_period_numbers(names[:_QUARTERS_PER_YEAR], _QUARTER_NUMBER_PATTERN)
    return _QUARTERS_PER_YEAR if quarters == expected_months[:_QUARTERS_PER_YEAR] else 0


def _parse_period_numbers(names: list[str], pattern: re.Pattern[str]) -> list[int]:
    """Return the number in each of `names` that matches `pattern`."""
    return [int("".join(match.groups(""))) for match in map(pattern.fullmatch, names) if match]
