"""Operations on a column of raw cells: an Arrow array of trimmed text or of numbers, with null if empty."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpexp.common.arrays import BoolArray, IntArray
from bpexp.io import thresholds

type CellArray = pa.Array
type TextRow = list[str]  # with "" for an empty cell

_PADDING_CHARACTERS = " \t\r\n\xa0\u202f\u3000\u200b\ufeff\x00\x1a"


def trim_cells(texts: Sequence[str | None] | CellArray) -> CellArray:
    """Return `texts` as cells without surrounding white space. An empty string becomes null."""
    cells = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string())
    cells = pc.utf8_trim(cells, _PADDING_CHARACTERS)
    return mask_cells(cells, to_bool_array(pc.equal(cells, "")))


def mask_cells(cells: CellArray, mask: BoolArray) -> CellArray:
    """Return `cells` with null wherever `mask` is true."""
    if not mask.any():
        return cells
    return pc.if_else(mask, pa.scalar(None, cells.type), cells)


def to_bool_array(arrow_mask: pa.Array) -> BoolArray:
    """Convert Arrow booleans to NumPy. Null becomes false."""
    return np.asarray(arrow_mask.fill_null(False).to_numpy(zero_copy_only=False))


def match_cells(cells: CellArray, pattern: str) -> BoolArray:
    """Return the mask of the text cells that contain the RE2 regular expression `pattern`."""
    return to_bool_array(pc.match_substring_regex(cells, pattern))


def compute_non_null_mask(cells: CellArray) -> BoolArray:
    return to_bool_array(cells.is_valid()) if cells.null_count else np.ones(len(cells), bool)


def count_non_null_cells(cells: CellArray) -> int:
    return int(len(cells) - cells.null_count)


def has_string_type(cells: CellArray) -> bool:
    return bool(pa.types.is_string(cells.type))


def factorise_cells(cells: CellArray) -> tuple[list[str], IntArray]:
    """Return the unique texts, and each cell's index into them. A null cell has index -1.

    This lets a slow parser run once per unique text. Append the result for null to its results, and index
    them with the returned indices.
    """
    encoded = cells.cast(pa.string()).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy().astype(np.int64)


def sample_cells(cells: CellArray, max_count: int = thresholds.COLUMN_SAMPLE_SIZE) -> list[str]:
    """Return the texts of at most `max_count` non-null cells. The sample is deterministic."""
    sample = cells.drop_null()
    if len(sample) > max_count:
        # The indices are random because a fixed stride can alias with a periodic pattern in the rows.
        sample = sample.take(np.random.default_rng(0).integers(len(sample), size=max_count))
    return list(sample.cast(pa.string()).to_pylist())


def extract_text_rows(columns: list[CellArray], row_indices: IntArray) -> list[TextRow]:
    """Return the rows at `row_indices` of text `columns`."""
    selected_columns = (cells.take(row_indices).fill_null("").to_pylist() for cells in columns)
    return [list(row) for row in zip(*selected_columns, strict=True)]
