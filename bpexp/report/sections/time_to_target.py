"""The section on a time-to-target comparison: how many runs reach the error goal, and at what cost."""

from collections.abc import Iterator, Sequence
from functools import partial

from bpexp.i18n import translate, translate_in_context
from bpexp.report.blocks import Block, Cell, Chart, ReportTable
from bpexp.report.canvas import Canvas
from bpexp.report.html_page import MAX_TABLE_ROWS
from bpexp.report.labels import CONFIGURATION, GRADIENT_EVALUATIONS, SECONDS
from bpexp.report.numeric import to_plottable_array
from bpexp.report.plots import add_category_axes
from bpexp.report.report_data import ReportData
from bpexp.report.scales import set_log_scale
from bpexp.report.sections.configurations import build_configuration_table
from bpexp.report.sections.hyperparameter_heatmap import build_heatmap_chart, select_heatmap_keys
from bpexp.report.style import BLUE
from bpexp.report.table_columns import build_confidence_interval_columns, build_time_to_target_columns
from bpexp.storage.summary import LeaderboardRow

_MAX_CHART_ROWS = 20
_CONVERGED_PERCENTAGE = translate_in_context("report label", "Converged runs (%)")


def build_blocks(report_data: ReportData) -> Iterator[Block]:
    """Yield the table of the configurations with an error goal, and a chart of those that reach it."""
    rows_with_goal = [row for row in report_data.leaderboard_rows if row.convergence]
    if not rows_with_goal:
        return
    converged_rows = [row for row in rows_with_goal if _get_converged_count(row)]
    heatmap_keys = select_heatmap_keys(report_data)
    if not heatmap_keys or len(rows_with_goal) > MAX_TABLE_ROWS:  # a grid is clearer in the plan's order
        rows_with_goal.sort(key=lambda row: row.rank)
    yield _build_convergence_table(report_data, rows_with_goal)
    if converged_rows and heatmap_keys:
        yield build_heatmap_chart(
            report_data,
            heatmap_keys,
            name="goal_map",
            title=_CONVERGED_PERCENTAGE,
            get_value=partial(_compute_converged_percentage, report_data),
            format_cell="{:.0f}".format,
            higher_is_better=True,
        )
    elif len(converged_rows) > 1:
        converged_rows.sort(key=partial(_get_median_cost, report_data))
        yield _build_cost_chart(report_data, converged_rows[:_MAX_CHART_ROWS])


def _get_converged_count(row: LeaderboardRow) -> int:
    return row.convergence.converged_count if row.convergence else 0


def _get_median_cost(report_data: ReportData, row: LeaderboardRow) -> float:
    """Return the converged runs' median gradient evaluations or seconds, or 0 if no run converged."""
    if not row.convergence:
        return 0
    cost = row.convergence.gradients if report_data.plan.uses_evaluation_cost else row.convergence.seconds
    return cost or 0


def _compute_converged_percentage(report_data: ReportData, row: LeaderboardRow) -> float | None:
    """Return the percentage of the repeats that reached the error goal, or None without a goal."""
    if not row.convergence:
        return None
    return 100 * row.convergence.converged_count / report_data.plan.repeat_count


def _build_convergence_table(
    report_data: ReportData, leaderboard_rows: Sequence[LeaderboardRow]
) -> ReportTable:
    caption = translate(
        "How many runs converged, that is, reached the error goal. Epochs, gradient evaluations and seconds "
        "are medians over the converged runs; compilation time is excluded."
    )
    columns = [*build_time_to_target_columns(report_data), *build_confidence_interval_columns()]
    return build_configuration_table(
        report_data, leaderboard_rows, name="race", caption=caption, columns=columns
    )


def _build_cost_chart(report_data: ReportData, converged_rows: Sequence[LeaderboardRow]) -> Chart:
    repeat_count = report_data.plan.repeat_count
    labels = [report_data.format_configuration_label(row) for row in converged_rows]
    costs = [_get_median_cost(report_data, row) for row in converged_rows]
    if report_data.plan.uses_evaluation_cost:
        axis_label = translate_in_context("report label", "Evaluations to the goal")
        cost_heading = GRADIENT_EVALUATIONS
    else:
        axis_label = translate_in_context("report label", "Seconds to the goal")
        cost_heading = SECONDS

    def draw_costs(canvas: Canvas) -> None:
        tick_labels = [
            f"{label} ({_get_converged_count(row)}/{repeat_count})"
            for label, row in zip(labels, converged_rows, strict=True)
        ]
        axes = add_category_axes(canvas, axis_label, tick_labels, report_data.swept_keys_heading)
        x = to_plottable_array(costs)
        axes.plot(x, range(len(x)), "o", color=BLUE, markersize=6)
        axes.grid(axis="y")
        set_log_scale(axes.xaxis, x)

    caption = translate("Median cost of reaching the error goal, with the number of converged runs.")
    header = [report_data.swept_keys_heading or CONFIGURATION, _CONVERGED_PERCENTAGE, cost_heading]
    rows: list[list[Cell]] = [
        [label, _compute_converged_percentage(report_data, row), cost]
        for label, row, cost in zip(labels, converged_rows, costs, strict=True)
    ]
    return Chart("race", caption, draw_costs, header, rows)
