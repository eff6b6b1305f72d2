"""Record small sweeps on synthetic data with a released bpexp, as fixtures of its format.

    python tests/storage/generate_fixtures.py RELEASE_CHECKOUT OUTPUT_DIRECTORY

tests/fixtures/format-2-cases was recorded with commit 55d8caa. Never record over existing fixtures.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

PLUGIN_PATH = Path(__file__).parents[1] / "fixtures/format-2-cases/plugin.py"
COMMON_ARGUMENTS = "repeats=3 jobs=1 track=false"
ARGUMENTS_BY_CASE = {
    "blend": "data.path=blend.csv net.hidden=2 algo=lm,rprop net.activation=tansig,relu blend=true "
    "data.bins=2 data.products=true train.epochs=15",
    "race": "data.path=race.csv net.hidden=2 algo=gd,rprop,lm algo.lr=tag(log,interval(0.01,1)) trials=2 "
    "rank_by=goal train.relative_goal=0.2 train.max_fail=0 train.epochs=25",
    "rare": "data.path=rare.csv net.hidden=1,2 algo=scg train.epochs=15",
    "groups": "data.path=groups.csv data.group=patient data.weight=count data.target=y net.hidden=1,2 "
    "norm=whiten algo=lm train.epochs=10",
    "series": "data.path=series.csv data.lags=2,4 net.hidden=2 algo=lm train.epochs=10",
    "images": "data.path=images.csv data.image=[6,6] data.features=zones data.virtual=1 picture.zone_grid=2 "
    "net.hidden=2 algo=scg train.epochs=10",
    "plugin": "data.path=plugin.csv algo=plain_descent,rprop net.activation=scaled_tanh net.hidden=2 "
    "train.epochs=15",
}
OMITTED_FILES = ("figures", "report.html", "tables.xlsx", "bpexp.zip", ".lock")


def build_tables(rng):
    """Return the training table of each case. Its last column is the target."""
    a, b = rng.uniform(0, 2, (2, 60))
    smooth = pd.DataFrame({"a": a, "b": b, "y": np.sin(2 * a) + a * b + rng.normal(0, 0.1, 60)})

    load, heat = rng.normal(size=(2, 200))
    is_fault = load + heat + rng.normal(0, 0.5, 200) > 2
    rare = pd.DataFrame({"load": load, "heat": heat, "state": np.where(is_fault, "fault", "ok")})

    patients = [f"p{index // 3:02d}" for index in range(60)]
    groups = smooth.assign(patient=patients, count=rng.integers(1, 4, 60))[
        ["patient", "a", "b", "count", "y"]
    ]

    steps = np.arange(72)
    months = pd.date_range("2020-01-01", periods=72, freq="MS").strftime("%Y-%m-%d")
    sales = 50 + steps + 8 * np.sin(steps * np.pi / 2) + rng.normal(0, 1, 72)
    series = pd.DataFrame({"month": months, "sales": sales}).drop(index=30)

    pixels = np.zeros((30, 6, 6), int)
    for index, image in enumerate(pixels):
        offset = rng.integers(1, 3)
        image[1:5, offset] = rng.integers(180, 256, 4)
        image[4 if index % 2 else 1, offset : offset + 3] = 255
    images = pd.DataFrame(pixels.reshape(30, -1)).add_prefix("p").assign(label=["gamma", "ell"] * 15)

    tables = {"blend": smooth, "race": smooth, "rare": rare, "groups": groups, "series": series}
    return tables | {"images": images, "plugin": smooth}


def record_case(case, table, release_path, output_directory):
    """Run the sweep of `case`, and copy it and its predictions for the first rows to `output_directory`."""
    plugin_arguments = ["--plugin", "plugin.py"] if case == "plugin" else []
    with tempfile.TemporaryDirectory() as temporary_directory:
        working_directory = Path(temporary_directory)
        shutil.copy(PLUGIN_PATH, working_directory)
        table.round(3).to_csv(working_directory / f"{case}.csv", index=False)
        table.round(3).head(12).to_csv(working_directory / "new.csv", index=False)
        predictions_path = output_directory / f"predicted/{case}.csv"
        for arguments in (
            f"{ARGUMENTS_BY_CASE[case]} {COMMON_ARGUMENTS}".split(),
            ["predict", "latest", "new.csv", "-o", predictions_path],
        ):
            subprocess.run(
                [sys.executable, "-m", "bpexp", *arguments, *plugin_arguments],
                cwd=working_directory,
                env=os.environ | {"PYTHONPATH": str(release_path)},
                check=True,
            )
        (sweep_path,) = (working_directory / "runs").iterdir()
        ignore = shutil.ignore_patterns(*OMITTED_FILES)
        shutil.copytree(sweep_path, output_directory / sweep_path.name, ignore=ignore)


if __name__ == "__main__":
    release_path, output_directory = (Path(argument).resolve() for argument in sys.argv[1:])
    (output_directory / "predicted").mkdir(parents=True)
    for case, table in build_tables(np.random.default_rng(0)).items():
        record_case(case, table, release_path, output_directory)
