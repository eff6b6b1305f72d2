"""The tracking store: `mlflow.db` in the output directory, or whatever MLFLOW_TRACKING_URI names.

Call `configure_mlflow` before importing this module, or any other that imports MLflow.
"""

import sqlite3
from pathlib import Path
from typing import Self

from mlflow import MlflowClient
from sqlalchemy import Connection, Engine, event, make_url

from bpexp.tracking import database
from bpexp.tracking.environment import DATABASE_FILE_NAME, get_configured_tracking_uri

_DATABASE_SCHEMES = ("sqlite", "postgresql", "mysql", "mssql")


class TrackingStore:
    """A context manager that provides `client`. Entering it creates, upgrades and repairs a SQLite store."""

    client: MlflowClient

    def __init__(self, output_directory: Path) -> None:
        self.output_directory = output_directory.resolve()
        default_path = self.output_directory / DATABASE_FILE_NAME
        configured_uri = get_configured_tracking_uri()
        self.uri = configured_uri or database.format_sqlite_uri(default_path)
        self.is_database = self.uri.startswith(_DATABASE_SCHEMES)
        self.database_path = _parse_sqlite_path(self.uri)
        # A server chooses its artifact location. For a database, MLflow's default would be ./mlruns.
        self.artifact_directory: Path | None = None
        if self.is_database:
            self.artifact_directory = database.get_artifact_directory(self.database_path or default_path)
        self.is_default = configured_uri is None  # bpexp manages it, and it lies beside the data
        self._is_creating_tables = False
        self._engines: set[Engine] = set()

    def __enter__(self) -> Self:
        event.listen(Engine, "engine_connect", self._register_engine)
        event.listen(Engine, "connect", self._configure_connection)
        try:
            if self.database_path:
                database.create_database_if_missing(self.database_path, self._create_tables)
                database.upgrade_database(self.database_path, is_managed=self.is_default)
            self.client = MlflowClient(self.uri)
            if self.database_path:
                database.update_artifact_locations(self.database_path)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        event.remove(Engine, "engine_connect", self._register_engine)
        event.remove(Engine, "connect", self._configure_connection)
        self._close_connections()

    def _create_tables(self, database_path: Path) -> None:
        self._is_creating_tables = True
        try:
            MlflowClient(database.format_sqlite_uri(database_path))
        finally:
            self._is_creating_tables = False
            self._close_connections()

    def _configure_connection(self, connection: object, _connection_record: object) -> None:
        """Relax SQLite's durability. By default every commit waits for the disk, which can dominate."""
        if not isinstance(connection, sqlite3.Connection):
            return
        if self._is_creating_tables:
            connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        elif self.is_default:
            connection.execute("PRAGMA synchronous = NORMAL")

    def _register_engine(self, connection: Connection) -> None:
        if self.database_path and connection.engine.name == "sqlite":
            self._engines.add(connection.engine)

    def _close_connections(self) -> None:
        """Close MLflow's connections. MLflow never does, and Windows locks an open file."""
        while self._engines:
            self._engines.pop().dispose()


def _parse_sqlite_path(uri: str) -> Path | None:
    """Return the absolute path of the SQLite file that `uri` names, or None for any other store."""
    if not uri.startswith("sqlite"):
        return None
    name = make_url(uri).database
    return Path(name).resolve() if name and name != ":memory:" else None
