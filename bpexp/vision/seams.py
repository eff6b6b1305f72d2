"""Candidate cuts through a component of touching digits."""

from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.vision import thresholds
from bpexp.vision.components import ConnectedComponent

# The previous row's column relative to a pixel's. Straight comes first, so that it wins a tie.
_PREDECESSOR_OFFSETS = np.array([[0], [-1], [1]])


class Seam(NamedTuple):
    """A path from the top of a component to its bottom."""

    columns: IntArray  # one for each row, relative to the bounding box
    crossed_strokes: float  # the foreground on the path, in stroke widths


def find_seams(component: ConnectedComponent, slant: float, digit_width: float) -> list[Seam]:
    """Return seams that oversegment `component`, from left to right."""
    min_spacing = max(digit_width / thresholds.MIN_SEAM_SPACING_DIVISOR, 1)
    seams = _find_min_cost_seams(component, slant, min_spacing)
    seams += _find_straight_seams(component, slant, min_spacing)
    return sorted(seams, key=lambda seam: seam.columns.mean())


def _find_straight_seams(component: ConnectedComponent, slant: float, min_spacing: float) -> list[Seam]:
    """Return seams along `slant` through the outline's waists, the only sign of touching round digits."""
    rows = component.y - component.top
    sheared_columns = np.round(component.x - component.left - slant * rows).astype(np.int64)
    first_column = sheared_columns.min()
    column_count = np.ptp(sheared_columns) + 1
    upper_profile = np.full(column_count, component.height)
    lower_profile = np.zeros(column_count)
    np.minimum.at(upper_profile, sheared_columns - first_column, rows)
    np.maximum.at(lower_profile, sheared_columns - first_column, rows)
    waists, _ = find_peaks(
        upper_profile - lower_profile,
        distance=min_spacing,
        prominence=component.height / thresholds.MIN_WAIST_DEPTH_DIVISOR,
    )
    slant_offsets = np.round(slant * np.arange(component.height)).astype(np.int64)
    return [
        Seam(first_column + waist + slant_offsets + 1, thresholds.STRAIGHT_SEAM_CROSSED_STROKES)
        for waist in waists
    ]


def _find_min_cost_seams(component: ConnectedComponent, slant: float, min_spacing: float) -> list[Seam]:
    """Return the paths that cross the least foreground, one through each local minimum in the middle row."""
    height = component.height
    pixel_costs = component.mask / component.stroke_width
    middle_row = height // 2
    upper_costs, upper_predecessors = _compute_path_costs(pixel_costs[: middle_row + 1], slant, height)
    lower_costs, lower_predecessors = _compute_path_costs(pixel_costs[middle_row:][::-1], -slant, height)
    total_costs = upper_costs + lower_costs - pixel_costs[middle_row]
    middle_columns, _ = find_peaks(-total_costs, distance=min_spacing)
    seams = []
    for middle_column in middle_columns:
        upward_path = _backtrack_path(upper_predecessors, middle_column)
        downward_path = _backtrack_path(lower_predecessors, middle_column)
        columns = np.concatenate([upward_path[::-1], downward_path[1:]])
        seams.append(Seam(columns, float(pixel_costs[np.arange(height), columns].sum())))
    return seams


def _compute_path_costs(
    pixel_costs: FloatArray, slant: float, component_height: int
) -> tuple[FloatArray, IntArray]:
    """Find the cheapest paths from the first row of `pixel_costs` to the last, by dynamic programming.

    Return the cost of reaching each column of the last row, and each pixel's column in the previous row.
    """
    columns = np.arange(pixel_costs.shape[1])
    source_columns = np.clip(columns + _PREDECESSOR_OFFSETS, 0, columns[-1])
    step_costs = np.abs(-_PREDECESSOR_OFFSETS - slant) * thresholds.SEAM_DEVIATION_COST / component_height
    path_costs = pixel_costs[0]
    predecessors = np.zeros(pixel_costs.shape, dtype=np.int64)
    for row in range(1, len(pixel_costs)):
        candidate_costs = path_costs[source_columns] + step_costs
        predecessors[row] = source_columns[candidate_costs.argmin(axis=0), columns]
        path_costs = candidate_costs.min(axis=0) + pixel_costs[row]
    return path_costs, predecessors


def _backtrack_path(predecessors: IntArray, last_column: int) -> IntArray:
    """Return the columns of the path that ends at `last_column`, from the last row to the first."""
    path = [last_column]
    for row_predecessors in predecessors[:0:-1]:
        path.append(row_predecessors[path[-1]])
    return np.array(path)
