"""`SweepCompleter`: train, finalise, report and track a sweep whose directory exists.

Heavy modules are imported inside the methods, so that the tracker's process starts before they load.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bpexp.common.log import get_logger
from bpexp.common.progress import ProgressTask, stop_progress_display, track_progress
from bpexp.data.decisions import format_abridged_notes
from bpexp.errors import SweepError
from bpexp.i18n import Translatable, join_messages, pluralise, translate
from bpexp.sweeps.budget.command import CommandBudget
from bpexp.tracking.tracker import SweepTracker

if TYPE_CHECKING:
    from bpexp.config.sweep_spec import SweepSpec
    from bpexp.storage.integrity import SweepDamage
    from bpexp.storage.results import TrialResult
    from bpexp.storage.sweep_directory import SweepDirectory
    from bpexp.storage.sweep_plan import SweepPlan
    from bpexp.sweeps.execution.executor import WorkerPool
    from bpexp.sweeps.execution.trial_reuse import ReusableTrials
    from bpexp.sweeps.execution.trial_runner import TrialRunner

logger = get_logger(__name__)


class SweepCompleter:
    """Completes sweep directories, with one command's tracker and budget. It is a `ProgressListener`."""

    def __init__(self) -> None:
        self.directory: SweepDirectory | None = None  # the current sweep, as soon as it can be resumed
        self.on_results_ready: Callable[[SweepDirectory], None] = lambda _: None  # called before the report
        self._budget = CommandBudget()
        self._tracker: SweepTracker | None = None
        self._progress: ProgressTask | None = None
        self._logged_failures: set[Translatable] = set()
        self._originals_by_name: dict[str, SweepDirectory] = {}  # the sweeps that are being extended

    @contextmanager
    def open_tracker(self, is_enabled: bool) -> Iterator[None]:
        """Run the tracker's process for the block. A nested call takes over that process, or stops it."""
        if is_enabled:
            self._tracker = self._tracker or SweepTracker()
        else:
            self.close()
            self._tracker = None
        try:
            with track_progress(translate("Running the sweep")):
                yield
        finally:
            self.close()
            self._tracker = None

    def close(self) -> None:
        """Stop the progress bar and the tracker. It is safe to call from any thread at any time."""
        stop_progress_display()
        if tracker := self._tracker:
            tracker.close()

    def on_sweep_started(self, directory: SweepDirectory) -> None:
        self.directory = directory

    def on_trial_finished(self, index: int, trial: TrialResult | None) -> None:
        if self._progress:
            self._progress.advance()

    def on_configuration_finished(self, index: int) -> None:
        if self._tracker:
            self._tracker.schedule_sync()

    def on_configuration_failed(self, index: int, message: Translatable) -> None:
        assert self.directory
        reason = translate("as above") if message in self._logged_failures else message
        self._logged_failures.add(message)
        logger.warning(
            translate(
                "{configuration} failed: {reason}",
                configuration=self.directory.plan.configurations[index].label,
                reason=reason,
            )
        )

    def _set_budget(self, spec: SweepSpec, sweep_count: int, job_count: int | None) -> CommandBudget:
        self._budget.set_limit(
            spec.options.budget, sweep_count, is_explicit=spec.has_explicit_budget, job_count=job_count
        )
        return self._budget

    def _complete_sweeps(
        self, directories: Sequence[SweepDirectory], runners: Iterator[TrialRunner], workers: WorkerPool
    ) -> None:
        """Complete each sweep in turn. A tracker logs one sweep, so each later sweep gets a new one."""
        for index, directory in enumerate(directories):
            if self._tracker and index > 0:
                self._tracker = SweepTracker()
            self._complete_sweep(directory, next(runners), workers)

    def _complete_sweep(
        self,
        directory: SweepDirectory,
        runner: TrialRunner,
        workers: WorkerPool,
        damage: SweepDamage | None = None,
    ) -> None:
        """Create the files that `directory` lacks, and rebuild those in `damage`, which only `resume` passes.

        It can be interrupted at any point and called again.
        """
        from bpexp import report
        from bpexp.storage.integrity import record_missing_checksums, remove_damaged_files
        from bpexp.storage.schema import SweepFile
        from bpexp.summary.data_overview import describe_sweep_data
        from bpexp.sweeps.warm_up import warm_up_later_stages

        with directory.acquire_lock():
            self.on_sweep_started(directory)
            directory.remove_temporary_files()
            if damage is not None:
                remove_damaged_files(directory, damage)
            decisions = [decision for decision in directory.decisions if not decision.is_routine]
            notes = format_abridged_notes(decisions, include_examples=True)
            for message in (*describe_sweep_data(directory), *notes):
                logger.info(message)
            if self._tracker:
                self._tracker.start_tracking(directory.path)
            warm_up_thread = threading.Thread(
                target=warm_up_later_stages, args=(directory.schema,), daemon=True
            )
            warm_up_thread.start()

            is_outdated = (
                directory.count_pending_configurations() > 0 or not directory.has_valid_derived_files()
            )
            if is_outdated:
                self._train_and_finalise(directory, runner, workers)
            directory.repair_mlflow_package()
            is_csv_damaged = damage is not None and damage.includes(SweepFile.TRIALS)
            is_csv_current = _try_update_trials_csv(directory, is_outdated or is_csv_damaged)
            self._request_tracker_sync()
            self.on_results_ready(directory)

            warm_up_thread.join()
            with track_progress(translate("Drawing the report")):
                is_report_damaged = damage is not None and damage.affects_report
                report.ensure_report_current(directory, is_outdated or is_report_damaged)
            if damage is not None:
                record_missing_checksums(directory)
            self._finish_tracking(directory)
        if not is_csv_current:
            raise SweepError(
                translate("Everything is saved except trials.csv. If Excel has it open, close it.")
            )

    def _train_and_finalise(
        self, directory: SweepDirectory, runner: TrialRunner, workers: WorkerPool
    ) -> None:
        """Train the pending configurations, then save the final model and the summary."""
        from joblib import parallel_config

        from bpexp.sweeps.budget.training import TrainingBudget
        from bpexp.sweeps.execution.executor import run_pending_trials
        from bpexp.sweeps.finalisation import finalise_sweep
        from bpexp.sweeps.search.scheduler import SearchScheduler

        plan = directory.plan
        configuration_count = directory.count_pending_configurations()
        trial_count = plan.training_count - directory.count_stored_trainings()
        reusable_trials = self._find_reusable_trials(directory) if configuration_count else None
        if reusable_trials:
            logger.info(join_messages(*reusable_trials.describe_reuse()))
            trial_count = reusable_trials.pending_trial_count
        elif configuration_count:
            _log_training_start(plan, configuration_count, trial_count)

        deadlines = self._budget.allocate_deadlines(directory, is_tracked=self._tracker is not None)
        budget = TrainingBudget(directory, deadlines)
        train = partial(run_pending_trials, directory, runner, workers, self, reusable_trials, budget)
        with track_progress(translate("Training networks"), trial_count) as self._progress:
            if plan.is_adaptive:
                failures = SearchScheduler(directory, runner.cache, train).run_search()
            else:
                failures = train(range(len(plan.configurations)))
        self._request_tracker_sync()
        if not directory.list_finished_indices():
            raise SweepError(translate("Every configuration failed."))
        if not failures and directory.has_valid_derived_files():
            return  # only lost results were trained again, so the model that is in use stays as it is

        if directory.plan.repeat_count < plan.repeat_count:
            runner = type(runner).from_directory(directory)
        baseline_deadline = deadlines.compute_baseline_deadline(directory.plan.configuration_count)
        activity = translate("Testing the model and fitting the baselines")
        # Finalisation may refit networks, which it does with joblib.
        with (
            parallel_config(backend="threading", n_jobs=workers.job_count or -1),
            track_progress(activity),
        ):
            finalise_sweep(directory, runner.cache, failures, baseline_deadline)

    def _find_reusable_trials(self, directory: SweepDirectory) -> ReusableTrials | None:
        """Return the trials of the sweep that `directory` extends, or None if there is none with results.

        A resumed extension looks for that sweep in its own parent directory.
        """
        from bpexp.storage.sweep_directory import SweepDirectory
        from bpexp.sweeps.execution.trial_reuse import ReusableTrials

        original_name = directory.plan.extends
        if not original_name:
            return None
        sibling_path = directory.path.parent / Path(original_name).name
        original = self._originals_by_name.get(original_name) or SweepDirectory(sibling_path)
        return ReusableTrials(original, directory) if original.find_last_rungs() else None

    def _request_tracker_sync(self) -> None:
        if self._tracker:
            self._tracker.request_sync()

    def _finish_tracking(self, directory: SweepDirectory) -> None:
        """Wait until MLflow has the whole sweep. A failure is only a warning."""
        if not self._tracker:
            return
        activity = translate("The sweep is saved. Logging the rest to MLflow")
        with track_progress(activity):
            failure_reason = self._tracker.finish()
        if failure_reason:
            logger.warning(
                translate(
                    "The sweep is saved, but the dashboard does not have all of it: {reason}\n"
                    "To log it later: {command}",
                    reason=failure_reason,
                    command=directory.format_command("resume"),
                )
            )


def _log_training_start(plan: SweepPlan, configuration_count: int, training_count: int) -> None:
    if plan.rungs:
        configuration_count = plan.configuration_count  # a stored one may yet be promoted
    configurations = pluralise("{count:,} configuration", "{count:,} configurations", configuration_count)
    repeats = pluralise("{count:,} repeat", "{count:,} repeats", plan.repeat_count)
    if not plan.rungs:
        logger.info(
            translate(
                "Training {configurations} × {repeats}.", configurations=configurations, repeats=repeats
            )
        )
    elif training_count > 0:
        logger.info(
            pluralise(
                "Training {configurations}, the best for {repeats}: {count:,} training to go.",
                "Training {configurations}, the best for {repeats}: {count:,} trainings to go.",
                training_count,
                configurations=configurations,
                repeats=repeats,
            )
        )


def _try_update_trials_csv(directory: SweepDirectory, is_outdated: bool) -> bool:
    """Write trials.csv if it is outdated or incomplete. Return False if another program has locked it."""
    from bpexp.storage.trials_csv import is_trials_csv_complete, write_trials_csv

    try:
        if is_outdated or not is_trials_csv_complete(directory):
            write_trials_csv(directory)
    except PermissionError:
        return False
    return True
