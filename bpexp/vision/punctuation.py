"""Punctuation in a line of digits. Decimal points and minus signs are recognised; any other mark is `?`.

A mark's depth is its vertical position: 0 at the top of the adjacent digits, and 1 at their baseline.
"""

from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import BoolArray
from bpexp.vision import thresholds
from bpexp.vision.components import (
    ConnectedComponent,
    compute_median_height,
    compute_median_stroke_width,
    draw_component_mask,
)
from bpexp.vision.fragments import estimate_line_slant

UNREAD_MARK = "?"


@dataclass(frozen=True)
class PunctuationMark:
    insertion_index: int  # the number of the line's digits that precede it
    text: str  # ".", "-", UNREAD_MARK, or empty if it is taken for noise


@dataclass(frozen=True)
class _Placement:
    """The position of a component relative to a line of digits."""

    insertion_index: int
    depth: float
    is_beside_digits: bool  # and not above or below one
    distance_from_line: int  # in columns beyond either end; negative within the line


def find_punctuation(
    digits: list[ConnectedComponent], components: list[ConnectedComponent], image_shape: tuple[int, ...]
) -> list[PunctuationMark]:
    """Return the punctuation of one line of `digits`, from left to right.

    `components` are all those of the image, noise included, in the same coordinates as `digits`.
    """
    digit_height = compute_median_height(digits)
    stroke_width = compute_median_stroke_width(digits)
    min_area = thresholds.MIN_PUNCTUATION_AREA_FRACTION * stroke_width**2
    min_stroke_width = thresholds.MIN_UNREAD_MARK_STROKE_FRACTION * stroke_width
    small_components = [
        component
        for component in components
        if component.height < thresholds.MAX_PUNCTUATION_HEIGHTS * digit_height
        and component.width < thresholds.MAX_PUNCTUATION_WIDTH_HEIGHTS * digit_height
    ]
    digit_mask = draw_component_mask(digits, image_shape)
    detached = {component for component in small_components if not _is_part_of_mask(component, digit_mask)}
    candidates = [component for component in small_components if component.area >= min_area]
    digit_centroids = [digit.x.mean() for digit in digits]

    marks: list[PunctuationMark] = []
    previous = None
    for candidate in sorted(candidates, key=lambda component: component.left):
        insertion_index = int(np.searchsorted(digit_centroids, candidate.centre_x))
        placement = _compute_placement(candidate, digits, insertion_index)
        if not _is_on_line(placement, digit_height):
            continue
        if candidate not in detached and not _is_merged_punctuation(candidate, placement, digit_height):
            continue
        text = ""
        if placement.is_beside_digits:
            text = _classify_mark(candidate, placement.depth, detached - {candidate}, digit_height)
        if text and insertion_index == len(digits):
            text = UNREAD_MARK  # a sign or a point needs a digit after it
        if text == UNREAD_MARK and _is_porous(candidate, min_stroke_width):
            text = ""
        if text == UNREAD_MARK and previous and _is_stacked_pair(previous, candidate, digit_height):
            marks.pop()  # the halves of : or = are one mark
        marks.append(PunctuationMark(insertion_index, text))
        previous = candidate
    return marks


def find_slash_indices(digits: list[ConnectedComponent]) -> list[int]:
    """Return the indices of those of one line's `digits` that are a slash. A classifier would call it a 1."""
    indices = []
    for index in range(1, len(digits) - 1):
        left, stroke, right = digits[index - 1 : index + 2]
        if (
            stroke.height > thresholds.MIN_SLASH_HEIGHT_RATIO * max(left.height, right.height)
            and stroke.stroke_length < thresholds.MAX_SLASH_LENGTH_RATIO * stroke.height
        ):
            line_slant = estimate_line_slant(digits[:index] + digits[index + 1 :])
            if abs(stroke.slant - line_slant) > thresholds.MIN_SLASH_RELATIVE_SLANT:
                indices.append(index)
    return indices


def _compute_placement(
    component: ConnectedComponent, digits: list[ConnectedComponent], insertion_index: int
) -> _Placement:
    adjacent_digits = digits[max(insertion_index - 1, 0) : insertion_index + 1]
    top, baseline = np.mean([(digit.top, digit.bottom) for digit in adjacent_digits], axis=0)
    return _Placement(
        insertion_index=insertion_index,
        depth=(component.centre_y - top) / (baseline - top),
        is_beside_digits=all(_is_beside_digit(component, digit) for digit in adjacent_digits),
        distance_from_line=max(digits[0].left - component.right, component.left - digits[-1].right),
    )


def _is_on_line(placement: _Placement, digit_height: float) -> bool:
    return (
        placement.distance_from_line < digit_height
        and thresholds.MIN_PUNCTUATION_DEPTH < placement.depth < thresholds.MAX_PUNCTUATION_DEPTH
    )


