"""Segmentation of a text line into digits.

Wide components are first oversegmented along seams that cross little foreground. Dynamic programming then
groups adjacent slices at the least total cost of cuts, joins, unusual shapes and classifier uncertainty.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.vision import thresholds
from bpexp.vision.components import ConnectedComponent, compute_median_height
from bpexp.vision.fragments import compute_min_distance, estimate_line_slant, is_curved
from bpexp.vision.seams import find_seams
from bpexp.vision.settings import ImageSettings

# Returns the probability of each component's most probable class.
ConfidenceScorer = Callable[[list[ConnectedComponent]], FloatArray]


@dataclass(frozen=True)
class _LineGeometry:
    digit_height: float  # in pixels
    slant: float  # in columns per row
    aspect_ratio: float  # a typical digit's width over its height


@dataclass(frozen=True)
class _Slice:
    pixels: ConnectedComponent
    cut_cost: float  # of starting a digit with this slice
    join_cost: float  # of adding this slice to the preceding digit; infinite if that is not allowed


@dataclass(frozen=True)
class _Candidate:
    """The slices from `start` up to `stop`, taken as one digit."""

    start: int
    stop: int
    pixels: ConnectedComponent


def segment_line(
    components: list[ConnectedComponent], settings: ImageSettings, score_confidence: ConfidenceScorer | None
) -> list[ConnectedComponent]:
    """Return the digits that one line's `components` form. Both are ordered from left to right."""
    geometry = _measure_line(components)
    slices = _slice_line(components, geometry, max_gap=settings.max_gap * geometry.digit_height)
    candidates = list(_iter_candidates(slices))
    if score_confidence is None:
        losses = np.zeros(len(candidates))
    else:
        losses = -np.log(score_confidence([candidate.pixels for candidate in candidates]))

    # The cheapest segmentation of the first n slices, by n.
    best_costs = {0: 0.0}
    best_digits: dict[int, list[ConnectedComponent]] = {0: []}
    for candidate, loss in zip(candidates, losses, strict=True):
        first_slice, *other_slices = slices[candidate.start : candidate.stop]
        join_cost = sum(other.join_cost for other in other_slices)
        cost = best_costs[candidate.start] + first_slice.cut_cost + join_cost
        cost += thresholds.CLASSIFIER_COST_WEIGHT * loss + _compute_shape_cost(candidate.pixels, geometry)
        if candidate.stop not in best_costs or cost < best_costs[candidate.stop]:
            best_costs[candidate.stop] = cost
            best_digits[candidate.stop] = [*best_digits[candidate.start], candidate.pixels]
    return best_digits[len(slices)]


def _measure_line(components: list[ConnectedComponent]) -> _LineGeometry:
    slant = estimate_line_slant(components)
    # A straight stroke, such as a 1, does not indicate the width of the other digits.
    aspect_ratios = [
        _compute_upright_width(component, slant) / component.height
        for component in components
        if is_curved(component)
    ]
    median_aspect_ratio = float(np.median([*aspect_ratios, thresholds.MAX_DIGIT_ASPECT_RATIO]))
    return _LineGeometry(
        digit_height=compute_median_height(components),
        slant=slant,
        aspect_ratio=min(median_aspect_ratio, thresholds.MAX_DIGIT_ASPECT_RATIO),
    )


def _compute_upright_width(component: ConnectedComponent, slant: float) -> float:
    """Return the smaller of the widths of `component` with and without slant correction."""
    left, right = component.compute_horizontal_span(slant)
    return min(right - left, component.width)


def _compute_spacing(components: list[ConnectedComponent], geometry: _LineGeometry) -> float:
    """Return the median gap between adjacent components, in digit heights."""
    spans = [component.compute_horizontal_span(geometry.slant) for component in components]
    gaps = [next_left - previous_right for (_, previous_right), (next_left, _) in pairwise(spans)]
    if not gaps:
        return 0.0
    return float(np.clip(np.median(gaps) / geometry.digit_height, 0, thresholds.MAX_SPACING_HEIGHTS))


