"""Jobs: bpexp commands that run in child processes, with their state on disk so that it outlives the app."""

import shutil
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from bpexp.app.standby import StandbyProcess, start_module
from bpexp.common.files import read_json, write_json
from bpexp.errors import InputError
from bpexp.i18n import Message, RenderedMessage

if TYPE_CHECKING:
    from bpexp.common.arrays import FloatArray

_RUNNER_MODULE = "bpexp.cli.job_runner"
_RETENTION_SECONDS = 7 * 24 * 3600
_STOP_TIMEOUT_SECONDS = 5
_RECORD_FILE = "job.json"
_STATUS_FILE = "status.json"
_PROGRESS_FILE = "progress.json"
_STDOUT_FILE = "stdout.txt"
_STDERR_FILE = "stderr.txt"


@dataclass(frozen=True)
class JobRecord:
    """What the app writes when it starts a job."""

    arguments: tuple[str, ...]  # those after `python -m bpexp`
    process_id: int
    process_start_time: float  # distinguishes the process from a later one with its ID


@dataclass(frozen=True)
class TrialCurve:
    """The errors of one trial, or the median of several, at some of its epochs."""

    configuration_index: int
    epochs: list[int]
    errors: list[tuple[float | None, float | None]]  # the training and the validation MSE

    @classmethod
    def from_loss_curves(cls, configuration_index: int, loss_curves: Sequence[FloatArray]) -> TrialCurve:
        """Return the median of the repeats' `loss_curves`."""
        from bpexp.evaluation.median_curves import compute_median_curve

        epochs, errors = compute_median_curve(loss_curves)
        pairs = [(training, validation) for training, validation in errors.tolist()]
        return cls(configuration_index, epochs.tolist(), pairs)


@dataclass
class JobStatus:
    """What the child process writes while it runs."""

    sweep_name: str | None = None  # the sweep directory that it trains, once that exists
    trial_counts: dict[int, int] = field(default_factory=dict)  # finished trials, by configuration index
    latest_curve: TrialCurve | None = None
    notes: list[str] = field(default_factory=list)  # what the command itself logged, without its progress
    error: dict[str, str] | None = None  # by language
    exit_code: int | None = None  # None while it runs, and if it was stopped


@dataclass(frozen=True)
class Job:
    directory: Path

    @property
    def id(self) -> str:
        return self.directory.name

    @property
    def stdout_path(self) -> Path:
        return self.directory / _STDOUT_FILE

    @property
    def stderr_path(self) -> Path:
        return self.directory / _STDERR_FILE

    def load_record(self) -> JobRecord:
        return read_json(self.directory / _RECORD_FILE, JobRecord)

    def load_status(self) -> JobStatus:
        try:
            return read_json(self.directory / _STATUS_FILE, JobStatus)
        except InputError:
            return JobStatus()

    def save_status(self, status: JobStatus) -> None:
        write_json(self.directory / _STATUS_FILE, status)

    def load_progress(self) -> Message | None:
        """Return the latest progress message. A quick job has none."""
        try:
            return RenderedMessage(read_json(self.directory / _PROGRESS_FILE, dict[str, str]))
        except InputError:
            return None

    def save_progress(self, message: Message) -> None:
        with suppress(OSError):  # the next message follows shortly
            write_json(self.directory / _PROGRESS_FILE, message.render_all())

    def read_stdout(self) -> str:
        return self.stdout_path.read_text(encoding="utf-8", errors="replace")

    def read_stderr(self) -> str:
        return self.stderr_path.read_text(encoding="utf-8", errors="replace")

    @property
    def notes(self) -> list[str]:
        return self.load_status().notes

    @property
    def is_running(self) -> bool:
        return self._find_process() is not None

    def start(
        self, arguments: Sequence[str], sweep_name: str | None = None, standby: StandbyProcess | None = None
    ) -> None:
        """Run `arguments` in `standby`, if it is waiting, or in a new process, replacing any earlier run."""
        self.directory.mkdir(parents=True, exist_ok=True)
        self.save_status(JobStatus(sweep_name))
        (self.directory / _PROGRESS_FILE).unlink(missing_ok=True)
        runner_arguments = [str(self.directory), *arguments]
        with self.stdout_path.open("wb") as stdout, self.stderr_path.open("wb") as stderr:
            process = standby.submit(runner_arguments) if standby else None
            process = process or start_module(
                _RUNNER_MODULE, runner_arguments, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
        record = JobRecord(tuple(arguments), process.pid, process.create_time())
        write_json(self.directory / _RECORD_FILE, record)
        threading.Thread(target=process.wait, daemon=True).start()  # reaps the process

    def stop(self) -> None:
        """End the process at once. A sweep writes atomically, so `resume` can finish it."""
        if process := self._find_process():
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        while self.is_running and time.monotonic() < deadline:
            time.sleep(0.05)

    def _find_process(self) -> psutil.Process | None:
        with suppress(InputError, psutil.Error):
            record = self.load_record()
            process = psutil.Process(record.process_id)
            # The reported start time can shift slightly when the system clock is adjusted.
            is_same_process = abs(process.create_time() - record.process_start_time) < 2
            if is_same_process and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


@dataclass(frozen=True)
class JobStore:
    directory: Path

    def get_job(self, job_id: str) -> Job:
        """Return the job `job_id`, which need not have been started."""
        return Job(self.directory / job_id)

    def list_jobs(self) -> list[Job]:
        """Return the started jobs, oldest first."""
        records = sorted(self.directory.glob(f"*/{_RECORD_FILE}"), key=lambda path: path.stat().st_mtime)
        return [Job(path.parent) for path in records]

    def remove_expired_jobs(self) -> None:
        for job in self.list_jobs():
            age_seconds = time.time() - job.directory.stat().st_mtime
            if age_seconds > _RETENTION_SECONDS and not job.is_running:
                shutil.rmtree(job.directory, ignore_errors=True)
