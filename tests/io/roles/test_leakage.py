"""Copies and earlier predictions of the target are excluded, and merely informative inputs are not."""

import numpy as np
import pytest

from bpexp.io.roles.exclusion import ExclusionReason
from tests.io.helpers import assert_excluded, format_csv, get_input_names, get_target_names
from tests.io.roles.sample_columns import NOISE, ROW_NUMBERS, A, B, Y


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("psi", (145.038 * Y).round(), ExclusionReason.TARGET_COPY),
        ("F", (1.8 * Y + 32).round(1), ExclusionReason.TARGET_COPY),
        ("ksi", (0.145038 * Y).round(1), ExclusionReason.TARGET_COPY),
        ("ln", np.log(Y).round(3), ExclusionReason.TARGET_COPY),
        ("per", (235.2 / Y).round(3), ExclusionReason.TARGET_COPY),
        ("kPa", (1000 * Y / 50).round() * 50, ExclusionReason.TARGET_COPY),
        ("exp", [float(f"{value:.3g}") for value in 10 ** (Y / 5)], ExclusionReason.TARGET_COPY),
        ("single", np.log(Y.astype(np.float32)).astype(float), ExclusionReason.TARGET_COPY),
        ("typos", np.where(ROW_NUMBERS % 60 == 7, 5, Y / 10), ExclusionReason.TARGET_COPY),
        ("y_lower", Y - 2 + NOISE / 2, ExclusionReason.TARGET_PREDICTION),
        ("y_estimated", Y + NOISE / 2, ExclusionReason.TARGET_PREDICTION),
        ("y_predict", A + B, ExclusionReason.TARGET_PREDICTION),
        ("预测值", A + B, ExclusionReason.TARGET_PREDICTION),
        ("Residual", NOISE, ExclusionReason.TARGET_PREDICTION),
        ("GPR predicted", Y + NOISE / 2, ExclusionReason.TARGET_PREDICTION),
    ],
)
def test_leaking_column_is_excluded_unless_explicit(read_data, name, values, reason):
    text = format_csv(a=A, b=B, **{name: values}, y=Y)
    dataset = read_data(text)
    assert get_input_names(dataset) == ["a", "b"]
    assert_excluded(dataset, name, reason)
    assert get_input_names(read_data(text, inputs=["a", name])) == ["a", name]


@pytest.mark.parametrize(("name", "values"), [("close", Y + NOISE / 10), ("predicted rain", A + NOISE)])
def test_correlated_input_is_kept(read_data, name, values):
    assert get_input_names(read_data(format_csv(b=B, **{name: values.round(3)}, y=Y))) == ["b", name]


def test_relabelled_target_is_excluded(read_data):
    assert get_input_names(read_data(format_csv(name=["oak", "elm", "ash"] * 40, a=A, y=[2, 0, 1] * 40))) == [
        "a"
    ]


def test_rare_flag_is_not_copy_of_rare_class(read_data):
    assert get_input_names(read_data(format_csv(flag=ROW_NUMBERS == 1, a=A, y=ROW_NUMBERS == 2))) == [
        "flag",
        "a",
    ]


def test_one_hot_copy_of_target_is_excluded(read_data):
    labels = ROW_NUMBERS % 3
    indicators = {name: (labels == label).astype(int) for label, name in enumerate("uvw")}
    assert get_input_names(read_data(format_csv(a=A, **indicators, y=labels))) == ["a"]


@pytest.mark.parametrize("noise_scale", [0.1, 0.3, 0.6, 1, 2])
def test_set_point_that_explains_most_variance_is_kept(read_data, noise_scale):
    heat = 20 + ROW_NUMBERS % 40
    y = (2 * heat + 2 * noise_scale * A).round(2)
    assert get_input_names(read_data(format_csv(heat=heat, a=A, y=y))) == ["heat", "a"]


def test_only_input_of_calibration_line_is_kept(read_data):
    assert get_input_names(read_data(format_csv(volts=A, y=3 * A + 1))) == ["volts"]


@pytest.mark.parametrize("relative_noise", [1e-4, 1e-3, 1e-2])
def test_precise_sensor_signal_is_kept(read_data, relative_noise):
    y = (500 * (A + relative_noise * B)).round(3)
    assert get_input_names(read_data(format_csv(signal=(A + 1e-5 * NOISE).round(6), drift=NOISE, y=y))) == [
        "signal",
        "drift",
    ]


@pytest.mark.parametrize("period", [5, 10, 60])
@pytest.mark.parametrize("is_numeric", [False, True])
def test_input_that_equals_target_except_for_surcharge_is_kept(read_data, period, is_numeric):
    is_remote = ROW_NUMBERS % period == 0
    surcharge = 12 * is_remote
    zone = surcharge if is_numeric else np.where(is_remote, "island", np.where(A > 0, "town", "city"))
    assert get_input_names(read_data(format_csv(zone=zone, price=Y, total=Y + surcharge))) == [
        "zone",
        "price",
    ]


@pytest.mark.parametrize("row_count", [12, 20, 50, 500])
def test_rounded_conversion_is_detected_at_any_size(row_count, read_data):
    for seed in range(20):
        a, strength = np.random.default_rng(seed).uniform(20, 60, (2, row_count))
        text = format_csv(a=a, psi=(145.038 * strength).round(), MPa=strength.round(1))
        assert get_input_names(read_data(text)) == ["a"] or len(set(strength.round(1))) < 11


def test_residual_quantity_is_target_or_input(read_data):
    text = format_csv(a=A, **{"initial strength": Y, "residual strength": (0.8 * Y + NOISE / 2).round(2)})
    assert get_target_names(read_data(text)) == ["residual strength"]
    assert get_input_names(read_data(text, target="initial strength")) == ["a", "residual strength"]


def test_residuals_of_fit_are_not_default_target(read_data):
    assert get_target_names(read_data(format_csv(a=A, strength=Y, strength_residual=NOISE))) == ["strength"]


@pytest.mark.parametrize(("name", "target_name"), [("upper temperature", "temperature"), ("model year", "y")])
def test_name_that_only_contains_estimate_word_is_kept(read_data, name, target_name):
    text = format_csv(a=A, **{name: Y + NOISE / 2, target_name: Y})
    assert get_input_names(read_data(text)) == ["a", name]
