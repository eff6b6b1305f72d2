"""`bpexp resume`, after failures and damage to derived files."""

import numpy as np
import pandas as pd
import pytest

from bpexp.storage.integrity import verify_sweep
from bpexp.storage.schema import ModelFile
from bpexp.storage.sweep_directory import SweepDirectory
from tests.cli.helpers import (
    EXPORT_LATEST,
    QUICK_OVERRIDES,
    RERUN_LATEST,
    RESUME_LATEST,
    assert_same_predictions,
    assert_same_trials,
    make_trials_fail,
)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def delete_file(path):
    path.unlink()


def test_failed_configuration_is_isolated_and_retried(command, monkeypatch, without_report):
    with monkeypatch.context() as patch:
        make_trials_fail(patch, hidden_sizes=(3,), error=MemoryError("simulated"))
        exit_code, stdout, stderr = command("data=sine", "net.hidden=2,3,4", *QUICK_OVERRIDES)
    assert exit_code == 1
    assert stderr.count("net.hidden=3 failed: MemoryError: simulated") == 1
    assert "1 configuration failed" in stdout
    exit_code, stdout, _ = command(*RESUME_LATEST)
    assert exit_code == 0
    assert "failed" not in stdout


def test_full_disk_preserves_finished_results(command, monkeypatch, tmp_path, without_report):
    save_arrays = np.savez

    def save_until_disk_is_full(path, **arrays):
        save_arrays(path, **arrays)
        if path.name.endswith("00001.npz"):
            truncate_file(path)
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", save_until_disk_is_full)
        exit_code, _, stderr = command("data=sine", "net.hidden=2,3", "jobs=1", *QUICK_OVERRIDES)
    assert exit_code == 1
    assert "No space left" in stderr
    assert "bpexp resume runs/" in stderr
    assert [path.name for path in tmp_path.glob("runs/*/results/*")] == ["00000.npz"]
    assert command(*RESUME_LATEST)[0] == 0
    assert command(*RERUN_LATEST)[0] == 0


@pytest.mark.parametrize("damage_file", [truncate_file, delete_file])
@pytest.mark.parametrize("name", ["summary.json", "trials.csv", "held_out.npz", "model/networks.npz"])
def test_derived_file_is_rebuilt(
    command, sweep_path, reference_sweep_path, without_report, name, damage_file
):
    damage_file(sweep_path / name)
    if name in ("summary.json", "model/networks.npz"):
        exit_code, _, stderr = command(*EXPORT_LATEST)
        assert exit_code == 2
        assert f"bpexp resume runs/{sweep_path.name}" in stderr
    assert command(*RESUME_LATEST)[0] == 0
    for file_name in ("summary.json", "trials.csv"):
        assert (sweep_path / file_name).read_bytes() == (reference_sweep_path / file_name).read_bytes()
    assert_same_predictions(sweep_path, reference_sweep_path)
    expected_size = (reference_sweep_path / "held_out.npz").stat().st_size
    assert (sweep_path / "held_out.npz").stat().st_size == expected_size


@pytest.mark.slow
def test_only_truncated_report_is_rewritten_in_its_language(command, sweep_path):
    report_path = sweep_path / "report.html"
    modification_time = report_path.stat().st_mtime_ns
    assert command(*RESUME_LATEST)[0] == 0
    assert report_path.stat().st_mtime_ns == modification_time

    assert command("report", "latest", "--lang", "zh")[0] == 0
    report_path.write_bytes(report_path.read_bytes()[:500])
    assert command(*RESUME_LATEST)[0] == 0
    assert "结论" in report_path.read_text(encoding="utf-8")


def zero_bytes(path):
    content = bytearray(path.read_bytes())
    start = len(content) // 3
    content[start : start + 512] = bytes(len(content[start : start + 512]))
    path.write_bytes(content)


def change_digit(path):
    """Change the last digit of a text file, which leaves it well formed."""
    content = path.read_bytes()
    index = max(content.rfind(digit) for digit in b"12345678")
    path.write_bytes(content[:index] + b"9" + content[index + 1 :])


