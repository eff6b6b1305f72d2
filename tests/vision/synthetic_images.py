"""Synthetic scans and photos of a row of digits."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

DESK_COLOUR = (0.25, 0.18, 0.1)


@dataclass(frozen=True)
class Scene:
    """The layout and the degradations of an image. Lengths other than `height` are fractions of it."""

    height: int = 48  # of a digit, in pixels
    gap: float = 0.25  # between digits; they overlap if it is negative
    margin: float = 0.8
    skew: float = 0  # in degrees; the digits rotate with the line
    baseline_step: float = 0  # each digit's offset below the previous one; the digits stay upright
    size_variation: float = 0  # the maximum reduction of a digit's height
    background: tuple = (1, 1, 1)
    foregrounds: tuple = ((0, 0, 0),)  # the digits cycle through these colours
    vignetting: float = 0  # the fraction of light lost at the darkest point
    shadow: float = 0  # the fraction of light lost beyond a sharp edge
    noise_std: float = 0
    blur: float = 0
    speck_count: int = 0
    spray_count: int = 0  # Gaussian clouds of dots
    scratch_width: float = 0  # of a blank line across each digit
    has_desk: bool = False  # a dark surround
    has_frame: bool = False
    ruled_line_contrast: float = 0


def render_glyphs(text, font=None):
    """Yield a tightly cropped, white-on-black image of each character.

    The default is Pillow's font, which `printed_digits` does not use.
    """
    font = font or ImageFont.load_default(120)
    for character in text:
        image = Image.new("L", (240, 240))
        ImageDraw.Draw(image).text((40, 20), character, fill=255, font=font)
        yield image.crop(image.getbbox())


def render_scene(digits, scene=None, seed=0):
    """Return an RGB image of `digits`, which is a string or a sequence of white-on-black images."""
    scene = scene or Scene()
    rng = np.random.default_rng(seed)
    glyphs = list(render_glyphs(digits) if isinstance(digits, str) else digits)
    alpha_layers = _build_alpha_layers(glyphs, scene, rng)
    shape = alpha_layers[0].shape
    image = np.ones((*shape, 3), dtype=np.float32) * np.float32(scene.background)
    if scene.ruled_line_contrast:
        rows = np.arange(shape[0]) + rng.integers(scene.height)
        is_ruled_row = rows % int(1.3 * scene.height) < max(scene.height / 40, 1)
        image[is_ruled_row] *= 1 - scene.ruled_line_contrast
    for alpha, colour in zip(alpha_layers, scene.foregrounds, strict=True):
        image += alpha[..., None] * (np.float32(colour) - image)
    _add_specks_and_spray(image, scene, rng)
    if scene.has_frame:
        _add_frame(image, scene)
    if scene.has_desk:
        _add_desk(image, scene, rng)
    image *= _sample_illumination(shape, scene, rng)[..., None]
    image = ndimage.gaussian_filter(image, scene.blur * scene.height, axes=(0, 1))
    image += scene.noise_std * rng.standard_normal(image.shape, dtype=np.float32)
    return Image.fromarray(np.round(255 * image.clip(0, 1)).astype(np.uint8))


def _build_alpha_layers(glyphs, scene, rng):
    """Lay out `glyphs`, and return each foreground colour's coverage of each pixel, from 0 to 1."""
    max_offset = int(abs(scene.baseline_step) * scene.height * len(glyphs))
    layer_height = scene.height + 2 * max_offset
    layer_width = int(scene.height * (2 + scene.gap) * len(glyphs))
    layers = np.zeros((len(scene.foregrounds), layer_height, layer_width), np.uint8)
    left = 0
    for index, glyph in enumerate(glyphs):
        height = round(scene.height * (1 - scene.size_variation * rng.random()))
        width = max(round(glyph.width * height / max(glyph.size)), 1)
        alpha = np.array(glyph.resize((width, height), Image.Resampling.BILINEAR))
        scratch_top = int(rng.uniform(0.25, 0.7) * height)
        alpha[scratch_top : scratch_top + round(scene.scratch_width * scene.height)] = 0
        top = max_offset + int(scene.baseline_step * scene.height * index)
        top += rng.integers(scene.height - height + 1)
        region = layers[index % len(layers), top : top + height, left : left + width]
        np.maximum(region, alpha, out=region)
        left += max(width + round(scene.gap * scene.height), width // 2)
    rotated_layers = [
        Image.fromarray(layer).rotate(-scene.skew, Image.Resampling.BILINEAR, expand=True) for layer in layers
    ]
    (bounding_box,) = ndimage.find_objects(np.any(rotated_layers, axis=0).astype(np.uint8))
    margin = int(scene.margin * scene.height)
    return [np.pad(np.asarray(layer)[bounding_box] / np.float32(255), margin) for layer in rotated_layers]


def _add_specks_and_spray(image, scene, rng):
    max_indices = np.array(image.shape[:2]) - 1
    for y, x in rng.integers(0, max_indices, (scene.speck_count, 2)):
        height, width = 1 + rng.integers(0, max(scene.height // 16, 1), 2)
        image[y : y + height, x : x + width] = scene.foregrounds[0]
    for centre in rng.integers(0, max_indices, (scene.spray_count, 2)):
        offsets = rng.normal(0, scene.height / 8, (scene.height**2 // 25, 2))
        y, x = np.clip(centre + offsets, 0, max_indices).astype(int).T
        image[y, x] = rng.integers(0, 2, 3) * 0.8


def _add_frame(image, scene):
    inset = scene.height // 3
    thickness = max(scene.height // 16, 1)
    _fill_borders(image[inset:-inset, inset:-inset], [thickness] * 4, scene.foregrounds[0])


def _add_desk(image, scene, rng):
    widths = (rng.uniform(0, 0.7, 4) * scene.margin * scene.height).astype(int) + 1
    _fill_borders(image, widths, DESK_COLOUR)


def _fill_borders(image, widths, colour):
    top, bottom, left, right = widths
    for border in (image[:top], image[-bottom:], image[:, :left], image[:, -right:]):
        border[...] = colour


def _sample_illumination(shape, scene, rng):
    """Return the fraction of light at each pixel, for a random light position and shadow edge."""
    y = np.linspace(0, 1, shape[0])[:, None]
    x = np.linspace(0, 1, shape[1])
    light_y, light_x, edge_x, edge_tilt = rng.random(4)
    squared_distance = (y - light_y) ** 2 + (x - light_x) ** 2
    shadow_mask = np.clip((x - edge_x + (edge_tilt - 0.5) * y) * 40, 0, 1)
    vignette = 1 - scene.vignetting * squared_distance / squared_distance.max()
    return vignette * (1 - scene.shadow * shadow_mask)
