"""`bpexp predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpexp.cli.command import define_command, report_command_progress
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_argument, add_run_argument, add_single_option, add_table_output_option
from bpexp.common.log import get_logger
from bpexp.i18n import Message, pluralise, translate

if TYPE_CHECKING:
    from bpexp.evaluation.sweep_model import SweepModel
    from bpexp.io.inference_data import InferenceData
    from bpexp.models.ensemble import Ensemble
    from bpexp.models.prediction import PredictionTable

logger = get_logger(__name__)

_TRAINING_FILE_WARNING = translate(
    "Scores on the file that was trained on are optimistic. The report has the model's test scores."
)


@define_command(
    "predict",
    summary=translate("Add the model's predictions to the rows of a file."),
    description=translate(
        "Each row also gets a prediction interval or class probabilities, and any warning. If the file has "
        "the target, the scores are printed too."
    ),
    examples=["predict latest new.xlsx -o predictions.xlsx"],
    setting_keys=("out", "data.sheet", "data.encoding"),
)
@add_run_argument
@add_argument(
    "input_path",
    type=Path,
    metavar="FILE",
    description=translate("the rows to predict, in any format that a sweep reads"),
)
@add_table_output_option
@add_single_option
def run_predict_command(
    invocation: Invocation, run: str, input_path: Path, output_path: Path | None, single: bool
) -> ExitCode:
    with report_command_progress("predict"):
        from bpexp.tracking.lookup import DetachedModelError

        source: SweepModel | Ensemble
        try:
            source = invocation.load_model(run)
        except DetachedModelError as error:
            error.warn_of_missing_diagnostics()
            source = error.model
        write_predictions(
            source,
            input_path,
            output_path,
            single,
            sheet=invocation.settings.get("data.sheet"),
            encoding=invocation.settings.get("data.encoding"),
            output_directory=invocation.options.output_directory,
        )
    return ExitCode.SUCCESS


def write_predictions(
    source: SweepModel | Ensemble,
    input_path: Path,
    output_path: Path | None,
    single: bool,
    sheet: str | None = None,
    encoding: str | None = None,
    *,
    output_directory: Path,
) -> None:
    """Write the rows of `input_path` with their predictions, to `output_path` or to stdout.

    A `source` without a sweep has no diagnostics, and the sweeps in `output_directory` are protected instead.
    """
    from bpexp.evaluation.diagnostics import NO_INTERVALS_MESSAGE, ModelDiagnostics
    from bpexp.evaluation.sweep_model import SweepModel
    from bpexp.io.writers.tables import TABLE_SUFFIXES, validate_sheet_size, write_table
    from bpexp.models.prediction import build_prediction_table, format_score_lines
    from bpexp.storage.output_path import validate_output_path

    sweep_model, ensemble = (source, source.ensemble) if isinstance(source, SweepModel) else (None, source)
    if output_path:
        protected_directory = sweep_model.directory if sweep_model else output_directory
        validate_output_path(output_path, TABLE_SUFFIXES, protected_directory, input_path)
    model = ensemble.select_best_network() if single else ensemble
    data = model.read_input_rows(input_path, sheet, encoding)
    validate_sheet_size(output_path, len(data.row_labels), len(data.source_columns))
    diagnostics = ModelDiagnostics(sweep_model, model) if sweep_model else None
    intervals = diagnostics.prediction_intervals if diagnostics else ()
    predictions = build_prediction_table(
        model, data, intervals, diagnostics.warning_domain if diagnostics else None
    )
    columns, renaming_notes = _merge_columns(data, predictions, input_path.name)
    write_table(columns, output_path)

    y = data.scored_y
    score_lines = [] if y is None else format_score_lines(model, predictions.raw_predictions, y)
    notes = list(data.notes)
    if diagnostics and not model.class_names and not intervals:
        notes.append(NO_INTERVALS_MESSAGE)
    notes += renaming_notes + _describe_warning_counts(predictions)
    if score_lines and input_path.name == model.schema.name:
        notes.append(_TRAINING_FILE_WARNING)
    for note in notes:
        logger.info(note)
    if output_path:
        print(_describe_output(len(data.row_labels), output_path), *score_lines, sep="\n")
    else:
        for line in score_lines:
            logger.info(line)  # stdout holds the CSV


def _merge_columns(
    data: InferenceData, predictions: PredictionTable, file_name: str
) -> tuple[list[tuple[str, Any]], list[Message]]:
    """Return the input and prediction columns, and a note for each renamed column."""
    from bpexp.common.strings import make_unique_name

    columns: list[tuple[str, Any]] = [(column.name, column) for column in data.source_columns]
    notes = []
    for name, column in predictions.columns.items():
        unique_name = make_unique_name(name, [existing_name.strip() for existing_name, _ in columns])
        columns.append((unique_name, column))
        if unique_name != name:
            notes.append(
                translate(
                    "{file} has a column {name} already, so the new one is {new_name}.",
                    file=file_name,
                    name=name,
                    new_name=unique_name,
                )
            )
    return columns, notes


def _describe_warning_counts(predictions: PredictionTable) -> list[Message]:
    from bpexp.models.prediction import NOTE_COLUMN

    return [
        pluralise(
            "{count:,} row: {warning} (see {column}).",
            "{count:,} rows: {warning} (see {column}).",
            row_count,
            warning=warning,
            column=NOTE_COLUMN,
        )
        for warning, row_count in predictions.warning_counts.items()
    ]


def _describe_output(row_count: int, output_path: Path) -> Message:
    return pluralise(
        "Wrote {count:,} row to {path}", "Wrote {count:,} rows to {path}", row_count, path=output_path
    )
