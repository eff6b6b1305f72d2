"""Creating, upgrading and moving the SQLite store."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from bpexp.errors import InputError
from bpexp.tracking import database
from bpexp.tracking.store import TrackingStore
from tests.tracking.helpers import (
    DESCRIPTION_TAG,
    FORMAT_1_DIRECTORY,
    IS_POSIX,
    assert_logged_once,
    execute_query,
    fetch_recommended_run,
    fetch_runs,
    list_artifact_paths,
    log_in_process,
    log_in_worker,
)

SPECIAL_CHARACTER_NAME = "我的 runs 100%20 #1 it's" + ("?x=1" if IS_POSIX else "")


@pytest.fixture
def format_1_sweep_path(tmp_path):
    """A sweep next to the store that bpexp 0.1.0 created for it, both moved from their first directory."""
    name = "20270105-210330-grades"
    sweep_path = shutil.copytree(FORMAT_1_DIRECTORY / name, tmp_path / "runs" / name)
    with closing(sqlite3.connect(sweep_path.parent / "mlflow.db")) as connection:
        connection.executescript((FORMAT_1_DIRECTORY / "mlflow.sql").read_text(encoding="utf-8"))
        connection.execute("PRAGMA journal_mode = WAL")
    return sweep_path


@pytest.fixture
def with_extra_migration(monkeypatch, tmp_path):
    """Simulate a later MLflow, whose one further migration creates the table `later`."""
    from mlflow.store.db import utils

    get_alembic_config = utils._get_alembic_config
    head_revision = utils._get_latest_schema_revision()
    script_location = get_alembic_config("").get_main_option("script_location")
    migration_directory = shutil.copytree(script_location, tmp_path / "migrations")
    (migration_directory / "versions/later.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'later', '{head_revision}'\n"
        "def upgrade(): op.execute('CREATE TABLE later (x)')"
    )
    monkeypatch.setattr(
        utils, "_get_alembic_config", lambda db_url: get_alembic_config(db_url, str(migration_directory))
    )


def assert_format_1_store_is_intact(sweep_path):
    runs = fetch_runs(sweep_path)
    assert [run.info.run_name for run in runs] == ["net.hidden=2", "net.hidden=3"]
    assert runs[0].info.run_id == "74899f9b88994afaa1e6eda3012d1f23"
    assert runs[0].info.run_id == fetch_recommended_run(sweep_path).info.run_id
    assert runs[0].data.tags[DESCRIPTION_TAG] == "Check batch 7 again. 请复查第 7 批。"
    assert runs[0].data.metrics["test_accuracy"] == pytest.approx(0.833, abs=0.001)
    assert runs[0].info.artifact_uri.startswith(sweep_path.parent.as_uri())


def test_format_1_store_opens_with_user_note(format_1_sweep_path):
    log_in_process(format_1_sweep_path)
    assert_format_1_store_is_intact(format_1_sweep_path)
    assert execute_query(format_1_sweep_path.parent, "PRAGMA journal_mode") == [("delete",)]
    run = fetch_recommended_run(format_1_sweep_path)
    assert list_artifact_paths(format_1_sweep_path, run) == ["model", "summary.json", "trials.csv"]
    assert len(run.outputs.model_outputs) == 1


def test_managed_store_is_upgraded_after_backup(format_1_sweep_path, with_extra_migration):
    output_directory = format_1_sweep_path.parent
    log_in_process(format_1_sweep_path)
    assert_format_1_store_is_intact(format_1_sweep_path)
    assert execute_query(output_directory, "SELECT count(*) FROM later") == [(0,)]
    (backup_path,) = output_directory.glob("mlflow.db.backup-*")
    with closing(sqlite3.connect(backup_path)) as connection:
        backup_sql = "\n".join(connection.iterdump())
    assert "Check batch 7 again" in backup_sql
    assert "TABLE later" not in backup_sql


def test_unmanaged_store_is_not_upgraded(format_1_sweep_path, with_extra_migration, monkeypatch):
    output_directory = format_1_sweep_path.parent
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database.format_sqlite_uri(output_directory / "mlflow.db"))
    with pytest.raises(InputError, match='mlflow db upgrade "sqlite:///'):
        log_in_process(format_1_sweep_path)
    assert not list(output_directory.glob("*backup*"))


def test_newer_store_is_rejected_in_every_language(format_1_sweep_path):
    database_path = format_1_sweep_path.parent / "mlflow.db"
    with closing(sqlite3.connect(database_path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'latest'")
    with pytest.raises(InputError, match="pip install -U mlflow") as raised:
        log_in_process(format_1_sweep_path)
    (message,) = raised.value.args
    assert message.arguments["path"] == database_path
    assert not list(database_path.parent.glob("*backup*"))

    worker_failure = log_in_worker(format_1_sweep_path)
    assert worker_failure.render_all() == message.render_all()
    assert worker_failure.render("zh") != worker_failure.render("en")


@pytest.mark.slow
def test_moved_store_keeps_artifacts_and_notes(sweep_path, add_sweep, tmp_path):
    log_in_process(sweep_path)
    add_sweep("unlogged")
    run_id = fetch_recommended_run(sweep_path).info.run_id
    with TrackingStore(sweep_path.parent) as store:
        store.client.set_tag(run_id, DESCRIPTION_TAG, "keep this")
        store.client.log_text(run_id, "text", "model/user.txt")
    output_directory = sweep_path.parent
    for name in (SPECIAL_CHARACTER_NAME, "plain"):
        output_directory = output_directory.rename(tmp_path / name)
        log_in_process(output_directory / "unlogged")
        assert_logged_once(output_directory / "unlogged")
        moved_path = output_directory / "sweep"
        assert_logged_once(moved_path)
        run = fetch_recommended_run(moved_path)
        assert run.data.tags[DESCRIPTION_TAG] == "keep this"
        assert "model/user.txt" in list_artifact_paths(moved_path, run, "model")
        assert {path.name for path in tmp_path.iterdir()} == {"current", name}


@pytest.mark.slow
def test_copied_store_does_not_write_to_original(sweep_path, tmp_path):
    log_in_process(sweep_path)
    copy_directory = shutil.copytree(sweep_path.parent, tmp_path / SPECIAL_CHARACTER_NAME)
    (copy_directory / "sweep" / "report.html").write_text("new")
    # A new process is needed, because MLflow caches each run's artifact location.
    assert log_in_worker(copy_directory / "sweep") is None
    (copied_report,) = (copy_directory / "mlflow.db-artifacts").rglob("report.html")
    (original_report,) = (sweep_path.parent / "mlflow.db-artifacts").rglob("report.html")
    assert copied_report.read_bytes() == b"new"
    assert original_report.read_bytes() != b"new"


def test_tracking_uri_overrides_default_store(sweep_path, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///../shared/all.db")
    log_in_process(sweep_path)
    assert_logged_once(sweep_path)
    assert (tmp_path / "shared" / "all.db").is_file()
    assert not (sweep_path.parent / "mlflow.db").exists()


@pytest.mark.slow
def test_creation_is_atomic_and_ignores_corrupt_cache(sweep_path, tmp_path, monkeypatch):
    def write_partial_database(path):
        path.write_bytes(b"partial")
        raise OSError("No space left on device")

    output_directory = sweep_path.parent
    monkeypatch.setattr(database, "user_cache_path", lambda _: tmp_path / "cache")
    with pytest.raises(OSError, match="No space"):
        database.create_database_if_missing(output_directory / "mlflow.db", write_partial_database)
    assert [path.name for path in output_directory.iterdir()] == ["sweep"]

    log_in_process(sweep_path)
    (cached_path,) = (tmp_path / "cache").iterdir()
    cached_path.write_bytes(cached_path.read_bytes()[:200_000])
    (output_directory / "mlflow.db").unlink()
    log_in_process(sweep_path)
    assert_logged_once(sweep_path)
    assert execute_query(output_directory, "PRAGMA integrity_check") == [("ok",)]
