"""Reading of a user's file as a `Dataset` to train on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from bpexp.common.progress import track_progress
from bpexp.data.dataset import Dataset
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.source import DataSource
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io.assembly import read_train_test_tables
from bpexp.io.dataset_builder import DatasetBuilder
from bpexp.io.test_set import MissingTargetsError, append_test_rows
from bpexp.preprocessing.lags import insert_missing_time_steps


@np.errstate(all="ignore")  # A cell may hold 1e308.
@track_progress(translate("Reading the data"))
def read_dataset(
    source: DataSource, *, series: bool = False, count_trailing_test_rows: Callable[[int], int] | None = None
) -> Dataset:
    """Read the table at `source.path`, with any test set that `source` names or the file contains.

    Parameters
    ----------
    source : DataSource
        The `data.*` settings.
    series : bool
        Whether to read a time series, which is sorted by time and keeps its rows that have no target.
    count_trailing_test_rows : callable, optional
        Maps a row count to the number of rows at the end that will become the test set. Those rows do not
        influence the task, the kinds of the columns, or which columns are used.
    """
    if not source.path:
        raise InputError(translate("Name the file to read, as in data.path=data.xlsx."))
    table, test_table = read_train_test_tables(source, Path(source.path).expanduser(), series=series)
    if test_table:
        dataset = DatasetBuilder(table, source, series).build()
        is_detected = not (source.test_path or source.test_sheet)
        try:
            return insert_missing_time_steps(append_test_rows(dataset, test_table, is_detected=is_detected))
        except MissingTargetsError:
            if not is_detected:
                raise
        # A sheet that is merely named "test" may hold rows to predict.
        table = table.append_decision(
            Decision(
                DecisionKind.UNUSED_SHEETS,
                None,
                translate("{table} has no targets, and is not used.", table=test_table.name),
            )
        )
    return insert_missing_time_steps(DatasetBuilder(table, source, series).build(count_trailing_test_rows))
