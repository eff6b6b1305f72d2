"""Planning an adaptive search: from the plan of a Sobol search or a grid, to its studies and rungs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bpexp.config.auto import AutoChoices, apply_auto_choices
from bpexp.config.config_tree import flatten_config
from bpexp.config.data_traits import DataTraits
from bpexp.config.inactive_settings import describe_no_effect
from bpexp.config.resolver import fill_data_defaults
from bpexp.config.search_space import SearchRange, extract_search_ranges
from bpexp.config.sweep_spec import SweepSpec
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.storage.search_plan import Rung, Study
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.sweeps.planning import thresholds
from bpexp.sweeps.planning.grid import GridPoint

# Their values are conditions to be measured. More rows and less noise always win, so no search is needed.
_CONDITION_KEYS = ("split.train", "data.noise")


def plan_search(
    plan: SweepPlan, spec: SweepSpec, points: Sequence[GridPoint], traits: DataTraits, choices: AutoChoices
) -> SweepPlan:
    """Return `plan`, whose configurations were resolved from `points`, with the sampler and pruner of `spec`.

    A study keeps the first batch of its candidate's Sobol points, and replaces the others as it runs.
    """
    plan = replace(plan, sampler=spec.options.sampler, pruner=spec.options.pruner)
    if plan.pruner == "halving":
        _validate_pruner(plan, spec)
        plan = replace(plan, rungs=build_rungs(plan.repeat_count))
    if plan.sampler == "sobol":
        return plan
    _validate_sampler(plan)
    studies = []
    replaced_indices: set[int] = set()
    for _, indices in plan.list_search_groups():
        configurations = [plan.configurations[index] for index in indices]
        tuned_keys = {key for configuration in configurations for key in configuration.tuned_keys}
        if len(configurations) <= thresholds.TPE_BATCH_SIZE:
            continue
        point = next(point for point in points if point.has_settings(configurations[0].settings))
        ranges = {key: value for key, value in point.search_ranges.items() if key in tuned_keys}
        settings = apply_auto_choices(fill_data_defaults(point.unresolved_config, traits), traits, choices)
        studies.append(
            Study(
                candidate_settings=configurations[0].candidate_settings,
                settings=settings,
                ranges=ranges,
                linked_keys=_find_linked_keys(spec, point, ranges),
                trial_count=len(configurations),
                batch_size=thresholds.TPE_BATCH_SIZE,
            )
        )
        replaced_indices.update(indices[thresholds.TPE_BATCH_SIZE :])
    initial_configurations = tuple(
        configuration
        for index, configuration in enumerate(plan.configurations)
        if index not in replaced_indices
    )
    return replace(plan, studies=tuple(studies), configurations=initial_configurations)


def build_rungs(repeat_count: int) -> tuple[Rung, ...]:
    """Return rungs of 1, 3, 9, … repeats. If there are too few, rungs with fewer epochs precede them."""
    growth = thresholds.RUNG_GROWTH_FACTOR
    repeat_counts: list[int] = []
    while (count := growth ** len(repeat_counts)) <= thresholds.MAX_RUNG_REPEAT_FRACTION * repeat_count:
        repeat_counts.append(count)
    epoch_rung_count = thresholds.MIN_RUNG_COUNT - len(repeat_counts)
    resources = [(1, 1 / growth**power) for power in range(epoch_rung_count, 0, -1)]
    resources += [(count, 1.0) for count in repeat_counts]
    return tuple(
        Rung(count, epoch_fraction, thresholds.PROMOTED_FRACTION, thresholds.MIN_PROMOTED_COUNT)
        for count, epoch_fraction in resources
    )


def enqueue_original_trials(plan: SweepPlan, original_plan: SweepPlan) -> SweepPlan:
    """Return `plan`, in which each study that `original_plan` has too begins with the same trials."""
    points_by_space = {
        _build_space_key(study): tuple(
            original_plan.configurations[index].tuned_settings for index in indices
        )
        for study, indices in original_plan.list_search_groups()
        if study
    }
    studies = (
        replace(study, enqueued_points=points_by_space.get(_build_space_key(study), ()))
        for study in plan.studies
    )
    return replace(plan, studies=tuple(studies))


def validate_pruned_comparison(specs: Sequence[SweepSpec]) -> None:
    """Reject a pruned grid on several data sets, since each would keep different configurations."""
    options = specs[0].options
    if len(specs) > 1 and options.pruner != "none" and not any(map(extract_search_ranges, specs[0].grids)):
        raise InputError(
            translate(
                "pruner={pruner} would keep different configurations on each data set, so they could not be "
                "compared. Use pruner=none, or give ranges to search, within which each candidate is pruned.",
                pruner=options.pruner,
            )
        )


def _validate_pruner(plan: SweepPlan, spec: SweepSpec) -> None:
    for key in _CONDITION_KEYS:
        if key in plan.axes and not plan.search_ranges:
            raise InputError(
                translate(
                    "pruner={pruner} would stop the harder values of {setting}, which the sweep is to "
                    "measure. Use pruner=none.",
                    pruner=plan.pruner,
                    setting=key,
                )
            )
    max_group_size = max(len(indices) for _, indices in plan.list_search_groups())
    if max_group_size <= thresholds.MIN_PROMOTED_COUNT and "pruner" in spec.explicit_keys:
        reason = translate(
            "it trains the best {count} configurations in full, and there are no others to stop",
            count=thresholds.MIN_PROMOTED_COUNT,
        )
        raise InputError(describe_no_effect(f"pruner={plan.pruner}", reason))


def _validate_sampler(plan: SweepPlan) -> None:
    if not plan.search_ranges:
        raise InputError(
            translate(
                "sampler={sampler} has no effect: there is no range to search. Add one, and trials: "
                '"algo.lr=tag(log,interval(1e-4,3))" trials=50',
                sampler=plan.sampler,
            )
        )
    for key in _CONDITION_KEYS:
        if key in plan.search_ranges:
            raise InputError(
                translate(
                    "sampler={sampler} cannot search {setting}. List its values instead.",
                    sampler=plan.sampler,
                    setting=key,
                )
            )


def _find_linked_keys(spec: SweepSpec, point: GridPoint, ranges: Mapping[str, SearchRange]) -> dict[str, str]:
    """Return the searched key of each setting that is an interpolation of one.

    A study stores no interpolation, because resolving one from a sweep directory could read the environment.
    """
    linked_keys = {}
    for searched_key, search_range in ranges.items():
        lower_settings, upper_settings = (
            flatten_config(spec.build_unresolved_config(point.assignment | {searched_key: bound}))
            for bound in (search_range.low, search_range.high)
        )
        for key, value in upper_settings.items():
            if key == searched_key or repr(value) == repr(lower_settings[key]):
                continue
            if value != search_range.high:
                raise InputError(
                    translate(
                        "With sampler={sampler}, {setting} can depend on {searched} only by being equal "
                        "to it.",
                        sampler=spec.options.sampler,
                        setting=key,
                        searched=searched_key,
                    )
                )
            linked_keys[key] = searched_key
    return linked_keys


def _build_space_key(study: Study) -> str:
    """Return canonical JSON of what `study` searches, which does not depend on the other candidates."""
    bounds = {
        key: [float(value.low), float(value.high), value.is_log_scale, value.is_integer]
        for key, value in study.ranges.items()
    }
    return json.dumps([study.settings, bounds, study.linked_keys], sort_keys=True)
