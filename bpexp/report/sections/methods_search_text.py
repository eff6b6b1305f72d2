"""The sentences of Methods on the hyperparameter search: its sampler and its pruner."""

from collections.abc import Iterator

from bpexp.i18n import Message, join_messages, pluralise, translate
from bpexp.storage.search_plan import Rung
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.summary.phrases import CLAUSE_SEPARATOR


def describe_search(plan: SweepPlan, pruned_count: int) -> Iterator[Message]:
    """Yield nothing for a grid without a pruner."""
    ranges = "; ".join(f"{key}={search_range}" for key, search_range in plan.search_ranges.items())
    if plan.studies:
        yield translate(
            "Hyperparameters were tuned in up to {count:,} trials for every configuration that has them "
            "({ranges}). The first {batch_size} were a scrambled Sobol sequence, and the others were "
            "proposed {batch_size} at a time by Optuna's tree-structured Parzen estimator (TPE).",
            count=max(study.trial_count for study in plan.studies),
            ranges=ranges,
            batch_size=plan.studies[0].batch_size,
        )
    elif plan.search_ranges:
        yield pluralise(
            "Hyperparameters were tuned on the same {count:,} point of a scrambled Sobol sequence for every "
            "configuration that has them ({ranges}).",
            "Hyperparameters were tuned on the same {count:,} points of a scrambled Sobol sequence for every "
            "configuration that has them ({ranges}).",
            plan.trial_count,
            ranges=ranges,
        )
    if plan.has_tuned_candidates:
        yield translate(
            "Each was represented by its best trial, and the significance tests were corrected by a "
            "bootstrap estimate of that selection bias."
        )
    if pruned_count:
        yield translate(
            "Successive halving stopped {pruned_count:,} of {total_count:,} configurations early ({rungs}); "
            "only the others were ranked.",
            pruned_count=pruned_count,
            total_count=plan.configuration_count,
            rungs=join_messages(*map(_describe_rung, plan.rungs), separator=CLAUSE_SEPARATOR),
        )


def _describe_rung(rung: Rung) -> Message:
    if rung.epoch_fraction < 1:
        return translate(
            "the best {promoted:.0%} continued after {fraction:.0%} of the epochs",
            promoted=rung.promoted_fraction,
            fraction=rung.epoch_fraction,
        )
    return pluralise(
        "the best {promoted:.0%} continued after {count:,} repeat",
        "the best {promoted:.0%} continued after {count:,} repeats",
        rung.repeat_count,
        promoted=rung.promoted_fraction,
    )
