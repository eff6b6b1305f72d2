"""Sampling of whole groups, on which the split strategies are built."""

from dataclasses import dataclass, replace

import numpy as np

from bpexp.common.arrays import IntArray
from bpexp.data.thresholds import MAX_DRAWN_GROUP_SIZE_RATIO
from bpexp.errors import InputError
from bpexp.i18n import translate


@dataclass(frozen=True, eq=False)
class GroupPool:
    """The groups that are not yet assigned to a subset. An ungrouped row is a group of one."""

    groups: IntArray  # group indices, ascending
    sizes: IntArray  # the row count, by group index
    labels: IntArray | None  # the class code, by group index

    def exclude_groups(self, excluded_groups: IntArray) -> GroupPool:
        return replace(self, groups=self.groups[~np.isin(self.groups, excluded_groups)])

    def sample_groups(self, row_count: int, rng: np.random.Generator) -> IntArray:
        """Return a stratified sample of groups with about `row_count` rows in all.

        One group of each class, and all oversized groups, stay in the pool if the others suffice.
        """
        if not row_count or not len(self.groups):
            return self.groups[:0]
        candidates = self._shuffle_within_strata(rng)
        is_eligible = self.sizes[candidates] <= MAX_DRAWN_GROUP_SIZE_RATIO * row_count
        if self.labels is not None:
            is_first_of_class = np.append(True, np.diff(self.labels[candidates]) != 0)
            is_eligible &= ~is_first_of_class
        if row_count <= self.sizes[candidates[is_eligible]].sum():
            candidates = candidates[is_eligible]
        group_count = int(np.clip(round(row_count / self.sizes[candidates].mean()), 1, len(candidates)))
        # Systematic sampling: equal strides from a random offset.
        positions = (np.arange(group_count) + rng.random()) * len(candidates) / max(group_count, 1)
        return candidates[positions.astype(np.int64)]

    def select_last_groups(self, row_count: int) -> IntArray:
        """Return the shortest run of groups at the end that has at least `row_count` rows."""
        sizes = self.sizes[self.groups]
        later_row_counts = np.cumsum(sizes[::-1])[::-1] - sizes
        return self.groups[later_row_counts < row_count]

    def select_fold(self, fold_index: int, fold_count: int, rng: np.random.Generator) -> IntArray:
        """Return the groups of one stratified fold. Equally seeded generators give disjoint folds."""
        if fold_count <= len(self.groups):
            return self._shuffle_within_strata(rng)[fold_index::fold_count]
        if self.sizes.max() == 1:
            raise InputError(
                translate(
                    "split.folds={fold_count} is more than the {row_count:,} rows to fold.",
                    fold_count=fold_count,
                    row_count=len(self.groups),
                )
            )
        raise InputError(
            translate(
                "split.folds={fold_count} is more than the {group_count:,} groups of rows to fold.",
                fold_count=fold_count,
                group_count=len(self.groups),
            )
        )

    def _shuffle_within_strata(self, rng: np.random.Generator) -> IntArray:
        """Return the groups sorted by class and size, with ties shuffled. Equal strides then stratify."""
        groups = rng.permutation(self.groups)
        sort_keys = [self.sizes[groups]]
        if self.labels is not None:
            sort_keys.append(self.labels[groups])
        return groups[np.lexsort(sort_keys)]
