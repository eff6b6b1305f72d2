"""`bpexp extend`."""

from collections.abc import Sequence
from pathlib import Path

from bpexp.cli.command import EXECUTION_SETTING_KEYS, define_command
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_argument, add_config_directory_option, add_run_argument
from bpexp.cli.sweep_output import report_sweep_outcomes
from bpexp.i18n import translate


@define_command(
    "extend",
    summary=translate("Add values or repeats to a sweep."),
    description=translate(
        "The result is a new sweep, which reuses the finished trainings. The original is not changed."
    ),
    examples=["extend latest net.hidden=48,64 repeats=20"],
    setting_keys=EXECUTION_SETTING_KEYS,
)
@add_run_argument
@add_argument(
    "overrides",
    nargs=-1,
    metavar="[KEY=VALUE]...",
    description=translate("the values to add; repeats and trials are new totals"),
)
@add_config_directory_option
def run_extend_command(
    invocation: Invocation, run: str, overrides: Sequence[str], config_directory: Path | None
) -> ExitCode:
    from bpexp.api import open_sweeps

    originals = open_sweeps([run], invocation.options.output_directory)
    sweeps = invocation.pipeline.extend_sweeps(originals, overrides, invocation.options, config_directory)
    return report_sweep_outcomes(sweeps)
