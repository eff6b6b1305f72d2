"""Detection of the time column, and assembly of timestamps from one or more columns."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.listing import MAX_QUOTED_LENGTH
from bpexp.errors import InputError
from bpexp.i18n import Message, translate
from bpexp.io import thresholds
from bpexp.io.cells import sample_cells
from bpexp.io.names import normalise_word_separators
from bpexp.io.parsing.dates import EXCEL_EPOCH, SECONDS_PER_DAY, parse_month_names, to_excel_serial
from bpexp.io.parsing.parsed_column import ColumnsByIndex, ParsedColumn

_YEAR_NAME_PATTERN = re.compile(r"years?|yr|jahr|año|année|年[份度]?")
_DATE_NAME_PATTERN = re.compile(r"(.* )?(date|datetime|timestamp|datum|fecha)( .*)?|.*日期|年月日?")
_TIME_NAME_PATTERN = re.compile(
    r"(time|t|day|week|month|period|step|quarter|hour|时间|时刻|月份|期数?)( ?\(.*\))?"
)
_UNIX_EPOCH_SERIAL = 25569  # 1 January 1970 as an Excel serial number
_HOURS_PER_DAY = 24
_MINUTES_PER_DAY = 1440


class _TimePart(NamedTuple):
    """A part of a timestamp that may have a separate column."""

    name_pattern: re.Pattern[str]
    max_value: int


_MONTH = _TimePart(re.compile(r"month|mon?|月份?"), 12)
_QUARTER = _TimePart(re.compile(r"quarter|qtr|季度"), 4)
_DAY = _TimePart(re.compile(r"day|dy|日"), 31)
_HOUR = _TimePart(re.compile(r"hour|hr|小?时"), 24)
_MINUTE = _TimePart(re.compile(r"minute|分钟?"), 59)


@dataclass(frozen=True)
class ParsedTimestamps:
    column_indices: list[int]  # the time column, and then the columns that hold further parts
    values: np.ndarray  # datetime64[s] with NaT, or float64 with NaN


def contains_dates(column: ParsedColumn) -> bool:
    """Return whether `column` holds dates, also as numbers, or years that label one row each."""
    if _parse_date_serials(column) is not None:
        return True
    return column.kind == "number" and column.cardinality == column.valid_count and is_year_column(column)


def is_year_column(column: ParsedColumn) -> bool:
    """Return whether `column` holds years: by its name or, in any language, by covering a run of years."""
    if not column.is_integer or not column.cardinality:
        return False
    first_year, last_year = column.unique_values[[0, -1]]
    if not _is_within_closed_range(column, thresholds.YEAR_COLUMN_RANGE):
        return False
    name = normalise_word_separators(column.name)
    if _YEAR_NAME_PATTERN.fullmatch(name) or column.cell_unit == "年":
        return True
    is_recent = _is_within_closed_range(column, thresholds.RECENT_YEAR_RANGE) and not column.has_unit
    if not (
        is_recent
        or name.isdecimal()
        or _DATE_NAME_PATTERN.fullmatch(name)
        or _TIME_NAME_PATTERN.fullmatch(name)
    ):
        return False
    is_census = (
        column.cardinality >= thresholds.MIN_CENSUS_YEARS
        and not (column.unique_values % thresholds.CENSUS_INTERVAL_YEARS).any()
    )
    step = thresholds.CENSUS_INTERVAL_YEARS if is_census else 1
    min_cardinality = thresholds.MIN_YEAR_COVERAGE * (last_year - first_year) / step
    return bool(column.cardinality >= max(thresholds.MIN_DISTINCT_YEARS, min_cardinality))


def _is_within_closed_range(column: ParsedColumn, bounds: tuple[int, int]) -> bool:
    return bool(bounds[0] <= column.unique_values[0] and column.unique_values[-1] <= bounds[1])


def detect_time_column(columns: ColumnsByIndex) -> int | None:
    """Return the index of the column with the most distinct dates, or else of years, or else of steps."""
    date_indices = [index for index, column in columns.items() if _parse_date_serials(column) is not None]
    if date_indices:
        return max(date_indices, key=lambda index: columns[index].cardinality)
    for is_time_column in (is_year_column, _is_time_counter):
        for index, column in columns.items():
            if is_time_column(column):
                return index
    return None


def _is_time_counter(column: ParsedColumn) -> bool:
    """Return whether `column` holds strictly monotonic times of day or steps.

    If they restart, as at midnight, the order of the file is more reliable.
    """
    name = normalise_word_separators(column.name)
    name_patterns = (_TIME_NAME_PATTERN, _DATE_NAME_PATTERN, _YEAR_NAME_PATTERN)
    if column.kind != "time_of_day" and not any(pattern.fullmatch(name) for pattern in name_patterns):
        return False
    steps = np.diff(column.values[column.valid_mask])
    return len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())


def parse_timestamps(columns: ColumnsByIndex, time_index: int, *, strict: bool) -> ParsedTimestamps | None:
    """Return the times in column `time_index`, combined with any columns of months, days or hours.

    With `strict`, ambiguous dates and a column without times raise `InputError`. Otherwise the former get
    their likelier field order, and the latter gives None.
    """
    column = columns[time_index]
    if strict:
        column.validate_unambiguous()
    if column.kind == "text" or not column.valid_mask.any():
        if strict:
            raise InputError(_describe_invalid_time_column(column))
        return None

    assembler = _TimestampAssembler(columns, time_index)
    serials = _parse_date_serials(column)
    if serials is None and is_year_column(column):
        serials = assembler.add_month_and_day(column.values)
    if serials is not None:
        has_time_of_day = np.nanmax(serials % 1, initial=0) > 0
        times = _convert_serials_to_times(serials if has_time_of_day else assembler.add_time_of_day(serials))
    elif column.kind == "time_of_day":
        times = np.round(column.values * SECONDS_PER_DAY, thresholds.TIME_OF_DAY_DECIMALS)
    else:
        times = column.values
    return ParsedTimestamps(assembler.used_indices, times)


def _describe_invalid_time_column(column: ParsedColumn) -> Message:
    if examples := sample_cells(column.cells):
        return translate(
            "{column} holds no dates or numbers, but text such as {example}. Write dates as in 2024-02-01.",
            column=column.name,
            example=examples[0][:MAX_QUOTED_LENGTH],
        )
    return translate("{column} holds no dates or numbers. Write dates as in 2024-02-01.", column=column.name)


class _TimestampAssembler:
    """Completes a time column from the columns that hold its other parts, and records which it used."""

    def __init__(self, columns: ColumnsByIndex, time_index: int) -> None:
        self._columns = columns
        self._time_index = time_index
        self.used_indices = [time_index]

    def add_month_and_day(self, years: FloatArray) -> FloatArray | None:
        """Return Excel serial numbers, or None if there is no column of months or quarters."""
        months = self._extract_part(_MONTH)
        if months is None:
            quarters = self._extract_part(_QUARTER)
            if quarters is None:
                return None
            months = 3 * quarters - 2
        days = self._extract_part(_DAY)
        return _unpack_dates(years * 10_000 + months * 100 + (1 if days is None else days))

    def add_time_of_day(self, serials: FloatArray) -> FloatArray:
        """Return `serials` plus a column of times of day, or of hours and minutes, if there is one."""
        has_duplicate_dates = len(np.unique(serials)) < len(serials)
        for index, column in self._columns.items():
            if column.kind != "time_of_day":
                continue
            if has_duplicate_dates or _TIME_NAME_PATTERN.match(normalise_word_separators(column.name)):
                self.used_indices.append(index)
                return serials + column.values
        hours = self._extract_part(_HOUR)
        if hours is None:
            return serials
        minutes = self._extract_part(_MINUTE)
        return serials + hours / _HOURS_PER_DAY + (0 if minutes is None else minutes / _MINUTES_PER_DAY)

    def _extract_part(self, part: _TimePart) -> FloatArray | None:
        """Return the values of the first unused column that holds `part`, and mark that column as used."""
        for index, column in self._columns.items():
            if index in self.used_indices:
                continue
            has_part_name = part.name_pattern.fullmatch(normalise_word_separators(column.name))
            if not has_part_name and not (part is _MONTH and self._is_adjacent_month_column(index)):
                continue
            values = parse_month_names(column.cells) if column.kind == "text" else column.values
            if (
                np.isin(values, np.arange(part.max_value + 1)).mean()
                > thresholds.MIN_TIME_PART_VALID_FRACTION
            ):
                self.used_indices.append(index)
                return values
        return None

    def _is_adjacent_month_column(self, index: int) -> bool:
        """In any language, the values 1 to 12 beside the year are months."""
        is_adjacent = abs(index - self._time_index) == 1
        return is_adjacent and self._columns[index].unique_values.tolist() == list(range(1, 13))


def _convert_serials_to_times(serials: FloatArray) -> np.ndarray:
    """Return datetime64[s] values, or float Unix seconds if there are several rows per second."""
    seconds = np.round(serials * SECONDS_PER_DAY)
    if len(np.unique(seconds)) < thresholds.MIN_DISTINCT_SECOND_FRACTION * len(np.unique(serials)):
        return np.round((serials - _UNIX_EPOCH_SERIAL) * SECONDS_PER_DAY, thresholds.UNIX_TIME_DECIMALS)
    return np.datetime64(EXCEL_EPOCH, "s") + seconds.astype("timedelta64[s]")


def _parse_date_serials(column: ParsedColumn) -> FloatArray | None:
    """Return the Excel serial numbers of a column of dates, or None for any other column.

    Under a name that suggests time, numbers may be dates too: 20210312, 202103, Unix times or serial numbers.
    """
    if column.kind == "date":
        return column.values
    if column.kind != "number":
        return None
    name = normalise_word_separators(column.name)
    has_date_name = bool(_DATE_NAME_PATTERN.fullmatch(name))
    if not (has_date_name or _TIME_NAME_PATTERN.fullmatch(name)) or not column.cardinality:
        return None
    for parse_numeric_dates in (_parse_packed_dates, _parse_unix_times):
        if (serials := parse_numeric_dates(column)) is not None:
            return serials
    has_unit_in_name = "(" in name
    return column.values if not has_unit_in_name and _contains_excel_serials(column, has_date_name) else None


def _parse_packed_dates(column: ParsedColumn) -> FloatArray | None:
    """Parse integers of the form YYYYMMDD or YYYYMM; None unless all are valid dates."""
    if not column.is_integer:
        return None
    minimum, maximum = column.unique_values[[0, -1]]
    for scale, day_offset in ((1, 0), (100, 1)):
        if (
            minimum * scale >= thresholds.MIN_PACKED_DATE_YEAR * 10_000
            and maximum * scale < thresholds.MAX_PACKED_DATE_YEAR * 10_000
        ):
            serials = _unpack_dates(column.values * scale + day_offset)
            if not np.isnan(serials[column.valid_mask]).any():
                return serials
    return None


def _parse_unix_times(column: ParsedColumn) -> FloatArray | None:
    """Parse seconds or milliseconds since 1970; None if the values are out of range."""
    minimum, maximum = column.unique_values[[0, -1]]
    min_days, max_days = thresholds.UNIX_DAY_RANGE
    for ticks_per_day in (SECONDS_PER_DAY, SECONDS_PER_DAY * 1000):
        if minimum / ticks_per_day > min_days and maximum / ticks_per_day < max_days:
            return column.values / ticks_per_day + _UNIX_EPOCH_SERIAL
    return None


def _contains_excel_serials(column: ParsedColumn, has_date_name: bool) -> bool:
    minimum, maximum = column.unique_values[[0, -1]]
    lower_bound, upper_bound = (
        thresholds.EXCEL_SERIAL_RANGE if has_date_name else thresholds.STRICT_EXCEL_SERIAL_RANGE
    )
    if minimum <= lower_bound or maximum >= upper_bound:
        return False
    median_step = np.median(np.diff(column.unique_values, prepend=minimum))
    return has_date_name or bool(median_step <= thresholds.MAX_EXCEL_SERIAL_STEP_DAYS)


def _unpack_dates(packed_dates: FloatArray) -> FloatArray:
    """Convert numbers of the form YYYYMMDD to Excel serial numbers; NaN for an invalid date."""
    unique_dates, date_indices = np.unique(packed_dates, return_inverse=True)
    serials = [
        to_excel_serial(year=packed // 10_000, month=packed // 100 % 100, day=packed % 100)
        for packed in unique_dates.tolist()
    ]
    return np.array(serials)[date_indices]