def read_files(sweep_path):
    """Return the content of each file, by relative path."""
    paths = [path for path in sweep_path.rglob("[!.]*") if path.is_file()]
    return {path.relative_to(sweep_path).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize(
    "name",
    [
        *("results/00000.npz", "results/00001.npz", "held_out.npz", "summary.json", "trials.csv"),
        *(f"model/{name}" for name in ModelFile),
        *("sources.json", "report.json"),
    ],
)
def test_zeroed_bytes_are_repaired(
    command, sweep_path, reference_sweep_path, without_report, name, has_checksums
):
    if not has_checksums:
        zero_bytes(sweep_path / "checksums.json")
    zero_bytes(sweep_path / name)
    assert verify_sweep(SweepDirectory(sweep_path)).names == (name,)
    assert command(*RESUME_LATEST)[0] == 0
    assert verify_sweep(SweepDirectory(sweep_path)).names == ()
    assert_same_predictions(sweep_path, reference_sweep_path)
    assert_same_trials(
        pd.read_csv(sweep_path / "trials.csv"), pd.read_csv(reference_sweep_path / "trials.csv")
    )


@pytest.mark.parametrize("name", ["summary.json", "model/model.json", "model/requirements.txt"])
def test_changed_digit_is_repaired(command, sweep_path, reference_sweep_path, without_report, name):
    change_digit(sweep_path / name)
    assert command(*RESUME_LATEST)[0] == 0
    assert (sweep_path / name).read_bytes() == (reference_sweep_path / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "damage_file"),
    [
        *((name, zero_bytes) for name in ("sweep.json", "data.json", "data.npz", "splits.npz")),
        ("sweep.json", change_digit),
    ],
)
def test_damaged_input_is_reported_and_nothing_changes(command, sweep_path, name, damage_file):
    damage_file(sweep_path / name)
    zero_bytes(sweep_path / "results/00000.npz")
    expected_files = read_files(sweep_path)
    exit_code, _, stderr = command(*RESUME_LATEST)
    assert exit_code == 2
    assert name in stderr
    assert "backup" in stderr
    assert read_files(sweep_path) == expected_files


def test_retraining_a_damaged_result_keeps_the_model_and_summary(command, sweep_path, without_report):
    paths = [sweep_path / "summary.json", sweep_path / "model/networks.npz"]
    modification_times = [path.stat().st_mtime_ns for path in paths]
    zero_bytes(sweep_path / "results/00000.npz")
    assert command(*RESUME_LATEST)[0] == 0
    assert [path.stat().st_mtime_ns for path in paths] == modification_times


def test_damaged_result_error_names_resume(command, sweep_path):
    for path in (sweep_path / "results").iterdir():
        truncate_file(path)
    exit_code, _, stderr = command("report", "latest")
    assert exit_code == 2
    assert f"bpexp resume runs/{sweep_path.name}" in stderr


def test_intact_sweep_is_not_rewritten(command, sweep_path):
    expected_files = read_files(sweep_path)
    assert command(*RESUME_LATEST)[0] == 0
    assert read_files(sweep_path) == expected_files


def test_edited_trials_are_kept_and_nothing_else_changes(command, sweep_path):
    original_files = read_files(sweep_path)
    edited_content = original_files["trials.csv"] + b"my own remark\n"
    (sweep_path / "trials.csv").write_bytes(edited_content)
    assert command(*RESUME_LATEST)[0] == 0
    assert read_files(sweep_path) == original_files | {"edited/trials.csv": edited_content}


@pytest.mark.slow
@pytest.mark.parametrize("has_checksums", [True, False])
def test_damaged_report_files_are_rebuilt(command, sweep_path, has_checksums):
    if not has_checksums:
        delete_file(sweep_path / "checksums.json")
    paths = [sweep_path / "report.html", sweep_path / "tables.xlsx", *(sweep_path / "figures").iterdir()]
    for path in paths:
        zero_bytes(path)
    assert len(verify_sweep(SweepDirectory(sweep_path)).names) == len(paths)
    assert command(*RESUME_LATEST)[0] == 0
    assert verify_sweep(SweepDirectory(sweep_path)).names == ()
    assert all(path.is_file() for path in paths)
