"""Helpers for the tests of configuration and planning."""

from contextlib import contextmanager

import pytest

from bpexp.config.spec_builder import parse_sweep_spec
from bpexp.errors import InputError
from bpexp.sweeps.planning.planner import plan_sweep


def build_plan(command_line, config_directory=None):
    """Plan the space-separated overrides in `command_line`. The data set defaults to the sine."""
    plan, _ = plan_sweep(parse_sweep_spec(["data=sine", *command_line.split()], config_directory))
    return plan


def list_labels(plan):
    return [configuration.label for configuration in plan.configurations]


@contextmanager
def expect_input_error(*fragments, **arguments):
    """Expect an InputError whose message has these template `arguments` and contains each of `fragments`.

    A fragment is a setting, a value, a suggested override or a stock phrase such as "has no effect".
    """
    with pytest.raises(InputError) as error:
        yield
    for fragment in fragments:
        assert fragment in str(error.value)
    for name, expected in arguments.items():
        assert error.value.args[0].arguments[name] == expected
