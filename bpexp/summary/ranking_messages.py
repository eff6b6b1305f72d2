"""Messages for the findings that compare a sweep's configurations with each other."""

from collections.abc import Mapping

from bpexp.i18n import Message, join_messages, pluralise, translate
from bpexp.metrics.definitions import Metric
from bpexp.selection.thresholds import MIN_MEDIAN_INTERVAL_COUNT, MIN_REPEATS
from bpexp.storage import findings
from bpexp.storage.summary import ConvergenceStatistics, LeaderboardRow
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.summary.phrases import (
    format_configuration_name,
    format_configuration_names,
    format_converged_runs,
    format_difference,
)


def format_significance_unavailable(finding: findings.SignificanceUnavailable) -> Message:
    if finding.reason == "no_validation":
        return translate(
            "There is no validation set, so the ranking is by reaching the goal, then by training error. "
            "It says nothing about new data."
        )
    return translate(
        "With fewer than {count} repeats, no difference can be told from chance.", count=MIN_REPEATS
    )


def format_hyperparameter_effect(effect: findings.HyperparameterEffect, metric: Metric) -> Message:
    fields = {
        "key": effect.key,
        "best": effect.best_value,
        "worst": effect.worst_value,
        "difference": format_difference(metric, effect.effect),
    }
    if effect.is_significant:
        return translate("{key} matters: on average, {worst} is {difference} worse than {best}.", **fields)
    return translate(
        "{key}: on average, {worst} is {difference} worse than {best} (not significant).", **fields
    )


def format_weight_search_comparison(comparison: findings.WeightSearchComparison) -> Message:
    fields = {"name": comparison.name, "count": comparison.evaluation_count}
    if comparison.is_better_than_restarts is None:
        return translate(
            "init={name} had {count:,} more passes over the data than a plain initialisation. "
            "Add init=restarts for a fair comparison.",
            **fields,
        )
    if comparison.is_better_than_restarts:
        return translate(
            "init={name} beats random restarts on the same budget ({count:,} evaluations).",
            **fields,
        )
    return translate(
        "init={name} does not beat random restarts on the same budget ({count:,} evaluations).",
        **fields,
    )


def format_learning_curve_gain(finding: findings.LearningCurveGain, metric: Metric) -> Message:
    if finding.gain > finding.half_width:
        conclusion = translate("More data is likely to help")
    else:
        conclusion = translate("It is unclear whether more data would help")
    fields = {
        "conclusion": conclusion,
        "smaller": finding.smaller_row_count,
        "larger": finding.max_row_count,
        "difference": format_difference(metric, abs(finding.gain), finding.half_width),
    }
    if finding.gain >= 0:
        return translate(
            "{conclusion}: going from {smaller:,} to {larger:,} training rows made the validation score "
            "{difference} better.",
            **fields,
        )
    return translate(
        "{conclusion}: going from {smaller:,} to {larger:,} training rows made the validation score "
        "{difference} worse.",
        **fields,
    )


def format_tuning_summary(tuning: findings.TuningSummary, plan: SweepPlan) -> Message:
    sentences = [
        pluralise(
            "Each tuned candidate is shown at its best of {count:,} trial; the ranking corrects for that.",
            "Each tuned candidate is shown at its best of {count:,} trials; the ranking corrects for that.",
            plan.trial_count,
        )
    ]
    if tuning.untuned_indices:
        sentences.append(
            translate(
                "With nothing to tune in these ranges, and so one trial each: {names}.",
                names=format_configuration_names(plan, tuning.untuned_indices),
            )
        )
    return join_messages(*sentences)


def format_time_to_target(
    comparison: findings.TimeToTargetComparison, plan: SweepPlan, rows: Mapping[int, LeaderboardRow]
) -> Message:
    """Return which configuration reaches the error goal in the fewest epochs, and which in the least time."""
    convergence = rows[comparison.best_index].convergence
    assert convergence, "the best configuration has an error goal"
    result = _describe_convergence(convergence, plan)
    if len(rows) == 1:
        return translate("The goal was reached in {result}.", result=result)

    name = format_configuration_name(plan, comparison.best_index)
    if comparison.has_multiple_goals:
        first_sentence = translate(
            "{name} is first to reach the tightest goal: {result}.", name=name, result=result
        )
    else:
        first_sentence = translate("{name} is first to reach the goal: {result}.", name=name, result=result)
    if comparison.fastest_index == comparison.best_index:
        return first_sentence
    return join_messages(first_sentence, _describe_fastest(rows[comparison.fastest_index], plan))


def _describe_convergence(convergence: ConvergenceStatistics, plan: SweepPlan) -> Message:
    converged_runs = format_converged_runs(convergence.converged_count, plan.repeat_count)
    if plan.uses_evaluation_cost:
        return translate(
            "{runs}, in a median of {evaluations:g} evaluations "
            "(with a plug-in in Python, seconds are not comparable)",
            runs=converged_runs,
            evaluations=convergence.gradients,
        )
    assert convergence.epochs_interval, "at least one repeat converged"
    lower, upper = convergence.epochs_interval
    fields = {
        "runs": converged_runs,
        "epochs": convergence.epochs,
        "lower": lower,
        "upper": upper,
        "seconds": convergence.seconds,
    }
    if convergence.converged_count < MIN_MEDIAN_INTERVAL_COUNT:
        return translate(
            "{runs}, in a median of {epochs:g} epochs (range {lower:g} to {upper:g}) "
            "and {seconds:.2g} seconds",
            **fields,
        )
    return translate(
        "{runs}, in a median of {epochs:g} epochs (95% confidence interval {lower:g} to {upper:g}) "
        "and {seconds:.2g} seconds",
        **fields,
    )


def _describe_fastest(row: LeaderboardRow, plan: SweepPlan) -> Message:
    assert row.convergence, "the fastest configuration has an error goal"
    return translate(
        "The fastest in elapsed time is {name}, at {seconds:.2g} seconds.",
        name=format_configuration_name(plan, row.index),
        seconds=row.convergence.seconds,
    )
