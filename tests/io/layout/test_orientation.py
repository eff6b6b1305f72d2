"""Tables with a sample in each column, and `data.transpose`."""

import numpy as np
import pytest

from bpexp.data.decisions import DecisionKind
from bpexp.io import read_inference_data
from tests.io.helpers import assert_input_error, find_decisions, get_input_names, stack_inputs_and_targets

UNIFORM_VALUES = np.random.default_rng(0).uniform(1, 2, size=(10, 4)).round(2)
SCALED_VALUES = (UNIFORM_VALUES * [1, 1, 10, 1000]).round(2)
NAMES = ["speed", "feed", "depth", "wear"]


def format_matrix(values):
    return "".join(",".join(map(str, row)) + "\n" for row in values.tolist())


def get_orientation_overrides(dataset):
    return [decision.override for decision in find_decisions(dataset, DecisionKind.ORIENTATION)]


def test_rows_of_different_scales_are_variables(read_data, write_file):
    dataset = read_data(format_matrix(SCALED_VALUES.T))
    assert np.array_equal(stack_inputs_and_targets(dataset), SCALED_VALUES)
    assert get_orientation_overrides(dataset) == [("data.transpose=false",)]
    new_path = write_file(format_matrix(SCALED_VALUES[:, :3].T), "new.csv")
    assert np.array_equal(read_inference_data(new_path, dataset.schema).x, dataset.x)
    assert read_data(format_matrix(SCALED_VALUES.T), transpose="false").row_count == 4


def test_wide_table_without_evidence_is_not_transposed(read_data):
    dataset = read_data(format_matrix(UNIFORM_VALUES.T))
    assert dataset.row_count == 4
    assert get_orientation_overrides(dataset) == [("data.transpose=true",)]
    dataset = read_data(format_matrix(UNIFORM_VALUES.T), transpose="true")
    assert np.array_equal(stack_inputs_and_targets(dataset), UNIFORM_VALUES)
    assert not get_orientation_overrides(dataset)


def test_selected_column_number_prevents_transposition(read_data):
    assert read_data(format_matrix(SCALED_VALUES.T), target="10").row_count == 4


def test_tall_table_has_no_orientation_decision(read_data):
    assert not get_orientation_overrides(read_data(format_matrix(SCALED_VALUES)))


def test_test_file_has_orientation_of_training_file(read_data, write_file):
    test_path = write_file(format_matrix(SCALED_VALUES[8:].T), "test.csv")
    dataset = read_data(format_matrix(SCALED_VALUES[:8].T), test_path=test_path)
    assert np.array_equal(stack_inputs_and_targets(dataset), SCALED_VALUES)


@pytest.mark.parametrize("settings", [{"target": "wear"}, {"transpose": "true"}])
@pytest.mark.parametrize("gap", [[], [[]], [[], ["Second day"]]], ids=["adjacent", "blank row", "title"])
def test_blocks_with_same_row_names_are_concatenated(read_data, write_workbook, settings, gap):
    first_block, second_block = (
        list(zip(NAMES, *values.tolist(), strict=True)) for values in np.split(SCALED_VALUES, [6])
    )
    path = write_workbook(Data=[["Lathe trials"], [], *first_block, *gap, *second_block])
    dataset = read_data(path, **settings)
    assert get_input_names(dataset) == NAMES[:3]
    assert np.array_equal(stack_inputs_and_targets(dataset), SCALED_VALUES)


def test_matrix_file_follows_setting(read_data, tmp_path):
    np.save(tmp_path / "d.npy", UNIFORM_VALUES.T)
    assert get_orientation_overrides(read_data(tmp_path / "d.npy")) == [("data.transpose=true",)]
    assert np.array_equal(read_data(tmp_path / "d.npy", transpose="true").x, UNIFORM_VALUES[:, :3])


def test_setting_is_rejected_for_declared_columns(read_data):
    with assert_input_error(r"data\.transpose has no effect"):
        read_data("@relation r\n@attribute a real\n@data\n1\n", transpose="true")
