import pytest

from bpexp.errors import InputError
from bpexp.selection.configuration_lookup import find_configuration_index
from bpexp.storage.sweep_directory import SweepDirectory


@pytest.fixture
def directory(quick_sweep):
    return SweepDirectory(quick_sweep("data=sine", "algo=lm", "net.hidden=2,4", "train.epochs=2").folder)


def test_equivalent_selectors_find_one_configuration(directory):
    selectors = [1, "net.hidden=4", "net.hidden=4.0 algo=lm", {"net.hidden": [4], "train.epochs": 2}]
    assert [find_configuration_index(directory, selector) for selector in selectors] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("selector", "expected_arguments"),
    [
        (2, {"parameter": "config", "value": "2", "max_index": 1}),
        ("net.hidden=9", {"settings": "net.hidden=9"}),
        ("algo=lm", {"settings": "algo=lm", "count": 2, "example": "net.hidden=2"}),
    ],
)
def test_error_names_invalid_selector(directory, selector, expected_arguments):
    with pytest.raises(InputError) as error:
        find_configuration_index(directory, selector)
    arguments = error.value.args[0].arguments
    assert {name: arguments[name] for name in expected_arguments} == expected_arguments
