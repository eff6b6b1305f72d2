"""The commands of docs/thesis.md, run from an installed wheel outside the checkout."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

PROJECT_ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.slow
def test_tutorial_produces_ranks_and_critical_difference_diagram(tmp_path):
    site_directory = tmp_path / "site"
    working_directory = tmp_path / "work"
    working_directory.mkdir()
    # pip builds the wheel, and installs that.
    pip_arguments = ["install", "-q", "--no-deps", "--target", site_directory, PROJECT_ROOT]
    subprocess.run([sys.executable, "-m", "pip", *pip_arguments], check=True)

    def run_python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site_directory), "PYTHONUTF8": "1"}
        process = subprocess.run(
            [sys.executable, *arguments],
            cwd=working_directory,
            env=environment,
            capture_output=True,
            encoding="utf-8",
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    package_path = Path(run_python("-c", "import bpexp; print(bpexp.__file__)").strip())
    assert package_path.is_relative_to(site_directory)

    tutorial = (PROJECT_ROOT / "docs/thesis.md").read_text("utf-8")
    (plugin_source,) = re.findall(r"```python\n(.*?)```", tutorial, re.DOTALL)
    assert len(plugin_source.splitlines()) < 15
    (working_directory / "mine.py").write_text(plugin_source)
    command_lines = re.findall(r"^python (.*)", tutorial, re.MULTILINE)
    sweep_arguments, ranks_arguments, table_arguments, _ = map(shlex.split, command_lines)

    assert "6 data sets" in run_python(*sweep_arguments)
    trials_per_dataset = [pd.read_csv(path) for path in working_directory.glob("runs/*/trials.csv")]
    assert len(trials_per_dataset) == 6
    for trials in trials_per_dataset:
        assert trials.groupby("algo")["configuration"].nunique().tolist() == [8] * 5
    (diagram_path,) = working_directory.glob("runs/comparisons/*/figures/critical_difference.svg")
    diagram = diagram_path.read_text("utf-8")
    assert "sign_momentum" in diagram
    assert "CD = 2.49" in diagram

    run_python(*ranks_arguments)
    ranks = pd.read_csv(working_directory / "ranks.csv")
    assert ranks["mean_rank"].sum() == pytest.approx(15)
    assert ranks["algo"].iloc[-1] == "gd"
    run_python(*table_arguments)
    assert "Mean rank" in (working_directory / "table.tex").read_text("utf-8")
