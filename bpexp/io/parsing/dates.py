"""Parsing of dates and times of day into Excel serial numbers: days since 30 December 1899.

A field order is one of "dmy", "mdy" and "ymd". It is inferred per column.
"""

import math
import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from bpexp.common.arrays import FloatArray
from bpexp.io import thresholds
from bpexp.io.cells import CellArray, factorise_cells

EXCEL_EPOCH = date(1899, 12, 30)
SECONDS_PER_DAY = 86400

_FIELD_ORDERS = ("dmy", "mdy", "ymd")
_MONTH_NAMES = "january february march april may june july august september october november december"
# Each name is complete, or abbreviated to three or four letters.
_MONTH_BY_NAME = {
    name[:length]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, None)
}
_TIMESTAMP_PATTERN = (
    r"(?i)^(?P<date>.*?)(?:(?:^|[ T_]+|, )(?P<time>\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?)"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$"
)
_TIME_PATTERN = re.compile(r"(\d{1,2})[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))? ?([ap]m)?", re.IGNORECASE)
_DOTTED_TIME_PATTERN = re.compile(r"\d{1,2}\.[0-5]\d\.[0-5]\d")
_QUARTER_PATTERN = re.compile(r"(\d{4})[-/ 年]?[q第]([1-4])(?:季度)?|q([1-4])[-/ ]?(\d{4})")
_ISO_WEEK_PATTERN = re.compile(r"(\d{4})-?w(\d\d)")
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_WEEKDAY_OR_ORDINAL_PATTERN = re.compile(
    rf"^{_WEEKDAY},? |,? \(?{_WEEKDAY}\)?$|(?<=\d)(st|nd|rd|th)\b| ?(星期|周).$"
)
# In any language, one word beside a complete date is its weekday.
_DATE_WITH_WEEKDAY_PATTERN = re.compile(
    r"(?:[^\W\d_]+[.,， ]+)?(\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"
    r"[日, ，(（]*[^\W\d_]*[.)）]?"
)


@dataclass(frozen=True)
class ParsedDates:
    values: FloatArray  # in days; NaN where the cell is not a date
    is_time_of_day: bool = False  # the cells have no date part
    ambiguous_cell: str | None = None  # a cell such as 01/02/2024 whose order the column does not determine


class _DateFields(NamedTuple):
    year: int  # may have two digits
    month: int
    day: int


def is_date_or_time(text: str) -> bool:
    """Return whether `text` is a date in some field order, a time of day, or both."""
    match = re.match(_TIMESTAMP_PATTERN, text)
    if not match or len(text) > thresholds.MAX_VALUE_LENGTH:
        return False
    if not match["date"]:
        return bool(match["time"])
    is_date = any(_parse_date_fields(match["date"], order) for order in _FIELD_ORDERS)
    return is_date or bool(_DOTTED_TIME_PATTERN.fullmatch(text))


def parse_dates(cells: CellArray) -> ParsedDates:
    """Parse a column of dates, timestamps or times of day."""
    date_cells, time_cells, zone_cells = pc.extract_regex(cells, _TIMESTAMP_PATTERN).flatten()
    date_texts, date_indices = factorise_cells(date_cells)
    day_fractions = _parse_times_with_zones(time_cells, zone_cells)
    lacks_date = np.array([not text for text in date_texts] + [False])[date_indices]
    if lacks_date.sum() > (date_indices >= 0).sum() / 2:
        return ParsedDates(np.where(lacks_date, day_fractions, np.nan), is_time_of_day=True)

    serials_by_order = {order: _parse_date_serials(date_texts, order) for order in _FIELD_ORDERS}
    valid_counts = {order: int(np.isfinite(serials).sum()) for order, serials in serials_by_order.items()}
    max_valid_count = max(valid_counts.values())
    if sum(bool(_DOTTED_TIME_PATTERN.fullmatch(text)) for text in date_texts) > max_valid_count:
        times = np.array([*map(_parse_time_of_day, date_texts), np.nan])
        return ParsedDates(times[date_indices], is_time_of_day=True)

    candidates = {
        order: serials
        for order, serials in serials_by_order.items()
        if valid_counts[order] == max_valid_count
    }
    order, ambiguous_cell = _select_field_order(candidates, date_texts)
    return ParsedDates(serials_by_order[order][date_indices] + day_fractions, ambiguous_cell=ambiguous_cell)


