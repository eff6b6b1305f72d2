"""Resolution of unresolved settings, with given AutoChoices and without training."""

from copy import deepcopy
from dataclasses import replace

import pytest

from bpexp.config.auto import AlgorithmPreset, AutoChoices
from bpexp.config.config_tree import override_settings
from bpexp.config.data_traits import DataTraits
from bpexp.config.inactive_settings import reject_ineffective_settings
from bpexp.config.resolver import load_default_settings, resolve_probe_config, resolve_trial_config
from tests.config.helpers import expect_input_error

REGRESSION = DataTraits(is_classification=False, train_row_count=1000)
CLASSIFICATION = replace(REGRESSION, is_classification=True)


def build_settings_with(overrides, algo="auto"):
    return override_settings(load_default_settings(init="nguyen_widrow", norm="auto", algo=algo), overrides)


def resolve_config(overrides, traits=REGRESSION, preset=None, **choices):
    auto_choices = AutoChoices(algorithm_preset=preset or AlgorithmPreset("lm"), **choices)
    return resolve_trial_config(build_settings_with(overrides), traits, auto_choices).config


def test_auto_and_null_are_resolved_by_task():
    regression = resolve_config({})
    assert (regression.net.hidden, regression.net.output, regression.train.loss) == ((10,), "linear", "mse")
    assert (regression.algo.name, regression.norm.name, regression.train.max_fail) == ("lm", "minmax", 6)
    classification = resolve_config({}, CLASSIFICATION, AlgorithmPreset("scg"))
    assert (classification.net.output, classification.train.loss) == ("softmax", "cross_entropy")
    assert (classification.train.target_margin, classification.train.max_fail) == (0.1, 20)


def test_settings_are_not_mutated():
    settings = build_settings_with({"net.activation": "tanh"})
    expected = deepcopy(settings)
    resolve_trial_config(settings, CLASSIFICATION, AutoChoices(algorithm_preset=AlgorithmPreset("scg")))
    assert settings == expected


def test_explicit_settings_take_precedence_over_preset():
    preset = AlgorithmPreset("adamw", algo_settings={"decay": 0.1, "updates": 600}, data_settings={"bins": 8})
    config = resolve_config({"algo.decay": 0.5, "data.bins": 3}, preset=preset)
    assert (config.algo.decay, config.algo.updates, config.preprocessing.bins) == (0.5, 600, 3)
    assert config.norm.name == "robust"


def test_large_dataset_trains_in_stages_unless_stopping_is_set():
    large = replace(REGRESSION, train_row_count=10_000)
    assert resolve_config({}, large).train.first_rows == 2000
    assert resolve_config({"train.max_fail": 3}, large).train.first_rows == 0


def test_relative_goal_from_data_is_used_without_absolute_goal():
    overrides = {"train.relative_goal": "from_data"}
    assert resolve_config(overrides, relative_goal=0.02).train.relative_goal == 0.02
    assert resolve_config(overrides | {"train.goal": 1}, relative_goal=0.02).train.relative_goal == 0
    with expect_input_error(setting="train.relative_goal", value="from_data"):
        resolve_config(overrides)


def test_inactive_settings_are_reset_except_in_a_probe_config():
    settings = build_settings_with({"train.flat_spot": 0.1}, algo="lm")
    resolution = resolve_trial_config(settings, REGRESSION, AutoChoices())
    assert resolution.config.train.flat_spot == 0
    assert resolution.inactive_settings["train.flat_spot"].is_value_discarded
    assert not resolution.inactive_settings["train.noise_copies"].is_value_discarded
    assert resolve_probe_config(settings, REGRESSION, AutoChoices()).train.flat_spot == 0.1


def test_explicit_setting_is_rejected_only_if_inactive_everywhere():
    overrides = {"algo.lr": 0.1}
    inactive_with_lm, inactive_with_gd = (
        resolve_trial_config(
            build_settings_with(overrides, algo), REGRESSION, AutoChoices()
        ).inactive_settings
        for algo in ("lm", "gd")
    )
    reject_ineffective_settings([inactive_with_lm, inactive_with_gd], overrides)
    with expect_input_error("has no effect", setting="algo.lr"):
        reject_ineffective_settings([inactive_with_lm], overrides)


@pytest.mark.parametrize(
    ("overrides", "fragment"),
    [
        ({"net.hidden": 4, "net.activation": ["relu", "tanh"]}, "net.activation=relu,tanh"),
        ({"net.activation": "softmax"}, "net.activation=softmax"),
        ({"net.output": "softmax"}, "data.task=classification"),
        ({"train.loss": "cross_entropy"}, "train.loss=cross_entropy"),
    ],
)
def test_incompatible_settings_are_rejected(overrides, fragment):
    with expect_input_error(fragment):
        resolve_config(overrides)
