"""Replacement of an existing output file, and protection of the files that a sweep read or stored."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.errors import InputError
from tests.cli.helpers import QUICK_OVERRIDES, RERUN_LATEST


def test_read_only_output_is_rejected(command, sweep_path):
    output_path = Path("model.py")
    output_path.write_text("original")
    output_path.chmod(0o444)
    exit_code, _, stderr = command("export", "latest", "-o", output_path)
    assert exit_code == 2
    assert "read-only" in stderr
    assert output_path.read_text() == "original"


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes and symlinks")
@pytest.mark.parametrize("suffix", [".py", ".xlsx"])
def test_output_preserves_mode_and_symlink(command, sweep_path, tmp_path, suffix):
    target_path = tmp_path / f"private{suffix}"
    target_path.touch(0o600)
    link_path = tmp_path / f"link{suffix}"
    link_path.symlink_to(target_path)
    (tmp_path / f".0123abcd-private{suffix}").write_text("the temporary file of a killed command")
    assert command("export", "latest", "-o", link_path)[0] == 0
    assert link_path.is_symlink()
    assert target_path.stat().st_mode & 0o777 == 0o600
    assert target_path.stat().st_size > 0
    assert not list(tmp_path.glob(".*"))


def write_data_file(path, seed=0):
    inputs = np.random.default_rng(seed).uniform(size=(30, 2))
    path = Path(path)
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame({"a": inputs[:, 0], "b": inputs[:, 1], "y": inputs.sum(axis=1)}).to_csv(path, index=False)
    return path


def assert_output_is_rejected(command, output_path, *arguments):
    """Assert that a command, by default `predict`, refuses to write `output_path` and leaves it unchanged."""
    content = Path(output_path).read_bytes()
    arguments = arguments or ("predict", "latest", write_data_file("new.csv", seed=99))
    exit_code, _, stderr = command(*arguments, "-o", output_path)
    assert exit_code == 2
    assert "another name" in stderr
    assert Path(output_path).read_bytes() == content


@pytest.fixture
def wildcard_sweep_path(command, without_report):
    """A sweep of data/run1.csv and data/run2.csv."""
    write_data_file("data/run1.csv", seed=1)
    write_data_file("data/run2.csv", seed=2)
    assert command("data.path=data/run*.csv", "net.hidden=2", *QUICK_OVERRIDES)[0] == 0
    (path,) = Path("runs").glob("*-*")
    return path


def test_every_command_protects_files_of_wildcard(command, wildcard_sweep_path):
    assert_output_is_rejected(command, "data/run1.csv", "optimise", "latest", "--max", "y")
    assert_output_is_rejected(command, "data/../data/run2.csv")
    assert_output_is_rejected(command, "data/run2.csv", "forecast", "latest", "--steps", "1")
    assert_output_is_rejected(command, "data/run2.csv", "compare", "latest")


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
@pytest.mark.parametrize("create_link", [Path.symlink_to, Path.hardlink_to])
def test_link_to_protected_file_is_rejected(command, wildcard_sweep_path, create_link):
    for index, path in enumerate([Path("data/run1.csv"), wildcard_sweep_path / "data.npz"]):
        link_path = Path(f"link{index}.py")
        create_link(link_path, path.resolve())
        assert_output_is_rejected(command, link_path, "export", "latest")
        with pytest.raises(InputError):
            bpexp.load(wildcard_sweep_path).export(link_path)


def test_source_file_is_protected_after_edit_or_move(command, wildcard_sweep_path):
    write_data_file("data/run1.csv", seed=3)
    assert_output_is_rejected(command, "data/run1.csv")
    Path("data").rename("moved")
    Path("moved/run2.csv").rename("moved/renamed.csv")
    assert_output_is_rejected(command, "moved/run1.csv")
    assert_output_is_rejected(command, "moved/renamed.csv")


def test_earlier_output_is_replaced(command, wildcard_sweep_path):
    for output_path in ("run1.csv", wildcard_sweep_path / "predictions.csv") * 2:
        assert command("predict", "latest", "data/run2.csv", "-o", output_path)[0] == 0


def test_sweep_without_source_list_protects_files_by_name(command, wildcard_sweep_path):
    (wildcard_sweep_path / "sources.json").unlink()
    assert_output_is_rejected(command, "data/run2.csv")


def test_source_files_are_named_only_in_source_list(wildcard_sweep_path):
    files = json.loads((wildcard_sweep_path / "sources.json").read_bytes())["files"]
    assert [file["path"] for file in files] == ["../../data/run1.csv", "../../data/run2.csv"]
    for name in ("summary.json", "model/model.json"):
        assert files[0]["sha256"].encode() not in (wildcard_sweep_path / name).read_bytes()


def test_rerun_and_extension_inherit_source_files(command, wildcard_sweep_path):
    assert command(*RERUN_LATEST)[0] == 0
    assert command("extend", "latest", "net.hidden=3", "track=false")[0] == 0
    for path in sorted(Path("runs").glob("*/sources.json")):
        assert b"run2.csv" in path.read_bytes()


def test_data_of_another_sweep_is_protected(command, wildcard_sweep_path):
    assert command(f"data.path={write_data_file('other.csv')}", "net.hidden=2", *QUICK_OVERRIDES)[0] == 0
    assert_output_is_rejected(command, "data/run1.csv")


def test_test_targets_found_by_name_are_protected(command, without_report):
    for seed, part in enumerate(("train", "test")):
        frame = pd.read_csv(write_data_file("all.csv", seed))
        frame[["a", "b"]].to_csv(f"X_{part}.csv", index=False)
        frame[["y"]].to_csv(f"y_{part}.csv", index=False)
    sources = ("data.path=X_train.csv", "data.target_path=y_train.csv", "data.test_path=X_test.csv")
    assert command(*sources, "net.hidden=2", *QUICK_OVERRIDES)[0] == 0
    for name in ("y_train.csv", "X_test.csv", "y_test.csv"):
        assert_output_is_rejected(command, name)


@pytest.mark.parametrize("name", ["report.html", "tables.xlsx", "model/code/bpexp_model.py"])
def test_stored_file_is_protected(command, sweep_path, name):
    assert_output_is_rejected(command, sweep_path / name, "export", "latest")


def test_tracking_store_is_protected(command, sweep_path):
    with closing(sqlite3.connect("runs/mlflow.db")) as connection:
        connection.execute("create table runs (id)")
    artifact_path = Path("runs/mlflow.db-artifacts/1/report.html")
    artifact_path.parent.mkdir(parents=True)
    artifact_path.write_text("report")
    assert_output_is_rejected(command, artifact_path, "export", "latest")
