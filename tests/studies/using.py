"""Prediction intervals, the out-of-domain note and input optimisation, on known ground-truth functions."""

import contextlib
import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import bpexp
from tests.studies.running import print_row

REPLICATE_COUNT = 8
NEW_ROW_COUNT = 4000
OPTIMISATION_ROW_COUNT = 300


@contextlib.contextmanager
def train_model(frame, *overrides):
    """Yield the model of a sweep on `frame`. The sweep is temporary, and has no report and no tracking."""
    without_report = mock.patch.multiple("bpexp.report", warm_up=mock.DEFAULT, write_report=mock.DEFAULT)
    with tempfile.TemporaryDirectory() as output_directory:
        data_path = Path(output_directory, "table.csv")
        frame.to_csv(data_path, index=False)
        with without_report, contextlib.redirect_stderr(io.StringIO()):
            result = bpexp.sweep(
                f"data.path={data_path}", f"out={output_directory}", "track=false", "jobs=1", *overrides
            )
        yield result.model


def build_frame(x, y):
    """Return a DataFrame with the columns x0, x1, ... and y."""
    return pd.DataFrame({f"x{index}": values for index, values in enumerate(x.T)}).assign(y=y)


def compute_constant_noise_std(x):
    return np.full(len(x), 0.5)


def compute_increasing_noise_std(x):
    return 0.55 + 0.45 * x[:, 0]


def generate_interval_data(
    rng, row_count, compute_noise_std=compute_constant_noise_std, degrees_of_freedom=None, copy_count=1
):
    """Return training rows, new rows, and the ideal width of a 95% interval for each new row.

    The noise is normal, or Student's t with `degrees_of_freedom`. Each training row is measured
    `copy_count` times, with nearly the same result.
    """
    draw_noise = partial(rng.standard_t, degrees_of_freedom) if degrees_of_freedom else rng.standard_normal
    x = rng.uniform(-1, 1, (row_count + NEW_ROW_COUNT, 4))
    noiseless_y = 2 * np.sin(2 * x[:, 0]) + 2 * x[:, 1] * x[:, 2] + x[:, 3]
    frame = build_frame(x, noiseless_y + compute_noise_std(x) * draw_noise(len(x)))
    train_rows = frame.loc[np.repeat(np.arange(row_count), copy_count)]
    replicate_noise = rng.normal(0, 0.02, len(train_rows))
    if copy_count > 1:
        train_rows["y"] += replicate_noise
    noise_quantile = np.quantile(np.abs(draw_noise(200_000)), 0.95)
    return train_rows, frame[row_count:], 2 * noise_quantile * compute_noise_std(x[row_count:])


INTERVAL_CASES = {
    "Constant noise, 60 rows": partial(generate_interval_data, row_count=60),
    "Constant noise, 180 rows": partial(generate_interval_data, row_count=180),
    "Constant noise, 300 rows": partial(generate_interval_data, row_count=300),
    "Constant noise, 1,000 rows": partial(generate_interval_data, row_count=1000),
    "Noise that grows tenfold along an input, 400 rows": partial(
        generate_interval_data, row_count=400, compute_noise_std=compute_increasing_noise_std
    ),
    "Heavy tails (t, 3), 400 rows": partial(generate_interval_data, row_count=400, degrees_of_freedom=3),
    "150 samples, each measured 3 times": partial(generate_interval_data, row_count=150, copy_count=3),
}


def measure_intervals(generate_data, replicate_count=REPLICATE_COUNT):
    """Return an array of shape (replicates, 5).

    The columns are the coverage of all new rows, of the lower and of the upper half of x0, the width
    relative to the ideal, and the fraction of rows that are flagged as out of domain.
    """
    results = []
    for seed in range(replicate_count):
        train_rows, new_rows, ideal_widths = generate_data(np.random.default_rng(seed))
        with train_model(train_rows, "net.hidden=8") as model:
            predictions = model.predict_table(new_rows)
        is_covered = new_rows.y.between(predictions.lower_y, predictions.upper_y)
        is_lower_half = new_rows.x0 < 0
        results.append(
            [
                is_covered.mean(),
                is_covered[is_lower_half].mean(),
                is_covered[~is_lower_half].mean(),
                (predictions.upper_y - predictions.lower_y).mean() / ideal_widths.mean(),
                predictions.prediction_note.fillna("").str.contains("far").mean(),
            ]
        )
    return np.array(results)


def print_interval_table():
    print_row(
        "Table",
        "Coverage",
        "Range",
        "Lower half of x0",
        "Upper half",
        "Width / ideal",
        "Flagged as out of domain",
    )
    for name, generate_data in INTERVAL_CASES.items():
        results = measure_intervals(generate_data)
        coverage, lower_coverage, upper_coverage, relative_width, flagged_fraction = results.mean(axis=0)
        print_row(
            name,
            f"{coverage:.1%}",
            f"{results[:, 0].min():.1%} to {results[:, 0].max():.1%}",
            f"{lower_coverage:.1%}",
            f"{upper_coverage:.1%}",
            f"{relative_width:.2f}",
            f"{flagged_fraction:.1%}",
        )


class OptimisationCase(NamedTuple):
    function: Callable
    input_count: int
    noise_std: float
    true_maximum: float  # subject to `constraints`
    constraints: tuple[str, ...] = ()


def evaluate_paraboloid(x):
    return -((x - 0.3) ** 2).sum(axis=1)


def evaluate_two_gaussians(x):
    return sum(
        height * np.exp(-4 * ((x - centre) ** 2).sum(axis=1)) for height, centre in ((3, 0.5), (2.4, -0.4))
    )


def evaluate_plane(x):
    return x.sum(axis=1)


OPTIMISATION_CASES = {
    "A bowl in 4 inputs": OptimisationCase(evaluate_paraboloid, input_count=4, noise_std=0.1, true_maximum=0),
    "The same, with x0 + x1 <= 0": OptimisationCase(
        evaluate_paraboloid, input_count=4, noise_std=0.1, true_maximum=-0.18, constraints=("x0 + x1 <= 0",)
    ),
    "Two peaks in 2 inputs": OptimisationCase(
        evaluate_two_gaussians, input_count=2, noise_std=0.1, true_maximum=3.004
    ),
    "A plane in 5 inputs, best at a corner": OptimisationCase(
        evaluate_plane, input_count=5, noise_std=0.2, true_maximum=5
    ),
}


def measure_regrets(case, replicate_count=REPLICATE_COUNT):
    """Return the regrets (replicates, 2) of the first solution and of the best measured row.

    The regret of a row is how far its noiseless value is below the true maximum.
    """
    true_values = []
    for seed in range(replicate_count):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, (OPTIMISATION_ROW_COUNT, case.input_count))
        y = case.function(x) + rng.normal(0, case.noise_std, len(x))
        with train_model(build_frame(x, y), "net.hidden=10") as model:
            result = model.optimise(max="y", where=case.constraints)
        best_rows = [frame.iloc[0, : case.input_count] for frame in (result.table, result.measured)]
        true_values.append(case.function(np.array(best_rows, float)))
    return case.true_maximum - np.array(true_values)


def print_regret_table():
    print_row("Function", "Noise (SD)", "Mean regret", "Worst", "Regret of the best measured row")
    for name, case in OPTIMISATION_CASES.items():
        solution_regrets, measured_regrets = measure_regrets(case).T
        print_row(
            name,
            case.noise_std,
            f"{solution_regrets.mean():.3f}",
            f"{solution_regrets.max():.3f}",
            f"{measured_regrets.mean():.3f}",
        )


def main():
    print_interval_table()
    print_regret_table()
