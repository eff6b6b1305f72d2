import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpexp.data.splits import SPLIT_STRATEGIES, SUBSET_NAMES, SplitSettings, build_split_plan
from bpexp.errors import InputError

RANDOM_SPLIT = SplitSettings("random", val=0.15, test=0.15)


def split_rows(split, row_count, labels=None, repeat_count=4, seed=0, predefined_test_count=0, groups=None):
    usable_mask = np.ones(row_count, bool)
    return build_split_plan(split, usable_mask, labels, predefined_test_count, repeat_count, seed, groups)


@given(
    name=st.sampled_from(["random", "block", "kfold"]),
    row_count=st.integers(20, 300),
    seed=st.integers(0, 99),
    class_count=st.integers(0, 4),
)
def test_subsets_partition_rows_and_test_set_is_fixed(name, row_count, seed, class_count):
    labels = np.random.default_rng(seed).integers(class_count, size=row_count) if class_count else None
    split = SplitSettings(name, val=0.0 if name == "kfold" else 0.15, test=0.15)
    plan = split_rows(split, row_count, labels, seed=seed)
    for repeat in range(4):
        indices = np.concatenate([plan.get_indices(repeat, subset) for subset in SUBSET_NAMES])
        assert sorted(indices) == list(range(row_count))
        assert np.array_equal(plan.get_indices(repeat, "test"), plan.test_indices)
    assert len(plan.test_indices) == int(0.15 * row_count + 0.5)


def test_subset_sizes_match_matlab():
    plan = split_rows(RANDOM_SPLIT, 506)
    assert [plan.count_rows(subset) for subset in SUBSET_NAMES] == [354, 76, 76]


def test_adding_repeats_preserves_earlier_assignments():
    two_repeats = split_rows(RANDOM_SPLIT, 100, repeat_count=2).assignments
    nine_repeats = split_rows(RANDOM_SPLIT, 100, repeat_count=9).assignments
    assert np.array_equal(two_repeats, nine_repeats[:2])
    assert not np.array_equal(nine_repeats[0], nine_repeats[1])


def test_block_split_preserves_order_and_accepts_row_counts():
    plan = split_rows(SplitSettings("block", val=3, test=2), 10)
    subsets = [plan.get_indices(1, subset).tolist() for subset in SUBSET_NAMES]
    assert subsets == [[0, 1, 2, 3, 4], [5, 6, 7], [8, 9]]


def test_kfold_validates_each_non_test_row_once():
    plan = split_rows(SplitSettings("kfold", test=0.2), 50, repeat_count=5)
    validation_indices = np.concatenate([plan.get_indices(repeat, "val") for repeat in range(5)])
    assert sorted(validation_indices) == plan.non_test_indices.tolist()


@given(seed=st.integers(0, 99))
def test_split_is_stratified_and_trains_on_singleton_class(seed):
    labels = np.repeat([0, 1, 2], [150, 49, 1])
    plan = split_rows(SplitSettings("random", val=0.2, test=0.2), 200, labels, seed=seed)
    test_class_counts = np.bincount(labels[plan.test_indices], minlength=3)
    assert np.abs(test_class_counts - [30, 10, 0]).max() <= 1
    assert all(199 in plan.get_indices(repeat, "train") for repeat in range(4))


def test_predefined_test_rows_are_entire_test_set():
    plan = split_rows(RANDOM_SPLIT, 50, predefined_test_count=7)
    assert plan.test_indices.tolist() == list(range(43, 50))


@given(
    split=st.sampled_from(
        [
            RANDOM_SPLIT,
            SplitSettings("kfold", test=0.15),
            SplitSettings("nested"),
            SplitSettings("time", val=0.15, test=0.15),
        ]
    ),
    group_sizes=st.lists(st.integers(1, 6), min_size=12, max_size=40),
    seed=st.integers(0, 99),
)
def test_no_split_divides_a_group(split, group_sizes, seed):
    groups = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(group_sizes)), group_sizes))
    plan = split_rows(split, len(groups), labels=groups % 2, repeat_count=5, seed=seed, groups=groups)
    assert pd.DataFrame(plan.assignments.T).groupby(groups).nunique().max().max() == 1
    assert all(len(plan.get_indices(repeat, subset)) for repeat in range(5) for subset in SUBSET_NAMES)
    if split.is_nested:
        test_folds = [plan.get_indices(repeats[0], "test") for repeats in plan.repeats_by_test_fold]
        assert sorted(np.concatenate(test_folds)) == list(range(len(groups)))


@pytest.mark.parametrize("name", SPLIT_STRATEGIES)
def test_settings_and_plan_agree_on_split_properties(name):
    split = SplitSettings(name, val=0.15, test=0.15)
    plan = split_rows(split, 40, repeat_count=10)
    assert split.is_nested == plan.is_nested == (name == "nested")
    assert split.is_ordered == plan.is_ordered == (name in ("block", "time"))
    assert split.is_chronological == (name == "time")
    assert split.is_cross_validated == (name in ("kfold", "nested"))
    assert plan.test_fold_count == (5 if name == "nested" else 1)


@pytest.mark.parametrize(
    ("split", "expected_arguments"),
    [
        (SplitSettings("random", val=0.5, test=0.5), {"count": 40, "validation_count": 20, "test_count": 20}),
        (SplitSettings("random", val=5, test=40), {"count": 40, "validation_count": 5, "test_count": 40}),
        (SplitSettings("random", val=1.5), {"key": "split.val", "size": 1.5}),
        (SplitSettings("kfold", folds=41), {"fold_count": 41, "row_count": 40}),
        (SplitSettings("nested", folds=5), {"fold_count": 5}),
    ],
)
def test_impossible_split_is_rejected(split, expected_arguments):
    with pytest.raises(InputError) as error:
        split_rows(split, 40, repeat_count=4)
    assert expected_arguments.items() <= error.value.args[0].arguments.items()


def test_split_of_too_few_groups_is_rejected():
    with pytest.raises(InputError) as error:
        split_rows(RANDOM_SPLIT, 40, groups=np.arange(40) % 2)
    assert {"name": "random", "row_count": 40, "count": 2}.items() <= error.value.args[0].arguments.items()


@pytest.mark.parametrize("group_count", [1, 2])
def test_too_few_groups_are_rejected(group_count):
    with pytest.raises(InputError, match=r"data\.group"):
        split_rows(RANDOM_SPLIT, 60, groups=np.arange(60) % group_count)
