"""The parts of a `SweepPlan` that describe an adaptive search: the pruner's rungs and the sampler's studies.

They hold every constant that steers the search, so that a later release resumes and reruns it unchanged.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bpexp.config.search_space import SearchRange
from bpexp.config.trial_config import TrialConfig

PRUNED_STOP_REASON = "pruned"  # of a training that a rung's epoch limit ended


@dataclass(frozen=True)
class Rung:
    """A stage of successive halving: a partial training, after which only the best configurations go on."""

    repeat_count: int  # it trains the repeats from 0 to `repeat_count` - 1
    epoch_fraction: float  # of `train.epochs`
    promoted_fraction: float  # of the configurations that reach this rung
    min_promoted_count: int

    def compute_epoch_limit(self, config: TrialConfig) -> int:
        """Return the epochs that `config` may train for in this rung."""
        if config.train.first_rows:  # its stages divide the limit, so a lower one gives another training
            return config.train.epochs
        return math.ceil(self.epoch_fraction * config.train.epochs)


@dataclass(frozen=True)
class Study:
    """The search of one candidate by an adaptive sampler."""

    candidate_settings: dict[str, Any]  # as in each of its `PlannedConfiguration`s
    settings: dict[str, dict[str, Any]]  # the sections that the resolver takes, without any `auto`
    ranges: dict[str, SearchRange]
    linked_keys: dict[str, str]  # for a setting that is an interpolation of a searched key: that key
    trial_count: int
    batch_size: int
    # The points that precede any of the sampler's: those of the sweep that this one extends.
    enqueued_points: tuple[dict[str, Any], ...] = ()


def list_rung_sizes(rungs: Sequence[Rung], trial_count: int, *, is_final: bool = True) -> list[int]:
    """Return how many of `trial_count` configurations train in each of `rungs`, and then in full.

    Unless `is_final`, more configurations will follow, so a promotion is made only once it is due in full.
    """
    sizes = [trial_count]
    for rung in rungs:
        quota = rung.promoted_fraction * sizes[-1]
        size = max(math.ceil(quota), rung.min_promoted_count) if is_final else math.floor(quota)
        sizes.append(min(size, sizes[-1]))
    return sizes
