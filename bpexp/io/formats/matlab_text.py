"""Text in MATLAB's syntax: one matrix literal, or rows that end in a semicolon."""

import re

from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io import thresholds
from bpexp.io.parsing.cell_kinds import classify_cell

_ASSIGNMENT_PREFIX = r"[A-Za-z]\w*\s*=\s*"
_MATRIX_START_PATTERN = re.compile(rf"\s*(?:{_ASSIGNMENT_PREFIX})?\[(?=[-+.,;\deEnNaA\s]*(?:%|$))")
_MATRIX_END_PATTERN = re.compile(r"\][;\s]*$")
_MATRIX_ASSIGNMENT_PATTERN = re.compile(rf"\s*{_ASSIGNMENT_PREFIX}\[")
# A nested bracket, a line continuation, or a second row on one line.
_UNSUPPORTED_SYNTAX_PATTERN = re.compile(r"[\[\]]|\.\.\.|;\s*[^;\s]")


def strip_matlab_syntax(lines: list[str], file_name: str) -> list[str]:
    """Remove an enclosing `x = [ … ];`, or a semicolon after each row. Line numbers are preserved."""
    if rows := _extract_matrix_rows(lines):
        return rows
    head_lines = lines[: thresholds.MAX_HEAD_LINES]
    if _is_matlab_script(head_lines):
        raise InputError(
            translate(
                "{file} looks like MATLAB code, but not one plain matrix with a row on each line. "
                "Run it in MATLAB, and save the data with save('data.mat', '-v7') or writematrix.",
                file=file_name,
            )
        )
    if _has_semicolon_terminators(head_lines):
        return [line.rstrip("; ") for line in lines]
    return lines


def _strip_comment(line: str) -> str:
    return line.partition("%")[0].strip()


def _extract_matrix_rows(lines: list[str]) -> list[str] | None:
    """Return one row per line if the text is a single matrix literal, and otherwise None."""
    head_lines = lines[: thresholds.MAX_HEAD_LINES]
    first_index = next((index for index, line in enumerate(head_lines) if _strip_comment(line)), 0)
    if not _MATRIX_START_PATTERN.match(lines[first_index]):
        return None
    rows = list(map(_strip_comment, lines))
    last_index = max(index for index, row in enumerate(rows) if row)
    rows[first_index] = rows[first_index].partition("[")[2]
    rows[last_index], closing_bracket_count = _MATRIX_END_PATTERN.subn("", rows[last_index])
    if not closing_bracket_count or any(map(_UNSUPPORTED_SYNTAX_PATTERN.search, rows)):
        return None
    return [row.rstrip("; \t") for row in rows]


def _is_matlab_script(lines: list[str]) -> bool:
    """Return whether the lines are code. One line such as `Range = [0 10]` above a table is not enough."""
    code_lines = [line for line in map(_strip_comment, lines) if line]
    assignments = [line for line in code_lines if _MATRIX_ASSIGNMENT_PATTERN.match(line)]
    if not assignments:
        return False
    has_multiline_matrix = any("]" not in line for line in assignments)
    return (
        has_multiline_matrix or len(assignments) / len(code_lines) > thresholds.MAX_ASSIGNMENT_LINE_FRACTION
    )


def _has_semicolon_terminators(lines: list[str]) -> bool:
    """Return whether semicolons end most rows and never separate fields.

    A row such as `12,5;` does not count: it may be one number and an empty cell.
    """
    content_lines = [line.rstrip(" ") for line in lines if line.strip("; \t")]
    if any(";" in line.rstrip("; ") for line in content_lines):
        return False
    terminated_rows = [line.rstrip("; ") for line in content_lines if line.endswith(";")]
    multi_field_count = sum(classify_cell(row.strip()) == "text" or "\t" in row for row in terminated_rows)
    return multi_field_count > len(content_lines) / 2
