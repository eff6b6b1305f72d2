"""The segmentation pipeline, from a photo or scan to an image of each digit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.vision import thresholds
from bpexp.vision.binarisation import binarise_contrast_map, compute_contrast_map
from bpexp.vision.components import ConnectedComponent, find_components
from bpexp.vision.denoising import remove_noise
from bpexp.vision.fragments import merge_fragments
from bpexp.vision.image_operations import ImageArray
from bpexp.vision.normalisation import centre_on_canvas
from bpexp.vision.segmentation import segment_line
from bpexp.vision.settings import ImageSettings
from bpexp.vision.text_lines import deskew_mask, estimate_skew_angle, group_into_lines

# Maps (n, canvas, canvas) images to (n, classes) probabilities.
ImageClassifier = Callable[[ImageArray], FloatArray]


@dataclass(frozen=True, eq=False)
class SegmentationResult:
    """The output of each stage of the pipeline for one image."""

    source_image: ImageArray
    contrast_map: ImageArray
    binary_mask: BoolArray
    denoised_mask: BoolArray
    skew_angle: float  # in degrees clockwise
    deskewed_mask: BoolArray
    lines: list[list[ConnectedComponent]]  # the digits of each line, in the coordinates of `deskewed_mask`
    digit_images: ImageArray  # (digits, canvas, canvas), in reading order


def segment_image(
    image: ImageArray, settings: ImageSettings, classify: ImageClassifier | None = None
) -> SegmentationResult:
    """Find the digits in a (height, width, channels) image.

    If `classify` is given, its confidence resolves ambiguous cuts and decides whether to deskew.
    """
    contrast_map = compute_contrast_map(image, settings)
    binary_mask = binarise_contrast_map(contrast_map, settings)
    denoised_mask = remove_noise(binary_mask, settings)
    components = find_components(denoised_mask)
    _validate_component_count(len(components))

    def segment_with_skew(skew_angle: float) -> SegmentationResult:
        deskewed_mask = deskew_mask(denoised_mask, skew_angle)
        lines = _segment_lines(deskewed_mask, settings, classify)
        return SegmentationResult(
            source_image=image,
            contrast_map=contrast_map,
            binary_mask=binary_mask,
            denoised_mask=denoised_mask,
            skew_angle=skew_angle,
            deskewed_mask=deskewed_mask,
            lines=lines,
            digit_images=_render_digit_images([digit for line in lines for digit in line], settings),
        )

    skew_angle = estimate_skew_angle(components, settings)
    if abs(skew_angle) < thresholds.MIN_SKEW_DEGREES:
        return segment_with_skew(0)
    deskewed = segment_with_skew(skew_angle)
    if classify is None:
        return deskewed

    # Digits may be upright although their baseline slopes.
    unrotated = segment_with_skew(0)
    max_loss = _compute_mean_loss(deskewed, classify) * thresholds.MAX_UNROTATED_LOSS_RATIO
    if len(unrotated.lines) <= len(deskewed.lines) and _compute_mean_loss(unrotated, classify) < max_loss:
        return unrotated
    return deskewed


def _validate_component_count(component_count: int) -> None:
    if component_count == 0:
        raise InputError(translate("No digits were found in it: it looks blank."))
    if component_count > thresholds.MAX_COMPONENT_COUNT:
        raise InputError(
            translate(
                "It has over {max_count} connected components. Crop it to the digits.",
                max_count=thresholds.MAX_COMPONENT_COUNT,
            )
        )


def _segment_lines(
    mask: BoolArray, settings: ImageSettings, classify: ImageClassifier | None
) -> list[list[ConnectedComponent]]:
    """Return the digits of each text line of a deskewed `mask`."""
    score_confidence = None
    if classify is not None:
        score_confidence = partial(_compute_confidence, settings=settings, classify=classify)
    return [
        segment_line(merge_fragments(line, settings), settings, score_confidence)
        for line in group_into_lines(find_components(mask), settings)
    ]


def _render_digit_images(digits: list[ConnectedComponent], settings: ImageSettings) -> ImageArray:
    return np.stack([centre_on_canvas(digit.mask, settings.canvas) for digit in digits])


def _compute_confidence(
    digits: list[ConnectedComponent], settings: ImageSettings, classify: ImageClassifier
) -> FloatArray:
    """Return the probability of each digit's most probable class."""
    return classify(_render_digit_images(digits, settings)).max(axis=1)


def _compute_mean_loss(segmentation: SegmentationResult, classify: ImageClassifier) -> float:
    """Return the mean negative log probability of each digit's most probable class."""
    return float(-np.log(classify(segmentation.digit_images).max(axis=1)).mean())
