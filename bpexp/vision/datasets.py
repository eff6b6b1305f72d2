"""Image data sets: the built-in ones, a directory with a subdirectory per class, or a labelled strip.

A strip is one image of many digits, which is segmented into one training image for each.
"""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

import numpy as np

from bpexp.common.source_files import record_source_file
from bpexp.common.strings import replace_surrogates
from bpexp.data.dataset import Column, Dataset, Schema
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.source import DataSource
from bpexp.errors import InputError
from bpexp.i18n import pluralise, translate
from bpexp.vision.binarisation import binarise_contrast_map, compute_contrast_map
from bpexp.vision.denoising import remove_noise
from bpexp.vision.image_operations import ImageArray
from bpexp.vision.loading import load_image
from bpexp.vision.normalisation import centre_on_canvas, normalise_intensity
from bpexp.vision.pipeline import segment_image
from bpexp.vision.printed_digits import render_printed_digits
from bpexp.vision.settings import IMAGE_SUFFIXES, ImageSettings

_SUPPORTED_DATA_KEYS = ("name", "path", "test_path", "target", "task", "encoding")
_MNIST_IMAGE_SHAPE = (28, 28)
_MAX_LISTED_FILES = 5


@dataclass(frozen=True)
class _LabelledImages:
    images: np.ndarray  # (n, height, width)
    labels: list[str]
    decisions: tuple[Decision, ...] = ()


def load_image_dataset(source: DataSource, settings: ImageSettings) -> Dataset:
    """Return a classification data set with a row of pixels per image. Those of `test_path` come last."""
    _validate_data_keys(source)
    if source.path:
        path = Path(source.path).expanduser()
        training_set = _load_path(path, settings, source.encoding, strip_label="".join(source.target))
        name = replace_surrogates(path.resolve().name)
    else:
        training_set = _load_mnist() if source.name == "mnist" else _load_printed_digits(settings)
        name = source.name
    class_names = _list_class_names(training_set)

    full_set = training_set
    if source.test_path:
        test_set = _load_path(Path(source.test_path).expanduser(), settings, source.encoding)
        full_set = _append_test_set(training_set, test_set, settings)

    image_count, height, width = full_set.images.shape
    schema = Schema(
        name=name,
        task="classification",
        inputs=tuple(Column(str(pixel_index + 1)) for pixel_index in range(height * width)),
        targets=(Column("digit", class_names),),
        has_header=False,
        test_row_count=image_count - len(training_set.labels),
        image_shape=(height, width),
        decisions=full_set.decisions,
    )
    pixel_rows = full_set.images.reshape(image_count, -1).astype(np.float64)
    class_indices = np.searchsorted(class_names, full_set.labels).astype(np.float64)
    return Dataset(schema, pixel_rows, class_indices[:, None])


def _validate_data_keys(source: DataSource) -> None:
    """Reject a `data.*` setting that does not apply to this source of images."""
    defaults = vars(DataSource())
    invalid_keys = [
        key
        for key, value in vars(source).items()
        if value != defaults[key] and key not in _SUPPORTED_DATA_KEYS
    ]
    is_strip = source.path and Path(source.path).expanduser().is_file()
    if source.target and not is_strip:
        invalid_keys.append("target")
    if source.task == "regression":
        invalid_keys.append("task")
    if invalid_keys:
        raise InputError(
            translate(
                "{setting} has no meaning for these images. Leave it out.", setting=f"data.{invalid_keys[0]}"
            )
        )


def _list_class_names(training_set: _LabelledImages) -> tuple[str, ...]:
    """Return the sorted class names. Raise InputError if there is only one."""
    class_names = tuple(sorted(set(training_set.labels)))
    if len(class_names) < 2:
        raise InputError(
            translate(
                "Every image is of the class {name}. Training needs two classes or more.", name=class_names[0]
            )
        )
    return class_names


def _append_test_set(
    training_set: _LabelledImages, test_set: _LabelledImages, settings: ImageSettings
) -> _LabelledImages:
    """Concatenate both sets. If their image sizes differ, the training images are moved to the canvas."""
    unknown_classes = sorted(set(test_set.labels) - set(training_set.labels))
    if unknown_classes:
        raise InputError(
            translate(
                "data.test_path has classes that the training set lacks: {classes}.",
                classes=", ".join(unknown_classes),
            )
        )
    training_images = training_set.images
    if training_images.shape[1:] != test_set.images.shape[1:]:
        normalised_images = normalise_intensity(training_images)
        training_images = np.stack([centre_on_canvas(image, settings.canvas) for image in normalised_images])
    return _LabelledImages(
        images=np.concatenate([training_images, test_set.images]),
        labels=training_set.labels + test_set.labels,
        decisions=training_set.decisions + test_set.decisions,
    )


def _load_printed_digits(settings: ImageSettings) -> _LabelledImages:
    images, digits = render_printed_digits(settings.canvas)
    shared_fonts_decision = Decision(
        DecisionKind.SHARED_FONTS,
        None,
        translate(
            "The test images use the same fonts as the training images, so other fonts may score lower."
        ),
    )
    return _LabelledImages(images, [str(digit) for digit in digits], decisions=(shared_fonts_decision,))


