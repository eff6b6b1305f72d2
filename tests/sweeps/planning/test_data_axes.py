"""The axes split.train, data.inputs and data.noise give the same results as separate sweeps."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bpexp.config.spec_builder import parse_sweep_spec
from bpexp.data.splits import SplitPlan
from bpexp.storage.findings import LearningCurveGain
from bpexp.sweeps.planning.data_loading import load_sweep_data
from tests.config.helpers import build_plan, expect_input_error

FAST_OVERRIDES = ("algo=lm", "net.hidden=3", "train.epochs=15", "split=random", "data.group=none")
SCORE_COLUMNS = ["train_mse", "val_mse", "test_rmse"]


@pytest.mark.parametrize(
    ("dataset", "key", "values"),
    [
        ("sine", "data.noise", ["0.3", "0.1"]),
        ("sine", "split.train", ["1", "0.3", "9"]),
        ("diabetes", "data.inputs", ["[age]", "[3-4]"]),
    ],
)
@pytest.mark.slow
def test_axis_value_equals_separate_sweep(quick_sweep, dataset, key, values):
    trials = quick_sweep(*FAST_OVERRIDES, f"data={dataset}", f"{key}={','.join(values)}").trials
    assert trials["test_rmse"].nunique() == 3 * len(values)
    for index, value in enumerate(values):
        expected = quick_sweep(*FAST_OVERRIDES, f"data={dataset}", f"{key}={value}").trials
        assert_array_equal(trials.loc[trials.configuration == index, SCORE_COLUMNS], expected[SCORE_COLUMNS])


def test_model_needs_only_selected_inputs(quick_sweep, write_table):
    inputs = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=["a", "b (m, s)", "c"])
    data_override = write_table(inputs.assign(y=inputs.a + inputs.c))
    result = quick_sweep(*FAST_OVERRIDES, data_override, "data.inputs=[a,b (m, s)],[1,c]")
    assert result.best.settings == {"data.inputs": ["1", "c"]}
    assert_array_equal(result.model.predict(inputs[["c", "a"]]), result.model.predict(inputs))


def test_training_subsets_are_nested_stratified_and_grouped():
    groups = np.arange(120) // 2
    labels = (groups < 12).astype(int)
    splits = SplitPlan(np.zeros((1, 120), np.int8), groups)
    subsets = [
        splits.subsample_indices(np.arange(120), row_count, labels, (0, 0)) for row_count in (4, 20, 60)
    ]
    assert [len(subset) for subset in subsets] == [4, 20, 60]
    assert [labels[subset].sum() for subset in subsets] == [2, 4, 12]
    assert all(set(smaller) < set(larger) for smaller, larger in pairwise(subsets))
    assert all(set(np.bincount(groups[subset])) <= {0, 2} for subset in subsets)


def test_ordered_split_keeps_latest_training_rows():
    splits = load_sweep_data(parse_sweep_spec(["data=mackey_glass", "data.lags=3", "split.train=50"])).splits
    assert_array_equal(splits.get_indices(0, "train"), splits.get_indices(0, "val")[0] + np.arange(-50, 0))


def test_builtin_learning_curve_decreases(quick_sweep):
    trials = quick_sweep("+sweep=learning_curve", "data=two_scales", "algo=lm").trials
    mean_errors = trials.groupby("split.train")["test_nrmse"].mean()
    assert mean_errors.iloc[[0, 2, 5]].is_monotonic_decreasing


@pytest.mark.parametrize(("train_sizes", "is_gain_expected"), [("5,10,20", True), ("0.5,1", False)])
@pytest.mark.slow
def test_learning_curve_reports_gain_from_more_rows(quick_sweep, write_table, train_sizes, is_gain_expected):
    """A plane in 20 inputs is underdetermined by 10 rows, and fitted as well from 700 as from 1,400."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 21))).add_prefix("x")
    table["x20"] = table.iloc[:, :20].sum(axis=1) + 0.5 * table["x20"]
    result = quick_sweep(
        write_table(table), "net.hidden=[]", "algo=lm", "repeats=10", f"split.train={train_sizes}"
    )
    (finding,) = (finding for finding in result.summary.findings if isinstance(finding, LearningCurveGain))
    assert (finding.gain > finding.half_width) == is_gain_expected
    assert 2 * finding.smaller_row_count == finding.max_row_count


@pytest.mark.parametrize(
    ("command_line", "fragment"),
    [
        ("data=sine split.train=20,500", "split.train=500"),
        ("data=sine split.train=0", "split.train=0"),
        ("data=iris data.noise=0,1", "data.noise has no effect"),
        ("data=diabetes data.inputs=[bmi],[bim]", "Did you mean bmi"),
        ("data=diabetes data.inputs=bmi,age", "data.inputs=[a],[a,b]"),
    ],
)
def test_invalid_data_axis_is_rejected(command_line, fragment):
    with expect_input_error(fragment):
        build_plan(command_line)
