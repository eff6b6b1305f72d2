"""Normalisation of single digits: polarity, intensity range, slant, size, position and stroke width."""

import numpy as np
from scipy import ndimage

from bpexp.vision import thresholds
from bpexp.vision.image_operations import (
    EPSILON,
    ImageArray,
    adjust_stroke_width,
    rescale_image,
    sample_bilinear,
)
from bpexp.vision.settings import ImageSettings
from bpexp.vision.thresholds import NORMALISED_IMAGE_SIZE

_PIXEL_VARIANCE = 1 / 12  # of a uniform distribution over one pixel


def normalise_images(images: np.ndarray, settings: ImageSettings) -> ImageArray:
    """Return upright, centred digits of side `NORMALISED_IMAGE_SIZE`, with background 0 and foreground 1."""
    upright_images = _normalise_by_moments(normalise_intensity(images), settings.max_slant)
    min_stroke_width = settings.min_stroke * thresholds.NORMALISED_DIGIT_HEIGHT_PIXELS
    return _dilate_thin_strokes(_scale_to_unit_peak(upright_images), min_stroke_width)


def normalise_intensity(images: np.ndarray) -> ImageArray:
    """Map (n, height, width) images of any range and either polarity to background 0 and foreground 1.

    A missing pixel becomes background. Images larger than `MAX_SAMPLED_SIZE_PIXELS` are downscaled.
    """
    values = np.asarray(images, dtype=np.float64)
    is_finite = np.isfinite(values)
    minimum = values.min(axis=(1, 2), keepdims=True, where=is_finite, initial=np.inf)
    shifted = np.subtract(values, minimum, out=np.zeros_like(values), where=is_finite)
    span = shifted.max(axis=(1, 2), keepdims=True)
    intensity = (shifted / np.where(span > 0, span, 1)).astype(np.float32)
    intensity = np.where(_has_light_background(intensity, is_finite), 1 - intensity, intensity) * is_finite

    # A grey or noisy background would otherwise contribute to the moments.
    background = np.quantile(intensity, thresholds.BACKGROUND_QUANTILE, axis=(1, 2), keepdims=True)
    suppression = thresholds.BACKGROUND_SUPPRESSION_FACTOR * background * (1 - intensity)
    intensity = _scale_to_unit_peak(np.maximum(intensity - suppression, 0))

    scale = thresholds.MAX_SAMPLED_SIZE_PIXELS / max(intensity.shape[1:])
    if scale < 1:
        return np.stack([rescale_image(image, scale) for image in intensity])
    return intensity


def centre_on_canvas(image: np.ndarray, canvas_size: int) -> ImageArray:
    """Crop one digit with background 0, and centre it on a square canvas at the same aspect ratio."""
    (bounding_box,) = ndimage.find_objects((image > 0).astype(np.uint8))
    digit = image[bounding_box]
    margin = canvas_size // thresholds.CANVAS_MARGIN_DIVISOR
    resized = rescale_image(digit, (canvas_size - 2 * margin) / max(digit.shape))
    paddings = [canvas_size - length for length in resized.shape]
    return np.pad(resized / resized.max(), [(padding // 2, padding - padding // 2) for padding in paddings])


def _has_light_background(images: ImageArray, is_finite: np.ndarray) -> np.ndarray:
    """Return, shaped (n, 1, 1), whether each image is mostly light. Border pixels have extra weight."""
    weights = np.ones(images.shape[1:], dtype=np.float32)
    border_weight = max(min(weights.shape) * thresholds.BORDER_WEIGHT_FRACTION, 1)
    weights[[0, -1], :] = border_weight
    weights[:, [0, -1]] = border_weight
    return ((images - 0.5) * is_finite * weights).sum(axis=(1, 2), keepdims=True) > 0


def _scale_to_unit_peak(images: ImageArray) -> ImageArray:
    peaks: ImageArray = np.maximum(images.max(axis=(1, 2), keepdims=True), EPSILON)
    return images / peaks


def _normalise_by_moments(images: ImageArray, max_slant_degrees: float) -> ImageArray:
    """Centre, shear and scale each image by its moments, which are more robust than a bounding box."""
    density = images / np.maximum(images.sum(axis=(1, 2), keepdims=True), EPSILON)

    def compute_expectation(values: np.ndarray) -> ImageArray:
        return (density * values).sum(axis=(1, 2), keepdims=True)

    y, x = np.indices((images.shape[1], images.shape[2]), dtype=np.float32, sparse=True)
    centre_y = compute_expectation(y)
    centre_x = compute_expectation(x)
    y = y - centre_y
    x = x - centre_x
    std_y = np.sqrt(compute_expectation(y * y) + _PIXEL_VARIANCE)
    max_slant = float(np.tan(np.radians(max_slant_degrees)))
    slant = np.clip(compute_expectation(x * y) / std_y**2, -max_slant, max_slant)
    std_x = np.sqrt(compute_expectation((x - slant * y) ** 2) + _PIXEL_VARIANCE)

    step_y, step_x = _compute_sampling_steps(std_y, std_x)
    output_shape = (NORMALISED_IMAGE_SIZE, NORMALISED_IMAGE_SIZE)
    output_y, output_x = np.indices(output_shape, dtype=np.float32, sparse=True)
    output_y = output_y - (NORMALISED_IMAGE_SIZE - 1) / 2
    output_x = output_x - (NORMALISED_IMAGE_SIZE - 1) / 2
    rows = centre_y + output_y * step_y
    columns = centre_x + output_x * step_x + slant * output_y * step_y
    return sample_bilinear(images, rows, columns)


def _compute_sampling_steps(std_y: ImageArray, std_x: ImageArray) -> tuple[ImageArray, ImageArray]:
    """Return the input pixels per output pixel along y and x.

    The minor axis is stretched only partly, so that a 1 remains narrow.
    """
    major_std = np.maximum(std_y, std_x)
    minor_std = np.minimum(std_y, std_x)
    output_aspect_ratio = np.sqrt(np.sin(np.pi / 2 * minor_std / major_std))
    major_step = major_std / thresholds.NORMALISED_STD_PIXELS
    minor_step = minor_std / (thresholds.NORMALISED_STD_PIXELS * output_aspect_ratio)
    is_upright = std_y >= std_x
    return np.where(is_upright, major_step, minor_step), np.where(is_upright, minor_step, major_step)


def _dilate_thin_strokes(images: ImageArray, min_stroke_width: float) -> ImageArray:
    """Dilate strokes to `min_stroke_width` pixels. A ballpoint is far thinner than most training sets."""
    perimeters = np.hypot(*np.gradient(images, axis=(1, 2))).sum(axis=(1, 2))
    stroke_widths = 2 * images.sum(axis=(1, 2)) / np.maximum(perimeters, EPSILON)
    return adjust_stroke_width(images, np.maximum(min_stroke_width - stroke_widths, 0))
