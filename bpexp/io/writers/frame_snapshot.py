"""A table in memory as a Parquet file, so that a sweep reads, records and reruns it like any other file."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bpexp.common.arguments import build_argument_error
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io.formats.frames import convert_array_to_table, convert_frame_to_table

_DIGEST_LENGTH = 12


@dataclass(frozen=True)
class FrameSnapshot:
    content: bytes

    @classmethod
    def from_table(cls, parameter: str, table: Any) -> Self:
        """Serialise a DataFrame, Series, array, dict of columns, or anything with `to_pandas`."""
        return cls(_normalise_frame(_convert_to_frame(parameter, table)).to_parquet(index=False))

    @property
    def file_name(self) -> str:
        """A name that is the same for the same table."""
        return f"frame-{hashlib.sha256(self.content).hexdigest()[:_DIGEST_LENGTH]}.parquet"


def _convert_to_frame(parameter: str, table: Any) -> pd.DataFrame:
    if isinstance(table, np.ndarray):
        if table.ndim not in (1, 2):
            raise build_argument_error(parameter, table, translate("a table with one or two dimensions"))
        array_table = convert_array_to_table(table, translate("the array"))
        columns = (column.to_pandas() for column in array_table.columns)
        return pd.DataFrame(dict(zip(array_table.column_names, columns, strict=True)))
    if isinstance(table, Mapping):
        try:
            return pd.DataFrame(dict(table))
        except (TypeError, ValueError) as error:
            raise InputError(
                translate("{parameter} is not a table: {reason}", parameter=parameter, reason=str(error))
            ) from None
    frame = table if isinstance(table, pd.DataFrame | pd.Series) else table.to_pandas()
    return frame.to_frame() if isinstance(frame, pd.Series) else frame


def _normalise_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the cells as `predict` reads them from `frame`, under unique names, with any index first."""
    frame = frame.set_axis(list(map(str, frame.columns)), axis="columns")
    table = convert_frame_to_table(frame, translate("the data frame"))
    column_count = frame.shape[1]
    columns = {}
    # At the end, the index would be the default target.
    for index in (*range(column_count, table.column_count), *range(column_count)):
        column = table.columns[index].to_pandas(types_mapper=pd.ArrowDtype)
        dtype = frame.dtypes.iloc[index] if index < column_count else None
        if isinstance(dtype, pd.CategoricalDtype) and pd.api.types.is_any_real_numeric_dtype(
            dtype.categories
        ):
            column = frame.iloc[:, index].reset_index(drop=True)
        elif pd.api.types.is_bool_dtype(dtype):
            column = column.str.capitalize()  # as Python spells them
        columns[table.column_names[index]] = column
    return pd.DataFrame(columns)
