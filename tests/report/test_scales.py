import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpexp.report.canvas import Canvas
from bpexp.report.scales import compute_log_ticks, format_log_tick_labels, set_log_scale
from bpexp.report.style import use_figure_style


@given(st.floats(-200, 200), st.floats(0.04, 50))
def test_log_axis_has_one_to_eight_distinct_labels(min_exponent, span):
    labels = format_log_tick_labels(compute_log_ticks(min_exponent, min_exponent + span))
    assert 1 <= len(set(labels)) == len(labels) <= 8


@pytest.mark.parametrize("values", [[0, 0], [np.nan], [5, 5], [1e-320, 1, 1e300]])
def test_log_scale_accepts_degenerate_values(values):
    with use_figure_style(), warnings.catch_warnings(action="error"):
        canvas = Canvas("en")
        axes = canvas.add_axes(size=(1, 1))
        axes.plot(values)
        set_log_scale(axes.yaxis, np.array(values, dtype=float))
        assert max(canvas.render_figure().size_inches) < 3
