"""Messages for the findings about a search."""

from bpexp.common.quoting import quote_setting
from bpexp.common.settings import format_value
from bpexp.i18n import Message, join_messages, translate
from bpexp.storage import findings
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.summary.phrases import SCORE_SEPARATOR, format_configuration_names


def format_hyperparameter_importance(finding: findings.HyperparameterImportance) -> Message:
    fractions = [f"{key} {fraction:.0%}" for key, fraction in finding.fractions.items()]
    sentence = translate(
        "Hyperparameter importance, over {count:,} configurations: {fractions}.",
        count=finding.trial_count,
        fractions=join_messages(*fractions, separator=SCORE_SEPARATOR),
    )
    if finding.is_reliable:
        return sentence
    return join_messages(sentence, translate("This is uncertain: the scores are too few or too noisy."))


def format_pruning_summary(finding: findings.PruningSummary, plan: SweepPlan) -> Message:
    counts = translate(
        "Pruned {pruned_count:,} of {total_count:,} configurations, which are in trials.csv but not ranked.",
        pruned_count=finding.pruned_count,
        total_count=finding.configuration_count,
    )
    full_training_count = finding.configuration_count * plan.repeat_count
    if finding.training_count == full_training_count:  # it has saved only epochs
        return counts
    saving = translate(
        "That took {count:,} trainings instead of {full_count:,}.",
        count=finding.training_count,
        full_count=full_training_count,
    )
    return join_messages(counts, saving)


def format_search_boundary(finding: findings.SearchBoundary, plan: SweepPlan) -> Message:
    return _append_case_advice(
        translate(
            "The best {key} is at or near the edge of its range, {low} to {high}: {names}. "
            "Search again with {setting}",
            key=finding.key,
            low=format_value(finding.search_range.low),
            high=format_value(finding.search_range.high),
            names=format_configuration_names(plan, finding.best_indices),
            setting=quote_setting(finding.key, str(finding.suggested_range)),
        ),
        plan,
    )


def format_epoch_limit(finding: findings.EpochLimitReached, plan: SweepPlan) -> Message:
    return _append_case_advice(
        translate(
            "The best trials ran out of epochs: {count} of the top {total} were still improving at epoch "
            "{epoch_limit:,}. Search again with {setting}",
            count=len(finding.limited_indices),
            total=finding.best_trial_count,
            epoch_limit=finding.epoch_limit,
            setting=quote_setting("train.epochs", str(finding.suggested_epoch_limit)),
        ),
        plan,
    )


def _append_case_advice(advice: Message, plan: SweepPlan) -> Message:
    """The command line does not override a value that a case defines."""
    if "case" not in plan.axes:
        return advice
    return translate("{advice} (in the case's definition, if it is set there)", advice=advice)
