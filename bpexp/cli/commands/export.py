"""`bpexp export`."""

from pathlib import Path
from typing import TYPE_CHECKING

from bpexp.cli.command import define_command, report_command_progress
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_output_option, add_run_argument, add_single_option
from bpexp.common.log import get_logger
from bpexp.i18n import get_language, translate

if TYPE_CHECKING:
    from bpexp.evaluation.sweep_model import SweepModel

logger = get_logger(__name__)


@define_command(
    "export",
    summary=translate("Write the model in a form that needs no bpexp."),
    description=translate(
        "The output's suffix selects Python, MATLAB, an Excel workbook, LaTeX equations or a web page."
    ),
    examples=["export latest -o model.xlsx", "export latest -o model.tex --single"],
)
@add_run_argument
@add_output_option("OUT.py|m|xlsx|tex|html", translate("the file to write"), required=True)
@add_single_option
def run_export_command(invocation: Invocation, run: str, output_path: Path, single: bool) -> ExitCode:
    with report_command_progress("export"):
        write_exported_model(invocation.load_model(run), output_path, single)
    return ExitCode.SUCCESS


def write_exported_model(sweep_model: SweepModel, output_path: Path, single: bool) -> None:
    """Export the ensemble, or with `single` its best network, and print what was written."""
    from bpexp.evaluation.diagnostics import ModelDiagnostics
    from bpexp.export.exporter import export_model

    model = sweep_model.ensemble.select_best_network() if single else sweep_model.ensemble
    description, advice = export_model(ModelDiagnostics(sweep_model, model), output_path, get_language())
    if advice:
        logger.info(advice)
    print(translate("Wrote {path}: {model}", path=output_path, model=description))
