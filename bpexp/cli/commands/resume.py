"""`bpexp resume`."""

from bpexp.cli.command import EXECUTION_SETTING_KEYS, define_command
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_run_argument
from bpexp.cli.sweep_output import report_sweep_outcomes
from bpexp.i18n import translate


@define_command(
    "resume",
    summary=translate("Finish a sweep that was stopped."),
    description=translate(
        "It verifies every file, trains the missing, failed and damaged configurations, rebuilds missing "
        "and damaged output files, and logs what MLflow lacks. It also finishes the other "
        "sweeps of the same command."
    ),
    examples=["resume latest jobs=2"],
    setting_keys=EXECUTION_SETTING_KEYS,
)
@add_run_argument
def run_resume_command(invocation: Invocation, run: str) -> ExitCode:
    from bpexp.storage.lookup import list_sweeps_in_batch

    requested_sweep, _ = invocation.resolve_run(run)
    batch = list_sweeps_in_batch(requested_sweep)
    for sweep in batch:
        if sweep.path == requested_sweep.path or not sweep.is_finalised:
            invocation.pipeline.resume_sweep(sweep, invocation.options)
    return report_sweep_outcomes(batch)
