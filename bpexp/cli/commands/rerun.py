"""`bpexp rerun`."""

from bpexp.cli.command import EXECUTION_SETTING_KEYS, define_command
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_run_argument
from bpexp.common.log import get_logger
from bpexp.i18n import translate

logger = get_logger(__name__)


@define_command(
    "rerun",
    summary=translate("Train a sweep again, and compare the results."),
    description=translate(
        "It needs only the sweep's directory, and saves the rerun in a new one. The exit code is 1 if any "
        "result differs. latest means every sweep of the last command."
    ),
    examples=["rerun latest"],
    setting_keys=EXECUTION_SETTING_KEYS,
)
@add_run_argument
def run_rerun_command(invocation: Invocation, run: str) -> ExitCode:
    from bpexp.storage.lookup import list_sweeps_in_batch
    from bpexp.storage.provenance import describe_provenance_changes

    requested_sweep, _ = invocation.resolve_run(run)
    originals = list_sweeps_in_batch(requested_sweep) if run == "latest" else [requested_sweep]
    reruns = invocation.pipeline.rerun_sweeps(originals, invocation.options)
    from bpexp.sweeps.execution.rerun import compare_with_rerun

    exit_code = ExitCode.SUCCESS
    for original, rerun in zip(originals, reruns, strict=True):
        is_identical, description = compare_with_rerun(original, rerun)
        logger.info(translate("The rerun is saved in {path}", path=rerun.display_path))
        changes = describe_provenance_changes(original.plan.provenance, rerun.plan.provenance)
        print(description, *changes, sep="\n")
        if not is_identical:
            exit_code = ExitCode.FAILURE
    return exit_code
