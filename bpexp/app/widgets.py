"""Elements that several screens use. Each takes text as text: none renders HTML or Markdown."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from nicegui import html, ui

from bpexp.app.jobs import Job
from bpexp.app.layout import draw_error, get_page_language, get_workspace, localise
from bpexp.app.sweep_form import SweepForm
from bpexp.common.quoting import format_command_line
from bpexp.i18n import Message, RenderedMessage, Translatable, translate, translate_in_context

_PROGRESS_DELAY_SECONDS = 3.0
_PROGRESS_INTERVAL_SECONDS = 1.0
POLL_INTERVAL_SECONDS = 0.3

type ButtonStyle = Literal["primary", "secondary", "quiet", "danger"]


def draw_title(title: Translatable, *subtitles: Translatable) -> None:
    with html.div().classes("title"):
        html.h1(localise(title))
        for subtitle in subtitles:
            html.p(localise(subtitle)).classes("muted")


@contextmanager
def open_card(title: Translatable = "", description: Translatable = "") -> Iterator[ui.element]:
    with html.section().classes("card") as card:
        if title:
            with html.div():
                html.h2(localise(title))
                if description:
                    html.p(localise(description)).classes("muted")
        yield card


@contextmanager
def open_fold(title: Translatable, is_open: bool = False) -> Iterator[ui.element]:
    with html.details().classes("fold") as fold:
        if is_open:
            fold.props("open")
        html.summary(localise(title))
        with html.div().classes("fold-content") as content:
            yield content


def draw_button(
    label: Translatable, action: Callable[[], Any] | str, style: ButtonStyle = "secondary", icon: str = ""
) -> ui.element:
    """Draw a button that calls `action`, or a link that looks like one if `action` is a URL."""
    element = ui.link(target=action) if isinstance(action, str) else html.button().on("click", action, [])
    with element.classes(f"button button-{style}"):
        if icon:
            ui.icon(icon)
        html.span(localise(label))
    return element


def draw_notice(text: Translatable, kind: Literal["info", "warning"] = "info") -> None:
    with html.div().classes(f"notice notice-{kind}"):
        ui.icon("info_outline" if kind == "info" else "warning_amber")
        html.div(localise(text))


def draw_busy(text: Translatable, job: Job | None = None) -> ui.element:
    """Draw a spinner and `text`. Slow work adds the progress of `job`, or else the elapsed time."""
    start_time = time.monotonic()

    def show_progress() -> None:
        seconds = time.monotonic() - start_time
        if progress := job and job.load_progress():
            progress_label.text = localise(progress)
        elif seconds > _PROGRESS_DELAY_SECONDS:
            progress_label.text = localise(translate("{seconds:.0f} s", seconds=seconds))

    with html.div().classes("busy").props("role=status") as element:
        ui.spinner(size="22px", color=None)
        html.span(localise(text))
        progress_label = ui.label().classes("muted").props("aria-live=off")
        ui.timer(_PROGRESS_INTERVAL_SECONDS, show_progress, immediate=False)
    return element


def draw_table(
    header: Sequence[Translatable],
    rows: Iterable[Sequence[Translatable]],
    *,
    highlighted_row_index: int | None = None,
    highlighted_column_indices: Sequence[int] = (),
) -> None:
    """Draw a table that scrolls inside its frame, by keyboard too."""
    with html.div().classes("table-frame").props("tabindex=0"), html.table():
        with html.thead(), html.tr():
            for heading in header:
                html.th(localise(heading)).props("scope=col")
        with html.tbody():
            for row_index, row in enumerate(rows):
                with html.tr().classes("highlighted" if row_index == highlighted_row_index else ""):
                    for index, cell in enumerate(row):
                        html.td(localise(cell)).classes(
                            "highlighted" if index in highlighted_column_indices else ""
                        )


def draw_pagination(page_number: int, page_count: int, show_page: Callable[[int], object]) -> None:
    """Draw links to pages 1 to `page_count`, if there are several. A click calls `show_page`."""
    if page_count > 1:
        pagination = ui.pagination(1, page_count, direction_links=True, value=page_number)
        pagination.props("max-pages=7").on_value_change(lambda event: show_page(event.value or 1))


def draw_bar(label: Translatable, fraction: float, value_text: str, *, is_highlighted: bool) -> None:
    """Draw a row of a bar chart, inside an element of the class "bars". `fraction` is of the full width."""
    with html.div().classes("bar-row" + (" highlighted" if is_highlighted else "")):
        html.span(localise(label))
        with html.div():
            html.div().classes("bar").style(f"width: {100 * fraction:.1f}%")
        html.span(value_text)


def draw_frame(url: str, title: Translatable) -> None:
    frame = html.iframe().classes("page-frame")
    frame.props.update(src=url, title=localise(title))


def draw_command(arguments: Sequence[str]) -> None:
    command_line = format_command_line(arguments)
    with html.div().classes("command"):
        html.code(command_line)
        draw_button(translate_in_context("app", "Copy"), lambda: _copy(command_line), "quiet")


def _copy(text: str) -> None:
    ui.clipboard.write(text)
    ui.notify(localise(translate_in_context("app", "Copied")))


def draw_file_input(label: Translatable, url: str, key: str, style: ButtonStyle = "secondary") -> ui.element:
    """Draw a file input. static/app.js uploads the file, and opens `url` with its ID as parameter `key`."""
    with html.div().classes("upload") as container:
        container.props.update({"data-url": url, "data-key": key})
        container.props["data-failure"] = localise(
            translate(
                "The file could not be sent. Check that the app is running and "
                "the file is not open elsewhere."
            )
        )
        with html.label().classes(f"button button-{style}"):
            html.input_().props("type=file").classes("visually-hidden")
            ui.icon("upload_file")
            html.span(localise(label))
        html.div().classes("upload-error").props("role=alert")
    return container


def draw_drop_zone(
    title: Translatable, hint: Translatable, url: str, key: str, pasted_file_name: str
) -> None:
    """Draw the page's target for a dropped file or pasted cells. See `draw_file_input`."""
    with html.section().classes("drop-zone").props(f"data-file-name={pasted_file_name}"):
        html.h2(localise(title))
        html.p(localise(hint)).classes("muted")
        draw_file_input(translate("Choose a file"), url, key, "primary")
        with open_fold(translate("Paste cells")):
            text_area = html.textarea().props("rows=6 wrap=off spellcheck=false")
            text_area.props["aria-label"] = text_area.props["placeholder"] = localise(
                translate("Copy the cells in Excel, with their headings, and paste them here.")
            )
            button = html.button(localise(translate("Use these cells")))
            button.classes("button button-secondary").props("data-submit-cells=1")


