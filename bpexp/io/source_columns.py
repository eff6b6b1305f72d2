"""A file's columns exactly as it holds them, which `predict` writes back beside its predictions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from bpexp.common.arrays import IntArray

# An Arrow array of any type, or an array of Python objects for a sheet, whose cells each have their own type.
type SourceCells = pa.Array | np.ndarray


@dataclass(frozen=True, eq=False)
class SourceColumn:
    """One column, neither trimmed nor parsed."""

    name: str  # it may be blank, or equal to another column's
    cells: SourceCells
    table_index: int | None = None  # of the same column in the `RawTable`; None if it is beside the table
    is_untyped: bool = False  # true for a text file, which does not distinguish numbers from text
    decimal_mark: str | None = None  # set if the model reads the column as a quantity

    def take(self, row_indices: IntArray) -> Self:
        return replace(self, cells=self.cells.take(row_indices))
