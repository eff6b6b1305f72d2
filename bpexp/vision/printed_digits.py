"""The `printed_digits` data set, rendered from the fonts that are distributed with matplotlib."""

from itertools import product
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bpexp.common.arrays import BoolArray, IntArray
from bpexp.vision import thresholds
from bpexp.vision.image_operations import ImageArray, resize_image
from bpexp.vision.normalisation import centre_on_canvas
from bpexp.vision.thresholds import GLYPH_IMAGE_SIZE_PIXELS

_ASCII_FONT_NAMES = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSans-Oblique",
    "DejaVuSansMono",
    "DejaVuSansMono-Bold",
    "DejaVuSerif",
    "DejaVuSerif-Bold",
    "DejaVuSerif-Italic",
    "STIXGeneral",
    "STIXGeneralBol",
    "STIXGeneralItalic",
    "STIXGeneralBolIta",
    "cmr10",
    "cmb10",
    "cmss10",
    "cmtt10",
)
_MATH_SANS_FONTS = (("STIXGeneral", 0x1D7E2), ("STIXGeneralBol", 0x1D7EC))
# Each font's file stem and its code point for 0. STIX's mathematical sans-serif digits are the closest to
# Arial and Helvetica, so they are included twice.
_FONTS = (*((name, ord("0")) for name in _ASCII_FONT_NAMES), *_MATH_SANS_FONTS, *_MATH_SANS_FONTS)


def render_printed_digits(canvas_size: int) -> tuple[ImageArray, IntArray]:
    """Return (n, canvas_size, canvas_size) images and their digits. The result is deterministic."""
    rng = np.random.default_rng(thresholds.PRINTED_DIGITS_SEED)
    font_directory = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
    images = []
    for font_name, zero_code_point in _FONTS:
        font = ImageFont.truetype(
            font_directory / f"{font_name}.ttf",
            thresholds.FONT_SIZE_PIXELS,
            layout_engine=ImageFont.Layout.BASIC,
        )
        for sample_index, digit in product(range(thresholds.SAMPLES_PER_FONT_AND_DIGIT), range(10)):
            if digit == 1 and sample_index % 2 == 1:
                glyph = _draw_one_without_serif(rng)
            else:
                glyph = _draw_glyph(chr(zero_code_point + digit), font, rng)
            images.append(centre_on_canvas(_simulate_printing(glyph, rng), canvas_size))
    return np.stack(images), np.arange(len(images)) % 10


def _draw_glyph(character: str, font: ImageFont.FreeTypeFont, rng: np.random.Generator) -> Image.Image:
    """Draw `character` in white on black, at a random weight."""
    image = Image.new("L", (GLYPH_IMAGE_SIZE_PIXELS, GLYPH_IMAGE_SIZE_PIXELS))
    outline_width = int(rng.choice(thresholds.GLYPH_OUTLINE_WIDTHS_PIXELS))
    position = (GLYPH_IMAGE_SIZE_PIXELS / 2, GLYPH_IMAGE_SIZE_PIXELS * thresholds.GLYPH_BASELINE_FRACTION)
    ImageDraw.Draw(image).text(
        position, character, fill=255, font=font, anchor="ms", stroke_width=outline_width
    )
    return image


def _draw_one_without_serif(rng: np.random.Generator) -> Image.Image:
    """Draw a 1 as a stem with an optional flag. Many fonts have that form, but few of matplotlib's do."""
    left = GLYPH_IMAGE_SIZE_PIXELS / 2
    top = GLYPH_IMAGE_SIZE_PIXELS * thresholds.PLAIN_ONE_TOP_FRACTION
    height = GLYPH_IMAGE_SIZE_PIXELS * thresholds.PLAIN_ONE_HEIGHT_FRACTION
    stem_width = rng.uniform(*thresholds.PLAIN_ONE_STEM_WIDTH_RANGE) * height
    flag_length = max(rng.uniform(*thresholds.PLAIN_ONE_FLAG_LENGTH_RANGE), 0) * height
    tip_x = left - flag_length
    tip_y = top + flag_length * rng.uniform(0, 1)
    flag_thickness = stem_width * rng.uniform(*thresholds.PLAIN_ONE_FLAG_THICKNESS_RANGE)

    image = Image.new("L", (GLYPH_IMAGE_SIZE_PIXELS, GLYPH_IMAGE_SIZE_PIXELS))
    draw = ImageDraw.Draw(image)
    draw.rectangle((left, top, left + stem_width, top + height), fill=255)
    flag = [(left, top), (tip_x, tip_y), (tip_x, tip_y + flag_thickness), (left, top + flag_thickness)]
    draw.polygon(flag, fill=255)
    return image


def _simulate_printing(glyph: Image.Image, rng: np.random.Generator) -> BoolArray:
    """Binarise `glyph` at a random rotation, resolution, aspect ratio and threshold."""
    rotated = glyph.rotate(rng.uniform(*thresholds.PRINT_ROTATION_RANGE_DEGREES), Image.Resampling.BILINEAR)
    height = rng.uniform(*thresholds.PRINT_SCALE_RANGE) * GLYPH_IMAGE_SIZE_PIXELS
    min_aspect_ratio, max_aspect_ratio = thresholds.PRINT_ASPECT_RANGE
    width = height * np.exp(rng.uniform(np.log(min_aspect_ratio), np.log(max_aspect_ratio)))
    resized = resize_image(np.asarray(rotated), round(height), round(width))
    return resized > rng.uniform(*thresholds.PRINT_THRESHOLD_RANGE) * resized.max()
