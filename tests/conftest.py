import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

import bpexp
from bpexp.cli.main import main
from bpexp.common.settings import CONFIG_DIRECTORY
from bpexp.config.composer import ConfigComposer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.pop("MLFLOW_EXPERIMENT_NAME", None)  # it would name every sweep
gc.set_threshold(200_000, 20, 20)  # as the command line does
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore Ctrl-C


@pytest.fixture(scope="session", autouse=True)
def cached_builtin_configs():
    """Compose each combination of built-in config files once, because Hydra is slower than a small sweep."""
    compose = ConfigComposer._compose
    cache = {}

    def compose_with_cache(composer, choices):
        paths = [CONFIG_DIRECTORY / group / f"{option}.yaml" for group, option in choices.items()]
        if composer.config_directory or not all(path.is_file() for path in paths):
            return compose(composer, choices)
        key = frozenset(choices.items())
        if key not in cache:
            cache[key] = compose(composer, choices)
        return cache[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ConfigComposer, "_compose", compose_with_cache)
        yield


@pytest.fixture(scope="session", autouse=True)
def without_elapsed_time_messages():
    """Keep stderr independent of the machine's speed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bpexp.common.progress._INITIAL_DELAY_SECONDS", 3600)
        yield


@pytest.fixture(scope="session", autouse=True)
def with_stopped_budget_clock():
    """Keep what a budget selects independent of the machine's speed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bpexp.common.deadline.read_clock", lambda: 0.0)
        patch.setattr("bpexp.sweeps.budget.command.measure_slowdown", lambda *_: 1.0)
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The directory of real data sets that may not be copied into the project."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("../shared/data is absent")
    return directory


@pytest.fixture
def without_report(monkeypatch):
    """Skip the report, which takes longer than a small sweep and has its own tests."""
    monkeypatch.setattr("bpexp.report.warm_up", lambda: None)
    monkeypatch.setattr("bpexp.report.write_report", lambda *_, **__: None)


@pytest.fixture
def quick_sweep(tmp_path, without_report):
    """`bpexp.sweep`, in `tmp_path / "runs"`, with three repeats by default, no tracking and no report."""

    def run_sweep(*overrides, **options):
        return bpexp.sweep("repeats=3", *overrides, f"out={tmp_path / 'runs'}", "track=false", **options)

    return run_sweep


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """A function that runs a command in-process, in `tmp_path`, and returns (exit code, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run_command(*argv):
        exit_code = main([str(argument) for argument in argv])
        captured = capsys.readouterr()
        return exit_code, captured.out, captured.err

    return run_command


@pytest.fixture
def write_table(tmp_path):
    """A function that writes a DataFrame as CSV in `tmp_path`, and returns the `data.path` override."""

    def write_csv(frame, name="table.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return f"data.path={tmp_path / name}"

    return write_csv
