"""A dict of settings gives the values that the parser reads back from its overrides."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from optuna import distributions
from scipy import stats

from bpexp.config.overrides import parse_overrides, split_overrides
from bpexp.config.python_settings import flatten_settings, format_setting
from bpexp.config.search_space import SearchRange
from tests.config.helpers import expect_input_error

NAMES = ("a, b", 'it\'s "x"', "温度（℃），均值", "T [K]", "null", "${a}", "C:\\n")
LOG_RANGE = SearchRange(1e-4, 1.0, is_log_scale=True, is_integer=False)
INTEGER_RANGE = SearchRange(2, 9, is_log_scale=False, is_integer=True)


def parse_settings(settings):
    overrides = [format_setting(key, value) for key, value in flatten_settings(settings).items()]
    return parse_overrides(split_overrides(overrides), lambda _: [])


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("net.hidden", [4, 8], [4, 8]),
        ("net.hidden", (4, 8), [[4, 8]]),
        ("net.hidden", [(), (4, 2), [8, 2], 3], [[], [4, 2], [8, 2], 3]),
        ("net.hidden", range(2, 7, 2), [2, 4, 6]),
        ("net.hidden", np.array([[4, 2], [8, 2]]), [[4, 2], [8, 2]]),
        ("net.hidden", pd.Series([4, 8]), [4, 8]),
        ("net.hidden", np.array(4), [4]),
        ("net.hidden", "3:5", [3, 4, 5]),
        ("net.activation", [("relu", "tanh"), np.str_("logsig")], [["relu", "tanh"], "logsig"]),
        ("algo.lr", np.array([0.1, 1e-5], np.float32), [0.1, 1e-5]),
        ("algo.lr", 0.1 + 0.2, [0.1 + 0.2]),
        ("algo.text", ["a b", "it's\\", "中"], ["a b", "it's\\", "中"]),
        ("algo", [sorted], ["sorted"]),
        ("data.log", [np.True_, False, None], [True, False, None]),
        ("data.bounds", (0, None), [[0, None]]),
        ("data.target", 3, ["3"]),
        ("data.ignore", list(NAMES), [list(NAMES)]),
        ("data.ignore", [], [[]]),
        ("data.inputs", [NAMES, "a, b", None], [list(NAMES), ["a, b"], None]),
        ("baselines", ["linear", "forest"], [["linear", "forest"]]),
        *(("data.target", name, [name]) for name in NAMES),
        *(("tags.note", name, [name]) for name in NAMES),
        ("data.path", Path("it's,1.csv"), ["it's,1.csv"]),
        ("algo.lr", "tag(log, interval(1e-4, 1))", [LOG_RANGE]),
        ("algo.lr", distributions.FloatDistribution(1e-4, 1, log=True), [LOG_RANGE]),
        ("algo.lr", stats.loguniform(1e-4, 1), [LOG_RANGE]),
        ("net.hidden", distributions.IntDistribution(2, 9), [INTEGER_RANGE]),
        ("net.hidden", stats.randint(2, 10), [INTEGER_RANGE]),
        ("algo", distributions.CategoricalDistribution(("lm", "gd")), ["lm", "gd"]),
        ("cases", {"a": {"net.hidden": (2, 3)}, "b": ""}, [{"a": "net.hidden=[2,3]", "b": ""}]),
    ],
)
def test_value_is_parsed_back(key, value, expected):
    assert parse_settings({key: value}) == {key: expected}


@pytest.mark.parametrize("convert", [dict, OmegaConf.create])
def test_nested_settings_are_flattened(convert):
    settings = {
        "algo": {"name": "gd", "lr": [0.1, 0.2]},
        "tags": {"study": "pilot"},
        "hydra": {"sweeper": {"params": {"net.hidden": "2,3"}}},
    }
    expected = {"algo": ["gd"], "algo.lr": [0.1, 0.2], "tags.study": ["pilot"], "net.hidden": [2, 3]}
    assert parse_settings(convert(settings)) == expected


def test_omegaconf_interpolations_are_resolved():
    assert parse_settings(OmegaConf.create({"seed": 3, "repeats": "${seed}"}))["repeats"] == [3]


@pytest.mark.parametrize(
    ("settings", "fragment"),
    [
        ({"net.hidden": []}, "write ()"),
        ({"net.hidden": {4, 8}}, "net.hidden=<set>"),
        ({"net.hidden": range(10**9)}, "limit"),
        ({"algo.lr": stats.norm()}, "log-uniform"),
        ({"net.hidden": distributions.IntDistribution(2, 8, step=2)}, "without a step"),
        ({"data.target": [("a",), ("b",)]}, "cannot be swept"),
        ({"data.sheet": ["a", "b"]}, "cannot be swept"),
        ({"out": 3}, "a path"),
        ({"algo": None}, "omit the key"),
        ({3: 4}, "name of a setting"),
        ({"model": {"_target_": "a.b"}}, "model._target_"),
        ({"defaults": ["_self_"]}, "config_name"),
        (OmegaConf.create({"seed": "???"}), "seed"),
    ],
)
def test_invalid_setting_is_rejected(settings, fragment):
    with expect_input_error(fragment):
        parse_settings(settings)
