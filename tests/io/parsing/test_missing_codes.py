"""Only unmistakable codes are read as missing. Other suspicious numbers are kept and reported."""

import numpy as np
import pandas as pd
import pytest

from bpexp.data.decisions import DecisionKind
from bpexp.io import read_inference_data
from tests.io.helpers import collect_arguments, find_decisions, stack_inputs_and_targets

ROW_COUNT = 120


def make_frame(**extra_columns):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "level": rng.choice([10.0, 20, 30], ROW_COUNT),
            "speed": rng.normal(50, 5, ROW_COUNT).round(2),
            **extra_columns,
            "y": rng.normal(0, 3, ROW_COUNT).round(3),
        }
    )


def make_frame_with_leading_values(column_name, values):
    frame = make_frame()
    frame.loc[: len(values) - 1, column_name] = values
    return frame


@pytest.mark.parametrize(
    ("column_name", "codes"),
    [("level", [-999] * 4), ("speed", [-9999, -999, 9999]), ("speed", [-99.9] * 60), ("y", [-999] * 3)],
)
def test_codes_are_read_as_missing_unless_kept(read_data, column_name, codes):
    text = make_frame_with_leading_values(column_name, codes).to_csv(index=False)
    dataset = read_data(text)
    expected_frame = make_frame_with_leading_values(column_name, [np.nan] * len(codes))
    expected_dataset = read_data(expected_frame.to_csv(index=False))
    np.testing.assert_array_equal(
        stack_inputs_and_targets(dataset), stack_inputs_and_targets(expected_dataset)
    )
    decisions = find_decisions(dataset, DecisionKind.MISSING_CODE)
    assert len(decisions) == len(set(codes))
    assert {(item.column, item.override) for item in decisions} == {(column_name, ("data.suspects=keep",))}
    assert codes[0] in stack_inputs_and_targets(read_data(text, suspects="keep"))


@pytest.mark.parametrize(
    ("column_name", "outliers", "expected_rows"),
    [("level", [20_000], "2"), ("speed", [51_200, 497], "2, 3"), ("y", [-2800], "2")],
)
def test_outliers_are_kept_and_listed_by_row(read_data, column_name, outliers, expected_rows):
    frame = make_frame_with_leading_values(column_name, outliers)
    dataset = read_data(frame.to_csv(index=False))
    np.testing.assert_array_equal(stack_inputs_and_targets(dataset), frame)
    (decision,) = find_decisions(dataset, DecisionKind.OUTLIERS)
    assert decision.column == column_name
    assert collect_arguments(decision.evidence)["rows"] == expected_rows
    assert decision.examples[0] not in decision.evidence.render("en")


@pytest.mark.parametrize(("is_continuous", "missing_count"), [(True, 20), (False, 0)])
def test_round_number_is_a_code_if_several_continuous_columns_share_it(
    read_data, is_continuous, missing_count
):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 50, (200, 2)) if is_continuous else rng.choice([0.0, 100.0], (200, 2))
    frame = pd.DataFrame(x, columns=["ozone", "humidity"]).assign(y=rng.normal(size=200))
    frame.loc[:9, "ozone"] = frame.loc[50:59, "humidity"] = -200
    assert np.isnan(read_data(frame.to_csv(index=False)).x).sum() == missing_count


@pytest.mark.parametrize(("value", "count"), [(-200, 80), (-100, 5), (-1, 10), (7777, 3)])
def test_possible_code_is_kept_and_reported_with_its_setting(read_data, value, count):
    frame = make_frame_with_leading_values("speed", [value] * count)
    dataset = read_data(frame.to_csv(index=False))
    np.testing.assert_array_equal(stack_inputs_and_targets(dataset), frame)
    (decision,) = find_decisions(dataset, DecisionKind.POSSIBLE_MISSING_CODE)
    assert decision.override == (f"data.missing={value}",)
    assert not find_decisions(dataset, DecisionKind.OUTLIERS)

    dataset = read_data(frame.to_csv(index=False), missing=str(value))
    assert np.isnan(dataset.x).sum() == count
    assert not find_decisions(dataset, DecisionKind.POSSIBLE_MISSING_CODE)


@pytest.mark.parametrize("is_classification", [False, True])
def test_code_that_the_target_follows_is_a_level(read_data, is_classification):
    frame = make_frame_with_leading_values("speed", [-999] * 12)
    frame["y"] += frame["level"] + 12 * (frame["speed"] < 0)
    if is_classification:
        frame["y"] = np.where(frame["speed"] < 0, "stalled", "running")
    dataset = read_data(frame.to_csv(index=False))
    assert (dataset.x[:, 1] == -999).sum() == 12
    assert not dataset.schema.missing_value_codes
    assert find_decisions(dataset, DecisionKind.POSSIBLE_MISSING_CODE)[0].column == "speed"


def test_code_applies_to_inference_rows_unless_within_another_column_range(read_data):
    frame = make_frame()
    frame.loc[:3, "speed"] = -999
    schema = read_data(frame.to_csv(index=False)).schema
    assert np.isnan(read_inference_data(frame[:1], schema).x[0, 1])

    frame.insert(0, "height", np.random.default_rng(1).permutation(ROW_COUNT) * -9.0)
    dataset = read_data(frame.to_csv(index=False))
    assert not dataset.schema.missing_value_codes
    assert -999 in dataset.x[:, 0]
    assert -999 not in dataset.x[:, 2]


@pytest.mark.parametrize("settings", [{}, {"missing": "-99.9"}])
def test_code_matches_single_precision_cells(read_data, tmp_path, settings):
    path = tmp_path / "data.parquet"
    make_frame_with_leading_values("speed", [-99.9] * 5).astype("float32").to_parquet(path)
    dataset = read_data(path, **settings)
    assert np.isnan(dataset.x).sum() == 5
    assert dataset.schema.missing_value_codes == ("-99.9",)


def test_legitimate_values_that_resemble_codes_are_kept(read_data):
    rng = np.random.default_rng(1)
    frame = make_frame(
        coded_level=rng.choice([-100, 0, 100], ROW_COUNT),
        price=[999, *rng.integers(20, 700, ROW_COUNT - 1)],
        days_since=[*[999] * 100, *range(20)],
        purity=rng.choice([20, 50, 99], ROW_COUNT),
        rare_dose=[500, 20, *[0] * 118],
    )
    dataset = read_data(frame.to_csv(index=False))
    np.testing.assert_array_equal(stack_inputs_and_targets(dataset), frame)
    assert not find_decisions(dataset, DecisionKind.OUTLIERS)
