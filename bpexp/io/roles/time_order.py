"""The chronological order of a time series' rows, and notes on missing, duplicate and irregular times."""

from collections.abc import Iterator

import numpy as np

from bpexp.common.arrays import IntArray
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.source import NO_TIME
from bpexp.data.timeline import fill_missing_timestamps, find_time_gaps, format_timestamps
from bpexp.errors import InputError
from bpexp.i18n import pluralise, translate
from bpexp.io import thresholds


def sort_rows_by_time(times: np.ndarray, column_name: str) -> tuple[IntArray, list[Decision]]:
    """Return the index of the first row of each distinct time, earliest first, and decisions for the user.

    Duplicates are dropped because a second row for one time would have that time's value among its lags.
    """
    timed_indices = np.flatnonzero(~np.isnan(times))
    missing_count = len(times) - len(timed_indices)
    if missing_count > max(1, len(times) // thresholds.MIN_ROWS_PER_MISSING_TIME):
        raise InputError(
            translate(
                "{row_count:,} rows have no time in {column}. Fill them in, or name another data.time.",
                row_count=missing_count,
                column=column_name,
            )
        )
    row_indices = timed_indices[np.unique(times[timed_indices], return_index=True)[1]]
    duplicate_times = np.sort(times[np.setdiff1d(timed_indices, row_indices)])
    if len(duplicate_times) > max(1, len(timed_indices) // thresholds.MIN_ROWS_PER_DUPLICATE_TIME):
        raise InputError(
            translate(
                "{column} repeats in {row_count:,} rows, first at {duplicate_time}, but a series has one row "
                "for each time. Keep one station or product, or name another data.time.",
                column=column_name,
                row_count=len(duplicate_times),
                duplicate_time=format_timestamps(duplicate_times[:1])[0],
            )
        )
    sorted_times = times[row_indices]
    decisions = [
        _describe_time_range(sorted_times, column_name, was_reordered=bool((np.diff(row_indices) < 0).any())),
        *_describe_dropped_rows(missing_count, duplicate_times),
        *_describe_time_gaps(sorted_times),
    ]
    return row_indices, decisions


def _describe_time_range(sorted_times: np.ndarray, column_name: str, *, was_reordered: bool) -> Decision:
    # Two interior times are formatted too, because the resolution shown depends on all that are passed.
    count = len(sorted_times)
    start, *_, end = format_timestamps(sorted_times[[0, count // 3, count // 2, -1]])
    if was_reordered:
        evidence = translate("Time is in column {column}, by which the rows were sorted.", column=column_name)
    else:
        evidence = translate("Time is in column {column}.", column=column_name)
    override = (f"data.time={NO_TIME}",)
    return Decision(DecisionKind.TIME_COLUMN, column_name, evidence, override, examples=(start, end))


def _describe_dropped_rows(missing_count: int, duplicate_times: np.ndarray) -> Iterator[Decision]:
    if missing_count:
        yield Decision(
            DecisionKind.MISSING_TIMES,
            None,
            pluralise(
                "Left out {count:,} row with no time.", "Left out {count:,} rows with no time.", missing_count
            ),
        )
    if len(duplicate_times):
        yield Decision(
            DecisionKind.DUPLICATE_TIMES,
            None,
            pluralise(
                "Left out {count:,} row with a repeated time; the first in the file is kept.",
                "Left out {count:,} rows with a repeated time; the first in the file is kept.",
                len(duplicate_times),
            ),
            examples=tuple(format_timestamps(duplicate_times[:1])),
        )


def _describe_time_gaps(sorted_times: np.ndarray) -> Iterator[Decision]:
    gap_indices = find_time_gaps(sorted_times)
    if not len(gap_indices):
        return
    longest_index = gap_indices[np.argmax(sorted_times[gap_indices + 1] - sorted_times[gap_indices])]
    gap_start, gap_end = format_timestamps(sorted_times[longest_index : longest_index + 2])
    filled_times, _ = fill_missing_timestamps(sorted_times)
    if len(filled_times) > len(sorted_times):
        lag_rule = translate("Lags count steps of time, and a gap takes the value before it.")
    else:
        lag_rule = translate("The times are too irregular to count steps, so lags count rows.")
    yield Decision(
        DecisionKind.TIME_GAPS,
        None,
        pluralise(
            "{count:,} gap in time. {lag_rule}",
            "{count:,} gaps in time. {lag_rule}",
            len(gap_indices),
            lag_rule=lag_rule,
        ),
        examples=(f"{gap_start} – {gap_end}",),  # the longest gap
    )
