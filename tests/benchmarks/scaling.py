"""Each command, Python call and preview on a usual table, and on tables that are larger along one axis.

Everything runs in this process, after a first round on a tiny table, so the times exclude imports and
compiling. Networks train for two epochs, so they also exclude nearly all of the training.
"""

import asyncio
import io
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

import bpexp
from bpexp.app.estimates import estimate_preview
from bpexp.app.preview import load_preview
from bpexp.app.sweep_form import SweepForm
from bpexp.app.workspace import Workspace
from bpexp.cli.main import main
from bpexp.config.execution_options import ExecutionOptions
from tests.benchmarks.tables import print_header, print_row
from tests.studies.running import skip_reports

DATA_FILE = "table.csv"
TRAINING_OVERRIDES = ("algo=rprop", "net.hidden=4,8", "train.epochs=2")
EXECUTION_OVERRIDES = ("jobs=1", "track=false")
CATEGORICAL_COLUMN_COUNT = 2
SEASON_LENGTH = 24


class TableShape(NamedTuple):
    row_count: int = 1000
    input_count: int = 10
    level_count: int = 5
    target_count: int = 1
    class_count: int = 0  # 0 for regression
    is_series: bool = False


SHAPES = {
    "usual": TableShape(),
    "10,000 rows": TableShape(row_count=10_000),
    "100,000 rows": TableShape(row_count=100_000),
    "100 inputs": TableShape(input_count=100),
    "50 levels": TableShape(level_count=50),
    "20 targets": TableShape(target_count=20),
    "3 classes": TableShape(class_count=3),
    "30 classes": TableShape(class_count=30),
    "1,000 hours": TableShape(is_series=True),
    "10,000 hours": TableShape(row_count=10_000, is_series=True),
}


def generate_table(shape):
    """Return Friedman's first function with categories, or an hourly series. Targets are named y0, …"""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(shape.row_count, shape.target_count))
    if shape.is_series:
        times = pd.date_range("2020-01-01", periods=shape.row_count, freq="h")
        values = 20 + 5 * np.sin(2 * np.pi * times.hour / SEASON_LENGTH) + noise[:, 0]
        return pd.DataFrame({"time": times, "y0": values.round(4)})
    x = rng.random((shape.row_count, shape.input_count - CATEGORICAL_COLUMN_COUNT))
    frame = pd.DataFrame(x.round(4)).add_prefix("x")
    terms = [10 * np.sin(np.pi * x[:, 0] * x[:, 1]), 20 * (x[:, 2] - 0.5) ** 2, 10 * x[:, 3], 5 * x[:, 4]]
    for index in range(CATEGORICAL_COLUMN_COUNT):
        codes = rng.integers(shape.level_count, size=shape.row_count)
        frame[f"kind{index}"] = [f"kind {code}" for code in codes]
        terms.append(rng.normal(size=shape.level_count)[codes])
    y = np.column_stack(terms) @ rng.uniform(0.5, 1.5, (len(terms), shape.target_count)) + noise
    if shape.class_count:
        return frame.assign(y0=[f"grade{code}" for code in pd.qcut(y[:, 0], shape.class_count, labels=False)])
    return frame.join(pd.DataFrame(y.round(4)).add_prefix("y"))


def run_command(*arguments):
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        exit_code = main(arguments)
    if exit_code:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{output.getvalue()}")


def run_command_without_report(*arguments):
    with skip_reports():
        run_command(*arguments, *EXECUTION_OVERRIDES)


def preview_upload(settings):
    """Do the work of the app's Data screen."""
    workspace = Workspace(ExecutionOptions())
    upload_id = asyncio.run(workspace.uploads.save_text(DATA_FILE, Path(DATA_FILE).read_text()))
    preview = load_preview(SweepForm({"data.path": upload_id, **settings}), workspace)
    if isinstance(estimate := estimate_preview(preview, job_count=1), Exception):
        raise estimate


def fit_estimator(shape, inputs, targets):
    estimator_class = bpexp.BPClassifier if shape.class_count else bpexp.BPRegressor
    estimator_class(algo="rprop", epochs=2).fit(inputs, targets.squeeze()).predict(inputs)


def list_operations(shape, frame):
    """Return a function for each operation, in the order of running; None if it does not apply to `shape`."""
    target_names = [name for name in frame if name.startswith("y")]
    settings = {"data.target": f"[{','.join(target_names)}]"}
    if shape.is_series:
        settings["data.lags"] = str(SEASON_LENGTH)
    data = [f"data.path={DATA_FILE}", *map("=".join, settings.items())]
    objective = "y0=grade0" if shape.class_count else "y0"

    def export(suffix):
        run_command("export", "latest", "-o", f"model{suffix}")

    operations = {
        "inspect": partial(run_command, "inspect", *data),
        "app: Data screen": partial(preview_upload, settings),
        "sweep, no report": partial(run_command_without_report, *data, *TRAINING_OVERRIDES),
        "report": partial(run_command, "report", "latest"),
        "predict": partial(run_command, "predict", "latest", DATA_FILE, "-o", "predictions.csv"),
        "explain, no report": lambda: bpexp.load().explain(report=False),
        "optimise": partial(run_command, "optimise", "latest", "--max", objective),
        "forecast": partial(run_command, "forecast", "latest", "--steps", "240", "-o", "forecast.csv"),
        "export .py, .m, .tex": lambda: [export(suffix) for suffix in (".py", ".m", ".tex")],
        "export .html": partial(export, ".html"),
        "export .xlsx": partial(export, ".xlsx"),
        "load, predict": lambda: bpexp.load().predict(frame),
        "estimator": partial(
            fit_estimator, shape, frame.select_dtypes("number").filter(like="x"), frame[target_names]
        ),
        "rerun, no report": partial(run_command_without_report, "rerun", "latest"),
        "extend, no report": partial(run_command_without_report, "extend", "latest", "net.hidden=6"),
        "compare": lambda: run_command("compare", *map(str, sorted(Path("runs").glob("2*"))[-2:])),
    }
    return operations | dict.fromkeys(["optimise", "estimator"] if shape.is_series else ["forecast"])


def measure_operation_seconds(shape):
    """Return the CPU time of each operation that applies to `shape`, and None for the others."""
    frame = generate_table(shape)
    seconds = {}
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory, chdir(directory):
        frame.to_csv(DATA_FILE, index=False)
        for name, operation in list_operations(shape, frame).items():
            start_time = time.process_time()
            if operation:
                with redirect_stderr(io.StringIO()):  # the progress messages
                    operation()
            seconds[name] = time.process_time() - start_time if operation else None
    return seconds


def run_benchmark():
    measure_operation_seconds(TableShape(row_count=100))
    columns = [measure_operation_seconds(shape) for shape in SHAPES.values()]
    print_header(
        title="Scaling, CPU seconds. A usual table has 1,000 rows, 10 inputs, 5 levels and 1 target",
        goal="at most ten times the usual time, at ten times the size",
        columns=["operation", *SHAPES],
    )
    for name in columns[0]:
        print_row([name, *("" if column[name] is None else f"{column[name]:.2f}" for column in columns)])


if __name__ == "__main__":
    run_benchmark()
