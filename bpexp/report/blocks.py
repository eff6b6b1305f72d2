"""The blocks that a report consists of. They hold no markup: a `str` is shown verbatim in every language."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from bpexp.i18n import Translatable, join_messages

if TYPE_CHECKING:
    from bpexp.report.canvas import Canvas


@dataclass(frozen=True)
class MeanStd:
    """A mean and a standard deviation: one cell on the page, and two in the workbook."""

    mean: float | None
    std: float | None
    is_percentage: bool = False


Cell = Translatable | int | float | MeanStd | None


@dataclass(frozen=True)
class ReportTable:
    """A table on the page, and a sheet in the workbook."""

    name: str  # the sheet's name
    caption: Translatable  # if empty, the table appears only in the workbook
    header: Sequence[Translatable]
    rows: Sequence[Sequence[Cell]]
    highlighted_row_index: int | None = None  # the row of the recommended configuration


@dataclass(frozen=True)
class Chart:
    """A figure. `header` and `rows` hold the plotted values, for its CSV file."""

    name: str  # the stem of its files in figures/
    caption: Translatable
    draw: Callable[[Canvas], None]
    header: Sequence[Translatable]
    rows: Iterable[Sequence[Cell]]


@dataclass(frozen=True)
class TextBlock:
    """Lines of text. `kind` selects the HTML element in page.html, and is the CSS class in page.css."""

    kind: Literal["lead", "glossary", "paragraph", "points", "cautions", "heading", "code"]
    lines: Sequence[Translatable]


Block = ReportTable | Chart | TextBlock


def make_paragraph(*sentences: Translatable) -> TextBlock:
    return TextBlock("paragraph", [join_messages(*sentences)])
