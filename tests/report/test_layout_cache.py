from unittest import mock

import pytest
from matplotlib.axis import Axis
from matplotlib.text import Text

from bpexp.report import canvas
from bpexp.report.style import use_figure_style


def render_chart(style=None, is_axis_log=False):
    with use_figure_style(style):
        figure = canvas.Canvas("en")
        axes = figure.add_axes("hidden units", "validation error")
        (line,) = axes.plot([1, 20, 300], [0.5, 0.25, 0.125])
        axes.set_xscale("log" if is_axis_log else "linear")
        axes.annotate("two\nlines", (20, 0.25), rotation=30)
        figure.add_legend([(line, "median")], title="repeats")
        return figure.render_figure()


@pytest.mark.parametrize("is_axis_log", [False, True])
def test_caches_do_not_change_the_layout(is_axis_log):
    cached = render_chart(is_axis_log=is_axis_log)
    with mock.patch.object(canvas, "cache_layout"):
        expected = render_chart(is_axis_log=is_axis_log)
    assert cached.size_inches == pytest.approx(expected.size_inches, abs=0.01)
    assert cached.svg.count(b"<text") == expected.svg.count(b"<text")


def test_ticks_are_computed_once_and_each_text_is_laid_out_once_for_each_format():
    with (
        mock.patch.object(Axis, "_update_ticks", autospec=True, side_effect=Axis._update_ticks) as update,
        mock.patch.object(Text, "_get_layout", autospec=True, side_effect=Text._get_layout) as get_layout,
    ):
        render_chart()
    assert update.call_count == 2
    assert sum(call.args[0].get_text() == "hidden units" for call in get_layout.call_args_list) == 2


def test_text_is_measured_again_when_a_style_redefines_its_family():
    widths = []
    for font_name in ("DejaVu Serif", "STIXGeneral"):
        with use_figure_style(f"font.family: serif\nfont.serif: {font_name}"):
            figure = canvas.Canvas("en")
            figure.add_axes("a label that is much wider than its panel", size=(0.5, 0.5))
            widths.append(figure.render_figure().size_inches[0])
    assert widths[1] < widths[0] - 0.1
