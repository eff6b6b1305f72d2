"""Sampling and pruning: what is trained, what is recorded, and that neither depends on how it was run."""

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.errors import InputError
from bpexp.storage.findings import RangeBoundary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.sweeps.execution.rerun import compare_with_rerun
from bpexp.sweeps.execution.trial_runner import TrialRunner

LEARNING_RATE = "algo.lr=tag(log,interval(1e-5,1))"
ADAPTIVE = ("sampler=tpe", "pruner=halving")
SEARCH = (LEARNING_RATE, "trials=20", *ADAPTIVE)


@pytest.fixture
def trial_calls(monkeypatch):
    """A list that receives the configuration and the repeat of each training."""
    calls = []
    run_trial = TrialRunner.run_trial

    def record_and_run_trial(runner, config, repeat, *args):
        calls.append((config, repeat))
        return run_trial(runner, config, repeat, *args)

    monkeypatch.setattr(TrialRunner, "run_trial", record_and_run_trial)
    return calls


def read_trials(directory):
    return pd.read_csv(directory.path / "trials.csv")


def list_choices(directory):
    """Return every proposal, every pruning decision, and the winner."""
    labels = [configuration.label for configuration in directory.reload_plan().configurations]
    return labels, directory.find_last_rungs(), directory.load_summary().best.index


def assert_same_search(expected, actual):
    assert list_choices(actual) == list_choices(expected)
    is_identical, report = compare_with_rerun(expected, actual)
    assert is_identical, str(report)
    assert actual.load_summary().best == expected.load_summary().best


def extend_search(directory, *additions):
    result = bpexp.extend(directory.path, *additions, f"out={directory.path.parent}", "track=false")
    return SweepDirectory(result.folder)


def test_pruned_grid_trains_the_best_of_the_full_grid(run_search, trial_calls):
    grid = ("algo.lr=1e-5,1e-4,0.001,0.003,0.01,0.03,0.1,0.2,1e6", "split=random")
    pruned = run_search(*grid, "pruner=halving")
    assert len(trial_calls) == pruned.plan.training_count == 9 + 3 * 2 + 2 * 2
    full_trials = read_trials(run_search(*grid))
    trials = read_trials(pruned)

    def select_best(indices, repeat_count, count):
        rows = full_trials[full_trials.configuration.isin(indices) & (full_trials.repeat < repeat_count)]
        return sorted(rows.groupby("configuration").val_mse.mean().nsmallest(count).index)

    promoted = select_best(range(9), repeat_count=1, count=3)
    assert pruned.list_finished_indices(rung=1) == promoted
    assert pruned.list_finished_indices() == select_best(promoted, repeat_count=3, count=2)
    assert trials.groupby("state").configuration.nunique().to_dict() == {"complete": 2, "pruned": 7}
    shared = trials.merge(full_trials, on=["configuration", "repeat"])
    np.testing.assert_array_equal(shared.test_mse_x, shared.test_mse_y)
    summary = pruned.load_summary()
    assert (summary.pruned_rungs, summary.failure_messages) == (pruned.find_pruned_rungs(), {})


def test_pruned_configurations_are_described_as_pruned(run_search):
    directory = run_search("algo.lr=1e-5,1e-4,0.001,0.01,0.1,1e6", "pruner=halving")
    summary = directory.load_summary()
    assert "Pruned 4 of 6 configurations" in str(summary.verdict[0])
    assert "14 trainings instead of 30" in str(summary.verdict[0])
    # The best survivor has the largest rate of the survivors, but not of the grid.
    assert not [finding for finding in summary.findings if isinstance(finding, RangeBoundary)]
    with pytest.raises(InputError, match="was pruned"):
        bpexp.load(directory.path, config="algo.lr=0.001")


def test_one_repeat_is_pruned_by_epochs(run_search):
    grid = ("algo.lr=1e-5,1e-4,0.001,0.003,0.01,0.03,0.1,0.15,0.2", "repeats=1", "train.max_fail=0")
    trials = read_trials(run_search(*grid, "pruner=halving"))
    counts = trials.groupby(["state", "stop", "epochs"]).size().to_dict()
    assert counts == {("pruned", "pruned", 2): 6, ("pruned", "pruned", 6): 1, ("complete", "epochs", 18): 2}
    complete = trials[trials.state == "complete"]
    full_trials = read_trials(run_search(*grid)).set_index("configuration")
    np.testing.assert_array_equal(complete.test_mse, full_trials.test_mse[complete.configuration])


