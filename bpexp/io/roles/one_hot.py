"""Recognition of a class label that is stored as one-hot columns."""

import numpy as np

from bpexp.io.parsing.parsed_column import ColumnsByIndex, ParsedColumn


def is_one_hot(columns: list[ParsedColumn]) -> bool:
    """Return whether `columns` are indicators of which exactly one is 1 in each row."""
    if not all(map(_is_binary_indicator, columns)):
        return False
    return bool(np.all(sum(column.values == 1 for column in columns) == 1))


def find_trailing_one_hot_columns(columns: ColumnsByIndex, last_index: int) -> list[int]:
    """Return the indices of two or more adjacent one-hot columns that end at `last_index`, or none."""
    valid_mask = columns[last_index].valid_mask
    row_sums = np.zeros(int(valid_mask.sum()))
    first_index = last_index
    while first_index in columns and _is_binary_indicator(columns[first_index]) and row_sums.max() <= 1:
        row_sums += columns[first_index].values[valid_mask] == 1
        if (row_sums == 1).all():
            return list(range(first_index, last_index + 1)) if first_index < last_index else []
        first_index -= 1
    return []


def _is_binary_indicator(column: ParsedColumn) -> bool:
    return column.kind == "number" and column.unique_values.tolist() in ([0, 1], [-1, 1], [0])
