"""The x axis of a chart of predictions: sample numbers, or the timestamps of a time series."""

from collections.abc import Sequence

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from bpexp.data.timeline import format_timestamps
from bpexp.i18n import Message, Translatable, translate, translate_in_context
from bpexp.report.blocks import Cell
from bpexp.report.canvas import Canvas
from bpexp.report.labels import ROW
from bpexp.report.report_data import ReportData
from bpexp.report.scales import set_integer_ticks

_WIDTH_INCHES = 6.2
_SAMPLE = translate_in_context("report label", "Sample")
_TIME = translate_in_context("report label", "Time")


class SampleAxis:
    """The first `max_row_count` rows of `ReportData.evaluation_predictions`, or the last of a time series."""

    prediction_slice: slice  # selects those rows from the predictions
    row_indices: np.ndarray  # their indices in the data set
    x: np.ndarray  # their coordinates on the axis
    row_labels: Sequence[Cell]  # their timestamps or source row numbers, for a table
    heading: Translatable  # the column heading of `row_labels`
    truncation_note: Translatable  # a sentence for the caption; empty if all rows are drawn

    def __init__(self, report_data: ReportData, max_row_count: int) -> None:
        predicted_indices, _ = report_data.evaluation_predictions
        times = report_data.dataset.times if report_data.schema.is_time_series else None
        self.prediction_slice = slice(max_row_count) if times is None else slice(-max_row_count, None)
        self.row_indices = predicted_indices[self.prediction_slice]
        if times is None:
            self.x = np.arange(1, len(self.row_indices) + 1)
            self.row_labels = report_data.get_source_row_numbers(self.row_indices)
            self.heading = ROW
        else:
            self.x = times[self.row_indices]
            self.row_labels = format_timestamps(self.x)
            self.heading = _get_time_heading(report_data)
        self._x_label = _SAMPLE if times is None else self.heading
        self.truncation_note = ""
        if len(predicted_indices) > max_row_count:
            self.truncation_note = _describe_truncation(max_row_count, has_times=times is not None)

    def add_axes(
        self,
        canvas: Canvas,
        y_label: Translatable,
        height: float = 2.4,
        below: bool = False,
        show_x_label: bool = True,
    ) -> Axes:
        """Add a panel with this x axis to `canvas`. `height` is in inches."""
        x_label = self._x_label if show_x_label else ""
        axes = canvas.add_axes(x_label, y_label, size=(_WIDTH_INCHES, height), below=below)
        if np.issubdtype(self.x.dtype, np.datetime64):
            axes.xaxis_date()
            locator = dates.AutoDateLocator(minticks=3, maxticks=8)
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(dates.AutoDateFormatter(locator))
        elif (self.x == self.x.round()).all():
            set_integer_ticks(axes.xaxis)
        axes.margins(x=0.015)
        axes.grid(axis="y")
        return axes


def _get_time_heading(report_data: ReportData) -> Translatable:
    """Return the name of the time column, unless the file has no header: the name is then only a number."""
    schema = report_data.schema
    return schema.time_column if schema.time_column and schema.has_header else _TIME


def _describe_truncation(row_count: int, *, has_times: bool) -> Message:
    if has_times:
        return translate("The last {count:,} rows are drawn.", count=row_count)
    return translate("The first {count:,} rows are drawn.", count=row_count)
