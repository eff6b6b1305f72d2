"""Numbers such as -999 that stand for a missing value. No other number is ever read as missing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray
from bpexp.common.quoting import format_override
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.i18n import pluralise, translate
from bpexp.io import thresholds
from bpexp.io.parsing.labels import format_numeric_label
from bpexp.io.parsing.parsed_column import ColumnsByIndex, ParsedColumn

_CODE_PATTERN = re.compile(r"(-99+|999+)(\.9+)?|-3276[78]")
_ROUND_NEGATIVE_PATTERN = re.compile(r"-[1-9]00+")
_MAX_CODES_PER_SIGN = 3


@dataclass(frozen=True)
class MissingCode:
    """A number in one column that looks like a code for a missing value."""

    column_index: int
    value: float
    cell_count: int
    is_level: bool = False  # the target follows it, so it stays a number

    @property
    def label(self) -> str:
        return format_code(self.value)


@np.errstate(over="ignore")
def format_code(value: float) -> str:
    """Return `value` as a user would type it: -99.9 for the float32 nearest to that."""
    is_float32 = float(np.float32(value)) == value and not value.is_integer()
    return format_numeric_label(float(str(np.float32(value))) if is_float32 else value)


def detect_missing_codes(columns: ColumnsByIndex) -> list[MissingCode]:
    """Return the numbers that lie far outside the rest of their column, and are unmistakable as codes.

    Those of the -999 family always are. A round number such as -200 may be a real level of one column, so it
    counts only where several continuous columns share it.
    """
    codes = [
        code
        for index, column in columns.items()
        if column.kind == "number"
        for code in _detect_column_codes(index, column)
    ]
    column_counts = Counter(code.value for code in codes)
    return [code for code in codes if _CODE_PATTERN.fullmatch(code.label) or column_counts[code.value] > 1]


def _detect_column_codes(index: int, column: ParsedColumn) -> Iterator[MissingCode]:
    unique_values = column.unique_values
    extremes = np.union1d(unique_values[:_MAX_CODES_PER_SIGN], unique_values[-_MAX_CODES_PER_SIGN:])
    candidates = [value for value in extremes.tolist() if _CODE_PATTERN.fullmatch(format_code(value))]
    is_continuous = column.cardinality > thresholds.MAX_CATEGORY_LIKE_CARDINALITY
    if is_continuous and _ROUND_NEGATIVE_PATTERN.fullmatch(format_code(unique_values[0])):
        candidates.append(float(unique_values[0]))
    other_values = unique_values[~np.isin(unique_values, candidates)]
    if len(other_values) < 2:  # There is no range to lie outside.
        return
    for value in candidates:
        cell_count = int((column.values == value).sum())
        if value < 0:
            is_code = value < thresholds.MIN_MISSING_CODE_RATIO * other_values[0]
        else:
            is_rare = cell_count <= thresholds.MAX_POSITIVE_CODE_FRACTION * column.valid_count
            is_code = is_rare and value > thresholds.MIN_MISSING_CODE_RATIO * np.abs(other_values).max()
        if is_code:
            yield MissingCode(index, value, cell_count)


def mask_missing_codes(columns: ColumnsByIndex, codes: Sequence[MissingCode]) -> ColumnsByIndex:
    """Return `columns` with each of `codes` that is not a level marked as missing."""
    masked_columns = dict(columns)
    for code in codes:
        if not code.is_level:
            masked_columns[code.column_index] = masked_columns[code.column_index].mask_values([code.value])
    return masked_columns


def is_level_of_target(
    has_code: BoolArray, targets: Sequence[ParsedColumn], covariates: Sequence[ParsedColumn]
) -> bool:
    """Return whether a target is clearly shifted in the rows `has_code`, beyond what `covariates` explain.

    Only the first `len(has_code)` rows are used. Rows with a missing value resemble the others, whereas a
    real level, such as 999 for "never", has a response of its own.
    """
    row_count = len(has_code)
    terms = [column.values[:row_count] for column in covariates if column.kind == "number"]
    terms = terms[: int(np.sqrt(row_count))]  # This leaves the residuals most of the degrees of freedom.
    design = np.column_stack([np.ones(row_count), *map(_compute_centred_ranks, terms)])
    for target in targets:
        is_valid = target.valid_mask[:row_count]
        responses = _encode_responses(target, row_count)
        if _has_shifted_response(has_code[is_valid], responses[is_valid], design[is_valid]):
            return True
    return False


def _encode_responses(target: ParsedColumn, row_count: int) -> FloatArray:
    """Return the target's ranks or, for text, an indicator of each class: (rows, responses)."""
    if target.kind != "text":
        return _compute_centred_ranks(target.values[:row_count])[:, None]
    class_indices = target.encode_levels(target.levels)[:row_count]
    class_count = min(len(target.levels), thresholds.MAX_LEVELS)
    return (class_indices[:, None] == np.arange(class_count)).astype(float)


