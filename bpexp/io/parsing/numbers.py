"""Parsing of formatted numbers, such as 1,234.5, 1.234,5, (12), 45%, 3 kg and 2×10³."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpexp.common.arrays import FloatArray
from bpexp.io.cells import CellArray, compute_non_null_mask, factorise_cells, match_cells, sample_cells
from bpexp.io.parsing.units import compute_conversion_factor
from bpexp.io.table import NumberFormat

# The point may be a decimal mark or a thousands separator.
AMBIGUOUS_POINT_PATTERN = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"

_PLAIN_NUMBER_PATTERN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_FORMATTED_NUMBER_PATTERN = re.compile(
    r"[~≈]? ?(?P<parenthesis>\()?(?P<sign>[-+])?"
    r"(?:[$€£¥] ?)?(?P<inner_minus>-)?"  # a currency before the digits
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    r"(?: ?(?:±|\+/-) ?[0-9]+(?:[.,][0-9]+)?(?:[a-f]+$)?)?"  # an uncertainty, with significance letters
    r"(?:(?:[eEdD]| ?[×x*] ?10\^)(?P<exponent>[-+]?[0-9]+))?"
    r"(?: ?[$€£¥])?"  # a currency after the digits
    r"(?(parenthesis)\)|(?P<trailing_minus>-)?)"
    r" ?(?P<unit>(?:[%‰°]|[^\W\d_]){1,8}[23]?(?:[/·][^\W\d_]{1,4}[23]?)*)?"
    r" ?[*†‡]*"  # footnote marks
)
# Digits that are ungrouped, grouped in threes, or grouped in the Indian style (12,34,567).
_DIGITS_PATTERN_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}([{group}' ])\d{{3}}(?:\1\d{{3}})*|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
        rf"(?:{re.escape(mark)}\d*)?"
    )
    for mark, group in ((".", ","), (",", r"\."))
}
_CURRENCY_PATTERN = re.compile("[$€£¥]")
_SUPERSCRIPT_EXPONENT_PATTERN = re.compile("(?<=10)(?=[⁻⁺⁰¹²³⁴-⁹])")
_ASCII_PUNCTUATION = str.maketrans("−–’。", "--'.")
_MAX_EXPONENT_LENGTH = 6  # a longer exponent is out of range anyway, and int() rejects a very long one
_CAST_PROBE_SIZE = 100


@dataclass(frozen=True)
class ParsedNumbers:
    values: FloatArray  # NaN where the cell is empty or unparseable
    unit: str = ""
    ambiguous_cell: str | None = None  # a cell such as 1,234 whose format the file does not determine
    converted_cell_example: str = ""  # a cell that was converted from another unit


def parse_number(text: str, decimal_mark: str = ".") -> tuple[float, str]:
    """Return the value of `text` and the unit that follows it; NaN if it is not a number. 45% is 0.45."""
    text = _SUPERSCRIPT_EXPONENT_PATTERN.sub("^", text)  # NFKC alone would turn 10³ into 103.
    text = unicodedata.normalize("NFKC", text).translate(_ASCII_PUNCTUATION).lstrip("'")
    match = _FORMATTED_NUMBER_PATTERN.fullmatch(text)
    if not match or not _DIGITS_PATTERN_BY_DECIMAL_MARK[decimal_mark].fullmatch(match["digits"]):
        return math.nan, ""
    digits = re.sub(rf"[^0-9{decimal_mark}]", "", match["digits"]).replace(",", ".")
    is_negative = match["sign"] == "-" or any(match.group("parenthesis", "inner_minus", "trailing_minus"))
    sign = "-" if is_negative else ""
    exponent = int((match["exponent"] or "0")[:_MAX_EXPONENT_LENGTH])
    if match["unit"] == "%":
        exponent -= 2
    return float(f"{sign}{digits}e{exponent}"), match["unit"] or ""


def parse_number_any_format(text: str) -> tuple[float, str]:
    """As `parse_number`, with a decimal point or, if that fails, a decimal comma."""
    if re.match(_PLAIN_NUMBER_PATTERN, text):
        return float(text), ""
    value, unit = parse_number(text)
    return parse_number(text, ",") if math.isnan(value) else (value, unit)


def detect_decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the commonest decimal mark of the unambiguous `texts`: 12,5 and 1.234,5 count, 1,234 not."""
    mark_counts = Counter[str]()
    for text in texts:
        if "," in text or "." in text:
            valid_marks = [mark for mark in ".," if not math.isnan(parse_number(text, mark)[0])]
            if len(valid_marks) == 1:
                mark_counts[valid_marks[0]] += 1
    return mark_counts.most_common(1)[0][0] if mark_counts else None


