"""A figure that lays out its own panels, and renders as PNG, SVG and PDF. Use it in `use_figure_style()`."""

import io
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context, rcParams, text
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import MaxNLocator
from PIL import Image
from rich.cells import cell_len

from bpexp.i18n import Language, Translatable
from bpexp.report.fonts import LabelFormatter
from bpexp.report.layout_cache import cache_layout
from bpexp.report.scales import TICK_STEPS, compute_log_ticks, format_log_tick_labels
from bpexp.report.style import get_png_dpi

# Lengths in inches.
_MARGIN = 0.08
_HORIZONTAL_SPACING = 0.85
_VERTICAL_SPACING = 0.55
_GRID_HORIZONTAL_SPACING = 0.22
_GRID_VERTICAL_SPACING = 0.62
_COLOUR_BAR_SPACING = 0.15
_COLOUR_BAR_WIDTH = 0.12
_TICK_CHARACTER_WIDTH = 0.075
_LEGEND_SPACING = 0.08
_TITLE_HEIGHT = 0.36
_MIN_LEGEND_WIDTH = 4.2

# Lengths in multiples of the legend's font size.
_LEGEND_CHARACTER_WIDTH = 0.56
_LEGEND_ENTRY_PADDING = 4  # the handle, and the spacing between columns

_TICK_INTERVALS_PER_INCH = 2.5
_MIN_TICK_INTERVALS = 4
_MAX_TICK_INTERVALS = 7
_GRID_TICK_INTERVALS = 6

# Lengths in characters.
_MAX_Y_LABEL_LENGTH = 44
_MAX_GRID_LABEL_LENGTH = 26
_MAX_LEGEND_LABEL_LENGTH = 60
_MAX_X_TICK_LABEL_LENGTH = 36
_MAX_Y_TICK_LABEL_LENGTH = 60

LegendEntry = tuple[Any, Translatable]  # a matplotlib artist and its label


@dataclass(frozen=True)
class RenderedFigure:
    png: bytes
    svg: bytes
    pdf: bytes  # empty unless requested
    size_inches: tuple[float, float]


class _PanelBounds(NamedTuple):
    """In inches, from the lower left corner of the first panel."""

    left: float
    bottom: float
    width: float
    height: float


