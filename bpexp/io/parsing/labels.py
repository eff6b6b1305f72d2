"""Categorical values: the levels of a column, and the code of each cell."""

import math
import re
import unicodedata

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.io import thresholds
from bpexp.io.cells import trim_cells
from bpexp.io.parsing.numbers import parse_plain_numbers

_ASCII_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
_SHORT_WORDS = ("no", "ok")  # as short as a code, but not case-sensitive
_MIN_EXPONENT_NOTATION_VALUE = 1e16  # where repr() switches to an exponent
_SORT_KEY_DIGITS = 20


def format_numeric_label(value: float) -> str:
    """Return `value` as the label of a category: `2` for 2.0."""
    if value.is_integer() and abs(value) < _MIN_EXPONENT_NOTATION_VALUE:
        return str(int(value))
    return repr(value)


def find_levels(unique_texts: list[str], text_indices: IntArray) -> tuple[str, ...]:
    """Return each category of a factorised column in its commonest spelling, in natural order (2, 10)."""
    counts = np.bincount(text_indices[text_indices >= 0], minlength=len(unique_texts))
    spelling_counts_by_key: dict[str, dict[str, int]] = {}
    for index in np.argsort(-counts, kind="stable"):
        count = int(counts[index])
        if not count:
            break
        spelling = _normalise_whitespace(unique_texts[index])
        spelling_counts = spelling_counts_by_key.setdefault(normalise_label(spelling), {})
        if not spelling_counts or _is_distinct_case_variant(spelling, count, spelling_counts):
            spelling_counts[spelling] = count
    levels = [spelling for spellings in spelling_counts_by_key.values() for spelling in spellings]
    values = parse_plain_numbers(trim_cells(levels))
    value_by_level = dict(zip(levels, values, strict=True))
    return tuple(sorted(levels, key=lambda level: _make_natural_sort_key(level, value_by_level[level])))


def _is_distinct_case_variant(spelling: str, count: int, accepted_counts: dict[str, int]) -> bool:
    """Return whether `spelling` is a category of its own beside the accepted spellings of its key.

    In a short code case can matter (a and A, Aa and aa), unless the variant is rare enough to be a typo.
    """
    return (
        len(spelling) <= thresholds.MAX_CASE_SENSITIVE_LENGTH
        and spelling.isalpha()
        and normalise_label(spelling) not in _SHORT_WORDS
        and spelling not in accepted_counts
        and count / max(accepted_counts.values()) > thresholds.MIN_CASE_VARIANT_RATIO
    )


def encode_labels(unique_texts: list[str], text_indices: IntArray, levels: tuple[str, ...]) -> FloatArray:
    """Return each cell's index into `levels`; NaN for an empty cell or an unknown category."""
    code_by_level = {level: code for code, level in enumerate(levels)}
    code_by_key = {normalise_label(level): code for level, code in reversed(code_by_level.items())}
    codes = [
        code_by_level.get(_normalise_whitespace(text), code_by_key.get(normalise_label(text), np.nan))
        for text in unique_texts
    ]
    return np.array([*codes, np.nan])[text_indices]


def normalise_label(text: str) -> str:
    """Return a comparison key for `text` that ignores case, typography, and a trailing `.0` or full stop."""
    key = _normalise_whitespace(unicodedata.normalize("NFKC", text)).translate(_ASCII_PUNCTUATION).casefold()
    key = re.sub(r"(?<=[^\W\d_])\.$", "", key)
    return re.sub(r"^(-?\d+)\.0*$", r"\1", key)


def _normalise_whitespace(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _make_natural_sort_key(level: str, value: float) -> tuple[float, list[str], str]:
    """Order numeric levels by `value`, and then text levels (`value` is NaN) with B2 before B10."""
    parts = re.split(r"(\d+)", level.casefold())
    padded_parts = [part.zfill(_SORT_KEY_DIGITS) if part.isdecimal() else part for part in parts]
    return math.inf if math.isnan(value) else value, padded_parts, level
