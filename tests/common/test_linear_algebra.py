"""The quick array routines against the NumPy and SciPy functions that they replace."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bpexp.common.arrays import compute_quantile
from bpexp.common.linear_algebra import ReferencePoints, compute_principal_axes


def test_batches_of_squared_distances_match_cdist_and_are_never_negative():
    points = np.random.default_rng(0).normal(size=(500, 4))
    references = ReferencePoints(points)
    batches = [references.compute_squared_distances(points[batch]) for batch in references.iter_batches(500)]
    assert len(batches) > 1
    assert np.vstack(batches).min() >= 0
    np.testing.assert_allclose(np.vstack(batches), cdist(points, points, "sqeuclidean"), atol=1e-12)


@pytest.mark.parametrize("shape", [(30, 5), (5, 30), (6, 6), (1, 4), (4, 0)])
def test_principal_axes_match_the_singular_value_decomposition(shape):
    x = np.random.default_rng(0).normal(size=shape)
    x -= x.mean(axis=0)  # a wide matrix then has a singular value of 0
    sums_of_squares, axes = compute_principal_axes(x)
    np.testing.assert_allclose(sums_of_squares, np.linalg.svd(x, compute_uv=False) ** 2, atol=1e-10)
    np.testing.assert_allclose(axes.T * sums_of_squares @ axes, x.T @ x, atol=1e-10)
    np.testing.assert_allclose(axes @ axes.T @ axes, axes, atol=1e-10)


@pytest.mark.parametrize("values", [[2.0], [3.0, 1.0], [5.0, -1.0, 2.0, 2.0, 9.0], [1.0, np.nan, 2.0]])
@pytest.mark.parametrize("fraction", [0, 0.25, 0.5, 0.9, 1])
def test_quantile_matches_numpy(values, fraction):
    np.testing.assert_allclose(compute_quantile(np.array(values), fraction), np.quantile(values, fraction))