def _is_merged_punctuation(component: ConnectedComponent, placement: _Placement, digit_height: float) -> bool:
    """Return whether `component` is a point or leading minus that was merged into a digit as a fragment."""
    is_leading_minus = (
        placement.insertion_index == 0
        and placement.depth > thresholds.MIN_MINUS_DEPTH
        and _is_dash(component, digit_height)
    )
    return placement.is_beside_digits and (placement.depth > thresholds.MIN_POINT_DEPTH or is_leading_minus)


def _classify_mark(
    mark: ConnectedComponent, depth: float, other_marks: set[ConnectedComponent], digit_height: float
) -> str:
    """Return "-" or ".", UNREAD_MARK for other punctuation, or "" if `mark` may be noise."""
    max_ratio = thresholds.MAX_SIMILAR_AREA_RATIO
    similar_marks = [
        other for other in other_marks if mark.area / max_ratio < other.area < max_ratio * mark.area
    ]
    is_stacked = any(_is_stacked_pair(mark, other, digit_height) for other in similar_marks)
    is_at_mid_height = thresholds.MIN_MINUS_DEPTH < depth < thresholds.MAX_MINUS_DEPTH
    if not is_stacked and is_at_mid_height and _is_dash(mark, digit_height):
        return "-"
    if _is_among_noise(mark, similar_marks, digit_height):
        return ""
    if not is_stacked and not _is_dash(mark, digit_height) and _is_decimal_point(mark, depth, digit_height):
        return "."
    return UNREAD_MARK


def _is_dash(mark: ConnectedComponent, digit_height: float) -> bool:
    return (
        mark.width > thresholds.MIN_DASH_ASPECT_RATIO * mark.height
        and mark.width > thresholds.MIN_DASH_WIDTH_HEIGHTS * digit_height
    )


def _is_decimal_point(mark: ConnectedComponent, depth: float, digit_height: float) -> bool:
    bottom_depth = depth + mark.height / digit_height / 2
    is_comma = (
        mark.height > thresholds.MIN_COMMA_ELONGATION * mark.width
        and bottom_depth > thresholds.MIN_COMMA_BOTTOM_DEPTH
    )
    is_dot = (
        mark.max_extent < thresholds.MAX_POINT_EXTENT_HEIGHTS * digit_height
        and mark.area > thresholds.MIN_POINT_FILL_FRACTION * mark.max_extent**2
    )
    return depth > thresholds.MIN_POINT_DEPTH and is_dot and not is_comma


def _is_among_noise(
    mark: ConnectedComponent, similar_marks: list[ConnectedComponent], digit_height: float
) -> bool:
    """Return whether several of `similar_marks` are dots near `mark` at other heights."""
    noise_dots = [
        other
        for other in similar_marks
        if abs(other.centre_y - mark.centre_y) > digit_height * thresholds.MIN_NOISE_DOT_OFFSET_HEIGHTS
        and abs(other.centre_x - mark.centre_x) < thresholds.MAX_NOISE_DOT_DISTANCE_HEIGHTS * digit_height
        and not _is_dash(other, digit_height)
    ]
    return len(noise_dots) >= thresholds.MIN_NOISE_DOT_COUNT


def _is_porous(mark: ConnectedComponent, min_stroke_width: float) -> bool:
    """Return whether `mark` is a clump of dots: thinner than a pen's stroke, or many strokes across."""
    max_breadth = thresholds.MAX_UNREAD_MARK_BREADTH_STROKES * mark.stroke_width
    return mark.stroke_width < min_stroke_width or min(mark.height, mark.width) > max_breadth


def _is_part_of_mask(component: ConnectedComponent, mask: BoolArray) -> bool:
    height, width = mask.shape
    overlap = mask[component.y.clip(0, height - 1), component.x.clip(0, width - 1)].mean()
    return bool(overlap > thresholds.MIN_DIGIT_OVERLAP_FRACTION)


def _is_stacked_pair(first: ConnectedComponent, second: ConnectedComponent, digit_height: float) -> bool:
    """Return whether one mark is above the other, as in : and =."""
    max_offset_y = thresholds.MAX_STACKED_MARK_OFFSET_HEIGHTS * digit_height
    max_offset_x = max(first.width, second.width)
    return (
        abs(first.centre_y - second.centre_y) < max_offset_y
        and abs(first.centre_x - second.centre_x) < max_offset_x
    )


def _is_beside_digit(component: ConnectedComponent, digit: ConnectedComponent) -> bool:
    """Return whether `component` is beside `digit`. A fragment of a digit is above or below the rest."""
    is_in_other_rows = (digit.y < component.top - 1) | (digit.y > component.bottom)
    body_columns = digit.x[is_in_other_rows]
    if not len(body_columns):
        return True
    body_left, body_right = np.quantile(body_columns, thresholds.DIGIT_BODY_QUANTILES)
    return not body_left < component.centre_x < body_right
