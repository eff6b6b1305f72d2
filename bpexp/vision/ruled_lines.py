"""Removal of ruled lines and underlines, without breaking the strokes that cross them."""

import numpy as np
from scipy import ndimage
from skimage.transform import hough_line

from bpexp.common.arrays import BoolArray, IntArray
from bpexp.vision import thresholds
from bpexp.vision.components import ConnectedComponent

_MAX_SLOPE = thresholds.MAX_RULED_LINE_SLOPE_DEGREES
_NORMAL_ANGLES = np.radians(90 + np.linspace(-_MAX_SLOPE, _MAX_SLOPE, thresholds.RULED_LINE_ANGLE_COUNT))
# A line is matched within one row either side, since it is neither exactly straight nor on the pixel grid.
_ROW_OFFSETS = np.array([[-1], [0], [1]])
_VERTICAL_CONNECTIVITY = np.array([[0, 1, 0], [0, 1, 0], [0, 1, 0]])


def remove_ruled_lines(component: ConnectedComponent) -> ConnectedComponent:
    """Return `component` without its ruled lines. The result may be empty, or several separate digits."""
    if (
        component.width < thresholds.MIN_RULED_COMPONENT_ASPECT_RATIO * component.height
        or component.width < thresholds.MIN_RULED_COMPONENT_WIDTH_STROKES * component.stroke_width
    ):
        return component
    mask = component.mask
    for _ in range(thresholds.MAX_RULED_LINES_PER_COMPONENT):
        line_mask = _find_ruled_line(mask)
        if not line_mask.any():
            break
        mask = mask & ~line_mask
    return component.select_pixels(mask[component.y - component.top, component.x - component.left])


def _find_ruled_line(mask: BoolArray) -> BoolArray:
    """Return the pixels of a thin line that spans `mask`, except where a stroke meets it. May be empty."""
    height, width = mask.shape
    rows = np.clip(_fit_strongest_line(mask) + _ROW_OFFSETS, 0, height - 1)
    run_labels, run_lengths = _label_vertical_runs(mask)
    labels_on_line = run_labels[rows, np.arange(width)]
    if labels_on_line.any(axis=0).mean() < thresholds.MIN_RULED_LINE_COVERAGE:
        return np.zeros_like(mask)
    lengths_on_line = run_lengths[labels_on_line[labels_on_line > 0]]
    thickness = np.quantile(lengths_on_line, thresholds.RULED_LINE_THICKNESS_QUANTILE)
    if width <= thresholds.MIN_RULED_LINE_LENGTH_STROKES * thickness:
        return np.zeros_like(mask)
    max_length = thresholds.MAX_RULED_LINE_RUN_RATIO * thickness + thresholds.MAX_RULED_LINE_RUN_OFFSET_PIXELS
    return np.isin(run_labels, labels_on_line) & mask & (run_lengths[run_labels] <= max_length)


def _fit_strongest_line(mask: BoolArray) -> IntArray:
    """Return the row, in each column, of the near-horizontal line with the highest Hough score."""
    band_height = len(_ROW_OFFSETS)
    dilated = ndimage.maximum_filter1d(mask, band_height, axis=0)
    accumulator, angles, distances = hough_line(dilated, _NORMAL_ANGLES)
    scores = ndimage.uniform_filter1d(accumulator.astype(np.float64), band_height, axis=0)
    distance_index, angle_index = np.unravel_index(scores.argmax(), scores.shape)
    angle = angles[angle_index]
    rows = (distances[distance_index] - np.arange(mask.shape[1]) * np.cos(angle)) / np.sin(angle)
    return np.round(rows).astype(int)


def _label_vertical_runs(mask: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the label image of the vertical runs of foreground (0 is background), and each run's length."""
    labels, _ = ndimage.label(mask, _VERTICAL_CONNECTIVITY)
    return labels, np.bincount(labels.ravel())
