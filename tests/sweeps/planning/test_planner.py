"""The configurations that a command is planned into."""

import math

import pytest

from bpexp.sweeps.budget.cost_model import select_configurations_within_budget
from bpexp.sweeps.execution.trial_runner import TrialRunner
from bpexp.sweeps.planning.data_derived_values import suggest_hidden_sizes
from tests.config.helpers import build_plan, expect_input_error, list_labels


def collect_algorithms(command_line):
    return {configuration.algorithm for configuration in build_plan(command_line).configurations}


@pytest.mark.parametrize(
    ("command_line", "expected_labels"),
    [
        ("algo=gd,lm algo.lr=0.1,0.5", ["algo=gd algo.lr=0.1", "algo=gd algo.lr=0.5", "algo=lm"]),
        ("+sweep=hidden_units net.hidden=3,[4,2]", ["net.hidden=3", "net.hidden=[4,2]"]),
        ("algo=lm,trainlm,traincgf,traincgb", ["algo=lm", "algo=traincgf", "algo=traincgb"]),
        (
            "net.hidden=[],2 net.activation=relu,logsig",
            ["net.hidden=[]", "net.hidden=2 net.activation=relu", "net.hidden=2 net.activation=logsig"],
        ),
        ("+sweep=generalisation case=none,bayesian", ["case=none", "case=bayesian"]),
        ("+sweep=textbook net.hidden=[]", ["algo.lr=0.1", "algo.lr=0.5", "algo.lr=0.9"]),
        ("+sweep=error_goal train.goal=0.01 algo=lm,scg trials=0", ["algo=lm", "algo=scg"]),
        ("net.activation=purelin,linear,poslin", ["net.activation=purelin", "net.activation=poslin"]),
        ("split=none train.max_fail=0 net.hidden=8", ["algo=lm net.hidden=8"]),
    ],
)
@pytest.mark.slow
def test_grid_expands_to_distinct_configurations(command_line, expected_labels):
    assert list_labels(build_plan(command_line)) == expected_labels


def test_range_among_values_is_expanded():
    configurations = build_plan("net.hidden=2,range(6,9)").configurations
    assert [configuration.layer_sizes[1] for configuration in configurations] == [2, 6, 7, 8]


def test_equivalent_layer_activations_are_merged():
    plan = build_plan("net.hidden=[4,2] net.activation=[relu,tanh],sigmoid,[tanh,tanh],tansig")
    topologies = [configuration.config.build_topology(1, 1) for configuration in plan.configurations]
    activations = [topology.layer_activations[:2] for topology in topologies]
    assert activations == [["relu", "tansig"], ["logsig", "logsig"], ["tansig", "tansig"]]


def test_matlab_alias_selects_variant():
    config = build_plan("algo=traincgf").configurations[0].config
    assert config.algo.name == "cg"
    assert config.algorithm_settings == {"variant": "fletcher_reeves"}


def test_auto_algorithm_is_shared_by_all_configurations():
    assert collect_algorithms("data.points=5000 net.hidden=2,8") == {"lm"}
    assert collect_algorithms("data.points=5000 net.hidden=2,[60,60]") == {"scg"}


def test_case_settings_take_precedence_over_overrides():
    configurations = build_plan("+sweep=generalisation algo=scg").configurations
    algorithm_by_case = {
        configuration.settings["case"]: configuration.algorithm for configuration in configurations
    }
    assert algorithm_by_case.pop("bayesian") == "bayes"
    assert set(algorithm_by_case.values()) == {"scg"}


def test_plan_records_overrides_and_config_directory(tmp_path):
    plan = build_plan("+sweep=depth net.hidden=2:3", tmp_path)
    assert plan.overrides == {"data": "sine", "sweep": "depth", "net.hidden": "2:3"}
    assert plan.config_directory == str(tmp_path)
    assert plan.command == ("data=sine", "+sweep=depth", "net.hidden=2:3", "--config-dir", str(tmp_path))


def test_explicit_algorithm_needs_no_probe_run(monkeypatch):
    monkeypatch.delattr(TrialRunner, "run_trial")
    assert collect_algorithms("data=diabetes algo=lm,adamw") == {"lm", "adamw"}


def test_image_augmentation_of_a_table_is_rejected_despite_probe_runs():
    with expect_input_error("has no effect", setting="data.virtual"):
        build_plan("data=diabetes data.virtual=1")


@pytest.mark.parametrize(("input_count", "output_count"), [(1, 1), (8, 1), (13, 3), (61, 10), (40, 1)])
def test_suggested_hidden_sizes_span_the_heuristics(input_count, output_count):
    sizes = suggest_hidden_sizes(input_count, output_count, row_count=2000)
    assert sizes[0] <= max(math.log2(input_count), 1)
    assert sizes[-1] >= max(2 * input_count + 1, 2 * (math.sqrt(input_count + output_count) + 10))
    assert len(sizes) <= 12


def select_within_budget(command_line, budget_seconds, is_each_refitted=False):
    configurations = select_configurations_within_budget(
        build_plan(command_line).configurations,
        budget_seconds=budget_seconds,
        repeat_count=10,
        is_each_refitted=is_each_refitted,
        train_row_count=2000,
    )
    return [configuration.label for configuration in configurations]


def test_only_default_budget_excludes_configurations_in_planning():
    command_line = "+sweep=auto data=sine split=random repeats=2000"
    plan = build_plan(command_line)
    explicit_plan = build_plan(f"{command_line} budget=60")
    (decision,) = (decision for decision in plan.decisions if decision.kind == "budget")
    assert decision.evidence.arguments["count"] == len(explicit_plan.configurations) - len(
        plan.configurations
    )


def test_cost_model_skips_expensive_configuration():
    assert select_within_budget("algo=bayes net.hidden=3,[40,40],4", 30) == ["net.hidden=3", "net.hidden=4"]


def test_cost_model_counts_refits():
    command_line = "algo=scg net.hidden=range(10,30)"
    assert 1 < len(select_within_budget(command_line, 1, True)) < len(select_within_budget(command_line, 1))


def test_cost_model_counts_noisy_copies():
    command_line = "algo=lm net.hidden=20 train.noise=0,0.1 train.noise_copies=100"
    assert select_within_budget(command_line, 5) == ["train.noise=0"]
