"""Pairwise distances and principal axes, as matrix products. NumPy's direct routines are far slower."""

from collections.abc import Iterator

import numpy as np

from bpexp.common.arrays import FloatArray

_DISTANCES_PER_BATCH = 2**16  # so that a batch stays in the processor's cache
_MIN_BATCH_SIZE = 16  # each batch reads all the reference points


class ReferencePoints:
    """Fixed points, (references, coordinates), to which squared Euclidean distances are measured.

    The rounding error is relative to the squared norms, so the coordinates should be centred.
    """

    def __init__(self, points: FloatArray) -> None:
        # |a − b|² is the dot product of (a, |a|², 1) and (−2b, 1, |b|²).
        self._factors = np.vstack([-2 * points.T, np.ones(len(points)), _compute_squared_norms(points)])

    def compute_squared_distances(self, points: FloatArray) -> FloatArray:
        """Return the squared distances from `points`: (points, references)."""
        factors = np.column_stack([points, _compute_squared_norms(points), np.ones(len(points))])
        squared_distances = factors @ self._factors
        return np.abs(squared_distances, out=squared_distances)  # rounding can make 0 negative

    def iter_batches(self, point_count: int) -> Iterator[slice]:
        """Yield slices of `point_count` points, each with few enough distances to compute at once."""
        batch_size = max(_DISTANCES_PER_BATCH // self._factors.shape[1], _MIN_BATCH_SIZE)
        return (slice(start, start + batch_size) for start in range(0, point_count, batch_size))


def compute_principal_axes(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the squared singular values of `x` in descending order, and its right singular vectors as rows.

    They come from the smaller Gram matrix. If `x` has more columns than rows, the vector of a singular value
    that rounding cannot tell from 0 is all zeros.
    """
    is_wide = x.shape[1] > len(x)
    eigenvalues, eigenvectors = np.linalg.eigh(x @ x.T if is_wide else x.T @ x)
    eigenvalues = np.maximum(eigenvalues[::-1], 0)
    axes = np.ascontiguousarray(eigenvectors.T[::-1])
    if not is_wide:
        return eigenvalues, axes
    is_resolved = eigenvalues > np.finfo(float).eps * len(x) * eigenvalues.max(initial=0)
    singular_values = np.sqrt(np.where(is_resolved, eigenvalues, np.inf))
    return eigenvalues * is_resolved, axes @ x / singular_values[:, None]


def _compute_squared_norms(points: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->i", points, points)
