"""Caches for the layout of a finished figure, which matplotlib otherwise recomputes many times in each draw.

They wrap two private methods, on the figure's own artists. If matplotlib renames one, figures are only drawn
more slowly, and tests/report/test_layout_cache.py fails.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cache, lru_cache
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

_POINTS_PER_INCH = 72
_MAX_CACHED_STRINGS = 4096


class _TextMeasurer(RendererBase):
    """Replaces the renderer in a text's layout, so that all formats and figures share one measurement."""

    def __init__(self, figure: Figure) -> None:
        super().__init__()
        self._figure = figure

    def points_to_pixels(self, points: Any) -> Any:
        return points * self._figure.dpi / _POINTS_PER_INCH

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        """Return the metrics of the string `s` in pixels, at the resolution of the format being drawn."""
        return tuple(map(self.points_to_pixels, _measure_text(s, prop, findfont(prop), ismath)))


@lru_cache(_MAX_CACHED_STRINGS)
def _measure_text(text: str, font: FontProperties, _font_path: str, is_math: bool) -> tuple[float, ...]:
    """Return (width, height, descent) in points. The key has `_font_path`: a style can redefine a family."""
    return text_to_path.get_text_width_height_descent(text, font, is_math)


def cache_layout(figure: Figure) -> None:
    """Compute each axis's ticks once, and each text's extent once for each resolution.

    Afterwards, `figure` may be resized, but its axes must keep their limits and their sizes in inches.
    """
    measurer = _TextMeasurer(figure)
    for artist in _iter_drawn_artists(figure):
        if isinstance(artist, Axis) and hasattr(artist, "_update_ticks"):
            vars(artist)["_update_ticks"] = cache(artist._update_ticks)
        elif isinstance(artist, Text) and hasattr(artist, "_get_layout"):
            vars(artist)["_get_layout"] = _cache_text_layout(artist._get_layout, artist, figure, measurer)


def _iter_drawn_artists(figure: Figure) -> Iterator[Artist]:
    """Yield the panels' artists. A hidden axis is skipped, since listing its artists creates its ticks."""
    for axes in figure.axes:
        for child in axes.get_children():
            if axes.axison or not isinstance(child, Axis):
                yield from child.findobj()


def _cache_text_layout(
    get_layout: Callable[[Any], Any], text: Text, figure: Figure, measurer: _TextMeasurer
) -> Callable[[Any], Any]:
    layouts: dict[Hashable, Any] = {}

    def get_cached_layout(_renderer: Any) -> Any:
        key = (text.get_text(), figure.dpi)
        if key not in layouts:
            layouts[key] = get_layout(measurer)
        return layouts[key]

    return get_cached_layout
