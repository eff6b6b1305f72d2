"""Planning for `extend`: the plan of one sweep with both the original and the added values."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bpexp.common.settings import format_value
from bpexp.config.composer import CONFIG_GROUPS, ConfigComposer
from bpexp.config.keys import is_sweepable_key, validate_overrides
from bpexp.config.overrides import parse_overrides, split_overrides
from bpexp.config.search_space import SearchRange
from bpexp.config.spec_builder import build_sweep_spec
from bpexp.config.sweep_labels import extract_labels, is_label_key
from bpexp.config.sweep_spec import SweepSpec
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.plugins.lifecycle import reject_changed_plugins
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import PlannedConfiguration, SweepPlan
from bpexp.sweeps.budget.command import CommandBudget
from bpexp.sweeps.execution.trial_runner import TrialRunner
from bpexp.sweeps.planning.data_axes import validate_extension_data
from bpexp.sweeps.planning.data_loading import split_sweep_data
from bpexp.sweeps.planning.planner import plan_sweep
from bpexp.sweeps.planning.search_planning import enqueue_original_trials


def plan_extension(
    original: SweepDirectory,
    additions: Sequence[str],
    config_directory: Path | None = None,
    job_count: int | None = None,
    set_budget: Callable[[SweepSpec], CommandBudget] = lambda _: CommandBudget(),
) -> tuple[SweepPlan, TrialRunner]:
    """Plan `original` with the `key=value` `additions`. `config_directory` defaults to the recorded one.

    The data come from the sweep directory, so the user's file may have been moved or changed. `set_budget`
    is called with the extended spec, and returns the command's budget.
    """
    original_plan = original.plan
    if not additions:
        raise InputError(translate("Say what to add, as in: net.hidden=48,64 repeats=20"))
    reject_changed_plugins(original_plan.plugins)
    if config_directory is None and original_plan.config_directory is not None:
        config_directory = Path(original_plan.config_directory)
    composer = ConfigComposer(config_directory)
    original_spec = build_sweep_spec(original_plan.overrides, composer)

    expressions = dict(original_plan.overrides)
    added_expressions = split_overrides(additions)
    added_values = validate_overrides(parse_overrides(added_expressions, composer.list_group_options))
    # The recorded labels apply, even if the config files or MLFLOW_EXPERIMENT_NAME have since changed.
    recorded_labels = {"name": original_plan.experiment_name, "tags": original_plan.tags}
    experiment_name, tags = extract_labels(recorded_labels, added_values)
    for key, values in added_values.items():
        if is_label_key(key):
            expressions[key] = added_expressions[key]
            continue
        merged_values = _merge_values(key, values, original_spec, original_plan.configurations)
        expressions[key] = ",".join(dict.fromkeys(map(_format_exact_value, merged_values)))
    spec = build_sweep_spec(expressions, composer)
    validate_extension_data(original_spec, spec, original.schema)

    plan, runner = plan_sweep(
        spec,
        job_count,
        split_sweep_data(spec, original.dataset, original_plan.image_settings),
        budget=set_budget(spec),
    )
    original_configs = [configuration.config for configuration in original_plan.configurations]
    has_new_config = any(
        configuration.config not in original_configs for configuration in plan.configurations
    )
    has_new_config |= plan.configuration_count > original_plan.configuration_count
    has_new_baseline = plan.baselines != original_plan.baselines  # a budget has left it out
    if not (has_new_config or has_new_baseline) and plan.repeat_count == original_plan.repeat_count:
        raise InputError(
            translate("{sweep} has all of that already, so there is nothing to add.", sweep=original.name)
        )
    plan = enqueue_original_trials(plan, original_plan)
    name = plan.name if "name" in added_values else original_plan.name
    return replace(plan, name=name, experiment_name=experiment_name, tags=tags, extends=original.name), runner


def _merge_values(
    key: str,
    added_values: list[Any],
    original_spec: SweepSpec,
    original_configurations: Sequence[PlannedConfiguration],
) -> list[Any]:
    """Return the values of `key` in the extended sweep: a new total, or the original and the added values."""
    options = original_spec.options
    original_totals = {"repeats": options.repeats, "trials": options.trials, "budget": options.budget or 0}
    if key in original_totals:
        total = added_values[0]
        if isinstance(total, int | float) and total < original_totals[key]:
            raise InputError(
                translate(
                    "{setting}={value} is the new total, so it cannot be below the sweep's {minimum}.",
                    setting=key,
                    value=total,
                    minimum=original_totals[key],
                )
            )
        return added_values
    if not is_sweepable_key(key):
        raise InputError(
            translate(
                "{setting} is the same for a whole sweep, so extend cannot add to it. Run a new sweep.",
                setting=key,
            )
        )
    values = [*_list_original_values(key, original_spec, original_configurations), *added_values]
    if len(values) > 1 and any(isinstance(value, SearchRange) for value in values):
        raise InputError(
            translate(
                "{setting} cannot be both a range and other values. To search more, raise trials.",
                setting=key,
            )
        )
    return values


def _list_original_values(
    key: str, spec: SweepSpec, configurations: Sequence[PlannedConfiguration]
) -> list[Any]:
    """Return the values of `key` in the original sweep, whether they were overrides, axes or defaults."""
    if key in spec.overrides:
        return spec.overrides[key]
    axis_values = []
    for grid in spec.grids:
        values = grid.get(key, [])
        # A single value in one of several cases defines that case, and is not part of an axis.
        if len(values) > 1 or len(spec.grids) == 1 or key == "case":
            axis_values += values
    if axis_values:
        return axis_values
    if key in CONFIG_GROUPS:
        return [spec.shared_config[key]["name"]]

    all_settings = [configuration.config.to_flat_settings() for configuration in configurations]
    resolved_values = [settings[key] for settings in all_settings if key in settings]
    section, _, name = key.partition(".")
    if len(set(map(format_value, resolved_values))) != 1 and name in spec.shared_config.get(section, {}):
        return [spec.shared_config[section][name]]  # such as null, which resolves differently by algorithm
    if key == "net.hidden":
        return [hidden[0] if len(hidden) == 1 else hidden for hidden in resolved_values]
    return resolved_values


def _format_exact_value(value: Any) -> str:
    """As `format_value`, with the quotes and digits that parsing needs to restore `value` exactly."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_format_exact_value, value))}]"
    if isinstance(value, str) and set(value) & set(" ,[]()="):
        return f"'{value}'"
    return repr(value) if isinstance(value, float) else format_value(value)
