"""`budget` against the elapsed time of the whole command: `python -m tests.benchmarks.budget [TABLE...]`."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import make_friedman1

from bpexp.storage.lookup import list_sweep_directories
from bpexp.storage.schema import SweepFile
from bpexp.sweeps.budget.command import measure_slowdown
from tests.benchmarks.tables import print_header, print_row

TABLE_SHAPES = {"small": (500, 10), "medium": (10_000, 10), "long": (100_000, 10), "wide": (60, 5000)}
SEARCH_ARGUMENTS = ("algo=adam", "algo.lr=tag(log,interval(1e-4,1))", "trials=2000", "pruner=halving")
CASES = (
    *((table, ("+sweep=auto",), budget) for table in TABLE_SHAPES for budget in (2, 15, 60)),
    ("medium", ("+sweep=auto", "jobs=1"), 30),
    ("long", ("+sweep=hidden_units",), 30),
    ("small", SEARCH_ARGUMENTS, 20),
)


def write_table(path, row_count, column_count):
    x, y = make_friedman1(row_count, column_count, noise=1, random_state=0)
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False, float_format="%.5f")


def measure_case(data_path, arguments, budget):
    """Return the cells from the elapsed seconds on."""
    with TemporaryDirectory() as output_directory:
        settings = [f"data.path={data_path}", *arguments, f"budget={budget}", f"out={output_directory}"]
        start_time = time.time()
        subprocess.run([sys.executable, "-m", "bpexp", *settings], check=True, capture_output=True)
        end_time = time.time()
        (sweep,) = list_sweep_directories(Path(output_directory))
        stage_end_times = [
            sweep.plan.created,
            max(sweep.get_result_path(index).stat().st_mtime for index in sweep.list_finished_indices()),
            *((sweep.path / name).stat().st_mtime for name in (SweepFile.SUMMARY, SweepFile.REPORT)),
        ]
        return [
            f"{end_time - start_time:.1f}",
            ", ".join(f"{stage_end_time - start_time:.1f}" for stage_end_time in stage_end_times),
            f"{sweep.plan.configuration_count} × {sweep.plan.repeat_count}",
            " ".join(sweep.plan.baselines),
        ]


def run_benchmark(table_names=tuple(TABLE_SHAPES)):
    slowdown = measure_slowdown(time.perf_counter(), time.process_time())
    print_header(
        title=f"budget, seconds (this machine's slowdown is {slowdown:.1f})",
        goal="an elapsed time within the budget, unless that is below the least possible work",
        columns=[
            "table",
            "command",
            "budget",
            "elapsed",
            "planned, trained, tested, reported at",
            "trained",
            "baselines",
        ],
    )
    with TemporaryDirectory() as directory:
        for name in table_names:
            data_path = Path(directory, f"{name}.csv")
            row_count, column_count = TABLE_SHAPES[name]
            write_table(data_path, row_count, column_count)
            for table_name, arguments, budget in CASES:
                if table_name == name:
                    cells = measure_case(data_path, arguments, budget)
                    print_row([f"{row_count:,} × {column_count:,}", " ".join(arguments), str(budget), *cells])


if __name__ == "__main__":
    run_benchmark(sys.argv[1:] or tuple(TABLE_SHAPES))
