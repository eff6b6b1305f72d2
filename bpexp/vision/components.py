"""Connected components of a binary image, and their measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from bpexp.common.arrays import BoolArray, IntArray


@dataclass(frozen=True, eq=False)
class ConnectedComponent:
    """A set of foreground pixels, by their image coordinates. After `|` it need not be connected."""

    y: IntArray
    x: IntArray

    def __or__(self, other: ConnectedComponent) -> ConnectedComponent:
        return ConnectedComponent(np.concatenate([self.y, other.y]), np.concatenate([self.x, other.x]))

    def select_pixels(self, is_selected: BoolArray) -> ConnectedComponent:
        return ConnectedComponent(self.y[is_selected], self.x[is_selected])

    @property
    def area(self) -> int:
        return len(self.y)

    @cached_property
    def top(self) -> int:
        return int(self.y.min())

    @cached_property
    def left(self) -> int:
        return int(self.x.min())

    @cached_property
    def bottom(self) -> int:
        """One past the last row."""
        return int(self.y.max()) + 1

    @cached_property
    def right(self) -> int:
        """One past the last column."""
        return int(self.x.max()) + 1

    @cached_property
    def height(self) -> int:
        return self.bottom - self.top

    @cached_property
    def width(self) -> int:
        return self.right - self.left

    @property
    def max_extent(self) -> int:
        return max(self.height, self.width)

    @property
    def centre_y(self) -> float:
        """The vertical centre of the bounding box."""
        return self.top + self.height / 2

    @property
    def centre_x(self) -> float:
        """The horizontal centre of the bounding box."""
        return self.left + self.width / 2

    @cached_property
    def mask(self) -> BoolArray:
        """The pixels as a binary image, cropped to the bounding box."""
        mask = np.zeros((self.height, self.width), dtype=bool)
        mask[self.y - self.top, self.x - self.left] = True
        return mask

    @cached_property
    def boundary_pixels(self) -> IntArray:
        """The (y, x) image coordinates of the outline, shaped (n, 2)."""
        return np.argwhere(self.mask & ~ndimage.binary_erosion(self.mask)) + np.array([self.top, self.left])

    @cached_property
    def stroke_width(self) -> float:
        return estimate_stroke_width(self.mask)

    @property
    def stroke_length(self) -> float:
        """The length of the pen's path, in pixels."""
        return self.area / self.stroke_width

    @cached_property
    def slant(self) -> float:
        """The least-squares slope of x on y: columns to the right per row down."""
        centred_y = self.y - self.y.mean()
        return float((centred_y * self.x).sum() / max((centred_y**2).sum(), 1))

    def compute_horizontal_span(self, slant: float) -> tuple[float, float]:
        """Return the left and right edges after shearing away `slant`."""
        sheared_x = self.x - slant * self.y
        return float(sheared_x.min()), float(sheared_x.max()) + 1


def label_components(mask: BoolArray) -> tuple[np.ndarray, int]:
    """Return the label image of the 8-connected components of `mask`, and their count. Background is 0."""
    labels, component_count = ndimage.label(mask, np.ones((3, 3)))
    return labels, component_count


def find_components(mask: BoolArray, min_area: int = 1) -> list[ConnectedComponent]:
    """Return the 8-connected components of `mask` that have at least `min_area` pixels."""
    labels, _ = label_components(mask)
    is_too_small = np.bincount(labels.ravel()) < min_area
    labels[is_too_small[labels]] = 0
    return [ConnectedComponent(y, x) for y, x in ndimage.value_indices(labels, ignore_value=0).values()]


def draw_component_mask(components: list[ConnectedComponent], shape: tuple[int, ...]) -> BoolArray:
    """Return a binary image of `shape` in which the pixels of `components` are set."""
    mask = np.zeros(shape, dtype=bool)
    for component in components:
        mask[component.y, component.x] = True
    return mask


def estimate_stroke_width(mask: BoolArray) -> float:
    """Return twice the area over the perimeter. Counting pixel edges overstates that by 4/π on average."""
    padded = np.pad(mask, 1)
    edge_count = np.count_nonzero(padded[1:] != padded[:-1])
    edge_count += np.count_nonzero(padded[:, 1:] != padded[:, :-1])
    return float(2 * np.count_nonzero(mask) / max(edge_count * np.pi / 4, 1))


def compute_median_height(components: list[ConnectedComponent]) -> float:
    return compute_weighted_median(components, [component.height for component in components])


def compute_median_stroke_width(components: list[ConnectedComponent]) -> float:
    return compute_weighted_median(components, [component.stroke_width for component in components])


def compute_weighted_median(components: list[ConnectedComponent], values: Sequence[float]) -> float:
    """Return the median of one value per component. Long, upright ones weigh more, so noise counts little."""
    weights = [
        component.area * component.height / component.max_extent / component.stroke_width**0.5
        for component in components
    ]
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
