"""Feature extraction: a network's inputs for images of single digits."""

import numpy as np
from scipy import ndimage

from bpexp.common.arrays import FloatArray
from bpexp.vision import thresholds
from bpexp.vision.image_operations import EPSILON, ImageArray, iter_batch_slices
from bpexp.vision.normalisation import normalise_images
from bpexp.vision.settings import FeatureKind, ImageSettings
from bpexp.vision.thresholds import NORMALISED_IMAGE_SIZE

_SOBEL_SMOOTHING_KERNEL = (1, 2, 1)


def extract_image_features(images: np.ndarray, kind: FeatureKind, settings: ImageSettings) -> FloatArray:
    """Return the (n, features) matrix of (n, height, width) images. Each row depends on one image only."""
    if not len(images):
        blank_image = np.zeros((1, NORMALISED_IMAGE_SIZE, NORMALISED_IMAGE_SIZE))
        return extract_image_features(blank_image, kind, settings)[:0]  # no rows, but the right columns
    extract_features = {
        "gradients": _extract_gradient_features,
        "pixels": _extract_pixel_features,
        "zones": _extract_zone_features,
    }[kind]
    batches = [
        extract_features(normalise_images(images[batch], settings), settings)
        for batch in iter_batch_slices(images)
    ]
    return np.concatenate(batches, dtype=np.float64).reshape(len(images), -1)


def _extract_pixel_features(images: ImageArray, settings: ImageSettings) -> ImageArray:
    """Return the mean intensity of each grid cell."""
    return _pool_images(images, _build_average_pooling_matrix(settings.pixel_grid))


def _extract_zone_features(images: ImageArray, settings: ImageSettings) -> ImageArray:
    """Return the fraction of each grid cell that is foreground."""
    foreground = (images > thresholds.ZONE_FOREGROUND_THRESHOLD).astype(np.float32)
    return _pool_images(foreground, _build_average_pooling_matrix(settings.zone_grid))


def _extract_gradient_features(images: ImageArray, settings: ImageSettings) -> ImageArray:
    """Return histograms of oriented Sobel gradients, shaped (n, directions, grid, grid)."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)))
    difference_y = padded[:, 2:] - padded[:, :-2]
    difference_x = padded[:, :, 2:] - padded[:, :, :-2]
    gradient_y = ndimage.correlate1d(difference_y, _SOBEL_SMOOTHING_KERNEL, axis=2)[:, :, 1:-1]
    gradient_x = ndimage.correlate1d(difference_x, _SOBEL_SMOOTHING_KERNEL, axis=1)[:, 1:-1]
    magnitude = np.sqrt(gradient_y**2 + gradient_x**2)
    bin_count = settings.directions
    orientation = np.arctan2(gradient_y, gradient_x) * np.float32(bin_count / (2 * np.pi))  # in bins

    pooling_matrix = _build_gaussian_pooling_matrix(settings.gradient_grid)
    pooled_bins = []
    for bin_index in range(bin_count):  # each gradient is split between its two nearest bins
        offset = np.abs(orientation - bin_index)
        circular_distance = np.minimum(offset, np.abs(bin_count - offset))
        weight = np.maximum(1 - circular_distance, 0)
        pooled_bins.append(_pool_images(magnitude * weight, pooling_matrix))
    histograms = np.stack(pooled_bins, axis=1)
    # The square root evens out the variances of strong and weak features.
    return np.sqrt(histograms / np.maximum(histograms.sum(axis=(1, 2, 3), keepdims=True), EPSILON))


def _pool_images(images: ImageArray, pooling_matrix: ImageArray) -> ImageArray:
    """Apply the (cells, image size) `pooling_matrix` along both axes of each image."""
    return pooling_matrix @ images @ pooling_matrix.T


def _build_average_pooling_matrix(cell_count: int) -> ImageArray:
    """Return (cell_count, image size) weights that average over equal, disjoint spans."""
    edges = np.linspace(0, NORMALISED_IMAGE_SIZE, cell_count + 1)[:, None]
    coverage = np.clip(edges - np.arange(NORMALISED_IMAGE_SIZE), 0, 1)
    return (np.diff(coverage, axis=0) * cell_count / NORMALISED_IMAGE_SIZE).astype(np.float32)


def _build_gaussian_pooling_matrix(cell_count: int) -> ImageArray:
    """Return (cell_count, image size) overlapping weights, so that features vary smoothly with position."""
    pitch = (NORMALISED_IMAGE_SIZE - 2 * thresholds.GRADIENT_GRID_MARGIN_PIXELS) / cell_count
    centres = (NORMALISED_IMAGE_SIZE - 1) / 2 + pitch * (
        np.arange(cell_count)[:, None] - (cell_count - 1) / 2
    )
    sigma = thresholds.GRADIENT_CELL_SIGMA_FRACTION * pitch
    return np.exp(-0.5 * ((np.arange(NORMALISED_IMAGE_SIZE) - centres) / sigma) ** 2).astype(np.float32)
