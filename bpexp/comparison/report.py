"""A comparison as an HTML report with its files, and as text for the terminal."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bpexp.common.files import write_text
from bpexp.common.quoting import format_command_line
from bpexp.comparison import charts, messages, tables
from bpexp.comparison.latex import render_latex_table
from bpexp.comparison.sweep_comparison import SweepComparison
from bpexp.errors import InputError
from bpexp.i18n import Language, get_language, pluralise, translate, translate_in_context
from bpexp.io.writers.tables import write_table
from bpexp.report.blocks import Block, TextBlock, make_paragraph
from bpexp.report.html_page import Document, Section
from bpexp.report.notebook import ResultText
from bpexp.report.style import read_style_file
from bpexp.report.terminal import align_column_right
from bpexp.report.writer import write_document

_MAX_CANDIDATE_COLUMNS = 8  # with more candidates, the terminal's table is transposed


def write_comparison_report(
    comparison: SweepComparison, output_directory: Path, language: Language = "en", style: Path | None = None
) -> Path:
    """Write compare.html and its files under `output_directory`/comparisons, and return the page's path."""
    directory = _create_report_directory(comparison, output_directory)
    write_text(directory / "table.tex", render_latex_table(comparison))
    write_table(comparison.build_rank_columns(), directory / "ranks.csv")
    subtitle = translate(
        "BP networks · {candidates} × {datasets}",
        candidates=pluralise("{count:,} candidate", "{count:,} candidates", len(comparison.labels)),
        datasets=pluralise("{count:,} data set", "{count:,} data sets", len(comparison.dataset_groups)),
    )
    footer = translate(
        "Beside this page, figures/ has each figure as PNG, SVG, PDF and CSV, tables.xlsx has the tables, "
        "ranks.csv the ranks, and table.tex the scores for LaTeX."
    )
    title = translate_in_context("comparison heading", "Comparison")
    document = Document(title, subtitle, _iter_sections(comparison), footer)
    style_text = read_style_file(style) if style else None
    page_path = directory / "compare.html"
    write_document(document, page_path, language, style_text, pdf=True)
    return page_path


def format_comparison_text(comparison: SweepComparison) -> str:
    """Return the main table, the conclusions, the warnings and the headline, in the active language."""
    text = build_comparison_text(comparison)
    lines = [*_align_columns(text.rows), *text.footnotes, ""]
    if text.remarks:
        lines += [*text.remarks, ""]
    return "\n".join(map(str, [*lines, text.conclusion]))


@np.errstate(all="ignore")
def build_comparison_text(comparison: SweepComparison) -> ResultText:
    """Return the parts of `format_comparison_text`."""
    if comparison.paired_comparisons:
        table = tables.build_paired_comparison_table(comparison)
    else:
        table = tables.build_score_table(comparison)
    rows = [[tables.format_cell(cell, get_language()) for cell in row] for row in (table.header, *table.rows)]
    if not comparison.paired_comparisons and len(comparison.labels) > _MAX_CANDIDATE_COLUMNS:
        rows = [list(column) for column in zip(*rows, strict=True)]

    remarks = list(messages.iter_conclusions(comparison))
    for warning in messages.iter_warnings(comparison):
        remarks.append(translate("Note: {warning}", warning=warning))
    return ResultText(rows, [table.caption], remarks, messages.format_headline(comparison))


def _align_columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Return each row as a line of right-aligned cells."""
    columns = [align_column_right(list(column)) for column in zip(*rows, strict=True)]
    return map("  ".join, zip(*columns, strict=True))


def _create_report_directory(comparison: SweepComparison, output_directory: Path) -> Path:
    """Create the comparison's directory. The same sweeps always give the same name."""
    sweep_ids = " ".join(directory.plan.id for directory in comparison.directories)
    digest = hashlib.sha256(sweep_ids.encode()).hexdigest()[:6]
    newest_sweep = max(comparison.directories, key=lambda directory: directory.plan.created)
    timestamp = newest_sweep.name[: len("YYYYmmdd-HHMMSS")]
    directory = output_directory.resolve() / "comparisons" / f"{timestamp}-{digest}"
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            translate(
                "Cannot write in {directory}: {reason}. Name another directory with out=.",
                directory=output_directory,
                reason=error.strerror,
            )
        ) from None
    return directory


def _iter_sections(comparison: SweepComparison) -> Iterator[Section]:
    title = translate_in_context("comparison heading", "Conclusion")
    yield Section("answer", title, list(_iter_conclusion_blocks(comparison)))
    title = translate_in_context("comparison heading", "Scores")
    yield Section("scores", title, list(_iter_score_blocks(comparison)))
    title = translate_in_context("comparison heading", "Methods")
    yield Section("methods", title, list(_iter_method_blocks(comparison)))


def _iter_conclusion_blocks(comparison: SweepComparison) -> Iterator[Block]:
    yield TextBlock("lead", [messages.format_headline(comparison)])
    yield TextBlock("points", list(messages.iter_conclusions(comparison)))
    yield TextBlock("cautions", list(messages.iter_warnings(comparison)))
    if comparison.paired_comparisons:
        yield tables.build_paired_comparison_table(comparison)
    if comparison.supports_rank_tests:
        yield charts.build_critical_difference_chart(comparison)


def _iter_score_blocks(comparison: SweepComparison) -> Iterator[Block]:
    yield tables.build_score_table(comparison)
    if comparison.supports_rank_tests:
        yield from charts.iter_performance_profile_charts(comparison)
        yield tables.build_nemenyi_table(comparison)
    test_score_table = tables.build_test_score_table(comparison)
    if test_score_table.rows:
        yield test_score_table
    if comparison.tuning_trial_counts:
        yield tables.build_tuned_value_table(comparison)


def _iter_method_blocks(comparison: SweepComparison) -> Iterator[Block]:
    plans = [directory.plan for directory in comparison.directories]
    sweep_names = [directory.name for directory in comparison.directories]
    yield make_paragraph(*messages.iter_method_descriptions(comparison))
    yield make_paragraph(translate("The sweeps were made by:"))
    yield TextBlock("code", [format_command_line([*plan.command, *plan.plugin_arguments]) for plan in plans])
    yield make_paragraph(translate("To compare them again:"))
    yield TextBlock("code", [format_command_line(["compare", *sweep_names])])
