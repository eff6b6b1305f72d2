"""Skew estimation, deskewing, and the grouping of components into text lines."""

import numpy as np
from PIL import Image
from scipy import ndimage

from bpexp.common.arrays import BoolArray
from bpexp.vision import thresholds
from bpexp.vision.components import ConnectedComponent, compute_median_height
from bpexp.vision.settings import ImageSettings


def estimate_skew_angle(components: list[ConnectedComponent], settings: ImageSettings) -> float:
    """Return the angle, in whole degrees clockwise, along which the most pairs of digits are aligned."""
    digit_height = compute_median_height(components)
    digits = [component for component in components if component.height >= settings.small * digit_height]
    parts = [part for digit in digits for part in _split_if_wide(digit)]
    centres = np.array([(part.centre_y, part.centre_x) for part in parts])
    first_indices, second_indices = np.triu_indices(len(centres), 1)
    offset_y, offset_x = (centres[second_indices] - centres[first_indices]).T

    max_angle = int(settings.max_slope)
    # Sorted by magnitude, so that the smaller rotation wins a tie.
    angles = np.array(sorted(range(-max_angle, max_angle + 1), key=abs))
    radians = np.radians(angles)[:, None]
    misalignment = (offset_y * np.cos(radians) - offset_x * np.sin(radians)) / digit_height
    scores = np.exp(-((misalignment / thresholds.SKEW_KERNEL_WIDTH_HEIGHTS) ** 2)).sum(axis=1)
    return float(angles[scores.argmax()])


def deskew_mask(mask: BoolArray, skew_angle: float) -> BoolArray:
    """Crop `mask` to its foreground and rotate it to undo `skew_angle`. An angle of 0 changes nothing."""
    if not skew_angle:
        return mask
    image = Image.fromarray(mask).convert("L")
    rotated = image.crop(image.getbbox()).rotate(skew_angle, Image.Resampling.BILINEAR, expand=True)
    return np.asarray(rotated) > thresholds.ROTATED_MASK_THRESHOLD


def deskew_components(
    components: list[ConnectedComponent],
    skew_angle: float,
    original_mask: BoolArray,
    deskewed_mask: BoolArray,
) -> list[ConnectedComponent]:
    """Apply to `components` the transform by which `deskew_mask` made `deskewed_mask` of `original_mask`."""
    if not skew_angle:
        return components
    ((rows, columns),) = ndimage.find_objects(original_mask.astype(np.uint8))
    centre_y = (rows.start + rows.stop - 1) / 2
    centre_x = (columns.start + columns.stop - 1) / 2
    # Points are complex numbers x + iy, so a rotation is a multiplication.
    rotation = np.exp(-1j * np.radians(skew_angle))
    height, width = deskewed_mask.shape
    new_centre = complex(width - 1, height - 1) / 2
    deskewed_components = []
    for component in components:
        points = (component.x - centre_x + 1j * (component.y - centre_y)) * rotation + new_centre
        y = np.round(points.imag).astype(int)
        x = np.round(points.real).astype(int)
        deskewed_components.append(ConnectedComponent(y, x))
    return deskewed_components


def group_into_lines(
    components: list[ConnectedComponent], settings: ImageSettings
) -> list[list[ConnectedComponent]]:
    """Group deskewed `components` into lines from top to bottom. A small one joins the nearest line."""
    digit_height = compute_median_height(components)
    digits = [component for component in components if component.height >= settings.small * digit_height]
    centres = np.sort([digit.centre_y for digit in digits])
    midpoints = (centres[1:] + centres[:-1]) / 2
    boundaries = midpoints[np.diff(centres) > digit_height]
    lines: list[list[ConnectedComponent]] = [[] for _ in range(len(boundaries) + 1)]
    for component in components:
        lines[np.searchsorted(boundaries, component.centre_y)].append(component)
    return lines


def _split_if_wide(component: ConnectedComponent) -> list[ConnectedComponent]:
    """Return the left and right halves of a run of touching digits, or else `component` alone."""
    if component.width < thresholds.MIN_TOUCHING_DIGITS_ASPECT_RATIO * component.height:
        return [component]
    is_left_half = component.x < component.centre_x
    return [component.select_pixels(is_left_half), component.select_pixels(~is_left_half)]
