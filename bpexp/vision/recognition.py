"""Recognition of the numbers in an image file, with warnings about uncertain digits and ignored marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.i18n import Message, join_messages, pluralise, translate, translate_in_context
from bpexp.vision import thresholds
from bpexp.vision.components import find_components
from bpexp.vision.loading import load_image
from bpexp.vision.pipeline import ImageClassifier, SegmentationResult, segment_image
from bpexp.vision.punctuation import UNREAD_MARK, PunctuationMark, find_punctuation, find_slash_indices
from bpexp.vision.settings import ImageSettings
from bpexp.vision.text_lines import deskew_components


@dataclass(frozen=True)
class RecognitionResult:
    text: str  # text lines are separated by a space
    warnings: list[Message]
    segmentation: SegmentationResult


@dataclass(frozen=True, order=True)
class _MarkPosition:
    digit_number: int  # from 1, over all lines
    is_after_digit: bool  # false only for a mark at the start of a line


def read_digits_from_image(
    path: Path, settings: ImageSettings, classify: ImageClassifier, class_names: Sequence[str]
) -> RecognitionResult:
    """Segment and classify the digits in `path`. `class_names` labels the columns that `classify` returns."""
    segmentation = segment_image(load_image(path, settings), settings, classify)
    probabilities = classify(segmentation.digit_images)
    labels = [class_names[class_index] for class_index in probabilities.argmax(axis=1)]

    line_texts = []
    ignored_marks = []
    slash_numbers = []
    start = 0
    for digits, marks in zip(segmentation.lines, _find_punctuation_by_line(segmentation), strict=True):
        for index in find_slash_indices(digits):
            labels[start + index] = UNREAD_MARK
            slash_numbers.append(start + index + 1)
            ignored_marks.append(_MarkPosition(start + index, is_after_digit=True))
        line_texts.append(_insert_punctuation(labels[start : start + len(digits)], marks))
        ignored_marks += [
            _MarkPosition(start + max(mark.insertion_index, 1), is_after_digit=mark.insertion_index > 0)
            for mark in marks
            if mark.text in ("", UNREAD_MARK)
        ]
        start += len(digits)

    warnings = [
        _describe_uncertain_digit(digit_number, digit_probabilities, class_names)
        for digit_number, digit_probabilities in enumerate(probabilities, start=1)
        if digit_probabilities.max() < settings.doubt and digit_number not in slash_numbers
    ]
    if ignored_marks:
        warnings.append(_describe_ignored_marks(ignored_marks))
    return RecognitionResult(" ".join(line_texts), warnings, segmentation)


def _find_punctuation_by_line(segmentation: SegmentationResult) -> list[list[PunctuationMark]]:
    # Denoising removes punctuation too, so the components come from the mask before it.
    components = deskew_components(
        find_components(segmentation.binary_mask, thresholds.MIN_COMPONENT_AREA_PIXELS),
        skew_angle=segmentation.skew_angle,
        original_mask=segmentation.denoised_mask,
        deskewed_mask=segmentation.deskewed_mask,
    )
    image_shape = segmentation.deskewed_mask.shape
    return [find_punctuation(digits, components, image_shape) for digits in segmentation.lines]


def _insert_punctuation(labels: list[str], marks: list[PunctuationMark]) -> str:
    """Return the text of one line, from its digits' labels and its marks in left-to-right order."""
    pieces = [*labels, ""]
    for mark in reversed(marks):
        pieces[mark.insertion_index] = mark.text + pieces[mark.insertion_index]
    return "".join(pieces)


def _describe_uncertain_digit(
    digit_number: int, probabilities: FloatArray, class_names: Sequence[str]
) -> Message:
    first_index, second_index = np.argsort(-probabilities, kind="stable")[:2]
    return translate(
        "digit {number} is doubtful: {first} ({first_probability:.0%}) "
        "or {second} ({second_probability:.0%}).",
        number=digit_number,
        first=class_names[first_index],
        first_probability=probabilities[first_index],
        second=class_names[second_index],
        second_probability=probabilities[second_index],
    )


def _describe_ignored_marks(positions: list[_MarkPosition]) -> Message:
    descriptions = [_describe_mark_position(position) for position in sorted(set(positions))]
    separator = translate_in_context("between positions in an image", ", ")
    return pluralise(
        "passed over {count:,} mark: {positions}.",
        "passed over {count:,} marks: {positions}.",
        len(positions),
        positions=join_messages(*descriptions, separator=separator),
    )


def _describe_mark_position(position: _MarkPosition) -> Message:
    if position.is_after_digit:
        return translate("after digit {number}", number=position.digit_number)
    return translate("before digit {number}", number=position.digit_number)
