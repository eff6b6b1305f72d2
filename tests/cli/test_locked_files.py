"""Files that another program has open, and read-only sweep directories."""

import json
import os
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from bpexp.common import files
from tests.cli.helpers import (
    EXPORT_LATEST,
    RESUME_LATEST,
    SINE_SWEEP,
    assert_same_predictions,
    make_trials_fail,
)


@contextmanager
def lock_file(path, monkeypatch):
    """Keep `path` open, which locks it on Windows. Elsewhere, simulate Windows' error."""
    replace_file = Path.replace

    def replace_unless_open(source, target):
        if target == path and not file.closed:
            raise PermissionError(13, "Access is denied")
        return replace_file(source, target)

    if os.name != "nt":
        monkeypatch.setattr(Path, "replace", replace_unless_open)
    with path.open("rb") as file:
        yield file


@pytest.mark.parametrize(("name", "export_exit_code"), [("trials.csv", 0), ("summary.json", 2)])
def test_locked_file_leaves_no_stale_result(
    command, reference_sweep_path, tmp_path, monkeypatch, without_report, name, export_exit_code
):
    with monkeypatch.context() as patch:
        make_trials_fail(patch, hidden_sizes=(5,), error=MemoryError())
        assert command(*SINE_SWEEP)[0] == 1
    (sweep_path,) = (tmp_path / "runs").iterdir()
    (sweep_path / "report.html").write_text("the first report")
    monkeypatch.setattr(files, "_RETRY_DELAYS_SECONDS", ())
    with lock_file(sweep_path / name, monkeypatch):
        exit_code, _, stderr = command(*RESUME_LATEST)
    assert exit_code == 1
    assert name in stderr
    assert "close" in stderr
    assert "WinError" not in stderr
    assert (sweep_path / "report.html").exists()
    assert command(*EXPORT_LATEST)[0] == export_exit_code

    assert command(*RESUME_LATEST)[0] == 0
    assert json.loads((sweep_path / "summary.json").read_bytes())["best"]["settings"] == {"net.hidden": 5}
    assert_same_predictions(sweep_path, reference_sweep_path)
    assert len((sweep_path / "trials.csv").read_text().splitlines()) == 5


def test_write_is_retried_until_lock_is_released(tmp_path, monkeypatch):
    locked_path = tmp_path / "locked"
    locked_path.write_text("old")
    with lock_file(locked_path, monkeypatch) as file:
        threading.Timer(0.2, file.close).start()
        files.write_text(locked_path, "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no read-only directories")
def test_read_only_sweep_rejects_only_commands_that_write(command, sweep_path):
    sweep_path.chmod(0o555)
    for name in ("resume", "report", "explain"):
        exit_code, _, stderr = command(name, "latest")
        assert exit_code == 2
        assert "is read-only" in stderr
        assert "bpexp resume" not in stderr
    assert command(*EXPORT_LATEST)[0] == 0
    sweep_path.chmod(0o755)
    assert command(*RESUME_LATEST)[0] == 0
