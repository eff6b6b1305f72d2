"""Detection of the column that groups rows by subject, and `data.group`."""

import numpy as np
import pytest

from bpexp.io.roles.exclusion import ExclusionReason
from tests.io.helpers import assert_excluded, assert_input_error, format_csv, get_input_names
from tests.io.roles.sample_columns import CLUSTERED_A, CLUSTERED_B, SUBJECT_IDS, A, B, Y

NAMES = [f"{chr(65 + number % 7)}{'x' * (number // 7)}" for number in SUBJECT_IDS]


@pytest.mark.parametrize(
    ("name", "values", "is_clustered"),
    [
        ("Patient ID", SUBJECT_IDS, False),
        ("批次", SUBJECT_IDS + 2400, False),
        ("subject", (SUBJECT_IDS + 4) // 5, False),
        ("Tier", [f"K{number:02}" for number in SUBJECT_IDS], False),
        ("pasien", SUBJECT_IDS, True),
    ],
)
def test_repeating_identifier_defines_groups(read_data, name, values, is_clustered):
    inputs = {"a": CLUSTERED_A, "b": CLUSTERED_B} if is_clustered else {"a": A, "b": B}
    dataset = read_data(format_csv(**{name: values}, **inputs, y=Y))
    assert dataset.schema.group_columns == (name,)
    assert get_input_names(dataset) == ["a", "b"]
    assert len(set(zip(dataset.groups, values, strict=True))) == len(set(values)) == dataset.groups.max() + 1
    assert dataset.ids[name].tolist() == list(map(str, values))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("day", SUBJECT_IDS),
        ("dose", SUBJECT_IDS * 5),
        ("grade", [f"C{20 + 5 * (number % 12)}" for number in SUBJECT_IDS]),
        ("subject", ["maths", "art", "law", "music", "physics", "history"] * 20),
        ("batch size", SUBJECT_IDS),
    ],
)
def test_repeating_quantity_or_category_is_input(read_data, name, values):
    dataset = read_data(format_csv(**{name: values}, a=A, b=B, y=Y))
    assert dataset.groups is None
    assert get_input_names(dataset) == [name, "a", "b"]


def test_clustered_day_number_with_trend_is_input(read_data):
    dataset = read_data(format_csv(hari=SUBJECT_IDS, a=CLUSTERED_A, b=CLUSTERED_B, y=Y + SUBJECT_IDS))
    assert dataset.groups is None
    assert get_input_names(dataset) == ["hari", "a", "b"]


def test_explicit_group_columns(read_data):
    text = format_csv(site=["n", "s"] * 60, plot=[*SUBJECT_IDS[:-4], *[None] * 4], a=A, y=Y)
    dataset = read_data(text, group=("site", "plot"))
    assert get_input_names(dataset) == ["site", "plot", "a"]
    assert len(set(dataset.groups)) == 60
    assert len(set(read_data(text, group=("plot",)).groups)) == 29 + 4  # Each unlabelled row is a group.
    assert get_input_names(read_data(text, group=("site",), inputs=["site", "a"])) == ["site", "a"]
    with assert_input_error(setting="data.group", target="y"):
        read_data(text, group=("y",), target="y")


@pytest.mark.parametrize("target", [Y + 20 * CLUSTERED_A, np.arange(120) % 50 == 0, Y > 40])
def test_repeating_name_with_similar_rows_is_category(read_data, target):
    dataset = read_data(format_csv(alloy=NAMES, a=CLUSTERED_A, b=CLUSTERED_B, y=target))
    assert dataset.groups is None
    assert dataset.describe()["categorical"] == ["alloy"]


@pytest.mark.parametrize("target", [SUBJECT_IDS % 2, np.sin(SUBJECT_IDS)])
def test_repeating_name_with_constant_target_defines_groups(read_data, target):
    dataset = read_data(format_csv(who=NAMES, a=CLUSTERED_A, b=CLUSTERED_B, y=np.round(target, 1)))
    assert dataset.schema.group_columns == ("who",)
    assert_excluded(dataset, "who", ExclusionReason.SUBJECT_CONSTANT_TARGET)


def test_explicit_group_of_measurements_keeps_inputs(read_data):
    mixtures = {"cement": A[SUBJECT_IDS], "water": 100 + 7 * SUBJECT_IDS}
    dataset = read_data(format_csv(**mixtures, age=[3, 7, 28, 90] * 30, y=Y), group=tuple(mixtures))
    assert get_input_names(dataset) == ["cement", "water", "age"]
    assert len(set(dataset.groups)) == 30


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Patient ID", SUBJECT_IDS),
        ("speaker", np.repeat(["Ann", "Bo", "Cy"], 40)),
        ("Tier", [f"K{number:02}" for number in SUBJECT_IDS]),
        ("pasien", SUBJECT_IDS),
    ],
)
def test_explicit_group_of_subject_ids_is_not_input(read_data, name, values):
    text = format_csv(**{name: values}, a=CLUSTERED_A, b=CLUSTERED_B, y=Y)
    assert get_input_names(read_data(text, group=(name,))) == ["a", "b"]
    assert get_input_names(read_data(text, group=(name,), inputs=[name, "a"])) == [name, "a"]


def test_explicit_group_is_not_default_target(read_data):
    dataset = read_data(format_csv(a=A, y=Y, site=list("nsew") * 30), group=("site",))
    assert dataset.describe()["targets"] == ["y"]


def test_group_none_disables_detection(read_data):
    assert read_data(format_csv(id=SUBJECT_IDS, a=A, y=Y), group=("none",)).groups is None
