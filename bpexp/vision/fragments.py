"""Merging of the fragments of broken digits, where geometry alone shows that they belong together."""

import numpy as np
from scipy.spatial import KDTree

from bpexp.vision import thresholds
from bpexp.vision.components import (
    ConnectedComponent,
    compute_median_height,
    compute_median_stroke_width,
    compute_weighted_median,
)
from bpexp.vision.settings import ImageSettings


def merge_fragments(
    components: list[ConnectedComponent], settings: ImageSettings
) -> list[ConnectedComponent]:
    """Return one text line's components from left to right, with fragments merged and noise removed."""
    digit_height = compute_median_height(components)
    slant = estimate_line_slant(components)
    remaining = sorted(components, key=lambda component: component.area)
    merged = []
    while remaining:
        fragment = remaining.pop(0)
        targets = [
            target for target in remaining if _can_merge(fragment, target, digit_height, slant, settings)
        ]
        if targets:
            target = min(
                targets, key=lambda target: _compute_merge_cost(fragment, target, digit_height, slant)
            )
            remaining[remaining.index(target)] = target | fragment
        else:
            merged.append(fragment)
    digits = _remove_unmerged_noise(merged, settings)
    return sorted(digits, key=lambda digit: sum(digit.compute_horizontal_span(slant)))


def estimate_line_slant(components: list[ConnectedComponent]) -> float:
    """Return the median slant, in columns per row, of the components that are taller than wide."""
    upright = [component for component in components if component.height > component.width]
    if not upright:
        return 0.0
    slant = compute_weighted_median(upright, [component.slant for component in upright])
    return float(np.clip(slant, -thresholds.MAX_LINE_SLANT, thresholds.MAX_LINE_SLANT))


def compute_min_distance(first: ConnectedComponent, second: ConnectedComponent) -> float:
    """Return the shortest distance between two components, in pixels."""
    distances, _ = KDTree(first.boundary_pixels).query(second.boundary_pixels)
    return float(distances.min())


def is_curved(component: ConnectedComponent) -> bool:
    """Return whether the stroke of `component` is much longer than its height, unlike that of a 1."""
    return component.stroke_length > thresholds.MIN_CURVED_LENGTH_RATIO * component.height


def _can_merge(
    fragment: ConnectedComponent,
    target: ConnectedComponent,
    digit_height: float,
    slant: float,
    settings: ImageSettings,
) -> bool:
    """Return whether `fragment` and `target` are close enough, and so arranged, as to be one digit."""
    max_gap = settings.max_gap * digit_height
    if max(fragment.left - target.right, target.left - fragment.right) > max_gap:
        return False
    min_height, max_height = sorted((fragment.height, target.height))
    shared_row_count = _count_shared_rows(fragment, target)
    column_overlap = _compute_column_overlap(fragment, target, slant)
    is_stacked = (
        shared_row_count < thresholds.MAX_STACKED_ROW_OVERLAP * min_height
        and column_overlap > thresholds.MIN_STACKED_COLUMN_OVERLAP
    )

    if is_stacked:
        total_height = fragment.height + target.height - shared_row_count
        is_plausible = total_height < thresholds.MAX_STACKED_TOTAL_HEIGHTS * digit_height
    elif min_height > thresholds.MIN_SIMILAR_HEIGHT_RATIO * max_height:
        is_plausible = column_overlap > thresholds.MIN_SIMILAR_HEIGHT_COLUMN_OVERLAP
    elif column_overlap > thresholds.MIN_FRAGMENT_COLUMN_OVERLAP:
        is_plausible = True
    elif fragment.width > thresholds.MIN_BAR_ASPECT_RATIO * fragment.height:
        # A bar, such as the top of a 5, unless it is at mid-height like a minus sign.
        vertical_offset = abs(fragment.centre_y - target.centre_y)
        is_plausible = vertical_offset > target.height / thresholds.MIN_BAR_OFFSET_DIVISOR
    else:
        is_plausible = min_height < settings.small * max_height and not _has_digit_shape(fragment)
        max_gap *= thresholds.MAX_ADJACENT_FRAGMENT_GAP_FRACTION
    return is_plausible and compute_min_distance(fragment, target) <= max_gap


def _compute_merge_cost(
    fragment: ConnectedComponent, target: ConnectedComponent, digit_height: float, slant: float
) -> float:
    """Return the distance between two components in pixels, less a bonus for their column overlap."""
    overlap = _compute_column_overlap(fragment, target, slant)
    bonus = overlap * digit_height * thresholds.MERGE_OVERLAP_BONUS_HEIGHTS
    return compute_min_distance(fragment, target) - bonus


def _compute_column_overlap(first: ConnectedComponent, second: ConnectedComponent, slant: float) -> float:
    """Return the fraction of the narrower component's columns that both share; down to -1 if disjoint."""
    first_left, first_right = first.compute_horizontal_span(slant)
    second_left, second_right = second.compute_horizontal_span(slant)
    shared_width = min(first_right, second_right) - max(first_left, second_left)
    return max(shared_width / min(first_right - first_left, second_right - second_left), -1)


def _count_shared_rows(first: ConnectedComponent, second: ConnectedComponent) -> int:
    """Return the vertical overlap of the bounding boxes, which is negative if they are disjoint."""
    return min(first.bottom, second.bottom) - max(first.top, second.top)


def _has_digit_shape(component: ConnectedComponent) -> bool:
    """Return whether `component` is an upright, curved stroke, unlike a dash or a blob."""
    min_height = max(component.width, thresholds.MIN_SMALL_DIGIT_HEIGHT_STROKES * component.stroke_width)
    return component.height > min_height and is_curved(component)


def _remove_unmerged_noise(
    components: list[ConnectedComponent], settings: ImageSettings
) -> list[ConnectedComponent]:
    """Remove groups of dots, and short components other than small digits beside a full-sized one."""
    digit_height = compute_median_height(components)
    stroke_width = compute_median_stroke_width(components)
    full_sized = [component for component in components if component.height >= settings.small * digit_height]

    def is_small_digit(component: ConnectedComponent) -> bool:
        nearest = min(full_sized, key=lambda other: abs(other.centre_x - component.centre_x))
        return (
            _has_digit_shape(component)
            and component.stroke_width > thresholds.MIN_SMALL_DIGIT_THICKNESS_STROKES * stroke_width
            and _count_shared_rows(component, nearest) > 0
        )

    def is_dot_group(component: ConnectedComponent) -> bool:
        if component.height >= thresholds.MAX_DOT_GROUP_HEIGHTS * digit_height:
            return False
        return bool(component.mask.any(axis=1).mean() < thresholds.MAX_DOT_GROUP_ROW_COVERAGE)

    return [
        component
        for component in components
        if (component in full_sized or is_small_digit(component)) and not is_dot_group(component)
    ]
