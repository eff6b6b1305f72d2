"""The files, commands and Python blocks of docs/search.md, in their order."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bpexp

PROJECT_ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.slow
def test_page_leads_to_a_registered_model_and_an_exact_rerun(tmp_path):
    def run_python(*arguments):
        process = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ
            | {"PYTHONPATH": str(PROJECT_ROOT), "PYTHONUTF8": "1", "MLFLOW_DISABLE_TELEMETRY": "true"},
            capture_output=True,
            encoding="utf-8",
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    page = (PROJECT_ROOT / "docs/search.md").read_text("utf-8")
    data_script, analysis_script, registry_script = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (config,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    search, extension, prediction, rerun = map(shlex.split, re.findall(r"^python (.*)", page, re.MULTILINE))

    run_python("-c", data_script)
    (tmp_path / "my_conf").mkdir()
    (tmp_path / "my_conf/search.yaml").write_text(config, encoding="utf-8")
    assert "Hyperparameter importance, over 48 configurations" in run_python(*search)
    run_python(*extension)
    assert "algo.lr" in run_python("-c", analysis_script + registry_script)

    result = bpexp.load_result(out=tmp_path / "runs")
    assert len(result.search_trials) == 64
    assert set(result.search_trials["state"]) == {"complete", "pruned"}
    assert "Hyperparameter analysis" in result.report.read_text("utf-8")

    run_python(*prediction)
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert predictions["predicted_y"].tolist() == pytest.approx(result.model.predict(tmp_path / "new.csv"))
    run_python(*rerun)  # its exit code says that the results are identical
