import numpy as np
import pytest

from bpexp.nn.memory_layout import pack_samples, select_samples, unpack_blocks
from tests.nn.reference import ROW_COUNTS


@pytest.mark.parametrize("row_count", ROW_COUNTS)
def test_packing_round_trips_non_contiguous_arrays(row_count):
    matrix = np.random.default_rng(0).random((row_count, 3))
    samples = pack_samples(np.asfortranarray(matrix), matrix[:, ::2])
    inputs_with_bias = np.column_stack([matrix, np.ones(row_count)])
    assert np.array_equal(unpack_blocks(samples.inputs, row_count, 4), inputs_with_bias)
    assert np.array_equal(unpack_blocks(samples.targets, row_count, 2), matrix[:, ::2])


@pytest.mark.parametrize(("row_count", "selected_count"), [(5, 2), (224, 223), (500, 300), (0, 0)])
def test_select_samples_equals_packing_the_selected_rows(row_count, selected_count):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(row_count, 3))
    targets = rng.normal(size=(row_count, 2))
    row_indices = rng.permutation(row_count)[:selected_count]
    actual = select_samples(pack_samples(inputs, targets), row_indices)
    expected = pack_samples(inputs[row_indices], targets[row_indices])
    for actual_field, expected_field in zip(actual, expected, strict=True):
        assert np.array_equal(actual_field, expected_field)
