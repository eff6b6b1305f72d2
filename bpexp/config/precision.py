"""What `train.dtype=auto` means."""

from typing import Literal

from bpexp.config import thresholds
from bpexp.config.data_traits import DataTraits
from bpexp.config.trial_config import TrialConfig
from bpexp.nn.topology import Topology


def choose_dtype(config: TrialConfig, traits: DataTraits) -> Literal["float32", "float64"]:
    """Return float32, unless its rounding could matter to `config` or it would save no time."""
    return "float64" if _is_rounding_relevant(config, traits) or _is_gain_small(config, traits) else "float32"


def _is_rounding_relevant(config: TrialConfig, traits: DataTraits) -> bool:
    """A goal may be tight, and makes a sweep a race. Unscaled values may need more than seven digits."""
    has_goal = config.train.goal > 0 or config.train.relative_goal > 0
    has_unscaled_targets = (
        config.norm.targets == "none" and config.net.output == "linear" and not traits.is_classification
    )
    return has_goal or config.norm.name == "none" or has_unscaled_targets


def _is_gain_small(config: TrialConfig, traits: DataTraits) -> bool:
    """The time of a Gauss-Newton method goes into its matrix, so that must be in float32 too."""
    algorithm = config.algo
    if algorithm.needs_gauss_newton and config.algorithm_settings.get("precision") != "mixed":
        return True
    row_count = config.count_augmented_rows(traits.train_row_count)
    batch_row_count = min(algorithm.get_batch_size() or row_count, row_count)
    weight_count = Topology((traits.input_count, *config.net.hidden, 1)).weight_count
    return (
        batch_row_count < thresholds.MIN_FLOAT32_BATCH_ROWS
        or row_count * weight_count * config.train.epochs < thresholds.MIN_FLOAT32_OPERATIONS
    )
