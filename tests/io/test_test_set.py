"""A test file is read with the schema of the training file, and does not influence it."""

import numpy as np
import pytest

from tests.io.helpers import assert_input_error, assert_note, render_notes

TRAINING_CSV = (
    "id,Flow Rate,wood,y\n1,1.5,oak,3.5\n2,2.5,elm,4.5\n3,0.5,oak,2.25\n4,4.5,elm,6.5\n5,3.5,oak,5.5\n"
)


def test_columns_are_matched_by_name_and_keep_training_kinds(read_data, write_file):
    test_path = write_file(
        "WOOD,y,extra,flow rate\nash,1.5,9,broken\nOak,,8,2\nelm,2.5,7,stuck\n", "test.csv"
    )
    training_dataset = read_data(TRAINING_CSV)
    dataset = read_data(TRAINING_CSV, test_path=test_path)
    assert dataset.schema.test_row_count == 2
    assert dataset.schema.inputs[1].levels == ("elm", "oak", "ash")
    np.testing.assert_array_equal(dataset.x, [*training_dataset.x, [np.nan, 2], [np.nan, 0]])
    assert dataset.y[-2:, 0].tolist() == [1.5, 2.5]
    assert str(test_path.parent) not in render_notes(dataset)


def test_columns_without_header_are_matched_by_position(read_data, write_file):
    dataset = read_data(TRAINING_CSV, test_path=write_file("9,7.5,elm,8.5\n", "test.csv"))
    assert dataset.x[-1].tolist() == [7.5, 0]


def test_unseen_class_is_appended_to_levels(read_data, write_file):
    dataset = read_data(
        "a,y\n1.5,1\n2.5,2\n3.5,1\n", test_path=write_file("a,y\n4.5,0\n5.5,2.0\n", "test.csv")
    )
    assert dataset.describe()["classes"] == ["1", "2", "0"]
    assert dataset.labels.tolist() == [0, 1, 0, 2, 1]


@pytest.mark.parametrize(
    ("text", "file_name", "expected_error"),
    [
        ("wood,y\noak,1\n", "test.csv", {"missing_inputs": "Flow Rate", "table": "test.csv"}),
        ("Flow Rate,wood\n1,oak\n", "test.csv", {"match": r"data\.test_path.*predict", "targets": "y"}),
        (TRAINING_CSV, "data.csv", {"match": "itself"}),
    ],
    ids=["missing input", "missing target", "training file"],
)
def test_unusable_test_file_is_rejected(read_data, write_file, text, file_name, expected_error):
    with assert_input_error(**expected_error):
        read_data(TRAINING_CSV, test_path=write_file(text, file_name))


def test_test_file_has_its_own_number_format_and_unit(read_data, write_file):
    test_path = write_file("mass (g);y\n1250,5;9,807\n500;0,5\n", "test.csv")
    dataset = read_data("mass (kg),y\n1.5,2.5\n2.5,4\n0.25,7\n", test_path=test_path)
    np.testing.assert_allclose(dataset.x[-2:, 0], [1.2505, 0.5])
    assert dataset.y[-2:, 0].tolist() == [9.807, 0.5]


def test_only_series_may_have_another_name(read_data, write_file):
    training_text = "u\n1.5\n2.25\n0.5\n4\n"
    dataset = read_data(training_text, series=True, test_path=write_file("v\n7.5\n8.5\n", "test.csv"))
    assert dataset.y[:, 0].tolist() == [1.5, 2.25, 0.5, 4, 7.5, 8.5]
    assert_note(dataset, test_column="v", column="u")
    with assert_input_error(targets="u"):
        read_data(training_text, series=True, test_path=write_file("v,w\n7.5,1\n8.5,3\n", "test.csv"))


def test_label_with_full_stop_is_same_class(read_data, write_file):
    test_path = write_file("a,y\n4.5,high.\n5.5,low.\n", "test.csv")
    dataset = read_data("a,y\n1.5,low\n2.5,high\n3.5,low\n", test_path=test_path)
    assert dataset.describe()["classes"] == ["high", "low"]
