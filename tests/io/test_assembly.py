"""Data in several files, sheets or variables gives the same data set as one table and its test file."""

from itertools import zip_longest

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from bpexp.data.decisions import DecisionKind
from tests.io.helpers import assert_input_error, assert_note, find_decisions, stack_inputs_and_targets

NAMES = ["a", "b", "y"]
VALUES = np.random.default_rng(0).normal(size=(20, 3)).round(3)
TRAINING_VALUES, TEST_VALUES = np.split(VALUES, [14])


def build_rows(values, names=NAMES):
    return [names, *values.tolist()]


def format_matrix_csv(values, names=NAMES):
    return pd.DataFrame(values, columns=names).to_csv(index=False)


def assert_has_all_values(dataset, test_row_count=6):
    assert np.array_equal(stack_inputs_and_targets(dataset), VALUES)
    assert dataset.schema.test_row_count == test_row_count


TRAINING_ROWS = build_rows(TRAINING_VALUES)
TEST_ROWS = build_rows(TEST_VALUES)


@pytest.mark.parametrize(
    ("training_sheet", "test_sheet"),
    [("train", "test"), ("Training Data", "Testing data"), ("训练集", "测试集")],
)
def test_test_sheet_is_detected_by_name(read_data, write_workbook, training_sheet, test_sheet):
    path = write_workbook(**{test_sheet: TEST_ROWS, training_sheet: TRAINING_ROWS})
    assert_has_all_values(read_data(path))
    assert read_data(path, test_sheet="none").row_count == 14


def test_explicit_test_sheet_must_differ_from_training_sheet(read_data, write_workbook):
    path = write_workbook(May=TRAINING_ROWS, June=TEST_ROWS)
    assert_has_all_values(read_data(path, sheet="May", test_sheet="June"))
    with assert_input_error("itself"):
        read_data(path, sheet="May", test_sheet="1")


def test_test_sheet_without_targets_is_skipped_with_note(read_data, write_workbook):
    dataset = read_data(write_workbook(train=TRAINING_ROWS, test=build_rows(TEST_VALUES[:, :2], NAMES[:2])))
    assert dataset.row_count == 14
    assert dataset.schema.test_row_count == 0
    assert_note(dataset, table="test in data.xlsx")


@pytest.mark.parametrize(
    "rows",
    [
        [["Training set"], *TRAINING_ROWS, [], ["Test set"], *TEST_ROWS],
        [["Table 1: test data"], *TEST_ROWS, [], ["Table 2: training data"], *TRAINING_ROWS],
        [*TRAINING_ROWS, ["测试样本："], *TEST_VALUES.tolist()],
        [
            [*training_row, None, *test_row]
            for training_row, test_row in zip_longest(
                TRAINING_ROWS, build_rows(TEST_VALUES, ["a_test", "b_test", "ytest"]), fillvalue=[]
            )
        ],
    ],
    ids=["below", "above", "below without header", "side by side"],
)
def test_test_set_in_same_sheet(read_data, write_workbook, rows):
    assert_has_all_values(read_data(write_workbook(Data=rows)))


def test_title_of_only_table_does_not_mark_test_set(read_data):
    assert_has_all_values(read_data("Test data\n" + format_matrix_csv(VALUES)), test_row_count=0)


def test_matlab_workspace_ignores_scaled_copies(read_data, tmp_path):
    arrays = {
        "P_train": TRAINING_VALUES[:, :2].T,
        "T_train": TRAINING_VALUES[:, 2],
        "P_test": TEST_VALUES[:, :2].T,
        "T_test": TEST_VALUES[:, 2],
    }
    scaled_copies = {name.lower(): array / 2 for name, array in arrays.items()}
    savemat(tmp_path / "d.mat", scaled_copies | arrays)
    dataset = read_data(tmp_path / "d.mat")
    assert_has_all_values(dataset)
    assert_note(dataset, unused_parts="p_train, t_train, p_test, t_test")


def test_other_output_columns_are_not_inputs(read_data, tmp_path):
    outputs = np.array([VALUES[:, 0] ** 2, VALUES[:, 2]])
    savemat(tmp_path / "d.mat", {"input": VALUES[:, :2], "output": outputs})
    assert_has_all_values(read_data(tmp_path / "d.mat", target="output_2"), test_row_count=0)