def _load_mnist() -> _LabelledImages:
    from sklearn.datasets import fetch_openml  # slow to import, and only this data set needs it

    try:
        pixels, digits = fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False, n_retries=1)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            translate(
                "MNIST could not be downloaded from OpenML ({error}). Check the connection, or use a copy: "
                'data.path=FILE "data.image=[28,28]". data=printed_digits needs no download.',
                error=error,
            )
        ) from None
    return _LabelledImages(pixels.reshape(-1, *_MNIST_IMAGE_SHAPE), [str(digit) for digit in digits])


def _load_path(
    path: Path, settings: ImageSettings, encoding: str | None, strip_label: str = ""
) -> _LabelledImages:
    """Load a directory of classes, or a strip. `strip_label` defaults to the entry in labels.csv."""
    if path.is_dir():
        return _load_class_directories(path, settings)
    with _prefix_errors_with_path(path):
        image = load_image(path, settings)
        label_text = strip_label or _read_strip_label(path, encoding)
        labels = [character for character in label_text if not character.isspace()]
        digit_images = segment_image(image, settings).digit_images
        if len(digit_images) != len(labels):
            raise InputError(
                pluralise(
                    "It was segmented into {count:,} digit, but its label has {label_length}. "
                    "Check the label, and that the digits do not touch.",
                    "It was segmented into {count:,} digits, but its label has {label_length}. "
                    "Check the label, and that the digits do not touch.",
                    len(digit_images),
                    label_length=len(labels),
                )
            )
    return _LabelledImages(digit_images, labels)


@contextmanager
def _prefix_errors_with_path(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(translate("{path}: {error}", path=path, error=error)) from None


def _read_strip_label(strip_path: Path, encoding: str | None) -> str:
    """Return the label of `strip_path` from the labels.csv in its directory."""
    labels_path = strip_path.with_name("labels.csv")
    if labels_path.is_file():
        record_source_file(labels_path)
        try:
            rows = list(csv.reader(labels_path.read_text(encoding=encoding or "utf-8-sig").splitlines()))
        except (OSError, UnicodeError, LookupError, csv.Error) as error:
            raise InputError(
                translate(
                    "{path} cannot be read ({error}). Save it as CSV in UTF-8.", path=labels_path, error=error
                )
            ) from None
        for row in rows:
            if len(row) > 1 and row[0].strip() == strip_path.name:
                return row[1]
    raise InputError(
        translate(
            "It has no label. Put a line such as {file},0123456789 in a labels.csv beside it, "
            "or for data.path add data.target=0123456789.",
            file=strip_path.name,
        )
    )


def _load_class_directories(directory: Path, settings: ImageSettings) -> _LabelledImages:
    """Load one digit per file, labelled by its subdirectory. A minority of unusable files is skipped."""
    relative_paths = _list_image_files(directory)
    if not relative_paths:
        raise InputError(
            translate(
                "{directory} has no subdirectories of images. Give a file, or a directory with a "
                "subdirectory for each class, such as 0/a.png and 1/b.png.",
                directory=directory,
            )
        )
    images = []
    labels = []
    errors: dict[Path, InputError] = {}
    for relative_path in relative_paths:
        try:
            with _prefix_errors_with_path(relative_path):
                images.append(_load_single_digit(directory / relative_path, settings))
        except InputError as error:
            errors[relative_path] = error
        else:
            labels.append(relative_path.parts[0])
    if len(errors) > len(images):
        raise InputError(
            translate(
                "Most images in {directory} cannot be used. {first_error}",
                directory=directory,
                first_error=next(iter(errors.values())),
            )
        )
    decisions = (_describe_skipped_files(list(errors)),) if errors else ()
    return _LabelledImages(np.stack(images), labels, decisions)


def _describe_skipped_files(paths: list[Path]) -> Decision:
    names = [path.as_posix() for path in paths[:_MAX_LISTED_FILES]]
    if len(paths) > _MAX_LISTED_FILES:
        names.append("…")
    return Decision(
        DecisionKind.SKIPPED_IMAGES,
        None,
        pluralise(
            "Skipped {count:,} blank or unreadable image: {files}.",
            "Skipped {count:,} blank or unreadable images: {files}.",
            len(paths),
            files=", ".join(names),
        ),
    )


def _list_image_files(directory: Path) -> list[Path]:
    """Return the relative paths of the non-hidden images in subdirectories, in a portable order."""
    relative_paths = [path.relative_to(directory) for path in directory.glob("*/**/*")]
    image_paths = [
        path
        for path in relative_paths
        if path.suffix.lower() in IMAGE_SUFFIXES and not any(part.startswith(".") for part in path.parts)
    ]
    return sorted(image_paths, key=lambda path: path.parts)


def _load_single_digit(path: Path, settings: ImageSettings) -> ImageArray:
    """Return the binarised, denoised content of `path`, centred on the canvas."""
    contrast_map = compute_contrast_map(load_image(path, settings), settings)
    mask = remove_noise(binarise_contrast_map(contrast_map, settings), settings)
    if not mask.any():
        raise InputError(translate("It looks blank."))
    return centre_on_canvas(mask, settings.canvas)
