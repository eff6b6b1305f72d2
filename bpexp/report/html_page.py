"""Rendering of report.html. The template escapes all text, and figures are images, which run no scripts."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import jinja2

from bpexp.i18n import Language, Message, Translatable, render, translate
from bpexp.report.blocks import Block, Cell, Chart, MeanStd, ReportTable
from bpexp.report.labels import UNDEFINED
from bpexp.report.numeric import format_number, is_finite_number
from bpexp.storage.schema import SweepFile

MAX_TABLE_ROWS = 30

_HTML_LANGUAGE_TAGS = {"en": "en", "zh": "zh-CN"}
_SCROLL_HINT = translate("Scroll sideways for the rest →")
_ZOOM_HINT = translate("Tap to enlarge")
_DISPLAY_PIXELS_PER_INCH = 116
_POINTS_PER_INCH = 72
_LABEL_SIZE_POINTS = 8
_MIN_LABEL_SIZE_PIXELS = 10


@dataclass(frozen=True)
class Section:
    anchor: str  # its HTML id
    title: Message
    blocks: Sequence[Block]
    is_expanded: bool = True


@dataclass(frozen=True)
class Document:
    title: Message
    subtitle: Message
    sections: Iterable[Section]
    footer: Message


@dataclass(frozen=True)
class EmbeddedFigure:
    """A rendered chart, as the page includes it."""

    svg: bytes
    size_inches: tuple[float, float]
    placeholders: Mapping[str, str]  # see `LabelFormatter`; the caption lists them

    @property
    def size_pixels(self) -> tuple[int, int]:
        width, height = self.size_inches
        return int(width * _DISPLAY_PIXELS_PER_INCH), int(height * _DISPLAY_PIXELS_PER_INCH)

    @property
    def min_width_pixels(self) -> int:
        """The smallest width at which the labels are legible."""
        return round(self.size_inches[0] * _POINTS_PER_INCH * _MIN_LABEL_SIZE_PIXELS / _LABEL_SIZE_POINTS)

    @property
    def data_uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


@cache
def load_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bpexp.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["chart"] = lambda block: isinstance(block, Chart)
    environment.tests["table"] = lambda block: isinstance(block, ReportTable)
    return environment.get_template("page.html")


def render_html_page(
    document: Document,
    figures: Mapping[str, EmbeddedFigure],
    warnings: Sequence[Translatable],
    language: Language,
) -> str:
    """Return `document` as a self-contained page. `figures` is by chart name; `warnings` go in the footer."""
    return load_template().render(
        document=document,
        figures=figures,
        figures_directory=SweepFile.FIGURES,
        warnings=warnings,
        language_tag=_HTML_LANGUAGE_TAGS[language],
        scroll_hint=_SCROLL_HINT,
        zoom_hint=_ZOOM_HINT,
        render_text=partial(render, language=language),
        format_cell=partial(format_cell, language=language),
        format_figure_number=_format_figure_number,
        format_table_number=_format_table_number,
        describe_truncated_table=_describe_truncated_table,
        select_visible_row_indices=_select_visible_row_indices,
        get_column_classes=_get_column_classes,
    )


def _format_figure_number(number: int) -> Message:
    return translate("Figure {number}. ", number=number)


def _format_table_number(number: int) -> Message:
    return translate("Table {number}. ", number=number)


def _describe_truncated_table(visible_count: int, row_count: int) -> Message:
    return translate(
        "{visible_count:,} of {row_count:,} rows are shown; {workbook} has them all.",
        visible_count=visible_count,
        row_count=row_count,
        workbook=SweepFile.REPORT_TABLES,
    )


def format_cell(cell: Cell, language: Language) -> str:
    if isinstance(cell, str | Message):
        return render(cell, language)
    if isinstance(cell, MeanStd):
        mean_text = format_cell(cell.mean, language)
        if not is_finite_number(cell.mean) or cell.std is None or not is_finite_number(cell.std):
            return mean_text
        return f"{mean_text} ± {format_number(cell.std, precision_reference=cell.mean)}"
    if cell is None or not is_finite_number(cell):
        return UNDEFINED.render(language)
    return format_number(cell)


def _select_visible_row_indices(table: ReportTable) -> list[int]:
    """Return the indices of the first rows and of the highlighted one. The workbook has all rows."""
    indices = list(range(min(len(table.rows), MAX_TABLE_ROWS)))
    if table.highlighted_row_index is not None and table.highlighted_row_index not in indices:
        indices.append(table.highlighted_row_index)
    return indices


def _get_column_classes(table: ReportTable) -> list[str]:
    """Return each column's CSS class, which sets its alignment."""
    columns = zip(*table.rows[:MAX_TABLE_ROWS], strict=True)
    return [
        "text" if all(isinstance(cell, str | Message) for cell in cells) else "number" for cells in columns
    ]
