"""Decoding of image files."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from bpexp.common.source_files import record_source_file
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.vision import thresholds
from bpexp.vision.image_operations import EPSILON, ImageArray
from bpexp.vision.settings import ImageSettings

# An allowlist, because Pillow would otherwise pass a PostScript file to Ghostscript, whatever its suffix.
_ALLOWED_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")


def load_image(path: Path, settings: ImageSettings) -> ImageArray:
    """Return an image as (height, width, channels) values from 0 to 1.

    It is opaque, follows the EXIF orientation, and has at most `settings.work_megapixels`. The message of an
    InputError omits `path`, which the caller puts before it.
    """
    if path.is_dir():
        raise InputError(translate("It is a directory, not an image."))
    if not path.is_file():
        raise InputError(translate("There is no such file."))
    record_source_file(path)
    too_large_error = InputError(
        translate(
            "It has over {max_megapixels:g} megapixels. Crop it or shrink it.",
            max_megapixels=settings.max_megapixels,
        )
    )
    try:
        # Pillow warns about the size, which is checked here, and about damaged metadata.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_ALLOWED_FORMATS) as image:
            if image.width * image.height > settings.max_megapixels * 1e6:
                raise too_large_error
            return _decode_image(image, max_pixel_count=settings.work_megapixels * 1e6)
    except InputError:  # a ValueError, which must not be reported as damage below
        raise
    except Image.DecompressionBombError:
        raise too_large_error from None
    except PermissionError:
        raise InputError(translate("There is no permission to read it.")) from None
    except OSError, ValueError, SyntaxError, EOFError:
        raise InputError(
            translate("It is damaged, or is not a BMP, GIF, JPEG, PGM, PNG, TIFF or WebP image.")
        ) from None


def _decode_image(image: Image.Image, max_pixel_count: float) -> ImageArray:
    # A JPEG decodes several times faster at a reduced size.
    image.draft(None, _compute_reduced_size(image, max_pixel_count))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # a high bit depth, which conversion to RGB would clip at 255
        mode = "F"
    elif image.has_transparency_data:
        mode = "RGBA"
    else:
        mode = "RGB"
    resized = image.convert(mode).resize(
        _compute_reduced_size(image, max_pixel_count), Image.Resampling.BILINEAR
    )
    pixels = np.nan_to_num(np.atleast_3d(np.asarray(resized, dtype=np.float32)))
    white_level = max(float(pixels.max()), EPSILON) if mode == "F" else 255
    pixels = np.clip(pixels / white_level, 0, 1)
    return _flatten_alpha(pixels) if mode == "RGBA" else pixels


def _compute_reduced_size(image: Image.Image, max_pixel_count: float) -> tuple[int, int]:
    """Return the (width, height) of `image` when downscaled, if necessary, to `max_pixel_count`."""
    scale = min((max_pixel_count / (image.width * image.height)) ** 0.5, 1)
    return max(round(image.width * scale), 1), max(round(image.height * scale), 1)


def _flatten_alpha(rgba: ImageArray) -> ImageArray:
    """Composite `rgba` on white, or on black if it is a light foreground on a transparent background."""
    rgb = rgba[..., :3]
    alpha = rgba[..., 3:]
    premultiplied = rgb * alpha
    has_light_foreground = (
        alpha.mean() < thresholds.MAX_SPARSE_MEAN_ALPHA
        and premultiplied.sum() > thresholds.MIN_LIGHT_FOREGROUND_BRIGHTNESS * 3 * alpha.sum()
    )
    return premultiplied if has_light_foreground else premultiplied + (1 - alpha)
