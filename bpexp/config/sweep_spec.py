"""`SweepSpec`: what a sweep is asked to do, before any data is read. `spec_builder` creates it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from bpexp.common.settings import PREPROCESSING_KEYS, ConfigTree, NonNegativeInt, PositiveFloat, format_value
from bpexp.config.auto import FROM_DATA
from bpexp.config.composer import CONFIG_GROUPS, ConfigComposer, resolve_interpolations
from bpexp.config.config_tree import override_settings
from bpexp.config.execution_options import ExecutionOptions
from bpexp.config.keys import DATA_AXIS_KEYS, SWEEPABLE_SECTIONS, is_sweepable_key
from bpexp.config.overrides import ValuesByKey
from bpexp.config.search_space import SearchRange, extract_search_ranges, sample_search_points
from bpexp.config.trial_config import PLUGIN_SETTING_SECTIONS

BaselineChoice = Literal["auto", "all", "none", "linear", "quadratic", "forest", "boosting", "svm"]

Assignment = dict[str, Any]  # one value for each key of a grid


@dataclass(frozen=True)
class SweepOptions:
    """The top-level settings that affect a sweep's results. The others are `ExecutionOptions`."""

    repeats: Annotated[int, Meta(ge=1, le=10_000)]
    seed: NonNegativeInt
    budget: PositiveFloat | None
    rank_by: str
    baselines: tuple[BaselineChoice, ...]
    trials: Annotated[int, Meta(ge=0, le=10_000)]
    sampler: Literal["sobol", "tpe"]
    pruner: Literal["none", "halving"]
    blend: bool

    @property
    def adaptive_setting(self) -> str | None:
        """The first setting by which validation scores decide what is trained, if there is one."""
        if self.sampler != "sobol":
            return f"sampler={self.sampler}"
        return None if self.pruner == "none" else f"pruner={self.pruner}"


@dataclass(frozen=True, kw_only=True)
class SweepSpec:
    """The overrides, applied over a sweep file, applied over the defaults."""

    command: tuple[str, ...]  # the arguments, for display only
    override_expressions: dict[str, str]  # the value expression of each overridden key
    overrides: ValuesByKey  # their values, except for user-defined groups
    config_directory: Path | None
    sweep_name: str | None  # the sweep file's name, if there is one
    options: SweepOptions
    execution_options: ExecutionOptions
    shared_config: ConfigTree  # the settings without the values of `grids`
    grids: list[ValuesByKey]  # for each case, the values of the sweepable keys, to be combined
    explicit_keys: frozenset[str]  # those that the user has set, which must have an effect
    default_axis_keys: frozenset[str]  # those that only a built-in sweep file sweeps
    dataset_list_expression: str  # the sweep file's `data` axis, if it lists several data sets or a file
    group_choices: dict[str, str]  # the option of each config group that was given exactly one
    base_config: ConfigTree  # as `shared_config`, with interpolations unresolved: they may refer to an axis
    option_sections: dict[tuple[str, str], ConfigTree]  # the section of each (group, option) in `grids`

    @property
    def has_explicit_split(self) -> bool:
        return "split" in self.group_choices or self.shared_config["split"]["name"] != "random"

    @property
    def has_explicit_budget(self) -> bool:
        """Whether the user has set `budget`, and not a built-in sweep file."""
        return "budget" in self.explicit_keys

    @property
    def has_train_size(self) -> bool:
        """Whether `split.train` is set or swept."""
        return self.list_distinct_values("split.train") != [None]

    def list_distinct_values(self, key: str) -> list[Any]:
        """Return the distinct values that the dotted `key` takes in any case."""
        section, name = key.split(".")
        shared_value = self.shared_config[section].get(name)
        values = [value for grid in self.grids for value in grid.get(key, [shared_value])]
        return list({repr(value): value for value in values}.values())

    def find_cases_ignoring_overrides(self) -> dict[str, list[str]]:
        """Return, for each overridden key that some cases set themselves, the names of those cases."""
        cases_by_key = {}
        for key, values in self.overrides.items():
            if is_sweepable_key(key) and key != "case":
                case_names = [grid["case"][0] for grid in self.grids if grid[key] != values]
                if case_names:
                    cases_by_key[key] = case_names
        return cases_by_key

    def sample_search_points(self, grid: ValuesByKey) -> list[Assignment]:
        """Return `trials` points of the search ranges in `grid`, or one empty point if it has none."""
        return sample_search_points(extract_search_ranges(grid), self.options.trials, self.options.seed)

    def build_unresolved_config(self, assignment: Assignment) -> ConfigTree:
        """Return the sweepable sections for `assignment`, ignoring its `DATA_AXIS_KEYS`."""
        option_sections = {
            key: self.option_sections[key, str(value)]
            for key, value in assignment.items()
            if key in CONFIG_GROUPS
        }
        values = {key: value for key, value in assignment.items() if "." in key and key not in DATA_AXIS_KEYS}
        tree = resolve_interpolations(override_settings(self.base_config | option_sections, values))
        sections = {
            name: tree[name] for name in (*SWEEPABLE_SECTIONS, *PLUGIN_SETTING_SECTIONS) if name in tree
        }
        sections["data"] = {name: tree["data"][name] for name in PREPROCESSING_KEYS}
        return sections

    def build_display_config(self, part: str) -> ConfigTree:
        """Return what `--cfg part` shows, for "job", "hydra" or "all". Each axis is at its first value."""
        if part == "job":
            return self._build_first_job_config()
        hydra_config = ConfigComposer(self.config_directory).compose_hydra_config(self.group_choices)
        hydra_config["sweeper"]["params"] = self.format_axis_overrides()
        if part == "hydra":
            return {"hydra": hydra_config}
        return {"hydra": hydra_config} | self._build_first_job_config()

    def _build_first_job_config(self) -> ConfigTree:
        grid = self.grids[0]
        assignment = {key: values[0] for key, values in grid.items()} | self.sample_search_points(grid)[0]
        sections = self.build_unresolved_config(assignment)
        sections["data"] = self.shared_config["data"] | sections["data"]
        data_axis_values = {key: assignment[key] for key in DATA_AXIS_KEYS if key in assignment}
        return override_settings(self.shared_config | sections, data_axis_values)

    def format_axis_overrides(self) -> dict[str, str]:
        """Return the value expression of `case`, if there are several, and of each axis of the first case."""
        axes = {}
        if len(self.grids) > 1:
            axes["case"] = [grid["case"][0] for grid in self.grids]
        for key, values in self.grids[0].items():
            if len(values) > 1 or values == [FROM_DATA] or isinstance(values[0], SearchRange):
                axes[key] = values
        return {key: ",".join(map(format_value, values)) for key, values in axes.items()}
