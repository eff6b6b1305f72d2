"""The report of a sweep: report.html, figures/ and tables.xlsx, built from the sweep directory alone.

Each module of `sections` turns a `ReportData` into blocks: text, tables and charts. Only `html_page`,
`spreadsheets` and `canvas` know HTML, Excel and image formats. Importing this package loads no heavy library.
"""

from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import is_zipfile

from bpexp.i18n import Language

if TYPE_CHECKING:
    from bpexp.inspection.explanation import Explanation
    from bpexp.storage.sweep_directory import SweepDirectory


def write_report(
    directory: SweepDirectory,
    language: Language | None = None,
    explanation: Explanation | None = None,
    style: Path | None = None,
    pdf: bool = False,
) -> Path:
    """Write report.html, figures/ and tables.xlsx in `directory`, and return the path of report.html.

    `explanation` adds the feature effects, `style` is a matplotlib style file or Path("default"), and `pdf`
    adds a PDF of each figure. The sweep stores these options and `language`, and reuses any that is omitted.
    A locked file or a missing font is logged as a warning.
    """
    from bpexp.report.writer import write_sweep_report

    return write_sweep_report(directory, language, explanation, style, pdf)


def ensure_report_current(directory: SweepDirectory, is_outdated: bool) -> None:
    """Write the report with its stored options if `is_outdated`, or if it is incomplete or stale."""
    if is_outdated or not _has_current_report(directory.path):
        write_report(directory)


def _has_current_report(sweep_path: Path) -> bool:
    """Return whether the report's files are complete, and the page is no older than the summary."""
    from bpexp.storage.schema import SweepFile

    page_path = sweep_path / SweepFile.REPORT
    try:
        html = page_path.read_bytes()
        is_stale = page_path.stat().st_mtime < (sweep_path / SweepFile.SUMMARY).stat().st_mtime
    except OSError:
        return False
    return (
        not is_stale
        and html.rstrip().endswith(b"</html>")
        and (sweep_path / SweepFile.REDACTED_REPORT).is_file()
        and is_zipfile(sweep_path / SweepFile.REPORT_TABLES)
        and (sweep_path / SweepFile.FIGURES).is_dir()
    )


def warm_up() -> None:
    """Load the libraries, the template and the fonts. Safe to call in a background thread."""
    from bpexp.report.writer import warm_up_renderer

    warm_up_renderer()
