"""Settings and assertions that the tests of several commands share."""

import pandas as pd

import bpexp
from bpexp.sweeps.execution.trial_runner import TrialRunner

QUICK_OVERRIDES = ("repeats=2", "track=false", "train.epochs=20")
SINE_SWEEP = ("data=sine", "net.hidden=1,5", "repeats=2", "track=false")
EXPORT_LATEST = ("export", "latest", "-o", "model.py")
RESUME_LATEST = ("resume", "latest", "track=false")
RERUN_LATEST = ("rerun", "latest", "track=false")


def assert_same_predictions(sweep_path, reference_sweep_path):
    """Assert that two sweeps of the sine data set predict exactly alike."""
    inputs = [[0.5], [-2.0]]
    expected = bpexp.load(reference_sweep_path).predict(inputs)
    assert bpexp.load(sweep_path).predict(inputs).tolist() == expected.tolist()


def assert_same_trials(actual, expected):
    """Assert that two tables of trials are identical, except for their timings."""
    pd.testing.assert_frame_equal(
        actual.drop(columns="seconds"), expected.drop(columns="seconds"), check_exact=True
    )


def make_trials_fail(monkeypatch, hidden_sizes, error):
    """Raise `error` in every trial of a network with `hidden_sizes`."""
    run_trial = TrialRunner.run_trial

    def run_trial_or_fail(runner, config, *arguments):
        if config.net.hidden == hidden_sizes:
            raise error
        return run_trial(runner, config, *arguments)

    monkeypatch.setattr(TrialRunner, "run_trial", run_trial_or_fail)
