"""The sweep directory. It is the source of truth: MLflow, the report and the exports are views of it."""

import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property, partial
from itertools import count
from pathlib import Path

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.common.files import (
    TEMPORARY_PREFIX_GLOB,
    is_read_only,
    read_arrays,
    read_json,
    rename_with_retry,
    write_arrays,
    write_json,
)
from bpexp.common.log import get_logger
from bpexp.common.quoting import format_command_line
from bpexp.common.source_files import SourceFile
from bpexp.config.execution_options import ExecutionOptions
from bpexp.data.dataset import Dataset, Schema
from bpexp.data.decisions import Decision
from bpexp.data.splits import SplitPlan
from bpexp.errors import CorruptFileError, InputError
from bpexp.i18n import Message, get_language, join_messages, translate
from bpexp.models.ensemble import Ensemble
from bpexp.storage import migrations
from bpexp.storage.array_serialisation import (
    deserialise_dataset,
    deserialise_result,
    deserialise_scores,
    serialise_dataset,
    serialise_result,
)
from bpexp.storage.checksums import remove_checksum, update_checksums
from bpexp.storage.report_options import ReportOptions
from bpexp.storage.results import ConfigurationResult, ConfigurationScores
from bpexp.storage.schema import (
    FORMAT_KEY,
    RESULT_FILE,
    RESULT_FILE_GLOB,
    HeldOutKey,
    ModelFile,
    ScoreKey,
    SplitKey,
    SummaryFailures,
    SweepFile,
)
from bpexp.storage.serialisation import (
    deserialise_record,
    read_record,
    report_malformed_content,
    serialise_record,
    write_record,
)
from bpexp.storage.sources import read_source_files, write_source_files
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_plan import FORMAT_VERSION, SweepPlan

logger = get_logger(__name__)

TIMESTAMP_FORMAT = "%Y%m%d-%H%M%S"  # the start of a sweep directory's name
_MAX_NAME_LENGTH = 40
_LOCK_TIMEOUT_SECONDS = 0.3  # `is_locked` holds the lock for an instant

INPUT_FILE_ADVICE = translate(
    "resume cannot rebuild this file: restore it from a backup, or run the sweep again."
)


