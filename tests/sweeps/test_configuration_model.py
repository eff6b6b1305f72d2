"""The model of a configuration other than the selected one."""

import numpy as np
import pytest

from bpexp.errors import InputError
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.sweeps.configuration_model import load_sweep_model

OVERRIDES = "data=sine", "data.noise=0.1", "algo=lm", "train.epochs=10", "repeats=5"


@pytest.mark.parametrize("split", ["random", "nested"])
def test_configuration_model_equals_sweep_of_it_alone(quick_sweep, split):
    directory = SweepDirectory(quick_sweep(*OVERRIDES, f"split={split}", "net.hidden=1,5").folder)
    expected = load_sweep_model(
        SweepDirectory(quick_sweep(*OVERRIDES, f"split={split}", "net.hidden=1").folder)
    )
    actual = load_sweep_model(directory, 0)
    assert not actual.is_final_model
    assert load_sweep_model(directory, 1).is_final_model
    assert actual.configuration.committee == expected.configuration.committee
    assert actual.configuration.interval == expected.configuration.interval
    np.testing.assert_array_equal(actual.test_predictions, expected.test_predictions)
    np.testing.assert_array_equal(
        actual.ensemble.predict(directory.dataset.x), expected.ensemble.predict(directory.dataset.x)
    )


def test_configuration_without_result_is_rejected(quick_sweep):
    directory = SweepDirectory(quick_sweep(*OVERRIDES, "net.hidden=1,5").folder)
    directory.get_result_path(0).unlink()
    with pytest.raises(InputError) as error:
        load_sweep_model(directory, 0)
    assert error.value.args[0].arguments["label"] == "net.hidden=1"