def test_targets_in_separate_files(read_data, write_file, tmp_path):
    for subset, values in (("train", TRAINING_VALUES), ("test", TEST_VALUES)):
        write_file(format_matrix_csv(values[:, :2], NAMES[:2]), f"X_{subset}.csv")
        write_file(format_matrix_csv(values[:, 2:], NAMES[2:]), f"y_{subset}.csv")
    target_path = str(tmp_path / "y_train.csv")
    dataset = read_data(tmp_path / "X_train.csv", target_path=target_path, test_path=tmp_path / "X_test.csv")
    assert_has_all_values(dataset)
    with assert_input_error(target_row_count=14, input_row_count=6):
        read_data(tmp_path / "X_test.csv", target_path=target_path)


def test_targets_are_joined_on_common_id(read_data, write_file):
    frame = pd.DataFrame(VALUES, columns=NAMES).rename_axis("id")
    target_path = str(write_file(frame[["y"]][::-1].to_csv(), "labels.csv"))
    assert_has_all_values(read_data(frame[["a", "b"]].to_csv(), target_path=target_path), test_row_count=0)


@pytest.mark.parametrize(
    ("rows_by_sheet", "settings"),
    [
        ({"input": VALUES[:, :2], "output": VALUES[:, 2:]}, {}),
        ({"A": VALUES[:, :2], "B": VALUES[:, 2:].T}, {"sheet": "A", "target_sheet": "B"}),
        ({"B": VALUES[:, 2:], "A": VALUES[:, :2]}, {"target_sheet": "B"}),
    ],
    ids=["detected by name", "transposed", "target sheet first"],
)
def test_targets_in_separate_sheet(read_data, write_workbook, rows_by_sheet, settings):
    path = write_workbook(**{name: rows.tolist() for name, rows in rows_by_sheet.items()})
    assert_has_all_values(read_data(path, **settings), test_row_count=0)


def test_files_matching_pattern_are_stacked(read_data, write_file, tmp_path):
    write_file(format_matrix_csv(TRAINING_VALUES), "oak 1.csv")
    second_path = write_file(format_matrix_csv(TEST_VALUES[:, ::-1], NAMES[::-1]), "oak 2.csv")
    pattern = tmp_path / "oak*.csv"
    assert_has_all_values(read_data(pattern), test_row_count=0)
    assert_has_all_values(read_data(pattern, test_path=second_path))
    assert read_data(pattern, target="file").labels.tolist() == [0] * 14 + [1] * 6
    write_file(format_matrix_csv(TEST_VALUES, ["a", "b", "z"]), "oak 3.csv")
    with assert_input_error(file="oak 3.csv", first_file="oak 1.csv"):
        read_data(pattern)


def write_parts(write_file, *texts):
    """Write part1.csv, part2.csv, … and return the pattern that matches them."""
    paths = [write_file(text, f"part{number}.csv") for number, text in enumerate(texts, 1)]
    return paths[0].with_name("part*.csv")


def test_matching_files_are_stacked_in_natural_order(read_data, write_file):
    pattern = write_parts(write_file, *(f"y\n{number}.25\n{number}.5\n" for number in range(1, 12)))
    assert read_data(pattern, series=True).y[::2, 0].tolist() == [number + 0.25 for number in range(1, 12)]


@pytest.mark.parametrize("step", [1, -1], ids=["point first", "comma first"])
def test_stacked_files_keep_their_number_formats(read_data, write_file, step):
    texts = ['a,y\n9.807,1.5\n<0.4,"2,500.5"\n2.125,3\n', "a;y\n3,141;0,5\n0,25;1.250,5\n1,625;4\n"]
    expected_blocks = [[[9.807, 1.5], [0.2, 2500.5], [2.125, 3]], [[3.141, 0.5], [0.25, 1250.5], [1.625, 4]]]
    dataset = read_data(write_parts(write_file, *texts[::step]))
    np.testing.assert_allclose(stack_inputs_and_targets(dataset), np.vstack(expected_blocks[::step]))


