"""Choice of the groups of rows that a split keeps together: subjects, replicates and near duplicates."""

from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import IntArray
from bpexp.data.dataset import Dataset
from bpexp.data.decisions import Decision
from bpexp.data.groups import find_related_row_groups, merge_groups
from bpexp.data.near_duplicates import NearDuplicateGroups, find_near_duplicate_groups
from bpexp.sweeps.planning.split_decisions import (
    describe_grouping,
    describe_known_test_groups,
    describe_near_duplicates,
)


@dataclass(frozen=True, eq=False)
class GroupSelection:
    """The groups for a split that is not ordered."""

    dataset: Dataset
    base_groups: IntArray | None  # subjects and replicates
    near_duplicates: NearDuplicateGroups | None = None

    @property
    def groups(self) -> IntArray | None:
        if self.near_duplicates and not self._has_known_test_groups:
            return self.near_duplicates.groups
        return self.base_groups

    @property
    def key_columns(self) -> tuple[str, ...]:
        """The inputs in which the near duplicates in `groups` agree; empty if there are none."""
        if self.near_duplicates and not self._has_known_test_groups:
            return self.near_duplicates.key_columns
        return ()

    @property
    def _has_known_test_groups(self) -> bool:
        """Whether most rows of the user's test set, which represents new rows, are of training groups."""
        test_row_count = self.dataset.schema.test_row_count
        if not (self.near_duplicates and test_row_count):
            return False
        groups = self.near_duplicates.groups
        return bool(np.isin(groups[-test_row_count:], groups[:-test_row_count]).mean() > 0.5)

    def describe_groups(self, split_groups: IntArray | None, is_ordered: bool) -> list[Decision]:
        """Return the decisions on the groups that a split uses, unless they only encode the rows' order."""
        if is_ordered:
            return self._describe_base_groups(split_groups, has_replicates=False)
        has_replicates = self.base_groups is not self.dataset.groups
        decisions = self._describe_base_groups(self.base_groups, has_replicates)
        if self.near_duplicates is None:
            return decisions
        if self._has_known_test_groups:
            return [*decisions, describe_known_test_groups(self.near_duplicates.key_columns)]
        group_count = count_independent_samples(self.dataset, self.near_duplicates.groups)
        subject_columns = self.dataset.schema.group_columns
        return [*decisions, describe_near_duplicates(self.near_duplicates, group_count, subject_columns)]

    def _describe_base_groups(self, groups: IntArray | None, has_replicates: bool) -> list[Decision]:
        if groups is None:
            return []
        dataset = self.dataset
        group_count = count_independent_samples(dataset, groups)
        uses_group_columns = (
            dataset.groups is not None
            and count_independent_samples(dataset, merge_groups(groups, dataset.groups)) == group_count
        )
        if not (uses_group_columns or has_replicates):
            return []
        decision = describe_grouping(
            group_columns=dataset.schema.group_columns if uses_group_columns else None,
            has_replicates=has_replicates,
            row_count=dataset.splittable_row_count,
            group_count=group_count,
        )
        return [decision]


def select_groups(dataset: Dataset, group_setting: str | list[str]) -> GroupSelection:
    """Return the groups for a value of data.group. Only its default finds near duplicates."""
    if dataset.schema.is_time_series or group_setting in ("none", ["none"]):
        return GroupSelection(dataset, dataset.groups)
    base_groups = find_related_row_groups(dataset)
    near_duplicates = None if group_setting else find_near_duplicate_groups(dataset, base_groups)
    return GroupSelection(dataset, base_groups, near_duplicates)


def count_independent_samples(dataset: Dataset, groups: IntArray | None) -> int:
    """Return the number of groups among the splittable rows. Without `groups`, each row is one."""
    row_count = dataset.splittable_row_count
    return row_count if groups is None else len(np.unique(groups[:row_count]))
