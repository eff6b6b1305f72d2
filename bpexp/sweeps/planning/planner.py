"""`plan_sweep` runs the planning stages. It rejects invalid settings before anything is saved."""

import time
import uuid
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from bpexp.common.plugin import PluginRecord
from bpexp.common.strings import replace_surrogates
from bpexp.config.auto import can_fit_response_surface
from bpexp.config.sweep_labels import extract_labels
from bpexp.config.sweep_spec import SweepSpec
from bpexp.data.dataset import Dataset, Schema
from bpexp.data.decisions import Decision
from bpexp.data.splits import SplitPlan
from bpexp.errors import InputError
from bpexp.evaluation.final_model import get_final_train_indices
from bpexp.i18n import translate
from bpexp.metrics.definitions import PLUGIN_METRICS
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.plugins.lifecycle import build_plugin_record, collect_validated_plugins
from bpexp.selection.sweep_results import resolve_decision_balance
from bpexp.storage.sweep_plan import FORMAT_VERSION, PlannedConfiguration, SweepPlan
from bpexp.sweeps.budget.command import CommandBudget
from bpexp.sweeps.budget.cost_model import select_configurations_within_budget
from bpexp.sweeps.execution.environment import collect_environment_info
from bpexp.sweeps.execution.trial_runner import TrialRunner
from bpexp.sweeps.planning import grid, plan_decisions, refit_policy, series_policy, thresholds
from bpexp.sweeps.planning.data_loading import SweepData, load_sweep_data
from bpexp.sweeps.planning.probe_runs import determine_auto_choices
from bpexp.sweeps.planning.ranking_metric import validate_rank_by
from bpexp.sweeps.planning.search_planning import plan_search

_Configurations = tuple[PlannedConfiguration, ...]

_NO_SEARCH_RANGE_MESSAGE = translate(
    'trials has no effect: there is no range to search. Add one: "algo.lr=tag(log,interval(1e-4,3))"'
)


def plan_sweep(
    spec: SweepSpec,
    job_count: int | None = None,
    data: SweepData | None = None,
    *,
    can_train: bool = True,
    budget: CommandBudget | None = None,
) -> tuple[SweepPlan, TrialRunner]:
    """Return the plan for `spec`, and a runner that holds its data and what planning has preprocessed.

    `job_count` limits the parallel work. If `data` is given, the data source is not read. Without
    `can_train` there are no probe runs, and the plan serves only for an estimate. `budget` limits their time.
    """
    options = spec.options
    name, tags = extract_labels(spec.shared_config, spec.overrides)
    grid.validate_sweep_size(spec.grids, options)

    # SweepSpec -> Dataset + SplitPlan
    data = data or load_sweep_data(spec)
    schema = data.dataset.schema
    metric_plugins = _collect_metric_plugins(schema)
    cache = PreprocessingCache(data.dataset, data.splits, data.image_settings, metric_plugins)
    runner = TrialRunner(cache, options.seed)
    traits = grid.build_data_traits(cache)

    # -> AutoChoices
    lag_values, lag_decisions = series_policy.choose_lag_values(spec, data.dataset, data.splits)
    grids = grid.expand_from_data_values(spec, lag_values, data.data_axes, traits, cache.get_encoding)
    points = grid.list_grid_points(spec, grids, data.data_axes, traits.is_time_series)
    choices = determine_auto_choices(
        [point.unresolved_config for point in points],
        traits,
        runner,
        job_count,
        can_train=can_train,
        deadline=(budget or CommandBudget()).allocate_probe_deadline(),
    )

    # -> SweepPlan
    swept_keys = grid.list_swept_keys(grids)
    all_configurations = grid.resolve_configurations(
        points,
        traits,
        choices,
        cache.get_encoding,
        swept_keys=swept_keys,
        explicit_keys=spec.explicit_keys,
        default_axis_keys=spec.default_axis_keys,
    )
    search_ranges = grid.format_search_ranges(grids, all_configurations)
    if options.trials and "trials" in spec.explicit_keys and not search_ranges:
        raise InputError(_NO_SEARCH_RANGE_MESSAGE)
    should_refit = refit_policy.should_refit_before_test(data)
    configurations, exclusion_decisions = _select_configurations(
        all_configurations, spec, data.dataset, data.splits, should_refit
    )
    first_data = cache.get_preprocessed_data(configurations[0].config.preprocessing)
    validate_rank_by(options.rank_by, configurations, first_data, data.splits)
    plugins = collect_validated_plugins(configuration.config for configuration in configurations)

    is_norm_auto = spec.shared_config["norm"]["name"] == "auto"
    decisions = (
        *data.decisions,
        *refit_policy.describe_refit_after_test(spec, data),
        *plan_decisions.describe_auto_choices(choices, all_configurations, is_norm_auto),
        *plan_decisions.describe_ignored_outliers(cache),
        *plan_decisions.describe_ignored_overrides(spec.find_cases_ignoring_overrides()),
        *exclusion_decisions,
        *plan_decisions.describe_plugin_timing(configurations),
        *lag_decisions,
        *plan_decisions.describe_preprocessing(configurations[0], first_data),
        *series_policy.describe_transforms(cache, configurations),
    )
    plan = SweepPlan(
        format=FORMAT_VERSION,
        id=uuid.uuid4().hex,
        name=name or spec.sweep_name or PurePath(schema.name).stem,
        experiment_name=name,
        tags=tags,
        created=time.time(),
        command=spec.command,
        overrides=spec.override_expressions,
        config_directory=replace_surrogates(str(spec.config_directory)) if spec.config_directory else None,
        seed=options.seed,
        repeat_count=options.repeats,
        split=data.split_settings,
        axes=grid.find_axes(swept_keys, all_configurations),
        configurations=configurations,
        image_settings=data.image_settings,
        decisions=(),
        environment=collect_environment_info(),
        trial_count=options.trials if search_ranges else 0,
        search_ranges=search_ranges,
        baselines=options.baselines,
        rank_by=options.rank_by,
        plugins=(*map(build_plugin_record, plugins), *metric_plugins),
        blend=options.blend and len(configurations) > 1 and traits.has_validation_set,
        should_refit=should_refit,
        near_duplicate_columns=data.near_duplicate_columns,
        should_refit_after_test=refit_policy.should_refit_after_test(spec, data),
    )
    plan = plan_search(plan, spec, points, traits, choices)
    final_indices = get_final_train_indices(plan, data.splits, data.dataset)
    decisions += tuple(plan_decisions.describe_target_bounds(configurations[0], first_data, final_indices))
    plan = replace(plan, decisions=tuple(plan_decisions.remove_ineffective_overrides(decisions, spec)))
    runner.decision_balance = resolve_decision_balance(plan)
    return plan, runner


