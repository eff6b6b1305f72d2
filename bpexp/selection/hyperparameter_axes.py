"""The values of a swept key as positions from 0 to 1, for the surrogate model and for charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.settings import format_value
from bpexp.config.search_space import SearchRange
from bpexp.selection.surrogate import EncodedHyperparameter
from bpexp.storage.sweep_plan import PlannedConfiguration, SweepPlan


@dataclass(frozen=True)
class HyperparameterAxis:
    """A searched key has a `search_range`, and any other has `levels`, which are evenly spaced."""

    key: str
    search_range: SearchRange | None = None
    levels: tuple[str, ...] = ()  # formatted values
    is_categorical: bool = False  # whether the order of `levels` has no meaning

    def compute_positions(self, values: Sequence[Any]) -> FloatArray:
        """Return the position of each of `values`, or NaN for one that is not on the axis."""
        if self.search_range is None:
            spacing = 1 / max(len(self.levels) - 1, 1)
            positions = {level: index * spacing for index, level in enumerate(self.levels)}
            return np.array([positions.get(format_value(value), np.nan) for value in values])
        bounds = [self.search_range.low, self.search_range.high]
        numbers = np.array([*bounds, *(value if _is_number(value) else np.nan for value in values)], float)
        if self.search_range.is_log_scale:
            numbers = np.log(numbers)
        return np.asarray((numbers[2:] - numbers[0]) / (numbers[1] - numbers[0]))

    def encode_configurations(self, configurations: Sequence[PlannedConfiguration]) -> EncodedHyperparameter:
        values = [configuration.settings.get(self.key, np.nan) for configuration in configurations]
        return EncodedHyperparameter(self.key, self.compute_positions(values), self.is_categorical)


def build_hyperparameter_axes(plan: SweepPlan) -> list[HyperparameterAxis]:
    """Return an axis for each swept key. That of a searched key spans the ranges of all the candidates."""
    return [_build_axis(plan, key) for key in plan.swept_keys]


def _build_axis(plan: SweepPlan, key: str) -> HyperparameterAxis:
    values = [item.settings[key] for item in plan.configurations if key in item.settings]
    if key not in plan.search_ranges:
        is_numeric = all(map(_is_number, values))
        levels = dict.fromkeys(map(format_value, sorted(values) if is_numeric else values))
        return HyperparameterAxis(key, levels=tuple(levels), is_categorical=not is_numeric)
    ranges = parse_search_ranges(plan, key)
    numbers = [bound for item in ranges for bound in (item.low, item.high)]
    numbers += filter(_is_number, values)  # a case may have a fixed value
    enclosing_range = SearchRange(
        low=min(numbers),
        high=max(numbers),
        is_log_scale=min(numbers) > 0 and any(item.is_log_scale for item in ranges),
        is_integer=all(item.is_integer for item in ranges),
    )
    return HyperparameterAxis(key, enclosing_range)


def parse_search_ranges(plan: SweepPlan, key: str) -> list[SearchRange]:
    """Return the distinct ranges of the searched `key`. Only cases can have different ones."""
    from bpexp.config.overrides import parse_override_values  # it imports Hydra

    expressions = plan.search_ranges[key].split(", ")
    return [parse_override_values(key, expression, list)[0] for expression in expressions]


def find_candidate_range(ranges: Sequence[SearchRange], values: Sequence[float]) -> SearchRange:
    """Return the one of `ranges` from which a candidate's `values` were most probably sampled."""

    def compute_log_likelihood(search_range: SearchRange) -> float:
        low, high = search_range.low, search_range.high
        if min(values) < low or max(values) > high:
            return -np.inf
        if search_range.is_log_scale:
            return -float(np.log(np.array(values) * np.log(high / low)).sum())
        return -len(values) * float(np.log(high - low))

    return max(ranges, key=compute_log_likelihood)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)  # `isinstance` would accept a bool