def start_training(arguments: Sequence[str]) -> None:
    """Start a command that creates a sweep, and go to its progress."""
    job = get_workspace().start_training_job(arguments, get_page_language())
    ui.navigate.to(f"/jobs/{job.id}")


def draw_train_button(get_form: Callable[[], SweepForm]) -> ui.element:
    def train() -> None:
        if not button.props.get("disabled"):  # a double click starts one sweep
            button.props("disabled")
            start_training(get_form().build_arguments(get_workspace()))

    button = draw_button(translate_in_context("app button", "Train"), train, "primary", "play_arrow")
    return button


def describe_job_failure(job: Job) -> Message:
    """Return the error of a job that has ended: its message, or else the last line that it logged."""
    if error := job.load_status().error:
        return RenderedMessage(error)
    last_line = job.read_stderr().strip().rpartition("\n")[2]
    return translate("The command ended unexpectedly. Its last message: {message}", message=last_line or "–")


async def wait_until_job_ends(job: Job, activity: Translatable) -> None:
    """Show `activity` while `job` runs. The caller is cancelled if the user replaces what it was drawing."""
    busy_indicator = draw_busy(activity, job)
    await ui.context.client.connected()
    while job.is_running and not busy_indicator.is_deleted:
        await asyncio.sleep(POLL_INTERVAL_SECONDS)
    if busy_indicator.is_deleted:
        raise asyncio.CancelledError
    busy_indicator.delete()


async def wait_for_job(job: Job, activity: Translatable) -> bool:
    """As `wait_until_job_ends`. Return whether the job succeeded; if not, show its error."""
    await wait_until_job_ends(job, activity)
    is_successful = job.load_status().exit_code == 0
    if not is_successful:
        draw_error(describe_job_failure(job))
    return is_successful


def replace_location(url: str) -> None:
    """Go to `url` in place of this page, so that Back does not return to a page that would redirect again."""
    ui.run_javascript(f"location.replace({json.dumps(url)})")