def test_stacked_files_keep_their_date_orders(read_data, write_file):
    day_first = "date,y\n11/01/2024,1.5\n12/01/2024,2.5\n13/01/2024,3.5\n"
    month_first = "date,y\n01/14/2024,4.5\n01/15/2024,5.5\n"
    dataset = read_data(write_parts(write_file, day_first, month_first), series=True)
    assert [str(time)[:10] for time in dataset.times] == [f"2024-01-{day}" for day in range(11, 16)]


def test_ambiguous_dates_take_order_of_other_files(read_data, write_file):
    pattern = write_parts(write_file, *(f"date,y\n{day}/01/2024,{day}.5\n" for day in range(10, 15)))
    assert str(read_data(pattern, series=True).times[0]).startswith("2024-01-10")


def test_stacked_files_are_converted_to_first_unit(read_data, write_file):
    kilograms = "mass (kg),y\n1.5,1.5\n2.5,3\n"
    dataset = read_data(write_parts(write_file, kilograms, "mass (g),y\n500,2\n750,4.5\n1234,7\n"))
    np.testing.assert_allclose(dataset.x[:, 0], [1.5, 2.5, 0.5, 0.75, 1.234])
    assert dataset.schema.inputs[0].unit == "kg"
    assert find_decisions(dataset, DecisionKind.CONVERTED_UNIT)[0].column == "mass (kg)"
    with assert_input_error(file="part2.csv"):
        read_data(write_parts(write_file, kilograms, "mass (s),y\n500,2\n"))


@pytest.mark.parametrize("settings", [{}, {"missing": "-999"}])
def test_missing_code_is_not_converted_to_another_unit(read_data, write_file, settings):
    gram_values = VALUES.copy()
    gram_values[:, 0] = (1000 * np.abs(VALUES[:, 0])).round()
    gram_values[3, 0] = -999.0
    kilograms = format_matrix_csv(np.abs(VALUES), ["m (kg)", "b", "y"])
    grams = format_matrix_csv(gram_values, ["m (g)", "b", "y"])
    masses = read_data(write_parts(write_file, kilograms, grams), **settings).x[:, 0]
    assert np.flatnonzero(np.isnan(masses)).tolist() == [len(VALUES) + 3]


def test_total_in_later_file_is_reported(read_data, write_file):
    dataset = read_data(write_parts(write_file, "a,y\n1.5,2\n2.5,3.5\n", "a,y\n4,1.5\n7,3\nTotal,4.5\n"))
    assert_note(dataset, file="part2.csv", row_numbers="4")


@pytest.mark.parametrize(
    ("input_text", "target_text"),
    [
        ("a,b\n1.5,2\n2.5,7\n0.5,4\n", "y;z\n9,807;0,5\n1,125;1,5\n3,250;2,5\n"),
        ("a;b\n1,5;2\n2,5;7\n0,5;4\n", "y,z\n9.807,0.5\n1.125,1.5\n3.250,2.5\n"),
    ],
)
def test_joined_targets_keep_their_number_format(read_data, write_file, input_text, target_text):
    dataset = read_data(input_text, target_path=str(write_file(target_text, "y.csv")))
    assert dataset.y[:, 0].tolist() == [9.807, 1.125, 3.25]
    assert find_decisions(dataset, DecisionKind.JOINED_TARGETS)[0].column is None


@pytest.mark.parametrize(
    ("input_name", "target_name", "input_format", "target_format"),
    [
        ("ID", "id", "{}", "{}"),
        ("id", "id", "S{}", "s{}"),
        ("id", "id", "{:03}", "{}.0"),
        ("ID", "Sample No", "{}", "{}"),
    ],
)
def test_join_matches_ids_in_any_spelling(
    read_data, write_file, input_name, target_name, input_format, target_format
):
    frame = pd.DataFrame(VALUES, columns=NAMES)
    inputs = frame[["a", "b"]].rename(index=input_format.format).to_csv(index_label=input_name)
    targets = frame[["y"]].rename(index=target_format.format)[::-1].to_csv(index_label=target_name)
    target_path = str(write_file(targets, "y.csv"))
    dataset = read_data(inputs, target_path=target_path)
    assert_has_all_values(dataset, test_row_count=0)
    (decision,) = find_decisions(dataset, DecisionKind.JOINED_TARGETS)
    assert (decision.column, decision.override) == (input_name, ("data.join=order",))
    assert np.array_equal(read_data(inputs, target_path=target_path, join="order").y[::-1], dataset.y)


