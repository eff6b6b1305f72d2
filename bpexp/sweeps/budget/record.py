"""Recording in sweep.json what a budget left out, so that `resume` and `rerun` repeat it without a clock."""

from collections.abc import Sequence
from dataclasses import replace

from bpexp.common.listing import format_truncated_list
from bpexp.common.log import get_logger
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.evaluation.baselines import BASELINES
from bpexp.i18n import Message, pluralise, translate
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan

logger = get_logger(__name__)

_OVERRIDE = "budget=null"


def build_budget_decision(evidence: Message) -> Decision:
    return Decision(DecisionKind.BUDGET, None, evidence, (_OVERRIDE,))


def record_skipped_configurations(
    directory: SweepDirectory,
    indices: Sequence[int],
    *,
    repeat_count: int | None = None,
    stops_sampling: bool = False,
) -> None:
    """Mark `indices` as skipped. With a `repeat_count`, the sweep keeps only that many repeats."""
    plan = directory.plan
    plan = replace(plan, skipped_indices=tuple(sorted({*plan.skipped_indices, *indices})))
    if stops_sampling:
        studies = [
            replace(study, trial_count=len(group)) for study, group in plan.list_search_groups() if study
        ]
        plan = replace(plan, studies=tuple(studies))
    if repeat_count:
        evidence = translate(
            "The budget had time for {repeat_count} of the {planned_count} repeats.",
            repeat_count=repeat_count,
            planned_count=plan.repeat_count,
        )
        split = plan.split
        if split.is_kfold:  # the default number of folds is that of the repeats
            split = replace(split, folds=split.folds or plan.repeat_count)
        plan = replace(_append_decisions(plan, [evidence]), repeat_count=repeat_count, split=split)
    directory.save_plan(plan)


def close_budget(
    directory: SweepDirectory, fitted_baselines: Sequence[str], skipped_baselines: Sequence[str]
) -> None:
    """Record the baselines that fitted in the budget, and remove the budget from the plan."""
    plan = directory.plan
    if plan.budget_seconds is None:
        return
    evidence = _describe_skipped_configurations(plan)
    if plan.skipped_indices and plan.search_ranges:
        groups = [set(group).difference(plan.skipped_indices) for _, group in plan.list_search_groups()]
        plan = replace(plan, trial_count=max(map(len, groups)))
    if skipped_baselines:
        evidence.append(
            pluralise(
                "The budget had no time for {count} baseline: {names}.",
                "The budget had no time for {count} baselines: {names}.",
                len(skipped_baselines),
                names=", ".join(skipped_baselines),
            )
        )
        plan = replace(
            plan, baselines=tuple(name for name in fitted_baselines if not BASELINES[name].is_naive)
        )
    directory.save_plan(replace(_append_decisions(plan, evidence), budget_seconds=None))
    if any(decision.kind is DecisionKind.BUDGET for decision in directory.plan.decisions):
        logger.info(
            translate(
                "To add what the budget left out: {command}",
                command=directory.format_command("extend", _OVERRIDE, *directory.output_arguments),
            )
        )


def _describe_skipped_configurations(plan: SweepPlan) -> list[Message]:
    """In a search, only the candidates that were left without any trial are named."""
    skipped_indices = set(plan.skipped_indices)
    messages = []
    if skipped_indices and plan.search_ranges:
        messages.append(
            pluralise(
                "The budget ended the search after {count:,} configuration.",
                "The budget ended the search after {count:,} configurations.",
                len(plan.configurations) - len(skipped_indices),
            )
        )
        skipped = [
            replace(plan.configurations[group[0]], settings=plan.configurations[group[0]].candidate_settings)
            for _, group in plan.list_search_groups()
            if skipped_indices.issuperset(group)
        ]
    else:
        skipped = [plan.configurations[index] for index in plan.skipped_indices]
    if skipped:
        messages.append(
            pluralise(
                "The budget had no time for {count:,} configuration: {labels}.",
                "The budget had no time for {count:,} configurations: {labels}.",
                len(skipped),
                labels=format_truncated_list([configuration.label for configuration in skipped]),
            )
        )
    return messages


def _append_decisions(plan: SweepPlan, evidence: Sequence[Message]) -> SweepPlan:
    """Log each of `evidence`, and return `plan` with a decision for it."""
    for message in evidence:
        logger.info(message)
    return replace(plan, decisions=(*plan.decisions, *map(build_budget_decision, evidence)))