def test_training_that_diverged_at_a_rung_limit_is_trained_again(run_search):
    grid = ("algo.lr=20,30,40", "net.output=tanh", "repeats=1", "train.epochs=108")
    grid += ("train.max_fail=0", "train.min_grad=0")
    directory = run_search(*grid, "pruner=halving")
    assert directory.load_scores(0, rung=0).stop_reasons == ["diverged"]
    trials = read_trials(directory).query("state == 'complete'")
    full_trials = read_trials(run_search(*grid)).set_index("configuration")
    np.testing.assert_array_equal(trials.epochs, full_trials.epochs[trials.configuration])


def test_training_that_ends_within_the_epoch_limit_is_complete(run_search, trial_calls):
    directory = run_search("algo=lm", "net.hidden=1:5", "repeats=1", "train.epochs=9000", "pruner=halving")
    assert directory.list_finished_indices() == list(range(5))
    assert len(trial_calls) == 5


def test_tpe_concentrates_on_good_values_and_avoids_divergence(run_search):
    search = ("algo.lr=tag(log,interval(1e-9,1e9))", "trials=40", "repeats=1", "train.max_fail=0")

    def count_good_trials(sampler):
        later_trials = read_trials(run_search(*search, f"sampler={sampler}"))[8:]
        return later_trials["algo.lr"].between(1e-3, 3).sum(), (later_trials.stop == "diverged").sum()

    good_count, diverged_count = count_good_trials("tpe")
    sobol_good_count, sobol_diverged_count = count_good_trials("sobol")
    assert good_count > 1.5 * sobol_good_count
    assert diverged_count < sobol_diverged_count


def test_search_does_not_depend_on_jobs_and_reruns_exactly(run_search, command):
    directory = run_search(*SEARCH)
    assert_same_search(directory, run_search(*SEARCH, "jobs=3"))
    exit_code, stdout, _ = command("rerun", directory.path, "track=false")
    assert exit_code == 0
    assert "identical: the scores, curves and weights of 34 trainings" in stdout


@pytest.mark.slow
def test_search_on_a_cluster_is_the_same(run_search):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, processes=False, dashboard_address=None, protocol="tcp://", host="127.0.0.1"
    ) as cluster:
        directory = run_search(*SEARCH, f"cluster={cluster.scheduler_address}")
    assert_same_search(run_search(*SEARCH), directory)


@pytest.mark.parametrize(("repeat_count", "save_count"), [(5, 3), (5, 13), (5, 25), (1, 19)])
def test_interrupted_search_resumes_to_the_same_result(
    run_search, command, monkeypatch, tmp_path, repeat_count, save_count
):
    save_result = SweepDirectory.save_result
    saved_paths = []

    def save_until_interrupted(directory, *args):
        if len(saved_paths) == save_count:
            raise KeyboardInterrupt
        saved_paths.append(directory.path)
        save_result(directory, *args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SweepDirectory, "save_result", save_until_interrupted)
        run_search(*SEARCH, f"repeats={repeat_count}")
    assert command("resume", saved_paths[0], "track=false")[0] == 0
    assert_same_search(run_search(*SEARCH, f"repeats={repeat_count}"), SweepDirectory(saved_paths[0]))


def test_resume_trains_only_what_was_lost(run_search, command, trial_calls):
    directory = run_search(*SEARCH)
    expected = list_choices(directory)
    trial_calls.clear()
    assert command("resume", directory.path, "track=false")[0] == 0
    assert not trial_calls
    directory.get_result_path(directory.list_finished_indices()[0]).unlink()
    pruned_index = next(index for index, rung in directory.find_pruned_rungs().items() if rung == 0)
    directory.get_result_path(pruned_index, rung=0).write_bytes(b"damaged")
    assert command("resume", directory.path, "track=false")[0] == 0
    assert len(trial_calls) == 2 + 1
    assert list_choices(directory) == expected


def test_more_trials_continue_the_search(run_search, trial_calls):
    original = run_search(*SEARCH)
    original_calls = list(trial_calls)
    trial_calls.clear()
    extended = extend_search(original, "trials=32")
    assert not [call for call in trial_calls if call in original_calls]
    assert_same_search(run_search(*SEARCH, "trials=32"), extended)


