"""Reading of CSV, TSV and space-aligned text."""

import csv
import re
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError
from bpexp.i18n import Message, Translatable, translate
from bpexp.io import thresholds
from bpexp.io.cells import CellArray, trim_cells
from bpexp.io.formats.matlab_text import strip_matlab_syntax
from bpexp.io.formats.separators import SEPARATOR_LABELS, detect_separator, split_line, split_lines
from bpexp.io.formats.text_encoding import decode_text, record_guessed_encoding
from bpexp.io.layout.extraction import extract_table
from bpexp.io.table import (
    WHITESPACE_SEPARATOR,
    CellGrid,
    RawTable,
    ReadOptions,
    describe_empty_file,
    validate_table_shape,
)

_NON_TABULAR_FORMAT_BY_PATTERN: dict[str, Translatable] = {
    r"\s*<[!?a-zA-Z].*>": translate("HTML or XML"),
    r'\s*[\[{]\s*[\[{"]': "JSON",
    r"(?s).{0,3}\0|.*\0\0": translate("binary data (or text that needs data.encoding, such as utf-16-le)"),
}
_FORMAT_PROBE_CHARACTERS = 1000
_COMMENT_PATTERN = re.compile(r"(?:#+|%+|//)(?: (?!of )|$)|#(?=[^\W\d_]\w)")
# A Markdown fence, Excel's `sep=` line, or a horizontal rule.
_DECORATION_PATTERN = re.compile(r"```.*|sep=.|[-=+|: ]*(---|===)[-=+|: ]*")
# Between aligned names: a wide space, or else any space that no bracketed unit follows.
_ALIGNED_NAME_SEPARATOR_PATTERNS = (r"\s{2,}|\t", r"\s+(?![\s(\[])")
_ARROW_PROBE_LINES = 5
_ARROW_PROBE_CHARACTERS = 100_000
_ARROW_BLOCK_BYTES = 2**24


class _RowBlock(NamedTuple):
    """Consecutive parsed rows."""

    columns: list[CellArray]
    field_counts: list[int]  # per row

    def get_column(self, index: int) -> CellArray:
        """Return column `index`, or nulls if every row of the block is shorter."""
        return (
            self.columns[index]
            if index < len(self.columns)
            else pa.nulls(len(self.field_counts), pa.string())
        )


