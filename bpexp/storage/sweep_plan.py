"""`SweepPlan`, the content of sweep.json. With the stored data and splits, it is all that a rerun needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from bpexp.common.plugin import PluginRecord
from bpexp.common.settings import format_value
from bpexp.config.trial_config import TrialConfig
from bpexp.data.decisions import Decision
from bpexp.data.splits import SplitSettings
from bpexp.storage.provenance import Provenance
from bpexp.storage.search_plan import Rung, Study, list_rung_sizes
from bpexp.vision.settings import ImageSettings

FORMAT_VERSION = 3


@dataclass(frozen=True)
class PlannedConfiguration:
    """One distinct configuration of a sweep. It is trained once per repeat."""

    settings: dict[str, Any]  # its active swept keys, with their unresolved values
    config: TrialConfig
    layer_sizes: tuple[int, ...]  # from the inputs to the outputs
    weight_count: int
    tuned_keys: tuple[str, ...] = ()  # the keys in `settings` whose values were sampled from a search range

    @property
    def label(self) -> str:
        """Its `settings` as overrides, or its algorithm and hidden layers if nothing is swept."""
        hidden_sizes = self.layer_sizes[1:-1]
        hidden = hidden_sizes[0] if len(hidden_sizes) == 1 else hidden_sizes
        settings = self.settings or {"algo": self.algorithm, "net.hidden": hidden}
        return " ".join(f"{key}={format_value(value)}" for key, value in settings.items())

    @property
    def candidate_settings(self) -> dict[str, Any]:
        """Its `settings` without the tuned ones. Configurations that share them are one candidate."""
        return {key: value for key, value in self.settings.items() if key not in self.tuned_keys}

    @property
    def tuned_settings(self) -> dict[str, Any]:
        return {key: self.settings[key] for key in self.tuned_keys}

    @property
    def algorithm(self) -> str:
        return self.config.algo.name

    @property
    def has_goal(self) -> bool:
        return bool(self.config.train.goal or self.config.train.relative_goal)

    @property
    def is_balanced(self) -> bool:
        """Whether it trains with balanced class weights."""
        return self.config.train.class_weight == "balanced"


@dataclass(frozen=True)
class SweepPlan:
    """What a sweep trains and how it is ranked, with nothing left to resolve."""

    format: int
    id: str  # unchanged when the directory is renamed or copied
    name: str  # the setting `name`, or else the sweep file's name, or else the data set's
    created: float  # Unix time
    command: tuple[str, ...]  # the arguments after `python -m bpexp`, for display only
    seed: int
    repeat_count: int
    split: SplitSettings
    axes: tuple[str, ...]  # the swept keys; if candidates are tuned, only those that identify a candidate
    configurations: tuple[PlannedConfiguration, ...]
    image_settings: ImageSettings | None
    decisions: tuple[Decision, ...]  # of splitting and planning; the reader's are in `Schema`
    environment: dict[str, str]
    overrides: dict[str, str] = field(default_factory=dict)  # key -> value expression, as "net.hidden": "4,8"
    config_directory: str | None = None  # --config-dir, which may be relative
    rank_by: str = "auto"  # or "goal", or a metric's name
    blend: bool = False  # whether the final model stacks several configurations
    should_refit: bool = False  # whether the selected networks are trained again with their validation rows
    # Whether the final model is trained again on all rows but a test file's. It is then not the tested one.
    should_refit_after_test: bool = False
    near_duplicate_columns: tuple[
        str, ...
    ] = ()  # the inputs that define the groups, if a probe selected them
    baselines: tuple[str, ...] = ("linear",)  # their names, or "auto" or "all"
    rerun_of: str | None = None  # the name of the sweep directory that it repeats
    extends: str | None = None  # the name of the sweep directory whose trials it reuses
    batch: str | None = None  # shared by the sweeps of one command, if there are several
    # In a rerun, for each configuration with a time limit: the epoch at which each repeat timed out, or 0.
    timeout_epochs: dict[int, tuple[int, ...]] = field(default_factory=dict)
    trial_count: int = 0  # the points sampled for each candidate that has a search range
    search_ranges: dict[str, str] = field(default_factory=dict)  # key -> value expression
    plugins: tuple[PluginRecord, ...] = ()
    experiment_name: str | None = None  # `name` or MLFLOW_EXPERIMENT_NAME; None is an experiment of its own
    tags: dict[str, str] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    sampler: str = "sobol"
    pruner: str = "none"
    # Under sampler=tpe, one for each tuned candidate. `configurations` then grows by a batch at a time.
    studies: tuple[Study, ...] = ()
    rungs: tuple[Rung, ...] = ()  # under pruner=halving, the partial trainings that precede a full one
    # The seconds that `resume` may take. It is None without a budget, and once all its choices are recorded.
    budget_seconds: float | None = None
    skipped_indices: tuple[int, ...] = ()  # the configurations that the budget had no time for

    @property
    def swept_keys(self) -> tuple[str, ...]:
        """The `axes` and the tuned keys."""
        return tuple(dict.fromkeys((*self.axes, *self.search_ranges)))

    @property
    def has_distinct_case_architectures(self) -> bool:
        """Whether the cases differ in their layers, which a case's name does not show."""
        architectures = {configuration.layer_sizes[1:] for configuration in self.configurations}
        return "case" in self.axes and len(architectures) > 1

    @property
    def has_tuned_candidates(self) -> bool:
        """Whether several candidates are compared, each by its best sampled configuration.

        With only one candidate, its sampled configurations are compared instead.
        """
        return bool(self.search_ranges) and len(self.group_by_candidate(range(len(self.configurations)))) > 1

    def group_by_candidate(self, indices: Iterable[int]) -> list[list[int]]:
        """Group the configuration `indices` by candidate. Without search ranges, each is a candidate."""
        if not self.search_ranges:
            return [[index] for index in indices]
        indices_by_candidate: dict[str, list[int]] = {}
        for index in indices:
            candidate = repr(self.configurations[index].candidate_settings)
            indices_by_candidate.setdefault(candidate, []).append(index)
        return list(indices_by_candidate.values())

    @property
    def is_search(self) -> bool:
        """Whether configurations are sampled or pruned, so that the leaderboard may not show them all."""
        return bool(self.search_ranges or self.rungs)

    @property
    def has_search_analysis(self) -> bool:
        """Whether the views analyse the trials: those of a search, or of a grid of several keys."""
        return self.is_search or len(self.swept_keys) > 1

    @property
    def is_adaptive(self) -> bool:
        """Whether validation scores decide what is trained."""
        return bool(self.studies or self.rungs)

    def list_search_groups(self) -> list[tuple[Study | None, list[int]]]:
        """Return the groups of configuration indices that are sampled and pruned together, with their study.

        Each tuned candidate is a group, so that none gains at another's cost. A grid is a single group.
        """
        indices = range(len(self.configurations))
        if not self.search_ranges:
            return [(None, list(indices))]
        studies = {repr(study.candidate_settings): study for study in self.studies}
        return [
            (studies.get(repr(self.configurations[group[0]].candidate_settings)), group)
            for group in self.group_by_candidate(indices)
        ]

    @property
    def configuration_count(self) -> int:
        """The number of configurations to train, including those that the sampler has yet to propose."""
        return sum(self._list_group_sizes())

    @property
    def training_count(self) -> int:
        """The number of networks that the whole sweep trains, at most."""
        return sum(
            self.count_trainings(list_rung_sizes(self.rungs, group_size))
            for group_size in self._list_group_sizes()
        )

    def count_trainings(self, configuration_counts: Sequence[int]) -> int:
        """Return the trainings that `configuration_counts` need: one for each rung, then one in full."""
        repeat_counts = [*(rung.repeat_count for rung in self.rungs), self.repeat_count]
        # A repeat that an epoch limit has stopped is trained again from its start.
        reused_counts = [0, *(rung.repeat_count if rung.epoch_fraction == 1 else 0 for rung in self.rungs)]
        stages = zip(configuration_counts, repeat_counts, reused_counts, strict=True)
        return sum(count * (repeat_count - reused_count) for count, repeat_count, reused_count in stages)

    def get_repeat_count(self, rung: int | None) -> int:
        """Return the repeats of the rung at index `rung`, or for None of a full training."""
        return self.repeat_count if rung is None else self.rungs[rung].repeat_count

    def compute_epoch_limit(self, index: int, rung: int | None) -> int:
        """Return the epochs that configuration `index` may train for in `rung`, or for None in full."""
        config = self.configurations[index].config
        return config.train.epochs if rung is None else self.rungs[rung].compute_epoch_limit(config)

    def _list_group_sizes(self) -> list[int]:
        skipped_indices = set(self.skipped_indices)
        return [
            (study.trial_count if study else len(group)) - len(skipped_indices.intersection(group))
            for study, group in self.list_search_groups()
        ]

    @property
    def metric_plugins(self) -> tuple[PluginRecord, ...]:
        return tuple(plugin for plugin in self.plugins if plugin.kind == "metric")

    @property
    def plugin_arguments(self) -> list[str]:
        """The `--plugin FILE` arguments that training needs. They are only displayed, never executed."""
        files = sorted({plugin.file for plugin in self.plugins if plugin.file})
        return [argument for file in files for argument in ("--plugin", file)]

    @property
    def uses_evaluation_cost(self) -> bool:
        """Whether cost is counted in evaluations, as a plug-in's epochs and seconds are not comparable."""
        return any(plugin.kind == "algorithm" for plugin in self.plugins)
