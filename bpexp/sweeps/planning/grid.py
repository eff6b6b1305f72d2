"""Expansion of a spec's grids into points, and resolution of the points into distinct configurations."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from bpexp.common.settings import ConfigTree, build_settings
from bpexp.config.auto import FROM_DATA, AutoChoices
from bpexp.config.config_tree import override_settings
from bpexp.config.data_traits import DataTraits
from bpexp.config.inactive_settings import reject_ineffective_settings
from bpexp.config.overrides import MAX_CONFIGURATIONS, ValuesByKey
from bpexp.config.preprocessing_config import PreprocessingConfig
from bpexp.config.resolver import fill_data_defaults, resolve_trial_config
from bpexp.config.search_space import SearchRange, extract_search_ranges
from bpexp.config.sweep_spec import Assignment, SweepOptions, SweepSpec
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.models.capacity import validate_trial_memory
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.preprocessing.encoding import Encoding
from bpexp.storage.sweep_plan import PlannedConfiguration
from bpexp.sweeps.planning.data_axes import DataAxes
from bpexp.sweeps.planning.data_derived_values import suggest_hidden_sizes

MAX_TRIALS = 1_000_000

EncodingGetter = Callable[[PreprocessingConfig], Encoding]


@dataclass(frozen=True)
class GridPoint:
    assignment: Assignment
    unresolved_config: ConfigTree
    search_ranges: Mapping[str, SearchRange]  # for the keys of `assignment` whose values were sampled

    def has_settings(self, settings: Mapping[str, Any]) -> bool:
        """Return whether `settings`, those of a `PlannedConfiguration`, are among the point's values."""
        return all(
            key in self.assignment and _normalise_axis_value(key, self.assignment[key]) == value
            for key, value in settings.items()
        )


def build_data_traits(cache: PreprocessingCache) -> DataTraits:
    schema = cache.dataset.schema
    return DataTraits(
        is_classification=schema.task == "classification",
        train_row_count=cache.splits.count_rows("train"),
        input_count=len(schema.inputs),
        has_validation_set=cache.splits.count_rows("val") > 0,
        is_time_series=schema.is_time_series,
        is_image_data=cache.image_settings is not None,
        has_different_encodings=lambda first, second: cache.get_encoding(first) != cache.get_encoding(second),
    )


def validate_sweep_size(grids: Sequence[ValuesByKey], options: SweepOptions) -> None:
    """Reject a sweep with too many configurations or trials, before its grids are expanded."""
    configuration_count = 0
    for grid in grids:
        sample_count = options.trials if extract_search_ranges(grid) else 1
        configuration_count += math.prod(map(len, grid.values())) * sample_count
    trial_count = configuration_count * options.repeats
    if configuration_count > MAX_CONFIGURATIONS or trial_count > MAX_TRIALS:
        raise InputError(
            translate(
                "This is {configuration_count:,} configurations and {trial_count:,} trainings, "
                "beyond the limit of {max_configurations:,} and {max_trials:,}. "
                "Sweep fewer keys at once, or fewer values.",
                configuration_count=configuration_count,
                trial_count=trial_count,
                max_configurations=MAX_CONFIGURATIONS,
                max_trials=MAX_TRIALS,
            )
        )


def expand_from_data_values(
    spec: SweepSpec,
    lag_values: Sequence[Any],
    data_axes: DataAxes,
    traits: DataTraits,
    get_encoding: EncodingGetter,
) -> list[ValuesByKey]:
    """Return `spec.grids` with `from_data` in `data.lags` and `net.hidden` replaced by its values."""
    grids = []
    for grid in spec.grids:
        if FROM_DATA in grid.get("data.lags", ()):
            grid = _replace_from_data(grid, "data.lags", lag_values)
        if FROM_DATA in grid.get("net.hidden", ()):
            # The input count depends on the preprocessing. That of the grid's last point is used.
            assignment = {key: values[-1] for key, values in grid.items()} | spec.sample_search_points(grid)[
                0
            ]
            settings = fill_data_defaults(_build_unresolved_config(spec, data_axes, assignment), traits)
            encoding = get_encoding(build_settings(PreprocessingConfig, settings["data"], "data."))
            sizes = suggest_hidden_sizes(
                len(encoding.features), encoding.output_count, traits.train_row_count
            )
            grid = _replace_from_data(grid, "net.hidden", sizes)
        grids.append(grid)
    validate_sweep_size(grids, spec.options)
    return grids


def _replace_from_data(grid: ValuesByKey, key: str, derived_values: Sequence[Any]) -> ValuesByKey:
    values: list[Any] = []
    for value in grid[key]:
        values += derived_values if value == FROM_DATA else [value]
    return grid | {key: values}


def list_grid_points(
    spec: SweepSpec, grids: Sequence[ValuesByKey], data_axes: DataAxes, is_time_series: bool
) -> list[GridPoint]:
    """Return the Cartesian product of each grid. All candidates get the same samples of a search range."""
    points = []
    for grid in grids:
        samples = spec.sample_search_points(grid)
        search_ranges = extract_search_ranges(grid)
        for values, sample in product(product(*grid.values()), samples):
            assignment = dict(zip(grid, values, strict=True)) | sample
            unresolved_config = _build_unresolved_config(spec, data_axes, assignment)
            points.append(GridPoint(assignment, unresolved_config, search_ranges))
    return _ensure_goal_in_target_units(points, is_time_series)