def _compute_shape_cost(digit: ConnectedComponent, geometry: _LineGeometry) -> float:
    """Return the penalty for a digit that is too wide, too short or too narrow for its line."""
    min_height = thresholds.MIN_DIGIT_HEIGHTS * geometry.digit_height
    expected_width = geometry.aspect_ratio * max(digit.height, min_height)
    relative_width = _compute_upright_width(digit, geometry.slant) / expected_width
    width_excess = max(np.log(relative_width / thresholds.MAX_RELATIVE_DIGIT_WIDTH), 0)
    height_deficit = max(thresholds.MIN_DIGIT_HEIGHTS - digit.height / geometry.digit_height, 0)
    width_deficit = max(thresholds.MIN_RELATIVE_DIGIT_WIDTH - relative_width, 0)
    return float(
        thresholds.TOO_WIDE_COST * width_excess
        + thresholds.TOO_SHORT_COST * height_deficit
        + thresholds.TOO_NARROW_COST * width_deficit
    )


def _slice_line(
    components: list[ConnectedComponent], geometry: _LineGeometry, max_gap: float
) -> list[_Slice]:
    """Return the slices of all `components`, from left to right. `max_gap` is in pixels."""
    spacing = _compute_spacing(components, geometry)
    base_cut_cost = thresholds.CUT_COST + thresholds.CUT_COST_PER_SPACING * spacing
    join_costs = [np.inf, *(_compute_join_cost(left, right, max_gap) for left, right in pairwise(components))]
    slices: list[_Slice] = []
    for component, join_cost in zip(components, join_costs, strict=True):
        slices += _slice_component(component, geometry, base_cut_cost, join_cost)
    return slices


def _compute_join_cost(left: ConnectedComponent, right: ConnectedComponent, max_gap: float) -> float:
    """Return the cost of forming one digit from two components, or infinity if they are too far apart."""
    if not max_gap:
        return np.inf
    gap_fraction = compute_min_distance(left, right) / max_gap
    if gap_fraction >= thresholds.MAX_JOIN_GAP_FRACTION:
        return np.inf
    return thresholds.JOIN_COST + thresholds.JOIN_COST_PER_GAP * gap_fraction


def _slice_component(
    component: ConnectedComponent, geometry: _LineGeometry, base_cut_cost: float, join_cost: float
) -> Iterator[_Slice]:
    """Cut `component` along its seams, if it is a digit wide or more. The first slice gets `join_cost`."""
    digit_width = geometry.aspect_ratio * component.height
    if _compute_upright_width(component, geometry.slant) < digit_width:
        yield _Slice(component, cut_cost=0.0, join_cost=join_cost)
        return
    min_area = component.stroke_width**2
    remainder = component
    cut_cost = 0.0
    for seam in find_seams(component, geometry.slant, digit_width):
        is_left_of_seam = remainder.x - component.left < seam.columns[remainder.y - component.top]
        if min_area < is_left_of_seam.sum() < remainder.area - min_area:
            yield _Slice(remainder.select_pixels(is_left_of_seam), cut_cost, join_cost)
            remainder = remainder.select_pixels(~is_left_of_seam)
            cut_cost = base_cut_cost + thresholds.CUT_COST_PER_STROKE * seam.crossed_strokes
            join_cost = 0.0
    yield _Slice(remainder, cut_cost, join_cost)


def _iter_candidates(slices: list[_Slice]) -> Iterator[_Candidate]:
    """Yield every run of slices that could be one digit, in order of its start."""
    for start, first_slice in enumerate(slices):
        pixels = first_slice.pixels
        yield _Candidate(start, start + 1, pixels)
        for index in range(start + 1, min(start + thresholds.MAX_SLICES_PER_DIGIT, len(slices))):
            if slices[index].join_cost == np.inf:
                break
            pixels = pixels | slices[index].pixels
            yield _Candidate(start, index + 1, pixels)
