"""The section that analyses all the trials of a search, or of a grid of several keys."""

from collections.abc import Iterator

from bpexp.report.blocks import Block, ReportTable, make_paragraph
from bpexp.report.report_data import ReportData
from bpexp.report.search_table import SearchTable
from bpexp.report.sections.search_charts import (
    PlottedTrials,
    build_history_chart,
    build_importance_chart,
    build_slice_chart,
)
from bpexp.report.sections.search_parallel_coordinates import build_parallel_coordinates_chart

_MAX_HEATMAP_KEYS = 2  # the heat map of the configurations' section shows all of such a grid


def build_blocks(report_data: ReportData) -> Iterator[Block]:
    plan = report_data.plan
    if not plan.has_search_analysis:
        return
    table = SearchTable(report_data)
    plotted = PlottedTrials(table)
    shows_trials = plan.is_search or len(plan.swept_keys) > _MAX_HEATMAP_KEYS
    if shows_trials:
        yield make_paragraph(table.describe_trials())
    if table.has_importance:
        yield build_importance_chart(table)
    if shows_trials and len(plotted.trials) > 1:
        yield build_slice_chart(plotted)
        if len(plan.swept_keys) > 1:
            yield build_parallel_coordinates_chart(plotted)
        if plan.search_ranges:
            yield build_history_chart(plotted)
    if plan.is_search:
        yield table.build_best_trials_table()
        yield ReportTable("search_trials", "", table.header, table.all_rows)
