"""The entry points, and the conversion of errors to messages and exit codes."""

import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NoReturn

from bpexp.cli.dispatch import dispatch_command
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.process_setup import configure_process
from bpexp.common.log import get_logger
from bpexp.errors import InputError, SweepError
from bpexp.i18n import Translatable, translate

logger = get_logger(__name__)


def run() -> NoReturn:
    """Configure the process, run the command in `sys.argv`, and exit."""
    configure_process()
    exit_process(main(sys.argv[1:]))


def exit_process(exit_code: int) -> NoReturn:
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # Everything is on disk. A normal exit would wait for threads that are running compiled code.
        os._exit(exit_code)


def main(argv: Sequence[str], invocation: Invocation | None = None) -> int:
    """Run the command in `argv`, which excludes the program's name, and return its exit code."""
    invocation = invocation or Invocation()
    with closing(invocation):
        try:
            exit_code = dispatch_command(argv, invocation)
            with suppress(BrokenPipeError):
                sys.stdout.flush()  # a full disk may raise only here
            return int(exit_code)
        except (Exception, KeyboardInterrupt) as error:
            return int(_report_error(error, invocation))


def _report_error(error: BaseException, invocation: Invocation) -> ExitCode:
    """Log `error`, with the command that resumes an unfinished sweep, and return the exit code."""
    exit_code = ExitCode.FAILURE
    match error:
        case InputError():
            _log_error(error)
            return ExitCode.INVALID_INPUT
        case BrokenPipeError():  # the reader of stdout, such as `head`, has exited
            return ExitCode.SUCCESS
        case KeyboardInterrupt():
            invocation.pipeline.close()
            logger.error(translate("Interrupted."))
            exit_code = ExitCode.INTERRUPTED
        case MemoryError() if not str(error):
            _log_error(translate("out of memory"))
        case OSError() if error.strerror:
            _log_error(_describe_os_error(error))
        case SweepError() | OSError() | MemoryError():
            _log_error(error)
        case _:
            traceback.print_exception(error)
    if sweep := invocation.pipeline.directory:
        logger.info(
            translate(
                "Finished configurations are saved. To continue: {command}",
                command=sweep.format_command("resume"),
            )
        )
    return exit_code


def _describe_os_error(error: OSError) -> Translatable:
    """Return the file and the reason, without the error's number, and the remedy if the disk is at fault."""
    from bpexp.common.files import suggest_disk_remedy  # it imports NumPy, which --help does not need

    if disk_remedy := suggest_disk_remedy(error):
        return translate(
            "Cannot write {path}: {reason}. {advice}",
            path=error.filename or translate("the output"),
            reason=error.strerror,
            advice=disk_remedy,
        )
    if error.filename:
        return translate("Cannot access {path}: {reason}.", path=error.filename, reason=error.strerror)
    return str(error.strerror)


def _log_error(reason: object) -> None:
    logger.error(translate("Error: {reason}", reason=reason))
