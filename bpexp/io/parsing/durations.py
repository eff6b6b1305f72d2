"""Durations in clock notation, such as 48:15:00 or 1:23.45. They are quantities, read in seconds."""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa

from bpexp.io.cells import CellArray, factorise_cells, match_cells, sample_cells

DURATION_UNIT = "s"

# h:mm:ss or m:ss.ff. The suffix " h" marks a cell that its file format declares to be a duration.
DURATION_PATTERN = r"^-?\d{1,9}:[0-5]\d(:[0-5]\d([.,]\d{1,9})?|[.,]\d{1,9})( h)?$"
_HOURS_AND_MINUTES_PATTERN = r"^-?\d{1,9}:[0-5]\d$"
# What no time of day has: a sign, the suffix, more than 24 hours, or no hours.
_NOT_TIME_OF_DAY_PATTERN = r"^-.*:| h$|^(\d{3,}|2[5-9]|[3-9]\d):|^\d+:\d\d[.,]"
_FIRST_HOUR_PATTERN = re.compile("00?:")
_MICROSECONDS_PER_SECOND = 10**6


def format_duration(microseconds: int) -> str:
    """Return the exact text of a cell that its file format declares to be a duration: `48:15:00.25 h`."""
    seconds, fraction = divmod(abs(microseconds), _MICROSECONDS_PER_SECOND)
    minutes, seconds = divmod(seconds, 60)
    sign = "-" if microseconds < 0 else ""
    decimals = f".{fraction:06}".rstrip("0") if fraction else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}{decimals} h"


def _has_clock_notation(cells: CellArray) -> bool:
    """Return whether most cells are written as durations or times of day are, and some have seconds."""
    sample = sample_cells(cells)
    with_seconds_count = sum(bool(re.match(DURATION_PATTERN, text)) for text in sample)
    without_seconds_count = sum(bool(re.match(_HOURS_AND_MINUTES_PATTERN, text)) for text in sample)
    return with_seconds_count > 0 and with_seconds_count + without_seconds_count > len(sample) / 2


def is_duration_column(cells: CellArray) -> bool:
    """Return whether `cells` are in clock notation, and cannot be times of day."""
    if not _has_clock_notation(cells):
        return False
    if (match_cells(cells, DURATION_PATTERN) & match_cells(cells, _NOT_TIME_OF_DAY_PATTERN)).any():
        return True
    # Times that all lie in the hour after midnight are a log's only if they are in order.
    if not all(_FIRST_HOUR_PATTERN.match(text) for text in sample_cells(cells) if ":" in text):
        return False
    steps = np.diff([float(seconds) for text in cells.to_pylist() if (seconds := _parse_seconds(text or ""))])
    return bool((steps > 0).any() and (steps < 0).any())


def convert_durations_to_seconds(cells: CellArray) -> CellArray:
    """Return `cells` with each duration rewritten as a number with a unit: 83.45 s for 1:23.45."""
    unique_texts, text_indices = factorise_cells(cells)
    converted_texts = []
    for text in unique_texts:
        seconds = _parse_seconds(text)
        # With nine decimals, the point cannot be mistaken for a thousands separator.
        converted_texts.append(text if seconds is None else f"{seconds:.9f} {DURATION_UNIT}")
    return pa.array(converted_texts, pa.string()).take(pa.array(text_indices, mask=text_indices < 0))


def _parse_seconds(text: str) -> Decimal | None:
    if re.match(_HOURS_AND_MINUTES_PATTERN, text):
        text += ":00"
    if not re.match(DURATION_PATTERN, text):
        return None
    seconds = Decimal(0)
    for field in text.strip("- h").replace(",", ".").split(":"):
        seconds = 60 * seconds + Decimal(field)
    return -seconds if text.startswith("-") else seconds
