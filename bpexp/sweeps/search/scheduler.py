"""The loop of an adaptive search: sample a batch, train it in the first rung, and promote the best.

Every step waits for all the trainings before it, and reads their validation scores from the sweep directory.
So no decision depends on the workers or on timing, and `resume` takes the same steps from the beginning,
training only what has no stored result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bpexp.i18n import Message
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.selection.policies import SortKey, choose_selection_policy
from bpexp.selection.sweep_results import load_rung_results
from bpexp.storage.search_plan import PRUNED_STOP_REASON, Study, list_rung_sizes
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.sweeps.search.sampling import propose_batch

# (configuration indices, rung or None for a full training) -> the error messages of those that failed
TrainFunction = Callable[[Sequence[int], int | None], dict[int, Message]]


@dataclass
class _SearchGroup:
    """The configurations that compete with each other: one candidate's trials, or a whole grid."""

    study: Study | None
    indices: list[int]  # those in the plan so far
    trial_count: int
    started_count: int = 0
    # For each configuration that has not failed: its sort key after each rung that it has reached, and last
    # after its full training.
    sort_keys: dict[int, list[SortKey]] = field(default_factory=dict)

    @property
    def is_sampling(self) -> bool:
        return self.started_count < self.trial_count

    def rank_started_trials(self) -> list[int]:
        """Return each trial's rank: by the stage that it has reached, then by its score there."""

        def get_merit(index: int) -> tuple[int, SortKey]:
            sort_keys = self.sort_keys.get(index, [])
            return -len(sort_keys), sort_keys[-1] if sort_keys else ()

        started_indices = self.indices[: self.started_count]
        rank_by_index = {index: rank for rank, index in enumerate(sorted(started_indices, key=get_merit))}
        return [rank_by_index[index] for index in started_indices]


class SearchScheduler:
    """Runs the search of the sweep in `directory`, whose lock the caller holds."""

    def __init__(self, directory: SweepDirectory, cache: PreprocessingCache, train: TrainFunction) -> None:
        self._directory = directory
        self._cache = cache
        self._train = train
        self._rungs = directory.plan.rungs
        self._failure_messages: dict[int, Message] = {}

    def run_search(self) -> dict[int, Message]:
        """Train until every configuration is complete, pruned or failed. Return the errors of the last."""
        groups = [
            _SearchGroup(study, indices, study.trial_count if study else len(indices))
            for study, indices in self._directory.plan.list_search_groups()
        ]
        while open_groups := [group for group in groups if group.is_sampling]:
            self._train_stage(0, open_groups, self._start_batches(open_groups))
            for group, (study, _) in zip(groups, self._directory.plan.list_search_groups(), strict=True):
                if study:  # a budget may have ended the sampling
                    group.trial_count = min(group.trial_count, study.trial_count)
            self._promote_best(open_groups)
        return self._failure_messages | self._train(self._list_fully_trained_indices(), None)

    def _start_batches(self, groups: Sequence[_SearchGroup]) -> list[list[int]]:
        """Return the indices of each group's next batch. New proposals are saved before they train."""
        plan = self._directory.plan
        configurations = list(plan.configurations)
        batches = []
        for group in groups:
            stop = group.trial_count
            if group.study:
                stop = min(group.started_count + group.study.batch_size, stop)
                if group.started_count == len(group.indices):
                    trials = [configurations[index] for index in group.indices]
                    proposals = propose_batch(
                        group.study,
                        trials,
                        group.rank_started_trials(),
                        stop - group.started_count,
                        plan,
                        self._cache,
                    )
                    group.indices += range(len(configurations), len(configurations) + len(proposals))
                    configurations += proposals
            batches.append(group.indices[group.started_count : stop])
            if len(group.indices) < stop:  # the space has no other configuration
                group.trial_count = stop = len(group.indices)
            group.started_count = stop
        if len(configurations) > len(plan.configurations):
            self._directory.save_plan(replace(plan, configurations=tuple(configurations)))
        return batches

    def _promote_best(self, groups: Sequence[_SearchGroup]) -> None:
        """Fill each stage from the rung before it. A configuration that fails is replaced by the next."""
        failure_count = None
        while failure_count != len(self._failure_messages):
            failure_count = len(self._failure_messages)
            for rung in range(len(self._rungs)):
                if any(promotions := [self._select_promotions(group, rung) for group in groups]):
                    self._train_stage(rung + 1, groups, promotions)

    def _select_promotions(self, group: _SearchGroup, rung: int) -> list[int]:
        """Return the best configurations that wait in `rung`, as many as the next stage has room for."""
        sizes = list_rung_sizes(self._rungs, len(group.sort_keys), is_final=not group.is_sampling)
        promoted_count = sum(len(sort_keys) > rung + 1 for sort_keys in group.sort_keys.values())
        waiting_indices = [index for index, keys in group.sort_keys.items() if len(keys) == rung + 1]
        waiting_indices.sort(key=lambda index: (group.sort_keys[index][rung], index))
        return waiting_indices[: max(sizes[rung + 1] - promoted_count, 0)]

    @np.errstate(all="ignore")  # the losses of a diverged network overflow
    def _train_stage(
        self, stage: int, groups: Sequence[_SearchGroup], indices_by_group: Sequence[Sequence[int]]
    ) -> None:
        """Train in the rung `stage`, or in full if it is the last, and record the sort keys."""
        plan = self._directory.plan
        rung = stage if stage < len(self._rungs) else None
        repeats = range(plan.get_repeat_count(rung))
        indices = [index for group_indices in indices_by_group for index in group_indices]
        self._failure_messages |= self._train(indices, rung)
        dropped_indices = {*self._failure_messages, *self._directory.plan.skipped_indices}
        trained_indices = [index for index in indices if index not in dropped_indices]
        results = load_rung_results(self._directory, self._cache, trained_indices, rung)
        policy = choose_selection_policy(results)
        for group, group_indices in zip(groups, indices_by_group, strict=True):
            for index in group_indices:
                if index in dropped_indices:
                    group.sort_keys.pop(index, None)
                    continue
                losses = policy.compute_losses(results, index, repeats)
                sort_key = policy.compute_sort_key(results, index, repeats, losses)
                group.sort_keys.setdefault(index, []).append(sort_key)

    def _list_fully_trained_indices(self) -> list[int]:
        """Return those that were not promoted, and yet ran every repeat to its end within an epoch limit."""
        directory = self._directory
        return [
            index
            for index, rung in directory.find_pruned_rungs().items()
            if self._rungs[rung].repeat_count == directory.plan.repeat_count
            and not directory.load_scores(index, rung).count_stop_reason(PRUNED_STOP_REASON)
        ]
