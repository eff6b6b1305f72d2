"""Framing of the writing: cropping a photo to its page, and padding a digit that has no margin."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import convex_hull_image

from bpexp.common.arrays import BoolArray
from bpexp.vision import thresholds
from bpexp.vision.components import ConnectedComponent, draw_component_mask, find_components
from bpexp.vision.image_operations import EPSILON, ImageArray, resize_image


def crop_to_page(image: ImageArray) -> ImageArray:
    """Crop a (height, width, channels) image to a sheet or label on a lighter or darker surround.

    The image is returned unchanged unless exactly one page is detected.
    """
    height, width = image.shape[:2]
    scale = min(thresholds.PAGE_SEARCH_SIZE_PIXELS / max(height, width), 1)
    thumbnail = _resize_channels(image, round(height * scale), round(width * scale))
    pages = _find_pages(thumbnail.mean(axis=2))
    if len(pages) != 1:
        return image
    page_mask = draw_component_mask(pages, thumbnail.shape[:2])
    hull = ndimage.binary_erosion(convex_hull_image(page_mask), iterations=thresholds.PAGE_EROSION_PIXELS)
    is_inside = resize_image(hull, height, width) > thresholds.PAGE_MASK_THRESHOLD
    # The bounding box of a rotated page includes corners of the surround, which are filled in.
    fill_colour = _resize_channels(_extrapolate_page_colour(thumbnail, page_mask), height, width)
    (bounding_box,) = ndimage.find_objects(is_inside.astype(np.uint8))
    return np.where(is_inside[..., None], image, fill_colour)[bounding_box]


def pad_cropped_digit(image: ImageArray) -> ImageArray:
    """Add a margin of background to one tightly cropped digit, whose polarity is otherwise ambiguous.

    Any other image is returned unchanged.
    """
    foreground = _find_cropped_digit(image.mean(axis=2))
    if foreground is None:
        return image
    height, width = foreground.shape
    margin = height // thresholds.CROPPED_DIGIT_MARGIN_DIVISOR
    background_colour = np.median(image[~foreground], axis=0)
    padded = np.tile(background_colour, (height + 2 * margin, width + 2 * margin, 1))
    padded[margin : margin + height, margin : margin + width] = image
    return padded


def _find_cropped_digit(grey: ImageArray) -> BoolArray | None:
    """Return the foreground mask if `grey` is one two-tone digit that reaches every border, else None."""
    height, width = grey.shape
    intensity = (grey - grey.min()) / max(float(np.ptp(grey)), EPSILON)
    midtone_fraction = (np.abs(intensity - 0.5) < thresholds.MIDTONE_HALF_WIDTH).mean()
    if width > height or midtone_fraction > thresholds.MAX_CROPPED_DIGIT_MIDTONE_FRACTION:
        return None

    is_light = intensity > 0.5
    light_corner_count = is_light[[0, 0, -1, -1], [0, -1, 0, -1]].sum()
    if light_corner_count == 2:
        has_light_background = is_light.mean() > thresholds.MIN_LIGHT_BACKGROUND_FRACTION
    else:
        has_light_background = light_corner_count > 2
    foreground = ~is_light if has_light_background else is_light
    if foreground.mean() > thresholds.MAX_CROPPED_DIGIT_FOREGROUND_FRACTION:
        return None
    strip_width = thresholds.CROPPED_BORDER_OFFSET_PIXELS + height // thresholds.CROPPED_BORDER_DIVISOR
    reaches_every_border = all(strip.any() for strip in _get_border_strips(foreground, strip_width))
    return foreground if reaches_every_border else None


def _find_pages(grey: ImageArray) -> list[ConnectedComponent]:
    """Return the light or dark regions of `grey` that look like a page."""
    is_light = grey > threshold_otsu(grey)
    min_area = grey.size // thresholds.MIN_PAGE_AREA_DIVISOR + thresholds.MIN_PAGE_AREA_OFFSET_PIXELS
    return [
        region
        for tone_mask in (is_light, ~is_light)
        for region in find_components(tone_mask, min_area)
        if _is_page(region, tone_mask, grey)
    ]


def _is_page(region: ConnectedComponent, tone_mask: BoolArray, grey: ImageArray) -> bool:
    """Return whether `region`, a component of `tone_mask`, is a solid rectangle with sharp edges.

    A digit, a shadow and a brightly lit area are not.
    """
    filled = ndimage.binary_fill_holes(draw_component_mask([region], grey.shape))
    truncated_border_count = sum(
        strip.mean() > thresholds.MAX_PAGE_BORDER_COVERAGE for strip in _get_border_strips(filled, 1)
    )
    if (
        region.width < region.height * thresholds.MIN_PAGE_ASPECT_RATIO
        or truncated_border_count > thresholds.MAX_PAGE_TRUNCATED_BORDERS
        or region.area < thresholds.MIN_PAGE_SOLIDITY * filled.sum()
    ):
        return False
    if tone_mask[~filled].mean() > thresholds.MAX_PAGE_TONE_OUTSIDE:
        return False  # the inside of a 0
    interior = grey[ndimage.binary_erosion(filled, iterations=thresholds.PAGE_EDGE_WIDTH_PIXELS)]
    if not interior.size or np.ptp(interior) < thresholds.MIN_PAGE_INTENSITY_RANGE:
        return False  # a blank patch
    is_rectangular = filled.sum() > thresholds.MIN_PAGE_RECTANGULARITY * _compute_min_rectangle_area(region)
    return bool(is_rectangular and _has_sharp_edge(filled, grey))


def _compute_min_rectangle_area(region: ConnectedComponent) -> float:
    """Return the area of the smallest bounding rectangle of `region`, over rotations in steps of 1°."""
    angles = np.radians(np.arange(90))
    y, x = region.boundary_pixels.T[..., None]
    rotated_y = y * np.cos(angles) + x * np.sin(angles)
    rotated_x = x * np.cos(angles) - y * np.sin(angles)
    return float(((np.ptp(rotated_y, axis=0) + 1) * (np.ptp(rotated_x, axis=0) + 1)).min())


def _has_sharp_edge(mask: BoolArray, grey: ImageArray) -> bool:
    outline = mask & ~ndimage.binary_erosion(mask)
    edge_steps = ndimage.morphological_gradient(grey, thresholds.PAGE_EDGE_WINDOW_PIXELS)[outline]
    total_step = abs(np.median(grey[mask]) - np.median(grey[~mask]))
    return bool(np.median(edge_steps) > total_step * thresholds.MIN_PAGE_EDGE_STEP)


def _extrapolate_page_colour(image: ImageArray, page_mask: BoolArray) -> ImageArray:
    """Return an image in which each pixel has the smoothed colour of the nearest pixel of the page."""
    sigma = thresholds.PAGE_COLOUR_SIGMA_PIXELS
    weight = ndimage.gaussian_filter(page_mask.astype(np.float32), sigma)[..., None]
    weighted_colour = ndimage.gaussian_filter(image * page_mask[..., None], sigma, axes=(0, 1))
    colour = weighted_colour / np.maximum(weight, EPSILON)
    _, nearest_indices = ndimage.distance_transform_edt(~page_mask, return_indices=True)
    return colour[tuple(nearest_indices)]


def _resize_channels(image: ImageArray, height: int, width: int) -> ImageArray:
    return np.dstack([resize_image(image[..., channel], height, width) for channel in range(image.shape[2])])


def _get_border_strips(mask: BoolArray, width: int) -> tuple[BoolArray, ...]:
    """Return the top, bottom, left and right strips of `mask`, each `width` pixels wide."""
    return mask[:width], mask[-width:], mask[:, :width], mask[:, -width:]
