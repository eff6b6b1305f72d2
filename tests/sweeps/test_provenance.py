"""The commits, the hash of the data, the name and the tags that a sweep records."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bpexp
from bpexp.common.git import BUILD_STATE_FILE_NAME, GitState, run_git
from bpexp.data.dataset import Column, Dataset, Schema
from bpexp.report.sections import methods
from bpexp.storage.provenance import compute_data_sha256
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.sweep_arguments import FRAME_DIRECTORY
from bpexp.sweeps.execution.provenance import read_package_git_state, read_user_git_state

TINY_SWEEP = ("data=sine", "net.hidden=2", "algo=scg", "train.epochs=3", "repeats=1", "jobs=1")

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def commit_all(root):
    run_git(root, "add", "--all")
    identity = ("-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false")
    run_git(root, *identity, "commit", "--allow-empty", "--message=test")
    return run_git(root, "rev-parse", "HEAD").strip()


def write_files(root, *relative_paths, text="text"):
    for relative_path in relative_paths:
        (root / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (root / relative_path).write_text(text)


def read_state():
    return read_user_git_state(None, Path("runs"))


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A repository without a commit, as the working directory."""
    monkeypatch.chdir(tmp_path)
    run_git(tmp_path, "init", "--initial-branch=main")
    return tmp_path


def test_state_follows_commits_and_changes(repository):
    write_files(repository, "数据 1.csv")
    assert read_state() == GitState(None, is_dirty=True, branch="main")
    run_git(repository, "remote", "add", "origin", "https://user:secret@example.org/study")
    commit = commit_all(repository)
    assert read_state() == GitState(commit, False, "main", "https://example.org/study")
    write_files(repository, "数据 1.csv", text="edited")
    assert read_state().is_dirty


def test_worktree_has_its_own_state(repository, tmp_path_factory, monkeypatch):
    commit = commit_all(repository)
    worktree = tmp_path_factory.mktemp("worktree")
    run_git(repository, "worktree", "add", "--detach", str(worktree))
    write_files(repository, "untracked.py")
    monkeypatch.chdir(worktree)
    assert read_state() == GitState(commit, is_dirty=False)


def test_config_directory_is_used_outside_repository(repository, tmp_path_factory, monkeypatch):
    commit = commit_all(repository)
    monkeypatch.chdir(tmp_path_factory.mktemp("outside"))
    assert read_state() is None
    assert read_user_git_state(str(repository / "conf"), Path("runs")).commit == commit


def test_missing_git_is_silent_and_failing_git_warns(repository, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert read_state() is None
    assert capsys.readouterr().err == ""
    write_files(repository, ".git/index", text="damaged")
    assert read_state() is None
    assert "no commit is recorded" in capsys.readouterr().err


def test_outputs_are_not_changes(repository, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///team.db")
    write_files(repository, "runs/mlflow.db")
    commit_all(repository)
    sweep_files = ("other/renamed/sweep.json", "other/renamed/model/MLmodel", "other/comparisons/a/ranks.csv")
    store_files = ("runs/mlflow.db", "runs/mlflow.db-artifacts/a", "runs/.locks/a", "team.db-artifacts/a")
    write_files(repository, *sweep_files, *store_files, "__pycache__/plugin.pyc", text="new")
    write_files(repository, f"runs/{FRAME_DIRECTORY}/frame-0.parquet")
    assert not read_state().is_dirty
    for user_file in ("runs/notes.md", "uploads/data.csv", "other/renamed.py", "data.db", "mlflow.db.py"):
        write_files(repository, user_file)
        assert read_state().is_dirty, user_file
        (repository / user_file).unlink()


@pytest.mark.parametrize("parent", [".venv/site-packages", "."])
def test_package_in_user_repository_has_no_commit(repository, parent):
    write_files(repository, "pyproject.toml", text="[project]\nname = 'study'")
    write_files(repository / parent, "bpexp/__init__.py")
    commit_all(repository)
    assert read_package_git_state(repository / parent / "bpexp") is None


def test_package_state_comes_from_its_checkout_or_its_build(repository):
    write_files(repository, "pyproject.toml", "vendor/pyproject.toml", text="[project]\nname = 'bpexp'")
    commit = commit_all(repository)
    built_state = GitState("0" * 40, is_dirty=True)
    write_files(repository, f"site/bpexp/{BUILD_STATE_FILE_NAME}", text=json.dumps(vars(built_state)))
    assert read_package_git_state(repository / "bpexp") == GitState(commit, is_dirty=False)
    assert read_package_git_state(repository / "vendor/bpexp") is None
    assert read_package_git_state(repository / "site/bpexp") == built_state


def test_data_hash_depends_only_on_columns_and_values():
    schema = Schema("a.csv", "regression", inputs=(Column("a"), Column("b")), targets=(Column("y"),))
    dataset = Dataset(schema, x=np.array([[0.0, np.nan], [1.0, 2.0]]), y=np.array([[1.0], [2.0]]))
    same_x = np.asfortranarray([[-0.0, -np.nan], [1.0, 2.0]])
    same_dataset = replace(dataset, schema=replace(schema, name="b.xlsx"), x=same_x)
    assert compute_data_sha256(same_dataset) == compute_data_sha256(dataset)
    variants = [
        dataset,
        replace(dataset, x=dataset.x + 1e-12),
        replace(dataset, y=dataset.y[::-1]),
        replace(dataset, weights=np.ones(2)),
        replace(dataset, times=np.array(["2020-01-01", "NaT"], "datetime64[s]")),
        replace(dataset, schema=replace(schema, targets=(Column("z"),))),
    ]
    assert len(set(map(compute_data_sha256, variants))) == len(variants)


def test_methods_and_rerun_report_the_commit(repository, quick_sweep, command):
    first_commit = commit_all(repository)
    sweep = SweepDirectory(quick_sweep(*TINY_SWEEP).folder)
    lines = [str(line) for line in methods._describe_provenance(sweep.plan)]
    assert lines[0] == f"Git repository: commit {first_commit[:12]}"
    assert lines[-1].endswith(compute_data_sha256(sweep.dataset))
    assert len(command("rerun", sweep.path, "track=false")[1].splitlines()) == 1

    second_commit = commit_all(repository)
    write_files(repository, "untracked.py")
    exit_code, stdout, _ = command("rerun", sweep.path, "track=false")
    assert exit_code == 0
    assert f"{first_commit[:12]}, and is now at commit {second_commit[:12]} with uncommitted" in stdout


def test_labels_change_no_number_and_are_inherited(repository, quick_sweep, command, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "from environment")
    plain = quick_sweep(*TINY_SWEEP)
    labelled = quick_sweep(*TINY_SWEEP, "name=混凝土 a-1", "tags.study=pilot", "tags.stage=1")
    assert labelled.best.committee == plain.best.committee
    assert plain.folder.name.endswith("-sine")
    assert bpexp.load("混凝土 a-1").directory.path == labelled.folder

    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "changed")
    extended = bpexp.extend(plain, "repeats=2", "track=false")
    assert SweepDirectory(extended.folder).plan.experiment_name == "from environment"
    extended = bpexp.extend(labelled, "repeats=2", "tags.stage=2, more repeats", "track=false")
    assert command("rerun", extended.folder, "track=false")[0] == 0
    plan = bpexp.load("latest").directory.plan
    assert (plan.experiment_name, plan.tags) == ("混凝土 a-1", {"study": "pilot", "stage": "2, more repeats"})