@pytest.mark.parametrize(("input_names", "target_names"), [(list("abc"), ["y"]), ([0, 1, 2], [0])])
def test_join_uses_unnamed_index(read_data, write_file, input_names, target_names):
    inputs = pd.DataFrame((VALUES**2).round(3), columns=input_names).to_csv()
    targets = pd.DataFrame(VALUES[:15, 2:], columns=target_names)[::-1].to_csv()
    dataset = read_data(inputs, target_path=str(write_file(targets, "y.csv")))
    assert np.array_equal(dataset.y, VALUES[:15, 2:])


def test_column_of_targets_is_not_transposed_with_inputs(read_data, write_file):
    inputs = pd.DataFrame(VALUES[:, :2].T).to_csv(index=False, header=False)
    target_path = str(write_file(format_matrix_csv(VALUES[:, 2:], ["y"]), "y.csv"))
    assert_has_all_values(read_data(inputs, target_path=target_path, transpose="true"), test_row_count=0)


def test_join_uses_composite_key(read_data, write_file):
    target_path = write_file("site,shift,y\nB,late,4.5\nA,early,1.5\nB,early,3.5\nA,late,2.5\n", "y.csv")
    inputs = "site,shift,a\nA,early,0.3\nA,late,0.1\nB,early,0.7\nB,late,0.2\n"
    assert read_data(inputs, target_path=str(target_path)).y[:, 0].tolist() == [1.5, 2.5, 3.5, 4.5]


def test_join_rejects_ids_that_do_not_match(read_data, write_file):
    target_path = write_file("id,y\n7,1.5\n8,2.5\n9,4\n", "y.csv")
    with assert_input_error(r"data\.join=order", target_row_count=3):
        read_data("id,a\n1,0.5\n2,0.25\n3,4\n", target_path=str(target_path))


@pytest.mark.parametrize("target_count", [1, 2, 3])
def test_numbered_columns_of_two_sheets_are_distinct(read_data, write_workbook, target_count):
    targets = (VALUES**2 + 1).round(3)[:, :target_count]
    path = write_workbook(X=build_rows(VALUES, [0, 1, 2]), Y=build_rows(targets, list(range(target_count))))
    dataset = read_data(path)
    assert np.array_equal(dataset.x, VALUES)
    assert np.array_equal(dataset.y, targets)


def test_target_sheet_is_detected_beside_any_sheet(read_data, write_workbook):
    path = write_workbook(Data=build_rows(VALUES[:, :2], NAMES[:2]), Target=VALUES[:, 2:].tolist())
    dataset = read_data(path)
    assert_has_all_values(dataset, test_row_count=0)
    assert find_decisions(dataset, DecisionKind.JOINED_TARGETS)[0].override == ("data.target_sheet=none",)
    assert np.array_equal(read_data(path, target_sheet="none").y[:, 0], VALUES[:, 1])


def test_output_sheet_beside_complete_table_is_not_joined(read_data, write_workbook):
    path = write_workbook(Data=build_rows(VALUES), Output=build_rows(VALUES[:, 2:] + 0.1, ["fit"]))
    assert_has_all_values(read_data(path), test_row_count=0)


def test_sheets_with_samples_in_columns_are_joined(read_data, write_workbook):
    path = write_workbook(P=VALUES[:, :2].T.tolist(), T=VALUES[:, 2:].T.tolist())
    assert_has_all_values(read_data(path), test_row_count=0)


@pytest.mark.parametrize(
    "names",
    [("Fit", "FitOut", "Check", "CheckOut"), ("Aold", "Bold", "Anew", "Bnew"), ("u", "v", "u2", "v2")],
)
def test_test_variables_are_named_by_analogy(read_data, tmp_path, names):
    arrays = [TRAINING_VALUES[:, :2].T, TRAINING_VALUES[:, 2], TEST_VALUES[:, :2].T, TEST_VALUES[:, 2]]
    savemat(tmp_path / "d.mat", dict(zip(names, arrays, strict=True)))
    assert_has_all_values(
        read_data(tmp_path / "d.mat", inputs=names[0], target=names[1], test_sheet=names[2])
    )
