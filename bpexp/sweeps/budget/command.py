"""The budget of one command, and each of its sweeps' deadlines. It is imported at start-up."""

import math
import os
import time
import timeit
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bpexp.common import deadline
from bpexp.common.deadline import NO_DEADLINE, Deadline
from bpexp.common.log import get_logger
from bpexp.i18n import translate
from bpexp.sweeps.budget import thresholds

if TYPE_CHECKING:
    from bpexp.storage.sweep_directory import SweepDirectory

logger = get_logger(__name__)

_LOOP_COUNT = 100
_CPU_CLOCK_RESOLUTION_SECONDS = 0.016  # on Windows
_SLOW_BASELINE_NAMES = frozenset({"all", "forest", "boosting", "svm"})


@dataclass(frozen=True)
class SweepDeadlines:
    """When the stages of one sweep must end, so that those after them still fit."""

    refits: Deadline = NO_DEADLINE  # training, and the refits that it causes
    baselines: Deadline = NO_DEADLINE
    # Each trained configuration brings the respective deadline forward by this much.
    refit_seconds_per_configuration: float = 0.0
    baseline_seconds_per_configuration: float = 0.0
    preparation_seconds_per_value: float = 0.0  # of a trial or a refit, for each row and feature

    def compute_baseline_deadline(self, configuration_count: int) -> Deadline:
        return Deadline(
            self.baselines.end_time - configuration_count * self.baseline_seconds_per_configuration
        )


class CommandBudget:
    """Divides the time from its creation among the sweeps of one command.

    An explicit budget is in seconds of the wall clock, for all the sweeps. That of a built-in sweep file is
    for each sweep, and grows on a slow machine or with one worker: planning selects its configurations by
    operation counts, so that the model is reproducible, and the deadline is only a safeguard.
    """

    def __init__(self) -> None:
        self._start_time = deadline.read_clock()
        self._start_counters = (time.perf_counter(), time.process_time())
        self._seconds = math.inf
        self._is_explicit = False
        self._slowdown = 1.0
        self._sweep_count = 1
        self._started_sweep_count = 0

    @classmethod
    def create_for_resume(cls, seconds: float | None) -> CommandBudget:
        """Return a new budget of `seconds`, which is the plan's `budget_seconds`."""
        budget = cls()
        budget.set_limit(seconds, sweep_count=1, is_explicit=True)
        return budget

    @property
    def seconds_per_sweep(self) -> float | None:
        return self._seconds / self._sweep_count if math.isfinite(self._seconds) else None

    def set_limit(
        self, seconds: float | None, sweep_count: int, *, is_explicit: bool, job_count: int | None = None
    ) -> None:
        """Set the budget to `seconds`, or with None remove it. A `job_count` of None is every core."""
        self._seconds = math.inf if seconds is None else seconds
        self._sweep_count = sweep_count
        self._is_explicit = is_explicit
        if seconds is not None:
            self._slowdown = measure_slowdown(*self._start_counters)
            if not is_explicit:
                core_count = os.process_cpu_count() or 1
                worker_count = min(job_count or core_count, core_count, thresholds.NOMINAL_CORE_COUNT)
                worker_factor = thresholds.NOMINAL_CORE_COUNT / worker_count
                self._seconds *= sweep_count * max(self._slowdown, 1.0) * worker_factor

    def allocate_probe_deadline(self) -> Deadline:
        """Return the deadline for one sweep's probe runs, which start now."""
        return Deadline.from_timeout(thresholds.PROBE_FRACTION * self._remaining_seconds / self._sweep_count)

    def allocate_deadlines(self, directory: SweepDirectory, *, is_tracked: bool) -> SweepDeadlines:
        """Give the sweep in `directory` an equal part of the remaining time."""
        if math.isinf(self._seconds):
            return SweepDeadlines()
        seconds = self._remaining_seconds / max(self._sweep_count - self._started_sweep_count, 1)
        self._started_sweep_count += 1
        cell_count = directory.dataset.x.size + directory.dataset.y.size
        output_seconds = thresholds.REPORT_SECONDS + thresholds.REPORT_SECONDS_PER_CELL * cell_count
        output_seconds_per_configuration = thresholds.REPORT_SECONDS_PER_CONFIGURATION
        if is_tracked:
            output_seconds += thresholds.TRACKING_SECONDS
            output_seconds_per_configuration += thresholds.TRACKING_SECONDS_PER_CONFIGURATION
        baseline_timeout = (1 - thresholds.SAFETY_FRACTION) * seconds - self._slowdown * output_seconds

        evaluation_seconds = (
            thresholds.EVALUATION_SECONDS + thresholds.EVALUATION_SECONDS_PER_CELL * cell_count
        )
        refit_timeout = baseline_timeout - self._slowdown * evaluation_seconds
        if self._is_explicit and _SLOW_BASELINE_NAMES.intersection(directory.plan.baselines):
            refit_timeout *= 1 - thresholds.SLOW_BASELINE_FRACTION
        seconds_per_configuration = (
            output_seconds_per_configuration + thresholds.EVALUATION_SECONDS_PER_CONFIGURATION
        )
        return SweepDeadlines(
            refits=Deadline.from_timeout(refit_timeout),
            baselines=Deadline.from_timeout(baseline_timeout),
            refit_seconds_per_configuration=self._slowdown * seconds_per_configuration,
            baseline_seconds_per_configuration=self._slowdown * output_seconds_per_configuration,
            preparation_seconds_per_value=self._slowdown * thresholds.PREPARATION_SECONDS_PER_FEATURE_VALUE,
        )

    def warn_if_exceeded(self) -> None:
        if self._is_explicit and self._remaining_seconds < 0:
            logger.warning(
                translate(
                    "This took {seconds:.1f} seconds, more than budget={budget:g}. A budget never skips "
                    "reading the data, one configuration with the fewest repeats, the linear baseline, the "
                    "report or logging.",
                    seconds=self._seconds - self._remaining_seconds,
                    budget=self._seconds,
                )
            )

    @property
    def _remaining_seconds(self) -> float:
        return self._start_time + self._seconds - deadline.read_clock()


def measure_slowdown(start_time: float, start_cpu_time: float) -> float:
    """Return how many times longer Python code takes than on the reference machine.

    That includes the wait for a processor since `perf_counter` and `process_time` had the given values.
    """
    durations = timeit.repeat(
        lambda: sorted({str(number): number for number in range(1000)}), number=1, repeat=_LOOP_COUNT
    )
    cpu_seconds = time.process_time() - start_cpu_time + _CPU_CLOCK_RESOLUTION_SECONDS
    load_factor = max((time.perf_counter() - start_time) / cpu_seconds, 1.0)
    return load_factor * min(durations) / thresholds.REFERENCE_LOOP_SECONDS
