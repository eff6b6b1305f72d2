"""`predict` from Python, against scikit-learn's `MLPRegressor` with the same architecture."""

import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor

import bpexp
from tests.benchmarks.tables import print_header, print_row
from tests.benchmarks.timing import limit_to_one_core, measure_iteration_microseconds

ROW_COUNTS = (1, 2000, 500_000)
TRAIN_ROW_COUNT = 500
BPEXP_MODEL_NAMES = ("BPRegressor", "load")
PEER_NAME = "MLPRegressor"


def fit_models(inputs, repeat_count=1):
    """Return 8-10-1 models by name: bpexp's estimator, an ensemble loaded from a sweep, and the peer."""
    frame = to_frame(np.asarray(inputs))
    targets = np.sin(frame.x0) + frame.x1 * frame.x2
    with TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        data_path = Path(directory, "table.csv")
        frame.assign(y=targets).to_csv(data_path, index=False)
        overrides = ["algo=lm", f"repeats={repeat_count}", f"out={directory}", "track=false"]
        bpexp.sweep(f"data.path={data_path}", *overrides)
        return {
            "BPRegressor": bpexp.BPRegressor(hidden=10, algo="lm").fit(inputs, targets),
            "load": bpexp.load(out=directory),
            PEER_NAME: MLPRegressor(hidden_layer_sizes=(10,), activation="tanh", max_iter=5).fit(
                inputs, targets
            ),
        }


def to_frame(inputs):
    return pd.DataFrame(inputs).add_prefix("x")


def predict_once(model, inputs):
    """Predict, and return the iteration count 1, as a timed function must."""
    model.predict(inputs)
    return 1


def run_benchmark():
    limit_to_one_core()
    inputs = np.random.default_rng(0).normal(size=(max(*ROW_COUNTS, TRAIN_ROW_COUNT), 8))
    models = fit_models(inputs[:TRAIN_ROW_COUNT])
    print_header(
        title="predict, 8-10-1, microseconds",
        goal="a speedup of 2 as a geometric mean, and at least 1 on each row count",
        columns=["rows", *models, *(f"peer / {name}" for name in BPEXP_MODEL_NAMES)],
    )
    speedup_rows = []
    for row_count in ROW_COUNTS:
        timed_functions = {
            name: partial(predict_once, model, inputs[:row_count]) for name, model in models.items()
        }
        microseconds = measure_iteration_microseconds(timed_functions)
        speedups = [microseconds[PEER_NAME] / microseconds[name] for name in BPEXP_MODEL_NAMES]
        speedup_rows.append(speedups)
        time_cells = [f"{microseconds[name]:,.0f}" for name in models]
        print_row([f"{row_count:,}", *time_cells, *(f"{speedup:.2f}" for speedup in speedups)])
    estimator_mean, loaded_model_mean = map(geometric_mean, zip(*speedup_rows, strict=True))
    print(f"\nGeometric means {estimator_mean:.2f} and {loaded_model_mean:.2f}.")
    print_single_row_times(models, inputs[:TRAIN_ROW_COUNT])


def print_single_row_times(array_models, inputs):
    """Time one row in each form. The estimators take no dict, so they get a DataFrame, built beforehand."""
    frame_models = fit_models(to_frame(inputs), repeat_count=10)
    frame = to_frame(inputs[:1])
    record = frame.iloc[0].to_dict()
    names = ["BPRegressor", "load", "load, 10 networks", PEER_NAME]
    print_header(
        title="predict for one row, 8-10-1, microseconds",
        goal="a speedup of 2 for one network",
        columns=["form", *names, *(f"peer / {name}" for name in names[:-1])],
    )
    for form, rows, estimator_rows, estimators in [
        ("array", inputs[:1], inputs[:1], array_models),
        ("list", inputs[:1].tolist(), inputs[:1].tolist(), array_models),
        ("DataFrame", frame, frame, frame_models),
        ("dict", record, frame, frame_models),
    ]:
        calls = [
            (estimators["BPRegressor"], estimator_rows),
            (array_models["load"], rows),
            (frame_models["load"], rows),
            (estimators[PEER_NAME], estimator_rows),
        ]
        microseconds = measure_iteration_microseconds(
            {name: partial(predict_once, *call) for name, call in zip(names, calls, strict=True)}
        )
        speedups = [f"{microseconds[PEER_NAME] / microseconds[name]:.2f}" for name in names[:-1]]
        print_row([form, *(f"{microseconds[name]:,.0f}" for name in names), *speedups])


if __name__ == "__main__":
    run_benchmark()