class Canvas:
    """A figure whose panels have fixed sizes in inches. It grows around them until every label fits."""

    def __init__(self, language: Language) -> None:
        self.format_label = LabelFormatter(language)
        self._figure = Figure((1, 1), dpi=get_png_dpi())  # one inch square: its coordinates are inches
        self._agg_canvas = FigureCanvasAgg(self._figure)
        self._panel_bounds: list[_PanelBounds] = []  # in the order of `_figure.axes`

    def add_axes(
        self,
        x_label: Translatable = "",
        y_label: Translatable = "",
        size: tuple[float, float] = (5.2, 2.7),
        below: bool = False,
    ) -> Axes:
        """Add a panel of `size` (width, height) in inches, to the right of the previous one or `below` it."""
        axes = self._add_panel(self._compute_next_bounds(*size, below=below))
        axes.set_xlabel(self.format_label(x_label))
        axes.set_ylabel(self.format_label(y_label, _MAX_Y_LABEL_LENGTH))
        for axis, length_inches in zip((axes.xaxis, axes.yaxis), size, strict=True):
            interval_count = min(int(length_inches * _TICK_INTERVALS_PER_INCH), _MAX_TICK_INTERVALS)
            axis.set_major_locator(MaxNLocator(max(interval_count, _MIN_TICK_INTERVALS), steps=TICK_STEPS))
        return axes

    def _compute_next_bounds(self, width: float, height: float, *, below: bool) -> _PanelBounds:
        if not self._panel_bounds:
            return _PanelBounds(0.0, 0.0, width, height)
        previous = self._panel_bounds[-1]
        if below:
            return _PanelBounds(previous.left, previous.bottom - height - _VERTICAL_SPACING, width, height)
        left = previous.left + previous.width + _HORIZONTAL_SPACING
        return _PanelBounds(left, previous.bottom, width, height)

    def _add_panel(self, bounds: _PanelBounds) -> Axes:
        self._panel_bounds.append(bounds)
        return self._figure.add_axes(bounds)

    def add_axes_grid(
        self,
        x_labels: Sequence[Translatable],
        y_label: Translatable,
        size: tuple[float, float],
        column_count: int,
    ) -> list[Axes]:
        """Add a panel of `size` for each of `x_labels`, row by row. The panels share their y axis."""
        width, height = size
        panels: list[Axes] = []
        for index, x_label in enumerate(x_labels):
            row, column = divmod(index, column_count)
            is_first_column = column == 0
            axes = self.add_axes(
                self.format_label(x_label, _MAX_GRID_LABEL_LENGTH),
                self.format_label(y_label, _MAX_GRID_LABEL_LENGTH) if is_first_column else "",
                size,
            )
            left = column * (width + _GRID_HORIZONTAL_SPACING)
            bottom = -row * (height + _GRID_VERTICAL_SPACING)
            self._panel_bounds[-1] = _PanelBounds(left, bottom, width, height)
            axes.set_position(self._panel_bounds[-1])
            if panels:
                axes.sharey(panels[0])
            axes.tick_params(labelleft=is_first_column)
            axes.grid(axis="y")
            panels.append(axes)
        panels[0].yaxis.set_major_locator(MaxNLocator(_GRID_TICK_INTERVALS, steps=TICK_STEPS))
        return panels

    def add_colour_bar(self, mappable: Any, label: Translatable) -> Colorbar:
        """Add a colour bar for `mappable`, such as a mesh, to the right of the previous panel."""
        previous = self._panel_bounds[-1]
        left = previous.left + previous.width + _COLOUR_BAR_SPACING
        axes = self._add_panel(previous._replace(left=left, width=_COLOUR_BAR_WIDTH))
        colour_bar = self._figure.colorbar(mappable, axes, label=self.format_label(label))
        colour_bar.minorticks_off()
        if isinstance(mappable.norm, LogNorm):
            ticks = compute_log_ticks(*np.log10(mappable.get_clim()))
            colour_bar.set_ticks(ticks, labels=format_log_tick_labels(ticks))
        return colour_bar

    def set_category_ticks(self, axis: Axis, names: Sequence[Translatable], max_tick_count: int = 40) -> None:
        """Label the positions 0, 1, 2, … with `names`. On the x axis, rotate labels that would overlap."""
        is_x_axis = axis is axis.axes.xaxis
        max_length = _MAX_X_TICK_LABEL_LENGTH if is_x_axis else _MAX_Y_TICK_LABEL_LENGTH
        positions = list(range(0, len(names), math.ceil(len(names) / max_tick_count)))
        labels = [self.format_label(names[position], max_length) for position in positions]
        label_width = _TICK_CHARACTER_WIDTH * max(map(cell_len, labels))
        bounds = self._panel_bounds[self._figure.axes.index(axis.axes)]
        if not is_x_axis or label_width * len(labels) <= bounds.width:
            axis.set_ticks(positions, labels)
        elif len(self._panel_bounds) == 1:
            axis.set_ticks(positions, labels, rotation=45, ha="right", rotation_mode="anchor")
        else:  # slanted labels would run under the neighbouring panel
            axis.set_ticks(positions, labels, rotation=90)
            self._reserve_space_below(bounds.bottom, label_width + _GRID_VERTICAL_SPACING)

    def _reserve_space_below(self, bottom: float, height: float) -> None:
        """Move down the panels below `bottom` until `height` inches under it are free."""
        lower_indices = [index for index, bounds in enumerate(self._panel_bounds) if bounds.bottom < bottom]
        tops = [
            self._panel_bounds[index].bottom + self._panel_bounds[index].height for index in lower_indices
        ]
        shift = max(max(tops, default=-math.inf) - (bottom - height), 0)
        for index in lower_indices:
            bounds = self._panel_bounds[index]
            self._panel_bounds[index] = bounds._replace(bottom=bounds.bottom - shift)
            self._figure.axes[index].set_position(self._panel_bounds[index])

    def add_legend(self, entries: Sequence[LegendEntry], title: Translatable = "") -> None:
        """Add a legend above the panels, where it covers no data and does not widen the figure."""
        labels = [self.format_label(label, _MAX_LEGEND_LABEL_LENGTH) for _, label in entries]
        panels_width = max(bounds.left + bounds.width for bounds in self._panel_bounds)
        spacing = _LEGEND_SPACING
        if any(axes.get_title() for axes in self._figure.axes):
            spacing += _TITLE_HEIGHT
        self._figure.axes[0].legend(
            [handle for handle, _ in entries],
            labels,
            title=self.format_label(title),
            alignment="left",
            loc="lower left",
            bbox_to_anchor=(0, 1 + spacing / self._panel_bounds[0].height),
            ncols=_count_legend_columns(labels, max(panels_width, _MIN_LEGEND_WIDTH)),
            columnspacing=1.2,
            borderpad=0,
        )

    def render_figure(self, include_pdf: bool = False) -> RenderedFigure:
        """Lay out the figure and encode it. Call this once, after all drawing."""
        self._apply_fallback_fonts()
        cache_layout(self._figure)
        size_inches = self._resize_to_content()
        with ThreadPoolExecutor(max_workers=1) as executor:  # Pillow's encoder releases the GIL
            png = executor.submit(_encode_png, self._rasterise(), self._figure.dpi)
            svg = self._render_svg()
            pdf = self._render_pdf() if include_pdf else b""
        return RenderedFigure(png.result(), svg, pdf, size_inches)

    def _apply_fallback_fonts(self) -> None:
        if fallback_families := self.format_label.fallback_families:
            for label in self._figure.findobj(text.Text):
                label.set_fontfamily([*label.get_fontfamily(), *fallback_families])

    def _resize_to_content(self) -> tuple[float, float]:
        """Resize the figure to enclose all panels and labels, and return (width, height) in inches.

        Measuring once is much faster than matplotlib's layout engines, which draw the figure.
        """
        extent = self._figure.get_tightbbox(self._agg_canvas.get_renderer()).padded(_MARGIN)
        width, height = extent.size
        self._figure.set_size_inches(width, height)
        for axes, bounds in zip(self._figure.axes, self._panel_bounds, strict=True):
            left = (bounds.left - extent.x0) / width
            bottom = (bounds.bottom - extent.y0) / height
            axes.set_position((left, bottom, bounds.width / width, bounds.height / height))
        return width, height

    def _rasterise(self) -> Image.Image:
        self._agg_canvas.draw()
        size = self._agg_canvas.get_width_height()
        return Image.frombytes("RGB", size, self._agg_canvas.buffer_rgba(), "raw", "RGBX")

    def _render_svg(self) -> bytes:
        buffer = io.BytesIO()
        empty_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        self._figure.savefig(buffer, format="svg", metadata=empty_metadata)
        # End each font list with a generic family, for a viewer that lacks the named fonts.
        last_family = f"'{self.format_label.font_families[-1]}'".encode()
        return buffer.getvalue().replace(last_family + b";", last_family + b", sans-serif;")

    def _render_pdf(self) -> bytes:
        buffer = io.BytesIO()
        # Many CJK fonts are not TrueType, and embedding them as Type 42 makes an invalid file.
        with rc_context({"pdf.fonttype": 3} if self.format_label.fallback_families else {}):
            self._figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
        return buffer.getvalue()


def _encode_png(image: Image.Image, dpi: float) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "png", compress_level=1, dpi=(dpi, dpi))
    return buffer.getvalue()


def _count_legend_columns(labels: Sequence[str], max_width: float) -> int:
    """Return the column count of the legend that has the fewest rows within `max_width` inches."""
    font_inches = FontProperties(size=rcParams["legend.fontsize"]).get_size_in_points() / 72
    widths = [
        font_inches * (_LEGEND_CHARACTER_WIDTH * cell_len(label) + _LEGEND_ENTRY_PADDING) for label in labels
    ]
    for row_count in range(1, len(labels)):
        columns = np.array_split(widths, math.ceil(len(labels) / row_count))  # as matplotlib fills them
        if sum(column.max() for column in columns) <= max_width:
            return len(columns)
    return 1
