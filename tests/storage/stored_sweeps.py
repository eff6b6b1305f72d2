"""The sweeps in tests/fixtures, which released versions of bpexp recorded."""

import json
import shutil
from pathlib import Path

import pandas as pd

FIXTURES_DIRECTORY = Path(__file__).parents[1] / "fixtures"
PLUGIN_PATH = FIXTURES_DIRECTORY / "format-2-cases/plugin.py"


def find_fixture_paths(parent_name):
    """Return the sweeps in one directory of fixtures, by the end of their names."""
    paths = sorted((FIXTURES_DIRECTORY / parent_name).glob("*/sweep.json"))
    return {path.parent.name.rpartition("-")[2]: path.parent for path in paths}


FORMAT_1_PATHS = {"made": FIXTURES_DIRECTORY / "format-1", **find_fixture_paths("format-1-runs")}
FORMAT_2_PATHS = find_fixture_paths("format-2-runs") | find_fixture_paths("format-2-cases")
FIXTURE_PATHS = FORMAT_1_PATHS | FORMAT_2_PATHS
NAMES_WITH_PREDICTIONS = [name for name in FIXTURE_PATHS if name != "made"]
IMAGE_SWEEP_NAMES = ("pixels", "images")
SERIES_SWEEP_NAMES = ("sales", "series")


def copy_fixture(name, output_directory):
    return shutil.copytree(FIXTURE_PATHS[name], output_directory / FIXTURE_PATHS[name].name)


def read_recorded_predictions(name):
    """Return the output of `predict` that was recorded with the sweep: input columns, then predictions."""
    return pd.read_csv(FIXTURE_PATHS[name].parent / f"predicted/{name}.csv")


def read_recorded_inputs(name):
    """Return the columns of the recorded predictions that precede the first predicted column."""
    table = read_recorded_predictions(name)
    first_output_index = table.columns.get_loc(table.filter(like="predicted_").columns[0])
    return table.iloc[:, :first_output_index]


def load_json(path):
    return json.loads(path.read_bytes())


def update_json(path, **changes):
    path.write_text(json.dumps(load_json(path) | changes), encoding="utf-8")


def snapshot_files(directory):
    """Return the mtime and content of every entry below `directory`, and of `directory` itself."""
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes() if path.is_file() else None)
        for path in (directory, *directory.rglob("*"))
    }
