"""The section that compares the configurations: scores, costs and the effect of each swept key."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from bpexp.i18n import Message, Translatable, join_messages, translate, translate_in_context
from bpexp.report.blocks import Block, Cell, ReportTable, TextBlock
from bpexp.report.html_page import MAX_TABLE_ROWS
from bpexp.report.labels import STOP_REASON_LABELS, translate_setting_value, translate_term
from bpexp.report.report_data import ReportData, get_display_score
from bpexp.report.search_table import HYPERPARAMETER
from bpexp.report.sections.hyperparameter_scores import build_score_charts
from bpexp.report.table_columns import (
    TableColumn,
    build_cost_columns,
    build_label_columns,
    build_score_columns,
    iter_notation_notes,
    iter_score_notes,
)
from bpexp.storage.summary import LeaderboardRow
from bpexp.summary.phrases import SCORE_SEPARATOR

_YES = translate_in_context("report label", "yes")
_NO = translate_in_context("report label", "no")
_COST_CAPTION = translate("The cost of a training run, as a mean over the repeats, and why the runs stopped.")


def build_blocks(report_data: ReportData) -> Iterator[Block]:
    """Yield the score charts, the tables of configurations, and the errors of those that failed."""
    leaderboard_rows: Sequence[LeaderboardRow] = report_data.leaderboard_rows
    if len(leaderboard_rows) > 1:
        yield from build_score_charts(report_data)
    if len(leaderboard_rows) > MAX_TABLE_ROWS:  # the page truncates the table, so the best must come first
        leaderboard_rows = report_data.ranked_rows
    yield build_configuration_table(
        report_data,
        leaderboard_rows,
        name="configurations",
        caption=join_messages(*_describe_score_table(report_data)),
        columns=build_score_columns(report_data),
    )
    yield build_configuration_table(
        report_data,
        leaderboard_rows,
        name="trainings",
        caption=_COST_CAPTION if report_data.has_error_goal else "",
        columns=_build_training_columns(report_data),
    )
    if report_data.summary.hyperparameter_effects:
        yield _build_hyperparameter_effect_table(report_data)
    yield TextBlock("cautions", _format_failures(report_data))


def build_configuration_table(
    report_data: ReportData,
    leaderboard_rows: Sequence[LeaderboardRow],
    *,
    name: str,
    caption: Translatable,
    columns: Sequence[TableColumn],
) -> ReportTable:
    """Return a table with a row for each of `leaderboard_rows`: its swept values, and then `columns`."""
    all_columns = [*build_label_columns(report_data), *columns]
    header = [column.title for column in all_columns]
    rows = [[column.get_cell(row) for column in all_columns] for row in leaderboard_rows]
    best_row_index = report_data.find_best_row_index(leaderboard_rows)
    return ReportTable(name, caption, header, rows, highlighted_row_index=best_row_index)


def _describe_score_table(report_data: ReportData) -> Iterator[Message]:
    """Yield the sentences of the caption of the configurations' scores."""
    if len(report_data.leaderboard_rows) > 1:
        yield translate("Mean scores. The shaded row is selected.")
    else:
        yield translate("Mean scores.")
    yield from iter_notation_notes(report_data)
    yield from iter_score_notes(report_data)


def _build_training_columns(report_data: ReportData) -> list[TableColumn]:
    columns = []
    swept_keys = report_data.plan.axes
    if "case" in swept_keys and "algo" not in swept_keys:  # a case's name does not state its algorithm
        title = translate_in_context("report label", "Algorithm")
        columns.append(TableColumn(title, lambda row: report_data.get_configuration(row).algorithm))
    columns.extend(build_cost_columns())
    title = translate_in_context("report label", "Stopped by")
    columns.append(TableColumn(title, partial(_format_stop_reasons, report_data)))
    return columns


def _format_stop_reasons(report_data: ReportData, row: LeaderboardRow) -> Message:
    """Return the repeats' stop reasons, the most frequent first, as in "plateau ×2, epoch limit ×1"."""
    reason_counts = Counter(report_data.directory.load_scores(row.index).stop_reasons)
    entries = [
        join_messages(STOP_REASON_LABELS.get(reason, reason), f"×{count}")
        for reason, count in reason_counts.most_common()
    ]
    return join_messages(*entries, separator=SCORE_SEPARATOR)


def _build_hyperparameter_effect_table(report_data: ReportData) -> ReportTable:
    """Return the main effects for the workbook. On the page, the verdict states them."""
    score_key = report_data.ranking_score
    header = [
        HYPERPARAMETER,
        translate_in_context("report label", "Best value"),
        translate_in_context("report label", "Worst value"),
        translate_in_context("report label", "Difference"),
        translate_in_context("report label", "Significant"),
    ]
    rows: list[list[Cell]] = [
        [
            translate_term(effect.key),
            translate_setting_value(effect.key, effect.best_value),
            translate_setting_value(effect.key, effect.worst_value),
            get_display_score({score_key.key: effect.effect}, score_key),
            _YES if effect.is_significant else _NO,
        ]
        for effect in report_data.summary.hyperparameter_effects
    ]
    return ReportTable("factors", "", header, rows)


def _format_failures(report_data: ReportData) -> list[Message]:
    """Return the label and the error message of the first `MAX_TABLE_ROWS` failed configurations."""
    failures = list(report_data.summary.failure_messages.items())[:MAX_TABLE_ROWS]
    return [
        join_messages(report_data.plan.configurations[index].label, message, separator=": ")
        for index, message in failures
    ]
