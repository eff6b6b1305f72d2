"""The figures' colours and rcParams. They start from matplotlib's defaults, not the user's matplotlibrc."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib

from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.report.fonts import BASE_FONT

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE = "#0072b2"
RED = "#d55e00"
GREEN = "#009e73"
ORANGE = "#e69f00"
PINK = "#cc79a7"
SKY_BLUE = "#56b4e9"

PURPLE = "#6b4c9a"
GREY = "#7d8791"
FOREGROUND_COLOUR = "#1c2530"
GRID_COLOUR = "#e3e7eb"
SPLIT_COLOURS = {"train": GREY, "val": BLUE, "test": RED}
_COLOUR_CYCLE = (BLUE, RED, GREEN, ORANGE, PINK, SKY_BLUE, PURPLE, GREY)
_LINE_STYLES = ("-", ":", "--", "-.")
_DEFAULT_DPI = 200
_MIN_DPI = 50
_MAX_DPI = 1200

_DEFAULT_RC_PARAMS: dict[Any, Any] = {
    "font.family": [BASE_FONT],
    "font.sans-serif": [BASE_FONT, "Arial"],
    "font.size": 9,
    "text.hinting": "no_hinting",  # hinting is slow, and makes no visible difference at this resolution
    "savefig.dpi": _DEFAULT_DPI,
    "pdf.fonttype": 42,  # journals reject Type 3 fonts
    "axes.prop_cycle": f"cycler(color={list(_COLOUR_CYCLE)})",
    "text.color": FOREGROUND_COLOUR,
    "svg.fonttype": "none",
    "svg.hashsalt": "bpexp",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # a fixed position saves measuring the axes at each draw
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 7),
    "grid.color": GRID_COLOUR,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
    "legend.borderaxespad": 0.0,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "date.autoformatter.hour": "%Y-%m-%d\n%H:%M",
    "date.autoformatter.minute": "%Y-%m-%d\n%H:%M",
}
# No style may change these: a column may be named "Cost ($) in $M", and the canvas lays itself out.
_FIXED_RC_PARAMS: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
}
_RC_PARAMS_LOCK = threading.Lock()  # rcParams are global to the process

# Ignored in a style, which may come from another person's sweep directory: they name modules to import.
_IGNORED_STYLE_KEYS = ("backend", "figure.hooks")


def read_style_file(path: Path) -> str | None:
    """Return the content of a matplotlib style file, or None for the name "default"."""
    if path == Path("default") and not path.is_file():
        return None
    try:
        matplotlib.rc_params_from_file(path, fail_on_error=True, use_default_template=False)
        return path.read_text(encoding="utf-8")
    except (OSError, ValueError) as error:
        raise InputError(translate("Cannot use the style {path}: {error}", path=path, error=error)) from None


def _parse_style(style: str) -> dict[Any, Any]:
    """Return the rcParams that the content of a style file sets. matplotlib parses only files."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory, "stored.mplstyle")
        path.write_text(style, encoding="utf-8")
        try:
            parameters = matplotlib.rc_params_from_file(path, fail_on_error=True, use_default_template=False)
        except ValueError as error:
            raise InputError(
                translate(
                    "Cannot use the sweep's stored style: {error}. Reset it with: report RUN --style default",
                    error=error,
                )
            ) from None
    return {key: parameters[key] for key in parameters if key not in _IGNORED_STYLE_KEYS}


@contextmanager
def use_figure_style(style: str | None = None) -> Iterator[None]:
    """Apply the report's rcParams, and over them `style` (the content of a .mplstyle file), in a block."""
    with _RC_PARAMS_LOCK, matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_DEFAULT_RC_PARAMS | _FIXED_RC_PARAMS)
        if style:
            matplotlib.rcParams.update(_parse_style(style) | _FIXED_RC_PARAMS)
            families = matplotlib.rcParams["font.family"]  # a journal's font may lack the digits of 10⁻⁵
            matplotlib.rcParams["font.family"] = list(dict.fromkeys([*families, BASE_FONT]))
        yield


def get_png_dpi() -> float:
    """Return the active style's `savefig.dpi`, limited to what gives a legible image of a practical size."""
    dpi = matplotlib.rcParams["savefig.dpi"]
    if dpi == "figure":
        dpi = matplotlib.rcParams["figure.dpi"]
    return float(min(max(dpi, _MIN_DPI), _MAX_DPI))


def get_line_style(index: int) -> dict[str, Any]:
    """Return the `plot` arguments of the curve at `index`. Adjacent curves differ in colour and in dashes."""
    colours = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", _COLOUR_CYCLE)
    cycle_index, colour_index = divmod(index, len(colours))
    line_style_index = (cycle_index + colour_index % 2 * 2) % len(_LINE_STYLES)
    return {"color": colours[colour_index], "linestyle": _LINE_STYLES[line_style_index]}
