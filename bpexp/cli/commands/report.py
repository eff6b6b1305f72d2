"""`bpexp report`."""

from pathlib import Path

from bpexp.cli.command import define_command, report_command_progress
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_option, add_run_argument
from bpexp.i18n import get_language, translate


@define_command(
    "report",
    summary=translate("Write report.html again, with PDF figures."),
    description=translate("The sweep remembers --lang and --style, and uses them until you pass others."),
    examples=["report latest --lang zh --style journal.mplstyle"],
)
@add_run_argument
@add_option(
    "--style",
    "style_path",
    type=Path,
    metavar="FILE.mplstyle",
    description=translate("a journal's matplotlib style; --style default resets it"),
)
def run_report_command(invocation: Invocation, run: str, style_path: Path | None) -> ExitCode:
    from bpexp.report import write_report

    sweep, _ = invocation.resolve_run(run, use_report_language=True)
    sweep.require_writable()
    with report_command_progress("report"):
        report_path = write_report(sweep, get_language(), style=style_path, pdf=True)
    print(report_path.as_uri())
    return ExitCode.SUCCESS
