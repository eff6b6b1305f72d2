"""Building a SweepSpec from overrides and from a user's config files."""

from dataclasses import FrozenInstanceError, fields

import pytest

from bpexp.config.execution_options import ExecutionOptions
from bpexp.config.spec_builder import parse_sweep_spec
from bpexp.config.sweep_spec import SweepOptions
from tests.config.helpers import build_plan, expect_input_error, list_labels

GLOBAL_PACKAGE = "# @package _global_\n"
SWEEP_HEADER = GLOBAL_PACKAGE + "hydra:\n  sweeper:\n    params:\n"
USER_GROUP_FILES = {
    "experiment/e1.yaml": """# @package _global_
defaults: [override /algo: rprop, override /data: sine]
train: {epochs: 77}
algo: {delta0: 0.1}
hydra: {sweeper: {params: {net.hidden: "3,5"}}}
""",
    "experiment/bare.yaml": "train: {epochs: 3}",
    "net/big.yaml": "hidden: [9, 9]",
}


@pytest.fixture
def write_config_files(tmp_path):
    """A function that writes files, given by relative path, and returns their config directory."""

    def write_files(text_by_path):
        for path, text in text_by_path.items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_text(text, encoding="utf-8")
        return tmp_path

    return write_files


def test_spec_is_a_frozen_value():
    arguments = ["+sweep=depth", "algo=lm,scg"]
    spec = parse_sweep_spec(arguments)
    assert spec == parse_sweep_spec(arguments)
    with pytest.raises(FrozenInstanceError):
        spec.sweep_name = "other"


def test_execution_options_are_disjoint_from_sweep_options():
    spec = parse_sweep_spec(["jobs=3", "out=results", "track=false", "repeats=4"])
    assert spec.execution_options == ExecutionOptions(out="results", jobs=3, track=False)
    assert spec.options.repeats == 4
    execution_keys = {field.name for field in fields(ExecutionOptions)}
    assert execution_keys.isdisjoint(field.name for field in fields(SweepOptions))
    with expect_input_error("jobs=0"):
        parse_sweep_spec(["jobs=0"])


def test_user_group_sets_defaults_and_axes_below_overrides(write_config_files):
    config_directory = write_config_files(USER_GROUP_FILES)
    plan = build_plan("+experiment=e1 algo.delta0=0.2", config_directory)
    assert plan.name == "e1"
    assert list_labels(plan) == ["net.hidden=3", "net.hidden=5"]
    config = plan.configurations[0].config
    assert (config.algo.name, config.algo.delta0, config.train.epochs) == ("rprop", 0.2, 77)
    assert build_plan("+net=big", config_directory).configurations[0].layer_sizes == (1, 9, 9, 1)


@pytest.mark.parametrize(
    ("command_line", "fragment"),
    [
        ("+experiment=e2", "bare, e1"),
        ("+experiment=bare", "@package _global_"),
        ("+experiment=e1 algo=lm", "algo.delta0 has no effect"),
        ("+experiment=e1,bare", "experiment cannot be swept"),
        ("net.hidden=[[4],[8,4]]", "net.hidden=[4],[8,4]"),
    ],
)
def test_invalid_override_is_rejected(write_config_files, command_line, fragment):
    with expect_input_error(fragment):
        build_plan(command_line, write_config_files(USER_GROUP_FILES))


def test_user_sweep_file_takes_precedence_over_builtin(write_config_files):
    text = SWEEP_HEADER + "      net.hidden: range(2,4)\n      algo: trainrp\n"
    plan = build_plan("+sweep=hidden_units", write_config_files({"sweep/hidden_units.yaml": text}))
    assert [configuration.layer_sizes for configuration in plan.configurations] == [(1, 2, 1), (1, 3, 1)]
    assert {configuration.algorithm for configuration in plan.configurations} == {"rprop"}


def test_user_option_and_interpolation_of_an_axis(write_config_files):
    config_directory = write_config_files(
        {
            "algo/careful.yaml": "name: lm\nmu: 1.0\n",
            "sweep/mine.yaml": SWEEP_HEADER
            + "      train.epochs: 5,7\ntrain:\n  max_fail: ${train.epochs}\n",
        }
    )
    plan = build_plan("+sweep=mine algo=careful", config_directory)
    configs = [configuration.config for configuration in plan.configurations]
    assert [(config.train.max_fail, config.algo.mu) for config in configs] == [(5, 1.0), (7, 1.0)]


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        (GLOBAL_PACKAGE + "net:\n  hiden: 3\n", "Did you mean net.hidden"),
        (GLOBAL_PACKAGE + "algo:\n  lr: 0.1\n", "algo.lr has no effect"),
        (SWEEP_HEADER + "      net.hidden: 3:12\n", '"3:12"'),
        (SWEEP_HEADER + "      seed: 1,2\n", "seed cannot be swept"),
        ("net:\n  hidden: 3\n", "@package _global_"),
        (GLOBAL_PACKAGE + "net: [\n", "mine.yaml"),
        (GLOBAL_PACKAGE + "net: 3\n", "net"),
    ],
)
def test_invalid_user_sweep_file_is_rejected(write_config_files, text, fragment):
    with expect_input_error(fragment):
        build_plan("+sweep=mine", write_config_files({"sweep/mine.yaml": text}))
