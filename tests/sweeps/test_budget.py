"""`budget`, on a simulated clock: a trial takes the seconds that a test gives it, and all else none."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.common import deadline
from bpexp.config.spec_builder import parse_sweep_spec
from bpexp.evaluation import baselines
from bpexp.report.sections.methods_search_text import describe_search
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.sweeps import finalisation
from bpexp.sweeps.budget.command import CommandBudget
from bpexp.sweeps.execution.trial_runner import TrialRunner
from bpexp.sweeps.planning.planner import plan_sweep

CHECKPOINT_COUNT = 10
QUICK_SETTINGS = ("data=sine", "algo=lm", "train.epochs=3", "train.max_fail=0", "split=random", "jobs=1")


class SimulatedMachine:
    def __init__(self):
        self.time = 0.0
        self.get_trial_seconds = lambda config: float(config.net.hidden[0])


@pytest.fixture
def machine(monkeypatch):
    machine = SimulatedMachine()
    run_trial = TrialRunner.run_trial
    refit_networks = finalisation.refit_networks

    def run_simulated_trial(runner, config, repeat, check_cancelled=lambda: None):
        seconds = machine.get_trial_seconds(config)
        for _ in range(CHECKPOINT_COUNT):
            check_cancelled()
            machine.time += seconds / CHECKPOINT_COUNT
        trial = run_trial(runner, config, repeat)
        return replace(trial, metrics=trial.metrics | {"seconds": seconds})

    def refit_simulated_networks(cache, seed, config, epochs_by_repeat, *arguments):
        machine.time += machine.get_trial_seconds(config) * len(epochs_by_repeat)
        return refit_networks(cache, seed, config, epochs_by_repeat, *arguments)

    monkeypatch.setattr(deadline, "read_clock", lambda: machine.time)
    monkeypatch.setattr(TrialRunner, "run_trial", run_simulated_trial)
    monkeypatch.setattr(finalisation, "refit_networks", refit_simulated_networks)
    return machine


@pytest.fixture
def run_sweep(machine, quick_sweep):
    def run_quick_sweep(*overrides):
        machine.time = 0.0
        keys = {override.partition("=")[0] for override in overrides}
        settings = [setting for setting in QUICK_SETTINGS if setting.partition("=")[0] not in keys]
        return SweepDirectory(quick_sweep(*settings, *overrides).folder)

    return run_quick_sweep


def list_trained_sizes(sweep):
    return [sweep.plan.configurations[index].layer_sizes[1] for index in sweep.list_finished_indices()]


def assert_reruns_identically(sweep, run_command):
    exit_code, stdout, stderr = run_command("rerun", sweep.path, "track=false", "jobs=1")
    assert exit_code == 0 and "identical" in stdout + stderr


@pytest.mark.parametrize(
    ("budget", "expected_sizes"), [(12, [2]), (30, [2, 3]), (80, [2, 3, 9]), (200, [2, 30, 3, 9])]
)
def test_larger_budget_trains_more_configurations(machine, run_sweep, budget, expected_sizes):
    machine.get_trial_seconds = lambda config: config.net.hidden[0] * 0.9
    sweep = run_sweep("net.hidden=2,30,3,9", f"budget={budget}")
    assert list_trained_sizes(sweep) == expected_sizes
    assert machine.time <= budget
    assert sweep.plan.repeat_count == 3
    assert any(decision.kind == "budget" for decision in sweep.decisions) == (len(expected_sizes) < 4)


def test_skipped_configurations_are_recorded_for_rerun_resume_and_extend(run_sweep, command, capsys):
    sweep = run_sweep("net.hidden=2,30,3", "budget=30")
    assert "no time for 1 configuration: net.hidden=30" in capsys.readouterr().err
    assert_reruns_identically(sweep, command)
    assert command("resume", sweep.path, "track=false")[0] == 0
    assert list_trained_sizes(sweep) == [2, 3]
    extended = bpexp.extend(sweep.path, "budget=null", "track=false", "jobs=1")
    assert "Keeping 6 trainings" in capsys.readouterr().err
    assert list_trained_sizes(SweepDirectory(extended.folder)) == [2, 30, 3]


def test_repeats_are_dropped_if_no_configuration_fits(machine, run_sweep, command):
    sweep = run_sweep("net.hidden=10,20", "repeats=6", "budget=40")
    assert machine.time <= 40
    assert list_trained_sizes(sweep) == [10]
    assert sweep.plan.repeat_count == len(sweep.splits.assignments) == 3
    assert_reruns_identically(sweep, command)
    unlimited = run_sweep("net.hidden=10", "repeats=3")
    assert np.array_equal(sweep.load_test_predictions()[1], unlimited.load_test_predictions()[1])


def test_budget_below_least_work_trains_the_cheapest_and_says_so(run_sweep, capsys):
    sweep = run_sweep("net.hidden=9,2,5", "split=nested", "split.folds=3", "repeats=6", "budget=1")
    assert list_trained_sizes(sweep) == [2]
    assert sweep.plan.repeat_count == sweep.splits.test_fold_count == 3
    assert "more than budget=1." in capsys.readouterr().err


def test_refits_count_against_the_budget(machine, run_sweep):
    sweep = run_sweep("net.hidden=2,3,4,5,6", "split=nested", "split.folds=3", "budget=100")
    assert sweep.plan.should_refit
    assert 1 < len(sweep.list_finished_indices()) < 5
    assert 50 < machine.time <= 100


def test_failure_of_the_cheapest_configuration_admits_the_next(machine, run_sweep):
    machine.get_trial_seconds = lambda config: 5 / (config.net.hidden[0] - 2)
    assert list_trained_sizes(run_sweep("net.hidden=4,2,3", "budget=1")) == [3]


@pytest.mark.parametrize(
    "search_settings", [(), ("pruner=halving",), ("sampler=tpe",), ("sampler=tpe", "pruner=halving")]
)
def test_budget_bounds_a_search(machine, run_sweep, command, search_settings):
    machine.get_trial_seconds = lambda config: 1.0
    sweep = run_sweep(
        "net.hidden=2", "algo.mu=interval(0.001,1)", "trials=60", "repeats=5", "budget=60", *search_settings
    )
    assert 40 < machine.time <= 60
    *_, pruning_sentence = describe_search(sweep.plan, pruned_count=1)
    assert f"1 of {len(sweep.find_last_rungs())} configurations" in str(pruning_sentence)
    assert sweep.count_pending_configurations() == 0
    assert_reruns_identically(sweep, command)


def test_tuned_candidates_get_equal_numbers_of_trials(machine, run_sweep):
    machine.get_trial_seconds = lambda config: 1.0
    sweep = run_sweep("net.hidden=2,3", "algo.mu=interval(0.001,1)", "trials=9", "budget=22")
    assert sorted(list_trained_sizes(sweep)) == [2, 2, 2, 3, 3, 3]


def test_candidate_without_any_trial_is_named(machine, run_sweep, capsys):
    run_sweep("net.hidden=2,30", "algo.mu=interval(0.001,1)", "trials=9", "budget=22")
    assert "no time for 1 configuration: net.hidden=30." in capsys.readouterr().err


def test_baseline_that_outlasts_the_budget_is_left_out(machine, run_sweep, monkeypatch):
    def fit_predict_slowly(context):
        machine.time += 1000
        context.deadline.raise_if_exceeded()

    slow_forest = replace(baselines.BASELINES["forest"], fit_predict=fit_predict_slowly)
    monkeypatch.setitem(baselines.BASELINES, "forest", slow_forest)
    sweep = run_sweep("net.hidden=2", "baselines=all", "budget=50")
    assert sweep.plan.baselines == ("linear", "quadratic")
    assert "forest, boosting, svm" in str(sweep.decisions[-1].evidence)


def test_probe_runs_stop_at_their_part_of_the_budget(machine, write_table):
    machine.get_trial_seconds = lambda config: 20.0
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2500, 3)), columns=["a", "b", "y"])
    spec = parse_sweep_spec([write_table(frame), "split=random"])
    budget = CommandBudget()
    budget.set_limit(30, sweep_count=1, is_explicit=True)
    plan, _ = plan_sweep(spec, job_count=1, budget=budget)
    assert machine.time == 10
    assert any("no time for probe runs" in str(decision.evidence) for decision in plan.decisions)


def test_abandoned_call_stops_at_the_deadline(machine):
    stopped = threading.Event()

    def run_forever():
        try:
            while True:
                machine.time += 1
        finally:
            stopped.set()

    assert deadline.Deadline.from_timeout(5).call_function(lambda: "result") == "result"
    with pytest.raises(deadline.DeadlineExceededError):
        deadline.Deadline.from_timeout(5).call_function(run_forever)
    assert stopped.wait(timeout=30)


def test_only_a_default_budget_grows_on_a_slow_machine(monkeypatch):
    monkeypatch.setattr("bpexp.sweeps.budget.command.measure_slowdown", lambda *_: 3.0)
    monkeypatch.setattr("os.process_cpu_count", lambda: 8)
    budget = CommandBudget()
    budget.set_limit(60, sweep_count=2, is_explicit=True)
    assert budget.seconds_per_sweep == 30
    budget.set_limit(60, sweep_count=2, is_explicit=False)
    assert budget.seconds_per_sweep == 180


@pytest.mark.parametrize(
    ("job_count", "core_count", "expected_seconds"), [(1, 8, 120), (4, 1, 120), (2, 8, 60), (None, 8, 60)]
)
def test_only_a_default_budget_grows_with_one_worker(monkeypatch, job_count, core_count, expected_seconds):
    monkeypatch.setattr("os.process_cpu_count", lambda: core_count)
    budget = CommandBudget()
    budget.set_limit(60, sweep_count=1, is_explicit=False, job_count=job_count)
    assert budget.seconds_per_sweep == expected_seconds
    budget.set_limit(60, sweep_count=1, is_explicit=True, job_count=job_count)
    assert budget.seconds_per_sweep == 60
