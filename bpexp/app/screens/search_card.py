"""The Result screen's card with the analysis of a search."""

import asyncio

from nicegui import html

from bpexp.app import widgets
from bpexp.app.layout import format_file_url, get_page_language, localise
from bpexp.i18n import Translatable, translate
from bpexp.report.html_page import format_cell
from bpexp.report.labels import translate_term
from bpexp.report.report_data import ReportData
from bpexp.report.search_table import IMPORTANCE_CAPTION, SEARCH_TITLE, SearchTable
from bpexp.storage.schema import SweepFile
from bpexp.storage.search_history import SearchFigure
from bpexp.storage.sweep_directory import SweepDirectory

_FIGURE_TITLES = {
    SearchFigure.SLICES: translate("The score against each hyperparameter"),
    SearchFigure.PARALLEL: translate("Parallel coordinates"),
    SearchFigure.HISTORY: translate("The best score so far"),
}


async def draw_search_card(report_data: ReportData) -> None:
    """Draw the importances, the best trials, and those of the report's figures that exist."""
    plan = report_data.plan
    if not plan.has_search_analysis:
        return
    table = await asyncio.to_thread(SearchTable, report_data)
    with widgets.open_card(SEARCH_TITLE, table.describe_trials() if plan.is_search else ""):
        if table.has_importance:
            html.p(localise(IMPORTANCE_CAPTION)).classes("muted")
            with html.div().classes("bars"):
                for key, fraction in table.importance.items():
                    widgets.draw_bar(translate_term(key), fraction, f"{fraction:.0%}", is_highlighted=True)
        if plan.is_search:
            best_trials = table.build_best_trials_table()
            html.p(localise(best_trials.caption)).classes("muted")
            rows = [[format_cell(cell, get_page_language()) for cell in row] for row in best_trials.rows]
            widgets.draw_table(
                best_trials.header, rows, highlighted_row_index=best_trials.highlighted_row_index
            )
        for figure, title in _FIGURE_TITLES.items():
            _draw_figure(report_data.directory, figure, title)


def _draw_figure(sweep: SweepDirectory, figure: SearchFigure, title: Translatable) -> None:
    relative_path = f"{SweepFile.FIGURES}/{figure}.png"
    if (sweep.path / relative_path).is_file():
        with widgets.open_fold(title, is_open=figure is SearchFigure.SLICES):
            image = html.img().style("width: 100%; max-width: 760px; border-radius: 8px")
            image.props.update(src=format_file_url(sweep.name, relative_path), alt=localise(title))
