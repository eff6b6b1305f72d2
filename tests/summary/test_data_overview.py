import pytest

from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.summary.data_overview import describe_sweep_data
from tests.storage.stored_sweeps import FIXTURE_PATHS
from tests.summary.assertions import assert_has_numbers


@pytest.mark.parametrize(
    ("name", "target_name", "dataset_numbers", "split_numbers"),
    [
        ("race", "y", "60 2", "34 17 9"),
        ("rare", "state", "200 2 2", "106 27 67"),
        ("series", "sales", "72", "46 10 10"),
        ("images", "label", "30 2 6 6", "16 4 10"),
    ],
)
def test_overview_states_the_target_and_the_sizes(name, target_name, dataset_numbers, split_numbers):
    dataset_line, split_line = describe_sweep_data(SweepDirectory(FIXTURE_PATHS[name]))
    assert dataset_line.arguments["targets"] == target_name
    assert_has_numbers(dataset_line, dataset_numbers)
    assert_has_numbers(split_line, split_numbers)
