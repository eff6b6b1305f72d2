"""`bpexp ui`."""

import os
import socket
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from bpexp.cli.command import define_command
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.listener import add_port_option, get_listener_url, install_stop_handlers, open_listener
from bpexp.common.log import get_logger
from bpexp.errors import InputError, SweepError
from bpexp.i18n import translate
from bpexp.tracking.environment import (
    DATABASE_FILE_NAME,
    configure_mlflow,
    describe_root_cause,
    get_configured_tracking_uri,
    strip_credentials,
)

if TYPE_CHECKING:
    from bpexp.tracking.store import TrackingStore

logger = get_logger(__name__)

DEFAULT_PORT = 5000
_SYNC_INTERVAL_SECONDS = 0.5


@define_command(
    "ui",
    summary=translate("Serve the MLflow dashboard, opened on the loss curves."),
    description=translate(
        "It prints a link, and serves on 127.0.0.1 until Ctrl-C. If MLFLOW_TRACKING_URI names a server, it "
        "only prints the link."
    ),
    examples=["ui", "ui --port 5050 out=results"],
)
@add_port_option(DEFAULT_PORT)
def run_ui_command(invocation: Invocation, port: int | None) -> ExitCode:
    output_directory = invocation.options.output_directory
    configure_mlflow()
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")  # MLflow logs an error for each artifact viewed
    install_stop_handlers()
    try:
        if (get_configured_tracking_uri() or "").startswith(("http://", "https://")):
            _print_remote_url(output_directory)
            return ExitCode.SUCCESS
        with open_listener(port, DEFAULT_PORT) as listener:
            _serve_dashboard(output_directory, listener)
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED


def _print_remote_url(output_directory: Path) -> None:
    """Print the URL of the latest sweep on the configured tracking server."""
    from bpexp.storage.lookup import list_sweep_directories
    from bpexp.tracking.experiments import find_dashboard_url
    from bpexp.tracking.mlflow_internals import build_experiment_url
    from bpexp.tracking.store import TrackingStore

    store = TrackingStore(output_directory)
    server_url = strip_credentials(store.uri)
    url = build_experiment_url(server_url)
    try:
        with store:
            sweeps = list_sweep_directories(output_directory)
            url = find_dashboard_url(store.client, sweeps, server_url, is_customised=False)
    except Exception as error:
        logger.warning(
            translate("The tracking server does not respond: {reason}", reason=describe_root_cause(error))
        )
    print(url)


def _serve_dashboard(output_directory: Path, listener: socket.socket) -> NoReturn:
    """Serve until a signal arrives, and meanwhile log every sweep that appears or changes."""
    from bpexp.storage.lookup import list_sweep_directories

    sweeps = list_sweep_directories(output_directory)
    if not (sweeps or get_configured_tracking_uri() or (output_directory / DATABASE_FILE_NAME).is_file()):
        raise InputError(
            translate(
                "{directory} holds no sweep. Run one first, or name their directory with out=DIR.",
                directory=output_directory,
            )
        )
    logger.info(translate("Starting the dashboard..."))
    from bpexp.tracking.dashboard import StoreSynchroniser, start_server
    from bpexp.tracking.experiments import find_dashboard_url

    with ExitStack() as resources:
        store = _open_database_store(output_directory, resources)
        synchroniser = StoreSynchroniser(store)
        synchroniser.sync_sweeps(sweeps)
        url = find_dashboard_url(store.client, sweeps, get_listener_url(listener), is_customised=True)
        server_thread = start_server(store, listener)
        print(url, flush=True)
        logger.info(translate("Open that link in a browser. Ctrl-C stops the dashboard."))
        while server_thread.is_alive():
            time.sleep(_SYNC_INTERVAL_SECONDS)
            synchroniser.sync_sweeps(list_sweep_directories(output_directory))
    raise SweepError(translate("The dashboard's server stopped."))


def _open_database_store(output_directory: Path, resources: ExitStack) -> TrackingStore:
    """Return the open store, which `resources` closes."""
    from bpexp.tracking.store import TrackingStore

    try:
        store = TrackingStore(output_directory)
        if store.is_database:
            return resources.enter_context(store)
    except Exception as error:  # MLflow does not wrap the errors of its database drivers
        raise _build_store_error(error, output_directory) from None
    raise InputError(translate("ui needs MLFLOW_TRACKING_URI unset, or a database or an http(s):// address."))


def _build_store_error(error: Exception, output_directory: Path) -> SweepError:
    import sqlite3

    reason = describe_root_cause(error)
    is_corrupt = type(error) is sqlite3.DatabaseError  # a locked database raises a subclass
    if is_corrupt and not get_configured_tracking_uri():
        reason = translate(
            "{reason}. Move {path} away, and ui builds a new one, without your notes.",
            reason=reason,
            path=output_directory / DATABASE_FILE_NAME,
        )
    return SweepError(translate("The dashboard's store cannot be opened: {reason}", reason=reason))
