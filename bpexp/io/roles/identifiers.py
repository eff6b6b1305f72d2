"""Recognition of columns that identify rows or subjects, and of free text."""

import re

import numpy as np

from bpexp.io import thresholds
from bpexp.io.cells import sample_cells
from bpexp.io.names import normalise_word_separators
from bpexp.io.parsing.parsed_column import ParsedColumn

# The patterns match the result of `normalise_word_separators`.
_SUBJECT_WORDS = (
    "subject|subj|patient|participant|person|user|customer|student|speaker|animal|donor|specimen|sample"
    "|volunteer|respondent|individual|athlete|employee|rat|mouse|cow|pig|dog"
    "|batch|lot|paciente|sujeto|muestra|amostra|lote|proband|sujet|échantillon"
    "|患者|病人|受试者|被试|试件|试样|样本|样品|批次?"
)
_SUBJECT_NAME_PATTERN = re.compile(rf"id|({_SUBJECT_WORDS}) ?(id|no|nr|num|number|code|name|#|编?号)?")
_ID_NAME_PATTERN = re.compile(
    r"(.*[^a-z])?(id|uuid)|id [^(]*|unnamed: \d+|index level \d+|.*(编号|序号|学号|工号|编码)"
)
_ROW_NAME_PATTERN = re.compile(
    r"(row|obs|record|serial|case|run|exp|test|trial|sr|sl|s)? ?(no|nr|num|number|#)|row|obs|record|serial"
    r"|case|run|index|idx|s/?n|(std|standard|run) ?order|std|(标准|运行)顺?序"
)
_NUMBER_NAME_PATTERN = re.compile(r".*[^a-z](no|nr|num|number|code|#)|code|.*号")


def has_id_name(column: ParsedColumn) -> bool:
    """Return whether the name is like `SampleID` or `uuid`."""
    return bool(_ID_NAME_PATTERN.fullmatch(normalise_word_separators(column.name)))


def has_subject_name(column: ParsedColumn) -> bool:
    """Return whether the name is like `patient` or `Batch No`."""
    return bool(_SUBJECT_NAME_PATTERN.fullmatch(normalise_word_separators(column.name)))


def has_row_label_name(column: ParsedColumn) -> bool:
    """Return whether the name is like `Run` or `StdOrder`, or is a subject's."""
    return bool(_ROW_NAME_PATTERN.fullmatch(normalise_word_separators(column.name))) or has_subject_name(
        column
    )


def has_long_numeric_ids(column: ParsedColumn) -> bool:
    """Return whether the values have more digits than any measurement. The column must not be empty."""
    if not column.is_integer:
        return False
    minimum, maximum = column.unique_values[[0, -1]].tolist()
    if minimum < 10 ** (thresholds.MIN_LONG_ID_DIGITS - 1) or maximum >= 10**thresholds.MAX_LONG_ID_DIGITS:
        return False
    return all(
        len(text) >= thresholds.MIN_LONG_ID_DIGITS and text.isdecimal() for text in sample_cells(column.cells)
    )


def has_numbering_origin(column: ParsedColumn) -> bool:
    """Return whether the smallest value is one at which a numbering starts, such as 0, 1 or 101."""
    return bool(column.unique_values[0] % thresholds.NUMBERING_BLOCK_SIZE <= 1)


def is_free_text(column: ParsedColumn) -> bool:
    """Return whether a text column has too many distinct values to be categorical."""
    valid_count = column.valid_count
    cardinality = column.cardinality
    if cardinality > thresholds.MAX_CATEGORY_CARDINALITY:
        return True
    if cardinality == valid_count >= thresholds.MIN_UNIQUE_TEXT_COUNT:
        return True
    is_mostly_unique = cardinality > valid_count / 2
    is_sparse = valid_count / column.row_count < thresholds.MAX_REMARK_FILL_FRACTION
    return is_mostly_unique and (is_sparse or cardinality >= thresholds.MIN_MOSTLY_UNIQUE_TEXT_CARDINALITY)


def is_integer_identifier(column: ParsedColumn) -> bool:
    """Return whether both the name and the values of an integer column suggest an identifier."""
    if has_long_numeric_ids(column):
        return True
    minimum, maximum = column.unique_values[[0, -1]].tolist()
    is_unique = column.cardinality >= thresholds.MIN_ID_UNIQUE_FRACTION * column.valid_count
    is_dense = maximum - minimum < thresholds.MAX_ID_RANGE_RATIO * column.cardinality
    if has_id_name(column) and (
        is_unique or is_dense or column.cardinality >= thresholds.MIN_NUMERIC_ID_CARDINALITY
    ):
        return True
    has_number_name = bool(_NUMBER_NAME_PATTERN.fullmatch(normalise_word_separators(column.name)))
    if not (has_number_name or has_row_label_name(column)):
        return False
    return bool(is_unique and (is_dense or minimum >= thresholds.MIN_SPARSE_ID_VALUE))


def is_row_number(column: ParsedColumn, *, is_first_column: bool) -> bool:
    """Return whether an integer column holds each of 0, 1, 2, … or 1, 2, 3, … exactly once."""
    count = column.valid_count
    minimum, maximum = column.unique_values[[0, -1]].tolist()
    if minimum not in (0, 1) or column.cardinality != count or maximum - minimum != count - 1:
        return False
    if count >= thresholds.MIN_ROW_NUMBER_COUNT:
        return True
    is_ascending = bool((np.diff(column.values[column.valid_mask]) == 1).all())
    return is_first_column and is_ascending and count >= thresholds.MIN_ORDERED_ROW_NUMBER_COUNT
