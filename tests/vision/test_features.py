from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bpexp.vision.features import extract_image_features
from bpexp.vision.settings import FeatureKind
from bpexp.vision.thresholds import NORMALISED_IMAGE_SIZE

FEATURE_KINDS = get_args(FeatureKind)
PIXEL_VALUES = st.floats(-1e6, 1e6) | st.just(np.nan)
IMAGE_STACKS = arrays(float, array_shapes(min_dims=3, max_dims=3, max_side=9), elements=PIXEL_VALUES)


@pytest.mark.parametrize(
    ("kind", "feature_count"), [("gradients", 8 * 5 * 5), ("pixels", 14 * 14), ("zones", 7 * 7)]
)
def test_feature_matrix_shape(settings, digit_images, kind, feature_count):
    assert extract_image_features(digit_images, kind, settings).shape == (10, feature_count)
    assert extract_image_features(digit_images[:0], kind, settings).shape == (0, feature_count)


@given(IMAGE_STACKS, st.sampled_from(FEATURE_KINDS))
def test_features_are_finite_for_any_pixels(settings, images, kind):
    assert np.isfinite(extract_image_features(images, kind, settings)).all()


@pytest.mark.parametrize("kind", FEATURE_KINDS)
def test_features_are_independent_of_batch(settings, printed_digits, kind):
    images, _ = printed_digits
    batch_features = extract_image_features(images[:300], kind, settings)
    for index in (0, 17, 299):
        (features,) = extract_image_features(images[index : index + 1], kind, settings)
        assert np.array_equal(batch_features[index], features)


def test_vertical_bar_has_horizontal_gradients(settings):
    bar = np.zeros((1, NORMALISED_IMAGE_SIZE, NORMALISED_IMAGE_SIZE))
    bar[:, 4:24, 13:15] = 1
    features = extract_image_features(bar, "gradients", settings)
    energy_by_direction = (features.reshape(8, -1) ** 2).sum(axis=1)
    assert energy_by_direction[0] == pytest.approx(energy_by_direction[4], rel=1e-3)
    assert set(np.argsort(energy_by_direction)[-2:]) == {0, 4}
