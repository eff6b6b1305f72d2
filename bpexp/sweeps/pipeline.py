"""`SweepPipeline`: create the sweep directories of a command (a sweep, extend or rerun), and complete them.

Heavy modules are imported inside the methods, so that the tracker's process starts before they load.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bpexp.common.log import get_logger
from bpexp.common.progress import track_progress
from bpexp.common.source_files import collect_source_files, record_source_file
from bpexp.config.execution_options import ExecutionOptions
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.sweeps.budget.command import CommandBudget
from bpexp.sweeps.completion import SweepCompleter

if TYPE_CHECKING:
    from bpexp.config.sweep_spec import SweepSpec
    from bpexp.storage.sweep_directory import SweepDirectory
    from bpexp.storage.sweep_plan import SweepPlan
    from bpexp.sweeps.execution.trial_runner import TrialRunner

logger = get_logger(__name__)

type _PlannedSweep = tuple[SweepPlan, TrialRunner]
type _PlanningTask = tuple[str, Callable[[], _PlannedSweep]]  # a label for its errors, and the planning call


class SweepPipeline(SweepCompleter):
    """Runs the sweeps of one command."""

    def run_sweeps(self, specs: Sequence[SweepSpec]) -> list[SweepDirectory]:
        """Run a sweep for each of `specs`, with the execution options of the first."""
        options = specs[0].execution_options
        self._set_budget(specs[0], len(specs), options.jobs)
        with self.open_tracker(options.track):
            from bpexp.sweeps.planning.planner import plan_sweep
            from bpexp.sweeps.planning.search_planning import validate_pruned_comparison

            validate_pruned_comparison(specs)
            # The command of each of several specs begins with its data set.
            tasks = [
                (" ".join(spec.command[:1]), partial(plan_sweep, spec, options.jobs, budget=self._budget))
                for spec in specs
            ]
            return self._plan_and_run(tasks, options)

    def extend_sweeps(
        self,
        originals: Sequence[SweepDirectory],
        additions: Sequence[str],
        options: ExecutionOptions,
        config_directory: Path | None,
    ) -> list[SweepDirectory]:
        """Run a new sweep for each of `originals`, with the `key=value` `additions`, reusing its trials."""
        with self.open_tracker(options.track):
            from bpexp.sweeps.planning.extension import plan_extension

            set_budget = partial(self._set_budget, sweep_count=len(originals), job_count=options.jobs)
            self._originals_by_name = {original.name: original for original in originals}
            tasks = [
                (
                    original.name,
                    partial(plan_extension, original, additions, config_directory, options.jobs, set_budget),
                )
                for original in originals
            ]
            return self._plan_and_run(tasks, options)

    def resume_sweep(self, directory: SweepDirectory, options: ExecutionOptions) -> SweepDirectory:
        """Create whatever `directory` lacks or holds damaged: results, summary, model or report."""
        with self.open_tracker(options.track):
            from bpexp.plugins.lifecycle import reject_changed_plugins
            from bpexp.storage.integrity import verify_sweep
            from bpexp.storage.schema import SweepFile
            from bpexp.sweeps.execution.environment import describe_environment_changes
            from bpexp.sweeps.execution.executor import open_worker_pool
            from bpexp.sweeps.execution.trial_runner import TrialRunner

            damage = verify_sweep(directory)
            self._budget = CommandBudget.create_for_resume(directory.plan.budget_seconds)
            if directory.count_pending_configurations() or damage.includes(SweepFile.RESULTS):
                reject_changed_plugins(directory.plan.plugins)
                for change in describe_environment_changes(directory.plan.environment):
                    logger.warning(
                        translate(
                            "Since this sweep began, {change}. The last digits may differ from an "
                            "uninterrupted sweep's.",
                            change=change,
                        )
                    )
            with open_worker_pool(options.jobs, options.cluster) as workers:
                self._complete_sweep(directory, TrialRunner.from_directory(directory), workers, damage)
        return directory

    def rerun_sweeps(
        self, originals: Sequence[SweepDirectory], options: ExecutionOptions
    ) -> list[SweepDirectory]:
        """Train each of `originals` again from its stored plan and data, in a new directory."""
        with self.open_tracker(options.track):
            from bpexp.storage.sweep_directory import SweepDirectory
            from bpexp.sweeps.execution.executor import open_worker_pool
            from bpexp.sweeps.execution.provenance import record_provenance
            from bpexp.sweeps.execution.rerun import plan_reruns
            from bpexp.sweeps.execution.trial_runner import TrialRunner

            datasets = [original.dataset for original in originals]
            plans = record_provenance(plan_reruns(originals), datasets, options.output_directory)
            with open_worker_pool(options.jobs, options.cluster) as workers:
                directories = [
                    SweepDirectory.create(
                        options.output_directory,
                        plan,
                        original.dataset,
                        original.splits,
                        original.load_source_files(),
                    )
                    for original, plan in zip(originals, plans, strict=True)
                ]
                self._complete_sweeps(directories, map(TrialRunner.from_directory, directories), workers)
        return directories

    def _plan_and_run(
        self, tasks: Sequence[_PlanningTask], options: ExecutionOptions
    ) -> list[SweepDirectory]:
        """Create every sweep's directory before any trains, so that `resume` can finish them all."""
        from bpexp.storage.sweep_directory import SweepDirectory
        from bpexp.sweeps.execution.executor import open_worker_pool
        from bpexp.sweeps.execution.provenance import record_provenance

        # Each sweep records the files of the whole command, so its outputs cannot replace a sibling's data.
        with collect_source_files() as source_files:
            planned_sweeps = _run_planning_tasks(tasks)
            _record_code_and_config_files(planned_sweeps[0][0])
        for original in self._originals_by_name.values():
            source_files.extend(original.load_source_files())
        plans = record_provenance(
            [plan for plan, _ in planned_sweeps],
            [runner.cache.dataset for _, runner in planned_sweeps],
            options.output_directory,
        )
        batch_id = planned_sweeps[0][0].id if len(planned_sweeps) > 1 else None
        with open_worker_pool(options.jobs, options.cluster) as workers:
            directories = [
                SweepDirectory.create(
                    options.output_directory,
                    replace(plan, batch=batch_id, budget_seconds=self._budget.seconds_per_sweep),
                    runner.cache.dataset,
                    runner.cache.splits,
                    source_files,
                )
                for plan, (_, runner) in zip(plans, planned_sweeps, strict=True)
            ]
            # Each runner is removed from the list, so that its caches are freed.
            runners = (planned_sweeps.pop(0)[1] for _ in directories)
            self._complete_sweeps(directories, runners, workers)
        self._budget.warn_if_exceeded()
        return directories


def _run_planning_tasks(tasks: Sequence[_PlanningTask]) -> list[_PlannedSweep]:
    """Return each task's result. With several tasks, an InputError is prefixed with its task's label."""
    planned_sweeps = []
    for label, plan in tasks:
        try:
            with track_progress(translate("Reading the data and planning")):
                planned_sweeps.append(plan())
        except InputError as error:
            if len(tasks) == 1:
                raise
            raise InputError(translate("With {label}: {error}", label=label, error=error)) from None
    return planned_sweeps


def _record_code_and_config_files(plan: SweepPlan) -> None:
    """Record the plug-in and config files, which Python and Hydra open before planning starts."""
    from bpexp.plugins.lifecycle import list_plugin_files

    paths = list_plugin_files()
    if plan.config_directory:
        config_directory = Path(plan.config_directory)
        paths += [*config_directory.glob("*.yaml"), *config_directory.glob("*/*.yaml")]
    for path in paths:
        record_source_file(path)
