"""Search ranges, such as `algo.lr=tag(log,interval(1e-4,3))`, and the sampling of points from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bpexp.common.settings import format_value, list_group_options, load_defaults
from bpexp.config.thresholds import MIN_SEARCH_RANGE_STEPS
from bpexp.errors import InputError
from bpexp.i18n import translate

if TYPE_CHECKING:
    from hydra.core.override_parser.types import IntervalSweep

_SAMPLER_RANDOM_STREAM = 3
# The type of any other setting is that of its default.
_INTEGER_KEYS_WITH_NULL_DEFAULT = (
    "net.hidden",
    "data.lags",
    "data.virtual",
    "train.max_fail",
    "norm.components",
)


@dataclass(frozen=True)
class SearchRange:
    """An interval to sample from. `str()` gives its value expression."""

    low: float
    high: float
    is_log_scale: bool
    is_integer: bool

    @classmethod
    def from_interval(cls, key: str, expression: str, interval: IntervalSweep) -> SearchRange:
        """Validate the `interval` that Hydra parsed from `key`=`expression`."""
        low, high = interval.start, interval.end
        assert low is not None and high is not None
        is_log_scale = "log" in interval.tags
        is_integer_setting = _is_integer_setting(key)
        if interval.tags - {"log"}:
            raise InputError(
                translate("{setting}={value} has a tag other than log.", setting=key, value=expression)
            )
        if not (low < high and math.isfinite(high - low)):
            raise InputError(
                translate(
                    "{setting}={value} needs two finite bounds, the lower one first.",
                    setting=key,
                    value=expression,
                )
            )
        if is_log_scale and low <= 0:
            raise InputError(
                translate(
                    "{setting}={value} is logarithmic, so both bounds must be above 0.",
                    setting=key,
                    value=expression,
                )
            )
        if is_integer_setting and (low % 1 or high % 1):
            raise InputError(
                translate(
                    "{setting} takes integers, so the bounds of {value} must be integers.",
                    setting=key,
                    value=expression,
                )
            )
        return cls(low, high, is_log_scale, is_integer=is_integer_setting or isinstance(low, int))

    def compute_quantile(self, fraction: float) -> float:
        """Return the value at `fraction` (0 to 1) of the range, rounded to the range's resolution."""
        low = self.low
        high = self.high + 1 if self.is_integer else self.high  # an integer range includes its upper bound
        if self.is_log_scale:
            return self.round_value(math.exp(math.log(low) + fraction * (math.log(high) - math.log(low))))
        return self.round_value(low + fraction * (high - low))

    def round_value(self, value: float) -> float:
        """Return `value`, which is within the range, with no more digits than the range's resolution."""
        low, high = self.low, self.high
        if self.is_integer:
            return int(min(max(value, low), high))
        span = (math.log(high) - math.log(low)) * value if self.is_log_scale else high - low
        rounded = round(value, -math.floor(math.log10(span / MIN_SEARCH_RANGE_STEPS)))
        return rounded if low < rounded < high else value  # a bound may be invalid for the setting

    def __str__(self) -> str:
        expression = f"interval({format_value(self.low)},{format_value(self.high)})"
        if self.is_integer:
            expression = f"int({expression})"
        return f"tag(log,{expression})" if self.is_log_scale else expression


def extract_search_ranges(grid: Mapping[str, list[Any]]) -> dict[str, SearchRange]:
    """Return the search ranges in `grid` by key. A range is always the only value of its key."""
    return {key: values[0] for key, values in grid.items() if values and isinstance(values[0], SearchRange)}


def sample_search_points(ranges: Mapping[str, SearchRange], count: int, seed: int) -> list[dict[str, float]]:
    """Return `count` scrambled Sobol points, or one empty point if there are no `ranges`.

    The points cover each range evenly, and a larger `count` begins with the same points.
    """
    if not ranges:
        return [{}]
    import numpy as np
    from scipy.stats import qmc

    keys = sorted(ranges)  # so that the order of the overrides does not matter
    sampler = qmc.Sobol(len(keys), seed=np.random.default_rng([seed, _SAMPLER_RANDOM_STREAM]))
    unit_points = sampler.random_base2((count - 1).bit_length())[:count].tolist()
    return [
        {key: ranges[key].compute_quantile(fraction) for key, fraction in zip(keys, unit_point, strict=True)}
        for unit_point in unit_points
    ]


def _is_integer_setting(key: str) -> bool:
    if key in _INTEGER_KEYS_WITH_NULL_DEFAULT:
        return True
    section, _, name = key.partition(".")
    all_defaults = [
        load_defaults("config").get(section),
        *(load_defaults(f"{section}/{option}") for option in list_group_options(section)),
    ]
    return any(isinstance(defaults, dict) and type(defaults.get(name)) is int for defaults in all_defaults)
