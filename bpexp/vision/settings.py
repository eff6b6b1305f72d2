"""The `picture.*` settings. Their meanings and defaults are in conf/picture/default.yaml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from bpexp.common.settings import DecreaseFactor, Fraction, NonNegativeFloat, PositiveFloat
from bpexp.data.source import DataSource
from bpexp.i18n import translate

FeatureKind = Literal["gradients", "pixels", "zones"]

BUILTIN_IMAGE_DATASETS = ("printed_digits", "mnist")
IMAGE_SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".tif", ".tiff", ".webp"})

AngleDegrees = Annotated[float, Meta(ge=0, le=60), translate("an angle from 0 to 60 degrees")]
BinCount = Annotated[int, Meta(ge=2, le=28)]
CanvasSize = Annotated[int, Meta(ge=16, le=64)]
SmallFraction = Annotated[float, Meta(ge=0, le=0.25)]


@dataclass(frozen=True)
class ImageSettings:
    """The settings of the image pipeline. The field names are the keys that users type."""

    # Loading
    max_megapixels: PositiveFloat
    work_megapixels: PositiveFloat

    # Binarisation
    min_contrast: DecreaseFactor
    noise_margin: NonNegativeFloat
    threshold: DecreaseFactor
    faint: Fraction

    # Segmentation
    speck: Fraction
    small: Fraction
    max_gap: Fraction
    max_slope: AngleDegrees

    # Normalisation
    canvas: CanvasSize
    max_slant: AngleDegrees
    min_stroke: SmallFraction

    # Features
    pixel_grid: BinCount
    zone_grid: BinCount
    gradient_grid: BinCount
    directions: BinCount

    # Data augmentation
    virtual_shift: SmallFraction
    virtual_turn: AngleDegrees
    virtual_stroke: SmallFraction

    # Recognition
    doubt: Fraction


def is_image_source(source: DataSource) -> bool:
    """Return whether `load_image_dataset` loads `source`. A table of pixel rows is loaded as a table."""
    if source.path is None:
        return source.name in BUILTIN_IMAGE_DATASETS
    path = Path(source.path).expanduser()
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES
