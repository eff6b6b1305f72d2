from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from bpexp.errors import InputError
from bpexp.vision.pipeline import segment_image
from bpexp.vision.recognition import read_digits_from_image
from bpexp.vision.thresholds import MAX_COMPONENT_COUNT
from tests.vision.synthetic_images import Scene, render_glyphs, render_scene

TEXT = "4071928365"
SCENES = {
    "plain": Scene(),
    "small": Scene(height=14),
    "large": Scene(height=200, noise_std=0.02),
    "narrow gaps": Scene(gap=0.03),
    "wide gaps": Scene(gap=1.5),
    "no margin": Scene(margin=0),
    "positive skew": Scene(skew=20),
    "steep negative skew": Scene(skew=-40),
    "upright on a sloping baseline": Scene(baseline_step=0.3),
    "mixed sizes": Scene(size_variation=0.45),
    "light on dark": Scene(
        background=(0.1, 0.2, 0.15), foregrounds=((0.9, 0.9, 0.9),), vignetting=0.4, noise_std=0.02
    ),
    "pale colours and black": Scene(foregrounds=((1, 0, 0), (0, 0, 0), (1, 0.85, 0), (0.6, 0.6, 1))),
    "yellow on navy": Scene(background=(0, 0, 0.5), foregrounds=((1, 1, 0),)),
    "red on green": Scene(background=(0, 0.5, 0), foregrounds=((1, 0, 0),), noise_std=0.01),
    "blue on grey": Scene(background=(0.5, 0.5, 0.5), foregrounds=((0.2, 0.2, 1),), vignetting=0.3),
    "vignetting": Scene(background=(0.7, 0.65, 0.5), vignetting=0.8, noise_std=0.025, margin=2),
    "sharp shadow": Scene(shadow=0.5, noise_std=0.02),
    "low contrast": Scene(foregrounds=((0.8, 0.8, 0.9),), noise_std=0.01, blur=0.015),
    "gaussian noise": Scene(noise_std=0.15, foregrounds=((0.2, 0.2, 0.2),), background=(0.8, 0.8, 0.8)),
    "specks": Scene(speck_count=150),
    "broken strokes": Scene(scratch_width=0.07),
    "dark surround": Scene(has_desk=True, margin=1.5, noise_std=0.02),
    "frame": Scene(has_frame=True),
    "ruled lines": Scene(ruled_line_contrast=0.2, noise_std=0.01),
}


