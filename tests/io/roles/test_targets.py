"""Selection and validation of the target, and inference of the task."""

import numpy as np
import pytest

from tests.io.helpers import assert_input_error, format_csv, get_input_names, get_target_names, render_notes

RNG = np.random.default_rng(0)
A, Y = RNG.normal(size=(2, 60)).round(3)
ONE_HOT_CSV = format_csv(a=A, flag=[0, 1] * 30, d1=[1, 0, 0] * 20, d2=[0, 1, 0] * 20, d3=[0, 0, 1] * 20)
QUANTITY_NAMES = ["fault depth (m)", "Number of species", "油类浓度", "fault"]


@pytest.mark.parametrize(
    ("name", "remarks"),
    [
        ("备注", ["复测", "", "异常"] * 20),
        ("Bemerkung", ["ok", "again"] * 30),
        ("Remarques", ["ok", "again"] * 30),
    ],
)
def test_default_target_skips_remarks(read_data, name, remarks):
    assert get_target_names(read_data(format_csv(a=A, y=Y, **{name: remarks}))) == ["y"]


@pytest.mark.parametrize(
    ("name", "values", "expected_classes"),
    [
        ("y", ["cat", "dog"] * 30, ["cat", "dog"]),
        ("y", [2, 4] * 30, ["2", "4"]),
        ("y", list(range(10)) * 6, list("0123456789")),
        ("label", [10, 20, 30] * 20, ["10", "20", "30"]),
        ("quality", [3, 4, 5, 6, 7, 8] * 10, []),
        ("y", RNG.poisson(9, 60), []),
        ("class", [0.33, 0.66, 1] * 20, ["0.33", "0.66", "1"]),
        ("Fault type (0-2)", [0, 1, 2] * 20, ["0", "1", "2"]),
        ("故障类型", [5, 7, 9] * 20, ["5", "7", "9"]),
        *((name, np.arange(60) % 25 + 3, []) for name in QUANTITY_NAMES),
        ("depth (m)", [1, 2, 3] * 20, []),
    ],
)
def test_task_is_inferred_from_name_and_values(read_data, name, values, expected_classes):
    assert read_data(format_csv(a=A, **{name: values})).describe()["classes"] == expected_classes


def test_inferred_task_is_reported_and_can_be_overridden(read_data):
    text = format_csv(a=A, y=[1, 2, 3] * 20)
    assert "data.task=regression" in render_notes(read_data(text))
    assert read_data(text, task="regression").y[:3, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize("target", [(), ("d1", "d2", "d3"), "3-5"])
def test_one_hot_columns_form_one_label(read_data, target):
    dataset = read_data(ONE_HOT_CSV, target=target)
    assert dataset.schema.one_hot_columns == ("d1", "d2", "d3")
    assert dataset.labels[:4].tolist() == [0, 1, 2, 0]
    assert get_input_names(dataset) == ["a", "flag"]


def test_other_one_hot_columns_are_not_inputs(read_data):
    assert get_input_names(read_data(ONE_HOT_CSV, target="d3")) == ["a", "flag"]


@pytest.mark.parametrize(
    ("settings", "expected_error"),
    [
        (
            {"target": "strenght"},
            {"setting": "data.target", "value": "strenght", "match": "Did you mean strength"},
        ),
        ({"target": "9"}, {"setting": "data.target", "value": "9", "column_count": 5}),
        ({"target": "a", "inputs": "a"}, {"setting": "data.inputs", "target": "a"}),
        ({"target": "who"}, {"target": "who", "cardinality": 60, "row_count": 60}),
        ({"target": "k"}, {"target": "k", "match": "same value"}),
        ({"target": "c", "task": "regression"}, {"target": "c", "example": "v"}),
        ({"target": ("a", "c")}, {"match": r"data\.target=c"}),
    ],
)
def test_invalid_target_is_rejected(read_data, settings, expected_error):
    text = format_csv(a=A, c=["u", "v"] * 30, who=[f"p{index}" for index in range(60)], k=1, strength=Y)
    with assert_input_error(**expected_error):
        read_data(text, **settings)


@pytest.mark.parametrize("placeholder", ["待预测", "TBD", "n.d."])
def test_placeholder_is_not_class(read_data, placeholder):
    dataset = read_data(format_csv(a=A, label=[0, 1, 2, placeholder] * 15))
    assert dataset.row_count == 45
    assert dataset.schema.targets[0].levels == ("0", "1", "2")


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_target_whose_square_is_out_of_range_is_rejected(read_data, scale):
    with assert_input_error(target="y", magnitude=pytest.approx(np.abs(Y).max() * scale, rel=1e-9, abs=0)):
        read_data(format_csv(a=A, y=Y * scale))


@pytest.mark.parametrize("value_count", [5, 8, 12])
@pytest.mark.parametrize("noise_scale", [0.2, 1.0])
def test_count_that_follows_input_is_regression_target(read_data, value_count, noise_scale):
    rng = np.random.default_rng(0)
    counts = np.arange(240) % value_count + 1
    noise = rng.normal(size=(2, 240))
    text = format_csv(a=noise[0], height=3 * (counts + noise_scale * noise[1]), floors=counts)
    assert read_data(text).schema.task == "regression"
    assert read_data(text, task="classification").schema.task == "classification"


def test_arbitrary_codes_are_classes_although_table_is_sorted_by_them(read_data):
    codes = np.repeat(np.arange(7), 20)
    tasks = []
    for seed in range(50):
        rng = np.random.default_rng(seed)
        a, b = 3 * rng.normal(size=(2, 7))[:, codes] + rng.normal(size=(2, 140))
        tasks.append(read_data(format_csv(n=range(140), a=a, b=b, y=codes)).schema.task)
    assert tasks.count("regression") <= 3  # 1 is expected at the test's level of 2%


def test_codes_under_class_name_are_classes_even_if_ordered(read_data):
    codes = np.arange(60) % 6
    assert read_data(format_csv(a=codes + A / 5, label=codes)).schema.task == "classification"


def test_ordered_codes_that_skip_value_are_classes(read_data):
    codes = np.tile([1, 2, 3, 5, 6, 7], 10)
    assert read_data(format_csv(a=codes + A / 5, y=codes)).schema.task == "classification"
