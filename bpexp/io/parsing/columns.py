"""Inference of a column's kind (numbers, dates, times of day or text), and parsing of its cells."""

import math
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpexp.data.dataset import Column
from bpexp.i18n import translate
from bpexp.io import thresholds
from bpexp.io.cells import (
    CellArray,
    compute_non_null_mask,
    has_string_type,
    mask_cells,
    match_cells,
    sample_cells,
    to_bool_array,
)
from bpexp.io.names import extract_unit
from bpexp.io.parsing.cell_kinds import (
    CENSORING_PREFIX_PATTERN,
    CENSORING_SUFFIX_PATTERN,
    MISSING_MARKERS,
    NOT_DETECTED_PATTERN,
    NUMERIC_MISSING_MARKERS,
    classify_cell,
)
from bpexp.io.parsing.dates import SECONDS_PER_DAY, parse_dates
from bpexp.io.parsing.durations import (
    DURATION_PATTERN,
    DURATION_UNIT,
    convert_durations_to_seconds,
    is_duration_column,
)
from bpexp.io.parsing.numbers import parse_number_any_format, parse_numbers, parse_plain_numbers
from bpexp.io.parsing.parsed_column import ParsedColumn
from bpexp.io.parsing.units import compute_conversion_factor
from bpexp.io.table import NumberFormat, RawTable

_MIXING_RATIO_PATTERN = re.compile(r"1:[1-9]\d*")
_OPEN_ENDED_COUNT_PATTERN = re.compile(r"\d+ ?(\+|or more|及?以上)|(>=?|≥) ?\d+")
_ALPHANUMERIC_CODE_PATTERN = re.compile(r"[A-Za-z]{1,3}\d+[A-Za-z]{0,3}|\d+[A-Z]{1,3}")
_ABBREVIATION_PATTERN = re.compile("[A-Z]{2,5}")
_TRUE_LABELS = frozenset({"yes", "true", "y"})


def parse_column(
    table: RawTable,
    index: int,
    missing_codes: tuple[str, ...] = (),
    *,
    numeric: bool | None = None,
    reference_column: Column | None = None,
) -> ParsedColumn:
    """Parse column `index` of `table`. `missing_codes` are further markers of a missing value.

    If other rows have already determined the column's kind, `numeric` forces numbers or dates (True) or text
    (False), and `reference_column` gives the unit and the levels that those rows had.
    """
    name = table.column_names[index]
    cells = table.columns[index]
    header_unit = table.units.get(name) or extract_unit(name)
    expected_unit = (reference_column.unit or "") if reference_column else ""
    missing_values = [value for value, unit in map(parse_number_any_format, missing_codes) if not unit]

    plain_values = parse_plain_numbers(cells)
    is_not_plain = compute_non_null_mask(cells) & np.isnan(plain_values)
    needs_conversion = bool(header_unit and expected_unit and header_unit != expected_unit)
    needs_text_parsing = has_string_type(cells) and (
        is_not_plain.any() or table.number_format.allows_point_grouping or numeric is False
    )
    if needs_conversion:
        cells = cells.cast(pa.string())
    elif not needs_text_parsing:
        plain_column = ParsedColumn(
            name, "number", mask_cells(cells, is_not_plain), plain_values, header_unit
        )
        return plain_column.mask_values(missing_values)

    cells = _mask_markers(cells, _select_missing_markers(cells, reference_column) | set(missing_codes))
    text_cells = mask_cells(cells, np.isin(plain_values, missing_values))
    text_column = ParsedColumn(name, "text", text_cells, np.full(len(cells), np.nan))
    if numeric is False:
        return text_column

    cells = _mask_markers(cells, NUMERIC_MISSING_MARKERS)
    expects_duration = not math.isnan(compute_conversion_factor(expected_unit, DURATION_UNIT))
    if is_duration_column(cells) or (expects_duration and match_cells(cells, DURATION_PATTERN).any()):
        expects_days = reference_column is not None and not expected_unit
        return _parse_duration_column(name, cells, header_unit, expected_unit, in_days=expects_days)
    cell_kinds = [classify_cell(cell) for cell in sample_cells(cells)]
    if cell_kinds.count("date") > len(cell_kinds) / 2:
        date_column = _parse_date_column(name, cells)
        return date_column if numeric or _is_date_column(date_column) else text_column
    has_numbers = "number" in cell_kinds or "number_with_unit" in cell_kinds
    if not numeric and not has_numbers and text_column.valid_mask.any():
        return text_column
    number_column = _parse_number_column(name, cells, table.number_format, header_unit, expected_unit)
    if not numeric and not _is_numeric_column(_invalidate_range_labels(number_column)):
        return text_column
    number_column = number_column.scale_left_censored_values(thresholds.LEFT_CENSORED_FRACTION)
    return number_column.mask_values(missing_values)


