"""A suggested range is valid for its setting, and there is none at a natural limit."""

import pytest

from bpexp.config.overrides import parse_override_values
from bpexp.evaluation.range_widening import widen_search_range
from tests.config.helpers import build_plan


@pytest.mark.parametrize(
    ("key", "expression", "expected_lower", "expected_upper"),
    [
        ("algo.lr", "tag(log,interval(0.01,0.1))", (0.001, 0.1), (0.01, 1)),
        ("algo.lr", "tag(log,interval(1e-6,1))", (1e-8, 1), (1e-6, 100)),
        ("algo.lr", "interval(0.5,1)", (0.05, 1), (0.5, 1.5)),
        ("algo.mc", "interval(0,0.99)", None, None),
        ("algo.mc", "interval(0.2,0.9)", (0, 0.9), (0.2, 0.99)),
        ("train.weight_decay", "interval(0,0.1)", None, (0, 0.2)),
        ("train.steepness", "tag(log,interval(1,4))", None, (1, 16)),
        ("net.hidden", "interval(1,4)", None, (1, 8)),
        ("net.hidden", "interval(8,32)", (2, 32), (8, 64)),
        ("algo.batch_size", "interval(1,8)", None, (1, 16)),  # 0 is the full batch
        ("train.noise_copies", "interval(0,100)", None, None),
        ("loss.delta", "interval(0,2)", None, (0, 4)),  # a plug-in's setting
    ],
)
def test_range_is_widened_within_the_limits_of_its_setting(key, expression, expected_lower, expected_upper):
    config = build_plan("algo=momentum").configurations[0].config
    (search_range,) = parse_override_values(key, expression, list)
    for is_upper, expected in ((False, expected_lower), (True, expected_upper)):
        widened = widen_search_range(search_range, key, config, is_upper=is_upper)
        assert (widened and (widened.low, widened.high)) == expected
        assert not widened or parse_override_values(key, str(widened), list) == [widened]
