"""The library's loggers. By default, records of level INFO and above go to stderr as plain lines."""

import logging
import sys


class _StderrHandler(logging.Handler):
    """Writes to the current `sys.stderr`, which notebooks and progress bars replace."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def get_logger(module_name: str) -> logging.Logger:
    """Return the logger of a bpexp module. Pass it a `Message`, which renders in the active language."""
    return logging.getLogger(module_name)


_root_logger = logging.getLogger("bpexp")
_root_logger.addHandler(_StderrHandler())
_root_logger.propagate = False  # or an application's root handler would print each line again
if _root_logger.level == logging.NOTSET:
    _root_logger.setLevel(logging.INFO)