def _build_unresolved_config(spec: SweepSpec, data_axes: DataAxes, assignment: Assignment) -> ConfigTree:
    settings = spec.build_unresolved_config(assignment)
    return settings | {"data": settings["data"] | data_axes.build_preprocessing_settings(assignment)}


def _ensure_goal_in_target_units(points: list[GridPoint], is_time_series: bool) -> list[GridPoint]:
    """Disable data.log for a time series if any point sets train.goal, and reject explicit log transforms."""
    points_with_goal = [point for point in points if point.unresolved_config["train"]["goal"]]
    if any(point.unresolved_config["data"]["skewed_target"] == "log" for point in points_with_goal):
        _reject_goal_with_log_transform("data.skewed_target=log")
    if not (is_time_series and points_with_goal):
        return points
    if any(point.unresolved_config["data"]["log"] is True for point in points):
        _reject_goal_with_log_transform("data.log=true")
    return [
        replace(point, unresolved_config=override_settings(point.unresolved_config, {"data.log": False}))
        for point in points
    ]


def _reject_goal_with_log_transform(override: str) -> None:
    raise InputError(
        translate(
            "train.goal is in the target's own units, so with {override} use train.relative_goal.",
            override=override,
        )
    )


def list_swept_keys(grids: Sequence[ValuesByKey]) -> list[str]:
    """Return `case` if there are several, then the keys with several values, then the searched keys."""
    keys = ["case"] if len(grids) > 1 else []
    keys += [key for grid in grids for key, values in grid.items() if len(values) > 1]
    keys += [key for grid in grids for key in extract_search_ranges(grid)]
    return list(dict.fromkeys(keys))


def resolve_configurations(
    points: Sequence[GridPoint],
    traits: DataTraits,
    choices: AutoChoices,
    get_encoding: EncodingGetter,
    *,
    swept_keys: Sequence[str],
    explicit_keys: Collection[str] = (),
    default_axis_keys: Collection[str] = (),
) -> tuple[PlannedConfiguration, ...]:
    """Resolve and validate each point. Of points that resolve to the same `TrialConfig`, keep the first."""
    resolutions = [resolve_trial_config(point.unresolved_config, traits, choices) for point in points]
    configurations: dict[str, PlannedConfiguration] = {}
    for point, resolution in zip(points, resolutions, strict=True):
        config = resolution.config
        identity = repr(config)  # plug-in settings make it unhashable
        if identity in configurations:
            continue
        encoding = get_encoding(config.preprocessing)
        topology = config.build_topology(len(encoding.features), encoding.output_count)
        validate_trial_memory(config, topology, config.count_augmented_rows(traits.train_row_count))
        active_settings = {
            key: _normalise_axis_value(key, point.assignment[key])
            for key in swept_keys
            if key in point.assignment and key not in resolution.inactive_settings
        }
        configurations[identity] = PlannedConfiguration(
            settings=active_settings,
            config=config,
            layer_sizes=topology.layer_sizes,
            weight_count=topology.weight_count,
            tuned_keys=tuple(key for key in active_settings if key in point.search_ranges),
        )
    reject_ineffective_settings(
        [resolution.inactive_settings for resolution in resolutions],
        explicit_keys,
        default_axis_keys=default_axis_keys,
        distinct_config_count=len(configurations),
    )
    return tuple(configurations.values())


def _normalise_axis_value(key: str, value: Any) -> Any:
    """Write net.hidden=[8] as 8."""
    if key == "net.hidden" and isinstance(value, list) and len(value) == 1:
        return value[0]
    return value


def find_axes(swept_keys: Sequence[str], configurations: Sequence[PlannedConfiguration]) -> tuple[str, ...]:
    """Return the `swept_keys` that are active. If there are several candidates, tuned keys are excluded."""
    candidate_count = len({repr(configuration.candidate_settings) for configuration in configurations})
    active_keys: set[str] = set()
    for configuration in configurations:
        active_keys.update(
            configuration.candidate_settings if candidate_count > 1 else configuration.settings
        )
    return tuple(key for key in swept_keys if key in active_keys)


def format_search_ranges(
    grids: Sequence[ValuesByKey], configurations: Sequence[PlannedConfiguration]
) -> dict[str, str]:
    """Return the value expressions of the search ranges of each key that some configuration tunes."""
    tuned_keys = {key for configuration in configurations for key in configuration.tuned_keys}
    ranges_by_grid = [extract_search_ranges(grid) for grid in grids]
    expressions = {}
    for key in list_swept_keys(grids):
        if key in tuned_keys:
            distinct_ranges = dict.fromkeys(str(ranges[key]) for ranges in ranges_by_grid if key in ranges)
            expressions[key] = ", ".join(distinct_ranges)
    return expressions
