"""The store's SQLite file: atomic creation, schema upgrades, and repair after it is moved.

The file uses SQLite's rollback journal, because WAL mode does not work on a network drive.
"""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from filelock import FileLock
from platformdirs import user_cache_path
from sqlalchemy import URL, NullPool, create_engine

from bpexp.common.files import rename_with_retry, write_atomically
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.tracking import mlflow_internals


def format_sqlite_uri(database_path: Path) -> str:
    """Return the SQLAlchemy URI of `database_path`, with `?` and `%` escaped."""
    return URL.create("sqlite", database=database_path.as_posix()).render_as_string()


def get_artifact_directory(database_path: Path) -> Path:
    return database_path.with_name(f"{database_path.name}-artifacts")


def create_file_lock(output_directory: Path, name: str) -> FileLock:
    """Return an inter-process lock, which the operating system releases if its holder dies."""
    lock_directory = output_directory / ".locks"
    lock_directory.mkdir(parents=True, exist_ok=True)
    return FileLock(lock_directory / name)


def create_database_if_missing(database_path: Path, create_tables: Callable[[Path], None]) -> None:
    """Create a blank MLflow database atomically. `create_tables` initialises the file passed to it."""
    if _is_nonempty_file(database_path):
        return
    directory = database_path.parent
    directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(
        dir=directory, prefix=".draft-", ignore_cleanup_errors=True
    ) as temporary_directory:
        temporary_path = Path(temporary_directory) / database_path.name
        _write_blank_database(temporary_path, create_tables)
        with closing(sqlite3.connect(temporary_path, isolation_level=None)) as connection:
            mlflow_internals.set_default_artifact_location(connection, get_artifact_directory(database_path))
        with create_file_lock(directory, database_path.name):
            if not _is_nonempty_file(database_path):
                # SQLite would replay the journal of a deleted database into the new one.
                for suffix in ("-wal", "-shm", "-journal"):
                    database_path.with_name(database_path.name + suffix).unlink(missing_ok=True)
                rename_with_retry(temporary_path, database_path)


def _is_nonempty_file(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _write_blank_database(path: Path, create_tables: Callable[[Path], None]) -> None:
    """Write a blank database, from the user's cache if possible: MLflow takes over a second to create one."""
    cached_path = user_cache_path("bpexp") / f"blank-mlflow-{version('mlflow')}.db"
    if _try_copy_blank_database(cached_path, path):
        return
    create_tables(path)
    with suppress(OSError):
        cached_path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(cached_path) as temporary_path:
            shutil.copyfile(path, temporary_path)


def _try_copy_blank_database(source: Path, destination: Path) -> bool:
    """Copy `source` and return True, unless it is missing or corrupt."""
    with suppress(OSError, sqlite3.Error):
        shutil.copyfile(source, destination)
        with closing(sqlite3.connect(destination)) as connection:
            if mlflow_internals.is_blank_database(connection):
                return True
    destination.unlink(missing_ok=True)
    return False


def upgrade_database(database_path: Path, is_managed: bool) -> None:
    """Migrate the database to the installed MLflow's schema, after a backup.

    A database that bpexp does not manage is never migrated, because others may use it with an older MLflow.
    A file that cannot be opened fails here at once, whereas MLflow would retry for 100 seconds.
    """
    with closing(sqlite3.connect(database_path)) as connection:
        revision = mlflow_internals.read_schema_revision(connection)
        if is_managed:
            _disable_write_ahead_log(connection)
    known_revisions = mlflow_internals.list_schema_revisions()
    if revision in (None, known_revisions[0]):
        return
    if revision not in known_revisions:
        raise InputError(
            translate(
                "{path} was written by a newer MLflow. Run: python -m pip install -U mlflow",
                path=database_path,
            )
        )
    if not is_managed:
        raise InputError(
            translate(
                'The database is for an older MLflow. Copy it, then run: mlflow db upgrade "{uri}"',
                uri=format_sqlite_uri(database_path),
            )
        )
    with (
        create_file_lock(database_path.parent, database_path.name),
        closing(sqlite3.connect(database_path)) as connection,
    ):
        if mlflow_internals.read_schema_revision(connection) == revision:  # else another process migrated it
            backup_path = database_path.with_name(f"{database_path.name}.backup-{revision}")
            _migrate_with_backup(connection, backup_path)


def _disable_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Switch a database out of WAL mode, in which bpexp 0.1.0 created it."""
    if connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
        with suppress(sqlite3.OperationalError):  # another process has it open; the next call tries again
            connection.execute("PRAGMA journal_mode = DELETE")


def _migrate_with_backup(connection: sqlite3.Connection, backup_path: Path) -> None:
    """Migrate a copy and write it back in one transaction: MLflow's migrations must not be interrupted."""
    with write_atomically(backup_path) as temporary_path, closing(sqlite3.connect(temporary_path)) as backup:
        connection.backup(backup)
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        copy_path = shutil.copyfile(backup_path, Path(temporary_directory) / "migrated.db")
        mlflow_internals.migrate_schema(create_engine(format_sqlite_uri(copy_path), poolclass=NullPool))
        with closing(sqlite3.connect(copy_path)) as migrated:
            migrated.backup(connection)


def update_artifact_locations(database_path: Path) -> None:
    """Point the stored artifact URIs at the artifact directory that is now next to `database_path`."""
    artifact_directory = get_artifact_directory(database_path)
    current_prefix = f"{artifact_directory.as_uri()}/"
    directory_segment = f"/{quote(artifact_directory.name)}/"
    with closing(sqlite3.connect(database_path)) as connection, connection:
        stored_prefixes = {
            location.rpartition(directory_segment)[0] + directory_segment
            for location in mlflow_internals.list_local_artifact_locations(connection)
            if directory_segment in location
        }
        for old_prefix in stored_prefixes - {current_prefix}:
            mlflow_internals.replace_artifact_uri_prefix(connection, old_prefix, current_prefix)
