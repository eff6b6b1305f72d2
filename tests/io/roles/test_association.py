"""A column that resembles an identifier is an input if, and only if, it predicts the target."""

import numpy as np
import pytest

from tests.io.helpers import format_csv, get_input_names
from tests.io.roles.sample_columns import REYNOLDS_NUMBERS, ROW_NUMBERS, SHUFFLED_ROW_NUMBERS, A, B, Y


@pytest.mark.parametrize(
    ("name", "values", "effect"),
    [
        ("day", ROW_NUMBERS, ROW_NUMBERS / 10),
        ("dose", SHUFFLED_ROW_NUMBERS, SHUFFLED_ROW_NUMBERS / 10),
        ("Cycle number", ROW_NUMBERS, (ROW_NUMBERS / 20 - 3) ** 2),
        ("Reynolds number", REYNOLDS_NUMBERS, 9 * np.log(REYNOLDS_NUMBERS)),
        ("Curing time", [f"{number // 4}:{number % 4 * 15:02}" for number in ROW_NUMBERS], ROW_NUMBERS / 10),
        ("Time", 30_000 + 150 * ROW_NUMBERS, ROW_NUMBERS / 10),
    ],
)
def test_predictive_column_is_input_despite_outliers(read_data, name, values, effect):
    y = Y + effect
    assert get_input_names(read_data(format_csv(**{name: values}, a=A, b=B, y=y))) == [name, "a", "b"]
    y[::7] = 1e6  # as many outliers as there are test rows
    assert get_input_names(read_data(format_csv(**{name: values}, a=A, b=B, y=y))) == [name, "a", "b"]


@pytest.mark.parametrize(
    ("name", "y"),
    [
        ("day", Y),
        ("day", np.sort(Y)),
        ("n", np.sort(Y.reshape(3, -1)).ravel()[::-1]),
        ("n", np.repeat(["u", "v", "w"], 40)),
        ("n", np.tile(np.repeat([0, 1], 10), 6)),
        *((name, Y + ROW_NUMBERS) for name in ("StdOrder", "RunOrder", "Sample No", "序号")),
    ],
)
def test_row_number_is_excluded(read_data, name, y):
    assert get_input_names(read_data(format_csv(**{name: ROW_NUMBERS}, a=A, b=B, y=y))) == ["a", "b"]


def test_false_positive_rate_on_random_walks_is_low(read_data):
    random_walks = np.random.default_rng(0).normal(size=(30, 120)).cumsum(axis=1)
    datasets = [read_data(format_csv(t=ROW_NUMBERS, a=A, y=walk)) for walk in random_walks]
    assert sum("t" in get_input_names(dataset) for dataset in datasets) <= 3