def test_more_repeats_and_a_new_candidate_keep_the_trials(run_search, trial_calls):
    original = run_search(*SEARCH)
    original_calls = list(trial_calls)
    trial_calls.clear()
    plan = extend_search(original, "repeats=7", "algo=adam").plan
    assert not [call for call in trial_calls if call in original_calls]
    assert [item.config for item in plan.configurations if item.algorithm == "gd"] == [
        item.config for item in original.plan.configurations
    ]
    assert sum(item.algorithm == "adam" for item in plan.configurations) == 20


def test_each_candidate_gets_the_search_that_it_would_have_alone(run_search):
    trials = read_trials(directory := run_search(*SEARCH, "algo=gd,adam,lm"))
    assert trials.groupby("algo").size().to_dict() == {"gd": 34, "adam": 34, "lm": 5}
    assert len(directory.load_summary().leaderboard_rows) == 3
    columns = ["algo.lr", "repeat", "state", "val_mse"]
    expected = read_trials(run_search(*SEARCH, "algo=adam"))[columns]
    assert trials[trials.algo == "adam"][columns].values.tolist() == expected.values.tolist()


def test_failed_configuration_is_replaced_and_is_not_pruned(run_search, monkeypatch):
    grid = ("algo.lr=1e-5,1e-4,0.001,0.01,0.1", "pruner=halving")
    run_trial = TrialRunner.run_trial

    def fail_in_last_repeat(runner, config, repeat, *args):
        if config.algo.lr == 0.1 and repeat == 4:
            raise MemoryError
        return run_trial(runner, config, repeat, *args)

    monkeypatch.setattr(TrialRunner, "run_trial", fail_in_last_repeat)
    directory = run_search(*grid)
    assert list(directory.load_summary().failure_messages) == [4]
    assert directory.find_last_rungs() == {0: 0, 1: 0, 2: None, 3: None}


def test_discrete_space_has_no_duplicate_trials(run_search):
    search = ("net.hidden=interval(1,12)", "trials=32", "repeats=1", "sampler=tpe")
    assert sorted(read_trials(run_search(*search))["net.hidden"]) == list(range(1, 13))


def test_rare_values_of_a_discrete_space_are_all_proposed(run_search):
    directory = run_search("net.hidden=tag(log,interval(1,24))", "trials=200", "repeats=1", "sampler=tpe")
    assert directory.count_pending_configurations() == 0


def test_interpolation_follows_the_sampled_value(run_search):
    plan = run_search(*SEARCH, "train.weight_decay=${algo.lr}", "trials=10", "repeats=1").plan
    assert len(plan.configurations) == 10
    assert all(item.config.train.weight_decay == item.config.algo.lr for item in plan.configurations)


@pytest.mark.parametrize(
    "overrides",
    [
        ("data.lags=2",),
        ("rank_by=goal", "train.relative_goal=0.5"),
        ("blend=true",),
        ("split=none",),
        ("algo=adam", "net.activation=tansig,relu", "train.time=60", "repeats=2"),
    ],
)
def test_other_kinds_of_sweep_can_be_searched(run_search, command, overrides):
    directory = run_search(*SEARCH, "trials=12", *overrides)
    assert directory.find_pruned_rungs()
    assert command("rerun", directory.path, "track=false")[0] == 0


def test_test_targets_change_no_choice(run_search, frame):
    directory = run_search(*SEARCH, "algo=adam")
    changed_frame = frame.copy()
    changed_frame.loc[directory.splits.test_indices, "y"] *= -1
    changed = run_search(*SEARCH, "algo=adam", table=changed_frame)
    assert list_choices(changed) == list_choices(directory)
    assert changed.load_summary().best.committee["rmse"] > 2 * directory.load_summary().best.committee["rmse"]


@pytest.mark.slow
def test_score_on_noise_is_not_optimistic(run_search):
    """No model can beat the true mean, 0, unless the test rows have had a say in it."""
    search = ("algo=adam", LEARNING_RATE, "net.hidden=interval(1,20)", "trials=32", *ADAPTIVE)
    excess_errors = []
    for seed in range(12):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(60, 4)), columns=[*"abcy"])
        directory = run_search(*search, f"seed={seed}", table=table)
        test_targets = directory.dataset.y[directory.splits.test_indices]
        excess_errors.append(directory.load_summary().best.committee["rmse"] ** 2 - np.mean(test_targets**2))
    assert np.mean(excess_errors) > -np.std(excess_errors, ddof=1) / np.sqrt(len(excess_errors))
