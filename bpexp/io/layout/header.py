"""Detection of the header rows, and of the row at which the data starts."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.io import thresholds
from bpexp.io.cells import TextRow
from bpexp.io.names import normalise_name
from bpexp.io.parsing.cell_kinds import CellKind, classify_cell
from bpexp.io.parsing.numbers import parse_number_any_format

_KINDS_BY_PRIORITY: tuple[CellKind, ...] = ("number", "date", "number_with_unit", "text")
_NO_UNIT_CELLS = ("", "-", "/")


@dataclass(frozen=True)
class HeaderLayout:
    """The top of a table. Indices refer to the rows that were passed to `detect_header_layout`."""

    data_start_index: int
    header_indices: list[int]
    column_kinds: list[CellKind]  # the commonest kind of cell in each column


class _DataProfile:
    """The cell kinds of the data rows, with which the rows above them are compared."""

    def __init__(self, rows: list[TextRow]) -> None:
        sample_rows = rows[len(rows) // 2 :][-thresholds.COLUMN_KIND_SAMPLE_ROWS :]
        self.column_kinds = [_infer_column_kind(cells) for cells in zip(*sample_rows, strict=True)]
        self.filled_indices = [index for index, kind in enumerate(self.column_kinds) if kind != "empty"]
        # The columns of numbers or dates, in which a name differs in kind from the data.
        self.value_indices = [
            index for index in self.filled_indices if self.column_kinds[index] not in ("text", "missing")
        ]

    def count_mismatches(self, row: TextRow) -> int:
        """Count the cells of another kind than their column, such as a word above numbers."""
        return sum(
            _is_kind_mismatch(classify_cell(row[index]), self.column_kinds[index])
            for index in self.value_indices
        )

    def count_matches(self, row: TextRow) -> int:
        """Count the numbers and dates that fit their column."""
        filled_count = sum(
            classify_cell(row[index]) not in ("empty", "missing") for index in self.value_indices
        )
        return filled_count - self.count_mismatches(row)

    def is_wider_than_title(self, row: TextRow) -> bool:
        """Return whether `row` fills most columns. Above two columns, the second name alone is enough."""
        filled_count = sum(bool(row[index]) for index in self.filled_indices)
        if filled_count > len(self.filled_indices) / 2:
            return True
        return len(self.filled_indices) == 2 and not row[self.filled_indices[0]]

    def can_name_columns(self, row: TextRow) -> bool:
        return self.is_wider_than_title(row) and len(set(row) - {""}) > 1


def detect_header_layout(
    rows: list[TextRow], follows_blank_row: list[bool], expected_names: list[str]
) -> HeaderLayout:
    """Separate titles and header rows from data in the first non-empty `rows` of a grid."""
    profile = _DataProfile(rows)
    expected_keys = set(map(normalise_name, expected_names))
    header_indices: list[int] = []
    data_start_index = len(rows)
    for index in range(_count_metadata_rows(rows, follows_blank_row, profile), len(rows)):
        row = rows[index]
        match_count = profile.count_matches(row)
        mismatch_count = profile.count_mismatches(row)
        is_wide = profile.is_wider_than_title(row)
        needs_names = not any(profile.can_name_columns(rows[above]) for above in header_indices)
        if (
            (_contains_expected_name(row, expected_keys) and (needs_names or not match_count))
            or mismatch_count > match_count
            or (needs_names and is_wide and _has_implicit_header(rows[index:], profile))
        ):
            if follows_blank_row[index] and is_wide:
                header_indices.clear()
            header_indices.append(index)
            continue

        if needs_names and (mismatch_count or not profile.value_indices):
            is_data = is_wide
        else:
            is_data = match_count > 0 or not profile.value_indices
        if is_data:
            header_indices = _exclude_titles(header_indices, rows, profile, expected_keys)
            data_start_index = index
            break
        # A row whose numbers are all missing is data too, but dashes alone are a row of units.
        has_content = any(row[column] not in _NO_UNIT_CELLS for column in profile.filled_indices)
        if has_content and not needs_names and not mismatch_count:
            data_start_index = index
            break
    return HeaderLayout(data_start_index, header_indices[-thresholds.MAX_HEADER_ROWS :], profile.column_kinds)


def make_explicit_layout(rows: list[TextRow], header_index: int | None) -> HeaderLayout:
    """Return the layout with the names in row `header_index` and the data below; None means no header."""
    column_kinds = _DataProfile(rows).column_kinds
    if header_index is None:
        return HeaderLayout(0, [], column_kinds)
    return HeaderLayout(header_index + 1, [header_index], column_kinds)


def _contains_expected_name(row: TextRow, expected_keys: set[str]) -> bool:
    return not expected_keys.isdisjoint(map(normalise_name, row))


def _exclude_titles(
    header_indices: list[int], rows: list[TextRow], profile: _DataProfile, expected_keys: set[str]
) -> list[int]:
    """Drop a single cell above the header. If no row is wide, keep only those with an expected name."""
    if not any(profile.is_wider_than_title(rows[index]) for index in header_indices):
        header_indices = [
            index for index in header_indices if _contains_expected_name(rows[index], expected_keys)
        ]
    return [
        index
        for index in header_indices[-thresholds.MAX_HEADER_ROWS :]
        if index == header_indices[-1] or sum(map(bool, rows[index])) > 1
    ]


def _count_metadata_rows(rows: list[TextRow], follows_blank_row: list[bool], profile: _DataProfile) -> int:
    """Count the leading key-value rows such as `Rows, 40`, which look like data but have a header below."""
    confirmed_count = 0
    candidate_count = 0
    for index, row in enumerate(rows[: thresholds.MAX_METADATA_ROWS]):
        cells = [cell for cell in row if cell]
        if (
            profile.is_wider_than_title(row)
            and profile.count_mismatches(row)
            and not profile.count_matches(row)
        ):
            # In a table of a word and a number, only a blank row near the top sets the metadata apart.
            resembles_metadata = len(cells) <= 2 and profile.column_kinds[profile.filled_indices[0]] == "text"
            is_near_top = index < thresholds.MAX_METADATA_ROW_FRACTION * len(rows)
            if not resembles_metadata or (follows_blank_row[index] and is_near_top):
                confirmed_count = candidate_count
        if len(cells) > 2 or (
            len(cells) == len(profile.filled_indices) and classify_cell(cells[0]) != "text"
        ):
            break
        if any(classify_cell(cell) != "text" for cell in cells):
            candidate_count = index + 1
    return confirmed_count


def _infer_column_kind(cells: tuple[str, ...]) -> CellKind:
    kind_counts = Counter(map(classify_cell, cells))
    if kind_counts["empty"] > thresholds.MAX_EMPTY_CELL_FRACTION * len(cells):
        return "empty"
    commonest_kind = max(_KINDS_BY_PRIORITY, key=lambda kind: kind_counts[kind])
    return commonest_kind if kind_counts[commonest_kind] else "missing"


def _is_kind_mismatch(cell_kind: CellKind, column_kind: CellKind) -> bool:
    """A plain number also fits a column of dates, or of numbers with units."""
    return cell_kind not in ("empty", "missing", "number", column_kind)


def _has_implicit_header(rows: list[TextRow], profile: _DataProfile) -> bool:
    """Return whether the first row is a header, although it is not simply words above numbers."""
    first_row = rows[0]
    if not profile.value_indices:
        return _is_text_table_header(first_row, rows[1:])
    mismatch_count = profile.count_mismatches(first_row)
    if mismatch_count and mismatch_count == profile.count_matches(first_row):
        return True
    body_rows = rows[1 : thresholds.NUMERIC_HEADER_SAMPLE_ROWS]
    return _is_numeric_header(first_row, body_rows, has_text=mismatch_count > 0)


def _is_text_table_header(row: TextRow, body_rows: list[TextRow]) -> bool:
    """In a table of text alone, a header is a row whose cells mostly do not recur in their column."""
    recurring_count = sum(
        any(body_row[index] == cell for body_row in body_rows) for index, cell in enumerate(row) if cell
    )
    return recurring_count < len(row) / 2


def _is_numeric_header(row: TextRow, body_rows: list[TextRow], *, has_text: bool) -> bool:
    """Return whether the numbers in `row` are names: monotonic, and unlike the rows below.

    Examples are wavelengths, years, and the 0, 1, 2, … that pandas writes.
    """
    indices = [index for index, cell in enumerate(row) if classify_cell(cell) == "number"]
    numbers = np.array([parse_number_any_format(row[index])[0] for index in indices])
    steps = np.diff(numbers)
    if not len(steps) or not body_rows or not ((steps > 0).all() or (steps < 0).all()):
        return False
    body = np.array(
        [[parse_number_any_format(body_row[index])[0] for index in indices] for body_row in body_rows]
    )
    is_out_of_range = _is_outside_column_ranges(numbers, body)
    body_steps = np.diff(body[0])
    is_evenly_spaced = np.allclose(steps, steps[0]) and not np.allclose(body_steps, body_steps[0])
    if has_text:
        return bool(is_out_of_range or (is_evenly_spaced and (numbers % 1 == 0).all()))
    is_default_index = is_evenly_spaced and numbers[0] == 0 and steps[0] == 1 and (body % 1 > 0).any()
    if is_default_index and len(numbers) >= thresholds.MIN_DEFAULT_INDEX_HEADER_LENGTH:
        return True
    if len(numbers) < thresholds.MIN_NUMERIC_HEADER_LENGTH:
        return False
    return bool(is_out_of_range or (is_evenly_spaced and steps[0] % 1 == 0))


def _is_outside_column_ranges(numbers: FloatArray, body: FloatArray) -> bool:
    """Return whether nearly all `numbers` lie more than one range beyond their column of `body`."""
    if len(body) < thresholds.MIN_NUMERIC_HEADER_BODY_ROWS:
        return False
    minima = np.fmin.reduce(body)
    maxima = np.fmax.reduce(body)
    is_outside = (numbers > 2 * maxima - minima) | (numbers < 2 * minima - maxima)
    return bool(np.mean(is_outside) > thresholds.MIN_NUMERIC_HEADER_OUTLIER_FRACTION)
