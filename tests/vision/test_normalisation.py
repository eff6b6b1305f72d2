from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from bpexp.vision.normalisation import normalise_images


@pytest.mark.parametrize(
    ("transform", "tolerance"),
    [
        (lambda image: 200 - 150 * image, 1e-5),
        (lambda image: np.pad(image, ((9, 0), (0, 14))), 1e-5),
        (lambda image: ndimage.zoom(image, 3, order=1), 0.04),
        (
            lambda image: ndimage.affine_transform(np.pad(image, 12), [[1, 0], [0.4, 1]], (0, -11), order=1),
            0.04,
        ),
    ],
    ids=["range and polarity", "position", "size", "slant"],
)
def test_normalisation_is_invariant_to_transform(settings, digit_images, transform, tolerance):
    expected = normalise_images(digit_images, settings)
    actual = normalise_images(np.stack([transform(image) for image in digit_images]), settings)
    assert np.abs(actual - expected).mean() < tolerance


def test_thin_stroke_is_dilated(settings):
    radius = np.hypot(*np.indices((60, 60)) - 29.5)
    ring = np.abs(radius - 24)[None] < 0.6
    undilated = normalise_images(ring, replace(settings, min_stroke=0))
    assert normalise_images(ring, settings).sum() > 1.5 * undilated.sum()
