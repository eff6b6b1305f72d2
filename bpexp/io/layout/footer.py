"""Removal of the rows among and below the data that are not data: totals, footnotes, repeated headers."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io import thresholds
from bpexp.io.cells import CellArray, TextRow, extract_text_rows, has_string_type, to_bool_array
from bpexp.io.parsing.cell_kinds import CellKind, classify_cell
from bpexp.io.parsing.numbers import parse_number_any_format, parse_plain_numbers

_SUBTOTAL_LABELS = ["Subtotal", "subtotal", "SUBTOTAL", "小计", "合计"]
_SUMMARY_LABEL_PATTERN = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|std|st\.? ?dev|sd|variance"
    r"|standard deviation|count|min(imum)?|max(imum)?"
    r"|[合总小]\s*计|总和|求和|平均[值数]?|均值|中位数|标准差|方差|最[大小]值)[.:：]?",
    re.IGNORECASE,
)
_FOOTNOTE_TEXT_PATTERN = re.compile(rf"[:：]|^[*#注]|.{{{thresholds.MIN_FOOTNOTE_LENGTH}}}")
_STATISTIC_COUNT = 9  # the length of `_compute_statistics`' result


def select_data_rows(
    columns: list[CellArray],
    row_indices: IntArray,
    column_kinds: list[CellKind],
    header_rows: list[TextRow],
    file_name: str,
) -> IntArray:
    """Return those of `row_indices` that hold data. Raise `InputError` if a second table follows."""
    value_indices = [
        index for index, kind in enumerate(column_kinds) if kind in ("number", "date", "number_with_unit")
    ]
    number_columns = [cells for cells, kind in zip(columns, column_kinds, strict=True) if kind == "number"]
    for header_row in header_rows:
        row_indices = row_indices[~np.isin(row_indices, _find_header_copies(columns, header_row))]
    row_indices = _drop_subtotals(columns, row_indices)
    row_indices = _drop_labelled_footer(columns, row_indices, value_indices)
    row_indices = _drop_statistics(columns, number_columns, row_indices)
    if _has_unlabelled_total(number_columns, row_indices):
        row_indices = row_indices[:-1]
    _reject_second_table([columns[index] for index in value_indices], row_indices, file_name)
    return row_indices


def _find_header_copies(columns: list[CellArray], header_row: TextRow) -> IntArray:
    """Return the indices of the rows that equal `header_row`."""
    named_columns = [(cells, name) for cells, name in zip(columns, header_row, strict=True) if name]
    masks = [
        to_bool_array(pc.equal(cells, name))
        for cells, name in named_columns[: thresholds.REPEATED_HEADER_SAMPLE_COLUMNS]
    ]
    return np.flatnonzero(np.all(masks, axis=0)) if masks else np.empty(0, np.int64)


def _drop_subtotals(columns: list[CellArray], row_indices: IntArray) -> IntArray:
    masks = [
        to_bool_array(pc.is_in(cells, pa.array(_SUBTOTAL_LABELS)))
        for cells in columns[: thresholds.SUBTOTAL_LABEL_COLUMNS]
    ]
    is_subtotal = np.any(masks, axis=0)
    return row_indices[~is_subtotal[row_indices]]


def _drop_labelled_footer(
    columns: list[CellArray], row_indices: IntArray, value_indices: list[int]
) -> IntArray:
    """Drop the trailing footnotes and rows with a label such as "Total". The first row always stays."""
    candidate_indices = row_indices[1:][-thresholds.MAX_FOOTER_ROWS :]
    for row in reversed(extract_text_rows(columns, candidate_indices)):
        if not (_is_footnote(row, value_indices) or _has_summary_label(row, columns)):
            break
        row_indices = row_indices[:-1]
    return row_indices


def _is_footnote(row: TextRow, value_indices: list[int]) -> bool:
    """Return whether `row` is a sentence, or has only text in the columns of numbers and dates.

    A category whose numbers are missing is still data.
    """
    value_cells = [row[index] for index in value_indices]
    if not value_cells or any(classify_cell(cell) not in ("text", "empty") for cell in value_cells):
        return False
    cells = [cell for cell in row if cell]
    is_sentence = 0 < len(cells) <= 2 and bool(_FOOTNOTE_TEXT_PATTERN.search(cells[0]))
    return is_sentence or sum(map(bool, value_cells)) >= min(2, len(cells))


def _has_summary_label(row: TextRow, columns: list[CellArray]) -> bool:
    """Return whether `row` starts with a word such as "Total" that is not a category of its column."""
    index = next((index for index, cell in enumerate(row) if cell), 0)
    if not _SUMMARY_LABEL_PATTERN.fullmatch(row[index]):
        return False
    return bool(to_bool_array(pc.equal(columns[index], row[index])).sum() == 1)


def _drop_statistics(
    columns: list[CellArray], number_columns: list[CellArray], row_indices: IntArray
) -> IntArray:
    """Drop the trailing rows that hold statistics of the rows above, whatever their label.

    The first of them must follow a blank row or have a label: the centre point of a designed experiment is a
    mean too, but looks like any other row.
    """
    number_columns = number_columns[: thresholds.STATISTICS_SAMPLE_COLUMNS]
    if not number_columns:
        return row_indices
    label_columns = columns[: thresholds.STATISTICS_LABEL_COLUMNS]
    min_data_count = max(
        thresholds.MIN_ROWS_BEFORE_STATISTICS, len(row_indices) - thresholds.MAX_STATISTICS_ROWS
    )
    for data_count in range(min_data_count, len(row_indices)):
        data_indices, footer_indices = np.split(row_indices, [data_count])
        last_data_row, footer_row = extract_text_rows(
            label_columns, row_indices[data_count - 1 : data_count + 1]
        )
        has_label = list(map(classify_cell, last_data_row)) != list(map(classify_cell, footer_row))
        follows_blank_row = footer_indices[0] > data_indices[-1] + 1
        if not (has_label or follows_blank_row):
            continue
        statistics = np.array([_compute_statistics(cells.take(data_indices)) for cells in number_columns])
        if all(
            _matches_statistic(row, statistics) for row in extract_text_rows(number_columns, footer_indices)
        ):
            return data_indices
    return row_indices


def _compute_statistics(cells: CellArray) -> list[float]:
    """Return the sum, mean, median, extremes, and the population and sample deviation and variance."""
    values = parse_plain_numbers(pc.replace_substring(cells, ",", ".") if has_string_type(cells) else cells)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return [np.nan] * _STATISTIC_COUNT
    return [
        values.sum(),
        values.mean(),
        float(np.median(values)),
        values.min(),
        values.max(),
        values.std(ddof=0),
        values.std(ddof=1),
        values.var(ddof=0),
        values.var(ddof=1),
    ]


def _matches_statistic(row: TextRow, statistics: FloatArray) -> bool:
    """Return whether all numbers of `row` equal the same statistic of their column, up to rounding.

    `statistics` has shape (columns, statistics).
    """
    number_cells = {index: cell for index, cell in enumerate(row) if classify_cell(cell) == "number"}
    is_match = np.ones(statistics.shape[1], bool)
    significant_digit_count = 0
    for index, cell in number_cells.items():
        decimals = re.fullmatch(r"-?\d+[.,](\d+)", cell)
        decimal_count = len(decimals[1]) if decimals else thresholds.DEFAULT_STATISTIC_DECIMALS
        is_match &= np.isclose(
            statistics[index],
            parse_number_any_format(cell)[0],
            rtol=thresholds.STATISTIC_RELATIVE_TOLERANCE,
            atol=thresholds.STATISTIC_ROUNDING_TOLERANCE * 10.0**-decimal_count,
        )
        significant_digit_count += len(re.sub(r"\D", "", cell).strip("0"))
    return (
        len(number_cells) > 1
        and significant_digit_count >= thresholds.MIN_STATISTIC_DIGITS
        and bool(is_match.any())
    )


def _has_unlabelled_total(number_columns: list[CellArray], row_indices: IntArray) -> bool:
    """Return whether each number in the last row is the sum of those above it."""
    if len(row_indices) <= thresholds.MIN_TOTAL_ADDENDS:
        return False
    matching_column_count = 0
    for cells in number_columns:
        if not cells[int(row_indices[-1])].is_valid:
            continue
        values = parse_plain_numbers(cells.take(row_indices))
        addends = values[:-1]
        last_value = values[-1]
        if np.isnan(last_value):
            continue
        if not np.isclose(
            last_value, np.nansum(addends), rtol=thresholds.STATISTIC_RELATIVE_TOLERANCE, atol=0
        ):
            return False
        if np.count_nonzero(addends) >= thresholds.MIN_TOTAL_ADDENDS:
            matching_column_count += 1
    return matching_column_count >= min(thresholds.MIN_TOTAL_COLUMNS, max(1, len(number_columns) - 1))


def _reject_second_table(value_columns: list[CellArray], row_indices: IntArray, file_name: str) -> None:
    """Raise `InputError` if one of the two rows after a blank row has names in `value_columns`."""
    if len(value_columns) < 2:
        return
    sample_columns = value_columns[: thresholds.SECOND_TABLE_SAMPLE_COLUMNS]
    block_starts = row_indices[1:][np.diff(row_indices) > 1][: thresholds.SECOND_TABLE_SAMPLE_BREAKS]
    candidate_indices = np.intersect1d(np.concatenate([block_starts, block_starts + 1]), row_indices)
    for index, row in zip(
        candidate_indices, extract_text_rows(sample_columns, candidate_indices), strict=True
    ):
        cells = [cell for cell in row if cell]
        if len(set(cells)) > 1 and all(classify_cell(cell) == "text" for cell in cells):
            raise InputError(
                translate(
                    "{file} has a second table, which starts at row {row_number} ({first_name}, "
                    "{second_name}). Move it to a sheet or a file of its own.",
                    file=file_name,
                    row_number=int(index) + 1,
                    first_name=cells[0],
                    second_name=cells[1],
                )
            )