class SweepDirectory:
    """Access to the files of one sweep. Reading never writes, and older formats are migrated in memory.

    Every file is written atomically. summary.json is written after the results and model/, so its presence
    marks the sweep as finalised.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    @classmethod
    def create(
        cls,
        output_directory: Path,
        plan: SweepPlan,
        dataset: Dataset,
        splits: SplitPlan,
        source_files: Iterable[SourceFile] | None = None,
    ) -> SweepDirectory:
        """Create a sweep directory in `output_directory` atomically, with the plan, data and splits."""
        staging_path = _create_staging_directory(output_directory)
        try:
            write_arrays(staging_path / SweepFile.DATASET, serialise_dataset(dataset))
            write_record(staging_path / SweepFile.DATASET_SCHEMA, dataset.schema)
            split_arrays: migrations.StoredArrays = {SplitKey.ASSIGNMENTS: splits.assignments}
            if splits.groups is not None:
                split_arrays[SplitKey.GROUPS] = splits.groups
            write_arrays(staging_path / SweepFile.SPLITS, split_arrays)
            write_record(staging_path / SweepFile.PLAN, plan)
            if source_files is not None:
                write_source_files(staging_path.resolve(), source_files)
            update_checksums(staging_path, [SweepFile.PLAN, SweepFile.DATASET_SCHEMA, SweepFile.SOURCES])
            options = ReportOptions(language=get_language())
            if options != ReportOptions():  # so that the language survives an interruption
                cls(staging_path).save_report_options(options)
            directory = cls(_rename_to_unused_name(staging_path, _build_directory_name(plan)))
        finally:
            shutil.rmtree(staging_path, ignore_errors=True)
        # Fill the cached properties, which would otherwise load a second copy into memory.
        directory.plan = plan
        directory.dataset = dataset
        directory.splits = splits
        return directory

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def display_path(self) -> Path:
        """The path for messages: relative to the working directory if it lies below it."""
        working_directory = Path.cwd()
        if self.path.is_relative_to(working_directory):
            return self.path.relative_to(working_directory)
        return self.path

    def format_command(self, command: str, *arguments: str) -> str:
        """Return the command line that applies `command`, such as "resume", to this sweep."""
        return format_command_line(
            [command, self.display_path.as_posix(), *arguments, *self.plan.plugin_arguments]
        )

    @property
    def output_arguments(self) -> list[str]:
        """The `out=` argument that selects the directory above this sweep, unless that is the default."""
        output_directory = self.display_path.parent.as_posix()
        return [] if output_directory == ExecutionOptions().out else [f"out={output_directory}"]

    # The inputs of the sweep. Only the plan changes, and only while the sweep trains.

    @cached_property
    def plan(self) -> SweepPlan:
        with _append_advice(INPUT_FILE_ADVICE):
            return read_record(self.path / SweepFile.PLAN, SweepPlan, FORMAT_VERSION, migrations.migrate_plan)

    def reload_plan(self) -> SweepPlan:
        """Return the current plan, which another process may have extended.

        Call it after listing results, and it holds the configuration of each.
        """
        previous_plan = vars(self).pop("plan", None)
        if previous_plan and previous_plan.repeat_count != self.plan.repeat_count:
            vars(self).pop("splits", None)
        return self.plan

    def save_plan(self, plan: SweepPlan) -> None:
        """Rewrite sweep.json. The caller must hold the lock."""
        remove_checksum(self.path, SweepFile.PLAN)
        write_record(self.path / SweepFile.PLAN, plan)
        update_checksums(self.path, [SweepFile.PLAN])
        if plan.repeat_count != self.plan.repeat_count:
            vars(self).pop("splits", None)
        self.plan = plan

    @cached_property
    def schema(self) -> Schema:
        configs = [configuration.config for configuration in self.plan.configurations]
        has_lags = any(config.preprocessing.lags is not None for config in configs)
        migrate_schema = partial(migrations.migrate_dataset_schema, has_lags=has_lags)
        with _append_advice(INPUT_FILE_ADVICE):
            return read_record(self.path / SweepFile.DATASET_SCHEMA, Schema, migrate=migrate_schema)

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """Every automatic choice of the sweep: the reader's, then the planner's."""
        return (*self.schema.decisions, *self.plan.decisions)

    @cached_property
    def dataset(self) -> Dataset:
        schema = self.schema
        with _append_advice(INPUT_FILE_ADVICE), _open_arrays(self.path / SweepFile.DATASET) as arrays:
            return deserialise_dataset(migrations.migrate_dataset_arrays(arrays), schema)

    @cached_property
    def splits(self) -> SplitPlan:
        with _append_advice(INPUT_FILE_ADVICE), _open_arrays(self.path / SweepFile.SPLITS) as arrays:
            assignments = arrays[SplitKey.ASSIGNMENTS][: self.plan.repeat_count]  # a budget may drop repeats
        return SplitPlan(assignments, arrays.get(SplitKey.GROUPS), self.plan.split.is_ordered)

    def load_source_files(self) -> list[SourceFile]:
        """Return the user's files that the sweep read. Without a valid sources.json, infer their names."""
        with suppress(CorruptFileError):
            return read_source_files(self.path)
        names = migrations.infer_source_names(
            data_name=self.schema.name,
            overrides=self.plan.overrides,
            notes=[decision.evidence.render("en") for decision in self.schema.decisions],
        )
        names += [plugin.file for plugin in self.plan.plugins if plugin.file]
        return [SourceFile(name) for name in names]

    # The results, by the index of their configuration in the plan. With a `rung`, an index in `plan.rungs`,
    # they are those of a partial training.

    def list_finished_indices(self, rung: int | None = None) -> list[int]:
        """Return the sorted indices of the configurations that have a result."""
        return sorted(int(path.stem) for path in self._get_results_directory(rung).glob(RESULT_FILE_GLOB))

    def find_last_rungs(self) -> dict[int, int | None]:
        """Return, by the index of each configuration with a result, its last rung; None if it is complete."""
        rungs = [*range(len(self.plan.rungs)), None]
        last_rungs = {index: rung for rung in rungs for index in self.list_finished_indices(rung)}
        return {index: last_rungs[index] for index in sorted(last_rungs)}

    def find_pruned_rungs(self) -> dict[int, int]:
        """Return the last rung of each configuration that has only partial results, by its index.

        Until the sweep is finalised, such a configuration may still be promoted.
        """
        return {index: rung for index, rung in self.find_last_rungs().items() if rung is not None}

    def count_stored_trainings(self) -> int:
        """Return how much of `plan.training_count` is done."""
        rungs = [*range(len(self.plan.rungs)), None]
        return self.plan.count_trainings([len(self.list_finished_indices(rung)) for rung in rungs])

    def count_pending_configurations(self) -> int:
        """Return how many configurations are neither complete nor, as the summary says, finally pruned."""
        pending_count = self.plan.configuration_count - len(self.list_finished_indices())
        if self.plan.rungs:
            with suppress(CorruptFileError):
                pending_count -= len(
                    self.load_summary().pruned_rungs.items() & self.find_pruned_rungs().items()
                )
        return pending_count

    def remove_partial_results(self, index: int) -> None:
        for rung in range(len(self.plan.rungs)):
            self.get_result_path(index, rung).unlink(missing_ok=True)

    def get_result_path(self, index: int, rung: int | None = None) -> Path:
        return self._get_results_directory(rung) / RESULT_FILE.format(index=index)

    def _get_results_directory(self, rung: int | None) -> Path:
        return self.path / SweepFile.RESULTS if rung is None else self.path / SweepFile.RUNGS / str(rung)

    def load_scores(self, index: int, rung: int | None = None) -> ConfigurationScores:
        with self._advise_resume(), _open_arrays(self.get_result_path(index, rung), *ScoreKey) as arrays:
            return deserialise_scores(arrays)

    def load_result(self, index: int, rung: int | None = None) -> ConfigurationResult:
        with self._advise_resume(), _open_arrays(self.get_result_path(index, rung)) as arrays:
            return deserialise_result(migrations.migrate_result_arrays(arrays))

    def save_result(self, index: int, result: ConfigurationResult, rung: int | None = None) -> None:
        path = self.get_result_path(index, rung)
        path.parent.mkdir(parents=True, exist_ok=True)  # an archiver may have dropped the empty directory
        write_arrays(path, serialise_result(result))

    # The files that are derived from the results, which `resume` can rebuild.

    @property
    def is_finalised(self) -> bool:
        return (self.path / SweepFile.SUMMARY).is_file()

    def load_summary(self) -> Summary:
        with self._require_derived_files():
            path = self.path / SweepFile.SUMMARY
            return read_record(path, Summary, FORMAT_VERSION, migrations.migrate_summary)

    def save_summary(self, summary: Summary) -> None:
        """Write summary.json, which finalises the sweep. Save the model and the test predictions first."""
        write_record(self.path / SweepFile.SUMMARY, summary)
        update_checksums(self.path, [SweepFile.SUMMARY])

    def load_test_predictions(self) -> tuple[IntArray, FloatArray]:
        """Return the test row indices, and the predictions that the summary's `best.committee` scores."""
        summary = self.load_summary()
        test_indices = self.splits.test_indices
        if not summary.has_test_predictions_file or not len(test_indices):
            return test_indices, self.load_result(summary.best.index).test_predictions
        with self._require_derived_files(), _open_arrays(self.path / SweepFile.TEST_PREDICTIONS) as arrays:
            return arrays[HeldOutKey.ROW_INDICES], arrays[HeldOutKey.PREDICTIONS]

    def save_test_predictions(self, row_indices: IntArray, predictions: FloatArray) -> None:
        write_arrays(
            self.path / SweepFile.TEST_PREDICTIONS,
            {HeldOutKey.ROW_INDICES: row_indices, HeldOutKey.PREDICTIONS: predictions},
        )

    def load_model(self) -> Ensemble:
        from bpexp.storage.model_store import load_model

        with self._require_derived_files():
            return load_model(self.path / SweepFile.MODEL)

    def save_model(self, model: Ensemble) -> None:
        from bpexp.storage.model_store import save_model

        save_model(model, self.path / SweepFile.MODEL)
        self._update_model_checksums()

    def repair_mlflow_package(self) -> None:
        """Rewrite the model's MLflow files if one is missing or obsolete."""
        from bpexp.storage.model_store import repair_mlflow_package

        if repair_mlflow_package(self.path / SweepFile.MODEL):
            self._update_model_checksums()

    def _update_model_checksums(self) -> None:
        update_checksums(self.path, [f"{SweepFile.MODEL}/{name}" for name in ModelFile])

    def has_valid_derived_files(self) -> bool:
        """Return whether the summary, the test predictions and the model are readable and current."""
        try:
            self.load_test_predictions()
            self.load_model()
        except CorruptFileError:
            return False
        return True

    def load_report_options(self) -> ReportOptions:
        """Return the options of the last report. Before the first, return defaults in the active language."""
        path = self.path / SweepFile.REPORT_OPTIONS
        if path.exists():
            try:
                return read_record(path, ReportOptions, FORMAT_VERSION)
            except CorruptFileError as error:
                logger.warning(
                    translate(
                        "{error} The report's options are inferred from its files instead.", error=error
                    )
                )
        inferred_options = migrations.infer_report_options(self.path)
        if inferred_options is None:
            return ReportOptions(language=get_language())
        return deserialise_record(inferred_options, ReportOptions)

    def save_report_options(self, options: ReportOptions) -> None:
        write_json(
            self.path / SweepFile.REPORT_OPTIONS, {FORMAT_KEY: FORMAT_VERSION, **serialise_record(options)}
        )
        update_checksums(self.path, [SweepFile.REPORT_OPTIONS])

    def _advise_resume(self) -> AbstractContextManager[None]:
        """Return a context that adds the `resume` command to any `CorruptFileError`."""
        command = self.format_command("resume")
        return _append_advice(translate("Rebuild it with: {command}", command=command))

    @contextmanager
    def _require_derived_files(self) -> Iterator[None]:
        """Reject missing or stale derived files, and add the `resume` command to any `CorruptFileError`."""
        if not self.is_finalised:
            raise CorruptFileError(
                translate(
                    "{name} is not finished. Finish it with: {command}",
                    name=self.name,
                    command=self.format_command("resume"),
                )
            )
        with self._advise_resume():
            self._validate_summary_is_current()
            yield

    def _validate_summary_is_current(self) -> None:
        """Raise `CorruptFileError` if a configuration that the summary lists as failed now has a result."""
        failures = read_json(self.path / SweepFile.SUMMARY, SummaryFailures, FORMAT_VERSION)
        if any(self.get_result_path(index).is_file() for index in failures.failed):
            raise CorruptFileError(
                translate("{name} has results that are newer than its summary and model.", name=self.name)
            )

    # Write access.

    def require_writable(self) -> None:
        """Raise `InputError` if the directory is read-only."""
        if is_read_only(self.path):
            raise InputError(
                translate(
                    "{path} is read-only. Allow writing to it and to all its files, or use a writable copy. "
                    "predict and export work as it is.",
                    path=self.display_path,
                )
            )

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Hold the sweep's exclusive lock. The operating system releases it if the process dies."""
        from filelock import FileLock, Timeout

        self.require_writable()
        try:
            lock = FileLock(self.path / SweepFile.LOCK).acquire(timeout=_LOCK_TIMEOUT_SECONDS)
        except Timeout:
            raise InputError(
                translate("{name} is still running in another process.", name=self.name)
            ) from None
        with lock:
            yield

    @property
    def is_locked(self) -> bool:
        """Whether some process is working on the sweep."""
        from filelock import FileLock, Timeout

        path = self.path / SweepFile.LOCK
        try:
            if path.exists():
                FileLock(path).acquire(timeout=0).lock.release()
        except OSError as error:  # a read-only directory has no writer
            return isinstance(error, Timeout)
        return False

    def remove_temporary_files(self) -> None:
        """Delete the temporary files of a killed process. The caller must hold the lock."""
        for temporary_path in self.path.rglob(TEMPORARY_PREFIX_GLOB + "*"):
            with suppress(OSError):
                temporary_path.unlink()