def parse_month_names(cells: CellArray) -> FloatArray:
    """Return 1 for Jan or January, and so on; NaN for other text."""
    unique_texts, text_indices = factorise_cells(cells)
    months = [_MONTH_BY_NAME.get(text.lower().rstrip("."), np.nan) for text in unique_texts]
    return np.array([*months, np.nan])[text_indices]


def to_excel_serial(year: float, month: float, day: float) -> float:
    """Return the days since `EXCEL_EPOCH`; NaN for an invalid date."""
    try:
        return float((date(int(year), int(month), int(day)) - EXCEL_EPOCH).days)
    except ValueError, OverflowError:
        return math.nan


def _select_field_order(
    serials_by_order: dict[str, FloatArray], date_texts: list[str]
) -> tuple[str, str | None]:
    """Return the order that gives the most regular dates, and an example cell if another is as plausible."""
    orders = list(serials_by_order)
    if "ymd" in orders:
        # Working days written 02.01.24 are also a regular monthly series from 2002, but not a sorted one.
        orders = [order for order in orders if _is_monotonic(serials_by_order[order])] or orders
    # Monthly dates with day and month swapped are twelve consecutive days and then a long interval.
    irregularities = {order: _compute_irregularity(serials_by_order[order]) for order in orders}
    orders.sort(
        key=lambda order: irregularities[order] * (thresholds.YEAR_FIRST_PENALTY if order == "ymd" else 1)
    )
    best_order, *other_orders = orders
    max_irregularity = thresholds.MAX_AMBIGUOUS_IRREGULARITY_RATIO * irregularities[best_order]
    for order in other_orders:
        if order == "ymd" or irregularities[order] >= max_irregularity:
            continue
        differing_indices = np.flatnonzero(np.abs(serials_by_order[order] - serials_by_order[best_order]) > 0)
        if len(differing_indices):
            example = date_texts[differing_indices[0]]
            if "." in example and "dmy" in orders:  # No country writes month.day.year.
                return "dmy", None
            return best_order, example
    return best_order, None


