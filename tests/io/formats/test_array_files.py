"""MATLAB files: class labels, the choice of variables, and corrupt data."""

import io

import numpy as np
import pytest
from scipy.io import savemat

from tests.io.formats.sample_table import X, Y
from tests.io.helpers import assert_input_error


def test_transposed_one_hot_targets(read_data, tmp_path):
    savemat(tmp_path / "d.mat", {"irisInputs": X.T, "irisTargets": np.tile(np.eye(3), 4)})
    dataset = read_data(tmp_path / "d.mat")
    assert dataset.labels.tolist() == [0, 1, 2] * 4
    assert np.array_equal(dataset.x, X)


def test_cell_array_of_labels(read_data, tmp_path):
    savemat(tmp_path / "d.mat", {"meas": X, "species": np.array([["oak"], ["elm"]] * 6, object)})
    assert read_data(tmp_path / "d.mat", target="species").describe()["classes"] == ["elm", "oak"]


@pytest.mark.slow
def test_ambiguous_variables_are_listed(read_data, tmp_path):
    savemat(tmp_path / "d.mat", {"A": X, "B": 2 * X, "C": Y})
    for settings in ({}, {"target": "C"}, {"target": "D"}):
        with assert_input_error(variables="A (12×3), B (12×3), C (12×1)"):
            read_data(tmp_path / "d.mat", **settings)
    assert np.array_equal(read_data(tmp_path / "d.mat", target="C", inputs="B").x, 2 * X)


def test_file_that_crashes_parser_is_rejected(read_data, write_file):
    buffer = io.BytesIO()
    savemat(buffer, {"X": X, "Y": Y})
    content = bytearray(buffer.getvalue())
    content[176] = 0  # the data type of the first matrix
    with assert_input_error("damaged", file="d.mat"):
        read_data(write_file(bytes(content), "d.mat"))
