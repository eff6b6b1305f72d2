"""`bpexp explain`."""

from bpexp.cli.command import define_command, report_command_progress
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_run_argument
from bpexp.i18n import get_language, translate


@define_command(
    "explain",
    summary=translate("Show how each input affects the prediction."),
    description=translate(
        "It prints a line for each input, and adds the feature effects to the report. Without --lang, it "
        "uses the report's language."
    ),
    examples=["explain latest"],
)
@add_run_argument
def run_explain_command(invocation: Invocation, run: str) -> ExitCode:
    from bpexp.evaluation.diagnostics import ModelDiagnostics
    from bpexp.inspection.explanation import explain_model
    from bpexp.report import write_report
    from bpexp.sweeps.configuration_model import load_sweep_model

    sweep, configuration_index = invocation.resolve_run(run, use_report_language=True)
    sweep.require_writable()
    with report_command_progress("explain"):
        sweep_model = load_sweep_model(sweep, configuration_index)
        explanation = explain_model(ModelDiagnostics(sweep_model))
        # The report describes only the sweep's final model.
        report_explanation = explanation if sweep_model.is_final_model else None
        report_path = write_report(sweep, get_language(), explanation=report_explanation)
    print(*explanation.describe_effects(), report_path.as_uri(), sep="\n")
    return ExitCode.SUCCESS
