"""The order of the report's sections, and the writing of its files."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from bpexp.common.files import write_atomically
from bpexp.common.log import get_logger
from bpexp.errors import InputError
from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.i18n import (
    Language,
    Message,
    RenderedMessage,
    join_messages,
    pluralise,
    translate,
    translate_in_context,
)
from bpexp.inspection.explanation import Explanation, explain_model
from bpexp.report.blocks import Block, Chart, ReportTable
from bpexp.report.canvas import Canvas
from bpexp.report.fonts import MISSING_FONT_WARNING
from bpexp.report.html_page import Document, EmbeddedFigure, Section, load_template, render_html_page
from bpexp.report.labels import translate_term
from bpexp.report.redaction import REDACTED_FOOTER, select_aggregate_blocks
from bpexp.report.report_data import ReportData
from bpexp.report.search_table import SEARCH_TITLE
from bpexp.report.sections import (
    baseline_comparison,
    configurations,
    dataset_summary,
    feature_effects,
    feature_importance,
    loss_curves,
    methods,
    recommendation,
    scalability,
    search_analysis,
    selected_model,
    time_to_target,
    weight_search,
)
from bpexp.report.spreadsheets import render_chart_csv, render_workbook
from bpexp.report.style import read_style_file, use_figure_style
from bpexp.storage.checksums import update_checksums
from bpexp.storage.redaction import RedactedSweep
from bpexp.storage.report_options import ReportOptions
from bpexp.storage.schema import SweepFile
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan

logger = get_logger(__name__)

_MAX_LISTED_FILES = 4
_FOOTER = translate(
    "In the sweep directory, {figures}/ has each figure as PNG, SVG and CSV, {workbook} has the tables, and "
    "{trials} has a row for every training run.",
    figures=SweepFile.FIGURES,
    workbook=SweepFile.REPORT_TABLES,
    trials=SweepFile.TRIALS,
)


@dataclass(frozen=True)
class _SectionSpec:
    anchor: str  # a released name: links to the report contain it
    title: Message
    build_blocks: Callable[[ReportData], Iterable[Block]]
    is_expanded: bool = False  # true for the recommendation and the results that support it
    is_in_redacted_report: bool = True


# In page order. A section without blocks is omitted.
_SECTION_SPECS = (
    _SectionSpec(
        "answer",
        translate_in_context("section title", "Recommendation"),
        recommendation.build_blocks,
        is_expanded=True,
    ),
    _SectionSpec(
        "race",
        translate_in_context("section title", "Time to target"),
        time_to_target.build_blocks,
        is_expanded=True,
    ),
    _SectionSpec(
        "rivals",
        translate_in_context("section title", "Baselines"),
        baseline_comparison.build_blocks,
        is_expanded=True,
    ),
    _SectionSpec(
        "comparison",
        translate_in_context("section title", "Configurations"),
        configurations.build_blocks,
        is_expanded=True,
    ),
    _SectionSpec("hyperparameters", SEARCH_TITLE, search_analysis.build_blocks, is_expanded=True),
    _SectionSpec(
        "curves",
        translate_in_context("section title", "Error curves"),
        loss_curves.build_blocks,
        is_expanded=True,
    ),
    _SectionSpec(
        "growth",
        translate_in_context("section title", "Time and memory"),
        scalability.build_blocks,
    ),
    _SectionSpec(
        "search",
        translate_in_context("section title", "Initial weights"),
        weight_search.build_blocks,
    ),
    _SectionSpec(
        "network",
        translate_in_context("section title", "Selected model"),
        selected_model.build_blocks,
    ),
    _SectionSpec(
        "inputs",
        translate_in_context("section title", "Feature importance"),
        feature_importance.build_blocks,
    ),
    _SectionSpec(
        "effects",
        translate_in_context("section title", "Feature effects"),
        feature_effects.build_blocks,
        is_expanded=True,
        is_in_redacted_report=False,  # each of its charts marks individual rows
    ),
    _SectionSpec("data", translate_in_context("section title", "Data"), dataset_summary.build_blocks),
    _SectionSpec("methods", translate_in_context("section title", "Methods"), methods.build_blocks),
)


def write_sweep_report(
    directory: SweepDirectory,
    language: Language | None,
    explanation: Explanation | None,
    style_path: Path | None,
    include_pdf: bool,
) -> Path:
    """Write the report and store its options. See `bpexp.report.write_report`."""
    stored_options = directory.load_report_options()
    options = ReportOptions(
        language=language or stored_options.language,
        include_effects=explanation is not None or stored_options.include_effects,
        include_pdf=include_pdf or stored_options.include_pdf,  # or existing PDFs would go stale
        style=read_style_file(style_path) if style_path else stored_options.style,
    )
    report_data = ReportData(directory, options.language)
    if options.include_effects and explanation is None:
        explanation = explain_model(ModelDiagnostics(report_data.sweep_model))
    report_data.explanation = explanation
    # A generator, so that the blocks are built inside the style and error state of `write_document`.
    sections = (
        Section(spec.anchor, spec.title, list(spec.build_blocks(report_data)), spec.is_expanded)
        for spec in _SECTION_SPECS
    )
    document = Document(_format_title(report_data), _format_subtitle(report_data.plan), sections, _FOOTER)
    path = directory.path / SweepFile.REPORT
    redacted_document = replace(
        document, sections=_iter_redacted_sections(report_data), footer=REDACTED_FOOTER
    )
    written_names = write_document(
        document,
        path,
        options.language,
        options.style,
        options.include_pdf,
        redacted_document=redacted_document,
    )
    update_checksums(directory.path, written_names)
    directory.save_report_options(options)  # last, so that an invalid style is not stored
    return path


def _iter_redacted_sections(report_data: ReportData) -> Iterator[Section]:
    """Yield the sections again, built from the redacted view of the sweep and without individual rows."""
    sweep = RedactedSweep(report_data.directory)
    redacted_data = report_data.redact(sweep)
    include_charts = not sweep.has_path_in_labels  # the figures are reused, not drawn again
    for spec in _SECTION_SPECS:
        if spec.is_in_redacted_report:
            blocks = select_aggregate_blocks(spec.build_blocks(redacted_data), include_charts=include_charts)
            yield Section(spec.anchor, spec.title, blocks, spec.is_expanded)


def write_document(
    document: Document,
    path: Path,
    language: Language,
    style: str | None,
    pdf: bool,
    redacted_document: Document | None = None,
) -> list[str]:
    """Write `document` as HTML to `path`, with figures/ and tables.xlsx beside it.

    Return the paths of the files that were written, relative to the page's directory.
    `style` is the content of a matplotlib style file, and `pdf` adds a PDF of each figure. A missing font, or
    a locked file other than the page, gives a warning in the log and in the page's footer.
    `redacted_document` is written beside it too, and may contain only charts of `document`.
    """
    with use_figure_style(style), np.errstate(all="ignore"):  # a diverged network's outputs overflow
        sections = [section for section in document.sections if section.blocks]
        blocks = [block for section in sections for block in section.blocks]
        charts = _render_charts([block for block in blocks if isinstance(block, Chart)], language, pdf)
        if redacted_document:
            redacted_sections = [section for section in redacted_document.sections if section.blocks]
            redacted_document = replace(redacted_document, sections=redacted_sections)
    workbook = render_workbook([block for block in blocks if isinstance(block, ReportTable)], language)

    warnings = [] if charts.has_all_glyphs else [MISSING_FONT_WARNING]
    files = {**charts.files, SweepFile.REPORT_TABLES: workbook}
    if redacted_document:
        redacted_html = render_html_page(redacted_document, charts.figures, [], language)
        files[SweepFile.REDACTED_REPORT] = redacted_html.encode()
    locked_names = [name for name, content in files.items() if not _try_write(path.parent / name, content)]
    if locked_names:
        warnings.append(_describe_locked_files(locked_names))

    html = render_html_page(replace(document, sections=sections), charts.figures, warnings, language)
    if not _try_write(path, html.encode()):
        raise InputError(
            translate(
                "Cannot write {path}. Close any program that holds it, or copy the directory elsewhere.",
                path=path,
            )
        )
    for warning in warnings:
        logger.warning(warning)
    return [path.name, *(name for name in files if name not in locked_names)]


@dataclass
class _RenderedCharts:
    files: dict[str, bytes] = field(default_factory=dict)  # by path relative to the page
    figures: dict[str, EmbeddedFigure] = field(default_factory=dict)  # by chart name
    has_all_glyphs: bool = True


def _render_charts(charts: Iterable[Chart], language: Language, include_pdf: bool) -> _RenderedCharts:
    result = _RenderedCharts()
    for chart in charts:
        canvas = Canvas(language)
        chart.draw(canvas)
        figure = canvas.render_figure(include_pdf)
        stem = f"{SweepFile.FIGURES}/{chart.name}"
        result.files[f"{stem}.png"] = figure.png
        result.files[f"{stem}.svg"] = figure.svg
        result.files[f"{stem}.csv"] = render_chart_csv(chart, language)
        if include_pdf:
            result.files[f"{stem}.pdf"] = figure.pdf
        placeholders = canvas.format_label.abbreviations | canvas.format_label.placeholders
        result.figures[chart.name] = EmbeddedFigure(figure.svg, figure.size_inches, placeholders)
        result.has_all_glyphs &= canvas.format_label.has_all_glyphs
    return result


def warm_up_renderer() -> None:
    """Load the template, and render an empty figure: the first figure of a process is the slowest."""
    load_template()
    with use_figure_style():
        canvas = Canvas("en")
        canvas.add_axes("x", "y", size=(1, 1))
        canvas.render_figure()


def _try_write(path: Path, content: bytes) -> bool:
    """Write `content` atomically. Return False if `path` is locked, as by Excel on Windows."""
    try:
        path.parent.mkdir(exist_ok=True)
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
    except PermissionError:
        return False
    return True


def _describe_locked_files(names: Sequence[str]) -> Message:
    listed_names = list(names[:_MAX_LISTED_FILES])
    if len(names) > _MAX_LISTED_FILES:
        listed_names.append("…")
    return translate(
        "Could not write {files}. If Excel has it open, close it and run `report` again.",
        files=", ".join(listed_names),
    )


def _format_title(report_data: ReportData) -> Message:
    """Return the name of the data set, followed by that of the sweep unless the first contains it."""
    dataset_name = report_data.schema.name
    sweep_name = report_data.plan.name
    if sweep_name in dataset_name:
        return join_messages(dataset_name)
    sweep_label = RenderedMessage(
        translate_term(sweep_name).render_all() | {"en": sweep_name.replace("_", " ")}
    )
    return join_messages(dataset_name, sweep_label, separator=" · ")


def _format_subtitle(plan: SweepPlan) -> Message:
    repeats = pluralise("{count:,} repeat", "{count:,} repeats", plan.repeat_count)
    return translate(
        "BP networks · {configurations} × {repeats} · {created}",
        configurations=pluralise(
            "{count:,} configuration", "{count:,} configurations", plan.configuration_count
        ),
        repeats=translate("up to {repeats}", repeats=repeats) if plan.rungs else repeats,
        created=time.strftime("%Y-%m-%d %H:%M", time.localtime(plan.created)),
    )
