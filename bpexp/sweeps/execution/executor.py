"""Running a plan's pending trials, and saving each configuration as soon as its repeats are complete.

Local workers are threads: the kernels release the GIL, the data is shared, and no process can be orphaned.
"""

import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import joblib

from bpexp.common.plugin import PluginError
from bpexp.config.trial_config import TrialConfig
from bpexp.i18n import Message, RenderedMessage, join_messages
from bpexp.models.capacity import compute_max_concurrent_trials
from bpexp.optimizers.precompile import precompile_kernels
from bpexp.plugins.lifecycle import register_serialised_plugins, serialise_plugins
from bpexp.storage.results import TrialResult
from bpexp.storage.search_plan import PRUNED_STOP_REASON
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.sweeps.budget.record import record_skipped_configurations
from bpexp.sweeps.budget.training import TrainingBudget
from bpexp.sweeps.execution.cluster import DaskCluster
from bpexp.sweeps.execution.trial_reuse import ReusableTrials, find_stored_trials, load_stored_trials
from bpexp.sweeps.execution.trial_runner import TrialRunner
from bpexp.sweeps.execution.trial_scoring import aggregate_trials

# When a sweep stops early, joblib warns about the tasks that it dropped. The real cause is reported instead.
warnings.filterwarnings("ignore", message=".*adjusting the input task iterator", category=UserWarning)

_MAX_MEMORY_ESTIMATES = 50  # only the largest networks are checked against the available memory


class ProgressListener(Protocol):
    def on_trial_finished(self, index: int, trial: TrialResult | None) -> None: ...  # None if it failed
    def on_configuration_finished(self, index: int) -> None: ...
    def on_configuration_failed(self, index: int, message: Message) -> None: ...


@dataclass(frozen=True)
class WorkerPool:
    job_count: int | None = None  # local threads; None is one for each core
    cluster: DaskCluster | None = None


@dataclass(frozen=True)
class _TrialTask:
    index: int  # of the configuration
    repeat: int
    config: TrialConfig
    # The stop reason if it reaches the epoch limit of `config`, which may stand for a time limit or a rung's.
    epoch_limit_reason: str = "epochs"


class _TaskOutcome(NamedTuple):
    configuration_index: int
    repeat: int
    result: TrialResult | Message | None  # a message describes an error, and None is a cancellation


class _TrialCancelledError(Exception):
    pass


@contextmanager
def open_worker_pool(job_count: int | None, cluster_address: str | None) -> Iterator[WorkerPool]:
    if cluster_address is None:
        yield WorkerPool(job_count)
        return
    with DaskCluster(cluster_address) as cluster:
        yield WorkerPool(job_count, cluster)


def run_pending_trials(
    directory: SweepDirectory,
    runner: TrialRunner,
    workers: WorkerPool,
    listener: ProgressListener,
    reusable_trials: ReusableTrials | None,
    budget: TrainingBudget,
    indices: Iterable[int],
    rung: int | None = None,
) -> dict[int, Message]:
    """Train those of the configurations `indices` that have no result in `rung`, or for None no full one.

    Return the error messages of those that failed. The plan records any that `budget` has no time for, and
    may then have fewer repeats.
    """
    plan = directory.plan
    stored_trials = {
        index: find_stored_trials(directory, index, rung, reusable_trials)
        for index in sorted(set(indices).difference(plan.skipped_indices))
        if not directory.get_result_path(index, rung).is_file()
    }

    def save_configuration(index: int, trials: dict[int, TrialResult]) -> None:
        configuration = plan.configurations[index]
        trials = trials | load_stored_trials(stored_trials[index], configuration, runner.cache)
        data = runner.cache.get_preprocessed_data(configuration.config.preprocessing)
        ordered_trials = [trials[repeat] for repeat in range(directory.plan.get_repeat_count(rung))]
        directory.save_result(index, aggregate_trials(data, directory.splits, ordered_trials), rung)
        if rung is None:
            listener.on_configuration_finished(index)

    pending_repeats = {}
    for index, stored_repeats in stored_trials.items():
        repeats = [repeat for repeat in range(plan.get_repeat_count(rung)) if repeat not in stored_repeats]
        if repeats:
            pending_repeats[index] = repeats
        else:
            save_configuration(index, {})
    if not pending_repeats:
        return {}

    completed_trials: dict[int, dict[int, TrialResult]] = {}
    failure_messages: dict[int, Message] = {}
    finished_indices = set()
    cancelled = threading.Event()
    try:
        outcomes = _submit_tasks(plan, pending_repeats, rung, runner, workers, budget, cancelled)
        for index, repeat, result in outcomes:
            trial = result if isinstance(result, TrialResult) else None
            budget.record_trial(index, repeat, trial)
            if result is None:
                continue
            listener.on_trial_finished(index, trial)
            if index in failure_messages:
                continue
            if isinstance(result, Message):
                failure_messages[index] = result
                completed_trials.pop(index, None)
                directory.remove_partial_results(index)  # or it would count as pruned
                listener.on_configuration_failed(index, result)
                continue
            completed_trials.setdefault(index, {})[repeat] = result
            if len(completed_trials[index]) == len(pending_repeats[index]):
                save_configuration(index, completed_trials.pop(index))
                finished_indices.add(index)
            if workers.cluster and budget.is_exhausted:  # its workers cannot ask the budget
                break
    finally:
        cancelled.set()

    skipped_indices = sorted(pending_repeats.keys() - finished_indices - failure_messages.keys())
    if not skipped_indices:
        return failure_messages
    if shortened := budget.find_shortened_configuration(skipped_indices):
        index, repeat_count = shortened
        skipped_indices.remove(index)
        record_skipped_configurations(directory, skipped_indices, repeat_count=repeat_count)
        save_configuration(index, completed_trials.get(index, {}))
    elif budget.has_finished_configuration:
        stops_sampling = budget.is_exhausted or not finished_indices
        record_skipped_configurations(directory, skipped_indices, stops_sampling=stops_sampling)
    else:  # the one that the budget let through has failed
        return failure_messages | run_pending_trials(
            directory, runner, workers, listener, reusable_trials, budget, skipped_indices, rung
        )
    return failure_messages


