"""MLflow's environment variables, and one-line descriptions of its errors."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from bpexp.i18n import LANGUAGES, Language, Message, RenderedMessage

DATABASE_FILE_NAME = "mlflow.db"

_REQUEST_TIMEOUT_VARIABLE = "MLFLOW_HTTP_REQUEST_TIMEOUT"
_MAX_ERROR_LENGTH = 600


def configure_mlflow() -> None:
    """Disable MLflow's telemetry and shorten its retries. Call this before importing MLflow."""
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # By default, MLflow retries an unreachable server for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault(_REQUEST_TIMEOUT_VARIABLE, "10")


@contextmanager
def extend_request_timeout(extra_seconds: int) -> Iterator[None]:
    """Add `extra_seconds` to MLflow's HTTP timeout until the block ends."""
    previous_timeout = os.environ[_REQUEST_TIMEOUT_VARIABLE]
    os.environ[_REQUEST_TIMEOUT_VARIABLE] = str(int(previous_timeout) + extra_seconds)
    try:
        yield
    finally:
        os.environ[_REQUEST_TIMEOUT_VARIABLE] = previous_timeout


def get_configured_tracking_uri() -> str | None:
    """Return MLFLOW_TRACKING_URI, or None if it is unset or empty."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def strip_credentials(text: str) -> str:
    """Remove `user:password@` from every URI in `text`."""
    return re.sub(r"://[^/\s]*@", "://", text)


def get_error_code(error: Exception) -> str | None:
    """Return the code of an `MlflowException`, or None for another error. This does not import MLflow."""
    return getattr(error, "error_code", None)


def describe_root_cause(error: BaseException) -> Message:
    """Return the first line of the innermost cause of `error`, after the tracking URI if one is configured.

    The outer errors quote entire SQL statements and HTTP requests. A library's text is not translated.
    """
    while cause := _get_cause(error):
        error = cause
    return RenderedMessage({language: _format_error_line(error, language) for language in LANGUAGES})


def _get_cause(error: BaseException) -> BaseException | None:
    if error.__suppress_context__:
        return error.__cause__
    return error.__cause__ or error.__context__


def _format_error_line(error: BaseException, language: Language) -> str:
    match error.args:
        case [Message() as message]:
            text = message.render(language)
        case _:
            text = str(error)
    line = (text.strip() or type(error).__name__).splitlines()[0]
    if tracking_uri := get_configured_tracking_uri():
        line = f"{tracking_uri}: {line}"
    return strip_credentials(line)[:_MAX_ERROR_LENGTH]
