"""Classification of a single cell by its text, and the markers of missing and censored values."""

import math
import re
from functools import lru_cache
from typing import Literal

from bpexp.io import thresholds
from bpexp.io.parsing.dates import is_date_or_time
from bpexp.io.parsing.durations import DURATION_PATTERN
from bpexp.io.parsing.numbers import parse_number_any_format

CellKind = Literal["empty", "missing", "number", "number_with_unit", "date", "text"]

# These mark a missing value in any column. Case matters: Na is sodium.
_NULL_LITERALS = "? ？ NA N/A n/a N.A. n.a. NaN nan NAN NaT <NA> null NULL \\N"
_EXCEL_ERRORS = "#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL!"
MISSING_MARKERS = frozenset(_NULL_LITERALS.split() + _EXCEL_ERRORS.split())
# These do so only in a numeric column: elsewhere `-` and `None` can be categories.
_PLACEHOLDERS = (
    "- -- --- — – / . * na None none missing n.d. N.D. TBD 无 缺失 未测 待测 待预测 inf -inf Inf -Inf"
)
NUMERIC_MISSING_MARKERS = MISSING_MARKERS | frozenset(_PLACEHOLDERS.split())

CENSORING_PREFIX_PATTERN = "^[<>＜＞≤≥]=? ?"
# As in "10+" and "4 or less hours". The groups are the last digit and any unit.
CENSORING_SUFFIX_PATTERN = r"(\d) ?(?:\+|or (?:more|less|fewer)|及?以[上下])( [^\d ]+)?$"
LEFT_CENSORING_PREFIX_PATTERN = "^[<＜≤]"
NOT_DETECTED_PATTERN = "(?i)^([<＜] ?(LOD|LOQ|M?DL)|BDL|BLQ|未检出)$"


@lru_cache(maxsize=2**14)
def classify_cell(text: str | None) -> CellKind:
    """Return the kind of a cell. "date" includes times of day, and "missing" includes censored values."""
    if not text:
        return "empty"
    if text in NUMERIC_MISSING_MARKERS or re.match(rf"{CENSORING_PREFIX_PATTERN}[-\d.,]+$", text):
        return "missing"
    if len(text) > thresholds.MAX_VALUE_LENGTH:
        return "text"
    value, unit = parse_number_any_format(re.sub(CENSORING_SUFFIX_PATTERN, r"\1\2", text))
    if not unit and not math.isnan(value):
        return "number"
    if is_date_or_time(text):
        return "date"
    return "number_with_unit" if unit or re.match(DURATION_PATTERN, text) else "text"
