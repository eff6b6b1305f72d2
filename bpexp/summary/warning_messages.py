"""Messages for the findings that are warnings."""

from bpexp.common.quoting import quote_setting
from bpexp.common.settings import format_value
from bpexp.i18n import Message, pluralise, translate
from bpexp.storage import findings
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.summary import search_messages


def format_warning(finding: findings.WarningFinding, plan: SweepPlan) -> Message:
    match finding:
        case findings.TrainingFailures():
            return _format_training_failures(finding)
        case findings.RangeBoundary():
            return translate(
                "{key}={value} is at the edge of the range. Try {setting}",
                key=finding.key,
                value=format_value(finding.value),
                setting=quote_setting(finding.key, ",".join(map(format_value, finding.suggested_values))),
            )
        case findings.SearchBoundary():
            return search_messages.format_search_boundary(finding, plan)
        case findings.EpochLimitReached():
            return search_messages.format_epoch_limit(finding, plan)
        case findings.Overparameterised():
            return translate(
                "With more weights ({weight_count:,}) than training values ({value_count:,}), the network "
                "can overfit.",
                weight_count=finding.weight_count,
                value_count=finding.target_value_count,
            )
        case findings.SmallTestSet():
            return pluralise(
                "The test scores rest on only {count:,} row.",
                "The test scores rest on only {count:,} rows.",
                finding.row_count,
            )
        case findings.NearDuplicates():
            return _format_near_duplicates(finding)
        case findings.ConstantPredictions():
            return translate("The network makes the same prediction for every test row.")


def _format_training_failures(failures: findings.TrainingFailures) -> Message:
    match failures.failure_type:
        case "failed":
            return pluralise(
                "{count:,} configuration failed and had no part in the ranking.",
                "{count:,} configurations failed and had no part in the ranking.",
                failures.count,
            )
        case "diverged":
            return translate(
                "{count:,} of {total:,} trainings diverged. Each counts in the averages, with its best "
                "weights before that.",
                count=failures.count,
                total=failures.total_count,
            )
        case "untrained":
            return translate(
                "{count:,} of the {total:,} networks never improved on their initial weights. Such a network "
                "counts in the averages, and joins the ensemble only if there is no other.",
                count=failures.count,
                total=failures.total_count,
            )


def _format_near_duplicates(duplicates: findings.NearDuplicates) -> Message:
    return translate(
        "Duplicates of training or validation rows make up {duplicate_count:,} of the {row_count:,} test "
        "rows. This data leakage makes the test scores optimistic.",
        duplicate_count=duplicates.duplicate_count,
        row_count=duplicates.test_row_count,
    )
