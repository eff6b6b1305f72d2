"""`Workspace`: the directory that the app serves, and the commands that it runs there."""

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import bpexp
from bpexp.app.jobs import Job, JobStore
from bpexp.app.standby import StandbyProcess
from bpexp.app.uploads import UploadStore
from bpexp.config.execution_options import ExecutionOptions
from bpexp.errors import InputError
from bpexp.i18n import Language, translate

if TYPE_CHECKING:
    from bpexp.storage.sweep_directory import SweepDirectory

_JOB_ID_LENGTH = 16
_DASHBOARD_JOB_ID = "dashboard"


@dataclass(frozen=True)
class Workspace:
    options: ExecutionOptions
    config_directory: Path | None = None
    plugin_paths: tuple[Path, ...] = ()
    standby: StandbyProcess = field(default_factory=StandbyProcess, compare=False)  # for `ensure_job`

    @property
    def output_directory(self) -> Path:
        return self.options.output_directory

    @property
    def uploads(self) -> UploadStore:
        return UploadStore(self.output_directory / "uploads")

    @property
    def jobs(self) -> JobStore:
        return JobStore(self.output_directory / ".jobs")

    @property
    def dashboard_job(self) -> Job:
        return self.jobs.get_job(_DASHBOARD_JOB_ID)

    def open_sweep(self, name: str) -> SweepDirectory:
        """Return the sweep whose directory has exactly this `name`, which comes from a URL."""
        from bpexp.storage.lookup import is_sweep_directory
        from bpexp.storage.sweep_directory import SweepDirectory

        for path in self.output_directory.glob("[!.]*"):
            if path.name == name and is_sweep_directory(path):
                return SweepDirectory(path)
        raise InputError(
            translate("There is no sweep {name} in {directory}.", name=name, directory=self.output_directory)
        )

    def find_job(self, job_id: str) -> Job:
        """Return the started job `job_id`, which comes from a URL."""
        for job in self.jobs.list_jobs():
            if job.id == job_id:
                return job
        raise InputError(translate("This task is no longer on record. Its sweep, if any, is in History."))

    def find_running_job(self, sweep_name: str) -> Job | None:
        """Return the job that is training the sweep, if the app has started one."""
        job = self.find_latest_job(sweep_name)
        return job if job and job.is_running else None

    def find_latest_job(self, sweep_name: str) -> Job | None:
        jobs = reversed(self.jobs.list_jobs())
        return next((job for job in jobs if job.load_status().sweep_name == sweep_name), None)

    def complete_training_arguments(self, arguments: Sequence[str], language: Language) -> list[str]:
        """Return the `arguments` of a command that trains, with the app's own options and `language`."""
        from bpexp.common.settings import format_value

        defaults = vars(ExecutionOptions())
        options = vars(self.options).items()
        settings = [f"{key}={format_value(value)}" for key, value in options if value != defaults[key]]
        language_arguments = [] if language == "en" else ["--lang", language]
        return [*arguments, *settings, *language_arguments, *self._list_plugin_arguments()]

    def start_training_job(
        self, arguments: Sequence[str], language: Language, sweep_name: str | None = None
    ) -> Job:
        job = self.jobs.get_job(uuid.uuid4().hex[:_JOB_ID_LENGTH])
        job.start(self.complete_training_arguments(arguments, language), sweep_name)
        return job

    def ensure_job(
        self,
        command: str,
        sweeps: Sequence[SweepDirectory],
        arguments: Sequence[str],
        language: Language,
        *,
        output_name: str | None = None,
        is_outdated: bool = False,
    ) -> Job:
        """Start a command that trains nothing, unless the same one is running or has succeeded.

        With `output_name`, its `-o` is that file in the job's directory.
        """
        from bpexp.storage.schema import SweepFile

        paths = [sweep.display_path.as_posix() for sweep in sweeps]
        command_line = [command, *paths, *arguments, f"out={self.options.out}", "--lang", language]
        command_line += self._list_plugin_arguments()
        for sweep in sweeps:
            sweep.load_summary()  # rejects an unfinished sweep
        versions = [(sweep.path / SweepFile.SUMMARY).stat().st_mtime_ns for sweep in sweeps]
        cache_key = repr((command_line, output_name, versions, bpexp.__version__))
        job = self.jobs.get_job(hashlib.sha256(cache_key.encode()).hexdigest()[:_JOB_ID_LENGTH])
        if not job.is_running and (is_outdated or job.load_status().exit_code != 0):
            output_arguments = ["-o", str(job.directory / output_name)] if output_name else []
            job.start([*command_line, *output_arguments], standby=self.standby)
        return job

    def _list_plugin_arguments(self) -> list[str]:
        return [argument for path in self.plugin_paths for argument in ("--plugin", str(path))]