def _collect_metric_plugins(schema: Schema) -> tuple[PluginRecord, ...]:
    """Return the records of the registered metric plug-ins that apply to the task."""
    return tuple(
        build_plugin_record(plugin)
        for plugin in PLUGIN_METRICS.values()
        if plugin.options["task"] in (None, schema.task)
    )


def _select_configurations(
    configurations: _Configurations, spec: SweepSpec, dataset: Dataset, splits: SplitPlan, should_refit: bool
) -> tuple[_Configurations, list[Decision]]:
    """Exclude what a designed experiment cannot evaluate, and what exceeds a built-in sweep's budget."""
    options = spec.options
    exclusion_decisions = []
    if options.blend and "case" not in spec.overrides:
        quadratic = tuple(
            configuration for configuration in configurations if configuration.config.preprocessing.products
        )
        if 0 < len(quadratic) < len(configurations) and _is_designed_experiment(dataset, splits):
            exclusion_decisions.append(plan_decisions.describe_designed_experiment(spec))
            configurations = quadratic
    if options.budget and not spec.has_explicit_budget:
        within_budget = select_configurations_within_budget(
            configurations,
            budget_seconds=options.budget,
            repeat_count=options.repeats,
            is_each_refitted=should_refit and options.blend,
            train_row_count=splits.count_rows("train"),
        )
        if excluded_count := len(configurations) - len(within_budget):
            exclusion_decisions.append(
                plan_decisions.describe_budget_exclusions(excluded_count, options.budget)
            )
        configurations = within_budget
    return configurations, exclusion_decisions


def _is_designed_experiment(dataset: Dataset, splits: SplitPlan) -> bool:
    """Return whether the rows are a few runs at a few levels of several factors."""
    if dataset.schema.task == "classification" or dataset.schema.is_time_series:
        return False
    x = dataset.x[splits.non_test_indices]
    row_count, factor_count = x.shape
    if factor_count < 2 or not can_fit_response_surface(factor_count, row_count):
        return False
    max_level_count = max(len(np.unique(column)) for column in x.T)
    return thresholds.MIN_DESIGN_LEVELS <= max_level_count <= thresholds.MAX_DESIGN_LEVELS
