from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from bpexp.errors import InputError
from bpexp.vision.loading import load_image
from tests.vision.synthetic_images import Scene, render_scene

TEXT = "20468"


@pytest.mark.parametrize(
    ("mode", "file_name"),
    [
        ("P", "a.bmp"),
        ("1", "a.bmp"),
        ("P", "a.gif"),
        ("CMYK", "a.jpg"),
        ("LA", "a.png"),
        ("L", "a.pgm"),
        ("F", "a.tif"),
        ("RGB", "a.webp"),
        ("RGB", "数字 (1).PNG"),
    ],
)
def test_supported_mode_and_format(read_digits, mode, file_name):
    assert read_digits(render_scene(TEXT).convert(mode), file_name).text == TEXT


def test_permuted_palette_is_applied(read_digits):
    permutation = np.random.default_rng(0).permutation(256).astype(np.uint8)
    grey_levels = np.asarray(render_scene(TEXT, Scene(noise_std=0.03)).convert("L"))
    image = Image.fromarray(permutation[grey_levels])
    image.putpalette(np.argsort(permutation).repeat(3).tolist())
    assert read_digits(image).text == TEXT


def test_16_bit_values_are_not_clipped(read_digits):
    pixels = np.asarray(render_scene(TEXT).convert("L"), dtype=np.uint16) * 200 + 5000
    assert read_digits(Image.fromarray(pixels), "a.png").text == TEXT


@pytest.mark.parametrize("colour", ["black", "white", "red", "yellow"])
def test_digits_only_in_alpha_channel_are_recognised(read_digits, colour):
    alpha = ImageOps.invert(render_scene(TEXT).convert("L"))
    image = Image.new("RGB", alpha.size, colour)
    image.putalpha(alpha)
    assert read_digits(image, "a.png").text == TEXT


@pytest.mark.parametrize(("orientation", "angle"), [(3, 180), (6, 90), (8, 270)])
def test_exif_orientation_is_applied(read_digits, orientation, angle):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    assert read_digits(render_scene(TEXT).rotate(angle, expand=True), "a.jpg", exif=exif).text == TEXT


@pytest.mark.parametrize("file_name", ["a.jpg", "a.bmp"])
def test_large_image_is_downscaled_at_same_aspect_ratio(settings, tmp_path, file_name):
    Image.new("L", (2000, 500)).save(tmp_path / file_name)
    assert load_image(tmp_path / file_name, replace(settings, work_megapixels=0.04)).shape[:2] == (100, 400)


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_oversized_image_is_rejected_from_header(settings, tmp_path, side):
    (tmp_path / "a.pgm").write_bytes(f"P5 {side} {side} 255 ".encode())
    with pytest.raises(InputError) as raised:
        load_image(tmp_path / "a.pgm", settings)
    assert raised.value.args[0].arguments["max_megapixels"] == 120


@pytest.mark.parametrize("suffix", [".bmp", ".gif", ".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("size_fraction", [0, 0.01, 0.5])
def test_truncated_file_is_rejected(settings, tmp_path, suffix, size_fraction):
    path = tmp_path / f"a{suffix}"
    render_scene(TEXT).save(path)
    path.write_bytes(path.read_bytes()[: int(size_fraction * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        load_image(path, settings)


@pytest.mark.parametrize(
    ("file_name", "expected_text"),
    [("text.png", "is not a BMP"), ("missing.png", "no such file"), (".", "directory")],
)
def test_non_image_path_is_rejected(settings, tmp_path, file_name, expected_text):
    (tmp_path / "text.png").write_text("1,2,3")
    with pytest.raises(InputError, match=expected_text):
        load_image(tmp_path / file_name, settings)
