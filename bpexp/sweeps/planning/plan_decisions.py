"""The decisions on the algorithm, the preprocessing, and which configurations are trained."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bpexp.common.arrays import IntArray
from bpexp.common.listing import format_truncated_list
from bpexp.config.auto import AlgorithmPreset, AutoChoices
from bpexp.config.sweep_spec import SweepSpec
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.i18n import Message, join_messages, pluralise, translate
from bpexp.models.preprocessed_data import PreprocessedData
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.preprocessing.target_bounds import BoundsEvidence, describe_clipping
from bpexp.storage.sweep_plan import PlannedConfiguration
from bpexp.sweeps.budget.record import build_budget_decision

_BOUNDS_REASONS = {
    BoundsEvidence.ACCUMULATION: translate("Its values accumulate at a bound, and none is beyond it."),
    BoundsEvidence.NAME: translate(
        "It is named as a percentage or a fraction, and all its values are in that range."
    ),
    BoundsEvidence.SKEWNESS: translate("Its values are skewed and never negative."),
}


def remove_ineffective_overrides(decisions: Iterable[Decision], spec: SweepSpec) -> Iterator[Decision]:
    """Yield `decisions` without any override of a key that a case sets, since the case takes precedence."""
    case_keys = {key for grid in spec.grids if "case" in grid for key in grid if len(grid[key]) == 1}
    fixed_keys = (case_keys - {"case", *spec.overrides}).union(spec.find_cases_ignoring_overrides())
    for decision in decisions:
        is_ineffective = any(argument.partition("=")[0] in fixed_keys for argument in decision.override)
        yield replace(decision, override=()) if is_ineffective else decision


def describe_auto_choices(
    choices: AutoChoices, configurations: Sequence[PlannedConfiguration], is_norm_auto: bool
) -> Iterator[Decision]:
    """Yield the decisions of algo=auto, norm=auto and train.relative_goal=from_data."""
    configs = [configuration.config for configuration in configurations]
    if choices.algorithm_preset:
        yield _describe_algorithm_preset(choices.algorithm_preset)
        if any(config.train.first_rows for config in configs):
            evidence = translate(
                "With so many rows, each network starts on a subsample and finishes on all rows."
            )
            yield Decision(DecisionKind.SUBSAMPLED_START, None, evidence, ("train.first_rows=0",))
    if is_norm_auto and not any("norm" in configuration.settings for configuration in configurations):
        yield from _describe_norm(choices, {config.norm.name for config in configs})
    if choices.relative_goal:
        evidence = translate(
            "The goal is a training MSE of {fraction:.1%} of the targets' variance, which probe runs reached "
            "before overfitting.",
            fraction=choices.relative_goal,
        )
        stricter_goal = choices.relative_goal / 2
        yield Decision(DecisionKind.GOAL, None, evidence, (f"train.relative_goal={stricter_goal:g}",))


def _describe_norm(choices: AutoChoices, norm_names: set[str]) -> Iterator[Decision]:
    if "robust" in norm_names:
        if choices.norm == "robust":
            evidence = translate(
                "norm=auto chose robust, which soft-clips extreme inputs, because an input is long-tailed."
            )
        else:
            evidence = translate(
                "norm=auto chose robust, which soft-clips extreme inputs, as it always does for adamw."
            )
        yield Decision(DecisionKind.NORMALISATION, None, evidence, ("norm=minmax",))
    elif "minmax" in norm_names:
        evidence = translate(
            "norm=auto chose minmax. It chooses robust only for adamw, or for a table with a "
            "long-tailed input."
        )
        yield Decision(DecisionKind.NORMALISATION, None, evidence, ("norm=robust",), is_routine=True)


def _describe_algorithm_preset(preset: AlgorithmPreset) -> Decision:
    sentences = [
        translate("algo=auto chose {algorithm}.", algorithm=preset.algorithm),
        preset.evidence,
    ]
    if bin_count := preset.data_settings.get("bins"):
        sentences.append(
            translate(
                "Each numeric input is also encoded in up to {bin_count} piecewise-linear bins, so the "
                "networks have more inputs.",
                bin_count=bin_count,
            )
        )
    if preset.data_settings.get("products"):
        sentences.append(
            translate("The inputs' squares and products are inputs too, as in a quadratic surface.")
        )
    return Decision(DecisionKind.ALGORITHM, None, join_messages(*sentences), (f"algo={preset.alternative}",))


def describe_ignored_outliers(cache: PreprocessingCache) -> Iterator[Decision]:
    """Yield a decision if the networks of any test fold are trained without some outlying targets."""
    splits = cache.splits
    masks = [
        cache.get_ignored_mask(splits.get_non_test_indices(repeats[0]))
        for repeats in splits.repeats_by_test_fold
    ]
    indices = np.flatnonzero(np.any(masks, axis=0))
    if not len(indices):
        return
    from bpexp.io.parsing.suspects import MAX_LISTED_ROWS

    row_numbers = indices + 1 if cache.dataset.row_numbers is None else cache.dataset.row_numbers[indices]
    evidence = pluralise(
        "Validation shows that learning an outlying target does harm, so row {rows} does not count in "
        "training or in the ranking. The other scores still include it.",
        "Validation shows that learning the outlying targets does harm, so rows {rows} do not count in "
        "training or in the ranking. The other scores still include them.",
        len(indices),
        rows=format_truncated_list(map(str, np.sort(row_numbers).tolist()), MAX_LISTED_ROWS),
    )
    yield Decision(DecisionKind.IGNORED_OUTLIERS, None, evidence, ("data.suspects=keep",))


def describe_ignored_overrides(case_names_by_key: Mapping[str, Sequence[str]]) -> Iterator[Decision]:
    """Yield a decision for each overridden key that some cases set themselves."""
    for key, case_names in case_names_by_key.items():
        evidence = translate(
            "These cases keep their own {setting}: {cases}.", setting=key, cases=", ".join(case_names)
        )
        yield Decision(DecisionKind.CASE_SETTING, None, evidence)


def describe_plugin_timing(configurations: Sequence[PlannedConfiguration]) -> Iterator[Decision]:
    """Yield a decision if a plug-in algorithm is compared with another algorithm."""
    algorithms = {configuration.algorithm for configuration in configurations}
    has_plugin = any(configuration.config.algo.runs_in_python for configuration in configurations)
    if has_plugin and len(algorithms) > 1:
        evidence = translate(
            "Plug-in algorithms run in Python and the built-in ones are compiled, so their seconds are not "
            "comparable. Compare their evaluations (gradients)."
        )
        yield Decision(DecisionKind.PLUGIN_TIMING, None, evidence)


def describe_designed_experiment(spec: SweepSpec) -> Decision:
    """Return the decision to train only quadratic surfaces. Naming every case undoes it."""
    evidence = translate(
        "This looks like a designed experiment. With runs held out, a quadratic surface cannot be evaluated "
        "fairly, so only the cases that have one are trained."
    )
    case_names = [grid["case"][0] for grid in spec.grids if "case" in grid]
    override = f"case={','.join(case_names)}" if case_names else "blend=false"
    return Decision(DecisionKind.DESIGNED_EXPERIMENT, None, evidence, (override,))


def describe_budget_exclusions(excluded_count: int, budget_seconds: float) -> Decision:
    evidence = pluralise(
        "{count:,} configuration would not fit in budget={budget:g} seconds, and is not trained.",
        "{count:,} configurations would not fit in budget={budget:g} seconds, and are not trained.",
        excluded_count,
        budget=budget_seconds,
    )
    return build_budget_decision(evidence)


def describe_preprocessing(configuration: PlannedConfiguration, data: PreprocessedData) -> Iterator[Decision]:
    """Yield the decision on the columns of a table that `configuration` log-transforms."""
    if data.lag_spec is None and "data.log" not in configuration.settings:
        names = [data.columns[feature.column].name for feature in data.encoding.features if feature.log]
        if names := list(dict.fromkeys(names)):  # the bins of an input repeat its name
            evidence = translate(
                "Logarithms are taken of the long-tailed {columns}.", columns=", ".join(names)
            )
            yield build_column_decision(DecisionKind.LOG_TRANSFORM, names, evidence, "data.log=false")


def describe_target_bounds(
    configuration: PlannedConfiguration, data: PreprocessedData, train_indices: IntArray
) -> Iterator[Decision]:
    """Yield a decision for each target whose bounds the final model infers from its `train_indices`."""
    if data.is_classification or "data.bounds" in configuration.settings:
        return
    columns = data.dataset.schema.targets
    all_bounds = data.bounds_rule.find_bounds(data.encoding, columns, data.dataset.y[train_indices])
    for column, bounds in zip(columns, all_bounds, strict=True):
        if bounds.evidence not in _BOUNDS_REASONS:
            continue
        evidence = join_messages(
            describe_clipping(column.name, bounds.lower, bounds.upper), _BOUNDS_REASONS[bounds.evidence]
        )
        is_routine = bounds.upper is None
        yield Decision(
            DecisionKind.TARGET_BOUNDS, column.name, evidence, ("data.bounds=none",), is_routine=is_routine
        )


def build_column_decision(
    kind: DecisionKind, column_names: Sequence[str], evidence: Message, override: str
) -> Decision:
    return Decision(kind, column_names[0] if len(column_names) == 1 else None, evidence, (override,))
