"""The properties of a data set and its split that the resolver needs."""

from collections.abc import Callable
from dataclasses import dataclass

from bpexp.config.preprocessing_config import PreprocessingConfig


@dataclass(frozen=True, kw_only=True)
class DataTraits:
    is_classification: bool
    train_row_count: int
    input_count: int = 1  # before encoding
    has_validation_set: bool = True
    is_time_series: bool = False
    is_image_data: bool = False
    # Whether two configs encode the inputs or targets differently. It preprocesses the data, so it is called
    # only for a setting that is not at its default.
    has_different_encodings: Callable[[PreprocessingConfig, PreprocessingConfig], bool] = lambda *_: True
