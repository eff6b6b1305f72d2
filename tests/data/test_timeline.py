import numpy as np
import pandas as pd
import pytest

from bpexp.data.timeline import (
    find_time_gaps,
    format_timestamps,
    generate_future_timestamps,
    infer_season_length,
)


def build_timestamps(frequency):
    return pd.date_range("2021-01-01", periods=40, freq=frequency).to_numpy().astype("datetime64[s]")


@pytest.mark.parametrize(
    ("frequency", "season_length"),
    [
        ("15min", 96),
        ("h", 24),
        ("D", 7),
        ("B", 5),
        ("W", 52),
        ("28D", None),
        ("MS", 12),
        ("ME", 12),
        ("QE", 4),
        ("YS", None),
    ],
)
def test_regular_series_continues_at_its_frequency(frequency, season_length):
    times = build_timestamps(frequency)
    assert np.array_equal(generate_future_timestamps(times[:25], 15), times[25:])
    assert infer_season_length(times) == season_length
    assert not len(find_time_gaps(times))


@pytest.mark.parametrize("frequency", ["h", "D", "B", "MS"])
def test_gap_is_detected_and_does_not_change_frequency(frequency):
    times = build_timestamps(frequency)
    incomplete_times = np.delete(times[:30], [10, 11])
    assert find_time_gaps(incomplete_times).tolist() == [9]
    assert np.array_equal(generate_future_timestamps(incomplete_times, 10), times[30:])


def test_numeric_timestamps_continue_and_have_no_season():
    assert generate_future_timestamps(np.array([2006.0, 2007, 2008]), 2).tolist() == [2009, 2010]
    assert generate_future_timestamps(np.array([0.1, 0.2]), 1).tolist() == [0.3]
    assert infer_season_length(np.arange(50.0)) is None


@pytest.mark.parametrize(
    ("times", "expected_first"),
    [
        (build_timestamps("MS"), "2021-01"),
        (build_timestamps("D"), "2021-01-01"),
        (build_timestamps("h"), "2021-01-01 00:00"),
        (build_timestamps("s"), "2021-01-01 00:00:00"),
        (np.array([1700.0, 1701.0]), "1700"),
    ],
)
def test_format_uses_coarsest_lossless_resolution(times, expected_first):
    assert format_timestamps(times)[0] == expected_first