def _mask_markers(cells: CellArray, markers: frozenset[str]) -> CellArray:
    return mask_cells(cells, to_bool_array(pc.is_in(cells, pa.array(list(markers)))))


def _select_missing_markers(cells: CellArray, reference_column: Column | None) -> frozenset[str]:
    """Return `MISSING_MARKERS`, without "NA" if that is one of the column's categories."""
    is_category = "NA" in (reference_column.levels or ()) if reference_column else _is_na_category(cells)
    return MISSING_MARKERS - {"NA"} if is_category else MISSING_MARKERS


def _is_na_category(cells: CellArray) -> bool:
    """Return whether "NA" is a category: beside EU, or as frequent as a class, it is North America."""
    na_indices = np.flatnonzero(to_bool_array(pc.equal(cells, "NA")))
    if not len(na_indices):
        return False
    na_fraction = len(na_indices) / len(cells)
    if na_fraction < thresholds.MIN_NA_LABEL_FRACTION:
        return False
    other_labels = set(sample_cells(cells)) - MISSING_MARKERS
    if any(label.lower() in _TRUE_LABELS or classify_cell(label) != "text" for label in other_labels):
        return False
    if any(map(_ABBREVIATION_PATTERN.fullmatch, other_labels)):
        return True
    is_trailing_block = na_indices[0] >= len(cells) - len(na_indices)  # as the rows to predict are
    return (
        len(na_indices) >= thresholds.MIN_NA_CLASS_COUNT
        and na_fraction >= thresholds.MIN_NA_CLASS_FRACTION
        and not is_trailing_block
        and len(other_labels) > 1
    )


def _parse_date_column(name: str, cells: CellArray) -> ParsedColumn:
    dates = parse_dates(cells)
    ambiguity_message = None
    if dates.ambiguous_cell:
        ambiguity_message = translate(
            "In column {column}, {ambiguous_date} may have the day or the month first. "
            "Write the dates with the year first, as in 2024-02-01, or save the file as .xlsx.",
            column=name,
            ambiguous_date=dates.ambiguous_cell,
        )
    return ParsedColumn(
        name=name,
        kind="time_of_day" if dates.is_time_of_day else "date",
        cells=cells,
        values=dates.values,
        ambiguity_message=ambiguity_message,
    )


def _parse_duration_column(
    name: str, cells: CellArray, header_unit: str, expected_unit: str, *, in_days: bool
) -> ParsedColumn:
    """Parse durations in `expected_unit` or seconds; `in_days` if the training rows were times of day."""
    seconds_cells = convert_durations_to_seconds(cells)
    column = _parse_number_column(name, seconds_cells, NumberFormat(), header_unit, expected_unit)
    values = column.values / SECONDS_PER_DAY if in_days else column.values
    return replace(column, cells=cells, values=values)


def _is_date_column(column: ParsedColumn) -> bool:
    """Return whether enough cells parsed as dates. Mixing ratios such as 1:10 only look like times."""
    if all(map(_MIXING_RATIO_PATTERN.fullmatch, sample_cells(column.cells))):
        return False
    return bool(column.unparseable_mask.sum() < thresholds.MAX_UNPARSEABLE_DATE_RATIO * column.valid_count)


