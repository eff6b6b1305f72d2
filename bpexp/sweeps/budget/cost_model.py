"""Selection of the configurations that fit in the `budget` of a built-in sweep file.

Times are estimated from operation counts and never measured, so a default command selects the same
configurations on every machine. The rest of this package enforces a budget by the clock.
"""

from collections import Counter
from collections.abc import Sequence

from bpexp.optimizers.catalogue import AdamW
from bpexp.storage.sweep_plan import PlannedConfiguration
from bpexp.sweeps.budget import thresholds


def select_configurations_within_budget(
    configurations: Sequence[PlannedConfiguration],
    *,
    budget_seconds: float,
    repeat_count: int,
    is_each_refitted: bool,
    train_row_count: int,
) -> tuple[PlannedConfiguration, ...]:
    """Select greedily, skipping any configuration that does not fit. If none fits, return the cheapest.

    The result keeps the order of `configurations`.
    """
    training_count = repeat_count * (thresholds.TRAININGS_PER_REFITTED_TRIAL if is_each_refitted else 1)
    seconds = [
        training_count
        * estimate_trial_seconds(configuration, train_row_count)
        / thresholds.NOMINAL_CORE_COUNT
        for configuration in configurations
    ]
    remaining_seconds = budget_seconds
    selected_indices = []
    for index in sort_round_robin(configurations):
        if seconds[index] <= remaining_seconds:
            remaining_seconds -= seconds[index]
            selected_indices.append(index)
    if not selected_indices:
        selected_indices = [seconds.index(min(seconds))]
    return tuple(configurations[index] for index in sorted(selected_indices))


def sort_round_robin(configurations: Sequence[PlannedConfiguration]) -> list[int]:
    """Return the indices with tuned candidates interleaved, so that the first cannot use up the budget."""
    sample_counts = Counter[str]()
    round_numbers = []
    for configuration in configurations:
        if configuration.tuned_keys:
            candidate = repr(configuration.candidate_settings)
            round_numbers.append(sample_counts[candidate])
            sample_counts[candidate] += 1
        else:
            round_numbers.append(0)
    return sorted(range(len(configurations)), key=round_numbers.__getitem__)


def estimate_trial_seconds(configuration: PlannedConfiguration, train_row_count: int) -> float:
    """Return the nominal time of one trial on one core."""
    config = configuration.config
    weight_count = configuration.weight_count
    unit_count = sum(configuration.layer_sizes[1:])
    row_count = config.count_augmented_rows(train_row_count)

    operations_per_epoch: float = row_count * (
        thresholds.OPERATIONS_PER_WEIGHT * weight_count + thresholds.OPERATIONS_PER_UNIT * unit_count
    )
    if config.algo.needs_gauss_newton:
        matrix_size = min(weight_count, row_count * configuration.layer_sizes[-1])
        operations_per_epoch += (
            max(row_count, weight_count) * matrix_size**2 * thresholds.GAUSS_NEWTON_MATRIX_FACTOR
            + thresholds.GAUSS_NEWTON_SOLVE_FACTOR * matrix_size**3
        )

    epoch_count = config.train.epochs
    if isinstance(config.algo, AdamW):
        updates_per_epoch = max(row_count / (config.algo.batch_size or row_count), 1)
        epoch_count = min(epoch_count, config.algo.count_scheduled_epochs(updates_per_epoch))
        operations_per_epoch = (
            thresholds.ADAMW_PASS_FACTOR * operations_per_epoch
            + thresholds.ADAMW_UPDATE_OPERATIONS_PER_WEIGHT * updates_per_epoch * weight_count
        )
    elif config.train.max_fail:
        multiple = max(thresholds.MIN_MAX_FAIL_MULTIPLE, row_count // thresholds.ROWS_PER_MAX_FAIL_MULTIPLE)
        epoch_count = min(epoch_count, config.train.max_fail * multiple)
    return epoch_count * operations_per_epoch / thresholds.OPERATIONS_PER_CORE_SECOND