def _is_monotonic(serials: FloatArray) -> bool:
    steps = np.diff(serials[np.isfinite(serials)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _compute_irregularity(serials: FloatArray) -> float:
    """Return the longest interval between the sorted dates, divided by the median interval."""
    steps = np.diff(np.unique(serials[np.isfinite(serials)]))
    return float(steps.max() / np.median(steps)) if len(steps) else 1.0


def _parse_date_serials(texts: list[str], order: str) -> FloatArray:
    """Return the Excel serial number of each text or NaN, and then one more NaN for a null cell."""
    dates = [_parse_date_fields(text, order) for text in texts]
    full_years = _expand_two_digit_years({fields.year for fields in dates if fields and fields.year < 100})
    serials = [
        to_excel_serial(full_years.get(fields.year, fields.year), fields.month, fields.day)
        if fields
        else np.nan
        for fields in dates
    ]
    return np.array([*serials, np.nan])


def _expand_two_digit_years(two_digit_years: set[int]) -> dict[int, int]:
    """Map the years to one run of full years: 49 to 72 is 1949 to 1972, and 98 to 03 is 1998 to 2003."""
    if not two_digit_years:
        return {}
    years = sorted(two_digit_years)
    cyclic_intervals = np.diff(years, append=years[0] + 100)
    last_year = years[int(np.argmax(cyclic_intervals))]
    century = 2000 if last_year <= thresholds.MAX_TWO_DIGIT_YEAR_IN_2000S else 1900
    return {year: century + last_year - (last_year - year) % 100 for year in years}


def _parse_date_fields(text: str, default_order: str) -> _DateFields | None:
    """Parse a valid date, month, quarter or ISO week. `default_order` applies if `text` implies no order."""
    match = _DATE_WITH_WEEKDAY_PATTERN.fullmatch(text)
    text = match[1] if match else _WEEKDAY_OR_ORDINAL_PATTERN.sub("", text.lower())
    if fields := _parse_quarter(text) or _parse_iso_week(text):
        return fields
    tokens = re.split(r"[-/., 年月]+|(?<=\d{4})m", text.rstrip("日月号."))
    order = _infer_token_order(tokens, default_order)
    if order is None:
        return None
    token_by_field = dict(zip(order, tokens, strict=True))
    year_token = token_by_field["y"]
    month_token = token_by_field["m"]
    day_token = token_by_field.get("d", "1")
    if not year_token.isdecimal() or len(year_token) not in (2, 4) or day_token in _MONTH_BY_NAME:
        return None
    fields = _DateFields(int(year_token), _MONTH_BY_NAME.get(month_token) or int(month_token), int(day_token))
    if len(year_token) == 4 and not thresholds.MIN_YEAR <= fields.year <= thresholds.MAX_YEAR:
        return None
    serial = to_excel_serial(fields.year or 2000, fields.month, fields.day)
    return None if math.isnan(serial) else fields


def _infer_token_order(tokens: list[str], default_order: str) -> str | None:
    """Return the field of each token, as in "dmy" or "ym"; None if the tokens cannot be a date."""
    if len(tokens) not in (2, 3):
        return None
    if not all(token in _MONTH_BY_NAME or (token.isdecimal() and len(token) <= 4) for token in tokens):
        return None
    is_month_name = [token in _MONTH_BY_NAME for token in tokens]
    starts_with_year = len(tokens[0]) == 4 and not is_month_name[0]
    if len(tokens) == 2:
        if not any(is_month_name) and sorted(map(len, tokens)) not in ([1, 4], [2, 4]):
            return None
        return "ym" if is_month_name[1] or starts_with_year else "my"
    if is_month_name[0]:
        return "mdy"
    if starts_with_year:
        return "ymd"
    return "dmy" if any(is_month_name) else default_order


def _parse_quarter(text: str) -> _DateFields | None:
    """Return the first day of a quarter such as `2024q3`."""
    match = _QUARTER_PATTERN.fullmatch(text)
    if not match:
        return None
    quarter = int(match[2] or match[3])
    return _DateFields(year=int(match[1] or match[4]), month=3 * quarter - 2, day=1)


def _parse_iso_week(text: str) -> _DateFields | None:
    """Return the Monday of a week such as `2024-w05`."""
    match = _ISO_WEEK_PATTERN.fullmatch(text)
    if not match:
        return None
    year, week = map(int, match.groups())
    if not (1 <= week <= 53 and thresholds.MIN_YEAR < year < thresholds.MAX_ISO_WEEK_YEAR):
        return None
    monday = date.fromisocalendar(year, 1, 1) + timedelta(weeks=week - 1)
    return _DateFields(monday.year, monday.month, monday.day)


def _parse_times_with_zones(time_cells: CellArray, zone_cells: CellArray) -> FloatArray:
    """Return each cell's time as a fraction of a day; 0 if it has none."""
    time_texts, time_indices = factorise_cells(time_cells)
    zone_texts, zone_indices = factorise_cells(zone_cells)
    times = [_parse_time_of_day(text) if text else 0.0 for text in time_texts]
    day_fractions = np.array([*times, np.nan])[time_indices]
    offsets = [_parse_utc_offset(text) for text in zone_texts]
    if len(set(offsets)) > 1:  # Across a daylight saving change, only UTC is in order.
        return day_fractions - np.array([*offsets, 0.0])[zone_indices]
    return day_fractions


def _parse_time_of_day(text: str) -> float:
    """Return a time such as `6:30 PM` as a fraction of a day, or NaN."""
    match = _TIME_PATTERN.fullmatch(text)
    if not match:
        return math.nan
    hour_text, minute_text, second_text, meridiem = match.groups()
    hour = int(hour_text)
    if meridiem:
        hour = hour % 12 + (12 if meridiem.lower() == "pm" else 0)
    second = float((second_text or "0").replace(",", "."))
    return (hour * 3600 + int(minute_text) * 60 + second) / SECONDS_PER_DAY


def _parse_utc_offset(zone: str) -> float:
    """Return an offset such as `+08:00` as a fraction of a day."""
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    sign = -1 if zone.startswith("-") else 1
    return sign * (int(digits[:2]) * 3600 + int(digits[2:]) * 60) / SECONDS_PER_DAY
