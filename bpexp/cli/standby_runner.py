"""The app's standby process: it imports what the Use screen's commands need, then acts as `job_runner`.

It reads the arguments from stdin, as a JSON list. If stdin closes without any, it exits.
"""

import json
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from bpexp.app.jobs import Job
from bpexp.cli.job_runner import run_job
from bpexp.cli.process_setup import configure_process

_PRELOADED_MODULES = (
    "bpexp.sweeps.configuration_model",
    "bpexp.evaluation.diagnostics",
    "bpexp.models.inference",
    "bpexp.models.prediction",
    "bpexp.export.exporter",
    "scipy.optimize",
)


def run_next_job() -> None:
    configure_process()
    with suppress(Exception):  # stderr is not yet the job's; a job that needs the module raises it again
        for module in _PRELOADED_MODULES:
            import_module(module)
    if request := sys.stdin.read():
        directory, *arguments = json.loads(request)
        job = Job(Path(directory))
        for path, stream in ((job.stdout_path, sys.stdout), (job.stderr_path, sys.stderr)):
            with path.open("wb") as file:
                os.dup2(file.fileno(), stream.fileno())
        run_job(job, arguments)


if __name__ == "__main__":
    run_next_job()