def _parse_number_column(
    name: str, cells: CellArray, number_format: NumberFormat, header_unit: str, expected_unit: str
) -> ParsedColumn:
    """Parse text cells as numbers. A censored value is read as its limit, and "not detected" as 0."""
    uncensored_cells = pc.replace_substring_regex(cells, NOT_DETECTED_PATTERN, "0")
    uncensored_cells = pc.replace_substring_regex(uncensored_cells, CENSORING_PREFIX_PATTERN, "")
    uncensored_cells = pc.replace_substring_regex(uncensored_cells, CENSORING_SUFFIX_PATTERN, r"\1\2")
    numbers = parse_numbers(uncensored_cells, number_format, header_unit, expected_unit)
    ambiguity_message = None
    if numbers.ambiguous_cell:
        ambiguity_message = translate(
            "In column {column}, {ambiguous_number} may have a decimal mark or a thousands separator. "
            "Save the file as .xlsx, or with decimal points and no thousands separators.",
            column=name,
            ambiguous_number=numbers.ambiguous_cell,
        )
    return ParsedColumn(
        name=name,
        kind="number",
        cells=cells,
        values=numbers.values,
        header_unit=header_unit,
        cell_unit=numbers.unit,
        ambiguity_message=ambiguity_message,
        converted_cell_example=numbers.converted_cell_example,
    )


def _has_few_integer_values(column: ParsedColumn) -> bool:
    return column.is_integer and column.cardinality <= thresholds.MAX_CATEGORY_LIKE_CARDINALITY


def _invalidate_range_labels(column: ParsedColumn) -> ParsedColumn:
    """Among few integers, make cells such as <30 and ≥7 unparseable: they are categories, not limits."""
    if not _has_few_integer_values(column):
        return column
    return replace(column, values=np.where(column.censored_mask, np.nan, column.values))


def _has_alphanumeric_codes(column: ParsedColumn) -> bool:
    """Return whether integers are labels, as recurring or frequent cells such as 136A show."""
    cells = column.unparseable_cells
    texts = sample_cells(cells)
    are_recurring = len(cells.unique()) < len(cells) / 2
    are_frequent = len(cells) > thresholds.MAX_UNPARSEABLE_FRACTION * column.row_count
    return (
        column.is_integer
        and not column.has_unit
        and column.cardinality < column.valid_count / 2
        and (are_recurring or are_frequent)
        and sum(bool(_ALPHANUMERIC_CODE_PATTERN.fullmatch(text)) for text in texts) > len(texts) / 2
    )


def _is_numeric_column(column: ParsedColumn) -> bool:
    """Distinguish numbers with some unparseable cells from categories such as 2, 4, "more"."""
    unparseable_cells = column.unparseable_cells
    unparseable_count = len(unparseable_cells)
    if not unparseable_count:
        return True
    if _has_alphanumeric_codes(column):
        return False
    valid_count = column.valid_count
    if not _has_few_integer_values(column):
        min_cardinality = thresholds.MIN_NUMBERS_PER_DISTINCT_TEXT * len(unparseable_cells.unique())
        return valid_count >= unparseable_count or column.cardinality > min_cardinality
    if unparseable_count >= thresholds.MIN_OPEN_ENDED_COUNT and all(
        map(_OPEN_ENDED_COUNT_PATTERN.fullmatch, sample_cells(unparseable_cells))
    ):
        return False
    max_unparseable_count = max(
        thresholds.MAX_UNPARSEABLE_COUNT_WITH_UNIT if column.cell_unit else thresholds.MAX_UNPARSEABLE_COUNT,
        thresholds.MAX_UNPARSEABLE_FRACTION * (valid_count + unparseable_count),
    )
    return valid_count > unparseable_count and unparseable_count <= max_unparseable_count