def _compute_centred_ranks(values: FloatArray) -> FloatArray:
    """Return mid-ranks scaled to (-1, 1), with 0 for NaN."""
    sorted_values = np.sort(values[~np.isnan(values)])
    rank_sums = np.searchsorted(sorted_values, values) + np.searchsorted(sorted_values, values, side="right")
    return np.where(np.isnan(values), 0.0, rank_sums / max(len(sorted_values), 1) - 1)


def _has_shifted_response(has_code: BoolArray, responses: FloatArray, design: FloatArray) -> bool:
    """Test the coefficient of `has_code` in a least-squares fit of each of `responses` on it and `design`."""
    from scipy.special import stdtr

    degrees_of_freedom = len(design) - design.shape[1] - 1
    if degrees_of_freedom < 1 or not has_code.any() or has_code.all():
        return False
    variables = np.column_stack([has_code, responses])
    residuals = variables - design @ np.linalg.lstsq(design, variables)[0]
    indicator = residuals[:, 0]
    indicator_norm = np.linalg.norm(indicator)
    if np.isclose(indicator_norm, 0):  # A covariate already marks these rows.
        return False
    shifts = indicator @ residuals[:, 1:] / indicator_norm**2
    errors = residuals[:, 1:] - np.outer(indicator, shifts)
    noise_std = np.maximum(np.sqrt((errors**2).sum(axis=0) / degrees_of_freedom), np.finfo(np.float32).eps)
    effect_sizes = np.abs(shifts) / noise_std
    p_values = 2 * stdtr(degrees_of_freedom, -effect_sizes * indicator_norm) * len(shifts)
    is_shifted = (effect_sizes > thresholds.MIN_LEVEL_EFFECT_SIZE) & (p_values < thresholds.MAX_LEVEL_P_VALUE)
    return bool(is_shifted.any())


def select_global_codes(codes: Sequence[MissingCode], used_columns: ColumnsByIndex) -> tuple[str, ...]:
    """Return the codes that lie outside the range of every used column. Only these apply to new rows."""
    values = {code.value for code in codes if code.column_index in used_columns}
    ranges = [column.unique_values[[0, -1]] for column in used_columns.values() if len(column.unique_values)]
    return tuple(
        format_code(value)
        for value in sorted(values)
        if not any(minimum <= value <= maximum for minimum, maximum in ranges)
    )


def format_missing_override(explicit_codes: Sequence[str], code_label: str) -> str:
    """Return the argument that adds `code_label` to the user's `data.missing`."""
    if not explicit_codes:
        return f"data.missing={code_label}"
    return format_override("data.missing", [*explicit_codes, code_label])


def describe_missing_codes(
    codes: Sequence[MissingCode], used_columns: ColumnsByIndex, explicit_codes: Sequence[str]
) -> Iterator[Decision]:
    """Yield a decision for each of `codes` in `used_columns`. `explicit_codes` is `data.missing`."""
    for code in codes:
        if code.column_index not in used_columns:
            continue
        name = used_columns[code.column_index].name
        if code.is_level:
            evidence = translate(
                "{code} in {column} looks like a code for a missing value, but the target differs clearly in "
                "those rows, so it is kept as a number.",
                code=code.label,
                column=name,
            )
            override = format_missing_override(explicit_codes, code.label)
            yield Decision(DecisionKind.POSSIBLE_MISSING_CODE, name, evidence, (override,))
        else:
            evidence = pluralise(
                "{code} in {column} is read as a code for a missing value, in {count:,} cell.",
                "{code} in {column} is read as a code for a missing value, in {count:,} cells.",
                code.cell_count,
                code=code.label,
                column=name,
            )
            yield Decision(DecisionKind.MISSING_CODE, name, evidence, ("data.suspects=keep",))
