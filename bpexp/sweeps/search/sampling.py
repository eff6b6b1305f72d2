"""Proposing a study's next batch of configurations, with Optuna's tree-structured Parzen estimator (TPE).

A batch is a function of the seed, the earlier trials and their order of merit. No state is kept between
batches, so an interrupted search proposes what an uninterrupted one would.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from bpexp.config.auto import AutoChoices
from bpexp.config.config_tree import override_settings
from bpexp.config.search_space import SearchRange, sample_search_points
from bpexp.errors import InputError
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.storage.search_plan import Study
from bpexp.storage.sweep_plan import PlannedConfiguration, SweepPlan
from bpexp.sweeps.planning import grid
from bpexp.sweeps.search import thresholds

_TPE_RANDOM_STREAM = 12
_FALLBACK_POINTS_PER_TRIAL = 4  # some are duplicates, in a discrete space

_Point = dict[str, Any]  # a value for each searched key


def propose_batch(
    study: Study,
    trials: Sequence[PlannedConfiguration],
    ranks: Sequence[int],
    count: int,
    plan: SweepPlan,
    preprocessing_cache: PreprocessingCache,
) -> list[PlannedConfiguration]:
    """Return `count` configurations that differ from the earlier `trials`, or fewer if there are no more.

    `ranks` has the rank of each of `trials`, from 0 for the best. TPE uses no more than their order, so one
    rule covers every ranking metric, time-to-target comparisons, and pruned, diverged and failed trials.
    """
    swept_keys = list(dict.fromkeys((*trials[0].settings, *study.ranges)))
    traits = grid.build_data_traits(preprocessing_cache)

    def iter_new_configurations(points: Iterable[_Point], known: set[str]) -> Iterator[PlannedConfiguration]:
        for point in points:
            linked_values = {key: point[searched_key] for key, searched_key in study.linked_keys.items()}
            settings = override_settings(study.settings, point | linked_values)
            grid_point = grid.GridPoint(study.candidate_settings | point, settings, study.ranges)
            try:
                (configuration,) = grid.resolve_configurations(
                    [grid_point],
                    traits,
                    AutoChoices(),
                    preprocessing_cache.get_encoding,
                    swept_keys=swept_keys,
                )
            except InputError:  # a corner of the space that the Sobol points, which were validated, missed
                continue
            is_same_candidate = configuration.candidate_settings == study.candidate_settings
            if is_same_candidate and repr(configuration.config) not in known:
                known.add(repr(configuration.config))
                yield configuration

    earlier_configs = {repr(trial.config) for trial in trials}
    enqueued_points = study.enqueued_points[len(trials) : len(trials) + count]
    batch = list(iter_new_configurations(enqueued_points, set(earlier_configs)))
    if len(batch) == count:
        return batch
    # A whole batch is proposed, so that one whose start was enqueued continues as it would have.
    tpe_points = _iter_tpe_points(study.ranges, trials, ranks, plan.seed)
    fallback_points = _iter_fallback_points(study, plan)
    proposals: list[PlannedConfiguration] = []
    for _ in range(count):
        attempts = chain(islice(tpe_points, thresholds.MAX_PROPOSAL_ATTEMPTS), fallback_points)
        proposals += islice(iter_new_configurations(attempts, earlier_configs), 1)
    enqueued_configs = [configuration.config for configuration in batch]
    batch += [proposal for proposal in proposals if proposal.config not in enqueued_configs]
    return batch[:count]


def _iter_fallback_points(study: Study, plan: SweepPlan) -> Iterator[_Point]:
    """Yield Sobol points, which begin with those among which planning counted `study.trial_count`."""
    yield from sample_search_points(study.ranges, _FALLBACK_POINTS_PER_TRIAL * plan.trial_count, plan.seed)


def _iter_tpe_points(
    ranges: Mapping[str, SearchRange], trials: Sequence[PlannedConfiguration], ranks: Sequence[int], seed: int
) -> Iterator[_Point]:
    """Tell a new Optuna study the earlier `trials`, and ask it for points without end.

    Each point stays a running trial, which TPE's constant liar keeps the later ones away from.
    """
    import optuna

    # As in a Sobol search, the integer n stands for [n, n + 1). Optuna's own integers are slower to sample.
    widths = {key: float(ranges[key].is_integer) for key in sorted(ranges)}
    distributions: dict[str, optuna.distributions.BaseDistribution] = {
        key: optuna.distributions.FloatDistribution(
            ranges[key].low, ranges[key].high + width, log=ranges[key].is_log_scale
        )
        for key, width in widths.items()
    }
    batch_seed = np.random.SeedSequence([seed, _TPE_RANDOM_STREAM, len(trials)]).generate_state(1).item()
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=0, multivariate=True, constant_liar=True, seed=batch_seed
    )
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce each study
    try:
        optuna_study = optuna.create_study(sampler=sampler, direction="minimize")
    finally:
        optuna.logging.set_verbosity(verbosity)
    for trial, rank in zip(trials, ranks, strict=True):
        # A key is inactive only at its lower end, as data.bins=1 is.
        point = {key: trial.settings.get(key, ranges[key].low) + width / 2 for key, width in widths.items()}
        optuna_study.add_trial(optuna.create_trial(params=point, distributions=distributions, value=rank))
    while True:
        values = optuna_study.ask(distributions).params
        yield {key: ranges[key].round_value(values[key]) for key in distributions}
