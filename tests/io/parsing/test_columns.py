"""Parsing of formatted numbers, missing values and categories."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpexp.data.decisions import DecisionKind
from bpexp.io.parsing.numbers import parse_number
from tests.io.helpers import (
    assert_input_error,
    assert_note,
    find_decisions,
    find_note_arguments,
    render_notes,
)

NAN = np.nan


def format_column_csv(cells, separator=","):
    """Return a table with `cells` in column `x`, and a numeric target `y`."""
    lines = [f'"{cell}"{separator}{index**2 + 7}\n' for index, cell in enumerate(cells)]
    return f"x{separator}y\n" + "".join(lines)


@pytest.mark.parametrize(
    ("cells", "separator", "expected_values"),
    [
        (["1,234.5", "12.5", "2,000,000"], ",", [1234.5, 12.5, 2e6]),
        (["1,234", "950", "12,000"], ",", [1234, 950, 12000]),
        (["1.234,5", "12,5", "1.040"], ";", [1234.5, 12.5, 1040]),
        (["1,234", "2,500", "7,125"], ";", [1.234, 2.5, 7.125]),
        (["1.234", "2.500", "7.125"], ";", [1.234, 2.5, 7.125]),
        (["1\xa0234,5", "12,5", "1,5E-3"], ";", [1234.5, 12.5, 0.0015]),
        (["1'234.5", "12.5", "1.5D2"], ";", [1234.5, 12.5, 150]),
        (["1.5", "2,5", "3.5", "4.5"], ";", [1.5, 2.5, 3.5, 4.5]),
        (["−3.5", "(2.5)", "4.5-", "１２．５"], ",", [-3.5, -2.5, -4.5, 12.5]),
        (["2.5×10^-3", "4 x 10^2", "1.5×10⁻²", "3×10³"], ",", [0.0025, 400, 0.015, 3000]),
        (["26.4±0.3", "12.5 ± 1", "7.1 +/- 0.25ab", "3.5"], ",", [26.4, 12.5, 7.1, 3.5]),
        (["45%", "7.1%", "100%"], ",", [0.45, 0.071, 1]),
        (["$1,200.50", "-$3.25", "$7"], ",", [1200.5, -3.25, 7]),
        (["3.5 kg", "4.5kg", "500 g", "6.5 kg"], ",", [3.5, 4.5, 0.5, 6.5]),
        (["3 d", "12 h", "7 days", "5 kg", "28 d"], ",", [3, 0.5, 7, NAN, 28]),
        (["4.2*", "~3.5", "1.5 †", "2.5"], ",", [4.2, 3.5, 1.5, 2.5]),
        (["<0.2", "＜0,4", ">9", "<LOD", "1.5", "2.5", "3.5"], ";", [0.1, 0.2, 9, 0, 1.5, 2.5, 3.5]),
        (["1.5", "?", "NA", "", "#DIV/0!", "inf", "-", "2.5"], ",", [1.5, *[NAN] * 6, 2.5]),
        (["1.5", "<0.01", "2.5", "about 3", "3.5"], ",", [1.5, 0.005, 2.5, NAN, 3.5]),
        (["1", "2", "x", "2", "1"], ",", [1, 2, NAN, 2, 1]),
    ],
)
def test_formatted_numbers(read_data, cells, separator, expected_values):
    dataset = read_data(format_column_csv(cells, separator), inputs="x")
    assert dataset.schema.inputs[0].levels is None
    np.testing.assert_array_equal(dataset.x[:, 0], expected_values)


@pytest.mark.parametrize(
    ("cells", "separator"), [(["1,234", "950", "2,500"], "\t"), (["1.040", "950", "2.300"], ";")]
)
def test_ambiguous_decimal_mark_is_rejected(read_data, cells, separator):
    with assert_input_error(column="x", ambiguous_number=cells[0]):
        read_data(format_column_csv(cells, separator))


def test_decimal_mark_is_inferred_from_other_columns(read_data):
    assert read_data("x;y\n1.040;2,5\n950;3,5\n2.300;1,25\n").x[:, 0].tolist() == [1040, 950, 2300]


def test_float_cell_is_unchanged_beside_text_with_decimal_commas(read_data, write_workbook):
    rows = [["a", "b", "y"], [1.234, "1.234", "2,5"], [2.345, "950", "3,5"], [7.125, "2.300", "1,25"]]
    assert read_data(write_workbook(Data=rows)).x.tolist() == [[1.234, 1234], [2.345, 950], [7.125, 2300]]


@given(cents=st.integers(-(10**12), 10**12), marks=st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_round_trip(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(text, decimal_mark=marks[1]) == (cents / 100, "")


@pytest.mark.parametrize(
    ("cells", "expected_levels", "expected_codes"),
    [
        (["B10", "B2", "A", "B2"], ("A", "B2", "B10"), [2, 1, 0, 1]),
        (["Yes", "yes ", "Yes", "No", "no", "No"], ("No", "Yes"), [1, 1, 1, 0, 0, 0]),
        (["AA", "Aa", "aa", "Aa"], ("AA", "Aa", "aa"), [0, 1, 2, 1]),
        (["None", "Na", "?", "-", "Na"], ("-", "Na", "None"), [2, 1, NAN, 0, 1]),
        (["1:2", "1:10", "1:20"] * 2, ("1:2", "1:10", "1:20"), [0, 1, 2] * 2),
        (["<30", "30-60", ">60"] * 2, ("30-60", "<30", ">60"), [1, 0, 2] * 2),
        (["EU", "NA", "Asia", "NA"], ("Asia", "EU", "NA"), [1, 2, 0, 2]),
        (["oak", "NA", "elm", "NA"], ("elm", "oak"), [1, NAN, 0, NAN]),
        (["oak", "NA", "elm"] * 5, ("elm", "NA", "oak"), [2, 1, 0] * 5),
        (["YES", "NA", "NO"] * 5, ("NO", "YES"), [1, NAN, 0] * 5),
        (["2", "4", "more"] * 3, ("2", "4", "more"), [0, 1, 2] * 3),
    ],
)
def test_categorical_levels_and_codes(read_data, cells, expected_levels, expected_codes):
    dataset = read_data(format_column_csv(cells), inputs="x")
    assert dataset.schema.inputs[0].levels == expected_levels
    np.testing.assert_array_equal(dataset.x[:, 0], expected_codes)


def test_numbers_declared_categorical(read_data):
    dataset = read_data(format_column_csv(["10", "2", "2.0", "-1"]), categorical="x")
    assert dataset.schema.inputs[0].levels == ("-1", "2", "10")


def test_sentinel_value_is_detected_or_declared(read_data):
    text = format_column_csv([1.5, 2.5, "-999.0", 3.5, 0.5, 4.5])
    assert_note(read_data(text), code="-999", column="x")
    dataset = read_data(text, missing="-999")
    assert np.isnan(dataset.x[2, 0])
    assert_note(dataset, count=1, missing_counts="x 1")
    assert "-999" not in render_notes(dataset)


def test_999_within_column_range_is_not_sentinel(read_data):
    dataset = read_data(format_column_csv([120, 480, 999, 730, 905, 300]))
    assert dataset.x[2, 0] == 999
    assert find_note_arguments(dataset, "sentinels") is None


def test_rows_without_target_are_dropped_and_counted(read_data):
    dataset = read_data("c,y\nu,1.5\nw,\nv,2.5\nu,?\nu,3.5\nv,4.5\n")
    assert dataset.y.ravel().tolist() == [1.5, 2.5, 3.5, 4.5]
    assert dataset.schema.inputs[0].levels == ("u", "v")
    assert find_note_arguments(dataset, "count")["count"] == 2
    assert find_note_arguments(dataset, "unparseable_targets") is None


@pytest.mark.parametrize("levels", [["1:10", "1:20", "1:30"], [*"0123456", "7+"], [*"0123456", "≥7"]])
def test_ratios_and_open_ended_counts_are_categorical(read_data, levels):
    assert set(read_data(format_column_csv(levels * 5)).schema.inputs[0].levels) == set(levels)


def test_censored_target_is_kept_and_unparseable_target_is_reported(read_data):
    dataset = read_data("a,y\n1.5,<37\n2.5,41.5\n3.5,4.2*\n4.5,broke\n5.5,44.5\n")
    assert dataset.y.ravel().tolist() == [37, 41.5, 4.2, 44.5]
    # The note on missing targets would come first, and also has a count.
    arguments = find_note_arguments(dataset, "count")
    assert arguments["count"] == 1
    assert find_decisions(dataset, DecisionKind.UNPARSEABLE_TARGETS)[0].examples == ("broke",)
