"""Removal of everything but the writing: specks, spray, pinholes, ruled lines, frames and page edges."""

import numpy as np
from scipy import ndimage
from skimage.measure import perimeter

from bpexp.common.arrays import BoolArray
from bpexp.vision import thresholds
from bpexp.vision.components import (
    ConnectedComponent,
    compute_median_height,
    compute_median_stroke_width,
    draw_component_mask,
    find_components,
)
from bpexp.vision.ruled_lines import remove_ruled_lines
from bpexp.vision.settings import ImageSettings


def remove_noise(mask: BoolArray, settings: ImageSettings) -> BoolArray:
    """Return the mask of the writing alone. It is empty if no component could be a digit."""
    components = _remove_frames(find_components(mask, thresholds.MIN_COMPONENT_AREA_PIXELS))
    # Removing a ruled line can split a component, so the components are labelled again.
    unruled_mask = draw_component_mask(
        [remove_ruled_lines(component) for component in components], mask.shape
    )
    components = find_components(unruled_mask, thresholds.MIN_COMPONENT_AREA_PIXELS)
    components = [component for component in components if not _is_horizontal_line(component)]
    components = _remove_border_artefacts(components, mask.shape)

    strokes = [component for component in components if not _is_blob(component)]
    if not any(stroke.height >= thresholds.MIN_DIGIT_HEIGHT_PIXELS for stroke in strokes):
        return np.zeros_like(mask)
    digit_height = compute_median_height(strokes)
    stroke_width = compute_median_stroke_width(strokes)
    writing = [
        component
        for component in components
        if component.max_extent > settings.speck * digit_height
        and component.stroke_width > stroke_width * thresholds.MIN_COMPONENT_THICKNESS_STROKES
        and not _is_spray(component, digit_height)
    ]
    return _fill_pinholes(draw_component_mask(writing, mask.shape), stroke_width)


def _is_spray(component: ConnectedComponent, digit_height: float) -> bool:
    """Return whether `component` is merged dots: a thick core and a ragged outline, unlike a stroke."""
    if component.max_extent > thresholds.MAX_SPRAY_EXTENT_HEIGHTS * digit_height:
        return False
    mask = np.pad(component.mask, 2)
    core_ratio = 2 * ndimage.distance_transform_edt(mask).max() / component.stroke_width
    sigma = component.stroke_width / thresholds.SPRAY_SIGMA_DIVISOR
    smoothed_mask = ndimage.gaussian_filter(mask.astype(np.float32), sigma) > thresholds.SPRAY_MASK_THRESHOLD
    return bool(core_ratio * perimeter(mask) > thresholds.MIN_SPRAY_SCORE * perimeter(smoothed_mask))


def _is_blob(component: ConnectedComponent) -> bool:
    return component.max_extent < thresholds.MAX_BLOB_EXTENT_STROKES * component.stroke_width


def _is_horizontal_line(component: ConnectedComponent) -> bool:
    width = component.width
    return (
        width > thresholds.MIN_STRAIGHT_LINE_WIDTH_STROKES * component.stroke_width
        and component.area < thresholds.MAX_STRAIGHT_LINE_LENGTH_RATIO * width * component.stroke_width
        and width > thresholds.MIN_STRAIGHT_LINE_ASPECT_RATIO * component.height
    )


def _remove_frames(components: list[ConnectedComponent]) -> list[ConnectedComponent]:
    strokes = [
        component
        for component in components
        if component.height >= thresholds.MIN_DIGIT_HEIGHT_PIXELS
        and component.height > thresholds.MIN_STROKE_LIKE_HEIGHT_STROKES * component.stroke_width
    ]
    frames = [stroke for stroke in strokes if _is_frame(stroke, strokes)]
    return [component for component in components if component not in frames]


def _is_frame(candidate: ConnectedComponent, strokes: list[ConnectedComponent]) -> bool:
    """Return whether `candidate` is a box or ring around some of `strokes`, and not a 0 around noise."""
    if candidate.max_extent <= thresholds.MIN_FRAME_EXTENT_STROKES * candidate.stroke_width:
        return False
    max_length = thresholds.MAX_FRAME_LENGTH_RATIO * (candidate.width + candidate.height)
    if candidate.area > max_length * candidate.stroke_width:
        return False  # more than a single outline, so digits may be attached to it
    strokes_in_box = [
        stroke
        for stroke in strokes
        if candidate.top < stroke.top < candidate.bottom and candidate.left < stroke.left < candidate.right
    ]
    if not strokes_in_box:
        return False
    interior = ndimage.binary_fill_holes(candidate.mask)
    enclosed_height = sum(
        stroke.height
        for stroke in strokes_in_box
        if interior[stroke.top - candidate.top, stroke.left - candidate.left]
    )
    return enclosed_height > thresholds.MIN_FRAME_CONTENT_HEIGHT_FRACTION * candidate.height


def _remove_border_artefacts(
    components: list[ConnectedComponent], image_shape: tuple[int, ...]
) -> list[ConnectedComponent]:
    """Remove the components that touch the image border and do not fit the writing in the interior."""
    interior_strokes = [
        component
        for component in components
        if not _is_touching_border(component, image_shape) and not _is_blob(component)
    ]
    if not interior_strokes:
        return components
    digit_height = compute_median_height(interior_strokes)
    min_height = digit_height * thresholds.MIN_INTERIOR_DIGIT_HEIGHTS
    writing = [stroke for stroke in interior_strokes if stroke.height > min_height]
    writing_length = sum(stroke.stroke_length for stroke in writing)
    total_length = sum(component.stroke_length for component in components)
    if (
        digit_height < thresholds.MIN_INTERIOR_HEIGHT_FRACTION * min(image_shape)
        or writing_length < thresholds.MIN_INTERIOR_STROKE_LENGTH_FRACTION * total_length
    ):
        return components  # the interior holds only noise, or a fragment of a digit
    return [
        component
        for component in components
        if not (
            _is_touching_border(component, image_shape)
            and _is_outside_writing(component, writing, digit_height)
        )
    ]


def _is_touching_border(component: ConnectedComponent, image_shape: tuple[int, ...]) -> bool:
    height, width = image_shape
    return component.top == 0 or component.left == 0 or component.bottom == height or component.right == width


def _is_outside_writing(
    component: ConnectedComponent, writing: list[ConnectedComponent], digit_height: float
) -> bool:
    """Return whether `component` is too tall for `writing`, or lies entirely above or below it."""
    max_gap = digit_height * thresholds.MAX_BORDER_COMPONENT_GAP_HEIGHTS
    return (
        component.top > max(stroke.bottom for stroke in writing) + max_gap
        or component.bottom < min(stroke.top for stroke in writing) - max_gap
        or component.height > thresholds.MAX_BORDER_COMPONENT_HEIGHTS * digit_height
    )


def _fill_pinholes(mask: BoolArray, stroke_width: float) -> BoolArray:
    hole_labels, _ = ndimage.label(~mask)
    is_pinhole = np.bincount(hole_labels.ravel()) < stroke_width**2 * thresholds.MAX_PINHOLE_AREA_FRACTION
    return mask | is_pinhole[hole_labels]
