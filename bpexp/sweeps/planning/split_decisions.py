"""The decisions on the split and on the groups of rows that it keeps together."""

from collections.abc import Sequence

from bpexp.common.quoting import format_override
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.near_duplicates import NearDuplicateGroups
from bpexp.i18n import pluralise, translate

_EVIDENCE_BY_STRATEGY = {
    "nested": translate(
        "A hold-out test set would be too small for a precise score, so every row is tested once, by "
        "networks that never saw it. The final model learns from all rows (split=nested)."
    ),
    "time": translate(
        "Rows resemble their neighbours in time, so a random split would give optimistic scores. The latest "
        "rows are the test set, and the final model is then trained again on all rows (split=time)."
    ),
    "kfold": translate(
        "K-fold cross-validation is used, so that every row is in a validation set (split=kfold)."
    ),
    "none": translate("With so few rows, none can be held out for validation (split=none)."),
    "random": translate(
        "Nothing in the data or the settings calls for folds or an ordered split, so the rows are split at "
        "random (split=random)."
    ),
    "block": translate(
        "Rows resemble their neighbours in the file, as in a log, so a random split would give optimistic "
        "scores. The last rows are the test set (split=block)."
    ),
}


def describe_split(strategy: str, override: tuple[str, ...]) -> Decision:
    """Return the decision on a split that was chosen automatically."""
    is_routine = strategy == "random"
    return Decision(
        DecisionKind.SPLIT, None, _EVIDENCE_BY_STRATEGY[strategy], override, is_routine=is_routine
    )


def describe_search_split(adaptive_setting: str, override: tuple[str, ...]) -> Decision:
    """Return the decision to replace a nested split, which an adaptive search cannot use."""
    evidence = translate(
        "With {setting}, validation scores steer the search, so a test set is held out from all of it, and "
        "the other rows are cross-validated. The final model learns from all rows (split=kfold). Without "
        "a sampler or pruner, every row is tested, which gives a more precise score.",
        setting=adaptive_setting,
    )
    return Decision(DecisionKind.SPLIT, None, evidence, override)


def describe_series_split() -> Decision:
    """Return the decision on a time series. It has no override, since no other split can test a forecast."""
    evidence = translate(
        "A time series is split in order, so that no network trains on the future (split=block)."
    )
    return Decision(DecisionKind.SPLIT, None, evidence, is_routine=True)


def describe_grouping(
    *, group_columns: Sequence[str] | None, has_replicates: bool, row_count: int, group_count: int
) -> Decision:
    """Return the decision on grouped rows. `group_columns` is None if only replicates are grouped."""
    if group_columns is None:
        criterion = translate("equal or nearly equal inputs")
    elif has_replicates:
        criterion = translate(
            "the same {columns} or equal or nearly equal inputs", columns=", ".join(group_columns)
        )
    else:
        criterion = translate("the same {columns}", columns=", ".join(group_columns))
    return Decision(
        DecisionKind.GROUP,
        group_columns[0] if group_columns and len(group_columns) == 1 else None,
        pluralise(
            "Rows with {criterion} stay on one side of every split: {row_count:,} rows in {count:,} group.",
            "Rows with {criterion} stay on one side of every split: {row_count:,} rows in {count:,} groups.",
            group_count,
            criterion=criterion,
            row_count=row_count,
        ),
        ("data.group=none",),
    )


def describe_near_duplicates(
    near_duplicates: NearDuplicateGroups, group_count: int, subject_columns: Sequence[str]
) -> Decision:
    """Return the decision to hold out whole groups. Its override keeps the groups of `subject_columns`."""
    key_columns = near_duplicates.key_columns
    evidence = translate(
        "Rows with the same {columns} are near duplicates, in {group_count:,} groups. A probe model's "
        "error is {ratio:.1f} times as large on new groups, so each group stays on one side of every split.",
        columns=", ".join(key_columns),
        group_count=group_count,
        ratio=near_duplicates.error_ratio,
    )
    override = format_override("data.group", subject_columns) if subject_columns else "data.group=none"
    return Decision(
        DecisionKind.GROUP, key_columns[0] if len(key_columns) == 1 else None, evidence, (override,)
    )


def describe_known_test_groups(key_columns: Sequence[str]) -> Decision:
    evidence = translate(
        "Most test rows have the same {columns} as a training row, so the scores are for new rows of known "
        "groups. For a score on new groups, train without a separate test set.",
        columns=", ".join(key_columns),
    )
    return Decision(DecisionKind.GROUP, None, evidence)


def describe_small_validation_set(row_count: int, override: tuple[str, ...]) -> Decision:
    evidence = pluralise(
        "Scores on only {count:,} validation row will be noisy.",
        "Scores on only {count:,} validation rows will be noisy.",
        row_count,
    )
    return Decision(DecisionKind.SMALL_VALIDATION_SET, None, evidence, override)
