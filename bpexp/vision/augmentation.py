"""Data augmentation: extra training images, made by small random distortions of the real ones."""

import numpy as np

from bpexp.vision import thresholds
from bpexp.vision.image_operations import (
    ImageArray,
    adjust_stroke_width,
    iter_batch_slices,
    reshape_for_broadcast,
    sample_bilinear,
)
from bpexp.vision.normalisation import normalise_intensity
from bpexp.vision.settings import ImageSettings


def augment_images(images: np.ndarray, copy_count: int, seed: int, settings: ImageSettings) -> ImageArray:
    """Return distorted, padded copies of `images`, shaped (copy_count, n, padded height, padded width).

    Each copy has a separate random stream, so a larger `copy_count` does not change the earlier copies.
    """
    padded_shape = _normalise_and_pad(np.zeros((1, *images.shape[1:]))).shape[1:]
    copies = np.empty((copy_count, len(images), *padded_shape), dtype=np.float32)
    if copy_count == 0:
        return copies
    rngs = [np.random.default_rng([seed, copy_index]) for copy_index in range(copy_count)]
    for batch in iter_batch_slices(images):
        padded_images = _normalise_and_pad(images[batch])
        for copy_index, rng in enumerate(rngs):
            copies[copy_index, batch] = apply_random_distortion(padded_images, rng, settings)
    return copies


def apply_random_distortion(
    images: ImageArray, rng: np.random.Generator, settings: ImageSettings
) -> ImageArray:
    """Apply a random rotation, elastic displacement and change of stroke width to each image.

    The displacement is elastic because normalisation would undo a translation.
    """
    image_count, height, width = images.shape
    longer_side = max(height, width)
    grid_size = thresholds.DISPLACEMENT_GRID_SIZE
    # For each image: the angle, the stroke change, then the y and x displacement of each control point.
    samples = rng.uniform(-1, 1, (image_count, 2 + 2 * grid_size**2)).astype(np.float32)
    angle = reshape_for_broadcast(np.radians(settings.virtual_turn) * samples[:, 0])
    width_changes = settings.virtual_stroke * longer_side * samples[:, 1]
    max_displacement = settings.virtual_shift * longer_side
    control_points = samples[:, 2:].reshape(image_count, 2, grid_size, grid_size) * max_displacement
    displacement = _build_interpolation_matrix(height) @ control_points @ _build_interpolation_matrix(width).T

    centre_y = (height - 1) / 2
    centre_x = (width - 1) / 2
    y, x = np.indices((height, width), dtype=np.float32, sparse=True)
    y = y - centre_y
    x = x - centre_x
    rows = centre_y + np.cos(angle) * y - np.sin(angle) * x + displacement[:, 0]
    columns = centre_x + np.sin(angle) * y + np.cos(angle) * x + displacement[:, 1]
    return adjust_stroke_width(sample_bilinear(images, rows, columns), width_changes)


def _normalise_and_pad(images: np.ndarray) -> ImageArray:
    normalised = normalise_intensity(images)
    margin = 1 + max(normalised.shape[1:]) // thresholds.AUGMENTATION_MARGIN_DIVISOR
    return np.pad(normalised, ((0, 0), (margin, margin), (margin, margin)))


def _build_interpolation_matrix(length: int) -> ImageArray:
    """Return (length, grid size) weights that interpolate linearly between the control points."""
    grid_size = thresholds.DISPLACEMENT_GRID_SIZE
    positions = np.linspace(0, grid_size - 1, length, dtype=np.float32)[:, None]
    return np.maximum(1 - np.abs(positions - np.arange(grid_size, dtype=np.float32)), 0)
