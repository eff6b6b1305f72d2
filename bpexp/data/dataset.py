"""A data set as read: what every source produces, and what a sweep directory stores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from unicodedata import normalize

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.data.decisions import Decision, format_notes
from bpexp.i18n import translate

TaskType = Literal["regression", "classification"]

NO_INPUTS_MESSAGE = translate(
    "No column is left as an input. To forecast the target from its own past, add data.lags=12."
)

_TRAILING_UNIT_PATTERN = r"(?<=.)[(\[（]\s*([^()\[\]（）]{1,12}?)\s*[)\]）]$"


@dataclass(frozen=True)
class Column:
    """A numeric column or, if it has `levels`, a categorical one whose values are indices into them."""

    name: str
    levels: tuple[str, ...] | None = None
    unit: str | None = None  # from its cells, a row of units, or the brackets in its name

    @property
    def label(self) -> str:
        """The name, followed by the unit unless the name already contains it."""
        if not self.unit or re.search(rf"[(\[（]\s*{re.escape(self.unit)}", normalize("NFKC", self.name)):
            return self.name
        return f"{self.name} ({self.unit})"

    @property
    def display_unit(self) -> str:
        """The unit, or else the bracketed text at the end of the name, or else an empty string."""
        if self.unit:
            return self.unit
        match = re.search(_TRAILING_UNIT_PATTERN, self.name)
        return match[1] if match else ""


@dataclass(frozen=True)
class Schema:
    """The metadata of a data set: everything but its values."""

    name: str  # a built-in data set's name, or the file's name without its directory
    task: TaskType
    inputs: tuple[Column, ...]
    targets: tuple[Column, ...]  # for classification, one column whose levels are the classes
    one_hot_columns: tuple[str, ...] = ()  # the source columns of a class label that was stored one-hot
    missing_value_codes: tuple[str, ...] = ()  # from `data.missing`; they apply to new rows too
    # All the file's columns, against which new rows without a header are matched.
    source_columns: tuple[str, ...] = ()
    has_header: bool = True  # False if the columns are named by position
    test_row_count: int = 0  # this many rows at the end are the user's test set
    time_column: str | None = None  # the column of timestamps
    is_time_series: bool = False  # read for forecasting: in time order, with one row for each timestamp
    # If true, each missing time step has an empty row, so a lag counts time steps. Otherwise it counts rows.
    has_filled_time_steps: bool = False
    group_columns: tuple[str, ...] = ()  # the columns that identify the rows of one subject
    weight_column: str | None = None  # the column of sample weights
    may_ignore_outliers: bool = False  # training may skip outlying targets; false with data.suspects=keep
    image_shape: tuple[int, int] | None = None  # height and width, if the inputs are pixels
    decisions: tuple[Decision, ...] = ()  # how the file was read, and what was excluded


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in file order (for a time series, in time order), with NaN for a missing value.

    Only a time series keeps rows whose target is missing, because they occupy a time step.
    """

    schema: Schema
    x: FloatArray  # (rows, inputs)
    y: FloatArray  # (rows, targets)
    # datetime64[s], or float64 for years and counters. Sorted, unique and complete only in a time series.
    times: np.ndarray | None = None
    groups: IntArray | None = None  # 0, 1, 2, …: equal for the rows of one subject
    # The row's number in the source file or sheet, as Excel shows it; 0 for an inserted time step.
    row_numbers: IntArray | None = None
    ids: dict[str, np.ndarray] = field(default_factory=dict)  # the text of each identifier column
    weights: FloatArray | None = None  # sample weights for training

    @property
    def row_count(self) -> int:
        return len(self.y)

    @property
    def splittable_row_count(self) -> int:
        """The row count without the rows of a test file or sheet, which come last."""
        return self.row_count - self.schema.test_row_count

    @property
    def labels(self) -> IntArray | None:
        """Each row's class code, or None for regression."""
        return self.y[:, 0].astype(np.int64) if self.schema.task == "classification" else None

    def describe(
        self,
        used_row_count: int | None = None,
        plan_decisions: Sequence[Decision] = (),
        *,
        include_examples: bool = False,
    ) -> dict[str, Any]:
        """Return what `inspect --json` prints and summary.json stores as `data`.

        Scripts read it, so it is always in English. Inserted time steps count neither as rows nor as missing.
        """
        schema = self.schema
        decisions = (*schema.decisions, *plan_decisions)
        notable_decisions = [decision for decision in decisions if not decision.is_routine]
        source_inputs = self.x if self.row_numbers is None else self.x[self.row_numbers > 0]
        return {
            "name": schema.name,
            "rows": used_row_count or len(source_inputs),
            "inputs": [column.name for column in schema.inputs],
            "targets": list(schema.one_hot_columns) or [column.name for column in schema.targets],
            "task": schema.task,
            "classes": list(schema.targets[0].levels or ()),
            "categorical": [column.name for column in schema.inputs if column.levels],
            "group": list(schema.group_columns),
            "time": schema.time_column,
            "missing_values": int(np.isnan(source_inputs).sum()),
            "notes": [
                note.render("en")
                for note in format_notes(notable_decisions, include_examples=include_examples)
            ],
            "decisions": [decision.describe() for decision in decisions],
        }