def read_delimited_text(data: bytes, file_name: str, options: ReadOptions) -> RawTable:
    """Decode `data`, detect its separator and extract its table."""
    decoded = decode_text(data, file_name, options.encoding)
    text = decoded.text
    _reject_non_tabular_text(text, file_name)
    validate_table_shape(max(text.count("\n"), text.count("\r")), 1, file_name)
    lines = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    lines = strip_matlab_syntax(lines, file_name)

    head_lines = [
        "" if _DECORATION_PATTERN.fullmatch(line.strip()) else line
        for line in lines[: thresholds.MAX_HEAD_LINES]
    ]
    sample_lines = [
        line[: thresholds.SEPARATOR_SAMPLE_CHARACTERS] for line in head_lines if _has_content(line)
    ]
    if not sample_lines:
        raise InputError(describe_empty_file(file_name))
    first_lines = sample_lines[: thresholds.SEPARATOR_SAMPLE_FIRST_LINES]
    last_lines = sample_lines[len(first_lines) :][-thresholds.SEPARATOR_SAMPLE_LAST_LINES :]
    separator = detect_separator(first_lines + last_lines)
    is_aligned = separator == WHITESPACE_SEPARATOR
    min_column_count = 1 if is_aligned else max(line.count(separator) for line in head_lines)
    validate_table_shape(len(lines), min_column_count, file_name)

    middle_row = next(split_lines(sample_lines[len(sample_lines) // 2 :], separator))
    lines[: thresholds.MAX_HEAD_LINES] = _clean_head_lines(head_lines, separator, len(middle_row))
    table = extract_table(_parse_grid(lines, separator, file_name), options)
    has_decimal_commas = table.number_format.decimal_mark == ","
    evidence = _describe_text_format(file_name, decoded.encoding, separator, has_decimal_commas)
    table = record_guessed_encoding(table, decoded)
    return table.prepend_decision(
        Decision(DecisionKind.TEXT_FORMAT, None, evidence, is_routine=not has_decimal_commas)
    )


def _reject_non_tabular_text(text: str, file_name: str) -> None:
    for pattern, file_format in _NON_TABULAR_FORMAT_BY_PATTERN.items():
        if re.match(pattern, text[:_FORMAT_PROBE_CHARACTERS]):
            raise InputError(
                translate(
                    "{file} is {file_format}, not a table of rows and columns. Save it as CSV or .xlsx.",
                    file=file_name,
                    file_format=file_format,
                )
            )


def _describe_text_format(file_name: str, encoding: str, separator: str, has_decimal_commas: bool) -> Message:
    separator_label = SEPARATOR_LABELS.get(separator)
    if separator_label and has_decimal_commas:
        return translate(
            "{file} is {encoding} text, separated by {separator}, with decimal commas.",
            file=file_name,
            encoding=encoding,
            separator=separator_label,
        )
    if separator_label:
        return translate(
            "{file} is {encoding} text, separated by {separator}.",
            file=file_name,
            encoding=encoding,
            separator=separator_label,
        )
    if has_decimal_commas:
        return translate("{file} is {encoding} text, with decimal commas.", file=file_name, encoding=encoding)
    return translate("{file} is {encoding} text.", file=file_name, encoding=encoding)


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT_PATTERN.match(line)


def _clean_head_lines(lines: list[str], separator: str, field_count: int) -> list[str]:
    """Blank the comments, and quote aligned names that contain spaces. Line numbers are preserved.

    A comment directly above the data stays, since NumPy writes the header as one. Among the data, a line
    that looks like a comment stays if it has `field_count` fields.
    """
    is_aligned = separator == WHITESPACE_SEPARATOR
    first_content_index = next(index for index, line in enumerate(lines) if _has_content(line))
    cleaned_lines = []
    for index, line in enumerate(lines):
        comment_marker = _COMMENT_PATTERN.match(line)
        if comment_marker and index == first_content_index - 1:
            marker_is_part_of_name = line[0] == "%" and not is_aligned  # as in "% ash"
            if not marker_is_part_of_name:
                line = line[comment_marker.end() :]
            comment_marker = None
        if is_aligned and index <= first_content_index + thresholds.MAX_ALIGNED_HEADER_LINES:
            line = _quote_aligned_names(line, field_count)
        fields = split_line(line[: thresholds.SEPARATOR_SAMPLE_CHARACTERS], separator)
        may_be_data = index >= first_content_index and not is_aligned and len(fields) == field_count
        cleaned_lines.append("" if comment_marker and not may_be_data else line)
    return cleaned_lines


def _quote_aligned_names(line: str, field_count: int) -> str:
    """Quote `Flow rate  Strength (MPa)` as two names if `field_count` is 2."""
    if '"' in line or len(line.split()) <= field_count:
        return line
    for pattern in _ALIGNED_NAME_SEPARATOR_PATTERNS:
        names = re.split(pattern, line.strip())
        if len(names) == field_count:
            return " ".join(f'"{name}"' for name in names)
    return line


def _parse_grid(lines: list[str], separator: str, file_name: str) -> CellGrid:
    """Split `lines` into a grid of trimmed cells. Trailing blank lines are removed from `lines`."""
    while not lines[-1].strip() or _DECORATION_PATTERN.fullmatch(lines[-1]):
        lines.pop()
        if not lines:
            raise InputError(describe_empty_file(file_name))
    blocks = _parse_row_blocks(lines, separator, file_name)
    field_counts = np.concatenate([block.field_counts for block in blocks]).astype(np.int64)
    column_count = int(field_counts.max())
    validate_table_shape(len(field_counts), column_count, file_name)
    columns = [
        pa.concat_arrays([block.get_column(index) for block in blocks]) for index in range(column_count)
    ]
    if any('="' in line for line in lines):  # Exports write ="007" so that Excel shows 007.
        columns = [pc.replace_substring_regex(cells, r'^\s*="([^"]*)"\s*$', r"\1") for cells in columns]
    return CellGrid(file_name, list(map(trim_cells, columns)), separator, field_counts, source_cells=columns)


def _parse_row_blocks(lines: list[str], separator: str, file_name: str) -> list[_RowBlock]:
    """Parse the middle of a long file with Arrow's faster and stricter parser, if it can.

    Titles and footnotes make rows of other lengths, so both ends always go to the `csv` module.
    """
    head_end = thresholds.MAX_HEAD_LINES
    tail_start = -thresholds.MAX_TAIL_LINES
    if len(lines) > 2 * head_end:
        middle_block = _parse_with_arrow(lines[head_end:tail_start], separator, file_name)
        head_ends_inside_quotes = sum(line.count('"') for line in lines[:head_end]) % 2 == 1
        if middle_block and not head_ends_inside_quotes:
            head_block = _parse_with_csv_module(lines[:head_end], separator, file_name)
            tail_block = _parse_with_csv_module(lines[tail_start:], separator, file_name)
            return [head_block, middle_block, tail_block]
    return [_parse_with_csv_module(lines, separator, file_name)]


def _parse_with_csv_module(lines: list[str], separator: str, file_name: str) -> _RowBlock:
    """Parse rows of any lengths. A quoted cell may span lines."""
    if separator != WHITESPACE_SEPARATOR:
        # Padding after a closing quote is harmless, but strict parsing would reject it.
        padding_pattern = re.compile(rf'(?<=") +(?={re.escape(separator)}|$)')
        lines = [padding_pattern.sub("", line) if '" ' in line else line for line in lines]
    # Leading spaces are kept for `predict`'s output, unless they would hide an opening quote.
    padded_quote_pattern = re.compile(rf'(?:^|{re.escape(separator)}) +"')
    skip_initial_space = any(' "' in line and padded_quote_pattern.search(line) for line in lines)
    records = (line + "\n" for line in lines)
    rows: list[list[str]] = []
    try:
        rows.extend(split_lines(records, separator, strict=True, skip_initial_space=skip_initial_space))
    except csv.Error:
        raise InputError(
            translate(
                'Row {row_number} of {file} has a quote (") that is not closed at the end of its cell, '
                "or a cell too long to be data. Correct it, or save the file as .xlsx.",
                row_number=len(rows) + 1,
                file=file_name,
            )
        ) from None
    field_counts = [len(row) for row in rows]
    validate_table_shape(len(rows), max(field_counts), file_name)
    return _RowBlock([pa.array(column, pa.string()) for column in zip_longest(*rows)], field_counts)


def _parse_with_arrow(lines: list[str], separator: str, file_name: str) -> _RowBlock | None:
    """Return None unless each line is one row and all rows have the same length."""
    if separator == WHITESPACE_SEPARATOR:
        lines = [" ".join(line.split()) for line in lines]
    data = "\n".join(lines).encode("utf-8", "replace") + b"\n"
    field_count = max(
        len(split_line(line[:_ARROW_PROBE_CHARACTERS], separator)) for line in lines[:_ARROW_PROBE_LINES]
    )
    has_padded_quotes = separator != WHITESPACE_SEPARATOR and f'{separator} "'.encode() in data
    if not field_count or not separator.isascii() or has_padded_quotes:
        return None
    validate_table_shape(len(lines), field_count, file_name)
    column_names = list(map(str, range(field_count)))
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=column_names, block_size=_ARROW_BLOCK_BYTES),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(column_names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(lines):
        return None
    return _RowBlock([column.combine_chunks() for column in table.columns], [field_count] * len(lines))
