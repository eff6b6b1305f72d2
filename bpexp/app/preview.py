"""What the Data screen shows of a form: the reader's results, arranged by column."""

import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from bpexp.app.sweep_form import SweepForm
from bpexp.app.workspace import Workspace
from bpexp.common.arrays import FloatArray
from bpexp.common.cache import ThreadSafeLRUCache
from bpexp.config.spec_builder import parse_sweep_spec
from bpexp.config.sweep_spec import SweepSpec
from bpexp.data.dataset import Column, Dataset
from bpexp.data.decisions import Decision
from bpexp.data.source import DataSource
from bpexp.errors import InputError, SheetSelectionError
from bpexp.i18n import Message
from bpexp.io.assembly import read_train_test_tables
from bpexp.io.formats.dispatch import use_table_cache
from bpexp.io.parsing.columns import parse_column
from bpexp.io.table import RawTable
from bpexp.summary.data_overview import describe_dataset_and_split
from bpexp.sweeps.planning.data_loading import SweepData, load_sweep_data
from bpexp.sweeps.planning.data_sources import build_data_source

_MAX_BAR_COUNT = 16
_COMPOSER_LOCK = threading.Lock()  # Hydra's config loader is not thread-safe
# A preview needs both the table and the data set, and most changes of a setting leave the table as it is.
_TABLE_CACHE = ThreadSafeLRUCache(max_bytes=50_000_000)


@dataclass(frozen=True)
class ColumnProfile:
    unit: str
    missing_count: int
    bar_heights: list[int]  # a histogram, or the counts of the most frequent categories
    value_range: tuple[str, str] | None  # of a numeric column
    level_count: int | None  # of a categorical column


@dataclass(frozen=True, eq=False)
class DataPreview:
    """A stage that fails leaves its result None and sets `error`, so that the user can still correct it."""

    spec: SweepSpec | None = None
    source: DataSource | None = None
    table: RawTable | None = None  # None for a built-in data set too
    data: SweepData | None = None
    error: InputError | None = None

    @property
    def column_names(self) -> list[str]:
        return self.table.column_names if self.table else list(self._get_encoded_columns())

    @property
    def sheet_names(self) -> tuple[str, ...]:
        """The file's sheets or variables, even if it could not be read. Empty for a format that has none."""
        if self.table:
            return (self.table.sheet, *self.table.other_sheets) if self.table.sheet else ()
        return self.error.sheet_names if isinstance(self.error, SheetSelectionError) else ()

    @property
    def decisions(self) -> tuple[Decision, ...]:
        if self.data:
            return (*self.data.dataset.schema.decisions, *self.data.decisions)
        return self.table.decisions if self.table else ()

    def describe_data(self) -> list[Message]:
        data = self.data
        return describe_dataset_and_split(data.dataset, data.split_settings, data.splits) if data else []

    def build_profile(self, index: int) -> ColumnProfile:
        """Profile a column as the model reads it or, if the model does not use it, as it is parsed."""
        if encoded := self._get_encoded_columns().get(self.column_names[index]):
            column, values = encoded
            return _profile_values(values, column.display_unit, is_categorical=column.levels is not None)
        assert self.table and self.source
        parsed = parse_column(self.table, index, self.source.missing)
        if parsed.kind == "text":
            _, codes = parsed.factorised_labels
            return _profile_values(np.where(codes < 0, np.nan, codes), "", is_categorical=True)
        profile = _profile_values(parsed.values, parsed.numeric_schema_column.display_unit, False)
        return profile if parsed.kind == "number" else replace(profile, value_range=None)

    def list_cells(self, index: int, row_count: int) -> list[str]:
        """Return the text of the first `row_count` cells of a column."""
        if self.table:
            cells = self.table.columns[index][:row_count].to_pylist()
        else:
            column, values = self._get_encoded_columns()[self.column_names[index]]
            cells = [column.levels[int(value)] if column.levels else value for value in values[:row_count]]
        return [
            f"{cell:.10g}" if isinstance(cell, float) else "" if cell is None else str(cell) for cell in cells
        ]

    def _get_encoded_columns(self) -> dict[str, tuple[Column, FloatArray]]:
        return _index_columns(self.data.dataset) if self.data else {}


def load_preview(form: SweepForm, workspace: Workspace) -> DataPreview:
    """Read the form's data as its sweep would. This blocks, so call it on a worker thread."""
    try:
        overrides = form.build_overrides(workspace)
    except InputError as error:
        return DataPreview(error=error)
    with use_table_cache(_TABLE_CACHE):
        return _load_cached_preview(tuple(overrides), workspace.config_directory)


def parse_spec(overrides: tuple[str, ...], config_directory: Path | None) -> SweepSpec:
    with _COMPOSER_LOCK:
        return parse_sweep_spec(overrides, config_directory)


@lru_cache(maxsize=4)
def _load_cached_preview(overrides: tuple[str, ...], config_directory: Path | None) -> DataPreview:
    preview = DataPreview()
    try:
        spec = parse_spec(overrides, config_directory)
        source = build_data_source(spec)
        preview = DataPreview(spec, source)
        if source.path:
            with suppress(InputError):  # the next stage raises it again
                is_series = spec.list_distinct_values("data.lags") != [None]
                table, _ = read_train_test_tables(source, Path(source.path), series=is_series)
                preview = replace(preview, table=table)
        return replace(preview, data=load_sweep_data(spec))
    except InputError as error:
        return replace(preview, error=error)


@lru_cache(maxsize=4)
def _index_columns(dataset: Dataset) -> dict[str, tuple[Column, FloatArray]]:
    columns = (*dataset.schema.inputs, *dataset.schema.targets)
    values = (*dataset.x.T, *dataset.y.T)
    return {column.name: (column, cells) for column, cells in zip(columns, values, strict=True)}


@np.errstate(all="ignore")  # the range of a column may overflow
def _profile_values(values: FloatArray, unit: str, is_categorical: bool) -> ColumnProfile:
    known_values = values[np.isfinite(values)]
    missing_count = len(values) - len(known_values)
    if is_categorical:
        _, counts = np.unique(known_values, return_counts=True)
        heights = np.sort(counts)[::-1][:_MAX_BAR_COUNT].tolist()
        return ColumnProfile(unit, missing_count, heights, None, len(counts))
    if not len(known_values):
        return ColumnProfile(unit, missing_count, [], None, None)
    low, high = known_values.min(), known_values.max()
    fractions = np.nan_to_num((known_values - low) / (high - low))
    heights = np.histogram(fractions, _MAX_BAR_COUNT, (0, 1))[0].tolist()
    value_range = (f"{low:,.6g}", f"{high:,.6g}")
    return ColumnProfile(unit, missing_count, heights, value_range, None)
