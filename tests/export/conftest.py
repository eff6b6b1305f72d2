import shutil
import subprocess

import pytest

from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.export.exporter import export_model
from tests.export.models import build_all_cases, save_as_sweep

PROGRAM_TIMEOUT_SECONDS = 300


@pytest.fixture(scope="session")
def cases():
    return build_all_cases()


@pytest.fixture(scope="session")
def export_all_cases(cases, tmp_path_factory):
    """A function that exports every case as NAME + `suffix`, and returns the directory of the files."""
    runs_directory = tmp_path_factory.mktemp("runs")
    sweep_models = {name: save_as_sweep(case.model, runs_directory) for name, case in cases.items()}

    def export_cases(suffix):
        export_directory = tmp_path_factory.mktemp("exported")
        for name, sweep_model in sweep_models.items():
            export_model(ModelDiagnostics(sweep_model), export_directory / f"{name}{suffix}")
        return export_directory

    return export_cases


@pytest.fixture(scope="session")
def run_program():
    """A function that runs a program and returns its stdout and stderr. It skips if the program is absent."""

    def run_or_skip(program_name, *arguments, cwd):
        executable = shutil.which(program_name)
        if executable is None:
            pytest.skip(f"{program_name} is not installed")
        process = subprocess.run(
            [executable, *map(str, arguments)],
            cwd=cwd,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            timeout=PROGRAM_TIMEOUT_SECONDS,
        )
        output = (process.stdout + process.stderr).decode(errors="replace")
        assert process.returncode == 0, output[-2000:]
        return output

    return run_or_skip
