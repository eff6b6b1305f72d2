"""The slow libraries that each command must not import. Each test runs a real process."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bpexp

NEVER_IMPORTED = {"mlflow", "numpy.f2py", "optuna", "pandas", "scipy.stats", "skimage", "sklearn"}
QUICK_SETTINGS = ("net.hidden=2,3", "repeats=2", "train.epochs=2", "split=random", "track=false", "jobs=1")


def list_imports(directory, *arguments):
    """Run Python with `arguments` in `directory`, and return the names of the modules that it imports."""
    process = subprocess.run(
        [sys.executable, "-Xutf8", "-Ximporttime", *arguments],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(Path(bpexp.__file__).parents[1]), "MLFLOW_TRACKING_URI": ""},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert process.returncode == 0, process.stderr[-3000:]
    lines = [line for line in process.stderr.splitlines() if line.startswith("import time:")]
    names = {line.rpartition("|")[2].strip() for line in lines}
    # A failed attempt is listed too, so a package counts only if one of its modules is.
    return {name.rsplit(".", depth)[0] for name in names for depth in range(1, name.count(".") + 1)}


@pytest.fixture
def table_path(tmp_path):
    path = tmp_path / "table.csv"
    inputs = [index * 37 % 101 / 100 for index in range(60)]
    pd.DataFrame({"x": inputs, "y": [value**2 for value in inputs]}).to_csv(path, index=False)
    return path


@pytest.mark.slow
def test_sweep_on_builtin_data_imports_no_file_reader(tmp_path):
    packages = list_imports(tmp_path, "-m", "bpexp", *QUICK_SETTINGS)
    assert {"numba", "matplotlib"} <= packages
    assert not packages & {*NEVER_IMPORTED, "pyarrow", "bpexp.io"}


@pytest.mark.parametrize(
    ("arguments", "unused_packages"),
    [
        (("inspect", "data.path=table.csv"), {"matplotlib", "numba"}),
        (("export", "latest", "-o", "model.py"), {"hydra", "matplotlib", "numba", "scipy"}),
        (("predict", "latest", "table.csv", "-o", "output.csv"), {"hydra", "joblib", "matplotlib"}),
        pytest.param(("report", "latest"), {"hydra"}, marks=pytest.mark.slow),
    ],
    ids=["inspect", "export", "predict", "report"],
)
def test_command_on_a_file_imports_only_what_it_uses(quick_sweep, table_path, arguments, unused_packages):
    quick_sweep(f"data.path={table_path}", "net.hidden=2", "train.epochs=2", "split=random")
    packages = list_imports(table_path.parent, "-m", "bpexp", *arguments)
    assert "bpexp.cli" in packages
    assert not packages & (NEVER_IMPORTED | unused_packages)


def test_pyarrow_recognises_pandas_once_it_is_imported(tmp_path):
    script = (
        "import sys; from bpexp.cli.process_setup import configure_process; configure_process()\n"
        "import pyarrow; pyarrow.array([1]); assert 'pandas' not in sys.modules\n"
        "import pandas; cells = pyarrow.array(pandas.Series(['a', None], dtype='category'))\n"
        "assert pyarrow.types.is_dictionary(cells.type) and cells.null_count == 1"
    )
    list_imports(tmp_path, "-c", script)


def test_logging_worker_stubs_nothing_for_a_configured_store(tmp_path):
    script = (
        "import os; os.environ['MLFLOW_TRACKING_URI'] = 'sqlite:///store.db'\n"
        "from bpexp.tracking import worker; worker._import_minimal_mlflow()\n"
        "import mlflow.genai; assert mlflow.genai.__file__"
    )
    list_imports(tmp_path, "-c", script)


@pytest.mark.slow
def test_logging_worker_imports_only_the_tracking_store(tmp_path):
    script = (
        "from bpexp.tracking import worker; worker._import_minimal_mlflow()\n"
        "import sys, bpexp.tracking.synchroniser\n"
        "unused = {'fastapi', 'hydra', 'matplotlib', 'numba', 'pandas', 'pyarrow', 'scipy'}\n"
        "assert not unused & set(sys.modules), unused & set(sys.modules)"
    )
    assert "sqlalchemy" in list_imports(tmp_path, "-c", script)