def parse_plain_numbers(cells: CellArray) -> FloatArray:
    """Return the values of the cells that are finite float literals, and NaN for the others."""
    try:
        cells[:_CAST_PROBE_SIZE].cast(pa.float64(), safe=False)  # Arrow is slow to fail on a long column.
        numbers = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        numbers = pc.if_else(match_cells(cells, _PLAIN_NUMBER_PATTERN), cells, "nan").cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def parse_numbers(
    cells: CellArray, number_format: NumberFormat, header_unit: str = "", expected_unit: str = ""
) -> ParsedNumbers:
    """Parse a column of text cells, and convert it to `expected_unit` or else to its commonest unit.

    A number without a unit is in `header_unit`, if there is one. A cell in an incompatible unit is NaN:
    beside 3 kg, 500 g is 0.5, and 5k is not a number. Nor is €5 beside $5, or 0 °F beside 20 °C.
    """
    values = parse_plain_numbers(cells)
    is_formatted = compute_non_null_mask(cells) & np.isnan(values)
    sample = [*sample_cells(cells), *sample_cells(cells.filter(is_formatted))]
    decimal_mark = detect_decimal_mark(sample)
    ambiguous_cell = None
    if decimal_mark is None:
        decimal_mark, ambiguous_cell = _infer_decimal_mark_from_file(sample, number_format)
    if decimal_mark == ",":
        values = _reparse_with_decimal_comma(cells, values)
        is_formatted = compute_non_null_mask(cells) & np.isnan(values)

    unique_texts, text_indices = factorise_cells(cells.filter(is_formatted))
    parsed_texts = [_parse_with_preferred_mark(text, decimal_mark) for text in unique_texts]
    formatted_values = np.array([value for value, _ in parsed_texts], float)[text_indices]
    formatted_units = np.array([unit for _, unit in parsed_texts], object)[text_indices]
    unit_counts = Counter(formatted_units[np.isfinite(formatted_values)])
    unit_counts[""] += int(np.isfinite(values).sum())
    values[is_formatted] = formatted_values

    commonest_unit = unit_counts.most_common(1)[0][0]
    column_unit = expected_unit or commonest_unit or header_unit
    factor_by_unit = {
        unit: compute_conversion_factor(unit or header_unit or column_unit, column_unit)
        for unit in unit_counts
    }
    if column_unit == "%":
        if expected_unit or not commonest_unit:
            factor_by_unit["%"] = 100  # The column is in percent, so 45% is 45.
        else:
            factor_by_unit[""] = np.nan  # The column holds fractions, and a bare 45 may be 45 or 0.45.
    factors = np.full(len(values), factor_by_unit[""])
    if column_unit == "%":
        factors[values == 0] = 1  # A bare 0 is the same either way.
    text_factors = np.array([factor_by_unit.get(unit, np.nan) for _, unit in parsed_texts], float)
    factors[is_formatted] = text_factors[text_indices]

    currencies = np.array([*map(_find_currency, unique_texts)], object)[text_indices]
    currency_counts = Counter(currencies[(currencies != "") & np.isfinite(formatted_values)])
    currency = _find_currency(column_unit) or max(
        currency_counts, key=currency_counts.__getitem__, default=""
    )
    factors[np.flatnonzero(is_formatted)[(currencies != "") & (currencies != currency)]] = np.nan
    unit = column_unit if commonest_unit else ""
    if not column_unit and currency_counts.total() > unit_counts.total() / 2:
        unit = currency

    converted_indices = np.flatnonzero(np.isfinite(values * factors) & (factors != 1))
    return ParsedNumbers(
        values=np.where(np.isfinite(values), values * factors, np.nan),
        unit=unit,
        ambiguous_cell=ambiguous_cell,
        converted_cell_example=str(cells[int(converted_indices[0])]) if len(converted_indices) else "",
    )


def _find_currency(text: str) -> str:
    """Return the currency symbol in `text`, or an empty string."""
    match = _CURRENCY_PATTERN.search(unicodedata.normalize("NFKC", text))
    return match[0] if match else ""


def _reparse_with_decimal_comma(cells: CellArray, plain_values: FloatArray) -> FloatArray:
    """Return `plain_values` with cells such as 12,5 parsed, and NaN for cells such as 1.234."""
    values = np.where(match_cells(cells, AMBIGUOUS_POINT_PATTERN), np.nan, plain_values)
    cells_without_points = pc.replace_substring(cells, ".", "_")
    comma_values = parse_plain_numbers(pc.replace_substring(cells_without_points, ",", "."))
    return np.where(np.isnan(values), comma_values, values)


def _parse_with_preferred_mark(text: str, decimal_mark: str) -> tuple[float, str]:
    """As `parse_number`, with the other mark as a fallback: one 12,5 among decimal points is still 12.5."""
    value, unit = parse_number(text, decimal_mark)
    return parse_number_any_format(text) if math.isnan(value) else (value, unit)


def _infer_decimal_mark_from_file(texts: list[str], number_format: NumberFormat) -> tuple[str, str | None]:
    """Choose the decimal mark of a column in which three digits follow every mark.

    Return the mark, and an example cell if the choice is too uncertain to use.
    """
    numbers = [text for text in texts if not math.isnan(parse_number_any_format(text)[0])]
    with_comma = [text for text in numbers if "," in text]
    with_point = [text for text in numbers if "." in text]
    all_have_mark = len(with_comma) + len(with_point) == len(numbers)
    separator = number_format.field_separator
    if number_format.decimal_mark:
        # In a comma-separated file, another column's "1,2" may be a list: too weak to turn 1.234 into 1234.
        is_ambiguous = number_format.decimal_mark == separator and bool(with_point) and all_have_mark
        return number_format.decimal_mark, with_point[0] if is_ambiguous else None
    if separator in (",", None) or not (with_comma or with_point):
        return ".", None
    if with_comma:
        return (",", None) if separator == ";" and all_have_mark else (".", with_comma[0])
    may_be_grouped = separator == ";" and not all_have_mark and any(text.endswith("0") for text in with_point)
    return ".", with_point[0] if may_be_grouped else None
