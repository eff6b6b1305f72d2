"""The entry point of the export: selects the format by the output file's suffix."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.export.computation import build_computation
from bpexp.export.latex import generate_latex_source
from bpexp.export.matlab import generate_matlab_source
from bpexp.export.python import generate_python_source
from bpexp.i18n import Language, Message, translate
from bpexp.io.writers.destination import write_output_atomically
from bpexp.storage.output_path import validate_output_path

EXPORT_SUFFIXES = (".py", ".m", ".tex", ".xlsx", ".html")


class ExportResult(NamedTuple):
    """What to tell the user after an export."""

    description: Message  # of the model
    advice: Message | None  # on using the file


def export_model(diagnostics: ModelDiagnostics, output_path: Path, language: Language = "en") -> ExportResult:
    """Write `diagnostics.model` to `output_path`, in the format that its suffix selects.

    `language` applies to the what-if page only. The other formats are in English.
    """
    validate_output_path(output_path, EXPORT_SUFFIXES, diagnostics.directory)
    computation = build_computation(diagnostics.model)
    advice = None
    with write_output_atomically(output_path) as temporary_path:
        match output_path.suffix.lower():
            case ".py":
                _write_source(temporary_path, generate_python_source(computation))
            case ".m":
                _write_source(temporary_path, generate_matlab_source(computation, output_path))
            case ".tex":
                _write_source(temporary_path, generate_latex_source(computation))
            case ".xlsx":
                from bpexp.export.workbook import write_workbook  # imports numba, which is slow

                example_table = _build_example_table(diagnostics)
                row_count = write_workbook(computation, example_table, temporary_path)
                advice = translate(
                    "Type or paste up to {count:,} rows into the yellow cells. Fill down for more.",
                    count=row_count,
                )
            case ".html":
                # Imported here because only the page needs the inspection package.
                from bpexp.export.html_page import generate_html_source

                _write_source(temporary_path, generate_html_source(computation, diagnostics, language))
    return ExportResult(computation.description, advice)


def _write_source(path: Path, source: str) -> None:
    """Write `source` as UTF-8, with LF line endings on every platform."""
    path.write_bytes(source.encode())


def _build_example_table(diagnostics: ModelDiagnostics) -> FloatArray:
    """Return the workbook's example, (1, inputs): each range's midpoint, so that it quotes no row.

    A category is given as an index into the levels that occurred in training.
    """
    model = diagnostics.model
    with np.errstate(invalid="ignore"):
        table = (model.column_min + model.column_max)[None] / 2
    is_unbounded = np.isinf(model.column_max)  # the level of a differenced series
    if is_unbounded.any():
        table[0, is_unbounded] = np.nanmean(diagnostics.train_inputs[:, is_unbounded], axis=0)
    known_levels = model.known_levels
    for index, column in enumerate(model.columns):
        if column.levels is None:
            continue
        level_codes = known_levels.get(index, [])
        if not level_codes:
            table[0, index] = np.nan
        elif table[0, index] in level_codes:
            table[0, index] = level_codes.index(table[0, index])
        else:
            table[0, index] = 0
    return table