def render_text(text, font_size=60, angle=0):
    """Return `text` typeset in black on white, which puts punctuation at its natural size and position."""
    image = Image.new("L", (8 * font_size, 2 * font_size), 255)
    ImageDraw.Draw(image).text((font_size // 2, font_size // 3), text, fill=0, font_size=font_size)
    return image.rotate(angle, Image.Resampling.BILINEAR, expand=True, fillcolor=255)


def list_ignored_mark_warnings(result):
    return [warning for warning in result.warnings if "positions" in warning.arguments]


@pytest.mark.parametrize("scene_name", SCENES)
def test_scene_is_recognised(read_digits, scene_name):
    assert read_digits(render_scene(TEXT, SCENES[scene_name])).text == TEXT


@given(st.text("0123456789", min_size=1, max_size=6), st.integers(18, 70), st.floats(0.1, 1), st.booleans())
@pytest.mark.slow
def test_any_digits_are_recognised_at_any_size_and_polarity(read_digits, text, height, gap, is_inverted):
    image = render_scene(text, Scene(height=height, gap=gap))
    assert read_digits(ImageOps.invert(image) if is_inverted else image).text == text


@pytest.mark.parametrize("is_light_on_dark", [False, True])
def test_tightly_cropped_digit_is_recognised(read_digits, is_light_on_dark):
    images = [glyph if is_light_on_dark else ImageOps.invert(glyph) for glyph in render_glyphs(TEXT)]
    assert "".join(read_digits(image).text for image in images) == TEXT


@pytest.mark.parametrize("text", ["20", "358", "9064"])
def test_touching_digits_are_separated(read_digits, text):
    assert read_digits(render_scene(text, Scene(gap=-0.04))).text == text


@pytest.mark.parametrize(
    ("background", "foreground", "surround"), [(1, 0, 40), (1, 0.75, 0), (0.6, 0, 255), (0.1, 1, 255)]
)
def test_rotated_page_is_detected_on_wide_surround(read_digits, background, foreground, surround):
    page = render_scene(TEXT, Scene(background=(background,) * 3, foregrounds=((foreground,) * 3,)))
    surround_colour = (surround,) * 3
    image = ImageOps.expand(page, border=120, fill=surround_colour)
    assert read_digits(image.rotate(8, Image.Resampling.BILINEAR, fillcolor=surround_colour)).text == TEXT


@pytest.mark.parametrize(("left_y", "right_y"), [(84, 84), (66, 60), (100, 100)])
def test_underline_or_strikethrough_is_removed(read_digits, left_y, right_y):
    image = render_scene(TEXT)
    ImageDraw.Draw(image).line([(10, left_y), (image.width - 10, right_y)], fill="black", width=2)
    assert read_digits(image).text == TEXT


def test_spray_is_removed(read_digits):
    pixels = np.array(render_scene("2580", Scene(gap=1.5, margin=1.2)))
    rng = np.random.default_rng(0)
    for centre in ((80, 125), (75, 230), (20, 60), (140, 300)):
        y, x = np.clip(rng.normal(centre, 6, (110, 2)), 0, 400).astype(int).T
        pixels[np.minimum(y, len(pixels) - 1), x] = 0
    assert read_digits(pixels).text == "2580"


def test_blurred_stain_is_removed(read_digits):
    pixels = np.asarray(render_scene("2580", Scene(margin=3)).convert("L"))
    y, x = np.indices(pixels.shape)
    stain = 0.5 * np.exp(-((y - 70) ** 2 + (x - 90) ** 2) / 50**2)
    assert read_digits(pixels * (1 - stain)).text == "2580"


def test_small_digit_among_large_digits_is_retained(read_digits):
    image = render_scene("2580", Scene(height=120, gap=0.8))
    image.paste(render_scene("3", Scene(height=40, margin=0)), (210, 140))
    assert read_digits(image).text == "23580"


def test_interior_fragment_does_not_cause_removal_of_digits_at_border(read_digits):
    image = render_scene("2580", Scene(height=80, gap=0.5, margin=0))
    ImageDraw.Draw(image).line([(68, 30), (76, 48)], fill="black", width=4)
    assert read_digits(image).text == "2580"


@pytest.mark.parametrize(
    ("text", "font_size", "angle"), [("-3.14", 60, 0), ("0.08", 28, 0), ("-27.65", 60, 14), ("20-26", 40, 0)]
)
def test_decimal_points_and_minus_signs_are_recognised(read_digits, text, font_size, angle):
    result = read_digits(render_text(text, font_size, angle))
    assert result.text == text
    assert list_ignored_mark_warnings(result) == []


@pytest.mark.parametrize("text", ["20,35", "20:35", "20'35", "20/35"])
def test_other_punctuation_is_reported_with_position(read_digits, text):
    result = read_digits(render_text(text))
    assert result.text == "20?35"
    assert list_ignored_mark_warnings(result) == result.warnings[-1:]
    assert result.warnings[-1].arguments["positions"].render("en") == "after digit 2"


def test_italic_one_is_not_a_slash(read_digits):
    image = render_text("21314")
    italic_image = image.transform(image.size, Image.Transform.AFFINE, (1, 0.3, -15, 0, 1, 0), fillcolor=255)
    assert read_digits(italic_image).text == "21314"


def test_lines_are_ordered_from_top(read_digits):
    lines = [np.asarray(render_scene(text, Scene(margin=0.4)).resize((240, 86))) for text in ("2468", "9053")]
    assert read_digits(np.vstack(lines)).text == "2468 9053"


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (3, 3), (240, 320)])
@pytest.mark.parametrize("intensity", [0, 128, 255])
def test_uniform_image_is_rejected_as_blank(read_digits, shape, intensity):
    with pytest.raises(InputError, match="blank"):
        read_digits(np.full(shape, intensity))


@pytest.mark.parametrize("noise_std", [3, 8, 20])
def test_noise_under_uneven_illumination_is_rejected_as_blank(read_digits, noise_std):
    pixels = np.random.default_rng(0).normal(200, noise_std, (240, 320)) * np.linspace(0.4, 1, 320)
    with pytest.raises(InputError, match="blank"):
        read_digits(pixels)


def test_too_many_components_are_rejected(read_digits):
    tile = np.asarray(render_scene("7", Scene(height=14, margin=0.3)))
    with pytest.raises(InputError) as raised:
        read_digits(np.tile(tile, (25, 25, 1)))
    assert raised.value.args[0].arguments["max_count"] == MAX_COMPONENT_COUNT


def test_segmentation_works_without_classifier(settings):
    image = np.asarray(render_scene(TEXT, Scene(skew=10, speck_count=40)), dtype=np.float32) / 255
    assert segment_image(image, settings).digit_images.shape == (10, settings.canvas, settings.canvas)


def test_low_confidence_warning_names_position_and_top_two_classes(settings, tmp_path):
    def classify(images):
        return np.array([[0.9, 0.1, 0], [0.05, 0.35, 0.6]])[np.arange(len(images)) % 2]

    path = tmp_path / "a.png"
    render_scene("11").save(path)
    result = read_digits_from_image(path, settings, classify, class_names="017")
    assert result.text == "07"
    (warning,) = result.warnings
    expected = {
        "number": 2,
        "first": "7",
        "first_probability": 0.6,
        "second": "1",
        "second_probability": 0.35,
    }
    assert expected.items() <= warning.arguments.items()
    assert "7 (60%)" in warning.render("en")

    lenient_settings = replace(settings, doubt=0.5)
    assert not read_digits_from_image(path, lenient_settings, classify, class_names="017").warnings
