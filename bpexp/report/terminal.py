"""A finished sweep as plain text in the active language: a table, the verdict and the recommendation."""

import math
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from bpexp.common.strings import format_significant
from bpexp.i18n import Message, Translatable, join_messages, translate
from bpexp.report.blocks import Cell, MeanStd
from bpexp.report.glossary import format_glossary
from bpexp.report.notebook import ResultText
from bpexp.report.report_data import ReportData
from bpexp.report.table_columns import (
    EPOCHS_HEADING,
    GRADIENTS_HEADING,
    SECONDS_HEADING,
    WEIGHTS_HEADING,
    build_score_columns,
    build_setting_columns,
    build_time_to_target_columns,
    iter_notation_notes,
    iter_score_notes,
)
from bpexp.storage.schema import SweepFile
from bpexp.storage.summary import LeaderboardRow
from bpexp.storage.sweep_directory import SweepDirectory

SELECTED_MARKER = "*"

_MAX_ROWS = 20
_COLUMN_SEPARATOR = "  "
_SELECTED_NOTE = translate("*: selected.")
# Dropped in this order while the table is too wide.
_OPTIONAL_HEADINGS = (GRADIENTS_HEADING, WEIGHTS_HEADING, SECONDS_HEADING, EPOCHS_HEADING)

_PaddedColumns = dict[Translatable, list[str]]  # by heading: the heading and the cells, all equally wide


def format_sweep_results(directory: SweepDirectory, width: float = math.inf) -> str:
    """Return the results of the sweep in `directory`, dropping optional columns to fit `width` cells."""
    text = build_result_text(directory, width)
    lines: list[Translatable] = [
        *(f"{marker} {_COLUMN_SEPARATOR.join(cells)}" for marker, *cells in text.rows),
        *("  " + str(footnote) for footnote in text.footnotes),
        "",
        *text.remarks,
        "",
        text.conclusion,
    ]
    return "\n".join(map(str, lines))


def build_result_text(directory: SweepDirectory, width: float = math.inf) -> ResultText:
    """Return the parts of `format_sweep_results`. Each row begins with `SELECTED_MARKER` or a space."""
    report_data = ReportData(directory, "en")  # so that settings appear as they are typed, in any language
    summary = report_data.summary
    rows: Sequence[LeaderboardRow] = report_data.leaderboard_rows
    if len(rows) > _MAX_ROWS:
        rows = report_data.select_top_rows(_MAX_ROWS)
    columns = _drop_optional_columns(_format_columns(report_data, rows), width)
    markers = [" ", *(SELECTED_MARKER if row is report_data.best_row else " " for row in rows)]
    return ResultText(
        rows=list(zip(markers, *columns.values(), strict=True)),
        footnotes=_build_footnotes(report_data, len(rows)),
        remarks=[*summary.verdict, *(translate("Note: {text}", text=text) for text in summary.warnings)],
        conclusion=summary.recommendation,
    )


def _format_columns(report_data: ReportData, rows: Sequence[LeaderboardRow]) -> _PaddedColumns:
    cost_columns = build_time_to_target_columns(report_data) if report_data.has_error_goal else []
    columns = {}
    for column in (*build_setting_columns(report_data), *build_score_columns(report_data), *cost_columns):
        if column.terminal_heading:
            cells = [_format_cell(column.get_cell(row)) for row in rows]
            columns[column.terminal_heading] = align_column_right([str(column.terminal_heading), *cells])
    return columns


def align_column_right(texts: Sequence[str]) -> list[str]:
    """Pad `texts` to one width in terminal cells, of which a Chinese character takes two."""
    width = max(map(cell_len, texts))
    return [" " * (width - cell_len(text)) + text for text in texts]


def align_column_left(texts: Sequence[str]) -> list[str]:
    """Pad `texts` on the right to one width in terminal cells."""
    width = max(map(cell_len, texts))
    return [set_cell_size(text, width) for text in texts]


def _drop_optional_columns(columns: _PaddedColumns, max_width: float) -> _PaddedColumns:
    columns = dict(columns)
    for heading in _OPTIONAL_HEADINGS:
        table_width = sum(cell_len(texts[0] + _COLUMN_SEPARATOR) for texts in columns.values())
        if table_width > max_width:
            columns.pop(heading, None)
    return columns


def _build_footnotes(report_data: ReportData, visible_row_count: int) -> list[Message]:
    notation = list(iter_notation_notes(report_data))
    if visible_row_count > 1:
        notation.insert(0, _SELECTED_NOTE)
    omitted_count = len(report_data.leaderboard_rows) - visible_row_count
    if omitted_count:
        notation.append(translate("{count:,} more in {file}.", count=omitted_count, file=SweepFile.TRIALS))
    notation_lines = [join_messages(*notation)] if notation else []
    return [*notation_lines, *iter_score_notes(report_data), format_glossary(report_data)]


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, MeanStd):
        return _format_mean_std(cell)
    if isinstance(cell, float):
        return format_significant(cell)
    if isinstance(cell, int):
        return f"{cell:,}"
    return "-" if cell is None else str(cell)


def _format_mean_std(cell: MeanStd) -> str:
    """Return "mean ± std", where the standard deviation has the decimals of the mean."""
    if cell.mean is None:
        return "-"
    mean_text = f"{cell.mean:.1f}%" if cell.is_percentage else format_significant(cell.mean)
    if cell.std is None:
        return mean_text
    if "e" in mean_text:  # scientific notation
        return f"{mean_text} ± {cell.std:.1g}"
    _, _, decimals = mean_text.removesuffix("%").partition(".")
    return f"{mean_text} ± {cell.std:,.{len(decimals)}f}"
