"""What the commands that train print when they finish."""

import math
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bpexp.cli.invocation import ExitCode
from bpexp.common.log import get_logger
from bpexp.common.quoting import format_command_line
from bpexp.i18n import get_language, translate
from bpexp.tracking.environment import DATABASE_FILE_NAME, get_configured_tracking_uri

if TYPE_CHECKING:
    from bpexp.comparison.sweep_comparison import SweepComparison
    from bpexp.storage.sweep_directory import SweepDirectory

logger = get_logger(__name__)


def print_results(sweep: SweepDirectory) -> None:
    """Print the leaderboard and the verdict."""
    from bpexp.report.terminal import format_sweep_results

    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
    with suppress(BrokenPipeError):  # the report must still be written if `head` has exited
        print(f"\n{format_sweep_results(sweep, width)}", flush=True)


def report_sweep_outcomes(sweeps: Sequence[SweepDirectory], are_results_printed: bool = False) -> ExitCode:
    """Print one sweep's results, or a few lines on each of several and then their comparison.

    The exit code is `FAILURE` if any configuration failed.
    """
    if len(sweeps) == 1:
        if not are_results_printed:
            print_results(sweeps[0])
        _log_output_locations(sweeps[0])
        _log_retry_command(sweeps[0])
    else:
        from bpexp.comparison.sweep_comparison import SweepComparison

        for sweep in sweeps:
            _print_recommendation(sweep)
            _log_retry_command(sweep)
        report_comparison(SweepComparison(sweeps), output_directory=sweeps[0].path.parent)
    has_failures = any(sweep.load_summary().failure_messages for sweep in sweeps)
    return ExitCode.FAILURE if has_failures else ExitCode.SUCCESS


def report_comparison(
    comparison: SweepComparison, output_directory: Path, style_path: Path | None = None
) -> None:
    """Write the comparison's report in `output_directory`, and print its table and verdict."""
    from bpexp.comparison.report import format_comparison_text, write_comparison_report

    report_path = write_comparison_report(comparison, output_directory, get_language(), style_path)
    logger.info("")
    logger.info(translate("Comparison {url}", url=report_path.as_uri()))
    print(f"\n{format_comparison_text(comparison)}", flush=True)


def _log_output_locations(sweep: SweepDirectory) -> None:
    """Log the directory, the report and the dashboard's command. The labels are padded to one width."""
    from bpexp.storage.schema import SweepFile

    logger.info("")
    logger.info(translate("Saved in   {path}", path=sweep.display_path))
    report_url = (sweep.path / SweepFile.REPORT).as_uri()
    logger.info(translate("Report     {url}", url=report_url))
    if (sweep.path.parent / DATABASE_FILE_NAME).is_file() or get_configured_tracking_uri():
        command = format_command_line(["ui", *sweep.output_arguments])
        logger.info(translate("Dashboard  {command}", command=command))


def _log_retry_command(sweep: SweepDirectory) -> None:
    if sweep.load_summary().failure_messages:
        logger.warning(
            translate(
                "To try the failed configurations again: {command}", command=sweep.format_command("resume")
            )
        )


def _print_recommendation(sweep: SweepDirectory) -> None:
    summary = sweep.load_summary()
    heading = translate("{data}, in {path}", data=sweep.schema.name, path=sweep.display_path)
    lines = str(summary.recommendation).splitlines()
    lines += [str(translate("Note: {text}", text=warning)) for warning in summary.warnings]
    print(f"\n{heading}", *lines, sep="\n  ", flush=True)
