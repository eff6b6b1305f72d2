"""The values that a numeric setting accepts, and the widening of a search range within them."""

import math
from dataclasses import is_dataclass, replace
from typing import Any, cast, get_args

from msgspec import Meta

from bpexp.common.settings import get_field_types
from bpexp.config.search_space import SearchRange
from bpexp.config.trial_config import TrialConfig
from bpexp.evaluation.thresholds import MAX_RANGE_WIDENING_FACTOR, MIN_RANGE_WIDENING_FRACTION


def widen_search_range(
    search_range: SearchRange, key: str, config: TrialConfig, *, is_upper: bool
) -> SearchRange | None:
    """Move one bound of the range of `key` outwards. Return None if it is at the setting's natural limit.

    `config` is any configuration in which `key` is active.
    """
    low, high = search_range.low, search_range.high
    bound = high if is_upper else low
    if search_range.is_integer:  # these are counts, and 0 usually turns a feature off
        widened = 2 * high if is_upper else min(max(low // 4, 1), low)
    elif search_range.is_log_scale:
        factor = min(high / low, MAX_RANGE_WIDENING_FACTOR)
        widened = high * factor if is_upper else low / factor
    else:
        widened = high + (high - low) if is_upper else low - (high - low)

    limit, is_exclusive = _find_limit(key, config, is_upper=is_upper)
    if limit is None:  # a plug-in declares no limits, but a change of sign is unlikely to be valid
        limit = math.inf if is_upper else (0 if low >= 0 else -math.inf)
    if widened >= limit if is_upper else widened <= limit:
        widened = limit + (bound - limit) / 10 if is_exclusive else limit

    scale = math.log if search_range.is_log_scale else float
    min_change = 0 if search_range.is_integer else MIN_RANGE_WIDENING_FRACTION * (scale(high) - scale(low))
    if abs(scale(widened) - scale(bound)) <= min_change:
        return None
    widened = int(widened) if search_range.is_integer else float(f"{widened:.6g}")
    return replace(search_range, high=widened) if is_upper else replace(search_range, low=widened)


def _find_limit(key: str, config: TrialConfig, *, is_upper: bool) -> tuple[float | None, bool]:
    """Return a bound from the annotation of `key`, or None if it has none, and whether it is exclusive."""
    section, _, name = key.partition(".")
    settings = getattr(config, "preprocessing" if section == "data" else section, None)
    bounds = (
        _find_bounds(get_field_types(cast(type, type(settings))).get(name))
        if is_dataclass(settings)
        else None
    )
    if bounds is None:
        return None, False
    exclusive_limit, inclusive_limit = (bounds.lt, bounds.le) if is_upper else (bounds.gt, bounds.ge)
    return (inclusive_limit, False) if exclusive_limit is None else (exclusive_limit, True)


def _find_bounds(annotation: Any) -> Meta | None:
    """Return the first constraints in `annotation`, at any depth of unions and tuples."""
    if isinstance(annotation, Meta):
        return annotation
    return next(filter(None, map(_find_bounds, get_args(annotation))), None)