def _submit_tasks(
    plan: SweepPlan,
    pending_repeats: Mapping[int, Sequence[int]],
    rung: int | None,
    runner: TrialRunner,
    workers: WorkerPool,
    budget: TrainingBudget,
    cancelled: threading.Event,
) -> Iterable[_TaskOutcome]:
    """Start the trials, and return their outcomes in the order of completion."""
    train_row_count = runner.cache.splits.count_rows("train")
    thread_count = _compute_thread_count(plan, list(pending_repeats), train_row_count, workers.job_count)
    tasks = (
        _build_task(plan, index, repeat, rung)
        for index in budget.start_stage(pending_repeats, rung, thread_count)
        for repeat in pending_repeats[index]
        if budget.is_trial_allowed(index, repeat)
    )
    if workers.cluster:
        serialised_plugins = serialise_plugins(plan.plugins) if plan.plugins else None
        run_remotely = partial(_run_task, serialised_plugins=serialised_plugins)
        return workers.cluster.map_unordered(run_remotely, runner, list(tasks))
    configs = (plan.configurations[index].config for index in pending_repeats)
    precompile_kernels(((config.algo.name, config.train.dtype) for config in configs), workers.job_count)
    parallel = joblib.Parallel(thread_count, backend="threading", return_as="generator_unordered")
    return parallel(joblib.delayed(_run_task)(runner, task, cancelled, budget) for task in tasks)


def _compute_thread_count(
    plan: SweepPlan, indices: Sequence[int], train_row_count: int, job_count: int | None
) -> int:
    """Return `job_count`, limited by the number of trials and by how many fit in memory at once."""
    limits = [job_count or joblib.cpu_count(), len(indices) * plan.repeat_count]
    configurations = [plan.configurations[index] for index in indices]
    configurations.sort(key=lambda configuration: -configuration.weight_count)
    for configuration in configurations[:_MAX_MEMORY_ESTIMATES]:
        config = configuration.config
        topology = config.build_topology(configuration.layer_sizes[0], configuration.layer_sizes[-1])
        limits.append(
            compute_max_concurrent_trials(config, topology, config.count_augmented_rows(train_row_count))
        )
    return min(limits)


def _build_task(plan: SweepPlan, index: int, repeat: int, rung: int | None) -> _TrialTask:
    """Return the task of one trial. In a rerun, a time limit becomes the epoch at which it expired."""
    config = plan.configurations[index].config
    train = replace(config.train, epochs=plan.compute_epoch_limit(index, rung))
    epoch_limit_reason = PRUNED_STOP_REASON if train.epochs < config.train.epochs else "epochs"
    if index in plan.timeout_epochs:
        train = replace(train, time=0.0)
        if 0 < (timeout_epoch := plan.timeout_epochs[index][repeat]) <= train.epochs:
            train = replace(train, epochs=timeout_epoch)
            epoch_limit_reason = "time"
    return _TrialTask(index, repeat, replace(config, train=train), epoch_limit_reason)


def _run_task(
    runner: TrialRunner,
    task: _TrialTask,
    cancelled: threading.Event | None = None,
    budget: TrainingBudget | None = None,
    serialised_plugins: bytes | None = None,
) -> _TaskOutcome:
    def check_cancelled(is_running: bool = True) -> None:
        if cancelled and cancelled.is_set():
            raise _TrialCancelledError
        if budget and not budget.is_trial_allowed(task.index, task.repeat, is_running=is_running):
            raise _TrialCancelledError

    try:
        check_cancelled(is_running=False)
        if serialised_plugins:
            register_serialised_plugins(serialised_plugins)
        trial = runner.run_trial(task.config, task.repeat, check_cancelled)
    except _TrialCancelledError:
        return _TaskOutcome(task.index, task.repeat, None)
    except Exception as error:  # an error in one configuration must not stop the others
        return _TaskOutcome(task.index, task.repeat, _describe_failure(error))
    # An algorithm with a schedule of its own may end before a rung's limit, for the same stop reason.
    is_within_rung = task.epoch_limit_reason == PRUNED_STOP_REASON and (
        trial.metrics["epochs"] < task.config.train.epochs
    )
    if trial.stop_reason == "epochs" and not is_within_rung:
        trial = replace(trial, stop_reason=task.epoch_limit_reason)
    return _TaskOutcome(task.index, task.repeat, trial)


def _describe_failure(error: Exception) -> Message:
    """Return the type and the text of `error` in every language, in a form that a worker can pickle."""
    reason = error.args[0] if error.args and isinstance(error.args[0], Message) else str(error)
    error_type = "" if isinstance(error, PluginError) else type(error).__name__  # its text names the cause
    return RenderedMessage(join_messages(error_type, reason, separator=": ").render_all())
