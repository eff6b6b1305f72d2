"""Basic image operations. Those on a stack, shaped (n, height, width), treat each image independently."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

ImageArray = NDArray[np.float32]

EPSILON = 1e-6  # the lower bound of a denominator that may be 0

_BATCH_PIXEL_COUNT = 200_000  # keeps temporary arrays in the CPU cache
_MIN_PIXELS_PER_IMAGE = 28 * 28  # normalisation upscales a smaller image to this


def iter_batch_slices(images: np.ndarray) -> Iterator[slice]:
    """Yield slices that split a stack into cache-sized batches."""
    image_count, height, width = images.shape
    batch_size = max(1, _BATCH_PIXEL_COUNT // max(height * width, _MIN_PIXELS_PER_IMAGE))
    for start in range(0, image_count, batch_size):
        yield slice(start, start + batch_size)


def reshape_for_broadcast(values: np.ndarray) -> ImageArray:
    """Reshape one value per image from (n,) to (n, 1, 1)."""
    return values.astype(np.float32)[:, None, None]


def sample_bilinear(images: ImageArray, rows: np.ndarray, columns: np.ndarray) -> ImageArray:
    """Interpolate each image at fractional coordinates. Outside an image the value is 0.

    `rows` and `columns` broadcast to the result's shape, (n, output height, output width).
    """
    image_count, height, width = images.shape
    pixels = np.pad(images, ((0, 0), (1, 2), (1, 2))).ravel()
    padded_height = height + 3
    padded_width = width + 3
    rows = np.clip(rows + 1, 0, height + 1)
    columns = np.clip(columns + 1, 0, width + 1)
    top = np.floor(rows)
    left = np.floor(columns)
    row_fraction = rows - top
    column_fraction = columns - left

    stacked_row = np.arange(image_count)[:, None, None] * padded_height + top.astype(np.intp)
    upper_index = stacked_row * padded_width + left.astype(np.intp)
    lower_index = upper_index + padded_width
    upper = pixels[upper_index] * (1 - column_fraction) + pixels[upper_index + 1] * column_fraction
    lower = pixels[lower_index] * (1 - column_fraction) + pixels[lower_index + 1] * column_fraction
    return (upper * (1 - row_fraction) + lower * row_fraction).astype(np.float32, copy=False)


def adjust_stroke_width(images: ImageArray, width_changes: np.ndarray) -> ImageArray:
    """Dilate each image's strokes by its entry of `width_changes`, in pixels, or erode them if negative."""
    sign = reshape_for_broadcast(np.where(width_changes < 0, -1, 1))
    radius = reshape_for_broadcast(np.abs(width_changes) / 2)
    signed = images * sign  # erosion is the dilation of the negated image
    for step in range(int(np.ceil(radius.max(initial=0)))):
        padded = np.pad(signed, ((0, 0), (1, 1), (1, 1)))
        neighbours = (padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:])
        dilated = np.maximum.reduce((signed, *neighbours))
        signed = signed + np.clip(radius - step, 0, 1) * (dilated - signed)
    return signed * sign


def resize_image(image: np.ndarray, height: int, width: int) -> ImageArray:
    """Resize one single-channel image. Downscaling is antialiased, so that no thin stroke is lost."""
    pillow_image = Image.fromarray(image.astype(np.float32))
    return np.asarray(pillow_image.resize((max(width, 1), max(height, 1)), Image.Resampling.BILINEAR))


def rescale_image(image: np.ndarray, scale: float) -> ImageArray:
    """Resize one single-channel image by the factor `scale`."""
    height, width = image.shape
    return resize_image(image, round(height * scale), round(width * scale))
