"""The size and duration of a sweep, estimated without training."""

import time
from functools import cache
from typing import NamedTuple

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from bpexp.config.sweep_spec import SweepSpec
from bpexp.sweeps.budget import thresholds
from bpexp.sweeps.budget.cost_model import estimate_trial_seconds
from bpexp.sweeps.planning.data_loading import SweepData
from bpexp.sweeps.planning.planner import plan_sweep

_BENCHMARK_MATRIX_SIZE = 256
_BENCHMARK_RUN_COUNT = 10
_NOMINAL_OVERHEAD_SECONDS = 4  # imports, probe runs, baselines and the report


class SweepEstimate(NamedTuple):
    configuration_count: int
    repeat_count: int
    training_count: int  # less than their product if a pruner stops some
    seconds: float  # rough, since most trainings stop early


def estimate_sweep(spec: SweepSpec, data: SweepData, job_count: int | None) -> SweepEstimate:
    """Plan the sweep without probe runs. Invalid settings raise `InputError`, as they would in the sweep."""
    plan, _ = plan_sweep(spec, job_count, data, can_train=False)
    train_row_count = data.splits.count_rows("train")
    trial_seconds = [estimate_trial_seconds(item, train_row_count) for item in plan.configurations]
    worker_count = min(job_count or joblib.cpu_count(), plan.training_count)
    training_seconds = float(np.mean(trial_seconds)) * plan.training_count
    nominal_seconds = training_seconds / worker_count + _NOMINAL_OVERHEAD_SECONDS
    seconds = nominal_seconds * _measure_slowdown()
    if spec.options.budget and spec.has_explicit_budget:
        seconds = min(seconds, spec.options.budget)
    return SweepEstimate(plan.configuration_count, plan.repeat_count, plan.training_count, seconds)


@cache
def _measure_slowdown() -> float:
    """Return the time of a matrix product on one core of this machine, over its nominal time."""
    matrix = np.ones((_BENCHMARK_MATRIX_SIZE, _BENCHMARK_MATRIX_SIZE))
    other_matrix = matrix.copy()
    durations = []
    with threadpool_limits(1):
        for _ in range(_BENCHMARK_RUN_COUNT):
            start_time = time.perf_counter()
            matrix @ other_matrix
            durations.append(time.perf_counter() - start_time)
    return min(durations) * thresholds.OPERATIONS_PER_CORE_SECOND / (2 * _BENCHMARK_MATRIX_SIZE**3)
