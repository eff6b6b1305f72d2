import numpy as np
import pytest
from sklearn.datasets import load_digits

from bpexp.data.builtin import convert_to_time_series, load_builtin_dataset
from bpexp.errors import InputError


def test_digits_match_sklearn():
    dataset = load_builtin_dataset("digits", {})
    expected = load_digits()
    assert np.array_equal(dataset.x, expected.data)
    assert np.array_equal(dataset.labels, expected.target)
    assert [column.name for column in dataset.schema.inputs] == expected.feature_names


def test_xor_and_parity_are_complete_truth_tables():
    xor = load_builtin_dataset("xor", {})
    assert np.column_stack([xor.x, xor.y]).tolist() == [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    parity = load_builtin_dataset("parity", {"bits": 4})
    assert len(np.unique(parity.x, axis=0)) == 16
    assert np.array_equal(parity.labels, parity.x.sum(axis=1) % 2)


def test_spirals_match_lang_and_witbrock():
    spirals = load_builtin_dataset("spirals", {})
    assert spirals.row_count == 194
    assert np.allclose(spirals.x[[0, 1, -2]], [[0, 6.5], [0, -6.5], [0, 0.5]])


def test_unknown_name_is_rejected_with_suggestion():
    with pytest.raises(InputError) as error:
        load_builtin_dataset("spiral", {})
    arguments = error.value.args[0].arguments
    assert arguments["name"] == "spiral"
    assert "spirals" in str(arguments["suggestion"])


def test_table_is_rejected_as_time_series():
    with pytest.raises(InputError) as error:
        convert_to_time_series(load_builtin_dataset("xor", {}))
    assert error.value.args[0].arguments["name"] == "xor"
