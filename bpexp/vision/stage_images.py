"""The output of `read --stages`: an image of each pipeline stage, for diagnosing a wrong result."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.vision.normalisation import normalise_images
from bpexp.vision.pipeline import SegmentationResult
from bpexp.vision.settings import ImageSettings

_DIGIT_COLOURS = ((0.0, 0.45, 0.7), (0.84, 0.37, 0.0), (0.0, 0.62, 0.45))
_DISCARDED_PIXEL_DARKNESS = 0.3
_MONTAGE_COLUMN_COUNT = 20
_MONTAGE_PADDING = (2, 2)
_MONTAGE_ZOOM = 3


class StageImageWriter:
    """Writes `<name>-1-loaded.png` and so on to a directory. A repeated name becomes `<name> (2)`."""

    def __init__(
        self, directory: Path, settings: ImageSettings, validate_path: Callable[[Path], None]
    ) -> None:
        """`validate_path` raises `InputError` for a file that must not be replaced."""
        self._directory = directory
        self._validate_path = validate_path
        self._settings = settings
        self._used_names: set[str] = set()  # casefolded, since Windows ignores case

    def save(self, segmentation: SegmentationResult, name: str) -> None:
        """Write one PNG file for each stage. Raise InputError if the directory is not writable."""
        unique_name = self._reserve_name(name)
        stage_images = _render_stage_images(segmentation, self._settings)
        image_by_path = {
            self._directory / f"{unique_name}-{number}-{stage}.png": image
            for number, (stage, image) in enumerate(stage_images.items(), start=1)
        }
        for path in image_by_path:
            self._validate_path(path)
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            for path, image in image_by_path.items():
                _write_png(path, image)
        except OSError as error:
            raise InputError(
                translate(
                    "No stages were saved in {directory} ({reason}). Give --stages another directory.",
                    directory=self._directory,
                    reason=error.strerror,
                )
            ) from None

    def _reserve_name(self, name: str) -> str:
        unique_name = name
        suffix = 1
        while unique_name.casefold() in self._used_names:
            suffix += 1
            unique_name = f"{name} ({suffix})"
        self._used_names.add(unique_name.casefold())
        return unique_name


def _write_png(path: Path, image: np.ndarray) -> None:
    """Write a greyscale or RGB image whose values range from 0 to 1."""
    pixels = np.round(255 * np.atleast_3d(image)).astype(np.uint8)
    is_rgb = pixels.shape[2] == 3
    Image.fromarray(pixels if is_rgb else pixels[..., 0]).save(path, compress_level=1)


def _render_stage_images(segmentation: SegmentationResult, settings: ImageSettings) -> dict[str, np.ndarray]:
    """Return each stage's image, dark on light. The keys are part of the documented file names."""
    return {
        "loaded": segmentation.source_image,
        "grey": 1 - segmentation.contrast_map / segmentation.contrast_map.max(),
        "binary": ~segmentation.binary_mask,
        "clean": ~segmentation.denoised_mask,
        "level": ~segmentation.deskewed_mask,
        "cut": _render_segmented_digits(segmentation),
        "normalised": 1 - _build_montage(normalise_images(segmentation.digit_images, settings)),
    }


def _render_segmented_digits(segmentation: SegmentationResult) -> np.ndarray:
    """Return an RGB image with adjacent digits in different colours, and discarded pixels in grey."""
    image = np.repeat(1 - _DISCARDED_PIXEL_DARKNESS * segmentation.deskewed_mask[..., None], 3, axis=2)
    for line in segmentation.lines:
        for index, digit in enumerate(line):
            image[digit.y, digit.x] = _DIGIT_COLOURS[index % len(_DIGIT_COLOURS)]
    return image


def _build_montage(images: np.ndarray) -> np.ndarray:
    """Tile (n, height, width) images into one enlarged image."""
    column_count = min(len(images), _MONTAGE_COLUMN_COUNT)
    blank_tile_count = -len(images) % column_count
    tiles = np.pad(images, ((0, blank_tile_count), _MONTAGE_PADDING, _MONTAGE_PADDING))
    rows = [
        np.hstack(list(tiles[start : start + column_count])) for start in range(0, len(tiles), column_count)
    ]
    return np.vstack(rows).repeat(_MONTAGE_ZOOM, axis=0).repeat(_MONTAGE_ZOOM, axis=1)
