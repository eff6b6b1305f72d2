"""`bpexp compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bpexp.cli.command import define_command, report_command_progress
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_argument, add_option, add_output_option
from bpexp.cli.sweep_output import report_comparison
from bpexp.i18n import translate

if TYPE_CHECKING:
    from bpexp.comparison.sweep_comparison import SweepComparison


@define_command(
    "compare",
    summary=translate("Compare the results of several sweeps."),
    description=translate(
        "It ranks the candidates over several data sets, or compares two sweeps of one data set pair by "
        "pair, and writes a report."
    ),
    examples=["compare latest -o ranks.tex", "compare runs/FIRST runs/SECOND"],
)
@add_argument(
    "runs",
    nargs=-1,
    required=True,
    metavar="RUN...",
    description=translate("the sweeps; latest is all those of the last command"),
)
@add_output_option("OUT.csv|xlsx|tex", translate("also write the table to this file"))
@add_option(
    "--style",
    "style_path",
    type=Path,
    metavar="FILE.mplstyle",
    description=translate("a journal's matplotlib style"),
)
def run_compare_command(
    invocation: Invocation, runs: Sequence[str], output_path: Path | None, style_path: Path | None
) -> ExitCode:
    from bpexp.api import open_sweeps
    from bpexp.comparison.sweep_comparison import SweepComparison
    from bpexp.io.writers.tables import TABLE_SUFFIXES
    from bpexp.storage.output_path import validate_output_path

    output_directory = invocation.options.output_directory
    with report_command_progress("compare"):
        sweeps = open_sweeps(runs, output_directory)
        if output_path:
            for sweep in sweeps:
                validate_output_path(output_path, (*TABLE_SUFFIXES, ".tex"), sweep, style_path)
        comparison = SweepComparison(sweeps)
        if output_path:
            _write_rank_table(comparison, output_path)
        report_comparison(comparison, output_directory, style_path)
    return ExitCode.SUCCESS


def _write_rank_table(comparison: SweepComparison, output_path: Path) -> None:
    from bpexp.comparison.latex import render_latex_table
    from bpexp.io.writers.destination import write_output_atomically
    from bpexp.io.writers.tables import write_table

    if output_path.suffix.lower() == ".tex":
        with write_output_atomically(output_path) as temporary_path:
            temporary_path.write_bytes(render_latex_table(comparison).encode())
    else:
        write_table(comparison.build_rank_columns(), output_path)
