"""Running a command on a sweep, and showing or downloading what it writes."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from urllib.parse import quote

from nicegui import html, ui

from bpexp.app import widgets
from bpexp.app.jobs import Job
from bpexp.app.layout import get_page_language, get_workspace, localise
from bpexp.i18n import Translatable, translate
from bpexp.storage.sweep_directory import SweepDirectory

_MAX_ROW_COUNT = 25
_MAX_COLUMN_COUNT = 30
WORKING = translate("Working…")


@dataclass(frozen=True)
class SweepCommand:
    sweep: SweepDirectory
    name: str
    arguments: Sequence[str] = ()

    async def run(self, output_name: str | None = None, *, is_outdated: bool = False) -> Job | None:
        """Run the command with `-o output_name`. Return its job, or None after showing its error."""
        await ui.context.client.connected()  # a mere request for the URL starts no process
        workspace = get_workspace()
        job = workspace.ensure_job(
            self.name,
            [self.sweep],
            self.arguments,
            get_page_language(),
            output_name=output_name,
            is_outdated=is_outdated,
        )
        is_successful = await widgets.wait_for_job(job, WORKING)
        workspace.standby.ensure_started()  # only now, so that it does not slow this job
        return job if is_successful else None

    def draw_download_button(
        self, label: Translatable, output_name: str, style: widgets.ButtonStyle = "secondary"
    ) -> None:
        """Draw a button that runs the command and downloads its output. Progress appears beside it."""
        with html.div().classes("download"):
            status_container = html.div()
            button = widgets.draw_button(
                label, partial(self._download, output_name, status_container), style, "download"
            )
            button.move(target_index=0)

    def draw_table_downloads(self, stem: str) -> None:
        with html.div().classes("chips"):
            self.draw_download_button(translate("Download CSV"), f"{stem}.csv", "primary")
            self.draw_download_button(translate("Download Excel"), f"{stem}.xlsx")

    async def _download(self, output_name: str, status_container: ui.element) -> None:
        with status_container.clear():
            if job := await self.run(output_name):
                ui.download.from_url(format_job_file_url(job, output_name), output_name)
                draw_notes(job.notes)


def format_job_file_url(job: Job, file_name: str) -> str:
    return f"/files/jobs/{job.id}/{quote(file_name)}"


def read_csv_rows(job: Job, file_name: str, max_count: int) -> list[list[str]]:
    """Return the header and at most `max_count` rows of a CSV file that the job wrote."""
    with (job.directory / file_name).open(encoding="utf-8-sig", newline="") as file:
        return list(islice(csv.reader(file), max_count + 1))


def draw_csv_preview(
    job: Job, file_name: str, *, are_predictions_first: bool = False, is_numbered: bool = False
) -> None:
    """Draw the start of a job's CSV file, with its predictions highlighted.

    `are_predictions_first` moves the columns from the first prediction onwards to the front.
    """
    header, *rows = read_csv_rows(job, file_name, _MAX_ROW_COUNT + 1)
    if is_numbered:
        header = ["#", *header]
        rows = [[str(number), *row] for number, row in enumerate(rows, start=1)]
    prediction_indices = [index for index, name in enumerate(header) if name.startswith("predicted_")]
    start = min(prediction_indices, default=0)
    if not are_predictions_first and start < _MAX_COLUMN_COUNT:
        start = 0
    indices = [*range(start, len(header)), *range(start)][:_MAX_COLUMN_COUNT]
    widgets.draw_table(
        [header[index] for index in indices],
        [[_round_cell(row[index]) for index in indices] for row in rows[:_MAX_ROW_COUNT]],
        highlighted_column_indices=[indices.index(index) for index in prediction_indices if index in indices],
    )
    if len(rows) > _MAX_ROW_COUNT or len(header) > _MAX_COLUMN_COUNT:
        text = translate("This is a part of the table. The download has all of it.")
        html.p(localise(text)).classes("muted")


def draw_notes(notes: Sequence[str]) -> None:
    if notes:
        widgets.draw_notice("\n".join(notes))


def _round_cell(text: str) -> str:
    """Shorten a number with many decimals, for display."""
    _, _, decimals = text.partition(".")
    try:
        return f"{float(text):.6g}" if len(decimals) > 6 else text
    except ValueError:
        return text
