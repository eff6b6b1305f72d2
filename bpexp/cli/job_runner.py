"""The child process of the app: `python -m bpexp.cli.job_runner JOB_DIRECTORY ARGUMENT...`.

It runs the command as `python -m bpexp` does, and records its progress and outcome for the app.
"""

import logging
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, override

from bpexp.app.jobs import Job, JobStatus, TrialCurve
from bpexp.cli.invocation import Invocation
from bpexp.cli.main import exit_process, main
from bpexp.cli.process_setup import configure_process
from bpexp.common.log import get_logger
from bpexp.common.progress import progress_listeners
from bpexp.i18n import Message
from bpexp.sweeps.pipeline import SweepPipeline

if TYPE_CHECKING:
    from bpexp.storage.results import TrialResult
    from bpexp.storage.sweep_directory import SweepDirectory

_MIN_SAVE_INTERVAL_SECONDS = 0.25


class _RecordingPipeline(SweepPipeline):
    """A pipeline that writes the job's status as it goes."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job
        self._last_save_time = 0.0
        self.status = job.load_status()

    @override
    def on_sweep_started(self, directory: SweepDirectory) -> None:
        super().on_sweep_started(directory)
        self.status.sweep_name = directory.name
        self._job.save_status(self.status)

    @override
    def on_trial_finished(self, index: int, trial: TrialResult | None) -> None:
        super().on_trial_finished(index, trial)
        self.status.trial_counts[index] = self.status.trial_counts.get(index, 0) + 1
        if trial and time.monotonic() - self._last_save_time > _MIN_SAVE_INTERVAL_SECONDS:
            self.status.latest_curve = TrialCurve.from_loss_curves(index, [trial.loss_curves])
            self._job.save_status(self.status)
            self._last_save_time = time.monotonic()


class _RecordingHandler(logging.Handler):
    """Copies the command's error and notes to the job's status."""

    def __init__(self, status: JobStatus) -> None:
        super().__init__()
        self._status = status

    @override
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR and isinstance(record.msg, Message):
            self._status.error = record.msg.render_all()
        elif record.name.startswith("bpexp.cli.commands."):
            self._status.notes.append(record.getMessage())


def run_job(job: Job, arguments: list[str]) -> NoReturn:
    pipeline = _RecordingPipeline(job)

    get_logger("bpexp.cli").addHandler(_RecordingHandler(pipeline.status))
    progress_listeners.append(job.save_progress)
    pipeline.status.exit_code = main(arguments, Invocation(pipeline))
    job.save_status(pipeline.status)
    exit_process(pipeline.status.exit_code)


if __name__ == "__main__":
    configure_process()
    run_job(Job(Path(sys.argv[1])), sys.argv[2:])
