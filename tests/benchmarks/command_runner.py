"""Wall-clock timing of commands, each in a new process."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bpexp.storage.lookup import find_sweep
from bpexp.storage.schema import SweepFile


class CommandRunner:
    """Runs Python in `directory`, with the further environment variables `variables`."""

    def __init__(self, directory, variables=None):
        self.directory = directory
        self.variables = variables or {}

    def measure_python_seconds(self, *arguments):
        """Return the wall time of Python with `arguments`. If it fails, exit with its stderr."""
        environment = {**os.environ, "MLFLOW_DISABLE_TELEMETRY": "true", **self.variables}
        environment.pop("MLFLOW_TRACKING_URI", None)
        command = [sys.executable, *arguments]
        start_time = time.perf_counter()
        process = subprocess.run(
            command, cwd=self.directory, env=environment, capture_output=True, check=False
        )
        if process.returncode:
            sys.exit(process.stderr.decode(errors="replace"))
        return time.perf_counter() - start_time

    def measure_sweep_seconds(self, *overrides):
        return self.measure_python_seconds("-m", "bpexp", *overrides)

    def find_latest_sweep_path(self):
        return find_sweep("latest", self.directory / "runs").path

    def read_latest_trials(self):
        return pd.read_csv(self.find_latest_sweep_path() / SweepFile.TRIALS)


@contextmanager
def create_warm_runner(*overrides):
    """Yield a runner in a temporary directory, after a short sweep with `overrides`.

    That sweep creates the MLflow store and caches the kernels, so that later timings exclude both.
    """
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        runner = CommandRunner(Path(directory))
        runner.measure_sweep_seconds(*overrides, "repeats=1", "train.epochs=2")
        yield runner