@contextmanager
def _append_advice(advice: Message) -> Iterator[None]:
    """Append `advice` to the message of a `CorruptFileError` from the block."""
    try:
        yield
    except CorruptFileError as error:
        raise CorruptFileError(join_messages(error.args[0], advice)) from None


@contextmanager
def _open_arrays(path: Path, *keys: str) -> Iterator[migrations.StoredArrays]:
    """Yield the arrays named by `keys`, or all. A missing or malformed array raises `CorruptFileError`."""
    with report_malformed_content(path):
        yield read_arrays(path, keys)


def _create_staging_directory(output_directory: Path) -> Path:
    """Create a hidden directory, which sweep lookup ignores, in `output_directory`."""
    staging_path = output_directory / f".draft-{uuid.uuid4().hex[:8]}"
    try:
        (staging_path / SweepFile.RESULTS).mkdir(parents=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            translate(
                "Cannot write in {directory}: {reason}. Name another directory with out=.",
                directory=output_directory,
                reason=error.strerror,
            )
        ) from None
    return staging_path


def _build_directory_name(plan: SweepPlan) -> str:
    timestamp = time.strftime(TIMESTAMP_FORMAT, time.localtime(plan.created))
    return f"{timestamp}-{sanitise_sweep_name(plan.name)}"


def sanitise_sweep_name(name: str) -> str:
    """Return `name` as it appears at the end of a sweep directory's name."""
    return re.sub(r"\W+", "_", name)[:_MAX_NAME_LENGTH]


def _rename_to_unused_name(staging_path: Path, name: str) -> Path:
    """Rename `staging_path` to the first unused of `name`, `name`-2, `name`-3, …, and return the new path.

    Renaming onto a non-empty directory fails, so concurrent sweeps get distinct names.
    """
    for attempt in count(1):
        path = staging_path.with_name(name if attempt == 1 else f"{name}-{attempt}")
        try:
            if not path.exists():
                rename_with_retry(staging_path, path)
                return path
        except OSError:
            if not path.exists():
                raise
    raise AssertionError("count() is infinite")
